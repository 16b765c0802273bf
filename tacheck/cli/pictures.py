"""Writes the pictures that commands are asked for."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from tacheck.cli.outputs import check_output
from tacheck.errors import InvalidError
from tacheck.verify.result import Trace


class Titled(NamedTuple):
    trace: Trace
    title: str
    subtitle: str


class TracePictures:
    """The files of --svg and --timeline. Making one checks the paths, so do that before any search."""

    def __init__(self, svg: Path | None, timeline: Path | None, inputs: Iterable[object] = ()):
        self.svg, self.timeline, self._inputs = svg, timeline, list(inputs)
        if svg and timeline and svg.resolve() == timeline.resolve():
            raise InvalidError("--svg and --timeline name the same file", file=str(svg))
        for path in filter(None, (svg, timeline)):
            check_output(path, self._inputs)

    @property
    def wanted(self) -> bool:
        return bool(self.svg or self.timeline)

    def write(self, traces: Mapping[int, Titled]) -> None:
        """By query number; with several traces, the number goes into each file's name."""
        if self.wanted:
            raise NotImplementedError
