"""Label files and layouts as people have them."""

import itertools
import json
import os
import shutil
import unicodedata

import numpy as np
import pytest
import shapely
from PIL import Image
from support.program import refusal, result

BOX = "8 8 40 12 38 28 6 24"
SHARES = "0.125 0.25 0.75 0.25 0.75 0.5 0.125 0.5"
SEEDS = itertools.count()


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def image(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = np.random.default_rng(next(SEEDS)).integers(0, 256, (48, 64), np.uint8)
    Image.fromarray(pixels).save(path)


def messages(outcome):
    return "\n".join(finding["message"] for finding in outcome["findings"])


def as_read(data, out, *options, **how):
    """Each image's boxes as (class, polygon), which one tile shows unchanged, and the findings."""
    shutil.rmtree(out, ignore_errors=True)
    outcome = result("tile", data, "--tile-size", 64, *options, "--out", out, **how)
    boxes = {
        file.stem.split("__")[0]: [
            (words[8], shapely.Polygon(np.array(words[:8], float).reshape(4, 2)))
            for words in map(str.split, file.read_text(encoding="utf-8").splitlines())
        ]
        for file in out.rglob("labelTxt/*.txt")
    }
    return boxes, messages(outcome)


def classes_read(*arguments, **how):
    boxes, said = as_read(*arguments, **how)
    return {scene: [name for name, _ in own] for scene, own in boxes.items()}, said


def voc(*objects):
    return (
        "<annotation>"
        + "\n".join(f"<object><name>ship</name>{own}</object>" for own in objects)
        + "</annotation>"
    )


def elements(parent, **values):
    inner = "".join(f"<{name}>{value}</{name}>" for name, value in values.items())
    return f"<{parent}>{inner}</{parent}>"


def downloaded_dota(root, images):
    """Each set of labels has a class of its own, which tells what was read."""
    for subset, ids in ("train", ["P0", "P1"]), ("val", ["P2"]):
        folders = {
            "labelTxt-v1.0/labelTxt": "ship",
            f"labelTxt-v1.0/{subset.title()}_Task2_gt/{subset}set_reclabelTxt": "plane",
            f"labelTxt-v1.5/DOTA-v1.5_{subset}": "container-crane",
            f"labelTxt-v1.5/DOTA-v1.5_{subset}_hbb": "bridge",
        }
        for part, scene in enumerate(ids, 1):
            image(root / subset / images.format(part) / f"{scene}.png")
            for folder, name in folders.items():
                put(root / subset / folder / f"{scene}.txt", f"gsd:0.1\n{BOX} {name} 0\n")
    return root


@pytest.mark.parametrize("images", ["images", "images/part{}/images", "part{}/images"])
def test_dota_as_downloaded_is_read_in_the_version_of_the_classes(tmp_path, images):
    data, out = downloaded_dota(tmp_path / "dota", images), tmp_path / "out"
    for options, name, folder in (
        ((), "ship", "labelTxt-v1.0/labelTxt"),
        (("--classes", "dota-v1.5"), "container-crane", "labelTxt-v1.5/DOTA-v1.5_val"),
    ):
        classes, said = classes_read(data, out, *options)
        assert classes == {scene: [name] for scene in ("P0", "P1", "P2")}
        assert f"{folder} are read" in said


def test_dotas_version_follows_the_predictions_and_one_that_is_absent_is_refused(tmp_path):
    data, out = downloaded_dota(tmp_path / "dota", "images"), tmp_path / "out"
    found = put(tmp_path / "found" / "Task1_container-crane.txt", f"P2 0.9 {BOX}\n")
    assert result("score", "detect", found.parent, data)["metrics"]["map"] == pytest.approx(100)
    assert "DOTA-v1.5" in refusal("check", "detect", data, "--classes", "dota-v2.0")

    # The archives, unpacked side by side.
    val = data / "val"
    for folder in list(val.glob("labelTxt-v*/*")):
        folder.rename(val / folder.name)
    for folder in list(val.glob("labelTxt-v*")):
        folder.rmdir()
    assert classes_read(val, out)[0] == {"P2": ["ship"]}
    assert classes_read(val, out, "--classes", "dota-v1.5")[0] == {"P2": ["container-crane"]}


def yolo_set(root, scene, index=0):
    image(root / "images" / "train" / f"{scene}.png")
    put(root / "labels" / "train" / f"{scene}.txt", f"{index} {SHARES}\n")
    return root


def test_a_yaml_is_read_where_its_path_leads(tmp_path):
    own, out = yolo_set(tmp_path / "a" / "own", "mine"), tmp_path / "out"
    other = yolo_set(tmp_path / "other", "theirs")

    def read(path, *options, **how):
        yaml = put(own / "data.yaml", f"path: {path}\ntrain: images/train\nnames: [ship]\n")
        classes, said = classes_read(yaml, out, *options, **how)
        return list(classes), said

    for path in other, "../../other", "other":
        scenes, said = read(path, cwd=tmp_path)
        assert scenes == ["theirs"] and f"read from {other}" in said
    assert read(".", cwd=other) == (["mine"], "")
    scenes, said = read("/content/gone")
    assert scenes == ["mine"] and "/content/gone" in said
    assert read(other, "--legacy-labels")[0] == ["mine"]


def test_nc_without_names_numbers_the_classes(tmp_path):
    data, out = yolo_set(tmp_path / "data", "a", 1), tmp_path / "out"
    yaml = put(data / "data.yaml", "train: images/train\nnc: 2\n")
    put(data / "network.yaml", "nc: 80\nbackbone: []\n")
    assert classes_read(yaml, out)[0] == classes_read(data, out)[0] == {"a": ["class_1"]}
    put(data / "classes.txt", "buoy\nship\n")
    assert classes_read(data, out)[0] == {"a": ["ship"]}
    assert "`nc` is 1e9" in refusal("check", "detect", put(yaml, "train: images\nnc: 1e9\n"))


def test_a_typed_or_pasted_yaml_is_read_or_its_fault_is_named(tmp_path):
    data = yolo_set(tmp_path / "data", "a", 1)
    good = "path: .\ntrain: images/train\nnames:\n  0: buoy\n  1: 'ship'\n"
    for text in good.replace("  ", "\t"), good.replace(" ", "\u00a0"), f"```yaml\n{good}```\n":
        assert classes_read(put(data / "data.yaml", text), tmp_path / "out")[0] == {"a": ["ship"]}
    for text, cause in (
        (good.replace("  1", "\t1"), "line 5 is indented with a tab"),
        (good.replace("path: .", 'path: "C:\\Users\\me"'), "line 1 has a backslash"),
        (good.replace("train: ", "train:"), "line 2 has no space after its colon"),
        (good.replace("'ship'", ""), "data.yaml:5: the class 1 has no name"),
        (good + "train: images\n", "data.yaml:6: `train` is there twice"),
    ):
        assert cause in refusal("check", "detect", put(data / "data.yaml", text))


TURNED = {"cx": 30, "cy": 20, "w": 24, "h": 8}
REPEATS = {
    "dota": ("a.txt", f"{BOX} ship 0\n38.0 28 40 12 8 8 6 24 ship\n{BOX} ship 0\n"),
    "yolo": ("a.txt", f"0 {SHARES}\n" * 3),
    "xml": (
        "a.xml",
        voc(*(elements("robndbox", **TURNED, angle=0.4 + k * np.pi) for k in (0, 1, 0))),
    ),
}


@pytest.mark.parametrize("kind", REPEATS)
def test_repeated_boxes_are_dropped_with_a_finding(tmp_path, kind):
    data, (name, text) = tmp_path / "data", REPEATS[kind]
    image(data / "images" / "a.png")
    put(data / "labels" / name, text)
    if kind == "yolo":
        put(data / "classes.txt", "ship")
    boxes, said = as_read(data, tmp_path / "out")
    [(_, box)] = boxes["a"]
    assert f"{name}:2: the box is a duplicate of that in line 1" in said and "2 in this" in said

    corners = " ".join(map(str, np.ravel(box.exterior.coords[:4])))
    found = put(tmp_path / "found" / "Task1_ship.txt", f"a 0.9 {corners}\n").parent
    scored = result("score", "detect", found, data)
    assert scored["metrics"]["map"] == pytest.approx(100) and "duplicate" in messages(scored)
    kept = result("score", "detect", found, data, "--legacy-labels")
    assert kept["classes"]["ship"]["objects"] == 3


def test_rolabelimg_turns_clockwise_and_may_hold_upright_boxes(tmp_path):
    data, angles = tmp_path / "data", np.random.default_rng(0).uniform(0, np.pi, 8)
    image(data / "JPEGImages" / "a.png")
    ends = ("left_top", "right_top", "right_bottom", "left_bottom")
    names = [f"{axis}_{end}" for end in ends for axis in "xy"]
    text = voc(
        *(elements("robndbox", **TURNED, angle=angle) for angle in angles),
        "<type>bndbox</type>" + elements("bndbox", xmin=3, ymin=4, xmax=20, ymax=9),
        elements("robndbox", **dict(zip(names, BOX.split(), strict=True))),
    )
    put(data / "Annotations" / "a.xml", text)
    # Shapely turns from x towards y, which on the screen is clockwise.
    level = shapely.box(18, 16, 42, 24)
    expected = [shapely.affinity.rotate(level, angle, use_radians=True) for angle in angles]
    expected += [shapely.box(3, 4, 20, 9), shapely.Polygon([(8, 8), (40, 12), (38, 28), (6, 24)])]
    for (_, box), wanted in zip(as_read(data, tmp_path / "out")[0]["a"], expected, strict=True):
        assert box.hausdorff_distance(wanted) < 2e-3


def test_labels_in_other_units_are_named_with_their_likely_cause(tmp_path):
    data = tmp_path / "data"
    faults = {
        "shares.txt": (f"{SHARES} ship 0", "shares of the image's size and not pixels"),
        "first.txt": (f"0 {BOX}", "the class comes first and the corners are pixels"),
        "degrees.xml": (voc(elements("robndbox", **TURNED, angle=35)), "in degrees"),
        "sound.txt": (f"{BOX} 7\n{BOX} ship", None),
    }
    for name, (text, _) in faults.items():
        image(put(data / "labelTxt" / name, text).parents[1] / "images" / f"{name[:-4]}.png")
    findings = result("check", "detect", data, status=2)["findings"]
    errors = {
        os.path.basename(f["files"][0]): f["message"]
        for f in findings
        if (f["kind"], f["severity"]) == ("bad_label", "error")
    }
    assert errors.keys() == faults.keys() - {"sound.txt"}
    assert all(faults[name][1] in message for name, message in errors.items())

    yolo = yolo_set(tmp_path / "yolo", "a")
    put(yolo / "classes.txt", "ship")
    put(yolo / "labels" / "train" / "a.txt", f"0 {BOX}")
    assert "in pixels" in messages(result("check", "detect", yolo, status=2))

    found = put(tmp_path / "found" / "Task1_ship.txt", f"a 0.9 {SHARES}").parent
    truth = put(tmp_path / "truth" / "labelTxt" / "a.txt", f"{BOX} ship")
    assert "not pixels" in messages(result("score", "detect", found, truth.parent))
    put(truth, f"{SHARES} ship")
    assert "not pixels" in refusal("score", "detect", found, truth.parent)


def test_labels_for_smaller_images_are_a_finding(tmp_path):
    for i in range(20):
        image(tmp_path / "data" / f"{i}.png")
        put(tmp_path / "data" / f"{i}.txt", "4 4 20 6 19 14 3 12 ship")
    assert "smaller images" in as_read(tmp_path / "data", tmp_path / "out")[1]
    put(tmp_path / "data" / "0.txt", f"{BOX} ship")
    assert "smaller images" not in as_read(tmp_path / "data", tmp_path / "out")[1]


def test_one_name_in_two_unicode_forms_is_one_class(tmp_path):
    for form in "NFC", "NFD":
        image(tmp_path / "data" / f"{form}.png")
        put(tmp_path / "data" / f"{form}.txt", f"{BOX} {unicodedata.normalize(form, 'bouée')}")
    classes, said = classes_read(tmp_path / "data", tmp_path / "out")
    assert classes["NFC"] == classes["NFD"] and "is taken as" in said


def test_the_baseline_counts_the_images_that_lack_a_class(tmp_path):
    random = np.random.default_rng(0)
    present = random.random((30, 4)) < 0.3
    for i, row in enumerate(present):
        put(tmp_path / f"labelTxt/{i:02}.txt", "".join(f"{BOX} c{c}\n" for c in row.nonzero()[0]))
    found = put(tmp_path / "found" / "Task1_c0.txt", f"00 0.9 {BOX}").parent
    scored = result("score", "detect", found, tmp_path / "labelTxt", "--ap", "area")
    precision = present.cumsum(0) / np.arange(1, 31)[:, None]
    envelope = np.maximum.accumulate(precision[::-1])[::-1]
    expected = 100 * ((envelope * present).sum(0) / present.sum(0)).mean()
    assert scored["baseline"]["metrics"]["map"] == pytest.approx(expected)


CLASSES = ["cell<5um", "cell>5um", "K", "k", "\u00e9", "e\u0301", "я" * 150 + "a", "я" * 150 + "b"]
STEMS = [
    "a b",
    "a  b",
    " a",
    "a ",
    "1",
    "01",
    "K",
    "k",
    "船 1",
    "two\nlines",
    "caf\udce9",
    "caf\udce8",
]


def test_classes_and_images_come_back_from_the_result_files(tmp_path):
    data, run, found = tmp_path / "data", tmp_path / "run", tmp_path / "found"
    put(data / "data.yaml", f"names: {json.dumps(CLASSES, ensure_ascii=False)}\n")
    for i, stem in enumerate(STEMS):
        image(data / "images" / f"{stem}.png")
        put(data / "labels" / f"{stem}.txt", f"{i % len(CLASSES)} {SHARES}\n" * 2)
    quick = ("--steps", 1, "--batch-size", 2, "--image-size", 32, "--val-fraction", 0)
    trained = result("train", "detect", data, *quick, "--out", run, errors="replace")
    assert "duplicate of that in line 1" in messages(trained)

    every, loose = ("--threshold", 0), ("--match-iou", 0, "--ap", "area")
    predicted = result("predict", run, data / "images", *every, "--out", found, errors="replace")
    assert list(predicted["detections"]) == CLASSES
    files = list(found.glob("Task1_*"))
    assert len({unicodedata.normalize("NFC", file.name).lower() for file in files}) == len(CLASSES)
    lines = [line for file in files for line in file.read_text(encoding="utf-8").splitlines()]
    assert len(lines) == sum(predicted["detections"].values())
    ids = {line.rsplit(" ", 9)[0] for line in lines}
    assert len(ids) == len(STEMS) and ids > {"a b", "a  b", "船 1", "caf\\xe9", "\\x20a"}

    evaluated = result("eval", run, data, "--keep-leaks", *every, *loose, errors="replace")
    scored = result("score", "detect", found, data, *loose, errors="replace")
    assert scored["classes"] == evaluated["classes"]
    assert [own["objects"] for own in scored["classes"].values()] == [2] * 4 + [1] * 4
    shutil.rmtree(run)


def test_a_detection_counts_only_for_the_image_of_exactly_its_name(tmp_path):
    for stem, name in ("1", "one"), ("01", "other"), ("a  b", "wide"), ("7", "seven"):
        put(tmp_path / "labelTxt" / f"{stem}.txt", f"{BOX} {name}")
    for stem, name in ("01", "one"), ("01", "other"), ("a b", "wide"), ("007", "seven"):
        put(tmp_path / "found" / f"Task1_{name}.txt", f"{stem} 0.9 {BOX}")
    classes = result("score", "detect", tmp_path / "found", tmp_path / "labelTxt")["classes"]
    recalls = {name: own["recall"] for name, own in classes.items()}
    assert recalls == {"one": 0, "other": 100, "wide": 100, "seven": 100}
