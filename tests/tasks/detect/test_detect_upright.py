"""Upright boxes in VOC, YOLO and COCO, with thresholds, counts and the forms of results."""

import contextlib
import io
import json
import tomllib

import numpy as np
import pytest
import rasterio
import shapely
from PIL import Image, ImageDraw
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from rasterio.transform import Affine
from support.classify_data import read_rows
from support.program import refusal, result, run
from tasks.detect.test_detect_labels import as_read, image, messages, put

NAMES = ["red cell", "platelet"]
BOXES = {"a": [(0, 8, 6, 20, 12), (1, 32, 24, 16, 18)], "b": [(1, 4, 12, 8, 6)], "c": []}


def voc_text(boxes):
    objects = "".join(
        f"<object><name>{NAMES[label]}</name><bndbox><xmin>{x}</xmin><ymin>{y}</ymin>"
        f"<xmax>{x + w}</xmax><ymax>{y + h}</ymax></bndbox><part><name>rim</name></part></object>"
        for label, x, y, w, h in boxes
    )
    return f"<annotation>{objects}</annotation>"


def coco_of(boxes, suffix=".png"):
    annotations = [
        {"image_id": 10 + number, "category_id": 3 * label + 1, "bbox": box, "iscrowd": 0}
        | {"area": box[2] * box[3]}
        for number, own in enumerate(boxes.values())
        for label, *box in own
    ]
    return {
        "info": {},
        "images": [{"id": 10 + i, "file_name": name + suffix} for i, name in enumerate(boxes)],
        "categories": [{"id": 3 * i + 1, "name": name} for i, name in enumerate(NAMES)],
        "annotations": [one | {"id": i + 1} for i, one in enumerate(annotations)],
    }


def write_layout(folder, layout):
    pictures = {"voc": "VOCdevkit/VOC2007/JPEGImages", "darknet": "obj", "roboflow": "train"}
    for name, boxes in BOXES.items():
        image(
            folder
            / pictures.get(layout, "train2017" if layout == "coco" else "images")
            / f"{name}.png"
        )
        lines = "".join(
            f"{k} {(x + w / 2) / 64} {(y + h / 2) / 48} {w / 64} {h / 48}\n"
            for k, x, y, w, h in boxes
        )
        if layout == "voc":
            put(folder / f"VOCdevkit/VOC2007/Annotations/{name}.xml", voc_text(boxes))
        elif layout in ("yolo", "darknet") and boxes:
            put(folder / ("labels" if layout == "yolo" else "obj") / f"{name}.txt", lines)
    coco = coco_of(BOXES)
    if layout == "roboflow":
        coco["categories"].insert(0, {"id": 0, "name": "cells"})
        put(folder / "train/README.roboflow.txt", "exported")
    name, text = {
        "voc": ("notes.json", "{}"),
        "yolo": ("data.yaml", f"names: {NAMES}"),
        "darknet": ("obj.names", "\n".join(NAMES)),
        "coco": ("annotations/instances_train2017.json", json.dumps(coco)),
        "roboflow": ("train/_annotations.coco.json", json.dumps(coco)),
    }[layout]
    put(folder / name, text)
    return folder


@pytest.mark.parametrize("layout", ["voc", "yolo", "darknet", "coco", "roboflow"])
def test_each_layout_gives_the_same_boxes(tmp_path, layout):
    found, _ = as_read(write_layout(tmp_path / "data", layout), tmp_path / "tiles")
    assert {
        name: [(label, shape.bounds, shape.area) for label, shape in own]
        for name, own in found.items()
    } == {
        name: [(NAMES[k].replace(" ", "-"), (x, y, x + w, y + h), w * h) for k, x, y, w, h in own]
        for name, own in BOXES.items()
    }


def test_crowds_polygons_points_and_empty_images_are_counted(tmp_path):
    data = write_layout(tmp_path / "data", "coco")
    coco, of_a = coco_of(BOXES), {"image_id": 10, "category_id": 1}
    coco["annotations"] += [
        of_a | {"bbox": [0, 30, 20, 15], "iscrowd": 1, "segmentation": {"counts": "x"}},
        of_a | {"segmentation": [[40, 2, 60, 2, 50, 20]]},
        of_a | {"bbox": [5, 5, 0, 0]},
    ]
    path = put(data / "annotations/instances_train2017.json", json.dumps(coco))
    flags = ["--steps", 1, "--val-fraction", 0, "--threads", 1]
    trained = result("train", "detect", data, *flags, "--out", tmp_path / "run")
    for words in "1 crowd regions", "1 objects have polygons", "annotation 6: the box has no area":
        assert words in messages(trained)
    assert trained["images_without_objects"] == 1
    assert "with 4 boxes" in (tmp_path / "run/log.txt").read_text()
    coco["annotations"].append({"image_id": 99, "category_id": 1, "bbox": [1, 1, 2, 2]})
    put(path, json.dumps(coco))
    assert "annotation 7: its image_id 99" in messages(result("check", "detect", path, status=2))


@pytest.mark.parametrize("suffix", [".txt", ".json", ".csv"])
def test_another_layout_gets_one_message(tmp_path, suffix):
    for number in range(30):
        image(tmp_path / f"images/{number}.png")
        put(
            tmp_path / f"labels/{number}{suffix}",
            "Car 0 0 1.8 38 18 42 20 1.6 1.8 3.6 -16 2 58 1.5\n" * 9,
        )
    message = refusal("train", "detect", tmp_path, "--out", tmp_path.with_suffix(".run"))
    assert message.count("The layouts that are read") == 1 and len(message.splitlines()) < 6


@pytest.mark.parametrize("seed", range(3))
def test_ap_over_ious_equals_pycocotools_beyond_its_cap(tmp_path, seed):
    random = np.random.default_rng(seed)
    boxes = {
        f"i{number}": [
            [
                int(random.integers(2)),
                *random.integers(0, 300, 2).tolist(),
                *random.integers(8, 40, 2).tolist(),
            ]
            for _ in range(count)
        ]
        for number, count in enumerate([0, 3, 20, 260])
    }
    coco = coco_of(boxes)
    for crowd in coco["annotations"][::17]:
        crowd["iscrowd"] = 1
    found = [
        {
            "image_id": one["image_id"],
            "category_id": one["category_id"],
            "score": round(random.random(), 2),
        }
        | {"bbox": (np.array(one["bbox"]) + random.integers(-3, 4, 4)).tolist()}
        for one in coco["annotations"] * 2
        if random.random() < 0.8
    ] + [{"image_id": 10, "category_id": 1, "score": 0.9, "bbox": [1, 1, 9, 9]}]
    truth, results = (
        put(tmp_path / "truth.json", json.dumps(coco)),
        put(tmp_path / "found.json", json.dumps(found)),
    )
    with contextlib.redirect_stdout(io.StringIO()):
        oracle = COCOeval(COCO(truth), COCO(truth).loadRes(found), "bbox")
        oracle.params.maxDets = [10_000]
        oracle.evaluate()
        oracle.accumulate()
    expected = 100 * oracle.eval["precision"][:, :, :, 0, 0]
    scored = result("score", "detect", results, truth, "--resamples", 5)
    assert scored["metrics"]["map_50_95"] == pytest.approx(expected.mean(), abs=1e-9)
    assert [x["ap_50_95"] for x in scored["classes"].values()] == pytest.approx(
        expected.mean((0, 1))
    )


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    """Synthetic discs that overlap in pairs, on images twice as wide as high."""
    folder, random = tmp_path_factory.mktemp("cells"), np.random.default_rng(0)
    for number in range(40):
        picture = Image.fromarray(random.integers(0, 40, (64, 128, 3), np.uint8))
        x, y, far = random.integers(2, 30), random.integers(2, 36), random.integers(90, 110)
        boxes = [(0, x, y, 24, 24), (0, x + 13, y, 24, 24), (1, far, 44 - y, 12, 16)][number % 2 :]
        for label, left, top, w, h in boxes:
            ImageDraw.Draw(picture).ellipse(
                (left, top, left + w, top + h), ["red", "cyan"][label], "white"
            )
        part = folder / "data" / ("test" if number >= 32 else "val" if number >= 24 else "train")
        put(part / f"{number}.xml", voc_text(boxes))
        picture.save(part / f"{number}.png")
    flags = ["--steps", 120, "--batch-size", 4, "--augment", "light", "--lr", 0.002, "--threads", 1]
    return folder, result(
        "train", "detect", folder / "data", *flags, "--resamples", 20, "--out", folder / "run"
    )


def test_defaults_follow_the_data(cells):
    folder, trained = cells
    config = tomllib.loads((folder / "run/config.toml").read_text())
    assert (config["aspect"], config["upright"], config["normalize"]) == (2, True, "reference")
    assert config["nms-iou"] == pytest.approx(11 / 37 + 0.1, abs=0.01)
    assert (
        trained["test"]["metrics"]["map"] > 85 and trained["test"]["metrics"]["count_error"] < 0.7
    )
    assert "optimistic" in trained["metric_info"]["count_error"]["title"]


@pytest.mark.parametrize("name", ["found", "found.json", "found.csv"])
def test_each_form_has_the_counts_that_eval_scores(tmp_path, cells, name):
    folder, trained = cells
    test = folder / "data/test"
    written = result("predict", folder / "run", test, "--out", tmp_path / name)
    counts = read_rows(tmp_path / ("found/counts.csv" if name == "found" else "found_counts.csv"))
    errors = [
        abs(int(row["red-cell"]) - (2 - int(row["image"][:2]) % 2)) + abs(int(row["platelet"]) - 1)
        for row in counts
    ]
    assert len(counts) == 8 and np.mean(errors) == trained["test"]["metrics"]["count_error"]
    assert len(set(written["thresholds"].values())) == 2
    scored = result("score", "detect", tmp_path / name, test, "--resamples", 5)["metrics"]
    if name == "found.csv":
        rows = read_rows(tmp_path / name)
        assert len(rows) == sum(int(row["total"]) for row in counts) == written["boxes_written"]
        assert all(float(row["score"]) > written["thresholds"][row["class"]] for row in rows)
        assert all(len({row[f"x{i}"] for i in "1234"}) == 2 for row in rows)
        assert scored["count_error"] == np.mean(errors)
    else:
        assert scored == pytest.approx(trained["test"]["metrics"])
    if name == "found.json":
        assert len(COCO(tmp_path / name).anns) == written["boxes_written"]


def test_counts_never_replace_a_file_of_the_users(tmp_path, cells):
    own = put(tmp_path / "found_counts.csv", "image,by eye\n")
    line = ["predict", cells[0] / "run", cells[0] / "data/test", "--out", tmp_path / "found.csv"]
    assert "would replace" in refusal(*line, "--overwrite") and own.read_text() == "image,by eye\n"


def test_boxes_lie_on_the_map_and_do_not_depend_on_other_inputs(tmp_path, cells):
    folder, place = cells[0], Affine(0.5, 0.1, 400_000, 0.1, -0.5, 5_000_000)
    plain = folder / "data/test/32.png"
    layout = {"height": 64, "width": 128, "count": 3, "dtype": "uint8", "transform": place}
    with rasterio.open(tmp_path / "a.tif", "w", driver="GTiff", crs="EPSG:32633", **layout) as file:
        file.write(np.moveaxis(np.array(Image.open(plain)), 2, 0))
    Image.open(plain).transpose(Image.Transpose.TRANSPOSE).save(tmp_path / "tall.png")
    run("predict", folder / "run", plain, tmp_path / "tall.png", "--out", tmp_path / "pixels.csv")
    run("predict", folder / "run", tmp_path / "a.tif", "--out", tmp_path / "map.geojson")
    collection = json.loads((tmp_path / "map.geojson").read_text())
    rows = [row for row in read_rows(tmp_path / "pixels.csv") if row["image"] == "32.png"]
    assert collection["crs"]["properties"]["name"].endswith("EPSG::32633") and rows
    for row, feature in zip(rows, collection["features"], strict=True):
        shape = shapely.geometry.shape(feature["geometry"])
        expected = shapely.Polygon(
            [place @ (float(row[f"x{i}"]), float(row[f"y{i}"])) for i in "1234"]
        )
        assert shape.exterior.is_ccw and shape.hausdorff_distance(expected) < 0.1
    mixed = [tmp_path / "a.tif", plain, "--out", tmp_path / "mixed.geojson"]
    assert "on no map" in refusal("predict", folder / "run", *mixed)
