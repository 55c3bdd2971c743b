"""Writes files as MATLAB's save(..., '-v7.3') lays them out."""

import h5py
import numpy as np

CLASSES = {"float64": "double", "float32": "single", "bool": "logical"}


def set_class(node, name):
    """MATLAB declares a string that ends in a null, and leaves no room for that."""
    kind = h5py.h5t.C_S1.copy()
    kind.set_size(len(name))
    attribute = h5py.h5a.create(node.id, b"MATLAB_class", kind, h5py.h5s.create(h5py.h5s.SCALAR))
    attribute.write(np.array(name.encode()), mtype=kind)


def save_matlab(path, add=None, storage=None, **arrays):
    """`add` may write more into the open file."""
    path.parent.mkdir(exist_ok=True)
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in arrays.items():
            stored = values.astype("u1") if values.dtype == bool else values
            dataset = file.create_dataset(name, data=np.atleast_2d(stored).T, **(storage or {}))
            set_class(dataset, CLASSES.get(values.dtype.name, values.dtype.name))
        if add:
            add(file)
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    return path
