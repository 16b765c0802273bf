"""Says what a name is: its declaration, what the type checker made of that, and the comment that goes with it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile

from tacheck.apps.lsp.files import Json
from tacheck.apps.lsp.names import Definition
from tacheck.apps.lsp.project import Project
from tacheck.base.errors import Errors, Span
from tacheck.language.loading import compact
from tacheck.language.syntax import nodes as n
from tacheck.language.syntax.spelling import declared_text, type_text
from tacheck.language.typecheck.builtins import REAL_FUNCTIONS, builtin_scope
from tacheck.language.typecheck.compatibility import has_double
from tacheck.language.typecheck.scope import Memory, ProcessName, Symbol, TypeName
from tacheck.model import code as c
from tacheck.model.types import WIDE, Array, Int, Struct, Type, as_data, innermost, size

_LONGEST, _MOST_LISTED = 300, 6


def hover(project: Project, uri: str, position: Json) -> Json | None:
    if not (found := project.name_at(uri, position)):
        return None
    span, definition = found
    if definition:
        head, facts = declaration(definition), [*_facts(project, definition), _comment(project, definition)]
    else:
        memory = Memory()
        symbol = builtin_scope(memory).find(span.text)
        if not symbol and span.text not in (*REAL_FUNCTIONS, "abs"):
            return None
        head, facts = span.text, ["Built in.", *(_of_symbols([(symbol, memory)]) if symbol else ())]
    paragraphs = [fenced(_short(head), "xta"), *(_escaped(fact) for fact in facts if fact)]
    return {"contents": {"kind": "markdown", "value": "\n\n".join(paragraphs)}, "range": project.range(span)}


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def _escaped(text: str) -> str:
    """Only what could be taken for markup, since some editors show the backslashes."""
    return re.sub(r"[\\`*~]|(?<!\w)_|_(?!\w)|<(?=[\w/!?])|&(?=#?\w+;)|\](?=[(:])|^[#>+=|-]", r"\\\g<0>", _short(text))


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}…"


def declaration(definition: Definition) -> str:
    """On one line, without a body or a list of values."""
    match syntax := definition.syntax:
        case n.Declared():
            value = syntax.initialiser
            given = f" = {value.span.text}" if value and value.span.text and not isinstance(value, n.Braces) else ""
            return "typedef " * (definition.kind == "type") + declared_text(syntax) + given
        case n.Binder():
            return f"{syntax.name.text} : {type_text(syntax.type)}"
        case n.Function() | n.External():
            return f"{type_text(syntax.result)} {syntax.name.text}({_listed(syntax.parameters)})"
        case n.Template():
            return f"process {syntax.name.text}({_listed(syntax.parameters)})"
        case n.Instantiation():
            free = f"({_listed(syntax.parameters)})" * bool(syntax.parameters)
            arguments = ", ".join(argument.span.text for argument in syntax.arguments)
            return f"{syntax.name.text}{free} = {syntax.template.text}({arguments})"
    assert isinstance(syntax, n.Location)
    word = "branchpoint" if syntax.branchpoint else "commit" if syntax.committed else "urgent" * syntax.urgent
    return f"{word or 'state'} {syntax.name.text}" + (
        f" {{ {syntax.invariant.span.text} }}" if syntax.invariant else ""
    )


def _listed(parameters: tuple[n.Declared, ...]) -> str:
    return ", ".join(map(declared_text, parameters))


def _facts(project: Project, definition: Definition) -> Iterator[str]:
    checked, span = project.checked, definition.name.span
    system, meanings = checked.system, checked.meanings[span]
    if system and system.for_runs and any(has_double(type_) for type_ in _types(meanings)):
        with suppress(Errors):
            system = system.for_runs()  # adds to the meanings
    if definition.kind == "field":
        yield from _of_types(_field_types(project, definition))
    elif definition.kind in ("template", "instance") and system:
        if isinstance(family := system.scope.own(definition.name.text), ProcessName):
            yield _some("Runs as", [process.name for process, _ in family.members])
    else:
        yield from _of_symbols(meanings) if definition.shape.is_constant else _of_types(_types(meanings))
        symbols = [symbol for symbol, _ in meanings if isinstance(symbol, c.Variable) and _is_constant(symbol)]
        if (
            system
            and definition.shape.is_constant
            and (own := [symbol for symbol in symbols if symbol.address is None])
        ):
            values = [
                f"{_value(symbol, system.context.memory, process.addresses[symbol])} in {process.name}"
                for process in system.checked.processes
                for symbol in own
                if symbol in process.addresses
            ]
            if values and all(symbol.address is None for symbol in symbols):
                yield _some("Value:", values)


def _types(meanings: list[tuple[Symbol, Memory]]) -> list[Type]:
    return [symbol.type for symbol, _ in meanings if isinstance(symbol, c.Variable | TypeName)]


def _field_types(project: Project, field: Definition) -> list[Type]:
    """A field has no symbol of its own, so its type is looked up in a variable or typedef of its struct."""
    for span, holder in project.names.links.items():
        if holder and span == holder.name.span and holder.shape.fields.get(field.name.text) is field:
            is_field = holder.kind == "field"
            types = _field_types(project, holder) if is_field else _types(project.checked.meanings[span])
            structs = [leaf for leaf in map(innermost, types) if isinstance(leaf, Struct)]
            if found := [type_ for struct in structs for name, type_ in struct.fields if name == field.name.text]:
                return found
    return []


def _of_symbols(meanings: list[tuple[Symbol, Memory]]) -> Iterator[str]:
    constants = [(own, memory) for own, memory in meanings if isinstance(own, c.Variable) and _is_constant(own)]
    if values := [_value(own, memory, own.address) for own, memory in constants if own.address is not None]:
        yield _some("Value:", values)
    yield from _of_types(_types(meanings))


def _of_types(types: list[Type]) -> Iterator[str]:
    if indices := [_indices(type_) for type_ in types if isinstance(type_, Array)]:
        yield _some("Indices:", indices)
    leaves = [leaf for leaf in map(innermost, types) if isinstance(leaf, Int) and leaf != WIDE]  # as `const int` is
    if ranges := [
        f"{leaf.low} to {leaf.high}" for leaf in leaves if not (leaf.boolean or isinstance(leaf.scalar, str))
    ]:
        yield _some("Range:", ranges)


def _indices(type_: Type) -> str:
    return f"[{type_.indices.low} to {type_.indices.high}]{_indices(type_.element)}" if isinstance(type_, Array) else ""


def _is_constant(variable: c.Variable) -> bool:
    return variable.space is c.Space.CONSTANT and size(variable.type) > 0 and not has_double(variable.type)


def _value(variable: c.Variable, memory: Memory, address: int) -> str:
    return compact(as_data(variable.type, iter(memory.constants[address : address + size(variable.type)])))


def _some(label: str, items: list[str]) -> str:
    distinct = list(dict.fromkeys(items))
    more = f", and {len(distinct) - _MOST_LISTED} more" if len(distinct) > _MOST_LISTED else ""
    return f"{label} {', '.join(distinct[:_MOST_LISTED])}{more}"


def _comment(project: Project, definition: Definition) -> str:
    """The comment that ends its line, or else those just above. None if it shares a line with what encloses it."""
    span: Span = definition.name.span
    if definition.kind in ("parameter", "binder", "location"):
        return ""
    text = span.source.text if project.texts[span.source.file].is_xml else project.texts[span.source.file].text
    at = span.start if text is span.source.text else project.start(span)
    line_start = text.rfind("\n", 0, at) + 1
    if re.search(r"[{(]" if definition.kind != "type" else r"\(", text[line_start:at]):
        return ""
    if trailing := re.compile(r"[^\n]*?//+(.*)").match(text, at):
        return trailing[1].strip()
    lines = reversed(text[:line_start].split("\n")[:-1])
    above = list(takewhile(lambda line: line.lstrip().startswith("//"), lines))
    return " ".join(line.strip().lstrip("/").strip() for line in reversed(above))
