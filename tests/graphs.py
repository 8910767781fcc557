"""Small inputs for the tests of reports and comparisons."""
from pathlib import Path

Costs = dict[str, float]
Calls = dict[tuple[str, str], int]

HEADERS = {"Counts": "user-plus-system-time 0.010000 seconds", "MemoryWords": "memory-words 0.001000 kilowords"}


def write_folded(name: str, stacks: Costs) -> str:
    Path(name).write_text("".join(f"{stack} {count}\n" for stack, count in stacks.items()))
    return name


def write_counts(calls: Calls, **costs: Costs) -> None:
    """Writes Mercury's Prof.* files, which have self costs and calls but no stacks. Time is in ticks of 10 ms."""
    names = sorted({name for arc in calls for name in arc}.union(*costs.values()))
    address = {name: 1000 + number for number, name in enumerate(names)}
    Path("Prof.Decl").write_text("".join(f"{address[name]}\t{name}\n" for name in names))
    Path("Prof.CallPair").write_text("".join(f"{address[a]} {address[b]} {n}\n" for (a, b), n in calls.items()))
    for kind, amounts in costs.items():
        rows = "".join(f"{address[name]} {amount}\n" for name, amount in amounts.items())
        Path(f"Prof.{kind}").write_text(f"{HEADERS[kind]}\n{rows}")
