"""How much a Python host shares, and the operator's commands for that and for an audit."""

import pytest

SERVE = """
    with start({}) as session:
        session.llm_load(settings={{"batch": 37}}).succeed()
        for _ in range(57):
            session.record_llm(prompt_tokens=49, generated_tokens=23, finish_reason="stop")
        print(session.level, session.worker_env())
"""


@pytest.mark.parametrize(
    ("options", "variable", "level", "tokens"),
    [
        ("", None, "full", 2793),
        ("", "coarse", "coarse", 2700),
        ("level='coarse'", "full", "coarse", 2700),
        ("level='coarse'", "inventory", "inventory", None),
        ("level='corase'", None, "inventory", None),
    ],
)
def test_the_lowest_level_holds(host, options, variable, level, tokens):
    done = host.run(SERVE.format(options), HUSHBEAT_LEVEL=variable)
    workers = {} if level == "full" else {"HUSHBEAT_LEVEL": level}
    assert done.stdout == f"{level} {workers}\n"
    assert f"Its level is {level}" in done.stderr
    usage = host.server.session()["usage"]
    assert usage.get("llm", {}).get("metrics", {}).get("promptTokens") == tokens


def test_a_level_that_is_set_after_the_start_holds_for_the_last_report(host):
    session = host.session("""
        import os
        with start() as session:
            session.llm_load().succeed()
            os.environ["HUSHBEAT_LEVEL"] = "inventory"
    """)
    assert session["usage"]["level"] == "inventory"


@pytest.mark.parametrize("product", [["manifest.json"], []])
def test_a_saved_level(host, product):
    for level in ("coarse", "full"):
        assert f"level: {level}" in host.python("-m", "hushbeat", "level", level, *product).stdout
        assert host.run(SERVE.format("")).stdout.startswith(level)


def test_the_copy_and_a_sample_are_explained(host):
    host.run(SERVE.format(""), HUSHBEAT_COPY="sent.jsonl")
    sent = (host.home / "sent.jsonl").read_text().splitlines()
    assert sorted(sent) == sorted(body for _, body in host.server.requests)
    text = host.python("-m", "hushbeat", "explain", "sent.jsonl").stdout
    assert "The setting batch: 37." in text
    assert "Tokens in all prompts: 2793" in text

    sample = host.python("-m", "hushbeat", "preview", "--sample", "manifest.json").stdout
    (host.home / "sample.json").write_text(sample)
    text = host.python("-m", "hushbeat", "explain", "sample.json", "manifest.json").stdout
    assert "its usage is made up" in text
    assert "The metric tool_calls (Requests that called a tool): 7." in text
    failed = host.python("-m", "hushbeat", "explain", "manifest.json", code=1)
    assert "holds no whole report" in failed.stderr
