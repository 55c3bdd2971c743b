"""The program as FOVEA_CODECS=OFF builds it."""

import json
import re
import subprocess

import h5py
import numpy as np
import torch
from PIL import Image
from support.dicom import dicom, save
from support.program import FOVEA
from support.tiny_images import quick_training

PROGRAM = FOVEA.resolve().parent / "fovea_without_codecs"


def run_bare(*arguments, status=0):
    done = subprocess.run([PROGRAM, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done


def test_it_trains_and_reports_on_a_table_of_bmp_and_dicom(tmp_path):
    rng = np.random.default_rng(0)
    rows = ["Image,Label"]
    for index in range(12):
        pixels = rng.integers(0, 256, (16, 16), np.uint8)
        name = f"{index}.dcm" if index % 3 == 0 else f"{index}.bmp"
        if index % 3 == 0:
            save(dicom(pixels[None, :, :, None]), tmp_path / name)
        else:
            Image.fromarray(pixels).save(tmp_path / name)
        rows.append(f"{name},{'złośliwy' if index % 2 else 'łagodny'}")
    table, run = tmp_path / "labels.csv", tmp_path / "run"
    table.write_text("\n".join(rows), encoding="utf-8-sig")

    done = run_bare("train", *quick_training(table), "--epochs", 1, "--out", run, "--json")
    assert json.loads(done.stdout)["steps"] > 0
    assert done.stderr.count("no TensorBoard files") == 1
    page = (run / "report.html").read_text()
    assert "złośliwy" in page and "data:image/bmp" in page

    table.write_text("\n".join(rows), encoding="utf-16")
    refused = run_bare("check", "classify", table, status=2).stderr
    assert re.search(r"labels\.csv: UTF-16 .*FOVEA_CODECS.*save it as UTF-8", refused)


def test_a_file_that_needs_a_codec_is_refused_by_name(tmp_path):
    for name in ("a.png", "a.jpg", "a.tif"):
        Image.new("L", (4, 4)).save(tmp_path / name)
    torch.save({"weight": torch.ones(1)}, tmp_path / "a.pth")
    h5py.File(tmp_path / "a.h5", "w").close()
    for file in tmp_path.iterdir():
        refused = run_bare("inspect", file, status=2).stderr
        assert str(file) in refused and "FOVEA_CODECS is off" in refused
