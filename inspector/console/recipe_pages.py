"""Recipes, their rules and versions, and the changes that are on their way."""

from itertools import islice
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import RedirectResponse, Response

from inspector.console import rules_form
from inspector.console.backend import Backend, Number, OwnForm, TheBackend
from inspector.console.board_pages import picture
from inspector.console.drafts import Draft
from inspector.recipes.catalogue import catalogue
from inspector.recipes.storage import RULES, recipe_kinds, version_numbers
from inspector.recipes.versions import edited_by_hand, history
from inspector.records.journal.tallies import recipe_name
from inspector.runtime.errors import InputError
from inspector.runtime.typed_toml import read_toml
from inspector.vision.grading.rules import SHAPES, Rules

router = APIRouter(include_in_schema=False)


def _running(backend: Backend) -> str | None:
    status = backend.line.status
    return recipe_name(status.recipe) if status and backend.line.silent_s is None else None


def _folder(backend: Backend, name: str) -> Path:
    if folder := catalogue(backend.settings).get(name):
        return folder
    raise HTTPException(404, f"There is no recipe {name}. Choose one under Recipes.")


def find_draft(backend: Backend, number: int) -> Draft:
    try:
        return backend.changes.drafts.get(number)
    except FileNotFoundError:
        raise HTTPException(404, f"There is no change {number}.") from None


def _to(draft: Draft) -> Response:
    return RedirectResponse(f"/changes/{draft.number}", 303)


def _whole(text: str) -> int:
    if not (text.strip().isdecimal() and len(text) < 10):
        raise InputError(f"{text!r} is not a whole number. Type digits only.")
    return int(text)


@router.get("/recipes")
def recipes(request: Request, backend: TheBackend) -> Response:
    drafts = backend.changes.drafts
    known = catalogue(backend.settings).items()
    return backend.page(
        request,
        "recipes.html",
        recipes={name: max(version_numbers(folder), default=0) for name, folder in known},
        running=_running(backend),
        drafts=list(islice(drafts.all(), 30)),
    )


def _recipe_page(
    request: Request, backend: Backend, name: str, fields: dict[str, str] | None, error: str = ""
) -> Response:
    folder, spare = _folder(backend, name), fields is None
    try:
        stored = rules_form.to_fields(read_toml(folder / RULES, Rules))
        fields = fields or stored | {"base": backend.changes.digest(name)}
    except InputError as broken:  # its versions are the way back
        fields, error = {}, str(broken)
    return backend.page(
        request,
        "recipe.html",
        400 if error else 200,
        name=name,
        running=_running(backend) == name,
        versions=list(history(folder).items()),
        edited=edited_by_hand(folder),
        kinds=list(dict.fromkeys(["any", *SHAPES, *recipe_kinds(folder)])),
        fields=fields,
        limits=rules_form.rows(fields, "limit") + spare,
        zones=rules_form.rows(fields, "zone") + spare,
        form=rules_form,
        error=error,
    )


@router.get("/recipes/{name}")
def recipe(request: Request, backend: TheBackend, name: str) -> Response:
    return _recipe_page(request, backend, name, None)


@router.post("/recipes/{name}/rules")
def edit_rules(request: Request, backend: TheBackend, name: str, form: OwnForm) -> Response:
    file = _folder(backend, name) / RULES
    if form.get("base") != backend.changes.digest(name):
        why = "The recipe has changed meanwhile. These are its rules now: edit them again."
        return _recipe_page(request, backend, name, None, why)
    try:
        rules = rules_form.from_fields(form)
        if not (changes := list(rules_form.differences(read_toml(file, Rules), rules))):
            raise InputError("Nothing was changed.")
        text = rules_form.edited_text(file.read_text("utf-8"), rules)
        edit = text, f"Rules: {'; '.join(changes)}"
        return _to(backend.changes.revise(name, request.state.user, rules=edit))
    except InputError as error:
        return _recipe_page(request, backend, name, form, str(error))


@router.post("/recipes/{name}/try")
def try_version(request: Request, backend: TheBackend, name: str, form: OwnForm) -> Response:
    version = _whole(form["version"]) if form.get("version") else None
    return _to(backend.changes.revise(name, request.state.user, version))


@router.post("/teach")
def teach(request: Request, backend: TheBackend, form: OwnForm) -> Response:
    name, boards = form.get("name", "").strip(), _whole(form.get("boards", "20"))
    return _to(backend.changes.teach(name, boards, request.state.user))


@router.get("/changes/{number}")
def change(request: Request, backend: TheBackend, number: Number) -> Response:
    draft = find_draft(backend, number)
    return backend.page(request, "change.html", draft=draft, running=_running(backend))


@router.get("/changes/{number}/boards/{board_id}.jpg")
def collected_board(backend: TheBackend, number: Number, board_id: Number) -> Response:
    return picture(backend.changes.drafts.board(number, board_id, "jpg"))


@router.post("/changes/{number}")
def decide(request: Request, backend: TheBackend, number: Number, form: OwnForm) -> Response:
    draft, action = find_draft(backend, number), form.get("action")
    used = {each.board_id for each in draft.collected if f"use.{each.board_id}" in form}
    if action in ("activate", "save"):
        if form.get("trials") != str(draft.trials):
            raise InputError("It has been taught again since you looked. Reload its page.")
        if used != {each.board_id for each in draft.collected if each.used and not each.left_out}:
            raise InputError("The ticks are not the boards that it was taught from. Teach again.")
        return _to(backend.changes.activate(number, request.state.user, action == "activate"))
    if action == "teach":
        return _to(backend.changes.teach_again(number, used))
    if action == "discard":
        return _to(backend.changes.discard(number))
    raise InputError("Choose one of the page's buttons.")
