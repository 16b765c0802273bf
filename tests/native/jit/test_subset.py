"""What cannot be translated exactly is refused, with its line."""

import importlib.util

import pytest

from tacheck.native.jit.lower import lower
from tacheck.native.jit.subset import SubsetError
from tacheck.native.jit.tiers import Kernel

PRELUDE = """
from functools import cache, wraps
from tacheck.native.jit.memory import *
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
