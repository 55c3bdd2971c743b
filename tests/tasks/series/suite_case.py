from support.program import run
from support.suite import Case


def head_ct(folder):
    run("example", "series", folder, "--patients", 5)
    train = ["series", "--config", folder / "recipe.toml", "--batch-size", 1, "--resamples", 0]
    return Case(train=train, predict=[folder / "test"], output="predictions.csv")


CASES = {"series": head_ct}
