"""The GigE path, against a stand-in for the real cameras."""

import json

import numpy as np
import pytest

from inspector.acquisition.rig import gige_rig
from inspector.acquisition.snapshot import record_line1, visit_cameras
from inspector.acquisition.triggers.wired import WiredTriggers
from inspector.runtime.errors import InputError
from inspector.service.monitoring import doctor
from inspector.vision.grading.rules import Size
from inspector.vision.recipe import Recipe
from tests.support.gige import SERIALS, STRIPS
from tests.support.helpers import json_lines, run, small, write_small_config
from tests.support.services import receive, service

CAMERAS = {"serials": SERIALS, "trigger": "line1"}


def features(folder, camera):
    return json.loads((folder / f"{SERIALS[camera]}.json").read_text())


def test_wired_cameras_stay_in_step_through_every_trouble(tmp_path, world):
    """Each counter wraps on the way. A slipped camera would show as a seam in the print."""

    def at(board_number, camera, trouble, triggers=1):
        first = board_number * STRIPS + 3
        return {f"{SERIALS[camera]} {first + more}": trouble for more in range(triggers)}

    troubles = at(3, 0, "dropped") | at(5, 1, "incomplete") | at(7, 2, "damaged")
    troubles |= at(9, 1, "ignored") | at(11, 0, "no_trigger") | at(13, 2, "unplugged", 3)
    world(6, troubles=troubles | at(17, 1, "hung"))
    (tmp_path / "all.pfs").write_text("# saved by pylon\nGainRaw\t2\nShutterMode\tRolling\n")
    changes = {"cameras": CAMERAS | {"pfs": "all.pfs"}, "line": {"mode": "shadow"}}
    with service(tmp_path, **changes) as (_, socket):
        verdicts = [receive(socket, b"verdict")[0] for _ in range(27)]
        (status,) = receive(socket, b"status")
    assert np.diff([each["belt_mm"] for each in verdicts]) == pytest.approx(STRIPS * 127.2, abs=3)
    faults = {number: each["fault"] for number, each in enumerate(verdicts) if each["fault"]}
    assert set(faults.values()) == {"missing_frame"}
    assert {3, 5, 7, 9, 11, 13, 17} <= set(faults) <= {3, 5, 7, 9, 11, 13, 14, 15, *range(17, 26)}
    assert (
        len({(v["verdict"], v["score"], v["simulated"]) for v in verdicts if not v["fault"]}) == 1
    )
    assert (verdicts[-1]["verdict"], status["ready"]) == ("accept", True)
    assert [camera["failures"] for camera in status["cameras"]] == [0, 1, 1]
    assert all(abs(camera["skew_ms"]) < 8 for camera in status["cameras"])

    third = features(tmp_path, 2)
    assert (third["starts"], third["GainRaw"], third["ShutterMode"]) == (2, 2, "Global")
    assert third["TriggerActivation[FrameStart]"] == "RisingEdge"
    # At 8 ns a tick, a tick is a byte on the wire.
    assert third["GevSCFTD"] == 2 * 1538 < third["GevSCPD"] < 3 * 1538


def test_no_board_is_joined_across_triggers_that_nobody_counted():
    now_s = 110.0
    triggers = WiredTriggers(2, 0.1, lambda: now_s)
    assert triggers.latest() == -1
    assert [triggers.number(camera, 100, None) for camera in (0, 1)] == [0, 0]
    now_s += 0.15  # both are reopened
    assert [triggers.number(camera, 105, None) for camera in (1, 0)] == [2, 2]
    assert 100 < triggers.time_s(1) <= triggers.time_s(2) == 105
    assert triggers.latest() == 2
    now_s += 1.6
    assert triggers.latest() > 15
    triggers.listening(0, counting=False)  # and the belt stands still
    guessed = triggers.latest()
    now_s += 0.3
    assert 15 < guessed == triggers.latest()


def test_a_first_start_on_real_cameras_does_not_import_the_simulator(tmp_path, world, monkeypatch):
    world()
    # Only the mark of the first start is hidden, so that the kernels come from their cache.
    (tmp_path / "sitecustomize.py").write_text(
        "import pathlib, inspector.runtime.compiling as compiling\n"
        f"compiling.compiled_mark = lambda: pathlib.Path({str(tmp_path / 'compiled-')!r})\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")  # every process then logs its imports
    with service(tmp_path, cameras=CAMERAS, line={"mode": "shadow"}) as (_, socket):
        receive(socket, b"verdict")
    log = (tmp_path / "log").read_text()
    assert "inspector.service.precompile" in log and "inspector.simulation" not in log


def test_a_frame_from_before_its_trigger_is_not_used(world):
    world(stale_s=0.08)
    assert "before its trigger" in visit_cameras(small(cameras={"serials": SERIALS}), 1)[0].problem


def test_a_setting_that_does_not_take_keeps_the_camera_out_of_use(world):
    world(stuck="ShutterMode")
    visits = visit_cameras(small(cameras={"serials": [SERIALS[0], "1", SERIALS[2]]}), 1)
    assert "ShutterMode reads Rolling" in visits[0].problem
    assert "No device" in visits[1].problem


def one_camera(**changes):
    return small(cameras={"serials": SERIALS[:1], "count": 1} | changes)


def test_what_the_last_user_left_on_a_camera_is_undone(tmp_path, world):
    left_at = dict.fromkeys(["ReverseX", "SequenceEnable", "CenterX", "LUTEnable"], True)
    world(left_at=left_at | {"GainRaw": 3, "UserSetSelector": "UserSet1"})
    (visit,) = visit_cameras(one_camera(), 1)
    np.testing.assert_array_equal(visit.frames[0], np.load(tmp_path / "belt.npy")[:256, :320])
    assert not any(features(tmp_path, 0).get(name) for name in [*left_at, "GainRaw"])


def test_a_feature_that_the_model_lacks_is_passed_over(world):
    world(lacks=["GainAuto", "ShutterMode", "SequenceEnable", "LUTEnable"])
    assert visit_cameras(one_camera(), 1)[0].problem == ""


def test_a_feature_that_is_locked_at_a_wrong_value_is_not_passed_over(world):
    world(locked=["ShutterMode"])
    assert "ShutterMode reads Rolling" in visit_cameras(one_camera(), 1)[0].problem


@pytest.mark.parametrize(("rmem_max_kb", "socket_kb"), [(4096, "4096"), (65_536, "32768")])
def test_the_socket_buffer_is_as_large_as_the_kernel_allows(world, rmem_max_kb, socket_kb):
    world(rmem_max_kb=rmem_max_kb)
    assert visit_cameras(one_camera(), 1)[0].facts["socket_kb"] == socket_kb


def test_stopped_grabbing_is_not_taken_for_a_stopped_belt(world):
    world(3600, stops_grabbing=SERIALS)
    (record,), _, _ = record_line1(one_camera(trigger="line1"), 1)
    assert record.problem == "it stopped grabbing"


@pytest.mark.parametrize(
    ("wiring", "state", "words"),
    [
        ({}, "ok", "as at 1.50 m/s"),
        ({"unwired": SERIALS[1:2]}, "fail", "camera 21734502 missed"),
        ({"start_in_s": 3600}, "fail", "no trigger came"),
    ],
)
def test_the_doctor_tries_line1(world, wiring, state, words):
    world(**wiring)
    settings = small(cameras=CAMERAS | {"serials": SERIALS[:2], "count": 2})
    finding = next(each for each in doctor.examine(settings) if each.check == "Line1")
    assert (finding.state, words in finding.finding) == (state, True), finding


@pytest.mark.parametrize(
    ("changes", "remedy"),
    [
        ({"cameras": {"exposure_us": 5000}}, "Use 353 or less"),
        ({"cameras": {"pfs": "/none/{serial}.pfs"}}, "21734502.pfs"),
        ({"cameras": {"width_px": 4096}, "belt": {"speed_m_s": 5}}, "per_link = 1"),
    ],
)
def test_settings_that_real_cameras_cannot_follow_are_refused(changes, remedy):
    with pytest.raises(InputError, match=remedy):
        gige_rig(small(**changes | {"cameras": CAMERAS | changes["cameras"]}))


def test_the_doctor_names_each_trouble_with_its_remedy(tmp_path, world):
    world(rmem_max_kb=64)
    cameras = {"serials": [*SERIALS[:2], "1"], "exposure_us": 500}
    config = write_small_config(tmp_path / "line.toml", cameras=cameras, line={"recipe": "none"})
    done = run("doctor", "--config", config, "--json")
    findings = {each["check"]: each for each in json_lines(done)}
    assert done.returncode == 1
    assert all(each["remedy"] for each in findings.values() if each["state"] != "ok")
    assert {
        check: findings[check]["state"]
        for check in (
            "camera 21734501",
            "camera 1",
            "MTU",
            "socket buffer",
            "motion blur",
            "recipe",
        )
    } == {
        "camera 21734501": "ok",
        "camera 1": "fail",
        "MTU": "ok",
        "socket buffer": "warn",
        "motion blur": "warn",
        "recipe": "fail",
    }


@pytest.mark.parametrize(("tolerance_mm", "warned"), [(5, False), (50, True)])
def test_the_doctor_warns_of_a_length_too_loose_to_vouch(world, monkeypatch, tolerance_mm, warned):
    world()
    size = Size(length_mm=600, tolerance_mm=tolerance_mm)
    recipe = Recipe(rules=Recipe().rules.model_copy(update={"size": size}))
    monkeypatch.setattr(doctor, "load_line_recipe", lambda *_: recipe)
    checks = doctor.examine(one_camera().changed(line={"recipe": "oak"}))
    assert ("recipe length" in [each.check for each in checks]) is warned


def test_the_doctor_passes_a_sound_emulated_line(tmp_path):
    done = run("doctor", "--config", write_small_config(tmp_path / "line.toml"))
    assert done.returncode == 0, done.stdout
    assert all(word in done.stdout for word in ("memory", "disk", "time budget", "emulator"))
