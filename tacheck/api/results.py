"""Results and traces as a script gets them: the same data, which can also print, draw and save itself."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import NamedTuple, Self

from tacheck.api.arguments import path_of
from tacheck.base.errors import InvalidError, RunError
from tacheck.base.outputs import format_of, write_output
from tacheck.model.runs import named
from tacheck.render.text import as_text, message_lines, result_lines, strategy_sentences
from tacheck.verify import result


class Origin(NamedTuple):
    """The model that a trace is of, for the files that it saves."""

    model: str
    constants: Mapping[str, object]
    label: str


@dataclass(frozen=True)
class Trace(named.Trace):
    """If `loop` is not None, the steps from that index on repeat for ever. A notebook shows it as a timeline."""

    _origin: Origin = field(default=Origin("", {}, ""), repr=False, compare=False)

    @classmethod
    def _of(cls, trace: named.Trace | None, origin: Origin) -> Self | None:
        return cls(trace.initial, trace.steps, trace.loop, trace._waits_for_ever, origin) if trace else None

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        show: str = "",
        span: tuple[float | Fraction | None, float | Fraction | None] = (None, None),
    ) -> None:
        """By the file's ending: a timeline as .svg, .png or .pdf, or .json for `tacheck simulate --load`.

        A timeline has the processes, variables and clocks that `show` names, between the two times of `span`.
        """
        from tacheck.render.lanes import period_of
        from tacheck.render.saving import save_trace

        model, constants, label = self._origin
        if not (isinstance(show, str) and isinstance(span, tuple | list) and len(span) == 2):
            raise InvalidError("show must be a string of names, and span a pair of times")
        save_trace(self, path_of(path), label, {"model": model, "constants": constants}, [show], period_of(*span))

    def _repr_svg_(self) -> str:
        from tacheck.render.timeline import timeline_svg

        return timeline_svg(self, "Trace", self._origin.label)


@dataclass(frozen=True)
class Strategy(result.Strategy):
    """As a string it is all its rules."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """By the file's ending: .txt to read, .json for `loadStrategy`, or a picture as .svg, .png, .pdf or .dot."""
        from tacheck.render.strategy import strategy_bytes

        target = path_of(path)
        write_output(target, strategy_bytes(self, format_of(target, result.STRATEGY_FORMATS, ())))

    def __str__(self) -> str:
        return "\n".join(strategy_sentences(self))


@dataclass(frozen=True)
class Result(result.Result):
    """The answer to one query. As a string it is what the command prints."""

    trace: Trace | None = None
    strategy: Strategy | None = None

    @classmethod
    def _of(cls, answer: result.Result, origin: Origin) -> Self:
        if isinstance(answer.error, RunError):
            answer.error.trace = Trace._of(answer.error.trace, origin)
        said = tuple(each._replace(trace=Trace._of(each.trace, origin)) for each in answer.explanations)
        trace, strategy = (
            Trace._of(answer.trace, origin),
            Strategy(**vars(answer.strategy)) if answer.strategy else None,
        )
        return replace(cls(**vars(answer)), trace=trace, explanations=said, strategy=strategy)

    def __str__(self) -> str:
        return as_text([*result_lines(self), *(message_lines(self.error) if self.error else ())])
