from support.program import run
from support.suite import Case


def case_with(example, *options):
    def make(folder):
        run("example", "denoise", folder / "example", *example)
        noisy = folder / "example/noisy"
        tiny = ["--width", 8, "--patch", 16, "--batch-size", 4, "--steps-per-epoch", 4]
        clean = [] if example else ["--clean", folder / "example/clean"]
        return Case(
            train=["denoise", noisy, *clean, *tiny, "--val-fraction", 0.1, *options],
            predict=[noisy / "cells_01.tif"],
            output="denoised",
        )

    return make


CASES = {
    "denoise": case_with([]),
    "denoise-blind": case_with(["--dimensions", 3], "--cache-mb", 0),
}
