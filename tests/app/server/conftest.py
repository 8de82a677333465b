import pytest
from server_support import served

from kcmc.app import Bot


@pytest.fixture(scope="module")
def bot(demo_run):
    with Bot.load(demo_run) as loaded:
        yield loaded


@pytest.fixture(scope="module")
def url(bot):
    with served(bot) as address:
        yield address
