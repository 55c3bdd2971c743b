"""Small DICOM files, written by pydicom."""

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
