"""The manual's examples, so that tests can run them as they are printed."""

import re

from tests.support.paths import ROOT


def examples(heading: str) -> list[str]:
    """The code blocks in this section of the page for programmers."""
    page = (ROOT / "docs/programs.md").read_text("utf-8")
    section = page.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return re.findall(r"```\w+\n(.*?)```", section, re.S)
