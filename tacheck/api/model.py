"""`Model`, `load` and `loads`: they check the types of a script's arguments, and call the tools."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Unpack

from tacheck.api.arguments import (
    AuditKeywords,
    Keywords,
    Limits,
    expect,
    formulas_of,
    options_of,
    path_of,
    raising_first_error,
)
from tacheck.api.results import Origin, Result, Trace
from tacheck.base.errors import Remark, RunError, Span, UnsupportedError
from tacheck.language.loading import Constant, Loaded, formula_of, load_file, load_text
from tacheck.language.syntax.queries import formula_text
from tacheck.native.budget import LimitReached
from tacheck.tools.batch import Verifier
from tacheck.tools.simulate import DEFAULT_EXPLORED, DEFAULT_STATES
from tacheck.verify.query.options import Options

if TYPE_CHECKING:
    from datetime import datetime, timedelta

    from networkx import MultiDiGraph

    from tacheck.tools.audit.findings import Audit
    from tacheck.tools.conform.checker import Conformance
    from tacheck.tools.cover.coverer import Cover


class Model:
    """A checked model, made by `load` or `loads`. A notebook shows its automata."""

    def __init__(self, loaded: Loaded):
        self._loaded = loaded
        self._verifier = Verifier(loaded)
        self._origin = Origin(loaded.name, loaded.constants, loaded.label)
        self._busy = threading.Lock()

    @property
    def queries(self) -> list[str]:
        """Those inside the XML, or else those of the .q file beside the model."""
        return [formula_text(formula) for formula in self._loaded.own_formulas()]

    @property
    def warnings(self) -> tuple[Remark, ...]:
        return self._loaded.system.warnings

    def check(self, query: str, **options: Unpack[Keywords]) -> Result:
        """Answer one query. A limit gives Verdict.UNKNOWN; a bad query, or a model that fails, raises an Error."""
        (answer,) = self._answers([formula_of(expect(query, str, "the query"))], options_of("check", options, Keywords))
        if answer.error:
            raise answer.error
        return answer

    def check_all(self, queries: Iterable[str] | None = None, **options: Unpack[Keywords]) -> list[Result]:
        """Answer several queries, by default the model's own, from one exploration where that is cheaper.

        The limits are for each query. One that is bad, or makes the model fail, has the Error in its result.
        """
        return self._answers(formulas_of(queries, self._loaded), options_of("check_all", options, Keywords))

    def audit(self, queries: Iterable[str] | None = None, **options: Unpack[AuditKeywords]) -> Audit:
        """Look for the usual modelling mistakes, and for queries, by default the model's own, that test nothing.

        The time limit is for the whole audit. A bad query, or a model that fails, is the result's `error`.
        """
        from tacheck.tools.audit.auditor import audit

        chosen = options_of("audit", options, AuditKeywords)
        with self._busy:
            found = audit(self._verifier, formulas_of(queries, self._loaded), chosen)
        findings = (replace(each, trace=Trace._of(each.trace, self._origin)) for each in found.findings)
        return replace(found, findings=tuple(findings))

    def conform(
        self,
        log: str | os.PathLike[str] | Iterable[str],
        *,
        observe: Iterable[str] | str | None = None,
        unit: float | str | timedelta | None = None,
        tolerance: float | str = 0,
        start: float | str | datetime | None = None,
        **limits: Unpack[Limits],
    ) -> Conformance:
        """Whether some run could have produced a log: the file of that name, or lines of text as they arrive.

        A bad log raises an Error. A limit leaves `conforms` None, and so does a model that fails, with an `error`.
        """
        from tacheck.tools.conform.checker import conform
        from tacheck.tools.conform.times import timing_of

        source = path_of(log) if isinstance(log, str | os.PathLike) else _lines(expect(log, Iterable, "the log"))
        given = [observe] if isinstance(observe, str) else expect(observe or (), Iterable, "observe")
        names = None if observe is None else [expect(name, str, "a channel to observe") for name in given]
        timing, options = timing_of(unit, tolerance, start), options_of("conform", limits, Limits)
        with self._busy, raising_first_error():
            found = conform(self._verifier, source, timing, names, options)
        if found.error:
            found.error.trace = Trace._of(found.trace, self._origin)
        return replace(found, trace=Trace._of(found.trace, self._origin))

    def cover(self, folder: str | os.PathLike[str] | None = None, **limits: Unpack[Limits]) -> Cover:
        """A few short runs that take every edge that can be taken. The `folder` gets them as logs and test code.

        A limit leaves some edges `unknown`. A model that fails is the result's `error`.
        """
        from tacheck.render.testcases import Labels
        from tacheck.tools.cover.coverer import cover

        options = options_of("cover", limits, Limits)
        target, labels = (None, None) if folder is None else (path_of(folder), Labels(self._loaded))
        with self._busy, raising_first_error():
            found = cover(self._verifier, options)
        if target and labels:
            labels.save(found, target)
        if found.error:
            found.error.trace = Trace._of(found.error.trace, self._origin)
        return replace(found, traces=tuple(filter(None, (Trace._of(each, self._origin) for each in found.traces))))

    def state_graph(
        self,
        *,
        max_states: int = DEFAULT_STATES,
        ticks: bool = False,
        at: str | None = None,
        by: str | None = None,
        max_explored: int = DEFAULT_EXPLORED,
        **limits: Unpack[Limits],
    ) -> MultiDiGraph[int]:
        """The reachable states, from node 0. If some may be missing, `graph["caveats"]` of the result says why.

        A node is the locations and variables of a state; with `ticks`, the whole values of its clocks too. With `at`,
        only the states that meet that predicate are nodes; with `by`, those that agree on these names are one.
        """
        from tacheck.render.stategraph import state_graph
        from tacheck.tools.simulate.graphs import folding_of, state_space
        from tacheck.tools.simulate.names import Choice

        predicate = None if at is None else formula_of(expect(at, str, "at"), "at")
        folding = folding_of(self._loaded.system, predicate, [] if by is None else [expect(by, str, "by")])
        options = options_of("state_graph", limits, Limits)
        try:
            with self._busy:
                space = state_space(
                    self._verifier, max_states, options, max_explored=max_explored, ticks=ticks, folding=folding
                )
        except RunError as error:
            error.trace = Trace._of(error.trace, self._origin)
            raise
        except LimitReached as limit:
            raise UnsupportedError(f"the graph is too large: {limit}") from None
        return state_graph(space, Choice())

    def save(self, path: str | os.PathLike[str]) -> None:
        """By the file's ending: the model as .xml or .xta, or a picture of its automata as .svg, .png, .pdf or .dot."""
        from tacheck.render.export.files import save_as_source
        from tacheck.render.saving import save_model

        if (target := path_of(path)).suffix.lower() in (".xml", ".xta"):
            save_as_source(self._loaded, target)
        else:
            save_model(self._loaded, target)

    def _answers(self, formulas: Sequence[Span], options: Options) -> list[Result]:
        with self._busy:
            answers = dict(self._verifier.answer_all(formulas, options))
        return [Result._of(answers[index], self._origin) for index in range(len(formulas))]

    def _repr_svg_(self) -> str | None:
        """Without Graphviz a notebook falls back on the text."""
        from tacheck.render.dot import NoGraphviz, rendered
        from tacheck.render.saving import automata_source

        try:
            return rendered(automata_source(self._loaded), "svg").decode()
        except NoGraphviz:
            return None

    def __repr__(self) -> str:
        return f"<tacheck.Model {self._loaded.name}>"


def _lines(log: Iterable[str]) -> Iterator[str]:
    return (expect(line, str, "a line of the log") for line in log)


def _constants(constants: Mapping[str, Constant] | None) -> Mapping[str, Constant]:
    return {} if constants is None else expect(constants, Mapping, "the constants")


def load(
    model: str | os.PathLike[str], constants: Mapping[str, Constant] | None = None, *, allow_libraries: bool = False
) -> Model:
    """Read an .xta, .ta or .xml file, or a bundled model. `constants` replace the values of global constants.

    A model that imports native code is refused without `allow_libraries`.
    """
    name = os.fsdecode(expect(model, str | os.PathLike, "the model"))
    allowed = expect(allow_libraries, bool, "allow_libraries")
    with raising_first_error():
        return Model(load_file(name, _constants(constants), allow_libraries=allowed))


def loads(text: str, constants: Mapping[str, Constant] | None = None, *, allow_libraries: bool = False) -> Model:
    """Read a model, in .xta form or as XML, from a string."""
    allowed = expect(allow_libraries, bool, "allow_libraries")
    with raising_first_error():
        return Model(load_text(expect(text, str, "the text"), _constants(constants), allow_libraries=allowed))
