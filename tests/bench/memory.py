"""The memory and the disk that a profile takes, and the cost of following live memory."""
from bench import peers
from bench.measure import MAIN_WORKLOADS, MB, added_bytes, medians, profiled, size_bytes, workload
from bench.tables import Figure, number, print_figures, print_table

SCALE = 2
LIVE_BLOCKS_PER_SCALE = 1_000_000


def footprint() -> None:
    commands = {**{name: workload(name, SCALE) for name in MAIN_WORKLOADS}, "tree_builder": workload("tree_builder")}
    costs = {name: (added_bytes(command) / MB, size_bytes("mprof.out") / MB) for name, command in commands.items()}
    print_table(["", "added resident memory", "profile"],
                [[name, number(added, "MB", 1), number(size, "MB")] for name, (added, size) in costs.items()])
    longer = added_bytes(workload("json", 10 * SCALE)) / MB
    print_figures(
        Figure("most memory added", max(costs[name][0] for name in MAIN_WORKLOADS), "MB", ("at most", 50), digits=1),
        Figure("largest profile", max(size for _, size in costs.values()), "MB", ("under", 1)),
        Figure("memory added to `json`, run ten times as long", longer, "MB", digits=1),
        Figure("its profile", size_bytes("mprof.out") / MB, "MB"))


def bytes_per_live_block(scale: float) -> float:
    command = workload("live_blocks", scale)
    return (added_bytes(command, "--heap") - added_bytes(command)) / (scale * LIVE_BLOCKS_PER_SCALE)


def heap() -> None:
    plain = workload("json", SCALE)
    times = medians({"plain": plain, "mprof": profiled(plain, "--heap"), "heaptrack": peers.heaptrack(plain)})
    # Tables grow in steps, so the cost of a block depends on how many there are.
    worst = max(bytes_per_live_block(scale) for scale in (1, 1.25, 1.5, 1.75, 2))
    print_figures(
        Figure("`--heap` on `json`, over the plain run", times["mprof"] / times["plain"], target=("at most", 1.9)),
        Figure("heaptrack", times["heaptrack"] / times["plain"]),
        Figure("memory for a live block, at worst, with 1 to 2 million", worst, "bytes", ("at most", 48), digits=0))
