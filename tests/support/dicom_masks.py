"""DICOM SEG and RTSTRUCT, for a scan with this grid."""

import numpy as np
from pydicom import uid
from support.dicom import AXIAL, data_set, decimals, enhanced, without_image

# From (column, row, slice) to the patient.
STEPS, ORIGIN = np.array([0.75, 0.5, 2]), np.array([-3, 7, 10])


def segmentation(frames, kind="BINARY", axes=AXIAL, **fields):
    """`frames`: the segment, the first pixel's index in the scan, and the values."""
    values = np.stack([frame[2] for frame in frames]).astype(np.uint8)
    groups = [
        {"SegmentIdentificationSequence": [data_set(ReferencedSegmentNumber=frame[0])]}
        for frame in frames
    ]
    if kind == "BINARY":
        packed = np.packbits(values, bitorder="little").tobytes()
        fields |= {"bits": 1, "BitsAllocated": 1, "PixelData": packed + b"\0" * (len(packed) % 2)}
    segments = {1: "Leber", 2: "Läsion", 300: "肝"}
    return enhanced(
        values,
        [ORIGIN + STEPS * frame[1] for frame in frames],
        axes,
        groups,
        SOPClassUID=uid.SegmentationStorage,
        SpecificCharacterSet="ISO_IR 192",
        SegmentationType=kind,
        SegmentSequence=[data_set(SegmentNumber=n, SegmentLabel=s) for n, s in segments.items()],
        **fields,
    )


def structures(regions):
    """`regions` maps a number and a name to contours: a slice, and corners as (column, row)."""

    def contour(level, corners):
        points = ORIGIN + STEPS * np.c_[corners, np.full(len(corners), level)]
        kind = "CLOSED_PLANAR" if len(corners) > 2 else "POINT"
        return data_set(ContourGeometricType=kind, ContourData=decimals(points.ravel()))

    return without_image(
        uid.RTStructureSetStorage,
        SpecificCharacterSet="ISO_IR 144",
        StructureSetROISequence=[data_set(ROINumber=n, ROIName=name) for n, name in regions],
        ROIContourSequence=[
            data_set(ReferencedROINumber=number, ContourSequence=[contour(*c) for c in contours])
            for (number, _), contours in regions.items()
        ],
    )
