"""The manual's links lead somewhere, and so does every mention of it elsewhere in the project."""

import re
from collections.abc import Iterator
from pathlib import Path

from inspector.config import Settings
from tests.support.paths import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def prose(page: Path) -> str:
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)


def anchors(page: Path) -> set[str]:
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def leads_somewhere(file: Path, anchor: str) -> bool:
    return file.exists() and (not anchor or anchor in anchors(file))


def links(page: Path) -> Iterator[tuple[Path, str]]:
    for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"]+)', prose(page)):
        path, _, anchor = link.partition("#")
        yield page.parent / path if path else page, anchor


def test_every_link_of_the_manual_leads_somewhere():
    found = [(page.name, link) for page in PAGES for link in links(page)]
    assert found
    assert not [(name, link) for name, link in found if not leads_somewhere(*link)]


def test_the_readme_links_to_every_page():
    assert set(ROOT.glob("docs/*.md")) <= {file for file, _ in links(ROOT / "README.md")}


def test_every_mention_of_a_page_in_other_files_leads_somewhere():
    folders = "config", "deploy", "inspector", "tests", "tools"
    files = (file for folder in folders for file in (ROOT / folder).rglob("*") if file.is_file())
    found = [
        (file.name, path.decode(), anchor.decode())
        for file in files
        if "__pycache__" not in file.parts
        for path, anchor in re.findall(rb"(docs/[\w-]+\.md)#?([\w-]*)", file.read_bytes())
    ]
    assert found
    assert not [each for each in found if not leads_somewhere(ROOT / each[1], each[2])]


def test_every_setting_that_the_manual_names_exists():
    settings = Settings().model_dump()
    # A file's name, such as line.toml, can look like a setting.
    pattern = rf"`({'|'.join(settings)})\.(?!toml)(\w+)[` ]"
    named = {each for page in PAGES for each in re.findall(pattern, prose(page))}
    assert named
    assert not {(section, key) for section, key in named if key not in settings[section]}
