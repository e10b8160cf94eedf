"""The demo's settings: its own line or the user's, fitted to what is to be laid on it."""

import math
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from inspector.config import (
    DEFAULT_MM_PER_PX,
    MOST_IMAGE_ROWS,
    ConsoleSettings,
    Pitch,
    PublishSettings,
    Settings,
    SimulationSettings,
    load_settings,
)
from inspector.recipes.catalogue import catalogue
from inspector.recipes.storage import load_recipe, split_version
from inspector.runtime.errors import InputError
from inspector.runtime.images import image_shape
from inspector.runtime.typed_toml import validate
from inspector.simulation.boards.files import rows_to_lay
from inspector.simulation.boards.maker import largest_board_mm
from inspector.simulation.rig.belt import Load

Values = dict[str, dict[str, Any]]  # by section and key

_GATE_DISTANCE_MM = 13_600  # ten metres after a board's last frame, to the next whole trigger
_BOTTOM_DISTANCE_MM = 1500
_LEAST_PERIOD_S = 0.25  # between triggers, unless a speed is asked for
_MOST_COPIED_BYTES = 1_000_000  # larger files of a recipe are models and images, which nobody edits


@dataclass(frozen=True)
class DemoWishes:
    options: Values = field(default_factory=dict)  # those that were not given are None
    config: Path | None = None
    pitch: Pitch | None = None
    both_faces: bool = False


def demo_settings(wishes: DemoWishes, load: Load, scratch: Path) -> Settings:
    """`scratch` must last as long as the demo. Of the user's line, only the files are read."""
    given = {
        section: {key: value for key, value in keys.items() if value is not None}
        for section, keys in wishes.options.items()
    }
    recipe = given.get("line", {}).get("recipe")
    if wishes.config:
        values = _users_line(wishes.config, given.get("records", {}).get("folder"), scratch)
    else:
        values = Settings().model_dump()
        values["recipes"] = {"1": recipe} if recipe else {}
        values["belt"]["gate_distance_mm"] = _GATE_DISTANCE_MM
    values["line"]["simulated"] = True
    values["records"]["images_gb"] = 1
    # Files are a camera's images already, and their belt may be as dark as it likes.
    values["simulation"]["rig"] = "perfect" if load.files else "imperfect"
    if load.files:
        values["cameras"]["dark_grey"] = 0
    recipe_path = recipe or values["line"]["recipe"]
    taught = load_recipe(Path(recipe_path)) if recipe_path else None
    pitch = wishes.pitch or (taught.model.pitch if taught and not wishes.config else None)
    if pitch:
        values["image"] |= {"mm_per_px_across": pitch.across, "mm_per_px_along": pitch.along}
        strip_mm = Settings().cameras.strip_rows * pitch.along
        if not wishes.config:
            values["belt"]["speed_m_s"] = max(min(1.0, strip_mm / 1000 / _LEAST_PERIOD_S), 0.01)
    if wishes.both_faces and not values["bottom"]["distance_mm"]:
        if wishes.config:
            raise InputError(
                f"{wishes.config} has no station for the underside. Set bottom.distance_mm there, "
                "or leave that option out."
            )
        values["bottom"]["distance_mm"] = _BOTTOM_DISTANCE_MM
    if load.files and bool(load.bottom_files) != bool(values["bottom"]["distance_mm"]):
        raise InputError(
            "this line inspects both faces, so give the undersides with --bottom-images. It may "
            "name the same folder as --images."
        )
    for section, keys in given.items():
        values[section] |= keys
    size = next(iter(taught.rules.size.choices), None) if taught else None
    size_mm = (size.width_mm, size.length_mm) if size else (None, None)
    if wishes.config:
        settings = validate(values, Settings, "options")
        return settings if load.files else _with_fitting_boards(settings, size_mm)
    return _own_line(values, load, size_mm)


def _users_line(config: Path, records: str | None, scratch: Path) -> Values:
    """With nothing that could reach its cameras, its addresses, its records or its recipes."""
    real = load_settings(config)
    if records and Path(records).resolve() == Path(real.records.folder).resolve():
        raise InputError(
            f"{records} holds the real line's records. Give the demo another folder, or leave "
            "--records out."
        )
    for name, folder in catalogue(real).items():
        try:
            if folder.is_dir():
                shutil.copytree(folder, scratch / name, copy_function=_copy_or_link)
        except OSError as error:
            raise InputError(f"{folder} cannot be read whole. Check its permissions.") from error

    def copy_of(named: str) -> str:
        folder, version = split_version(Path(named))
        if not named or not folder.is_dir():
            return named and str(scratch / "missing" / Path(named).name)
        return str(scratch / folder.resolve().name) + (f"@{version}" if version else "")

    values = real.model_dump()
    for table in values["recipes"], values["bottom"]["recipes"]:
        table |= {number: copy_of(named) for number, named in table.items()}
    for section in "line", "bottom":
        if named := values[section]["recipe"]:
            load_recipe(Path(named))  # so that an error names the user's own folder
            values[section]["recipe"] = copy_of(named)
    values["line"]["recipes"] = str(scratch)
    for section in "cameras", "bottom":
        values[section] |= {"serials": [], "calibration": "", "pfs": ""}
    values["publish"] = PublishSettings(endpoint="tcp://127.0.0.1:*").model_dump()
    values["console"] = ConsoleSettings().model_dump()
    values["metrics"]["address"] = values["records"]["folder"] = ""
    values["plc"]["photo_eye_mm"] = 0  # where the simulated one is
    usual_decors = values["simulation"]["decors"] == SimulationSettings().decors
    if real.line.product == "timber" and usual_decors:
        values["simulation"]["decors"] = ["timber"]
    return values


def _copy_or_link(source: str, target: str) -> None:
    if Path(source).stat().st_size > _MOST_COPIED_BYTES:
        Path(target).symlink_to(Path(source).resolve())
    else:
        shutil.copyfile(source, target)


def _own_line(values: Values, load: Load, size_mm: tuple[float | None, float | None]) -> Settings:
    """As long as its longest board, with the same time for a verdict."""
    image, usual = values["image"], Settings().image
    along = image["mm_per_px_along"]
    longest_rows = max(map(_rows_of, (*load.files, *load.bottom_files)), default=0)
    if load.files:
        rows = rows_to_lay(longest_rows, usual.margin_px)
    else:
        rows = math.ceil((size_mm[1] or 0) / along * 1.03) + 2 * usual.margin_px
    if rows > usual.rows:
        image["longest_board_mm"] = min(min(rows, 0.9 * MOST_IMAGE_ROWS) * along, 100_000)
    rows = validate(image, type(usual), "options").rows
    more_mm = (
        max(rows * along - usual.rows * DEFAULT_MM_PER_PX, 0) + values["bottom"]["distance_mm"]
    )
    more_mm += 2 * Settings().cameras.strip_rows * max(along - DEFAULT_MM_PER_PX, 0)
    values["belt"]["gate_distance_mm"] += more_mm
    settings = validate(values, Settings, "options")
    return settings if load.files else _with_fitting_boards(settings, size_mm)


def _rows_of(path: Path) -> int:
    try:
        return image_shape(path)[0]
    except InputError:  # it is named when its turn comes
        return 0


def _with_fitting_boards(
    settings: Settings, size_mm: tuple[float | None, float | None]
) -> Settings:
    """A side that the settings leave alone is the recipe's, or else as near the usual as fits."""
    wanted, usual, most_mm = settings.simulation, SimulationSettings(), largest_board_mm(settings)
    usual_mm = usual.board_width_mm, settings.image.longest_board_mm or usual.board_length_mm
    changes: dict[str, object] = {}
    for at, key in enumerate(("board_width_mm", "board_length_mm")):
        if getattr(wanted, key) == getattr(usual, key):
            side_mm = size_mm[at] or usual_mm[at]
            changes[key] = side_mm if side_mm <= most_mm[at] else max(round(0.9 * most_mm[at]), 20)
    return settings.changed(simulation=changes)
