"""What a seam between two strips shows of the belt's travel."""

from enum import Enum, auto


class Seam(Enum):
    MATCHED = auto()  # the overlap shows how far the belt went
    FAINT = auto()  # so does this, on a surface that could as well have failed to match
    BARE = auto()  # it lies on bare belt, where nothing can be missed
    ALIKE = auto()  # it shows that no trigger was lost, but not the very row
    PLAIN = auto()  # it cannot tell, but the triggers came too steadily for one to be lost
    DOUBTFUL = auto()  # there was time to lose a trigger, or detail that should have matched
    BROKEN = auto()  # the two strips show different things
    RESUMED = auto()  # the belt backed up or stood, and this strip is the first with new rows
