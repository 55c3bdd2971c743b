"""The metrics against MONAI, and the matching of objects against SciPy."""

import numpy as np
import pytest
import torch
from monai import metrics
from scipy import ndimage, optimize
from support.program import result
from support.segment_data import blobs, write_png
from support.volumes import write_nifti


def score(folder, truths, founds, spacing=None, *flags):
    for side, masks in ("truth", truths), ("found", founds):
        for index, mask in enumerate(masks):
            if spacing:
                write_nifti(folder / f"{side}/{index}.nii.gz", mask, np.diag([*spacing, 1]))
            else:
                write_png(folder / f"{side}/{index}.png", mask)
    return result("score", "segment", folder / "found", folder / "truth", *flags)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    ("shape", "spacing", "tolerance"),
    [((40, 33), None, 1), ((24, 19, 9), (0.7, 0.9, 3.0), 1), ((14, 15, 16), (1, 1, 1), 2.5)],
)
def test_overlaps_and_distances_equal_monai(shape, spacing, tolerance, tmp_path):
    truths = [blobs(shape, seed)[1] for seed in range(4)]
    founds = [np.roll(mask, shift, (0, 1)) for shift, mask in enumerate(truths, 1)]
    founds[-1] = blobs(shape, 9)[1]
    scored = score(tmp_path, truths, founds, spacing, "--tolerance", tolerance)

    pair = [torch.tensor(np.eye(3)[np.stack(x)]).movedim(-1, 1) for x in (founds, truths)]
    expected = {
        "dice": metrics.compute_dice(*pair, include_background=False),
        "iou": metrics.compute_iou(*pair, include_background=False),
        "hd95": metrics.compute_hausdorff_distance(*pair, percentile=95, spacing=spacing),
        "nsd": metrics.compute_surface_dice(*pair, 2 * [tolerance], spacing=spacing),
    }
    for name, values in expected.items():
        assert scored["metrics"][name] == pytest.approx(values.mean().item(), rel=1e-5), name
        own = [entry[name] for entry in scored["classes"].values()]
        assert own == pytest.approx(values.mean(0).tolist(), rel=1e-5), name


def test_a_class_absent_from_both_is_skipped_and_from_one_is_wrong(tmp_path):
    both, first = blobs((30, 40), 0)[1], blobs((30, 40), 1, (1,))[1]
    missed = np.where(both == 2, 0, both).astype("u1")
    scored = score(tmp_path, [both, first, both], [both, first, missed])
    second = scored["classes"]["label 2"]
    assert (second["scored"], second["skipped"], second["dice"], second["hd95"]) == (2, 1, 0.5, 25)
    assert scored["metrics"]["dice"] == 0.75


def test_objects_match_as_an_optimal_assignment_does(tmp_path):
    truths = [ndimage.label(blobs((90, 80), seed, (1,))[1])[0].astype("u2") for seed in range(4)]
    founds = [np.roll(mask * 7 % 101, 1 + index // 2, 0) for index, mask in enumerate(truths)]
    founds[0][founds[0] == 7] = 14
    matched = objects = 0
    miscounts = []
    for truth, found in zip(truths, founds, strict=True):
        own, other = ([mask == x for x in np.unique(mask)[1:]] for mask in (truth, found))
        hits = np.array([[(a & b).sum() / (a | b).sum() >= 0.5 for b in other] for a in own])
        pairs = hits[optimize.linear_sum_assignment(hits, maximize=True)].sum()
        matched, objects = matched + pairs, objects + len(own) + len(other) - pairs
        miscounts.append(abs(len(own) - len(other)))
    scored = score(tmp_path, truths, founds, None, "--instances")["metrics"]
    assert 0 < matched < objects and scored["matched"] == pytest.approx(matched / objects)
    assert scored["count_error"] == np.mean(miscounts) > 0
