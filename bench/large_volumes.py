"""Times `fovea inspect` on a synthetic CT as NIfTI and as a DICOM series, with its peak memory."""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import nibabel
import numpy as np
import pydicom
from numpy.typing import NDArray

FOVEA = Path(__file__).resolve().parents[1] / "bin" / "fovea"
SIDE = 512
ROUNDS = 3


def synthetic_ct(slices: int) -> NDArray[np.int16]:
    """[slices, rows, columns]: a noisy cylinder of water in air."""
    down, across = np.ogrid[:SIDE, :SIDE]
    body = np.where(np.hypot(down - SIDE / 2, across - SIDE / 2) < SIDE / 2.5, 0, -1000)
    noise = np.random.default_rng(0).integers(-20, 20, (slices, SIDE, SIDE), np.int16)
    noise += body.astype(np.int16)
    return noise


def write_series(folder: Path, voxels: NDArray[np.int16]) -> None:
    folder.mkdir()
    series = pydicom.uid.generate_uid()
    for index, values in enumerate(voxels):
        data = pydicom.Dataset()
        data.SOPClassUID, data.SeriesInstanceUID = pydicom.uid.CTImageStorage, series
        data.Modality, data.PixelSpacing = "CT", [0.7, 0.7]
        data.ImageOrientationPatient = [1, 0, 0, 0, 1, 0]
        data.ImagePositionPatient = [0, 0, -index]
        data.RescaleSlope, data.RescaleIntercept = 1, -1024
        data.set_pixel_data((values + 1024).astype(np.uint16), "MONOCHROME2", 12)
        data.save_as(folder / f"{index}.dcm", enforce_file_format=True)


def seconds_and_mebibytes(path: Path) -> tuple[float, float]:
    """Through a small process, as a child starts with the peak of the one that forks it."""
    measured = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", measured, str(FOVEA), "inspect", str(path)]
    rounds = [subprocess.check_output(command).split() for _ in range(ROUNDS)]
    seconds = statistics.median(float(one[0]) for one in rounds)
    return seconds, max(int(one[1]) for one in rounds) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("slices", type=int, nargs="*", default=[1, 60, 600])
    for slices in parser.parse_args().slices:
        with tempfile.TemporaryDirectory() as name:
            folder, voxels = Path(name), synthetic_ct(slices)
            for file in ("ct.nii", "ct.nii.gz"):
                nibabel.save(nibabel.Nifti1Image(voxels.T, np.eye(4)), folder / file)  # type: ignore[no-untyped-call]
            write_series(folder / "series", voxels)
            for file in ("ct.nii", "ct.nii.gz", "series"):
                seconds, peak = seconds_and_mebibytes(folder / file)
                as_float = voxels.size * 4 / 2**20
                print(f"{slices} slices ({as_float:.0f} MiB as float32), {file}:", end=" ")
                print(f"{seconds:.2f} s, {peak:.0f} MiB")


if __name__ == "__main__":
    main()
