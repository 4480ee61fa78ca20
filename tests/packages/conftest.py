import pytest

from tests.support.packages import Shelf


@pytest.fixture
def shelf(tmp_path, monkeypatch):
    monkeypatch.delenv("HOOKLINE_REGISTRY", raising=False)
    monkeypatch.chdir(tmp_path)
    return Shelf(tmp_path)
