"""Samples as their files mean them, against NumPy, h5py and the CF conventions."""

import json

import h5py
import numpy as np
import pytest
from support.matlab import save_matlab, set_class
from support.program import probe, refusal, result

FIELDS = np.random.default_rng(0).integers(1, 99, (12, 4, 6)).astype("f4")


def write(path, values=FIELDS, attributes=None, **storage):
    path.parent.mkdir(exist_ok=True)
    with h5py.File(path, "w") as file:
        file.create_dataset("x", data=values, **storage).attrs.update(attributes or {})
    return path


def read(*paths):
    return json.loads(probe("hdf5", "fields", *paths))


def values_of(entry):
    assert "refused" not in entry, entry
    return np.array(entry["values"], "f8").reshape(-1, *entry["shape"])


def rows_unwritten(entry):
    return np.flatnonzero(entry["unwritten"]).tolist()


def test_random_packings_unpack_as_the_conventions_say(tmp_path):
    random, expected = np.random.default_rng(1), {}
    for case in range(60):
        kind = np.dtype(random.choice(["i1", "u1", "<i2", ">i2", "u2", "i4", "f4", "f8"]))
        stored = random.integers(0 if kind.kind == "u" else -100, 100, (3, 4, 5)).astype(kind)
        attributes, meant = {}, kind
        if kind.kind == "i" and random.random() < 0.4:
            attributes["_Unsigned"] = np.bytes_("true")
            meant = np.dtype(kind.str.replace("i", "u"))
        numbers = stored.view(meant)
        ranked = np.sort(numbers.ravel())
        missing = np.zeros(stored.shape, bool)
        for key, value, hit in [
            ("_FillValue", ranked[20:21], numbers == ranked[20]),
            ("missing_value", ranked[30:32], np.isin(numbers, ranked[30:32])),
            ("valid_range", ranked[[3, -3]], (numbers < ranked[3]) | (numbers > ranked[-3])),
            ("valid_min", ranked[5:6], numbers < ranked[5]),
            ("valid_max", ranked[-5:-4], numbers > ranked[-5]),
        ]:
            if random.random() < 0.4 and "valid_range" not in attributes:
                attributes[key] = value.view(kind).squeeze() if case % 2 else value.view(kind)
                missing |= hit
        values = numbers.astype("f8")
        if random.random() < 0.7:
            scale = random.uniform(-2, 2)
            attributes["scale_factor"], values = [scale] if case % 2 else scale, values * scale
        if random.random() < 0.7:
            attributes["add_offset"], values = 273.15, values + 273.15
        write(tmp_path / f"{case}.h5", stored, attributes)
        expected[str(case)] = np.where(missing, np.nan, values).astype("f4")
    for case, entry in read(*tmp_path.iterdir()).items():
        np.testing.assert_allclose(values_of(entry), expected[case], rtol=1e-6, err_msg=case)


def test_default_fills_wide_attributes_and_bad_ones(tmp_path):
    real, whole = np.array([[9.96921e36, -999.9]], "f4"), np.array([[-32767, 100]], "i2")
    cases = {
        "default.nc": (real, {}, [np.nan, -999.9]),
        "marked.h5": (whole, {"_Netcdf4Dimid": 0}, [np.nan, 100]),
        "plain.h5": (whole, {}, [-32767, 100]),
        "own.nc": (whole, {"_FillValue": np.int16(100)}, [-32767, np.nan]),
        "bytes.nc": (np.array([[255, 1]], "u1"), {}, [255, 1]),
        "wide.h5": (real, {"missing_value": -999.9}, [9.96921e36, np.nan]),
        "real_range.h5": (whole, {"scale_factor": 0.01, "valid_range": [0.0, 2.0]}, [np.nan, 1]),
    }
    for name, (stored, attributes, _) in cases.items():
        write(tmp_path / name, stored, attributes)
    write(tmp_path / "two.h5", whole, {"scale_factor": [1.0, 2.0]})
    write(tmp_path / "zero.h5", whole, {"scale_factor": 0.0})
    seen = read(*tmp_path.iterdir())
    for name, (_, _, meant) in cases.items():
        np.testing.assert_allclose(values_of(seen[name[:-3]]).ravel(), meant, 1e-6, err_msg=name)
    assert "scale_factor [1.0,2.0]; expected one number" in seen["two"]["refused"]
    assert "other than 0" in seen["zero"]["refused"]


def test_matlab_arrays_are_upright_wherever_their_samples_are(tmp_path):
    random = np.random.default_rng(2)
    plain, rich = random.random((9, 5, 5), "f4"), random.random((9, 2, 5, 7), "f4")
    cases = {
        "first": (plain, plain),
        "last": (plain.transpose(1, 2, 0), plain),
        "logical": (plain > 0.5, plain > 0.5),
        "nchw": (rich, rich),
        "nhwc": (rich.transpose(0, 2, 3, 1), rich),
        "hwcn": (rich.transpose(2, 3, 1, 0), rich),
        "single": (FIELDS[0], FIELDS[:1]),
    }
    for name, (array, _) in cases.items():
        save_matlab(tmp_path / f"{name}.mat", x=array)
        packed = {"compression": "gzip", "chunks": (2,) * array.ndim}
        save_matlab(tmp_path / f"{name}_packed.mat", storage=packed, x=array)
    save_matlab(tmp_path / "cube.mat", x=plain[:5])
    save_matlab(tmp_path / "oblong.mat", x=FIELDS)
    seen = read(*tmp_path.iterdir())
    for name, (_, meant) in cases.items():
        np.testing.assert_array_equal(values_of(seen[name]), meant, err_msg=name)
        np.testing.assert_array_equal(values_of(seen[f"{name}_packed"]), meant, err_msg=name)
    assert "--sample-axis" in seen["cube"]["refused"]
    assert "12 x 4 x 6 in MATLAB" in seen["oblong"]["refused"]
    assert result("inspect", tmp_path / "oblong.mat")["datasets"] == {"/x": "float32 [12, 4, 6]"}


def test_what_is_no_array_of_reals_is_named(tmp_path):
    def variable(kind, values, **attributes):
        def add(file):
            element = file.create_dataset("#refs#/a", data=FIELDS)
            if values is None:
                file.create_group("x")
            else:
                file["x"] = np.array([[element.ref]], h5py.ref_dtype) if kind == "cell" else values
            set_class(file["x"], kind)
            file["x"].attrs.update(attributes)

        return add

    cases = {
        "complex": variable("double", np.ones((3, 3), [("real", "f8"), ("imag", "f8")])),
        "text": variable("char", np.ones((3, 3), "u2")),
        "cell": variable("cell", []),
        "struct": variable("struct", None),
        "sparse": variable("double", None, MATLAB_sparse=3),
        "empty": variable("double", np.zeros(2, "u8"), MATLAB_empty=1),
        "object": variable("table", np.ones((1, 6), "u4"), MATLAB_object_decode=3),
    }
    for name, add in cases.items():
        save_matlab(tmp_path / f"{name}.mat", add)
    (tmp_path / "v5.mat").write_bytes(b"MATLAB 5.0 MAT-file".ljust(124) + b"\x00\x01IM")
    (tmp_path / "classic.nc").write_bytes(b"CDF\x01" + bytes(28))
    seen = read(*tmp_path.iterdir())
    for name in cases:
        assert name in seen[name]["refused"].partition("'x' is ")[2]
    assert "unsupported; save it again with save(..., '-v7.3')" in seen["v5"]["refused"]
    assert "netCDF-3, which is unsupported" in seen["classic"]["refused"]
    assert "nccopy" in refusal("inspect", tmp_path / "classic.nc")
    assert list(result("inspect", tmp_path / "cell.mat")["datasets"]) == ["/x"]


def test_samples_that_were_never_written_are_known(tmp_path):
    def begun(name, part, attributes=None, **storage):
        with h5py.File(tmp_path / f"{name}.h5", "w") as file:
            dataset = file.create_dataset("x", FIELDS.shape, "f4", **storage)
            dataset.attrs.update(attributes or {})
            if part is not None:
                dataset[part] = FIELDS[part]

    begun("never", None)
    begun("rows", np.s_[::2], chunks=(1, 4, 6))
    begun("within", np.s_[:6], chunks=(5, 2, 4), compression="gzip")
    begun("halves", np.s_[:, :2], chunks=(1, 2, 6))
    begun("filled", np.s_[:, :2], {"_FillValue": -1.0}, chunks=(1, 2, 6), fillvalue=-1)
    begun("whole", np.s_[:], chunks=(5, 3, 4))
    seen = read(*tmp_path.iterdir())
    assert {name: rows_unwritten(entry) for name, entry in seen.items()} == {
        "never": list(range(12)),
        "rows": list(range(1, 12, 2)),
        "within": list(range(6, 12)),
        "halves": list(range(12)),
        "filled": [],
        "whole": [],
    }
    assert np.isnan(values_of(seen["filled"])[:, 2:]).all()


def virtual(path, *sources):
    layout = h5py.VirtualLayout(FIELDS.shape, "f4")
    for rows, file, name in sources:
        layout[rows] = h5py.VirtualSource(file, name, FIELDS[rows].shape)
    with h5py.File(path, "w") as file:
        file.create_virtual_dataset("x", layout)
    return path


def test_values_in_other_files_are_there_or_an_error(tmp_path):
    everything = np.s_[:]
    write(tmp_path / "even.dat", FIELDS[::2])
    write(tmp_path / "odd.dat", FIELDS[1::2])
    with h5py.File(tmp_path / "begun.dat", "w") as file:
        file.create_dataset("x", FIELDS.shape, "f4", chunks=(1, 4, 6))[:9] = FIELDS[:9]
    (tmp_path / "cut.dat").write_bytes((tmp_path / "odd.dat").read_bytes()[:-50])
    virtual(tmp_path / "woven.h5", (np.s_[::2], "even.dat", "x"), (np.s_[1::2], "odd.dat", "x"))
    virtual(tmp_path / "unmapped.h5", (np.s_[::2], "even.dat", "x"))
    virtual(tmp_path / "unfinished.h5", (everything, "begun.dat", "x"))
    virtual(tmp_path / "gone.h5", (everything, "gone.dat", "x"))
    virtual(tmp_path / "nested.h5", (everything, "gone.h5", "x"))
    virtual(tmp_path / "renamed.h5", (everything, "begun.dat", "z"))
    virtual(tmp_path / "cut.h5", (np.s_[:6], "cut.dat", "x"))
    FIELDS.tofile(tmp_path / "whole.raw")
    FIELDS[:5].tofile(tmp_path / "short.raw")
    for name in "whole", "short", "absent":
        with h5py.File(tmp_path / f"{name}.h5", "w") as file:
            parts = [(f"{name}.raw", 0, h5py.h5f.UNLIMITED)]
            file.create_dataset("x", FIELDS.shape, "f4", external=parts)
    for name, other in ("linked", "woven.h5"), ("broken", "gone.dat"):
        with h5py.File(tmp_path / f"{name}.h5", "w") as file:
            file["x"] = h5py.ExternalLink(other, "x")
    with h5py.File(tmp_path / "plugin.h5", "w") as file:
        file.create_dataset("x", (4, 4), "f4", compression=32013, allow_unknown_filter=True)

    seen = read(*tmp_path.glob("*.h5"))
    for name in "woven", "whole", "linked":
        np.testing.assert_array_equal(values_of(seen[name]), FIELDS, err_msg=name)
        assert rows_unwritten(seen[name]) == []
    assert rows_unwritten(seen["unmapped"]) == list(range(1, 12, 2))
    assert rows_unwritten(seen["unfinished"]) == [9, 10, 11]
    for name, cause in {
        "gone": "gone.dat, which is missing",
        "nested": "by way of gone.h5, takes values from gone.dat, which is missing",
        "renamed": "begun.dat, which has no data set 'z'",
        "cut": "cut.dat, which cannot be read",
        "short": "short.raw, which has 480 bytes; expected 1152",
        "absent": "absent.raw, which is missing",
        "broken": "a link to 'x' in gone.dat, which is missing",
        "plugin": "filter 32013, which is unsupported",
    }.items():
        assert cause in seen[name]["refused"]


@pytest.mark.parametrize("prefix", ["${{ORIGIN}}/parts", "{0}/none:{0}/parts"])
def test_the_prefix_finds_a_virtual_source(tmp_path, monkeypatch, prefix):
    write(tmp_path / "parts/source.h5")
    path = virtual(tmp_path / "all.h5", (np.s_[:], "source.h5", "x"))
    monkeypatch.setenv("HDF5_VDS_PREFIX", prefix.format(tmp_path))
    np.testing.assert_array_equal(values_of(read(path)["all"]), FIELDS)


def test_passes_across_many_files_unpack_no_chunk_more_than_twice(tmp_path, monkeypatch):
    storage = {"compression": "gzip", "chunks": (6, 2, 2)}
    paths = [write(tmp_path / f"{n}.h5", FIELDS + n, **storage) for n in range(60)]
    sums = [(FIELDS[row % 12] + n).sum() for row in range(36) for n in range(60)]
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    seen = json.loads(probe("hdf5", "shuffle", *paths))
    assert seen["sums"] == sums
    assert seen["blocks"] <= 2 * 2 * 60
    assert seen["descriptors"] < 16
    assert len(list(tmp_path.iterdir())) == 60

    monkeypatch.setenv("TMPDIR", str(tmp_path / "absent"))
    assert json.loads(probe("hdf5", "shuffle", *paths))["sums"] == sums
