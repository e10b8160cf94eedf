"""Marking a board, the list of marked boards, and their export."""

from collections import Counter
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import RedirectResponse, Response, StreamingResponse
from pydantic import ValidationError

from inspector.console.backend import Number, OwnForm, TheBackend
from inspector.console.board_pages import LISTED, board_page, view_query
from inspector.recipes.catalogue import catalogue
from inspector.records.corrections import is_whole
from inspector.records.journal.tallies import recipe_name
from inspector.records.marks import Claim
from inspector.records.training_set import marked_images, zipped
from inspector.runtime.errors import InputError

router = APIRouter(include_in_schema=False)

_PAGE = 50


@router.post("/boards/{board_id}/corrections")
def correct(
    request: Request,
    backend: TheBackend,
    board_id: Number,
    form: OwnForm,
    kind: str = "",
    most: Annotated[int, Query(ge=1, le=2000)] = LISTED,
) -> Response:
    try:
        if mark_id := form.get("delete"):
            backend.marking.delete(board_id, mark_id)
        else:
            backend.correct(request, board_id, _claim(form))
    except InputError as error:
        return board_page(request, backend, board_id, kind, most, str(error), form)
    return RedirectResponse(f"/boards/{board_id}{view_query(kind, most)}", 303)


def _claim(form: dict[str, str]) -> Claim:
    given: dict[str, object] = {
        key: " ".join(text.split()) for key, text in form.items() if text.strip()
    }
    if form.get("box_px"):
        given["box_px"] = form["box_px"].split(",")
    if form.get("mistake") == "false_defect":
        given.pop("kind", None)
    try:
        return Claim.model_validate(given)
    except ValidationError as error:
        if error.errors()[0]["loc"] == ("kind",):
            raise InputError("Name the kind with up to 40 letters, digits and spaces.") from None
        raise InputError("That mark is not complete. Make it again.") from None


@router.get("/corrections")
def corrections(
    request: Request, backend: TheBackend, page: Annotated[int, Query(ge=1, le=10**6)] = 1
) -> Response:
    marked = list(backend.corrections.marked())
    usable = {image.board_id for image in marked_images(backend.corrections, marked)}
    by_recipe = Counter(
        recipe_name(board.recipe)
        for board, _ in marked
        if board.board_id in usable and is_whole(board)
    )
    return backend.page(
        request,
        "corrections.html",
        marked=marked[(page - 1) * _PAGE : page * _PAGE],
        count=len(marked),
        usable=usable,
        by_recipe={
            name: by_recipe[name] for name in catalogue(backend.settings) if by_recipe[name]
        },
        page=page,
        has_older=len(marked) > page * _PAGE,
    )


@router.get("/corrections.zip")
def export(backend: TheBackend) -> Response:
    images = list(marked_images(backend.corrections, backend.corrections.marked()))
    headers = {"Content-Disposition": 'attachment; filename="corrections.zip"'}
    return StreamingResponse(zipped(images), 200, headers, "application/zip")
