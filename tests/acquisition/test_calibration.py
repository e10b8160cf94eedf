"""Calibration, on frames from the simulated rig, against that rig's true geometry."""

import io
import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest

from inspector.acquisition.calibration import procedure
from inspector.acquisition.calibration.fitting import fit_calibration
from inspector.acquisition.calibration.resampling import Calibrated, load_correction
from inspector.acquisition.calibration.shots import SHOT_NAMES, write_shot
from inspector.acquisition.calibration.storage import save_calibration
from inspector.acquisition.calibration.target import large_dots, target_for, write_target
from inspector.acquisition.calibration.warp import lattice
from inspector.acquisition.snapshot import Visit
from inspector.cli import calibrate as steps
from inspector.config import Settings
from inspector.runtime.errors import InputError
from inspector.simulation.rig.commissioning import Commissioning
from inspector.simulation.rig.optics import Optics, seeded_mounts
from tests.support.helpers import json_lines, run, small, write_small_config

SETTINGS = small()


@pytest.fixture(scope="module")
def rig():
    return Commissioning(SETTINGS, Optics(SETTINGS))


@pytest.fixture(scope="module")
def shots(rig):
    return rig.shots()


@pytest.fixture(scope="module")
def calibration(shots):
    return fit_calibration(shots, SETTINGS)[0]


def errors_px(calibration, optics, settings):
    """How far from its true place on the belt each point of each band is put."""
    cameras, errors = settings.cameras, []
    for camera, (own, mount) in enumerate(zip(calibration.cameras, optics.mounts, strict=True)):
        band = cameras.band(camera)
        grid = lattice(
            np.linspace(band.start, band.stop - 1, 20), np.linspace(0, cameras.strip_rows - 1, 20)
        )
        errors.append(mount.to_belt(own.to_frame(grid)) - grid - (0, cameras.strip_overlap_px))
    return np.array(errors)


@pytest.mark.parametrize(
    "settings",
    [
        Settings(),
        small(simulation={"seed": 1}),
        small(cameras={"count": 1}),
        small(cameras={"count": 5, "overlap_px": 0, "strip_overlap_px": 0}),
        small(cameras={"width_px": 1024, "height_px": 96}),
        small(cameras={"width_px": 128, "height_px": 800}),
        small(image={"mm_per_px_along": 0.8}),
    ],
)
def test_the_fit_recovers_the_true_rig(settings):
    optics = Optics(settings)
    calibration, report = fit_calibration(Commissioning(settings, optics).shots(), settings)
    assert np.abs(errors_px(calibration, optics, settings)).max() < 0.2
    assert 0 < report.residual_px < 0.1
    assert report.belt_grey == settings.belt.grey
    for camera, mount in zip(report.cameras, optics.mounts, strict=True):
        assert camera.mm_per_px_across == pytest.approx(0.53 * mount.zoom, rel=5e-4)
    for own, (ys, xs) in zip(calibration.cameras, optics.hot_pixels, strict=True):
        assert set(map(tuple, own.bad_pixels)) == set(zip(xs, ys, strict=True))


@pytest.mark.parametrize("askew_degrees", [-5, 4, 182])
def test_the_belts_direction_is_found_however_the_target_lies(rig, shots, askew_degrees):
    laid = {
        "target-1": rig.shoot(rig.target(askew_degrees, 15)),
        "target-2": rig.shoot(rig.target(askew_degrees, -15)),
    }
    calibration, report = fit_calibration(shots | laid, SETTINGS)
    assert np.abs(errors_px(calibration, rig.optics, SETTINGS)).max() < 0.25
    assert abs(report.target_askew_degrees) == pytest.approx(abs(askew_degrees) % 180, abs=0.05)


def test_a_sheet_for_other_settings_or_printed_out_of_scale_gives_the_true_scale(shots):
    true = fit_calibration(shots, SETTINGS)[1].cameras[0].mm_per_px_across
    scaled = fit_calibration(shots, SETTINGS, (1.01, 1.01))[1].cameras[0].mm_per_px_across
    assert scaled == pytest.approx(1.01 * true, rel=1e-4)
    coarser = small(image={"mm_per_px_across": 0.8, "mm_per_px_along": 0.8})
    assert target_for(coarser).spacing_mm == 2 * target_for(SETTINGS).spacing_mm
    with pytest.raises(InputError, match=r"mm_per_px_across = 0\.5[34]"):
        fit_calibration(shots, coarser)


def test_a_plain_board_comes_out_even_and_without_hot_pixels(rig, calibration):
    cameras, strip = SETTINGS.cameras, np.empty((240, 890), np.uint8)
    raw = rig.shoot(np.full_like(rig.belt(), 150))
    assert np.ptp(np.quantile(raw, [0.01, 0.99])) > 35
    for camera, own in enumerate(calibration.cameras):
        frame = raw[camera].round().astype(np.uint8)
        Calibrated(own, cameras, camera).apply(frame, strip[:, cameras.band(camera)], 0)
    assert np.abs(strip - 150.0).max() <= 9
    assert np.abs(cv2.blur(strip.astype(float), (16, 16)) - 150).max() < 2


def test_a_late_frame_gives_the_same_band_or_an_error(rig, calibration):
    correction = Calibrated(calibration.cameras[1], SETTINGS.cameras, 1)
    scene = cv2.GaussianBlur(rig.target(1, 0), (0, 0), 1.5)
    on_time, late = np.empty((2, 240, 285), np.uint8)
    most = correction.most_rows_late
    for band, rows in (on_time, 0), (late, most):
        frame = rig.shoot(np.roll(scene, -rows, axis=0))[1].round().astype(np.uint8)
        correction.apply(frame, band, rows)
    assert most > 8
    assert np.abs(on_time.astype(int) - late).max() <= 14  # a row's slip would give 40
    for each in correction, load_correction(SETTINGS, 1):
        with pytest.raises(ValueError, match="late"):
            each.apply(frame, late, each.most_rows_late + 1)


def stained(shot):
    frames = [frame.copy() for frame in shot]
    frames[1][100:120, 100:120] *= 0.85
    return frames


def each(shots, change):
    return {name: change(shot) for name, shot in shots.items()}


def bulged(frame):
    x, y = np.moveaxis(lattice(np.arange(320), np.arange(256)).astype(np.float32), 2, 0)
    return cv2.remap(frame, x + np.sin(y / 20), y, cv2.INTER_LINEAR)


def speckled(frame):
    noise = np.random.default_rng(0).normal(size=frame.shape).astype(np.float32)
    return np.where(cv2.GaussianBlur(noise, (0, 0), 2) > 0.15, np.float32(30), np.float32(200))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda s: {"target-1": s["plain-1"]}, "does not see the target"),
        (lambda s: {"target-1": s["belt"]}, "does not see the target"),
        (lambda s: {"target-1": list(map(speckled, s["belt"]))}, "does not see the target"),
        (lambda s: {"target-2": [f[:, ::-1] for f in s["target-2"]]}, "mirrored"),
        (lambda s: {"target-2": s["target-1"]}, "moved 0 mm"),
        (lambda s: {"target-1": s["target-2"], "target-2": s["target-1"]}, "belt forward"),
        (lambda s: {"target-2": list(map(bulged, s["target-2"]))}, "Tape the target flat"),
        (lambda s: each(s, lambda f: f[::-1]), "as camera 2, camera 1, camera 0"),
        (lambda s: each(s, lambda f: [f[0], f[1][::-1, ::-1], f[2]]), "camera 1 is turned"),
        (lambda s: {"plain-1": stained(s["plain-1"])}, "uneven .* camera 1"),
        (lambda s: {"plain-1": [f / 4 for f in s["plain-1"]]}, "too dark"),
        (lambda s: {"plain-2": [f * 1.5 for f in s["plain-2"]]}, "saturates"),
        (lambda s: {"plain-2": s["target-1"]}, "black mark|uneven"),
        (lambda s: {"belt": s["plain-1"]}, "bare belt has grey"),
    ],
)
def test_bad_shots_are_refused_with_their_cause(shots, spoil, cause):
    with pytest.raises(InputError, match=cause):
        fit_calibration(shots | spoil(shots), SETTINGS)


@pytest.mark.parametrize(
    ("off_px", "cause"),
    [((28, 0), "camera 1 does not see the left end"), ((0, 26), "raise cameras.strip_overlap_px")],
)
def test_too_little_overlap_is_refused(off_px, cause):
    mounts = seeded_mounts(SETTINGS)
    mounts[1] = replace(mounts[1], at_px=mounts[1].at_px + off_px)
    with pytest.raises(InputError, match=cause):
        fit_calibration(Commissioning(SETTINGS, Optics(SETTINGS, mounts)).shots(), SETTINGS)


@pytest.mark.parametrize(
    ("change", "changed_settings", "cause"),
    [
        (lambda text: text[:500], {}, "damaged"),
        (lambda text: "[]", {}, "damaged"),
        (lambda text: re.sub(r'"gains":\[\[[\d.]+', '"gains":[[NaN', text), {}, "damaged"),
        (lambda text: text.replace('"bad_pixels":[', '"bad_pixels":[[999,0],'), {}, "damaged"),
        (lambda text: text.replace('"format":1', '"format":2'), {}, "newer"),
        (str, {"serials": ["1", "2", "3"]}, r"made for cameras.serials = \[\]"),
        (str, {"height_px": 300}, "made for cameras.height_px = 256"),
        (str, {"calibration": "nowhere.json"}, "No such file"),
    ],
)
def test_unusable_files_are_refused(calibration, tmp_path, change, changed_settings, cause):
    save_calibration(calibration, path := tmp_path / "calibration.json")
    path.write_text(change(path.read_text()))
    with pytest.raises(InputError, match=f"{cause}.*inspector calibrate"):
        load_correction(small(cameras={"calibration": str(path)} | changed_settings), 0)


def test_the_target_is_drawn_at_true_scale(tmp_path):
    write_target(target := target_for(Settings()), tmp_path / "target.svg")
    sheet = ElementTree.parse(tmp_path / "target.svg").getroot()
    assert (sheet.get("width"), sheet.get("viewBox")) == ("1888mm", "0 0 1888 848")
    dots = np.array(
        [[float(c.get(k)) for k in ("cx", "cy", "r")] for c in sheet.iterfind("{*}circle")]
    )
    assert tuple(np.ptp(dots[:, :2], axis=0)) == target.span_mm == (1856, 800)
    np.testing.assert_array_equal(dots[:, 2] > 4, large_dots(target).ravel())
    # Sheets that are already printed must stay readable.
    assert np.packbits(large_dots(target)[25, 50:66]).tobytes().hex() == "2282"


def test_the_command_simulates_keeps_and_rereads_and_spares_a_good_file(tmp_path, shots):
    config = write_small_config(tmp_path / "line.toml", cameras={"calibration": "real.json"})
    command = "calibrate", "--config", config
    done = run(*command, "--keep", "shots", "--json", cwd=tmp_path)
    (report,) = json_lines(done)
    assert (report["simulated"], report["residual_px"] < 0.1) == (True, True)
    assert not (tmp_path / "real.json").exists()
    done = run(*command, "--frames", "shots", cwd=tmp_path)
    assert (done.returncode, "grey = 18" in done.stdout) == (0, True), done.stderr
    good = (tmp_path / "real.json").read_bytes()
    write_shot(tmp_path / "shots", "plain-1", stained(shots["plain-1"]))
    done = run(*command, "--frames", "shots", cwd=tmp_path)
    assert (done.returncode, "uneven" in done.stderr) == (2, True)
    assert (tmp_path / "real.json").read_bytes() == good
    done = run(*command, "--out", config, cwd=tmp_path)
    assert (done.returncode, "not a calibration" in done.stderr) == (2, True)


def test_the_engineer_is_guided_and_asked_again_for_a_bad_shot(tmp_path, shots, monkeypatch, capfd):
    laid = iter(["belt", "belt", *SHOT_NAMES[1:]])
    monkeypatch.setattr(
        procedure,
        "visit_cameras",
        lambda *_: [Visit("", [frame.round().astype(np.uint8)], {}) for frame in shots[next(laid)]],
    )
    monkeypatch.setattr("sys.stdin", io.StringIO("\n" * 6))
    monkeypatch.setattr(steps.output, "start_logging", lambda: None)
    path = tmp_path / "calibration.json"
    settings = small(cameras={"serials": ["1", "2", "3"], "calibration": str(path)})
    steps.run_calibration(settings, "top", None, None, None, (1, 1), json=True)
    printed = capfd.readouterr()
    assert printed.err.count("2 of 5.") == 2
    assert not json.loads(printed.out)["simulated"]
    assert load_correction(settings, 2).most_rows_late > 0
    with pytest.raises(InputError, match="input ended"):
        steps.run_calibration(settings, "top", None, None, None, (1, 1), json=True)
