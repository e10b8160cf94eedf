"""A journal of made-up verdicts, written by the journal's own statements."""

import random
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

from inspector import __version__
from inspector.protocol.messages import Defect, Fault, Verdict, time_text
from inspector.records.journal.rows import board_rows
from inspector.records.journal.schema import open_to_write

KINDS = (
    ["stained"] * 8 + ["spot"] * 5 + ["scratch"] * 3 + ["wrinkled"] * 2 + ["folded", "edge_chip"]
)
_GOOD = Verdict(
    recipe="",
    rules="",
    verdict="accept",
    grade="A",
    reason="no defects",
    score=0.4,
    width_mm=1830,
    length_mm=2500,
    boot_id="0" * 32,
    sequence=0,
    board_id=0,
    time="",
    simulated=True,
    latency_ms=80,
    belt_mm=0,
    gate_mm=0,
    mode="live",
    software=__version__,
    image_px=(3570, 4850),
)


def made_up(count: int, start: datetime, every_s: float) -> Iterator[Verdict]:
    dice = random.Random(0)
    for number in range(1, count + 1):
        fields = {
            "board_id": number,
            "sequence": number,
            "plc_board_id": number + 5_000_000,
            "time": time_text(start + timedelta(seconds=(number - 1) * every_s)),
            "recipe": f"{('oak', 'white', 'walnut')[number // 700 % 3]}@{1 + number // 400_000}",
        }
        if (luck := dice.random()) < 0.003:
            fields |= {
                "verdict": "reject",
                "fault": Fault.MISSING_FRAME,
                "grade": None,
                "reason": "no frame",
            }
        elif luck < 0.2:
            defects = tuple(_defect(dice) for _ in range(dice.choice([1, 1, 2, 3])))
            fields |= {"defects": defects, "grade": "B", "reason": "within grade B"}
            if luck < 0.06:
                fields |= {
                    "verdict": "reject",
                    "grade": "C",
                    "reason": "spots over what is allowed",
                }
        yield _GOOD.model_copy(update=fields)


def _defect(dice: random.Random) -> Defect:
    x, y = (400, 1900) if dice.random() < 0.04 else (dice.randrange(1830), dice.randrange(2500))
    place = {"box_px": (x, y, x + 9, y + 9), "box_mm": (x, y, x + 4, y + 4), "x_mm": x, "y_mm": y}
    return Defect(kind=dice.choice(KINDS), shape="spot", score=2, area_mm2=9, length_mm=4, **place)


def write_journal(folder: Path, verdicts: Iterable[Verdict]) -> None:
    folder.mkdir(exist_ok=True)
    with closing(open_to_write(folder)) as connection:
        connection.execute("PRAGMA journal_mode = OFF")
        with connection:
            for verdict in verdicts:
                for statement in board_rows(verdict, verdict.model_dump_json()):
                    connection.execute(*statement)
        connection.execute("PRAGMA journal_mode = WAL")
