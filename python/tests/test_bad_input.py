"""Nothing raises into the host, and no text of the host's is sent."""

import json
from pathlib import Path

import pytest
from conftest import MANIFEST

import hushbeat

HERE = str(Path(__file__).parent)


def test_no_value_makes_any_call_raise(host):
    script = """
        import itertools, every_call
        class Hostile:
            def _refuse(self, *_): raise RuntimeError
            __getattr__ = __index__ = __float__ = __bool__ = __iter__ = _refuse
            __str__ = __fspath__ = __eq__ = __call__ = _refuse
        loop = []
        loop.append(loop)
        session = start()
        for value in [None, True, -1, 2**32, 10**5000, -0.5, 1e300, float("nan"), float("inf"), "",
                      "\\ud800", "\\0", b"bytes", Hostile(), [Hostile()], itertools.count(), {1: 2},
                      dict.fromkeys(["batch", "cache", "sizes"], loop), int, ValueError()]:
            assert every_call.give(session, value) > 1000
            for keyword in every_call.KEYWORDS + ["notice"]:
                if keyword not in ("manifest", "strict"):
                    other = hushbeat.start("manifest.json", **{keyword: value})
                    other.opt_out(value)
                    other.close(value, value, code_=value)
            assert not hushbeat.start(value, value, value, strict=False).is_on
        session.llm_timing(**{"\\ud800": 1})
    """
    host.run(script, PYTHONPATH=HERE)
    assert "exit_report" in host.server.session()


def test_a_bad_value_costs_only_itself(host):
    metrics = host.session("""
        start().record_llm("/tenants/acme", prompt_tokens=-1, generated_tokens=4,
                           reused_tokens=2**40, finish_reason="bored", total=float("nan"),
                           queue=1.7e9, first_token=0.00001)
    """)["usage"]["llm"]["metrics"]
    assert (metrics["requests"], metrics["promptTokens"], metrics["generatedTokens"]) == (1, 0, 4)
    assert metrics["latencySec"] == {"firstToken": [[10, 1]]}
    assert metrics["unobserved"] == ["reusedTokens", "tokens"]
    assert metrics["endpointRequests"] == metrics["finishReason"] == metrics["promptLength"] == {}


def test_a_canary_in_every_string_is_in_no_byte_sent(host):
    script = """
        import every_call
        canary = "/home/CANARY/model"
        places = ["opt_out_variable", "opt_out_file", "privacy_url", "ingress", "role",
                  "deployment", "component", "cuda_version", "backend", "python_version"]
        settings = {"batch": canary, "cache": {"mode": canary, canary: 1}, "sizes": [canary]}
        for value in (canary, [canary], settings, RuntimeError(canary)):
            options = dict.fromkeys(places, value)
            session = hushbeat.start("manifest.json", "1.2+CANARY", args=[canary], **options)
            session.accelerators(1, value)
            facts = dict.fromkeys(every_call.KEYWORDS, value)
            session.llm_load(**facts).succeed()
            session.visual_load(**facts).succeed()
            every_call.give(session, value)
        raise RuntimeError(canary)
    """
    host.run(script, code=1, PYTHONPATH=HERE)
    assert len(host.server.sessions()) == 4
    assert "canary" not in str(host.server.requests).lower()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "it is empty"),
        (b'{"name": "x",}', "line 1 column 14"),
        (b'{"name": "x"}', "missing field `clientId`"),
        (json.dumps(MANIFEST).encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_broken_manifest_means_off_or_in_strict_mode_raises(tmp_path, content, cause):
    file = tmp_path / "manifest.json"
    if content is not None:
        file.write_bytes(content)
    session = hushbeat.start(file)
    assert not session.is_on
    assert cause in session.status
    with pytest.raises(ValueError, match=cause):
        hushbeat.start(file, strict=True)


def test_strict_mode_names_the_mistake_though_telemetry_is_off():
    class Config:
        batch = property(lambda _: 1 / 0)

    session = hushbeat.start(MANIFEST, strict=True, args=["--no-telemetry"])
    with pytest.raises(TypeError, match="`promt_tokens`"):
        session.record_llm(promt_tokens=1)
    with pytest.raises(ValueError, match="`total`"):
        session.record_llm(total=float("nan"))
    with pytest.raises(ValueError, match="`endpoint`"):
        session.llm_request("chats")
    with pytest.raises(ValueError, match="`settings`"):
        session.llm_load(settings=Config())
    with pytest.raises(TypeError, match="`end_point`"):
        hushbeat.start(MANIFEST, strict=True, end_point="http://127.0.0.1:1")
