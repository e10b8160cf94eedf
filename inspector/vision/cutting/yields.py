"""How much of the boards' length their cut lists use."""

from dataclasses import dataclass

from inspector.protocol.messages import Result


@dataclass(frozen=True)
class CutYield:
    """Of boards that have a cut list. One with a fault was not inspected, and does not count."""

    boards: int = 0
    pieces: int = 0
    board_mm: float = 0.0
    piece_mm: float = 0.0
    value: float = 0.0

    @classmethod
    def of(cls, result: Result) -> CutYield:
        if result.pieces is None or result.fault or not result.length_mm:
            return cls()
        piece_mm = sum(piece.to_mm - piece.from_mm for piece in result.pieces)
        value = sum(piece.value for piece in result.pieces)
        return cls(1, len(result.pieces), result.length_mm, piece_mm, value)

    def __add__(self, other: CutYield) -> CutYield:
        return CutYield(*(mine + vars(other)[key] for key, mine in vars(self).items()))

    @property
    def share(self) -> float:
        return self.piece_mm / self.board_mm if self.board_mm else 0.0

    @property
    def words(self) -> str:
        pieces = f"{self.pieces} piece{'' if self.pieces == 1 else 's'}"
        return f"{pieces} worth {round(self.value, 4):.12g}, a yield of {self.share:.1%}"
