import os
import signal

import pytest

from tests.support.needs import need
from tests.support.paths import SHARED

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
    """One worker computes while two others mostly wait for belts, PLCs and browsers."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(WORKERS.get(item.path.parent.name, "line")))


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


@pytest.fixture(scope="session", autouse=True)
def compiled():
    """Fill the kernel cache once, so that no command under test has to."""
    from inspector.cli.compiling import compile_once

    compile_once(simulator=True)
