"""A recipe's folder: rules.toml, and a subfolder of plain data for each version that was taught."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from inspector import __version__
from inspector.config import Pitch
from inspector.protocol.messages import time_now
from inspector.recipes.kept_boards import drop_old_boards, keep_boards
from inspector.recipes.model_file import load_model, save_model
from inspector.recipes.model_format import FORMAT, StoredModel, from_format_1, from_format_2
from inspector.recipes.signatures import save_signature
from inspector.recipes.taught_rules import rules_to_write
from inspector.recipes.version_folders import RULES as RULES
from inspector.recipes.version_folders import is_leftover, new_version
from inspector.recipes.version_folders import version_numbers as version_numbers
from inspector.runtime.errors import InputError
from inspector.runtime.images import printable, read_grey, write_image
from inspector.runtime.typed_toml import read_toml
from inspector.teaching.good_boards import Method, Teaching
from inspector.vision.classification.classifier import Classifier
from inspector.vision.detectors.detector import ChannelId
from inspector.vision.detectors.learned import LABELLED
from inspector.vision.detectors.table import DETECTORS
from inspector.vision.geometry.template import Template
from inspector.vision.grading.rules import Rules
from inspector.vision.model import Model
from inspector.vision.recipe import Recipe
from inspector.vision.thresholds.taught import Norms

_MODEL, _PICTURE, _TOLERANCE, _SUMS = "model.json", "print.png", "tolerance.png", "SHA256SUMS"
_CLASSIFIER, _ARRAYS = "classifier.model", "detectors.npz"
_DETECTORS = {detector.name: detector for detector in DETECTORS}


def check_target(folder: Path) -> None:
    """Before the work of teaching: can a recipe go here without harming anything?"""
    if folder.is_dir():
        foreign = [path for path in folder.iterdir() if not is_leftover(path)]
        if not foreign or version_numbers(folder) or (folder / RULES).is_file():
            return
    elif not folder.exists():
        return
    raise InputError(f"{folder} exists and is not a recipe. Choose a new folder.")


def save_recipe(
    teaching: Teaching,
    folder: Path,
    classifier: Classifier | None = None,
    unkept: Collection[str] = (),
) -> str:
    """Add a version, whole or not at all. Earlier versions and edited rules stay.

    The boards that `unkept` names are not kept with it, unless it has no others.
    """
    if teaching.refusal:
        raise InputError(teaching.refusal)
    model, template = teaching.model, teaching.model.template
    norms = model.thresholds
    assert isinstance(norms, Norms)
    stored = StoredModel(
        software=__version__,
        taught_at=time_now(),
        boards=teaching.boards,
        left_out=teaching.left_out,
        false_rejects_asked=teaching.false_rejects_asked,
        false_rejects_expected=teaching.false_rejects,
        mm_per_px=model.pitch,
        detectors=[detector.name for detector in model.detectors],
        norms=[((key.detector.name, *key[1:]), norm) for key, norm in norms.channels.items()],
        threshold=norms.threshold,
        threshold_area_px=norms.area_px,
        tail_sigmas=norms.tail_sigmas,
        print_layout=template.layout if template else None,
        scoring=model.scoring,
        whole_boards=model.whole_boards,
        edge_blur_px=model.edge_blur_px,
        repeated_defects=teaching.repeated_defects,
        self_test=teaching.self_test,
        can_see=[line.strip() for line in teaching.self_test.sentences()[1:]],
    )
    check_target(folder)
    try:
        rules = rules_to_write(teaching, folder / RULES)
        with new_version(folder, rules) as (draft, version):
            (draft / _MODEL).write_text(stored.model_dump_json(indent=1), "utf-8")
            arrays = {f"{d.name}.{k}": v for d in model.detectors for k, v in d.state().items()}
            np.savez(draft / _ARRAYS, **arrays)
            if template:
                write_image(draft / _PICTURE, template.picture)
                write_image(draft / _TOLERANCE, template.tolerance)
            if classifier:
                save_model(classifier, draft / _CLASSIFIER)
            (draft / _SUMS).write_text(_sums(draft), "utf-8")
            save_signature(model, draft)
            keep_boards(draft, teaching, unkept)
        drop_old_boards(folder)
    except OSError as error:
        raise InputError(f"cannot write {folder}: {error.strerror}. Use another folder.") from error
    return _name(folder, version)


def existing_rules(folder: Path) -> Rules | None:
    return read_toml(folder / RULES, Rules) if (folder / RULES).exists() else None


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
    stored, _ = _read_model(version)
    return stored.taught_at, stored.boards


def newest_model(folder: Path) -> StoredModel:
    """What the newest version says of its teaching. Its detectors are not loaded."""
    return _read_model(folder / f"v{max(version_numbers(folder), default=0)}")[0]


def recipe_kinds(folder: Path) -> list[str]:
    """What the newest version can name a defect."""
    model, classifier = _named_by(folder)
    return Recipe(model=model, classifier=classifier).kinds


def continued(method: Method, folder: Path, pitch: Pitch) -> tuple[Method, list[str]]:
    """With what the newest version had from labels, unless the method replaces it; and notes."""
    (model, classifier), training, notes = _named_by(folder), method.training, []
    if classifier and not method.classifier:
        method = replace(method, classifier=classifier, scoring=model.scoring)
        notes.append("The last version's classifier and scoring are kept.")
    if not (model.network and model.network.kinds):
        return method, notes
    if training.labelled or not training.steps:
        notes.append(
            "What the last version learnt from labels is not kept. To keep it, teach again with "
            "--labelled for each folder of labels, old and new."
        )
    elif difference := Recipe(printable(folder), model).other_pitch(pitch):
        raise InputError(f"{difference}. Give --labelled at this scale, or use a new folder.")
    else:
        method = replace(method, training=replace(training, kept=model.network))
        notes.append("The last version's learned detector is kept.")
    return method, notes


def _named_by(folder: Path) -> tuple[Model, Classifier | None]:
    """The newest version, if it names kinds. Otherwise, an untaught model."""
    newest, labelled = folder / f"v{max(version_numbers(folder), default=0)}", False
    with suppress(InputError):  # a damaged version is mended by teaching again
        labelled = any(key[3] == LABELLED for key, _ in _read_model(newest)[0].norms)
    return _load_version(newest) if labelled or (newest / _CLASSIFIER).exists() else (Model(), None)


def _read_model(folder: Path) -> tuple[StoredModel, dict[str, Any]]:
    """Also its detectors' arrays, if it is of a format that has no file for them."""
    arrays: dict[str, Any] = {}
    try:
        values = json.loads((folder / _MODEL).read_bytes())
        if values["format"] == 1:
            values, arrays = from_format_1(values)
        if values["format"] == 2:
            values = from_format_2(values)
        if values["format"] > FORMAT or set(values["detectors"]) - _DETECTORS.keys():
            raise InputError(f"{folder} is from a newer release. Upgrade, or teach it again.")
        return StoredModel.model_validate(values), arrays
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise _damaged(folder, error) from error


def _damaged(folder: Path, why: object) -> InputError:
    return InputError(f"{folder} is damaged ({why}). Restore it from a copy, or teach it again.")


def _load_version(folder: Path) -> tuple[Model, Classifier | None]:
    stored, arrays = _read_model(folder)
    try:
        if (folder / _SUMS).read_text("utf-8") != _sums(folder):
            raise ValueError("its files do not match their checksums")
        if not arrays:
            with np.load(folder / _ARRAYS) as file:
                arrays = dict(file)
    except (OSError, ValueError) as error:
        raise _damaged(folder, error) from error
    template, pitch = None, Pitch(*stored.mm_per_px)
    if stored.print_layout:
        # Copies are writable, as a newly taught template is, so kernels compile only once.
        picture, tolerance = (read_grey(folder / name).copy() for name in (_PICTURE, _TOLERANCE))
        template = Template(picture, tolerance, stored.print_layout, pitch)
    classifier = load_model(folder / _CLASSIFIER) if (folder / _CLASSIFIER).exists() else None
    states: dict[str, dict[str, Any]] = defaultdict(dict)
    for key, array in arrays.items():
        name, _, field = key.partition(".")
        states[name][field] = array if array.ndim else array.item()
    norms = {ChannelId(_DETECTORS[key[0]], *key[1:]): norm for key, norm in stored.norms}
    model = Model(
        stored.scoring,
        tuple(_DETECTORS[name].restored(states[name], classifier) for name in stored.detectors),
        Norms(norms, stored.threshold, stored.threshold_area_px, stored.tail_sigmas),
        pitch,
        template,
        stored.whole_boards,
        stored.edge_blur_px,
    )
    return model, classifier


def _sums(folder: Path) -> str:
    lines = []
    for name in (_MODEL, _PICTURE, _TOLERANCE, _CLASSIFIER, _ARRAYS):
        if (folder / name).exists():
            data = (folder / name).read_bytes()
            if name == _MODEL:  # Git on Windows changes line ends
                data = data.replace(b"\r\n", b"\n")
            lines.append(f"{hashlib.sha256(data).hexdigest()}  {name}\n")
    return "".join(lines)


def _name(folder: Path, version: int) -> str:
    return f"{printable(Path(folder.resolve().name))}@{version}"
