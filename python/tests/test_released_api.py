"""A program written against any release still finds the names and arguments that it used."""

from pathlib import Path

from public_api import facts

RELEASED = set(Path(__file__).with_name("released_api.txt").read_text().splitlines())
TODAY = facts()


def test_nothing_released_is_gone():
    assert "hushbeat.start(endpoint) is a keyword" in RELEASED
    # An argument that was required may become optional.
    gone = {fact for fact in RELEASED - TODAY if fact.replace("required", "optional") not in TODAY}
    assert sorted(gone) == []


def test_no_released_function_requires_more():
    required = {fact for fact in TODAY - RELEASED if fact.endswith(" is required")}
    assert [fact for fact in required if f"{fact.partition('(')[0]} exists" in RELEASED] == []
