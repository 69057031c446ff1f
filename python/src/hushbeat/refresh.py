"""Adds what an installed engine knows to its built-in manifest.

    python -m hushbeat.refresh vllm vllm.json

Nothing is removed, since older versions go on reporting.
"""

import argparse
import inspect
import json
import re
import sys
import typing
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from hushbeat import _native
from hushbeat._hooks import built_in_manifest

# For each list of names or enum setting of a manifest, the words that the engine has.
Words = dict[str, Iterable[str]]


def _vllm() -> Words:
    from vllm.config.cache import CacheDType
    from vllm.config.compilation import CompilationMode
    from vllm.config.parallel import All2AllBackend
    from vllm.config.speculative import SpeculativeMethod
    from vllm.distributed.kv_transfer.kv_connector.factory import KVConnectorFactory
    from vllm.model_executor.layers.quantization import QuantizationMethods
    from vllm.model_executor.models import registry
    from vllm.v1.attention.backends.registry import AttentionBackendEnum

    # These are vLLM's own tables. Plugins, which may have private names, are never loaded.
    drafters = registry._SPECULATIVE_DECODING_MODELS
    return {
        "architectures": registry._VLLM_MODELS.keys() - drafters.keys(),
        "all2all_backend": typing.get_args(All2AllBackend),
        "attention_backend": AttentionBackendEnum.__members__,
        "compilation_mode": CompilationMode.__members__,
        "kv_cache_dtype": typing.get_args(CacheDType),
        "kv_connector": KVConnectorFactory._registry,
        "quantization": typing.get_args(QuantizationMethods),
        "spec_decode_method": typing.get_args(SpeculativeMethod),
    }


def _diffusers() -> Words:
    import diffusers

    # The examples in each pipeline's documentation name the public models that it was made for.
    example = re.compile(
        r"""(?:Pipeline\w*\.from_pretrained\(|model_id =)[\s.]*"([\w-]+/[\w.-]+)\""""
    )
    sources = Path(inspect.getfile(diffusers)).with_name("pipelines").rglob("pipeline_*.py")
    abstract = {"DiffusionPipeline", "ModularPipeline"}
    return {
        "pipelines": {name for name in dir(diffusers) if name.endswith("Pipeline")} - abstract,
        "modelIds": {name for file in sources for name in example.findall(file.read_text("utf-8"))},
    }


_ENGINES = {"diffusers": _diffusers, "vllm": _vllm}


def _extend(manifest: dict[str, Any], words: Words) -> list[str]:
    """Adds `words` to `manifest`, and returns a line for each that is new."""
    added = []
    for key, found in words.items():
        setting = manifest["settings"].get(key)
        listed = setting["values"] if setting else manifest[key]
        new = sorted(set(found) - set(listed))
        listed[:] = sorted(listed + new)
        added += [f"{key}: {word}" for word in new]
    return added


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m hushbeat.refresh",
        description="Adds what an installed engine knows to its built-in manifest.",
    )
    parser.add_argument("engine", choices=_ENGINES)
    parser.add_argument("file", type=Path, help="updated, or else made from the built-in manifest")
    arguments = parser.parse_args()
    engine, file = arguments.engine, arguments.file
    try:
        manifest = built_in_manifest(engine)
        if file.exists():
            manifest = json.loads(_native.format_manifest(file.read_text("utf-8-sig")))
        if manifest["name"] != engine:
            raise ValueError(f"it is the manifest of {manifest['name']}")
        added = _extend(manifest, _ENGINES[engine]())
        file.write_text(_native.format_manifest(json.dumps(manifest)), "utf-8")
    except (ImportError, AttributeError) as error:
        sys.exit(f"error: {engine} is not installed, or has moved its tables: {error}")
    except KeyError as error:
        sys.exit(f"error: cannot refresh {file}: it lacks {error}")
    except (OSError, ValueError) as error:
        sys.exit(f"error: cannot refresh {file}: {error}")
    print(*added, f"added {len(added)} to {file}", sep="\n")


if __name__ == "__main__":
    main()
