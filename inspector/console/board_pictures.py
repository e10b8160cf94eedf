"""Which of a board's pictures are stored, and where things are drawn on them."""

from dataclasses import dataclass
from typing import NamedTuple

from inspector.protocol.messages import Face, Piece, Verdict
from inspector.records.corrections import FACES, Corrections
from inspector.records.previews import SHRINK, crop_box, crop_path, preview_path
from inspector.runtime.arrays import Floats
from inspector.vision.findings.pictures import piece_corners


class FacePicture(NamedTuple):
    face: Face
    full: str  # addresses, or empty where there is no such picture
    small: str
    defect_map: str

    @property
    def is_lossy(self) -> bool:
        return "image.jpg" in self.full


class Crop(NamedTuple):
    """A stored crop; or else a part of a face's picture."""

    address: str
    picture: FacePicture
    box_px: tuple[int, int, int, int]


@dataclass(frozen=True)
class BoardPictures:
    """They are drawn in pixels across, and in the same unit along."""

    board: Verdict
    corrections: Corrections
    tallness: float
    mapped: tuple[Face, ...] = ()

    @property
    def faces(self) -> list[FacePicture]:
        has_bottom = self.board.bottom_recipe is not None
        return [self.of(face) for face in FACES if face == "top" or has_bottom]

    @property
    def drawn_size(self) -> tuple[int, float]:
        return self.board.image_px[0], self.board.image_px[1] * self.tallness

    @property
    def small_width_px(self) -> int:
        return self.board.image_px[0] // SHRINK * SHRINK

    @property
    def pieces(self) -> list[tuple[Piece, Floats]]:
        """With their corners on the top face, as they are drawn."""
        return [(piece, at * (1, self.tallness)) for piece, at in piece_corners(self.board)]

    def of(self, face: Face) -> FacePicture:
        board_id, query = self.board.board_id, "" if face == "top" else f"?face={face}"
        full = self.corrections.best_image(board_id, face)
        stored = {
            f"image{full.suffix if full else ''}": full,
            "preview.jpg": preview_path(self.corrections.records, board_id, face).exists(),
            "map.png": face in self.mapped,
        }
        return FacePicture(
            face, *(f"/boards/{board_id}/{name}{query}" if stored[name] else "" for name in stored)
        )

    def crop(self, number: int) -> Crop:
        board_id, defect = self.board.board_id, self.board.defects[number]
        is_stored = crop_path(self.corrections.records, board_id, number).exists()
        address = f"/boards/{board_id}/crops/{number}.jpg" if is_stored else ""
        box_px = crop_box(defect.box_px, self.board.image_px, self.tallness)
        return Crop(address, self.of(defect.face), box_px)
