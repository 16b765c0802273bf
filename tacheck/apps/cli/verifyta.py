"""tacheck verifyta"""

from __future__ import annotations

import os
import random
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import filterfalse
from pathlib import Path
from typing import Any, NamedTuple

import click

from tacheck.apps.cli.arguments import F
from tacheck.apps.cli.status import Status, status_of, worst
from tacheck.apps.cli.terminal import show
from tacheck.apps.verifyta import lines
from tacheck.apps.verifyta.compiled import Listing
from tacheck.apps.verifyta.places import Places
from tacheck.apps.verifyta.samples import Bars, sample_lines
from tacheck.apps.verifyta.stays import stays_of
from tacheck.apps.verifyta.traces import text_trace, xml_trace, xtr_trace
from tacheck.base.errors import Error, Errors, InvalidError, Located, Remark, Span
from tacheck.base.outputs import check_output, write_output
from tacheck.language.loading import Loaded, load_file, read_formulas
from tacheck.language.syntax.queries import is_about_games, is_statistical
from tacheck.render.text import plain
from tacheck.tools.batch import Verifier
from tacheck.verify.query.options import Options, TraceKind, parse_size
from tacheck.verify.result import Result

_TRACES: dict[int | None, TraceKind] = {None: "none", 0: "some", 1: "shortest", 2: "fastest", 3: "cheapest"}
_PROBABILITY = click.FloatRange(0, 1, min_open=True, max_open=True)
_POSITIVE = click.FloatRange(0, min_open=True)
_STATISTICAL = {
    "-a --alpha": _PROBABILITY,
    "-B --beta": _PROBABILITY,
    "-E --epsilon": _PROBABILITY,
    "-p --lower-delta": _PROBABILITY,
    "-P --upper-delta": _PROBABILITY,
    "-i --u0": _PROBABILITY,
    "-j --u1": click.FloatRange(1, min_open=True),
    "-w --histogram-bar-width": click.FloatRange(0, 1e300),
    "--histogram-bar-count": click.IntRange(0),
}
# These choose how UPPAAL searches, approximates or integrates, and then how it solves games and learns.
# An "=" marks one that takes a value.
_IGNORED = (
    "-o --search-order=", "-S --statespace-consumption=", "-n --extrapolation=", "-H --hashtable-size=",
    "--state-representation=", "--discrete-representation=", "--exploration=", "--rand-heur=", "--rdepth=",
    "--rtimeout=", "--random-semantics=", "-b", "-d", "-C", "-A", "-Z", "-T --reuse-statespace",
    "-s --silence-progress", "-R --resolution=", "-D --discretization=", "--truncation-error=",
    "--truncation-time-error=",
    "--backwards-order=", "--priority-order=", "--strategy-store=", "--generate-strategy=", "--learning-method=",
    "--good-runs=", "--total-runs=", "--runs-pr-state=", "--eval-runs=", "--max-iterations=", "--max-imitation=",
    "--reset-no-better=", "--max-reset-learning=", "--filter=", "--random-search-limit=",
    "--deterministic-search-limit=", "--qlearning-alpha=", "--split-upper-t=", "--split-lower-t=", "--split-ks=",
    "--split-filter-rate=", "--split-filter-val=", "--discount=", "--indifference-smoothing=", "--indifference-scale=",
)  # fmt: skip
_LICENCE = ("-k --key=", "-l --lease=", "--lease-request", "--lease-install")  # ignored too, and need no model
_REFUSED = {
    "-M --modest": "it changes the meaning of updates",
    "-c --parametric-comp=": "it changes the meaning of comparisons",
    "--test-alpha=": "use `tacheck check --expected`",
    "-F --sampling-time=": "it asks for files of samples",
    "-L --probability-log=": "it asks for a log of samples",
    "-V --smc-coverage": "it asks for the coverage of random runs",
    "-G --fmu=": "it asks for an FMU",
}


class _Settings(NamedTuple):
    """Traces go to files if there is a prefix for their names, and else to stderr."""

    options: Options
    seed_of_searches: int  # 0 unless one is given, so that a query gives the same trace each time
    bars: Bars
    xtr_prefix: str | None
    xml_prefix: str | None
    is_symbolic: bool
    has_summary: bool
    gives_traces: bool


class _TellsTwoOptionsApart(click.Command):
    """UPPAAL's -E takes a number, and CORA's takes nothing."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        pairs = zip(args, [*args[1:], ""], strict=False)
        is_number = re.compile(r"[-+]?[\d.]+(e[-+]?\d+)?", re.IGNORECASE).fullmatch
        return super().parse_args(ctx, ["--least-cost" if a == "-E" and not is_number(b) else a for a, b in pairs])


def _hidden(names: str, callback: Callable[..., None] | None = None) -> Callable[[F], F]:
    is_flag: dict[str, Any] = {} if names.endswith("=") else {"is_flag": True}
    spellings = names.removesuffix("=").split()
    name = "hidden_" + spellings[-1].encode().hex()  # -A and -a must not share one
    return click.option(*spellings, name, hidden=True, expose_value=False, callback=callback, **is_flag)


def _refusal(why: str) -> Callable[..., None]:
    def refuse(_: click.Context, option: click.Parameter, value: object) -> None:
        if value not in (None, False, "0", "0.0"):
            raise click.UsageError(f"[error] tacheck does not support {option.opts[0]}: {why}")

    return refuse


def _note_licence(context: click.Context, _: click.Parameter, value: object) -> None:
    if value:
        context.meta["licence"] = True


def _only_std(_: click.Context, __: click.Parameter, value: str | None) -> None:
    if value not in (None, "std"):
        raise click.UsageError(f"[error] tacheck does not support -O {value}: trajectories go to stdout")


def _uppaals_options(command: F) -> F:
    for names, kind in reversed(_STATISTICAL.items()):
        command = click.option(*names.split(), type=kind, metavar="N", help="For statistical queries.")(command)
    for names in _IGNORED:
        command = _hidden(names)(command)
    for names in _LICENCE:
        command = _hidden(names, _note_licence)(command)
    for names, why in _REFUSED.items():
        command = _hidden(names, _refusal(why))(command)
    return _hidden("-O --simulation-format=", _only_std)(command)


def _version(context: click.Context, _: click.Parameter, is_given: bool) -> None:
    if is_given:
        from importlib.metadata import version

        _say([lines.version_line(version("tacheck"))])
        context.exit()


def _stdc_version(context: click.Context, _: click.Parameter, is_given: bool) -> None:
    if is_given:
        from platform import libc_ver

        _say([" ".join(libc_ver()).strip() or "unknown"])
        context.exit()


@click.command(cls=_TellsTwoOptionsApart)
@click.argument("model", required=False, metavar="MODEL")
@click.argument("queries", required=False, metavar="[QUERY]")
@click.option(
    "-v", "--version", is_flag=True, is_eager=True, expose_value=False, callback=_version, help="Show the version."
)
@click.option("--stdc-version", is_flag=True, is_eager=True, expose_value=False, callback=_stdc_version, hidden=True)
@click.option(
    "-t", "--diagnostic", type=click.IntRange(0, 3), metavar="0..3", help="Some, shortest, fastest or cheapest trace."
)
@click.option("--least-cost", is_flag=True, help="The least cost of each E<> query. Also -E without a number.")
@click.option("-f", "--prefix", metavar="P", help="Write the trace of query n to P-n.xtr and P-n, not to stderr.")
@click.option("-X", "--save-trace", metavar="P", help="Write the trace of query n to Pn.xml, not to stderr.")
@click.option("-x", "--save-document", metavar="FILE", help="Write the model as `tacheck export` does.")
@click.option("-y", "-Y", "--post-symbolic", "--pre-symbolic", "symbolic", is_flag=True, help="Show clocks as bounds.")
@click.option("-q", "--nosummary", is_flag=True, help="Leave out the header.")
@click.option("-u", "--summary", is_flag=True, help="Show states, time and memory.")
@click.option("-W", "no_warnings", is_flag=True, help="Leave out warnings.")
@click.option("--query-index", type=click.IntRange(0), metavar="N", help="Only this query; the first is 0.")
@click.option("-r", "--seed", type=int, metavar="N", help="For random runs. By default, a fresh one.")
@_uppaals_options
@click.option("--timeout", type=_POSITIVE, metavar="SECONDS", help="For each query. Not in UPPAAL, nor are the next.")
@click.option("--max-states", type=click.IntRange(1), metavar="N", help="For each query.")
@click.option("--max-memory", metavar="SIZE", help="For each query, as in 500M or 2G.")
@click.option("--allow-libraries", is_flag=True, help="Let the model's `import` load native code.")
def verifyta(model: str | None, queries: str | None, **flags: Any) -> Status:
    """Stand in for UPPAAL's verifyta, in scripts that call it.

    Also installed as tacheck-verifyta. Flags that only tune UPPAAL's search, such as -o, -S and -C, are accepted and
    ignored. The exit status is 0 if every query got an answer, true or false, that is proven or statistical.
    """
    if model is None:
        if not click.get_current_context().meta.get("licence"):
            raise click.UsageError("Missing argument 'MODEL'.")
        _say(["tacheck needs no licence."])
        return Status.SATISFIED
    places = Places(model)
    try:
        # PyUPPAAL switches this off by making it empty.
        if os.environ.get("UPPAAL_COMPILE_ONLY"):
            loaded = load_file(model, {}, to_run=False)
            _say(Listing(loaded.system.network, loaded.document).compiled())
            return Status.SATISFIED
        settings = _settings(flags)
        loaded = load_file(model, {}, allow_libraries=flags["allow_libraries"])
        asked = _chosen(loaded, queries, flags["query_index"])
        inputs = [*loaded.inputs, *map(Path, filter(None, [queries]))]
        session = _Session(loaded, settings, inputs, places)
        session.check_outputs(asked)
        if flags["save_document"]:
            from tacheck.render.export.files import save_as_source  # lxml is slow to import

            session.warnings += save_as_source(loaded, Path(flags["save_document"]))
        _say([] if flags["nosummary"] else lines.header_lines(settings.options))
        status = session.verify(asked)
        # Not on stderr, where clients take any text for a failure, and last, since some count the lines.
        _say([] if flags["no_warnings"] else dict.fromkeys(lines.message_line(own, places) for own in session.warnings))
        return status
    except Errors as found:
        errors: Sequence[Error] = found.errors
    except Error as error:
        errors = [error]
    _say((lines.message_line(error, places) for error in errors), to_stderr=True)
    return Status.BAD_INPUT


def _say(texts: Iterable[str], *, to_stderr: bool = False) -> None:
    show(map(plain, texts), sys.stderr if to_stderr else sys.stdout)


def _settings(flags: dict[str, Any]) -> _Settings:
    options = Options(
        trace="cheapest" if flags["least_cost"] else _TRACES[flags["diagnostic"]],
        seed=random.randrange(2**31) if flags["seed"] is None else flags["seed"],
        strategy="brief" if flags["diagnostic"] is None else "places",
        timeout=flags["timeout"],
        max_states=flags["max_states"],
        max_memory=None if flags["max_memory"] is None else parse_size(flags["max_memory"]),
        **{name: flags[name] for name in ("alpha", "beta", "epsilon", "lower_delta", "upper_delta", "u0", "u1")},
    )
    bars = Bars(flags["histogram_bar_width"] or 0, flags["histogram_bar_count"] or 0)
    prefixes = flags["prefix"], flags["save_trace"]
    gives_traces = flags["diagnostic"] is not None
    return _Settings(options, flags["seed"] or 0, bars, *prefixes, flags["symbolic"], flags["summary"], gives_traces)


def _chosen(loaded: Loaded, queries: str | None, index: int | None) -> dict[int, Span]:
    """By their numbers, which count from 1."""
    formulas = read_formulas(Path(queries), queries) if queries else loaded.own_formulas()
    if index is None:
        return dict(enumerate(formulas, 1))
    if index >= len(formulas):
        message = f"there is no query with the index {index}"
        raise InvalidError(message, hint=f"there are {len(formulas)}, and the first is 0", file=queries or loaded.name)
    return {index + 1: formulas[index]}


class _Session:
    def __init__(self, loaded: Loaded, settings: _Settings, inputs: Sequence[Path], places: Places):
        self._loaded, self._settings, self._inputs, self._places = loaded, settings, inputs, places
        self.warnings: list[Located] = list(loaded.system.warnings)

    @cached_property
    def _listing(self) -> Listing:
        return Listing(self._loaded.system.network, self._loaded.document)

    def _files(self, number: int) -> tuple[list[Path], list[Path]]:
        """For the trace as .xtr and as XML. UPPAAL 5 leaves off the ending that its help, and version 4, give."""
        xtr, xml = self._settings.xtr_prefix, self._settings.xml_prefix
        endings = [] if xtr is None else [""] if xtr.endswith("xtr") else [".xtr", ""]
        return [Path(f"{xtr}-{number}{end}") for end in endings], [Path(f"{xml}{number}.xml")] * (xml is not None)

    def check_outputs(self, numbers: Iterable[int]) -> None:
        for number in numbers if self._settings.gives_traces else ():
            xtr, xml = self._files(number)
            for path in xtr + [path for path in xml if not _is_trace(path)]:
                check_output(path, self._inputs)

    def verify(self, asked: dict[int, Span]) -> Status:
        statuses = []
        answers = self._in_order(list(asked.values()))
        for number, formula in asked.items():
            place = lines.place_of(formula, self._loaded.document)
            _say(["", f"Verifying formula {number} at {place}"])
            result = next(answers)
            self.warnings += result.warnings
            _say(lines.answer_lines(result))
            if not result._is_answered:
                _say([lines.trouble_line(result, place, self._places)], to_stderr=True)
                statuses.append(status_of(result))
            elif result._sample:
                _say(sample_lines(result, self._settings.bars, self._loaded.system.scope.symbols))
            elif result.strategy and self._settings.gives_traces:
                from tacheck.apps.verifyta.strategies import strategy_lines  # numpy is slow to import

                _say(strategy_lines(result.strategy, self._loaded.document))
            elif not result.values:
                _say(lines.cost_lines(result) if self._settings.options.trace == "cheapest" else ())
                self._give_trace(result, number)
                if not result.dense:  # its run proves the verdict, but may not be the best
                    self.warnings.append(Remark(result.reason or "", formula))
            if self._settings.has_summary:
                _say(lines.summary_lines(result))
        return worst(statuses)

    def _in_order(self, formulas: Sequence[Span]) -> Iterator[Result]:
        verifier, options = Verifier(self._loaded), self._settings.options

        def in_order(own: Sequence[Span], options: Options) -> Iterator[Result]:
            known: dict[int, Result] = {}
            answers = verifier.answer_all(own, options)
            for wanted in range(len(own)):
                while wanted not in known:
                    known.update([next(answers)])
                yield known.pop(wanted)

        def is_seeded(formula: Span) -> bool:
            """Games go with the random runs, which may need their strategies."""
            return is_statistical(formula) or is_about_games(formula)

        sampled = in_order(list(filter(is_seeded, formulas)), options)
        searched = in_order(
            list(filterfalse(is_seeded, formulas)), replace(options, seed=self._settings.seed_of_searches)
        )
        return (next(sampled if is_seeded(formula) else searched) for formula in formulas)

    def _give_trace(self, result: Result, number: int) -> None:
        if not (result.trace and self._settings.gives_traces):
            return
        stays, (xtr, xml) = stays_of(result.trace), self._files(number)
        for paths, rows in (
            (xtr, xtr_trace(self._listing, stays)),
            (xml, xml_trace(self._listing, stays)),
        ):
            if paths:
                data = "".join(f"{row}\n" for row in rows).encode()
                for path in paths:
                    write_output(path, data)
                _say([lines.trace_line(result, paths[0])])
        if not (xtr or xml):
            _say([lines.trace_line(result, None)])
            _say(text_trace(self._listing, stays, is_symbolic=self._settings.is_symbolic), to_stderr=True)


def _is_trace(path: Path) -> bool:
    """One from an earlier run may be replaced, unlike any other XML file."""
    if not os.path.isfile(path):
        return False
    with path.open("rb") as file:
        return b"\n<trace initial_node=" in file.read(100)
