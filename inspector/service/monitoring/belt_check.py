"""Whether boards can be told from the belt: for the `belt` alarm, and for the doctor."""

from inspector.acquisition.assembly.empty_view import EmptyView
from inspector.protocol.messages import Fault, Result
from inspector.vision.detectors.decor import Decor
from inspector.vision.geometry.belt import TOO_ALIKE
from inspector.vision.recipe import Recipe

NO_BARE_BELT = "no bare belt has been seen: something with sharp sides is always in view"
BELT_REMEDY = (
    "Leave the belt bare for a moment, with no rail in view. For a decor of the belt's own grey, "
    "use a belt of another shade."
)


def too_alike(recipe: Recipe, view: EmptyView) -> str:
    """Why this recipe's boards would not be found, if so. Rollers have two greys to differ from."""
    decor = next((each for each in recipe.model.detectors if isinstance(each, Decor)), None)
    if decor is None or view.rollers or abs(decor.grey - view.grey) > view.tolerance_grey:
        return ""
    return (
        f"boards of {recipe.name} have grey {decor.grey:.0f}, and cannot be told from the belt's "
        f"{view.grey:.0f}"
    )


class BeltCheck:
    """Belongs to the service's loop."""

    def __init__(self, view: EmptyView) -> None:
        self._view, self._last_was_alike = view, False

    def add(self, face: Result) -> None:
        if face.fault in (None, Fault.NO_BOARD):
            self._last_was_alike = face.reason.startswith(TOO_ALIKE)

    def problem(self, recipe: Recipe) -> str:
        if self._view.lost:
            return NO_BARE_BELT
        if self._view.seen_bare and (alike := too_alike(recipe, self._view)):
            return alike
        return "the last board could not be told from the belt" if self._last_was_alike else ""
