"""The shortcuts of the server give what the front end gives: a text read in pieces, and names linked without types."""

import random
from contextlib import suppress

import pytest

from support.fuzzing import damaged
from support.paths import ROOT
from tacheck.apps.lsp import navigation
from tacheck.apps.lsp.diagnostics import messages
from tacheck.apps.lsp.files import File, Files
from tacheck.apps.lsp.project import Project
from tacheck.base.errors import Error, Errors, InvalidError, Span
from tacheck.base.limits import allow_deep_nesting
from tacheck.base.record import Record
from tacheck.language.loading import bundled_models, read_document
from tacheck.language.syntax import pieces
from tacheck.language.syntax.pieces import Reader, offset_of
from tacheck.language.typecheck.scope import Scope
from tacheck.render.export.sameness import are_same

CASES = [
    path for folder in ("language", "gaps", "advice") for path in sorted((ROOT / "tests/cases" / folder).glob("*.xta"))
]
MODELS = [*bundled_models().values(), ROOT / "benchmarks/models/warehouse.xta"]


@pytest.fixture(autouse=True)
def cut_everywhere(monkeypatch):
    allow_deep_nesting()
    monkeypatch.setattr(pieces, "_CUTS_IN", 1)


def project_of(path):
    model, queries = (
        File(own.name, own.read_text(errors="replace")) if own.exists() else None
        for own in (path, path.with_suffix(".q"))
    )
    return Project(Files(model, queries, "utf-32"))


def spelled(part):
    if isinstance(part, Span):
        return offset_of(part), part.end - part.start
    if isinstance(part, Record):
        return type(part), [spelled(getattr(part, name)) for name in part.__match_args__]
    return list(map(spelled, part)) if type(part) is tuple else part


def test_pieces_make_the_tree_of_the_whole_also_after_edits():
    rng, counts = random.Random(0), {True: 0, False: 0}
    for path in [*MODELS, *CASES[::4]]:
        reader, original = Reader("m.xta"), project_of(path).model.text
        for text in (original, "\n// moved\n" + original, damaged(original, rng), damaged(original, rng)):
            draft = reader.read(text)
            try:
                whole = read_document(text.encode(), "m.xta")
            except (Error, Errors):
                assert draft.errors, text
            else:
                assert not draft.errors, text
                assert spelled(draft.document.declarations) == spelled(whole.declarations), text
                assert spelled(draft.document.system) == spelled(whole.system), text
                assert list(map(str, draft.document.warnings)) == list(map(str, whole.warnings)), text
            counts[bool(draft.errors)] += 1
    assert min(counts.values()) > 15


def test_an_edit_parses_one_piece(monkeypatch):
    text, reader, parsed, derive = MODELS[-1].read_text(), Reader("m.xta"), [], pieces.derive
    reader.read(text)
    monkeypatch.setattr(pieces, "derive", lambda piece, *rest: parsed.append(piece) or derive(piece, *rest))
    reader.read("// moved\n" + text.replace("{ guard ", "{ guard true && ", 1))
    assert len(parsed) == 2 and sum(map(len, parsed)) < len(text) / 5


def disagreements(project, monkeypatch):
    """For each name that the type checker looks up, whether the server links it to another declaration."""
    declared, found, declare, lookup = {}, [], Scope.declare, Scope.lookup

    def place(span):
        return span and (span.source.file, span.line, span.position.column)

    def declaring(scope, name, symbol):
        declared[symbol] = name.span
        declare(scope, name, symbol)

    def looking_up(scope, name, *rest):
        found.append((name, declared.get(symbol := lookup(scope, name, *rest))))
        return symbol

    with monkeypatch.context() as patch:
        patch.setattr(Scope, "declare", declaring)
        patch.setattr(Scope, "lookup", looking_up)
        messages(project)
    links = {place(span): own and place(own.name.span) for span, own in project.names.links.items()}
    written = [(use.span, own) for use, own in found if use.span.text == use.text]  # the checker makes up a few
    return {place(use): links.get(place(use), "missed") != place(declaration) for use, declaration in written}


def test_names_are_linked_as_the_type_checker_finds_them(monkeypatch):
    compared = {}
    for path in [*MODELS, *CASES]:
        compared |= disagreements(project_of(path), monkeypatch)
    assert len(compared) > 1500 and not [use for use, differs in compared.items() if differs]


def test_a_rename_leaves_the_network_as_it_was():
    rng, renamed = random.Random(0), 0
    for path in [*MODELS[:-1], *CASES[::6]]:
        project = project_of(path)
        if not (system := project.checked.system) or system.refusals:
            continue
        uses = [span for span, own in project.names.links.items() if own and own.kind not in ("location", "field")]
        span = rng.choice(uses)
        with suppress(InvalidError):
            changes = navigation.rename(project, span.source.file, project.range(span)["start"], "fresh")["changes"]
            lines = project.model.text.split("\n")
            for ends in (edit["range"] for edit in reversed(changes.get(path.name, []))):
                line = lines[number := ends["start"]["line"]]
                lines[number] = line[: ends["start"]["character"]] + "fresh" + line[ends["end"]["character"] :]
            after = Project(Files(File(path.name, "\n".join(lines)), None, "utf-32"))
            assert are_same(system.network, after.checked.system.network, {}), (path, span.text)
            renamed += 1
    assert renamed > 20
