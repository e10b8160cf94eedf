"""A recipe that a line learnt by itself is unreviewed, until a person has looked it over."""

from pathlib import Path
from typing import Literal

from inspector.protocol.messages import Message, time_now
from inspector.runtime.errors import InputError, writing
from inspector.runtime.files import write_whole

_REVIEW = "review.json"


class Review(Message):
    format: Literal[1] = 1
    decor: str  # as it was asked for
    learnt_at: str
    board_ids: tuple[int, ...]  # that were offered to the teaching
    lone_board_ids: tuple[int, ...] = ()  # no other board showed part of their paper
    summary: tuple[str, ...]  # what the teaching said of its result
    reviewed_by: str | None = None
    reviewed_at: str | None = None


def review_of(folder: Path) -> Review | None:
    """None for a recipe that a person taught."""
    return Review.read(folder / _REVIEW) if (folder / _REVIEW).exists() else None


def is_unreviewed(folder: Path) -> bool:
    """A note that cannot be read vouches for nothing."""
    try:
        review = review_of(folder)
    except InputError, OSError:
        return True
    return review is not None and review.reviewed_by is None


def write_review(folder: Path, review: Review) -> None:
    with writing(folder, "Check its disk and permissions."):
        write_whole(folder / _REVIEW, review.model_dump_json(indent=1).encode())


def mark_reviewed(folder: Path, user: str) -> Review:
    """The first review stands. A running line notices it within a second or two."""
    if (review := review_of(folder)) is None:
        raise InputError(f"A person taught {folder.name}, so it needs no review.")
    if review.reviewed_by is None:
        review = review.model_copy(update={"reviewed_by": user, "reviewed_at": time_now()})
        write_review(folder, review)
    return review
