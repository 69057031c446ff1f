"""What a pipeline is, and how it is set up."""

import inspect
import math
import os
from typing import Any

from hushbeat._hooks import attribute

_DENOISERS = ["transformer", "transformer_2", "unet", "decoder"]
_PARTS = ["vae", "text_encoder", "text_encoder_2", "text_encoder_3", "audio_vae", "vocoder"]

# diffusers does not declare what a pipeline makes, but the parameters of its call tell.
_VIDEO_PARAMETERS = {"num_frames", "num_videos_per_prompt", "video", "video_length"}
_AUDIO_PARAMETERS = {
    "audio_duration",
    "audio_duration_s",
    "audio_end_in_s",
    "audio_length_in_s",
    "num_waveforms_per_prompt",
    "raw_audio",
}


def facts(pipeline: object) -> dict[str, Any]:
    """The keywords of `Session.visual_load` for a pipeline."""
    denoisers = _denoisers(pipeline)
    source = attribute(pipeline, "name_or_path")
    is_cached = any(attribute(denoiser, "is_cache_enabled") for denoiser in denoisers)
    return {
        # diffusers prefers a folder to the hub's model of the same name.
        "model_id": source if isinstance(source, str) and not os.path.isdir(source) else None,
        "pipeline": type(pipeline).__name__,
        "modality": modality(pipeline),
        "checkpoint_format": "other" if source is None else "diffusers",
        "transformers": [_quantization(denoiser) for denoiser in denoisers],
        "parameters": sum(attribute(d, "num_parameters", int)() for d in denoisers) or None,
        "torch_compile_enable": any(map(_is_compiled, denoisers)),
        "cache_backend": "other" if is_cached else "none",
        **_parallel_sizes(denoisers),
        **{f"has_{part}": attribute(pipeline, part) is not None for part in _PARTS},
    }


def modality(pipeline: object) -> str:
    """Sound, text and embeddings have no word, and are unknown."""
    # A subclass may take `**kwargs` and pass them on, and so does a modular pipeline.
    calls = [vars(base)["__call__"] for base in type(pipeline).__mro__ if "__call__" in vars(base)]
    parameters = {name for call in calls for name in inspect.signature(call).parameters}
    parameters.update(attribute(pipeline, "default_call_parameters", ()))
    if parameters & _VIDEO_PARAMETERS:
        return "video" if attribute(pipeline, "audio_vae") is None else "video_audio"
    if parameters & _AUDIO_PARAMETERS or not _denoisers(pipeline):
        return "unknown"
    return "layered_image" if "layers" in parameters else "image"


def _denoisers(pipeline: object) -> list[Any]:
    return [part for name in _DENOISERS if (part := attribute(pipeline, name)) is not None]


def _parallel_sizes(denoisers: list[Any]) -> dict[str, int]:
    parallel = attribute(denoisers[0], "_parallel_config") if denoisers else None
    sizes = {
        "ring_size": attribute(parallel, "context_parallel_config.ring_degree") or 1,
        "ulysses_size": attribute(parallel, "context_parallel_config.ulysses_degree") or 1,
        "tensor_parallel_size": attribute(parallel, "tensor_parallel_config.tp_degree") or 1,
    }
    return {**sizes, "n_workers": math.prod(sizes.values())}


def _quantization(denoiser: object) -> object:
    is_quantized = attribute(denoiser, "is_quantized")
    return attribute(denoiser, "quantization_method", "other") if is_quantized else "none"


def _is_compiled(denoiser: Any) -> bool:
    """By `torch.compile(model)`, `model.compile()` or `model.compile_repeated_blocks()`."""
    return any(
        "_orig_mod" in module._modules or module._compiled_call_impl is not None
        for module in attribute(denoiser, "modules", list)()
    )
