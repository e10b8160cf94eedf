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
    folder, pitch, records = settings.line.recipe, settings.image.pitch, settings.records.folder
    if not folder:
        recipe = Recipe()
    elif records:
        recipe, _ = LastGood(Path(records), pitch).load(Path(folder))
    else:
        recipe = load_line_recipe(Path(folder), pitch)
    known = KnownDecors(partial(catalogue, settings), pitch)
    return Inspector(pitch, Workers(settings.line.workers), recipe, known.matching)


def run_on_cameras(settings: Settings, inspector: Inspector) -> None:
    service = Service(settings, gige_rig(settings), inspector)
    stop_on_signals(service)
    service.run()


def stop_on_signals(service: Service) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: service.stop())
