"""Every page of the real console, and `report`, with a million boards in the journal."""

import socket
import subprocess
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx2

from inspector.records.corrections import Corrections
from inspector.records.journal.reader import Reader, Search
from inspector.records.marks import Claim
from tools.benchmarks.measure import COMMAND, command
from tools.made_up_journal import made_up, write_journal

EVERY_S = 2.6
MARKED = 500


def mark_boards(records: Path) -> None:
    claim = Claim(mistake="missed_defect", box_px=(0, 0, 1, 1), kind="scuff")
    for board in Reader(records).search(Search(), MARKED):
        Corrections(records).add(board, claim, "operator")


def time_pages(records: Path, boards: int) -> None:
    first = (datetime.now(UTC) - timedelta(seconds=boards * EVERY_S)).date()
    paths = [
        *(
            "/",
            "/orders",
            "/history",
            "/quality",
            "/recipes",
            "/corrections",
            "/login",
            f"/boards/{boards // 2}",
        ),
        "/history?board=5000077",
        "/history?verdict=fault&kind=folded",  # these two match nothing, so they read everything
        f"/history?verdict=fault&kind=folded&recipe=oak&from={first}",
        f"/history?verdict=reject&to={first}",
        f"/quality?from={first}",
        f"/quality/report.html?from={first}&recipe=oak",
        "/api/boards?limit=1000",
    ]
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    (config := records / "line.toml").write_text(f'[publish]\nendpoint = "ipc://{records}/none"')
    line = ["--config", str(config), "--records", str(records)]
    with (
        subprocess.Popen(
            [*COMMAND, "console", *line, "--listen", address], stderr=subprocess.PIPE
        ) as console,
        httpx2.Client(base_url=f"http://{address}", trust_env=False, timeout=30) as client,
    ):
        try:
            console.stderr.readline()
            client.get("/static/icon.svg")
            for path in paths:
                times_ms = [
                    client.get(path).raise_for_status().elapsed.total_seconds() * 1000
                    for _ in range(7)
                ]
                print(
                    f"console, {boards:,} boards, {path}: {sorted(times_ms)[3]:.0f} ms median, "
                    f"{max(times_ms):.0f} at worst"
                )
        finally:
            console.kill()
    report = ["report", *line, "--from", str(first), "--out", str(records / "report.html")]
    print(f"report, {boards:,} boards: {command(*report).clock_s:.2f} s")


def main() -> None:
    for boards in 100_000, 1_000_000:
        with tempfile.TemporaryDirectory() as folder:
            start = datetime.now(UTC) - timedelta(seconds=boards * EVERY_S)
            write_journal(Path(folder), made_up(boards, start, EVERY_S))
            mark_boards(Path(folder))
            time_pages(Path(folder), boards)
