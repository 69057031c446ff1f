"""The peer of the `inference` benchmark: does the work that each line names, and says `done`."""

import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import torch
import transformers

from engine import CHAT_MODEL


@cache
def language_model() -> Any:
    return transformers.AutoModelForCausalLM.from_pretrained(CHAT_MODEL, dtype=torch.float32)


def complete(batch: int, prompt_len: int, tokens: int) -> None:
    ids = torch.full((batch, prompt_len), 1000)
    output = language_model().generate(
        ids, attention_mask=torch.ones_like(ids), do_sample=False, max_new_tokens=tokens
    )
    assert output.shape == (batch, prompt_len + tokens)


WORKLOADS: dict[str, Callable[[], None]] = {
    "decode 32 tokens": lambda: complete(1, 4, 32),
    "decode 32 tokens, batch of 8": lambda: complete(8, 4, 32),
    "prompt of 512 tokens": lambda: complete(1, 512, 1),
}

if __name__ == "__main__":
    transformers.logging.disable_progress_bar()
    for line in sys.stdin:
        with torch.inference_mode():
            WORKLOADS[line.strip()]()
        print("done", flush=True)
