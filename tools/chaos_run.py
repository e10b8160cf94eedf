"""See tools/chaos. The belt never waits, and the gate diverts whatever the PLC does not pass."""

import argparse
import bisect
import logging
import os
import random
import signal
import sys
import time
from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import zmq

from inspector.acquisition.assembly.assembler import Assembler
from inspector.acquisition.assembly.slots import BoardSlots
from inspector.acquisition.assembly.stitcher import Stitcher
from inspector.acquisition.assembly.strips import Strip
from inspector.acquisition.rig import Rig
from inspector.client import Client, Delivery
from inspector.config import Settings
from inspector.plc.transports.protocols import PROTOCOLS
from inspector.protocol.messages import Face, Verdict
from inspector.records.journal.schema import open_to_read
from inspector.runtime.arrays import Image
from inspector.runtime.files import scratch_folder
from inspector.runtime.processes import end, spawn
from inspector.service.loop import Service
from inspector.simulation.boards.maker import bare_belt, belt_board
from inspector.simulation.line import simulated_line
from inspector.simulation.plc.controller import FIRST_ID, AtGate, Linked, Taken
from inspector.simulation.plc.gate import SimulatedGate
from inspector.simulation.plc.ports import loopback_target
from inspector.simulation.rig.belt import Finished, Load, Truth
from inspector.simulation.rig.stations import simulated_station
from inspector.vision.pipeline import Inspection, Inspector
from tools.troubles import uneven_travel

PARTS = ("service", "adapter", "plc")
_TAG, _TAG_BITS, _TAG_ROW = "board ", 16, 76  # that row is just past the leading edge


def small_line(folder: Path, seed: int, bottom_mm: float = 0.0) -> Settings:
    """Three boards a second, each with 1.2 s from its last row to the gate."""
    return Settings.model_validate(
        {
            "line": {"simulated": True},
            "belt": {"speed_m_s": 2, "gate_distance_mm": 3000 + max(bottom_mm, 0)},
            "bottom": {"distance_mm": float(bottom_mm)},
            "cameras": {
                "width_px": 320,
                "height_px": 256,
                "overlap_px": 35,
                "strip_overlap_px": 16,
            },
            "image": {"length_px": 1400},
            "publish": {"endpoint": f"ipc://{folder}/line", "heartbeat_s": 0.1},
            "plc": {"window_mm": 150},
            "records": {"folder": str(folder / "records")},
            "simulation": {"seed": seed, "board_width_mm": 420, "board_length_mm": 600},
        }
    )


def tag(number: int, face: Face, stretch: Image) -> None:
    """Write the board's number into the lowest bits of the belt beside it, in every row."""
    stretch[:, :_TAG_BITS] &= 0xFE
    stretch[:, :_TAG_BITS] |= ((number >> np.arange(_TAG_BITS)) & 1).astype(np.uint8)


@dataclass(frozen=True)
class TagReader(Inspector):
    """Puts the tag of each image in the place of its rules, where a verdict keeps one per face."""

    def inspect(self, image: Image, whole_in_view: bool = False) -> Inspection:
        inspection = super().inspect(image, whole_in_view)
        number = (image[_TAG_ROW, :_TAG_BITS] & 1) @ (1 << np.arange(_TAG_BITS))
        result = inspection.result.model_copy(update={"rules": f"{_TAG}{number}"})
        return replace(inspection, result=result)


def tags_of(verdict: Verdict) -> list[int]:
    """The boards whose faces were scored for it."""
    said = verdict.rules, verdict.bottom_rules or ""
    return [int(each.removeprefix(_TAG)) for each in said if each.startswith(_TAG)]


def serve(settings: Settings, rig: Rig) -> None:
    logging.disable(logging.WARNING)
    Service(settings, rig, TagReader() if settings.faces[1:] else Inspector()).run()


@dataclass
class Run:
    settings: Settings
    blows: Counter[str] = field(default_factory=Counter)
    mishaps: Counter[str] = field(default_factory=Counter)  # of the belt and its triggers
    truths: list[Truth] = field(default_factory=list)
    taken: list[Taken] = field(default_factory=list)
    at_gate: list[AtGate] = field(default_factory=list)
    published: list[Verdict] = field(default_factory=list)
    followed: list[int] = field(default_factory=list)  # by the client that misses nothing
    journal: dict[int, Verdict] = field(default_factory=dict)


class Blows:
    """Independent for each part, so that they also fall together."""

    def __init__(self, run: Run, gate: SimulatedGate, rig: Rig, seed: int, calm_s: float) -> None:
        self._run, self._gate, self._rig, self._calm_s = run, gate, rig, calm_s
        self._random = {part: random.Random(f"{seed} {part}") for part in PARTS}
        self._due_s: dict[str, float] = {}
        self._down: dict[str, signal.Signals] = {}
        self._start("service")

    def _start(self, part: str) -> None:
        if part == "service":
            self._gate.processes[part] = spawn(
                part, serve, self._run.settings, self._rig, leaf=False
            )
        else:
            self._gate.start(part)

    def tend(self, striking: bool) -> None:
        now_s = time.monotonic()
        for part, dice in self._random.items():
            process = self._gate.processes[part]
            if part not in self._down and not process.is_alive():
                raise RuntimeError(f"the {part} died unaided")
            if striking and part not in self._due_s:
                self._due_s[part] = now_s + dice.expovariate(1 / self._calm_s)
            if now_s < self._due_s.get(part, now_s + 1):
                continue
            del self._due_s[part]
            if (blow := self._down.pop(part, None)) == signal.SIGKILL:
                end(process)
                self._start(part)
            elif blow:
                os.kill(process.pid, signal.SIGCONT)
            elif striking:
                blow = self._down[part] = dice.choice([signal.SIGKILL, signal.SIGSTOP])
                os.kill(process.pid, blow)
                self._run.blows[f"{part} {'killed' if blow == signal.SIGKILL else 'frozen'}"] += 1
                self._due_s[part] = now_s + 4 * dice.random() ** 2


def run_chaos(
    protocol: str,
    listens: bool | None,
    boards: int,
    seed: int,
    calm_s: float,
    bottom_mm: float = 0.0,
) -> Run:
    with ExitStack() as stack:
        settings = small_line(stack.enter_context(scratch_folder("chaos")), seed, bottom_mm)
        run, endpoint = Run(settings), settings.publish.endpoint
        travel, run.mishaps = uneven_travel(settings, boards, seed)
        # With no encoder and no length in the recipe, only the strips' overlap can vouch.
        load = Load(
            boards, to_the_gate=True, travel=travel, encoder=False, mark=tag if bottom_mm else None
        )
        line = stack.enter_context(simulated_line(settings, load))
        target = loopback_target(protocol, listens)
        gate = stack.enter_context(closing(SimulatedGate(settings, target, endpoint, line.sensors)))
        client = stack.enter_context(Client(endpoint, "witness"))
        raw = stack.enter_context(zmq.Context.instance().socket(zmq.SUB))
        raw.linger = 0
        raw.subscribe("verdict")
        raw.connect(endpoint)
        blows = Blows(run, gate, line.rig, seed, calm_s)
        moving, end_s = False, float("inf")
        while time.monotonic() < end_s:
            blows.tend(striking=moving)
            if isinstance(message := client.receive(0.02), Delivery):
                run.followed.append(message.verdict.board_id)
            while raw.poll(0):
                run.published.append(Verdict.model_validate_json(raw.recv_multipart()[1]))
            for news in (*line.news(), *gate.news()):
                match news:
                    case Linked() if not run.truths[1:]:
                        line.start_belt()
                        moving = True
                    case Truth():
                        run.truths.append(news)
                    case Taken():
                        run.taken.append(news)
                    case AtGate():
                        run.at_gate.append(news)
                    case Finished():
                        moving, end_s = False, time.monotonic() + 10  # for all to come back
        with closing(open_to_read(Path(settings.records.folder))) as journal:
            rows = journal.execute("SELECT board_id, json FROM messages ORDER BY board_id")
            run.journal = {board_id: Verdict.model_validate_json(json) for board_id, json in rows}
    return run


def audit(run: Run) -> tuple[dict[str, int], dict[str, object]]:
    """Counts that must be zero, and figures. Boards are told apart by their place on the belt."""
    starts_mm = [truth.start_mm - 1 for truth in run.truths]

    def board_at(belt_mm: float) -> int:
        return bisect.bisect(starts_mm, belt_mm) - 1

    seen = [
        verdict for verdict in run.journal.values() if not verdict.reason.startswith("announced")
    ]
    accepted = {board_at(each.belt_mm) for each in seen if each.verdict == "accept"}
    paired = [verdict for verdict in seen if verdict.plc_board_id]
    passed = {board_at(each.edge_mm) for each in run.at_gate if each.passed}
    clean = {
        number
        for number, truth in enumerate(run.truths)
        if not any(face.defects for face in truth.faces.values())
    }

    def is_bad(number: int) -> bool:
        """Judged again from the simulator's own pixels. They are framed as the line frames them,
        since a defect right at the threshold can fall either way with a row's shift.
        """
        top = None
        for face in run.settings.faces:
            settings = simulated_station(run.settings, face)
            top, belt = belt_board(settings, number, top), bare_belt(settings, 200)
            assembler = Assembler(settings, BoardSlots(1, settings.image_shape))
            pixels = np.vstack([belt, top.stretch, belt])
            (capture,) = assembler.add(Stitcher(settings).join(Strip(0, pixels, 0.0)))
            if Inspector().inspect(capture.image).result.verdict == "reject":
                return True
        return False

    def kept(verdict: Verdict) -> bool:
        entry = run.journal.get(verdict.board_id)
        return bool(entry) and (entry.boot_id, entry.sequence) == (
            verdict.boot_id,
            verdict.sequence,
        )

    accepts = [each for each in seen if each.verdict == "accept"]
    length_mm = run.settings.simulation.board_length_mm
    # A slip between the stations puts a bottom that has no top in another board's place.
    verdicts = Counter([*tags_of(each), board_at(each.belt_mm)][0] for each in seen)
    taken = Counter(each.plc_board_id - FIRST_ID for each in run.taken if each.accepted)
    wrongs = {
        "bad boards passed": sum(map(is_bad, passed - clean)),
        "uninspected boards passed": len(passed - accepted),
        "boards accepted with rows missing or repeated": sum(
            abs(each.length_mm - length_mm) > 2 for each in accepts
        ),
        "boards accepted twice": len(accepts) - len(accepted),
        "verdicts on the wrong board": len(taken.keys() - accepted)
        + sum(board_at(each.belt_mm) != each.plc_board_id - FIRST_ID for each in paired),
        "published verdicts not in the journal": sum(not kept(each) for each in run.published),
        "verdicts that the client missed": len(run.journal.keys() - set(run.followed)),
        "verdicts that the client repeated": len(run.followed) - len(set(run.followed)),
    }
    figures = {
        "boards": len(run.truths),
        "blows": dict(sorted(run.blows.items())),
        "mishaps": dict(sorted(run.mishaps.items())),
        "boards with several verdicts": sum(count > 1 for count in verdicts.values()),
        "passed": len(passed),
        "good boards": len(clean),
        "good boards lost to the faults": len(clean - passed),
        "faults": dict(Counter(str(each.fault) for each in run.journal.values() if each.fault)),
        "published unjournalled": sum(not each.journalled for each in run.published),
    }
    if run.settings.faces[1:]:
        joined = [each for each in run.journal.values() if len(tags_of(each)) == 2]
        figures["verdicts with both faces"] = len(joined)
        wrongs["faces of different boards joined"] = sum(len(set(tags_of(v))) > 1 for v in joined)
        wrongs["boards accepted without both of their own faces"] = sum(
            tags_of(each) != [board_at(each.belt_mm)] * 2 for each in accepts
        )
    return wrongs, figures


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/chaos", description=__doc__)
    parser.add_argument("--boards", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--plc", choices=list(PROTOCOLS), default="modbus")
    parser.add_argument("--connect", action="store_true", help="make the adapter the client")
    parser.add_argument(
        "--calm", type=float, default=30, help="mean seconds between a part's blows"
    )
    parser.add_argument(
        "--bottom", type=float, default=0, metavar="MM", help="add a bottom station, this far along"
    )
    options = parser.parse_args()
    listens = False if options.connect else None
    wrongs, figures = audit(
        run_chaos(options.plc, listens, options.boards, options.seed, options.calm, options.bottom)
    )
    for name, value in (figures | wrongs).items():
        print(f"{name}: {value}")
    sys.exit(any(wrongs.values()))


if __name__ == "__main__":
    main()
