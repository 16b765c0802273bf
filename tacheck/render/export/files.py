"""From a loaded model to the files that are written."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tacheck.base.errors import Error, Errors, InvalidError, Remark, UnsupportedError
from tacheck.base.outputs import check_output, write_output
from tacheck.language.loading import Loaded, checked, compact, read_document
from tacheck.language.syntax.files import decode, read_bytes
from tacheck.language.syntax.xml import places_of
from tacheck.language.typecheck.libraries import Libraries
from tacheck.model.types import Data
from tacheck.render.export import queries
from tacheck.render.export.elements import Element, parsed, serialised
from tacheck.render.export.from_text import elements_of
from tacheck.render.export.layout import lay_out
from tacheck.render.export.names import Renaming
from tacheck.render.export.rewrite import change, drop_unwritable, modernise, set_constants, templates_of
from tacheck.render.export.sameness import are_same
from tacheck.render.export.to_text import xta_text
from tacheck.render.placement import has_coordinates
from tacheck.verify.query.sampling import PARAMETERS

ENDINGS = (".xml", ".xta")


class Exported(NamedTuple):
    """`queries` is the .q file that goes with an .xta. `inputs` are the files that it was made from."""

    model: bytes
    queries: bytes | None
    notes: list[str]
    inputs: list[Path]


def exported(loaded: Loaded, *, to_xml: bool) -> Exported:
    document, original = loaded.document, loaded.document.original
    root = parsed(original) if isinstance(original, bytes) else elements_of(original, to_xml=to_xml)
    queries.move_blocks(root)
    modernise(root, document)
    is_changed = set_constants(root, {name: _spelled(loaded, name) for name in loaded.constants})
    stale = ["the results that UPPAAL saved are left out, as they are for other constants"] * (
        is_changed and queries.drop_results(root)
    )
    beside = None if queries.has_queries(root) else loaded.query_file
    given = read_bytes(beside, str(beside)) if beside else None
    if given is not None:
        queries.add_query_file(root, decode(given, str(beside)))
    if not to_xml:
        drop_unwritable(root, document)
    renaming, before = Renaming(root, document, to_xml=to_xml), queries.query_file(root)
    for formula in root.iterfind("queries/query/formula"):
        change(formula, renaming.in_query)
    if to_xml:
        _lay_out(root, loaded)
        model, query_file = serialised(root), None
    else:
        model, after = xta_text(root).encode(errors="replace"), queries.query_file(root)
        query_file = given if given is not None and after == before else after.encode() or None
    _read_back(loaded, model, "exported.xml" if to_xml else "exported.xta", renaming)
    return Exported(
        model,
        query_file,
        stale + renaming.notes + _losses(root) * (not to_xml),
        list(filter(None, [loaded.path, beside])),
    )


def _spelled(loaded: Loaded, name: str) -> str:
    if not _is_known(loaded.constants[name]):
        raise UnsupportedError(f"the value given for {name} cannot be written out", hint="give it as a number")
    return compact(loaded.constants[name])


def _is_known(value: Data) -> bool:
    """False if any part of the value would have to come from a library, which an export does not load."""
    if isinstance(value, list | dict):
        return all(map(_is_known, value.values() if isinstance(value, dict) else value))
    return value is not None


def _lay_out(root: Element, loaded: Loaded) -> None:
    for template, own in templates_of(root, loaded.document):
        is_placed = has_coordinates(own) and all(location.sketch.points for location in own.locations)
        if places_of(template) and not is_placed:
            lay_out(template)


def _losses(root: Element) -> list[str]:
    has_tests = any(label.get("kind", "").startswith("testcode") for label in root.iter("label"))
    lost = {"sequence charts": root.find("lsc") is not None, "test code": has_tests}
    for key in (option.get("key", "") for option in root.iterfind("queries//option")):
        lost[f"option {key}"] = key.removeprefix("--").replace("-", "_") in PARAMETERS  # only these change an answer
    return [f"an .xta has no place for the {what}" for what, is_there in lost.items() if is_there]


def _read_back(loaded: Loaded, data: bytes, name: str, renaming: Renaming) -> None:
    """Moving a declaration can change what a name means. No file is better than one with other answers."""
    unrun = Libraries(False, False)
    try:
        new = checked(name, None, read_document(data, name), {}, unrun).system.checked
    except (Error, Errors) as failure:
        cause = (failure.errors[0] if isinstance(failure, Errors) else failure).message
        raise UnsupportedError(f"in that format the model would not load: {cause}", file=loaded.name) from None
    old = loaded.system.checked
    if loaded.constants or old.imports:  # as it is without libraries, and with the values as they were written
        values = {constant: _spelled(loaded, constant) for constant in loaded.constants}
        old = checked(loaded.name, None, loaded.document, values, unrun).system.checked
    if not are_same(old, new, renaming.locations):
        hint = "put the global declarations before the templates, as XML has them"
        raise UnsupportedError("in that format the model would mean something else", hint=hint, file=loaded.name)


def save_as_source(loaded: Loaded, path: Path, *, replace: bool = False) -> list[Remark]:
    """Writes an .xml, or an .xta and its .q: all or nothing. Gives what the user should know of the result.

    A file with other contents is replaced only on request, and an input never.
    """
    if path.suffix.lower() not in ENDINGS:
        raise InvalidError("cannot tell which format to write", hint="end the name with .xml or .xta", file=str(path))
    if loaded.path and _is_among(path, [loaded.path]):
        raise InvalidError("refusing to overwrite the model itself", file=str(path))
    model, query_file, notes, inputs = exported(loaded, to_xml=path.suffix.lower() == ".xml")
    files = {path: model} | ({} if query_file is None else {path.with_suffix(".q"): query_file})
    before = {file: read_bytes(file, str(file)) for file in files if os.path.isfile(file)}
    files = {file: data for file, data in files.items() if before.get(file) != data}
    for file in files:
        if _is_among(file, inputs):
            hint = "export under another name"
            raise InvalidError("refusing to overwrite the model's own queries", hint=hint, file=str(file))
        if file not in before:
            check_output(file, ())
        elif not replace:
            hint = "remove it first, or use `tacheck export --force`"
            raise InvalidError("this file exists, with other contents", hint=hint, file=str(file))
        elif not os.access(file, os.W_OK):
            raise InvalidError("cannot write it: it is read-only", file=str(file))
    _write_all(files, before)
    if query_file is None and path.suffix.lower() == ".xta" and os.path.isfile(stale := path.with_suffix(".q")):
        notes.append(f"the model has no queries, so those in {stale.name} will be taken for its own")
    return [Remark(note, file=str(path)) for note in notes]


def _is_among(path: Path, files: Sequence[Path]) -> bool:
    return os.path.exists(path) and any(os.path.exists(file) and path.samefile(file) for file in files)


def _write_all(files: dict[Path, bytes], before: dict[Path, bytes]) -> None:
    written: list[Path] = []
    try:
        for file, data in files.items():
            write_output(file, data)
            written.append(file)
    except BaseException:
        for file in written:
            if file in before:
                write_output(file, before[file])
            elif os.path.isfile(file):
                file.unlink()
        raise
