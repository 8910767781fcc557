"""`make install` and `make deb`: what they leave runs the main job once the checkout is gone."""
import os
import shutil
from pathlib import Path

import pytest
from harness import BUILD, ROOT, compile_program, need, run


@pytest.fixture(autouse=True)
def checkout(own_folder, monkeypatch):
    """A copy of all that installing reads, with the build under test in place of one of its own."""
    monkeypatch.delenv("MAKEFLAGS", raising=False)
    for folder in ("cli", "collector", "completion", "include", "make", "man", "packaging", "profiler", "report"):
        shutil.copytree(ROOT / folder, f"checkout/{folder}")
    shutil.copy(ROOT / "Makefile", "checkout")
    os.mkdir("checkout/build")
    for name in ("mprof", "mprof-agent.so"):
        shutil.copy(BUILD / name, "checkout/build")


def make(*arguments):
    # An outer make exports its own BUILD.
    run("make", "-C", "checkout", "--assume-old=all", "BUILD=build", *arguments)


def files_under(folder):
    return {str(path.relative_to(folder)) for path in Path(folder).rglob("*") if path.is_file()}


def assert_main_job(program):
    """Returns what the run said."""
    shutil.rmtree("checkout")
    summary = run(program, "run", compile_program("blame.c")).stderr
    assert "90/90090" in run(program, "report", "--call-graph").stdout
    return summary


def test_installed_tree_can_be_moved_and_linked_to():
    make("install", f"DESTDIR={Path('a stage').resolve()}", "PREFIX=/opt/tools")
    os.rename("a stage/opt/tools", "moved tree")
    assert {"include/mprof.h", "share/man/man1/mprof-report.1", "share/man/man5/mprof.5",
            "share/bash-completion/completions/mprof", "share/zsh/site-functions/_mprof"} < files_under("moved tree")
    os.symlink("moved tree/bin/mprof", "mprof")
    assert_main_job("./mprof")


@pytest.mark.parametrize("name", ["mprof", "other"])
def test_uninstall_removes_ours_and_nothing_else(name):
    os.makedirs("tree/bin")
    Path("tree/bin/neighbour").touch()
    for goal in ("install", "uninstall"):
        make(goal, f"PREFIX={Path('tree').resolve()}", f"NAME={name}")
    assert files_under("tree") == {"bin/neighbour"}
    assert not Path("tree/lib/mprof").exists()


def test_another_name():
    make("install", f"PREFIX={Path('tree').resolve()}", "NAME=other")
    assert {name for name in files_under("tree") if "mprof" in name} == {"include/mprof.h", "lib/mprof/mprof-agent.so"}
    assert "other: next: other report --call-graph\n" in assert_main_job("tree/bin/other")
    assert "other: unknown option '--zzzzz'; 'other diff --help'" in run("tree/bin/other", "diff", "--zzzzz",
                                                                         status=2).stderr
    assert "'man other' has" in run("tree/bin/other", "--help").stdout
    assert "mprof, the call-graph profiler" in run("tree/bin/other", "--version").stdout
    page = Path("tree/share/man/man1/other.1").read_text()
    assert all(text in page for text in (".Dt OTHER 1", "Xr other-report 1", "$ other run", "Pa mprof.out"))
    assert "complete -F _other other" in Path("tree/share/bash-completion/completions/other").read_text()


def test_debian_package(monkeypatch):
    need("dpkg-shlibdeps")
    monkeypatch.setenv("DEBFULLNAME", "Test Suite")
    monkeypatch.setenv("DEBEMAIL", "tests@example.org")
    make("deb")
    [package] = Path("checkout/build").glob("mprof_*.deb")
    depends = run("dpkg-deb", "--field", package, "Depends").stdout
    assert all(name in depends for name in ("libc6", "libdwarf", "libelf"))
    run("dpkg-deb", "--extract", package, "root")
    assert_main_job("root/usr/bin/mprof")
