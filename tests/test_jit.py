"""The translator against Python itself: what it accepts must run alike, and the rest must be refused."""

import ctypes
import errno
import importlib.util
import itertools
import os
import random
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from math import inf, log, nan, pow, sin, sqrt

import llvmlite.binding
import pytest

from tacheck.errors import UnsupportedError
from tacheck.jit import buffers, llvm, tiers
from tacheck.jit.bounds import BoundsError, CheckedArena
from tacheck.jit.lower import lower
from tacheck.jit.memory import (
    HALTED,
    I32,
    U16,
    U32,
    Array,
    Buffer,
    Halt,
    Pool,
    Shared,
    Storage,
    Struct,
    add_atomically,
    as_u16,
    as_u64,
    call,
    item_bytes,
    prefetch,
    signed,
)
from tacheck.jit.subset import SubsetError
from tacheck.jit.tiers import Kernel, Tiered

LEAST, MOST = -(2**63), 2**63 - 1
BACKWARD = -3
HALF = 0.5


class Pair(Struct):
    first: int
    second: int


class Box(Struct):
    total: int
    flag: Shared
    cells: Array[I32]
    words: Array[U32]
    unset: Pair
    numbers: Buffer[int]
    pairs: Buffer[Pair]
    log: Buffer[int]


# Functions that must do the same in Python and compiled: first those for any numbers, then those for small ones.


def operators(box: Box, a: int, b: int) -> None:
    box.log.append(a + b - a * b)
    box.log.append((a & b) ^ (~a | -b))
    box.log.append(min(a, b, 3) + max(a, b) + abs(a))
    box.log.append((a < b) + 2 * (a <= b) + 4 * (a == b) + 8 * (a != b) + 16 * (0 < a >= b) + 32 * (not a > b))


def division(box: Box, a: int, b: int) -> None:
    if b:
        box.log.append(a // b)
        box.log.append(a % b)
    box.log.append(a // 8 + 100 * (a % 8) + a // 1 + a % 1)
    box.log.append(a // 7 + 100 * (a % 7))
    box.log.append(a // -4 + 100 * (a % -4))
    box.log.append(a // -1 + -7 // 2 + -7 % 2)


def shifts(box: Box, a: int, b: int) -> None:
    box.log.append(a << (b & 127))
    box.log.append(a >> (b & 127))
    box.log.append((a << 64) + (a >> 64) + (a << 63) + (a >> 63) + (1 << 64) - 1)


def long_ranges(box: Box, a: int, b: int) -> int:
    for index in range(a, b, MOST // 2):
        box.log.append(index)
    for index in range(a, b, LEAST):
        box.log.append(index)
    for index in range(a, b, (b >> 1) - (a >> 1) or 1 << 62):
        box.log.append(index)
    return box.log.count


def _noted(box: Box, value: int) -> int:
    box.log.append(value)
    return value


def logic(box: Box, a: int, b: int) -> int:
    box.log.append(_noted(box, a) and _noted(box, b))
    box.log.append(_noted(box, a) or _noted(box, b) or 7)
    box.log.append((a > 0 and b) or a)
    box.log.append(_noted(box, a) < _noted(box, b) < _noted(box, 5))
    return _noted(box, a) if a & 1 else _noted(box, b) if b & 1 else 9


def _halt_if_odd(value: int) -> int:
    if value & 1:
        raise Halt
    return value


def the_number_halted_is_not_a_halt(box: Box, a: int, b: int) -> int:
    try:
        box.log.append(_halt_if_odd(a))
    except Halt:
        box.log.append(_halt_if_odd(b) ^ 1)
    return 1


def ranges(box: Box, a: int, b: int) -> None:
    for index in range(a):
        box.log.append(index)
        index += 5
    for index in range(a, b, -1):
        box.log.append(index)
    for index in range(a, b, BACKWARD):
        box.log.append(index)
    for index in range(a, b, 2):
        box.log.append(index)
    for index in range(-a, a, b or 1):
        a, b = a + 1, 0
        box.log.append(index)


def loops(box: Box, a: int, b: int) -> int:
    while True:
        a += 1
        if a % 3 == 0:
            continue
        for index in range(b):
            try:
                if _halt_if_odd(index) > 5:
                    break
            except Halt:
                continue
            box.log.append(index)
        if a > b:
            last = a
            break
    return last


def _ping(box: Box, n: int) -> None:
    if n > 0:
        _pong(box, n - 1)
    box.log.append(n)
    if n == 3:
        raise Halt


def _pong(box: Box, n: int) -> None:
    _ping(box, n)
    box.total += 1


def mutual_recursion(box: Box, a: int, b: int) -> int:
    try:
        _ping(box, a)
    except Halt:
        _pong(box, b)
    return box.total


def _meddle(box: Box, value: int) -> int:
    box.total, box.numbers[0] = 1000, 2000
    box.numbers.extend(300)
    return value


def order_of_evaluation(box: Box, a: int, b: int) -> int:
    box.numbers.append(a)
    box.total += _meddle(box, b)
    box.log.append(box.total)
    box.numbers[0] = a
    box.numbers[_noted(box, 0)] -= _meddle(box, b)
    box.cells[_noted(box, 1)] = _noted(box, a)
    a, box.cells[a] = b & 3, a
    return box.numbers[0]


def a_buffer_changes_under_a_loop(box: Box, a: int, b: int) -> None:
    for index in range(a):
        box.numbers.append(index)
    for number in box.numbers:
        box.log.append(number)
        if number < b:
            box.numbers.append(number + 5)
        elif number % 4 == 0:
            box.numbers.count -= 1


def _larger(one: Pair, other: Pair) -> Pair:
    return one if one.first > other.first else other


def pointers(box: Box, a: int, b: int) -> int:
    for index in range(3):
        pair = box.pairs.extend(1)[0]
        pair.first, pair.second = a * index, b + index
    for pair in box.pairs:
        box.total += _larger(pair, box.pairs[1]).second
    rest = box.cells + 1
    rest += 1
    rest[-1], rest[1] = a, b
    return box.cells[1] * box.cells[3]


def _locals_named_like_labels(b1: int, b2: int, b3: int, b4: int, entry: int) -> int:
    return (b1 if entry else b2) + b3 + b4 + b1 + b2


def names(box: Box, a: int, b: int) -> int:
    max = _locals_named_like_labels(a, b, 10, 100, a & 1)
    return max + 1


FOR_ANY = [operators, division, shifts, long_ranges, logic, the_number_halted_is_not_a_halt]
FOR_SMALL = [ranges, loops, mutual_recursion, order_of_evaluation, a_buffer_changes_under_a_loop, pointers, names]


# Functions on floats, which they find in `given`


class Floats(Struct):
    given: Array[float]
    total: float
    log: Buffer[float]


def float_operators(floats: Floats) -> None:
    a, b = floats.given[0], floats.given[1]
    floats.log.append(a + b - a * b)
    floats.log.append(-a)
    floats.log.append(abs(a))
    floats.log.append(min(a, b))
    floats.log.append(max(a, b, -HALF))
    floats.log.append(a if a > 0.0 else b)
    floats.log.append(float((a < b) + 2 * (a <= b) + 4 * (a == b) + 8 * (a != b)))
    floats.log.append(float((0 < a >= b) + 2 * (not a > b)))
    floats.total += a
    if b != 0.0:
        floats.total /= b


def floats_and_integers(floats: Floats) -> None:
    a = floats.given[0]
    if abs(a) < 1e15:
        whole = int(a)
        floats.log.append(whole / 4 + 3 * a - whole)
        floats.log.append(float(whole // 2))


def float_functions(floats: Floats) -> None:
    a, b = floats.given[0], floats.given[1]
    if 0.0 < a < 100 and abs(b) < 1:
        floats.log.append(sqrt(a) + log(a) * sin(b))
        floats.log.append(pow(a, b) + pow(a, 2))


def _unless_large(a: float) -> float:
    if a > 5.0:
        raise Halt
    return a


def minus_zero_is_not_a_halt(floats: Floats) -> None:
    """Its bits are those of HALTED."""
    floats.log.append(_unless_large(floats.given[0]))
    floats.total = 1.0


FOR_FLOATS = [float_operators, floats_and_integers, float_functions, minus_zero_is_not_a_halt]


# Functions that only run compiled


def narrow_stores(box: Box, value: int) -> int:
    box.cells[0], box.words[1] = value, value
    as_u16(box.words + 2)[0] = value
    prefetch(box.words + 1_000_000)
    return add_atomically(box.flag, box.cells[0]) + as_u64(box.words + 1)[0]


def fill(box: Box, count: int) -> None:
    for index in range(count):
        box.numbers.append(index)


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
ENTRIES = [
    *FOR_ANY, *FOR_SMALL, *(row[0] for row in FAILURES), narrow_stores, fill, through_an_address, wait, first_of,
    buffers.release, *FOR_FLOATS,
]  # fmt: skip
MODES = {
    "unoptimised": {},
    "optimised": {"optimised": True},
    "checked": {"checked": True},
    "checked and optimised": {"checked": True, "optimised": True},
}


def isolate(patch):
    """From the switches of the test run, and from the user's cache."""
    cached = {}
    patch.setattr(tiers, "read_cached", cached.get)
    patch.setattr(tiers, "write_cached", cached.__setitem__)
    patch.setattr(tiers, "_CHECKS_BOUNDS", False)
    patch.delenv("TACHECK_OPTIMISE", raising=False)
    patch.delenv("TACHECK_DUMP_IR", raising=False)


@pytest.fixture(autouse=True)
def isolated(monkeypatch):
    isolate(monkeypatch)


@pytest.fixture(scope="module")
def kernels():
    made = {}
    for mode, options in MODES.items():
        with pytest.MonkeyPatch.context() as patch:
            isolate(patch)
            made[mode] = Kernel("test", ENTRIES, [], **options)
    return made


@pytest.fixture(params=["checked", "checked and optimised"])
def checked(request, kernels):
    return kernels[request.param]


@pytest.fixture
def new_box():
    owner = CheckedArena()  # of the pool; yielding keeps it alive
    arena = CheckedArena(owner.new(Pool, limit=1 << 30))
    yield lambda: arena.new(Box, cells=arena.zeros(4, I32), words=arena.zeros(4, U32))


@pytest.fixture
def plain_buffers(monkeypatch):
    """Buffers in Python, which behave like lists."""
    arena = CheckedArena()

    def extend(buffer, count):
        storage = Storage(buffer.address)
        storage.data = storage.data or arena.zeros(1000 * item_bytes(buffer._item) // 8).address
        storage.count += count
        assert storage.count <= 1000
        return buffer.data + (storage.count - count)

    def append(buffer, value):
        buffer.extend(1)[0] = value if isinstance(value, float) else signed(value)

    def items(buffer):
        return (buffer[index] for index in itertools.takewhile(lambda n: n < buffer.count, itertools.count()))

    for name, method in {"extend": extend, "append": append, "__iter__": items}.items():
        monkeypatch.setattr(Buffer, name, method)


def outcome(function, box, *arguments):
    try:
        result = function(box, *arguments) or 0
    except Halt:
        result = HALTED
    return signed(result), box.total, box.cells.first(4), box.log.data.first(box.log.count)


@pytest.mark.parametrize("function", FOR_ANY + FOR_SMALL, ids=lambda function: function.__name__)
def test_compiled_code_does_what_python_does(function, kernels, new_box, plain_buffers):
    rng = random.Random(function.__name__)
    inputs = [(rng.randint(-12, 12), rng.randint(-12, 12)) for _ in range(40)]
    if function in FOR_ANY:
        inputs += itertools.product([LEAST, LEAST + 1, -1, 0, 1, 64, MOST], repeat=2)
        inputs += [(rng.randint(LEAST, MOST), rng.randint(LEAST, MOST) >> rng.randrange(64)) for _ in range(20)]
    for a, b in inputs:
        expected = outcome(function, new_box(), a, b)
        for mode, kernel in kernels.items():
            assert outcome(kernel[function], new_box(), a, b) == expected, (mode, a, b)


@pytest.mark.parametrize("function", FOR_FLOATS, ids=lambda function: function.__name__)
def test_compiled_floats_are_pythons_to_the_last_bit(function, kernels, plain_buffers):
    owner, rng = CheckedArena(), random.Random(function.__name__)
    arena = CheckedArena(owner.new(Pool, limit=1 << 30))

    def logged(code, given):
        floats = arena.new(Floats, given=arena.numbers(given, float), total=0.25)
        try:
            result = code(floats) or 0
        except Halt:
            result = HALTED
        return result, repr([floats.total, *floats.log.data.first(floats.log.count)])

    inputs = [(rng.uniform(-9, 9), rng.uniform(-1, 1)) for _ in range(30)]
    for given in [*inputs, *itertools.product([0.0, -0.0, 5e-324, -2.5, 1e308, inf, -inf, nan], repeat=2)]:
        expected = logged(function, given)
        for mode, kernel in kernels.items():
            assert logged(kernel[function], given) == expected, (mode, given)


@pytest.mark.parametrize("mode", MODES)
def test_a_narrow_item_keeps_the_low_bits(mode, kernels, new_box):
    box = new_box()
    assert kernels[mode][narrow_stores](box, 0x7_FFFF_FFFE) == 0xFFFE_FFFF_FFFE
    assert (box.flag, box.words.first(4)) == (-2, [0, 0xFFFF_FFFE, 0xFFFE, 0])


@pytest.mark.parametrize("mode", MODES)
def test_a_buffer_grows_until_its_pool_is_used_up(mode, kernels, new_box):
    box = new_box()
    storage = Storage(box.numbers.address)
    storage.pool.limit = 50_000
    assert kernels[mode][fill](box, 10_000) == HALTED
    assert storage.pool.full and box.numbers.count > 4000 and list(box.numbers) == list(range(box.numbers.count))
    kernels[mode][buffers.release](storage, 8)
    assert storage.pool.used == 0


# What is refused

PRELUDE = """
from functools import cache, wraps
from tacheck.jit.memory import *
class P(Struct):
    n: int
    small: I32
    preset: int = 3
    numbers: Buffer[int]
class Q(Struct):
    n: int
class R(Struct):
    qs: Array[Q]
    more: Buffer[Q]
TEXT, HUGE, ZERO = "text", 1 << 64, 0
def one(n: int) -> int: return n
def nothing(q: Q) -> None: pass
def same(function): return function
def wrapped(function): return wraps(function)(lambda n: 0)
"""
# The body of a function, or a module that defines `f`. The line that is at fault is marked, unless there is only one.
REFUSED = [
    ("for i in range(n):  #!\n  pass\nelse:\n  pass", "only `if`"),
    ("while n:  #!\n  pass\nelse:\n  pass", "only `if`"),
    ("try:  #!\n  pass\nexcept Halt:\n  pass\nelse:\n  pass", "only `if`"),
    ("try:  #!\n  pass\nexcept Halt:\n  pass\nfinally:\n  pass", "one `except Halt`"),
    ("try:  #!\n  pass\nfinally:\n  pass", "one `except Halt`"),
    ("try:  #!\n  pass\nexcept ValueError:\n  pass", "one `except Halt`"),
    ("try:  #!\n  pass\nexcept:\n  pass", "one `except Halt`"),
    ("try:  #!\n  pass\nexcept Halt as e:\n  pass", "one `except Halt`"),
    ("try:  #!\n  pass\nexcept Halt:\n  pass\nexcept Halt:\n  pass", "one `except Halt`"),
    ("try:  #!\n  pass\nexcept* Halt:\n  pass", "TryStar"),
    ("raise ValueError", "`raise Halt`"),
    ("raise", "`raise Halt`"),
    ("raise Halt(one(n))", "`raise Halt`"),
    ("raise Halt from None", "`raise Halt`"),
    ("Halt = 1\nraise Halt  #!", "`raise Halt`"),
    ("assert n", "Assert"),
    ("del n", "Delete"),
    ("global ZERO", "Global"),
    ("import os", "Import"),
    ("with p: pass", "With"),
    ("match n:  #!\n  case 1: pass", "Match"),
    ("x: int = 1", "AnnAssign"),
    ("pass\ndef g(): pass  #!", "FunctionDef"),
    ("yield n", "Yield"),
    ("x = y = 1", "chained"),
    ("x, y = 1, 2, 3", "Tuple"),
    ("x, y = n", "Tuple"),
    ("x, *y = 1, 2", "Starred"),
    ("x = [1]", "List"),
    ("x = (y := 1)", "NamedExpr"),
    ("x = lambda: 1", "Lambda"),
    ("x = a[1:2]", "Slice"),
    ("x = n / 2 // 2", "expected int"),
    ("n **= 2", "Pow"),
    ("x = +n", "UAdd"),
    ("x = n is n", "Is"),
    ("x = n in a", "In"),
    ("x = 1j", "not an integer"),
    ("n = 1.5", "expected int"),
    ("x = 1.5\nx = n  #!", "expected float"),
    ("x = a[0.5]", "expected int"),
    ("x = 1.5 % 2", "expected int"),
    ("x = min(n, 1.5)", "expected int"),
    ("x = n if n else 1.5", "expected int"),
    ("if 1.5: pass", "expected int"),
    ("def f(n: int) -> float: return n", "expected float"),
    ("x = None", "not an integer"),
    ("x = TEXT", "not an integer"),
    ("x = HUGE", "not an integer"),
    ("x = one", "not an integer"),
    ("x = undefined", "not an integer"),
    ("x = n // ZERO", "division by 0"),
    ("x = n << -1", "shift by -1"),
    ("for i in range(0, n, ZERO): pass", "step of a range is 0"),
    ("for i in range(): pass", "one to three"),
    ("for i in range(0, n, step=2): pass", "positional"),
    ("for i in a: pass", "a range or a Buffer"),
    ("x = range(n)", "no call"),
    ("if n:\n  x = 1\nn = x  #!", "before it is assigned"),
    ("for i in range(n):\n  pass\nn = i  #!", "before it is assigned"),
    ("while n:\n  x = 1\nn = x  #!", "before it is assigned"),
    ("while True:\n  if n: break\n  x = 1\nn = x  #!", "before it is assigned"),
    ("try:\n  x = one(n)\nexcept Halt:\n  n = x  #!", "before it is assigned"),
    ("n = ZERO  #!\nZERO = 1", "before it is assigned"),
    ("x += 1", "before it is assigned"),
    ("return\nn = 1  #!", "cannot be reached"),
    ("one(n=1)", "positional"),
    ("one(*a)", "Starred"),
    ("one()", "takes 1 arguments"),
    ("one(1, 2)", "takes 1 arguments"),
    ("one(a)", "expected int, found Array[int]"),
    ("nothing(n)", "expected Q, found int"),
    ("nothing(r)", "expected Q, found R"),
    ("n = nothing(r.qs[0])", "no value"),
    ("n = r.qs", "expected int"),
    ("x = n if n else a", "expected int"),
    ("x = 1 + (\n  n and\n  a  #!\n)", "expected int"),
    ("if a: pass", "expected int"),
    ("x = a == a", "expected int"),
    ("x = a - 1", "expected int"),
    ("x = r + 1", "expected int"),
    ("x = r.more + 1", "expected int"),
    ("r.qs = a", "expected Array[Q]"),
    ("r.qs[0] = r.qs[1]", "cannot be replaced"),
    ("r.more = r.more", "cannot be replaced"),
    ("r.more.data = r.qs", "cannot be replaced"),
    ("x = r.address", "no field"),
    ("x = n.real", "no field"),
    ("x = r.more.capacity", "no field"),
    ("x = p.small", "64-bit"),
    ("x = p.preset", "no default"),
    ("x = n[0]", "no items"),
    ("p.numbers.remove(1)", "only methods"),
    ("p.numbers.append(1, 2)", "only methods"),
    ("a.append(1)", "only methods"),
    ("r.more.append(1)", "cannot be replaced"),
    ("x = p.numbers.append(1)", "no value"),
    ("x = min(n)", "no call"),
    ("x = abs(n, n)", "no call"),
    ("x = len(a)", "no call"),
    ("x = Q(n)", "no call"),
    ("x = as_u64(a)", "expected Array[u32]"),
    ("x = storage_of(a)", "no call"),
    ("add_atomically(p.n, 1)", "no call"),
    ("min = 1\nx = min(n, n)  #!", "no call"),
    ("range = 1\nfor i in range(n): pass  #!", "no call"),
    ("return n", "expected NoneType"),
    ("def f(n: int) -> int:\n  return  #!", "expected int"),
    ("def f(n: int) -> int:  #!\n  if n: return 1", "without a result"),
    ("def f(n: int = 1) -> None: pass", "no default"),
    ("def f(*n: int) -> None: pass", "positional"),
    ("def f(*, n: int) -> None: pass", "positional"),
    ("def f(**n: int) -> None: pass", "positional"),
    ("def f(n) -> None: pass", "annotation"),
    ("def f(n: int): pass", "annotation"),
    ("def f(n: complex) -> None: pass", "the types are"),
    ("def f(n: list[int]) -> None: pass", "the types are"),
    ("def f(n: int | None) -> None: pass", "the types are"),
    ("def f(n: Array[Array[int]]) -> None: pass", "the types are"),
    ("@same  #!\ndef f(n: int) -> None: pass", "plain function"),
    ("@wrapped  #!\ndef f(n: int) -> None: pass", "plain function"),
    ("@cache  #!\ndef g(n: int) -> None: pass\ndef f(n: int) -> None: g(n)", "plain function"),
    ("def g() -> None: pass  #!\nh = g\ndef g() -> None: pass\ndef f() -> None: h()", "defined once"),
    ("def g():\n  def f() -> None: pass  #!\n  return f\nf = g()", "top of a module"),
]


def load(path, text):
    path.write_text(text)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.mark.parametrize(("snippet", "reason"), REFUSED)
def test_what_cannot_be_translated_exactly_is_refused(snippet, reason, tmp_path):
    snippet += "" if "#!" in snippet else "  #!"
    if not snippet.startswith(("def", "@")):
        snippet = "def f(n: int, a: Array[int], p: P, r: R) -> None:\n  " + snippet.replace("\n", "\n  ")
    text, file = PRELUDE + snippet, tmp_path / "snippet.py"
    line = text[: text.index("#!")].count("\n") + 1
    with pytest.raises(SubsetError) as refusal:
        lower([load(file, text).f])
    assert str(refusal.value).startswith(f"{file}:{line}: ") and reason in str(refusal.value)


def test_a_name_means_what_it_means_in_its_own_module(tmp_path):
    text = """
def abs(n: int) -> int: return n + {0}
def add_atomically(a: int, b: int) -> int: return a * b
def free(n: int) -> int: return add_atomically(abs(n), {0})"""
    functions = [load(tmp_path / f"module{n}.py", text.format(n)).free for n in (2, 3)]
    kernel = Kernel("test", functions, [])
    assert [kernel[function](-10) for function in functions] == [-16, -21]
    assert kernel.address("module2.free") != kernel.address("module3.free")
    with pytest.raises(LookupError, match="2 entry points"):
        kernel.address("free")


# Checked code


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
from tacheck.jit import tiers
from tacheck.jit.memory import Arena, Array
def item(numbers: Array[int], index: int) -> int: return numbers[index]
tiers.read_cached = tiers.write_cached = lambda *_: None
arena, kernel = Arena(), tiers.Kernel("test", [item], [])
for index in (1, 2):
    try: print(kernel[item](arena.numbers([6, 7]), index))
    except Exception as error: print(type(error).__name__)
print("tacheck.jit.bounds" in sys.modules)""")
    environment = os.environ | {"TACHECK_CHECK_BOUNDS": switch}
    output = subprocess.check_output([sys.executable, tmp_path / "script.py"], env=environment, text=True)
    assert output.split() == printed.split()


# Tiers

IR = "define i64 @seven() { ret i64 7 }"


@pytest.fixture
def builds(monkeypatch):
    """For each module that is compiled, whether it is optimised."""
    noted, compile_object = [], llvm.compile_object

    def note(ir, *, optimise):
        noted.append(optimise)
        return compile_object(ir, optimise=optimise)

    monkeypatch.setattr(llvm, "compile_object", note)
    return noted


def run_long(code):
    code.ran_for(1000)
    if code.upgrade:
        code.upgrade.join()
    return code


@pytest.mark.parametrize(("switch", "expected"), [("", [False, True]), ("0", [False]), ("1", [True])])
@pytest.mark.parametrize("make", [lambda: Tiered.of(IR), lambda: Kernel("test", [divide], [])])
def test_a_switch_forces_a_tier(make, switch, expected, builds, monkeypatch):
    monkeypatch.setenv("TACHECK_OPTIMISE", switch)
    assert run_long(make()).version == len(expected) and builds == expected


def test_a_cached_optimised_kernel_is_used_unless_that_is_switched_off(builds, monkeypatch):
    Kernel("test", [divide], [], optimised=True)
    Kernel("test", [divide], [])
    assert builds == [True]
    monkeypatch.setenv("TACHECK_OPTIMISE", "0")
    Kernel("test", [divide], [])
    assert builds == [True, False]


def test_ir_is_dumped_even_if_the_kernel_is_cached(monkeypatch, tmp_path):
    Kernel("test", [divide], [])
    monkeypatch.setenv("TACHECK_DUMP_IR", str(tmp_path / "new"))
    Kernel("test", [divide], [])
    Tiered.of(IR)
    assert [file.read_text() for file in sorted(tmp_path.glob("new/*.ll"))] == [IR, lower([divide])]


def raises(error):
    def fail(*_, **__):
        raise error

    return fail


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("owner", "name", "error"),
    [
        (llvm, "compile_object", MemoryError),
        (llvm, "load", RuntimeError),
        (threading.Thread, "start", RuntimeError),
        (threading.Thread, "start", MemoryError),
    ],
)
def test_if_optimising_fails_the_first_code_goes_on(owner, name, error, monkeypatch, capfd, new_box):
    kernel = Kernel("test", [divide], [])
    monkeypatch.setattr(owner, name, raises(error))
    assert run_long(kernel).version == 1 and kernel[divide](new_box(), 4) == 2
    assert capfd.readouterr() == ("", "")


@pytest.fixture(params={llvm._LOADS_ITSELF, False}, ids=lambda itself: "own loader" if itself else "LLVM's loader")
def each_loader(request, monkeypatch):
    monkeypatch.setattr(llvm, "_LOADS_ITSELF", request.param)


LINKED = """
@squares = private constant [4 x i64] [i64 0, i64 1, i64 4, i64 9]
@pointers = private constant [2 x ptr] [ptr @square, ptr @labs]
@outside = external global i64
declare i64 @labs(i64) nobuiltin
define i64 @square(i64 %n) noinline {
  %at = getelementptr i64, ptr @squares, i64 %n
  %square = load i64, ptr %at
  ret i64 %square
}
define i64 @linked(i64 %which) {
  %at = getelementptr ptr, ptr @pointers, i64 %which
  %function = load ptr, ptr %at
  %chosen = call i64 %function(i64 2)
  %nine = call i64 @square(i64 3)
  %given = load i64, ptr @outside
  %positive = call i64 @labs(i64 %given)
  %part = add i64 %chosen, %nine
  %sum = add i64 %part, %positive
  ret i64 %sum
}"""


@pytest.mark.parametrize("optimise", [False, True])
def test_code_finds_its_tables_its_functions_and_what_is_outside_it(each_loader, optimise):
    outside = ctypes.c_int64(-100)
    llvm.provide("outside", ctypes.addressof(outside))
    library = llvm.load(llvm.compile_object(LINKED, optimise=optimise))
    linked = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(library.address("linked"))
    assert (linked(0), linked(1)) == (113, 111)


def test_a_module_starts_with_the_best_code_that_an_earlier_run_left(builds):
    Tiered.of(IR)
    run_long(Tiered.of(IR))
    assert run_long(Tiered.of(IR)).version == 1 and builds == [False, True]
    Tiered.of(IR.replace("7", "8"))
    assert builds == [False, True, False]


def test_a_system_that_forbids_executable_memory_is_named(each_loader, monkeypatch):
    monkeypatch.setattr("tacheck.jit.elf._make_executable", raises(OSError(errno.EACCES, "denied")))
    monkeypatch.setattr(llvmlite.binding, "check_jit_execution", raises(OSError(errno.EACCES, "denied")))
    with pytest.raises(UnsupportedError, match="forbids executable memory") as refusal:
        Tiered.of(IR)
    assert refusal.value._is_bad_input
