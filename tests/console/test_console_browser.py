"""An operator's day, in Chromium. Each page is photographed into the test's folder."""

import io
import re
import shutil
import zipfile

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from inspector.records.journal.reader import Reader, Search
from inspector.teaching.labelled.sets import labelled_boards
from tests.support.consoles import NAME, PASSWORD, console
from tests.support.helpers import json_lines, run, until, write_small_config
from tests.support.needs import need
from tests.support.services import service

SCREENS = {"desktop": (1440, 900), "tablet": (820, 1180)}
PAGES = ("", "history", "quality", "recipes", "corrections", "login")
expect.set_options(timeout=60_000)


@pytest.fixture
def page(tmp_path):
    need(chromium := shutil.which("chromium"), "Chromium is not installed: run tools/peers-setup")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        wrongs = []
        page.on("pageerror", wrongs.append)
        page.on("console", lambda line: "Security Policy" in line.text and wrongs.append(line.text))
        page.on("request", lambda each: "//127.0.0.1:" in each.url or wrongs.append(each.url))

        def photograph(name):
            for screen, (width, height) in reversed(SCREENS.items()):
                page.set_viewport_size({"width": width, "height": height})
                page.screenshot(path=tmp_path / f"{name}-{screen}.png", full_page=True)
                assert page.evaluate("document.documentElement.scrollWidth") <= width, name

        page.photograph = photograph
        page.click_on = lambda name: page.get_by_role("button", name=name).first.click()
        page.follow = lambda name: page.get_by_role("link", name=name, exact=True).first.click()
        yield page
        assert wrongs == []


def test_from_a_reject_to_a_recipe_and_back(tmp_path, page):
    records = tmp_path / "records"
    line = {
        "records": {"folder": "records"},
        "belt": {"speed_m_s": 1.2, "gate_distance_mm": 2000},
        "simulation": {"decors": ["oak"], "defective_share": 0.2, "seed": 5},
    }
    config = write_small_config(
        tmp_path / "console.toml", publish={"endpoint": f"ipc://{tmp_path}/v"}, **line
    )
    with console(config, records) as (url, console_process):
        for name in PAGES:
            page.goto(f"{url}/{name}")
            page.photograph(f"empty-{name or 'live'}")
        page.goto(url)
        expect(page.get_by_text("Stale data")).to_be_visible()
        with service(tmp_path, **line):
            expect(page.locator("#verdict")).to_contain_text("✕ REJECT")
            expect(page.get_by_text("Stale data")).to_be_hidden()
            page.photograph("live")
            rejected = Reader(records).search(Search(verdict="reject"), 99)[-1]
            find_and_correct(page, rejected)
            teach(page)
            until(lambda: Reader(records).search(Search(recipe="oak ½@1"), 1))
            relax_the_rules_and_roll_back(page, url, records)
            for name in PAGES[:-1]:
                page.goto(f"{url}/{name}")
                page.photograph(f"full-{name or 'live'}")
            page.goto(url)
        expect(page.get_by_text("Nothing from the line")).to_be_visible()
        page.photograph("stale")

        with zipfile.ZipFile(
            io.BytesIO(httpx.get(f"{url}/corrections.zip", trust_env=False).content)
        ) as bundle:
            bundle.extractall(tmp_path / "set")
        (case,) = labelled_boards(tmp_path / "set")
        assert {"glue", "scuff"} <= {kind for kind, _ in case.boxes}
        assert case.boxes[0][1] == rejected.defects[0].box_px

        console_process.terminate()
        assert console_process.wait(20) == 0
        expect(page.get_by_text("This page is out of date")).to_be_visible()
    assert Reader(records).search(Search(verdict="fault"), 9) == []

    lax = run(
        "replay",
        "--config",
        config,
        "--recipe",
        records / "recipes/oak ½",
        "--judged-by",
        "oak ½",
        "--json",
    )
    assert lax.returncode == 0
    assert not any(each["flipped"] for each in json_lines(lax) if each["was_recipe"] != "oak ½@2")


def find_and_correct(page, rejected):
    page.follow("History")
    page.get_by_label("Board or PLC ID").fill(f" {rejected.board_id} ")
    page.get_by_label("Verdict").select_option("reject")
    page.click_on("Search")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.follow(str(rejected.board_id))
    page.follow("Log in")
    page.get_by_label("Name").fill(NAME)
    page.get_by_label("Password").fill(PASSWORD)
    page.click_on("Log in")
    expect(page.get_by_role("heading", level=1)).to_contain_text(f"Board {rejected.board_id}")

    page.click_on("This board is good")
    expect(page.locator("#corrections")).to_contain_text("False reject")
    page.click_on("Withdraw")
    page.get_by_label("is really").fill("glue")
    page.click_on("Correct its kind")
    page.click_on("Label a missed defect")
    frame = page.locator(".viewer").bounding_box()
    x, y = frame["x"] + frame["width"] / 2, frame["y"] + frame["height"] / 2
    page.mouse.move(x, y), page.mouse.down(), page.mouse.move(x + 30, y + 20), page.mouse.up()
    page.get_by_label("It is").fill("scuff")
    page.click_on("Save the missed defect")
    expect(page.locator("#corrections")).to_contain_text(re.compile("1 is glue.*scuff", re.S))
    page.photograph("board")
    page.click_on("Show")
    assert page.locator("#board").bounding_box()["width"] == rejected.image_px[0]
    page.photograph("board-zoomed")


def teach(page):
    page.follow("Recipes")
    page.get_by_label("Name").fill("oak ½")
    page.click_on("Learn this decor")
    expect(page.get_by_role("status")).to_contain_text(re.compile("[3-9] of 20"))
    page.photograph("collecting")
    # With defects on every fifth board, the first try may be refused. Either way, review them.
    expect(page.get_by_role("button", name="Teach again")).to_be_visible()
    for figure in page.locator("figure", has_text="The line rejected it").all():
        figure.get_by_role("checkbox").uncheck()
    page.click_on("Teach again")
    expect(page.get_by_text("They share a print")).to_be_visible()
    expect(page.get_by_text("stored boards would flip")).to_be_visible()
    page.photograph("taught")
    page.click_on("Activate on the line")
    page.follow("See oak ½")


def relax_the_rules_and_roll_back(page, url, records):
    reader, rules = Reader(records), records / "recipes/oak ½/rules.toml"
    strict = rules.read_text()
    until(lambda: reader.search(Search(recipe="oak ½@1", verdict="reject"), 1))
    page.get_by_label("Tolerance").fill("-1")
    page.get_by_label("Accept grade C").check()
    page.click_on("Try these rules")
    expect(page.get_by_role("alert").last).to_contain_text("tolerance_mm")
    page.get_by_label("Tolerance").fill("5")
    page.click_on("Try these rules")
    expect(
        page.get_by_text(re.compile(r"[1-9]\d* more would be accepted, and 0 more"))
    ).to_be_visible()
    assert rules.read_text() == strict
    page.photograph("flips")
    page.click_on("Activate on the line")
    until(lambda: reader.search(Search(recipe="oak ½@2"), 1))
    assert rules.read_text() == strict.replace('accept = ["A", "B"]', 'accept = ["A", "B", "C"]')

    page.follow("See oak ½")
    expect(page.get_by_role("row", name="accepted grades A, B → A, B, C")).to_contain_text(NAME)
    page.photograph("recipe")
    page.click_on("Roll back to 1")
    page.click_on("Activate on the line")
    until(lambda: reader.search(Search(recipe="oak ½@3"), 1))
    assert rules.read_text() == strict
    page.goto(url)
    expect(page.locator("#figures")).to_contain_text("oak ½@3")
