"""A vLLM worker whose forward pass is transformers', with greedy sampling.

The server, scheduler, processes and metrics around it are vLLM's own. The scheduler accounts for
KV blocks as usual, but the keys and values live in a transformers cache for each request.
"""

from dataclasses import dataclass, field

import torch
from transformers import AutoModelForCausalLM, DynamicCache
from vllm.v1.core.single_type_kv_cache_manager import FullAttentionManager
from vllm.v1.kv_cache_interface import AttentionSpec
from vllm.v1.outputs import ModelRunnerOutput
from vllm.v1.worker.worker_base import CompilationTimes, WorkerBase

# With the one small layer declared below, this holds 65,536 tokens.
KV_CACHE_BYTES = 4 * 1024 * 1024


@dataclass
class Sequence:
    tokens: list[int]
    # How many of the tokens the scheduler has had computed, or found in its prefix cache.
    scheduled: int
    cache: DynamicCache = field(default_factory=DynamicCache)

    def advance(self, model, scheduled: int) -> list[int]:
        """Returns the next token, or none while the scheduler is still splitting the prompt."""
        self.scheduled += scheduled
        if self.scheduled < len(self.tokens):
            return []
        unseen = torch.tensor([self.tokens[self.cache.get_seq_length() :]])
        logits = model(unseen, past_key_values=self.cache, logits_to_keep=1).logits
        token = int(logits.argmax())
        self.tokens.append(token)
        return [token]


class TransformersWorker(WorkerBase):
    def init_device(self):
        torch.set_num_threads(1)
        self.sequences: dict[str, Sequence] = {}

    def load_model(self, **_):
        source = self.model_config.model
        self.model = AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32)

    @torch.inference_mode()
    def execute_model(self, scheduler_output):
        for finished in scheduler_output.finished_req_ids:
            self.sequences.pop(finished, None)
        for new in scheduler_output.scheduled_new_reqs:
            tokens = list(new.prefill_token_ids)
            self.sequences[new.req_id] = Sequence(tokens, scheduled=new.num_computed_tokens)
        batch = scheduler_output.num_scheduled_tokens
        sampled = [self.sequences[key].advance(self.model, count) for key, count in batch.items()]
        return ModelRunnerOutput(req_ids=list(batch), sampled_token_ids=sampled)

    def get_supported_tasks(self):
        return ("generate",)

    def get_supported_kv_cache_layouts(self):
        return ["LBHNC"]

    def get_kv_cache_layer_configs(self):
        layer = AttentionSpec(
            block_size=self.cache_config.block_size,
            num_kv_heads=1,
            head_size=8,
            dtype=torch.float32,
        )
        return {"model.layers.0.attn": FullAttentionManager.layer_config(layer)}

    def determine_available_memory(self):
        return KV_CACHE_BYTES

    def compile_or_warm_up_model(self):
        return CompilationTimes(0.0, 0.0)

    def initialize_from_config(self, kv_cache_config):
        pass

    def execute_dummy_batch(self):
        pass
