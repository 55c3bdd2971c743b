"""The HDF5 reader and writer against h5py."""

import json
import subprocess

import h5py
import numpy as np
import pytest
from support.program import FOVEA, probe

TYPES = ["bool"] + [
    order + kind
    for order in "<>"
    for kind in ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]
]
STORAGE = {
    "gzip": {"compression": "gzip", "shuffle": True, "fletcher32": True, "chunks": (3, 7, 5)},
    "szip": {"compression": "szip"},
    "lzf": {"compression": "lzf"},
    "lzf_shuffled": {"compression": "lzf", "shuffle": True, "chunks": (1, 20, 30)},
    "lzf_summed": {"compression": "lzf", "fletcher32": True},
}
DAMAGED_LZF = {
    "lzf_short": b"\x02abc",
    "lzf_cut": b"\x1fabc",
    "lzf_before_start": b"\x00a\xe0\x36\x09",
}
FIELD = np.random.default_rng(0).integers(0, 4, (4, 20, 30)).astype("f4")
FIELD[2] = 7
NAMES = ["é", "", "a b "]


def values_of(kind):
    dtype = np.dtype(kind)
    if dtype.kind == "f":
        return np.array([[0.1, -1000.5, 255], [1, 6e-5, 3]], dtype)
    if dtype.kind == "b":
        return np.array([[1, 0, 1], [0, 0, 1]], dtype)
    limits = np.iinfo(dtype)
    return np.array([[limits.min, 1, 127], [0, 3, limits.max]], dtype)


def write_specimens(folder):
    with h5py.File(folder / "good.dat", "w", userblock_size=1024) as file:
        for kind in TYPES:
            file[f"types/{kind}"] = values_of(kind)
        for name, storage in STORAGE.items():
            file.create_dataset(name, data=FIELD, **storage)
        for name, packed in DAMAGED_LZF.items():
            damaged = file.create_dataset(name, (64,), "u1", chunks=(64,), compression="lzf")
            damaged.id.write_direct_chunk((0,), packed)
        file["scalar"] = 4
        file["empty"] = np.zeros((0, 3))
        file["link"] = h5py.SoftLink("/scalar")
        file["broken_link"] = h5py.SoftLink("/nothing")
        file["types/loop"] = file["types"]
        file["variable"] = NAMES
        file["fixed"] = np.array([name.encode() for name in NAMES])
        file["one_string"] = "text"
        file["complex"] = np.ones(2, "c8")
        file.create_dataset("huge", (1, 10**6, 10**6), "f4", chunks=(1, 8, 8))
        file.create_dataset("plugin", (2,), "f4", compression=32013, allow_unknown_filter=True)
        layout = h5py.VirtualLayout((2,), "f4")
        layout[:] = h5py.VirtualSource("gone.h5", "x", (2,))
        file.create_virtual_dataset("virtual", layout)
        file.attrs.update(version=1, edges=[0.5, 1.5], kind="é", fixed=np.bytes_("abc"))
    whole = (folder / "good.dat").read_bytes()
    (folder / "cut.h5").write_bytes(whole[: len(whole) // 2])
    (folder / "text.h5").write_text("not HDF5")
    with h5py.File(folder / "good.dat") as file:
        _, chunk = file["gzip"].id.read_direct_chunk((0, 0, 0))
    (folder / "flipped.h5").write_bytes(whole.replace(chunk, chunk[::-1]))


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hdf5")
    write_specimens(folder)
    program = FOVEA.resolve().parent / "hdf5_probe"
    done = subprocess.run([program, "read", *folder.iterdir()], capture_output=True, check=True)
    assert done.stderr == b""
    return json.loads(done.stdout)


def test_every_numeric_type_keeps_its_values(seen):
    for kind in TYPES:
        entry, values = seen["good"][f"types/{kind}"], values_of(kind)
        assert entry["shape"] == [2, 3]
        assert entry["type"] == ("enum" if kind == "bool" else values.dtype.name)
        assert entry["float"] == values.astype("f4").ravel().tolist(), kind
        assert entry["rows"] == values.astype("f8").tolist(), kind


def test_every_standard_compression_is_read_whole_and_by_rows(seen):
    for name in STORAGE:
        assert seen["good"][name]["long"] == FIELD.ravel().tolist(), name
        assert seen["good"][name]["rows"] == FIELD.reshape(4, -1).tolist(), name


def test_scalars_links_strings_and_attributes(seen):
    good = seen["good"]
    assert good["scalar"]["shape"] == []
    assert good["link"]["long"] == [4]
    assert good["empty"]["float"] == []
    assert "broken_link" not in good
    assert good["variable"]["strings"] == good["fixed"]["strings"] == NAMES
    assert good["one_string"]["strings"] == ["text"]
    assert good["/"] == {"version": 1, "edges": [0.5, 1.5], "kind": "é", "fixed": "abc"}


def test_what_cannot_be_read_exactly_is_refused_with_its_cause(seen):
    good = seen["good"]
    for answer, cause in [
        (good["?"], "good.dat: no data set 'absent'; it has complex, empty, fixed, gzip"),
        (good["types/<f8"]["long"], "holds 0.1; expected whole numbers"),
        (good["types/<u8"]["long"], "expected whole numbers"),
        (good["variable"]["float"], "has the type string; expected numbers"),
        (good["complex"]["float"], "expected numbers"),
        (good["scalar"]["strings"], "expected strings"),
        (good["huge"]["float"], "the limit is 2147483648"),
        (good["huge"]["rows"], "the limit is 2147483648"),
        (good["plugin"]["float"], "filter 32013"),
        (good["virtual"]["float"], "gone.h5, which is missing"),
        (seen["cut"], "cut.h5: cannot read it as HDF5"),
        (seen["text"], "text.h5: it has no HDF5 signature"),
        (seen["flipped"]["gzip"]["float"], "flipped.h5: cannot read 'gzip'"),
        *((good[name]["float"], f"cannot read '{name}'") for name in DAMAGED_LZF),
    ]:
        assert cause in answer["refused"]


def test_h5py_reads_what_we_write(tmp_path):
    probe("hdf5", "write", tmp_path / "out.h5")
    assert [path.name for path in tmp_path.iterdir()] == ["out.h5"]
    grid = np.arange(12, dtype="f4").reshape(4, 3)
    with h5py.File(tmp_path / "out.h5") as file:
        np.testing.assert_array_equal(file["group/transposed"], grid.T, strict=True)
        np.testing.assert_array_equal(file["grown"], grid, strict=True)
        np.testing.assert_array_equal(file["label"], np.arange(3), strict=True)
        assert file["scalar"][()] == 2.5
        assert file["names"].asstr()[:].tolist() == ["é", "", "a b"]
        assert file["no_names"].shape == (0,)
        assert dict(file.attrs) == {"version": 1, "rate": 0.5, "kind": "specimen"}
        assert {h5py.h5g.get_objinfo(file[name].id).mtime for name in file} == {0}
