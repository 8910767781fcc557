"""--heap and --allocator on programs with known answers."""
import json
from pathlib import Path

import pytest

from harness import Report, compile_program, error_of, mprof, run

WORDS_IN_A_PAGE = 512


def self_costs(*arguments):
    return {row["name"]: row["self"] for row in Report(*arguments).json["procedures"] if row["self"]}


@pytest.fixture
def recorded():
    program = compile_program("live_memory.c", "-fno-builtin")
    assert mprof("run", "-q", "--heap", program).stdout == run(program).stdout


def test_peak_is_one_moment(recorded):
    peak = self_costs("-p", "peak-words")
    assert (peak["fill"], peak["grow"]) == (1010 * 100, 2 ** 15)
    assert "early" not in peak and "leak" not in peak


def test_leaks_leave_out_what_the_runtime_keeps(recorded):
    assert self_costs("-p", "leaked-words") == {"fill": 20 * 100, "leak": 10, "strdup": 2}


def test_anonymous_mappings_are_apart(recorded):
    assert self_costs("-p", "peak-mmap-words") == {"map": 100 * WORDS_IN_A_PAGE}
    assert self_costs("-p", "leaked-mmap-words") == {"map": 40 * WORDS_IN_A_PAGE}
    assert "peak-mmap-words" in Report("-p", "peak-words").warnings


def test_snapshots_come_in_order(recorded):
    text = mprof("report", "-s").stdout
    assert text.index("] peak") < text.index("] filled") < text.index("] exit")
    filled = json.loads(mprof("report", "-s", "--format=json").stdout)["snapshots"][1]
    assert (filled["groups"][0]["name"], filled["groups"][0]["cells"], filled["groups"][0]["words"]) == (
        "fill", 1000, 100000)


def test_following_changes_no_allocation_count(recorded):
    followed = self_costs("-M")
    mprof("run", "-q", "./live_memory")
    assert followed == self_costs("-M")
    assert "memory-words" in error_of("report", "-p", "peak-words")


def test_an_arena_counts_once_and_its_chunks_are_the_heap():
    mprof("run", "-q", "--heap", "--allocator=arena_take:8", compile_program("arena.c"))
    assert self_costs("-M") == {"parse": 5000}
    assert self_costs("-m") == {"parse": 5000 * 5}
    assert self_costs("-p", "peak-words") == {"arena_take": 3 * 10000}


def test_an_allocator_that_is_not_there_is_reported():
    assert "no procedure is named nothing" in mprof("run", "--allocator=nothing:1", "true").stderr
    assert "NAME:ARG" in error_of("run", "--allocator=nothing", "true", status=125)


def test_boehm_collector():
    assert Path("/usr/include/gc.h").exists(), "install libgc-dev"
    mprof("run", "-q", compile_program("arena.c", "-DBOEHM", "-lgc"))
    assert Report("-M")["collected"]["self"] == 300000
    assert Report("-m")["collected"]["self"] == 100000 * (3 + 10 + 100)
