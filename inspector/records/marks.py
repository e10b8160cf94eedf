"""What people say of a board and of its defects, and how one more mark joins the others."""

import secrets
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from inspector.protocol.messages import Face, Message, Verdict, time_now
from inspector.runtime.errors import InputError
from inspector.teaching.labelled.contents import is_sound
from inspector.vision.classification.classifier import UNKNOWN, Box
from inspector.vision.grading.rules import SHAPES

_MOST_MARKS = 200
_SAME_PLACE_SHARE = 0.5
_SAME_SIZE_SHARE = 0.2

Mistake = Literal["false_reject", "missed_defect", "wrong_kind", "false_defect", "confirmed"]
_OF_A_DEFECT = "wrong_kind", "false_defect", "confirmed"
_NAMING = "missed_defect", "wrong_kind", "confirmed"


class Claim(Message):
    mistake: Mistake
    kind: str = Field(default="", pattern=r"^(\w[\w .-]{0,39})?$")
    defect: int | None = Field(default=None, ge=0, description="Its index, if the line found it.")
    box_px: Box | None = Field(default=None, description="If it was missed.")
    face: Face = Field(default="top", description="Of that box.")
    replaces: str | None = Field(default=None, description="The ID of a mark to draw or name anew.")


class Mark(Claim):
    id: str
    user: str
    time: str
    first_user: str = Field(default="", description="Who made it, if another has changed it.")
    replaces: None = Field(default=None, exclude=True)


class Correction(Message):
    format: Literal[2] = 2
    board_id: int
    marks: tuple[Mark, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, values: Any) -> Any:
        if not (isinstance(values, dict) and values.get("format") == 1):
            return values
        marks = [{"id": str(at), **mark} for at, mark in enumerate(values.get("marks", ()), 1)]
        return values | {"format": 2, "marks": marks}

    @property
    def is_good(self) -> bool | None:
        """What its verdict should have been, if anyone has said."""
        mistakes = {mark.mistake for mark in self.marks}
        return False if "missed_defect" in mistakes else "false_reject" in mistakes or None

    @property
    def by_defect(self) -> dict[int, Mark]:
        return {mark.defect: mark for mark in self.marks if mark.defect is not None}

    def with_mark(self, claim: Claim, verdict: Verdict, user: str) -> Self:
        """It takes the place of the mark that it names, or else of one on the same thing."""
        claim = _checked(claim, verdict)
        if claim.replaces:
            self._check_has(claim.replaces)
        same = (m for m in self.marks if _is_same_thing(m, claim))
        nearest = max(same, key=lambda m: _shared_share(m.box_px, claim.box_px), default=None)
        old = next((m for m in self.marks if m.id == claim.replaces), nearest)
        others = [m for m in self.marks if m is not old]
        if len(others) >= _MOST_MARKS:
            raise InputError(f"A board takes {_MOST_MARKS} marks at most. Delete one first.")
        if {"false_reject", "missed_defect"} <= {each.mistake for each in (*others, claim)}:
            raise InputError(
                "A board cannot be good and have a missed defect. Delete the other mark first."
            )
        first_user = (old.first_user or old.user) if old else user
        mark = Mark(
            **claim.model_dump(exclude={"replaces"}),
            id=old.id if old else secrets.token_hex(4),
            user=user,
            time=time_now(),
            first_user="" if first_user == user else first_user,
        )
        others.insert(self.marks.index(old) if old else len(others), mark)
        return self.model_copy(update={"marks": tuple(others)})

    def without(self, mark_id: str) -> Self:
        self._check_has(mark_id)
        return self.model_copy(update={"marks": tuple(m for m in self.marks if m.id != mark_id)})

    def _check_has(self, mark_id: str) -> None:
        if all(mark.id != mark_id for mark in self.marks):
            raise InputError("Someone has deleted that mark meanwhile.")


def area_px(box: Box) -> int:
    return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)


def shared_px(a: Box, b: Box) -> int:
    return area_px((max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])))


def _shared_share(a: Box | None, b: Box | None) -> float:
    """Of the larger box."""
    return shared_px(a, b) / max(area_px(a), area_px(b), 1) if a and b else 0.0


def _is_same_thing(mark: Mark, claim: Claim) -> bool:
    """No hand draws the same box twice. But a crack inside a stain is a defect of its own, and so
    is a short scratch inside the box of a long one.
    """
    if not (mark.box_px and claim.box_px):
        return (mark.defect, mark.box_px) == (claim.defect, claim.box_px)
    smaller_px, larger_px = sorted(map(area_px, (mark.box_px, claim.box_px)))
    least_px = _SAME_PLACE_SHARE * (smaller_px if mark.kind == claim.kind else larger_px)
    least_px = max(least_px, _SAME_SIZE_SHARE * larger_px)
    return mark.face == claim.face and shared_px(mark.box_px, claim.box_px) >= least_px


def _checked(claim: Claim, verdict: Verdict) -> Claim:
    needed = claim.mistake in _OF_A_DEFECT, claim.mistake == "missed_defect"
    if (claim.defect is not None, claim.box_px is not None) != needed:
        raise InputError("Draw a box for a missed defect, and choose one that the line found.")
    if claim.mistake == "false_reject":
        if verdict.fault:
            raise InputError(
                f"This board was rejected for the fault {verdict.fault}, not by its recipe."
            )
        if verdict.verdict == "accept":
            raise InputError("This board was accepted, so it is no false reject.")
    if claim.box_px:
        (x0, y0, x1, y1), (width, height) = claim.box_px, verdict.image_px
        if not (0 <= x0 < x1 <= width and 0 <= y0 < y1 <= height):
            raise InputError("The place is outside the image. Draw it on the board.")
    if claim.defect is not None:
        claim = _about_its_defect(claim, verdict, claim.defect)
    if claim.mistake in _NAMING and claim.kind in ("", UNKNOWN):
        raise InputError("Name the kind of defect.")
    if claim.mistake in _NAMING and is_sound(claim.kind):
        raise InputError(
            f"{claim.kind!r} means that there is no defect. Name the defect, as in sound knot, or "
            "choose Not a defect."
        )
    return claim


def _about_its_defect(claim: Claim, verdict: Verdict, number: int) -> Claim:
    if number >= len(verdict.defects):
        raise InputError(f"This board has {len(verdict.defects)} defects. Choose one of them.")
    if (defect := verdict.defects[number]).shape not in SHAPES:
        raise InputError("That is said of the whole board. If it is wrong, mark the board as good.")
    if claim.mistake == "false_defect":
        return claim.model_copy(update={"kind": "", "face": defect.face})
    kind = claim.kind or (defect.kind if claim.mistake == "confirmed" else "")
    mistake = "confirmed" if kind == defect.kind else "wrong_kind"
    return claim.model_copy(update={"mistake": mistake, "kind": kind, "face": defect.face})
