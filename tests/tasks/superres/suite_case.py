from support.program import run
from support.suite import Case


def case_with(*options):
    def make(folder):
        run("example", "superres", folder / "example")
        images = folder / "example/images"
        tiny = ["--blocks", 1, "--width", 16, "--batch-size", 4, "--steps-per-epoch", 4]
        return Case(
            train=["superres", images, *tiny, "--val-fraction", 0.1, *options],
            predict=[images / "cells_01.tif"],
            output="enlarged",
        )

    return make


CASES = {
    "superres": case_with("--patch", 16, "--noise", "G5", "--sampling", "gradient"),
    "superres-scales": case_with("--scale", "2,3,4", "--patch", 8, "--loss", "1*L1+0.1*MSE"),
}
MORE_CASES = {
    "superres-rcan": case_with(
        "--model", "rcan", "--residual-groups", 1, "--patch", 24, "--loss", "1*L1+0.2*SSIM"
    ),
    "superres-rdn": case_with("--model", "rdn", "--patch", 16),
}
