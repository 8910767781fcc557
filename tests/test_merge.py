"""Summing files, and comparing the ranks of a job."""
import re
from pathlib import Path

import pytest
from harness import FIXTURES, Report, error_of, mprof
from pprof_files import write_pprof

FOLDED, CALLGRIND = FIXTURES / "formats" / "stacks.folded", FIXTURES / "formats" / "demo.callgrind"


def test_several_files_sum_as_a_merge_does():
    Path("moved").write_text(CALLGRIND.read_text().replace("0x1", "0x77").replace("/opt/demo", "/new/demo-2"))
    assert mprof("merge", "-o", "sum", CALLGRIND, "moved").stdout == ""
    once, twice = Report(CALLGRIND), Report("sum")
    assert twice.json == Report(CALLGRIND, "moved").json
    for name in once.names.values():
        assert (twice[name]["self"], twice[name]["descendants"]) == (2 * once[name]["self"],
                                                                     2 * once[name]["descendants"])
    assert twice.arc("main", "parse")["calls"] == twice["parse"]["calls"] == 4


def test_units_of_time_are_converted():
    report = Report(write_pprof("a", {"f": [3]}), write_pprof("b", {"f": [500]}, types=["cpu/microseconds"]))
    assert report["f"]["self"] == 0.0035


@pytest.mark.parametrize("types, message", [
    (["cpu/count"], "b: cannot be summed, as the metrics do not match: it holds cpu in count"),
    (["wall/milliseconds"], "it holds wall, and the files before it hold cpu"),
])
def test_metrics_must_match(types, message):
    Path("sum").write_text("old")
    assert message in error_of("merge", "-o", "sum", write_pprof("a", {"f": [1]}), write_pprof("b", {"f": [1]}, types))
    assert Path("sum").read_text() == "old"


def test_stacks_do_not_sum_with_arcs():
    Path("arcs").write_text("events: samples\nfn=main\n1 1\n")
    assert "as the cost of each arc, and the files before it as whole stacks" in error_of("report", FOLDED, "arcs")


def test_merge_needs_an_output_and_files():
    assert "mprof merge -o OUT FILE..." in error_of("merge", FOLDED, status=2)
    assert "mprof merge -o OUT FILE..." in error_of("merge", "-o", "sum", status=2)
    assert "missing: No such file" in error_of("merge", "-o", "sum", FOLDED, "missing")


def write_job():
    stacks = [{"main;solve;solve": [100], "main;wait": [500], "main;print": [40]},
              {"main;solve": [600]},
              {"main;solve": [200], "main;wait": [300]},
              {"main;solve": [300], "main;wait": [200]}]
    return [write_pprof(f"mprof.out.{rank}", own, labels={"rank": str(rank)}) for rank, own in enumerate(stacks)]


def test_ranks_as_json():
    mprof("merge", "-o", "job", *write_job())
    report = Report("--ranks", "job")
    assert report.json["ranks"] == 4
    assert report.json["total_by_rank"] == {"min": 0.5, "mean": 0.56, "max": 0.64, "slowest_rank": 0}
    assert report["solve"]["self_by_rank"] == {"min": 0.1, "mean": 0.3, "max": 0.6, "slowest_rank": 1}
    assert report["solve"]["total_by_rank"] == report["solve"]["self_by_rank"]
    assert report["print"]["self_by_rank"] == {"min": 0, "mean": 0.01, "max": 0.04, "slowest_rank": 0}
    assert report["main"]["self_by_rank"]["slowest_rank"] is None
    assert report["main"]["total_by_rank"] == report.json["total_by_rank"]


def test_ranks_as_text():
    text = mprof("report", "--ranks", "--top=1", *write_job()).stdout
    assert "ranks: 4, with min 0.500, mean 0.560 and max 0.640 seconds\nslowest rank: 0\n" in text
    assert re.search(r"slowest name\n( +0\.100 +0\.300 +0\.600 +1){2} solve \[2\]\n$", text)


def test_ranks_that_are_missing_or_repeated():
    job = write_job()
    assert "mprof.out.*[0-9]" in error_of("report", "--ranks")
    assert "has no ranks" in error_of("report", "--ranks", FOLDED)
    assert "rank 1 is in an earlier file too" in Report("--ranks", *job, job[1]).warnings
    assert "50.0% of the total belongs to no rank" in Report("--ranks", job[1], write_pprof("x", {"f": [600]})).warnings
