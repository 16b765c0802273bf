"""Runs as test code, from the labels that UPPAAL's editor has for it ("Specifying Test Code" in its manual)."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from tacheck.base.errors import Error, Errors, InvalidError, RunError
from tacheck.base.outputs import check_output, make_folder, write_output
from tacheck.language.loading import Loaded, formula_of
from tacheck.language.syntax import nodes as n
from tacheck.language.syntax.xml import Element, places_of
from tacheck.language.typecheck.queries import check_formula
from tacheck.model.interpreter.semantics import Semantics, State
from tacheck.model.network import Edge, Process, Query
from tacheck.model.runs.run import Run, state_of
from tacheck.model.types import Other
from tacheck.render.cover import log_of
from tacheck.render.export.elements import parsed
from tacheck.render.export.rewrite import templates_of
from tacheck.tools.conform.times import decimal
from tacheck.tools.cover.coverer import Cover

_SETTING = re.compile(r"/\*\*\s*TEST_(PREFIX|POSTFIX|FILENAME|FILEEXT)\b[ \t]*\n?(.*?)[ \t]*\*/", re.DOTALL)
_SPECIAL = re.compile(r"\\([\\$])|\$\(((?:[^()]|\((?:[^()]|\([^()]*\))*\))*)\)")  # an escape, or $(...)
_ENTER, _EXIT, _TAKE = "testcodeEnter", "testcodeExit", "testcode"

_Part = int | n.Edge  # the number of a location, or an edge as it is drawn


class Labels:
    """The test code of a model. Raises InvalidError if it asks for a value that the model does not have."""

    def __init__(self, loaded: Loaded):
        self._loaded, self._semantics = loaded, Semantics(loaded.system.network)
        self._templates = {template.name.text: template for template in loaded.document.templates}
        self._settings: dict[str, str] = {}
        self._labels: dict[str, dict[tuple[_Part, str], Element]] = {}  # by template, and by part and kind
        self._query = cache(self._query_for)
        if isinstance(loaded.document.original, bytes):
            self._read(parsed(loaded.document.original))
        if re.search(r"[/\\:\n]", name := self._file_name(0)):
            raise InvalidError(f"TEST_FILENAME makes '{name}', which is not just a file's name", file=loaded.name)
        for process in loaded.system.network.processes:
            for (part, _), label in self._labels.get(process.template.name, {}).items():
                asked = (found[2].strip() for found in _SPECIAL.finditer(label.text or "") if not found[1])
                selects = {binder.name.text for binder in part.selects} if isinstance(part, n.Edge) else set()
                for text in (text for text in asked if text not in selects):
                    self._query(process, label, text)

    def _read(self, root: Element) -> None:
        for tag in ("declaration", "system"):
            self._settings.update(_SETTING.findall(root.findtext(tag) or ""))
        for element, template in templates_of(root, self._loaded.document):
            parts: list[tuple[_Part, Element]] = [*enumerate(places_of(element))]
            for part, own in (*parts, *zip(template.edges, element.iterfind("transition"), strict=True)):
                for label in own.iterfind("label"):
                    if (kind := label.get("kind", "")) in (_ENTER, _EXIT, _TAKE) and (label.text or "").strip():
                        self._labels.setdefault(template.name.text, {})[part, kind] = label

    @property
    def are_given(self) -> bool:
        return bool(self._labels)

    def files(self, found: Cover) -> dict[str, bytes]:
        """By name: a log of each run, and its test code if the model has any."""
        logs = {f"run{number}.csv": log_of(trace) for number, trace in enumerate(found.traces)}
        runs = enumerate(found._runs if self.are_given else ())
        tests = {self._file_name(number): self._code(run).encode() for number, run in runs}
        if clash := logs.keys() & tests.keys():
            raise InvalidError(f"TEST_FILENAME makes '{min(clash)}', which is a log's name", file=self._loaded.name)
        return logs | tests

    def save(self, found: Cover, folder: Path) -> None:
        files = self.files(found)
        make_folder(folder)
        for name in files:
            check_output(folder / name, self._loaded.inputs)
        for name, data in files.items():
            write_output(folder / name, data)

    def _file_name(self, number: int) -> str:
        start, end = self._settings.get("FILENAME", "testcase"), self._settings.get("FILEEXT", ".code")
        return f"{start.strip()}{number}{end.strip()}"

    def _code(self, run: Run) -> str:
        """In a step, all its processes leave their locations, then take their edges, and then enter the next ones."""
        state, pieces = run.initial, [self._settings.get("PREFIX", "")]
        pieces += (self._filled(p, p.template.initial, _ENTER, state, {}) for p in self._semantics.network.processes)
        for delay, transition, after in run.steps:
            state, moves = self._semantics.at(state).after(delay), transition.action if transition else ()
            pieces += (self._filled(process, edge.source, _EXIT, state, {}) for process, edge, _ in moves)
            for process, edge, selection in moves:
                selected = {own.name: value for (own, _), value in zip(edge.selects, selection, strict=True)}
                pieces += (self._filled(process, part, _TAKE, state, selected) for part in self._drawn(process, edge))
            state = state_of(after)
            pieces += (self._filled(process, edge.target, _ENTER, state, {}) for process, edge, _ in moves)
        pieces.append(self._settings.get("POSTFIX", ""))
        return "".join(piece if piece.endswith("\n") else f"{piece}\n" for piece in pieces if piece)

    def _drawn(self, process: Process, edge: Edge) -> Sequence[n.Edge]:
        """The edges of the drawing that it stands for: several, if it leads through branchpoints."""
        template, target = self._templates[process.template.name], process.template.locations[edge.target].name
        branchpoints = {location.name.text for location in template.locations if location.branchpoint}

        def ways(way: list[n.Edge]) -> Iterator[list[n.Edge]]:
            if (end := way[-1].target.text) == target:
                yield way
            elif end in branchpoints:
                for branch in (own for own in template.edges if own.source.text == end and own not in way):
                    yield from ways([*way, branch])

        alike = [own for own in process.template.edges if own.span is edge.span and own.target == edge.target]
        every = list(ways([next(own for own in template.edges if own.span is edge.span)]))
        return every[alike.index(edge) % len(every)]

    def _filled(self, process: Process, part: _Part, kind: str, state: State, selected: Mapping[str, int]) -> str:
        if (label := self._labels.get(process.template.name, {}).get((part, kind))) is None:
            return ""

        def replacement(found: re.Match[str]) -> str:
            if found[1] or (text := found[2].strip()) in selected:
                return found[1] or str(selected[text])
            query = self._query(process, label, text)
            try:
                value = self._semantics.evaluator(state.cells).value(item := query.items[0])
            except RunError as error:
                raise self._error(label, text, error.message) from None
            return decimal((state.clocks[value] if item.type is Other.CLOCK else value) + sum(query.offsets))

        return _SPECIAL.sub(replacement, label.text or "")

    def _query_for(self, process: Process, label: Element, text: str) -> Query:
        """One whose item is the text; or else the text as the process's own, with or without its template's name."""
        causes = []
        for spelling in (text, f"{process.name}.{text.removeprefix(f'{process.template.name}.')}"):
            try:
                query = check_formula(formula_of(f"sup: {spelling}"), self._loaded.system).query
            except (Error, Errors) as trouble:
                causes.append((trouble.errors[0] if isinstance(trouble, Errors) else trouble).message)
            else:
                if len(query.items) == 1:
                    return query
        raise self._error(label, text, next(iter(causes), "it is a list"))

    def _error(self, label: Element, text: str, cause: str) -> InvalidError:
        error = InvalidError(f"$({text}) in the test code has no value: {cause}", file=self._loaded.name)
        error.line = label.sourceline  # type: ignore[assignment]
        return error
