"""The JSON API. /openapi.json describes it."""

from typing import Annotated

from fastapi import APIRouter, Header, Query, Request
from pydantic import BaseModel

from inspector.console.backend import Number, TheBackend
from inspector.console.drafts import Draft
from inspector.console.queries import AskedQuality, AskedSearch
from inspector.console.recipe_pages import find_draft
from inspector.protocol.messages import Status, Verdict
from inspector.recipes.catalogue import catalogue
from inspector.recipes.versions import Change, history
from inspector.records.corrections import Claim, Correction
from inspector.records.reports.quality import Quality

router = APIRouter(prefix="/api")


class Line(BaseModel):
    stale: bool
    status: Status | None


class Login(BaseModel):
    name: str
    password: str


class Session(BaseModel):
    token: str


@router.get("/status")
def status(backend: TheBackend) -> Line:
    """The line's last heartbeat, and whether that is too long ago."""
    return Line(stale=backend.line.silent_s is not None, status=backend.line.status)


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


@router.get("/boards/{board_id}/corrections")
def corrections(backend: TheBackend, board_id: Number) -> Correction:
    return backend.corrections.of(backend.board(board_id).board_id)


@router.post("/boards/{board_id}/corrections")
def correct(
    request: Request,
    backend: TheBackend,
    board_id: Number,
    claim: Claim,
    x_csrf_token: Annotated[str, Header()],
) -> Correction:
    """Needs a session's cookie and token."""
    return backend.correct(request, board_id, claim)


@router.get("/quality")
def quality(figures: AskedQuality) -> Quality:
    """Of the current shift, unless another period is given."""
    return figures


@router.get("/recipes")
def recipes(backend: TheBackend) -> dict[str, dict[int, Change]]:
    """Each recipe's versions."""
    return {name: history(folder) for name, folder in catalogue(backend.settings).items()}


@router.get("/changes/{number}")
def change(backend: TheBackend, number: Number) -> Draft:
    """A change of recipe, with the verdicts that it would flip."""
    return find_draft(backend, number)


@router.post("/session")
def log_in(request: Request, backend: TheBackend, login: Login) -> Session:
    """Sets the session's cookie. Send the token as X-CSRF-Token with every change."""
    backend.log_in(request, login.name, login.password)
    return Session(token=request.session["token"])
