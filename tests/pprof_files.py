"""Writes pprof files as other profilers do, with none of mprof's own fields."""
import gzip
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path


def varint(number: int) -> bytes:
    number &= 2**64 - 1
    return bytes([number]) if number < 0x80 else bytes([number & 0x7f | 0x80]) + varint(number >> 7)


def field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def write_pprof(path: str, stacks: Mapping[str, Sequence[int]], types: Iterable[str] = ("cpu/milliseconds",),
                labels: Mapping[str, str] = {}, default: str = "", drop: str = "") -> str:
    """In a stack, "a;b+c" is a call from a to b, in which c is inlined; "0x10" is an address with no name."""
    strings, locations = {"": 0}, dict[str, int]()

    def text(string: str) -> int:
        return strings.setdefault(string, len(strings))

    def location(place: str) -> int:
        return locations.setdefault(place, 1000 + 7 * len(locations))

    data = b"".join(field(1, field(1, text(name)) + field(2, text(unit)))
                    for name, unit in (kind.split("/") for kind in types))
    for stack, values in stacks.items():
        data += field(2, b"".join([*(field(1, location(place)) for place in reversed(stack.split(";"))),
                                   *(field(2, value) for value in values),
                                   *(field(3, field(1, text(k)) + field(2, text(v))) for k, v in labels.items())]))
    data += field(3, field(1, 1) + field(2, 0x1000) + field(3, 0x9000) + field(5, text("/opt/demo")))
    functions = set[int]()
    for place, number in locations.items():
        names = [] if place.startswith("0x") else [text(name) for name in reversed(place.split("+"))]
        functions.update(names)
        data += field(4, field(1, number) + field(2, 1) + field(3, 0 if names else int(place, 16))
                      + b"".join(field(4, field(1, name)) for name in names))
    data += b"".join(field(5, field(1, name) + field(2, name)) for name in functions)
    data += field(14, text(default)) + field(7, text(drop))
    Path(path).write_bytes(gzip.compress(data + b"".join(field(6, string.encode()) for string in strings)))
    return path
