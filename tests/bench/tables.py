"""Prints figures as Markdown tables."""
import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass

RELATIONS = {"at most": operator.le, "under": operator.lt, "at least": operator.ge, "exactly": operator.eq}


@dataclass
class Figure:
    name: str
    value: float
    unit: str = ""
    target: tuple[str, float] | None = None  # one of RELATIONS, and the limit
    digits: int = 2

    def row(self) -> list[str]:
        measured = [self.name, number(self.value, self.unit, self.digits)]
        if self.target is None:
            return [*measured, "", ""]
        relation, limit = self.target
        verdict = "met" if RELATIONS[relation](self.value, limit) else "**missed**"
        return [*measured, f"{relation} {limit:,} {self.unit}".strip(),
                "not measured" if math.isnan(self.value) else verdict]


def number(value: float, unit: str = "", digits: int = 2) -> str:
    return "absent" if math.isnan(value) else f"{value:,.{digits}f} {unit}".strip()


def print_table(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    widths = [max(3, *map(len, column)) for column in zip(heads, *rows)]
    for row in (heads, ["-" * width for width in widths], *rows):
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths)) + " |")
    print(flush=True)


def print_figures(*figures: Figure) -> None:
    print_table(["figure", "measured", "target", ""], [figure.row() for figure in figures])
