"""`inspector inspect`"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import typer
from rich.text import Text

from inspector.cli import output
from inspector.cli.compiling import compile_once
from inspector.protocol.messages import Fault, Result
from inspector.runtime.errors import InputError
from inspector.runtime.images import find_images, printable, read_grey, write_image
from inspector.runtime.processes import in_parallel
from inspector.runtime.workers import ALONE
from inspector.vision.findings.pictures import annotate
from inspector.vision.pipeline import Inspector


class _Judged(NamedTuple):
    path: Path | None
    result: Result | None
    problem: InputError | None


def inspect_files(paths: list[Path], inspector: Inspector, maps: Path | None, json: bool) -> None:
    output.start_logging()
    compile_once()
    counts: Counter[str] = Counter()
    files, count = list(_named(paths, maps)), inspector.workers.count
    # Workers that each take a whole board never wait for each other.
    if len(files) > 1:
        inspector = replace(inspector, workers=ALONE)

    def judge(named: tuple[Path | InputError, str]) -> _Judged:
        (path, name), result = named, None
        if isinstance(path, InputError):
            return _Judged(None, None, path)
        try:
            image = read_grey(path)
            inspection = inspector.inspect(image)
            result = inspection.result.model_copy(update={"source": printable(path)})
            if maps:
                write_image(maps / f"{name}.map.png", inspection.defect_map)
                write_image(maps / f"{name}.marked.jpg", annotate(image, result))
        except InputError as error:
            return _Judged(path, result, error)
        return _Judged(path, result, None)

    for path, result, problem in in_parallel(judge, files, count):
        if result:
            counts[result.verdict] += 1
            counts["crashed"] += result.fault is Fault.SCORING_ERROR
            _show(result, json)
        if problem:
            output.error(problem, path)
            counts["errors"] += 1
    if not json:
        errors = f", {counts['errors']} with an error" if counts["errors"] else ""
        output.out.print(f"{counts['accept']} accepted, {counts['reject']} rejected{errors}")
    raise typer.Exit(2 if counts["errors"] else 1 if counts["crashed"] else 0)


def _show(result: Result, json: bool) -> None:
    if json:
        output.print_json(result)
    else:
        score = output.score_text(result)
        rest = f" {result.grade or '-'} {score:>6}  {result.source}: {result.reason}"
        output.out.print(Text.assemble(output.verdict_word(result), rest), soft_wrap=True)


def _named(paths: list[Path], maps: Path | None) -> Iterator[tuple[Path | InputError, str]]:
    """Each image, with a name for its maps that no other image has."""
    taken: set[str] = set()
    for root in paths:
        for path in find_images([root]):
            if isinstance(path, InputError):
                yield path, ""
                continue
            if maps and path != root and path.name.endswith((".map.png", ".marked.jpg")):
                continue  # our own output, from a run with the maps among the images
            name = stem = str(
                (path.relative_to(root) if path != root else Path(path.name)).with_suffix("")
            )
            while name.casefold() in taken:
                name = f"{stem}-{len(taken)}" if name == stem else f"{name}+"
            taken.add(name.casefold())
            yield path, name
