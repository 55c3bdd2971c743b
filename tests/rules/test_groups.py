"""A patient, a source and duplicates each stay on one side of a split."""

import numpy as np
import pytest
from rules.cases import cases, copy, findings, seeded, subsets
from rules.tasks import IMAGES, only

# Four patients with three cases each.
PATIENTS = [i // 3 for i in range(12)]


def in_column(header):
    return {"columns": [{header: f"A{patient}"} for patient in PATIENTS]}


def in_names(start):
    return {"name": [f"{start}{patient}_{'abc'[i % 3]}" for i, patient in enumerate(PATIENTS)]}


def assert_apart(run, patient_of):
    sides = {}
    for name, subset in subsets(run).items():
        sides.setdefault(patient_of[name], []).append(subset)
    assert all(len(set(found)) == 1 < len(found) for found in sides.values()), sides
    assert {found[0] for found in sides.values()} >= {"train", "val"}


def test_a_patient_stays_on_one_side(usual):
    assert_apart(usual.run, {case.name: case.columns["patient"] for case in usual.data.cases})
    assert "'patient'" in usual.result["grouped_by"]


@only("series", *IMAGES)
def test_a_dicom_patient_stays_on_one_side(task, here):
    scans = cases(12, header=[{"PatientID": f"A{patient}"} for patient in PATIENTS])
    trained = task.train(task.write(here / "data", scans), here / "run")
    assert_apart(here / "run", {case.name: case.header["PatientID"] for case in scans})
    assert "patient" in trained["grouped_by"]


@pytest.mark.parametrize(
    ("fields", "flags", "told"),
    [
        (in_column("donated by"), ["--group-column", "donated by"], "donated by"),
        (in_column("MRN"), [], "MRN"),
        (in_names("mouse"), ["--group-pattern", r"mouse(\d+)"], "--group-pattern"),
        (in_names("patient0001"), [], "path"),
        (in_names("sub-0"), [], "path"),
    ],
    ids=["named column", "usual header", "pattern", "patient in path", "sub in path"],
)
def test_the_patient_is_found_and_its_source_is_named(task, here, fields, flags, told):
    checked = task.check(task.write(here / "data", cases(12, **fields)), *flags)
    assert (checked["samples"], checked["groups"]) == (12, 4)
    assert (checked["split"]["train"], checked["split"]["val"]) == (9, 3)
    # A feature file has the patients of the paths as numbers.
    assert ("patients" if (task.name, told) == ("series", "path") else told) in checked[
        "grouped_by"
    ]


def test_no_groups_turns_the_guess_off(task, here):
    checked = task.check(
        task.write(here / "data", cases(12, **in_column("subject"))), "--no-groups"
    )
    assert checked["groups"] == 12 and "grouped_by" not in checked


def test_a_placeholder_that_all_share_is_no_patient(task, here):
    anonymous = cases(12, columns={"patient": "ANON"}, header={"PatientID": "ANON"})
    assert task.check(task.write(here / "data", anonymous))["groups"] == 12


def test_blank_cells_in_the_group_column_are_an_error_that_names_the_rows(task, here):
    columns = [{"patient": "" if i in (1, 4) else f"A{i // 3}"} for i in range(12)]
    data = task.write(here / "data", cases(12, columns=columns))
    message = task.objection(data)
    assert "table.csv:3" in message and "table.csv:6" in message and "table.csv:4" not in message


def test_an_unused_column_of_ids_that_cross_the_split_is_a_finding(task, here):
    columns = [{"exam_id": f"E{i % 4}", "sex": "fm"[i // 3 % 2]} for i in range(12)]
    listed = cases(12, columns=columns, subset=["train"] * 9 + ["val"] * 3)
    (finding,) = findings(task.check(task.write(here / "data", listed, "column")), "split_leak")
    assert "exam_id" in finding["message"]


@only("series", "detect", "diffusion")
def test_the_parts_of_one_scan_scene_or_condition_are_a_group(task, here):
    tiles = [f"scene{scene}__1__{24 * (i % 3)}___0" for i, scene in enumerate(PATIENTS)]
    names = {"name": tiles} if task.name == "detect" else {}
    parts = cases(12, source=[f"source{source}" for source in PATIENTS], **names)
    assert task.check(task.write(here / "data", parts))["groups"] == 4


def test_copies_are_a_group(task, here):
    originals = cases(10)
    checked = task.check(task.write(here / "data", [*originals, copy(originals[0], "again")]))
    assert (checked["samples"], checked["groups"]) == (11, 10)
    assert [len(finding["files"]) for finding in findings(checked, "duplicate")] == [2]


@only(*IMAGES, "diffusion")
def test_mirrored_and_turned_copies_are_a_group(task, here):
    originals = cases(10)
    changes = {"mirrored": np.fliplr, "turned": np.rot90, "transposed": np.transpose}
    copies = [copy(originals[i], name, change=changes[name]) for i, name in enumerate(changes)]
    checked = task.check(task.write(here / "data", originals + copies))
    assert (checked["samples"], checked["groups"]) == (13, 10)


@only(*IMAGES)
def test_blank_images_match_nothing(task, here):
    blank = cases(4, "blank", label=0, change=np.zeros_like)
    assert task.check(task.write(here / "data", cases(8) + blank))["groups"] == 12


@only(*IMAGES)
def test_a_near_copy_is_found_among_images_that_all_look_alike(task, here):
    anatomy = seeded("anatomy").uniform(40, 200, (4, 4)).repeat(8, 0).repeat(8, 1)

    def alike(pixels):
        return (anatomy + pixels / 5).astype(np.uint8)

    def retouched(pixels):
        return alike(pixels) + np.eye(32, dtype=np.uint8)

    originals = cases(16, change=alike)
    assert np.corrcoef([case.pixels(32).ravel() for case in originals]).min() > 0.98
    near = copy(originals[0], "near", change=retouched)
    checked = task.check(task.write(here / "data", [*originals, near]))
    assert (checked["samples"], checked["groups"]) == (17, 16)


@only("classify")
def test_a_turned_match_with_another_label_is_only_a_finding(task, here):
    originals = cases(10)
    nine = copy(originals[0], "nine", change=lambda pixels: np.rot90(pixels, 2), contrary=True)
    checked = task.check(task.write(here / "data", [*originals, nine]))
    assert checked["groups"] == 11
    assert [len(finding["files"]) for finding in findings(checked, "label_conflict")] == [2]
