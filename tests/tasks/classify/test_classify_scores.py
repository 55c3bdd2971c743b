"""`fovea score classify` against scikit-learn."""

import numpy as np
from pytest import approx
from sklearn import metrics
from support.classify_data import write_table
from support.program import refusal, result

CT = ["epidural", "intraparenchymal", "intraventricular", "subarachnoid", "subdural", "any"]


def test_several_classes(tmp_path):
    random = np.random.default_rng(0)
    names = list("abcdef")
    truth = random.integers(0, 6, 200)
    scores = np.exp(random.normal(size=(200, 6)) + 1.5 * np.eye(6)[truth])
    scores /= scores.sum(1, keepdims=True)
    rows = [[f"out/{i:04}.png", *scores[i, ::-1]] for i in random.permutation(200)]
    labels = [[i, names[label]] for i, label in enumerate(truth)]
    scored = result(
        "score", "classify",
        write_table(tmp_path / "p.csv", ["file", *names[::-1]], rows),
        write_table(tmp_path / "t.csv", ["image_name", "tags"], labels),
    )  # fmt: skip

    members, called = np.eye(6)[truth], np.eye(6, dtype=bool)[scores.argmax(1)]
    assert scored["samples"] == 200
    assert scored["metrics"] == approx(
        {
            "accuracy": 100 * metrics.accuracy_score(truth, scores.argmax(1)),
            "top2_accuracy": 100 * metrics.top_k_accuracy_score(truth, scores, k=2),
            "top5_accuracy": 100 * metrics.top_k_accuracy_score(truth, scores, k=5),
            "auc": metrics.roc_auc_score(truth, scores, multi_class="ovr"),
            "sensitivity": metrics.recall_score(members, called, average="macro"),
            "specificity": metrics.recall_score(1 - members, ~called, average="macro"),
            "ppv": metrics.precision_score(members, called, average="macro"),
            "npv": metrics.precision_score(1 - members, ~called, average="macro"),
            "average_precision": metrics.average_precision_score(members, scores),
            "brier": metrics.mean_squared_error(members, scores),
            "log_loss": metrics.log_loss(truth, scores),
            "loss": metrics.log_loss(truth, scores),
        }
    )
    frequencies = np.tile(members.mean(0), (200, 1))
    plain = scored["baseline"]["metrics"]
    assert plain["log_loss"] == approx(metrics.log_loss(truth, frequencies))
    assert (plain["auc"], plain["accuracy"]) == approx((0.5, 100 * frequencies.max()))
    assert scored["confusion"] == metrics.confusion_matrix(truth, scores.argmax(1)).tolist()
    assert scored["per_class"]["c"]["auc"] == approx(
        metrics.roc_auc_score(truth == 2, scores[:, 2])
    )


def test_patients_and_their_bootstrap(tmp_path):
    random = np.random.default_rng(1)
    ill = np.arange(60) % 2
    risk = (ill + random.normal(size=60))[:, None] + 0.2 * random.normal(size=(60, 4))
    scores = (1 / (1 + np.exp(0.5 - risk))).round(2)
    cases = [(patient, view) for patient in range(60) for view in range(4)]
    rows = [[f"{p}-{v}", scores[p, v]] for p, v in cases]
    scored = result(
        "score", "classify",
        write_table(tmp_path / "p.csv", ["image", "score"], rows),
        write_table(
            tmp_path / "t.csv",
            ["image", "label", "who"],
            [[f"{p}-{v}.png", ["well", "ill"][ill[p]], p] for p, v in cases],
        ),
        "--group-column", "who", "--positive", "ill", "--threshold", 0.4, "--resamples", 4000,
    )  # fmt: skip

    truth, flat = ill.repeat(4), scores.ravel()
    assert scored["metrics"]["auc"] == approx(metrics.roc_auc_score(truth, flat))
    assert scored["metrics"]["sensitivity"] == approx(metrics.recall_score(truth, flat >= 0.4))
    assert scored["metrics"]["specificity"] == approx(metrics.recall_score(1 - truth, flat < 0.4))
    assert scored["confusion"] == metrics.confusion_matrix(1 - truth, flat < 0.4).tolist()
    assert scored["metric_info"]["sensitivity"]["title"] == "Sensitivity (ill)"
    assert scored["patients"]["samples"] == 60
    by_patient = metrics.roc_auc_score(ill, scores.mean(1))
    assert scored["patients"]["metrics"]["auc"] == approx(by_patient, abs=1e-3)

    draws = random.integers(0, 60, (600, 60))
    sides = [(scores[d[ill[d] == 1]].ravel(), scores[d[ill[d] == 0]].ravel()) for d in draws]
    resampled = [(1 + np.sign(np.subtract.outer(*pair)).mean()) / 2 for pair in sides]
    assert scored["intervals"]["auc"] == approx(np.percentile(resampled, [2.5, 97.5]), abs=0.02)


def test_weighted_log_loss_of_a_long_submission(tmp_path):
    random = np.random.default_rng(2)
    truth = random.integers(0, 2, (50, 6))
    scores = random.uniform(0.01, 0.99, (50, 6))

    def long_table(name, values, order):
        rows = [[f"ID_{i:x}_{CT[c]}", values[i, c]] for i in range(50) for c in order]
        return write_table(tmp_path / name, ["ID", "Label"], rows)

    predictions = long_table("p.csv", scores, [5, 0, 1, 2, 3, 4])
    scored = result("score", "classify", predictions, long_table("t.csv", truth, range(6)))
    weights = np.tile([1, 1, 1, 1, 1, 2], 50)
    expected = metrics.log_loss(truth.ravel(), scores.ravel(), sample_weight=weights)
    assert scored["metrics"]["log_loss"] == approx(expected)
    assert scored["metrics"]["auc"] == approx(metrics.roc_auc_score(truth, scores))


def test_integer_labels_are_positions_among_the_columns(tmp_path):
    truth = write_table(tmp_path / "t.csv", ["image_name", "label"], [["a", 0], ["b", 1]])
    rows = [["a", 0.9, 0.1], ["b", 0.2, 0.8]]
    predictions = write_table(tmp_path / "p.csv", ["image", "well", "ill"], rows)
    scored = result("score", "classify", predictions, truth)
    assert (scored["positive"], scored["metrics"]["auc"]) == ("ill", 1)


def test_repeated_stems_pair_by_folder_and_gaps_are_refused(tmp_path):
    names = ["cat/1.png", "dog/1.png", "cat/2.png", "dog/2.png"]
    truth = write_table(tmp_path / "t.csv", ["image", "label"], [[n, n[:3]] for n in names])
    rows = [["x/dog/1.png", 0.1, 0.9], ["x/cat/1.png", 0.8, 0.2], ["x/dog/2.png", 0.3, 0.7]]
    predictions = write_table(tmp_path / "p.csv", ["image", "cat", "dog"], rows)
    assert "1 of the 4 true samples: cat/2.png" in refusal("score", "classify", predictions, truth)
    scored = result("score", "classify", predictions, truth, "--partial")
    assert (scored["samples"], scored["metrics"]["accuracy"]) == (3, 100)

    write_table(predictions, ["image", "cat", "dog"], [["a", 2.5, 0], ["b", 1, "nan"]])
    message = refusal("score", "classify", predictions, truth)
    assert "p.csv:2: found '2.5'" in message
    assert "p.csv:3: found 'nan'" in message
