import pytest

from support.boxes import Box, isolate
from tacheck.native.jit.bounds import CheckedArena
from tacheck.native.jit.memory import I32, U32, Pool


@pytest.fixture(autouse=True)
def isolated(monkeypatch):
    isolate(monkeypatch)


@pytest.fixture
def new_box():
    owner = CheckedArena()  # of the pool; yielding keeps it alive
    arena = CheckedArena(owner.new(Pool, limit=1 << 30))
    yield lambda: arena.new(Box, cells=arena.zeros(4, I32), words=arena.zeros(4, U32))
