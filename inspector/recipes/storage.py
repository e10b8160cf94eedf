"""A recipe's folder: rules.toml, and a subfolder of plain data for each version that was taught."""

import hashlib
import json
import re
import tomllib
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt

from inspector import __version__
from inspector.config import Pitch
from inspector.protocol.messages import time_now
from inspector.recipes.model_file import load_model, save_model
from inspector.recipes.version_folders import RULES as RULES
from inspector.recipes.version_folders import is_leftover, new_version
from inspector.recipes.version_folders import version_numbers as version_numbers
from inspector.runtime.errors import InputError
from inspector.runtime.images import printable, read_grey, write_image
from inspector.runtime.typed_toml import read_toml
from inspector.teaching.good_boards import Lesson
from inspector.teaching.repeated_marks import RepeatedMark
from inspector.vision.classification.classifier import Classifier
from inspector.vision.detectors.mcd import Gaussian
from inspector.vision.geometry.registration import Pose
from inspector.vision.geometry.template import Template
from inspector.vision.grading.rules import Rules, default_rules, default_rules_text
from inspector.vision.kernels.bits import WORD
from inspector.vision.model import Look, Taught
from inspector.vision.recipe import Recipe
from inspector.vision.thresholds.taught import Norms

_MODEL, _PICTURE, _TOLERANCE, _SUMS = "model.json", "print.png", "tolerance.png", "SHA256SUMS"
_CLASSIFIER = "classifier.model"
_FORMAT = 2


class _Stored(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    format: Literal[1, 2] = 2
    software: str
    taught_at: str
    boards: int
    left_out: dict[str, str]
    false_rejects_asked: float
    false_rejects_expected: tuple[float, float]
    mm_per_px: tuple[PositiveFloat, PositiveFloat]
    tile_px: PositiveInt = Field(le=WORD)
    grey_step: PositiveInt
    texture_centre: list[float]
    texture_covariance: list[list[float]]
    look_centre: list[float]
    look_spread: list[float]
    norms: Norms
    print_pose: Pose | None
    print_reach_px: int | None
    scoring: Literal["fmcd", "svm"] = "fmcd"
    # From format 2 on:
    whole_boards: bool = False
    edge_blur_px: float | None = Field(default=None, ge=0)
    repeated_marks: tuple[RepeatedMark, ...] = ()


def check_target(folder: Path) -> None:
    """Before the work of teaching: can a recipe go here without harming anything?"""
    if folder.is_dir():
        foreign = [path for path in folder.iterdir() if not is_leftover(path)]
        if not foreign or version_numbers(folder) or (folder / RULES).is_file():
            return
    elif not folder.exists():
        return
    raise InputError(f"{folder} exists and is not a recipe. Choose a new folder.")


def save_recipe(lesson: Lesson, folder: Path, classifier: Classifier | None = None) -> str:
    """Add a version, whole or not at all. Earlier versions and edited rules stay."""
    model, template = lesson.model, lesson.model.template
    stored = _Stored(
        software=__version__,
        taught_at=time_now(),
        boards=lesson.boards,
        left_out=lesson.left_out,
        false_rejects_asked=lesson.false_rejects_asked,
        false_rejects_expected=lesson.false_rejects,
        mm_per_px=model.pitch,
        tile_px=model.tile_px,
        grey_step=model.grey_step,
        texture_centre=model.texture.centre.tolist(),
        texture_covariance=model.texture.covariance.tolist(),
        look_centre=model.look.centre.tolist(),
        look_spread=model.look.spread.tolist(),
        norms=model.norms,
        print_pose=template.pose if template else None,
        print_reach_px=template.reach_px if template else None,
        scoring="svm" if model.tile_svm else "fmcd",
        whole_boards=model.whole_boards,
        edge_blur_px=model.edge_blur_px,
        repeated_marks=lesson.repeated_marks,
    )
    check_target(folder)
    try:
        rules = None if (folder / RULES).exists() else _first_rules_text(lesson).encode()
        with new_version(folder, rules) as (draft, version):
            (draft / _MODEL).write_text(stored.model_dump_json(indent=1), "utf-8")
            if template:
                write_image(draft / _PICTURE, template.picture)
                write_image(draft / _TOLERANCE, template.tolerance)
            if classifier:
                save_model(classifier, draft / _CLASSIFIER)
            (draft / _SUMS).write_text(_sums(draft), "utf-8")
    except OSError as error:
        raise InputError(f"cannot write {folder}: {error.strerror}. Use another folder.") from error
    return _name(folder, version)


def existing_rules(folder: Path) -> Rules | None:
    return read_toml(folder / RULES, Rules) if (folder / RULES).exists() else None


def first_rules(lesson: Lesson) -> Rules:
    return Rules.model_validate(tomllib.loads(_first_rules_text(lesson)))


def _first_rules_text(lesson: Lesson) -> str:
    """The default rules, with each size that the good boards agree on."""
    text = default_rules_text()
    for key, sizes in ("width_mm", lesson.widths_mm), ("length_mm", lesson.lengths_mm):
        if len(sizes) == lesson.boards and np.ptp(sizes) <= default_rules().size.tolerance_mm:
            text = re.sub(f"# {key} = .*", f"{key} = {np.median(sizes):.0f}  # as taught", text)
    return text


def split_version(path: Path) -> tuple[Path, int | None]:
    if not path.is_dir() and (pinned := re.fullmatch(r"(.+)@([0-9]+)", path.name)):
        return path.with_name(pinned[1]), int(pinned[2])
    return path, None


def recipe_stamp(path: Path) -> tuple[object, ...]:
    """Changes when the rules are edited, or a version comes or goes."""
    folder = split_version(path)[0]
    try:
        return (folder / RULES).read_bytes(), *sorted(version_numbers(folder))
    except OSError:
        return ()


def load_recipe(path: Path, rules: Rules | None = None) -> Recipe:
    """The newest version of the recipe in this folder, or version N of FOLDER@N.

    `rules` stand in for the folder's own.
    """
    folder, wanted = split_version(path)
    if not (versions := version_numbers(folder)):
        raise InputError(f"{folder} is not a recipe. Name a folder that `inspector teach` made.")
    version = max(versions) if wanted is None else wanted
    if version not in versions:
        raise InputError(f"{folder} has no version {version}. Use one of {sorted(versions)}.")
    model, classifier = _load_version(folder / f"v{version}")
    in_force = rules or read_toml(folder / RULES, Rules)
    if version_numbers(folder) != versions:  # these may be the rules of a version just added
        return load_recipe(path, rules)
    recipe = Recipe(_name(folder, version), model, in_force, classifier)
    recipe.check_rules(str(folder / RULES))
    return recipe


def load_line_recipe(path: Path, pitch: Pitch, rules: Rules | None = None) -> Recipe:
    recipe = load_recipe(path, rules)
    if difference := recipe.other_pitch(pitch):
        raise InputError(f"{difference}. Teach it from this line's images, with its --mm-per-px.")
    return recipe


def taught_facts(version: Path) -> tuple[str, int]:
    """When, and from how many boards."""
    stored = _read_model(version)
    return stored.taught_at, stored.boards


def recipe_kinds(folder: Path) -> list[str]:
    """What the newest version can name a defect."""
    file = folder / f"v{max(version_numbers(folder), default=0)}" / _CLASSIFIER
    return Recipe(classifier=load_model(file)).kinds if file.exists() else []


def newest_classifier(folder: Path) -> tuple[Classifier | None, bool]:
    """That of the newest version, if it has one, and whether it scores the tiles."""
    newest = folder / f"v{max(version_numbers(folder), default=0)}"
    if not (newest / _CLASSIFIER).exists():
        return None, False
    model, classifier = _load_version(newest)
    return classifier, model.tile_svm is not None


def _read_model(folder: Path) -> _Stored:
    try:
        values = json.loads((folder / _MODEL).read_bytes())
        if values["format"] > _FORMAT:
            raise InputError(f"{folder} is from a newer release. Upgrade, or teach it again.")
        return _Stored.model_validate(values)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise _damaged(folder, error) from error


def _damaged(folder: Path, why: object) -> InputError:
    return InputError(f"{folder} is damaged ({why}). Restore it from a copy, or teach it again.")


def _load_version(folder: Path) -> tuple[Taught, Classifier | None]:
    stored = _read_model(folder)
    try:
        if (folder / _SUMS).read_text("utf-8") != _sums(folder):
            raise ValueError("its files do not match their checksums")
    except (OSError, ValueError) as error:
        raise _damaged(folder, error) from error
    template = None
    if stored.print_pose and stored.print_reach_px:
        # Copies are writable, as a newly taught template is, so kernels compile only once.
        picture, tolerance = (read_grey(folder / name).copy() for name in (_PICTURE, _TOLERANCE))
        template = Template(picture, tolerance, stored.print_pose, stored.print_reach_px)
    classifier = load_model(folder / _CLASSIFIER) if (folder / _CLASSIFIER).exists() else None
    model = Taught(
        Pitch(*stored.mm_per_px),
        stored.tile_px,
        stored.grey_step,
        Gaussian(np.array(stored.texture_centre), np.array(stored.texture_covariance)),
        Look(np.array(stored.look_centre), np.array(stored.look_spread)),
        template,
        stored.norms,
        classifier if stored.scoring == "svm" else None,
        stored.whole_boards,
        stored.edge_blur_px,
    )
    return model, classifier


def _sums(folder: Path) -> str:
    lines = []
    for name in (_MODEL, _PICTURE, _TOLERANCE, _CLASSIFIER):
        if (folder / name).exists():
            data = (folder / name).read_bytes()
            if name == _MODEL:  # Git on Windows changes line ends
                data = data.replace(b"\r\n", b"\n")
            lines.append(f"{hashlib.sha256(data).hexdigest()}  {name}\n")
    return "".join(lines)


def _name(folder: Path, version: int) -> str:
    return f"{printable(Path(folder.resolve().name))}@{version}"
