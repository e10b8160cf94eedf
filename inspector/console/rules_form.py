"""Grading rules as a form's fields, and back. Its errors speak of the form's rows and labels."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from inspector.console.typed_numbers import typed_number
from inspector.runtime.errors import InputError
from inspector.runtime.typed_toml import Section, validate
from inspector.vision.grading.rules import (
    LIMIT_KEYS,
    SHAPES,
    AllowedSize,
    Cutting,
    Rule,
    Rules,
    Size,
    WantedPiece,
    Zone,
)

SIDES = {"width_mm": "Width, mm", "length_mm": "Length, mm"}
SIZE = {"tolerance_mm": "Tolerance, ± mm", "square_degrees": "Out of square, °"}
MARGIN = {"edge_margin_mm": "Ignore edges, mm"}
LIMITS = {
    "from_area_mm2": "Counted from, mm²",
    "from_length_mm": "Counted from, mm long",
    "from_diameter_mm": "Counted from, mm across",
    "max_count": "Most defects",
    "max_area_mm2": "Largest, mm²",
    "max_length_mm": "Longest, mm",
    "max_diameter_mm": "Greatest diameter, mm",
    "max_width_share": "Greatest share of width",
    "area_mm2_per_m2": "Total mm² per m²",
    "length_mm_per_m2": "Total mm per m²",
    "worst_metre_count": "Worst metre: defects",
    "worst_metre_area_mm2": "Worst metre: total mm²",
    "worst_metre_length_mm": "Worst metre: total length",
    "worst_metre_diameter_mm": "Worst metre: total diameter",
}
SPANS = {
    "x_mm.0": "Across from",
    "x_mm.1": "Across to",
    "y_mm.0": "Along from",
    "y_mm.1": "Along to",
}
KERF = {"kerf_mm": "Kerf, mm"}
PIECE = {"length_mm": "Length, mm", "value": "Value"}
TABLES = {"allowed": "Size", "limit": "Limit", "zone": "Zone", "piece": "Piece"}
_ANYWHERE = Zone().x_mm
_REMEDIES = {
    "greater_than_equal": "Type {ge:g} or more.",
    "greater_than": "Type more than {gt:g}.",
    "less_than_equal": "Type {le:g} or less.",
    "int_type": "Type a whole number.",
    "missing": "Fill it in.",
}

Fields = Mapping[str, str]


class FormError(InputError):
    def __init__(self, problems: Mapping[str, str]) -> None:
        super().__init__("\n".join(problems.values()))
        self.fields = set(problems)


def to_fields(rules: Rules) -> dict[str, str]:
    fields: dict[str, object] = {f"accept.{grade}": "on" for grade in rules.accept}
    fields |= {"edge_margin_mm": rules.edge_margin_mm}
    fields |= {f"size.{key}": getattr(rules.size, key) for key in SIZE}
    for row, size in enumerate(rules.size.choices):
        fields |= {f"allowed.{row}.{key}": value for key, value in size}
    for row, rule in enumerate(rules.limit):
        stated = rule.model_dump(exclude_defaults=True, exclude={"kind"})
        stated |= {f"kind.{kind}": "on" for kind in rule.kinds if kind != "any"}
        fields |= {f"limit.{row}.{key}": value for key, value in stated.items()}
    for row, (name, zone) in enumerate(rules.zone.items()):
        fields |= {f"zone.{row}.name": name, f"zone.{row}.ignore": "on" if zone.ignore else ""}
        for axis in "x_mm", "y_mm":
            for end, value in enumerate(getattr(zone, axis)):
                fields[f"zone.{row}.{axis}.{end}"] = None if value == _ANYWHERE[end] else value
    if rules.cutting:
        fields["cutting.kerf_mm"] = rules.cutting.kerf_mm
        for row, piece in enumerate(rules.cutting.piece):
            fields |= {f"piece.{row}.{key}": value for key, value in piece}
    return {key: number_text(value) for key, value in fields.items()}


def number_text(value: object) -> str:
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return "" if value is None else str(value)


def filled_rows(fields: Fields, table: str) -> list[int]:
    """A row's grade alone says nothing, since one is always chosen."""
    parts = (key.split(".") for key, text in fields.items() if text.strip())
    numbers = (at[1] for at in parts if at[0] == table and at[2:] not in ([], ["grade"]))
    return sorted({int(number) for number in numbers if number.isdecimal() and len(number) < 5})


def from_fields(fields: Fields, old: Rules, kinds: Collection[str] = ()) -> Rules:
    """What the form has no field for stays as in `old`. `kinds` are those that the recipe names."""
    form = _Form(fields)
    values = old.model_dump(exclude_unset=True, exclude={*MARGIN, "cutting"})
    values |= _stated(form.numbers("", MARGIN, Rules), old)
    values["accept"] = [grade for grade in "ABC" if fields.get(f"accept.{grade}")]
    values["size"] = _size(form, old.size)
    values["zone"] = zones = _zones(form)
    values["limit"] = [_limit(form, at, zones, kinds) for at in form.rows("limit")]
    if not values["limit"]:
        form.problems["limit"] = "Every limit is removed. Keep at least one."
    if pieces := [_piece(form, at) for at in form.rows("piece")]:
        values["cutting"] = form.numbers("cutting", KERF, Cutting) | {"piece": pieces}
    if form.problems:
        raise FormError(form.problems)
    return validate(values, Rules, "Rules")


class _Form:
    """Gathers every problem, so that one try shows them all."""

    def __init__(self, fields: Fields) -> None:
        self.fields = fields
        self.problems: dict[str, str] = {}

    def text(self, at: str, key: str) -> str:
        return self.fields.get(f"{at}.{key}".lstrip("."), "").strip()

    def rows(self, table: str) -> Iterator[str]:
        places = (f"{table}.{row}" for row in filled_rows(self.fields, table))
        return (at for at in places if not self.text(at, "remove"))

    def complain(self, at: str, key: str, label: str, why: str) -> None:
        table, _, row = at.partition(".")
        place = ", ".join(filter(None, (row and f"{TABLES[table]} {int(row) + 1}", label)))
        self.problems.setdefault(f"{at}.{key}".strip("."), f"{place}: {why}")

    def numbers(self, at: str, labels: Mapping[str, str], model: type[Section]) -> dict[str, Any]:
        """Those that are filled in, checked against the bounds that the model gives them."""
        numbers = {}
        for key, label in labels.items():
            try:
                if text := self.text(at, key):
                    numbers[key] = typed_number(text)
            except ValueError as error:
                self.complain(at, key, f"“{label}”", str(error))
        try:
            model.model_validate({key: numbers[key] for key in numbers.keys() & model.model_fields})
        except ValidationError as error:
            for problem in error.errors():
                if problem["loc"] and (key := str(problem["loc"][0])) in labels:
                    self.complain(at, key, f"“{labels[key]}”", _remedy(problem))
        return numbers


def _remedy(problem: ErrorDetails) -> str:
    if remedy := _REMEDIES.get(problem["type"]):
        return remedy.format(**problem.get("ctx", {}))
    return f"{problem['msg']}."


def _stated(numbers: dict[str, Any], old: Section) -> dict[str, Any]:
    """A default that the form only showed is not written into the file."""
    return {
        key: number
        for key, number in numbers.items()
        if key in old.model_fields_set or number != getattr(old, key)
    }


def _size(form: _Form, old: Size) -> dict[str, Any]:
    """The first size stays where the file has it."""
    size = _stated(form.numbers("size", SIZE, Size), old)
    sizes = [form.numbers(at, SIDES, AllowedSize) for at in form.rows("allowed")]
    if sizes and (old.width_mm or old.length_mm or not old.allowed):
        size |= sizes.pop(0)
    return size | {"allowed": sizes} if sizes else size


def _zones(form: _Form) -> dict[str, dict[str, Any]]:
    zones: dict[str, dict[str, Any]] = {}
    for at in form.rows("zone"):
        if not (name := form.text(at, "name")):
            form.complain(at, "name", "", "Give it a name.")
        elif name in zones:
            form.complain(at, "name", "", f"Another zone is named {name} too. Rename one.")
        given, zones[name] = form.numbers(at, SPANS, Zone), {}
        for axis in "x_mm", "y_mm":
            span = [given.get(f"{axis}.{end}", _ANYWHERE[end]) for end in (0, 1)]
            if span[0] >= span[1]:
                why = f"Type more than in “{SPANS[f'{axis}.0']}”."
                form.complain(at, f"{axis}.1", f"“{SPANS[f'{axis}.1']}”", why)
            if span != _ANYWHERE:
                zones[name][axis] = span
        if form.text(at, "ignore"):
            zones[name]["ignore"] = True
    return zones


def _limit(form: _Form, at: str, zones: Collection[str], named: Collection[str]) -> dict[str, Any]:
    limit: dict[str, Any] = {"grade": form.text(at, "grade")}
    if kinds := ticked_kinds(form.fields, at):
        limit["kind"] = kinds if kinds[1:] else kinds[0]
    for kind in set(kinds) - {*SHAPES, *named}:
        form.complain(at, "kind", "", f"This recipe names no defect {kind}. Untick it.")
    if zone := form.text(at, "zone"):
        limit["zone"] = zone
        if zone not in zones:
            form.complain(at, "zone", "", f"There is no zone {zone}. Add it, or clear the field.")
    if not any(form.text(at, key) for key in LIMIT_KEYS):
        why = f"It limits nothing. Fill in “{LIMITS['max_count']}” or another limit, or remove it."
        form.complain(at, "max_count", "", why)
    return limit | form.numbers(at, LIMITS, Rule)


def ticked_kinds(fields: Fields, at: str) -> list[str]:
    start = f"{at}.kind."
    return [key.removeprefix(start) for key in fields if key.startswith(start) and fields[key]]


def _piece(form: _Form, at: str) -> dict[str, Any]:
    return form.numbers(at, PIECE, WantedPiece) | {"grade": form.text(at, "grade")}
