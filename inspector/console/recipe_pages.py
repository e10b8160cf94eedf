"""Recipes: their rules, versions and self-test, and where each change of one begins."""

from contextlib import suppress
from itertools import islice
from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import RedirectResponse, Response

from inspector.console import rules_form
from inspector.console.backend import Backend, Number, OwnForm, TheBackend
from inspector.console.draft_teaching import MOST_BOARDS
from inspector.console.drafts import Draft
from inspector.console.rules_edits import differences, edited_text
from inspector.recipes.catalogue import catalogue, decor_codes
from inspector.recipes.kept_boards import kept_samples
from inspector.recipes.reviews import is_unreviewed, mark_reviewed, review_of
from inspector.recipes.storage import RULES, newest_model, recipe_kinds, version_numbers
from inspector.recipes.versions import edited_by_hand, history
from inspector.records.corrections import FACES
from inspector.records.journal.tallies import recipe_name
from inspector.records.previews import in_proportion, small_picture
from inspector.records.training_set import recipes_images
from inspector.runtime.errors import InputError, LineError
from inspector.runtime.typed_toml import read_toml, toml_text
from inspector.teaching.good_boards import LEAST_BOARDS
from inspector.vision.grading.rules import SHAPES, Rules

router = APIRouter(include_in_schema=False)


def to_page_of(draft: Draft) -> Response:
    return RedirectResponse(f"/changes/{draft.number}", 303)


def _whole(text: str) -> int:
    if not (text.strip().isdecimal() and len(text) < 10):
        raise InputError(f"{text!r} is not a whole number. Type digits only.")
    return int(text)


def _recipes_page(
    request: Request, backend: Backend, typed: dict[str, str], error: str = ""
) -> Response:
    known = catalogue(backend.settings)
    return backend.page(
        request,
        "recipes.html",
        400 if error else 200,
        recipes={name: max(version_numbers(folder), default=0) for name, folder in known.items()},
        unreviewed={name for name, folder in known.items() if is_unreviewed(folder)},
        running=list(backend.line.running_versions),
        drafts=list(islice(backend.changes.drafts.all(), 30)),
        faces=backend.settings.faces,
        boards=(LEAST_BOARDS, MOST_BOARDS),
        typed=typed,
        error=error,
    )


@router.get("/recipes")
def recipes(request: Request, backend: TheBackend) -> Response:
    return _recipes_page(request, backend, {})


@router.post("/teach")
def teach(request: Request, backend: TheBackend, form: OwnForm) -> Response:
    try:
        name, boards = form.get("name", "").strip(), _whole(form.get("boards", "20"))
        face = next((at for at in backend.settings.faces if at == form.get("face")), FACES[0])
        user, adds = request.state.user, "adds" in form
        return to_page_of(backend.changes.teach(name, boards, user, adds, face))
    except (InputError, LineError) as error:
        return _recipes_page(request, backend, form, str(error))


def _recipe_page(
    request: Request,
    backend: Backend,
    name: str,
    fields: dict[str, str] | None = None,
    error: InputError | None = None,
) -> Response:
    """With `fields`, the rules are shown as they were typed."""
    folder, self_test, review, codes, marked = backend.recipe_folder(name), [], None, [], []
    try:
        stored = rules_form.to_fields(read_toml(folder / RULES, Rules))
        fields = (fields or stored) | {"base": backend.changes.digest(name)}
    except InputError as broken:  # its versions are the way back
        fields, error = {}, broken
    with suppress(InputError):  # a damaged file must not hide the way back
        self_test, review, codes = (
            newest_model(folder).can_see,
            review_of(folder),
            decor_codes(folder),
        )
        marked = recipes_images(backend.corrections, name)
    return backend.page(
        request,
        "recipe.html",
        400 if error else 200,
        name=name,
        running=name in backend.line.running_versions,
        versions=list(history(folder).items()),
        edited=edited_by_hand(folder),
        codes=codes,
        review=review,
        kept=len(kept_samples(folder)),
        self_test=self_test,
        marked=len({each.board_id for each in marked}),
        kinds=list(dict.fromkeys([*SHAPES, *recipe_kinds(folder)])),
        fields=fields,
        form=rules_form,
        error=str(error or ""),
        wrong=error.fields if isinstance(error, rules_form.FormError) else (),
    )


@router.get("/recipes/{name}")
def recipe(request: Request, backend: TheBackend, name: str) -> Response:
    return _recipe_page(request, backend, name)


@router.get("/recipes/{name}/boards/{number}.jpg")
def kept_board(backend: TheBackend, name: str, number: Number) -> Response:
    """The recipe's own copy: it shows the face that was learnt, and outlasts the archive's."""
    if not 0 < number <= len(kept := kept_samples(backend.recipe_folder(name))):
        raise HTTPException(404, f"{name} has kept no such board.")
    small = in_proportion(small_picture(kept[number - 1].read()), backend.settings.image.pitch)
    return Response(small, media_type="image/jpeg")


@router.post("/recipes/{name}/rules")
def edit_rules(request: Request, backend: TheBackend, name: str, form: OwnForm) -> Response:
    folder = backend.recipe_folder(name)
    try:
        in_force, is_stale = read_toml(folder / RULES, Rules), _is_stale(backend, name, form)
        try:
            rules = rules_form.from_fields(form, in_force, recipe_kinds(folder))
        except InputError as error:
            # It stays stale until the person has been told what their form would undo.
            return _recipe_page(request, backend, name, form | _staleness(is_stale), error)
        if not (changes := "; ".join(differences(in_force, rules))):
            raise InputError("These are the rules in force already, so there is nothing to try.")
        if is_stale:
            raise InputError(
                f"{name} has changed since you opened this page. What you typed is still here. "
                f"Against the rules now in force it means: {changes}. If that is right, try it "
                "again. Otherwise open the recipe afresh."
            )
        text, user = edited_text(toml_text(folder / RULES), rules), request.state.user
        return to_page_of(backend.changes.edit_rules(name, text, f"Rules: {changes}", user))
    except InputError as error:
        return _recipe_page(request, backend, name, form | _staleness(False), error)


def _is_stale(backend: Backend, name: str, form: dict[str, str]) -> bool:
    return bool(form.get("stale")) or form.get("base") != backend.changes.digest(name)


def _staleness(is_stale: bool) -> dict[str, str]:
    return {"stale": "yes" if is_stale else ""}


@router.post("/recipes/{name}/try")
def roll_back(request: Request, backend: TheBackend, name: str, form: OwnForm) -> Response:
    version = _whole(form.get("version", ""))
    return to_page_of(backend.changes.roll_back(name, version, request.state.user))


@router.post("/recipes/{name}/improve")
def improve(request: Request, backend: TheBackend, name: str, _: OwnForm) -> Response:
    backend.recipe_folder(name)
    return to_page_of(backend.changes.improve(name, request.state.user))


@router.post("/recipes/{name}/review")
def review(request: Request, backend: TheBackend, name: str, _: OwnForm) -> Response:
    mark_reviewed(backend.recipe_folder(name), request.state.user)
    return RedirectResponse(f"/recipes/{quote(name)}", 303)


@router.get("/recipes/{name}/switch")
def switch_form(request: Request, backend: TheBackend, name: str) -> Response:
    folder, running = backend.recipe_folder(name), backend.line.running
    return backend.page(
        request,
        "switch.html",
        name=name,
        version=max(version_numbers(folder), default=0),
        unreviewed=is_unreviewed(folder),
        running=running,
        is_running=recipe_name(running or "") == name,
        status=backend.line.status,
    )


@router.post("/recipes/{name}/switch")
def switch(request: Request, backend: TheBackend, name: str, form: OwnForm) -> Response:
    return to_page_of(backend.changes.switch(name, form.get("replaces", ""), request.state.user))
