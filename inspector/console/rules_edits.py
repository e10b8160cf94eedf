"""An edit of grading rules: in rules.toml with its comments kept, and in words."""

from collections.abc import Iterator, Mapping, MutableMapping
from difflib import SequenceMatcher
from typing import Any

import tomlkit

from inspector.console.rules_form import KERF, LIMITS, MARGIN, SIZE, number_text
from inspector.vision.grading.rules import Rule, Rules


def edited_text(text: str, rules: Rules) -> str:
    document = tomlkit.parse(text)
    stated = rules.model_dump(exclude_unset=True)
    _merge(document, {key: value for key, value in stated.items() if value != {}})
    return tomlkit.dumps(document)


def _merge(table: MutableMapping[str, Any], values: Mapping[str, Any]) -> None:
    for key in set(table) - set(values):
        del table[key]
    for key, value in values.items():
        old = table.get(key)
        if isinstance(old, dict):
            _merge(old, value)
        elif old and isinstance(old, list) and isinstance(old[0], dict):
            _merge_rows(old, value)
        elif _plain(key, old) != _plain(key, value):
            table[key] = value


def _merge_rows(rows: Any, new: list[dict[str, Any]]) -> None:
    """Rows that stay are left as they were written."""
    matcher = SequenceMatcher(a=list(map(_row_key, rows.unwrap())), b=list(map(_row_key, new)))
    for _, start, end, new_start, new_end in reversed(matcher.get_opcodes()):
        coming = new[new_start:new_end]
        for at in reversed(range(start + len(coming), end)):
            del rows[at]
        for at, row in enumerate(coming, start):
            if at < end:
                _merge(rows[at], row)
            else:
                rows.insert(at, row)


def _row_key(row: Mapping[str, Any]) -> frozenset[tuple[str, object]]:
    return frozenset((key, _plain(key, value)) for key, value in row.items())


def _plain(key: str, value: Any) -> Any:
    """The order of kinds and grades says nothing."""
    if key in ("kind", "accept") and value is not None:
        return frozenset([value] if isinstance(value, str) else value)
    return value


def differences(old: Rules, new: Rules) -> Iterator[str]:
    """In the form's words, for the recipe's history."""
    before, after = _single_values(old), _single_values(new)
    for label in before:
        if before[label] != after[label]:
            yield f"{label} {before[label] or 'none'} → {after[label] or 'none'}"
    rows_before, rows_after = list(_rows(old)), list(_rows(new))
    yield from (f"removed {row}" for row in rows_before if row not in rows_after)
    yield from (f"added {row}" for row in rows_after if row not in rows_before)
    for name in sorted(old.zone.keys() | new.zone.keys()):
        if name not in old.zone or name not in new.zone:
            yield f"{'added' if name in new.zone else 'removed'} zone {name}"
        elif dict(old.zone[name]) != dict(new.zone[name]):
            yield f"changed zone {name}"


def _single_values(rules: Rules) -> dict[str, str]:
    values = {"accepted grades": ", ".join(sorted(set(rules.accept)))}
    for section, labels in (rules, MARGIN), (rules.size, SIZE), (rules.cutting, KERF):
        values |= {
            f"“{label}”": number_text(getattr(section, key, None)) for key, label in labels.items()
        }
    return values


def _rows(rules: Rules) -> Iterator[str]:
    yield from (f"size {size.words}" for size in rules.size.choices)
    yield from map(_limit_words, rules.limit)
    for piece in rules.cutting.piece if rules.cutting else ():
        length, value = number_text(piece.length_mm), number_text(piece.value)
        yield f"piece of {length} mm in grade {piece.grade}, worth {value}"


def _limit_words(rule: Rule) -> str:
    stated = rule.model_dump(exclude_defaults=True)
    numbers = (f"{LIMITS[key]} = {number_text(stated[key])}" for key in LIMITS if key in stated)
    place = f" in {rule.zone}" if rule.zone else ""
    kinds = " or ".join(sorted(rule.kinds))
    return f"limit for grade {rule.grade} on {kinds}{place} ({', '.join(numbers)})"
