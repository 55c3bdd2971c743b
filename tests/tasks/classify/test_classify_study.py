"""From a table to a paper: fusion, probes, thresholds, numbers, outside data and the report."""

import json
import shutil
from types import SimpleNamespace

import h5py
import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import mean_absolute_error, roc_auc_score
from support.classify_data import QUICK, read_rows, write_noise, write_table
from support.program import refusal, result, run
from support.reports import chart_of, section_of
from support.study_data import HEADER, SMALL, write_backbone, write_study

COLUMNS = ["--feature-column", "marker", "--feature-column", "site"]


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    table = write_study(folder / "data")
    start = ["--init", write_backbone(folder / "backbone.safetensors"), *SMALL]
    probing = [*start, "--method", "probe"]
    line = ["train", "classify", table, *probing, *COLUMNS, "--folds", 3, "--by", "age=60"]
    line += ["--threshold", "sensitivity=0.9"]
    trained = result(*line, "--out", folder / "run")
    yield SimpleNamespace(
        table=table, start=start, probing=probing, line=line, run=folder / "run", result=trained
    )
    shutil.rmtree(folder)


def metadata(model, key):
    with safe_open(model, "numpy") as file:
        return json.loads(file.metadata()[f"fovea.{key}"])


def kinds(summary):
    return {finding["kind"] for finding in summary["findings"]}


def changed(table, out, change):
    rows = [row | change(row) for row in read_rows(table)]
    rows = [row | {"image": table.parent / row["image"]} for row in rows]
    return write_table(out, HEADER, [row.values() for row in rows])


def test_fusion_uses_both_inputs(lab):
    fusion, auc = lab.result["fusion"], lab.result["metrics"]["auc"]
    assert fusion["both"]["metrics"]["auc"] == auc and "ignored_input" not in kinds(lab.result)
    for alone, shuffled in [("table_alone", "image_shuffled"), ("image_alone", "table_shuffled")]:
        own, gain = fusion[alone]["metrics"]["auc"], fusion[alone]["gain"]["auc"]
        assert fusion[shuffled]["metrics"]["auc"] < own < auc - 0.02
        assert gain["difference"] == pytest.approx(auc - own) and gain["test"] == "DeLong"
    assert lab.result["missing_values"] == {"marker": 12} and "missing_value" in kinds(lab.result)


def test_the_tables_model_is_scikit_learns(lab):
    """Its penalty is not stored, but one penalty must give all of its weights."""
    steps = metadata(lab.run / "fold-1/best.safetensors", "preprocessing")
    learnt = {
        row["sample"] for row in read_rows(lab.run / "fold-1/split.csv") if row["subset"] == "train"
    }
    rows = [row for row in read_rows(lab.table) if row["image"] in learnt]
    marker = np.array([float(row["marker"] or "nan") for row in rows])
    scaled = np.nan_to_num((marker - np.nanmean(marker)) / np.nanstd(marker))
    inputs = np.column_stack(
        [scaled, np.isnan(marker), *([row["site"] == s for row in rows] for s in "ab")]
    )
    truth = np.array([row["label"] == "malignant" for row in rows])
    weights = np.diff(np.reshape(steps["table_model"]["weights"], (2, -1)), axis=0)[0]
    logits = inputs @ weights + np.diff(steps["table_model"]["biases"])
    strength = weights[0] / (inputs[:, 0] @ (truth - 1 / (1 + np.exp(-logits))))
    theirs = LogisticRegression(C=strength, tol=1e-10).fit(inputs, truth)
    assert logits == pytest.approx(theirs.decision_function(inputs), abs=5e-3)


@pytest.mark.parametrize("idle", ["image", "table"])
def test_an_input_that_gives_nothing_is_a_finding(idle, lab, tmp_path):
    table = write_study(tmp_path / "data", **{"in_image": 3, "in_table": 3, f"in_{idle}": 0})
    trained = result(
        "train", "classify", table, *lab.probing, *COLUMNS, "--folds", 2, "--out", tmp_path / "run"
    )
    (finding,) = [x for x in trained["findings"] if x["kind"] == "ignored_input"]
    assert f"depend on the {idle}" in finding["message"]


def test_a_network_from_scratch_fuses_too_and_gets_a_hint(lab, tmp_path):
    flags = ["--epochs", 4, "--val-fraction", 0.4, *SMALL, *COLUMNS]
    trained = result("train", "classify", lab.table, *flags, "--out", tmp_path / "run")
    fusion = trained["fusion"]
    assert trained["metrics"]["auc"] > fusion["image_shuffled"]["metrics"]["auc"] + 0.03
    assert trained["metrics"]["auc"] > fusion["table_shuffled"]["metrics"]["auc"] + 0.03
    assert "--model auto" in trained["hint"]
    last = result("eval", tmp_path / "run/last.safetensors", lab.table, "--resamples", 0)
    assert any("no calibration" in finding["message"] for finding in last["findings"])


def test_htnet_from_a_pool_is_validated_on_a_paired_table(lab, tmp_path):
    images = write_table(
        tmp_path / "images.csv",
        ["image", "label"],
        [[lab.table.parent / row["image"], row["label"]] for row in read_rows(lab.table)],
    )
    paired = write_study(tmp_path / "paired", 40, seed=1)
    flags = ["--pool", lab.table, "--val", paired, "--feature-column", "marker", *QUICK]
    trained = result("train", "classify", images, *flags, "--out", tmp_path / "run")
    assert trained["inputs"] == "image and table"
    assert "antibody_net.Ab_fc0.weight" in load_file(tmp_path / "run/best.safetensors")
    assert trained["fusion"]["table_alone"]["metrics"]["auc"] > 0.7
    assert trained["fusion"]["image_alone"]["metrics"]["auc"] != trained["metrics"]["auc"]


@pytest.mark.parametrize("method", ["probe", "fine-tune", "train"])
def test_nothing_is_chosen_on_the_scored_cases(method, lab, tmp_path):
    split = [[lab.table.parent / f"{i}.png", "val" if i < 30 else "train"] for i in range(120)]
    flags = [*lab.start, *COLUMNS, "--method", method, "--threshold", "youden"]
    flags += ["--split", write_table(tmp_path / "split.csv", ["sample", "subset"], split)]
    flags += [] if method == "probe" else ["--steps", 2]

    def spoilt(row):
        return (
            {"label": ["benign", "malignant"][row["site"] == "a"], "marker": 9}
            if int(row["patient"][1:]) < 30
            else {}
        )

    models = []
    for name, change in {"true": lambda row: {}, "spoilt": spoilt}.items():
        run(
            "train",
            "classify",
            changed(lab.table, tmp_path / f"{name}.csv", change),
            *flags,
            "--out",
            tmp_path / name,
        )
        models.append((tmp_path / name / "best.safetensors").read_bytes())
    assert models[0] == models[1]
    assert metadata(tmp_path / "true/best.safetensors", "operating_point")["thresholds"]


def test_a_probe_is_scikit_learns_regression_on_the_frozen_features(lab, tmp_path):
    trained = result(
        "train", "classify", lab.table, *lab.probing, "--val-fraction", 0, "--out", tmp_path / "run"
    )
    run("predict", tmp_path / "run", lab.table, "--out", tmp_path / "p.csv")
    run("predict", tmp_path / "run", lab.table, "--features", "--out", tmp_path / "f.h5")
    with h5py.File(tmp_path / "f.h5") as file:
        names, features = file["image"].asstr()[:], file["features"][:, 0].astype(float)
    labels = {row["image"]: row["label"] for row in read_rows(lab.table)}
    # Two classes share the difference of their logits, which halves its penalty.
    strength = 2 / (trained["operating_points"]["model"]["penalty"] * features.var(0).sum())
    theirs = LogisticRegression(C=strength, tol=1e-10, max_iter=5000).fit(
        features, [labels[x] for x in names]
    )
    ours = {row["image"]: float(row["malignant"]) for row in read_rows(tmp_path / "p.csv")}
    assert [ours[x] for x in names] == pytest.approx(theirs.predict_proba(features)[:, 1], abs=3e-3)


def test_fine_tuning_that_does_harm_gives_way_to_the_probe(lab, tmp_path):
    line = ["train", "classify", lab.table, *lab.start]
    tuned = result(
        *line, "--method", "fine-tune", "--steps", 2, "--lr", 1, "--out", tmp_path / "tuned"
    )
    probed = result(*line, "--method", "probe", "--out", tmp_path / "probed")
    assert (
        tuned["operating_points"]["model"]["method"] == "probe"
        and tuned["metrics"] == probed["metrics"]
    )


def test_a_probe_cut_short_or_shared_out_ends_alike(lab, tmp_path):
    shutil.copytree(lab.run, tmp_path / "cut")
    shutil.rmtree(tmp_path / "cut/fold-3")
    (tmp_path / "cut/result.json").unlink()
    run("resume", tmp_path / "cut")
    run(*lab.line, "--processes", 2, "--out", tmp_path / "shared")
    for name in ["cut", "shared"]:
        assert (tmp_path / name / "fold-3/best.safetensors").read_bytes() == (
            lab.run / "fold-3/best.safetensors"
        ).read_bytes()
        assert (tmp_path / name / "oof.csv").read_text() == (lab.run / "oof.csv").read_text()


def test_each_fold_calls_by_its_own_threshold(lab):
    rows = read_rows(lab.run / "oof.csv")
    labels = {row["image"]: row["label"] for row in read_rows(lab.table)}
    for row in rows:
        assert row["truth"] == labels[row["image"]]
        assert (
            float(row["threshold"])
            == lab.result["operating_points"][f"fold-{row['fold']}"]["threshold"]
        )
        assert (row["prediction"] == "malignant") == (
            float(row["malignant"]) >= float(row["threshold"])
        )
    held_out = {
        row["sample"] for row in read_rows(lab.run / "fold-2/split.csv") if row["subset"] == "test"
    }
    assert {row["image"] for row in rows if row["fold"] == "2"} == held_out
    metrics = lab.result["metrics"]
    assert metrics["auc"] == pytest.approx(
        roc_auc_score([row["truth"] for row in rows], [float(row["malignant"]) for row in rows])
    )
    assert 0.8 < metrics["sensitivity"] < 0.97
    assert result("score", "classify", lab.run / "oof.csv", lab.table)["metrics"] == pytest.approx(
        metrics
    )
    fixed = result("score", "classify", lab.run / "oof.csv", lab.table, "--threshold", 0.9)
    assert fixed["metrics"]["sensitivity"] < 0.7


def test_outside_data_with_other_names(lab, tmp_path):
    source = write_study(tmp_path / "data", 40, seed=2)
    table = changed(source, tmp_path / "theirs.csv", lambda row: {"label": row["label"][0].upper()})
    mapping = ["--class-map", "B=benign", "--class-map", "m=malignant"]
    assert "'B'" in refusal("eval", lab.run, table)
    assert "no label is 'x'" in refusal("eval", lab.run, table, *mapping, "--class-map", "X=benign")
    assert "flatter" in refusal("eval", lab.run, table, *mapping, "--threshold", "youden")
    scored = result("eval", lab.run, table, *mapping, "--out", tmp_path / "outside")
    assert scored["metrics"] == result("eval", lab.run, source)["metrics"]
    thresholds = [point["threshold"] for point in lab.result["operating_points"].values()]
    first = read_rows(tmp_path / "outside/predictions.csv")[0]
    assert first["truth"] == "benign" and float(first["threshold"]) == pytest.approx(
        np.mean(thresholds)
    )
    again = result("score", "classify", tmp_path / "outside/predictions.csv", table, *mapping)
    assert again["metrics"] == pytest.approx(scored["metrics"])


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--method", "probe"], "needs --pretrained or --init"),
        (["--threshold", "sensitivity=90"], "sensitivity=0.9"),
        (["--label-column", "patient", "--threshold", "youden"], "no threshold to choose"),
        (["--label-column", "age", "--class-weight", "50=2"], "--label-kind class"),
        (["--label-kind", "number"], "benign"),
        (["--by", "hospital"], "no column 'hospital'"),
    ],
)
def test_check_refuses(flags, cause, lab):
    done = run("check", "classify", lab.table, *flags, status=2)
    assert cause in done.stdout + done.stderr


@pytest.mark.parametrize("method", ["probe", "train"])
def test_an_age_is_learnt_as_a_number(method, lab, tmp_path):
    flags = lab.probing if method == "probe" else ["--epochs", 4, *SMALL]
    line = [
        "train",
        "classify",
        lab.table,
        "--label-column",
        "age",
        *flags,
        "--feature-column",
        "marker",
    ]
    trained = result(*line, "--folds", 2, "--out", tmp_path / "run")
    rows = read_rows(tmp_path / "run/oof.csv")
    truth, guess = ([float(row[key]) for row in rows] for key in ("truth", "prediction"))
    assert trained["target"] == "age" and trained["metrics"]["r2"] > 0.6
    assert trained["metrics"]["mae"] == pytest.approx(mean_absolute_error(truth, guess))
    assert trained["metrics"]["mae"] < trained["fusion"]["table_alone"]["metrics"]["mae"]
    points = chart_of(tmp_path / "run", "bland_altman")["lines"][0]
    assert sorted(points["y"]) == pytest.approx(sorted(np.subtract(guess, truth)))
    new = write_study(tmp_path / "new", 20, seed=3)
    run("predict", tmp_path / "run", new, "--out", tmp_path / "p.csv")
    scored = result("score", "classify", tmp_path / "p.csv", new, "--label-column", "age")
    assert scored["metrics"] == pytest.approx(result("eval", tmp_path / "run", new)["metrics"])


@pytest.mark.parametrize(
    ("header", "values", "is_number"),
    [
        ("Age", range(8), True),
        ("outcome", [f"{x},5" for x in range(12)], True),
        ("outcome", range(30, 60), True),
        ("outcome", range(30), False),
        ("label", range(100, 130), False),
        ("age_group", range(8), False),
        ("score", [0.5, 1, 1.5, 2], False),
    ],
)
def test_which_labels_are_numbers(header, values, is_number, tmp_path):
    rows = [[write_noise(tmp_path / f"{i}.png", i).name, x] for i, x in enumerate(values)]
    done = run("check", "classify", write_table(tmp_path / "t.csv", ["image", header], rows))
    assert ("learnt as a number" in done.stderr) == is_number


def test_the_report_has_what_a_paper_needs(lab):
    tables = lab.run / "tables"
    flow = [list(row.values()) for row in read_rows(tables / "flow_of_cases.csv")]
    assert flow == [["Listed", "120"], ["Included", "120"], ["Cross-validation in 3 folds", "120"]]
    cohort = {row[""]: row for row in read_rows(tables / "cohort.csv")}
    ages = [float(row["age"]) for row in read_rows(lab.table) if row["label"] == "benign"]
    assert cohort["age, median (quartiles)"]["benign"] == "{:.4g} ({:.4g} to {:.4g})".format(
        *np.percentile(ages, [50, 25, 75])
    )
    assert cohort["marker: missing"]["malignant"] == "6 (10 %)"
    methods = section_of(lab.run, "Methods")["note"]
    for phrase in [
        "3-fold",
        "frozen features",
        "marker, site",
        "sensitivity of 0.9",
        "100 bootstrap",
    ]:
        assert phrase in methods
    assert "optimiser" not in methods
    band, _, curve, point = chart_of(lab.run, "roc")["lines"]
    metrics = lab.result["metrics"]
    assert [*point["x"], *point["y"]] == pytest.approx(
        [1 - metrics["specificity"], metrics["sensitivity"]]
    )
    low, high = (y for x, y in zip(band["x"], band["y"], strict=True) if x == 0.1)
    assert low < np.interp(0.1, curve["x"], curve["y"]) < high


def test_names_stay_text_in_the_tables(lab, tmp_path):
    names = {"benign": r"=\input{x} 5% & $_#", "malignant": "[a]^~<b>--"}
    table = changed(lab.table, tmp_path / "odd.csv", lambda row: {"label": names[row["label"]]})
    line = ["train", "classify", table, *lab.probing, "--out", tmp_path / "run"]
    run(*line, "--by", "site")
    tables = tmp_path / "run/tables"
    latex = (tables / "cohort.tex").read_text()
    assert r"=\textbackslash{}input\{x\} 5\% \& \$\_\#" in latex
    assert r"{[}a]\textasciicircum{}\textasciitilde{}\textless{}b\textgreater{}-{}-" in latex
    assert "'" + names["benign"] in read_rows(tables / "cohort.csv")[0]
    (tables / "mine.csv").write_text("kept")
    assert list(tables.glob("by_site*"))
    run(*line, "--overwrite")
    assert not list(tables.glob("by_site*")) and (tables / "mine.csv").exists()


def test_several_texts_in_a_cell_count_each(lab, tmp_path):
    signs = ["pain", "Pain & redness", "redness&scar", "none"] * 29 + ["itch", "pain&rash", "", ""]
    table = changed(
        lab.table, tmp_path / "t.csv", lambda row: {"site": signs[int(row["patient"][1:])]}
    )
    run(
        "train",
        "classify",
        table,
        *lab.probing,
        "--feature-column",
        "site",
        "--val-fraction",
        0,
        "--out",
        tmp_path / "run",
    )
    (column,) = metadata(tmp_path / "run/best.safetensors", "preprocessing")["features"]
    assert column["values"] == ["none", "pain", "redness", "scar"]
    cells = ["scar & pain", "scar", "pain", "", "itch", "new"]
    new = write_table(
        tmp_path / "new.csv", ["image", "site"], [[lab.table.parent / "0.png", x] for x in cells]
    )
    run("predict", tmp_path / "run", new, "--out", tmp_path / "p.csv")
    both, scar, pain, missing, rare, unseen = (
        np.log(float(row["malignant"]) / float(row["benign"]))
        for row in read_rows(tmp_path / "p.csv")
    )
    assert both - pain == pytest.approx(scar - missing, abs=1e-4)
    assert rare == pytest.approx(unseen, abs=1e-4) and abs(rare - missing) > 1e-3


def test_folds_that_share_a_backbone_predict_as_each_alone(lab, tmp_path):
    def predicted(model):
        run("predict", model, lab.table, "--views", 2, "--out", tmp_path / "p.csv", "--overwrite")
        return [float(row["malignant"]) for row in read_rows(tmp_path / "p.csv")]

    each = [predicted(lab.run / f"fold-{fold}") for fold in (1, 2, 3)]
    assert predicted(lab.run) == pytest.approx(np.mean(each, axis=0))
