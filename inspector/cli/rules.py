"""`inspector rules`"""

import sys
from pathlib import Path

from inspector.cli import output
from inspector.recipes.shipped_rules import adopt_rules
from inspector.recipes.storage import RULES, split_version
from inspector.runtime.errors import InputError
from inspector.runtime.images import printable
from inspector.vision.grading.rules import Product, shipped_rules_text


def use_rules(product: Product, recipe: Path | None) -> None:
    if recipe is None:
        sys.stdout.buffer.write(shipped_rules_text(product).encode())
        return
    folder, version = split_version(recipe)
    if version is not None:
        raise InputError(f"rules belong to the whole recipe. Name {folder}, without @{version}.")
    name, notes = adopt_rules(product, folder)
    for note in notes:
        output.aside.print(note, style="yellow")
    output.out.print(
        f"{name} grades by the {product} rules. Edit them in {printable(folder / RULES)}. "
        "The earlier rules are kept in the folder of the version before.",
        soft_wrap=True,
    )
