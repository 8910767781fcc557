"""Exact call counts: against the `// calls:` facts in small programs, and against callgrind."""
import collections
import os
import re
from pathlib import Path

import pytest
from harness import PROGRAMS, Report, compile_program, mprof, need, run


def count_calls(program, *options):
    """Profiles a program, which must print what it prints alone."""
    assert mprof("run", "-q", *options, program).stdout == run(program).stdout
    return Report()


def counted_arcs(report):
    arcs = collections.Counter()
    for arc in report.json["arcs"]:
        arcs[tuple(re.split(r"[.(]", report.names[arc[end]])[0] for end in ("caller", "callee"))] += arc["calls"] or 0
    return arcs


def facts_of(source):
    facts = re.findall(r"^// calls: (\S+) (\S+) (\d+)", (PROGRAMS / source).read_text(), re.M)
    assert facts
    return [(caller, callee, int(count)) for caller, callee, count in facts]


def assert_facts(report, source):
    arcs = counted_arcs(report)
    assert [(caller, callee, arcs[caller, callee]) for caller, callee, _ in facts_of(source)] == facts_of(source)


@pytest.mark.parametrize("command", [
    "gcc -O0", "gcc -O2", "gcc -Os", "gcc -O3 -flto", "gcc -O2 -fno-pie -no-pie",
    "gcc -O2 -fno-plt -fcf-protection=full -Wl,-z,now", "gcc -Os -fno-asynchronous-unwind-tables",
    "gcc -O2 -Wl,-z,pack-relative-relocs,-z,noseparate-code", "clang -O2", "clang -Oz -fno-pie -no-pie"])
def test_compiled_calls(command):
    compiler, *flags = command.split()
    report = count_calls(compile_program("call_shapes.c", "-fno-builtin", "-D__NO_INLINE__", *flags, compiler=compiler))
    assert_facts(report, "call_shapes.c")
    assert [report[name]["calls"] for name in ("main", "first", "on_signal", "compare")] == [1, 763, 3, 96]
    assert report["atoi"]["calls"] is None


def test_text_relocations_leave_gaps_but_no_wrong_count():
    program = compile_program("call_shapes.c", "-fno-builtin", "-fno-pie", "-mcmodel=large", "-Wl,-z,notext")
    report = count_calls(program)
    arcs = counted_arcs(report)
    for caller, callee, count in facts_of("call_shapes.c"):
        assert arcs[caller, callee] == count or (arcs[caller, callee] == 0 and report[callee]["calls"] is None)
    assert arcs["many_callees", "callee_9_9"] == 3


def test_stripped_program_has_the_same_counts():
    program = compile_program("call_shapes.c")
    named = count_calls(program)
    symbols = map(str.split, run("nm", "--defined-only", program).stdout.splitlines())
    addresses = {name: int(address, 16) for address, _, name in symbols}
    run("strip", program)
    stripped = count_calls(program)
    for name in ("main", "first", "second", "third", "compare", "loops_at_once"):
        assert stripped[f"call_shapes+{addresses[name]:#x}"]["calls"] == named[name]["calls"]


@pytest.mark.parametrize("flags", ["-pie", "-no-pie"])
def test_hand_written_code(flags):
    report = count_calls(compile_program("hand_written.c", PROGRAMS / "hand_written.S", flags))
    assert_facts(report, "hand_written.c")
    assert report["adds_one"]["calls"] == 50
    assert report["twice"]["calls"] == 1
    assert report["skips_prefix"]["calls"] is None
    assert "not safe to change" in report.warnings


@pytest.mark.parametrize("flags", ["-pie", "-no-pie"])
def test_short_and_frequent_calls_through_pointers(flags):
    report = count_calls(compile_program("short_calls.c", "-fno-builtin", "-D__NO_INLINE__", flags))
    assert_facts(report, "short_calls.c")
    assert [report[name]["calls"] for name in ("first", "second", "third", "fourth")] == [140000, 60000, 80000, 80000]


@pytest.mark.parametrize("flags", ["-Wl,-z,lazy", "-fno-plt", "-fno-pie -no-pie"])
def test_calls_between_modules_count_once(flags):
    library = compile_program("two_modules.c", "-DLIBRARY", "-shared", "-fPIC", output="library.so")
    report = count_calls(compile_program("two_modules.c", library, *flags.split()))
    assert_facts(report, "two_modules.c")
    assert [report[name]["calls"] for name in ("exported", "once", "leaf", "callback")] == [30, 1, 40, 40]
    assert report["replaced"]["module"].endswith("two_modules")
    assert [report[name]["calls"] for name in ("picked_routine", "address_taken")] == [50, 60]


def test_program_unwinds_through_stubs():
    program = compile_program("unwinds_stubs.cc", "-fnon-call-exceptions", "-fno-builtin", "-Wl,-z,now")
    assert "lost 0, cleaned 2" in run(program).stdout
    assert_facts(count_calls(program, "--collect=calls"), "unwinds_stubs.cc")


def test_cache_never_changes_a_result(monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", os.path.abspath("cache"))
    program = compile_program("call_shapes.c", "-fno-builtin", "-D__NO_INLINE__", "-Wl,--build-id=0x1234")
    count_calls(program)
    assert_facts(count_calls(program), "call_shapes.c")
    plans = list(Path("cache/mprof").glob("plan-*"))
    assert plans
    for plan in plans:
        plan.write_bytes(plan.read_bytes().replace(b"\x65\x48\xff", b"\x65\x48\xfe"))
    assert_facts(count_calls(program), "call_shapes.c")
    compile_program("call_shapes.c", "-fno-builtin", "-D__NO_INLINE__", "-Wl,--build-id=0x1234", "-O1")
    assert_facts(count_calls(program), "call_shapes.c")


def callgrind_counts(program):
    run(need("valgrind"), "--tool=callgrind", "--callgrind-out-file=oracle", "--compress-strings=no",
        "--separate-recs=1", program)
    counts = collections.Counter()
    for callee, count in re.findall(r"^cfn=(.*)\ncalls=(\d+)", Path("oracle").read_text(), re.M):
        counts[callee] += int(count)
    return counts


def test_real_library_has_callgrinds_counts():
    if not os.path.isabs(run("gcc", "-print-file-name=libsqlite3.a").stdout):
        need("libsqlite3-dev")
    program = compile_program("sqlite_queries.c", "-l:libsqlite3.a", "-lm")
    expected = callgrind_counts(program)
    counts = collections.Counter()
    unknown = set()
    for row in count_calls(program).json["procedures"]:
        if row["calls"] is None:
            unknown.add(row["name"])
        else:
            counts[row["name"]] += row["calls"] + row["self_calls"]
    own = set(re.findall(r" [tT] ([^_]\S+)", run("nm", program).stdout))
    # Callgrind takes a jump to a .cold part for a call, and has no names for the start-up code.
    ran = {name for name in own & expected.keys() if not name.endswith(".cold")}
    assert len(ran) > 700
    assert len(ran & unknown) <= len(ran) / 100
    assert {name: counts[name] for name in ran - unknown} == {name: expected[name] for name in ran - unknown}
