"""A thin layer over LLVM's textual IR. Writing text is several times faster than building llvmlite's objects."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager


def symbol(function: Callable[..., object]) -> str:
    """The name of a Python function in machine code."""
    return f"{function.__module__}.{function.__name__}"


class Emitter:
    """One function, which as a rule returns an i64. Values and labels are their names in the IR."""

    def __init__(self, parameters: Sequence[str]):
        self._parameters = ", ".join(parameters)
        self._slots: list[str] = []
        self._lines: list[str] = []
        self._count = 0
        self._open = True
        self.block = "entry"

    def _fresh(self, prefix: str) -> str:
        self._count += 1
        return f"{prefix}{self._count}"

    def label(self) -> str:
        return self._fresh("b")

    def start(self, label: str) -> None:
        """Begin a block; the one before falls through into it."""
        self.jump(label)
        self._lines.append(f"{label}:")
        self.block, self._open = label, True

    def do(self, instruction: str) -> None:
        if not self._open:
            self.start(self.label())
        self._lines.append(instruction)

    def value(self, instruction: str) -> str:
        name = self._fresh("%v")
        self.do(f"{name} = {instruction}")
        return name

    def slot(self, type_: str = "i64", count: int = 1) -> str:
        """Stack space for the whole call."""
        name = self._fresh("%s")
        self._slots.append(f"{name} = alloca {type_ if count == 1 else f'[{count} x {type_}]'}")
        return name

    def _end(self, instruction: str) -> None:
        self.do(instruction)
        self._open = False

    def jump(self, label: str) -> None:
        if self._open:
            self._end(f"br label %{label}")

    def branch(self, condition: str, yes: str, no: str) -> None:
        self._end(f"br i1 {condition}, label %{yes}, label %{no}")

    def leave_if(self, condition: str, label: str) -> None:
        onward = self.label()
        self.branch(condition, label, onward)
        self.start(onward)

    def give(self, value: str | int, type_: str = "i64") -> None:
        self._end(f"ret {type_} {value}")

    def compare(self, predicate: str, a: str | int, b: str | int) -> str:
        return self.value(f"icmp {predicate} i64 {a}, {b}")

    def choose(self, condition: str, a: str | int, b: str | int) -> str:
        return self.value(f"select i1 {condition}, i64 {a}, i64 {b}")

    def truth(self, yes: str, no: str) -> str:
        """Start both blocks, and join them in 1 for `yes` and 0 for `no`."""
        joined = self.label()
        for label in (yes, no):
            self.start(label)
            self.jump(joined)
        self.start(joined)
        return self.value(f"phi i64 [1, %{yes}], [0, %{no}]")

    @contextmanager
    def counting(
        self, first: str | int, end: str | int | Callable[[], str], step: str = "1"
    ) -> Iterator[tuple[str, str, str]]:
        """A for loop, whose step is not 0. Gives its counter, and the labels for `continue` and `break`.

        If the step is 1 or -1, `end` may be a function that emits code to find the end anew in each round.
        """
        counter, head, onward, done = self.slot(), self.label(), self.label(), self.label()
        self.do(f"store i64 {first}, ptr {counter}")
        if is_unit := step in ("1", "-1"):
            self.start(head)
            index = self.value(f"load i64, ptr {counter}")
            self.leave_if(self.compare("sge" if step == "1" else "sle", index, end() if callable(end) else end), done)
        else:
            # A longer step can overflow on its way past the end, so count down the distance, which has no sign.
            assert not callable(end)
            falls, left = self.compare("slt", step, 0), self.slot()
            low, high = self.choose(falls, end, first), self.choose(falls, first, end)
            stride = self.choose(falls, self.value(f"sub i64 0, {step}"), step)
            self.do(f"store i64 {self.value(f'sub i64 {high}, {low}')}, ptr {left}")
            self.leave_if(self.compare("sge", low, high), done)
            self.start(head)
            index = self.value(f"load i64, ptr {counter}")
        yield index, onward, done
        self.start(onward)
        if not is_unit:
            distance = self.value(f"load i64, ptr {left}")
            self.leave_if(self.compare("ule", distance, stride), done)
            self.do(f"store i64 {self.value(f'sub i64 {distance}, {stride}')}, ptr {left}")
        self.do(f"store i64 {self.value(f'add nsw i64 {index}, {step}')}, ptr {counter}")
        self.jump(head)
        self.start(done)

    def text(self) -> str:
        """All of the definition that follows the function's name."""
        if self._open:
            self.give(0)
        return "\n".join([f"({self._parameters}) nounwind {{", "entry:", *self._slots, *self._lines, "}"])
