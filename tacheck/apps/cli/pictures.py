"""The options for pictures of traces and for the report, and the writing of all pictures."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tacheck.apps.cli.arguments import OUTPUT, F
from tacheck.apps.cli.terminal import OutputError, tell
from tacheck.base.errors import Errors, InvalidError
from tacheck.language.loading import Loaded
from tacheck.render.changes import Titled
from tacheck.render.outputs import check_output, numbered, write_output

if TYPE_CHECKING:
    from tacheck.render.pages.frame import Page

_NOT_PICTURES = (".jpg", ".jpeg", ".xta", ".ta", ".xml", ".q")
_NOT_PAGES = (*_NOT_PICTURES, ".svg", ".png", ".pdf", ".json")


def output_options(command: F) -> F:
    """`as_json`, and the keywords of TracePictures: `svg`, `timeline`, `show` and `html`."""
    for option in (
        click.option("--json", "as_json", is_flag=True, help="Print one JSON document, errors included."),
        click.option("--html", type=OUTPUT, metavar="FILE", help="Write a page on which to step through each trace."),
        click.option("--show", multiple=True, metavar="NAMES", help="These clocks and variables in the timeline."),
        click.option(
            "--timeline", type=OUTPUT, metavar="FILE", help="Draw the trace as a timeline: .svg, .png or .pdf"
        ),
        click.option("--svg", type=OUTPUT, metavar="FILE", help="Draw the trace step by step: .svg, .png or .pdf"),
    ):
        command = option(command)
    return command


class TracePictures:
    """The files of --svg, --timeline and --html. Making one checks the paths, so do that before any search.

    `others` are the command's further outputs, by option.
    """

    def __init__(
        self,
        svg: Path | None,
        timeline: Path | None,
        inputs: Iterable[Path] = (),
        *,
        html: Path | None = None,
        show: Sequence[str] = (),
        others: Mapping[str, Path | None] = {},
    ):
        self.svg, self.timeline, self.html = svg, timeline, html
        self._inputs, self._show, self.shown = list(inputs), show, frozenset[str]()
        given = {name: path for name, path in (("--svg", svg), ("--timeline", timeline), ("--html", html)) if path}
        for (one, first), (other, second) in combinations({**others, **given}.items(), 2):
            if first and second and os.path.realpath(first) == os.path.realpath(second):
                raise InvalidError(f"{one} and {other} name the same file", file=str(first))
        for name, path in given.items():
            check_output(path, self._inputs)
            what, endings, wrong = (
                ("this page is HTML", ".html", _NOT_PAGES)
                if name == "--html"
                else ("this picture is SVG, PNG or PDF", ".svg, .png or .pdf", _NOT_PICTURES)
            )
            if path.suffix.lower() in wrong or path.name.startswith("--"):
                raise InvalidError(what, hint=f"give it a name that ends in {endings}", file=str(path))
        if show and not (timeline or html):
            raise InvalidError("--show chooses the rows of a timeline", hint="add --timeline FILE or --html FILE")

    def choose_rows(self, loaded: Loaded) -> None:
        """Finds the names of --show in the model."""
        if not self._show:
            return
        from tacheck.tools.simulate.names import choose_names

        system = loaded.system
        if system.for_runs:  # which also has the doubles and hybrid clocks
            with suppress(Errors):
                system = system.for_runs()
        self.shown = choose_names(system.checked, self._show, ()).shown

    @property
    def wanted(self) -> bool:
        """Whether there is a picture to draw. A page can do without a trace."""
        return bool(self.svg or self.timeline)

    def write(self, traces: Mapping[int, Titled]) -> None:
        """By query number; with several traces, the number goes into each file's name."""
        if not self.wanted:
            return
        from tacheck.render.canvas import converted
        from tacheck.render.dot import rendered
        from tacheck.render.steps import steps_dot
        from tacheck.render.timeline import timeline_svg

        def draw(source: str, format_: str) -> bytes:
            return converted(rendered(source, "svg").decode(), format_)

        svgs, timelines = self._paths(self.svg, traces), self._paths(self.timeline, traces)
        for number, path in svgs.items():
            write_drawing(path, steps_dot(*traces[number]), _format(path), self._inputs, draw)
        for number, path in timelines.items():
            write_picture(path, converted(timeline_svg(*traces[number], self.shown), _format(path)))

    def write_page(self, page: Page) -> None:
        assert self.html
        write_page(self.html, page)

    def _paths(self, path: Path | None, traces: Mapping[int, Titled]) -> dict[int, Path]:
        paths = {number: numbered(path, number) if len(traces) > 1 else path for number in traces} if path else {}
        for own in paths.values():
            check_output(own, self._inputs)
        return paths


def _format(path: Path) -> str:
    """Any other name, such as /dev/stdout, gets SVG."""
    return {".png": "png", ".pdf": "pdf"}.get(path.suffix.lower(), "svg")


def write_picture(path: Path, data: bytes) -> None:
    try:
        write_output(path, data)
    except BrokenPipeError as error:
        raise OutputError(error) from None
    tell(f"Wrote {path}")


def write_page(path: Path, page: Page) -> None:
    for shortcoming in page.shortcomings:
        tell(shortcoming)
    write_picture(path, page.html.encode())


def write_drawing(
    path: Path, source: str, format_: str, inputs: Iterable[Path], draw: Callable[[str, str], bytes] | None = None
) -> bool:
    """Has Graphviz draw the DOT `source`. If it cannot, writes the source beside `path` and returns False."""
    import shlex

    from tacheck.render.dot import NoGraphviz, rendered

    try:
        write_picture(path, source.encode() if format_ == "dot" else (draw or rendered)(source, format_))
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
