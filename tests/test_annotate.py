"""mprof annotate. Words and calls are exact, so these tests need no clock."""
import os
import re
import shutil
from pathlib import Path

import pytest
from harness import Report, compile_program, error_of, mprof, run
from places import line_of, profile_places, table
from viewing import write_small

CALLGRIND = """events: Ir
fl={file}
fn={name}
2 30
cfn=other
calls=4 9
3 70
fn=other
9 70
"""


def write_callgrind(source, name="main"):
    Path("a.c").write_bytes(source)
    Path("cg").write_text(CALLGRIND.format(file="a.c", name=name))


def row_and_next(rows, text):
    index = next(i for i, row in enumerate(rows) if text in row[1])
    return rows[index], rows[index + 1]


def test_lines_have_words_cells_and_calls():
    profile_places()
    rows = table("-m", "looper")
    line, call = row_and_next(rows, "/* call */")
    assert (line[0][1], line[0][-2:]) == ("1000", ["10", str(line_of("call"))])
    assert (call[1], call[0][1], call[0][-2:]) == ("-> leaf", "1000", ["10", "10"])
    line, inlined = row_and_next(rows, "/* inlined */")
    assert line[0][1:3] == ["100", "100"]
    assert inlined[1] == "-> middle (inlined)"
    assert "void looper" in rows[0][1] and rows[-1] == ([str(line_of("last") + 1)], "}")
    assert re.search(r"%time +self +total +words +cells +calls", mprof("annotate", "looper").stdout)


def test_an_inlined_procedure_has_lines_but_no_instructions():
    profile_places()
    line, _ = row_and_next(table("-m", "innermost"), "/* innermost */")
    assert line[0][1:3] == ["100", "100"]
    assert re.search("inlined.*looper", error_of("annotate", "--asm", "innermost"))


def test_context_leaves_out_lines():
    profile_places()
    assert [row for row in table("--context=0", "choose") if "puts" in row[1]] == []
    assert [row for row in table("choose") if "puts" in row[1]] != []


def test_instructions_have_costs_and_targets():
    profile_places()
    rows = table("-m", "--asm", "looper")
    instruction, call = row_and_next(rows, "<leaf>")
    assert (instruction[0][1], call[0][-1]) == ("1000", "10")
    text = "\n".join(row[1] for row in rows)
    assert "<malloc@plt>" in text and ", cold>" in text and ", above>" in text
    labels = {label: cells[-1] for cells, text in rows for label in re.findall(r"^(L\d+):", text)}
    branches = re.findall(r"0x(\w+) <(L\d+)", text)
    assert branches and all(labels[label] == address for address, label in branches)


def test_changed_missing_and_moved_source():
    profile_places()
    assert "warning: /" not in mprof("annotate", "leaf").stdout
    Path("old").mkdir()
    shutil.copy("places.c", "old")
    Path("places.c").write_text("\n" + Path("places.c").read_text())
    assert "places.c has changed since the run" in mprof("annotate", "leaf").stdout
    assert "changed" not in mprof("annotate", "--source-path=.:old", "leaf").stdout
    Path("places.c").unlink()
    assert "places.c is missing" in mprof("annotate", "leaf").stdout
    assert any(cells[-1:] == [str(line_of("leaf"))] for cells, _ in table("leaf"))
    assert "/* leaf */" in mprof("annotate", "--source-path=old", "leaf").stdout
    assert "not a folder" in error_of("annotate", "--source-path=nowhere", "leaf")


def test_source_edited_before_the_run():
    program = profile_places()
    os.utime("places.c", (0, program.stat().st_mtime + 10))
    mprof("run", "-q", program)
    assert "newer than the binary" in mprof("annotate", "leaf").stdout


@pytest.mark.parametrize("relative", [False, True])
def test_source_within_an_amalgamation(relative):
    Path("all.c").write_text('#include <stdlib.h>\n#line 40 "part.c"\nvoid *volatile p;\n'
                             "int main(void)\n{\n    p = malloc(64);\n}\n")
    flags = [f"-ffile-prefix-map={Path.cwd()}=."] if relative else []
    mprof("run", "-q", compile_program(Path("all.c").resolve(), *flags))
    line, _ = row_and_next(table("-m", "main"), "p = malloc(64);")
    assert (line[0][1], line[0][-1]) == ("8", "43")


def test_instructions_need_the_binary_that_ran():
    program = profile_places()
    Path("old").mkdir()
    program.rename("old/places")
    assert "is missing" in error_of("annotate", "--asm", "leaf")
    compile_program("places.c", "-O1")
    assert "build id differs" in error_of("annotate", "--asm", "leaf")
    assert "<malloc@plt>" in mprof("annotate", "--asm", "--source-path=old", "leaf").stdout


def test_without_debug_information():
    profile_places("-g0")
    assert re.search("-g.*--asm", error_of("annotate", "leaf"))
    assert "<malloc@plt>" in mprof("annotate", "--asm", "leaf").stdout


def test_an_input_without_lines_is_not_blamed_on_the_build():
    assert "this input holds no source lines" in error_of("annotate", "lex", write_small())


def test_the_index_of_a_cycle_gets_its_members():
    assert re.search(r"ambiguous.*: parse \[3\]; term \[4\]$", error_of("annotate", "[2]", write_small()))


def test_candidates():
    Path("cg").write_text("events: Ir\nfl=a.cc\nfn=a::parse(int)\n1 5\nfl=b.cc\nfn=b::parse(int)\n1 3\n")
    assert re.search(r"ambiguous.*a::parse \[1\]; b::parse \[2\]", error_of("annotate", "parse", "cg"))
    for name in "b::parse", "b::parse(int)", "[2]", "b.cc:parse":
        assert "*** b::parse" in mprof("annotate", name, "cg").stdout
    assert "nearest are: a::parse" in error_of("annotate", "prase", "cg")
    assert "heaviest are: a::parse" in error_of("annotate", "zzz", "cg")
    assert "needs the name" in error_of("annotate", status=2)


@pytest.mark.parametrize("start, ending", [(b"", b"\n"), (b"\xef\xbb\xbf", b"\r\n"), (b"", b"\r")])
def test_callgrind_and_line_endings(start, ending):
    write_callgrind(start + ending.join([b"{", b"\twork();  ", b"\tother();", b"}", b""]))
    rows = table("main", "cg")
    assert row_and_next(rows, "work")[0] == (["30.0", "30", "30", "2"], "work();")
    assert row_and_next(rows, "other();") == ((["70.0", "70", "3"], "other();"), (["70.0", "70", "4"], "-> other"))
    assert "addresses" in error_of("annotate", "--asm", "main", "cg")


def test_source_and_names_stay_text():
    write_callgrind(b"{\n\x1b[2J\xff;\nother();\n}\n", name="ma\x1bin")
    text = mprof("annotate", "[1]", "cg").stdout
    assert "\x1b" not in text and "\\x1b[2J\ufffd;" in text


def test_recursion_is_charged_once():
    Path("r.c").write_text("#include <stdlib.h>\nvoid *volatile p;\nvoid down(int n)\n{\n    if (n)\n"
                           "        down(n - 1);\n    else\n        p = malloc(80);\n}\n"
                           "int main(void) { down(2); }\n")
    mprof("run", "-q", compile_program(Path("r.c").resolve(), "-O0"))
    line, call = row_and_next(table("-m", "down"), "down(n - 1)")
    assert (line[0][:2], call[0][-1]) == (["100.0", "10"], "2")


def test_calls_without_a_line_are_kept():
    run(compile_program("places.c", "-pg", "-O0"))
    rows = table("main", "places", "gmon.out")
    assert "int main" in rows[0][1] and (["1"], "-> looper") in rows


def test_instructions_of_an_ifunc_are_those_that_ran():
    Path("i.c").write_text("""#include <stdlib.h>
        void *volatile p;
        static void fast(void) { p = malloc(8); }
        static void *pick(void) { return fast; }
        void chosen(void) __attribute__((ifunc("pick")));
        int main(void) { chosen(); }""")
    mprof("run", "-q", compile_program(Path("i.c").resolve()))
    [index] = [row["index"] for row in Report("-m").json["procedures"] if row["self"] == 1]
    instruction, _ = row_and_next(table("-m", "--asm", f"[{index}]"), "<malloc@plt>")
    assert instruction[0][1] == "1"
