"""A node takes its own fields, and no others."""

import pytest

from tacheck.base.record import Record


class Pair(Record):
    left: int
    right: int


class Named(Pair):
    name: str = "none"


def test_fields_are_given_by_position_or_by_name():
    nodes = [Named(1, 2), Named(1, right=2), Named(right=2, name="x", left=1), Named(0, 2, "y").but(left=1)]
    assert [(node.left, node.right, node.name) for node in nodes] == [(1, 2, n) for n in ("none", "none", "x", "y")]


@pytest.mark.parametrize(
    "make",
    [
        lambda: Named(1),
        lambda: Named(1, name="x"),
        lambda: Named(1, 2, "x", 4),
        lambda: Named(1, 2, nmae="x"),
        lambda: Named(1, 2, left=3),
        lambda: Named(1, 2).but(nmae="x"),
    ],
    ids=["missing", "missing beside a name", "surplus", "misspelt", "twice", "misspelt in a copy"],
)
def test_wrong_fields_are_refused(make):
    with pytest.raises(TypeError, match="Named has the fields"):
        make()
