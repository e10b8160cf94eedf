"""Label files as text, lists of names, tables and JSON, with errors that name the place."""

import csv
import io
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from inspector.runtime.errors import InputError


class Entry(BaseModel):
    """Part of a labelling tool's JSON. Keys that are not declared are passed over."""

    model_config = ConfigDict(
        allow_inf_nan=False, coerce_numbers_to_str=True, str_strip_whitespace=True
    )


def read_text(path: Path, most_mb: int, save_as: str = "UTF-8") -> str:
    try:
        if path.stat().st_size > most_mb * 10**6:
            raise InputError(f"{path} is over the limit of {most_mb} MB. Is it the right file?")
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as {save_as}.") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check it and its permissions.") from error


def read_names(path: Path) -> list[str]:
    """One to a line. Their places are their numbers, so an empty line among them is refused."""
    names = [line.strip() for line in read_text(path, 1).strip().splitlines()]
    if not names or "" in names:
        raise InputError(f"{path} has an empty line. Write one class's name on every line.")
    return names


def read_table(
    path: Path, columns: Sequence[str], optional: Sequence[str] = ()
) -> Iterator[tuple[int, dict[str, str]]]:
    """Below the heading, each row's line number, and its cells by their lower-case headings."""
    text = read_text(path, 100, "CSV UTF-8")
    headings = (line for line in io.StringIO(text.lower()) if all(map(line.count, columns)))
    separator = max(",;\t", key=next(headings, "").count)
    rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        for row in rows:  # a title may stand above the heading
            if set(columns) <= set(names := [cell.strip().lower() for cell in row]):
                break
        else:
            raise InputError(
                f"{path} has no heading that names every column. It needs {','.join(columns)}."
            )
        places = {name: names.index(name) for name in (*columns, *optional) if name in names}
        for row in rows:
            cells = {name: row[at].strip() if at < len(row) else "" for name, at in places.items()}
            yield rows.line_num, cells
    except csv.Error as error:
        raise InputError(f"{path}, line {rows.line_num}: {error}. Correct that line.") from error


def read_json[Model: Entry](path: Path, model: type[Model]) -> Model | None:
    """None for a file of another kind: one without the keys that `model` requires."""
    keys = [key for key, field in model.model_fields.items() if field.is_required()]
    text = read_text(path, 200)
    if not any(f'"{key}"' in text for key in keys):
        return None
    try:
        values = json.loads(text)
        if not (isinstance(values, dict) and values.keys() >= set(keys)):
            return None
        return model.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        place = "".join(f"[{at}]" if isinstance(at, int) else f".{at}" for at in problem["loc"])
        raise InputError(
            f"{path}, {place[1:]}: {problem['msg']}. Correct it, or export the labels again."
        ) from error
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid JSON: {error}. Correct it, or export the labels again."
        ) from error
