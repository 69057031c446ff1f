"""The package's build backend: maturin's, with the sidecar's command added to each wheel.

maturin builds an extension module or a program, never both. So this builds the program first, and
leaves it in the folder from which maturin takes a wheel's data files.
"""

import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import maturin
from maturin import (
    build_sdist,
    get_requires_for_build_editable,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
)

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_wheel",
]

Settings = Mapping[str, Any] | None

DATA_FOLDER = Path("hushbeat._native.data")
COMMAND_ARGS = ["--bindings", "bin", "--no-default-features", "--features", "command"]

# maturin would warn that pip does not use it.
os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"

# Without this hook, pip would build the whole wheel only to read its metadata.
prepare_metadata_for_build_wheel = maturin.prepare_metadata_for_build_wheel


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    with _command_in_data_folder(config_settings):
        return maturin.build_wheel(wheel_directory, config_settings, metadata_directory)


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    with _command_in_data_folder(config_settings):
        return maturin.build_editable(wheel_directory, config_settings, metadata_directory)


@contextmanager
def _command_in_data_folder(settings: Settings) -> Iterator[None]:
    args = [*COMMAND_ARGS, *maturin.get_maturin_pep517_args(settings)]
    with tempfile.TemporaryDirectory() as scratch:
        built = maturin.build_wheel(scratch, {"maturin.build-args": args})
        with zipfile.ZipFile(Path(scratch, built)) as wheel:
            [name] = (name for name in wheel.namelist() if ".data/scripts/" in name)
            program = wheel.read(name)

    command = DATA_FOLDER / "scripts" / Path(name).name
    command.parent.mkdir(parents=True, exist_ok=True)
    try:
        command.write_bytes(program)
        command.chmod(0o755)
        yield
    finally:
        shutil.rmtree(DATA_FOLDER)
