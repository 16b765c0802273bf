"""Checked code raises where other code would do something undefined."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.boxes import Box, compiled_in, fill
from tacheck.native.jit.bounds import BoundsError, CheckedArena
from tacheck.native.jit.lower import lower
from tacheck.native.jit.memory import HALTED, U16, Array, as_u64, call
from tacheck.native.jit.tiers import Kernel


def read_cell(box: Box, index: int) -> int:
    return box.cells[index]  # fails


def write_cell(box: Box, index: int) -> None:
    box.cells[index] = 1  # fails
    box.total = 1


def move_pointer(box: Box, offset: int) -> int:
    moved = box.cells + offset  # fails
    return moved[-1]


def read_wide(box: Box, index: int) -> int:
    return as_u64(box.words + index)[0]  # fails


def read_number(box: Box, index: int) -> int:
    fill(box, 3)
    return box.numbers[index]  # fails


def use_after_growth(box: Box, count: int) -> int:
    pair = box.pairs.extend(1)[0]
    box.pairs.extend(count)
    return pair.first  # fails


def follow_null(box: Box, really: int) -> int:
    return box.unset.second if really else 0  # fails


def divide(box: Box, by: int) -> int:
    return 10 % by  # fails


def shift(box: Box, by: int) -> int:
    return 10 >> by  # fails


def stride(box: Box, step: int) -> None:
    for index in range(0, 10, step):  # fails
        box.total += index


def through_an_address(box: Box, address: int) -> None:
    call(address, box, 4)
    box.total = 2


def wait(box: Box) -> None:
    box.flag = 1
    while box.flag:
        pass


def first_of(words: Array[U16], index: int) -> int:
    return words[index]


# Each with an argument that is just allowed, and one that is not
FAILURES = [
    (read_cell, 3, 4), (read_cell, 0, -1), (read_cell, 0, 1 << 62), (write_cell, 3, 4), (move_pointer, 4, 5),
    (read_wide, 2, 3), (read_number, 2, 3), (read_number, 0, -1), (use_after_growth, 1, 1000), (follow_null, 0, 1),
    (divide, 1, 0), (shift, 0, -1), (stride, -1, 0),
]  # fmt: skip
ENTRIES = [*(row[0] for row in FAILURES), fill, through_an_address, wait, first_of]


@pytest.fixture(scope="module", params=["checked", "checked and optimised"])
def checked(request):
    return compiled_in(request.param, ENTRIES)


def marked_line(function):
    with open(__file__) as file:
        return next(n for n, line in enumerate(file, 1) if n > function.__code__.co_firstlineno and "# fails" in line)


@pytest.mark.parametrize(("function", "good", "bad"), FAILURES)
def test_checked_code_names_the_line_that_goes_wrong(function, good, bad, checked, new_box):
    box = new_box()
    with pytest.raises(BoundsError) as failure:
        checked[function](box, bad)
    assert str(failure.value).startswith(f"{__file__}:{marked_line(function)}: ") and box.total == 0
    assert checked[function](new_box(), good) != HALTED


def test_a_failure_ends_a_call_through_an_address(checked, new_box):
    box = new_box()
    with pytest.raises(BoundsError, match="index 4"):
        checked[through_an_address](box, checked.address("write_cell"))
    assert box.total == 0


def test_a_failure_ends_a_thread_that_waits(checked, new_box):
    box = new_box()
    with ThreadPoolExecutor(1) as pool:
        waiter = pool.submit(checked[wait], box)
        try:
            while not box.flag and not waiter.done():
                pass
            with pytest.raises(BoundsError):
                checked[read_cell](box, 4)
            assert waiter.exception(timeout=10).line == marked_line(read_cell)
        finally:
            box.flag = 0


def test_checked_buffers_grow_on_several_threads(checked, new_box):
    boxes = [new_box() for _ in range(8)]
    with ThreadPoolExecutor(4) as pool:
        assert not any(pool.map(checked[fill], boxes, [20_000] * 8))
    assert all(list(box.numbers) == list(range(20_000)) for box in boxes)


def test_an_array_dies_with_its_arena(checked):
    arena = CheckedArena()
    words = arena.numbers([7], U16)
    assert checked[first_of](words, 0) == 7
    del arena
    with pytest.raises(BoundsError):
        checked[first_of](words, 0)


def test_unchecked_code_has_no_trace_of_the_checks():
    assert "@checked." in lower(ENTRIES, checked=True) and "@checked." not in lower(ENTRIES)


def test_checked_and_unchecked_kernels_are_cached_apart(new_box):
    Kernel("test", [read_cell], [])
    with pytest.raises(BoundsError):
        Kernel("test", [read_cell], [], checked=True)[read_cell](new_box(), 4)


@pytest.mark.parametrize(("switch", "printed"), [("1", "7 BoundsError True"), ("0", "7 0 False")])
def test_a_switch_checks_the_whole_process(switch, printed, tmp_path):
    (tmp_path / "script.py").write_text("""
import sys
from tacheck.native.jit import tiers
from tacheck.native.jit.memory import Arena, Array
def item(numbers: Array[int], index: int) -> int: return numbers[index]
tiers.read_cached = tiers.write_cached = lambda *_: None
arena, kernel = Arena(), tiers.Kernel("test", [item], [])
for index in (1, 2):
    try: print(kernel[item](arena.numbers([6, 7]), index))
    except Exception as error: print(type(error).__name__)
print("tacheck.native.jit.bounds" in sys.modules)""")
    environment = os.environ | {"TACHECK_CHECK_BOUNDS": switch}
    output = subprocess.check_output([sys.executable, tmp_path / "script.py"], env=environment, text=True)
    assert output.split() == printed.split()
