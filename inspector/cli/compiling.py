"""Compile every kernel at the first run, so that no later command, and no board, waits for one."""

from inspector.cli import output
from inspector.runtime.compiling import compiled_mark
from inspector.runtime.errors import LineError
from inspector.runtime.files import locked
from inspector.runtime.processes import end, spawn


def compile_once() -> None:
    if (mark := compiled_mark()).exists():
        return
    output.aside.print("Compiling for this processor. This is done once, in about a minute.")
    with locked(mark.parent.resolve(), wait=True):  # another command may be at it already
        if not mark.exists():
            # In a process of its own, or a service would hold the compiler's memory for ever.
            process = spawn("compiler", _rehearse)
            try:
                process.join()
            finally:
                end(process)
            if process.exitcode:
                raise LineError("the kernels could not be compiled; see the error above.")
            for old in mark.parent.glob("compiled-*"):
                old.unlink()
            mark.touch()


def _rehearse() -> None:
    from inspector.simulation.precompile import rehearse

    rehearse()
