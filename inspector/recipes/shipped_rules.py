"""Put one of the shipped rule files in force in a recipe, fitted to the kinds that it can name."""

import re
import tomllib
from collections.abc import Sequence
from pathlib import Path

import tomlkit

from inspector.protocol.messages import time_now
from inspector.recipes.storage import RULES, load_recipe
from inspector.recipes.versions import Change, check_in, check_out
from inspector.runtime.errors import writing
from inspector.runtime.files import scratch_folder
from inspector.runtime.typed_toml import read_toml
from inspector.vision.grading.rules import SHAPES, Product, Rules, default_rules, shipped_rules_text

_KINDS = re.compile(r"^kind = (\[.*\])$", re.MULTILINE)
# A recipe that names nothing cannot tell a sound knot from a dead one, so it assumes the worse.
_BY_SHAPE = {"dead_knot": ["spot", "patch"], "crack": ["line"]}


def adopt_rules(product: Product, folder: Path) -> tuple[str, list[str]]:
    """As a new version, so that the old rules stay. Gives its name, and notes for the user."""
    kinds = load_recipe(folder, default_rules()).kinds
    text, notes = shipped_rules_text(product), list[str]()
    if product == "timber":
        text, notes = _for_kinds(text, kinds)
    text = _with_settings(text, read_toml(folder / RULES, Rules))
    with writing(folder), scratch_folder("rules") as draft:
        check_out(folder, None, draft)
        (draft / RULES).write_text(text, "utf-8")
        load_recipe(draft)  # refuses rules that it could not run by
        check_in(draft, folder, Change(time=time_now(), user="", what=f"Took the {product} rules"))
    return load_recipe(folder).name, notes


def _for_kinds(text: str, kinds: Sequence[str]) -> tuple[str, list[str]]:
    """Each limit of the file is a paragraph, with its kinds in a list."""
    own = {_plain(kind): [kind] for kind in kinds} or _BY_SHAPE
    own = own | {shape: [shape] for shape in SHAPES}
    paragraphs, limited, lacking = [], set(), dict[str, None]()
    for paragraph in text.split("\n\n"):
        if line := _KINDS.search(paragraph):
            listed = tomllib.loads(line[0])["kind"]
            lacking |= dict.fromkeys(kind for kind in listed if kind not in own)
            if names := [name for kind in listed for name in own.get(kind, ())]:
                paragraph = paragraph.replace(line[0], _kind_line(names))
                limited.update(names)
            else:
                paragraph = re.sub("^(?!#)", "# ", paragraph, flags=re.MULTILINE)
        paragraphs.append(paragraph)

    notes = []
    if not kinds:
        notes.append(
            "This recipe names no kinds, so every spot and patch is graded as a dead knot and "
            "every line as a crack. Teach with --labelled to tell them apart."
        )
    elif lacking:
        notes.append(f"Left out what this recipe cannot name: {', '.join(lacking)}.")
    if others := [kind for kind in kinds if kind not in limited]:
        limit = f'[[limit]]\ngrade = "B"\n{_kind_line(others)}\nmax_count = 0'
        paragraphs.insert(-1, f"# This recipe's other kinds. Give them limits above.\n{limit}")
        notes.append(f"Not allowed until you give them limits: {', '.join(others)}.")
    return "\n\n".join(paragraphs), notes


def _plain(kind: str) -> str:
    return re.sub("[ -]", "_", kind.casefold())


def _kind_line(names: Sequence[str]) -> str:
    return tomlkit.dumps({"kind": list(names)}).strip()


def _with_settings(text: str, old: Rules) -> str:
    """Everything but the limits is the plant's own, and is kept."""
    document = tomlkit.parse(text)
    for key, value in old.model_dump(exclude_unset=True, exclude={"format", "limit"}).items():
        if isinstance(table := document.get(key), dict):
            table.update(value)
        else:
            document[key] = value
    return tomlkit.dumps(document)
