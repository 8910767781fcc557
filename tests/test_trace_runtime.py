"""mprof.h, and the events that a language runtime reports through it."""
from pathlib import Path

import pytest
from harness import ROOT, Report, compile_program, mprof, run
from tracing import story, tally, traced

STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
PRELUDE = """
#include <mprof.h>
#include <stdlib.h>
static const struct mprof_procedure det = {"m", "det", 1, 2, MPROF_DET, NULL, 0, 0};
static const struct mprof_procedure many = {"m", "many", 0, 0, MPROF_NONDET, NULL, 0, 0};
"""


def build(body, *flags, compiler="gcc", function="main"):
    Path("runtime.c").write_text(f"{PRELUDE}int {function}(void) {{ (void)det, (void)many; {body} return 0; }}\n")
    return compile_program(Path("runtime.c").resolve(), *flags, compiler=compiler)


def test_the_example_backtracks():
    program = compile_program(ROOT / "examples" / "backtrack.c", *STRICT)
    assert run(program).stdout == "3 4 5\n5 12 13\n6 8 10\n"
    trace = [event for event in traced(program, "5") if event["module"] == "triples"]
    assert tally(trace, "call") == {"triple": 1, "between": 76, "is_right": 35, "square": 105}
    assert (tally(trace, "exit")["is_right"], tally(trace, "fail")["is_right"]) == (1, 34)
    redo = next(i for i, event in enumerate(trace) if event["port"] == "redo")
    assert (trace[redo + 1]["port"], trace[redo + 1]["path"]) == ("disj", "?;t;d2;")
    assert (trace[0]["arity"], trace[0]["determinism"], trace[0]["args"]) == (1, "nondet", "5")
    assert not any(event.get("inferred") for event in trace)

    lines = [line.strip() for line in mprof("replay", "--only=^triples.square$").stdout.splitlines()]
    assert lines[3:8] == ["Resuming frame for 'square' in module 'triples'", "stack=[1]", "0: LOAD 0",
                          "stack=[1, 1]", "1: LOAD 0"]
    report = Report("mprof.trace")
    assert report.arc("is_right/3", "square/1")["calls"] == 105
    assert report["between/2"]["self"] > 0


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ["-std=c99", "-no-pie", "-s"]), ("gcc", ["-flto", "-Wl,--gc-sections"]),
    ("g++", ["-std=c++11"]), ("clang", ["-flto", "-fuse-ld=lld", "-Wl,--gc-sections"])])
def test_the_header_works_however_it_is_built(compiler, flags):
    Path("other.c").write_text("#include <mprof.h>\n")
    program = build('mprof_snapshot("a"); mprof_call(&det, NULL); mprof_event(0, MPROF_EXIT, "c1;", 3);',
                    "other.c", *STRICT, *flags, compiler=compiler)
    assert story(traced("--only=^det$", program)) == "call det 1, exit det 1"


def test_a_library_reports_too():
    build("mprof_call(&det, NULL);", "-shared", "-fPIC", function="interpret").rename("libruntime.so")
    program = build("int interpret(void); interpret();", Path("libruntime.so").resolve())
    assert story(traced(program), "interpret", "det") == "call interpret 2, call det 3, exit interpret 2, fail det 3"


@pytest.mark.parametrize("flags", [[], ["-DMPROF_DISABLE"]])
def test_outside_mprof_arguments_are_not_evaluated(flags):
    run(build("if (mprof_tracing() || mprof_call(&det, (abort(), \"\"))) return 1;", *STRICT, *flags))


@pytest.mark.parametrize("body, expected", [
    # Backtracking straight into an inner call enters its callers again.
    ("mprof_call(&many, 0); mprof_call_id inner = mprof_call(&many, 0); EXIT; EXIT; EVENT(inner, REDO); EXIT; EXIT;",
     "call many 1, call many 2, exit many 2, exit many 1, redo many 1, redo many 2, exit many 2, exit many 1"),
    # Without ids.
    ("mprof_call(&many, 0); EXIT; EVENT(0, REDO); EVENT(0, FAIL);",
     "call many 1, exit many 1, redo many 1, fail many 1"),
    # An exception that skips a call.
    ("mprof_call_id outer = mprof_call(&det, 0); mprof_call(&many, 0); EVENT(outer, EXIT);",
     "call det 1, call many 2, fail many 2, exit det 1"),
    # A coroutine outlives the call that started it.
    ("mprof_call_id outer = mprof_call(&det, 0), body = mprof_call(&many, 0); EVENT(outer, RESUME); EXIT;"
     "EVENT(body, RESUME); EXIT;",
     "call det 1, call many 2, resume det 1, exit det 1, resume many 2, exit many 2"),
    # Mistakes are left out.
    ("EXIT; mprof_call_id done = mprof_call(&det, 0); EXIT; EVENT(done, REDO); mprof_event(0, 99, 0, 0);",
     "call det 1, exit det 1"),
])
def test_events_are_made_to_pair_up(body, expected):
    program = build(body, "-DEVENT(id,port)=mprof_event(id,MPROF_##port,0,0)", "-DEXIT=EVENT(0,EXIT)")
    assert story(traced("--only=^m[.]", program)) == expected
