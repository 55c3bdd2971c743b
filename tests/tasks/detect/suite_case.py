import numpy as np
from PIL import Image
from support.suite import Case


def detect(folder):
    """Scenes of two tiles each, under the augmentation that draws the most."""
    random = np.random.default_rng(0)
    for i in range(5):
        pixels = random.integers(0, 90, (32, 56, 3), np.uint8)
        left, top = random.integers(2, 16, 2)
        right, bottom = left + 20, top + 14
        pixels[top:bottom, left:right] += 150
        Image.fromarray(pixels).save(folder / f"{i}.png")
        box = f"{left} {top} {right} {top} {right} {bottom} {left} {bottom} ship 0\n"
        (folder / f"{i}.txt").write_text(box)
    tiles = ["--tile-size", 32, "--overlap", 8, "--image-size", 32]
    return Case(
        train=["detect", folder, *tiles, "--augment", "reference", "--batch-size", 2],
        predict=[folder / "0.png"],
        output="results",
    )


def upright(folder):
    """The same scenes, whole, with YOLO's upright boxes and the default augmentation."""
    detect(folder)
    for path in folder.glob("*.txt"):
        left, top = map(int, path.read_text().split()[:2])
        path.write_text(f"0 {(left + 10) / 56} {(top + 7) / 32} {20 / 56} {14 / 32}\n")
    (folder / "classes.txt").write_text("ship\n")
    return Case(
        train=["detect", folder, "--image-size", 64, "--batch-size", 2],
        predict=[folder / "0.png"],
        output="boxes.csv",
    )


CASES = {"detect": detect}
MORE_CASES = {"detect-upright": upright}
