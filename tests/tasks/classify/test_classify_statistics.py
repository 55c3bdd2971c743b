"""A study's figures against scikit-learn and SciPy, from predictions in files."""

import json

import numpy as np
import pytest
from scipy import optimize, special, stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from support.classify_data import write_table
from support.program import probe, refusal, result, run


class Study:
    def __init__(self, folder, seed, count=150, images_each=1):
        rng = np.random.default_rng(seed)
        self.folder = folder
        self.patient = np.arange(count) // images_each
        self.truth = (rng.random(count) < 0.4)[self.patient]
        shared = rng.normal(1.3 * self.truth - 1)
        # Rounded, so that there are ties.
        self.a = special.expit(1.5 * shared).round(2).clip(0.01, 0.99)
        self.b = special.expit(shared + rng.normal(0, 0.8, count)).round(2).clip(0.01, 0.99)
        self.age = rng.integers(20, 80, count)
        self.names = [f"{i}.png" for i in range(count)]
        site = [
            "rare" if i < 4 else "North" if i % 3 else " north" if i % 2 else ""
            for i in range(count)
        ]
        labels = np.where(self.truth, "malignant", "benign")
        rows = zip(self.names, labels, self.patient, self.age, site, strict=True)
        self.table = write_table(
            folder / "truth.csv", ["image", "label", "patient", "Age", "site"], rows
        )

    def file(self, name, order=slice(None)):
        rows = list(zip(self.names, getattr(self, name), strict=True))[order]
        return write_table(self.folder / f"{name}.csv", ["image", "malignant"], rows)


@pytest.mark.parametrize("seed", range(3))
def test_clinical_metrics(seed, tmp_path):
    study = Study(tmp_path, seed)
    truth, p, threshold = study.truth, study.a, 0.3
    ours = result("score", "classify", study.file("a"), study.table, "--threshold", threshold)
    called, logit = p >= threshold, special.logit(p)
    line = LogisticRegression(C=np.inf, tol=1e-10).fit(logit[:, None], truth)
    expected = {
        "ppv": metrics.precision_score(truth, called),
        "npv": metrics.precision_score(~truth, ~called),
        "average_precision": metrics.average_precision_score(truth, p),
        "brier": metrics.brier_score_loss(truth, p),
        "calibration_slope": line.coef_.item(),
        "calibration_intercept": optimize.brentq(
            lambda c: (truth - special.expit(logit + c)).sum(), -5, 5
        ),
        "net_benefit": np.mean(called * np.where(truth, 1, -threshold / (1 - threshold))),
    }
    for name, value in expected.items():
        assert ours["metrics"][name] == pytest.approx(value, abs=1e-6), name
        assert ours["intervals"][name][0] < value < ours["intervals"][name][1], name


def delong(truth, a, b):
    """From the kernel of every pair of a positive and a negative case."""
    wins = [np.heaviside(np.subtract.outer(p[truth], p[~truth]), 0.5) for p in (a, b)]
    gaps = wins[0] - wins[1]
    error = np.hypot(stats.sem(gaps.mean(0)), stats.sem(gaps.mean(1)))
    return (
        gaps.mean(),
        stats.norm.interval(0.95, gaps.mean(), error),
        2 * stats.norm.sf(abs(gaps.mean()) / error),
    )


@pytest.mark.parametrize("seed", range(3))
def test_independent_cases_are_compared_by_delong(seed, tmp_path):
    study = Study(tmp_path, seed)
    line = [
        "compare",
        "classify",
        study.file("a"),
        study.file("b", slice(None, None, -1)),
        study.table,
    ]
    ours = result(*line)["metrics"]["auc"]
    difference, interval, p_value = delong(study.truth, study.a, study.b)
    assert ours["test"] == "DeLong" and ours["a"] == pytest.approx(
        metrics.roc_auc_score(study.truth, study.a)
    )
    assert [ours["difference"], *ours["interval"], ours["p_value"]] == pytest.approx(
        [difference, *interval, p_value]
    )
    assert "DeLong" in run(*line).stdout


def test_images_of_one_patient_are_drawn_together(tmp_path):
    study = Study(tmp_path, 0, images_each=3)
    line = ["compare", "classify", study.file("a"), study.file("b"), study.table]
    ours = result(*line, "--resamples", 4000)
    gaps = ((study.a - study.truth) ** 2 - (study.b - study.truth) ** 2).reshape(-1, 3).mean(1)
    theirs = stats.bootstrap([gaps], np.mean, method="percentile", rng=0)
    brier, draws = ours["metrics"]["brier"], theirs.bootstrap_distribution
    assert ours["groups"] == 50 and ours["metrics"]["auc"]["test"] == "paired bootstrap"
    assert brier["difference"] == pytest.approx(gaps.mean())
    assert brier["interval"] == pytest.approx(
        theirs.confidence_interval, abs=0.15 * theirs.standard_error
    )
    assert brier["p_value"] == pytest.approx(
        2 * min((draws < 0).mean(), (draws > 0).mean()), abs=0.03
    )


def test_other_cases_are_not_compared(tmp_path):
    study = Study(tmp_path, 0)
    line = ["compare", "classify", study.file("a"), study.file("b", slice(1, None)), study.table]
    assert "has no prediction for 1" in refusal(*line)
    assert "not compared as pairs" in refusal(*line, "--partial")


def test_subgroups(tmp_path):
    study = Study(tmp_path, 0)
    line = ["score", "classify", study.file("a"), study.table, "--by", "site"]
    by = result(*line, "--by", "Age=40,60")["by"]
    age = study.age
    for name, chosen in {
        "<40": age < 40,
        "40 to <60": (age >= 40) & (age < 60),
        ">=60": age >= 60,
    }.items():
        own = by["Age"][name]
        assert own["samples"] == chosen.sum()
        assert own["metrics"]["auc"] == pytest.approx(
            metrics.roc_auc_score(study.truth[chosen], study.a[chosen])
        )
        assert own["intervals"]["auc"][0] < own["metrics"]["auc"] < own["intervals"]["auc"][1]
    assert list(by["site"]) == ["North", "rare", "missing"]
    assert by["site"]["rare"] == {"samples": 4, "groups": 4, "metrics": {}, "intervals": {}}
    assert "too few to score" in run(*line).stdout
    median = np.sort(age)[75]
    assert list(result(*line, "--by", "Age")["by"]["Age"]) == [f"<{median}", f">={median}"]


@pytest.mark.parametrize(
    ("by", "cause"),
    [
        ("Aeg", "no column 'Aeg'"),
        ("Age=60,40", "rising numbers"),
        ("site=3", "rare"),
        ("image", "limit is 50"),
    ],
)
def test_subgroups_that_cannot_be_made(by, cause, tmp_path):
    study = Study(tmp_path, 0)
    assert cause in refusal("score", "classify", study.file("a"), study.table, "--by", by)


def test_numbers(tmp_path):
    rng = np.random.default_rng(0)
    truth = rng.integers(20, 80, 60)
    guess = truth + rng.normal(2, 6, 60)
    table = write_table(tmp_path / "t.csv", ["image", "Age"], enumerate(truth))
    file = write_table(tmp_path / "p.csv", ["image", "prediction"], enumerate(guess))
    errors = guess - truth
    assert result("score", "classify", file, table)["metrics"] == pytest.approx(
        {
            "mae": metrics.mean_absolute_error(truth, guess),
            "rmse": metrics.root_mean_squared_error(truth, guess),
            "r2": metrics.r2_score(truth, guess),
            "bias": errors.mean(),
            "lower_agreement": errors.mean() - 1.96 * errors.std(ddof=1),
            "upper_agreement": errors.mean() + 1.96 * errors.std(ddof=1),
        }
    )


@pytest.mark.parametrize("images_each", [1, 5])
def test_intervals_cover_the_truth(images_each):
    """So few resamples cost a point, and chance moves each share by up to three more."""
    shares = json.loads(probe("coverage", 400, 200, images_each))
    assert len(shares) > 15 and all(0.89 <= share <= 0.98 for share in shares.values()), shares
    assert 0.92 <= np.mean(list(shares.values())) <= 0.97
