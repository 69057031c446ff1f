"""Gives one value to every argument of every call. Hosts in the tests import it."""

import ast
from pathlib import Path

import hushbeat

STUBS = [ast.parse(file.read_text()) for file in Path(hushbeat.__file__).parent.glob("*.pyi")]
NODES = [node for stub in STUBS for node in ast.walk(stub)]
# Read off the stubs, so that a new keyword is tried without anybody thinking of it.
KEYWORDS = sorted(
    {node.arg for node in NODES if isinstance(node, ast.arg)} - {"self", "cls"}
    | {node.target.id for node in NODES if isinstance(node, ast.AnnAssign)}
    | {"misspelt"}
)
# They end the session, and so are tried apart.
FINAL = {"close", "opt_out"}


def methods(thing):
    names = (name for name in dir(thing) if not name.startswith("_") and name not in FINAL)
    return [name for name in names if callable(getattr(thing, name))]


def calls(value):
    yield from (([value] * count, {}) for count in range(5))
    yield from (([], {keyword: value}) for keyword in KEYWORDS)
    yield [], dict.fromkeys(KEYWORDS, value)


def give(session, value):
    """Returns how many calls it made."""
    made = 0
    for args, keywords in calls(value):
        for name in methods(session):
            getattr(session, name)(*args, **keywords)
            made += 1
        for begin in ("llm_load", "visual_load", "llm_request", "visual_request"):
            for name in methods(getattr(session, begin)()):
                with getattr(session, begin)(*args, **keywords) as guard:
                    getattr(guard, name)(*args, **keywords)
                made += 1
    return made
