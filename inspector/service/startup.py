"""From a line's settings to its running service."""

import signal
from functools import partial
from pathlib import Path

from inspector.acquisition.rig import gige_rig
from inspector.config import Settings
from inspector.recipes.catalogue import catalogue
from inspector.recipes.known_decors import KnownDecors
from inspector.recipes.last_good import LastGood
from inspector.recipes.storage import load_line_recipe
from inspector.runtime.workers import Workers
from inspector.service.loop import Service
from inspector.vision.pipeline import Inspector
from inspector.vision.recipe import Recipe


def line_inspector(settings: Settings) -> Inspector:
    """With the recipe that the line starts on. The service raises the alarm for a bad edit."""
    pitch, records = settings.image.pitch, settings.records.folder

    def load(folder: str) -> Recipe:
        if not folder:
            return Recipe()
        if records:
            return LastGood(Path(records), pitch).load(Path(folder))[0]
        return load_line_recipe(Path(folder), pitch)

    recipe = load(settings.line.recipe)
    load(settings.bottom.recipe)  # a line that could accept no board does not start
    known = KnownDecors(partial(catalogue, settings), pitch)
    return Inspector(pitch, Workers(settings.line.workers), recipe, known.matching)


def run_on_cameras(settings: Settings, inspector: Inspector) -> None:
    service = Service(settings, gige_rig(settings), inspector)
    stop_on_signals(service)
    service.run()


def stop_on_signals(service: Service) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: service.stop())
