"""The metrics that a manifest declares, and the command that reviews a change to them."""

import json

import pytest
from conftest import MANIFEST

import hushbeat


def test_each_kind_is_recorded_by_name(host):
    usage = host.session("""
        session = start()
        session.count("tool_calls")
        session.count("tool_calls", by=-1)
        session.count("old_option", "swap", by=2)
        session.count("old_option", "CANARY")
        session.observe("acceptance", 0.7)
        session.observe("acceptance", float("nan"))
        for adapters in (1, 3, 0):
            session.observe("adapters", adapters)
        session.choose("kernel", "flash")
        session.count("CANARY")
        session.observe("tool_calls", 1)
    """)["usage"]
    assert usage["metrics"] == {
        "tool_calls": 1,
        "old_option": {"swap": 2, "other": 1},
        "acceptance": {"le_0.75": 1},
        "adapters": "le_4",
        "kernel": "flash",
    }
    assert usage["unlistedMetrics"] == 2
    assert "CANARY" not in str(host.server.requests)


def test_strict_mode_knows_the_manifests_names():
    session = hushbeat.start(MANIFEST, strict=True, args=["--no-telemetry"])
    session.count("tool_calls")
    with pytest.raises(ValueError, match="a counter of the manifest"):
        session.count("tool_call")


def test_a_host_states_its_accelerators_software_and_its_models_size(host):
    usage = host.session("""
        session = start(strict=True)
        session.accelerators(8, "AMD Instinct MI300X", runtime="hip", driver="6.8.5",
                             runtime_version="6.2.41133-dd7f95766",
                             compute_capability="gfx942:sramecc+:xnack-")
        session.llm_load(parameters=70_600_000_000).succeed()
    """)["usage"]
    assert list(usage["hardware"].values()) == ["amd", "rocm", "6.2", 6, "gfx942", "le_100b"]


def test_diff_fails_only_on_a_change_of_meaning(host):
    def diff(metrics, code):
        new = {**MANIFEST, "metrics": {**MANIFEST["metrics"], **metrics}}
        (host.home / "new.json").write_text(json.dumps(new))
        return host.python("-m", "hushbeat", "diff", "manifest.json", "new.json", code=code)

    retries = {"kind": "counter", "description": "Requests that were retried."}
    assert diff({}, 0).stdout == "Nothing new is collected.\n"
    assert "`retries`, a count: Requests that were retried." in diff({"retries": retries}, 0).stdout
    assert "`kernel` was one of" in diff({"kernel": retries}, 1).stdout
    assert "new.json: invalid manifest" in diff({"Retries": retries}, 1).stderr
