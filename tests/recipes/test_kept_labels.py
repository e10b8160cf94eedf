"""A recipe's labelled images stay with it, and new labels join them."""

import numpy as np

from inspector.recipes.kept_labels import keep_labels, with_kept_labels
from inspector.runtime.images import write_image
from inspector.teaching.labelled.folder import read_labelled
from tests.support.helpers import surface
from tests.support.paths import STORED

SHAPE = (40, 50)


def labelled(folder, kinds):
    rows = ["image,class,x0,y0,x1,y1"]
    for at, kind in enumerate(kinds):
        write_image(folder / f"{at}.png", surface(shape=SHAPE, seed=at))
        rows.append(f"{at}.png,{kind},5,5,15,15")
    (folder / "labels.csv").write_text("\n".join(rows))
    return read_labelled(folder)


def kinds_shown(folder):
    return [folder.kinds[image.labels(SHAPE)[0].max() - 1] for image in folder.images]


def test_new_labels_join_the_kept_ones_in_their_spelling(tmp_path):
    keep_labels(tmp_path, labelled(tmp_path / "first", ["Knot", "crack"]))
    joined = with_kept_labels(tmp_path, labelled(tmp_path / "marks", ["knot", "blue stain"]))
    assert joined.kinds == ("blue stain", "crack", "Knot")
    assert kinds_shown(joined) == ["Knot", "crack", "Knot", "blue stain"]
    np.testing.assert_array_equal(joined.images[1].read(), surface(shape=SHAPE, seed=1))
    assert joined.images[0].labels(SHAPE)[1].sum() == 100


def test_kept_labels_of_format_1_open_whole(tmp_path):
    joined = with_kept_labels(STORED / "console-2", labelled(tmp_path, ["resin"]))
    assert kinds_shown(joined) == ["knot", "resin"]


def test_a_rare_kind_has_its_place_within_the_bound(tmp_path, monkeypatch):
    monkeypatch.setattr("inspector.recipes.kept_labels._MOST_PIXELS", 3 * 40 * 50)
    keep_labels(tmp_path, labelled(tmp_path / "first", ["knot"] * 8 + ["crack"]))
    joined = with_kept_labels(tmp_path, labelled(tmp_path / "marks", ["resin"]))
    assert kinds_shown(joined) == ["knot", "crack", "knot", "resin"]
