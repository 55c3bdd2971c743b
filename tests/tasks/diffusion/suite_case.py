import numpy as np
from support.program import run
from support.suite import Case


def synthetic_events(folder):
    events = folder / "events"
    run("example", "diffusion", events, "--side", 8, "--conditions", 5)
    network = ["--width", 8, "--multipliers", "1,2", "--attention", 4, "--dropout", 0.1]
    return Case(
        train=["diffusion", events, "--crop", 8, "--batch-size", 4, *network],
        predict=[events / "val", "--sample-steps", 2],
        output="samples.h5",
        evaluate=["--sample-steps", 2],
    )


def two_fields(folder):
    x = np.random.default_rng(0).normal(size=(20, 8, 8))
    np.savez(folder / "flow.npz", x=x, u=x.cumsum(1) * 1e-3, p=1e5 + 1e3 * x.cumsum(2))
    network = ["--width", 8, "--multipliers", "1,2", "--attention", 4]
    return Case(
        train=[
            "diffusion",
            folder / "flow.npz",
            "--condition",
            "x",
            "--target",
            "u,p",
            "--batch-size",
            4,
            *network,
        ],
        predict=[folder / "flow.npz", "--sample-steps", 2],
        output="samples.h5",
        evaluate=["--sample-steps", 2],
    )


CASES = {"diffusion": synthetic_events}
MORE_CASES = {"diffusion-fields": two_fields}
