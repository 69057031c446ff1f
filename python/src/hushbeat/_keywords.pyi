"""The keywords that calls share. `None` always means that the host does not know."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, SupportsFloat, SupportsIndex, TypedDict
from uuid import UUID

class Options(TypedDict, total=False):
    """A host's defaults, and what its operator chose."""

    endpoint: str | None
    token: str | None
    interval: float | None
    level: str | None
    opt_in: bool | None
    opt_out_variable: str | None
    opt_out_file: str | os.PathLike[str] | None
    privacy_url: str | None
    args: Sequence[str] | None
    config_file: Mapping[str, Any] | None
    rank: int | None
    ingress: str | None
    role: str | None
    deployment: str | UUID | None
    component: str | None
    cuda_version: str | None
    backend: str | None

class LlmFacts(TypedDict, total=False):
    """A language model, and how it is run."""

    settings: object
    dtype: object
    kv_cache_dtype: object
    parameters: int | None
    backend: str | None
    quantization: str | None
    checkpoint_format: str | None
    load_format: str | None
    tensor_parallel_size: int | None
    pipeline_parallel_size: int | None
    context_parallel_size: int | None
    data_parallel_size: int | None
    moe_expert_parallel_size: int | None
    moe_tensor_parallel_size: int | None
    lora: bool | None
    speculative_decoding: bool | None
    prefix_caching: bool | None
    cuda_graphs: bool | None
    chunked_context: bool | None

class LlmResult(TypedDict, total=False):
    """How a request went. Times are in seconds."""

    prompt_tokens: SupportsIndex | None
    generated_tokens: SupportsIndex | None
    reused_tokens: SupportsIndex | None
    finish_reason: str | None
    queue: SupportsFloat | None
    first_token: SupportsFloat | None
    inter_token: SupportsFloat | None
    total: SupportsFloat | None
    kv_transfer: SupportsFloat | None
    audio: SupportsFloat | None

class VisualFacts(TypedDict, total=False):
    """A pipeline, and how it is run."""

    model_id: str | None
    pipeline: str | None
    resolved_pipeline: str | None
    parameters: int | None
    transformers: Iterable[str] | None
    modality: str | None
    checkpoint_format: str | None
    launch_mode: str | None
    parallel_vae_split_dim: str | None
    attention_backend: str | None
    cache_backend: str | None
    sparse_attention_algorithm: str | None
    qk_dtype: str | None
    v_dtype: str | None
    vsa_sparsity: float | None
    target_sparsity: float | None
    node_count: int | None
    n_workers: int | None
    cfg_size: int | None
    ulysses_size: int | None
    ring_size: int | None
    attn2d_row_size: int | None
    attn2d_col_size: int | None
    tensor_parallel_size: int | None
    parallel_vae_size: int | None
    q_block_size: int | None
    k_block_size: int | None
    v_block_size: int | None
    dynamic_weight_quant: bool | None
    has_vae: bool | None
    has_text_encoder: bool | None
    has_text_encoder_2: bool | None
    has_text_encoder_3: bool | None
    has_audio_vae: bool | None
    has_vocoder: bool | None
    quant_attention_enabled: bool | None
    cuda_graph_enable: bool | None
    torch_compile_enable: bool | None
    enable_fullgraph: bool | None
    enable_autotune: bool | None

class VisualResult(TypedDict, total=False):
    """A request's shape, and its phases' times in seconds."""

    modality: str | None
    width: SupportsIndex | None
    height: SupportsIndex | None
    frames: SupportsIndex | None
    steps: SupportsIndex | None
    batch: SupportsIndex | None
    reference: str | None
    extra_keys: Iterable[str] | None
    pre_denoise: SupportsFloat | None
    denoise: SupportsFloat | None
    post_denoise: SupportsFloat | None
    generation: SupportsFloat | None
