"""The history, and a board with its pictures."""

from collections import Counter
from pathlib import Path
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.responses import FileResponse, Response

from inspector.console.backend import Backend, Number, TheBackend
from inspector.console.queries import AskedSearch
from inspector.protocol.messages import Face, Verdict
from inspector.records.corrections import FACES, is_whole
from inspector.records.journal.tallies import recipe_name
from inspector.records.learning_boards import as_judged, is_to_look_over, may_release, release_of
from inspector.records.marks import Correction
from inspector.records.previews import crop_path, foremost, preview_path
from inspector.vision.cutting.yields import CutYield
from inspector.vision.grading.rules import SHAPES

router = APIRouter(include_in_schema=False)

_PAGE = 50
LISTED, _MOST_LISTED = 20, 2000


def picture(path: Path | None) -> Response:
    if path is None or not path.is_file():
        raise HTTPException(404, "This picture was not kept, or has made room for newer ones.")
    return FileResponse(path, headers={"Cache-Control": "private, no-cache"})


@router.get("/history")
def history(request: Request, backend: TheBackend, search: AskedSearch) -> Response:
    boards = backend.reader.search(search, _PAGE + 1)
    older = (
        boards[_PAGE:] and request.url.include_query_params(before=boards[_PAGE - 1].board_id).query
    )
    return backend.page(
        request,
        "history.html",
        boards=boards[:_PAGE],
        kinds_of=backend.reader.kinds_of(board.board_id for board in boards),
        older=older,
        asked=request.query_params,
        recipes=backend.reader.recipes(),
        kinds=backend.reader.kinds(),
    )


@router.get("/boards/{board_id}")
def board(
    request: Request,
    backend: TheBackend,
    board_id: Number,
    kind: str = "",
    most: Annotated[int, Query(ge=1, le=_MOST_LISTED)] = LISTED,
) -> Response:
    return board_page(request, backend, board_id, kind, most)


def board_page(
    request: Request,
    backend: Backend,
    board_id: int,
    kind: str,
    most: int,
    error: str = "",
    typed: dict[str, str] | None = None,
) -> Response:
    passed = backend.board(board_id)
    board, correction = as_judged(backend.reader, passed), backend.corrections.of(board_id)
    counts = Counter(defect.kind for defect in board.defects)
    kind = kind if kind in counts else ""
    listed = _listed(board, correction, kind, most)
    has_more = len(listed) < counts.get(kind, len(board.defects)) and most < _MOST_LISTED
    mapped = tuple(face for face in FACES if board.width_mm and _map_png(backend, board_id, face))
    return backend.page(
        request,
        "board.html",
        400 if error else 200,
        board=board,
        passed=passed,
        recipe=recipe_name(board.recipe),
        release=release_of(backend.records, board_id),
        may_release=may_release(board, correction),
        to_look_over=is_to_look_over(board),
        is_whole=is_whole(board),
        pictures=backend.pictures(board, mapped),
        deliveries=backend.reader.deliveries(board_id),
        cut=CutYield.of(board),
        counts=counts,
        kind=kind,
        listed=listed,
        view=view_query(kind, most),
        more=has_more and view_query(kind, min(most * 5, _MOST_LISTED)),
        correction=correction,
        kinds=backend.marking.kinds(board),
        shapes=SHAPES,
        error=error,
        typed=typed or {},
    )


def view_query(kind: str, most: int) -> str:
    """Which of its defects a board's page lists."""
    asked = {"kind": kind, "most": most if most != LISTED else ""}
    query = urlencode({key: value for key, value in asked.items() if value})
    return f"?{query}" if query else ""


def _listed(board: Verdict, correction: Correction, kind: str, most: int) -> list[int]:
    if kind:
        return [at for at, defect in enumerate(board.defects) if defect.kind == kind][:most]
    return sorted({*foremost(board.defects, most), *correction.by_defect})


def _map_png(backend: Backend, board_id: int, face: Face) -> bytes:
    reader = backend.reader
    return reader.judgement_map_png(board_id, face) or reader.map_png(board_id, face)


@router.get("/boards/{board_id}/image.png")
def image(backend: TheBackend, board_id: Number, face: Face = "top") -> Response:
    return picture(backend.corrections.image(board_id, face))


@router.get("/boards/{board_id}/image.jpg")
def lossy_image(backend: TheBackend, board_id: Number, face: Face = "top") -> Response:
    return picture(backend.corrections.best_image(board_id, face))


@router.get("/boards/{board_id}/preview.jpg")
def preview(backend: TheBackend, board_id: Number, face: Face = "top") -> Response:
    return picture(preview_path(backend.records, board_id, face))


@router.get("/boards/{board_id}/crops/{number}.jpg")
def crop(backend: TheBackend, board_id: Number, number: Number) -> Response:
    return picture(crop_path(backend.records, board_id, number))


@router.get("/boards/{board_id}/map.png")
def defect_map(backend: TheBackend, board_id: Number, face: Face = "top") -> Response:
    png = _map_png(backend, board_id, face)
    return Response(png, media_type="image/png") if png else picture(None)
