"""The live page, the history, and a board with its pictures and corrections."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import FileResponse, RedirectResponse, Response, StreamingResponse
from pydantic import ValidationError

from inspector.console.backend import Backend, Number, OwnForm, TheBackend
from inspector.console.queries import AskedSearch
from inspector.protocol.messages import Verdict
from inspector.records.corrections import Claim
from inspector.records.journal.reader import Search
from inspector.records.previews import crop_path, preview_path
from inspector.records.reports.quality import quality
from inspector.runtime.errors import InputError, LineError

router = APIRouter(include_in_schema=False)

_RECENT, _PAGE = 8, 50


def picture(path: Path | None) -> Response:
    if path is None or not path.is_file():
        raise HTTPException(404, "This picture was not kept, or has made room for newer ones.")
    return FileResponse(path, headers={"Cache-Control": "private, no-cache"})


def _pictures(backend: Backend, board: Verdict | None) -> dict[str, bool]:
    return {
        "has_preview": board is not None and preview_path(backend.records, board.board_id).exists(),
        "has_image": board is not None and backend.corrections.image(board.board_id) is not None,
    }


def _live(backend: Backend) -> dict[str, Any]:
    try:
        stored = backend.reader.search(Search(), _RECENT)
        period = backend.calendar.shift()
        shift = quality(backend.reader, backend.calendar, period)
        rejects = backend.reader.search(Search(start=period.start, verdict="reject"), 1)
    except LineError:  # the line's own alarm says so, and its verdicts still come
        stored, shift, rejects = [], None, []
    by_id = {board.board_id: board for board in (*stored, *backend.line.recent)}
    # Not by time, which can step. IDs only rise, unless the line was given new records.
    boots = {board.boot_id for board in (*stored, *backend.line.recent[:1])}
    recent = sorted(by_id.values(), key=lambda board: (board.boot_id in boots, board.board_id))
    recent = recent[::-1][:_RECENT]
    board = recent[0] if recent else None
    # Whoever hears the gate and looks up finds the next board there already.
    reject = rejects[0] if rejects and board and not board.defects and not board.fault else None
    return _pictures(backend, board) | {
        "reject": reject,
        "reject_has_preview": _pictures(backend, reject)["has_preview"],
        "board": board,
        "age_s": board and (datetime.now(UTC) - datetime.fromisoformat(board.time)).total_seconds(),
        "recent": recent,
        "shift": shift,
        "status": backend.line.status,
        "silent_s": backend.line.silent_s,
    }


@router.get("/")
def live(request: Request, backend: TheBackend) -> Response:
    return backend.page(request, "live.html", **_live(backend))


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
        older=older,
        asked=request.query_params,
        recipes=backend.reader.recipes(),
        kinds=backend.reader.kinds(),
    )


@router.get("/boards/{board_id}")
def board(request: Request, backend: TheBackend, board_id: Number) -> Response:
    verdict = backend.board(board_id)
    return backend.page(
        request,
        "board.html",
        board=verdict,
        has_map=bool(backend.reader.map_png(board_id)),
        deliveries=backend.reader.deliveries(board_id),
        correction=backend.corrections.of(board_id),
        kinds=backend.reader.kinds(),
        **_pictures(backend, verdict),
    )


@router.get("/boards/{board_id}/image.png")
def image(backend: TheBackend, board_id: Number) -> Response:
    return picture(backend.corrections.image(board_id))


@router.get("/boards/{board_id}/preview.jpg")
def preview(backend: TheBackend, board_id: Number) -> Response:
    return picture(preview_path(backend.records, board_id))


@router.get("/boards/{board_id}/crops/{number}.jpg")
def crop(backend: TheBackend, board_id: Number, number: Number) -> Response:
    return picture(crop_path(backend.records, board_id, number))


@router.get("/boards/{board_id}/map.png")
def defect_map(backend: TheBackend, board_id: Number) -> Response:
    png = backend.reader.map_png(board_id)
    return Response(png, media_type="image/png") if png else picture(None)


@router.post("/boards/{board_id}/corrections")
def correct(request: Request, backend: TheBackend, board_id: Number, form: OwnForm) -> Response:
    if form.get("mistake") == "withdraw":
        with backend.correcting:
            backend.corrections.withdraw(board_id)
    else:
        box = form["box_px"].split(",") if form.get("box_px") else None
        fields = {"kind": form.get("kind", "").strip(), "defect": form.get("defect"), "box_px": box}
        try:
            claim = Claim.model_validate(fields | {"mistake": form.get("mistake")})
        except ValidationError:
            raise InputError("Name the kind with up to 40 letters, digits and spaces.") from None
        backend.correct(request, board_id, claim)
    return RedirectResponse(f"/boards/{board_id}#corrections", 303)


@router.get("/corrections")
def corrections(request: Request, backend: TheBackend) -> Response:
    board_ids = backend.corrections.board_ids()
    shown = [(backend.corrections.of(at), backend.corrections.image(at)) for at in board_ids[:100]]
    return backend.page(request, "corrections.html", corrections=shown, count=len(board_ids))


@router.get("/corrections.zip")
def export(backend: TheBackend) -> Response:
    headers = {"Content-Disposition": 'attachment; filename="corrections.zip"'}
    return StreamingResponse(backend.corrections.export(), 200, headers, "application/zip")
