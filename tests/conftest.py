import gc
import os
import signal
from functools import cache

import pytest

from tests.support.needs import need
from tests.support.paths import SHARED
lazy from inspector.cli.compiling import compile_once

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Long trainings are for tools/quality. The tests of the learned detector ask for short ones.
os.environ["INSPECTOR_TRAINING_STEPS"] = "0"


WORKERS = {
    "vision": "computing",
    "teaching": "computing",
    "system": "processes",
    "console": "processes",
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker computes while two others mostly wait for belts, PLCs and browsers. The long
    tests of quality have no group, so they go last, to whichever worker is free.
    """
    for item in items:
        if item.path.name != "test_quality.py":
            item.add_marker(pytest.mark.xdist_group(WORKERS.get(item.path.parent.name, "line")))
    # These use the second core while the others wait for the kernels.
    items.sort(key=lambda item: not item.get_closest_marker("compiles_its_own"))


def pytest_collection_finish():
    gc.freeze()  # or a full collection through all these modules can outlast a link's timeout


@pytest.fixture(scope="session")
def shared():
    need(SHARED.is_dir(), "the labelled images and reference values are not in ../shared")
    return SHARED


@pytest.fixture(autouse=True)
def own_state_folder(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


@pytest.fixture(autouse=True)
def signal_handlers_restored():
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    yield
    for number, handler in handlers.items():
        signal.signal(number, handler)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if not item.get_closest_marker("compiles_its_own"):
        _compile()


@cache
def _compile():
    """Fill the kernel cache once, so that no command under test has to."""
    compile_once(simulator=True)
