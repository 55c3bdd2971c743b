from support.program import run
from support.suite import Case


def case_with(example, *options):
    def make(folder):
        run("example", "segment", folder / "example", *example)
        scans = folder / "example/scans"
        tiny = ["--width", 8, "--batch-size", 4, "--steps-per-epoch", 4, "--val-fraction", 0.1]
        return Case(
            train=["segment", scans, *tiny, *options],
            predict=sorted(scans.glob("images/*"))[:2],
            output="masks",
        )

    return make


CASES = {
    # With no cache, patches come from the store on disk.
    "segment": case_with([], "--patch", "8,24,24", "--cache-mb", 0),
    "segment-instances": case_with(
        ["--dimensions", 2, "--instances"], "--instances", "--patch", 48
    ),
}
