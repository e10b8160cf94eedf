"""TOML files that people edit, read into typed models with errors that they can act on."""

import difflib
import io
import re
import reprlib
import tomllib
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from inspector.runtime.errors import InputError

MAX_BYTES = 1_000_000
_UNQUOTED = re.compile(r"^[^\"'\n]*", re.MULTILINE)  # each line, up to its first quote
_MOST_KEY_PARTS, _MOST_DIGITS, _MOST_PROBLEMS = 32, 100, 20
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
# tomllib's time and memory grow with the square of a key's parts, and huge numbers break Python's.
_EXCESSES = {
    f"a key of over {_MOST_KEY_PARTS} parts": re.compile(
        rf"(?:\.[ \t]*+{_KEY_PART}[ \t]*+){{{_MOST_KEY_PARTS}}}"
    ),
    f"a number of over {_MOST_DIGITS} digits": re.compile(
        rf"(?<![\w./])[0-9][0-9a-fA-Fxo_]{{{_MOST_DIGITS}}}"
    ),
}
_BRIEF = reprlib.Repr()
_BRIEF.maxstring = 200


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, strict=True)


def read_toml[Model: Section](path: Path, model: type[Model]) -> Model:
    try:
        values = tomllib.loads(toml_text(path))
    except RecursionError:
        raise InputError(f"{path} nests its brackets too deeply. Is it the right file?") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Write `key = value`, each key once, with text in "
            "straight quotes, decimals with a point, and true or false in lower case."
        ) from error
    return validate(values, model, str(path))


def toml_text(path: Path) -> str:
    """The file's text, without what editors add and TOML's parsers refuse."""
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
        if len(raw) > MAX_BYTES:
            raise InputError(f"{path} is over the limit of 1 MB. Is it the right file?")
        text = io.TextIOWrapper(io.BytesIO(raw), "utf-8-sig").read()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    # Text pasted from a page or a mail has spaces that only look like them.
    text = _UNQUOTED.sub(lambda part: part[0].replace("\xa0", " "), text)
    _refuse_excess(text, path)
    return text


def _refuse_excess(text: str, path: Path) -> None:
    for excess, pattern in _EXCESSES.items():
        if found := pattern.search(text):
            line = text.count("\n", 0, found.start()) + 1
            raise InputError(f"{path}, line {line} has {excess}. Is it the right file?")


def validate[Model: Section](values: dict[str, Any], model: type[Model], origin: str) -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problems = error.errors()
        lines = [f"{origin}: {_explain(each, model)}" for each in problems[:_MOST_PROBLEMS]]
        if more := len(problems) - len(lines):
            lines.append(f"{origin}: and {more} more problems. Is it the right file?")
        raise InputError("\n".join(lines)) from error


def _explain(problem: ErrorDetails, model: type[Section]) -> str:
    path = [part for part in problem["loc"] if isinstance(part, str)]
    key = ".".join(path)[: _BRIEF.maxstring]
    known = _keys(model)
    if problem["type"] == "value_error":
        return str(problem["ctx"]["error"])
    if problem["type"] == "extra_forbidden":
        moved = [name for name in known if name.rpartition(".")[2] == path[-1].lower()]
        for guess in moved or difflib.get_close_matches(key.lower(), known, 1, 0.75):
            return f"unknown key {key}. Did you mean {guess}?"
        beside = [name for name in known if name.split(".")[:-1] == path[:-1]]
        return f"unknown key {key}. Remove it, or use one of: {', '.join(beside)}."
    if problem["type"] == "missing":
        return f"{key} is missing. Add it. {known.get(key, '')}".strip()
    if problem["type"] == "model_type":
        return f"{key} is a section. Write [{key}] on a line of its own, with its keys below."
    remedy = problem["msg"].replace("Input should", "It must").replace("a valid ", "a ")
    remedy = remedy.replace("a integer", "a whole number").replace("a boolean", "true or false")
    if problem["type"] == "string_type":
        remedy = "It must be text in quotes"
    elif isinstance(problem["input"], str) and problem["type"].endswith("_type"):
        remedy += ", in square brackets" if problem["type"] == "list_type" else ", without quotes"
    value = _BRIEF.repr(problem["input"])
    return f"{key} = {value} is not usable. {remedy}. {known.get(key, '')}".strip()


def _keys(model: type[BaseModel]) -> dict[str, str]:
    """Every dotted key, with its description."""
    keys = {}
    for name, field in model.model_fields.items():
        keys[name] = field.description or ""
        for inner in (field.annotation, *get_args(field.annotation)):
            if isinstance(inner, type) and issubclass(inner, BaseModel):
                keys |= {f"{name}.{key}": text for key, text in _keys(inner).items()}
    return keys
