"""What a profile costs: the whole command's time over the plain run's."""
import shutil

from bench import peers
from bench.measure import MAIN_WORKLOADS, geometric_mean, medians, profiled, seconds, workload
from bench.tables import Figure, number, print_figures, print_table

SCALE = 2
SMALL_SCALE = 0.25


def print_ratios(times: list[dict[str, float]]) -> dict[str, float]:
    """Takes the seconds of each tool for each workload, and returns each tool's geometric mean."""
    ratios = {tool: [each[tool] / each["plain"] for each in times] for tool in times[0] if tool != "plain"}
    means = {tool: geometric_mean(row) for tool, row in ratios.items()}
    print_table(["", *MAIN_WORKLOADS, "geometric mean"],
                [["plain run", *(number(each["plain"], "s") for each in times), ""],
                 *([tool, *map(number, row), number(means[tool])] for tool, row in ratios.items())])
    return means


def time_profilers(name: str) -> dict[str, float]:
    plain = workload(name, SCALE)
    seconds(profiled(workload(name, SMALL_SCALE)))  # fills the cache
    return medians({
        "plain": plain,
        "mprof (time, calls and memory)": profiled(plain),
        "mprof --collect=time": profiled(plain, "--collect=time"),
        "gprof (time and calls; -pg build)": workload(name, SCALE, build="pg"),
        "perf (time; DWARF stacks)": peers.perf(plain),
        "gperftools (time)": peers.gperftools(plain),
        "heaptrack (memory)": peers.heaptrack(plain),
    })


def time_tracers(name: str) -> dict[str, float]:
    plain = workload(name, SMALL_SCALE)
    times = medians({"plain": plain, "mprof (time, calls and memory)": profiled(plain)})
    times["uftrace (every call)"] = seconds(peers.uftrace(plain))
    shutil.rmtree("uftrace.data", ignore_errors=True)
    times["callgrind (instructions and calls)"] = seconds(peers.callgrind(plain))
    return times


def speed() -> None:
    print(f"The whole command's time over the plain run's, at scale {SCALE}:\n")
    means = print_ratios([time_profilers(name) for name in MAIN_WORKLOADS])
    print_figures(Figure("time, calls and memory", means["mprof (time, calls and memory)"], target=("at most", 1.25)),
                  Figure("--collect=time", means["mprof --collect=time"], target=("at most", 1.07)))


def tracers() -> None:
    print(f"uftrace and callgrind are slow and write much, so each runs once, at scale {SMALL_SCALE}:\n")
    print_ratios([time_tracers(name) for name in MAIN_WORKLOADS])
