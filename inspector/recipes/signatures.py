"""A version's signature.npz: what its decor is recognised by, without loading the recipe."""

from pathlib import Path

import numpy as np

from inspector.config import Pitch
from inspector.runtime.arrays import Image
from inspector.vision.detectors.decor import Decor
from inspector.vision.model import Model
from inspector.vision.recognition import Signature, SmallPrint

SIGNATURE = "signature.npz"


def signature_of(model: Model) -> Signature:
    if model.template:
        return SmallPrint.of(model.template)
    return next(each for each in model.detectors if isinstance(each, Decor))


def save_signature(model: Model, version: Path) -> None:
    found = signature_of(model)
    arrays = (
        found.state() if isinstance(found, Decor) else vars(found) | {"picture": found.picture()}
    )
    np.savez(version / SIGNATURE, pitch=model.pitch, **arrays)


def load_signature(version: Path) -> tuple[Pitch, Signature]:
    def picture() -> Image:
        with np.load(version / SIGNATURE) as file:
            return np.asarray(file["picture"])

    with np.load(version / SIGNATURE) as file:
        arrays = {key: file[key] for key in file if key != "picture"}
    pitch = Pitch(*arrays.pop("pitch").tolist())
    state = {key: array if array.ndim else array.item() for key, array in arrays.items()}
    return pitch, SmallPrint(**state, picture=picture) if "profile" in state else Decor(**state)
