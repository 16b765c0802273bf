"""Output files: checked before the work starts, and written whole or not at all."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from tacheck.base.errors import InvalidError

_INPUT_SUFFIXES = (".xta", ".ta", ".xml", ".q")


def _is_stream(path: Path) -> bool:
    """Such as /dev/stdout or a named pipe, which must be written to and not replaced."""
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def _begins_with(path: Path, mark: bytes) -> bool:
    with suppress(OSError), path.open("rb") as file:
        start = file.read(200)
        return mark in start or not start
    return False


def _partial(path: Path) -> Path:
    """Where the file is written before it gets its name."""
    return Path(os.path.realpath(path)).parent / f".tacheck-{os.getpid()}-{threading.get_ident()}.partial"


def check_output(path: Path, inputs: Iterable[Path], own_mark: bytes | None = None) -> None:
    """A file that is named like a model is only replaced if it is empty, or has `own_mark` near its start."""
    name = str(path)
    if os.path.isdir(path):
        raise InvalidError("cannot write it: it is a folder", file=name)
    if os.path.isfile(path):
        is_input = any(os.path.exists(given) and path.samefile(given) for given in inputs)
        if is_input or (path.suffix.lower() in _INPUT_SUFFIXES and not (own_mark and _begins_with(path, own_mark))):
            raise InvalidError("refusing to overwrite a model or its queries", file=name)
        if not os.access(path, os.W_OK):
            raise InvalidError("cannot write it: it is read-only", file=name)
    if not _is_stream(path):
        try:
            with suppress(FileNotFoundError):
                path.stat()  # fails for a name that is too long, or a link that leads nowhere but to itself
            trial = _partial(path) if path.exists() else Path(os.path.realpath(path))  # Windows refuses some names
            trial.touch()  # not with tempfile, which on Windows tries for ever where it may not write
            trial.unlink()
        except OSError as error:
            raise InvalidError(f"cannot write it: {error.strerror}", file=name) from None


def format_of(path: Path, formats: Sequence[str], inputs: Iterable[Path]) -> str:
    """The format that the file's name asks for. Also checks that the file can be written."""
    format_ = path.suffix.lower().removeprefix(".")
    if format_ not in formats:
        hint = f"end the name with one of {' '.join(f'.{known}' for known in formats)}"
        raise InvalidError("cannot tell which format to write", hint=hint, file=str(path))
    check_output(path, inputs)
    return format_


def write_output(path: Path, data: bytes) -> None:
    """A pipe whose reader has left is no mistake of the user's, and stays a BrokenPipeError."""
    partial = _partial(path)
    try:
        if _is_stream(path):
            path.write_bytes(data)
        else:
            partial.write_bytes(data)
            partial.replace(os.path.realpath(path))
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InvalidError(f"cannot write it: {error.strerror}", file=str(path)) from None
    finally:
        with suppress(OSError):
            partial.unlink()


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InvalidError(f"cannot write into it: {error.strerror}", file=str(path)) from None


def remove_output(path: Path) -> None:
    """Of a link, the file that it leads to; but not the one that /dev/stdout has been sent to."""
    if os.path.isfile(path) and not (path.is_symlink() and os.path.abspath(path).startswith(("/dev/", "/proc/"))):
        try:
            os.unlink(os.path.realpath(path))
        except OSError as error:
            raise InvalidError(f"cannot write it: {error.strerror}", file=str(path)) from None


def numbered(path: Path, number: int) -> Path:
    return path.with_name(f"{path.stem}-{number}{path.suffix}") if number else path
