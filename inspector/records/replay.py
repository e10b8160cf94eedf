"""Judge stored boards again, by another recipe."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Literal

from inspector.protocol.messages import Message, Verdict
from inspector.records.archive import archived_boards
from inspector.records.corrections import Corrections
from inspector.records.journal.reader import Reader
from inspector.records.journal.tallies import recipe_name
from inspector.runtime.errors import InputError
from inspector.runtime.images import read_grey
from inspector.runtime.processes import in_parallel
from inspector.runtime.workers import ALONE
from inspector.vision.pipeline import Inspector


class Replayed(Message):
    board_id: int
    was_recipe: str
    was: Literal["accept", "reject"]
    was_reason: str
    verdict: Literal["accept", "reject"]
    reason: str
    score: float
    flipped: bool
    corrected: Literal["good", "bad"] | None  # what a person said of the board

    @property
    def against_correction(self) -> bool:
        return self.corrected == ("bad" if self.verdict == "accept" else "good")


def stored_boards(records: Path, recipe: str | None, most: int | None) -> list[Verdict]:
    """The corrected boards that this recipe judged, then its latest others. None means any, or all.

    A faulted board is left out: its image may not be whole.
    """
    reader, corrections = Reader(records), Corrections(records)
    corrected = corrections.board_ids()
    archived = sorted(set(archived_boards(records)) - set(corrected), reverse=True)

    def fitting(board_ids: list[int]) -> Iterator[Verdict]:
        for verdict in filter(None, map(reader.board, filter(corrections.image, board_ids))):
            if verdict.fault is None and recipe in (None, recipe_name(verdict.recipe)):
                yield verdict.model_copy(update={"defects": ()})

    return [*fitting(corrected), *islice(fitting(archived), most)]


def replay(
    records: Path, boards: Sequence[Verdict], inspector: Inspector
) -> Iterator[Replayed | InputError]:
    corrections, alone = Corrections(records), replace(inspector, workers=ALONE)

    def judge(was: Verdict) -> Replayed | InputError | None:
        try:
            if (image := corrections.image(was.board_id)) is None:
                return None  # the archive has let it go meanwhile
            now = alone.inspect(read_grey(image), whole_in_view=True).result
        except InputError as error:
            return error if corrections.image(was.board_id) else None
        is_good = corrections.of(was.board_id).is_good
        return Replayed(
            board_id=was.board_id,
            was_recipe=was.recipe,
            was=was.verdict,
            was_reason=was.reason,
            verdict=now.verdict,
            reason=now.reason,
            score=now.score,
            flipped=now.verdict != was.verdict,
            corrected=None if is_good is None else "good" if is_good else "bad",
        )

    return filter(None, in_parallel(judge, boards, inspector.workers.count))
