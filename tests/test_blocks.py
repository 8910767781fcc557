"""mprof graph --blocks, drawn by words so that the costs are exact."""
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import compile_program, error_of, mprof, need, run
from places import profile_places


class Picture:
    def __init__(self, *arguments):
        self.text = mprof("graph", "-m", *arguments).stdout
        self.nodes = dict(re.findall(r"^  (\w+) \[(.*?)\];$", self.text, re.M | re.S))
        self.edges = re.findall(r"^  (\w+) -> (\w+) \[(.*)\];$", self.text, re.M)

    def node(self, text):
        return next(name for name, attributes in self.nodes.items() if text in attributes)

    def into(self, node):
        return [(start, attributes) for start, end, attributes in self.edges if end == node]


def test_hot_path_loop_and_cold_exit():
    profile_places()
    picture = Picture("--blocks=looper")
    assert "octagon" in picture.nodes["p0"] and "subgraph cluster_0" in picture.text
    hot, cold = picture.node("&lt;leaf&gt;"), picture.node(", cold")
    assert "1.100 k-words" in picture.nodes[hot] and "/* call */" in picture.nodes[hot]
    assert any("weight=1000" in attributes for _, attributes in picture.into(hot))
    assert any("constraint=false" in attributes for _, _, attributes in picture.edges)
    assert all('color="red"' in attributes for _, attributes in picture.into(cold))
    assert "#e8e8e8" in picture.nodes[cold] and "#e8e8e8" not in picture.nodes[hot]

    laid_out = json.loads(run(need("dot"), "-Tjson0", input=picture.text).stdout)
    columns = [float(node["pos"].split(",")[0]) for node in laid_out["objects"] if node.get("group")]
    assert len(columns) > 2 and max(columns) - min(columns) < 2


@pytest.mark.parametrize("flags", [[], ["-fno-pie", "-no-pie"]])
def test_switch_cases_and_calls_that_never_return(flags):
    profile_places(*flags)
    picture = Picture("--blocks=choose")
    assert picture.text.count("jumps through a table") == 5
    assert [end for start, end, _ in picture.edges if start == picture.node("abort@plt")] == []


def test_calls_link_clusters():
    profile_places()
    picture = Picture("--blocks=looper", "--blocks=leaf", "--blocks=looper")
    assert picture.text.count("subgraph") == 2
    [(start, attributes)] = picture.into("p1")
    assert start == picture.node("&lt;leaf&gt;") and "10 calls" in attributes


def test_pruning_keeps_the_costly_block_and_says_so():
    profile_places()
    picture = Picture("--blocks=choose", "--nodes=3")
    assert re.search(r"left out: \d+ of \d+ blocks", picture.text)
    assert picture.into(picture.node("0.004 k-words, self"))
    assert "left out: " not in Picture("--blocks=choose", "--nodes=0").text


def test_fatal_signal():
    mprof("run", "-q", compile_program("places.c"), "crash", status=139)
    picture = Picture("--blocks=crash")
    assert "SIGSEGV" in picture.nodes["signal"] and "fillcolor=red" in picture.nodes["signal"]
    assert [start for start, _ in picture.into("signal")] == [picture.node("*nowhere = 1")]
    assert Picture("--blocks=leaf").into("signal") == []


def test_svg_has_tooltips_and_source_stays_text():
    need("dot")
    Path("q.c").write_bytes(b'#include <stdlib.h>\nvoid *volatile p;\nint main(void)\n{\n'
                            b'    p = malloc(8); // </td>"\\N &lt; \xff\x01\n}\n')
    mprof("run", "-q", compile_program(Path("q.c").resolve()))
    mprof("graph", "-m", "--blocks=main", "-o", "q.svg")
    texts = [(text.text or "").replace("\xa0", " ") for text in ElementTree.parse("q.svg").iter()]
    assert any(text.endswith('// </td>"\\N &lt; \ufffd\\x01') for text in texts)
    assert 'xlink:title="block 0x' in Path("q.svg").read_text()


def test_refusals():
    profile_places()
    assert "looper" in error_of("graph", "--blocks=loopre")
    assert "cannot be combined" in error_of("graph", "--blocks=looper", "--inline", status=2)
