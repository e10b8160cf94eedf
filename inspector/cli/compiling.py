"""Compile every kernel at the first run, so that no later command, and no board, waits for one."""

from inspector.cli import output
from inspector.runtime.compiling import compiled_mark
from inspector.runtime.errors import LineError
from inspector.runtime.files import locked
from inspector.runtime.processes import end, spawn
lazy from inspector.service.precompile import precompile
lazy from inspector.simulation.precompile import precompile_simulator


def compile_once(simulator: bool = False) -> None:
    """The simulator's kernels are compiled only for a command that needs them."""
    base = compiled_mark()
    marks = [base, base.with_suffix(".simulator")] if simulator else [base]
    if marks[-1].exists():
        return
    output.aside.print("Compiling for this processor. This is done once, in a minute or two.")
    with locked(base.parent.resolve(), wait=True):  # another command may be at it already
        if not marks[-1].exists():
            # In a process of its own, or a service would hold the compiler's memory for ever.
            process = spawn("compiler", _precompile, simulator)
            try:
                process.join()
            finally:
                end(process)
            if process.exitcode:
                raise LineError("the kernels could not be compiled; see the error above.")
            for old in base.parent.glob("compiled-*"):
                old.unlink()
            for mark in marks:
                mark.touch()


def _precompile(simulator: bool) -> None:
    precompile()
    if simulator:
        precompile_simulator()
