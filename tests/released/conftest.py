import json
import shutil

import pytest
from released.catalog import V1
from released.stored import restore


@pytest.fixture(scope="session")
def expected():
    return json.loads((V1 / "expected.json").read_text())


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The working folder, with the data. A restored ResNet run takes 200 MB, so none is kept."""
    restore(V1, tmp_path, "data")
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    shutil.rmtree(tmp_path)
