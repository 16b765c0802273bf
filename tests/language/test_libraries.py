"""External functions, with a library that is compiled here."""

import shutil
import subprocess
import sys

import pytest

import tacheck
from support.subject import eager_help
from tacheck import Verdict
from tacheck.api.model import Model
from tacheck.base.errors import Errors
from tacheck.language.loading import load_file
from tacheck.tools.linting import lint

SOURCE = r"""
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
static int kept;
__attribute__((constructor)) static void loaded(void) { fclose(fopen(FOLDER "/loaded", "w")); }
int square(int n) { return n * n; }
int mixed(int a, double b, bool c, const char *s, const double *d) { return a + b * 10 + c * 100 + strlen(s) * d[1]; }
bool odd(int n) { return n & 1; }
double half(double x) { return x / 2; }
void swap(int *a, int *b) { int t = *a; *a = *b; *b = t; }
void shift(bool *flags, int *by) { flags[2] = flags[1]; flags[1] = flags[0]; flags[0] = false; by[0] = 9; }
void put(int n) { kept = n; }
int get(void) { return kept; }
int tick(void) { return ++kept; }
void say(const char *text) { printf("%s\n", text); }
"""
IMPORT = """import "libsmall" {
  int square(int n); is_odd = bool odd(int n); double half(double x); void swap(int &a, int[0,5] &b);
  int mixed(int a, double b, bool c, const string &s, const double &d[2]);
  void shift(bool &flags[3], int by[1]); void put(int n); int get(); void say(string text);
};
"""


def edge(declarations, labels):
    return f"{declarations} process P() {{ state s, t; init s; trans s -> t {{ {labels} }}; }} system P;"


def compiled(folder):
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    command = ["cc", "-shared", "-fPIC", f'-DFOLDER="{folder}"', "-x", "c", "-", "-o", folder / "libsmall.so"]
    subprocess.run(command, input=SOURCE, text=True, check=True)
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return compiled(tmp_path_factory.mktemp("library"))


def model_in(folder, text, imports=IMPORT, **options):
    (folder / "m.xta").write_text(imports + text)
    try:
        return Model(load_file(str(folder / "m.xta"), {}, **(options or {"allow_libraries": True})))
    except Errors as found:
        raise found.errors[0] from None


@pytest.mark.parametrize("engine", ["states", "sets"])
@pytest.mark.parametrize(
    ("declarations", "labels", "expected"),
    [
        ("int n = -3;", "guard is_odd(n) && !is_odd(n + 1); assign n = square(n);", "n == 9"),
        ("int a = 4; int[0,5] b = 1;", "assign swap(a, b);", "a == 1 && b == 4"),
        ("bool f[3] = {1, 0, 1}; int by[1];", "assign shift(f, by);", "!f[0] && f[1] && !f[2] && by[0] == 0"),
        (
            'const double D[2] = {0, 1000}; const string S = "åb"; int n = 1;',
            "assign n = mixed(n, 0.5 * 4, 7, S, D);",
            "n == 3121",
        ),
        ("const int K = square(2) + fint(half(half(20))); int a[K];", "assign a[8] = K;", "a[8] == 9"),
        ("int n = 6; clock x;", "assign put(n), x = get(), n = get() + 1;", "n == 7 && x >= 6 && square(n) == 49"),
        ("clock x; void __ON_CONSTRUCT__() { put(3); }", "guard x >= get();", "x >= 3"),
    ],
)
def test_the_machine_code_and_the_interpreter_call_alike(folder, declarations, labels, expected, engine):
    model = model_in(folder, edge(declarations, labels))
    for query in (f"E<> P.t && {expected}", f"A[] P.t imply {expected}"):  # a trace is replayed by the interpreter
        result = model.check(query, engine=engine)
        assert (result.verdict, result.dense) == (Verdict.SATISFIED, True)


@pytest.mark.parametrize("update", ["a = square(200)", "swap(a, b)"])
def test_what_comes_back_must_be_in_its_range(folder, update):
    with pytest.raises(tacheck.RunError, match="outside its range"):
        model_in(folder, edge("int a = 6; int[0,5] b;", f"assign {update};")).check("A[] true")


SHARED_STATE = """
broadcast chan c; int[0,3] last; bool sent;
process R(const int[1,3] me) { state s; init s; trans s -> s { sync c?; assign put(me); }; }
process S() { state s, t; init s; trans s -> t { sync c!; assign put(0); }; }
process Last() { state s, t; init s; trans s -> t { sync c?; assign last = get(); }; }
system S, R, Last;
"""


def test_a_library_may_carry_a_value_through_one_action(folder):
    """The receivers share no variable, so only the library keeps them in the slice."""
    with eager_help():
        result = model_in(folder, SHARED_STATE).check("A[] Last.t imply last == 3")
    assert (result.verdict, result.dense) == (Verdict.SATISFIED, True)


def test_threads_do_not_meet_in_a_library(folder):
    text = """int[0,300] a, b; bool mixed_up;
    void through(int n) { for (i : int[0,20]) { put(n); if (get() != n) mixed_up = true; } }
    process P() { state s; init s; trans s -> s { guard a < 300; assign through(++a); },
      s -> s { guard b < 300; assign through(-(++b)); }; } system P;"""
    assert model_in(folder, text).check("A[] !mixed_up", threads=4).verdict is Verdict.SATISFIED


def test_nothing_is_loaded_unasked(tmp_path):
    text = edge("const int K = square(2); int a[K]; int n = square(3), m;", "assign a[0] = 1, m = square(m);")
    with pytest.raises(tacheck.UnsupportedError, match="--allow-libraries"):
        model_in(compiled(tmp_path), text, allow_libraries=False)
    errors, warnings = lint(model_in(tmp_path, text, allow_libraries=True, to_run=False)._loaded.system, [])
    assert (errors, ["not loaded" in warning.message for warning in warnings]) == ([], [True])
    with pytest.raises(tacheck.InvalidError, match="unknown name 'oops'"):
        model_in(tmp_path, text.replace("m = square(m)", "m = square(oops)"), to_run=False)
    assert not (tmp_path / "loaded").exists()
    model_in(tmp_path, text)
    assert (tmp_path / "loaded").exists()


@pytest.mark.parametrize(
    ("imports", "labels", "words"),
    [
        ('import "libabsent" int f();', "", "there is no library 'libabsent'"),
        ('import "m.xta" int f();', "", "cannot load the library"),
        ('import "libsmall.so" { int cube(int n); }', "", "has no function 'cube'"),
        ('import "libsmall" int square(clock &x);', "", "cannot have this type"),
        ('double d; import "libsmall" void put(double n);', "assign put(d);", "that are constant"),
    ],
)
def test_errors(folder, imports, labels, words):
    with pytest.raises(tacheck.Error) as raised:
        model_in(folder, edge("", labels), imports).check("E<> true")
    assert words in raised.value.message
    assert raised.value.line == 1


def test_special_functions_open_and_close_a_library(folder):
    names = ["CONSTRUCT", "BEGIN", "END", "DESTRUCT"]
    functions = "".join(f'void __ON_{name}__() {{ say("{name}"); }}' for name in reversed(names))
    (folder / "m.xta").write_text(IMPORT + edge(functions, ""))
    script = "from tacheck.language.loading import load_file; load_file('m.xta', {}, allow_libraries=True)"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=folder, text=True).split() == names


def test_a_random_run_passes_doubles(folder):
    text = """double d, e[2] = {0, 1.5}; int n; process P() { state s { ; 1 }, t; init s;
        trans s -> t { assign d = half(e[1]), n = mixed(1, d, true, "ab", e); }; } system P;"""
    assert model_in(folder, text).check("E[#<=1; 3](max: n + d)").estimate.value == 111.75


def test_a_random_run_that_cannot_be_repeated(folder):
    text = "int[0,1] n; process P() { state s { ; 1 }; init s; trans s -> s { assign n = 2 * (tick() == 3); }; }"
    starts = "void __ON_BEGIN__() { put(0); }"
    model = model_in(folder, f"{starts} {text} system P;", 'import "libsmall" { int tick(); void put(int n); };')
    with pytest.raises(tacheck.RunError, match="not when it was repeated"):
        model.check("Pr[#<=5](<> false)")


@pytest.mark.parametrize("engine", ["states", "sets"])
def test_a_step_that_cannot_be_repeated(folder, engine):
    model = model_in(folder, edge("int n;", "assign n = tick();"), 'import "libsmall" { int tick(); };')
    with pytest.raises(tacheck.InvalidError, match="another result when it was repeated"):
        model.check("sup: n", engine=engine)


IN_A_TEMPLATE = """process Idle() { state s; init s; }
process P(const int[2,3] id) {
  import "libsmall" { int square(int n); mine = bool odd(int n); double half(double x); };
  int[0, id * id] n; const int SIDE = fint(half(4.0));
  state s { ; 1 }, t; init s; trans s -> t { guard mine(1); assign n = square(id); };
} system Idle, P;"""


@pytest.mark.parametrize("ending", ["xta", "xml"])
def test_a_template_imports_for_itself(folder, ending):
    model_in(folder, IN_A_TEMPLATE, imports="").save(folder / "saved.xml")
    tacheck.load(folder / "saved.xml", allow_libraries=True).save(folder / "saved.xta")
    model = tacheck.load(folder / f"saved.{ending}", allow_libraries=True)
    values = model.check("sup: P(2).n, P(3).n, P(2).square(5), P(3).SIDE").values
    assert [each.value for each in values] == [4, 9, 25, 2]
    assert model.check("E[<=100; 5](max: P(3).n)").estimate.value == 9
    with pytest.raises(tacheck.InvalidError, match="square"):
        model.check("E<> square(2) == 4")
    with pytest.raises(tacheck.UnsupportedError, match="--allow-libraries"):
        tacheck.load(folder / f"saved.{ending}")
