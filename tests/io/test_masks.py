"""A mask gives labels, never colours or grey levels, and on its scan's grid."""

import itertools

import numpy as np
import pytest
import rasterio
import tifffile
from PIL import Image
from support.images import noise
from support.program import real_data, refusal, result
from support.tiffs import ask, write_raster

LABELS = noise(9, 11, high=4)
DRAWN = (LABELS > 1).astype("u1")
COLOURS = np.array([[0, 0, 0], [255, 0, 0], [0, 0, 255], [255, 255, 255]], "u1")


def picture(path, values, palette=None, **options):
    image = Image.fromarray(values)
    if palette is not None:
        image.putpalette(palette.tobytes())
    image.save(path, **options)
    return path


def tiff(path, values, **options):
    tifffile.imwrite(path, values, **{"photometric": "minisblack", **options})
    return path


def masks(paths):
    return ask([{"mask": path} for path in paths])


def assert_labels(expected):
    found = masks(expected)
    for (path, wanted), mask in zip(expected.items(), found, strict=True):
        assert mask.error is None
        assert np.array_equal(mask.labels, wanted.reshape(-1, *wanted.shape[-2:])), path
    return found


def test_indices_bits_and_levels_in_every_format(tmp_path):
    expected = {}
    for suffix in ("png", "bmp", "tif", "gif"):
        expected[picture(tmp_path / f"palette.{suffix}", LABELS, COLOURS)] = LABELS
        expected[picture(tmp_path / f"255.{suffix}", DRAWN * 255)] = DRAWN * 255
        expected[picture(tmp_path / f"levels.{suffix}", LABELS * 3)] = LABELS * 3
        expected[picture(tmp_path / f"full.{suffix}", LABELS * 0 + 2)] = LABELS * 0 + 2
    for suffix in ("png", "bmp", "tif"):
        expected[picture(tmp_path / f"bit.{suffix}", DRAWN > 0)] = DRAWN
        expected[picture(tmp_path / f"rgb.{suffix}", np.dstack([LABELS] * 3))] = LABELS
    for suffix in ("png", "gif"):
        expected[picture(tmp_path / f"clear.{suffix}", LABELS, COLOURS, transparency=1)] = LABELS
    expected[tiff(tmp_path / "white is zero.tif", DRAWN > 0, photometric="miniswhite")] = DRAWN
    expected[tiff(tmp_path / "nibbles.tif", LABELS, bitspersample=4)] = LABELS
    deep = LABELS.astype("u2") * 21845
    expected[picture(tmp_path / "deep.png", deep)] = deep
    expected[tiff(tmp_path / "deep rgb.tif", np.dstack([deep] * 3), photometric="rgb")] = deep
    stack = np.stack([LABELS * 0, LABELS * 2, DRAWN * 6])
    later = [Image.fromarray(frame) for frame in stack[1:]]
    expected[picture(tmp_path / "stack.gif", stack[0], save_all=True, append_images=later)] = stack
    assert_labels(expected)


def test_wide_labels_are_exact_and_are_written_so(tmp_path):
    stack = noise(2, 9, 11, high=4, dtype="i8")
    large = stack * (2**29 + 1)
    kinds = {"u4": large, "i4": -large, "i8": large, "i2": stack - 1, "i1": stack - 1}
    kinds |= {"f2": stack, "f4": stack * 70000, "f8": stack - 1}
    assert_labels(
        {
            tiff(tmp_path / f"{kind}.tif", values.astype(kind)): values
            for kind, values in kinds.items()
        }
    )
    ask([{"mask": tmp_path / "i4.tif", "copy": tmp_path / "copy.tif"}])
    assert np.array_equal(tifffile.imread(tmp_path / "copy.tif"), -large)


def test_a_colour_is_the_same_label_in_every_file(tmp_path):
    coloured = picture(tmp_path / "a.png", COLOURS[LABELS])
    plain = picture(tmp_path / "b.bmp", COLOURS[DRAWN * 3])
    opaque = picture(tmp_path / "c.tif", np.dstack([COLOURS[LABELS], LABELS * 0 + 255]))
    codes = np.array([0, 0xFF0000, 0xFFFFFF, 255])
    found = assert_labels({coloured: codes[LABELS], plain: codes[DRAWN * 3], opaque: codes[LABELS]})
    names = ["#000000", "#ff0000", "#0000ff", "#ffffff"]
    assert found[0].names == dict(zip(map(str, codes), names, strict=True))


def test_no_two_colours_become_one_label(tmp_path):
    colours = np.array(list(itertools.product([0, 1, 128, 255], repeat=3)), "u1")
    (mask,) = masks([picture(tmp_path / "a.png", colours[None])])
    assert len(np.unique(mask.labels)) == len(colours)


def test_alpha(tmp_path):
    none, full = LABELS * 0, LABELS * 0 + 255
    cases = [
        ([LABELS, full], LABELS),
        ([LABELS] * 3 + [none], LABELS),
        ([none] * 3 + [DRAWN * 255], DRAWN * 255),
        ([full] * 3 + [LABELS], LABELS),
        ([full] * 3 + [none], none),
        ([255 - DRAWN * 255] * 3 + [DRAWN * 255], DRAWN * 255),
        ([full, 255 - DRAWN * 255, 255 - DRAWN * 255, DRAWN * 255], DRAWN.astype(int) * 0xFF0000),
    ]
    assert_labels(
        {
            picture(tmp_path / f"{index}.png", np.dstack(channels)): wanted
            for index, (channels, wanted) in enumerate(cases)
        }
    )


def test_a_jpeg_is_a_mask_only_in_black_and_white(tmp_path):
    rows, columns = np.ogrid[:64, :64]
    disc = ((rows - 30) ** 2 + (columns - 27) ** 2 < 300).astype("u1")
    three = disc * 255
    three[52:62, 50:60] = 128
    (mask,) = assert_labels({picture(tmp_path / "a.jpg", disc * 255): disc * 255})
    assert "grey pixels of a JPEG" in mask.passed_over[0]
    for mask in masks([picture(tmp_path / "b.jpg", three), picture(tmp_path / "c.jpg", disc * 2)]):
        assert "save the mask as PNG" in mask.error


def test_what_holds_no_labels_is_refused_with_the_cause(tmp_path):
    cases = {
        tiff(tmp_path / "shares.tif", DRAWN * np.float32(0.25)): "it holds the value 0.25",
        tiff(tmp_path / "nan.tif", np.full((2, 2), np.nan, "f4")): "it holds the value nan",
        tiff(tmp_path / "large.tif", np.full((2, 2), 2**31, "u4")): "2147483648 is too large",
        tiff(tmp_path / "double.tif", np.full((2, 2), 2.0**24 + 1)): "save the mask as integers",
        tiff(
            tmp_path / "bands.tif", noise(9, 11, 5), planarconfig="contig"
        ): "5 channels that differ",
        picture(tmp_path / "photograph.png", noise(300, 300, 3)): "as a photograph does",
    }
    for (path, cause), mask in zip(cases.items(), masks(cases), strict=True):
        assert mask.error.startswith(f"{path}: ") and cause in mask.error


def test_no_data_in_a_mask(tmp_path):
    holes = np.where(LABELS == 3, np.nan, LABELS).astype("f4")
    floats = write_raster(tmp_path / "a.tif", holes[None], nodata=np.nan)
    whole = write_raster(tmp_path / "b.tif", LABELS[None], nodata=3)
    found = assert_labels({floats: LABELS % 3, whole: LABELS})
    assert found[0].passed_over == [f"{(LABELS == 3).sum()} pixels without data, taken as 0"]
    assert found[1].names == {"3": "no data"}


def test_flipped_and_permuted_grids_give_the_same_labels_exactly(tmp_path):
    labels = noise(5, 6, 7, high=300, dtype="u2")
    scan = tiff(tmp_path / "scan.tif", labels)
    affine = np.eye(4)
    affine[:3, :3] = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0] * [0.7, 0.9, 3]
    affine[:3, 3] = -120.3, 88.1, 1500.7
    jobs = []
    for order in itertools.permutations(range(3)):
        for flips in itertools.product([1, -1], repeat=3):
            # Indices here are (x, y, z), the reverse of the array's.
            turned = labels.T.transpose(order)[tuple(slice(None, None, flip) for flip in flips)]
            to_scan = np.diag([0.0, 0, 0, 1])
            for axis, (source, flip) in enumerate(zip(order, flips, strict=True)):
                to_scan[source, [axis, 3]] = flip, 0 if flip == 1 else turned.shape[axis] - 1
            path = tiff(tmp_path / f"{len(jobs)}.tif", turned.T, metadata={"axes": "ZYX"})
            own = (affine @ to_scan).astype("f4").tolist()
            jobs.append({"mask": path, "scan": scan, "affine": own, "scan_affine": affine.tolist()})
    for mask in ask(jobs):
        assert np.array_equal(mask.labels, labels) and mask.passed_over == []


def test_a_mask_on_another_map_grid(tmp_path):
    from rasterio.warp import reproject

    labels = noise(1, 20, 24, high=5) + 1
    scan = write_raster(tmp_path / "scan.tif", noise(1, 12, 16))
    own = rasterio.Affine(7.1, 0, 5e5 + 33, 0, -9.3, 4e6 - 71)
    shifted = write_raster(tmp_path / "shifted.tif", labels, transform=own)
    far = write_raster(tmp_path / "far.tif", labels, transform=rasterio.Affine(7, 0, 0, 0, -9, 0))
    other = write_raster(tmp_path / "other.tif", labels, crs="EPSG:32634")
    plain = picture(tmp_path / "plain.png", labels[0, :12, :16])
    found = ask([{"mask": path, "scan": scan} for path in (shifted, far, other, plain)])

    wanted = np.zeros((1, 12, 16), "u1")
    with rasterio.open(scan) as raster:
        grids = {"src_transform": own, "dst_transform": raster.transform}
        reproject(labels, wanted, src_crs=raster.crs, dst_crs=raster.crs, **grids)
    assert np.array_equal(found[0].labels, wanted)
    assert found[0].passed_over == [f"{20 * 24 - 18 * 18} labelled voxels outside the scan"]
    assert "do not overlap" in found[1].error
    assert "EPSG:32634" in found[2].error
    assert np.array_equal(found[3].labels, labels[:, :12, :16])


def test_stacks_that_give_only_a_pixel_size(tmp_path):
    def stack(name, values, size):
        metadata = {"axes": "ZYX", "unit": "um"}
        return tiff(
            tmp_path / name, values, imagej=True, resolution=(1 / size,) * 2, metadata=metadata
        )

    labels = noise(2, 5, 6, high=9)
    fine = labels.repeat(3, 1).repeat(3, 2)
    scan = stack("scan.tif", fine, 0.5)
    paths = [
        stack("binned.tif", labels, 1.5),
        stack("same.tif", fine, 1),
        stack("crop.tif", labels, 0.5),
    ]
    binned, same, crop = ask([{"mask": path, "scan": scan} for path in paths])
    assert np.array_equal(binned.labels, fine) and np.array_equal(same.labels, fine)
    assert "6 x 5 x 2 pixels and its scan 18 x 15 x 2" in crop.error


def test_through_the_program(tmp_path):
    path = picture(tmp_path / "a.gif", LABELS, COLOURS)
    found = result("inspect", path, "--mask", "--save", tmp_path / "a.npy")
    assert [label["voxels"] for label in found["labels"]] == np.bincount(LABELS.flat).tolist()
    assert np.array_equal(np.load(tmp_path / "a.npy")[0, 0], LABELS)
    scan = picture(tmp_path / "scan.png", noise(18, 22))
    assert "11 x 9 pixels and its scan 22 x 18" in refusal("inspect", path, "--scan", scan)


@pytest.mark.parametrize(
    "name", ["volumes/tiff_stacks/mask3d.tif", "seg2d/chase_db1/Image_01L_1stHO.png"]
)
def test_real_masks(name, tmp_path):
    path = real_data(name)
    result("inspect", path, "--mask", "--save", tmp_path / "a.npy")
    wanted = tifffile.imread(path) if path.suffix == ".tif" else np.asarray(Image.open(path))
    assert np.array_equal(np.load(tmp_path / "a.npy").squeeze(), wanted)
