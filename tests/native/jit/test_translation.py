"""The translator against Python itself: what it accepts must run alike."""

import itertools
import random
from math import inf, log, nan, pow, sin, sqrt

import pytest

from support.boxes import MODES, Box, Pair, compiled_in, fill
from tacheck.native.jit import buffers
from tacheck.native.jit.bounds import CheckedArena
from tacheck.native.jit.memory import (
    HALTED,
    Array,
    Buffer,
    Halt,
    Pool,
    Storage,
    Struct,
    add_atomically,
    as_u16,
    as_u64,
    item_bytes,
    prefetch,
    signed,
)

LEAST, MOST = -(2**63), 2**63 - 1
BACKWARD = -3
HALF = 0.5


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


# This one only runs compiled


def narrow_stores(box: Box, value: int) -> int:
    box.cells[0], box.words[1] = value, value
    as_u16(box.words + 2)[0] = value
    prefetch(box.words + 1_000_000)
    return add_atomically(box.flag, box.cells[0]) + as_u64(box.words + 1)[0]


@pytest.fixture(scope="module")
def kernels():
    entries = [*FOR_ANY, *FOR_SMALL, *FOR_FLOATS, narrow_stores, fill, buffers.release]
    return {mode: compiled_in(mode, entries) for mode in MODES}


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
