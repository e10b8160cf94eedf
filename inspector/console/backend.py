"""What every page and API route works with."""

import secrets
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request
from fastapi import Path as PathParameter
from fastapi.responses import HTMLResponse

from inspector.config import Settings
from inspector.console.board_pictures import BoardPictures
from inspector.console.guard import is_token_of, login_link
from inspector.console.line_follower import LineFollower
from inspector.console.marking import Marking
from inspector.console.proxies import visitor
from inspector.console.recipe_changes import RecipeChanges
from inspector.console.users import TooManyTries, Users
from inspector.protocol.messages import Face, Verdict
from inspector.recipes.catalogue import catalogue
from inspector.records.corrections import Corrections
from inspector.records.journal.reader import MOST_ID, Reader
from inspector.records.learning_boards import as_judged
from inspector.records.marks import Claim, Correction
from inspector.records.previews import tallness
from inspector.records.reports.files import templates
from inspector.records.reports.periods import Calendar


class Backend:
    def __init__(
        self,
        settings: Settings,
        one_off: dict[str, str] | None = None,
        training_steps: int | None = None,
    ) -> None:
        self.settings, self.records = settings, Path(settings.records.folder)
        self.calendar = Calendar.of(settings.plant)
        self.reader, self.corrections = Reader(self.records), Corrections(self.records)
        self.marking = Marking(settings)
        self.users = Users(self.records, one_off)
        self.line = LineFollower(settings.publish)
        self.changes = RecipeChanges(settings, self.line, training_steps)
        self.templates = templates(self.calendar, "inspector.console")

    def page(
        self, request: Request, template: str, status_code: int = 200, **values: Any
    ) -> HTMLResponse:
        common = {
            "path": request.scope["path"],
            "user": getattr(request.state, "user", None),
            "token": request.session.get("token", ""),
            "login": login_link(request),
        }
        text = self.templates.get_template(template).render(common | values)
        return HTMLResponse(text, status_code)

    def board(self, board_id: int) -> Verdict:
        heard = (each for each in self.line.recent if each.board_id == board_id)
        if verdict := self.reader.board(board_id) or next(heard, None):
            return verdict
        raise HTTPException(404, f"There is no board {board_id}. Search for it in the history.")

    def pictures(self, board: Verdict, mapped: tuple[Face, ...] = ()) -> BoardPictures:
        return BoardPictures(board, self.corrections, tallness(self.settings.image.pitch), mapped)

    def recipe_folder(self, name: str) -> Path:
        if folder := catalogue(self.settings).get(name):
            return folder
        raise HTTPException(404, f"There is no recipe {name}. Choose one from the list of recipes.")

    def correct(self, request: Request, board_id: int, claim: Claim) -> Correction:
        board = as_judged(self.reader, self.board(board_id))
        return self.marking.add(board, claim, request.state.user)

    def log_in(self, request: Request, name: str, password: str) -> None:
        try:
            key = self.users.log_in(name.strip(), password, visitor(request))
        except TooManyTries:
            raise HTTPException(429, "Too many tries. Wait a minute.") from None
        if key is None:
            raise HTTPException(401, "That name and password do not match.")
        request.session.update(key=key, token=secrets.token_urlsafe())


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


async def _form(request: Request) -> dict[str, str]:
    """A form that one of our own pages sent."""
    form = await request.form(max_files=0, max_fields=15_000)
    if not is_token_of(request, form.get("token")):
        raise HTTPException(
            403, "This form is out of date. Go back, reload the page and try again."
        )
    return {key: str(value) for key, value in form.items()}


TheBackend = Annotated[Backend, Depends(_backend)]
OwnForm = Annotated[dict[str, str], Depends(_form)]
Number = Annotated[int, PathParameter(ge=0, le=MOST_ID)]
