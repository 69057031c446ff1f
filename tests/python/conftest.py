"""Fixtures that every test file may use."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack

import pytest

from engine import Engine, Serve, running


@pytest.fixture(scope="module")
def serve() -> Iterator[Serve]:
    """Starts engines, which run until the last test of the file."""
    with ExitStack() as engines:

        def start(*args: str, config: Mapping[str, object] | None = None) -> Engine:
            return engines.enter_context(running(*args, config=config))

        yield start
