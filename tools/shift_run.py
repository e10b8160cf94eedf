"""See tools/shift. The real service runs on the emulator, and an order system feeds it orders."""

import argparse
import logging
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from inspector.cli.compiling import compile_once
from inspector.client import Client, Delivery
from inspector.config import Settings
from inspector.protocol.messages import Fault, Judgement, Verdict
from inspector.recipes.catalogue import CODES, recipes_folder
from inspector.recipes.reviews import is_unreviewed
from inspector.recipes.storage import save_recipe
from inspector.records.journal.reader import Reader
from inspector.runtime.arrays import Image
from inspector.runtime.files import scratch_folder
from inspector.runtime.images import write_image
from inspector.runtime.processes import tune_process
from inspector.runtime.workers import Workers
from inspector.service.loop import Service
from inspector.service.startup import line_inspector
from inspector.simulation.boards.defects import KINDS
from inspector.simulation.boards.maker import make_board, order
from inspector.simulation.line import SimulatedLine, simulated_line
from inspector.simulation.rig.belt import Load
from inspector.teaching.few_boards import LEAST_BOARDS
from inspector.teaching.good_boards import Method, teach
from inspector.teaching.network.training import Training
from inspector.teaching.samples import Sample

KNOWN = {"W1000": "white", "H1180": "oak", "U999": "dark"}
NEW = {"H3303 ST10": "oak-2", "U708/ST9": "grey", "H3702": "walnut", "H1277": "oak-3"}
# The first run and fifteen changeovers, as indexes into both. Each new decor comes back.
ROTA = 0, 3, 1, 4, 2, 3, 5, 0, 1, 6, 4, 2, 5, 1, 6, 3
RUN_BOARDS = 8
_PATIENCE_S = 300.0
_SMALL = {
    "cameras": {"width_px": 320, "height_px": 256, "overlap_px": 35, "strip_overlap_px": 16},
    "image": {"length_px": 1400},
    "simulation": {"board_width_mm": 420, "board_length_mm": 600},
}


@dataclass(frozen=True)
class PlannedRun:
    code: str
    decor: str
    boards: str  # "." is good, "x" has a gross defect, and "o" is of another decor
    learning: int = 0  # boards that should be diverted for it


@dataclass
class Shift:
    """What the line made of a plan. Everything in it is simulated."""

    plan: Sequence[PlannedRun]
    verdicts: list[Verdict] = field(default_factory=list)
    judgements: dict[int, Judgement] = field(default_factory=dict)
    unreviewed: list[str] = field(default_factory=list)

    def mistakes(self) -> Iterator[str]:
        boards = [(n, run, at) for n, run in enumerate(self.plan) for at in range(len(run.boards))]
        for (number, run, at), verdict in zip(boards, self.verdicts, strict=True):
            is_good, is_learning = run.boards[at] == ".", at < run.learning
            judged = self.judgements.get(verdict.board_id) if is_learning else verdict
            board = f"board {verdict.board_id}, number {at + 1} of {run.code},"
            if not verdict.order or verdict.order.number != _order_number(number):
                yield f"{board} belongs to the wrong order: {verdict.order}"
            if verdict.fault != (Fault.LEARNING if is_learning else None):
                yield f"{board} has the fault {verdict.fault}: {verdict.reason}"
            elif judged is None:
                yield f"{board} was never judged"
            elif (judged.verdict == "accept") != is_good:
                truth = "good" if is_good else "bad"
                yield f"{board} is {truth}, and got {judged.verdict}: {judged.reason}"


def _order_number(run: int) -> str:
    return f"PO-{4700 + run}"


def planned_shift(seed: int) -> list[PlannedRun]:
    """Each run has a bad board among those that are inspected, and every third a foreign one."""
    random, decors, plan = np.random.default_rng(seed), [*(KNOWN | NEW).items()], []
    for number, (code, decor) in enumerate(decors[at] for at in ROTA):
        learning = LEAST_BOARDS if code in NEW and ROTA[number] not in ROTA[:number] else 0
        boards = ["."] * RUN_BOARDS
        bad, foreign = random.choice(range(learning, RUN_BOARDS), 2, replace=False)
        boards[bad], boards[foreign] = "x", "." if number % 3 else "o"
        plan.append(PlannedRun(code, decor, "".join(boards), learning))
    return plan


def shift_settings(folder: Path, full_size: bool = False, **changes: dict[str, object]) -> Settings:
    settings = Settings().changed(
        **({} if full_size else _SMALL),
        line={"simulated": True, "learn_decors": True},
        publish={"endpoint": f"ipc://{folder}/line", "heartbeat_s": 0.1},
        records={"folder": str(folder / "records")},
    )
    return settings.changed(**changes)


def _picture(settings: Settings, decor: str, state: str, number: int) -> Image:
    random = np.random.default_rng([settings.simulation.seed, number])
    kind = str(random.choice(list(KINDS)))
    defects = [order(kind, "gross", settings, random)] if state == "x" else []
    other = "walnut-9" if decor.startswith("oak") else "oak-9"
    return make_board(settings, other if state == "o" else decor, defects, random).stretch


def teach_known(settings: Settings, code: str, decor: str, boards: int = 10) -> None:
    """Named by its decor, so that an order finds it only by its code."""
    pictures = [_picture(settings, decor, ".", 10_000 + at) for at in range(boards)]
    samples = [Sample(str(at), partial(np.copy, each)) for at, each in enumerate(pictures)]
    method, folder = Method(training=Training(steps=0)), recipes_folder(settings) / decor
    save_recipe(teach(samples, settings.image.pitch, workers=Workers(), method=method), folder)
    (folder / CODES).write_text(f"{code}\n")


def lay_boards(
    settings: Settings, plan: Sequence[PlannedRun], folder: Path, first: int = 0
) -> Load:
    boards = [(run.decor, state) for run in plan for state in run.boards]
    files = tuple(folder / f"{first + at}.png" for at in range(len(boards)))
    for at, (decor, state) in enumerate(boards):
        write_image(files[at], _picture(settings, decor, state, first + at))
    return Load(files=files)


@contextmanager
def running_line(settings: Settings, load: Load) -> Iterator[tuple[SimulatedLine, Client]]:
    """Its cameras are grabbing, and its belt still stands."""
    with simulated_line(settings, load) as line, ThreadPoolExecutor(1, "service") as thread:
        service = Service(line.settings, line.rig, line_inspector(line.settings))
        running = thread.submit(service.run)
        try:
            with Client(service.endpoint) as client:
                while not running.done() and (not client.status or client.status.fault == "camera"):
                    client.receive(0.1)
                yield line, client
        finally:
            service.stop()
            running.result()


def run_shift(settings: Settings, plan: Sequence[PlannedRun], folder: Path) -> Shift:
    shift, reader = Shift(plan), Reader(Path(settings.records.folder))
    load, made = lay_boards(settings, plan, folder), settings.simulation
    size = {"width_mm": made.board_width_mm, "length_mm": made.board_length_mm}
    with running_line(settings, load) as (line, client):
        receipt, sent = client.set_order(_order_number(0), plan[0].code, **size), 1
        line.start_belt()
        heard_s, learning = time.monotonic(), []
        while len(shift.verdicts) < len(load.files) or len(shift.judgements) < len(learning):
            list(line.news())
            if isinstance(message := client.receive(0.1), Delivery):
                shift.verdicts.append(message.verdict)
                heard_s = time.monotonic()
            assert client.status
            if sent < len(plan) and client.status.order == receipt.order:
                first_id = receipt.from_board_id + len(plan[sent - 1].boards)
                receipt = client.set_order(
                    _order_number(sent), plan[sent].code, from_board_id=first_id, **size
                )
                sent += 1
            if len(shift.verdicts) == len(load.files):
                learning = [v.board_id for v in shift.verdicts if v.fault == Fault.LEARNING]
                shift.judgements = reader.judgements(learning)
            if time.monotonic() - heard_s > _PATIENCE_S:
                break
    shift.unreviewed = sorted(
        each.name for each in recipes_folder(settings).iterdir() if is_unreviewed(each)
    )
    return shift


def _summary(shift: Shift) -> str:
    states = "".join(run.boards for run in shift.plan)
    boards = list(zip(states, shift.verdicts, strict=True))
    passed = sum(state != "." and v.verdict == "accept" for state, v in boards)
    learning = sum(v.fault == Fault.LEARNING for v in shift.verdicts)
    lost = sum(s == "." and v.verdict != "accept" and v.fault != Fault.LEARNING for s, v in boards)
    released = sum(each.verdict == "accept" for each in shift.judgements.values())
    waits = [
        f"{after.latency_ms / 1000:.1f}"
        for before, after in zip(shift.verdicts, shift.verdicts[1:], strict=False)
        if before.fault == Fault.LEARNING and after.fault is None
    ]
    return (
        f"Simulated: {len(boards)} boards, {len(shift.plan) - 1} changeovers.\n"
        f"{passed} of {len(boards) - states.count('.')} bad boards passed, and {lost} good ones "
        f"were rejected.\n{learning} were diverted for learning, and {released} of those were "
        f"later judged good.\nUnreviewed recipes: {', '.join(shift.unreviewed)}.\n"
        f"Seconds until the verdict of each new decor's first inspected board: {', '.join(waits)}."
    )


def main() -> int:
    parser = argparse.ArgumentParser("tools/shift")
    parser.add_argument("--full-size", action="store_true", help="1830 x 2500 mm, not 420 x 600")
    parser.add_argument("--speed", type=float, default=1.0, metavar="M_S")
    parser.add_argument("--gate-mm", type=float, default=20_000.0, help="sets the deadline")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    tune_process()
    logging.basicConfig(level=logging.WARNING, format="%(message)s")
    compile_once(simulator=True)
    with scratch_folder("shift") as folder:
        settings = shift_settings(folder, options.full_size, simulation={"seed": options.seed})
        # Every board between the cameras and the gate may be waiting for a teaching.
        slots = min(int(options.gate_mm / settings.simulation.board_length_mm) + 3, 64)
        settings = settings.changed(
            line={"board_slots": slots},
            belt={"speed_m_s": options.speed, "gate_distance_mm": options.gate_mm},
        )
        for code, decor in KNOWN.items():
            teach_known(settings, code, decor)
        shift = run_shift(settings, planned_shift(options.seed), folder)
    mistakes = list(shift.mistakes())
    print(*mistakes, _summary(shift), sep="\n")
    return 1 if mistakes else 0


if __name__ == "__main__":
    sys.exit(main())
