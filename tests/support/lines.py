"""The real service inside the test's process, on a simulated line."""

from dataclasses import dataclass, field
from unittest.mock import patch

from inspector.protocol.messages import Status, Verdict
from inspector.records.archive import Archive
from inspector.service.loop import Service
from inspector.simulation.line import run_simulated, simulated_line
from inspector.simulation.rig.belt import Finished, Load, Truth
from inspector.simulation.tally import Tally
from inspector.vision.pipeline import Inspector

CLEAN = {"defective_share": 0}


@dataclass
class Run:
    tally: Tally
    verdicts: list = field(default_factory=list)
    images: dict = field(default_factory=dict)
    bottom_images: dict = field(default_factory=dict)
    status: Status = None
    alarms: dict = field(default_factory=dict)
    finished: bool = False

    @property
    def faults(self):
        return [verdict.fault for verdict in self.verdicts]


def run_line(settings, boards, inspector=None, after_verdict=lambda run: None, **load):
    run = Run(Tally(settings))

    def carry_on(happening):
        match happening:
            case Truth():
                run.tally.lay(happening)
            case Status():
                run.status = happening
                run.alarms |= {alarm.name: alarm.message for alarm in happening.alarms}
            case Finished():
                run.finished = True
            case Verdict():
                run.tally.count(happening)
                run.verdicts.append(happening)
                after_verdict(run)
        return not run.finished or bool(run.tally.awaited)

    def keep(archive, verdict, images, offer=Archive.offer):
        run.images[verdict.board_id] = images.get("top")
        run.bottom_images[verdict.board_id] = images.get("bottom")
        offer(archive, verdict, images)

    with (
        simulated_line(settings, Load(boards, **load)) as line,
        patch.object(Archive, "offer", keep),
    ):
        service = Service(line.settings, line.rig, inspector or Inspector())
        run_simulated(service, line, carry_on)
    assert [verdict.sequence for verdict in run.verdicts] == list(range(1, boards + 1))
    assert run.tally.surplus == 0
    assert all(verdict.verdict == "reject" for verdict in run.verdicts if verdict.fault)
    return run
