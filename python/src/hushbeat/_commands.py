"""The commands with which an operator sees what is sent, and stops it."""

from __future__ import annotations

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
    "check": "try the whole way to the collector, and store no session",
    "manifest": "print every name and setting that may be reported",
}


def run_command(
    command: str, manifest: _config.Manifest, version: str = "", **options: Unpack[Options]
) -> int:
    """Runs one of the operator's commands for a product, and returns its exit code.

        sys.exit(hushbeat.run_command(args.action, "manifest.json", "1.0.0", endpoint=ENDPOINT))

    `command` is `status`, `preview`, `on`, `off`, `check` or `manifest`. Give it the options that
    you give `start`. It prints the answer, or the cause of a failure on standard error.
    """
    try:
        text = _config.read_manifest(manifest)
        is_ok, answer = _answer(
            command, text, _config.configure(text, version, False, dict(options))
        )
    except (OSError, ValueError) as error:
        print(f"hushbeat: {error}", file=sys.stderr)
        return 1
    print(answer.rstrip())
    return 0 if is_ok else 1


def _answer(command: str, manifest: str, config: _native.Config) -> tuple[bool, str]:
    match command:
        case "status":
            return True, config.status()
        case "on":
            return True, config.turn_on()
        case "off":
            return True, config.turn_off()
        case "check":
            return config.check()
        case "manifest":
            return True, _native.format_manifest(manifest)
        case "preview":
            import json

            listed = json.loads(_native.format_manifest(manifest))
            return True, config.preview(bool(listed["architectures"] or not listed["pipelines"]))
    raise ValueError(f"the commands are {', '.join(COMMANDS)}")
