"""`inspector demo`"""

from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import typer
from rich.table import Table
from rich.text import Text

from inspector.cli import output
from inspector.cli.compiling import compile_once
from inspector.cli.console import demo_console, is_installed, need_extra
from inspector.config import Settings
from inspector.plc.transports.protocols import check_target
from inspector.protocol.messages import Verdict
from inspector.simulation.boards.defects import SEVERITIES
from inspector.simulation.demo import Demo, demo_inspector
from inspector.simulation.plc.controller import FIRST_ID
from inspector.simulation.plc.ports import loopback_target
from inspector.simulation.rig.belt import Finished, Load, Truth
from inspector.simulation.tally import Tally


def run_demo(
    settings: Settings,
    protocol: str | None,
    load: Load,
    pictures: Path,
    console_address: str | None,
    json: bool,
) -> None:
    if console_address:
        need_extra()
    target = loopback_target(protocol) if protocol else None
    if target:
        check_target(target)
    inspector = demo_inspector(settings, from_files=bool(load.files))
    if settings.line.recipe and not load.files and len(settings.simulation.decors) > 1:
        output.aside.print("A recipe rejects every decor but its own: choose that with --decor.")
    compile_once(simulator=True)
    demo, count = Demo(settings, pictures), settings.cameras.count
    with demo.line(load, inspector) as service, ExitStack() as stack:
        output.aside.print(
            f"A simulated line: {count} emulated camera{'s' if count > 1 else ''}"
            f"{' for each face' if settings.faces[1:] else ''}, belt at "
            f"{settings.belt.speed_m_s:g} m/s, verdicts on {service.endpoint}"
        )
        if console_address or is_installed():
            bound = service.settings.changed(publish={"endpoint": service.endpoint})
            # Its start would take a core from the first boards.
            demo.hold_belt(stack.enter_context(demo_console(bound, console_address)))
        if target:
            output.aside.print(f"A simulated PLC and gate: {target.protocol} on {target.address}")
        warn = partial(output.aside.print, style="yellow")
        demo.run(target, _show_json if json else _show, warn)
    console = output.aside if json else output.out
    console.print()
    summary = _summary(demo.tally, demo.finished, pictures)
    if target:
        passed = sum(each.passed for each in demo.at_gate.values())
        summary.add_row("At the gate", f"{passed} passed, {demo.tally.laid - passed} diverted")
        console.print(_destinations(demo))
        console.print()
    console.print(summary)
    raise typer.Exit(2 if demo.skipped_a_file else 0)


def _show(verdict: Verdict, truth: Truth | None) -> None:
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


def _show_json(verdict: Verdict, truth: Truth | None) -> None:
    output.print_json(verdict.model_copy(update={"source": truth and truth.source}))


def _describe(truth: Truth | None) -> str:
    if truth is None:
        return "nothing"
    if truth.source:
        return Path(truth.source).name
    defects = ", ".join(
        f"{laid.severity} {laid.kind}{'' if face == 'top' else ' below'}"
        for face, own in truth.faces.items()
        for laid in own.defects
    )
    return f"{truth.decor}: {defects or 'clean'}"


def _destinations(demo: Demo) -> Table:
    table = Table("PLC's ID", "On the belt", "Ended up", "Why", box=None, pad_edge=False)
    for plc_board_id, truth in enumerate(demo.truths, FIRST_ID):
        at_gate = demo.at_gate.get(plc_board_id)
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
    names = {"clean": "Clean boards", "defective": "Defective boards", "file": "Files"}
    for kind, name in names.items():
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
