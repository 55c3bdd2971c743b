"""`fovea ... detect` and `fovea tile`, from users' files to results."""

import copy
import csv
import json
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pydicom
import pytest
import shapely
import tifffile
import torch
import torchvision
from detector import Detector
from PIL import Image
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from support.program import ROOT, real_data, refusal, result
from torch.nn import functional

QUICK = ("--steps", 1, "--batch-size", 2, "--threads", 1)


def write_scene(folder, name, pixels, lines):
    for part in ("images", "labelTxt"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(folder / "images" / f"{name}.png")
    (folder / "labelTxt" / f"{name}.txt").write_text("".join(f"{line}\n" for line in lines))


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def polygon(words):
    return shapely.Polygon(np.array(words, float).reshape(4, 2))


def iou(a, b):
    return a.intersection(b).area / a.union(b).area


def read_results(path):
    rows = [line.split() for line in path.read_text().splitlines()]
    return [(row[0], float(row[1]), polygon(row[2:])) for row in rows]


def metadata(model):
    with safe_open(model, "pt") as file:
        return {
            key: json.loads(file.metadata()[f"fovea.{key}"]) for key in ("classes", "preprocessing")
        }


def small_set(folder, classes=("ship",), count=4):
    for i in range(count):
        lines = [f"8 8 40 12 38 28 6 24 {name} 0" for name in classes]
        write_scene(folder, f"s{i}", noise(48, 64, 3, seed=i), lines if i else [])
    return folder


@pytest.fixture(scope="module")
def reference_weights():
    """Untrained, but with heads that give distinct peaks and boxes of both orientation classes."""
    torch.manual_seed(0)
    network = Detector()
    with torch.no_grad():
        for _ in range(20):
            network(torch.rand(2, 3, 64, 64) - 0.5)
        network.hm[2].weight.mul_(8)
        network.cls_theta[2].weight.mul_(20)
        network.cls_theta[2].bias.sub_(network(torch.rand(2, 3, 64, 64))["cls_theta"].mean() - 1.4)
        network.wh[2].bias.copy_(torch.tensor([-1, -1, 2, -2, 1, 1, -2, 2, 5, 3]))
    return network.eval()


def save_checkpoint(network, path, without=None):
    state = {f"module.{k}": v for k, v in network.state_dict().items() if k != without}
    torch.save({"epoch": 3, "model_state_dict": state, "optimizer_state_dict": {}}, path)
    return path


def decode_in_pytorch(network, pixels, threshold):
    image = torch.tensor(pixels).permute(2, 0, 1)[None].flip(1).float()
    image = functional.interpolate(image, (64, 64), mode="bilinear").round() / 255 - 0.5
    with torch.no_grad():
        maps = {name: value[0] for name, value in network(image).items()}
    heat = maps["hm"].sigmoid()
    peaks = (heat == functional.max_pool2d(heat, 3, 1, 1)) & (heat > threshold)
    kept = []
    for _, y, x in sorted(peaks.nonzero().tolist(), key=lambda cell: -heat[tuple(cell)]):
        t, r, b, left, size = maps["wh"][:, y, x].numpy().reshape(5, 2)
        if maps["cls_theta"][0, y, x].sigmoid() <= 0.8:
            t, r = size * [0, -0.5], size * [0.5, 0]
            b, left = -t, -r
        corners = [x, y] + maps["reg"][:, y, x].numpy() + [t + r, b + r, b + left, t + left]
        box = polygon(corners * 4 * np.array(pixels.shape[1::-1]) / 64)
        if all(iou(box, other) <= 0.1 for _, other in kept):
            kept.append((heat[0, y, x].item(), box))
    return kept


def test_an_imported_checkpoint_predicts_as_pytorch_does(tmp_path, reference_weights):
    model = tmp_path / "model.safetensors"
    source = save_checkpoint(reference_weights, tmp_path / "model_50.pth")
    result("import", "detect", source, "--image-size", 64, "--out", model)
    pixels = noise(192, 320, 3)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    predict = ("predict", model, tmp_path / "a.png", "--threshold", 0.02)
    result(*predict, "--with", model, "--out", tmp_path / "out", "--draw", tmp_path / "drawn")

    found = read_results(tmp_path / "out" / "Task1_ship.txt")
    expected = decode_in_pytorch(reference_weights, pixels, 0.02)
    assert len(found) == len(expected) > 5
    assert 0 < sum(box.equals(box.envelope) for _, box in expected) < len(expected)
    for (name, score, box), (expected_score, expected_box) in zip(found, expected, strict=True):
        assert (name, score) == ("a", pytest.approx(expected_score, abs=3e-3))
        assert iou(box, expected_box) > 0.98

    drawn = np.array(Image.open(tmp_path / "drawn" / "a.png"))
    assert 0.01 < (drawn != pixels).any(2).mean() < 0.3
    assert "the images are in this folder" in refusal(
        *predict, "--out", tmp_path / "out", "--draw", tmp_path, "--overwrite"
    )

    broken = save_checkpoint(reference_weights, tmp_path / "broken.pth", without="reg.0.bias")
    assert "reg.0.bias" in refusal("import", "detect", broken, "--out", tmp_path / "no")


def imported(tmp_path, network, *options):
    source, model = save_checkpoint(network, tmp_path / "start.pth"), tmp_path / "m.safetensors"
    result("import", "detect", source, *options, "--out", model)
    return model


def test_result_files_keep_every_box_and_a_limit_that_cuts_is_reported(tmp_path, reference_weights):
    network = copy.deepcopy(reference_weights)
    with torch.no_grad():
        network.hm[2].weight.div_(8)
        network.hm[2].bias.fill_(-1.7)
        network.wh[2].weight.zero_()
        network.wh[2].bias.mul_(0.2)
    model = imported(tmp_path, network, "--image-size", 384)
    write_scene(tmp_path / "data", "a", noise(384, 384, 3), ["8 8 40 12 38 28 6 24 ship 0"])
    predict = ("predict", model, tmp_path / "data" / "images", "--out")
    outcome = result(*predict, tmp_path / "all")
    scores = [score for _, score, _ in read_results(tmp_path / "all" / "Task1_ship.txt")]
    assert len(scores) == outcome["boxes_written"] > 500
    assert outcome["detections"]["ship"] == sum(score > 0.18 for score in scores) < len(scores)
    assert result("eval", model, tmp_path / "data")["classes"]["ship"]["detections"] == len(scores)
    assert "--max-boxes" not in str(outcome["findings"])

    for command in ((*predict, tmp_path / "few"), ("eval", model, tmp_path / "data")):
        assert "--max-boxes cut" in str(result(*command, "--max-boxes", 9)["findings"])
    assert len(read_results(tmp_path / "few" / "Task1_ship.txt")) <= 9


def test_a_scene_far_larger_than_the_training_images_is_tiled(tmp_path):
    data, run = small_set(tmp_path / "data" / "train"), tmp_path / "run"
    write_scene(data, "large", noise(48, 140, 3, seed=8), [])
    write_scene(
        tmp_path / "data" / "val", "v", noise(64, 150, 3, seed=9), ["8 8 40 8 40 28 8 28 ship"]
    )
    low = ("--threshold", 0.01)
    trained = result("train", "detect", data.parent, *QUICK, *low, "--out", run)
    assert metadata(trained["model"])["preprocessing"]["trained_side"] == 64
    assert "5 images as 7 tiles" in (run / "log.txt").read_text()

    def boxes(name, *options):
        result("predict", run, data.parent / "val/images", *low, *options, "--out", tmp_path / name)
        return (tmp_path / name / "Task1_ship.txt").read_text()

    assert boxes("default") == boxes("tiled", "--tile-size", 64) != boxes("whole", "--tile-size", 0)
    assert boxes("again") == (run / "results" / "Task1_ship.txt").read_text()
    assert result("eval", run, "--subset", "val")["classes"] == trained["classes"]
    repeated = result(
        "train", "detect", "--config", run / "config.toml", "--out", tmp_path / "same"
    )
    assert repeated["classes"] == trained["classes"]


def test_classes_that_name_sides_turn_mirroring_off(tmp_path):
    for classes, mirrors in ((("left-eye", "right-eye"), False), (("cell<5", "cell>5"), True)):
        data, run = small_set(tmp_path / f"data{mirrors}", classes), tmp_path / f"run{mirrors}"
        trained = result("train", "detect", data, *QUICK, "--folds", 2, "--out", run)
        assert tomllib.loads((run / "config.toml").read_text())["mirror"] is mirrors
        scored = result("score", "detect", run / "oof", data)
        assert scored["classes"] == trained["classes"] and len(list(run.glob("oof/*.txt"))) == 2


@pytest.mark.parametrize("depth", [np.uint8, np.uint16])
def test_monochrome1_is_tiled_and_seen_as_a_viewer_shows_it(tmp_path, reference_weights, depth):
    white, data = 255 if depth == np.uint8 else 1000, tmp_path / "data"
    shown = np.random.default_rng(0).integers(0, white + 1, (40, 64)).astype(depth)
    shown[0, :2] = 0, white
    data.mkdir()
    scan = pydicom.Dataset()
    scan.SOPClassUID, scan.SOPInstanceUID = pydicom.uid.SecondaryCaptureImageStorage, "1.2.3"
    scan.set_pixel_data(white - shown, "MONOCHROME1", 8 * shown.itemsize)
    scan.save_as(data / "a.dcm", enforce_file_format=True)
    (data / "a.txt").write_text("8 8 40 12 38 28 6 24 ship")
    result("tile", data, "--tile-size", 64, "--out", tmp_path / "tiles")
    tile = tmp_path / "tiles" / "images" / "a__1__0___0.png"
    assert np.array_equal(np.array(Image.open(tile)), np.pad(shown, ((0, 24), (0, 0))))

    sizes = ("--image-size", 64, "--tile-size", 64, "--range", white)
    model = imported(tmp_path, reference_weights, *sizes)
    result("predict", model, data / "a.dcm", tile, "--threshold", 0.02, "--out", tmp_path / "out")
    found = read_results(tmp_path / "out" / "Task1_ship.txt")
    of_scan, of_tile = ([s for name, s, _ in found if name == own] for own in ("a", tile.stem))
    assert of_scan == pytest.approx(of_tile, abs=1e-4) and len(of_scan) > 2


def test_tiles_keep_the_patients_and_the_identity_of_their_scenes(tmp_path):
    data, run = small_set(tmp_path / "data", count=6), tmp_path / "run"
    (data / "patients.csv").write_text(
        "image,who\n" + "".join(f"s{i}.png,p{i // 2}\n" for i in range(6))
    )
    result("tile", data, "--tile-size", 48, "--group-column", "who", "--out", tmp_path / "tiles")
    trained = result("train", "detect", tmp_path / "tiles", *QUICK, "--out", run)
    assert (trained["samples"], trained["groups"]) == (4, 1)
    evaluated = result("eval", run, data)
    assert (evaluated["samples"], evaluated["left_out"]["trained_on"]) == (2, 4)


def test_a_new_class_count_resets_only_the_last_heat_layer(tmp_path, reference_weights):
    data = small_set(tmp_path / "data", ("ship", "buoy"))
    for labels in data.glob("labelTxt/*"):
        labels.write_text(labels.read_text() + "50 30 60 30 60 40 50 40 ship 0\n")
    source = save_checkpoint(reference_weights, tmp_path / "start.pth")
    start = ("--init", source, "--classes", "buoy,ship", "--lr", 1e-12)
    train = ("train", "detect", data, *start, *QUICK)
    assert "hm.2.weight" in refusal(*train, "--out", tmp_path / "strict")
    outcome = result(*train, "--init-partial", "--min-extent", 15, "--out", tmp_path / "run")

    weights = load_file(outcome["model"])
    changed = [
        name
        for name, start in reference_weights.named_parameters()
        if weights[name].shape != start.shape or not torch.allclose(weights[name], start)
    ]
    assert changed == ["hm.2.weight", "hm.2.bias"]
    assert outcome["dropped_boxes"]["small"] == 3
    assert outcome["steps"] == 1
    assert "no box is left" in refusal(*train, "--min-extent", 99, "--out", tmp_path / "none")

    # By itself, this data set would put the ship first, and so swap the two heat maps.
    start = ("--init", tmp_path / "run", "--val-fraction", 0)
    again = result("train", "detect", data, *start, *QUICK, "--out", tmp_path / "again")
    assert metadata(again["model"])["classes"] == ["buoy", "ship"]


def test_a_classifiers_weights_start_the_backbone(tmp_path):
    classifier = torchvision.models.resnet18()
    save_file(classifier.state_dict(), tmp_path / "imagenet.safetensors")
    start = ("--init", tmp_path / "imagenet.safetensors", "--lr", 1e-12, "--val-fraction", 0)
    data = small_set(tmp_path / "data")
    outcome = result("train", "detect", data, *start, *QUICK, "--out", tmp_path / "run")
    loaded = load_file(outcome["model"])["base_network.layer4.1.conv2.weight"]
    torch.testing.assert_close(loaded, classifier.layer4[1].conv2.weight.detach())


def test_tiles_have_the_right_pixels_and_boxes(tmp_path):
    pixels = noise(90, 150, 3)
    boxes = ["50.5 10 80 20 76 32 46.5 22 ship 0", "100 60 120 60 120 70 100 70 ship 1"]
    write_scene(tmp_path / "data", "P__1", pixels, boxes)
    out = tmp_path / "tiles"
    tile = ("tile", tmp_path / "data", "--tile-size", 64, "--overlap", 14)
    assert result(*tile, "--scales", "0.5,1", "--out", out)["tiles"] == 8

    planes = torch.tensor(pixels).permute(2, 0, 1)[None].float()
    half = functional.interpolate(planes, scale_factor=0.5, mode="bicubic")[0].permute(1, 2, 0)
    scenes = {1: pixels, 0.5: np.pad(half.clamp(0, 255).numpy(), ((0, 19), (0, 0), (0, 0)))}
    places = [(1, left, top) for left in (0, 50, 86) for top in (0, 26)]
    for scale, left, top in [*places, (0.5, 0, 0), (0.5, 11, 0)]:
        name = f"P__1__{scale}__{left}___{top}"
        written = np.array(Image.open(out / "images" / f"{name}.png"), float)
        assert abs(written - scenes[scale][top : top + 64, left : left + 64]).max() <= 0.501
        wholes = [polygon(np.array(b.split()[:8], float) * scale - [left, top] * 4) for b in boxes]
        cuts = [(w, w.intersection(shapely.box(0, 0, 64, 64))) for w in wholes]
        lines = (out / "labelTxt" / f"{name}.txt").read_text().splitlines()
        for line, (whole, cut) in zip(lines, [c for c in cuts if c[1].area > 0], strict=True):
            assert iou(polygon(line.split()[:8]), cut) > 0.49
            assert iou(polygon(line.split()[:8]), cut) > 0.999 or len(cut.exterior.coords) != 5
            assert (line.split()[9] == "2") == (cut.area <= 0.7 * whole.area)

    assert "inside the data" in refusal(*tile, "--out", tmp_path / "data" / "tiles")
    assert "exists" in refusal(*tile, "--out", out)


def test_deep_bands_go_from_scenes_through_tiles_into_the_model(tmp_path):
    (tmp_path / "data").mkdir()
    for i in range(3):
        bands = np.random.default_rng(i).integers(0, 2048, (70, 100, 5), np.uint16)
        layout = {"photometric": "minisblack", "planarconfig": "contig"}
        tifffile.imwrite(tmp_path / "data" / f"P{i}.tif", bands, **layout)
        (tmp_path / "data" / f"P{i}.txt").write_text("8 8 40 12 38 28 6 24 ship")
    result("tile", tmp_path / "data", "--tile-size", 64, "--overlap", 8, "--out", tmp_path / "t")
    written = tifffile.imread(tmp_path / "t" / "images" / "P2__1__36___6.tif")
    assert np.array_equal(written, bands[6:, 36:])

    train = ("train", "detect", tmp_path / "t", *QUICK, "--out", tmp_path / "run")
    assert "--bands" in refusal(*train)
    stored = metadata(result(*train, "--bands", "4,3,2")["model"])["preprocessing"]
    assert stored["tiling"] == {"size": 64, "overlap": 8, "scales": [1]}
    assert (stored["bands"], stored["range"]) == ([4, 3, 2], [0, 2047])
    with open(tmp_path / "run" / "split.csv", encoding="utf-8-sig") as file:
        sides = {(row["sample"].split("__")[0], row["subset"]) for row in csv.DictReader(file)}
    assert sorted(subset for _, subset in sides) == ["train", "train", "val"]


def official_ap(found, truth, area, least_iou=0.5):
    """The development kit's procedure, written plainly on shapely."""
    taken, hits, misses = set(), [], []
    for name, _, box in sorted(found, key=lambda row: -row[1]):
        overlaps = [iou(box, other) for other, _ in truth[name]]
        best = int(np.argmax(overlaps)) if max(overlaps, default=0) > least_iou else None
        ignored = best is not None and truth[name][best][1]
        hits.append(best is not None and not ignored and (name, best) not in taken)
        misses.append(not ignored and not hits[-1])
        taken.add((name, best))
    recall = np.cumsum(hits) / sum(not hard for own in truth.values() for _, hard in own)
    precision = np.cumsum(hits) / np.maximum(np.cumsum(hits) + np.cumsum(misses), 1e-16)
    if area:
        envelope = np.maximum.accumulate(precision[::-1])[::-1]
        return 100 * (np.diff(recall, prepend=0) * envelope).sum()
    return 100 * np.mean([precision[recall >= t].max(initial=0) for t in np.arange(0, 1.1, 0.1)])


def test_score_follows_the_official_procedure(tmp_path):
    random = np.random.default_rng(0)
    for folder in ("labelTxt", "results"):
        (tmp_path / folder).mkdir()
    truth, lines = {}, []
    for name in (f"P{i}" for i in range(12)):
        boxes = [
            random.uniform(0, 150, 2) + [[0, 0], [30, 9], [25, 25], [-5, 16]] for _ in range(9)
        ]
        labels = [[*box.ravel(), "ship", random.choice([0, 0, 0, 1, 2])] for box in boxes]
        text = "\n".join(" ".join(map(str, label)) for label in labels)
        (tmp_path / "labelTxt" / f"{name}.txt").write_text(text)
        truth[name] = [(polygon(label[:8]), label[9] != 0) for label in labels]
        for i in random.integers(0, 9, 14):
            corners = boxes[i] + random.normal(0, 3, 2) + random.normal(0, 1, (4, 2))
            lines.append(" ".join(map(str, [name, random.uniform(), *corners.ravel()])))
    results = tmp_path / "results" / "Task1_ship.txt"
    results.write_text("\n".join(lines))
    (tmp_path / "results" / "Task1_plane.txt").write_text(lines[0])

    score = ("score", "detect", tmp_path / "results", tmp_path / "labelTxt")
    for ap in ("voc07", "area"):
        scored = result(*score, "--ap", ap)
        expected = official_ap(read_results(results), truth, ap == "area")
        assert 20 < expected < 80
        assert scored["metrics"]["map"] == pytest.approx(expected, abs=1e-9)
        assert (scored["samples"], scored["classes"]["plane"]["ap"]) == (12, None)

    # The baseline puts one box, with the median of each side, in every image.
    bounds = np.sort([box.bounds for own in truth.values() for box, _ in own], axis=0)
    guess = shapely.box(*bounds[len(bounds) // 2])
    loose = result(*score, "--match-iou", 0.05)["baseline"]["metrics"]["map"]
    in_order = [(name, 1, guess) for name in sorted(truth)]
    assert loose == pytest.approx(official_ap(in_order, truth, False, 0.05)) and loose > 0

    results.write_text("P0 0.5 1 2 3\nP0 high 1 2 3 4 5 6 7 8\n")
    message = refusal(*score)
    assert "Task1_ship.txt:1: found 5" in message and "Task1_ship.txt:2: the score" in message
    results.write_text("Q7 0.5 1 2 3 4 5 6 7 8\n")
    assert "Q7" in refusal(*score)


def test_boxes_can_refer_to_the_stored_or_the_upright_image(tmp_path):
    (tmp_path / "data").mkdir()
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(noise(40, 100, 3)).save(tmp_path / "data" / "a.jpg", exif=exif)
    (tmp_path / "data" / "a.txt").write_text("0 0.1 0.25 0.5 0.25 0.5 0.5 0.1 0.5")
    (tmp_path / "data" / "classes.txt").write_text("ship")
    for frame, bounds in (("upright", (4, 25, 20, 50)), ("stored", (20, 10, 30, 50))):
        result("tile", tmp_path / "data", "--box-frame", frame, "--out", tmp_path / frame)
        line = (tmp_path / frame / "labelTxt" / "a__1__0___0.txt").read_text()
        assert polygon(line.split()[:8]).bounds == bounds


def test_the_example_is_learnt_and_every_way_of_scoring_agrees(tmp_path):
    example, run = tmp_path / "example", tmp_path / "run"
    result("example", "detect", example)
    short = ("--image-size", 64, "--steps", 60, "--batch-size", 4, "--validate-every", 99)
    data = ("--config", example / "recipe.toml")
    trained = result("train", "detect", *data, *short, "--out", run)
    assert trained["metrics"]["map"] > 20
    assert result("eval", run, "--subset", "val")["metrics"] == trained["metrics"]
    scored = result("score", "detect", run / "results", example / "data")
    assert scored["classes"] == trained["classes"]

    scene = example / "scene"
    evaluated = result("eval", run, scene)
    assert evaluated["samples"] == 1 and evaluated["metrics"]["map"] > 20
    result("predict", run, scene / "images", "--out", tmp_path / "found")
    scored = result("score", "detect", tmp_path / "found", scene)
    for key in ("metrics", "intervals", "baseline", "classes"):
        assert scored[key] == evaluated[key]
    found = [box for _, _, box in read_results(tmp_path / "found" / "Task1_ship.txt")]
    assert max(iou(a, b) for i, a in enumerate(found) for b in found[:i]) < 0.11

    tiles = tmp_path / "tiles"
    result("tile", scene, "--tile-size", 96, "--overlap", 20, "--out", tiles)
    result("predict", run, tiles / "images", "--merge", "--out", tmp_path / "merged")
    assert result("score", "detect", tmp_path / "merged", scene)["metrics"]["map"] > 15


@pytest.mark.parametrize("recipe", ["dota", "hrsc2016"])
def test_the_recipes_run(tmp_path, recipe):
    smaller = ("--model", "resnet18", "--image-size", 64, "--pretrained=false")
    smaller += ("--steps", 3, "--batch-size", 2, "--val-fraction", 0, "--keep-every", 9)
    smaller += ("--min-cells", 0)
    config = ("--config", ROOT / "recipes" / f"{recipe}.toml")
    data = small_set(tmp_path / "data")
    outcome = result("train", "detect", data, *config, *smaller, "--out", tmp_path / "run")
    assert len(metadata(outcome["model"])["classes"]) == (15 if recipe == "dota" else 1)
    with open(tmp_path / "run" / "steps.csv") as file:
        rates = [float(row["lr"]) for row in csv.DictReader(file)]
    assert rates == pytest.approx([1.25e-4, 1.25e-4, 1.25e-4 * 0.96])


def test_check_finds_the_ssdd_test_images_that_are_also_in_training():
    ssdd = real_data("obb/ssdd")
    findings = result("check", "detect", ssdd / "train", "--val", ssdd / "test")["findings"]
    leaks = [file for f in findings if f["kind"] == "split_leak" for file in f["files"]]
    leaked = {int(Path(name).stem) for name in leaks if name.startswith("val:")}
    assert leaked >= {1, 11, 229, 389, 501, 631, 639, 641, 739, 1121}
    assert len(leaked) < 20


def test_real_xml_labels_are_read(tmp_path):
    (tmp_path / "Task1_ship.txt").write_text("000001 0.9 215 48 261 45 268 143 223 147\n")
    shutil.copytree(real_data("obb/ssdd_voc_sample/Annotations"), tmp_path / "voc" / "Annotations")
    ships = result("score", "detect", tmp_path, tmp_path / "voc", "--match-iou", 0.999)["classes"]
    assert (ships["ship"]["objects"], ships["ship"]["recall"]) == (14, pytest.approx(100 / 14))

    (tmp_path / "Task1_ship.txt").write_text(
        "100000006 1 253 832.8 92.3 755.6 429.4 53.9 590 131\n"
    )
    scored = result("score", "detect", tmp_path, real_data("obb/hrsc2016_xml"), "--match-iou", 0.99)
    assert scored["metrics"]["map"] == pytest.approx(100)
