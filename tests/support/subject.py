"""The checker as the differential tests see it. No other helper knows its internals."""

from contextlib import contextmanager
from unittest.mock import patch

from tacheck.answer import Verifier
from tacheck.engines.budget import Budget
from tacheck.engines.states.search import Outcome
from tacheck.loading import formula_of, load_text
from tacheck.query.options import Options
from tacheck.query.spec import Clocks, Plan, Question
from tacheck.search import strategy
from tacheck.search.inquiry import Inquiry
from tacheck.typecheck.queries import check_formula


class Subject:
    def __init__(self, text):
        self.text = text
        self.system = load_text(text, {}).system
        self.verifier = Verifier(self.system)

    def query(self, formula):
        return check_formula(formula_of(formula), self.system).query

    def check(self, formula, **options):
        return self.verifier.answer(formula_of(formula), Options(timeout=60, **options))

    def stored_cells(self, how=None, **plan):
        """The discrete states of an exhaustive search, or None if it meets an invalid evaluation.

        `how` is "reduced" or "plain", both with whole delays, or "regions". Keywords set single fields of the plan.
        """
        budget = Budget(threads=1)
        inquiry = Inquiry(self.verifier.compiled, Options(), budget)
        named = {
            None: {},
            "reduced": {
                "commutes": not self.system.network.has_priorities,
                "skipping": not inquiry.soundness.stopwatch,
            },
            "plain": {"dominance": False, "skipping": False},
            "regions": {"clocks": Clocks.REGIONS},
        }[how]
        search = inquiry.search(Plan(Question(self.query("E<> false").target), **named | plan))
        if budget.supervise(search.run) is Outcome.FAULT:
            return None
        return {search.state(node)[0] for node in search.nodes()}


@contextmanager
def eager_help():
    """Small networks never grow large enough for relaxed searches, shortcuts, walks and sharing; start them at once."""
    with patch.multiple(strategy, FIRST_HELP=3, MANY_VALUATIONS=0, WORTH_KEEPING=1):
        yield
