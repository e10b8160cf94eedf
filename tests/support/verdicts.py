"""Verdicts: made up, received by a client, or read from a journal."""

from contextlib import closing

from inspector.client import Delivery
from inspector.protocol.messages import Defect, Verdict
from inspector.records.journal.schema import open_to_read
from tests.support.helpers import until


def verdict(**fields):
    line = {"boot_id": "b", "sequence": 1, "board_id": 1, "time": "", "simulated": False}
    line |= {"latency_ms": 0, "belt_mm": 0, "gate_mm": 0, "mode": "live", "software": ""}
    line |= {"recipe": "oak@1", "rules": "", "reason": "", "image_px": (1, 1)}
    return Verdict(**line | fields)


def defect(box_px=(1, 1, 9, 9), **fields):
    usual = {"kind": "spot", "shape": "spot", "score": 2, "box_mm": (0, 0, 4, 4), "x_mm": 2}
    return Defect(box_px=box_px, **usual | {"y_mm": 2, "area_mm2": 9, "length_mm": 4} | fields)


def take(client, count):
    verdicts = []

    def more():
        while len(verdicts) < count and (message := client.receive(0.05)):
            if not isinstance(message, Delivery):
                break
            verdicts.append(message.verdict)
        return len(verdicts) == count

    until(more, 30)
    return verdicts


def ids(verdicts):
    return [verdict.board_id for verdict in verdicts]


def rows(folder, query="SELECT board_id FROM boards"):
    with closing(open_to_read(folder)) as connection:
        return [row if row[1:] else row[0] for row in connection.execute(query)]
