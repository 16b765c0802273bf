"""Everything that a release offered keeps working. Additions are free.

release.json holds what the functions below said of that release. To take it anew, from a checkout of the next one:

    PYTHONPATH=CHECKOUT python tests/test_release.py > tests/release.json
"""

import inspect
import io
import json
import shlex
import sys
from collections import defaultdict
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

import click
import pytest

import tacheck
from tacheck.apps.cli.entry import _tacheck, run

# Each has one run, so that every engine gives the same trace.
MODELS = {
    "line.xta": """const int N = 2; clock x; int[0,N] n; bool done; chan go;
process P() { state a { x <= N }, b; init a; trans a -> b { guard x >= N; sync go!; assign n = N, done = true; }; }
process Q() { state a, b; init a; trans a -> b { sync go?; }; }
system P, Q;""",
    "line.q": "E<> P.b",
    "half.xta": """clock x;
process P() { state a, b; init a; trans a -> b { guard x > 0 && x < 1; }; } system P;""",
    "loop.xta": """clock x;
process P() { state a { x <= 1 }; init a; trans a -> a { guard x >= 1; assign x = 0; }; } system P;""",
    "stuck.xta": """int n;
process P() { state a, b; init a; trans a -> b { guard n == 1; }; } system P;""",
    "fails.xta": """int[0,1] n;
process P() { state a; init a; trans a -> a { assign n++; }; } system P;""",
    "warns.xta": """int n;
process P() { state a; init a; trans a -> a { assign n == 1; }; } system P;""",
    "endless.xta": """int a, b;
process P() { state s; init s; trans s -> s { assign a = (a + 1) % 30000, b = (b * 7 + a) % 29989; }; } system P;""",
    "invalid.xta": "int n = m;\nprocess P() { state a; init a; } system P;",
    "unsupported.xta": "int n[200000];\nprocess P() { state a; init a; } system P;",
}
RUNS = [
    "--version",
    "-h",
    "nonsense",
    "examples",
    "examples nonsense",
    *(f"examples {name}" for name in ("bridge", "fischer", "job-shop", "train-gate", "wolf-goat-cabbage", "zombies")),
    "check line.xta --json",
    "check line.xta line.q -D N=3 --trace fastest --order dfs --time dense --threads 1 --json",
    "check line.xta --trace none --timeout 60 --max-states 1000 --max-memory 500M --json",
    "check line.xta --svg trace.svg --timeline timeline.svg",
    "check line.xta -q 'A[] P.a' --json",
    "check line.xta -q 'sup: n' --trace none --json",
    "check line.xta -q 'sup: x' --json",
    "check line.xta -q 'inf{n == 1}: x' --json",
    "check line.xta -q 'E<> nonsense' --json",
    "check line.xta --nonsense --json",
    "check half.xta -q 'E<> P.b' --json",
    "check half.xta -q 'E<> P.b' --time integer --json",
    "check loop.xta -q 'E[] P.a' --json",
    "check stuck.xta -q 'A[] not deadlock' --json",
    "check warns.xta -q 'E<> true' --json",
    "check fails.xta -q 'A[] n < 2' --json",
    "check fails.xta -q 'A[] n < 2' -q 'E<> nonsense'",
    "check endless.xta -q 'A[] a + b != 59987' --max-states 10 --json",
    "check endless.xta -q 'A[] a + b != 59987' -q 'A[] a > 0' --max-states 10",
    "check invalid.xta -q 'E<> true' --json",
    "check unsupported.xta -q 'E<> true' --json",
    "check missing.xta --json",
    "lint line.xta --json",
    "lint warns.xta --json",
    "lint invalid.xta --json",
    "simulate line.xta --steps 1 --seed 1 --json",
    "simulate stuck.xta --steps 1 --json",
    "simulate fails.xta --steps 5 --json",
    "simulate warns.xta --steps 1 --json",
    "graph line.xta -o graph.dot --ticks --hide n -q 'E<> P.b'",
    "graph line.xta -o graph.graphml",
    "graph fails.xta -o graph.dot",
    "draw line.xta -o automata.dot",
    "solve bridge --json",
    "solve bridge -t 1 2 5 8 -l 15 -m greedy --json",
    "solve bridge --limit 16 --json",
    "solve wolf-goat-cabbage --json",
    "solve zombies --humans 4 --zombies 4 --json",
]
KEPT_VALUES = ("format", "verdict", "kind", "puzzle", "solvable", "total", "fits", "direction")
NOT_OFFERED = ("of", "name", *dir(Exception))  # they come from private classes, or from Python


def commands(command=_tacheck, name="tacheck"):
    context = click.Context(command)
    yield name, "command"
    arguments = [parameter for parameter in command.params if isinstance(parameter, click.Argument)]
    for position, argument in enumerate(arguments):
        yield f"{name} argument {position}", "required" if argument.required else "optional"
    for option in (parameter.to_info_dict() for parameter in command.params if parameter not in arguments):
        for flag in option["opts"]:
            yield f"{name} {flag}", {key: option[key] for key in ("default", "required", "multiple", "is_flag")}
            yield from ((f"{name} {flag} {choice}", "choice") for choice in option["type"].get("choices", ()))
    for inner in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from commands(command.get_command(context, inner), f"{name} {inner}")


def leaves(value, path=""):
    yield path, repr(value) if path.rpartition(".")[2] in KEPT_VALUES else type(value).__name__
    for key, inner in value.items() if isinstance(value, dict) else ():
        yield from leaves(inner, f"{path}.{key}")
    for inner in value if isinstance(value, list) else ():
        yield from leaves(inner, f"{path}[]")


def outcome(command):
    """The exit code, the files written, and each field of the JSON with a type that it has there."""
    with TemporaryDirectory() as folder, chdir(folder):
        for name, text in MODELS.items():
            Path(name).write_text(text)
        with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()):
            yield "exit", int(run(shlex.split(command)))
        yield from ((file.name, "written") for file in sorted(Path().iterdir()) if file.name not in MODELS)
    kinds = defaultdict(set)
    for path, kind in leaves(json.loads(out.getvalue())) if "--json" in command else ():
        kinds[path].add(kind)
    yield from ((path, " or ".join(sorted(found))) for path, found in kinds.items() if path)


def signature(name, function):
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind is parameter.VAR_KEYWORD:  # a TypedDict lists the keywords, and Options has their defaults
            from tacheck.verify.query.options import Options

            (keywords,) = get_args(eval(parameter.annotation, function.__globals__))
            yield from ((f"{name}({key})", repr(getattr(Options(), key))) for key in keywords.__annotations__)
        elif not parameter.name.startswith("_"):
            yield (
                f"{name}({parameter.name})",
                "required" if parameter.default is parameter.empty else repr(parameter.default),
            )
            if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
                yield f"{name}(argument {position})", parameter.name


def attributes(name, value):
    for attribute in dir(value):
        if attribute == "_repr_svg_" or not (attribute.startswith("_") or attribute in NOT_OFFERED):
            inner = getattr(value, attribute)
            kind = tacheck.Trace if isinstance(inner, tacheck.Trace) else type(inner)
            yield f"{name}.{attribute}", "callable" if callable(inner) else kind.__name__


def raised(work):
    with pytest.raises(tacheck.Error) as caught:
        work()
    return caught.value


def python():
    for name in tacheck.__all__:
        yield name, "public"
        for base in getattr(getattr(tacheck, name), "__mro__", ())[1:]:
            if base.__name__ in (*tacheck.__all__, "Exception", "Enum"):
                yield f"{name} is a {base.__name__}", True
    yield from ((f"Verdict.{verdict.name}", verdict.value) for verdict in tacheck.Verdict)
    for name in ("load", "loads", "Result", "Trace"):
        yield from signature(name, getattr(tacheck, name))
    line, half, stuck, warns, fails = (
        tacheck.loads(MODELS[f"{name}.xta"]) for name in ("line", "half", "stuck", "warns", "fails")
    )
    yield from signature("Model.check", line.check)
    yield from signature("Model.state_graph", line.state_graph)
    result, explanation = line.check("E<> P.b"), stuck.check("A[] not deadlock").explanations[0]
    samples = {
        "model": line,
        "result": result,
        "trace": result.trace,
        "step": result.trace.steps[0],
        "step between ticks": half.check("E<> P.b").trace.steps[0],
        "move": result.trace.steps[0].moves[0],
        "state": result.trace.initial,
        "value": line.check("sup: n").values[0],
        "explanation": explanation,
        "blocked": explanation.blocked[0],
        "warning": warns.warnings[0],
    }
    errors = {
        "invalid model": raised(lambda: tacheck.loads(MODELS["invalid.xta"])),
        "unsupported model": raised(lambda: tacheck.loads(MODELS["unsupported.xta"])),
        "failing model": raised(lambda: fails.check("A[] n < 2")),
    }
    for name, sample in (samples | errors).items():
        yield from attributes(name, sample)
    for name, error in errors.items():
        yield f"{name} kind", error.kind
        yield from (
            (f"{name} raises {base.__name__}", True) for base in type(error).__mro__ if base.__name__ in tacheck.__all__
        )
    graph = line.state_graph()
    yield "state graph", type(graph).__name__
    for name, data in (("graph", graph.graph), ("node", graph.nodes[0]), ("edge", graph.edges[0, 1, 0])):
        yield from ((f"state graph {name} {key}", type(value).__name__) for key, value in data.items())


def facts(subject):
    return dict({"commands": commands, "python": python}.get(subject, lambda: outcome(subject))())


SUBJECTS = ["commands", "python", *RUNS]


@pytest.mark.parametrize("subject", SUBJECTS)
def test_what_was_released_still_holds(subject):
    released = json.loads(Path(__file__).with_name("release.json").read_text())[subject]
    present = json.loads(json.dumps(facts(subject), default=repr))
    assert {key: present.get(key, "gone") for key in released} == released


if __name__ == "__main__":
    json.dump({subject: facts(subject) for subject in SUBJECTS}, sys.stdout, indent=1)
    print()
