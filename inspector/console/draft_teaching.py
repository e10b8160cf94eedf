"""Teach a draft's recipe: from collected boards, and to improve one, from its own and its marks."""

import hashlib
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from inspector.config import Pitch, Settings
from inspector.console.drafts import Collected, Draft, Drafts
from inspector.recipes.catalogue import folder_for
from inspector.recipes.kept_boards import kept_samples
from inspector.recipes.kept_labels import with_kept_labels
from inspector.recipes.more_boards import boards_to_join
from inspector.recipes.storage import (
    RULES,
    continued,
    existing_rules,
    newest_model,
    recipe_kinds,
    save_recipe,
)
from inspector.recipes.taught_rules import sizes_added
from inspector.records.corrections import Corrections, faces_judged_by
from inspector.records.replay import archived
from inspector.records.training_set import MarkedImage, recipes_images, write_folder
from inspector.runtime.errors import InputError
from inspector.runtime.files import write_whole
from inspector.runtime.images import read_grey
from inspector.teaching.good_boards import Method, Teaching, teach
from inspector.teaching.labelled.folder import LabelledFolder, read_labelled
from inspector.teaching.network.training import DEFAULT_STEPS, Training
from inspector.teaching.samples import Sample
from inspector.teaching.screening import TooFewBoards

MOST_BOARDS = 200
_MOST_MARKED = 500  # the newest
_STAND_INS = 20


@dataclass
class _Material:
    own: list[Sample] = field(default_factory=list)
    marked_good: list[Sample] = field(default_factory=list)
    labelled: LabelledFolder | None = None
    notes: list[str] = field(default_factory=list)


def teach_draft(settings: Settings, drafts: Drafts, draft: Draft, steps: int | None) -> Draft:
    """It comes back still working, or failed, or collecting if more boards would do."""
    folder, target = folder_for(settings, draft.recipe), drafts.recipe(draft.number)
    shutil.rmtree(target, ignore_errors=True)
    target.mkdir(parents=True)
    material = _to_improve(folder, drafts, draft) if draft.improves else _Material()
    collected = [
        _sample(each.board_id, drafts.board(draft.number, each.board_id, "png"))
        for each in draft.collected
        if each.used
    ]
    if not draft.improves:
        material.own = _numbered(boards_to_join(collected, folder, settings.image.pitch, False))
        if material.own:
            material.notes.append(f"{len(material.own)} boards of the last version were used too.")
    samples = [*material.own, *collected, *material.marked_good]
    training = Training(DEFAULT_STEPS if steps is None else steps, material.labelled)
    method = _method(training, folder, settings.image.pitch, material.notes)

    def progress(text: str, share: float | None) -> None:
        drafts.put(draft, progress=text if share is None else f"{text}: {share:.0%}")

    if rules := existing_rules(folder):
        rules.check_kinds(method.kinds, f"The rules of {draft.recipe}")
        write_whole(target / RULES, (folder / RULES).read_bytes())
    before = newest_model(folder) if draft.improves else None
    asked: dict[str, Any] = {"false_rejects": before.false_rejects_asked} if before else {}
    try:
        teaching = teach(
            samples, settings.image.pitch, progress=progress, method=method, rules=rules, **asked
        )
    except InputError as error:
        return _not_taught(drafts, draft, error, len(samples))
    draft = draft.model_copy(update={"collected": _screened(draft, teaching.left_out)})
    if teaching.refusal:
        return _not_taught(drafts, draft, InputError(teaching.refusal), len(samples))
    # Marked boards are not kept with the recipe, so that deleting a mark undoes it.
    marked = {each.name for each in material.marked_good}
    if marked & teaching.left_out.keys():
        material.notes.append(
            "A board that is marked as good was left out, since learning it would hide real "
            "defects. To let such boards pass, loosen a limit in the rules, or ignore a zone."
        )
    save_recipe(teaching, target, method.classifier, unkept=marked)
    return drafts.put(
        draft,
        what=_what(draft, teaching, material),
        lesson=(
            *_lesson(teaching, {each.name for each in collected}),
            *material.notes,
            *sizes_added(rules, existing_rules(target)),
        ),
        self_test=tuple(line.strip() for line in teaching.self_test.sentences()[1:]),
        self_test_before=tuple(before.can_see) if before else (),
    )


def _name(board_id: int | str) -> str:
    return f"board {board_id}"


def _sample(board_id: int | str, image: Path) -> Sample:
    return Sample(_name(board_id), partial(read_grey, image))


def _to_improve(folder: Path, drafts: Drafts, draft: Draft) -> _Material:
    marked = recipes_images(Corrections(drafts.records), draft.recipe)[:_MOST_MARKED]
    material = _Material(
        marked_good=[_sample(each.path.stem, each.path) for each in marked if not each.labels]
    )
    material.own = _unmarked(_numbered(kept_samples(folder)), marked)
    if not material.own:
        material.own = _stand_ins(drafts, draft)
        material.notes.append(
            "This recipe had kept no boards of its own, so its latest clean ones stood in."
        )
    if any(each.shows_a_defect for each in marked):
        shutil.rmtree(place := drafts.work(draft.number) / "marked", ignore_errors=True)
        write_folder(marked, place)
        material.labelled = with_kept_labels(folder, read_labelled(place))
        material.notes += material.labelled.notes
    return material


def _unmarked(own: list[Sample], marked: list[MarkedImage]) -> list[Sample]:
    """A board that the recipe was taught from may since have proved to be no good one."""

    def digest(sample: Sample) -> bytes:
        return hashlib.sha256(sample.read().data).digest()

    digests = {digest(_sample(each.board_id, each.path)) for each in marked}
    return [sample for sample in own if not digests or digest(sample) not in digests]


def _numbered(own: list[Sample]) -> list[Sample]:
    """In place of their files' names. "Board 3" would be taken for an ID."""
    return [Sample(f"kept image {number}", sample.read) for number, sample in enumerate(own, 1)]


def _stand_ins(drafts: Drafts, draft: Draft) -> list[Sample]:
    corrections, samples = Corrections(drafts.records), list[Sample]()
    for board in archived(drafts.records, draft.recipe):
        image = corrections.image(board.board_id, faces_judged_by(board, draft.recipe)[0])
        if image and board.verdict == "accept" and not board.defects:
            if not (kept := drafts.board(draft.number, board.board_id, "png")).exists():
                kept.hardlink_to(image)
            samples.append(_sample(board.board_id, kept))
        if len(samples) == _STAND_INS:
            break
    return samples


def _method(training: Training, folder: Path, pitch: Pitch, notes: list[str]) -> Method:
    """Adds to `notes`."""
    method, _ = continued(Method(training=training), folder, pitch)
    if training.labelled and method.classifier:
        notes.append("Its classifier still names the defects. Only `train` gives that new kinds.")
    if lost := [kind for kind in recipe_kinds(folder) if kind not in method.kinds]:
        notes.append(f"It no longer names {', '.join(lost)}: no mark or kept label shows that.")
    return method


def _not_taught(drafts: Drafts, draft: Draft, error: InputError, boards: int) -> Draft:
    """The boards that the error names are unticked."""
    if isinstance(error, TooFewBoards) and draft.wanted:
        wanted = len(draft.collected) + max(error.needed - boards, 1)
        if wanted <= MOST_BOARDS and all(each.used for each in draft.collected):
            lesson = (f"This decor needs {wanted} boards, so more are being collected.",)
            return drafts.put(draft, state="collecting", wanted=wanted, lesson=lesson)
    named = dict.fromkeys(re.findall(r"\bboard \d+\b", str(error)), "it may have a defect")
    named |= dict(re.findall(r"^(board \d+): (.+)$", str(error), re.MULTILINE))
    earlier = {_name(each.board_id): each.left_out for each in draft.collected if each.left_out}
    collected = _screened(draft, named | earlier)
    return drafts.put(draft, state="failed", progress=str(error), collected=collected)


def _screened(draft: Draft, left_out: Mapping[str, str]) -> tuple[Collected, ...]:
    return tuple(
        each.model_copy(update={"left_out": left_out.get(_name(each.board_id), "")})
        if each.used
        else each
        for each in draft.collected
    )


def _what(draft: Draft, teaching: Teaching, material: _Material) -> str:
    if not draft.improves:
        return f"Taught from {teaching.boards} boards"
    kinds = f" and labels of {', '.join(material.labelled.kinds)}" if material.labelled else ""
    return f"Improved from {teaching.boards} good boards{kinds}"


def _lesson(teaching: Teaching, pictured: set[str]) -> list[str]:
    """The `pictured` boards say on the page why they were left out."""
    self_test = teaching.self_test.sentences()
    return [
        *(line for line in teaching.summary() if line not in self_test),
        *teaching.warnings,
        *(f"Left out {at}: {why}." for at, why in teaching.left_out.items() if at not in pictured),
        *(f"Not used: {problem}" for problem in teaching.unreadable),
    ]
