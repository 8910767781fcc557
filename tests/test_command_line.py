"""Commands, options, exit statuses and output files."""
import os
import re
import resource
import stat
import subprocess
from pathlib import Path

import pytest
from harness import FIXTURES, MPROF, error_of, mprof

PROFILE = FIXTURES / "formats" / "stacks.folded"


def test_version_names_the_product():
    assert "mprof, the call-graph profiler" in mprof("--version").stdout
    assert mprof("report", "--version").stdout == mprof("--version").stdout


def test_every_command_has_help():
    commands = re.findall(r"^  (\w+) ", mprof("--help").stdout, re.MULTILINE)
    assert {"report", "merge"} <= set(commands)
    for command in commands:
        assert mprof(command, "--help").stdout.startswith(f"usage: mprof {command} ")
        assert mprof("help", command).stdout == mprof(command, "-h").stdout


@pytest.mark.parametrize("arguments, message", [
    (["reprot"], "unknown command 'reprot'; did you mean 'report'?"),
    (["help", "marge"], "did you mean 'merge'?"),
    (["frobnicate"], "'mprof --help' lists the commands"),
    ([PROFILE], "did you mean 'mprof report "),
    (["report", "--callgraph"], "unknown option '--callgraph'; did you mean '--call-graph'?"),
    (["report", "file", "--fromat=json"], "unknown option '--fromat'; did you mean '--format'?"),
    (["report", "--fo"], "ambiguous"),
    (["report", "-cZ"], "unknown option '-cZ'"),
    (["report", "--top"], "'--top' needs a value"),
    (["report", "--brief=yes"], "'--brief' takes no value"),
    (["report", "--top=many"], "--top needs a whole number"),
    (["report", "--format=jsno"], "did you mean 'json'?"),
    (["report", "--focus=("], "--focus: "),
    (["report", "--\x1b[2J\n"], "\\x1b[2J\\x0a"),
])
def test_bad_usage(arguments, message):
    assert message in error_of(*arguments, status=2)


def test_options_with_no_command_are_a_report():
    assert mprof("-c", PROFILE).stdout == mprof("report", "-c", PROFILE).stdout
    assert "mprof run PROGRAM" in error_of()


def test_output_replaces_the_file_that_a_link_leads_to():
    Path("real").write_text("old")
    Path("real").chmod(0o600)
    Path("link").symlink_to("real")
    mprof("report", "-o", "link", PROFILE)
    assert Path("link").is_symlink() and Path("real").read_text() == mprof("report", PROFILE).stdout
    assert stat.S_IMODE(Path("real").stat().st_mode) == 0o600
    assert sorted(os.listdir()) == ["link", "real"]


def test_output_to_devices_and_pipes():
    expected = mprof("report", PROFILE).stdout
    assert mprof("report", "-o", "/dev/stdout", PROFILE).stdout == expected
    assert mprof("report", "-o", "/dev/stderr", PROFILE).stderr == expected
    assert mprof("report", "-o", "/dev/null", PROFILE).stdout == ""
    os.mkfifo("fifo")
    with subprocess.Popen([MPROF, "report", "-o", "fifo", PROFILE]):
        assert Path("fifo").read_text() == expected


@pytest.mark.parametrize("path, cause", [("/dev/full", "No space left"), ("missing/out", "No such file"),
                                         (".", "Is a directory")])
def test_output_that_cannot_be_written(path, cause):
    assert f"cannot write {path}: {cause}" in error_of("report", "-o", path, PROFILE)


def test_a_failed_write_leaves_the_old_file():
    Path("out").write_text("old")
    message = error_of("report", "-o", "out", PROFILE,
                       preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
    assert "cannot write out: File too large" in message
    assert os.listdir() == ["out"] and Path("out").read_text() == "old"
