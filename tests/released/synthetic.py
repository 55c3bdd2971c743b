"""The synthetic data behind v1/. They hold what later releases treat differently: leaks, masks,
several frames, and patients whom only a DICOM header names."""

import shutil

import h5py
import numpy as np
import tifffile
from PIL import Image
from support.classify_data import write_table
from support.dicom import dicom, save

LABELS = ["epidural", "intraparenchymal", "intraventricular", "subarachnoid", "subdural", "any"]


def _noise(random, level, *shape):
    return random.normal(level, 25, shape).clip(0, 255).astype(np.uint8)


def _in_folder(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _scan(path, pixels, **fields):
    fields = {"Modality": "MR", "PatientID": path.stem.split("_")[0], **fields}
    fields["SOPInstanceUID"] = f"2.25.{int.from_bytes(path.stem.encode())}"
    save(dicom(pixels[None, ..., None], **fields), _in_folder(path))


def _split(path, names, val):
    rows = [[name, "val" if name in val else "train"] for name in names]
    write_table(path, ["sample", "subset"], rows)


def _lesions(data, random):
    train, val = data / "lesions/train", data / "lesions/val"
    rows = []
    for name, level in ("cancer", 160), ("normal", 90):
        for i in range(6):
            # In the given validation sets the levels are swapped, so training makes them worse.
            pixels = _noise(random, level if i < 5 else 250 - level, 16, 16)
            Image.fromarray(pixels).save(_in_folder(train / name / f"{i}.png"))
            rows.append([f"train/{name}/{i}.png", name, 40 + 3 * i + level // 20, "ab"[i % 2]])
        for i in range(2):
            pixels = _noise(random, 250 - level, 16, 16)
            Image.fromarray(pixels).save(_in_folder(val / name / f"{i}.png"))
    write_table(data / "lesions/table.csv", ["image", "label", "age", "site"], rows)
    for i in range(2):
        mask = np.zeros((16, 16), np.uint8)
        mask[8 * i : 8 * i + 6, 3:9] = 255
        Image.fromarray(mask).save(train / f"cancer/{i}_mask.png")
    for folder in train, val:
        frames = np.stack([_noise(random, level, 16, 16) for level in (160, 10, 10, 10)])
        tifffile.imwrite(folder / "cancer/loop.tif", frames, imagej=True, metadata={"axes": "TYX"})
    shutil.copy(val / "normal/0.png", train / "normal/copy.png")
    shutil.copy(train / "normal/5.png", train / "normal/again.png")
    names = sorted(str(path.relative_to(train)) for path in train.glob("*/*"))
    _split(data / "classify-split.csv", names, {"cancer/5.png", "normal/5.png"})


def _ct(data, random):
    rows = []
    for folder, patient, series in [("train", p, p) for p in range(7)] + [
        ("val", 0, 7),
        ("val", 8, 8),
    ]:
        for i in range(3):
            labels = [int((series + i + k) % 3 == 0) for k in range(5)] if i else [0] * 5
            _scan(
                data / f"ct/{folder}/p{series}_{i}.dcm",
                _noise(random, 100 + 30 * sum(labels), 8, 8).astype("i2") * 3 - 300,
                Modality="CT",
                PatientID=f"p{0 if series == 6 else patient}",
                SeriesInstanceUID=f"2.25.{series + 1}",
                ImagePositionPatient=[0, 0, 5 * i],
                ImageOrientationPatient=[1, 0, 0, 0, 1, 0],
            )
            rows.append([f"p{series}_{i}.dcm", *labels, max(labels)])
    write_table(data / "ct/labels.csv", ["image", *LABELS], rows)
    write_table(data / "ct/slices.csv", ["image", *LABELS], rows[:21])
    names = [row[0] for row in rows[:21]]
    _split(data / "series-split.csv", names, names[15:])
    _split(data / "series-part.csv", names[3:], names[15:])


def _patients(folder, split, draw):
    """Three patients of three files each. A validation file has a copy in training, both in the
    `val` folder and in the split file."""
    names = [f"p{i // 3}_{i % 3}.dcm" for i in range(9)]
    pixels = [draw(folder / "train" / name) for name in names[:-1]]
    draw(folder / "train" / names[-1], pixels[1])
    draw(folder / "val/v0.dcm", pixels[2])
    draw(folder / "val/v1.dcm")
    _split(split, names, {names[5], names[8]})


def _box(left, top):
    right, bottom = left + 14, top + 10
    return f"{left} {top} {right} {top} {right} {bottom} {left} {bottom} ship 0\n"


def write_data(data):
    random = np.random.default_rng(0)

    def scan(path, pixels=None):
        pixels = _noise(random, 128, 24, 24) if pixels is None else pixels
        _scan(path, pixels)
        return pixels

    def ship(path, drawn=None):
        pixels, (left, top) = drawn or (_noise(random, 60, 32, 32), random.integers(2, 16, 2))
        pixels[top : top + 10, left : left + 14] |= 128
        _scan(path, pixels)
        path.with_suffix(".txt").write_text(_box(left, top))
        return pixels, (left, top)

    _lesions(data, random)
    _ct(data, random)
    _patients(data / "scans", data / "superres-split.csv", scan)
    tifffile.imwrite(data / "scans/new.tif", _noise(random, 128, 4, 5))
    _patients(data / "ships", data / "detect-split.csv", ship)

    Image.fromarray(_noise(random, 60, 32, 72)).save(_in_folder(data / "scene/harbour.png"))
    (data / "scene/harbour.txt").write_text(_box(4, 4) + _box(50, 15))

    conditions = random.normal(size=(12, 4, 4)).astype("f4")
    conditions[[8, 9]] = conditions[[0, 1]]
    targets = 3 + 2 * conditions + random.normal(size=(12, 4, 4)).astype("f4")
    for name, rows in ("train", slice(9)), ("val", slice(9, 12)):
        with h5py.File(_in_folder(data / f"fields/{name}.h5"), "w") as file:
            file["x"], file["y"] = conditions[rows], targets[rows]
    names = [f"train.h5[{i}]" for i in range(9)]
    _split(data / "diffusion-split.csv", names, names[7:])
