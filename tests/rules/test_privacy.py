"""Fovea removes only its own files, and what is meant to be shared names nobody."""

import h5py
from rules.cases import cases
from rules.earlier import copy_run, ruined, untouched
from rules.tasks import only
from safetensors import safe_open
from support.program import run


def test_overwrite_removes_only_what_fovea_wrote(task, here, usual):
    folder = copy_run(usual.run, here / "run")
    own = [folder / "notes.txt", folder / "plots/figure-2.svg", folder / "paper/draft.txt"]
    for file in own:
        file.parent.mkdir(exist_ok=True)
        file.write_text("mine")
    trained = task.train(usual.data, folder, "--overwrite")
    assert (trained["steps"], trained["resumed_from"]) == (1, 0)
    assert len((folder / "history.csv").read_text().splitlines()) == 2
    assert [file.read_text() for file in own] == ["mine"] * 3


def test_overwrite_waits_until_the_new_run_has_taken_a_step(task, here, usual):
    folder = copy_run(usual.run, here / "run")
    start = ruined(usual.model, here / "ruined.safetensors")
    line = task.training(usual.data, "--init", start, "--keep-leaks", "--max-skipped", 1)
    with untouched(folder):
        assert "not finite" in run("train", *line, "--out", folder, "--overwrite", status=1).stderr


@only("segment", "superres", "denoise", "detect")
def test_overwriting_a_folder_of_predictions_keeps_other_files(task, here, usual):
    task.predict(usual.model, usual.data, here / "out")
    own = [here / "out/notes.txt", here / "out/figure.png"]
    for file in own:
        file.write_text("mine")
    task.predict(usual.model, usual.data, here / "out", "--overwrite")
    assert [file.read_text() for file in own] == ["mine"] * 2


def metadata_of(model):
    with safe_open(model, "numpy") as file:
        return str(file.metadata()).lower()


def test_a_model_file_holds_no_path_name_patient_or_excluded_value(usual, workshop):
    for model in usual.run.glob("*.safetensors"):
        text = metadata_of(model)
        assert "fovea.trained_on" in text
        for secret in workshop.name, "clinic", "table.csv", "zebra", "slice0", "quimby", "locked":
            assert secret not in text, model


@only("classify")
def test_a_model_file_holds_no_table_text_that_fewer_than_five_patients_have(task, here):
    # Eight rows, but of only four patients.
    notes = ["lighthouse keeper"] * 8 + ["teacher"] * 12
    columns = [{"patient": f"Quimby{i // 2}", "job": note} for i, note in enumerate(notes)]
    data = task.write(here / "data", cases(20, columns=columns))
    flags = ["--feature-column", "job", "--val-fraction", 0, "--exclude", "patient=Quimby9"]
    task.train(data, here / "run", *flags)
    text = metadata_of(here / "run/best.safetensors")
    assert "teacher" in text and "lighthouse" not in text and "quimby" not in text


@only("series")
def test_a_feature_file_has_relative_names_and_numbers_for_patients_and_series(task, here):
    headers = [{"PatientID": f"Quimby{i}", "SeriesInstanceUID": f"2.25.98765{i}"} for i in range(3)]
    (features,) = task.write(here / "data", cases(3, header=headers)).inputs
    with h5py.File(features) as file:
        texts = {name: str(file[name][()]) for name in file if file[name].dtype.kind in "OS"}
        patients, series = file["patient"][:], file["series"][:]
    assert "case00x" in texts["image"]
    for secret in here.parent.name, "Quimby", "2.25.98765":
        assert secret not in str(texts)
    # A hash of an id could be matched against a list of ids.
    assert all(len({int(x) for x in column} & {0, 1, 2, 3}) == 3 for column in (patients, series))


def test_a_report_holds_no_absolute_path_and_an_anonymous_one_no_name(here, usual, workshop):
    page = (usual.run / "report.html").read_text()
    assert str(workshop.parent) not in page
    assert "data:image/" in page or "made no mistake" in page
    run("report", usual.run, "--anonymous", "--out", here / "shared.html")
    page = (here / "shared.html").read_text().lower()
    for secret in workshop.name, "zebra", "quimby", "locked", "data:image/png", "data:image/jpeg":
        assert secret not in page
