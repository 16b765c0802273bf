"""One point of a sweep, as a worker sees it. A job holds all that it needs, so workers share no disk."""

from __future__ import annotations

import gc
import time
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from tacheck.base.cache import keep_no_more_models
from tacheck.base.cluster import memory_share, stop_if_unwanted
from tacheck.base.errors import Error, Errors, RunError, Span
from tacheck.base.machine import default_memory
from tacheck.base.processes import Died, Pool
from tacheck.language.loading import Constant, Loaded, checked, find_model, read_document
from tacheck.language.syntax import nodes as n
from tacheck.language.syntax.files import read_bytes
from tacheck.language.syntax.queries import formula_text
from tacheck.language.typecheck.libraries import Libraries, finish_libraries
from tacheck.native.jit.tiers import finish_caching
from tacheck.tools.batch import Verifier
from tacheck.tools.sweeps.grid import Grid, Setting
from tacheck.tools.sweeps.outcome import Point, shows_failure
from tacheck.verify.query.options import Options
from tacheck.verify.result import Result, Verdict

_WORTH_COLLECTING = 0.5  # seconds: a point that took longer may have left much memory in cycles

_document = lru_cache(1)(read_document)
_on_this_worker = Pool()


class ModelText(NamedTuple):
    name: str
    path: Path
    data: bytes
    allow_libraries: bool

    @staticmethod
    def read(model: str, *, allow_libraries: bool) -> ModelText:
        path, name = find_model(model)
        return ModelText(name, path.absolute(), read_bytes(path, name), allow_libraries)

    def load(self, constants: Mapping[str, Constant], *, to_run: bool = True) -> Loaded:
        """Raises Errors. A library that is not allowed is refused even if the model is not `to_run`."""
        libraries = Libraries(self.allow_libraries, to_run or not self.allow_libraries, self.path.parent)
        try:
            return checked(self.name, self.path, _document(self.data, self.name), constants, libraries)
        except Error as error:
            raise Errors([error]) from None

    def sample(self, grid: Grid) -> Loaded:
        """The model with any constants that suit it. Raises Errors for a fault that the swept ones do not cause."""
        declarations = _document(self.data, self.name).declarations
        names = {
            each.name.text for each in declarations if isinstance(each, n.Declared) and "const" in each.type.qualifiers
        }
        failures: list[Errors] = []
        for constants in (grid.corner(0), grid.corner(-1), grid.fixed, {}):
            try:
                return self.load(constants, to_run=False)
            except Errors as errors:
                failures.append(errors)
            is_always = len(failures) == 3 and len({str(each.errors[0]) for each in failures}) == 1
            if is_always or not names >= constants.keys():
                break
        raise failures[0]


class Job(NamedTuple):
    model: ModelText
    fixed: Setting
    setting: Setting
    formulas: dict[int, Span]  # by the index of the query
    options: Options
    traced: frozenset[int] | None  # the queries whose failures are to come with traces; None for every trace

    def point(self, *, results: tuple[Result, ...] = (), error: Error | None = None) -> Point:
        return Point({**self.setting, **self.fixed}, results, error, (), self.setting, tuple(self.formulas))

    def unanswered(self, reason: str) -> Point:
        texts = map(formula_text, self.formulas.values())
        return self.point(results=tuple(Result(text, Verdict.UNKNOWN, reason=reason) for text in texts))


def run(job: Job) -> Point:
    """Answers a point. It changes settings of the whole process, so it must have one to itself."""
    started = time.monotonic()
    gc.set_threshold(100_000)  # as in the command
    keep_no_more_models()
    try:
        return _answered(job)
    except Errors as found:
        return job.point(error=found.errors[0])
    except MemoryError:
        return job.unanswered("memory ran out before the search began")
    finally:
        finish_libraries()
        if time.monotonic() > started + _WORTH_COLLECTING:
            gc.collect()


def _answered(job: Job) -> Point:
    loaded = job.model.load(job.setting | job.fixed)
    options = replace(job.options, without=job.options.without | {"nearness"})  # a table has no room for it
    answers = dict(Verifier(loaded).answer_all(list(job.formulas.values()), options))
    results = [answers[index] for index in range(len(answers))]
    if all(result.verdict is not Verdict.UNKNOWN for result in results):  # whoever set a limit does not want to wait
        finish_caching()  # the process may be ended at any moment, and then every sweep would optimise the kernels anew
    results = [replace(each, _sample=each._sample and each._sample._replace(values=())) for each in results]
    if job.traced is not None:
        pairs = zip(job.formulas, results, strict=True)
        results = [each if query in job.traced and shows_failure(each) else _bare(each) for query, each in pairs]
    point = job.point(results=tuple(results))
    return replace(point, constants=dict(loaded.constants), warnings=loaded.system.warnings, _label=loaded.label)


def _bare(result: Result) -> Result:
    if isinstance(result.error, RunError):
        result.error.trace = None
    explanations = tuple(said._replace(trace=None) for said in result.explanations)
    return replace(result, trace=None, trajectories=None, explanations=explanations)


def run_on_worker(job: Job) -> Point:
    """On a Dask worker too, a point gets a process of its own.

    There it can be stopped, its crash takes no other task with it, and it does not share Python's global lock.
    """
    memory = job.options.max_memory
    if share := memory_share():
        memory = min(memory or share, share * 3 // 4)
    job = job._replace(options=replace(job.options, max_memory=memory or default_memory()))
    call = partial(_on_this_worker.call, partial(run, job), stop_if_unwanted, reuse=not job.model.allow_libraries)
    try:
        return call()
    except Died:  # perhaps of the signal that is about to end the whole worker, and through no fault of the point
        return call()
