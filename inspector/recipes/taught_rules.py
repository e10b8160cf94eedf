"""The rules that teaching writes: the default ones at first, and each size that it was shown."""

import re
import tomllib
from collections.abc import Sequence
from pathlib import Path

import tomlkit

from inspector.runtime.typed_toml import read_toml, toml_text
from inspector.teaching.good_boards import Teaching
from inspector.teaching.sizes import sizes_shown
from inspector.vision.grading.rules import AllowedSize, Rules, default_rules, default_rules_text

_SIZE_HEADING = re.compile(r"^[ \t]*\[[ \t]*size[ \t]*\].*\n", re.MULTILINE)


def first_rules(teaching: Teaching) -> Rules:
    return Rules.model_validate(tomllib.loads(_first_text(teaching)))


def rules_to_write(teaching: Teaching, path: Path) -> bytes | None:
    """What the rules' file must hold after this teaching, or None to leave it alone."""
    if not path.exists():
        return _first_text(teaching).encode()
    if not (sizes := _new_sizes(teaching, read_toml(path, Rules))):
        return None
    text = _with_sizes(toml_text(path), sizes)
    return (text.replace("\n", "\r\n") if b"\r\n" in path.read_bytes() else text).encode()


def sizes_added(before: Rules | None, after: Rules | None) -> list[str]:
    """In sentences, for whoever taught them."""
    old, new = (rules.size.choices if rules else [] for rules in (before, after))
    if not before and len(new) == 1:
        return []
    return [f"Added {size.words} to the allowed sizes." for size in new if size not in old]


def _first_text(teaching: Teaching) -> str:
    text = default_rules_text()
    sizes = sizes_shown(teaching.sizes, default_rules().size.tolerance_mm)
    if len(sizes) > 1:
        return _with_sizes(text, sizes)
    for key, value in sizes[0].model_dump(exclude_none=True).items() if sizes else ():
        text = re.sub(f"# {key} = .*", f"{key} = {value:.0f}  # as taught", text, count=1)
    return text


def _new_sizes(teaching: Teaching, rules: Rules) -> list[AllowedSize]:
    """A width or a length that the rules leave free stays free."""
    checked = {key for size in rules.size.choices for key, value in size if value}
    sizes = (
        AllowedSize(**size.model_dump(include=checked))
        for size in sizes_shown(teaching.sizes, default_rules().size.tolerance_mm)
        if any(getattr(size, key) for key in checked)
    )
    return [
        size
        for size in dict.fromkeys(sizes)
        if not rules.size.matching(size.width_mm, size.length_mm)
    ]


def _with_sizes(text: str, sizes: Sequence[AllowedSize]) -> str:
    if "allowed" not in tomllib.loads(text)["size"]:
        # tomlkit would put the key below the comments that introduce the next section.
        text = _SIZE_HEADING.sub(r"\g<0>allowed = [\n]\n", text, count=1)
    document = tomlkit.parse(text)
    table = document["size"]
    assert isinstance(table, dict)
    if "allowed" not in table:
        table["allowed"] = tomlkit.array()
    listed = table["allowed"]
    for size in sizes:
        stated = {key: round(value) for key, value in size if value}
        if isinstance(listed, tomlkit.items.Array):
            row = tomlkit.inline_table()
            row.update(stated)
            listed.append(row)
            listed.multiline(True)
        else:
            listed.insert(0, stated)  # for the same reason
    return tomlkit.dumps(document)
