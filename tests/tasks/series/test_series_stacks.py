"""Which DICOM slices the series task reads together, and in what order."""

import h5py
import numpy as np
import pytest
from support.classify_data import read_probabilities, read_rows, write_table
from support.dicom import CORONAL, ct_slice, enhanced, save, save_all
from support.images import noise
from support.program import refusal, result, run

BRIEF = ["--steps", 1, "--threads", 1, "--resamples", 5]
ORDER = [3, 0, 4, 1, 2]


def scan(seed):
    return noise(5, 16, 16, high=200, dtype=np.int16, seed=seed)


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    """Both stages, on eight enhanced files whose frames are out of order."""
    folder = tmp_path_factory.mktemp("enhanced")
    (folder / "scans").mkdir()
    for seed in range(8):
        data = enhanced(scan(seed)[ORDER], ORDER, SeriesInstanceUID=f"2.25.{seed + 1}")
        save(data, folder / f"scans/{seed}.dcm")
    write_table(
        folder / "files.csv", ["image", "label"], [[f"scans/{i}.dcm", i % 2] for i in range(8)]
    )
    rows = [[f"{i}.dcm[{f}]", (i + f) % 2, f % 2] for i in range(8) for f in range(5)]
    write_table(folder / "slices.csv", ["image", "a", "b"], rows)
    run("train", "classify", "files.csv", *BRIEF, "--out", "slices", cwd=folder)
    run("predict", "slices", "scans", "--features", "--threads", 1, "--out", "f.h5", cwd=folder)
    labels = ["--labels", "slices.csv", "--label-column", "a", "--label-column", "b"]
    run("train", "series", "f.h5", *labels, *BRIEF, "--out", "series", cwd=folder)
    return folder


def predicted(chain, source, out):
    answer = result("predict", chain / "series", source, "--threads", 1, "--out", out)
    return answer, read_probabilities(out)


def test_frames_are_slices_in_order_with_their_file_s_subset(chain):
    split = {row["sample"]: row["subset"] for row in read_rows(chain / "slices/split.csv")}
    with h5py.File(chain / "f.h5") as file:
        assert list(file["image"].asstr()[:5]) == [f"scans/0.dcm[{f}]" for f in np.argsort(ORDER)]
        assert list(file["position"]) == 8 * [0, 1, 2, 3, 4]
        assert list(file["subset"].asstr()) == [split[f"scans/{i // 5}.dcm"] for i in range(40)]

    scored = result("eval", "series", "scans", "--labels", "slices.csv", *BRIEF[2:], cwd=chain)
    assert scored["left_out"] == {"trained_on": 5 * list(split.values()).count("train")}
    write_table(chain / "whole.csv", ["image", "a", "b"], [["scans/0.dcm", 0, 1]])
    assert "it holds 5 slices" in refusal("eval", "series", "whole.csv", cwd=chain)


def test_localizers_orientations_and_phases_are_set_apart(chain, tmp_path):
    alone = [predicted(chain, chain / f"scans/{i}.dcm", tmp_path / f"{i}.csv")[1] for i in (0, 1)]
    files = [ct_slice(scan(i)[z], z, AcquisitionNumber=i) for i in (0, 1) for z in range(5)]
    files.append(ct_slice(scan(2)[0], 2.5, ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"]))
    files.append(ct_slice(scan(3)[0], [0, 1.5, 0], CORONAL))
    folder = save_all(files, tmp_path / "mixed")
    answer, together = predicted(chain, folder, tmp_path / "mixed.csv")
    np.testing.assert_allclose(together[:10], np.concatenate(alone), atol=1e-5)
    assert answer["series"] == 4

    features = ["--features", "--threads", 1, "--out", tmp_path / "f.h5"]
    written = result("predict", chain / "slices", folder, *features)
    np.testing.assert_allclose(
        predicted(chain, tmp_path / "f.h5", tmp_path / "stored.csv")[1], together, atol=1e-5
    )
    for findings in (answer["findings"], written["findings"]):
        (message,) = (entry["message"] for entry in findings if "set apart" in entry["message"])
        assert all(word in message for word in ("localizer", "coronal", "acquisition 1", "10.dcm"))
