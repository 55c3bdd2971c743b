"""Results and run folders of a task that Fovea has never heard of, written by hand."""

import json

METRIC_INFO = {
    "overlap": {"title": "Overlap (liver)", "unit": "%", "direction": 1, "shown": True},
    "distance": {"title": "Surface distance", "unit": "mm", "direction": -1, "shown": True},
    "overlap_again": {"title": "Overlap again", "unit": "%", "direction": 1, "shown": False},
    "atlas": {"title": "Atlas", "direction": 1, "shown": False, "baseline_of": "overlap"},
    "loss": {"title": "Loss", "unit": "", "direction": -1, "shown": False},
}


def scores(overlap, samples, groups):
    return {
        "samples": samples,
        "groups": groups,
        "metrics": {"overlap": overlap, "distance": 1.25e-5, "overlap_again": overlap, "loss": 0.4},
        "intervals": {"overlap": [overlap - 2, overlap + 3], "distance": [1.11e-5, 1.39e-5]},
        "baseline": {"name": "the atlas", "metrics": {"overlap": 41.5, "distance": 9.75}},
    }


def made_result(**more):
    return {
        **scores(81.25, 1200, 300),
        "metric_info": METRIC_INFO,
        "scored": "val",
        "chosen": "the last epoch",
        "steps": 6,
        "findings": [],
        **more,
    }


def made_run(folder, result, settings="", findings=()):
    """Unfinished without a `result`."""
    (folder / "report").mkdir(parents=True)
    (folder / "config.toml").write_text(f'run-format = 1\ntask = "organs"\nepochs = 3\n{settings}')
    (folder / "split.csv").write_text("sample,subset\na,train\nb,val\nc,leak\n")
    (folder / "steps.csv").write_text("step,epoch,loss\n1,1,0.9\n2,1,0.8\n")
    (folder / "history.csv").write_text(
        "epoch,step,lr,train_loss,val_loss,val_loss_edge,val_distance,val_overlap,"
        "val_overlap_again,val_atlas\n"
        "1,2,0.1,0.8,0.7,0.3,3.5,70.5,70.5,41.5\n"
        "2,4,0.1,0.6,0.5,0.2,2.5,75.5,75.5,41.5\n"
    )
    start = {"format": 1, "goal": "overlap", "findings": findings, "metric_info": METRIC_INFO}
    (folder / "report/start.json").write_text(json.dumps(start))
    if result:
        (folder / "result.json").write_text(json.dumps(result))
    return folder
