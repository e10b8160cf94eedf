"""Faults injected into the real line, on the emulator; and the alarms that span several boards."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from inspector.recipes.storage import load_recipe
from inspector.records.archive import archived_boards, image_path
from inspector.runtime.images import read_grey, write_image
from inspector.service.monitoring.drift import Drift
from inspector.vision.pipeline import Inspector
from tests.support.helpers import board, run, small, surface, until
from tests.support.lines import CLEAN, run_line
from tests.support.services import receive, service
from tools.troubles import Troubles

PITCH_STRIPS = 1321 / 240


def middle_of(number):
    return round((192 + 560) / 240 + number * PITCH_STRIPS)


def test_each_bad_frame_costs_its_board_and_no_other(tmp_path):
    kinds = {1: "dark", 3: "saturated", 5: "frozen", 7: "incomplete"}
    troubles = Troubles({(middle_of(number), number % 3): kind for number, kind in kinds.items()})
    settings = small(simulation=CLEAN, records={"folder": str(tmp_path), "good_every": 3})
    line = run_line(settings, 9, tamper=troubles)
    assert line.faults[::2] == [None] * 5
    assert line.faults[1::2] == ["dark_frame", "saturated", "frozen_frame", "missing_frame"]
    assert "camera 2 from the left (0815-0001) gave" in line.alarms["camera"]
    assert [camera.lost_frames for camera in line.status.cameras] == [1, 2, 1]
    kept = sorted(int(path.stem) for path in tmp_path.glob("images/0/*.png"))
    assert kept == [1, 2, 4, 6, 7, 8]
    assert archived_boards(tmp_path) == list(range(9, 0, -1))
    np.testing.assert_array_equal(read_grey(image_path(tmp_path, 7)), line.images[7])


def test_a_camera_that_stays_frozen_is_reopened():
    triggers = range(middle_of(1), middle_of(2))
    line = run_line(
        small(simulation=CLEAN), 6, tamper=Troubles({(at, 1): "frozen" for at in triggers})
    )
    assert line.faults[:2] == [None, "frozen_frame"]
    assert line.faults[4:] == [None, None]
    assert line.status.cameras[1].failures >= 1


def test_with_every_lamp_off_the_boards_in_the_dark_are_rejected():
    dark = {(at, camera): "dark" for at in range(middle_of(1), middle_of(2)) for camera in range(3)}
    assert run_line(small(simulation=CLEAN), 4, tamper=Troubles(dark)).faults == [
        None,
        "dark_frame",
        "dark_frame",
        None,
    ]


def test_touching_boards_are_both_rejected():
    line = run_line(small(simulation=CLEAN), 4, touching=frozenset({2}))
    assert line.faults == [None, "overlong", "overlong", None]


def test_a_dirty_lens_is_named_and_not_taken_for_the_press():
    dirt = Troubles({(at, 2): "dirt" for at in range(99)})
    line = run_line(small(simulation=CLEAN | {"decors": ["white"]}), 6, tamper=dirt)
    assert line.alarms.keys() == {"lens", "rejects"}
    assert "camera 3 from the left" in line.alarms["lens"]


def test_a_dirty_press_plate_is_named_and_the_alarm_ends(tmp_path):
    for number in range(4):
        pixels = surface(shape=(1000, 700), seed=number)
        pixels[400:412, 300:312] = 60
        write_image(tmp_path / f"{number}.png", pixels)
    for number in range(4, 12):
        write_image(tmp_path / f"{number:x}.png", surface(shape=(1000, 700), seed=number))
    line = run_line(small(), 12, files=tuple(sorted(tmp_path.iterdir())))
    assert line.alarms.keys() == {"press"}
    assert "162 mm from the left edge and 215 mm" in line.alarms["press"]
    assert line.status.alarms == ()


@pytest.fixture(scope="module")
def recipes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recipes")
    for decor in "white", "oak":
        for seed in range(12):
            write_image(folder / f"good {decor}/{seed}.bmp", board(decor, seed).stretch)
        assert run("teach", folder / f"good {decor}", "--out", folder / decor).returncode == 0
    return folder


@pytest.mark.parametrize("decor", ["white", "oak"])
@pytest.mark.parametrize(
    ("alarm", "worsen"),
    [
        ("light", lambda image, step: cv2.convertScaleAbs(image, alpha=1 - 0.005 * step)),
        ("focus", lambda image, step: cv2.GaussianBlur(image, (0, 0), 0.2 + 0.025 * step)),
    ],
)
def test_slow_drift_warns_before_it_rejects(recipes, decor, alarm, worsen):
    inspector = Inspector(recipe=load_recipe(recipes / decor))
    drift = Drift(small(), SimpleNamespace(notes={}, note=lambda *_: None))
    for step in range(60):
        image = board(decor, 100 + step).stretch
        # A lens blurs the scene, but not the sensor's noise.
        noise = image - cv2.medianBlur(image, 3).astype(int) if alarm == "focus" else 0
        image = (worsen((image - noise).astype("u1"), step) + noise).clip(0, 255).astype("u1")
        inspection = inspector.inspect(image)
        assert inspection.result.verdict == "accept", (step, inspection.result.reason)
        if raised := {
            name for name, text in drift.add(image, "", inspection.tone_share).items() if text
        }:
            break
    assert (raised, step > 10) == ({alarm}, True)


def test_recipes_reload_between_boards_and_a_bad_edit_changes_nothing(tmp_path, recipes):
    rules = recipes / "white/rules.toml"
    good = rules.read_text()

    def verdicts_until(condition):
        verdicts = []
        until(lambda: verdicts.append(receive(socket, b"verdict")[0]) or condition(verdicts[-1]))
        return verdicts

    line = {"line": {"recipe": str(recipes / "white")}, "simulation": CLEAN | {"decors": ["white"]}}
    with service(tmp_path, **line) as (_, socket):
        first = receive(socket, b"verdict")[0]
        rules.write_text(good.replace("tolerance_mm = 5", "tolerance_mm = five"))
        assert (
            "not valid TOML"
            in until(lambda: (a := receive(socket, b"alarm")[0])["name"] == "reload" and a)[
                "message"
            ]
        )
        assert receive(socket, b"verdict")[0]["rules"] == first["rules"]
        rules.write_text(good.replace("tolerance_mm = 5", "tolerance_mm = 6"))
        verdicts = verdicts_until(lambda verdict: verdict["rules"] != first["rules"])
        assert "reload" not in str(receive(socket, b"status")[0]["alarms"])
    assert {(each["verdict"], each["fault"]) for each in verdicts} == {("accept", None)}
