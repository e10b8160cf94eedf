"""The JSON API. /openapi.json describes it."""

from typing import Annotated

from fastapi import APIRouter, Header, Query, Request
from pydantic import BaseModel

from inspector.console.backend import Number, TheBackend
from inspector.console.change_pages import find_draft
from inspector.console.drafts import Draft
from inspector.console.queries import AskedQuality, AskedSearch
from inspector.protocol.messages import Judgement, Order, Status, Verdict
from inspector.protocol.requests import NewOrder, OrderReceipt
from inspector.recipes.catalogue import catalogue, decor_codes
from inspector.recipes.reviews import Review, is_unreviewed, mark_reviewed, review_of
from inspector.recipes.versions import Change, history
from inspector.records.marks import Claim, Correction
from inspector.records.reports.quality import Quality

router = APIRouter(prefix="/api")
Token = Annotated[str, Header(description="From /api/session, with its cookie.")]


class Line(BaseModel):
    stale: bool
    status: Status | None


class Orders(BaseModel):
    stale: bool
    order: Order | None
    next_order: Order | None


class Decor(BaseModel):
    recipe: str
    codes: list[str]
    unreviewed: bool


class Login(BaseModel):
    name: str
    password: str


class Session(BaseModel):
    token: str


@router.get("/status")
def status(backend: TheBackend) -> Line:
    """The line's last heartbeat, and whether that is too long ago."""
    return Line(stale=backend.line.silent_s is not None, status=backend.line.status)


@router.get("/order")
def order(backend: TheBackend) -> Orders:
    """The order that the next board belongs to, and one that is set for a later board."""
    status = backend.line.status
    return Orders(
        stale=backend.line.silent_s is not None,
        order=status.order if status else None,
        next_order=status.next_order if status else None,
    )


@router.post("/order")
def set_order(
    request: Request, backend: TheBackend, order: NewOrder, x_csrf_token: Token
) -> OrderReceipt:
    """Sets the next order, in the session's name. It is safe to send the same one again."""
    return backend.line.set_order(order, request.state.user)


@router.delete("/order")
def end_order(request: Request, backend: TheBackend, x_csrf_token: Token) -> OrderReceipt:
    """From the next board on there is no order, and none is to come. The recipe stays."""
    return backend.line.set_order(None, request.state.user)


@router.get("/boards")
def boards(
    backend: TheBackend, search: AskedSearch, limit: Annotated[int, Query(ge=1, le=1000)] = 50
) -> list[Verdict]:
    """The newest first, each with its six strongest defects."""
    return backend.reader.search(search, limit)


@router.get("/boards/{board_id}")
def board(backend: TheBackend, board_id: Number) -> Verdict:
    """With every defect."""
    return backend.board(board_id)


@router.get("/boards/{board_id}/judgement")
def judgement(backend: TheBackend, board_id: Number) -> Judgement | None:
    """Of a board that was diverted for learning, once its decor has a recipe. Otherwise null."""
    return backend.reader.judgements([backend.board(board_id).board_id]).get(board_id)


@router.get("/boards/{board_id}/corrections")
def corrections(backend: TheBackend, board_id: Number) -> Correction:
    return backend.corrections.of(backend.board(board_id).board_id)


@router.post("/boards/{board_id}/corrections")
def correct(
    request: Request,
    backend: TheBackend,
    board_id: Number,
    claim: Claim,
    x_csrf_token: Token,
) -> Correction:
    """Needs a session's cookie and token."""
    return backend.correct(request, board_id, claim)


@router.delete("/boards/{board_id}/corrections/{mark_id}")
def delete_mark(
    backend: TheBackend, board_id: Number, mark_id: str, x_csrf_token: Token
) -> Correction:
    """The board's other marks stay."""
    return backend.marking.delete(board_id, mark_id)


@router.get("/quality")
def quality(figures: AskedQuality) -> Quality:
    """Of the current shift, unless another period is given."""
    return figures


@router.get("/recipes")
def recipes(backend: TheBackend) -> dict[str, dict[int, Change]]:
    """Each recipe's versions."""
    return {name: history(folder) for name, folder in catalogue(backend.settings).items()}


@router.get("/decors")
def decors(backend: TheBackend) -> list[Decor]:
    """Each recipe's decor codes, and whether it still needs a review."""
    return [
        Decor(recipe=name, codes=decor_codes(folder), unreviewed=is_unreviewed(folder))
        for name, folder in catalogue(backend.settings).items()
    ]


@router.get("/recipes/{name}/review")
def review(backend: TheBackend, name: str) -> Review | None:
    """How the line learnt it, and who reviewed it. Null if a person taught it."""
    return review_of(backend.recipe_folder(name))


@router.post("/recipes/{name}/review")
def mark(request: Request, backend: TheBackend, name: str, x_csrf_token: Token) -> Review:
    """Marks a recipe that the line learnt as reviewed, in the session's name."""
    return mark_reviewed(backend.recipe_folder(name), request.state.user)


@router.get("/changes/{number}")
def change(backend: TheBackend, number: Number) -> Draft:
    """A change of recipe, with the verdicts that it would flip."""
    return find_draft(backend, number)


@router.post("/session")
def log_in(request: Request, backend: TheBackend, login: Login) -> Session:
    """Sets the session's cookie. Send the token as X-CSRF-Token with every change."""
    backend.log_in(request, login.name, login.password)
    return Session(token=request.session["token"])
