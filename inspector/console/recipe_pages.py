"""Recipes, their rules and versions, and the changes that are on their way."""

from itertools import islice
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import RedirectResponse, Response

from inspector.console import rules_form
from inspector.console.backend import Number, OwnForm, Site, TheSite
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


def _running(site: Site) -> str | None:
    status = site.watch.status
    return recipe_name(status.recipe) if status and site.watch.silent_s is None else None


def _folder(site: Site, name: str) -> Path:
    if folder := catalogue(site.settings).get(name):
        return folder
    raise HTTPException(404, f"There is no recipe {name}. Choose one under Recipes.")


def find_draft(site: Site, number: int) -> Draft:
    try:
        return site.workshop.drafts.get(number)
    except FileNotFoundError:
        raise HTTPException(404, f"There is no change {number}.") from None


def _to(draft: Draft) -> Response:
    return RedirectResponse(f"/changes/{draft.number}", 303)


def _whole(text: str) -> int:
    if not (text.strip().isdecimal() and len(text) < 10):
        raise InputError(f"{text!r} is not a whole number. Type digits only.")
    return int(text)


@router.get("/recipes")
def recipes(request: Request, site: TheSite) -> Response:
    drafts = site.workshop.drafts
    known = catalogue(site.settings).items()
    return site.page(
        request,
        "recipes.html",
        recipes={name: max(version_numbers(folder), default=0) for name, folder in known},
        running=_running(site),
        drafts=list(islice(drafts.all(), 30)),
    )


def _recipe_page(
    request: Request, site: Site, name: str, fields: dict[str, str] | None, error: str = ""
) -> Response:
    folder, spare = _folder(site, name), fields is None
    try:
        stored = rules_form.to_fields(read_toml(folder / RULES, Rules))
        fields = fields or stored | {"base": site.workshop.digest(name)}
    except InputError as broken:  # its versions are the way back
        fields, error = {}, str(broken)
    return site.page(
        request,
        "recipe.html",
        400 if error else 200,
        name=name,
        running=_running(site) == name,
        versions=history(folder),
        edited=edited_by_hand(folder),
        kinds=list(dict.fromkeys(["any", *SHAPES, *recipe_kinds(folder)])),
        fields=fields,
        limits=rules_form.rows(fields, "limit") + spare,
        zones=rules_form.rows(fields, "zone") + spare,
        form=rules_form,
        error=error,
    )


@router.get("/recipes/{name}")
def recipe(request: Request, site: TheSite, name: str) -> Response:
    return _recipe_page(request, site, name, None)


@router.post("/recipes/{name}/rules")
def edit_rules(request: Request, site: TheSite, name: str, form: OwnForm) -> Response:
    file = _folder(site, name) / RULES
    if form.get("base") != site.workshop.digest(name):
        return _recipe_page(
            request,
            site,
            name,
            None,
            "The recipe has changed meanwhile. These are its rules now: edit them again.",
        )
    try:
        rules = rules_form.from_fields(form)
        if not (changes := list(rules_form.differences(read_toml(file, Rules), rules))):
            raise InputError("Nothing was changed.")
        edit = (
            rules_form.edited_text(file.read_text("utf-8"), rules),
            f"Rules: {'; '.join(changes)}",
        )
        return _to(site.workshop.revise(name, request.state.user, rules=edit))
    except InputError as error:
        return _recipe_page(request, site, name, form, str(error))


@router.post("/recipes/{name}/try")
def try_version(request: Request, site: TheSite, name: str, form: OwnForm) -> Response:
    version = _whole(form["version"]) if form.get("version") else None
    return _to(site.workshop.revise(name, request.state.user, version))


@router.post("/teach")
def teach(request: Request, site: TheSite, form: OwnForm) -> Response:
    name, boards = form.get("name", "").strip(), _whole(form.get("boards", "20"))
    return _to(site.workshop.teach(name, boards, request.state.user))


@router.get("/changes/{number}")
def change(request: Request, site: TheSite, number: Number) -> Response:
    return site.page(request, "change.html", draft=find_draft(site, number), running=_running(site))


@router.get("/changes/{number}/boards/{board_id}.jpg")
def collected_board(site: TheSite, number: Number, board_id: Number) -> Response:
    return picture(site.workshop.drafts.board(number, board_id, "jpg"))


@router.post("/changes/{number}")
def decide(request: Request, site: TheSite, number: Number, form: OwnForm) -> Response:
    draft, action = find_draft(site, number), form.get("action")
    used = {each.board_id for each in draft.collected if f"use.{each.board_id}" in form}
    if action in ("activate", "save"):
        if form.get("trials") != str(draft.trials):
            raise InputError("It has been taught again since you looked. Reload its page.")
        if used != {each.board_id for each in draft.collected if each.used and not each.left_out}:
            raise InputError("The ticks are not the boards that it was taught from. Teach again.")
        return _to(site.workshop.activate(number, request.state.user, action == "activate"))
    if action == "teach":
        return _to(site.workshop.teach_again(number, used))
    if action == "discard":
        return _to(site.workshop.discard(number))
    raise InputError("Choose one of the page's buttons.")
