"""The checker as the differential tests see it. No other helper knows its internals."""

from contextlib import contextmanager
from unittest.mock import patch

from tacheck.language.loading import formula_of, load_text
from tacheck.language.typecheck.queries import check_formula
from tacheck.model.runs.path import Outcome
from tacheck.native.budget import Budget
from tacheck.tools import batch
from tacheck.tools.audit.auditor import audit
from tacheck.tools.batch import Verifier
from tacheck.verify.analysis.bounds import Learned
from tacheck.verify.engines.sets import engine as sets
from tacheck.verify.engines.states import ranges, search, shape
from tacheck.verify.portfolio import company, effort, scheduler, slices
from tacheck.verify.proof.reductions import most_reduced
from tacheck.verify.query.options import Options
from tacheck.verify.query.question import Question
from tacheck.verify.query.spec import Clocks, Spec


class Subject:
    def __init__(self, text):
        self.text = text
        self.verifier = Verifier(load_text(text, {}, allow_libraries=True))
        self.system = self.verifier.system

    def query(self, formula):
        return check_formula(formula_of(formula), self.system).query

    def check(self, formula, **options):
        return self.verifier.answer(formula_of(formula), Options(timeout=60, **options))

    def check_all(self, formulas, **options):
        results = dict(self.verifier.answer_all(list(map(formula_of, formulas)), Options(timeout=60, **options)))
        return [results[index] for index in range(len(formulas))]

    def audit(self, formulas=(), **options):
        return audit(self.verifier, list(map(formula_of, formulas)), Options(timeout=60, **options))

    def explore(self, spec, engine="states"):
        """One search to its end, and its evidence."""
        budget = Budget(threads=1, timeout=60)
        exploration = self.verifier.prepared.engines[engine].explore(spec, Learned(), budget)
        return exploration, budget.supervise(lambda: exploration.run(effort.UNLIMITED))

    def stored_cells(self, how):
        """The discrete states of an exhaustive search, or None if it meets an invalid evaluation.

        `how` is "reduced" or "plain", both with whole delays, or "regions".
        """
        question, clocks = (
            Question(self.query("E<> false").target),
            Clocks["REGIONS" if how == "regions" else "INTEGER"],
        )
        reduced = most_reduced(self.verifier.prepared.facts, question, clocks)._replace(
            forgets=False, symmetry=False, persistence=False
        )
        search, evidence = self.explore(Spec(question) if how == "plain" else reduced)
        return None if evidence.outcome is Outcome.FAULT else {cells for cells, _ in search.sample(search.states)}


@contextmanager
def eager_help():
    """Small networks never grow large enough for relaxed searches, shortcuts, walks and sharing; start them at once."""
    with (
        patch.object(effort, "FIRST_TURN", 3),
        patch.object(scheduler, "MANY_VALUATIONS", 0),
        patch.multiple(sets, FEW_VALUES=0, MANY_VALUES=1),
        patch.object(slices, "LARGEST_SHARE", 10**6),
        patch.object(search, "WORTH_STUDYING", 0),
        patch.object(shape, "NARROW", 0),
        patch.multiple(ranges, MANY=2, _SIZES=(2, 3)),
        patch.object(batch, "TURN", 40),
    ):
        yield


@contextmanager
def eager_sharing():
    """Questions share at once, and get no search of their own unless the shared one declines."""
    with (
        eager_help(),
        patch.object(company.Company, "hedge", 1e-9),
        patch.object(company.Company, "admits", lambda self, question: question in self._groups),
        patch.object(scheduler._Schedule, "_helpers", lambda self, exact: ()),
        patch.object(slices, "LARGEST_SHARE", 0),
    ):
        yield


def is_eager():
    return scheduler.MANY_VALUATIONS == 0
