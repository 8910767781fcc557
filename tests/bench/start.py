"""The fixed costs of a run: before the program starts, and after it ends."""
import statistics
import subprocess
import time

from bench import peers
from bench.measure import ABSENT, ROUNDS, Command, medians, peer, present, profiled, seconds
from bench.tables import Figure, print_figures

LARGE_PROGRAM = "python3.11-dbg"
# Prints the clock when it has started, and again when it has done about a second of varied work.
SCRIPT = """import time
print(time.monotonic())
import ast, inspect, json, re
for _ in range(4):
    json.loads(json.dumps(re.findall(r"\\w+", ast.dump(ast.parse(inspect.getsource(inspect))))))
print(time.monotonic())"""


def phases(command: Command) -> tuple[float, float]:
    """The seconds from the command's start to the script's, and from the script's end to the command's."""
    begun = time.monotonic()
    started, ended = map(float, subprocess.run(command, capture_output=True, check=True).stdout.split())
    return started - begun, time.monotonic() - ended


def perf_report_seconds(command: Command) -> float:
    seconds(peers.perf(command))
    return medians({"perf": peer("perf", "report", "--stdio", "-i", "perf.data")})["perf"]


def large_program() -> list[float]:
    """What a first run and later runs add to the start, and what they take to finish, in seconds."""
    plain = [LARGE_PROGRAM, "-I", "-S", "-c", SCRIPT]
    first_start, first_end = phases(profiled(plain))
    turns = [(*phases(plain), *phases(profiled(plain))) for _ in range(ROUNDS)]
    plain_start, plain_end, later_start, later_end = (float(statistics.median(phase)) for phase in zip(*turns))
    return [first_start - plain_start, later_start - plain_start, first_end - plain_end, later_end - plain_end,
            perf_report_seconds(plain)]


def start() -> None:
    empty = medians({"mprof": profiled(["true"])}, rounds=10 * ROUNDS)["mprof"]
    first_start, later_start, first_end, later_end, perf = large_program() if present(LARGE_PROGRAM) else 5 * [ABSENT]
    print_figures(
        Figure("`mprof run true`", 1000 * empty, "ms", ("under", 30), digits=1),
        Figure(f"`{LARGE_PROGRAM}`: added to its start, first run", 1000 * first_start, "ms", digits=0),
        Figure("the same, later runs", 1000 * later_start, "ms", ("at most", 100), digits=0),
        Figure("naming its addresses and writing the profile, first run", first_end, "s"),
        Figure("the same, later runs", later_end, "s"),
        Figure("`perf report` of the same program, with DWARF stacks", perf, "s"),
        Figure("later runs over `perf report`", later_end / perf, target=("under", 1)))
