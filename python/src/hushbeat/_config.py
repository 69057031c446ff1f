"""From a host's options to the client's configuration, whatever the options are."""

from __future__ import annotations

import os
import sys

from hushbeat import _native

TYPE_CHECKING = False  # Importing `typing` would take longer than all the rest.
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any, TypeAlias

    Manifest: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]

# A hundred times the largest real manifest.
MAX_MANIFEST_CHARS = 8 << 20


def read_manifest(manifest: Manifest) -> str:
    """Returns a manifest's text, or raises a `ValueError` that names the cause."""
    try:
        if isinstance(manifest, str | os.PathLike):
            with open(manifest, encoding="utf-8", newline="") as file:
                text = file.read(MAX_MANIFEST_CHARS + 1)
        else:
            import json

            text = json.dumps(dict(manifest))
    except UnicodeDecodeError as error:
        raise ValueError("the manifest is not UTF-8: save it in that encoding") from error
    except OSError as error:
        raise ValueError(f"the manifest cannot be read: {error}") from error
    except Exception as error:
        raise ValueError("the manifest is neither a path nor a dict that JSON can hold") from error
    if len(text) > MAX_MANIFEST_CHARS:
        raise ValueError(f"the manifest has more than {MAX_MANIFEST_CHARS} characters")
    return text


def configure(
    manifest_text: str, version: object, strict: bool, options: dict[str, object]
) -> _native.Config:
    if not (isinstance(version, str) and version.isascii()):
        if strict:
            raise ValueError("hushbeat: `version` must be a version, as a string")
        version = ""
    options = {"python_version": sys.version.partition(" ")[0], **options}
    options["args"] = _flags(options.get("args"))
    if "config_file" in options:
        options["config_file"] = _telemetry_section(options["config_file"])
    return _native.Config(manifest_text, version, strict, **options)


def _flags(args: Any) -> list[str]:
    """The options of a command line. An opt-out holds beside an argument that is no text."""
    given: Iterable[object] = args if isinstance(args, list | tuple) else getattr(sys, "argv", ())
    flags = (arg for arg in given if isinstance(arg, str) and arg.startswith("--"))
    return [flag.encode(errors="replace").decode() for flag in flags]


def _telemetry_section(parsed: Any) -> str:
    """The part of a config file that can opt out, as JSON. Anything else means unreadable."""
    import json

    try:
        return json.dumps({"telemetry_config": parsed.get("telemetry_config")})
    except Exception:
        return ""
