"""The built-in manifests against the installed engines."""

import json
import sys

import pytest
from hushbeat import refresh
from support import REPOSITORY

MANIFESTS = REPOSITORY / "schemas/manifests"


def run(monkeypatch, engine, file):
    monkeypatch.setattr(sys, "argv", ["refresh", engine, str(file)])
    refresh.main()


@pytest.mark.parametrize("engine", ["vllm", "diffusers"])
def test_a_built_in_manifest_has_all_that_its_engine_knows(monkeypatch, tmp_path, engine):
    run(monkeypatch, engine, tmp_path / "new.json")
    assert (tmp_path / "new.json").read_text() == (MANIFESTS / f"{engine}.json").read_text()


@pytest.mark.parametrize(
    ("engine", "key", "word"),
    [
        ("vllm", "architectures", "LlamaForCausalLM"),
        ("vllm", "kv_cache_dtype", "fp8"),
        ("diffusers", "pipelines", "FluxPipeline"),
        ("diffusers", "modelIds", "google/ddpm-cat-256"),
    ],
)
def test_a_missing_word_is_added_and_none_removed(monkeypatch, tmp_path, capsys, engine, key, word):
    def words(manifest):
        return manifest[key] if key in manifest else manifest["settings"][key]["values"]

    manifest, file = json.loads((MANIFESTS / f"{engine}.json").read_text()), tmp_path / "old.json"
    words(manifest)[words(manifest).index(word)] = "Retired"
    file.write_text(json.dumps(manifest, indent=1), encoding="utf-8-sig", newline="\r\n")
    run(monkeypatch, engine, file)
    assert {word, "Retired"} <= set(words(json.loads(file.read_text())))
    assert capsys.readouterr().out.splitlines() == [f"{key}: {word}", f"added 1 to {file}"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("{", "line 1"), ('{"name": "kettle", "clientId": "kettle"}', "the manifest of kettle")],
)
def test_another_file_is_refused_and_left_alone(monkeypatch, tmp_path, text, cause):
    file = tmp_path / "other.json"
    file.write_text(text)
    with pytest.raises(SystemExit, match=cause):
        run(monkeypatch, "vllm", file)
    assert file.read_text() == text
