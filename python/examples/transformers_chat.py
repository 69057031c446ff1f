"""Answers the question on its command line with SmolLM2, and reports to HUSHBEAT_ENDPOINT."""

import sys
from pathlib import Path

from transformers import AutoModelForCausalLM, AutoTokenizer

import hushbeat

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MANIFEST = Path(__file__).with_suffix(".manifest.json")

session = hushbeat.start(MANIFEST, version="1.0.0", backend="transformers")
with session.llm_load() as load:
    model = AutoModelForCausalLM.from_pretrained(MODEL)
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    load.describe(architecture=type(model).__name__, dtype=model.dtype)
with session.llm_request() as request:
    chat = [{"role": "user", "content": sys.argv[1]}]
    prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
    length = prompt["input_ids"].shape[1]
    reply = model.generate(**prompt, max_new_tokens=64)[0, length:]
    request.succeed(prompt_tokens=length, generated_tokens=len(reply))
print(tokenizer.decode(reply, skip_special_tokens=True))
