"""A classifier's file: a NumPy archive of plain arrays, one of which is its settings as JSON."""

import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat

from inspector import __version__
from inspector.runtime.errors import InputError, writing
from inspector.runtime.files import write_whole
from inspector.vision.classification.appearance import Appearance
from inspector.vision.classification.classifier import Classifier
from inspector.vision.classification.histograms import Histograms
from inspector.vision.classification.svm import Kernel, Svm

_PRODUCT, _FORMAT = "panel-inspector classifier", 1
_MOST_BYTES = 500_000_000
_SVM_ARRAYS = ("centre", "spread", "projection", "vectors", "weights", "intercepts")
_HALVED = ("projection", "vectors")  # stored with 16 bits, to which training has rounded them


class _Header(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    product: str = _PRODUCT
    format: Literal[1] = 1
    software: str = __version__
    kinds: tuple[str, ...]
    histograms: Histograms | None  # none for the default features
    kernel: Kernel
    gamma: PositiveFloat
    calibration: tuple[float, float]
    foreign_distance_sq: PositiveFloat
    tile_px: int = Field(ge=8, le=255)


def check_model_target(path: Path) -> None:
    """Before the work of training: only an earlier model may be replaced."""
    if path.exists():
        try:
            load_model(path)
        except InputError as error:
            raise InputError(
                f"{path} exists and is not a model. Choose a new file name."
            ) from error


def save_model(classifier: Classifier, path: Path) -> None:
    svm, features = classifier.svm, classifier.features
    header = _Header(
        kinds=classifier.kinds,
        histograms=features if isinstance(features, Histograms) else None,
        kernel=svm.kernel,
        gamma=svm.gamma,
        calibration=classifier.calibration,
        foreign_distance_sq=classifier.foreign_distance_sq,
        tile_px=classifier.tile_px,
    )
    arrays = {name: getattr(svm, name) for name in _SVM_ARRAYS}
    arrays |= {name: arrays[name].astype(np.float16) for name in _HALVED}
    textons = features.textons if isinstance(features, Appearance) else np.empty(0)
    data = io.BytesIO()
    np.savez_compressed(data, header=header.model_dump_json(), textons=textons, **arrays)
    with writing(path, "Use another name."):
        write_whole(path, data.getvalue())


def load_model(path: Path) -> Classifier:
    if not path.is_file():
        raise InputError(f"{path}: no such file. Name a model that `inspector train` made.")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES:
                raise ValueError("over 500 MB")
        with np.load(path, allow_pickle=False) as stored:
            stated = json.loads(str(stored["header"]))
            if stated["product"] == _PRODUCT and stated["format"] > _FORMAT:
                raise InputError(f"{path} is from a newer release. Upgrade, or train it again.")
            header = _Header.model_validate(stated)
            arrays, textons = {name: stored[name] for name in _SVM_ARRAYS}, stored["textons"]
        arrays |= {name: arrays[name].astype(np.float32) for name in _HALVED}
        svm = Svm(header.kernel, header.gamma, **arrays)
        features = header.histograms or Appearance(textons.astype(np.float32))
        if header.product != _PRODUCT or svm.classes != len(header.kinds):
            raise ValueError("its parts do not fit")
        if not header.histograms and textons.shape != Appearance.TEXTONS_SHAPE:
            raise ValueError("its textons do not fit")
        trial = svm.margins(features.describe([np.eye(32, dtype=np.uint8)]))[0]
        if not all(np.isfinite(each).all() for each in (trial, svm.spread, svm.vectors)):
            raise ValueError("it holds NaN or infinity")
    except (
        OSError,
        ValueError,
        KeyError,
        TypeError,
        EOFError,
        RuntimeError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise InputError(
            f"{path} is damaged, or not a model of ours ({str(error).splitlines()[0]}). "
            "Restore it from a copy, or train it again."
        ) from error
    return Classifier(
        header.kinds, features, svm, header.calibration, header.foreign_distance_sq, header.tile_px
    )
