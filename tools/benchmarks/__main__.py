"""See tools/bench."""

import argparse
import importlib

from inspector.cli.compiling import compile_once
from inspector.runtime.processes import tune_process

PARTS = ("vectors", "against_peers", "cutting", "commands", "line", "adapters", "console")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="tools/bench")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parts = parser.parse_args().parts or PARTS
    if not set(parts) <= set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    tune_process()
    compile_once(simulator=True)
    for part in parts:
        importlib.import_module(f"tools.benchmarks.{part}").main()
