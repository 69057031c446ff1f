"""Each opt-out holds from Python, and the operator's commands tell the truth."""

import json

import pytest

SERVE = "with start({}) as session: session.llm_load().succeed(); print(session.status)"


@pytest.mark.parametrize(
    "variable",
    [
        "HUSHBEAT_DISABLED",
        "DO_NOT_TRACK",
        "TRTLLM_NO_USAGE_STATS",
        "TELEMETRY_DISABLED",
        "OWN",
        "CI",
        "RANK",
    ],
)
def test_a_variable_turns_it_off(host, variable):
    done = host.run(SERVE.format("opt_out_variable='OWN'"), **{variable: "1"})
    assert (done.stdout[:5], done.stderr, host.server.requests) == ("off (", "", [])


@pytest.mark.parametrize(
    "file", [".config/hushbeat/do_not_track", ".config/trtllm/do_not_track", "own"]
)
def test_a_file_turns_it_off(host, file):
    (host.home / file).parent.mkdir(parents=True, exist_ok=True)
    (host.home / file).touch()
    assert f"{file} exists" in host.run(SERVE.format("opt_out_file='own'")).stdout
    assert host.server.requests == []


@pytest.mark.parametrize(
    ("options", "args"),
    [
        ("", ["--no-telemetry"]),
        ("", ["\udcff", *["x"] * 2000, "--no-telemetry"]),
        ("args=[3, '--no-telemetry']", []),
        ("opt_in=True", []),
        ("config_file={'telemetry_config': {'disabled': True}, 'other': object()}", []),
        ("config_file=None", []),
        ("rank=1", []),
    ],
)
def test_an_option_turns_it_off(host, options, args):
    assert host.run(SERVE.format(options), *args).stdout.startswith("off (")
    assert host.server.requests == []


def test_it_has_no_endpoint_of_its_own(host):
    assert "no collector is set" in host.run(SERVE.format(""), HUSHBEAT_ENDPOINT=None).stdout


@pytest.mark.parametrize("ending", ["session.close(1)", "sys.exit(0)"])
@pytest.mark.parametrize(
    "opt_out", ["os.environ['DO_NOT_TRACK'] = '1'", "open('own', 'w')", "session.opt_out()"]
)
def test_a_late_opt_out_cancels_the_last_report(host, opt_out, ending):
    host.run(f"import os; session = start(opt_out_file='own'); {opt_out}; {ending}")
    assert host.server.requests == []


def test_the_notice_goes_to_the_hosts_log_or_else_to_standard_error(host):
    done = host.run("print(start(notice=print).id)")
    notice, session_id = done.stdout.splitlines()
    assert (f"as session {session_id}" in notice, done.stderr) == (True, "")
    assert "telemetry is on" in host.run("start(notice=lambda line: 1 / 0)").stderr


@pytest.mark.parametrize("product", [["manifest.json"], []])
def test_off_and_on(host, product):
    assert "off (" in host.python("-m", "hushbeat", "off", *product).stdout
    assert host.run(SERVE.format("")).stdout.startswith("off (")
    assert "on (" in host.python("-m", "hushbeat", "on", *product).stdout
    assert host.run(SERVE.format("")).stdout.startswith("on (")


def test_the_commands_that_only_look_send_nothing(host):
    def answer(command, product="manifest.json"):
        return host.python("-m", "hushbeat", command, product).stdout

    assert answer("status") == f"on (no opt-out is set), level: full, endpoint: {host.server.url}\n"
    assert json.loads(answer("preview"))["clientId"] == "test-engine"
    assert json.loads(answer("manifest"))["architectures"] == ["LlamaForCausalLM"]
    assert json.loads(answer("manifest", "vllm"))["name"] == "vllm"
    assert "No such file" in host.python("-m", "hushbeat", "status", "absent", code=1).stderr
    assert host.server.requests == []


def test_check_fails_unless_reports_arrive(host):
    check = ["-m", "hushbeat", "check", "manifest.json"]
    assert host.python(*check).stdout.startswith("ok")
    assert "refused" in host.python(*check, code=1, HUSHBEAT_ENDPOINT="http://127.0.0.1:1").stdout
    assert host.python(*check, code=1, DO_NOT_TRACK="1").stdout.startswith("off")
    assert len(host.server.requests) == 1
