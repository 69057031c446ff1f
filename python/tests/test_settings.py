"""Settings: a manifest made from a config class, and only what it lists read from any object."""

import json
import textwrap

import pytest

CONFIGS = """
    from __future__ import annotations
    import dataclasses, enum, pathlib
    from typing import Annotated, Literal, Optional
    import hushbeat, pydantic

    class Mode(enum.Enum):
        PAGED = "paged"
        FLAT = "flat"

    class Device: ...

    @dataclasses.dataclass
    class Cache:
        fraction: float = 0.9
        mode: Mode = Mode.PAGED
        folder: pathlib.Path = pathlib.Path.home()
        fallback: Optional[Cache] = None

    @dataclasses.dataclass
    class Plain:
        batch: int = 8
        eager: bool | None = None
        kernel: Literal["flash", "triton"] = "flash"
        sizes: tuple[int, ...] = (1, 2)
        cache: Cache = dataclasses.field(default_factory=Cache)
        port: Annotated[int, hushbeat.PRIVATE] = 8000
        model: str = "/models/acme"
        labels: dict[str, int] = dataclasses.field(default_factory=dict)

    class Model(pydantic.BaseModel, arbitrary_types_allowed=True):
        batch: int = pydantic.Field(8, alias="maxBatch", gt=0)
        eager: bool | None = None
        kernel: Literal["flash", "triton"] = "flash"
        sizes: list[int] = [1, 2]
        cache: Cache = Cache()
        port: Annotated[int, hushbeat.PRIVATE] = 8000
        model: str = "/models/acme"
        device: Device = Device()
"""
LISTED = {
    "batch": {"kinds": ["integer"]},
    "cache.fraction": {"kinds": ["number"]},
    "cache.mode": {"kinds": ["enum"], "values": ["paged", "flat"]},
    "eager": {"kinds": ["boolean"], "nullable": True},
    "kernel": {"kinds": ["enum"], "values": ["flash", "triton"]},
    "sizes": {"kinds": ["integer"], "listDepth": 1},
}


@pytest.fixture
def author(host):
    (host.home / "configs.py").write_text(textwrap.dedent(CONFIGS))
    return host


def sent_settings(session):
    return json.loads(session["initial_report"]["llmApiConfigJson"])


@pytest.mark.parametrize("config", ["Plain", "Model"])
def test_one_command_makes_a_manifest_and_one_line_checks_it(author, config):
    command = ["-m", "hushbeat", "manifest", "new.json", "--settings", f"configs:{config}"]
    assert "give --name" in author.python(*command, code=1).stderr
    assert '+    "batch"' in author.python(*command, "--name", "my-engine").stdout
    manifest = json.loads((author.home / "new.json").read_text())
    assert (manifest["clientId"], manifest["settings"]) == ("my-engine", LISTED)
    author.python(*command, "--check")

    check = f"import configs; hushbeat.check_manifest(sys.argv[1], configs.{config})"
    author.run(check, "new.json")
    assert '+    "kernel"' in author.run(check, "manifest.json", code=1).stderr


def test_a_manifest_is_up_to_date_as_windows_saves_it(author):
    manifest = json.dumps({"name": "x", "clientId": "x", "settings": LISTED}, indent=4)
    saved = manifest.replace("\n", "\r\n").encode("utf-8-sig")
    (author.home / "saved.json").write_bytes(saved)
    done = author.python("-m", "hushbeat", "manifest", "saved.json", "--settings", "configs:Plain")
    assert "up to date" in done.stdout
    assert (author.home / "saved.json").read_bytes() == saved


@pytest.mark.parametrize(
    "config",
    [
        "configs.Plain()",
        "configs.Model()",
        "dataclasses.asdict(configs.Plain())",
        "argparse.Namespace(batch=8, sizes={2, 1}, cache={'fraction': 0.9, 'mode': 'paged'})",
        "{'batch': 8, 'sizes': [1, 2], 'cache.fraction': 0.9, 'cache.mode': 'paged'}",
    ],
)
def test_any_kind_of_object_gives_the_same_settings(author, config):
    script = f"import argparse, configs, dataclasses; start().llm_load(settings={config}).succeed()"
    expected = {"batch": 8, "cache.fraction": 0.9, "cache.mode": "paged", "sizes": [1, 2]}
    assert sent_settings(author.session(script)) == expected


def test_only_listed_paths_are_read_and_one_that_throws_costs_only_itself(host):
    script = """
        class Config:
            def __getattr__(self, name):
                print(name)
                return 8 if name == "batch" else 1 / 0
        start().llm_load(settings=Config()).succeed()
    """
    assert set(host.run(script).stdout.split()) == {"batch", "cache", "sizes"}
    assert sent_settings(host.server.session()) == {"batch": 8}
    assert host.run(script, DO_NOT_TRACK="1").stdout == ""
