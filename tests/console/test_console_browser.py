"""An operator's day, in Chromium. Each page is photographed into the test's folder."""

import io
import re
import zipfile

import httpx2
from playwright.sync_api import expect

from inspector.records.journal.reader import Reader, Search
from inspector.teaching.labelled.sets import labelled_boards
from tests.support.consoles import NAME, console
from tests.support.helpers import json_lines, run, until, write_small_config
from tests.support.services import service

PAGES = ("", "orders", "history", "quality", "recipes", "corrections", "login")


def test_from_a_reject_to_a_recipe_and_back(tmp_path, page):
    records = tmp_path / "records"
    line = {
        "records": {"folder": "records"},
        "belt": {"speed_m_s": 1.2, "gate_distance_mm": 2000},
        "simulation": {"decors": ["grey"], "defective_share": 0.2, "seed": 5},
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
            until(lambda: Reader(records).search(Search(recipe="grey ½@1", verdict="reject"), 1))
            relax_the_rules_and_roll_back(page, url, records)
            for name in PAGES[:-1]:
                page.goto(f"{url}/{name}")
                page.photograph(f"full-{name or 'live'}")
            page.goto(url)
        expect(page.get_by_text("Nothing from the line")).to_be_visible()
        page.photograph("stale")

        with zipfile.ZipFile(
            io.BytesIO(httpx2.get(f"{url}/corrections.zip", trust_env=False).content)
        ) as bundle:
            bundle.extractall(tmp_path / "set")
        (case,) = labelled_boards(tmp_path / "set")
        assert case.boxes[0] == ("glue", rejected.defects[0].box_px)

        console_process.terminate()
        assert console_process.wait(20) == 0
        expect(page.locator("#lost")).to_be_visible()
    assert Reader(records).search(Search(verdict="fault"), 9) == []

    lax = run(
        "replay",
        "--config",
        config,
        "--recipe",
        records / "recipes/grey ½",
        "--judged-by",
        "grey ½",
        "--json",
    )
    assert lax.returncode == 0
    assert not any(each["flipped"] for each in json_lines(lax) if each["was_recipe"] != "grey ½@2")


def find_and_correct(page, rejected):
    page.follow("History")
    page.get_by_label("Board or PLC ID").fill(f" {rejected.board_id} ")
    page.get_by_label("Verdict").select_option("reject")
    page.click_on("Search")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.follow(str(rejected.board_id))
    page.follow("Log in")
    page.log_in()
    expect(page.get_by_role("heading", level=1)).to_contain_text(f"Board {rejected.board_id}")

    page.send("This board is good")
    expect(page.locator("#corrections")).to_contain_text("False reject")
    page.send("Delete mark")
    page.get_by_label("Kind of defect 1", exact=True).fill("glue")
    page.send("Rename")
    expect(page.locator("#defect-1")).to_contain_text(f"Renamed: glue {NAME}")
    page.photograph("board")
    page.click_on("Full resolution")
    assert page.locator(".board").bounding_box()["width"] == rejected.image_px[0]


def teach(page):
    page.follow("Recipes")
    page.get_by_label("Name", exact=True).fill("grey ½")
    page.get_by_label("Boards").fill("16")
    page.click_on("Learn this decor")
    expect(page.get_by_role("status")).to_contain_text(re.compile("[3-9] of 16"))
    page.photograph("collecting")
    # With defects on every fifth board, the first try may be refused. Either way, review them.
    expect(page.get_by_role("button", name="Teach again")).to_be_visible()
    expect(page.locator("figure.bad :checked")).to_have_count(0)
    page.photograph("review")
    sent = []
    page.on("request", lambda each: each.resource_type == "image" or sent.append(each.url))
    page.get_by_role("checkbox").last.press("Enter")
    for figure in page.locator("figure", has_text="The line rejected it").all():
        figure.get_by_role("checkbox").uncheck()
    assert sent == []
    page.send("Teach again")
    expect(page.get_by_text("stored boards would flip")).to_be_visible()
    page.photograph("taught")
    page.send("Save this version")
    expect(page.get_by_role("status")).to_contain_text("The line now runs untaught")
    page.follow("Switch the line to it…")
    page.send("Replace untaught")
    expect(page.get_by_role("status")).to_contain_text("The line runs it now")
    page.photograph("switched")
    page.follow("See grey ½")


def relax_the_rules_and_roll_back(page, url, records):
    reader, rules = Reader(records), records / "recipes/grey ½/rules.toml"
    strict = rules.read_text()
    page.get_by_label("Accept grade C").check()
    page.send("Try these rules")
    expect(page.get_by_text(re.compile(r"[1-9]\d* more would be accepted, and 0"))).to_be_visible()
    assert rules.read_text() == strict
    page.send("Save this version")
    until(lambda: reader.search(Search(recipe="grey ½@2"), 1))
    assert rules.read_text() == strict.replace('accept = ["A", "B"]', 'accept = ["A", "B", "C"]')

    page.follow("See grey ½")
    expect(page.get_by_role("row", name="accepted grades A, B → A, B, C")).to_contain_text(NAME)
    page.send("Roll back to 1")
    page.send("Save this version")
    until(lambda: reader.search(Search(recipe="grey ½@3"), 1))
    assert rules.read_text() == strict

    page.follow("Orders")
    page.get_by_label("Order number").fill("4711")
    page.get_by_label("Decor").fill("grey ½")
    page.send("Set this order")
    first = re.search(r"4711 applies from board (\d+)", page.get_by_role("status").inner_text())[1]
    assert until(lambda: reader.search(Search(order="4711"), 99))[-1].board_id == int(first)
    page.goto(url)
    expect(page.locator("#recipe")).to_contain_text("grey ½@3")
    expect(page.locator("#order")).to_contain_text("4711")
