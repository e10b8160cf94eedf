"""The demo: the real service on a simulated line, with its verdicts held against the truth."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from inspector.config import Settings
from inspector.plc.transports.protocols import Target
from inspector.protocol.messages import Face, Status, Verdict
from inspector.recipes.model_file import load_model
from inspector.runtime.arrays import Image
from inspector.runtime.errors import InputError
from inspector.runtime.files import scratch_folder
from inspector.runtime.images import find_images, write_image
from inspector.runtime.processes import lower_thread_priority
from inspector.service.loop import Service
from inspector.service.startup import line_inspector
from inspector.simulation import DEMO_MODEL
from inspector.simulation.line import Happening, run_simulated, simulated_line
from inspector.simulation.plc.controller import AtGate
from inspector.simulation.plc.gate import SimulatedGate
from inspector.simulation.rig.belt import Finished, Load, Notice, Truth
from inspector.simulation.tally import Tally
from inspector.vision.findings.pictures import annotate
from inspector.vision.pipeline import Inspector
from inspector.vision.recipe import Recipe

_BOARDS = 12
_UNSEEN_AFTER_S = 10.0
_MOST_PICTURES = 500


def demo_load(
    boards: int | None, images: Path | None, bottom_images: Path | None, bit_depth: int | None
) -> Load:
    if bottom_images and not images:
        raise InputError("--bottom-images gives only the undersides. Give the tops with --images.")
    if not images:
        return Load(boards or _BOARDS)
    tops, bottoms = _files_in(images), _files_in(bottom_images) if bottom_images else ()
    if bottom_images and len(tops) != len(bottoms):
        raise InputError(
            f"{images} has {len(tops)} images, and {bottom_images} has {len(bottoms)}. They are "
            "paired in name order, so give each board one in each."
        )
    return Load(boards, tops, bit_depth, bottom_files=bottoms)


def _files_in(folder: Path) -> tuple[Path, ...]:
    files = []
    for entry in find_images([folder]):
        if isinstance(entry, InputError):
            raise entry
        files.append(entry)
    return tuple(files)


def demo_inspector(settings: Settings, from_files: bool) -> Inspector:
    """Without a recipe, the demo's own classifier names the simulator's defects."""
    inspector = line_inspector(settings)
    if settings.line.recipe or from_files:
        return inspector
    return replace(inspector, recipe=Recipe(classifier=load_model(DEMO_MODEL)))


class Demo:
    def __init__(self, settings: Settings, pictures: Path) -> None:
        self._settings, self._pictures = settings, pictures
        self.tally = Tally(settings)
        self.finished: Finished | None = None
        self.skipped_a_file = False
        self.truths: list[Truth] = []
        self.at_gate: dict[int, AtGate] = {}  # by the PLC's ID
        self._painter = ThreadPoolExecutor(1, "pictures", lower_thread_priority)
        self._painting: Future[None] | None = None

    @contextmanager
    def line(self, load: Load, inspector: Inspector) -> Iterator[Service]:
        """Sets the line up. Call `run` within."""
        # The console may outlast the service, so a temporary journal is not left to that.
        with simulated_line(self._settings, load) as self._line, scratch_folder("records") as spare:
            folder = self._settings.records.folder or str(spare)
            settings = self._line.settings.changed(records={"folder": folder})
            self._service = Service(settings, self._line.rig, inspector, self._keep)
            yield self._service

    def hold_belt(self, wait: Callable[[], object]) -> None:
        """Until this returns. Call within `line`."""
        self._line.before_start = wait

    def run(
        self,
        plc: Target | None,
        show: Callable[[Verdict, Truth | None], None],
        warn: Callable[[str], None],
    ) -> None:
        """Until the last board has its verdict."""
        news_s = time.monotonic()

        def carry_on(happening: Happening) -> bool:
            nonlocal news_s
            if not isinstance(happening, Status):
                news_s = time.monotonic()
            match happening:
                case Truth():
                    self.tally.lay(happening)
                    self.truths.append(happening)
                case AtGate():
                    self.at_gate[happening.plc_board_id] = happening
                case Verdict():
                    show(happening, self.tally.count(happening))
                case Notice():
                    self.skipped_a_file |= happening.skipped_a_file
                    warn(happening.text)
                case Finished():
                    self.finished = happening
            # A file that looks just like the belt never gets a verdict.
            hopeful = self.tally.awaited and time.monotonic() - news_s < _UNSEEN_AFTER_S
            return self.finished is None or bool(hopeful)

        service, line = self._service, self._line
        gate = SimulatedGate(service.settings, plc, service.endpoint, line.sensors) if plc else None
        with self._painter, closing(gate) if gate else nullcontext():
            run_simulated(service, line, carry_on, gate)

    def _keep(self, verdict: Verdict, images: Mapping[Face, Image]) -> None:
        """Off the service's loop. A board that comes while the last is saved gets no picture."""
        if verdict.sequence <= _MOST_PICTURES and (not self._painting or self._painting.done()):
            self._painting = self._painter.submit(self._save, verdict, images)

    def _save(self, verdict: Verdict, images: Mapping[Face, Image]) -> None:
        for face, image in images.items():
            name = f"board-{verdict.board_id:04d}{'' if face == 'top' else f'-{face}'}.jpg"
            try:
                write_image(self._pictures / name, annotate(image, verdict, face=face))
            except Exception as error:
                logging.warning("the picture of board %d was not kept: %s", verdict.board_id, error)
