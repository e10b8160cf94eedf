"""`inspector simulate`"""

from pathlib import Path

from inspector.cli import output
from inspector.cli.compiling import compile_once
from inspector.config import Settings
from inspector.runtime.typed_toml import validate
from inspector.simulation.boards.dataset import write_dataset


def simulate_boards(out: Path, decors: list[str], counts: tuple[int, int, int], seed: int) -> None:
    output.start_logging()
    compile_once(simulator=True)
    wanted = {"simulation": {"decors": list(dict.fromkeys(decors)), "seed": seed}}
    settings = validate(wanted, Settings, "options")
    for decor in settings.simulation.decors:
        folder = out / decor if len(settings.simulation.decors) > 1 else out
        with output.progress_bar() as progress:
            task = progress.add_task(decor, total=sum(counts))
            for _ in write_dataset(settings, decor, folder, counts):
                progress.advance(task)
        output.out.print(f"{sum(counts)} simulated {decor} boards are in {folder}", soft_wrap=True)
