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


CASES = {"diffusion": synthetic_events}
