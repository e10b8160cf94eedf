"""Check a line's cameras, network, computer and recipe before it runs."""

import os
import shutil
import statistics
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import psutil

from inspector.acquisition.assembly.empty_view import EmptyView
from inspector.acquisition.assembly.ring import RING_STRIPS
from inspector.acquisition.assembly.slots import LESS_MEMORY, board_images_bytes
from inspector.acquisition.assembly.strips import Strip
from inspector.acquisition.basler import limits
from inspector.acquisition.basler.gige import SOCKET_BUFFER_KB
from inspector.acquisition.calibration.resampling import load_correction
from inspector.acquisition.snapshot import Visit, record_line1, visit_cameras
from inspector.config import DEFAULT_BELT_GREY, Settings, station_words
from inspector.protocol.messages import Face
from inspector.recipes.storage import load_line_recipe
from inspector.runtime.arrays import Image
from inspector.runtime.errors import InputError
from inspector.runtime.workers import Workers
from inspector.service.monitoring.belt_check import BELT_REMEDY, too_alike
from inspector.service.monitoring.trigger_check import Check, check_line1, checked, listening_s
from inspector.service.tracking.travel import vouching_length_mm
from inspector.vision.pipeline import Inspector
from inspector.vision.recipe import Recipe

_PROGRAM_BYTES, _CAMERA_BYTES = 250_000_000, 100_000_000
_JOURNAL_BYTES = 2e9


def examine(settings: Settings) -> Iterator[Check]:
    yield (room := _memory(settings))
    if room.state == "fail":
        return  # the other checks would run out of it
    visits, views, recipes = list[Visit](), {}, []
    for face in settings.faces:
        station = settings.station(face)
        visits += (own := visit_cameras(station, 3))
        views[face] = _empty_view(station, own)
        yield from _of_face(settings, face, _station(station, own, views[face]))
    if settings.cameras.serials:
        yield from _network(settings, [visit for visit in visits if visit.facts])
        if settings.cameras.trigger == "line1":
            yield _line1(settings, visits)
    yield _disk(settings)
    for face in settings.faces:
        numbered = settings.recipes if face == "top" else settings.bottom.recipes
        checks, recipe = _recipes(settings.station(face), numbered, views[face])
        yield from _of_face(settings, face, checks)
        recipes.append(recipe)
    yield _time_budget(settings, recipes)


def _of_face(settings: Settings, face: Face, checks: Iterable[Check]) -> Iterator[Check]:
    for each in checks:
        name = f"{face}: {each.check}" if settings.faces[1:] else each.check
        yield each.model_copy(update={"check": name, "remedy": station_words(each.remedy, face)})


def _station(settings: Settings, visits: list[Visit], view: EmptyView | None) -> Iterator[Check]:
    yield from _cameras(settings, visits)
    if settings.cameras.serials:
        yield from _optics(settings)
        if view:
            yield _belt(view)


def _recipes(
    settings: Settings, numbered: dict[str, str], view: EmptyView | None
) -> tuple[list[Check], Recipe]:
    """With the recipe that the station starts on."""
    checks, recipe = [], Recipe()
    for number, folder in {"": settings.line.recipe, **numbered}.items():
        check = f"recipe {number}".strip()
        try:
            loaded = load_line_recipe(Path(folder), settings.image.pitch) if folder else Recipe()
        except InputError as error:
            checks.append(checked(check, "it does not load", str(error), fail=True))
            continue
        recipe = recipe if number else loaded
        panel = not folder and settings.line.product == "panel"
        live = bool(settings.cameras.serials) and settings.line.mode == "live"
        remedy = 'Teach one and set line.recipe. Until then, set line.mode = "shadow".'
        checks.append(checked(check, loaded.name, remedy, panel, panel and live))
        if view and view.seen_bare and (alike := too_alike(loaded, view)):
            checks.append(checked(f"{check} on the belt", alike, BELT_REMEDY, fail=True))
        vouches = vouching_length_mm(loaded.rules.size, settings.strip_overlap_mm)
        if folder and settings.cameras.serials and not vouches:
            checks.append(_no_length(f"{check} length", settings))
    return checks, recipe


def _empty_view(settings: Settings, visits: list[Visit]) -> EmptyView | None:
    """As the line would learn it from the cameras' last frames; None if one has a fault."""
    cameras, view = settings.cameras, EmptyView(settings)
    shape = cameras.strip_rows, cameras.strip_width_px
    pixels = np.full(shape, settings.simulated_belt_grey, np.uint8)
    if not cameras.serials and settings.simulation.belt == "rollers":
        return None
    for camera, visit in enumerate(visits if cameras.serials else ()):
        if not visit.frames:
            return None
        try:
            load_correction(settings, camera).apply(
                visit.frames[-1], pixels[:, cameras.band(camera)], 0
            )
        except InputError:
            return None  # the calibration's own check says why
    view.look(Strip(0, pixels, 0.0))
    return view


def _belt(view: EmptyView) -> Check:
    if not view.seen_bare:
        remedy = "Run the doctor with the belt bare, and keep rails out of the view."
        return checked("belt", "something with sharp sides is in view", remedy, warn=True)
    finding = f"grey {view.grey:.0f}; boards must differ by over {view.tolerance_grey:.0f}"
    return checked("belt", "rollers" if view.rollers else finding, "")


def _no_length(check: str, settings: Settings) -> Check:
    if settings.cameras.trigger == "line1":
        risk = "a slipping encoder could hide part of a plain board"
    else:
        risk = "a board that is too plain for its strips to match is rejected"
    most = f"{settings.strip_overlap_mm:g}"
    remedy = f"Set size.length_mm in its rules, and a size.tolerance_mm of {most} or less."
    return checked(check, f"it states no length to within {most} mm, so {risk}", remedy, warn=True)


def _cameras(settings: Settings, visits: list[Visit]) -> Iterator[Check]:
    if not settings.cameras.serials:
        remedy = "For real cameras, set cameras.serials."
        yield checked("cameras", "none is configured, so the emulator is used", remedy, warn=True)
    for visit in visits:
        remedy = (
            "Stop the service if it runs. Check the camera's power, cable and serial number, that "
            "its address is in the port's subnet, and cameras.packet_bytes."
        )
        finding = visit.problem or f"{visit.facts['model']}, mean grey {np.mean(visit.frames):.0f}"
        yield checked(f"camera {visit.serial}", finding, remedy, fail=bool(visit.problem))


def _network(settings: Settings, visits: list[Visit]) -> Iterator[Check]:
    cameras, ports = settings.cameras, psutil.net_if_stats()
    used = [
        port
        for visit in visits
        for port, addresses in psutil.net_if_addrs().items()
        if visit.facts["interface"] in (each.address for each in addresses)
    ]
    for port in dict.fromkeys(used):
        mtu, mbit_s, sharing = ports[port].mtu, ports[port].speed, used.count(port)
        finding = f"{port} carries {mtu} bytes, and packets have {cameras.packet_bytes}"
        remedy = f"Raise the MTU of {port} and of the switch, or set cameras.packet_bytes = {mtu}."
        yield checked("MTU", finding, remedy, fail=mtu < cameras.packet_bytes)
        finding = f"{sharing} cameras on {port}" + (f" at {mbit_s} Mbit/s" if mbit_s else "")
        remedy = f"Use a gigabit port and cable, and set cameras.per_link = {sharing}."
        yield checked("link", finding, remedy, sharing > cameras.per_link, 0 < mbit_s < 1000)
    if visits:
        buffer_kb = min(int(visit.facts["socket_kb"]) for visit in visits)
        frame_kb = cameras.width_px * cameras.height_px // 1024
        finding = f"{buffer_kb} kB, for frames of {frame_kb} kB"
        remedy = (
            f"Raise net.core.rmem_max to {SOCKET_BUFFER_KB * 1024} or more, as deploy/install does."
        )
        yield checked("socket buffer", finding, remedy, buffer_kb < frame_kb)
    share = limits.frame_s(settings) / settings.strip_period_s
    remedy = "Slow the belt, or give each camera its own port and set cameras.per_link = 1."
    finding = f"a frame takes {share:.0%} of the time until the next"
    yield checked("bandwidth", finding, remedy, share > 0.8, share > 1)


def _line1(settings: Settings, visits: list[Visit]) -> Check:
    if any(visit.problem for visit in visits):
        return checked("Line1", "it was not tried", "Mend the cameras' failures first.", warn=True)
    return check_line1(settings, *record_line1(settings, listening_s(settings)))


def _optics(settings: Settings) -> Iterator[Check]:
    blur = limits.blur_px(settings)
    remedy = f"Set cameras.exposure_us to {settings.cameras.exposure_us / blur:.0f} or less."
    yield checked("motion blur", f"{blur:.1f} rows", remedy, blur > 1, blur > limits.MOST_BLUR_PX)
    file = settings.cameras.calibration
    try:
        load_correction(settings, 0)
    except InputError as error:
        yield checked("calibration", "it does not load", str(error), fail=True)
    else:
        remedy = "Run `inspector calibrate`, and set cameras.calibration."
        yield checked("calibration", file or "none: seams will look like defects", remedy, not file)


def _memory(settings: Settings) -> Check:
    cameras = settings.cameras
    ring_bytes = RING_STRIPS * cameras.count * cameras.height_px * cameras.width_px
    station_bytes = _CAMERA_BYTES * cameras.count + ring_bytes
    needed = _PROGRAM_BYTES + station_bytes * len(settings.faces) + board_images_bytes(settings)
    free = psutil.virtual_memory().available
    finding = f"about {needed / 1e9:.1f} GB is needed, and {free / 1e9:.1f} GB is free"
    remedy = f"Stop other programs. {LESS_MEMORY} Teaching needs 1.5 GB more."
    return checked("memory", finding, remedy, free < needed + 1.5e9, free < needed)


def _disk(settings: Settings) -> Check:
    records = Path(settings.records.folder)
    there = next(folder for folder in (records, *records.parents) if folder.exists())
    if not os.access(there, os.W_OK) or not there.is_dir():
        remedy = "Run this as the service's user, or change records.folder."
        return checked("disk", f"{there} cannot be written", remedy, fail=True)
    free = shutil.disk_usage(there).free
    pictures = (*records.glob("images/*/*"), *records.glob("previews/*/*.jpg"))
    kept = sum(path.stat().st_size for path in pictures)
    needed = max(settings.records.images_gb * 1e9 - kept, 0) + _JOURNAL_BYTES
    finding = f"{free / 1e9:.1f} GB is free in {records}, and {needed / 1e9:.1f} GB may be needed"
    remedy = "Free the disk, or lower records.images_gb."
    return checked("disk", finding, remedy, free < needed, free < _JOURNAL_BYTES / 10)


def _scoring_s(settings: Settings, recipe: Recipe) -> float:
    inspector = Inspector(settings.image.pitch, Workers(settings.line.workers), recipe)
    inspector.warm_up()
    image, times_s = _sample_board(settings, recipe), []
    for _ in range(3):
        started_s = time.monotonic()
        inspector.inspect(image)
        times_s.append(time.monotonic() - started_s)
    # A print's sample is only as long as its repeat.
    return statistics.median(times_s) * max(settings.image.rows / len(image), 1)


def _time_budget(settings: Settings, recipes: list[Recipe]) -> Check:
    scoring_s = sum(_scoring_s(settings, recipe) for recipe in recipes)
    mm_s = settings.belt.speed_m_s * 1000
    image_mm = settings.image.rows * settings.image.mm_per_px_along
    seen_mm = settings.last_station_mm + image_mm + 2 * settings.strip_mm
    gate_s = (settings.belt.gate_distance_mm - seen_mm) / mm_s
    least_s = min(gate_s, image_mm / mm_s)
    finding = (
        f"the longest board is scored in {scoring_s:.2f} s; it has {gate_s:.2f} s to the gate, "
        f"and {image_mm / mm_s:.2f} s until the next"
    )
    remedy = "Slow the belt, move the gate further away, or use a faster processor."
    return checked("time budget", finding, remedy, 3 * scoring_s > least_s, scoring_s > least_s)


def _sample_board(settings: Settings, recipe: Recipe) -> Image:
    """The recipe's own print if it has one: a board that lacks it would be dismissed early."""
    margin_px = settings.image.margin_px
    if recipe.model.template:
        pixels = recipe.model.template.picture
    else:
        shape = np.subtract(settings.image_shape, 2 * margin_px).clip(64)
        pixels = np.random.default_rng(0).integers(150, 156, shape, np.uint8)
    return np.pad(pixels, margin_px, constant_values=DEFAULT_BELT_GREY)
