"""Other programs read what the image writers write."""

import numpy as np
import pydicom
import tifffile
from support.images import pillow_values, pydicom_values
from support.program import probe


def test_written_files_open_elsewhere(tmp_path):
    probe("images", tmp_path)
    ramp = np.arange(120).reshape(2, 4, 5, 3)
    assert np.array_equal(pillow_values(tmp_path / "deep.png"), ramp[0, ..., 0] * 500)
    assert np.array_equal(tifffile.imread(tmp_path / "deep.tif"), ramp * 500)
    assert np.array_equal(tifffile.imread(tmp_path / "float.tif"), ramp[0, ..., :2] / 8)
    assert np.array_equal(pydicom_values(tmp_path / "slice.dcm"), ramp[:1, ..., :1] - 30)
    header = pydicom.dcmread(tmp_path / "slice.dcm")
    assert (header.PatientID, header.ImagePositionPatient) == ("odd", [0, 0, 2.5])
    assert header.SeriesInstanceUID.is_valid and header.SOPClassUID.name == "CT Image Storage"
