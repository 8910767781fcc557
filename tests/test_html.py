"""report and diff --format=html: the file itself, and the page in Chromium."""
import json
import random
import re
from pathlib import Path

import pytest

from browser import Page, start_chromium
from harness import Report, compile_program, mprof
from viewing import HOSTILE_NAMES, write_folded, write_hostile, write_recorded, write_small, write_threads


@pytest.fixture(scope="module")
def driver():
    chromium = start_chromium()
    yield chromium
    chromium.quit()


def write_page(*arguments, command="report"):
    mprof(command, "--format=html", "-o", "page.html", *arguments)
    return Path("page.html")


def data_of(path, name):
    return json.loads(re.search(f'id="{name}">(.*?)</script>', path.read_text())[1])


def paths_of(path, flame):
    """The amount of each box of a flame graph, by its path. What was pruned is named ""."""
    names = data_of(path, "page")["procedures"]
    stack, amounts = [], {}
    for depth, procedure, _, amount, *_ in data_of(path, "view-0-0")[flame][1:]:
        stack[depth - 1:] = [names[procedure][0]]
        amounts[";".join(stack)] = float(amount)
    return amounts


def names_in(page, table):
    return page.texts(table + " a")


def test_flame_graphs_are_the_sums_of_the_stacks():
    generator = random.Random(1)
    stacks = {";".join(generator.choices("abcd", k=generator.randint(1, 6))): generator.randint(1, 9)
              for _ in range(300)}
    path = write_page(write_folded(stacks))
    for flame, direction in (("flame", 1), ("inverted", -1)):
        expected = {}
        for stack, count in stacks.items():
            frames = stack.split(";")[::direction]
            for depth in range(len(frames)):
                prefix = ";".join(frames[:depth + 1])
                expected[prefix] = expected.get(prefix, 0) + count
        assert paths_of(path, flame) == expected


def test_without_stacks_arcs_are_shared_out_and_a_cycle_is_one_step():
    Path("callgrind.out").write_text(
        "events: Ir\nfn=main\n1 10\ncfn=a\ncalls=1 1\n1 80\ncfn=leaf\ncalls=1 1\n1 10\n"
        "fn=a\n1 20\ncfn=b\ncalls=2 1\n1 70\nfn=b\n1 30\ncfn=a\ncalls=1 1\n1 40\n"
        "cfn=leaf\ncalls=1 1\n1 30\nfn=leaf\n1 40\n")
    path = write_page("callgrind.out")
    cycle = "<cycle 1 as a whole>"
    assert paths_of(path, "flame") == {"main": 100, f"main;{cycle}": 80, f"main;{cycle};a": 20, f"main;{cycle};b": 60,
                                       f"main;{cycle};b;leaf": 30, "main;leaf": 10}
    assert paths_of(path, "inverted").items() >= {"leaf": 40, "leaf;main": 10, f"leaf;b;{cycle};main": 30}.items()
    assert "estimated" in data_of(path, "view-0-0")["flameNote"]


def test_the_flame_graph_says_when_recursion_was_folded():
    Path("fib.c").write_text("#include <stdlib.h>\n"
                             "int fib(int n) { free(malloc(8)); return n < 2 ? n : fib(n - 1) + fib(n - 2); }\n"
                             "int main(void) { return fib(10) != 55; }\n")
    mprof("run", compile_program(Path("fib.c").resolve(), "-O0", "-fno-builtin"))
    assert "folded" in write_page("-m").read_text().split('"flameNote":')[1][:80]
    assert data_of(write_page(write_small()), "view-0-0")["flameNote"] == ""


def test_arcs_that_do_not_add_up_still_give_the_total():
    Path("callgrind.out").write_text("events: Ir\nfn=main\n1 10\ncfn=a\ncalls=1 1\n1 0\ncfn=b\ncalls=1 1\n1 500\n"
                                     "fn=a\n1 60\nfn=b\n1 30\n")
    assert paths_of(write_page("callgrind.out"), "flame") == {"main": 100, "main;a": 60, "main;b": 30}


def test_a_large_profile_is_pruned_and_says_so():
    deep = ";".join(f"level{i}" for i in range(1100))
    path = write_page(write_folded({f"main;leaf{i}": 1 for i in range(25000)} | {deep: 100}))
    view, paths = data_of(path, "view-0-0"), paths_of(path, "flame")
    assert path.stat().st_size < 10e6
    assert sum(amount for name, amount in paths.items() if name.startswith("main;")) == 25000 > paths["main;"] > 0
    assert max(box[0] for box in view["flame"]) == 1001
    assert view["omissions"][0].startswith("5101 of 26101 procedures") and "call paths" in view["omissions"][-1]


def test_the_file_is_reproducible_and_allows_no_loads():
    text = write_page(write_small()).read_text()
    assert text == mprof("report", "--format=html", write_small()).stdout
    assert "default-src 'none'" in text and "unsafe-" not in text
    assert not re.search(r"https?:|\b(src|href)=|url\(|@import", text)


def test_the_tables_have_the_text_reports_figures(driver):
    page = Page(driver, write_page(write_recorded()))
    lines = [line.split() for line in mprof("report", "-c", "-b", write_recorded()).stdout.splitlines()]
    work = page.rows("#flat")[0]
    assert " ".join(work[1:4] + work[5:] + work[:1]).split() in lines and work[4] == "90.000"
    parent, own = page.rows("#entry")
    assert parent == ["parents", "main [1]", "90.0", "90.000", "0.000", "4/4"] and parent[3:] + ["main", "[1]"] in lines
    assert ["[2]"] + own[2:] + own[1].split() in lines
    assert "descendents: recorded" in page.text("#trust")
    assert page.text("#title") == "mprof: ./work <b>"


def test_zoom_invert_and_the_history(driver):
    page = Page(driver, write_page(write_small()))
    assert page.colour(".box", "lex")[1] < page.colour(".box", "main")[1]  # less green is redder
    page.click(".box", "emit")
    assert page.texts(".box") == ["all", "main", "emit", "lex"]
    assert page.find(".box", "emit").size["width"] == page.find(".box", "all").size["width"]
    assert page.text("#entry-name") == "emit"
    page.click("#invert")
    assert page.texts(".box")[:3] == ["all", "lex", "parse"]
    page.travel(-2)
    assert "term" in page.texts(".box") and page.text("#entry-name") == "lex"
    page.travel(1)
    assert "term" not in page.texts(".box")
    page.click("#unzoom")
    assert "term" in page.texts(".box")


def test_parents_and_children_are_links(driver):
    page = Page(driver, write_page(write_small()))
    assert names_in(page, "#entry .parents") == ["emit", "term"]
    page.click("#entry a", "term")
    term = Report(write_small())["term"]
    assert page.rows("#entry")[1] == ["", f"term <cycle 1> [{term['index']}]", "70.0", "5.000", "65.000"]
    assert names_in(page, "#entry .children") == ["lex", "parse"]
    page.click("#entry-cycle")
    assert page.rows("#entry")[1][1:] == ["<cycle 1 as a whole> [2]", "85.0", "25.000", "60.000"]
    page.click("#flat a", "main")
    assert "spontaneous" in page.text("#entry-note")


def test_sorting_searching_and_a_link_that_keeps_its_place(driver):
    path = write_page(write_small())
    page = Page(driver, path)
    page.click("#flat th button", "total\nsamples")
    assert names_in(page, "#flat") == ["main", "parse", "term", "lex", "emit"]
    page.click("#flat th button", "name")
    page.click("#flat th button", "name")
    page.click("#search")
    page.press(*"(x|m$)")
    page.click(".box", "emit")
    page = Page(driver, path, "#" + driver.current_url.partition("#")[2])
    assert names_in(page, "#flat") == ["term", "lex"]
    assert page.texts(".box.match") == ["lex"] and "74.0%" in page.text("#matched")
    assert page.text("#entry-name") == "emit"
    assert Page(driver, path, "#metric=x&scope=9&procedure=length&zoom=a.99&sort=%ff").text("#entry-name") == "lex"


def test_the_keyboard_alone_reaches_everything(driver):
    page = Page(driver, write_page(write_small()))
    page.press("f", "ARROW_UP", "ENTER")
    assert page.text("#entry-name") == "term" and "emit" not in page.texts(".box")
    page.press("ESCAPE", "p", "ARROW_UP", "ENTER")
    assert page.text("#entry-name") == "emit" and "emit" in page.texts(".box")
    page.press("c", "ENTER")
    assert page.text("#entry-name") == "main"
    page.press("/", *"pars", "ENTER")
    assert page.text("#entry-name") == "parse"
    page.press("?")
    assert page.find("#help").is_displayed()


def test_metrics_and_source(driver):
    page = Page(driver, write_page(write_recorded()))
    assert page.rows("#source")[3] == ["85.000", "85.000", "", "3", "    return n * n; /* </script>\\x1b[2J */"]
    page.click("#metric option", "Dr")
    assert names_in(page, "#flat") == ["main", "work"]
    assert ["", "30.000", "4", "7", "    return work(3);  \u2192 work"] in page.rows("#source")


def test_missing_source_is_said_to_be_so_and_found_elsewhere(driver):
    profile = write_recorded()
    Path("moved").mkdir()
    Path("work.c").rename("moved/work.c")
    page = Page(driver, write_page(profile))
    assert "--source-path" in page.text("#source-warning") and "--source-path" not in page.text("#source")
    assert "return n * n" in Page(driver, write_page("--source-path=moved", profile)).text("#source")


def test_threads(driver):
    page = Page(driver, write_page(write_threads()))
    assert page.texts("#scope option") == ["all threads", "reader (8)", "writer (9)"]
    page.click("#scope option", "writer (9)")
    assert page.texts(".box") == ["all", "start", "store"]
    assert page.text("#total") == f"{Report('--thread=writer', write_threads()).total:.3f} events"
    assert "25.0% of the whole" in page.text("#warnings")


def test_dark_mode_follows_the_system_and_the_switch(driver):
    driver.execute_cdp_cmd("Emulation.setEmulatedMedia",
                           {"features": [{"name": "prefers-color-scheme", "value": "dark"}]})
    page = Page(driver, write_page(write_small()))
    dark = page.colour("body")
    page.click("#theme")
    light = page.colour("body")
    driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": []})
    assert max(dark) < 50 and min(light) > 240


@pytest.mark.parametrize("command", ["report", "diff"])
def test_hostile_names_stay_text(driver, command):
    page = Page(driver, write_page(*[write_small()] * (command == "diff"), write_hostile(), command=command))
    names = set(HOSTILE_NAMES.values())
    assert names <= set(page.texts(".box")) and names <= set(names_in(page, "#flat"))
    page.click(".box", "main")
    assert set(names_in(page, "#entry")) == names
    assert page.texts("img") == []


def test_an_empty_metric_still_opens(driver):
    page = Page(driver, write_page(write_folded({"main": 0})))
    page.press("i", "f", "ARROW_DOWN", "ENTER", "p")
    assert "Nothing was measured" in page.text("#flame-status")


def test_a_comparison_is_coloured_by_change(driver):
    old = write_folded({"main;grows": 10, "main;shrinks": 50, "main;stays": 20, "main;goes": 20}, "old.folded")
    new = write_folded({"main;grows": 70, "main;shrinks": 10, "main;stays": 20}, "new.folded")
    page = Page(driver, write_page(old, new, command="diff"))
    grows, shrinks, stays = (page.colour(".box", name) for name in ("grows", "shrinks", "stays"))
    assert grows[0] > grows[2] + 50 and shrinks[2] > shrinks[0] + 50 and stays[0] == stays[2]
    assert [row[2:5] for row in page.rows("#flat")[:3]] == [
        ["10.000", "70.000", "+60.000"], ["50.000", "10.000", "-40.000"], ["20.000", "0.000", "-20.000"]]
    assert "largest change: grows" in page.text("#trust")
    page.click("#scope option", "old")
    page.click(".box", "goes")
    assert page.colour(".box", "goes")[2] > page.colour(".box", "goes")[0]
    assert page.rows("#entry")[0] == ["parents", "main [1]", "20.0", "20.000", "0.000", "-20.000"]


def test_a_comparison_of_calls(driver):
    Path("new.out").write_text(write_recorded().read_text().replace("calls=4", "calls=9"))
    page = Page(driver, write_page("-p", "calls", write_recorded(), "new.out", command="diff"))
    assert page.rows("#flat")[0] == ["work [2]", "grew", "4", "9", "+5"]
    assert page.colour(".box", "work")[0] > page.colour(".box", "work")[2]
