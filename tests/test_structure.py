"""Imports go one way, and what is slow to import is imported on use."""

import ast
import pickle
import re
import subprocess
import sys
from pathlib import Path

import networkx as nx
import pytest

import tacheck

PACKAGE = Path(tacheck.__file__).parent
LAYERS = [
    "base", "model", "language", "native", "verify", "statistical", "tools", "render", "api", "__init__", "apps",
    "__main__",
]  # fmt: skip
CONFINED = {"lark": {"language"}, "lxml": {"language", "render"}, "llvmlite": {"native"}, "click": {"apps"}}


def imports(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("layer", sorted({file.relative_to(PACKAGE).parts[0] for file in PACKAGE.rglob("*.py")}))
def test_imports_go_one_way(layer):
    name = layer.removesuffix(".py")
    for file in [PACKAGE / layer] if name != layer else (PACKAGE / layer).rglob("*.py"):
        for top, *inner in (module.split(".") for module in imports(file)):
            assert name in CONFINED.get(top, {name}), f"{file} imports {top}"
            if top == "tacheck":
                assert LAYERS.index(inner[0] if inner and inner[0] in LAYERS else "__init__") <= LAYERS.index(name), (
                    f"{file} imports {inner}"
                )


def test_the_engine_shares_no_evaluation_code_with_the_interpreter():
    used = {
        module
        for file in (*PACKAGE.glob("native/**/*.py"), *PACKAGE.glob("verify/engines/**/*.py"))
        for module in imports(file)
    }
    assert {name for name in used if name.startswith("tacheck.model.interpreter")} == {
        "tacheck.model.interpreter.window.Time",
        "tacheck.model.interpreter.window.tidy",
    }


def files_with(pattern, folder=PACKAGE):
    return {str(file.relative_to(PACKAGE)) for file in folder.rglob("*.py") if re.search(pattern, file.read_text())}


def test_no_pattern_repeats_a_group_possessively():
    """Python before 3.11.5, as in Debian 12, then goes on from the wrong place. An atomic group does the same job."""
    grammars = "".join(file.read_text() for file in PACKAGE.parent.glob("grammars/*.lark"))
    assert not files_with(r"[^\\]\)[*+?]\+") and not re.search(r"\)[*+?]\+", grammars)


def test_only_the_proof_package_makes_proofs():
    assert {name.rpartition("/")[0] for name in files_with(r"\bProof\(")} == {"verify/proof"}
    assert files_with(r"\bdense=") == {"verify/answer.py"}


def test_nothing_outside_an_engine_knows_its_insides():
    outside = {name for name in files_with(r"engines\.(states|sets)") if not name.startswith("verify/engines/")}
    assert outside == {
        "verify/portfolio/searcher.py",
        "tools/simulate/exploring.py",
        *(f"tools/conform/{name}.py" for name in ("steps", "ages", "follower", "runs", "mismatch", "checker")),
        *(f"verify/games/{name}.py" for name in ("advice", "race", "rules", "solver")),
        "apps/cli/check.py",
    }
    assert not files_with(r"import (Usage|explore)|tacheck\.(search|proof|answer)", PACKAGE / "apps/cli")


def test_only_scripts_go_through_the_python_interface():
    """The commands call the tools, so `Model` needs no private method for them."""
    users = {
        file.relative_to(PACKAGE).parts[0]
        for file in PACKAGE.rglob("*.py")
        for module in imports(file)
        if module.startswith("tacheck.api") or module.removeprefix("tacheck.") in tacheck.__all__
    }
    assert users == {"api", "__init__.py"} and not files_with(r"(?m)^ *import tacheck$")


def test_no_modules_import_each_other():
    graph = nx.DiGraph()
    for file in PACKAGE.rglob("*.py"):
        name = ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts)
        graph.add_edges_from((name, module) for used in imports(file) for module in (used, used.rpartition(".")[0]))
    assert not list(nx.simple_cycles(graph))


def test_a_plain_check_loads_no_drawing_library():
    script = "import sys; from tacheck.apps.cli.entry import run; run(['check', 'bridge']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    heavy = {"networkx", "graphviz", "pygraphviz", "rich", "lxml", "numpy", "flint", "matplotlib", "jinja2", "pygls"}
    assert "tacheck.verify.engines.states" in loaded and not heavy & set(loaded)


def test_the_public_names():
    assert tacheck.__all__ == [
        "Error", "InvalidError", "Model", "Result", "RunError", "Trace", "UnsupportedError", "Verdict", "load", "loads",
        "sweep",
    ]  # fmt: skip
    result = tacheck.load("bridge", constants={"LIMIT": 16}).check(
        "E<> forall (i : id_t) Walker(i).far", trace="fastest"
    )
    assert isinstance(result.trace, tacheck.Trace) and result.trace.steps[-1].time == 17
    for not_a_boolean in (result, result.verdict):
        with pytest.raises(TypeError):
            bool(not_a_boolean)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: tacheck.load("no such model"),
        lambda: tacheck.load("bridge", {"N": 1.5}),
        lambda: tacheck.load("bridge", {"NO_SUCH_CONSTANT": 1}),
        lambda: tacheck.loads("int"),
        lambda: tacheck.loads(b"int"),
        lambda: tacheck.load(None),
        lambda: tacheck.load("bridge.xta"),
        lambda: tacheck.load("bridge").check(["E<> true"]),
        lambda: tacheck.load("bridge").check(""),
        lambda: tacheck.load("bridge").check("E<> true", trace="best"),
        lambda: tacheck.load("bridge").check("E<> true", threads=0),
    ],
)
def test_mistakes_raise_one_family_of_errors(mistake):
    with pytest.raises(tacheck.Error):
        mistake()


XML = """

<?xml version="1.0" encoding="utf-16"?>
<nta><declaration>int[0,1] n;</declaration><template><name>P</name><location id="a"/><init ref="a"/>
<transition><source ref="a"/><target ref="a"/><label kind="assignment">n++</label></transition>
</template><system>system P;</system></nta>"""


def test_results_and_errors_can_be_sent_between_processes():
    model = tacheck.loads(XML)
    result = pickle.loads(pickle.dumps(model.check("E<> n == 1")))
    assert result.trace.steps[0].state.variables == {"n": 1}
    with pytest.raises(tacheck.RunError) as raised:
        model.state_graph()
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.line, len(error.trace.steps), str(error)) == (5, 1, str(raised.value))


def test_models_can_be_checked_from_several_threads_from_the_start():
    script = """
import tacheck
from concurrent.futures import ThreadPoolExecutor
def best(slowest):
    model = tacheck.load("bridge", {"PACE": [1, 2, 5, slowest]})
    return model.check("E<> forall (i : id_t) Walker(i).far", trace="fastest").trace.steps[-1].time
print(*ThreadPoolExecutor(4).map(best, range(10, 18)))"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert printed.split() == [str(slowest + 7) for slowest in range(10, 18)]
