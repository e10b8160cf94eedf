"""`inspector demo`"""

import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import typer
from rich.table import Table
from rich.text import Text

from inspector.cli import output
from inspector.cli.compiling import compile_once
from inspector.cli.console import demo_console, is_installed, need_extra
from inspector.cli.recipes import line_inspector
from inspector.cli.run import Happening, run_simulated
from inspector.config import Settings
from inspector.plc.transports.protocols import check_target
from inspector.protocol.messages import Status, Verdict
from inspector.recipes.model_file import load_model
from inspector.runtime.arrays import Image
from inspector.runtime.errors import InputError
from inspector.runtime.files import scratch_folder
from inspector.runtime.images import find_images, write_image
from inspector.runtime.typed_toml import validate
from inspector.service.loop import Service
from inspector.simulation import DEMO_MODEL
from inspector.simulation.boards.defects import SEVERITIES
from inspector.simulation.line import simulated_line
from inspector.simulation.plc.controller import FIRST_ID, AtGate
from inspector.simulation.plc.gate import SimulatedGate
from inspector.simulation.plc.ports import loopback_target
from inspector.simulation.rig.belt import Finished, Load, Notice, Truth
from inspector.simulation.tally import Tally
from inspector.vision.findings.pictures import annotate
from inspector.vision.recipe import Recipe

_BOARDS = 12
_GATE_DISTANCE_MM = 13_600  # ten metres after a board's last frame, to the next whole trigger
_UNSEEN_AFTER_S = 10.0
_MOST_PICTURES = 500


def demo_settings(options: dict[str, dict[str, Any]], from_files: bool) -> Settings:
    """The options are by section and key; those that were not given are None."""
    recipe = options["line"]["recipe"]
    values: dict[str, dict[str, Any]] = {
        "line": {"simulated": True},
        "belt": {"gate_distance_mm": _GATE_DISTANCE_MM},
        "recipes": {"1": recipe} if recipe else {},
        "records": {"images_gb": 1},
        # Files are a camera's images already, and their belt may be as dark as it likes.
        "simulation": {"rig": "perfect" if from_files else "imperfect"},
        "cameras": {"dark_grey": 0} if from_files else {},
    }
    for section, given in options.items():
        chosen = {key: value for key, value in given.items() if value is not None}
        values[section] = values.get(section, {}) | chosen
    return validate(values, Settings, "options")


def run_demo(
    settings: Settings,
    protocol: str | None,
    boards: int | None,
    images: Path | None,
    bit_depth: int | None,
    pictures: Path,
    console_address: str | None,
    json: bool,
) -> None:
    output.start_logging()
    load = Load(boards, _files(images), bit_depth) if images else Load(boards or _BOARDS)
    if console_address:
        need_extra()
    target = loopback_target(protocol) if protocol else None
    if target:
        check_target(target)
    inspector, recipe = line_inspector(settings), settings.line.recipe
    if not recipe and not images:
        inspector = replace(inspector, recipe=Recipe(classifier=load_model(DEMO_MODEL)))
    if recipe and not images and len(settings.simulation.decors) > 1:
        output.aside.print("A recipe rejects every decor but its own: choose that with --decor.")
    compile_once()
    watcher = _Watcher(Tally(settings), json)

    def keep_picture(verdict: Verdict, image: Image) -> None:
        if verdict.sequence <= _MOST_PICTURES:
            write_image(pictures / f"board-{verdict.board_id:04d}.jpg", annotate(image, verdict))

    with ExitStack() as stack:
        line = stack.enter_context(
            simulated_line(settings, replace(load, to_the_gate=bool(target)))
        )
        records = settings.records.folder or str(stack.enter_context(scratch_folder("records")))
        settings = line.settings.changed(records={"folder": records})
        service, gate = Service(settings, line.rig, inspector, keep_picture), None
        output.aside.print(
            f"A simulated line: {settings.cameras.count} emulated cameras, belt at "
            f"{settings.belt.speed_m_s:g} m/s, verdicts on {service.endpoint}"
        )
        if console_address or is_installed():
            bound = settings.changed(publish={"endpoint": service.endpoint})
            stack.enter_context(demo_console(bound, console_address))
        if target:
            gate = SimulatedGate(settings, target, service.endpoint, line.sensors)
            stack.callback(gate.close)
            output.aside.print(f"A simulated PLC and gate: {target.protocol} on {target.address}")
        run_simulated(service, line, watcher.carry_on, gate)
    console = output.aside if json else output.out
    console.print()
    summary = _summary(watcher.tally, watcher.finished, pictures)
    if target:
        passed = sum(each.passed for each in watcher.sorted.values())
        summary.add_row("At the gate", f"{passed} passed, {watcher.tally.laid - passed} diverted")
        console.print(_destinations(watcher))
        console.print()
    console.print(summary)
    raise typer.Exit(2 if watcher.skipped else 0)


def _files(images: Path) -> tuple[Path, ...]:
    found = list(find_images([images]))
    for entry in found:
        if isinstance(entry, InputError):
            raise entry
    return tuple(entry for entry in found if isinstance(entry, Path))


class _Watcher:
    def __init__(self, tally: Tally, json: bool) -> None:
        self.tally = tally
        self.finished: Finished | None = None
        self.skipped = False
        self.truths: list[Truth] = []
        self.sorted: dict[int, AtGate] = {}
        self._json = json
        self._news_s = time.monotonic()

    def carry_on(self, happening: Happening) -> bool:
        if not isinstance(happening, Status):
            self._news_s = time.monotonic()
        match happening:
            case Truth():
                self.tally.lay(happening)
                self.truths.append(happening)
            case AtGate():
                self.sorted[happening.plc_board_id] = happening
            case Verdict():
                self._show(happening, self.tally.count(happening))
            case Notice():
                self.skipped |= happening.skipped_a_file
                output.aside.print(happening.text, style="yellow")
            case Finished():
                self.finished = happening
        # A file that looks just like the belt never gets a verdict.
        hopeful = self.tally.awaited and time.monotonic() - self._news_s < _UNSEEN_AFTER_S
        return self.finished is None or bool(hopeful)

    def _show(self, verdict: Verdict, truth: Truth | None) -> None:
        if self._json:
            output.print_json(verdict.model_copy(update={"source": truth and truth.source}))
            return
        if verdict.sequence == 1:
            heading = f"Board  Verdict  Score  Latency  {'On the belt':<26}  {'Named':<14}  Reason"
            output.out.print(heading, style="bold", soft_wrap=True)
        row = Text.assemble(
            f"{verdict.board_id:>5}  ",
            output.verdict_word(verdict),
            f" {output.score_text(verdict):>7} {verdict.latency_ms:>5.0f} ms  ",
            (f"{_describe(truth):<26.26}  ", "dim"),
            f"{', '.join(dict.fromkeys(each.kind for each in verdict.defects)):<14.14}  ",
            verdict.reason,
        )
        terminal = output.out.is_terminal
        output.out.print(
            row, no_wrap=True, overflow="ellipsis" if terminal else "ignore", crop=terminal
        )


def _describe(truth: Truth | None) -> str:
    if truth is None:
        return "nothing"
    if truth.source:
        return Path(truth.source).name
    defects = ", ".join(f"{laid.severity} {laid.kind}" for laid in truth.defects)
    return f"{truth.decor}: {defects or 'clean'}"


def _destinations(watcher: _Watcher) -> Table:
    table = Table("PLC's ID", "On the belt", "Ended up", "Why", box=None, pad_edge=False)
    for plc_board_id, truth in enumerate(watcher.truths, FIRST_ID):
        at_gate = watcher.sorted.get(plc_board_id)
        where = "passed" if at_gate and at_gate.passed else "diverted"
        why = at_gate.why if at_gate else "the PLC did not follow it to the gate"
        table.add_row(str(plc_board_id), Text(_describe(truth)), where, why)
    return table


def _summary(tally: Tally, finished: Finished | None, pictures: Path) -> Table:
    table = Table("Summary against the simulator's truth", "", box=None, pad_edge=False)
    table.add_row("Boards laid", str(tally.laid))
    table.add_row("Verdicts", f"{len(tally.latencies_ms)}, {tally.faults} with a fault")
    if tally.awaited:
        why = "they cannot be told from the belt" if finished else "the demo was stopped"
        table.add_row("Boards without a verdict", f"{len(tally.awaited)}: {why}")
    if tally.surplus:
        table.add_row("Verdicts without a board", str(tally.surplus))
    for kind, name in (
        ("clean", "Clean boards"),
        ("defective", "Defective boards"),
        ("file", "Files"),
    ):
        rejected = tally.boards[kind, "reject"]
        if total := rejected + tally.boards[kind, "accept"]:
            table.add_row(f"{name} rejected", f"{rejected} of {total}")
    for severity in reversed(SEVERITIES):
        found = tally.defects[severity, True]
        if total := found + tally.defects[severity, False]:
            table.add_row(f"{severity.capitalize()} defects found", f"{found} of {total}")
    if any(tally.named.values()):
        table.add_row(
            "Found defects named rightly", f"{tally.named[True]} of {tally.named.total()}"
        )
    if tally.latencies_ms:
        median, worst = np.median(tally.latencies_ms), max(tally.latencies_ms)
        table.add_row("Latency", f"{median:.0f} ms median, {worst:.0f} ms at worst")
        table.add_row("Pictures", str(pictures))
    if finished and finished.speed_m_s:
        table.add_row("Belt speed held", f"{finished.speed_m_s:.2f} m/s")
    return table
