"""Each page in Chromium, beside a line with orders, both faces, cut lists and a learnt decor."""

import csv
import io
import re
import zipfile
from datetime import UTC, datetime

import httpx2
import pytest
from playwright.sync_api import expect

from inspector.console.users import Users
from inspector.protocol.messages import (
    Alarm,
    CameraStatus,
    Judgement,
    Order,
    Piece,
    Result,
    time_now,
)
from inspector.recipes.reviews import Review, is_unreviewed, write_review
from inspector.records.archive import find_image, image_path
from inspector.records.corrections import Corrections
from inspector.records.learning_boards import TO_LOOK_OVER
from inspector.records.marks import Claim
from inspector.records.reports.periods import Calendar
from inspector.records.training_set import recipes_images
from inspector.runtime.images import write_image
from inspector.vision.faces import join_faces
from tests.support.consoles import NAME, PASSWORD, Plant, console, panel
from tests.support.helpers import on_belt, surface, until, write_small_config
from tests.support.verdicts import defect

LONG = "H1180_ST37_Natural_Halifax_Oak_for_the_northern_kitchen_line"
ORDER = Order(number="A-2027-0417", decor="grey", set_by="planning", set_at=time_now())


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    with Plant(tmp_path_factory.mktemp("plant")) as plant:
        plant.add_recipe("grey")
        plant.add_recipe(LONG)
        plant.run("grey")
        with console(plant.config, plant.records) as (plant.url, _):
            yield plant


@pytest.fixture
def visit(page, plant):
    plant.run("grey")
    page.goto(f"{plant.url}/login")
    page.log_in()
    return lambda path: page.goto(f"{plant.url}{path}")


def is_within(inner, outer):
    a, b = inner.bounding_box(), outer.bounding_box()
    return all(
        b[at] <= a[at] and a[at] + a[size] <= b[at] + b[size]
        for at, size in (("x", "width"), ("y", "height"))
    )


def test_single_marks_are_confirmed_drawn_renamed_and_deleted(page, plant, visit):
    board = plant.inspect(panel(1, spot_px=9))
    corrections = Corrections(plant.records)
    theirs = Claim(mistake="missed_defect", box_px=(300, 60, 360, 120), kind="glue")
    corrections.add(board, theirs, "bob")

    def marks():
        return [(m.mistake, m.kind, m.user) for m in corrections.of(board.board_id).marks][1:]

    visit(f"/boards/{board.board_id}")
    assert {"glue", "spot"} <= set(page.locator("#kinds option").all_text_contents())
    page.send("Confirm")
    assert marks() == [("confirmed", "spot", NAME)]
    page.get_by_label("Kind of defect 1").fill("Glue")
    page.send("Rename", page.locator("#defect-1"))
    page.click_on("Draw a missed defect")
    page.draw((80, 300, 160, 380))
    page.get_by_label("It is").fill("scuff?")
    page.send("Save the mark")
    expect(page.get_by_role("alert")).to_contain_text("letters, digits and spaces")
    page.get_by_label("It is").fill("scuff")  # its box is still there
    page.send("Save the mark")
    page.locator(".drawn-mark").nth(1).get_by_role("button", name="Redraw").click()
    page.draw((250, 330, 330, 400))
    page.send("Save the mark")
    page.get_by_label("Kind of mark M2").fill("dent")
    page.send("Rename", page.locator(".drawn-mark").nth(1))
    assert marks() == [("wrong_kind", "glue", NAME), ("missed_defect", "dent", NAME)]
    assert corrections.of(board.board_id).marks[2].box_px == pytest.approx(
        (250, 330, 330, 400), abs=4
    )
    page.photograph("board")

    page.once("dialog", lambda question: "by bob" in question.message and question.dismiss())
    page.locator(".drawn-mark").first.get_by_role("button", name="Delete").click()
    page.send("Delete mark", page.locator("#defect-1"))
    assert [mark.kind for mark in corrections.of(board.board_id).marks] == ["glue", "dent"]


def test_a_defect_in_a_corner_stays_in_view_with_its_number(page, plant, visit):
    image = panel(2, spot_px=7, at=(408, 348)).repeat(3, 0).repeat(3, 1)
    corner = defect((1164, 1344, 1185, 1365))
    result = Result(recipe="grey@1", rules="", reason="a spot", defects=(corner,))
    visit(f"/boards/{plant.publish(result, {'top': image}).board_id}")
    for button in "Show", "4\N{MULTIPLICATION SIGN}", "Full resolution":
        page.click_on(button)
        for drawn in page.locator(".found rect"), page.locator(".found .number"):
            assert is_within(drawn, page.locator(".viewer"))
        assert 15 < page.locator(".found .number").bounding_box()["height"] < 30
    page.photograph("board-zoomed")


def test_a_board_that_was_found_by_its_minute_and_kind_shows_that_kind(page, plant, visit):
    spots = [defect((50 + 10 * at, 90, 56 + 10 * at, 96)) for at in range(30)]
    defects = (*spots, defect((200, 300, 260, 310), kind="crack", shape="line"))
    result = Result(recipe=f"{LONG}@1", rules="", reason="too many", defects=defects)
    board = plant.publish(result, {"top": panel(3)}, order=ORDER)
    minute = Calendar.of(plant.settings.plant).text(board.time, "%Y-%m-%dT%H:%M")
    assert httpx2.get(f"{plant.url}/api/boards?from={minute}&to={minute}", trust_env=False).json()
    visit(f"/history?from={minute}&to={minute}&kind=crack&order={ORDER.number}")
    expect(page.locator("tbody tr")).to_contain_text(["crack, spot"])
    page.follow(str(board.board_id))
    expect(page.locator("#defects .finding")).to_contain_text(["31 crack"])
    page.follow("every kind")
    expect(page.locator("#defect-31 img")).to_be_visible()
    page.follow("List more")
    expect(page.locator("#defects .finding")).to_have_count(31)
    visit("/history")
    page.photograph("history")


def test_live_fits_a_tablet_with_both_faces_a_cut_list_and_long_names(page, plant, visit):
    images = {"top": panel(4, spot_px=8), "bottom": panel(5, spot_px=12, at=(330, 60))}
    result = join_faces(*(plant.running.inspect(image) for image in images.values()))
    pieces = [Piece(from_mm=at, to_mm=at + 70, grade="A", value=2) for at in (0, 95)]
    board = plant.publish(result.model_copy(update={"pieces": pieces}), images, order=ORDER)
    cameras = [
        CameraStatus(serial=f"2173450{at}", state="grabbing", pid=1, face=face)
        for at, face in enumerate(["top"] * 3 + ["bottom"] * 3)
    ]
    alarm = Alarm(name="press", since=time_now(), message="a defect repeats", remedy="Clean it.")
    plant.status = {"recipe": f"{LONG}@12", "order": ORDER, "unreviewed": True}
    plant.status |= {"cameras": tuple(cameras), "alarms": (alarm,), "bottom_recipe": "grey@1"}
    expect(page.locator("#order")).to_contain_text(ORDER.number)
    expect(page.locator("#crops")).to_contain_text("2 pieces worth 4")
    expect(page.locator("#picture figcaption")).to_have_text(["Top", "Bottom"])
    expect(page.locator("#health")).to_contain_text("Bottom 2 21734504")
    expect(page.locator("#recipe")).to_contain_text("Below: grey@1")
    page.photograph("live")
    page.set_viewport_size({"width": 768, "height": 1024})
    assert page.locator("#picture").bounding_box()["height"] > 250

    visit(f"/boards/{board.board_id}")
    expect(page.locator("#defect-1")).to_contain_text("Bottom")
    expect(page.locator("[data-face=bottom] .found .number")).to_have_text(["1"])
    expect(page.locator("polygon.piece")).to_have_count(2)
    page.photograph("board-faces")
    visit("/recipes")
    expect(page.get_by_role("row", name="grey 1")).to_contain_text("Running below")


def test_a_long_plank_is_readable_on_live(page, plant, visit):
    plank = on_belt(surface(shape=(3920, 176)))
    plank[3000:3020, 100:120] = 60
    knot = defect((100, 3000, 120, 3020), kind="knot")
    result = Result(recipe="grey@1", rules="", reason="a knot", defects=(knot,))
    board = plant.publish(result, {"top": plank})
    expect(page.locator("#picture image").first).to_have_attribute(
        "href", re.compile(f"/{board.board_id}/")
    )
    page.photograph("live-plank")
    assert page.locator("#picture image").first.bounding_box()["width"] > 120
    visit(f"/boards/{board.board_id}")
    page.click_on("Its width")
    page.photograph("board-plank")


def test_a_link_on_live_stays_under_the_finger(page, plant, visit):
    board = plant.inspect(panel(6))
    tile = page.locator(".recent a", has_text=re.compile(rf"\D{board.board_id}$"))
    place = tile.bounding_box()
    following = plant.inspect(panel(7))
    expect(page.locator("#verdict")).to_contain_text(f"Board {following.board_id}")
    assert tile.bounding_box() == place
    page.locator("#picture a").hover()
    page.mouse.down()
    latest = plant.inspect(panel(8))
    for _ in range(2):
        page.wait_for_event("response", lambda at: f"Board {latest.board_id}" in at.text())
    page.mouse.up()
    expect(page.get_by_role("heading", level=1)).to_contain_text(f"Board {following.board_id}")


def test_an_ended_login_loses_nothing_that_was_typed(page, plant, visit):
    visit(f"/recipes/{LONG}")
    page.get_by_label("Total mm² per m² of limit 2").fill("2,5")
    page.get_by_label("Most defects of limit 4").fill("-1")
    Users(plant.records).set_password(NAME, PASSWORD)
    page.click_on("Try these rules")
    expect(page.get_by_role("dialog")).to_contain_text("Your login has ended")
    page.log_in()
    expect(page.get_by_role("alert")).to_have_text("⚠ Limit 4, “Most defects”: Type 0 or more.")
    expect(page.get_by_label("Total mm² per m² of limit 2")).to_have_value("2,5")
    expect(page.locator("[aria-invalid]")).to_have_value("-1")
    page.photograph("recipe")
    visit(f"/recipes/{LONG}/switch")
    page.photograph("switch")


def test_a_learnt_recipe_is_reviewed_and_its_boards_released(page, plant, visit):
    diverted = Result(recipe="untaught", rules="", reason="learning", fault="learning")
    images = panel(9), panel(10, spot_px=9)
    good, bad = (plant.publish(diverted, {"top": image}, order=ORDER) for image in images)
    for board, image in zip((good, bad), images, strict=True):
        result = dict(plant.running.inspect(image).result)
        plant.journal.add_judgement(Judgement(**result, board_id=board.board_id, time=""), b"")
    learnt = {"board_ids": (good.board_id,), "summary": ("They share no print.",)}
    write_review(
        folder := plant.records / "recipes" / LONG,
        Review(decor="H1180", learnt_at=time_now(), **learnt),
    )
    plant.status |= {"order": ORDER}
    until(lambda: visit("/orders") and page.get_by_text("not yet").count() == 0)
    expect(page.get_by_role("button", name="Release")).to_have_count(1)
    page.send("Release")
    expect(page.locator("#diverted tbody tr")).to_contain_text(["Reject", f"Released by {NAME}"])
    page.get_by_label("Order number").fill("A-2027-0418")
    page.get_by_label("Decor").fill("grey")
    page.get_by_label("Width, mm").fill("1,830")
    page.send("Set this order")
    expect(page.get_by_role("alert")).to_contain_text("“Width, mm”: 1,830 can be read in two ways")
    expect(page.get_by_label("Order number")).to_have_value("A-2027-0418")
    page.photograph("orders")
    page.follow(str(bad.board_id))
    expect(page.locator("#defect-1")).to_contain_text("spot")
    page.photograph("board-learning")
    page.follow("Recipes")
    expect(page.get_by_role("row", name=LONG)).to_contain_text("Unreviewed")
    page.photograph("recipes")
    page.follow(LONG)
    expect(page.locator("#self-test")).to_contain_text("Finds dark spots")
    expect(page.locator("#review img")).to_have_count(10)
    expect(page.locator("#review img").first).to_have_js_property("naturalWidth", 110)
    page.photograph("recipe-unreviewed")
    page.send("I have reviewed it")
    assert not is_unreviewed(folder)


def test_a_board_is_released_once_looked_over_and_never_with_a_mark(page, plant, visit):
    diverted, image = Result(recipe="lone", rules="", reason="", fault="learning"), panel(13)
    good, bad = (plant.publish(diverted, {"top": image}).board_id for _ in range(2))
    lone = Result(recipe="lone@1", rules="", reason=TO_LOOK_OVER, fault="untaught_surface")
    for board_id in good, bad:
        plant.journal.add_judgement(Judgement(**dict(lone), board_id=board_id, time=""), b"")
    until(lambda: visit("/orders") and page.get_by_text("Look it over", exact=True).count() == 2)
    page.photograph("orders-lone")
    page.follow(str(bad))
    page.click_on("Draw a missed defect")
    page.draw((80, 300, 160, 380))
    page.get_by_label("It is", exact=True).fill("stain")
    page.send("Save the mark")
    expect(page.get_by_role("button", name="Release")).to_have_count(0)
    assert [each.board_id for each in recipes_images(Corrections(plant.records), "lone")] == [bad]
    token = {"token": page.locator("[name=token]").first.input_value()}
    for board_id, form in (bad, token | {"looked_over": "on"}), (good, token):
        assert page.request.post(f"{plant.url}/boards/{board_id}/release", form=form).status == 400
    visit(f"/boards/{good}")
    page.photograph("board-lone")
    page.get_by_label("I have looked it over").check()
    page.send("Release it")
    expect(page.locator(".banner.note")).to_contain_text(f"Released by {NAME}")


def test_pixels_that_are_not_square_are_drawn_and_marked_in_proportion(page, plant, tmp_path):
    pitch = {"mm_per_px_across": 0.25, "mm_per_px_along": 0.5}
    config = write_small_config(
        tmp_path / "line.toml", publish={"endpoint": plant.endpoint}, image=pitch
    )
    image = panel(14)
    image[100:120, 100:140] = 60
    spot = defect((100, 100, 140, 120))
    result = Result(recipe="grey@1", rules="", reason="a spot", defects=(spot,))
    board_id = plant.publish(result, {"top": image}).board_id
    lossless = find_image(plant.records, board_id)  # as a clean board is kept in a flood of them
    write_image(image_path(plant.records, board_id, recent=True).with_suffix(".jpg"), image)
    lossless.unlink()
    with console(config, plant.records) as (url, _):
        page.goto(f"{url}/login")
        page.log_in()
        page.goto(f"{url}/boards/{board_id}")
        expect(page.locator("#corrections")).to_contain_text("lossy compression")
        drawn = page.locator(".found rect").bounding_box()
        assert drawn["width"] == pytest.approx(drawn["height"], abs=1)
        shown = page.locator(".board > image[href$='image.jpg']").bounding_box()
        assert shown["height"] / shown["width"] == pytest.approx(2 * 500 / 440, abs=0.02)
        page.click_on("Draw a missed defect")
        page.draw((80, 600, 160, 760))
        page.get_by_label("It is").fill("dent")
        page.send("Save the mark")
        page.photograph("board-tall-pixels")
    (mark,) = Corrections(plant.records).of(board_id).marks
    assert mark.box_px == pytest.approx((80, 300, 160, 380), abs=5)
    Corrections(plant.records).delete(board_id, mark.id)


def test_downloads_cover_the_period_that_was_shown_and_say_so(page, plant, visit):
    plant.inspect(panel(11, spot_px=9), ORDER)
    visit("/quality?recipe=grey")
    page.photograph("quality")
    link = page.get_by_role("link", name="Kinds as CSV")
    calendar = Calendar.of(plant.settings.plant)
    start, end = (at.astimezone(calendar.zone) for at in calendar.shift(now=datetime.now(UTC)))
    asked = httpx2.URL(link.get_attribute("href")).params
    assert (asked["from"], asked["to"]) == (start.isoformat(), end.isoformat())
    with page.expect_download() as download:
        link.click()
    period = f"{start:%Y-%m-%d_%H%M}-to-{end:%Y-%m-%d_%H%M}"
    assert download.value.suggested_filename == f"quality-{period}-grey-kinds.csv"
    row = next(csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig"))))
    assert [row[key] for key in ("period_from", "period_to", "of_recipe")] == [
        *(asked["from"], asked["to"], "grey")
    ]


def test_every_correction_is_listed_and_the_export_is_as_large_as_it_says(page, plant, visit):
    corrections, result = Corrections(plant.records), Result(recipe="grey@1", rules="", reason="")
    boards = [plant.publish(result, {"top": panel(12)[:256, :256]}) for _ in range(102)]
    find_image(plant.records, boards[0].board_id).unlink()
    for board in boards:
        corrections.add(board, Claim(mistake="false_reject"), "bob")
    visit("/corrections")
    page.photograph("corrections")
    said = re.search(r"\d+", page.get_by_role("link", name="Export").inner_text())[0]
    export = httpx2.get(f"{plant.url}/corrections.zip", trust_env=False).content
    images = [name for name in zipfile.ZipFile(io.BytesIO(export)).namelist() if ".png" in name]
    assert len(images) == int(said) == len(corrections.board_ids()) - 1
    page.follow("Older boards")
    page.follow("Older boards")
    expect(page.get_by_role("row", name=f"{boards[0].board_id} grey")).to_contain_text("none")
