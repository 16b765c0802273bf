"""The Python interface."""

from __future__ import annotations

import os
import threading
from collections.abc import Mapping
from dataclasses import replace
from types import UnionType
from typing import TYPE_CHECKING, TypeVar

from tacheck.answer import Verifier
from tacheck.errors import Errors, InvalidError, Remark, RunError
from tacheck.loading import Constant, Loaded, formula_of, load_file, load_text
from tacheck.query.options import Options, Order, TimeMode, TraceKind, parse_size
from tacheck.result import Result, Trace
from tacheck.simulate.statespace import DEFAULT_STATES, explore
from tacheck.syntax.queries import formula_text

if TYPE_CHECKING:
    from networkx import MultiDiGraph

T = TypeVar("T")


class DrawnTrace(Trace):
    """A trace that a notebook shows as a timeline."""

    def _repr_svg_(self) -> str:
        from tacheck.render.timeline import timeline_svg

        return timeline_svg(self, "Trace")


class Model:
    """A checked model, made by `load` or `loads`. A notebook shows its automata."""

    def __init__(self, loaded: Loaded):
        self._loaded = loaded
        self._verifier = Verifier(loaded.system)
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
    ) -> Result:
        """Answer one query. A limit gives Verdict.UNKNOWN; a bad query, or a model that fails, raises an Error."""
        memory = None if max_memory is None else parse_size(max_memory)
        options = Options(trace, order, time, seed, timeout, max_states, memory, threads)
        with self._busy:
            answer = self._verifier.answer(formula_of(_expect(query, str, "the query")), options)
        if answer.trace:
            answer = replace(answer, trace=DrawnTrace(**vars(answer.trace)))
        if answer.error:
            raise answer.error
        return answer

    def state_graph(self, *, max_states: int = DEFAULT_STATES, ticks: bool = False) -> MultiDiGraph[int]:
        """The reachable states, from node 0. If some may be missing, `graph["caveats"]` of the result says why.

        A node is the locations and variables of a state; with `ticks`, the whole values of its clocks too.
        """
        from tacheck.render.stategraph import Choice, state_graph

        try:
            return state_graph(explore(self._loaded.system.network, max_states, ticks=ticks), Choice())
        except RunError as error:
            with self._busy:
                raise self._verifier.with_its_run(error) from None

    def _repr_svg_(self) -> str | None:
        """Without Graphviz a notebook falls back on the text."""
        from tacheck.render.automata import automata_dot
        from tacheck.render.dot import NoGraphviz, rendered

        title = f"The automata of {self._loaded.path.name}" if self._loaded.path else "Automata"
        try:
            return rendered(automata_dot(self._loaded.document, title), "svg").decode()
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


def load(model: str | os.PathLike[str], constants: Mapping[str, Constant] | None = None) -> Model:
    """Read an .xta, .ta or .xml file, or a bundled model. `constants` replace the values of global constants."""
    try:
        return Model(load_file(os.fsdecode(_expect(model, str | os.PathLike, "the model")), _constants(constants)))
    except Errors as found:
        raise found.errors[0] from None


def loads(text: str, constants: Mapping[str, Constant] | None = None) -> Model:
    """Read a model, in .xta form or as XML, from a string."""
    try:
        return Model(load_text(_expect(text, str, "the text"), _constants(constants)))
    except Errors as found:
        raise found.errors[0] from None
