"""Notice a thread that dies, which Python would only print."""

import threading

_DISPENSABLE = {"archive", "metrics"}  # no verdict depends on these


class ThreadWatch:
    """Watches every thread of the process, so that a new one cannot be forgotten."""

    def __init__(self) -> None:
        self._deaths: dict[str, str] = {}
        self._earlier_hook, threading.excepthook = threading.excepthook, self._note

    def close(self) -> None:
        threading.excepthook = self._earlier_hook

    def death_of(self, name: str) -> str:
        """In words; empty while the thread lives."""
        return self._deaths.get(name, "")

    @property
    def fatal(self) -> str:
        """The death of a thread without which the line must not run."""
        essential = (name for name in list(self._deaths) if name not in _DISPENSABLE)
        return self.death_of(next(essential, ""))

    def _note(self, death: threading.ExceptHookArgs) -> None:
        self._earlier_hook(death)
        name = death.thread.name if death.thread else "unnamed"
        self._deaths[name] = f"the {name} thread died of {death.exc_value!r}"
