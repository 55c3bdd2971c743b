"""GeoTIFF's values, no-data and place, with GDAL as the oracle."""

import numpy as np
import pytest
import rasterio
import tifffile
from support.images import assert_decoded, noise
from support.program import real_data, result
from support.tiffs import ask, described, write_raster

LOWEST = float(np.finfo("f4").min)


def no_data_tag(text):
    return [(42113, "s", 0, text, True)]


def assert_as_gdal_reads(paths, folder):
    """Values, no-data and place, of each file and of our copy of it."""
    copies = [folder / f"copy of {path.name}" for path in paths]
    files = ask([{"image": path, "copy": copy} for path, copy in zip(paths, copies, strict=True)])
    expected = {}
    for path, copy, file in zip(paths, copies, files, strict=True):
        with rasterio.open(path) as raster, rasterio.open(copy) as written:
            expected[path] = raster.read().transpose(1, 2, 0)
            assert file.transform == pytest.approx(raster.transform[:6], rel=1e-14), path
            assert written.transform[:6] == pytest.approx(raster.transform[:6], rel=1e-14), path
            assert written.crs == raster.crs, path
            assert written.tags().get("AREA_OR_POINT") == raster.tags().get("AREA_OR_POINT")
            assert np.array_equal(written.read(), raster.read(), equal_nan=True), path
            # To GDAL an alpha band is a mask as well; to us it is a channel.
            if "alpha" not in [band.name for band in raster.colorinterp]:
                missing = np.flatnonzero(raster.read_masks().transpose(1, 2, 0) == 0)
                assert file.missing == missing.tolist(), path
            if raster.nodata is not None:
                assert np.array_equal(written.read_masks(), raster.read_masks()), path
    finite = {path: values for path, values in expected.items() if np.isfinite(values).all()}
    images = assert_decoded(finite)
    assert all(image.passed_over == [] for image in images.values())
    return images


def test_real_files(tmp_path):
    paths = sorted(real_data("volumes/geotiff").iterdir())
    assert len(paths) == 6
    images = assert_as_gdal_reads(paths, tmp_path)
    assert [name for name, image in images.items() if image.alpha] == ["RGBA.uint16.tif"]


def test_made_files(tmp_path):
    def with_hole(dtype, value, bands=1):
        values = noise(bands, 40, 36, high=100, dtype=dtype) + 1
        values[:, :16, :32] = value
        return values

    def write(name, values, **options):
        return write_raster(tmp_path / f"{name}.tif", values, **options)

    tiles = {"tiled": True, "blockxsize": 16, "blockysize": 16}
    turned = rasterio.Affine(3, 1, 10, 2, -4, 50)
    valid = with_hole("u1", 0)[0] > 0
    paths = [
        write("bands", with_hole("u2", 0, 7), nodata=0, interleave="band"),
        write("signed", with_hole("i2", -9999, 2), nodata=-9999),
        write("nan", with_hole("f4", np.nan), nodata=np.nan),
        write("lowest", with_hole("f4", LOWEST), nodata=LOWEST),
        write("tenth", with_hole("f4", -0.1), nodata=-0.1),
        write("sparse tiles", with_hole("i2", -7, 2), nodata=-7, sparse_ok=True, **tiles),
        write("sparse strips", with_hole("u1", 0)[..., :32], sparse_ok=True, blockysize=4),
        write("masked", noise(3, 40, 36), mask=valid, **tiles),
        write("point", noise(1, 5, 6), tags={"AREA_OR_POINT": "Point"}),
        write(
            "turned", noise(4, 5, 6, dtype="u2"), transform=turned, tags={"AREA_OR_POINT": "Point"}
        ),
        write(
            "south up",
            noise(1, 5, 6),
            transform=rasterio.Affine(1e-5, 0, 9, 0, 1e-5, 48),
            crs="EPSG:4326",
        ),
    ]
    with rasterio.open(paths[7], "r+") as raster:
        raster.build_overviews([2, 4])
    for path in paths[5:7]:
        with tifffile.TiffFile(path) as file:
            assert 0 in file.pages[0].databytecounts
    assert_as_gdal_reads(paths, tmp_path)


def test_no_data_as_writers_spell_it(tmp_path):
    palette = {"photometric": "palette", "colormap": np.zeros((3, 256), "u2")}
    cases = [
        ("f4", LOWEST, "-3.40282e+38", {}, [1]),
        ("f4", LOWEST, "-1.7976931348623157e+308", {}, [1]),
        ("f8", np.finfo("f8").min, "-1.7976931348623157e+308", {}, [1]),
        ("f4", np.nan, "-1.#QNAN", {}, [1]),
        ("f4", -99.5, " -99,5", {}, [1]),
        ("f2", -9999, "-9999", {}, [1]),
        ("u4", 2**32 - 1, "4294967295", {}, [1]),
        ("u1", 7, "7", {"photometric": "miniswhite"}, [1]),
        ("u1", 7, "7", palette, [3, 4, 5]),
        ("u1", 0, "-9999", {}, []),
        ("u1", 255, "256", {}, []),
        ("i2", 0, "0.5", {}, []),
        ("u2", 0, "nan", {}, []),
    ]
    paths = [tmp_path / f"{index}.tif" for index in range(len(cases))]
    for path, (dtype, value, text, options, _) in zip(paths, cases, strict=True):
        values = np.array([[1, value], [2, 3]], dtype)
        tifffile.imwrite(path, values, extratags=no_data_tag(text), **options)
    assert [file.missing for file in described(paths).values()] == [case[-1] for case in cases]


def test_a_turned_picture_keeps_each_pixel_on_its_place(tmp_path):
    values = np.arange(12, dtype="u1").reshape(3, 4)
    place = [(33550, "d", 3, (2, 5, 0)), (33922, "d", 6, (1, 2, 0, 102, 890, 0))]
    paths = [tmp_path / f"{orientation}.tif" for orientation in range(1, 9)]
    for orientation, path in enumerate(paths, 1):
        tifffile.imwrite(path, values, extratags=[*place, (274, "H", 1, orientation)])
    ask([{"image": path, "copy": path.with_suffix(".upright")} for path in paths])
    for path in paths:
        with rasterio.open(path.with_suffix(".upright")) as raster:
            for (row, column), value in np.ndenumerate(raster.read(1)):
                assert raster.xy(row, column) == (101 + 2 * (value % 4), 897.5 - 5 * (value // 4))


@pytest.mark.parametrize("kind", ["value", "mask"])
def test_no_data_counts_in_no_range(tmp_path, kind):
    values = noise(1, 8, 8, dtype="f4") + 5
    values[0, :2] = LOWEST
    options = {"nodata": LOWEST} if kind == "value" else {"mask": values[0] > 0}
    found = result("inspect", write_raster(tmp_path / "a.tif", values, **options))
    assert (found["no_data_values"], found["minimum"]) == (16, values[0, 2:].min())
    assert found["map_transform"] == [10, 0, 5e5, 0, -20, 4e6]


def test_a_model_sees_each_stain_and_no_fill_value(tmp_path):
    def write(path, values):
        path.parent.mkdir(parents=True, exist_ok=True)
        options = {"metadata": {"axes": "CYX"}, "extratags": no_data_tag("-9999")}
        tifffile.imwrite(path, values, imagej=True, **options)
        return path

    for index in range(8):
        values = noise(2, 32, 32, dtype="f4", seed=index)
        values[:, :4, :4] = -9999
        last = write(tmp_path / "data" / f"class{index % 2}" / f"{index}.tif", values)
    values[1] = 255
    other = write(tmp_path / "other.tif", values)
    run, out = tmp_path / "run", tmp_path / "out.csv"
    small = ["--image-size", 32, "--steps", 1, "--batch-size", 4, "--val-fraction", 0]
    result("train", "classify", tmp_path / "data", "--out", run, *small)
    assert result("inspect", run)["preprocessing"]["value_range"][0] >= 0
    result("predict", run, last, other, "--out", out)
    assert len({row.rsplit(",", 1)[1] for row in out.read_text().splitlines()[1:]}) == 2
