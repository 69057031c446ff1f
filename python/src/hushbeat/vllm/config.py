"""Reads a `VllmConfig`. What another version of vLLM lacks is left out, and so is unknown."""

from typing import Any

from hushbeat._hooks import attribute

_MISSING = object()

# The settings of vLLM's own usage reports under their names there, so that both kinds of session
# share dimensions. Each section maps to the settings that have the same name in it.
_SAME_NAME = {
    "model_config": ["enforce_eager", "max_model_len", "quantization"],
    "cache_config": [
        "block_size",
        "enable_prefix_caching",
        "gpu_memory_utilization",
        "kv_cache_memory_bytes",
    ],
    "scheduler_config": ["max_num_batched_tokens", "max_num_seqs"],
    "parallel_config": [
        "all2all_backend",
        "data_parallel_size",
        "disable_custom_all_reduce",
        "enable_eplb",
        "enable_expert_parallel",
        "pipeline_parallel_size",
        "tensor_parallel_size",
    ],
}
_PATHS = [
    *((name, f"{section}.{name}") for section, names in _SAME_NAME.items() for name in names),
    # Later paths win: newer versions leave the plain attribute None unless the operator set it.
    ("gpu_memory_utilization", "cache_config.resolved_gpu_memory_utilization"),
    ("kv_cache_dtype", "cache_config.cache_dtype"),
    ("compilation_mode", "compilation_config.mode.name"),
    ("num_redundant_experts", "parallel_config.eplb_config.num_redundant_experts"),
]
# A setting, the part of the config that is None when the feature is off, and its name in that part.
_OPTIONAL_PARTS = [
    ("attention_backend", "attention_config.backend", "name"),
    ("kv_connector", "kv_transfer_config", "kv_connector"),
    ("spec_decode_method", "speculative_config", "method"),
    ("num_speculative_tokens", "speculative_config", "num_speculative_tokens"),
]


def facts(config: object) -> dict[str, Any]:
    """The keywords of `Session.llm_load` for an engine."""
    settings = _settings(config)
    graphs = attribute(config, "compilation_config.cudagraph_mode.name")
    quantization = settings.get("quantization", _MISSING)
    return {
        "architecture": _architecture(attribute(config, "model_config")),
        "settings": settings,
        "dtype": attribute(config, "model_config.dtype"),
        "kv_cache_dtype": settings.get("kv_cache_dtype"),
        "quantization": None if quantization is _MISSING else quantization or "none",
        "tensor_parallel_size": settings.get("tensor_parallel_size"),
        "pipeline_parallel_size": settings.get("pipeline_parallel_size"),
        "data_parallel_size": settings.get("data_parallel_size"),
        # Decode context parallelism is not counted: it reuses the tensor-parallel devices.
        "context_parallel_size": attribute(config, "parallel_config.prefill_context_parallel_size"),
        "lora": settings.get("enable_lora"),
        "speculative_decoding": _has(config, "speculative_config"),
        "prefix_caching": settings.get("enable_prefix_caching"),
        "cuda_graphs": False if settings.get("enforce_eager") else graphs and graphs != "NONE",
        "chunked_context": attribute(config, "scheduler_config.enable_chunked_prefill"),
    }


def _settings(config: object) -> dict[str, Any]:
    settings = {}
    for name, path in _PATHS:
        if (value := attribute(config, path, _MISSING)) is not _MISSING:
            settings[name] = value
    for name, path, key in _OPTIONAL_PARTS:
        part = attribute(config, path, _MISSING)
        if (value := None if part is None else attribute(part, key, _MISSING)) is not _MISSING:
            settings[name] = value
    if (has_lora := _has(config, "lora_config")) is not None:
        settings["enable_lora"] = has_lora
    if count_experts := attribute(config, "model_config.get_num_experts"):
        settings["num_experts"] = count_experts()
    return settings


def _has(config: object, part: str) -> bool | None:
    value = attribute(config, part, _MISSING)
    return None if value is _MISSING else value is not None


def _architecture(model: object) -> object:
    resolved = attribute(model, "architecture")
    # Models that run through the transformers library all resolve to a few generic wrappers.
    if resolved is None or str(resolved).startswith("Transformers"):
        return next(iter(attribute(model, "architectures") or []), resolved)
    return resolved
