"""A change of recipe: its trial, and the decision on it."""

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import Response

from inspector.console.backend import Backend, Number, OwnForm, TheBackend
from inspector.console.drafts import Draft
from inspector.console.recipe_pages import to_page_of
from inspector.records.previews import in_proportion
from inspector.runtime.errors import InputError

router = APIRouter(include_in_schema=False)


def find_draft(backend: Backend, number: int) -> Draft:
    try:
        return backend.changes.drafts.get(number)
    except FileNotFoundError:
        raise HTTPException(404, f"There is no change {number}.") from None


@router.get("/changes/{number}")
def change(request: Request, backend: TheBackend, number: Number) -> Response:
    draft, versions = find_draft(backend, number), backend.line.running_versions
    return backend.page(
        request,
        "change.html",
        draft=draft,
        running=versions.get(draft.recipe, backend.line.running),
        is_running=draft.recipe in versions,
        has_two_faces=len(backend.settings.faces) > 1,
    )


@router.get("/changes/{number}/boards/{board_id}.jpg")
def collected_board(backend: TheBackend, number: Number, board_id: Number) -> Response:
    try:
        small = backend.changes.drafts.board(number, board_id, "jpg").read_bytes()
    except FileNotFoundError:
        raise HTTPException(404, f"Change {number} has no picture of that board.") from None
    return Response(in_proportion(small, backend.settings.image.pitch), media_type="image/jpeg")


@router.post("/changes/{number}")
def decide(request: Request, backend: TheBackend, number: Number, form: OwnForm) -> Response:
    draft, action = find_draft(backend, number), form.get("action")
    used = {each.board_id for each in draft.collected if f"use.{each.board_id}" in form}
    if action == "save":
        if form.get("trials") != str(draft.trials):
            raise InputError("It has been taught again since you looked. Reload its page.")
        if used != {each.board_id for each in draft.collected if each.used and not each.left_out}:
            raise InputError("The ticks are not the boards that it was taught from. Teach again.")
        return to_page_of(backend.changes.save(number, request.state.user))
    if action == "again":
        return to_page_of(backend.changes.try_again(number, used))
    if action == "discard":
        return to_page_of(backend.changes.discard(number))
    raise InputError("Choose one of the page's buttons.")
