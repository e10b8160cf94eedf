import json
import time

import numpy as np
import pytest

from inspector.simulation.boards.maker import bare_belt
from tests.support.gige import SERIALS, STANDIN, STRIPS
from tests.support.helpers import board, small


@pytest.fixture
def world(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(STANDIN)
    monkeypatch.setenv("PYTHONPATH", str(STANDIN), prepend=":")
    monkeypatch.setenv("STANDIN", str(tmp_path))
    settings, stretch = small(), board("oak").stretch
    gap = bare_belt(settings, STRIPS * 240 - len(stretch))
    np.save(tmp_path / "belt.npy", np.vstack([gap[:300], stretch, gap[300:]]))

    def make(start_in_s=0, **more):
        times = {"first_s": time.monotonic() + start_in_s, "period_s": settings.strip_period_s}
        sizes = {"serials": SERIALS, "strip_rows": 240, "step_px": 285}
        (tmp_path / "world.json").write_text(json.dumps(times | sizes | more))

    return make
