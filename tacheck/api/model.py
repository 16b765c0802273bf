"""The Python interface. The commands use it too, and for them a Model has a few private methods."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from types import UnionType
from typing import TYPE_CHECKING, TypeVar

from tacheck.api.results import Result, Trace, path_of
from tacheck.base.errors import Error, Errors, InvalidError, Remark, RunError, Span
from tacheck.language.loading import Constant, Loaded, formula_of, load_file, load_text
from tacheck.language.syntax.queries import formula_text
from tacheck.language.typecheck.queries import Checked, check_formula, check_predicate
from tacheck.native.budget import Progress
from tacheck.tools.batch import Verifier
from tacheck.tools.simulate import DEFAULT_EXPLORED, DEFAULT_STATES
from tacheck.verify import result
from tacheck.verify.query.options import EngineName, Options, Order, TimeMode, TraceKind, parse_size, require_positive

if TYPE_CHECKING:
    from networkx import MultiDiGraph

    from tacheck.tools.audit.findings import Audit
    from tacheck.tools.simulate.advice import Advice
    from tacheck.tools.simulate.folding import Folding
    from tacheck.tools.simulate.simulation import Simulation
    from tacheck.tools.simulate.statespace import StateSpace

T = TypeVar("T")


class Model:
    """A checked model, made by `load` or `loads`. A notebook shows its automata."""

    def __init__(self, loaded: Loaded):
        self._loaded = loaded
        self._verifier = Verifier(loaded)
        self._busy = threading.Lock()

    @property
    def queries(self) -> list[str]:
        """Those inside the XML, or else those of the .q file beside the model."""
        return [formula_text(formula) for formula in self._loaded.own_formulas()]

    @property
    def warnings(self) -> tuple[Remark, ...]:
        return self._loaded.system.warnings

    def check(
        self,
        query: str,
        *,
        trace: TraceKind = "some",
        order: Order = "bfs",
        time: TimeMode = "auto",
        seed: int = 0,
        timeout: float | None = None,
        max_states: int | None = None,
        max_memory: int | str | None = None,
        threads: int | None = None,
        engine: EngineName = "auto",
        divergent: bool = False,
        alpha: float | None = None,
        beta: float | None = None,
        epsilon: float | None = None,
        delta: float | None = None,
        runs: int | None = None,
        scheduler: str | None = None,
    ) -> Result:
        """Answer one query. A limit gives Verdict.UNKNOWN; a bad query, or a model that fails, raises an Error."""
        memory = None if max_memory is None else parse_size(max_memory)
        options = Options(trace, order, time, seed, timeout, max_states, memory, threads, engine, divergent)
        options = replace(options, alpha=alpha, beta=beta, epsilon=epsilon, delta=delta, runs=runs, scheduler=scheduler)
        (answer,) = self._in_order([formula_of(_expect(query, str, "the query"))], options)
        if answer.error:
            raise answer.error
        return answer

    def check_all(
        self,
        queries: Iterable[str] | None = None,
        *,
        trace: TraceKind = "some",
        order: Order = "bfs",
        time: TimeMode = "auto",
        seed: int = 0,
        timeout: float | None = None,
        max_states: int | None = None,
        max_memory: int | str | None = None,
        threads: int | None = None,
        engine: EngineName = "auto",
        divergent: bool = False,
        alpha: float | None = None,
        beta: float | None = None,
        epsilon: float | None = None,
        delta: float | None = None,
        runs: int | None = None,
        scheduler: str | None = None,
    ) -> list[Result]:
        """Answer several queries, by default the model's own, from one exploration where that is cheaper.

        The limits are for each query. One that is bad, or makes the model fail, has the Error in its result.
        """
        memory = None if max_memory is None else parse_size(max_memory)
        options = Options(trace, order, time, seed, timeout, max_states, memory, threads, engine, divergent)
        options = replace(options, alpha=alpha, beta=beta, epsilon=epsilon, delta=delta, runs=runs, scheduler=scheduler)
        return self._in_order(self._formulas(queries), options)

    def audit(
        self,
        queries: Iterable[str] | None = None,
        *,
        time: TimeMode = "auto",
        timeout: float | None = None,
        max_states: int | None = None,
        max_memory: int | str | None = None,
        threads: int | None = None,
        engine: EngineName = "auto",
    ) -> Audit:
        """Look for the usual modelling mistakes, and for queries, by default the model's own, that test nothing.

        The time limit is for the whole audit. A bad query, or a model that fails, is the result's `error`.
        """
        memory = None if max_memory is None else parse_size(max_memory)
        options = Options(
            time=time, timeout=timeout, max_states=max_states, max_memory=memory, threads=threads, engine=engine
        )
        found = self._audit(self._formulas(queries), options)
        findings = (replace(each, trace=Trace._of(each.trace, self._loaded)) for each in found.findings)
        return replace(found, findings=tuple(findings))

    def state_graph(
        self,
        *,
        max_states: int = DEFAULT_STATES,
        ticks: bool = False,
        at: str | None = None,
        by: str | None = None,
        max_explored: int = DEFAULT_EXPLORED,
    ) -> MultiDiGraph[int]:
        """The reachable states, from node 0. If some may be missing, `graph["caveats"]` of the result says why.

        A node is the locations and variables of a state; with `ticks`, the whole values of its clocks too. With `at`,
        only the states that meet that predicate are nodes; with `by`, those that agree on these names are one.
        """
        from tacheck.render.stategraph import Choice, state_graph

        predicate = None if at is None else formula_of(_expect(at, str, "at"), "at")
        folding = self._folding(predicate, [] if by is None else [_expect(by, str, "by")], max_explored)
        return state_graph(self._state_space(max_states, ticks, folding=folding), Choice())

    def save(self, path: str | os.PathLike[str]) -> None:
        """By the file's ending: the model as .xml or .xta, or a picture of its automata as .svg, .png, .pdf or .dot."""
        from tacheck.render.export.files import save_as_source
        from tacheck.render.saving import save_model

        if (target := path_of(path)).suffix.lower() in (".xml", ".xta"):
            save_as_source(self._loaded, target)
        else:
            save_model(self._loaded, target)

    def _formulas(self, queries: Iterable[str] | None) -> list[Span]:
        if queries is None:
            return self._loaded.own_formulas()
        if isinstance(queries, str) or not isinstance(queries, Iterable):
            raise InvalidError("the queries must be a list of strings", hint="put even a single one in a list")
        return [formula_of(_expect(query, str, "a query")) for query in queries]

    def _audit(
        self,
        formulas: Sequence[Span],
        options: Options,
        progress: Callable[[Progress], None] | None = None,
        on_interrupt: Callable[[Audit], None] | None = None,
    ) -> Audit:
        from tacheck.tools.audit.auditor import audit

        with self._busy:
            return audit(self._verifier, formulas, options, progress, on_interrupt)

    def _answers(
        self, formulas: Sequence[Span], options: Options, progress: Callable[[Progress], None] | None = None
    ) -> Iterator[tuple[int, result.Result]]:
        """As they become known, each with the index of its formula."""
        with self._busy:
            yield from self._verifier.answer_all(formulas, options, progress)

    def _in_order(self, formulas: Sequence[Span], options: Options) -> list[Result]:
        answers = dict(self._answers(formulas, options))
        return [Result._of(answers[index], self._loaded) for index in range(len(formulas))]

    def _checked(self, formula: Span) -> Checked:
        return check_formula(formula, self._loaded.system)

    def _folding(self, at: Span | None, by: Sequence[str], max_explored: int = DEFAULT_EXPLORED) -> Folding | None:
        from tacheck.render.stategraph import chosen_slots
        from tacheck.tools.simulate.folding import Folding

        require_positive("max_explored", max_explored)
        system = self._loaded.system
        predicate, network = check_predicate(at, system) if at else (None, system.network)
        slots = chosen_slots(network, by) if by else None
        return Folding(network, predicate, slots, max_explored) if at or by else None

    def _state_space(
        self,
        max_states: int,
        ticks: bool = False,
        marked: Checked | None = None,
        *,
        fastest: bool = False,
        folding: Folding | None = None,
        progress: Callable[[Progress], None] | None = None,
    ) -> StateSpace:
        from tacheck.tools.simulate.folding import fold
        from tacheck.tools.simulate.statespace import explore

        require_positive("max_states", max_states)
        if ticks and folding:
            raise InvalidError("a folded graph cannot show ticks", hint="its edges have the least times instead")
        network, goal = (marked.network, marked.query.target) if marked else (self._loaded.system.network, None)
        with self._busy:
            prepared = self._verifier.prepared
            try:
                if folding:
                    return fold(prepared, folding, max_states, goal=goal, fastest=fastest, progress=progress)
                return explore(prepared, network, max_states, ticks=ticks, goal=goal, fastest=fastest)
            except RunError as error:
                failure = self._verifier.with_its_run(error)
                failure.trace = Trace._of(failure.trace, self._loaded)
                raise failure from None

    def _graph_advice(self, folding: Folding | None) -> list[Advice]:
        from tacheck.tools.simulate.advice import advise

        with self._busy:
            return advise(self._verifier.prepared, folding.at if folding else None)

    def _simulation(self) -> Simulation:
        from tacheck.tools.simulate.simulation import Simulation

        return Simulation(self._loaded.system.network)

    def _lint(self, formulas: Sequence[Span]) -> tuple[list[Error], list[Remark]]:
        from tacheck.tools.linting import lint

        return lint(self._loaded.system, formulas)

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


def _expect(value: T, kind: type | UnionType, what: str) -> T:
    if not isinstance(value, kind):
        raise InvalidError(f"{what} cannot be of type {type(value).__name__}")
    return value


def _constants(constants: Mapping[str, Constant] | None) -> Mapping[str, Constant]:
    return {} if constants is None else _expect(constants, Mapping, "the constants")


def load(
    model: str | os.PathLike[str], constants: Mapping[str, Constant] | None = None, *, allow_libraries: bool = False
) -> Model:
    """Read an .xta, .ta or .xml file, or a bundled model. `constants` replace the values of global constants.

    A model that imports native code is refused without `allow_libraries`.
    """
    try:
        return Model(
            load_file(
                os.fsdecode(_expect(model, str | os.PathLike, "the model")),
                _constants(constants),
                allow_libraries=_expect(allow_libraries, bool, "allow_libraries"),
            )
        )
    except Errors as found:
        raise found.errors[0] from None


def loads(text: str, constants: Mapping[str, Constant] | None = None, *, allow_libraries: bool = False) -> Model:
    """Read a model, in .xta form or as XML, from a string."""
    try:
        return Model(
            load_text(
                _expect(text, str, "the text"),
                _constants(constants),
                allow_libraries=_expect(allow_libraries, bool, "allow_libraries"),
            )
        )
    except Errors as found:
        raise found.errors[0] from None
