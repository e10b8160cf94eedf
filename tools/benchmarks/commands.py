"""Each command on the clock, start-up included, at its usual size and at ten times that."""

import os
import shutil
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from inspector.api import open_inspector
from inspector.records.archive import image_path
from inspector.runtime.images import png_bytes
from tools.benchmarks.measure import SETTINGS, board, command, cpu_ms, write_all
from tools.made_up_journal import made_up, write_journal

SMALL = SETTINGS.changed(
    cameras={"width_px": 320, "height_px": 256, "overlap_px": 35, "strip_overlap_px": 16},
    image={"length_px": 1400},
    simulation={"board_width_mm": 420, "board_length_mm": 600},
)


def scaling(name: str, usual: list[object], tenfold: list[object]) -> None:
    usual_s, tenfold_s = command(*usual).clock_s, command(*tenfold).clock_s
    print(f"{name}: {usual_s:.2f} s; ten times that: {tenfold_s:.2f} s, {tenfold_s / usual_s:.1f}x")


def spotted(count: int) -> np.ndarray:
    image, random = board("white", 7), np.random.default_rng(count)
    for y, x in random.integers((200, 200), (4600, 3300), (count, 2)):
        image[y : y + 5, x : x + 5] = 60
    return image


def crops(folder: Path, count: int) -> Path:
    random, wood = np.random.default_rng(count), board("timber", 3)
    for kind, (tall, wide) in {"clear": (0, 0), "knot": (14, 12), "crack": (36, 2)}.items():
        some = [
            wood[y : y + 48, x : x + 48].copy()
            for y, x in random.integers(200, 3000, (count // 3, 2))
        ]
        for crop in some:
            crop[6 : 6 + tall, 20 : 20 + wide] //= random.integers(2, 5, dtype=np.uint8)
        write_all(folder / kind, some)
    return folder


def records(folder: Path, count: int, png: bytes) -> Path:
    write_journal(folder, made_up(count, datetime.now(UTC), 2.6))
    for board_id in range(1, count + 1):
        image_path(folder, board_id).parent.mkdir(parents=True, exist_ok=True)
        image_path(folder, board_id).write_bytes(png)
    return folder


def inspecting(at: Path) -> None:
    full = write_all(at / "full", (board("rustic", seed, 2) for seed in range(6)))
    small = write_all(at / "small", (board("oak", seed, 2, SMALL) for seed in range(10)))
    taught = ["inspect", "--recipe", at / "rustic"]
    for name, arguments in {
        "--help": ["--help"],
        "inspect, one small image": ["inspect", small[0]],
    }.items():
        print(f"{name}: {sorted(command(*arguments).clock_s for _ in range(3))[1]:.2f} s")
    scaling("inspect, 50 small images", ["inspect", *small * 5], ["inspect", *small * 50])
    scaling("inspect, 6 full prints, taught", [*taught, *full], [*taught, *full * 10])
    wood = board("timber", 1)[100:4700, 100:-100]
    usual, huge = write_all(
        at / "sizes", [wood, np.pad(wood, ((0, 4 * len(wood)), (0, wood.shape[1])), "symmetric")]
    )
    scaling(
        "inspect, 4 images of 15 megapixels", ["inspect", *[usual] * 4], ["inspect", *[huge] * 4]
    )
    few, many = write_all(at / "spots", map(spotted, (300, 3000)))
    scaling(
        "inspect, 10 boards of 300 defects", ["inspect", *[few] * 10], ["inspect", *[many] * 10]
    )

    def per_board_s(cores: str) -> float:
        return (
            command(*taught, *full * 11, cores=cores).clock_s
            - command(*taught, *full, cores=cores).clock_s
        )

    first, second = sorted(os.sched_getaffinity(0))[:2]
    gain = per_board_s(f"{first}") / per_board_s(f"{first},{second}")
    print(f"two workers against one, files: {gain:.2f}x")
    image = board("rustic", 9, 2)
    one, two = (
        cpu_ms(lambda inspector=inspector: inspector.inspect(image), 21, time.monotonic)
        for inspector in (open_inspector(at / "rustic", workers=count) for count in (1, 2))
    )
    print(
        f"two workers against one, within one board: {one:.0f} and {two:.0f} ms, {one / two:.2f}x"
    )


def many_recipes(at: Path, small: list[Path]) -> None:
    """Boards of the wrong decor, which are looked up among the recipes beside the running one."""
    for decor in "oak", "walnut":
        good = write_all(at / f"{decor} boards", (board(decor, s, 0, SMALL) for s in range(3)))
        command("teach", *good, "--out", at / "two" / decor)
    for count in 30, 300:
        shutil.copytree(at / "two", at / f"{count} recipes")
        for number in range(count - 2):
            copy = at / f"{count} recipes/{number}"
            shutil.copytree(at / "two/oak", copy, copy_function=os.link)
    inspect = ["inspect", *small[:20], "--recipe"]
    usual, tenfold = ([*inspect, at / f"{count} recipes/walnut"] for count in (30, 300))
    scaling("inspect, 20 wrong boards among 30 recipes", usual, tenfold)


def many_labels(at: Path) -> None:
    """A short training, whose length does not depend on the labels, hides less of their cost."""
    good = write_all(at / "planks", (board("timber", 100 + s, 0, SMALL) for s in range(12)))
    random, teach = np.random.default_rng(0), ["teach", *good, "--training-steps", 100]
    for count in 20, 200:
        planks, rows = (
            [board("timber", s, 0, SMALL) for s in range(count)],
            ["image,class,x0,y0,x1,y1"],
        )
        for number, plank in enumerate(planks):
            for kind, (wide, tall) in ("knot", (24, 30)), ("crack", (3, 80)):
                x, y = random.integers(200, 700, 2)
                plank[y : y + tall, x : x + wide] //= 3
                rows.append(f"{number}.bmp,{kind},{x},{y},{x + wide},{y + tall}")
        write_all(at / f"{count} labelled", planks)
        (at / f"{count} labelled/labels.csv").write_text("\n".join(rows))
    usual, tenfold = (
        [*teach, "--labelled", at / f"{count} labelled", "--out", at / f"{count} taught"]
        for count in (20, 200)
    )
    scaling("teach, 20 labelled planks", usual, tenfold)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        at = Path(folder)
        good = write_all(at / "good", (board("rustic", 100 + seed) for seed in range(20)))
        took = command("teach", *good, "--out", at / "rustic")
        print(f"teach, 20 full prints: {took.clock_s:.1f} s")
        took = command("teach", *good[:3], "--out", at / "three")
        print(f"teach, 3 full prints: {took.clock_s:.1f} s")
        inspecting(at)
        small = write_all(at / "oaks", (board("oak", 100 + seed, 0, SMALL) for seed in range(200)))
        teach = ["teach", "--out", at / "oak"]
        scaling("teach, 20 small prints", [*teach, *small[:20]], [*teach, *small])
        many_recipes(at, small)
        many_labels(at)
        few, many = crops(at / "few", 900), crops(at / "many", 9000)
        train, classify = ["train", "--out", at / "model"], ["classify", "--model", at / "model"]
        scaling("train, 900 crops", [*train, few], [*train, many])
        scaling("classify, 900 crops", [*classify, few], [*classify, many])
        for name, count in ("set", 20), ("sets", 200):
            write_all(
                at / name / "train/good", (board("oak", 100 + s, 0, SMALL) for s in range(20))
            )
            write_all(at / name / "test/good", (board("oak", s, 0, SMALL) for s in range(count)))
            write_all(at / name / "test/bad", (board("oak", s, 1, SMALL) for s in range(count)))
        evaluate = ["evaluate", "--report", at / "report.html"]
        scaling("evaluate, 40 small boards", [*evaluate, at / "set"], [*evaluate, at / "sets"])
        png, replay = (
            png_bytes(board("rustic", 5, 2)),
            ["replay", "--recipe", at / "rustic", "--records"],
        )
        scaling(
            "replay, 6 full boards",
            [*replay, records(at / "6", 6, png)],
            [*replay, records(at / "60", 60, png)],
        )
        print(f"calibrate, the simulated rig: {command('calibrate', cwd=at).clock_s:.2f} s")
