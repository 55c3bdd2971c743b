import resource
import zlib

import h5py
import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.numpy import save_file
from support.dicom import dicom, save
from support.images import noise
from support.program import refusal, result, run


def test_an_image_is_saved_at_full_depth_and_nothing_is_overwritten(tmp_path):
    values = noise(1100, 1000, high=2, dtype=np.uint16) + 1000
    image, saved = tmp_path / "scan", tmp_path / "x.npy"
    Image.fromarray(values).save(image, "PNG", compress_level=1)
    found = result("inspect", image, "--save", saved)
    assert (found["format"], found["type"], found["height"]) == ("png", "uint16", 1100)
    assert (found["minimum"], found["maximum"]) == (1000, 1001)
    assert found["mean"] == [pytest.approx(values.mean())]
    np.testing.assert_array_equal(np.load(saved), values[None, None].astype("f4"), strict=True)

    assert "x.npy" in refusal("inspect", image, "--save", saved)
    before = image.read_bytes()
    refusal("inspect", image, "--save", image, "--overwrite")
    assert image.read_bytes() == before


def test_dicom_shows_its_geometry_and_nothing_of_the_patient(tmp_path):
    values = noise(2, 4, 6, 3)
    private = {"PatientName": "Secret^Name", "PatientBirthDate": "19470203", "PatientID": "MRN-77"}
    geometry = {"ImagePositionPatient": [5, 6, 7], "ImageOrientationPatient": [0, 1, 0, 0, 0, -1]}
    data = dicom(values, "RGB", WindowCenter=[40.5, 9], WindowWidth=[80, 9], **private, **geometry)
    path = save(data, tmp_path / "IM0001")
    found = result("inspect", path, "--save", tmp_path / "x.npy")
    assert (found["dicom"]["position"], found["dicom"]["window_center"]) == (-5, None)
    grey = dicom(values[:1, ..., :1], "MONOCHROME2", WindowCenter=[40.5, 9], WindowWidth=[80, 9])
    assert result("inspect", save(grey, tmp_path / "IM0002"))["dicom"]["window_center"] == 40.5
    np.testing.assert_array_equal(np.load(tmp_path / "x.npy"), values.transpose(0, 3, 1, 2))
    shown = run("inspect", path)
    assert found["dicom"]["patient_hash"] in shown.stdout
    assert not any(text in shown.stdout + shown.stderr for text in ("Secret", "19470203", "MRN"))


@pytest.mark.parametrize("progressive", [False, True])
def test_a_truncated_jpeg_is_taken_only_when_asked(tmp_path, progressive):
    path = tmp_path / "cut.jpg"
    Image.fromarray(noise(64, 64) // 4 + 190).save(path, progressive=progressive)
    whole = np.asarray(Image.open(path))
    path.write_bytes(path.read_bytes()[:-200])
    assert "cut.jpg: truncated JPEG" in refusal("inspect", path)
    done = run("inspect", path, "--accept-truncated", "--save", tmp_path / "x.npy")
    assert done.stderr == ""
    assert np.abs(np.load(tmp_path / "x.npy")[0, 0, :16] - whole[:16]).mean() < 10


def test_an_image_that_does_not_fit_in_memory_is_refused_by_name(tmp_path):
    def chunk(name, content):
        return len(content).to_bytes(4) + name + content + zlib.crc32(name + content).to_bytes(4)

    header = chunk(b"IHDR", (40000).to_bytes(4) * 2 + bytes([1, 3, 0, 0, 0]))
    rest = chunk(b"PLTE", bytes(6)) + chunk(b"IDAT", bytes(300_000))
    (tmp_path / "huge.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + rest)
    message = refusal(
        "inspect",
        tmp_path / "huge.png",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30)),
    )
    assert "huge.png: 40000 x 40000 pixels need 4.5 GB" in message


def test_hdf5_and_weight_files(tmp_path):
    with h5py.File(tmp_path / "fields", "w") as file:
        file["group/x"] = np.zeros((3, 4), np.float32)
    assert result("inspect", tmp_path / "fields")["datasets"] == {"/group/x": "float32 [3, 4]"}

    torch.save({"model": torch.nn.Linear(3, 2).state_dict(), "epoch": 7}, tmp_path / "old")
    found = result("inspect", tmp_path / "old")
    assert found["tensors"] == {"bias": "float32 [2]", "weight": "float32 [2, 3]"}
    assert (found["key"], found["values"], found["other_values"]) == ("model", 8, {"epoch": 7})

    save_file({"w": np.zeros(5, np.float16)}, tmp_path / "new")
    assert result("inspect", tmp_path / "new")["tensors"] == {"w": "float16 [5]"}
    assert "--save is for images" in refusal("inspect", tmp_path / "new", "--save", tmp_path / "x")

    (tmp_path / "notes.txt").write_text("hello")
    assert "notes.txt: found an unknown kind of file" in refusal("inspect", tmp_path / "notes.txt")
