"""`check` on real ultrasound finds what a comparison of all pairs finds."""

import shutil
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy.sparse.csgraph import connected_components
from support.program import real_data, result


def groups_found(findings, *kinds):
    return {
        frozenset(Path(file).name for file in finding["files"])
        for finding in findings
        if finding["kind"] in kinds
    }


def duplicate_matrix(paths, resampling, turn=lambda image: image):
    small = [np.asarray(Image.open(path).resize((48, 48), resampling)) for path in paths]
    both = np.corrcoef([one.ravel() for one in small], [turn(one).ravel() for one in small])
    return np.triu(both[: len(paths), len(paths) :], 1) > 0.98


def groups_of(duplicates, paths):
    count, numbers = connected_components(duplicates, directed=False)
    groups = (np.flatnonzero(numbers == number) for number in range(count))
    return {frozenset(paths[index].name for index in group) for group in groups if len(group) > 1}


def test_busi_duplicates_and_conflicts():
    folder = real_data("medical/busi")
    paths = sorted(folder.glob("*/*.png"))
    labels = np.array([path.parent.name for path in paths])
    duplicates = duplicate_matrix(paths, Image.Resampling.BILINEAR)
    # A box filter keeps more speckle, and so gives only the closer pairs.
    closer = duplicate_matrix(paths, Image.Resampling.BOX)
    assert (duplicates.sum(), closer.sum(), (duplicates & closer).sum()) == (165, 123, 123)

    findings = result("check", "classify", folder, "--threads", 1)["findings"]
    turned = [finding for finding in findings if "turned" in finding["message"]]
    mirrored = duplicate_matrix(paths, Image.Resampling.BILINEAR, np.fliplr) & ~duplicates
    assert groups_found(turned, "near_duplicate", "label_conflict") == groups_of(mirrored, paths)
    findings = [finding for finding in findings if finding not in turned]
    assert groups_found(findings, "duplicate", "near_duplicate") == groups_of(duplicates, paths)
    conflicts = groups_found(findings, "label_conflict")
    assert conflicts == groups_of(duplicates & (labels[:, None] != labels), paths)
    assert {"benign (433).png", "malignant (145).png"} in conflicts


def test_changed_copies_are_duplicates(tmp_path):
    sources = sorted(real_data("medical/breast_usg/images").iterdir())[:8]
    for label in "ab":
        (tmp_path / label).mkdir()
    for source in sources:
        shutil.copy(source, tmp_path / "a")
    images = [Image.open(source) for source in sources]
    images[0].resize((100, 90)).save(tmp_path / "b" / "0.png")
    images[1].convert("RGB").save(tmp_path / "b" / "1.jpg", quality=40)
    images[2].point(lambda value: 0.8 * value + 40).save(tmp_path / "b" / "2.bmp")
    ImageDraw.Draw(images[3]).text((60, 60), "+ 12 mm", fill=255)
    images[3].save(tmp_path / "b" / "3.tif")

    findings = result("check", "classify", tmp_path, "--threads", 1)["findings"]
    copies = sorted((tmp_path / "b").iterdir())
    pairs = zip(sources, copies, strict=False)
    expected = {frozenset({source.name, copy.name}) for source, copy in pairs}
    assert groups_found(findings, "near_duplicate") == expected
