"""Making a manifest's settings from a config class, and checking that they are up to date."""

from __future__ import annotations

from hushbeat import _config, _native

TYPE_CHECKING = False  # Importing `typing` would take longer than all the rest.
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


class _Private:
    def __repr__(self) -> str:
        return "hushbeat.PRIVATE"


PRIVATE: object = _Private()
"""Keeps a number that could identify an operator out of the manifest.

    port: Annotated[int, hushbeat.PRIVATE] = 8000
"""


def check_manifest(manifest: _config.Manifest, settings: type | Mapping[str, Any]) -> None:
    """Asserts that a manifest lists just the settings that a config class can safely report.

        def test_the_manifest_is_up_to_date():
            hushbeat.check_manifest("manifest.json", EngineConfig)

    `settings` is a dataclass, a Pydantic model or a JSON Schema. It is for tests, and so it raises:
    `AssertionError` with the difference, or `ValueError` for what is no manifest or no such class.
    """
    committed = _config.read_manifest(manifest)
    fresh = regenerate(committed, settings)
    if fresh != committed:
        raise AssertionError(
            "the manifest is out of date. Review this, and make it with "
            "`python -m hushbeat manifest FILE --settings MODULE:CLASS`:\n"
            + difference(_native.format_manifest(committed), fresh)
        )


def regenerate(committed: str, settings: type | Mapping[str, Any]) -> str:
    """The manifest as it should be. One that is up to date comes back as it was given."""
    import json
    from collections.abc import Mapping

    from hushbeat import _schema

    schema = dict(settings) if isinstance(settings, Mapping) else _schema.of_class(settings)
    return _native.regenerate_manifest(committed, json.dumps(schema))


def difference(old: str, new: str) -> str:
    import difflib

    lines = difflib.unified_diff(old.splitlines(), new.splitlines(), "now", "wanted", lineterm="")
    return "\n".join(lines)
