"""Grading rules as a form's fields, and back into rules.toml with its comments kept."""

from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any

import tomlkit

from inspector.runtime.errors import InputError
from inspector.runtime.typed_toml import validate
from inspector.vision.grading.rules import Rules, Zone

LIMITS = {
    "from_area_mm2": "Counted from, mm²",
    "max_count": "Most defects",
    "max_area_mm2": "Largest, mm²",
    "max_length_mm": "Longest, mm",
    "area_mm2_per_m2": "Total mm² per m²",
    "length_mm_per_m2": "Total mm per m²",
}
SIZES = {
    "width_mm": "Width, mm",
    "length_mm": "Length, mm",
    "tolerance_mm": "Tolerance, ± mm",
    "square_degrees": "Out of square, °",
}
_UNSAID = {"grade": "", "kind": "any", "zone": ""}
_ANYWHERE = Zone().x_mm

Fields = Mapping[str, str]


def to_fields(rules: Rules) -> dict[str, str]:
    fields: dict[str, object] = {f"accept.{grade}": "on" for grade in rules.accept}
    fields |= {"edge_margin_mm": rules.edge_margin_mm}
    fields |= {f"size.{key}": value for key, value in rules.size}
    for row, rule in enumerate(rules.limit):
        stated = rule.model_dump(exclude_defaults=True) | {"kind": rule.kind}
        fields |= {f"limit.{row}.{key}": value for key, value in stated.items()}
    for row, (name, zone) in enumerate(rules.zone.items()):
        fields |= {f"zone.{row}.name": name, f"zone.{row}.ignore": "on" if zone.ignore else ""}
        for axis in "x_mm", "y_mm":
            for end, value in enumerate(getattr(zone, axis)):
                fields[f"zone.{row}.{axis}.{end}"] = None if value == _ANYWHERE[end] else value
    return {key: _text(value) for key, value in fields.items()}


def rows(fields: Fields, table: str) -> int:
    numbers = [key.split(".")[1] for key in fields if key.startswith(f"{table}.")]
    return len(set(numbers))


def from_fields(fields: Fields) -> Rules:
    limits = []
    for row in range(rows(fields, "limit")):
        at = f"limit.{row}"
        words = {key: fields.get(f"{at}.{key}", "").strip() for key in _UNSAID}
        limit: dict[str, object] = {k: v for k, v in words.items() if v not in ("", _UNSAID[k])}
        limit |= _numbers(fields, at, LIMITS)
        if limit.keys() - {"grade"} and not fields.get(f"{at}.remove"):
            limits.append(limit)
    zones = {}
    for row in range(rows(fields, "zone")):
        at = f"zone.{row}"
        if (name := fields.get(f"{at}.name", "").strip()) in zones:
            raise InputError(f"Two zones are named {name}. Rename one.")
        is_new = row == rows(fields, "zone") - 1
        if is_new and not name and any(fields[key] for key in fields if key.startswith(f"{at}.")):
            raise InputError("The new zone has no name. Give it one.")
        if name:
            spans = {axis: _span(fields, f"{at}.{axis}", name) for axis in ("x_mm", "y_mm")}
            zones[name] = {"ignore": bool(fields.get(f"{at}.ignore"))} | spans
    values = {
        "format": 1,
        "accept": [grade for grade in "ABC" if fields.get(f"accept.{grade}")],
        "size": _numbers(fields, "size", SIZES),
        "zone": zones,
        "limit": limits,
    }
    margin = _numbers(fields, "", {"edge_margin_mm": "Edge margin"})
    return validate(values | margin, Rules, "Rules")


def _span(fields: Fields, at: str, zone: str) -> list[float]:
    given = _numbers(fields, at, dict.fromkeys("01", f"Zone {zone}"))
    return [given.get(str(end), _ANYWHERE[end]) for end in (0, 1)]


def _numbers(fields: Fields, at: str, labels: Mapping[str, str]) -> dict[str, float]:
    numbers: dict[str, float] = {}
    for key, label in labels.items():
        if text := fields.get(f"{at}.{key}".lstrip("."), "").strip():
            try:
                number = float(text)
            except ValueError:
                raise InputError(f"{label}: {text!r} is no number. Write it like 2.5.") from None
            numbers[key] = int(number) if number.is_integer() and abs(number) < 2**53 else number
    return numbers


def _text(value: object) -> str:
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return "" if value is None else str(value)


def edited_text(text: str, rules: Rules) -> str:
    document = tomlkit.parse(text.removeprefix("\ufeff"))
    stated = rules.model_dump(exclude_unset=True)
    if not stated["zone"]:
        del stated["zone"]
    _merge(document, stated)
    return tomlkit.dumps(document)


def _merge(table: MutableMapping[str, Any], values: Mapping[str, Any]) -> None:
    for key in set(table) - set(values):
        del table[key]
    for key, value in values.items():
        old = table.get(key)
        if isinstance(old, dict):
            _merge(old, value)
        elif key == "limit" and old and len(old) == len(value):
            for old_row, row in zip(old, value, strict=True):
                _merge(old_row, row)
        elif old != value:
            table[key] = value


def differences(old: Rules, new: Rules) -> Iterator[str]:
    """In words, for the recipe's history."""
    if set(old.accept) != set(new.accept):
        yield "accepted grades " + " → ".join(
            ", ".join(each.accept) or "none" for each in (old, new)
        )
    before, after = (
        {"edge_margin_mm": each.edge_margin_mm, **dict(each.size)} for each in (old, new)
    )
    for key in before:
        if before[key] != after[key]:
            yield f"{key} {_text(before[key]) or 'none'} → {_text(after[key]) or 'none'}"
    for word, these, others in ("removed", old, new), ("added", new, old):
        for rule in these.limit:
            if rule.model_dump() not in [each.model_dump() for each in others.limit]:
                stated = rule.model_dump(exclude_defaults=True).items()
                yield f"{word} limit ({', '.join(f'{k} {_text(v)}' for k, v in stated)})"
    for name in sorted(old.zone.keys() | new.zone.keys()):
        if name not in old.zone or name not in new.zone:
            yield f"{'added' if name in new.zone else 'removed'} zone {name}"
        elif dict(old.zone[name]) != dict(new.zone[name]):
            yield f"changed zone {name}"
