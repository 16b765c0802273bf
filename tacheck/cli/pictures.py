"""Writes the pictures that commands are asked for."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tacheck.cli.outputs import check_output, numbered, write_output
from tacheck.cli.terminal import tell
from tacheck.errors import InvalidError
from tacheck.trace.named import Trace

_NOT_SVG = (".png", ".jpg", ".jpeg", ".pdf", ".xta", ".ta", ".xml", ".q")


class Titled(NamedTuple):
    trace: Trace
    title: str
    subtitle: str


class TracePictures:
    """The files of --svg and --timeline. Making one checks the paths, so do that before any search."""

    def __init__(self, svg: Path | None, timeline: Path | None, inputs: Iterable[Path] = ()):
        self.svg, self.timeline, self._inputs = svg, timeline, list(inputs)
        if svg and timeline and svg.resolve() == timeline.resolve():
            raise InvalidError("--svg and --timeline name the same file", file=str(svg))
        for path in filter(None, (svg, timeline)):
            check_output(path, self._inputs)
            if path.suffix.lower() in _NOT_SVG or path.name.startswith("--"):
                raise InvalidError("this picture is SVG", hint="give it a name that ends in .svg", file=str(path))

    @property
    def wanted(self) -> bool:
        return bool(self.svg or self.timeline)

    def write(self, traces: Mapping[int, Titled]) -> None:
        """By query number; with several traces, the number goes into each file's name."""
        svgs, timelines = self._paths(self.svg, traces), self._paths(self.timeline, traces)
        if svgs:
            from tacheck.render.steps import steps_dot

            for number, path in svgs.items():
                write_drawing(path, steps_dot(*traces[number]), "svg", self._inputs)
        if timelines:
            from tacheck.render.timeline import timeline_svg

            for number, path in timelines.items():
                write_picture(path, timeline_svg(*traces[number]).encode())

    def _paths(self, path: Path | None, traces: Mapping[int, Titled]) -> dict[int, Path]:
        paths = {number: numbered(path, number) if len(traces) > 1 else path for number in traces} if path else {}
        for own in paths.values():
            check_output(own, self._inputs)
        return paths


def format_of(path: Path, formats: Sequence[str], inputs: Iterable[Path]) -> str:
    """The format that the file's name asks for. Also checks that the file can be written."""
    format_ = path.suffix.lower().removeprefix(".")
    if format_ not in formats:
        hint = f"end the name with one of {' '.join(f'.{known}' for known in formats)}"
        raise InvalidError("cannot tell which format to write", hint=hint, file=str(path))
    check_output(path, inputs)
    return format_


def write_picture(path: Path, data: bytes) -> None:
    write_output(path, data)
    tell(f"Wrote {path}")


def write_drawing(path: Path, source: str, format_: str, inputs: Iterable[Path]) -> bool:
    """Has Graphviz draw the DOT `source`. If it cannot, writes the source beside `path` and returns False."""
    import shlex

    from tacheck.render.dot import NoGraphviz, rendered

    try:
        write_picture(path, source.encode() if format_ == "dot" else rendered(source, format_))
    except NoGraphviz as error:
        instead = path.with_suffix(".dot")
        check_output(instead, inputs)
        write_output(instead, source.encode())
        tell(f"{error.message}.")
        tell(
            f"Wrote {instead} instead. To draw it: {shlex.join(['dot', f'-T{format_}', str(instead), '-o', str(path)])}"
        )
        return False
    return True
