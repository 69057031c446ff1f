"""The commands with which an operator sees what is sent, and stops it."""

from __future__ import annotations

import codecs
import sys

from hushbeat import _config, _native

TYPE_CHECKING = False  # Importing `typing` would take longer than all the rest.
if TYPE_CHECKING:
    from typing_extensions import Unpack

    from hushbeat._keywords import Options

COMMANDS = {
    "status": "say whether telemetry is on, why, and where it goes",
    "preview": "print a first report, and send nothing",
    "on": "undo `off`, or opt in",
    "off": "opt out, running sessions included",
    "level": "save how much is shared at most, running sessions included",
    "explain": "put a file of reports, such as HUSHBEAT_COPY's, into plain sentences",
    "check": "try the whole way to the collector, and store no session",
    "manifest": "print every name and setting that may be reported",
}


def run_command(
    command: str,
    manifest: _config.Manifest,
    version: str = "",
    *,
    argument: str = "",
    sample: bool = False,
    **options: Unpack[Options],
) -> int:
    """Runs one of the operator's commands for a product, and returns its exit code.

        sys.exit(hushbeat.run_command(args.action, "manifest.json", "1.0.0", endpoint=ENDPOINT))

    `command` is `status`, `preview`, `on`, `off`, `check` or `manifest`, or with an `argument`,
    `level` or `explain`: the level to save, or the file. `sample` gives a preview made-up usage.
    Give it the options that you give `start`. It prints the answer, or the cause of a failure on
    standard error.
    """
    try:
        text = _config.read_manifest(manifest)
        config = _config.configure(text, version, False, dict(options))
        if command == "explain":
            _explain(config, argument)
            return 0
        is_ok, answer = _answer(command, text, config, argument, sample)
    except (OSError, ValueError) as error:
        print(f"hushbeat: {error}", file=sys.stderr)
        return 1
    print(answer.rstrip())
    return 0 if is_ok else 1


def _explain(config: _native.Config, file: str) -> None:
    if not file:
        raise ValueError("explain needs a file")
    import contextlib

    decoder = codecs.getincrementaldecoder("utf-8")()
    # The reader may be `head`.
    with contextlib.suppress(BrokenPipeError):
        config.explain(file, lambda piece: print(decoder.decode(piece), end="", flush=True))


def _answer(
    command: str, manifest: str, config: _native.Config, argument: str, sample: bool
) -> tuple[bool, str]:
    match command:
        case "status":
            return True, config.status()
        case "on":
            return True, config.turn_on()
        case "off":
            return True, config.turn_off()
        case "level":
            return True, config.save_level(argument)
        case "check":
            return config.check()
        case "manifest":
            return True, _native.format_manifest(manifest)
        case "preview":
            import json

            listed = json.loads(_native.format_manifest(manifest))
            is_llm = bool(listed["architectures"] or not listed["pipelines"])
            return True, config.preview(is_llm, sample)
    raise ValueError(f"the commands are {', '.join(COMMANDS)}")
