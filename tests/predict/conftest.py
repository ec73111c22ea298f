import pytest

from course_utils import settings


@pytest.fixture(autouse=True)
def recorded(tmp_path, monkeypatch):
    """A learner's empty folder, with the H100's recording shown."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(settings.RECORDED, "1")
    monkeypatch.setenv(settings.GPU, "")
