"""Spread and its scores, other grids, several fields, files of arrays, and cumulants."""

import itertools

import h5py
import numpy as np
import pytest
import torch
from safetensors.numpy import load_file
from scipy import stats
from support.program import refusal, result, run
from tasks.diffusion.test_field_files import QUICK, TINY, X, Y, write


def scored(folder, samples, truth, *flags):
    write(folder / "samples.h5", samples=samples.astype("f4"))
    write(folder / "truth.h5", y=truth.astype("f4"))
    line = [folder / "samples.h5", folder / "truth.h5", "--target", "y", "--resamples", 20]
    return result("score", "diffusion", *line, *flags)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    write(folder / "pairs.h5", x=X, y=Y)
    run("train", "diffusion", folder / "pairs.h5", *TINY, "--steps", 3, "--out", folder / "run")
    return folder / "run"


@pytest.mark.parametrize("count", [2, 5, 16])
def test_coverage_and_crps_equal_their_definitions(tmp_path, count):
    random = np.random.default_rng(count)
    drawn = (
        (random.normal(5, 2, (30, 1, 8, 8)) + random.normal(size=(30, count + 1, 8, 8)))
        .astype("f4")
        .astype(float)
    )
    samples, truth = drawn[:, 1:], drawn[:, 0]
    outcome = scored(tmp_path, samples, truth)
    reach = stats.t.ppf(0.975, count - 1) * np.sqrt(1 + 1 / count)
    coverage = np.mean(np.abs(truth - samples.mean(1)) <= reach * samples.std(1, ddof=1))
    gaps = np.mean(
        [np.abs(samples[:, i] - samples[:, j]) for i, j in itertools.combinations(range(count), 2)]
    )
    assert (
        outcome["metrics"]["coverage"] == pytest.approx(coverage) == pytest.approx(0.95, abs=0.015)
    )
    assert outcome["metrics"]["crps"] == pytest.approx(
        np.abs(samples - truth[:, None]).mean() - gaps / 2
    )
    others = np.stack([np.delete(truth, event, 0) for event in range(30)])
    deviation = others.std(1, ddof=1)
    z = (truth - others.mean(1)) / deviation
    normal = deviation * (z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - np.pi**-0.5)
    assert outcome["baseline"]["metrics"]["crps"] == pytest.approx(normal.mean())
    assert outcome["baseline"]["metrics"]["coverage"] == pytest.approx(0.95, abs=0.015)


def test_predictions_hold_their_mean_and_deviation_also_on_a_finer_grid(tmp_path, model):
    finer = np.random.default_rng(0).random((12, 12, 24), "f4")
    finer[:, ::2, ::3] = X
    for name, conditions in ("own", X), ("finer", finer):
        np.save(tmp_path / f"{name}.npy", conditions)
        flags = ["--samples", 3, "--sample-steps", 2, "--out", tmp_path / f"{name}.h5"]
        outcome = result("predict", model, tmp_path / f"{name}.npy", *flags)
        with h5py.File(tmp_path / f"{name}.h5") as file:
            samples = file["samples"][:]
            np.testing.assert_allclose(file["mean"], samples.mean(1), atol=1e-6)
            np.testing.assert_allclose(file["std"], samples.std(1, ddof=1), atol=1e-6)
    assert samples.shape == (12, 3, 12, 24) and "resampled" in outcome["findings"][0]["message"]
    between = (samples[:, :, 0:-2:2] + samples[:, :, 2::2]) / 2
    np.testing.assert_allclose(samples[:, :, 1:-1:2], between, atol=1e-5)


def save_as(form, folder):
    if form == "npy":
        np.save(folder / "x.npy", np.asfortranarray(X))
        np.save(folder / "y.npy", Y.astype(">f8"))
        return folder
    if form == "pt":
        torch.save(
            {"x": torch.tensor(X), "y": torch.tensor(Y).double(), "note": "a"}, folder / "d.pt"
        )
    else:
        getattr(np, form)(folder / "d.npz", x=X, y=Y, note=np.array(["a"]))
    return next(folder.iterdir())


@pytest.mark.parametrize("form", ["npy", "savez", "savez_compressed", "pt"])
def test_arrays_of_numpy_and_pytorch_train_the_same_model(tmp_path, model, form):
    (tmp_path / "data").mkdir()
    data = save_as(form, tmp_path / "data")
    run(
        "train",
        "diffusion",
        data,
        *TINY,
        "--steps",
        3,
        "--val-fraction",
        0,
        "--out",
        tmp_path / "run",
    )
    run(
        "train",
        "diffusion",
        model.parent / "pairs.h5",
        *TINY,
        "--steps",
        3,
        "--val-fraction",
        0,
        "--out",
        tmp_path / "h5",
    )
    np.testing.assert_equal(
        *(load_file(tmp_path / name / "best.safetensors") for name in ("run", "h5"))
    )


def test_bad_arrays_are_named(tmp_path):
    np.save(tmp_path / "alone.npy", X)
    np.savez(tmp_path / "objects.npz", x=X, y=np.full(X.shape, None))
    (tmp_path / "cut.npy").write_bytes((tmp_path / "alone.npy").read_bytes()[:-9])
    names = ["--condition", "x", "--target", "y"]
    for name, cause in (
        ("alone.npy", "holds one array"),
        ("objects.npz", "|O"),
        ("cut.npy", "cut short"),
    ):
        assert cause in refusal(
            "train", "diffusion", tmp_path / name, *names, "--out", tmp_path / "run"
        )


def test_several_target_fields_keep_their_own_scales(tmp_path):
    write(tmp_path / "flow.h5", x=X, u=Y * 1e-3, p=1e5 + 1e3 * Y[::-1])
    flags = ["--condition", "x", "--target", "u,p", "--steps", 3, *TINY]
    run("train", "diffusion", tmp_path / "flow.h5", *flags, "--out", tmp_path / "run")
    run("predict", tmp_path / "run", tmp_path / "flow.h5", *QUICK, "--out", tmp_path / "out.h5")
    with h5py.File(tmp_path / "out.h5") as file:
        assert (
            abs(file["mean"][:, 0].mean() - 5e-4) < 5e-4
            and abs(file["mean"][:, 1].mean() - 100_500) < 500
        )
    outcome = result("score", "diffusion", tmp_path / "out.h5", tmp_path / "flow.h5")
    assert [row["channel"] for row in outcome["channels"]] == ["u", "p"] and "crps" not in outcome[
        "metrics"
    ]
    assert outcome["metrics"]["relative_l2"] == pytest.approx(
        np.mean([x["relative_l2"] for x in outcome["channels"]])
    )


def test_cumulants_of_particles_are_over_distinct_ones_within_the_cuts(tmp_path):
    random, angles = np.random.default_rng(0), (np.arange(16) + 0.5) * np.pi / 8
    counts = random.poisson(0.3 * (1 + 0.95 * np.cos(2 * angles)), (12, 5, 16))
    (tmp_path / "grid.toml").write_text(
        'rows = "pt"\npt-edges = [0, 5]\nphi-edges = [0, 6.283185307179586]\ncells = "counts"'
    )
    flags = ["--grid", tmp_path / "grid.toml", "--pt-range", "1,3"]
    outcome = scored(tmp_path, counts[:, None], counts, *flags)
    table = {row["observable"]: row for row in outcome["physics"]}
    events = [np.repeat(angles, event[1:3].sum(0)) for event in counts]
    two = np.mean([np.cos(2 * (a - b)) for x in events for a, b in itertools.permutations(x, 2)])
    four = np.mean(
        [np.cos(2 * (a + b - c - d)) for x in events for a, b, c, d in itertools.permutations(x, 4)]
    )
    assert outcome["self_correlations_removed"]
    assert table["v2{2}"]["true"] == pytest.approx(two**0.5)
    assert table["v2{4}"]["generated"] == pytest.approx((2 * two**2 - four) ** 0.25)
    assert table["multiplicity"]["true_error"] == pytest.approx(stats.sem([len(x) for x in events]))
    assert not scored(tmp_path, counts[:, None], counts + 0.25, *flags)["self_correlations_removed"]
