"""A decor of the belt's own grey is named, by the alarm and by the doctor; other belts are not."""

from types import SimpleNamespace

import numpy as np
import pytest

from inspector.acquisition.assembly.empty_view import EmptyView
from inspector.acquisition.assembly.strips import Strip
from inspector.recipes.storage import save_recipe
from inspector.service.monitoring.belt_check import BeltCheck
from inspector.service.monitoring.doctor import examine
from inspector.service.monitoring.drift import Drift
from inspector.simulation.rig.offline import OfflineRig
from tests.support.helpers import board, inspector_of, on_belt, small, surface, taught_on


@pytest.fixture(scope="module")
def white():
    return taught_on([on_belt(surface(234, (300, 300), seed)) for seed in range(10)])


@pytest.mark.parametrize(("belt_grey", "alarm"), [(236, True), (200, False), (18, False)])
def test_the_alarm_comes_before_any_board_is_lost(white, belt_grey, alarm):
    settings = small()
    view = EmptyView(settings)
    view.look(Strip(0, surface(belt_grey, (240, settings.cameras.strip_width_px)), 0.0))
    assert ("cannot be told" in BeltCheck(view).problem(inspector_of(white).recipe)) is alarm


def test_the_doctor_fails_a_white_decor_on_a_white_belt(white, tmp_path):
    save_recipe(white, tmp_path / "white")
    settings = small(
        line={"recipe": str(tmp_path / "white")},
        records={"folder": str(tmp_path)},
        simulation={"belt": "white"},
    )
    check = next(each for each in examine(settings) if each.check == "recipe on the belt")
    assert check.state == "fail"
    assert "another shade" in check.remedy


@pytest.mark.parametrize("belt", ["white", "rollers"])
def test_only_fading_light_raises_an_alarm_on_a_belt_that_is_not_set(belt):
    settings = small(simulation={"belt": belt})
    drift = Drift(settings, SimpleNamespace(notes={}, note=lambda *_: None))
    rig, random = OfflineRig(settings), np.random.default_rng(0)
    images = [rig.image_of(board("grey", seed, (), settings).stretch, random) for seed in range(8)]
    assert not any(any(drift.add(image, "", 0).values()) for image in images)
    for image in images[:5]:
        alarms = drift.add((image * 0.8).astype(np.uint8), "", 0)
    assert "at the start" in alarms["light"]
