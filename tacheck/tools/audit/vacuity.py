"""The queries that pass only because their premise or trigger never holds."""

from __future__ import annotations

from tacheck.base.errors import Span
from tacheck.language.syntax.queries import formula_text
from tacheck.language.typecheck.queries import Checked
from tacheck.model import code as c
from tacheck.tools.audit.findings import Finding, finding
from tacheck.tools.audit.survey import Survey
from tacheck.verify.analysis.usage import Folder
from tacheck.verify.portfolio.turns import Account, Task
from tacheck.verify.proof.terms import Conclusion
from tacheck.verify.query.premise import premise_of
from tacheck.verify.query.question import Reach


class Vacuity:
    def __init__(self, survey: Survey):
        self._survey = survey
        self.findings: dict[int, Finding] = {}  # by the index of the query

    def examine(self, index: int, formula: Span, checked: Checked, account: Account) -> Task[str | None]:
        """Gives the doubt that its premise never holds."""
        if not (premise := premise_of(checked.query)):
            return None
        survey, target = self._survey, premise.holds
        places = Folder(survey.network).required_locations(target)

        def out_of_reach() -> Conclusion | None:
            known = (survey.never_reaches(*place) for place in places)
            return next((conclusion for conclusion in known if conclusion and conclusion.proof), None)

        def is_known() -> object:
            return out_of_reach() or (isinstance(target, c.At) and places and survey.reaches(*places[0]))

        asked = yield from survey.ask(Reach(target), account, unless=is_known)
        if not (conclusion := asked or out_of_reach()) or conclusion.run:
            return None
        if conclusion.proof or not survey.options.is_dense:
            message = f"The query passes only because {premise.text}."
            self.findings[index] = finding("vacuous", formula_text(formula), formula, message, conclusion)
        return conclusion.doubt
