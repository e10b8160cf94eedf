import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.consoles import NAME, PASSWORD
from tests.support.needs import need

SCREENS = {"desktop": (1440, 900), "tablet": (768, 1024)}
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    need(chromium := shutil.which("chromium"), "Chromium is not installed: run tools/peers-setup")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, tmp_path):
    """`photograph` puts it into the test's folder at both widths, and checks that it fits."""
    page, wrongs = browser.new_page(ignore_https_errors=True), []
    page.on("pageerror", wrongs.append)
    page.on("console", lambda line: "Security Policy" in line.text and wrongs.append(line.text))
    page.on("request", lambda each: "//127.0.0.1:" in each.url or wrongs.append(each.url))

    def photograph(name):
        for screen, (width, height) in reversed(SCREENS.items()):
            page.set_viewport_size({"width": width, "height": height})
            page.screenshot(path=tmp_path / f"{name}-{screen}.png", full_page=True)
            assert page.evaluate("document.documentElement.scrollWidth") <= width, name
            cut_off = "cards => cards.filter(at => at.scrollWidth > at.clientWidth + 1).length"
            assert page.locator("main .card").evaluate_all(cut_off) == 0, name
            if page.locator(".live").count():
                assert page.evaluate("document.documentElement.scrollHeight") <= height, name

    def log_in(name=NAME):
        form = page.locator("form:visible", has=page.get_by_label("Password"))
        form.locator("[name=name]").fill(name)
        form.get_by_label("Password").fill(PASSWORD)
        with page.expect_navigation():
            form.get_by_role("button", name="Log in").click()

    def send(name, within=page):
        with page.expect_navigation():
            within.get_by_role("button", name=name).first.click()

    def draw(box_px):
        corners = page.locator(".board").first.evaluate(
            """(board, [x0, y0, x1, y1]) => [[x0, y0], [x1, y1]].map(
                at => new DOMPoint(...at).matrixTransform(board.getScreenCTM())).map(
                at => [at.x, at.y])""",
            list(map(int, box_px)),
        )
        page.mouse.move(*corners[0]), page.mouse.down()
        page.mouse.move(*corners[1]), page.mouse.up()

    page.photograph, page.log_in, page.send, page.draw = photograph, log_in, send, draw
    page.click_on = lambda name: page.get_by_role("button", name=name).first.click()
    page.follow = lambda name: page.get_by_role("link", name=name, exact=True).first.click()
    yield page
    page.close()
    assert wrongs == []
