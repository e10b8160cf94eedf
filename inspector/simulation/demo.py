"""The demo: the real service on a simulated line, with its verdicts held against the truth."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from inspector.config import Settings
from inspector.plc.transports.protocols import Target
from inspector.protocol.messages import Status, Verdict
from inspector.recipes.model_file import load_model
from inspector.runtime.arrays import Image
from inspector.runtime.errors import InputError
from inspector.runtime.files import scratch_folder
from inspector.runtime.images import find_images, write_image
from inspector.runtime.typed_toml import validate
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


def demo_load(
    boards: int | None, images: Path | None, bit_depth: int | None, to_the_gate: bool
) -> Load:
    if not images:
        return Load(boards or _BOARDS, to_the_gate=to_the_gate)
    files = []
    for entry in find_images([images]):
        if isinstance(entry, InputError):
            raise entry
        files.append(entry)
    return Load(boards, tuple(files), bit_depth, to_the_gate)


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
        self._painter = ThreadPoolExecutor(1, "pictures")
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

    def _keep(self, verdict: Verdict, image: Image) -> None:
        """Off the service's loop. A board that comes while the last is saved gets no picture."""
        if verdict.sequence <= _MOST_PICTURES and (not self._painting or self._painting.done()):
            self._painting = self._painter.submit(self._save, verdict, image.copy())

    def _save(self, verdict: Verdict, image: Image) -> None:
        path = self._pictures / f"board-{verdict.board_id:04d}.jpg"
        try:
            write_image(path, annotate(image, verdict))
        except Exception as error:
            logging.warning("the picture of board %d was not kept: %s", verdict.board_id, error)
