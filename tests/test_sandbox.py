"""A seccomp filter that arrives while the agent is at work harms neither the program nor the recording."""
import os

import pytest

from harness import Report, compile_program, mprof


def keep_to_one_processor():
    """The other thread is then stopped at any point, and stays there while the filter arrives."""
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])


@pytest.mark.parametrize("scene", ["signals", "threads", "stacks"])
def test_a_filter_arrives_while_another_thread_is_in_the_agent(scene):
    mprof("run", "-q", compile_program("sandbox_races.c"), scene, "200", preexec_fn=keep_to_one_processor)
    warnings = Report().warnings
    assert "200 processes forbade" in warnings
    assert "TMPDIR" not in warnings and "refused a timer" not in warnings


def test_a_tick_after_the_filter_adds_no_time():
    mprof("run", "-q", compile_program("sandbox_races.c"), "late-tick", "1")
    assert Report().total < 10
