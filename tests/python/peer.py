"""The peer of the `inference` benchmark: does the work that each line names, and says `done`."""

import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import diffusers
import soundfile
import torch
import transformers

from engine import CHAT_MODEL, IMAGE_MODEL, SPEECH_MODEL


@cache
def language_model() -> Any:
    return transformers.AutoModelForCausalLM.from_pretrained(CHAT_MODEL, dtype=torch.float32)


def complete(batch: int, prompt_len: int, tokens: int) -> None:
    ids = torch.full((batch, prompt_len), 1000)
    output = language_model().generate(
        ids, attention_mask=torch.ones_like(ids), do_sample=False, max_new_tokens=tokens
    )
    assert output.shape == (batch, prompt_len + tokens)


@cache
def image_pipeline() -> Any:
    pipeline = diffusers.DDIMPipeline.from_pretrained(IMAGE_MODEL)
    pipeline.set_progress_bar_config(disable=True)
    return pipeline


def draw(batch: int, steps: int) -> None:
    assert len(image_pipeline()(batch, num_inference_steps=steps).images) == batch


@cache
def speech_model() -> tuple[Any, Any]:
    model = transformers.WhisperForConditionalGeneration.from_pretrained(SPEECH_MODEL)
    return transformers.WhisperProcessor.from_pretrained(SPEECH_MODEL), model


def transcribe() -> None:
    processor, model = speech_model()
    audio, rate = soundfile.read(Path(__file__).parent / "../fixtures/speech/morning.flac")
    # With no language, transformers would run the encoder twice.
    inputs = processor(audio, sampling_rate=rate, return_tensors="pt", return_attention_mask=True)
    tokens = model.generate(**inputs, language="en")
    assert processor.batch_decode(tokens, skip_special_tokens=True) == [" Good morning."]


WORKLOADS: dict[str, Callable[[], None]] = {
    "decode 32 tokens": lambda: complete(1, 4, 32),
    "decode 32 tokens, batch of 8": lambda: complete(8, 4, 32),
    "prompt of 512 tokens": lambda: complete(1, 512, 1),
    "diffusion, 4 steps": lambda: draw(1, 4),
    "diffusion, 1 step, batch of 4": lambda: draw(4, 1),
    "speech, one window": transcribe,
}

if __name__ == "__main__":
    transformers.logging.disable_progress_bar()
    for line in sys.stdin:
        with torch.inference_mode():
            WORKLOADS[line.strip()]()
        print("done", flush=True)
