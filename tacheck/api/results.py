"""Results and traces as a script gets them: the same data, which can also print, draw and save itself."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from tacheck.base.errors import InvalidError, RunError
from tacheck.language.loading import Loaded
from tacheck.model.runs import named
from tacheck.render.text import as_text, message_lines, result_lines
from tacheck.verify import result


def path_of(path: str | os.PathLike[str]) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in os.fsdecode(path):
        raise InvalidError(f"{path!r} is not the name of a file")
    return Path(os.fsdecode(path))


@dataclass(frozen=True)
class Trace(named.Trace):
    """If `loop` is not None, the steps from that index on repeat for ever. A notebook shows it as a timeline."""

    _label: str = field(default="", repr=False, compare=False)
    _origin: Mapping[str, Any] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def _of(cls, trace: named.Trace | None, loaded: Loaded) -> Self | None:
        if not trace:
            return None
        origin = {"model": loaded.name, "constants": loaded.constants}
        return cls(trace.initial, trace.steps, trace.loop, trace._waits_for_ever, loaded.label, origin)

    def save(self, path: str | os.PathLike[str]) -> None:
        """By the file's ending: a timeline as .svg, .png or .pdf, or .json for `tacheck simulate --load`."""
        from tacheck.render.saving import save_trace

        save_trace(self, path_of(path), self._label, dict(self._origin))

    def _repr_svg_(self) -> str:
        from tacheck.render.timeline import timeline_svg

        return timeline_svg(self, "Trace", self._label)


@dataclass(frozen=True)
class Result(result.Result):
    """The answer to one query. As a string it is what the command prints."""

    trace: Trace | None = None

    @classmethod
    def _of(cls, answer: result.Result, loaded: Loaded) -> Self:
        if isinstance(answer.error, RunError):
            answer.error.trace = Trace._of(answer.error.trace, loaded)
        return replace(cls(**vars(answer)), trace=Trace._of(answer.trace, loaded))

    def __str__(self) -> str:
        return as_text([*result_lines(self), *(message_lines(self.error) if self.error else ())])
