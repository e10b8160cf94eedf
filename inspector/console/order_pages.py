"""The order that runs and the next one, and the boards that wait for their release."""

from fastapi import APIRouter, Request
from fastapi.responses import RedirectResponse, Response
from pydantic import ValidationError

from inspector.console.backend import Backend, Number, OwnForm, TheBackend
from inspector.console.typed_numbers import typed_number
from inspector.protocol.messages import Verdict
from inspector.protocol.requests import NewOrder, OrderReceipt
from inspector.recipes.catalogue import catalogue
from inspector.records.journal.reader import Search
from inspector.records.learning_boards import (
    Release,
    as_judged,
    is_to_look_over,
    may_release,
    release,
    release_of,
)
from inspector.runtime.errors import InputError, LineError

router = APIRouter(include_in_schema=False)

_LEARNING_BOARDS = 30
_LABELS = {
    "number": "Order number",
    "decor": "Decor",
    "bottom_decor": "Underside, if another",
    "width_mm": "Width, mm",
    "length_mm": "Length, mm",
    "from_board_id": "From board",
}


def _page(
    request: Request,
    backend: Backend,
    typed: dict[str, str] | None = None,
    error: str = "",
    receipt: OrderReceipt | None = None,
) -> Response:
    diverted = backend.reader.search(Search(verdict="learning"), _LEARNING_BOARDS)
    return backend.page(
        request,
        "orders.html",
        400 if error else 200,
        status=backend.line.status if backend.line.running else None,
        recipes=list(catalogue(backend.settings)),
        labels=_LABELS,
        typed=typed or {},
        error=error,
        receipt=receipt,
        diverted=[_diverted(backend, board) for board in diverted],
    )


def _diverted(backend: Backend, board: Verdict) -> tuple[Verdict, Release | None, bool, bool]:
    judged, correction = as_judged(backend.reader, board), backend.corrections.of(board.board_id)
    released = release_of(backend.records, board.board_id)
    return judged, released, may_release(judged, correction), is_to_look_over(judged)


@router.get("/orders")
def orders(request: Request, backend: TheBackend) -> Response:
    return _page(request, backend)


@router.post("/orders")
def set_order(request: Request, backend: TheBackend, form: OwnForm) -> Response:
    try:
        order = None if form.get("action") == "end" else _order(form)
        receipt = backend.line.set_order(order, request.state.user)
    except (InputError, LineError) as error:
        return _page(request, backend, form, str(error))
    return _page(request, backend, receipt=receipt)


def _order(form: dict[str, str]) -> NewOrder:
    numbers = {}
    for key in "width_mm", "length_mm", "from_board_id":
        try:
            if form.get(key, "").strip():
                numbers[key] = typed_number(form[key])
        except ValueError as error:
            raise InputError(f"“{_LABELS[key]}”: {error}") from None
    values = {key: form.get(key, "") for key in ("number", "decor")}
    below, first = form.get("bottom_decor", "").strip(), numbers.pop("from_board_id", None)
    optional = {"bottom_decor": below or None, "from_board_id": first, "size": numbers or None}
    try:
        return NewOrder.model_validate(values | optional)
    except ValidationError as error:
        problem = error.errors()[0]
        why = problem["msg"].removeprefix("Value error, ").replace("Input should", "it must")
        raise InputError(f"“{_LABELS[str(problem['loc'][-1])]}”: {why}.") from None


@router.post("/boards/{board_id}/release")
def release_board(
    request: Request, backend: TheBackend, board_id: Number, form: OwnForm
) -> Response:
    board, correction = backend.board(board_id), backend.corrections.of(board_id)
    release(backend.reader, board, correction, request.state.user, "looked_over" in form)
    return RedirectResponse(
        "/orders" if form.get("back") == "orders" else f"/boards/{board_id}", 303
    )
