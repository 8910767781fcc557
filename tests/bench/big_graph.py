"""A seeded random call graph of any size, with about five arcs a procedure and some cycles."""
import random
import struct
from pathlib import Path

from harness import run

CODE_START = 0x401000
PROCEDURE_BYTES = 16
CALLERS_EACH = 5
CYCLE_EVERY = 50


class BigGraph:
    def __init__(self, count: int) -> None:
        self.random = random.Random(1)
        self.names = [f"module{i % 97}_procedure{i}" for i in range(count)]
        self.ticks = [self.random.randrange(20) for _ in self.names]
        self.arcs: dict[tuple[int, int], int] = {}
        for callee in range(1, count):
            for _ in range(CALLERS_EACH):
                self.arcs[self.random.randrange(callee // 2, callee), callee] = self.random.randrange(1, 1000)
            if callee % CYCLE_EVERY == 0:
                last_caller, _ = next(reversed(self.arcs))
                self.arcs[callee, last_caller] = self.random.randrange(1, 1000)

    def write_program(self, path: Path) -> None:
        source = "".join(f".globl {name}\n.type {name},@function\n{name}: .fill {PROCEDURE_BYTES},1,0xc3\n"
                         f".size {name},{PROCEDURE_BYTES}\n" for name in self.names)
        run("gcc", "-nostdlib", "-static", f"-Wl,-e,{self.names[0]},-Ttext={CODE_START:#x}", "-x", "assembler", "-",
            "-o", path, input=source)

    def write_gmon(self, path: Path) -> None:
        """Each procedure has four bins of the histogram, and its ticks in the second."""
        def start(procedure: int) -> int:
            return CODE_START + procedure * PROCEDURE_BYTES

        count = len(self.names)
        path.write_bytes(b"".join([
            struct.pack("<4sI12x", b"gmon", 1),
            struct.pack("<BQQII15sc", 0, start(0), start(count), 4 * count, 100, b"seconds", b"s"),
            *(struct.pack("<4H", 0, ticks, 0, 0) for ticks in self.ticks),
            *(struct.pack("<BQQI", 1, start(caller) + 8, start(callee) + 4, calls)
              for (caller, callee), calls in self.arcs.items())]))

    def write_folded(self, path: Path) -> None:
        """Five stacks a procedure, each a random walk up to the root."""
        callers: dict[int, list[int]] = {}
        for caller, callee in self.arcs:
            if caller < callee:
                callers.setdefault(callee, []).append(caller)
        with path.open("w") as folded:
            for _ in range(5 * len(self.names)):
                stack = [self.random.randrange(len(self.names))]
                while stack[-1]:
                    stack.append(self.random.choice(callers[stack[-1]]))
                print(";".join(self.names[i] for i in reversed(stack)), self.random.randrange(1, 9), file=folded)
