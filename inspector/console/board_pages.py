"""The live page, the history, and a board with its pictures and corrections."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import FileResponse, RedirectResponse, Response, StreamingResponse
from pydantic import ValidationError

from inspector.console.backend import Number, OwnForm, Site, TheSite
from inspector.console.queries import AskedSearch
from inspector.protocol.messages import Verdict
from inspector.records.corrections import Claim
from inspector.records.journal.reader import Search
from inspector.records.previews import preview_path
from inspector.records.reports.quality import quality
from inspector.runtime.errors import InputError, LineError

router = APIRouter(include_in_schema=False)

_RECENT, _PAGE = 8, 50


def picture(path: Path | None) -> Response:
    if path is None or not path.is_file():
        raise HTTPException(404, "This picture was not kept, or has made room for newer ones.")
    return FileResponse(path, headers={"Cache-Control": "private, no-cache"})


def _pictures(site: Site, board: Verdict | None) -> dict[str, bool]:
    return {
        "has_preview": board is not None and preview_path(site.records, board.board_id).exists(),
        "has_image": board is not None and site.corrections.image(board.board_id) is not None,
    }


def _live(site: Site) -> dict[str, Any]:
    try:
        stored = site.reader.search(Search(), _RECENT)
        period = site.calendar.shift()
        shift = quality(site.reader, site.calendar, period)
        rejects = site.reader.search(Search(start=period.start, verdict="reject"), 1)
    except LineError:  # the line's own alarm says so, and its verdicts still come
        stored, shift, rejects = [], None, []
    by_id = {board.board_id: board for board in (*stored, *site.watch.recent)}
    # Not by time, which can step. IDs only rise, unless the line was given new records.
    boots = {board.boot_id for board in (*stored, *site.watch.recent[:1])}
    recent = sorted(by_id.values(), key=lambda board: (board.boot_id in boots, board.board_id))
    recent = recent[::-1][:_RECENT]
    board = recent[0] if recent else None
    # Whoever hears the gate and looks up finds the next board there already.
    reject = rejects[0] if rejects and board and not board.defects and not board.fault else None
    return _pictures(site, board) | {
        "reject": reject,
        "reject_has_preview": _pictures(site, reject)["has_preview"],
        "board": board,
        "age_s": board and (datetime.now(UTC) - datetime.fromisoformat(board.time)).total_seconds(),
        "recent": recent,
        "shift": shift,
        "status": site.watch.status,
        "silent_s": site.watch.silent_s,
    }


@router.get("/")
def live(request: Request, site: TheSite) -> Response:
    return site.page(request, "live.html", **_live(site))


@router.get("/history")
def history(request: Request, site: TheSite, search: AskedSearch) -> Response:
    boards = site.reader.search(search, _PAGE + 1)
    older = (
        boards[_PAGE:] and request.url.include_query_params(before=boards[_PAGE - 1].board_id).query
    )
    return site.page(
        request,
        "history.html",
        boards=boards[:_PAGE],
        older=older,
        asked=request.query_params,
        recipes=site.reader.recipes(),
        kinds=site.reader.kinds(),
    )


@router.get("/boards/{board_id}")
def board(request: Request, site: TheSite, board_id: Number) -> Response:
    verdict = site.board(board_id)
    return site.page(
        request,
        "board.html",
        board=verdict,
        has_map=bool(site.reader.map_png(board_id)),
        deliveries=site.reader.deliveries(board_id),
        correction=site.corrections.of(board_id),
        kinds=site.reader.kinds(),
        **_pictures(site, verdict),
    )


@router.get("/boards/{board_id}/image.png")
def image(site: TheSite, board_id: Number) -> Response:
    return picture(site.corrections.image(board_id))


@router.get("/boards/{board_id}/preview.jpg")
def preview(site: TheSite, board_id: Number) -> Response:
    return picture(preview_path(site.records, board_id))


@router.get("/boards/{board_id}/crops/{number}.jpg")
def crop(site: TheSite, board_id: Number, number: Number) -> Response:
    return picture(preview_path(site.records, board_id, number))


@router.get("/boards/{board_id}/map.png")
def defect_map(site: TheSite, board_id: Number) -> Response:
    png = site.reader.map_png(board_id)
    return Response(png, media_type="image/png") if png else picture(None)


@router.post("/boards/{board_id}/corrections")
def correct(request: Request, site: TheSite, board_id: Number, form: OwnForm) -> Response:
    if form.get("mistake") == "withdraw":
        with site.correcting:
            site.corrections.withdraw(board_id)
    else:
        box = form["box_px"].split(",") if form.get("box_px") else None
        fields = {"kind": form.get("kind", "").strip(), "defect": form.get("defect"), "box_px": box}
        try:
            claim = Claim.model_validate(fields | {"mistake": form.get("mistake")})
        except ValidationError:
            raise InputError("Name the kind with up to 40 letters, digits and spaces.") from None
        site.correct(request, board_id, claim)
    return RedirectResponse(f"/boards/{board_id}#corrections", 303)


@router.get("/corrections")
def corrections(request: Request, site: TheSite) -> Response:
    board_ids = site.corrections.board_ids()
    shown = [(site.corrections.of(at), site.corrections.image(at)) for at in board_ids[:100]]
    return site.page(request, "corrections.html", corrections=shown, count=len(board_ids))


@router.get("/corrections.zip")
def export(site: TheSite) -> Response:
    headers = {"Content-Disposition": 'attachment; filename="corrections.zip"'}
    return StreamingResponse(site.corrections.export(), 200, headers, "application/zip")
