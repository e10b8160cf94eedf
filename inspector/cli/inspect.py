"""`inspector inspect`"""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import typer
from rich.text import Text

from inspector.cli import output
from inspector.config import DEFAULT_MM_PER_PX, Pitch
from inspector.errors import InputError
from inspector.images import find_images, printable, read_grey, write_image
from inspector.messages import Fault, Result
from inspector.pictures import annotate
from inspector.scoring.board import Inspector
from inspector.texture.workers import Workers


def inspect_files(
    paths: list[Path], mm_per_px: float | None, maps: Path | None, json: bool
) -> None:
    output.start_logging()
    pitch = Pitch(*[mm_per_px or DEFAULT_MM_PER_PX] * 2)
    inspector = Inspector(pitch, Workers())
    counts: Counter[str] = Counter()
    for path, name in _named(paths, maps):
        try:
            if isinstance(path, InputError):
                raise path
            result = _inspect(inspector, path, maps and maps / name)
        except InputError as error:
            output.aside.print(f"Error: {error}", style="red")
            counts["unusable"] += 1
            continue
        counts[result.verdict] += 1
        counts["crashed"] += result.fault is Fault.SCORING_ERROR
        if json:
            output.print_json(result)
        else:
            rest = f"  {output.score_text(result):>6}  {result.source}: {result.reason}"
            output.out.print(Text.assemble(output.verdict_word(result), rest), soft_wrap=True)
    if not json:
        unusable = f", {counts['unusable']} unusable" if counts["unusable"] else ""
        output.out.print(f"{counts['accept']} accepted, {counts['reject']} rejected{unusable}")
    raise typer.Exit(2 if counts["unusable"] else 1 if counts["crashed"] else 0)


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


def _inspect(inspector: Inspector, path: Path, maps_stem: Path | None) -> Result:
    image = read_grey(path)
    try:
        inspection = inspector.inspect(image)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    result = inspection.result.model_copy(update={"source": printable(path)})
    if maps_stem:
        write_image(Path(f"{maps_stem}.map.png"), inspection.defect_map)
        write_image(Path(f"{maps_stem}.marked.jpg"), annotate(image, result))
    return result
