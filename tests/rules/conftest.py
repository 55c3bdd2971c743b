"""A test that asks for `task` runs once for each task, or for those that `only` names."""

import functools
import shutil
from types import SimpleNamespace

import pytest
from rules.cases import cases
from rules.tasks import ALL, make_tasks


def pytest_generate_tests(metafunc):
    chosen = [mark.args[0] for mark in metafunc.definition.iter_markers("parametrize")]
    if "task" in metafunc.fixturenames and not any("task" in names for names in chosen):
        metafunc.parametrize("task", ALL, indirect=True)


@pytest.fixture(scope="session")
def workshop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rules")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def tasks(workshop):
    return make_tasks(workshop)


@pytest.fixture
def task(request, tasks):
    return tasks[request.param]


@pytest.fixture
def here(tmp_path):
    """An empty folder. A ResNet's run takes 100 MB or more, so none is kept."""
    yield tmp_path
    shutil.rmtree(tmp_path)


@pytest.fixture(scope="session")
def usual_run_of(workshop):
    @functools.cache
    def make(task):
        """Twelve patients with two cases each, of whom the last is excluded."""
        columns = [{"patient": f"Quimby{i // 2:02}", "ward": "east"} for i in range(24)]
        columns[-1]["ward"] = columns[-2]["ward"] = "locked"
        folder = workshop / f"{task.name}-clinic"
        data = task.write(folder / "data", cases(24, "zebra", columns=columns))
        flags = ["--epochs", 3, "--test-fraction", 0.2, "--exclude", "ward=locked"]
        summary = task.train(data, folder / "run", *flags)
        model = folder / "run/best.safetensors"
        return SimpleNamespace(data=data, run=folder / "run", model=model, result=summary)

    return make


@pytest.fixture
def usual(task, usual_run_of):
    """A run with the default rules, which tests share and so must not change."""
    return usual_run_of(task)
