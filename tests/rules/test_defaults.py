"""Defaults that suit the data."""

import tomllib

import numpy as np
import pytest
import tifffile
from PIL import Image
from rules.cases import cases, findings, seeded
from rules.tasks import only
from safetensors.numpy import load_file
from support.classify_data import read_probabilities, read_rows
from support.program import run


def write_loop(path, frames):
    tifffile.imwrite(path, np.stack(frames), imagej=True, metadata={"axes": "TYX"})
    return path


def losses(task, data, folder, *flags):
    task.train(data, folder, "--steps", 3, "--val-fraction", 0, *flags)
    return [float(row["loss"]) for row in read_rows(folder / "steps.csv")]


@only("classify")
def test_prediction_averages_the_frames_of_a_loop(task, here, usual):
    stills = task.write(here / "stills", cases(3, "frame"))
    loop = write_loop(here / "loop.tif", [case.pixels(32) for case in stills.cases])
    run("predict", usual.model, *stills.inputs, loop, "--out", here / "out.csv")
    *frames, whole = read_probabilities(here / "out.csv")
    assert abs(whole - frames[0]).max() > 0.01
    assert whole == pytest.approx(np.mean(frames, 0), abs=1e-4)


@only("classify")
def test_training_sees_the_later_frames_of_a_loop(task, here):
    found = []
    for name, change in ("still", np.asarray), ("moving", np.flipud):
        data = task.write(here / name, cases(8))
        for case in data.cases:
            first = case.pixels(32)
            write_loop(
                data.files[case.name].with_suffix(".tif"), [first, change(first), change(first)]
            )
            data.files[case.name].unlink()
        found.append(losses(task, data, here / f"{name}-run", "--normalize", "none"))
    assert found[0] != pytest.approx(found[1], rel=1e-4)


def ct(count, part, hounsfield):
    header = {"Modality": "CT", "RescaleSlope": 1, "RescaleIntercept": -1024}
    header |= {"BodyPartExamined": part}
    return cases(
        count, header=header, change=lambda x: (1024 + hounsfield(x.astype(int))).astype("u2")
    )


@only("classify")
def test_ct_of_the_chest_keeps_lung_soft_tissue_and_bone(task, here):
    task.train(task.write(here / "data", ct(8, "CHEST", lambda x: 10 * x - 1200)), here / "run")
    levels = [-850, -650, -20, 80, 500, 900]
    scans = [
        task.write(here / str(level), ct(1, "CHEST", lambda x, level=level: x // 8 + level))
        for level in levels
    ]
    files = [file for scan in scans for file in scan.inputs]
    run("predict", here / "run", *files, "--out", here / "out.csv")
    assert len(set(read_probabilities(here / "out.csv")[:, 0])) == len(levels)


@only("classify")
def test_ct_of_the_head_gets_the_brain_window(task, here):
    task.train(task.write(here / "data", ct(8, "HEAD", lambda x: x - 80)), here / "run")
    assert "40/80" in tomllib.loads((here / "run/config.toml").read_text())["window-levels"]


@only("classify", "superres")
def test_masks_are_no_samples(task, here):
    data = task.write(here / "data", cases(10))
    first, second, third, fourth = list(data.files.values())[:4]
    mask = Image.fromarray(255 * np.tri(32, dtype=np.uint8))
    mask.save(first.with_stem(f"{first.stem}_mask"))
    for folder in "images", "masks":
        (second.parent / folder).mkdir()
    second.rename(second.parent / "images" / second.name)
    mask.save(second.parent / "masks" / second.name)
    # These only have a mask's name.
    mask.resize((40, 40), Image.Resampling.NEAREST).save(third.with_stem(f"{third.stem}_mask"))
    Image.fromarray(cases(1, "face")[0].pixels(32)).save(fourth.with_stem(f"{fourth.stem}_mask"))

    checked = task.check(data)
    assert (checked["samples"], checked["left_out"]) == (12, {"masks": 2})
    assert [len(finding["files"]) for finding in findings(checked, "mask")] == [2]


def enlarged(name):
    return lambda _: seeded(name).integers(30, 220, (160, 160), np.uint8)


@only("detect")
def test_a_scene_much_larger_than_the_input_is_tiled_in_prediction(task, here, usual):
    scene = task.write(here / "data", cases(1, change=enlarged("scene")))
    task.predict(usual.model, scene, here / "out", "--threshold", 0, "--nms-iou", 1)
    # The 8 x 8 heat map of a shrunken scene has no more cells than that.
    assert len((here / "out/Task1_ship.txt").read_text().splitlines()) > 64


@only("detect")
def test_a_scene_much_larger_than_the_input_is_tiled_in_training(task, here):
    data = task.write(here / "data", cases(2, change=[enlarged("one"), enlarged("two")]))
    task.train(data, here / "run", "--val-fraction", 0)
    assert 0 < tomllib.loads((here / "run/config.toml").read_text())["tile-size"] <= 64


@only("classify", "series", "segment", "detect")
def test_monochrome1_is_read_as_a_viewer_shows_it(task, here, usual):
    def scores(photometric, change):
        scans = cases(4, "new", header={"PhotometricInterpretation": photometric}, change=change)
        scored = task.evaluate(usual.model, *task.write(here / photometric, scans).line)
        return scored["metrics"]

    assert scores("MONOCHROME1", np.invert) == pytest.approx(
        scores("MONOCHROME2", np.asarray), rel=1e-3
    )


@only("superres")
def test_an_enlarged_monochrome1_image_looks_as_a_viewer_shows_it(task, here, usual):
    for photometric in "MONOCHROME1", "MONOCHROME2":
        scan = cases(1, header={"PhotometricInterpretation": photometric})
        task.predict(usual.model, task.write(here / photometric, scan), here / f"{photometric}-x2")
    first, second = (np.array(Image.open(file)) for file in sorted(here.glob("*-x2/*.png")))
    assert np.array_equal(first, 255 - second)


@only("classify", "detect")
def test_classes_named_left_and_right_are_not_mirrored(task, here):
    def losses_with(names, *flags):
        data = task.write(here / names[0], cases(8, class_name=names * 4))
        return losses(task, data, here / f"{names[0]}-run", *flags)

    sided = losses_with(["left_hand", "right_hand"])
    if task.name == "classify":
        assert sided == losses_with(["kappa", "omega"], "--no-mirror")
    else:
        assert sided != losses_with(["kappa", "omega"])


def test_an_ema_warms_up_and_better_starting_weights_are_reported(task, here, usual):
    """Training on the opposite answers at far too high a rate can only do harm."""
    listed = cases(8, "wrong", contrary=True) + cases(4, "val", subset="val")
    flags = ["--init", usual.model, "--epochs", 2, "--ema", 0.9999]
    flags += ["--lr", 3, "--match-iou", 0.05] if task.name == "detect" else ["--lr", 0.3]
    trained = task.train(task.write(here / "data", listed, "column"), here / "run", *flags)
    assert "starting weights" in str(findings(trained, "no_gain"))
    assert "starting weights" not in str(findings(usual.result, "no_gain"))

    start = load_file(usual.model)

    def distance(name):
        end = load_file(here / f"run/{name}.safetensors")
        return sum(np.abs(end[key] - start[key]).sum() for key in start if key.endswith("weight"))

    assert distance("ema") > 0.3 * distance("last") > 0
