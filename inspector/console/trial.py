"""The heavy part of a draft, in a process that gets only the time that the line leaves."""

import logging
import os
from collections import defaultdict
from contextlib import suppress
from itertools import chain, islice, zip_longest
from pathlib import Path

from inspector.config import Settings
from inspector.console.draft_teaching import teach_draft
from inspector.console.drafts import Draft, Drafts, OwnBoards
from inspector.recipes.catalogue import folder_for
from inspector.recipes.kept_boards import kept_samples
from inspector.recipes.storage import load_line_recipe
from inspector.records.replay import archived, judged, marked_boards, replay
from inspector.runtime.errors import InputError
from inspector.vision.pipeline import Inspector

REPLAYED = 40  # besides the marked boards
_LEAST_GOOD = 5
_OTHER_DECOR = "wrong_decor", "wrong_tone"


def try_draft(settings: Settings, number: int, training_steps: int | None) -> None:
    """A process's main function."""
    os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    logging.disable(logging.WARNING)
    work_on(settings, number, training_steps)


def work_on(settings: Settings, number: int, training_steps: int | None) -> None:
    drafts = Drafts(Path(settings.records.folder))
    draft = drafts.get(number)
    try:
        if draft.teaches:
            draft = teach_draft(settings, drafts, draft, training_steps)
        if draft.state == "working":
            _compare(settings, drafts, draft)
    except (InputError, OSError) as error:
        drafts.put(draft, state="failed", progress=str(error))


def trial_boards(records: Path, recipe: str) -> list[int]:
    """Its marked boards, then by turns its latest clean, flawed and rejected ones, so that no run
    of one sort fills the trial. Boards of another decor say nothing about this one's recipe.
    """
    by_sort = defaultdict(list)
    for board in archived(records, recipe):
        if board.cause not in _OTHER_DECOR:
            by_sort[board.verdict, board.verdict == "accept" and not board.defects].append(
                board.board_id
            )
        if sum(len(some) >= REPLAYED for some in by_sort.values()) == 3:
            break
    by_turns = (each for each in chain(*zip_longest(*by_sort.values())) if each is not None)
    return [*marked_boards(records, recipe), *sorted(islice(by_turns, REPLAYED), reverse=True)]


def _compare(settings: Settings, drafts: Drafts, draft: Draft) -> None:
    pitch, folder = settings.image.pitch, folder_for(settings, draft.recipe)
    changed = Inspector(pitch, recipe=load_line_recipe(drafts.recipe(draft.number), pitch))
    in_force = None
    with suppress(InputError):  # it is new, or is being rolled back because it is broken
        in_force = Inspector(pitch, recipe=load_line_recipe(folder, pitch))
    collected = (each.board_id for each in draft.collected)
    board_ids = list(dict.fromkeys([*trial_boards(drafts.records, draft.recipe), *collected]))
    replayed = []
    for board in replay(drafts.records, board_ids, changed, in_force, draft.recipe):
        if isinstance(board, InputError):
            raise InputError(f"A stored board cannot be read; delete its file. {board}")
        replayed.append(board)
        progress = f"Trying it on stored boards: {len(replayed)} of {len(board_ids)}"
        drafts.put(draft, progress=progress)
    has_few_good = sum(board.was == "accept" for board in replayed) < _LEAST_GOOD
    drafts.put(
        draft,
        state="ready",
        progress="",
        compared_with=in_force.recipe.name if in_force else "",
        replayed=tuple(replayed),
        own_boards=_own_boards(folder, in_force, changed) if in_force and has_few_good else None,
    )


def _own_boards(folder: Path, in_force: Inspector, changed: Inspector) -> OwnBoards | None:
    if not (images := [sample.read() for sample in kept_samples(folder)[:_LEAST_GOOD]]):
        return None
    before, after = (
        sum(judged({"top": image}, inspector).verdict == "accept" for image in images)
        for inspector in (in_force, changed)
    )
    return OwnBoards(boards=len(images), accepted_before=before, accepted=after)
