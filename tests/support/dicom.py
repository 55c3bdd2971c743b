"""Small DICOM files, written by pydicom."""

import numpy as np
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset


def data_set(**fields):
    data = Dataset()
    for name, value in fields.items():
        setattr(data, name, value)
    return data


def dicom(values, photometric="MONOCHROME2", *, bits=None, syntax=None, **fields):
    """`values`: [frames, height, width, samples]."""
    frames, rows, columns, samples = values.shape
    bits = bits or 8 * values.itemsize
    header = {
        "SOPClassUID": uid.SecondaryCaptureImageStorage,
        "SOPInstanceUID": "2.25.1",
        "NumberOfFrames": frames,
        "Rows": rows,
        "Columns": columns,
        "SamplesPerPixel": samples,
        "PlanarConfiguration": 0,
        "PhotometricInterpretation": photometric,
        "BitsAllocated": 8 * values.itemsize,
        "BitsStored": bits,
        "HighBit": bits - 1,
        "PixelRepresentation": int(values.dtype.kind == "i"),
        "PixelData": values.tobytes(),
    }
    data = data_set(**{**header, **fields})
    data.file_meta = FileMetaDataset()
    data.file_meta.TransferSyntaxUID = syntax or uid.ExplicitVRLittleEndian
    return data


def save(data, path):
    data.save_as(path, enforce_file_format=True)
    return path


AXIAL = [1, 0, 0, 0, 1, 0]
CORONAL = [1, 0, 0, 0, 0, -1]


def decimals(values):
    """As a header can hold them."""
    return [f"{value:.6f}" for value in values]


def ct_slice(values, position, axes=AXIAL, **fields):
    """`values`: [height, width]. `position`: three numbers, or the last of them."""
    header = {
        "SOPClassUID": uid.CTImageStorage,
        "Modality": "CT",
        "SeriesInstanceUID": "2.25.7",
        "PixelSpacing": [0.5, 0.75],
        "SliceThickness": 9,
        "ImagePositionPatient": decimals(position if np.ndim(position) else [0, 0, position]),
        "ImageOrientationPatient": decimals(axes),
    }
    return dicom(values[None, ..., None], **{**header, **fields})


def enhanced(values, positions, axes=AXIAL, groups=None, spacing=(0.5, 0.75), **fields):
    """`values`: [frames, height, width]. `groups`: more functional groups for each frame."""
    shared = data_set(
        PlaneOrientationSequence=[data_set(ImageOrientationPatient=decimals(axes))],
        PixelMeasuresSequence=[data_set(PixelSpacing=list(spacing))],
    )
    corners = [decimals(at if np.ndim(at) else [0, 0, at]) for at in positions]
    own = [
        data_set(PlanePositionSequence=[data_set(ImagePositionPatient=corner)], **more)
        for corner, more in zip(corners, groups or len(corners) * [{}], strict=True)
    ]
    header = {
        "SOPClassUID": uid.EnhancedCTImageStorage,
        "Modality": "CT",
        "SeriesInstanceUID": "2.25.7",
        "SharedFunctionalGroupsSequence": [shared],
        "PerFrameFunctionalGroupsSequence": own,
    }
    return dicom(values[..., None], **{**header, **fields})


def without_image(sop_class, **fields):
    data = data_set(SOPClassUID=sop_class, SOPInstanceUID="2.25.1", **fields)
    data.file_meta = FileMetaDataset()
    data.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    return data


def save_all(data_sets, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for index, data in enumerate(data_sets):
        save(data, folder / f"{index:02}.dcm")
    return folder
