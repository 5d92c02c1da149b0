import pytest

from tests.history.support import History


@pytest.fixture
def history(project):
    return History(project)
