"""`inspector run` and `inspector demo`, as a user starts and stops them."""

import io
import json
import os
import re
import select
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
from PIL import Image

from inspector.runtime.images import write_image
from tests.support.helpers import (
    json_lines,
    on_belt,
    run,
    surface,
    until,
)
from tests.support.manual import examples
from tests.support.needs import need
from tests.support.paths import ROOT, STORED
from tests.support.services import receive, service


def test_without_cameras_it_says_so_and_publishes_simulated_verdicts(tmp_path):
    with service(tmp_path) as (_, socket):
        verdict, png = receive(socket, b"verdict")
        (status,) = receive(socket, b"status")
    assert "emulator" in (tmp_path / "log").read_text()
    assert (verdict["schema"], verdict["sequence"], verdict["simulated"]) == (1, 1, True)
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", verdict["time"])
    defect_map = Image.open(io.BytesIO(png))
    assert (defect_map.mode, defect_map.size) == ("L", (112, 175))
    assert (status["boot_id"], status["declared_simulated"]) == (verdict["boot_id"], False)
    assert status["sequence"] >= 1
    assert [camera["state"] for camera in status["cameras"]] == ["grabbing"] * 3


def test_the_documented_subscriber_works(tmp_path):
    code = examples("Messages")[0]
    assert len(code.splitlines()) <= 10
    code = code.replace("tcp://127.0.0.1:5555", f"ipc://{tmp_path}/v")
    with (
        service(tmp_path),
        subprocess.Popen([sys.executable, "-uc", code], stdout=subprocess.PIPE) as listener,
    ):
        spoke = select.select([listener.stdout], [], [], 60)[0]
        line = listener.stdout.readline() if spoke else b""
        listener.kill()
    assert re.match(rb"\d+ (accept|reject) ", line)


def test_a_missing_real_camera_is_a_fault_and_no_fallback(tmp_path):
    isolated = ["unshare", "--net", "--map-root-user"]
    need(not subprocess.run([*isolated, "true"]).returncode, "no network namespace can be made")
    with service(tmp_path, isolated, cameras={"serials": ["1", "2", "3"]}) as (_, socket):
        states = []
        while states != ["missing"] * 3:
            topic, body = socket.recv_multipart()
            if topic == b"alarm":
                continue
            status = json.loads(body)
            assert (topic, status["ready"], status["simulated"]) == (b"status", False, False)
            states = [camera["state"] for camera in status["cameras"]]
    assert status["fault"] == "camera"
    assert "cameras.serials" in (tmp_path / "log").read_text()


def running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize("early", [False, True])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_signal_leaves_anything_behind(tmp_path, number, early):
    shared_memory = set(Path("/dev/shm").iterdir())
    with service(tmp_path) as (process, socket):
        parent = psutil.Process(process.pid)
        until(lambda: len(parent.children()) >= 5) if early else receive(socket, b"verdict")
        children = parent.children(recursive=True)
        (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
        assert process.wait(30) == (-number if number == signal.SIGKILL else 0)
    until(lambda: not any(map(running, children)), 20)
    assert set(Path("/dev/shm").iterdir()) <= shared_memory
    if number != signal.SIGKILL:
        assert "Traceback" not in (tmp_path / "log").read_text()
        assert not list(tmp_path.glob("inspector-feed-*"))


def test_repeated_kills_pile_nothing_up(tmp_path):
    for _ in range(3):
        with service(tmp_path) as (_, socket):
            receive(socket, b"status")
    (folder,) = tmp_path.glob("inspector-feed-*")
    assert not any(path.is_file() for path in folder.rglob("*"))


def test_the_demo_gives_one_verdict_per_board_at_one_metre_a_second(tmp_path):
    demo = run("demo", "--boards", 3, "--json", cwd=tmp_path)
    verdicts = json_lines(demo)
    assert demo.returncode == 0
    assert [(each["board_id"], each["fault"]) for each in verdicts] == [
        (1, None),
        (2, None),
        (3, None),
    ]
    assert np.diff([each["belt_mm"] for each in verdicts]) == pytest.approx(2600, abs=15)
    assert len(list(tmp_path.glob("demo-boards/*.jpg"))) == 3


def test_the_demo_lays_files_in_name_order(tmp_path):
    spotted = surface()
    spotted[100:120, 300:320] = 60
    files = {
        "a.png": surface(),
        "b.BMP": spotted,
        "c.png": on_belt(surface(), 300),
        "d.png": np.zeros((400, 400), np.uint8),
        "e.bmp": surface(shape=(300, 5000)),
        "f.png": on_belt(spotted)[100:-100] + 15,
        "g.png": (on_belt(surface()) + 15).astype(np.uint16) * 4,
    }
    for name, pixels in files.items():
        write_image(tmp_path / "in" / name, pixels)
    (tmp_path / "in" / "bb.png").write_text("no image")
    demo = run("demo", "--images", "in", "--speed", 2, "--bit-depth", 10, "--json", cwd=tmp_path)
    assert [
        (Path(each["source"]).name, each["verdict"], each["fault"]) for each in json_lines(demo)
    ] == [
        ("a.png", "accept", None),
        ("b.BMP", "reject", None),
        ("c.png", "accept", None),
        ("d.png", "reject", "no_board"),
        ("e.bmp", "accept", None),
        ("f.png", "reject", None),
        ("g.png", "accept", None),
    ]
    assert demo.returncode == 2
    assert "bb.png" in demo.stderr
    assert "shrunk" in demo.stderr


@pytest.mark.compiles_its_own
def test_the_demo_works_from_a_wheel_outside_the_checkout(tmp_path):
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        "--target",
        tmp_path / "site",
    ]
    subprocess.run([*pip, ROOT], check=True)

    def installed(*arguments):
        return subprocess.run(
            [tmp_path / "site/bin/inspector", *arguments],
            env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )

    demo = installed("demo", "--boards", "1")
    assert demo.returncode == 0, demo.stderr
    assert "Compiling" in demo.stderr
    compiled, stored = set(tmp_path.glob("site/**/*.nbc")), STORED
    for arguments in (
        ["inspect", stored / "good.png", "--recipe", stored / "recipe-1"],
        ["classify", stored / "good.png", "--model", stored / "classifier-1.model"],
        ["calibrate"],
    ):
        assert installed(*arguments).returncode == 0
    assert "Compiling" not in installed("inspect", stored / "good.png").stderr
    assert set(tmp_path.glob("site/**/*.nbc")) == compiled
    assert re.search(r"Clean boards rejected +0 of 1", demo.stdout)
