"""The diffusion task through the program, against h5py and NumPy."""

import csv
import json
import shutil
import signal
import subprocess
import time
import tomllib

import h5py
import numpy as np
import pytest
import xxhash
from safetensors import safe_open
from support.program import ROOT, command, real_data, refusal, result, run

QUICK = ("--samples", 2, "--sample-steps", 3, "--threads", 1)
TEXTS = ("source", "checksum")


def write(path, **datasets):
    path.parent.mkdir(exist_ok=True)
    with h5py.File(path, "w") as file:
        file.update(datasets)
    return path


def read(path, name):
    with h5py.File(path) as file:
        return file[name].asstr()[:].tolist() if name in TEXTS else file[name][:]


def preprocessing(model):
    with safe_open(model, "np") as file:
        return json.loads(file.metadata()["fovea.preprocessing"])


def physics(scores):
    return {(row["label"], row["observable"]): row for row in scores["physics"]}


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    folder = tmp_path_factory.mktemp("diffusion") / "events"
    run("example", "diffusion", folder, "--side", 8, "--conditions", 8)
    return folder


@pytest.fixture(scope="module")
def trained(events):
    folder = events.parent / "run"
    options = ("--config", events / "recipe.toml", "--steps", 60, "--threads", 1)
    return folder, result("train", "diffusion", *options, "--out", folder)


@pytest.fixture(scope="module")
def samples(events, trained):
    out = events.parent / "samples.h5"
    run("predict", trained[0], events / "val", "--out", out, *QUICK, "--batch-size", 5)
    return out


def test_training_learns_and_keeps_the_training_targets_transform(events, trained):
    folder, outcome = trained
    with open(folder / "history.csv") as file:
        history = list(csv.DictReader(file))
    assert float(history[-1]["train_loss"]) < 0.4 * float(history[0]["train_loss"])
    averaged = [float(row["val_ema_loss"]) for row in history if row["val_loss"]]
    assert outcome["samples"] == 6
    assert outcome["metrics"]["loss"] == pytest.approx(averaged[-1], rel=1e-4)
    assert list(outcome["metrics"]) == ["loss"] and outcome["metric_info"]["loss"]["shown"]
    assert outcome["baseline"]["name"] == "predicting zero"
    assert outcome["baseline"]["metrics"]["loss"] > outcome["intervals"]["loss"][1]
    assert b"grid.toml" not in (folder / "best.safetensors").read_bytes()
    targets = np.array([read(path, "chSpec") for path in (events / "train").iterdir()], "f8")
    transform = preprocessing(folder / "best.safetensors")["target_transform"]
    assert transform["mean"] == pytest.approx([targets.mean()])
    assert transform["deviation"] == pytest.approx([targets.std()])


def test_eval_is_predict_and_score_in_one(events, trained, samples):
    names = sorted(path.name for path in (events / "val").iterdir())
    assert read(samples, "source") == names
    assert read(samples, "label").tolist() == [0, 1, 2, 0, 1, 2]
    drawn = read(samples, "samples")
    assert (drawn.shape, drawn.dtype) == ((6, 2, 8, 8), "f4")
    truth = np.array([read(events / "val" / name, "chSpec") for name in names])
    errors = np.linalg.norm(drawn.mean(1) - truth, axis=(1, 2)) / np.linalg.norm(truth, axis=(1, 2))

    others = (truth.sum(0) - truth) / 5
    plain = np.linalg.norm(others - truth, axis=(1, 2)) / np.linalg.norm(truth, axis=(1, 2))

    scored = result("score", "diffusion", samples, events / "val")
    evaluated = result("eval", trained[0], "--subset", "val", *QUICK, "--batch-size", 5)
    assert scored["metrics"]["relative_l2"] == pytest.approx(errors.mean(), rel=1e-5)
    assert scored["baseline"]["metrics"]["relative_l2"] == pytest.approx(plain.mean(), rel=1e-5)
    assert evaluated["metrics"].pop("loss") == pytest.approx(trained[1]["metrics"]["loss"], 1e-4)
    assert evaluated["intervals"].pop("loss") == pytest.approx(
        trained[1]["intervals"]["loss"], 1e-4
    )
    assert scored["groups"] == 2
    for key in "samples", "groups", "metrics", "intervals", "labels", "physics":
        assert evaluated[key] == scored[key], key


def test_samples_pair_by_checksum_and_in_order_only_with_nothing_else(trained, tmp_path):
    random = np.random.default_rng(0)
    condition, target = random.random((5, 12, 12), "f4"), random.random((5, 8, 8), "f4")
    data, out = write(tmp_path / "a.h5", IC=condition, chSpec=target), tmp_path / "samples.h5"
    run("predict", trained[0], data, "--label", 0, "--sample-steps", 2, "--out", out)
    cut = condition[:, 2:10, 2:10]
    assert read(out, "checksum") == [xxhash.xxh3_64_hexdigest(one.tobytes()) for one in cut]

    def error(samples, truth):
        return result("score", "diffusion", samples, truth)["metrics"]["relative_l2"]

    evaluated = result("eval", trained[0], data, "--label", 0, "--sample-steps", 2)
    expected = pytest.approx(evaluated["metrics"]["relative_l2"])
    assert error(out, data) == expected
    assert error(out, write(tmp_path / "b.h5", IC=condition[::-1], chSpec=target[::-1])) == expected
    assert error(write(tmp_path / "bare.h5", samples=read(out, "samples")), data) == expected
    assert "samples.h5" in refusal(
        "score", "diffusion", out, write(tmp_path / "c.h5", chSpec=target)
    )
    # The rows have the same names, and other conditions.
    write(data, IC=condition[::-1], chSpec=target[::-1])
    assert error(out, data) == expected


def test_each_channel_counts_by_its_own_scale_and_a_zero_truth_not_at_all(tmp_path):
    random = np.random.default_rng(0)
    truth = random.normal(size=(4, 2, 6, 6)) * np.array([1e5, 1e-3])[:, None, None]
    drawn = truth[:, None] * random.uniform(0, 2, (4, 3, 2, 6, 6)) + 1e-4
    truth[0] = truth[1, 1] = 0
    scores = result(
        *("score", "diffusion", write(tmp_path / "drawn.h5", samples=drawn)),
        *(write(tmp_path / "truth.h5", y=truth), "--target", "y"),
    )
    norms = np.ma.masked_equal(np.linalg.norm(truth, axis=(2, 3)), 0)
    for name, values in ("relative_l2", drawn.mean(1) - truth), ("spread", drawn.std(1, ddof=1)):
        expected = (np.linalg.norm(values, axis=(2, 3)) / norms).mean(1).mean()
        assert scores["metrics"][name] == pytest.approx(expected, rel=1e-4)
    assert any("all zero, in 2 events" in finding["message"] for finding in scores["findings"])


def test_folds_are_scored_by_samples_and_take_turns_as_an_ensemble(events, tmp_path):
    line = ("train", "diffusion", events / "train", "--crop", 8, "--width", 8, "--steps", 2)
    trained = result(*line, "--folds", 2, *QUICK, "--out", tmp_path / "run")
    scored = result("score", "diffusion", trained["oof"], events / "train")
    assert trained["samples"] == scored["samples"] == 24
    assert scored["metrics"] == pytest.approx({k: trained["metrics"][k] for k in scored["metrics"]})

    def predict(model):
        out = tmp_path / f"{model.name}.h5"
        run("predict", model, events / "val", *QUICK, "--out", out)
        return read(out, "samples")

    both = predict(tmp_path / "run")
    for fold in "fold-1", "fold-2":
        is_its = np.isclose(both, predict(tmp_path / "run" / fold), atol=1e-2).all((2, 3))
        assert is_its.sum(1).tolist() == [1] * 6


def test_samples_that_are_not_finite_are_an_error_and_leave_nothing(events, tmp_path):
    line = ("train", "diffusion", events, "--crop", 8, "--width", 8, "--steps", 1)
    run(*line, "--objective", "noise", "--transform", "log1p", "--out", tmp_path / "run")
    for action in ("predict", "--out", tmp_path / "out.h5"), ("eval",):
        message = refusal(action[0], tmp_path / "run", events / "val", *QUICK, *action[1:])
        assert "event0_0.h5: the model drew values that are not finite" in message
        assert "--objective velocity" in message
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_a_sample_depends_only_on_seed_condition_and_index(events, trained, samples, tmp_path):
    def predict(name, source, *options, samples=2):
        line = (trained[0], source, "--out", tmp_path / name, "--samples", samples, *QUICK[2:])
        run("predict", *line, *options)
        return read(tmp_path / name, "samples")

    whole = read(samples, "samples")
    assert np.abs(whole[:, 0] - whole[:, 1]).max() > 0.1
    shards = [
        predict(f"shards/{part}.h5", events / "val", "--shard", f"{part}/2", "--batch-size", 5)
        for part in range(2)
    ]
    np.testing.assert_array_equal(np.concatenate(shards), whole)
    assert result("score", "diffusion", tmp_path / "shards", events / "val")["samples"] == 6
    assert "event0_0.h5" in refusal("score", "diffusion", tmp_path / "shards/1.h5", events / "val")

    alone = write(tmp_path / "renamed.h5", IC=read(events / "val/event1_2.h5", "IC"))
    more = predict("more.h5", alone, "--label", 2, "--with", trained[0], samples=3)
    np.testing.assert_allclose(more[0, :2], whole[5], atol=1e-2)
    assert np.abs(predict("seed.h5", alone, "--label", 2, "--seed", 1)[0] - whole[5]).max() > 0.1
    assert predict("none.h5", alone, "--label", 0, "--shard", "0/2").shape == (0, 2, 8, 8)


def test_sampling_carries_on_after_a_stop_and_a_kill(events, trained, tmp_path):
    line = ("predict", trained[0], events / "train", "--sample-steps", 20, "--batch-size", 1)
    line += ("--samples", 1, "--eta", 1, "--threads", 1, "--out")
    out, journal = tmp_path / "broken.h5", tmp_path / "broken.h5.unfinished"

    def saved():
        return journal.stat().st_size if journal.exists() else 0

    for sent, status in [(signal.SIGTERM, 143), (signal.SIGKILL, -9)]:
        wanted = saved() + 700
        with subprocess.Popen(command(*line, out), stderr=subprocess.DEVNULL) as process:
            while saved() < wanted and process.poll() is None:
                time.sleep(0.001)
            process.send_signal(sent)
            assert process.wait() == status
        assert not out.exists()
    assert 0 < result(*line, out)["resumed_from"] < 24
    run(*line, tmp_path / "unbroken.h5")
    assert out.read_bytes() == (tmp_path / "unbroken.h5").read_bytes()
    assert not journal.exists()

    assert result(*line, out)["resumed_from"] == 24
    assert "--overwrite" in refusal(*line, out, "--seed", 1)
    users = write(tmp_path / "users.h5", x=[1])
    assert "never replaced" in refusal(*line, users, "--overwrite")


def test_every_bad_event_is_named(events, tmp_path):
    data = shutil.copytree(events / "train", tmp_path / "data")
    condition, target = np.ones((12, 12)), np.ones((8, 8))
    holed = target.copy()
    holed[3, 5] = np.nan
    write(data / "a_0.h5", entropy=condition, chSpec=target)
    write(data / "b_0.h5", IC=condition[:9], chSpec=target)
    write(data / "c_0.h5", IC=condition, chSpec=target[:7])
    write(data / "d_0.h5", IC=condition, chSpec=holed)
    write(data / "e_0.h5", IC=condition * 1e300, chSpec=target)
    write(data / "f_0.h5", IC=np.ones((2, 12, 12)), chSpec=target)
    (data / "g_0.h5").write_bytes((data / "event0_0.h5").read_bytes()[:900])
    (data / "h_0.h5").symlink_to("gone.h5")
    write(data / "i_3.h5", IC=condition, chSpec=target)
    write(data / "j_12.h5", IC=condition, chSpec=target)
    expected = {
        "a_0.h5": ("unreadable", "no data set 'IC'; it has chSpec, entropy"),
        "b_0.h5": ("unreadable", "'IC' is 9 x 12; expected at least 10 x 10"),
        "c_0.h5": ("unreadable", "'chSpec' is 7 x 8"),
        "d_0.h5": ("unreadable", "'chSpec' holds nan at row 3, column 5"),
        "e_0.h5": ("unreadable", "'IC' holds inf"),
        "f_0.h5": ("unreadable", "its fields are 8 x 8 with 2 + 1 channels"),
        "g_0.h5": ("unreadable", "cannot read it as HDF5"),
        "h_0.h5": ("missing", "cannot read"),
        "i_3.h5": ("bad_label", "its label is 3; expected 0 to 2"),
        "j_12.h5": ("bad_label", "the name ends in 12"),
    }
    audit = result("check", "diffusion", data, "--crop", "2:10", status=2)
    assert audit["samples"] == 24
    findings = sorted(audit["findings"], key=lambda finding: finding["files"])
    for finding, (name, (kind, cause)) in zip(findings, expected.items(), strict=True):
        assert (finding["kind"], finding["files"]) == (kind, [str(data / name)])
        assert f"{name}: {cause}" in finding["message"]

    line = ("train", "diffusion", data, "--crop", "2:10", "--steps", 1, "--out", tmp_path / "run")
    message = refusal(*line)
    assert all(name in message for name in expected)
    assert "HDF5-DIAG" not in message
    (data / "i_3.h5").unlink()
    (data / "j_12.h5").unlink()
    assert len(result(*line, "--skip-unreadable")["findings"]) == 8


def test_one_file_with_channels_labels_and_an_odd_size(tmp_path):
    random = np.random.default_rng(0)
    condition = random.integers(0, 60000, (10, 2, 7, 9)).astype(">u2")
    target = random.uniform(0, 1e4, (10, 3, 7, 9))
    data = write(tmp_path / "all.h5", **{"in/a": condition, "b": target, "k": np.arange(10.0) % 2})
    line = ("train", "diffusion", data, "--condition", "in/a", "--target", "b", "--steps", 2)
    line += ("--label-dataset", "k", "--transform", "log1p", "--val-fraction", 0, "--out")
    run(*line, tmp_path / "run", "--width", 8, "--attention", 10, "--first-beta", 2e-4)
    stored = preprocessing(tmp_path / "run/best.safetensors")
    assert stored["target_transform"]["mean"] == pytest.approx(np.log1p(target).mean((0, 2, 3)))
    assert stored["condition_transform"]["mean"] == pytest.approx(condition.mean((0, 2, 3)))

    run(*line, tmp_path / "tuned", "--init", tmp_path / "run")
    settings = tomllib.loads((tmp_path / "tuned/config.toml").read_text())
    assert (settings["width"], settings["attention"], settings["first-beta"]) == (8, [10], 2e-4)

    run("predict", tmp_path / "run", data, "--out", tmp_path / "out.h5", *QUICK)
    assert read(tmp_path / "out.h5", "samples").shape == (10, 2, 3, 7, 9)
    assert read(tmp_path / "out.h5", "label").tolist() == [0, 1] * 5
    assert read(tmp_path / "out.h5", "source")[9] == "all.h5[9]"

    target[4, 1, 2, 3] = -1
    write(data, **{"in/a": condition, "b": target, "k": np.arange(10) % 2 - (np.arange(10) == 6)})
    message = refusal(*line, tmp_path / "refused")
    assert "all.h5[4]: 'b' holds -1 at row 2, column 3" in message
    assert "all.h5[6]: its label is -1" in message


def numpy_observables(spectra, pt, phi, measure, edges):
    counts = np.clip(spectra, 0, None) * measure
    total = counts.sum((1, 2))
    mean_pt = (counts * pt).sum((1, 2)) / total
    found = {
        "multiplicity": total.mean(),
        "mean_pt": mean_pt.mean(),
        "mean_pt_fluctuation": mean_pt.std() / mean_pt.mean(),
        "negative_share": (spectra < 0).mean(),
    }
    rings = [(pt >= low) & (pt < high) for low, high in zip(edges, edges[1:], strict=False)]
    for n in range(2, 6):
        waves = counts * np.exp(1j * n * phi)
        flow = np.abs(waves.sum((1, 2))) / total
        bracket = 2 * np.mean(flow**2) ** 2 - np.mean(flow**4)
        found[f"v{n}"] = flow.mean()
        found[f"v{n}{{2}}"] = np.sqrt(np.mean(flow**2))
        found[f"v{n}{{4}}"] = bracket**0.25 if bracket >= 0 else None
        found[f"v{n}_pt"] = [
            np.mean(np.abs(waves[:, ring].sum(1)) / counts[:, ring].sum(1)) for ring in rings
        ]
    return found


@pytest.mark.parametrize("polar", [True, False])
def test_another_tools_samples_score_as_in_numpy(tmp_path, polar):
    random = np.random.default_rng(1)
    truth, drawn = random.normal(1, 1, (6, 12, 4)), random.normal(1, 1, (6, 3, 12, 4))
    labels = np.arange(6) % 2
    uneven = np.array([0, 0.5, 1.5, 2, 4])
    across, widths = (uneven[1:] + uneven[:-1]) / 2, np.diff(uneven)
    down = (np.arange(12)[:, None] + 0.5) / 2 - 3
    if polar:
        grid = f"rows='phi'\nphi-edges=[-3, 3]\npt-edges={uneven.tolist()}\ncells='area-density'"
        cells = (*np.broadcast_arrays(across, down), across * widths / 2, uneven)
    else:
        grid = f"rows='px'\npx-edges=[-3, 3]\npy-edges={uneven.tolist()}\ncells='density'"
        grid += "\npt-edges=[0.5, 2, 3]"
        cells = (np.hypot(down, across), np.arctan2(across, down), widths / 2, [0.5, 2, 3])
    (tmp_path / "grid.toml").write_text(grid)
    scores = result(
        *("score", "diffusion", write(tmp_path / "drawn.h5", samples=drawn)),
        write(tmp_path / "truth.h5", y=truth, k=labels),
        *("--target", "y", "--label-dataset", "k", "--grid", tmp_path / "grid.toml"),
    )
    spread = np.linalg.norm(drawn.std(1, ddof=1), axis=(1, 2)) / np.linalg.norm(truth, axis=(1, 2))
    assert scores["metrics"]["spread"] == pytest.approx(spread.mean(), rel=1e-5)
    for label in (0, 1):
        sides = {
            "true": truth[labels == label],
            "generated": np.concatenate(drawn[labels == label]),
        }
        for side, spectra in sides.items():
            for name, value in numpy_observables(spectra, *cells).items():
                assert physics(scores)[label, name][side] == pytest.approx(value, rel=1e-4), name


def test_the_example_has_the_heavy_ion_layout_and_its_flow_follows_the_rule(tmp_path):
    run("example", "diffusion", tmp_path / "events", "--conditions", 2)
    for path in (tmp_path / "events/train").iterdir():
        entropy, spectrum = read(path, "IC"), read(path, "chSpec")
        assert (entropy.shape, spectrum.shape) == ((100, 100), (64, 64))
        place = (np.arange(100) - 49.5) + 1j * (np.arange(100)[:, None] - 49.5)
        eccentricity = -(entropy * place**2).sum() / (entropy * np.abs(place) ** 2).sum()
        waves = np.exp(2j * np.angle(place[18:82, 18:82]))
        flow = (spectrum * waves).sum() / spectrum.sum()
        assert flow == pytest.approx((0.4 - 0.1 * int(path.stem[-1])) * eccentricity, abs=0.005)

    done = run(
        *("train", "diffusion", tmp_path / "events/train", "--val", tmp_path / "events/val"),
        *("--config", ROOT / "recipes/heavy-ion.toml", "--out", tmp_path / "run"),
        *("--width", 4, "--blocks", 1, "--epochs", 1, "--threads", 1),
    )
    assert "EMA is still 100 % the starting weights" in done.stderr
    assert preprocessing(tmp_path / "run/best.safetensors")["target_transform"]["name"] == "none"


def test_the_darcy_recipe_trains_and_evaluates_at_twice_the_size(tmp_path):
    darcy = real_data("fields/darcy")
    line = ("train", "diffusion", darcy / "darcy_train_16.h5", "--steps", 2, "--threads", 1)
    run(*line, "--config", ROOT / "recipes/darcy.toml", "--out", tmp_path / "run")
    options = ("--samples", 1, "--sample-steps", 1, "--threads", 1, "--json")
    done = run("eval", tmp_path / "run", darcy / "darcy_test_32.h5", *options)
    assert "the model learnt from 16 x 16" in done.stderr
    scores = json.loads(done.stdout)
    assert (scores["samples"], scores["metrics"]["spread"]) == (50, None)
    assert "physics" not in scores
