"""Fovea::predict against the files that `fovea predict` writes."""

import json
import subprocess

import h5py
import nibabel
import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image
from support.classify_data import read_probabilities, read_rows, write_noise, write_table
from support.dicom import dicom, save
from support.program import FOVEA, run
from support.study_data import SMALL, write_backbone, write_study

BRIEF = ["--steps", 2, "--threads", 1]


def pixels(array, name="pixels", **fields):
    array = np.atleast_3d(array)
    described = {"shape": array.shape, "type": array.dtype.name, "values": array.ravel().tolist()}
    return described | {"name": str(name), **fields}


def array_of(answer):
    return np.reshape(answer["values"], answer["shape"]).squeeze()


def flags(options):
    return [f"--{name}={value}" for name, value in options.items()]


def probabilities(answer):
    return np.array([row["probabilities"] for row in answer])


def ask(model, calls, **loading):
    """The answers of a lone caller, which four callers at once must get too."""
    job = model.parent / "job.json"
    job.write_text(json.dumps({"model": model, "calls": calls} | loading, default=str))
    probe = FOVEA.resolve().parent / "library_probe"
    done = subprocess.run([probe, job], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    answers = json.loads(done.stdout)
    if "refused" in answers:
        return answers
    assert answers["together"] == 4 * [answers["alone"]]
    return answers["alone"]


def assert_refused(model, refusals):
    answers = ask(model, list(refusals.values()))
    for message, answer in zip(refusals, answers, strict=True):
        assert message in answer["refused"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    rows = [
        [write_noise(folder / f"{i}.png", i, 110 + 30 * (i % 2), 20).name, "ab"[i % 2], i % 7, site]
        for i, site in enumerate(4 * ["neck", "Arm", "NA"])
    ]
    table = write_table(folder / "labels.csv", ["image", "label", "age", "site"], rows)
    columns = ["--feature-column", "age", "--feature-column", "site", "--image-size", 16]
    run("train", "classify", table, *columns, *BRIEF, "--keep-every", 1, "--out", folder / "run")
    return folder


def test_classifier_with_columns_views_and_an_ensemble(study):
    model, other = study / "run/last.safetensors", min((study / "run/epochs").iterdir())
    options = {"views": 3, "seed": 5}
    out = study / "predictions.csv"
    run("predict", model, study / "labels.csv", "--with", other, *flags(options), "--out", out)
    rows = read_rows(study / "labels.csv")
    images = [pixels(np.array(Image.open(study / row["image"])), row["image"]) for row in rows]
    columns = [{"Age": row["age"], "site": row["site"]} for row in rows]
    calls = [
        {"images": images, "columns": columns} | options,
        {"images": [study / rows[1]["image"]], "columns": columns[1:2]} | options,
        {"images": images} | options,
        {"images": []},
    ]
    batch, single, without_columns, none = ask(model, calls, threads=2, **{"with": [other]})

    np.testing.assert_allclose(probabilities(batch), read_probabilities(out), atol=1e-6)
    assert [row["prediction"] for row in batch] == [[row["prediction"]] for row in read_rows(out)]
    np.testing.assert_allclose(probabilities(single), probabilities(batch)[1:2], atol=1e-6)
    assert "the model reads the columns age, site" in str(without_columns)
    assert none == []


@pytest.mark.parametrize("learnt", [["--label-column", "age"], ["--threshold", "sensitivity=1"]])
def test_classifier_gives_a_number_or_calls_by_its_chosen_threshold(learnt, tmp_path):
    table = write_study(tmp_path / "data", 40)
    probing = ["--init", write_backbone(tmp_path / "w.safetensors"), "--method", "probe"]
    run("train", "classify", table, *learnt, *probing, *SMALL, "--out", tmp_path / "run")
    run("predict", tmp_path / "run", table, "--out", tmp_path / "p.csv")
    rows = read_rows(tmp_path / "p.csv")
    (answers,) = ask(tmp_path / "run", [{"images": [table.parent / row["image"] for row in rows]}])
    if "age" in learnt:
        assert answers == pytest.approx([float(row["prediction"]) for row in rows])
    else:
        assert [x["prediction"] for x in answers] == [[row["prediction"]] for row in rows]
        assert any(
            x["prediction"] == ["malignant"] and x["probabilities"][1] < 0.5 for x in answers
        )


def test_bad_pixels_columns_and_options_are_refused(study):
    grey = pixels(np.zeros((4, 5), np.uint8), "frame 7")
    refusals = {
        "frame 7: found 20 values; expected 60": {"images": [grey | {"shape": [4, 5, 3]}]},
        "found -4 x -5 pixels": {"images": [grey | {"shape": [-4, -5, 1]}]},
        "found 4611686018427387904 channels": {"images": [grey | {"shape": [4, 5, 2**62]}]},
        "found 1 channels; expected 2": {"images": [grey | {"has_alpha": True}]},
        "full scale of 4095": {"images": [grey | {"full_scale": 4095}]},
        "NaN or infinite": {"images": [grey | {"type": "float32", "values": 20 * [1e300]}]},
        "absent.png": {"images": [study / "absent.png"]},
        "no column 'aeg'; it reads age, site": {"images": [grey], "columns": [{"aeg": "1"}]},
        "found 'old' in the column 'age'": {"images": [grey], "columns": [{"age": "old"}]},
        "found 2 rows of columns": {"images": [grey], "columns": [{}, {}]},
        "views: 0 is outside the range": {"images": [grey], "views": 0},
    }
    assert_refused(study / "run", refusals)


@pytest.mark.parametrize(
    ("model", "loading", "message"),
    [
        ("run", {"task": "detect"}, "found a model of classify; expected one of detect"),
        ("run", {"precision": "fp8"}, "precision: 'fp8' is not one of"),
        ("0.png", {}, "0.png"),
    ],
)
def test_bad_models_are_refused(study, model, loading, message):
    assert message in ask(study / model, [], **loading)["refused"]


def test_series_from_dicom_files_and_from_ordered_slices(tmp_path):
    data, model, out = tmp_path / "ct", tmp_path / "run", tmp_path / "predictions.csv"
    run("example", "series", data, "--patients", 5)
    run("train", "series", "--config", data / "recipe.toml", *BRIEF, "--out", model)
    run("predict", model, data / "test", "--views", 2, "--out", out)
    files = [row["image"] for row in read_rows(out)]
    headers = [pydicom.dcmread(file) for file in files]
    scan = [i for i, h in enumerate(headers) if h.SeriesInstanceUID == headers[0].SeriesInstanceUID]
    scan.sort(key=lambda i: float(headers[i].ImagePositionPatient[2]))
    hounsfield = [pydicom.pixels.apply_modality_lut(h.pixel_array, h) for h in headers]
    ordered = [pixels(hounsfield[i].astype(np.float32), files[i]) for i in scan]
    calls = [{"images": images, "views": 2} for images in (files, ordered, [files[0], ordered[0]])]
    from_files, from_memory, mixed = ask(model, calls)

    expected = read_probabilities(out)
    np.testing.assert_allclose(probabilities(from_files), expected, atol=1e-6)
    np.testing.assert_allclose(probabilities(from_memory), expected[scan], atol=1e-5)
    assert ["|".join(row["prediction"]) for row in from_files] == [
        row["prediction"] for row in read_rows(out)
    ]
    assert "it has no position" in mixed["refused"]


def test_display_rules_and_no_data_reach_the_library(study, tmp_path):
    values = np.arange(400, dtype=np.uint16).reshape(1, 20, 20, 1)
    rules = [
        {"WindowCenter": 200, "WindowWidth": 90, "VOILUTFunction": "SIGMOID"},
        {"PresentationLUTShape": "INVERSE", "RescaleSlope": 2},
    ]
    files = [dicom(values, **fields) for fields in rules]
    files[1].add_new("PixelPaddingValue", "US", 399)
    paths = [save(data, tmp_path / f"{index}.dcm") for index, data in enumerate(files)]
    gaps = np.where(values[0, ..., 0] % 7 == 0, np.nan, values[0, ..., 0] / 400).astype("f4")
    paths.append(tmp_path / "map.tif")
    tifffile.imwrite(paths[-1], gaps, extratags=[(42113, "s", 0, "nan", True)])
    table = write_table(
        tmp_path / "t.csv", ["image", "age", "site"], [[p, 3, "Arm"] for p in paths]
    )
    model = study / "run/last.safetensors"
    run("predict", model, table, "--out", tmp_path / "p.csv")
    (answer,) = ask(model, [{"images": paths, "columns": 3 * [{"age": "3", "site": "Arm"}]}])
    np.testing.assert_allclose(
        probabilities(answer), read_probabilities(tmp_path / "p.csv"), atol=1e-6
    )


def test_segmenter_takes_a_volume_with_its_geometry(tmp_path):
    model, scan = tmp_path / "run", tmp_path / "scans/images/scan_01.nii.gz"
    run("example", "segment", tmp_path)
    run("train", "segment", tmp_path / "scans", "--width", 4, *BRIEF, "--out", model)
    run("predict", model, scan, "--views", 2, "--probabilities", "--out", tmp_path / "out")
    flat, other = pixels(np.zeros((9, 9), np.uint8)), pixels(np.zeros((9, 8), np.uint8))
    calls = [{"volume": scan, "views": 2, "probabilities": True}]
    answer, *refused = ask(model, calls + [{"images": x} for x in ([flat], [flat, other], [])])

    labels, scores = (nibabel.load(x).get_fdata() for x in sorted(tmp_path.glob("out/*.nii.gz")))
    np.testing.assert_array_equal(answer["labels"], labels.T.ravel())
    np.testing.assert_allclose(answer["probabilities"], scores.swapaxes(0, 2).ravel(), atol=1e-5)
    rows = [row for row in read_rows(tmp_path / "out/measurements.csv") if row["voxels"] != "0"]
    assert answer["sizes"] == {row["name"]: [float(row["size"]), "mm3"] for row in rows} != {}
    assert "single image" in refused[0]["refused"] and all("refused" in x for x in refused)


def test_denoiser_gives_the_commands_image(tmp_path):
    model, noisy = tmp_path / "run", tmp_path / "noisy/cells_01.tif"
    run("example", "denoise", tmp_path)
    run("train", "denoise", tmp_path / "noisy", "--width", 4, *BRIEF, "--out", model)
    run("predict", model, noisy, "--views", 2, "--out", tmp_path / "out")
    (answer,) = ask(model, [{"images": [pixels(tifffile.imread(noisy))], "views": 2}])
    expected = tifffile.imread(tmp_path / "out/cells_01.tif")
    np.testing.assert_allclose(answer["values"], expected.ravel(), atol=1)


def test_enlarger_keeps_each_type_and_its_channels(tmp_path):
    random, model = np.random.default_rng(0), tmp_path / "run"
    (tmp_path / "sharp").mkdir()
    (tmp_path / "low").mkdir()
    for i in range(3):
        tifffile.imwrite(tmp_path / f"sharp/{i}.tif", random.integers(0, 4096, (48, 48), np.uint16))
    tiny = ["--blocks", 1, "--width", 16, "--patch", 8, "--scale", "2,3"]
    run("train", "superres", tmp_path / "sharp", *tiny, *BRIEF, "--out", model)
    deep = random.integers(0, 4096, (21, 18), np.uint16)
    real = random.random((9, 14), np.float32)
    colour = random.integers(0, 256, (11, 13, 4), np.uint8)
    tifffile.imwrite(tmp_path / "low/deep.tif", deep)
    tifffile.imwrite(tmp_path / "low/real.tif", real)
    Image.fromarray(colour).save(tmp_path / "low/colour.png")
    images = {
        "deep.tif": pixels(deep),
        "real.tif": pixels(real),
        "colour.png": pixels(colour, has_alpha=True),
    }
    options = {"scale": 3, "self-ensemble": True, "tile-size": 16}
    run("predict", model, tmp_path / "low", *flags(options), "--out", tmp_path / "high")
    calls = [{"images": [image]} | options for image in images.values()]
    *answers, lacking = ask(model, [*calls, {"images": [pixels(deep)], "scale": 4}])

    for name, answer in zip(images, answers, strict=True):
        expected = np.array(Image.open(tmp_path / "high" / name))
        np.testing.assert_allclose(array_of(answer), expected, atol=1e-5)
    assert "lacks the scale x4" in lacking["refused"]


def test_detector_merges_the_tiles_of_a_scene(tmp_path):
    random, data, model = np.random.default_rng(0), tmp_path / "data", tmp_path / "run"
    data.mkdir()
    for i in range(4):
        scene = random.integers(0, 256, (40, 70, 3), np.uint8)
        Image.fromarray(scene).save(data / f"{i}.png")
        (data / f"{i}.txt").write_text(f"4 4 24 4 24 18 4 18 {('ship', 'buoy')[i % 2]} 0\n")
    tiles = ["--tile-size", 32, "--overlap", 8, "--image-size", 32]
    run("train", "detect", data, *tiles, *BRIEF, "--out", model)
    options = {"threshold": 0.001, "max-boxes": 5, "nms-iou": 0.3, "tile-size": 36, "overlap": 4}
    run("predict", model, data / "3.png", *flags(options), "--out", tmp_path / "found")
    calls = [{"images": [pixels(scene)]} | options, {"images": [pixels(scene)], "threshold": 1}]
    boxes, none = ask(model, calls)

    assert len(boxes) > 5 and none == []
    for label in ("ship", "buoy"):
        lines = (tmp_path / f"found/Task1_{label}.txt").read_text().splitlines()
        written = [list(map(float, line.split()[1:])) for line in lines]
        given = [[box["score"], *box["corners"]] for box in boxes if box["label"] == label]
        np.testing.assert_allclose(given, written, atol=1e-6)


def test_emulator_crops_and_draws_the_same_samples(tmp_path):
    events, model = tmp_path / "events", tmp_path / "run"
    run("example", "diffusion", events, "--side", 8, "--conditions", 2)
    run("train", "diffusion", events, "--crop", 8, "--width", 8, *BRIEF, "--out", model)
    file = min((events / "val").iterdir())
    options = {"label": 2, "samples": 3, "seed": 7, "sample-steps": 4, "eta": 0.5}
    run("predict", model, file, *flags(options), "--threads", 1, "--out", tmp_path / "samples.h5")
    with h5py.File(file) as event:
        condition = event["IC"][()].astype(np.float32)
    call = {"images": [pixels(condition)]} | options
    calls = [
        call,
        call | {"seed": 8},
        call | {"label": 3},
        {"images": call["images"]},
        call | {"images": [pixels(np.dstack([condition, condition]))]},
        call | {"images": [pixels(condition[:4], "small")]},
    ]
    samples, reseeded, *refused = ask(model, calls)

    with h5py.File(tmp_path / "samples.h5") as written:
        np.testing.assert_array_equal(list(map(array_of, samples)), written["samples"][0])
    assert reseeded != samples
    messages = ["found 3; expected 0 to 2", "found none", "has 2 channels", "small"]
    assert all(text in answer["refused"] for text, answer in zip(messages, refused, strict=True))
