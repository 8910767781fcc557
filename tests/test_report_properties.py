"""Seeded random graphs, held against the definitions computed the slow way."""
import functools
import random

import pytest
from pytest import approx

from graphs import write_counts, write_folded
from harness import Report, mprof

SEEDS = range(25)


def random_stacks(seed):
    """Mostly downwards calls, so that there are cycles, recursion and plain procedures."""
    rng = random.Random(seed)
    stacks = {}
    for _ in range(rng.randrange(1, 60)):
        stack = [rng.randrange(3)]
        for _ in range(rng.randrange(9)):
            stack.append(max(0, stack[-1] + rng.choices([-1, 0, 1, 2, 5], [1, 1, 8, 8, 8])[0]))
        stacks[";".join(f"p{number}" for number in stack)] = rng.randrange(1, 1000)
    return stacks


def arcs_of(stack):
    return list(zip(stack, stack[1:]))


def components(names, arcs):
    reach = {name: {name} | {callee for caller, callee in arcs if caller == name} for name in names}
    for middle in names:
        for name in names:
            if middle in reach[name]:
                reach[name] |= reach[middle]
    return {name: frozenset(other for other in reach[name] if name in reach[other]) for name in names}


def total(row):
    return row["self"] + row["descendants"]


def cycles_of(report):
    return {frozenset(report.names[index] for index in cycle["members"]): cycle for cycle in report.json["cycles"]}


def check_sums(report):
    procedures, arcs = report.json["procedures"], report.json["arcs"]
    assert sum(row["self"] for row in procedures) == approx(report.total)
    entries = sorted(procedures + report.json["cycles"], key=lambda row: row["index"])
    assert [row["index"] for row in entries] == list(range(1, len(entries) + 1))
    assert all(total(a) >= total(b) - 1e-9 for a, b in zip(entries, entries[1:]))
    for row in procedures:
        parents = [arc for arc in arcs if arc["callee"] == row["index"]]
        children = [arc for arc in arcs if arc["caller"] == row["index"]]
        if row["cycle"] or any(arc["caller"] == row["index"] for arc in parents):
            continue
        assert sum(map(total, children)) == approx(row["descendants"])
        if parents:
            assert sum(arc["self"] for arc in parents) == approx(row["self"])
            assert sum(arc["descendants"] for arc in parents) == approx(row["descendants"])


@pytest.mark.parametrize("seed", SEEDS)
def test_measured_costs_count_once_for_each_stack(seed):
    folded = {f"main;{stack}": count for stack, count in random_stacks(seed).items()}
    stacks = [(stack.split(";"), count) for stack, count in folded.items()]
    names = {name for stack, _ in stacks for name in stack}
    arcs = {arc for stack, _ in stacks for arc in arcs_of(stack)}
    report = Report(write_folded("in.folded", folded))

    def check(row, on_top, held):
        assert row["self"] == sum(count for stack, count in stacks if on_top(stack))
        assert total(row) == sum(count for stack, count in stacks if held(stack))

    check_sums(report)
    assert len(report.json["arcs"]) == len(arcs)
    for name in names:
        check(report[name], lambda stack: stack[-1] == name, lambda stack: name in stack)
    for arc in arcs:
        check(report.arc(*arc), lambda stack: tuple(stack[-2:]) == arc, lambda stack: arc in arcs_of(stack))
    assert set(cycles_of(report)) == {members for members in components(names, arcs).values() if len(members) > 1}
    for members, cycle in cycles_of(report).items():
        check(cycle, lambda stack: stack[-1] in members, members.intersection)


@pytest.mark.parametrize("seed", SEEDS)
def test_estimated_costs_flow_in_proportion_to_calls(seed):
    rng = random.Random(seed)
    calls = {arc: rng.randrange(1, 2 ** 40)
             for stack in random_stacks(seed) for arc in arcs_of(["main", *stack.split(";")])}
    ticks = {name: rng.randrange(50) for name in sorted({name for arc in calls for name in arc})}
    component = components(ticks, calls)
    write_counts(calls, Counts=ticks)
    report = Report()

    @functools.cache
    def cost_of(members):
        return sum(ticks[name] / 100 + descendants_of(name) for name in members)

    def calls_into(members):
        return sum(count for (caller, callee), count in calls.items() if callee in members and caller not in members)

    def descendants_of(name):
        return sum(cost_of(component[callee]) * count / calls_into(component[callee])
                   for (caller, callee), count in calls.items() if caller == name and callee not in component[name])

    check_sums(report)
    assert total(report["main"]) == approx(report.total)
    for name in ticks:
        assert report[name]["descendants"] == approx(descendants_of(name))
        assert report[name]["calls"] == (calls_into({name}) or None)
    for members, cycle in cycles_of(report).items():
        assert (total(cycle), cycle["calls"]) == (approx(cost_of(members)), calls_into(members))


@pytest.mark.parametrize("seed", SEEDS[:8])
def test_the_order_of_the_input_changes_no_byte(seed):
    tied = {stack: 1 for stack in random_stacks(seed)}
    forwards = mprof("-c", write_folded("in.folded", tied)).stdout
    assert mprof("-c", write_folded("in.folded", dict(reversed(tied.items())))).stdout == forwards


@pytest.mark.parametrize("seed", SEEDS[:8])
def test_focus_and_ignore_divide_the_total(seed):
    stacks = random_stacks(seed)
    name = max(stacks, key=len).split(";")[-1]
    whole = Report(write_folded("in.folded", stacks))
    assert Report(f"--focus=^{name}$", "in.folded").total == total(whole[name])
    assert Report(f"--ignore=^{name}$", "in.folded").total == whole.total - total(whole[name])
