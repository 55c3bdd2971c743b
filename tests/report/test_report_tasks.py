"""Each task's report: its figures against oracles, and hostile names in all that a task writes."""

import csv
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import h5py
import numpy as np
import pytest
from PIL import Image
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix, roc_auc_score
from support.classify_data import read_rows, write_noise, write_table
from support.program import result, run
from support.reports import (
    absolute_paths,
    chart_of,
    chromium,
    material_of,
    opened,
    page_text,
    pixels_of,
    plot_texts,
    section_of,
    wrapped_figures,
)

CLASSES = ["<b>x", "=1+1", "../x"]
STEMS = ["<b>y", "=1+2", "..y", "'><img src=y onerror=y()>", "<!--"]


def stem(index):
    return f"{STEMS[index % len(STEMS)]}{index}"


def classify(data, out):
    rows = [
        [write_noise(data / f"{stem(i)}.png", i, 120 + 3 * (i % 3)).name, CLASSES[i % 3]]
        for i in range(45)
    ]
    table = write_table(data / "labels.csv", ["image", "label"], rows)
    train = [table, "--val-fraction", 0.6, "--batch-size", 6, "--steps", 6, "--train-only", "fc"]
    return train, [table, "--out", out / "predictions.csv", "--explain", out / "maps"]


def series(data, out):
    run("example", "series", data, "--patients", 5)
    rows = [list(row.values()) for row in read_rows(data / "train-wide.csv")]
    header = ["image", "patient", "series", "position", *CLASSES]
    table = write_table(data / "named.csv", header, [row[:6] + row[-1:] for row in rows])
    labels = [word for name in CLASSES for word in ("--label-column", name)]
    slices = ["--config", data / "slices.toml", "--image-size", 64, "--train-only", "fc"]
    run("train", "classify", *slices, "--steps", 1, "--resamples", 0, "--out", data / "slices")
    run("predict", data / "slices", data / "train", "--features", "--out", data / "features.h5")
    train = [data / "features.h5", "--labels", table, *labels, "--steps", 2]
    return train, [data / "test", "--out", out / "predictions.csv"]


def superres(data, out):
    for i in range(5):
        write_noise(data / f"{stem(i)}.png", i, side=40)
    network = ["--blocks", 1, "--width", 8, "--patch", 16, "--steps", 30, "--lr", 0.01]
    saved = ["--save", "results", "--save", "residuals"]
    return [data, "--val-fraction", 0.6, *network, *saved], [data, "--out", out / "enlarged"]


def detect(data, out):
    for i in range(6):
        write_noise(data / f"{stem(i)}.png", i, side=32)
        lines = [f"2 {y} 26 {y} 26 {y + 12} 2 {y + 12} {CLASSES[(i + y) % 3]} 0\n" for y in (2, 16)]
        (data / f"{stem(i)}.txt").write_text("".join(lines))
    train = [data, "--image-size", 32, "--batch-size", 2, "--steps", 2, "--val-fraction", 0.5]
    return train, [data, "--out", out / "boxes", "--draw", out / "drawn", "--threshold", 0.01]


def diffusion(data, out):
    random = np.random.default_rng(0)
    for i in range(10):
        with h5py.File(data / f"{stem(i)}_0.h5", "w") as file:
            file["x"], file["y"] = random.normal(size=(2, 8, 8)).astype(np.float32)
    fields = ["--condition", "x", "--target", "y", "--width", 8, "--multipliers", 1]
    sampling = ["--sample-steps", 4, "--samples", 3]
    return [data, *fields, "--steps", 3], [data, *sampling, "--out", out / "samples.h5"]


TASKS = {task.__name__: task for task in (classify, series, superres, detect, diffusion)}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Trains and predicts with each task, once it is first asked for."""
    runs = {}

    def of_task(task):
        if task not in runs:
            top = tmp_path_factory.mktemp(task)
            data, folder, out = top / "<b>data", top / "<b>'run", top / "out"
            data.mkdir()
            train, predict = TASKS[task](data, out)
            before = set(top.rglob("*"))
            summary = result("train", task, *train, "--threads", 1, "--out", folder, cwd=top)
            run("predict", folder, *predict, "--threads", 1, cwd=top)
            written = set(top.rglob("*")) - before
            runs[task] = SimpleNamespace(
                data=data, run=folder, out=out, summary=summary, written=written
            )
        return runs[task]

    return of_task


@pytest.fixture(scope="module")
def browser():
    with chromium() as one:
        yield one


@pytest.mark.parametrize("task", TASKS)
def test_names_stay_text_in_paths_tables_and_charts(trained, task):
    one = trained(task)
    assert "the report is incomplete" not in (one.run / "log.txt").read_text()
    for path in one.written:
        inside = path.relative_to(one.run if path.is_relative_to(one.run) else one.out)
        assert len(inside.parts) <= 2
        # A prediction has its input's stem, but a class never names a file as it is.
        assert "<b>x" not in str(inside)
        if path.suffix == ".csv":
            cells = [cell for row in csv.reader(path.read_text().splitlines()) for cell in row]
            assert not [cell for cell in cells if cell.startswith(("=", "+", "@"))], path
        if path.suffix == ".svg":
            assert plot_texts(path) and "<b>" not in path.read_text()

    chart = {"classify": "confusion", "series": "confusion", "detect": "precision_recall"}.get(task)
    if chart:
        texts = plot_texts(one.run / "plots" / f"{chart}.svg")
        assert all(any(text.startswith(name) for text in texts) for name in CLASSES)


@pytest.mark.parametrize("task", TASKS)
def test_the_page_is_sound_in_a_browser(trained, browser, task):
    one = trained(task)
    with opened(browser, one.run / "report.html", width=360) as page:
        assert page.inner_text("h1") == one.run.name
        assert page.locator(":not(.side) > b, img:not([src^='data:'])").count() == 0
        cards = [card for section in material_of(one.run)["sections"] for card in section["cards"]]
        assert page.locator(".cards h3").all_inner_texts() == [card["title"] for card in cards]
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert widths and widths == [panel["width"] for card in cards for panel in card["panels"]]
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert page.locator(".settings").is_visible()
        assert wrapped_figures(page) == []
        titles = page.locator(".score h3").all_inner_texts()
        assert titles and len(set(titles)) == len(titles)
        assert not [title for title in titles if title.startswith("Loss term")]


@pytest.mark.parametrize("task", TASKS)
def test_no_page_holds_an_absolute_path(trained, task, tmp_path):
    one = trained(task)
    assert absolute_paths((one.run / "config.toml").read_text())
    assert absolute_paths(page_text(one.run / "report.html", one.run / "plots")) == []

    # Far from its data, and beside another run.
    moved = tmp_path / "a/b/moved"
    shutil.copytree(one.run, moved, ignore=shutil.ignore_patterns("*.safetensors", "*.ckpt"))
    run("report", moved, trained("superres").run, cwd=tmp_path)
    text = page_text(moved / "report.html", moved / "plots")
    text += page_text(tmp_path / "comparison.html", tmp_path / "comparison-plots")
    assert absolute_paths(text) == [] and str(tmp_path.parent) not in text


@pytest.mark.parametrize("task", TASKS)
def test_an_anonymous_page_has_the_scores_and_no_name_or_picture(trained, browser, task, tmp_path):
    one = trained(task)
    page = Path(result("report", one.run, "--anonymous", cwd=tmp_path)["report"])
    text = page_text(page, tmp_path / "anonymous-report-plots")
    files = [path for path in one.data.rglob("*") if path.is_file()]
    names = {one.run.name, one.data.name, one.run.parent.name, *(path.name for path in files)}
    assert [name for name in names if name in text] == []
    assert "data:image" not in text and absolute_paths(text) == []
    with opened(browser, page) as shown, opened(browser, one.run / "report.html") as whole:
        assert shown.inner_text(".scores") == whole.inner_text(".scores")


def test_a_page_with_a_fault_fails_the_browser_test(browser, tmp_path):
    for fault in ("<script>absent()</script>", "<img src='absent.png'>"):
        (tmp_path / "page.html").write_text(fault)
        with pytest.raises(AssertionError), opened(browser, tmp_path / "page.html"):
            pass


def test_a_classifier_s_charts_and_mistakes_are_those_of_its_predictions(trained):
    one = trained("classify")
    labels = {row["image"]: row["label"] for row in read_rows(one.data / "labels.csv")}
    split = zip(
        read_rows(one.out / "predictions.csv"), read_rows(one.run / "split.csv"), strict=True
    )
    rows = [list(row.values()) for row, place in split if place["subset"] == "val"]
    names = [row[0][1:] if row[0].startswith("'=") else row[0] for row in rows]
    classes = sorted(CLASSES)
    truth = np.array([classes.index(labels[name]) for name in names])
    probabilities = np.array([row[2:] for row in rows], float)
    called = probabilities.argmax(1)

    assert chart_of(one.run, "confusion")["counts"] == confusion_matrix(truth, called).tolist()
    for index, line in enumerate(chart_of(one.run, "roc")["lines"][1:]):
        auc = roc_auc_score(truth == index, probabilities[:, index])
        assert np.trapezoid(line["y"], line["x"]) == pytest.approx(auc, abs=1e-6)
        assert line["label"] == f"{classes[index]} (AUC {auc:.3f})"
    observed, predicted = calibration_curve(called == truth, probabilities.max(1), n_bins=4)
    line = chart_of(one.run, "calibration")["lines"][1]
    assert line["x"] + line["y"] == pytest.approx([*predicted, *observed], abs=1e-4)

    order = np.argsort(probabilities[np.arange(len(truth)), truth])
    worst = [names[row] for row in order if called[row] != truth[row]][:8]
    cards = section_of(one.run, "Worst mistakes")["cards"]
    assert [card["title"] for card in cards] == worst
    maps = [np.array(Image.open(path)) for path in (one.out / "maps").glob("*.png")]
    for card in cards:
        image, heat = map(pixels_of, card["panels"])
        assert np.array_equal(image[..., 0], Image.open(one.data / card["title"]))
        assert any(np.array_equal(heat, explained) for explained in maps)


def test_a_series_confusions_give_its_sensitivities(trained):
    one = trained("series")
    chart = chart_of(one.run, "confusion")
    for name, (found, missed, false, clear) in zip(chart["rows"], chart["counts"], strict=True):
        scores = one.summary["per_class"][name]
        assert found + missed == scores["samples"]
        assert clear / (false + clear) == pytest.approx(scores["specificity"])
    cards = section_of(one.run, "Worst mistakes")["cards"]
    assert cards and all(not np.array_equal(*map(pixels_of, card["panels"])) for card in cards)


def test_an_enlargement_is_the_saved_result_beside_its_truth(trained):
    one = trained("superres")
    results = [np.array(Image.open(path)) for path in one.run.glob("results/*_SR.png")]
    cards = section_of(one.run, "Enlargements")["cards"]
    assert len(cards) == len(results) > 1
    for card in cards:
        panels = {panel["caption"]: pixels_of(panel)[..., 0] for panel in card["panels"]}
        assert np.array_equal(panels["truth"], Image.open(one.data / card["title"]))
        assert any(np.array_equal(panels["ours"], saved) for saved in results)
    assert "Bicubic PSNR" in " ".join(plot_texts(one.run / "plots/psnr.svg"))


def test_boxes_account_for_every_object(trained):
    one = trained("detect")
    section = section_of(one.run, "Detections")
    pens = {entry["label"]: entry["pen"] for entry in section["legend"]}
    assert len(section["cards"]) == one.summary["samples"] > 1
    for card in section["cards"]:
        outlines = card["panels"][0]["outlines"]
        assert sum(outline["pen"] != pens["false"] for outline in outlines) == 2
        for outline in outlines:
            if outline["pen"] == pens["missed"]:
                assert outline["corners"][::2] == [2, 26, 26, 2]


def test_diffusion_shows_the_samples_that_predict_draws(trained):
    one = trained("diffusion")
    (card,) = section_of(one.run, "Samples")["cards"]
    with h5py.File(one.out / "samples.h5") as file, h5py.File(one.data / card["title"]) as event:
        sources = [name.rsplit("/")[-1] for name in file["source"].asstr()]
        samples, truth = file["samples"][sources.index(card["title"])], event["y"][:]
    error = np.linalg.norm(samples.mean(0) - truth) / np.linalg.norm(truth)
    assert float(card["note"].split(";")[0].split()[-1]) == pytest.approx(error, rel=2e-3)

    panel = next(panel for panel in card["panels"] if panel["caption"] == "truth")
    bar = panel["bar"]
    assert json.loads(f"[{bar['low']}, {bar['high']}]") == pytest.approx(
        [truth.min(), truth.max()], rel=1e-3
    )
    stops = np.array([list(colour.to_bytes(3)) for colour in bar["colours"]])
    places = np.linspace(truth.min(), truth.max(), len(stops))
    expected = np.stack([np.interp(truth, places, channel) for channel in stops.T], -1)
    assert np.abs(pixels_of(panel) - expected).max() <= 0.51
