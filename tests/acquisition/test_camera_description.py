"""The GigE set-up, against the feature description of our camera's visible-light twin."""

import pytest

from inspector.acquisition.basler.features import (
    LOOKUP_TABLE_OFF,
    SELF_ADJUSTMENT_OFF,
    gige_features,
)
from inspector.acquisition.basler.gige import GigeCamera
from inspector.acquisition.camera import CameraError
from inspector.config import CameraSettings
from tests.support.described_camera import (
    EXPOSURE_AUTO,
    SHUTTER_IS_IMPLEMENTED,
    DescribedCamera,
    pylon,
)
from tests.support.needs import need
from tests.support.paths import SHARED

WIRED = CameraSettings(trigger="line1")


@pytest.fixture
def description():
    path = SHARED / "reference/genicam/acA1300-60gm.xml"
    need(path.is_file(), "the camera's feature description is not in ../shared")
    return path


@pytest.fixture
def set_up(monkeypatch):
    def open_as_third(camera, settings=WIRED):
        monkeypatch.setattr(pylon, "InstantCamera", lambda *_: camera)
        GigeCamera("21734503", settings, 2).close()

    return open_as_third


def test_every_name_that_we_use_is_described(description):
    """A misspelt optional feature would be passed over in silence."""
    camera = DescribedCamera(description)
    features = [*gige_features(WIRED, 0, 125_000_000), *SELF_ADJUSTMENT_OFF, LOOKUP_TABLE_OFF]
    names = [feature.name for feature in features] + ["ChunkTimestamp", "ChunkTriggerinputcounter"]
    assert [name for name in names if not camera.describes(name)] == []


@pytest.mark.parametrize(("trigger", "source"), [("line1", "Line1"), ("clock", "Software")])
def test_the_set_up_takes(description, set_up, trigger, source):
    set_up(camera := DescribedCamera(description), CameraSettings(trigger=trigger))
    camera.TriggerSelector.Value = "FrameStart"
    assert (camera.TriggerMode.Value, camera.TriggerSource.Value) == ("On", source)
    assert (camera.PixelFormat.Value, camera.ExposureTimeAbs.Value) == ("Mono8", 200)
    assert (camera.OffsetX.Value, camera.GevSCFTD.Value) == (0, 2 * 1538)
    for chunk, wanted in ("Timestamp", True), ("Triggerinputcounter", trigger == "line1"):
        camera.ChunkSelector.Value = chunk
        assert camera.ChunkEnable.Value == wanted


def test_what_was_left_on_the_camera_is_undone(description, set_up):
    camera = DescribedCamera(description)
    switches = "ReverseX", "CenterX", "LUTEnable", "GammaEnable", "SequenceEnable"
    camera.UserSetSelector.Value = "UserSet1"
    for name in switches:
        getattr(camera, name).Value = True
    set_up(camera)
    assert [name for name in switches if getattr(camera, name).Value] == []
    assert camera.OffsetX.Value == 0


def test_features_that_are_described_but_not_implemented_are_passed_over(description, set_up):
    camera = DescribedCamera(description, lacks=[EXPOSURE_AUTO, SHUTTER_IS_IMPLEMENTED])
    assert camera.describes("ShutterMode") and not camera.ShutterMode.IsWritable()
    set_up(camera)
    assert camera.PixelFormat.Value == "Mono8"


def test_a_feature_file_sets_the_gamma_but_cannot_move_the_frame(description, set_up, tmp_path):
    pfs = tmp_path / "all.pfs"
    pfs.write_text("# {05D8C294-F295-4dfb-9D01-096BD04049F4}\nGammaEnable\t1\nCenterX\t1\n")
    set_up(camera := DescribedCamera(description), CameraSettings(pfs=str(pfs)))
    assert (camera.GammaEnable.Value, camera.CenterX.Value, camera.OffsetX.Value) == (
        True,
        False,
        0,
    )


def test_a_frame_larger_than_the_sensor_is_named(description, set_up):
    with pytest.raises(CameraError, match="cannot set Width to 2048"):
        set_up(DescribedCamera(description), CameraSettings(width_px=2048))
