"""Prints the licences and notices of the crates that go into a package.

Run it in the package's folder. A wheel holds these crates' code, and most of their licences ask
that their text go with it.
"""

import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

LICENCE_FILE = re.compile(r"(licen[cs]e|unlicense|copying|copyright|notice)(?!.*\.rs$)", re.I)
RULE = "=" * 100


def cargo(*args: str) -> str:
    command = ["cargo", *args, "--locked", "--all-features"]
    return subprocess.check_output(command, encoding="utf-8")


def crates() -> list[dict[str, Any]]:
    # Build dependencies count, since that is how OpenSSL's source comes in.
    tree = cargo("tree", "--edges", "normal,build", "--prefix", "none")
    used = {tuple(line.split()[:2]) for line in tree.splitlines()}
    known = json.loads(cargo("metadata", "--format-version", "1"))["packages"]
    return [c for c in known if c["source"] and (c["name"], f"v{c['version']}") in used]


def licence_texts(crate: dict[str, Any]) -> set[str]:
    """Those in its subfolders too, where a crate keeps the C library that it bundles."""
    paths = Path(crate["manifest_path"]).parent.rglob("*")
    files = (path for path in paths if LICENCE_FILE.match(path.name) and path.is_file())
    return {file.read_text("utf-8", errors="replace").strip() for file in files}


def main() -> None:
    lines = ["This package is built from these crates, whose source is at https://crates.io.", ""]
    crates_by_text = defaultdict(list)
    for crate in crates():
        name = f"{crate['name']} {crate['version']}"
        lines.append(f"{name}: {crate['license'] or 'see below'}")
        for text in sorted(licence_texts(crate)):
            crates_by_text[text].append(name)
    for text, names in crates_by_text.items():
        lines += ["", RULE, *names, RULE, "", text]
    sys.stdout.buffer.write("\n".join([*lines, ""]).encode())


if __name__ == "__main__":
    main()
