"""Kills at random moments on real data, with augmentation, EMA and best-K on.

The defaults are short. FOVEA_KILLS=50 runs until it has made that many.
"""

import os
import random
import signal
from collections import Counter

from support.killing import assert_same_run, train_with_kills
from support.program import real_data, result

KILLS = int(os.environ.get("FOVEA_KILLS", 4))
SETTINGS = (
    "--image-size=32 --batch-size=32 --augment=reference --ema=0.9 --average-best=2 "
    "--resamples=0 --threads=2 --checkpoint-every=7"
)


def test_killed_runs_equal_an_unbroken_one(tmp_path):
    train = ["classify", real_data("medical/busi"), *SETTINGS.split()]
    train += ["--steps", 25 if KILLS < 10 else 65]
    result("train", *train, "--workers", 0, "--out", tmp_path / "unbroken")

    rng = random.Random(2)
    made = []
    while len(made) < KILLS:
        plan = [(signal.SIGKILL, "save"), (signal.SIGTERM, "step")]
        while len(plan) < min(KILLS - len(made), 17):
            kind = rng.choice([signal.SIGKILL, signal.SIGTERM])
            plan.append((kind, rng.choice(["start", "step", "step", "save"])))
        rng.shuffle(plan)
        run, workers = tmp_path / f"after-{len(made)}", rng.choice([1, 4])
        summary, kills = train_with_kills([*train, "--workers", workers], run, plan, rng, 6)
        assert kills and summary["resumed_from"] > 0
        assert_same_run(tmp_path / "unbroken", run)
        made += kills
        print(f"{len(kills)} kills, {workers} workers, last resumed from {summary['resumed_from']}")
    print(Counter((kill.signal.name, kill.moment, kill.left_partial_file) for kill in made))
