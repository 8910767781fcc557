"""Profiles that the tests of the pictures, the HTML page and the terminal browser share."""
from pathlib import Path

# As stored, and as every view must show them.
HOSTILE_NAMES = {
    b'say "hi"': 'say "hi"',
    b"back\\slash\\N\\l\\": "back\\slash\\N\\l\\",
    b"</script><img src=x onerror=alert(1)>": "</script><img src=x onerror=alert(1)>",
    b"<!--<script>": "<!--<script>",
    b"a&b %s%n {x|y}": "a&b %s%n {x|y}",
    b"bell\x07\x1b[2Jclear": "bell\\x07\\x1b[2Jclear",
    b"broken\xff\xfeutf8": "broken\ufffd\ufffdutf8",
    "日本語".encode(): "日本語",
}


def write_folded(stacks: dict[str, int], name: str = "stacks.folded") -> Path:
    Path(name).write_text("".join(f"{stack} {count}\n" for stack, count in stacks.items()))
    return Path(name)


def write_small() -> Path:
    """100 samples, in which parse and term are a cycle and lex is the hot spot."""
    return write_folded({"main;parse": 15, "main;parse;term;parse": 5, "main;parse;term": 5,
                         "main;parse;term;lex": 60, "main;emit": 11, "main;emit;lex": 4})


def write_hostile() -> Path:
    Path("hostile.folded").write_bytes(b"".join(b"main;%s 1\n" % name for name in HOSTILE_NAMES))
    return Path("hostile.folded")
