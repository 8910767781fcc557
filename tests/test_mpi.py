"""A real MPI job with a known imbalance, from mpirun to report --ranks."""
from pathlib import Path

import pytest

from harness import MPROF, Report, compile_program, mprof, need, run


def test_ranks_show_the_imbalance():
    program = compile_program("imbalance.c", compiler="mpicc.mpich")
    done = run(need("mpirun.mpich"), "-launcher", "fork", "-n", "4", MPROF, "run", "-q", program)
    files = sorted(path.name for path in Path().glob("mprof.out*"))
    assert sorted(done.stdout.splitlines()) == [f"rank {rank}" for rank in range(4)]
    assert files == [f"mprof.out.{rank}" for rank in range(4)]

    mprof("merge", "-o", "job.out", *files)
    spread = Report("--ranks", "job.out")["solve"]["total_by_rank"]
    assert spread["slowest_rank"] == 3
    assert [spread["min"], spread["mean"], spread["max"]] == pytest.approx([0.1, 0.25, 0.4], abs=0.06)
    assert Report("job.out")["solve"]["calls"] == 4
