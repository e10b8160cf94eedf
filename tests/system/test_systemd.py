"""The install script, and its units under a real systemd."""

import logging
import os
import re
import shutil
import socket
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import pytest
from numba.core.caching import UserProvidedCacheLocator

from inspector.config import load_settings
from inspector.runtime import systemd as ours
from tests.support.helpers import until, write_small_config
from tests.support.needs import need
from tests.support.paths import ROOT
from tests.support.private_systemd import need_namespaces, private_systemd

UNITS = sorted(path.name for path in (ROOT / "deploy/systemd").glob("*.service"))
STOPPED, GAP = "panel-inspector@stopped", "panel-inspector@gap"
ADAPTER, SECOND_ADAPTER = "panel-inspector-plc@gap-gate", "panel-inspector-plc@gap-mes"
WATCHDOG_S = 5
UNCACHED = "mending"  # its kernels are left for the unit to compile


def install(root, *arguments):
    need(shutil.which("systemd-sysusers"), "run tools/peers-setup")
    command = [ROOT / "deploy/install", "--root", root, "--keep-program", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def contents(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def test_each_installed_line_has_its_own_folders_and_ports(tmp_path):
    for line in "a", "b":
        assert install(tmp_path, "--adapter", "gate:modbus", line).returncode == 0
    settings = load_settings(tmp_path / "etc/panel-inspector/b.toml")
    assert settings.records.folder == "/var/lib/panel-inspector/b/records"
    assert settings.metrics.address == "127.0.0.1:9465"
    assert (tmp_path / "var/lib/panel-inspector/b/recipes").is_dir()
    adapter = (tmp_path / "etc/panel-inspector/plc/b-gate.env").read_text()
    assert settings.publish.endpoint == "tcp://127.0.0.1:5556"
    assert "--service tcp://127.0.0.1:5556 --listen 127.0.0.1:503" in adapter


def test_installing_again_keeps_edited_settings(tmp_path):
    install(tmp_path, "--adapter", "gate:s7", "a")
    for name in "a.toml", "plc/a-gate.env":
        (tmp_path / "etc/panel-inspector" / name).write_text("# edited\n")
    before = contents(tmp_path)
    assert install(tmp_path, "--adapter", "gate:s7", "a").returncode == 0
    assert contents(tmp_path) == before


@pytest.mark.parametrize("words", ["", "a/b", "a b", "--adapter gate a", "--adapter a-b:s7 a"])
def test_bad_arguments_install_nothing(tmp_path, words):
    done = install(tmp_path, *words.split())
    assert (done.returncode, done.stderr[:6], list(tmp_path.iterdir())) == (2, "Error:", [])


@pytest.mark.parametrize("unit", UNITS)
def test_systemd_finds_the_unit_sound_and_hardened(tmp_path, unit):
    need(shutil.which("systemd-analyze"), "run tools/peers-setup")
    text = (ROOT / "deploy/systemd" / unit).read_text()
    instance = tmp_path / unit.replace("@", "@a")
    instance.write_text(text.replace("/opt/panel-inspector/venv", sys.prefix))
    for check in ["verify"], ["security", "--offline=true", "--threshold=30"]:
        done = subprocess.run(["systemd-analyze", *check, instance], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        assert instance.name not in done.stderr


@pytest.fixture
def listener(tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as listener:
        listener.bind(str(tmp_path / "s"))
        yield listener


def drain(listener):
    heard = []
    while True:
        try:
            heard.append(listener.recv(1 << 20))
        except BlockingIOError:
            return heard


def test_feeding_is_rationed_and_a_status_is_one_line(listener, monkeypatch):
    monkeypatch.setenv("NOTIFY_SOCKET", listener.getsockname())
    monkeypatch.setattr(ours, "_FEED_S", 3600)
    watchdog = ours.Watchdog()
    for _ in range(100):
        watchdog.feed()
        watchdog.say("two\nlines")
    watchdog.stopping()
    assert drain(listener) == [b"WATCHDOG=1", b"STATUS=two lines", b"STOPPING=1"]


def test_a_busy_systemd_blocks_nothing_and_still_hears_ready(listener, monkeypatch):
    monkeypatch.setenv("NOTIFY_SOCKET", listener.getsockname())
    watchdog = ours.Watchdog()
    for number in range(5000):
        watchdog.say(str(number))
    watchdog.ready()
    assert b"READY" not in b"".join(drain(listener))
    watchdog.feed()
    assert drain(listener) == [b"STATUS=4999\nREADY=1\nWATCHDOG=1"]


def test_a_stuck_journal_blocks_nothing_and_its_losses_are_told(listener, monkeypatch):
    monkeypatch.setattr(ours, "JOURNAL_SOCKET", Path(listener.getsockname()))
    monkeypatch.setenv("JOURNAL_STREAM", "1:1")
    assert ours.journal_handler() is None
    monkeypatch.setenv("JOURNAL_STREAM", f"{os.fstat(2).st_dev}:{os.fstat(2).st_ino}")
    handler, record = ours.journal_handler(), logging.makeLogRecord({"msg": "x", "levelno": 20})
    for _ in range(5000):
        handler.handle(record)
    taken = len(drain(listener))
    handler.handle(record)
    handler.close()
    assert f"{5000 - taken} log entries were dropped".encode() in drain(listener)[0]


def seed_cache(cache):
    """Compiling everything would take a minute."""
    for path in (ROOT / "inspector").rglob("__pycache__/*.nb[ic]"):
        if not path.name.startswith(UNCACHED):
            folder = cache / UserProvidedCacheLocator.get_suitable_cache_subpath(path.parent)
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, folder)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    need_namespaces()
    root = tmp_path_factory.mktemp("root")
    (root / "etc").mkdir()
    for name in "passwd", "group":
        shutil.copy(f"/etc/{name}", root / "etc")
    for line, simulation in (
        ("gap", {"gap_mm": 100_000}),
        ("stopped", {"stop_every": 2, "stop_s": 3600}),
    ):
        adapters = ["--adapter", "gate:modbus", "--adapter", "mes:modbus"] * (line == "gap")
        assert install(root, *adapters, line).returncode == 0
        config = root / f"etc/panel-inspector/{line}.toml"
        installed = tomllib.loads(config.read_text())
        kept = {section: installed[section] for section in ("publish", "records", "metrics")}
        write_small_config(config, simulation=simulation, **kept)
        seed_cache(root / f"var/cache/panel-inspector/{line}/numba")
    changes = f"[Service]\nWatchdogSec={WATCHDOG_S}\n"
    # A checkout or an interpreter may be where the units see nothing.
    for folder in str(ROOT), sys.prefix, sys.base_prefix:
        if folder.startswith(("/home/", "/root/", "/tmp/")):
            # systemd cannot bind a link, such as pyenv's to an interpreter elsewhere.
            shown = Path(folder).parent if Path(folder).is_symlink() else folder
            changes += f"ProtectHome=tmpfs\nBindReadOnlyPaths={shown}\n"
    (root / "etc/systemd/system/service.d").mkdir()
    (root / "etc/systemd/system/service.d/test.conf").write_text(changes)
    return root


@pytest.fixture(scope="module")
def systemd(root):
    with private_systemd(root) as systemd:
        systemd.control("start", STOPPED, GAP, ADAPTER, SECOND_ADAPTER)
        yield systemd


def total(systemd, unit, metric):
    port = {GAP: 9464, STOPPED: 9465}[unit]
    get = r"printf 'GET /metrics HTTP/1.0\r\n\r\n' >&3; cat <&3"
    page = systemd.run("bash", "-c", f"exec 3<>/dev/tcp/127.0.0.1/{port}; {get}").stdout
    return sum(map(float, re.findall(rf"^inspector_{metric}\S* (\S+)$", page, re.M)))


def test_the_sandbox_holds_and_inspection_works_in_it(systemd, root):
    for unit in STOPPED, GAP:
        until(lambda unit=unit: total(systemd, unit, "boards_total"))
        assert total(systemd, unit, "board_faults_total") == 0
    assert list(root.glob(f"var/cache/panel-inspector/gap/numba/*/{UNCACHED}.*.nbc"))
    assert (root / "var/lib/panel-inspector/gap/records/journal.sqlite").stat().st_uid != 0
    pid = systemd.show(GAP, "MainPID")
    status = systemd.run("cat", f"/proc/{pid}/status").stdout
    assert re.search(r"Uid:\t[1-9].*CapBnd:\t0+\n.*NoNewPrivs:\t1.*Seccomp:\t2", status, re.S)
    assert re.search(r"^\S+ / \S+ ro,", systemd.run("cat", f"/proc/{pid}/mounts").stdout, re.M)


def test_two_adapters_of_a_line_serve_modbus_on_privileged_ports(systemd):
    need(shutil.which("mbpoll"), "run tools/peers-setup")
    for port in 502, 503:
        poll = "mbpoll", "-1", "-0", "-t3", "-r10", "-p", port, "127.0.0.1"
        simulated = until(
            lambda poll=poll: re.search(r"\[10\]:\s+[1-9]", systemd.run(*poll).stdout)
        )
        assert simulated[0].endswith("3")


def test_a_stopped_belt_a_long_gap_and_an_absent_plc_are_healthy(systemd):
    def boards_stay():
        before = [total(systemd, unit, "boards_total") for unit in (STOPPED, GAP)]
        time.sleep(WATCHDOG_S + 2)
        return all(before) and before == [total(systemd, u, "boards_total") for u in (STOPPED, GAP)]

    until(boards_stay)
    for unit in STOPPED, GAP, ADAPTER, SECOND_ADAPTER:
        assert (systemd.show(unit, "SubState"), systemd.show(unit, "NRestarts")) == ("running", "0")
    assert total(systemd, STOPPED, "ready") == total(systemd, GAP, "ready") == 1


def test_the_journal_gets_one_entry_with_fields_for_a_traceback(systemd):
    code = """
import logging
from inspector.runtime.systemd import journal_handler
logging.basicConfig(handlers=[journal_handler()], format="%(message)s")
try:
    raise ValueError("long " * 100_000 + "end")
except ValueError:
    logging.exception("failed", extra={"fields": {"board_id": 7}})
"""
    assert systemd.run("systemd-run", "--user", sys.executable, "-c", code).returncode == 0
    (entry,) = until(lambda: systemd.entries("BOARD_ID=7", "LOGGER=root"), 10)
    assert entry["PRIORITY"] == "3"
    assert re.fullmatch(r"failed\nTraceback.*long end", entry["MESSAGE"], re.S)
    own = systemd.entries(f"_PID={systemd.show(GAP, 'MainPID')}", "_TRANSPORT=journal")
    assert any("emulator" in each["MESSAGE"] and each["PRIORITY"] == "4" for each in own)
    assert any(each.get("BOARD_ID") == "1" for each in own)


def test_the_watchdog_replaces_a_frozen_service_and_adapter(systemd):
    frozen = {unit: systemd.show(unit, "MainPID") for unit in (GAP, ADAPTER)}
    systemd.control("kill", "--kill-who=main", "--signal=STOP", *frozen)
    for unit, pid in frozen.items():
        until(lambda unit=unit, pid=pid: systemd.show(unit, "MainPID") not in (pid, "0"))
        until(lambda unit=unit: systemd.show(unit, "SubState") == "running")
        assert systemd.entries(f"USER_UNIT={unit}.service", "UNIT_RESULT=watchdog")
        assert any("most recent call" in each["MESSAGE"] for each in systemd.entries(f"_PID={pid}"))
    until(lambda: total(systemd, GAP, "boards_total"))
    assert systemd.show(SECOND_ADAPTER, "NRestarts") == "0"


def test_every_unit_stops_cleanly(systemd, root):
    units = STOPPED, GAP, ADAPTER, SECOND_ADAPTER
    pids = [systemd.show(unit, "MainPID") for unit in units]
    # A unit that nothing refers to is forgotten once it has stopped, and its result with it.
    wants = " ".join(f"{unit}.service" for unit in units)
    (root / "etc/systemd/system/all.target").write_text(f"[Unit]\nWants={wants}\n")
    systemd.control("daemon-reload")
    systemd.control("start", "all.target")
    systemd.control("stop", *units)
    for unit, pid in zip(units, pids, strict=True):
        ending = [systemd.show(unit, f"ExecMain{name}") for name in ("PID", "Code", "Status")]
        assert ending == [pid, str(os.CLD_EXITED), "0"]
        assert systemd.show(unit, "Result") == "success"
        assert not any("Traceback" in each["MESSAGE"] for each in systemd.entries(f"_PID={pid}"))
    assert "python" not in systemd.run("sh", "-c", "cat /proc/[0-9]*/cmdline").stdout
