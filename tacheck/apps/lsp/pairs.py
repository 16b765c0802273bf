"""Finds a file's partner: the queries beside a model, or the model beside queries. Unsaved text comes first."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pygls.uris import to_fs_path
from pygls.workspace import TextDocument

from tacheck.apps.lsp.files import File, Files
from tacheck.base.errors import Error
from tacheck.language.syntax.files import read_bytes

MODELS, QUERIES = (".xta", ".xml", ".ta"), (".q", ".Q")


def files_of(uri: str, documents: Iterable[TextDocument], encoding: str) -> Files | None:
    """None unless the file is open and is UPPAAL's: an editor may send all XML here."""
    opened = {to_fs_path(document.uri) or document.uri: document for document in documents}
    if not (document := opened.get(to_fs_path(uri) or uri)):
        return None
    own, (stem, suffix) = File(uri, document.source), os.path.splitext(uri)

    def beside(suffixes: Iterable[str]) -> File | None:
        paths = {other: to_fs_path(other) for other in (stem + each for each in suffixes)}
        for other, path in paths.items():
            if partner := opened.get(path or other):
                return File(partner.uri, partner.source)
        return next(filter(None, (_read(other, path) for other, path in paths.items() if path)), None)

    if suffix in QUERIES or (suffix.lower() not in MODELS and document.language_id == "uppaal-query"):
        return Files(beside(MODELS), own, encoding)
    if suffix.lower() == ".xml" and "<nta" not in own.text and "<template" not in own.text:
        return None
    return Files(own, beside(QUERIES), encoding)


def _read(uri: str, path: str) -> File | None:
    """Without a BOM, as an editor will show it."""
    with suppress(Error):
        if os.path.isfile(path):
            data = read_bytes(Path(path), path)
            return File(
                uri, data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")
            )
    return None
