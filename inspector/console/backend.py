"""What every page and API route works with."""

import secrets
import threading
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request
from fastapi import Path as PathParameter
from fastapi.responses import HTMLResponse

from inspector.config import Settings
from inspector.console.guard import is_token_of
from inspector.console.line_follower import LineFollower
from inspector.console.recipe_changes import RecipeChanges
from inspector.console.users import TooManyTries, Users
from inspector.protocol.messages import Verdict
from inspector.records.corrections import Claim, Correction, Corrections
from inspector.records.journal.reader import MOST_ID, Reader
from inspector.records.previews import SHRINK, crop_box
from inspector.records.reports.files import templates
from inspector.records.reports.periods import Calendar


class Backend:
    def __init__(self, settings: Settings, one_off: dict[str, str] | None = None) -> None:
        self.settings, self.records = settings, Path(settings.records.folder)
        self.calendar = Calendar.of(settings.plant)
        self.reader, self.corrections = Reader(self.records), Corrections(self.records)
        self.users = Users(self.records, one_off)
        self.line = LineFollower(settings.publish)
        self.changes = RecipeChanges(settings, self.line)
        self.templates = templates(self.calendar, "inspector.console")
        self.templates.globals |= {"crop_box": crop_box, "CROPS": 6, "SHRINK": SHRINK}
        self.correcting = threading.Lock()

    def page(
        self, request: Request, template: str, status_code: int = 200, **values: Any
    ) -> HTMLResponse:
        common = {
            "path": request.scope["path"],
            "user": getattr(request.state, "user", None),
            "token": request.session.get("token", ""),
        }
        text = self.templates.get_template(template).render(common | values)
        return HTMLResponse(text, status_code)

    def board(self, board_id: int) -> Verdict:
        heard = (each for each in self.line.recent if each.board_id == board_id)
        if verdict := self.reader.board(board_id) or next(heard, None):
            return verdict
        raise HTTPException(404, f"There is no board {board_id}. Search for it in the history.")

    def correct(self, request: Request, board_id: int, claim: Claim) -> Correction:
        with self.correcting:
            return self.corrections.add(self.board(board_id), claim, request.state.user)

    def log_in(self, request: Request, name: str, password: str) -> None:
        address = request.client.host if request.client else ""
        try:
            key = self.users.log_in(name.strip(), password, address)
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
