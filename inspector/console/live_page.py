"""The live page."""

from datetime import UTC, datetime

from fastapi import APIRouter, Request
from fastapi.responses import Response

from inspector.console.backend import Backend, TheBackend
from inspector.protocol.messages import Verdict
from inspector.recipes.catalogue import catalogue
from inspector.recipes.reviews import is_unreviewed
from inspector.records.journal.reader import Search
from inspector.records.reports.quality import quality
from inspector.runtime.errors import LineError
from inspector.vision.cutting.yields import CutYield

router = APIRouter(include_in_schema=False)

_TILES = 8


@router.get("/")
def live(request: Request, backend: TheBackend) -> Response:
    try:
        stored = backend.reader.search(Search(), _TILES)
        period = backend.calendar.shift()
        shift = quality(backend.reader, backend.calendar, period)
        rejects = backend.reader.search(Search(start=period.start, verdict="reject"), 1)
    except LineError:  # the line's own alarm says so, and its verdicts still come
        stored, shift, rejects = [], None, []
    recent, status = _newest_first(backend, stored), backend.line.status
    board = recent[0] if recent else None
    # Whoever hears the gate and looks up finds the next board there already.
    reject = rejects[0] if rejects and board and not board.defects and not board.fault else None
    # A board keeps its tile, so that no link moves from under a finger.
    tiles = {each.board_id % _TILES: each for each in reversed(recent[:_TILES])}
    return backend.page(
        request,
        "live.html",
        board=board,
        pictures=board and backend.pictures(board),
        cut=board and CutYield.of(board),
        reject=reject and backend.pictures(reject),
        age_s=board and (datetime.now(UTC) - datetime.fromisoformat(board.time)).total_seconds(),
        tiles=[tiles.get(at) for at in range(_TILES)],
        shift=shift,
        status=status,
        unreviewed=_unreviewed(backend) if status and status.unreviewed else [],
        silent_s=backend.line.silent_s,
    )


def _unreviewed(backend: Backend) -> list[str]:
    known = catalogue(backend.settings)
    return [at for at in backend.line.running_versions if at in known and is_unreviewed(known[at])]


def _newest_first(backend: Backend, stored: list[Verdict]) -> list[Verdict]:
    """Not by time, which can step. IDs only rise, unless the line was given new records."""
    heard = backend.line.recent
    by_id = {board.board_id: board for board in (*stored, *heard)}
    boots = {board.boot_id for board in (*stored, *heard[:1])}
    return sorted(by_id.values(), key=lambda at: (at.boot_id in boots, at.board_id), reverse=True)
