"""People's marks, one at a time, and in the words that are already in use."""

import threading
from contextlib import suppress
from pathlib import Path

from inspector.config import Settings
from inspector.protocol.messages import Verdict
from inspector.recipes.catalogue import catalogue
from inspector.recipes.storage import recipe_kinds
from inspector.records.corrections import Corrections
from inspector.records.journal.reader import Reader
from inspector.records.journal.tallies import recipe_name
from inspector.records.marks import Claim, Correction
from inspector.runtime.errors import InputError
from inspector.vision.classification.classifier import UNKNOWN

_NO_KINDS = {UNKNOWN, "wrong_decor", "wrong_tone", "displaced"}


class Marking:
    def __init__(self, settings: Settings) -> None:
        self._settings, records = settings, Path(settings.records.folder)
        self._corrections, self._reader = Corrections(records), Reader(records)
        self._lock = threading.RLock()
        self._marked_kinds: set[str] | None = None  # reading them takes every correction's file

    def kinds(self, board: Verdict) -> list[str]:
        """Those that the line has reported, that the board's recipe names, or that marks have."""
        with self._lock:
            if self._marked_kinds is None:
                self._marked_kinds = self._corrections.kinds()
            kinds = {*self._marked_kinds, *self._reader.kinds()}
        if folder := catalogue(self._settings).get(recipe_name(board.recipe)):
            with suppress(InputError):  # its own page says that it is damaged
                kinds.update(recipe_kinds(folder))
        return sorted(kinds - _NO_KINDS, key=str.casefold)

    def add(self, board: Verdict, claim: Claim, user: str) -> Correction:
        """A kind keeps the spelling that is in use, or a limit on it would not hold for both."""
        same = (kind for kind in self.kinds(board) if _plain(kind) == _plain(claim.kind))
        claim = claim.model_copy(update={"kind": next(same, claim.kind)})
        with self._lock:
            had_marks = bool(self._corrections.of(board.board_id).marks)
            correction = self._corrections.add(board, claim, user)
            if had_marks or self._marked_kinds is None:  # it may have replaced a kind's last mark
                self._marked_kinds = None
            else:
                self._marked_kinds |= {mark.kind for mark in correction.marks if mark.kind}
        return correction

    def delete(self, board_id: int, mark_id: str) -> Correction:
        with self._lock:
            self._marked_kinds = None
            return self._corrections.delete(board_id, mark_id)


def _plain(kind: str) -> str:
    return " ".join(kind.replace("_", " ").casefold().split())
