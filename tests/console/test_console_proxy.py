"""A viewer in Chromium, behind a real nginx with HTTPS."""

import httpx2
from playwright.sync_api import expect

from tests.support.consoles import NAME, PASSWORD, Plant, console, free_port, nginx


def test_a_viewer_recovers_from_a_restart_of_the_console(tmp_path, page):
    port = free_port()
    with Plant(tmp_path) as plant, console(plant.config, plant.records, port=port) as (url, first):
        plant.board("reject")
        with nginx(tmp_path, url) as proxy:
            page.goto(f"{proxy}/history?verdict=reject&board=1")
            page.photograph("login")
            page.log_in()
            assert page.url == f"{proxy}/history?verdict=reject&board=1"
            assert [cookie["secure"] for cookie in page.context.cookies()] == [True]
            page.follow("Live")
            expect(page.locator("#verdict")).to_contain_text("Board 1")

            first.terminate()
            expect(page.locator("#lost")).to_be_visible()
            page.photograph("console-down")
            plant.board()
            with console(plant.config, plant.records, port=port):
                expect(page.get_by_role("dialog")).to_be_visible()
                page.photograph("logged-out")
                assert (tmp_path / "access.log").read_text().count('HTTP/1.1" 401 ') == 1
                page.log_in()
                plant.board()
                expect(page.locator("#verdict")).to_contain_text("Board 3")

                def try_password(at, password):
                    login = {"name": NAME, "password": password}
                    options = {"json": login, "trust_env": False, "verify": False}
                    return httpx2.post(f"{at}/api/session", **options).status_code

                assert [try_password(proxy, "wrong") for _ in range(11)] == [401] * 10 + [429]
                assert try_password(url, PASSWORD) == 200
