"""Logging in and out."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request
from fastapi.responses import RedirectResponse, Response

from inspector.console.backend import OwnForm, TheBackend

router = APIRouter(include_in_schema=False)
Field = Annotated[str, Form()]
_OWN_PAGE = re.compile(r"/(?!login)[\w?][^\\\x00-\x1f]*")


@router.get("/login")
def login_form(request: Request, backend: TheBackend, next: str = "/") -> Response:
    anyone = bool(backend.users.hashes)
    return backend.page(request, "login.html", next=next, error="", anyone=anyone)


@router.post("/login")
def log_in(
    request: Request, backend: TheBackend, name: Field = "", password: Field = "", next: Field = "/"
) -> Response:
    try:
        backend.log_in(request, name, password)
    except HTTPException as refusal:
        values = {"next": next, "error": refusal.detail, "anyone": bool(backend.users.hashes)}
        return backend.page(request, "login.html", refusal.status_code, **values)
    return RedirectResponse(next if _OWN_PAGE.fullmatch(next) else "/", 303)


@router.get("/session")
def session(request: Request) -> dict[str, str]:
    """A page asks before it sends a form, so that an ended login loses nothing that was typed."""
    return {"token": request.session["token"] if request.state.user else ""}


@router.post("/logout")
def log_out(request: Request, backend: TheBackend, _: OwnForm) -> Response:
    backend.users.log_out(request.session["key"])
    request.session.clear()
    return RedirectResponse("/", 303)
