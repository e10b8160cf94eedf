"""In Chromium: marks make a recipe better, and each trial tells the truth about a change."""

import re

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from inspector.recipes.storage import save_recipe
from inspector.teaching.network.training import can_train
from tests.support.consoles import Plant, console, panel
from tests.support.helpers import board, small, taught_on
from tests.support.needs import need

RIPPLE_GREY = 4
SMALL_BOARDS = small(simulation={"board_width_mm": 300, "board_length_mm": 300})


@pytest.fixture
def plant(tmp_path):
    with Plant(tmp_path) as plant:
        yield plant


def log_in_at(page, url):
    page.goto(f"{url}/login")
    page.log_in()


def plank(seed):
    return board("timber", seed, settings=SMALL_BOARDS).stretch


def with_roller_mark(image, seed):
    """Faint ripples across the grain, and their box."""
    random, side = np.random.default_rng(seed), 56
    left = image.shape[1] // 2 + random.integers(-220, 160)
    top = random.integers(120, 500)
    disc = cv2.circle(np.zeros((side, side)), (side // 2,) * 2, side // 2, 1, -1)
    ripples = disc * np.sin(np.arange(side) * 2 * np.pi / 14)[:, None] * RIPPLE_GREY
    marked = image.astype(float)
    marked[top : top + side, left : left + side] += ripples
    return marked.round().clip(0, 255).astype(np.uint8), (left, top, left + side, top + side)


def test_ten_marked_boards_teach_a_kind_that_was_missed(page, plant):
    need(can_train(), "the learn extra is not installed")
    save_recipe(taught_on([plank(seed) for seed in range(12)]), plant.records / "recipes/pine")
    plant.run("pine")
    clean = [plant.inspect(plank(seed)) for seed in range(20, 25)]
    marred = [with_roller_mark(plank(seed), seed) for seed in range(32, 42)]
    missed = [(plant.inspect(image), box_px) for image, box_px in marred]
    assert {each.verdict for each in clean} == {each.verdict for each, _ in missed} == {"accept"}

    with console(plant.config, plant.records, "--training-steps", "120") as (url, _):
        log_in_at(page, url)
        for each, box_px in missed:
            page.goto(f"{url}/boards/{each.board_id}")
            page.click_on("Draw a missed defect")
            page.draw(box_px)
            page.get_by_label("It is").fill("roller mark")
            page.send("Save the mark")
        page.follow("Corrections")
        page.send("Improve this recipe")
        expect(page.get_by_text("10 of 10 marked boards come out right")).to_be_visible(
            timeout=240_000
        )
        expect(page.locator("#flips")).to_contain_text("Of the unmarked boards, none would flip")
        expect(page.get_by_role("heading", name="Self-test")).to_be_visible()
        page.photograph("improved")
        plant.status = {"recipe": "pine@2"}
        page.send("Save this version")

    plant.run("pine")
    for seed in range(50, 60):
        found = plant.running.inspect(with_roller_mark(plank(seed), seed)[0]).result
        assert (found.verdict, found.defects[0].kind) == ("reject", "roller mark")
        assert plant.running.inspect(plank(seed + 100)).result.verdict == "accept"


def test_the_flips_of_three_changes_equal_a_direct_comparison(page, plant):
    plant.add_recipe("grey")
    plant.run("grey")
    images = [panel(side, spot_px=side) for side in (0, 0, 3, 4, 5, 6, 7, 8)]
    board_ids = [plant.inspect(image).board_id for image in images]

    def accepted():
        judge = plant.inspector("grey").inspect
        results = (judge(image, whole_in_view=True).result for image in images)
        return {at for at, each in zip(board_ids, results, strict=True) if each.verdict == "accept"}

    def edit(limit):
        page.get_by_label("Total mm² per m² of limit 2").fill(limit)
        page.send("Try these rules")

    changes = lambda: edit("2000"), lambda: edit("200,5"), lambda: page.send("Roll back to 1")
    with console(plant.config, plant.records) as (url, _):
        log_in_at(page, url)
        for version, change in enumerate(changes, 2):
            before = accepted()
            page.goto(f"{url}/recipes/grey")
            change()
            expect(page.locator("#flips")).to_contain_text(f"than by grey@{version - 1}")
            listed = set(map(int, page.locator("#flips tbody a").all_inner_texts()))
            said = re.search(r"(\d+) more would.* (\d+) more", page.locator("#flips").inner_text())
            page.photograph(f"trial-{version}")
            plant.status = {"recipe": f"grey@{version}"}
            page.send("Save this version")
            after = accepted()
            assert listed == before ^ after != set()
            assert tuple(map(int, said.groups())) == (len(after - before), len(before - after))
