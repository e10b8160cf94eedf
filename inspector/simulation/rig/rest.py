"""A real belt takes no core from the service while that answers a trigger. So the simulator rests
after each, in whatever time it has to spare.
"""

import time

_LAYING_S = 0.3  # ample for one trigger's frames
_ANSWER_S = 0.25


class Rest:
    """Any of the simulator's threads may take it."""

    def __init__(self) -> None:
        self._until_s = 0.0

    def plan(self, trigger_s: float, next_due_s: float) -> None:
        """A belt that is behind its time rests less, or the rests would slow it down."""
        self._until_s = min(trigger_s + _ANSWER_S, next_due_s - _LAYING_S)

    def take(self) -> None:
        time.sleep(max(0, self._until_s - time.monotonic()))
