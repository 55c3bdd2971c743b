"""A TIFF's pages are laid out as its own description says. tifffile is the oracle."""

import itertools
import random
import shutil

import numpy as np
import pytest
import tifffile
from PIL import Image
from support.images import assert_decoded, decode, noise
from support.program import real_data, refusal, result
from support.tiffs import as_frames, ask, described

SIZES = {"T": 2, "Z": 5, "C": 6, "Y": 7, "X": 9, "S": 3, "Q": 2}
GREY = {"photometric": "minisblack"}


def array_with(axes, dtype="u2"):
    return noise(*(SIZES[name] for name in axes), high=120, dtype=dtype)


def tifffile_frames(path):
    with tifffile.TiffFile(path) as file:
        return as_frames(file.series[0].asarray(), file.series[0].axes)


def write_pages(path, pages, description, **options):
    tifffile.imwrite(path, pages, description=description, metadata=None, **GREY, **options)
    return path


def ome(data, sizes='SizeZ="3" SizeC="1" SizeT="1"', uuid="a", order="XYZCT"):
    pixels = f'<Pixels DimensionOrder="{order}" Type="uint16" SizeX="9" SizeY="7" {sizes}>'
    return f'<OME UUID="{uuid}"><Image>{pixels}{data}</Pixels></Image></OME>'


def test_imagej_hyperstacks_with_all_directories_or_one(tmp_path):
    expected = {}
    kinds = [("CYX", "u2"), ("ZYX", "f4"), ("TYX", "u1"), ("TZCYX", "u2"), ("ZYXS", "u1")]
    for (axes, dtype), truncate, order in itertools.product(kinds, (False, True), "<>"):
        path = tmp_path / f"{axes}{truncate}{order}.tif"
        values = array_with(axes, dtype)
        options = {"truncate": truncate, "byteorder": order, "metadata": {"axes": axes}}
        tifffile.imwrite(path, values, imagej=True, **options)
        expected[path] = as_frames(values, axes)
    assert all(image.passed_over == [] for image in assert_decoded(expected).values())
    found = {
        name[:-9]: (file.has_depth, file.time_points)
        for name, file in described(list(expected)).items()
        if "True" in name
    }
    assert found == {
        "CYX": (False, 1),
        "ZYX": (True, 1),
        "TYX": (False, 2),
        "TZCYX": (True, 2),
        "ZYXS": (True, 1),
    }


def test_a_display_table_does_not_turn_grey_into_colour(tmp_path):
    green = np.arange(256, dtype="u2") * np.array([[0], [257], [0]], "u2")
    values = array_with("CYX", "u1")
    expected = {}
    for kind in ("imagej", "ome", "shaped"):
        path = tmp_path / f"{kind}.tif"
        options = {kind: True, "photometric": "palette", "colormap": green}
        tifffile.imwrite(path, values, metadata={"axes": "CYX"}, **options)
        expected[path] = as_frames(values, "CYX")
    assert_decoded(expected)


def test_pixel_sizes_in_millimetres(tmp_path):
    def imagej(**metadata):
        return {
            "imagej": True,
            "resolution": (1 / 0.65, 4),
            "metadata": {"axes": "ZYX", **metadata},
        }

    def plain(resolution, unit):
        return {"resolution": (resolution, resolution), "resolutionunit": unit}

    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 250, "PhysicalSizeYUnit": "nm"}
    sizes |= {"PhysicalSizeZ": 2, "PhysicalSizeZUnit": "mm", "axes": "ZYX"}
    cases = [
        (imagej(unit="um", spacing=2), [0.00065, 0.00025, 0.002]),
        (imagej(unit="\\u00B5m", spacing=-300, zunit="nm"), [0.00065, 0.00025, 0.0003]),
        (imagej(unit="microns"), [0.00065, 0.00025, 0.001]),
        (imagej(unit="mm", spacing=3) | {"extratags": [(274, "H", 1, 6)]}, [0.25, 0.65, 3]),
        (imagej(unit="pixel"), None),
        (imagej(unit="inch") | {"resolution": (72, 72)}, None),
        ({"ome": True, "metadata": sizes}, [0.0005, 0.00025, 2]),
        (plain(20000, "CENTIMETER"), [0.0005, 0.0005, 1]),
        (plain(25400, "INCH"), [0.001, 0.001, 1]),
        (plain(300, "INCH"), None),
        (plain(96 / 2.54, "CENTIMETER"), None),
        ({}, None),
    ]
    paths = [tmp_path / f"{index}.tif" for index in range(len(cases))]
    for path, (options, _) in zip(paths, cases, strict=True):
        tifffile.imwrite(path, array_with("ZYX"), **options)
    for file, (options, spacing) in zip(described(paths).values(), cases, strict=True):
        assert file.spacing == (spacing and pytest.approx(spacing, rel=1e-9)), options


def test_ome_in_every_dimension_order_and_with_colour_pages(tmp_path):
    expected = {}
    orders = ["".join(order) + "YX" for order in itertools.permutations("TZC")]
    for axes in [*orders, "ZYXS", "TCYXS", "ZSYX"]:
        path = tmp_path / f"{axes}.ome.tif"
        values = array_with(axes, "u1") if "S" in axes else array_with(axes, "i1") - 60
        photometric = "rgb" if "S" in axes else "minisblack"
        tifffile.imwrite(path, values, photometric=photometric, metadata={"axes": axes})
        expected[path] = as_frames(values, axes)
    assert_decoded(expected)


def test_ome_planes_go_where_tiff_data_puts_them(tmp_path):
    values = array_with("ZCYX")
    planes = list(itertools.product(range(5), range(6)))
    random.Random(0).shuffle(planes)
    named = '<UUID FileName="its first name.tif">a</UUID>'
    data = "".join(
        f'<TiffData IFD="{page}" FirstZ="{z}" FirstC="{c}">{named}</TiffData>'
        for page, (z, c) in enumerate(planes)
    )
    pages = np.stack([values[plane] for plane in planes])
    path = write_pages(tmp_path / "a.tif", pages, ome(data, 'SizeZ="5" SizeC="6" SizeT="1"'))
    assert_decoded({path: as_frames(values, "ZCYX")})


def write_set(folder, values, holder):
    """A file for each slice. `holder` has the description; without one, each file has it."""
    folder.mkdir()
    data = "".join(
        f'<TiffData FirstZ="{z}" IFD="0"><UUID FileName="{z}.tif">id{z}</UUID></TiffData>'
        for z in range(3)
    )
    if holder == "all.companion.ome":
        (folder / holder).write_text(ome(data))
    for z in range(3):
        part = f'<OME UUID="id{z}"><BinaryOnly MetadataFile="{holder}"/></OME>'
        whole = ome(data, uuid=f"id{z}")
        write_pages(folder / f"{z}.tif", values[z], whole if holder in (None, f"{z}.tif") else part)
    return [folder / f"{z}.tif" for z in range(3)]


def test_any_file_of_an_ome_set_gives_the_whole_and_one_names_the_rest(tmp_path):
    values = array_with("ZYX")[:3]
    holders = [None, "0.tif", "2.tif", "all.companion.ome"]
    paths = [
        path for holder in holders for path in write_set(tmp_path / str(holder), values, holder)
    ]
    assert_decoded(dict.fromkeys(paths, values[..., None]))
    for path, file in zip(paths, ask([{"image": path} for path in paths]), strict=True):
        others = [str(path.with_name(name)) for name in ("1.tif", "2.tif")]
        assert file.parts == (others if path.name == "0.tif" else [])


def test_an_ome_set_that_is_not_whole_names_the_file(tmp_path):
    values = array_with("ZYX")[:3]
    lost, cut, headless = (write_set(tmp_path / name, values, "0.tif") for name in "abc")
    lost[2].unlink()
    cut[1].write_bytes(cut[1].read_bytes()[:-20])
    headless[0].unlink()
    away = '<TiffData/><TiffData FirstZ="1"><UUID FileName="../b/2.tif">x</UUID></TiffData>'
    outside = write_pages(tmp_path / "a" / "out.tif", values[0], ome(away))
    errors = [image.error for image in decode([lost[1], cut[0], headless[1], outside])]
    assert "'2.tif' is not in its folder" in errors[0]
    assert "its part 1.tif: truncated" in errors[1]
    assert "'0.tif' is not in its folder" in errors[2]
    assert "expected all files in one folder" in errors[3]


def test_arrays_by_their_named_axes_in_any_order(tmp_path):
    chance = random.Random(0)
    expected = {}
    for trial in range(40):
        names = ["Y", "X", *chance.sample("TZCQ", chance.randrange(4))]
        axes = "".join(chance.sample(names, len(names)))
        path = tmp_path / f"{trial}{axes}.tif"
        options = {"truncate": trial % 3 == 0, "metadata": {"axes": axes}}
        tifffile.imwrite(path, array_with(axes), **GREY, **options)
        expected[path] = as_frames(array_with(axes), axes)
    # Three slices that tifffile has taken for the planes of a colour picture.
    values = array_with("SYX")
    options = {"photometric": "rgb", "planarconfig": "separate", "metadata": {"axes": "ZYX"}}
    tifffile.imwrite(tmp_path / "three.tif", values, **options)
    assert_decoded({**expected, tmp_path / "three.tif": values[..., None]})


def test_arrays_without_names_have_bands_only_where_frames_would_be_slivers(tmp_path):
    bands = [(32, 32, 5), (20, 30, 2), (24, 24, 13), (2, 32, 32, 6), (256, 250, 31), (9, 9, 1)]
    frames = [(31, 61, 57), (100, 20, 16), (5, 32, 32), (12, 9, 7), (64, 64, 32)]
    expected = {}
    for shape in bands + frames:
        path = tmp_path / f"{shape}.tif"
        tifffile.imwrite(path, noise(*shape))
        expected[path] = noise(*shape) if shape in bands else noise(*shape)[..., None]
    assert_decoded(expected)


def test_which_pages_are_the_image_and_which_are_counted(tmp_path):
    full, stains = noise(16, 20), array_with("CYX")
    small = full[::4, ::4]

    def write(name, *pages, **options):
        with tifffile.TiffWriter(tmp_path / name, **options) as file:
            for values, own in pages:
                file.write(values, **GREY, **own)
        return tmp_path / name

    reduced, channels = {"subfiletype": 1}, {"metadata": {"axes": "CYX"}}
    stale = write_pages(tmp_path / "stale", full, '{"shape": [5, 64, 64], "axes": "CYX"}')
    cropped = tmp_path / "cropped"
    tifffile.imwrite(cropped, noise(4, 5, 3), description=ome("", 'SizeC="3"'), metadata=None)
    cases = {
        write("thumbnail", (small, reduced), (full, {})): (full, []),
        write("below", (small, reduced | {"subifds": 1}), (full, {})): (full, []),
        write("unmarked", (small, {}), (full, {})): (full, ["1 pages of another size or type"]),
        write("appended", (full, {}), (full, {})): (np.stack([full] * 2)[..., None], []),
        write("stains", *[(stains, channels)] * 2): (as_frames(np.stack([stains] * 2), "TCYX"), []),
        write("more", (stains, channels), (stains[0], {})): (
            as_frames(stains, "CYX"),
            ["1 pages beyond its array description"],
        ),
        write("fields", *[(stains, channels)] * 3, ome=True): (
            as_frames(stains, "CYX"),
            ["2 more OME images"],
        ),
        stale: (full, []),
        cropped: (noise(4, 5, 3), []),
    }
    images = assert_decoded({path: values for path, (values, _) in cases.items()})
    assert [image.passed_over for image in images.values()] == [
        notes for _, notes in cases.values()
    ]


def test_empty_tiles_are_zeros_and_white_is_zero_holds_for_every_type(tmp_path):
    values = noise(32, 32, high=4000, dtype="u2")
    values[:16, 16:] = values[16:, :16] = 0
    tiles = iter([values[:16, :16], None, None, values[16:, 16:]])
    tifffile.imwrite(tmp_path / "sparse.tif", tiles, shape=(32, 32), dtype="u2", tile=(16, 16))
    shares, signed = (values / 4096).astype("f4"), values.astype("i2") - 2000
    tifffile.imwrite(tmp_path / "float.tif", shares, photometric="miniswhite")
    tifffile.imwrite(tmp_path / "signed.tif", signed, photometric="miniswhite")
    expected = {"sparse.tif": values, "float.tif": 1 - shares, "signed.tif": ~signed}
    assert_decoded({tmp_path / name: wanted for name, wanted in expected.items()})


def test_a_sound_file_that_is_not_read_is_called_unsupported(tmp_path):
    changes = [("Compression", 33005), ("Compression", 50002), ("Compression", 34661)]
    changes += [("Compression", 40000), ("Predictor", 34892), ("SampleFormat", 5)]
    for index, (tag, value) in enumerate(changes):
        path = tmp_path / f"{index}.tif"
        tifffile.imwrite(
            path, noise(16, 16, dtype="i2"), tile=(16, 16), compression="zlib", predictor=True
        )
        with tifffile.TiffFile(path, mode="r+") as file:
            file.pages[0].tags[tag].overwrite(value)
    errors = [image.error for image in decode(sorted(tmp_path.iterdir()))]
    assert all("unsupported TIFF" in error and "damaged" not in error for error in errors), errors
    assert "JPEG 2000" in errors[0]


def test_a_description_that_the_pages_contradict(tmp_path):
    pages = array_with("ZYX")[:2]
    cases = {
        "ImageJ=1\nimages=6\nslices=6\n": "declares 6 planes, and the pages hold 2",
        "ImageJ=1\nimages=2\nslices=2\nchannels=3\n": "do not make 2 images",
        "ImageJ=1\nimages=2\nslices=-2\n": "no count after 'slices='",
        "ImageJ=1\nslices=4000000000\nframes=4000000000\n": "the limit is",
        '{"shape": [3, 7, 9]}': "declares 3 planes, and the pages hold 2",
        ome("<TiffData/>"): "declares 3 planes, and the pages hold 2",
        ome('<TiffData/><TiffData IFD="0" FirstZ="1"/>'): "two pages hold plane 2",
        ome('<TiffData FirstC="1"/>'): "FirstC is 1",
        ome("", 'SizeZ="2000000000"'): "the limit is",
        ome("", order="XYZZT"): "DimensionOrder",
        ome("").replace('SizeX="9"', 'SizeX="90"'): "declares 90 x 7 pixels",
        ome("")[:-9]: "damaged OME description",
    }
    paths = [write_pages(tmp_path / str(index), pages, text) for index, text in enumerate(cases)]
    for image, cause in zip(decode(paths), cases.values(), strict=True):
        assert cause in image.error

    cut = tmp_path / "cut.tif"
    tifffile.imwrite(cut, array_with("ZYX"), imagej=True, truncate=True, metadata={"axes": "ZYX"})
    cut.write_bytes(cut.read_bytes()[:-1])
    assert "declares 5 planes, and the pages hold 4" in refusal("inspect", cut)


def test_a_list_of_strips_that_is_too_short_is_not_sparse(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", noise(8, 8), rowsperstrip=2, metadata=None)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as file:
        file.pages[0].tags["ImageLength"].overwrite(16)
    assert "damaged" in decode([tmp_path / "a.tif"])[0].error


def test_written_stacks_keep_their_axes_and_pixel_size(tmp_path):
    kinds = [("TZCYX", "u2"), ("ZCYX", "u1"), ("TYX", "f4"), ("ZYXS", "u1"), ("YX", "u2")]
    sizes = {"PhysicalSizeX": 0.65, "PhysicalSizeY": 0.3, "PhysicalSizeZ": 2.5}
    jobs = [{"image": tmp_path / axes, "copy": tmp_path / f"{axes}.tif"} for axes, _ in kinds]
    for job, (axes, dtype) in zip(jobs, kinds, strict=True):
        tifffile.imwrite(
            job["image"], array_with(axes, dtype), ome=True, metadata={"axes": axes, **sizes}
        )
    jobs.append({"image": tmp_path / "QCYX", "copy": tmp_path / "QCYX.tif"})
    unnamed = {"metadata": {"axes": "QCYX"}, "resolution": (20, 20), "resolutionunit": "CENTIMETER"}
    tifffile.imwrite(jobs[-1]["image"], array_with("QCYX"), **unnamed)

    originals = ask(jobs)
    copies = described([job["copy"] for job in jobs]).values()
    for copy, original in zip(copies, originals, strict=True):
        assert (copy.has_depth, copy.time_points) == (original.has_depth, original.time_points)
        assert copy.spacing == pytest.approx(original.spacing, rel=1e-12)
    assert_decoded({job["copy"]: tifffile_frames(job["image"]) for job in jobs})
    for axes, dtype in kinds:
        with tifffile.TiffFile(tmp_path / f"{axes}.tif") as file:
            assert file.series[0].axes == axes
            assert np.array_equal(file.asarray(), array_with(axes, dtype))
            assert (file.imagej_metadata["unit"], file.imagej_metadata["spacing"]) == (
                "micron",
                2.5,
            )
            assert file.pages[0].resolution == pytest.approx((1 / 0.65, 1 / 0.3), rel=1e-6)


def test_every_stain_reaches_the_commands(tmp_path):
    values = array_with("ZCYX")
    metadata = {"axes": "ZCYX", "unit": "um", "spacing": 2}
    tifffile.imwrite(tmp_path / "a.tif", values, imagej=True, resolution=(2, 2), metadata=metadata)
    found = result("inspect", tmp_path / "a.tif", "--save", tmp_path / "a.npy")
    assert found["spacing"] == pytest.approx([0.0005, 0.0005, 0.002])
    assert np.array_equal(np.load(tmp_path / "a.npy"), values)


def test_real_stacks(tmp_path):
    folder = real_data("volumes/tiff_stacks")
    paths = sorted(folder.rglob("*.tif*"))
    assert len(paths) == 11
    # tifffile reads the set only from the file that describes it.
    whole = folder / "multifile" / "multifile-Z1.ome.tiff"
    expected = {
        path: tifffile_frames(whole if "multifile" in path.name else path) for path in paths
    }
    renamed = tmp_path / "renamed.tif"
    shutil.copy(folder / "z-series.ome.tif", renamed)
    images = assert_decoded({**expected, renamed: expected[folder / "z-series.ome.tif"]})
    assert images["multi-channel-z-series.ome.tif"].shape == [5, 167, 439, 3]
    assert all(image.passed_over == [] for image in images.values())
    with Image.open(whole) as picture:
        size = 25.4 / picture.info["dpi"][0]
    for name, file in described(paths).items():
        assert file.spacing == (pytest.approx([size, size, 1]) if "multifile" in name else None)
        assert len(file.parts) == (4 if name == whole.name else 0)
