from support.classify_data import write_noise, write_table
from support.study_data import write_backbone, write_study
from support.suite import Case


def images_with_a_table(folder):
    rows = [
        [
            write_noise(folder / "images" / f"{i}.png", i, level=110 + 30 * (i % 2)).name,
            i % 2,
            i % 7,
        ]
        for i in range(20)
    ]
    table = write_table(folder / "labels.csv", ["image_name", "label", "age"], rows)
    randomness = ["--augment", "reference", "--dropout", 0.1, "--mixup", 0.4, "--ratio", "1=1.5"]
    return Case(
        train=["classify", table, "--feature-column", "age", "--batch-size", 8, *randomness],
        predict=[table],
        output="predictions.csv",
    )


def fine_tuned_for_a_number(folder):
    table = write_study(folder / "images", 24)
    start = ["--init", write_backbone(folder / "backbone.safetensors"), "--method", "fine-tune"]
    return Case(
        train=["classify", table, "--label-column", "age", *start, "--batch-size", 8],
        predict=[table],
        output="predictions.csv",
    )


CASES = {"classify": images_with_a_table}
MORE_CASES = {"classify-number": fine_tuned_for_a_number}
