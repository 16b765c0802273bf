"""Integer arithmetic in generated code. Each value carries its range, so that most run-time checks can be left out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from tacheck.base.errors import Span
from tacheck.model.overflow import Overflows
from tacheck.model.types import INT32_MAX, INT32_MIN, Int
from tacheck.native.jit.emit import Emitter
from tacheck.native.jit.memory import Struct, layout
from tacheck.native.kernel.frame import Frame
from tacheck.native.kernel.model import FAILED

COMPARISONS = {"<": "slt", "<=": "sle", ">=": "sge", ">": "sgt", "==": "eq", "!=": "ne"}


class Value(NamedTuple):
    text: str
    low: int = INT32_MIN
    high: int = INT32_MAX

    def __str__(self) -> str:
        return self.text


def constant(number: int) -> Value:
    return Value(str(number), number, number)


def of_type(text: str, type_: Int) -> Value:
    return Value(text, type_.low, type_.high)


class Tables:
    """The constant arrays of one module, whose cells have that many bytes."""

    def __init__(self, cell_bytes: int) -> None:
        self.cell_bytes, self.cell = cell_bytes, f"i{8 * cell_bytes}"
        self._names: dict[tuple[int, ...], str] = {}

    def name(self, numbers: Sequence[int]) -> str:
        return self._names.setdefault(tuple(numbers), f"@table{len(self._names)}")

    def definitions(self) -> list[str]:
        cell = self.cell
        return [
            f"{name} = private constant [{len(numbers)} x {cell}] [{', '.join(f'{cell} {n}' for n in numbers)}]"
            for numbers, name in self._names.items()
        ]


class Arithmetic:
    """Emits into one function, which returns FAILED after an invalid evaluation. `%frame` is the kernel's Frame."""

    frame_type: ClassVar[type[Struct]] = Frame

    def __init__(self, parameters: Sequence[str], tables: Tables, overflows: Overflows):
        self.out, self.tables, self._overflows = Emitter(parameters), tables, overflows
        self.cell = tables.cell
        self._failed: str | None = None

    def text(self) -> str:
        if self._failed:
            self.out.give(0)
            self.out.start(self._failed)
            self.out.give(FAILED)
        return self.out.text()

    def fail_if(self, condition: str) -> None:
        self._failed = self._failed or self.out.label()
        self.out.leave_if(condition, self._failed)

    def within(self, value: Value, low: int, high: int) -> Value:
        if value.low < low or value.high > high:
            self.fail_if(self.out.compare("ugt", self.out.value(f"sub i64 {value}, {low}"), high - low))
        # Where the check always fails, nothing runs on; any range will do.
        return Value(value.text, min(max(value.low, low), high), max(min(value.high, high), low))

    def _in_frame(self, name: str) -> str:
        return self.out.value(f"getelementptr i64, ptr %frame, i64 {layout(self.frame_type).fields[name][0]}")

    def frame_field(self, name: str) -> str:
        return self.out.value(f"load ptr, ptr {self._in_frame(name)}")

    def add_to_frame(self, name: str, amount: Value) -> None:
        before = self.out.value(f"load i64, ptr {(field := self._in_frame(name))}")
        self.out.do(f"store i64 {self.out.value(f'add i64 {before}, {amount}')}, ptr {field}")

    def hook(self, name: str, *arguments: Value | str | int) -> str:
        """Call the kernel. A plain string is a pointer."""
        listed = ", ".join(f"{'ptr' if isinstance(a, str) else 'i64'} {a}" for a in arguments)
        return self.out.value(f"call i64 {self.frame_field(name)}({listed})")

    def obey_stop(self) -> None:
        """In every loop and call, so that no function of a model can outlast a timeout or Ctrl-C."""
        stop = self.out.value(f"load volatile i64, ptr {self.frame_field('signal')}")
        self.fail_if(self.out.compare("ne", stop, 0))

    def offset(self, pointer: str, cells: Value | int) -> str:
        if str(cells) == "0":
            return pointer
        return self.out.value(f"getelementptr {self.cell}, ptr {pointer}, i64 {cells}")

    def read(self, pointer: str) -> str:
        loaded = self.out.value(f"load {self.cell}, ptr {pointer}")
        return loaded if self.cell == "i64" else self.out.value(f"sext {self.cell} {loaded} to i64")

    def look_up(self, numbers: Sequence[int], index: Value) -> Value:
        """`numbers[index]`; without a table if they are evenly spaced, as the addresses of processes tend to be."""
        step = numbers[1] - numbers[0] if len(numbers) > 1 else 0
        if any(number != numbers[0] + step * position for position, number in enumerate(numbers)):
            text = self.read(self.offset(self.tables.name(numbers), index))
        elif step:
            text = self.out.value(f"add i64 {self.out.value(f'mul i64 {index}, {step}')}, {numbers[0]}")
        else:
            return constant(numbers[0])
        return Value(text, min(numbers), max(numbers))

    def as_truth(self, condition: str) -> Value:
        return Value(self.out.value(f"zext i1 {condition} to i64"), 0, 1)

    def calculate(self, op: str, a: Value, b: Value, wraps_at: Span | None = None) -> Value:
        """In 64 bits, where no operation on 32-bit values can overflow."""
        return self.narrowed(self._unchecked(op, a, b), wraps_at)

    def narrowed(self, value: Value, wraps_at: Span | None) -> Value:
        """To 32 bits. What does not fit wraps round if it has a place in the text, and fails if not."""
        if wraps_at is None or INT32_MIN <= value.low <= value.high <= INT32_MAX:
            return self.within(value, INT32_MIN, INT32_MAX)
        out, fits = self.out, self.out.label()
        wrapped = out.value(f"sext i32 {out.value(f'trunc i64 {value} to i32')} to i64")
        out.leave_if(out.compare("eq", wrapped, value.text), fits)
        record, number = self.frame_field("overflow"), self._overflows.number(wraps_at)
        # Reading first spares threads a fight for the word where a model wraps all the time, as a hash does.
        out.leave_if(out.compare("sle", out.value(f"load volatile i64, ptr {record}"), number), fits)
        out.value(f"atomicrmw min ptr {record}, i64 {number} monotonic")
        out.start(fits)
        return Value(wrapped)

    def _unchecked(self, op: str, a: Value, b: Value) -> Value:
        out, largest = self.out, max(-a.low, a.high)
        if op in COMPARISONS:
            return self.as_truth(out.compare(COMPARISONS[op], a.text, b.text))
        if op == "+":
            return Value(out.value(f"add i64 {a}, {b}"), a.low + b.low, a.high + b.high)
        if op == "-":
            return Value(out.value(f"sub i64 {a}, {b}"), a.low - b.high, a.high - b.low)
        if op == "*":
            corners = [x * y for x in (a.low, a.high) for y in (b.low, b.high)]
            return Value(out.value(f"mul i64 {a}, {b}"), min(corners), max(corners))
        if op in ("/", "%"):
            if b.low <= 0 <= b.high:
                self.fail_if(out.compare("eq", b.text, 0))
            if op == "/":
                return Value(out.value(f"sdiv i64 {a}, {b}"), 0 if min(a.low, b.low) >= 0 else -largest, largest)
            most = max(-b.low, b.high, 1) - 1
            return Value(out.value(f"srem i64 {a}, {b}"), max(min(a.low, 0), -most), min(max(a.high, 0), most))
        if op in ("<<", ">>"):
            self.within(b, 0, INT32_MAX)
            count = out.choose(out.compare("ult", b.text, 32), b.text, 32)
            if op == ">>":
                return Value(out.value(f"ashr i64 {a}, {count}"), min(a.low, 0), max(a.high, 0))
            most = min(max(b.high, 0), 32)
            return Value(out.value(f"shl i64 {a}, {count}"), min(a.low, 0) << most, max(a.high, 0) << most)
        if op in ("<?", ">?"):
            chosen = out.choose(out.compare(COMPARISONS[op[0]], a.text, b.text), a.text, b.text)
            return Value(chosen, min(a.low, b.low), max(a.high, b.high))
        if op == "**":
            return Value(self.hook("power", a, self.within(b, 0, INT32_MAX)), FAILED, -FAILED)
        return Value(out.value(f"{ {'&': 'and', '|': 'or', '^': 'xor'}[op] } i64 {a}, {b}"))
