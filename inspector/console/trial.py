"""The heavy part of a draft, in a process that gets only the time that the line leaves."""

import logging
import os
import shutil
from functools import partial
from pathlib import Path

from inspector.config import Settings
from inspector.console.drafts import Draft, Drafts
from inspector.recipes.catalogue import folder_for
from inspector.recipes.storage import (
    RULES,
    continued,
    existing_rules,
    load_line_recipe,
    save_recipe,
)
from inspector.records.journal.reader import Reader
from inspector.records.replay import Replayed, replay, stored_boards
from inspector.runtime.errors import InputError
from inspector.runtime.files import write_whole
from inspector.runtime.images import read_grey
from inspector.teaching.good_boards import Method, teach
from inspector.teaching.network.training import DEFAULT_STEPS, Training
from inspector.teaching.samples import Sample
from inspector.vision.pipeline import Inspector

REPLAYED = 40  # besides the corrected boards


def try_draft(settings: Settings, number: int) -> None:
    """A process's main function."""
    os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    logging.disable(logging.WARNING)
    drafts = Drafts(Path(settings.records.folder))
    draft = drafts.get(number)
    try:
        if draft.wanted:
            draft = _teach(settings, drafts, draft)
        drafts.put(draft, state="ready", progress="", replayed=_replay(settings, drafts, draft))
    except (InputError, OSError) as error:
        drafts.put(draft, state="failed", progress=str(error))


def _teach(settings: Settings, drafts: Drafts, draft: Draft) -> Draft:
    files = {
        f"board {each.board_id}": drafts.board(draft.number, each.board_id, "png")
        for each in draft.collected
        if each.used
    }
    samples = [Sample(name, partial(read_grey, file)) for name, file in files.items()]
    folder, target = folder_for(settings, draft.recipe), drafts.recipe(draft.number)
    method, _ = continued(Method(training=Training(DEFAULT_STEPS)), folder, settings.image.pitch)

    def progress(text: str, share: float | None) -> None:
        drafts.put(draft, progress=text if share is None else f"{text}: {share:.0%}")

    rules = existing_rules(folder)
    teaching = teach(samples, settings.image.pitch, progress=progress, method=method, rules=rules)
    shutil.rmtree(target, ignore_errors=True)
    target.mkdir()
    if (folder / RULES).exists():
        write_whole(target / RULES, (folder / RULES).read_bytes())
    save_recipe(teaching, target, method.classifier)
    collected = tuple(
        each.model_copy(update={"left_out": teaching.left_out.get(f"board {each.board_id}", "")})
        if each.used
        else each
        for each in draft.collected
    )
    what = f"Taught from {teaching.boards} boards"
    return drafts.put(
        draft, what=what, collected=collected, lesson=(*teaching.summary(), *teaching.warnings)
    )


def _replay(settings: Settings, drafts: Drafts, draft: Draft) -> tuple[Replayed, ...]:
    recipe = load_line_recipe(drafts.recipe(draft.number), settings.image.pitch)
    taught_on = map(Reader(drafts.records).board, (each.board_id for each in draft.collected))
    boards = [*stored_boards(drafts.records, draft.recipe, REPLAYED), *filter(None, taught_on)]
    # A recipe that has judged nothing yet is tried on whatever the line has run lately.
    boards = boards or stored_boards(drafts.records, None, REPLAYED)
    boards = list({board.board_id: board for board in boards}.values())
    replayed = []
    for board in replay(drafts.records, boards, Inspector(settings.image.pitch, recipe=recipe)):
        if isinstance(board, InputError):
            raise InputError(f"A stored board cannot be read; delete its file. {board}")
        replayed.append(board)
        drafts.put(draft, progress=f"Trying it on stored boards: {len(replayed)} of {len(boards)}")
    return tuple(replayed)
