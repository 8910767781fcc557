"""tests/programs/places.c, built from a copy in the test's folder, and readers for annotate's table."""
import shutil
from pathlib import Path

from harness import PROGRAMS, Word, compile_program, mprof


def profile_places(*flags: Word, compiler: str = "gcc") -> Path:
    program = compile_program(Path(shutil.copy(PROGRAMS / "places.c", ".")).resolve(), *flags, compiler=compiler)
    mprof("run", "-q", program)
    return program


def line_of(word: str) -> int:
    lines = (PROGRAMS / "places.c").read_text().splitlines()
    return next(number for number, text in enumerate(lines, 1) if f"/* {word} */" in text)


def table(*arguments: Word) -> list[tuple[list[str], str]]:
    """The rows of `mprof annotate`, after its summary: the cells without the bar, and the text."""
    rows = []
    for line in mprof("annotate", *arguments).stdout.splitlines():
        cells, bar, text = line.partition(" |")
        if bar:
            rows.append(([cell for cell in cells.split() if cell.strip("#")], text.strip()))
        elif line.endswith(":") and line != "cold part:":
            rows.clear()
    return rows
