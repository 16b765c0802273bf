"""The short cuts of a model's machine code give the interpreter's values and failures, in both tiers."""

import pytest

import tacheck
from tacheck.verify.engines import program

DECLARATIONS = """
typedef struct { int[0,9] v[3]; bool on; } box; box p = {{1, 2, 3}, true}, q;
int[0,9] a[3] = {4, 0, 7}; int[0,5] small[3]; bool flags[3]; int[-9,9] minus = -7; int[-3,3] three = 3;
int32_t out, big[3] = {2147483647, 1, -5}; int[0,2000000000] high[2] = {2000000000, 2000000000};
int first(box b) { b.v[0]++; return b.v[0]; }
int fresh() { int total; for (i : int[0,2]) { int z[3]; total += z[0]; z[0] = 5; } return total; }
void twice() { for (i : int[0,2]) { a[i] = 7; a[i] = i == 1 ? 0 : 7; } }
"""


@pytest.fixture(params=["0", "1"], ids=["plain", "optimised"], autouse=True)
def tier(request, monkeypatch):
    monkeypatch.setenv("TACHECK_OPTIMISE", request.param)
    monkeypatch.setattr(program, "_compiled", program.Tiered.of)


def value_after(update, guard="true"):
    edge = f"s -> t {{ guard {guard}; assign {update}; }}"
    model = tacheck.loads(f"{DECLARATIONS} process P() {{ state s, t; init s; trans {edge}; }} system P;")
    return model.check("sup{P.t}: out").values[0].value


@pytest.mark.parametrize(
    ("update", "expected"),
    [
        ("out = first(p) * 10 + p.v[0]", 21),
        ("q = p, q = q, out = q.v[2] + q.on", 4),
        ("flags = a, out = flags[0] + flags[1] + flags[2]", 2),
        ("out = fresh()", 0),
        ("twice(), out = a[0] * 100 + a[1] * 10 + a[2]", 707),
        ("out = minus % three", -1),
        ("out = a[a[2] % three] + a[2] % -three", 1),
        ("out = sum (i : int[0,2]) a[i] - 5", -4),
        ("out = sum (i : int[0,2]) big[i]", 2**31 - 5),
        ("out = sum (i : int[0,1]) high[i]", 4_000_000_000 - 2**32),
        ("out = (high[0] + high[1]) / 2 < 0", 1),
        ("out = abs(-big[0] - 1)", -(2**31)),
    ],
)
def test_values(update, expected):
    assert value_after(update) == expected


@pytest.mark.parametrize(
    "update",
    [
        "small = a",
        "out = a[minus % three]",
        "out = a[a[2] / -three]",
        "out = a[a[2] % 4]",
        "high[0] = sum (i : int[0,1]) high[i]",
        "small[0] = sum (i : int[0,2]) a[i] % 5",
    ],
)
def test_failures(update):
    with pytest.raises(tacheck.RunError):
        value_after(update)


def test_a_guard_too_long_to_optimise():
    assert value_after("out = 1", " && ".join(f"out != {n}" for n in range(1, 1500))) == 1
