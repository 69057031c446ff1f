"""The example that embeds hushbeat in a program built on transformers."""

import subprocess
import sys

from support import CANARY, CHAT_MODEL, REPOSITORY
from transformers import AutoTokenizer

EXAMPLE = REPOSITORY / "python/examples/transformers_chat.py"


def test_the_example_reports_its_model_and_its_tokens(collector):
    question = f"I am {CANARY}. What is the capital of France?"
    run = subprocess.run([sys.executable, EXAMPLE, question], capture_output=True, text=True)
    assert "Paris" in run.stdout, run.stderr

    tokenizer = AutoTokenizer.from_pretrained(CHAT_MODEL)
    chat = [{"role": "user", "content": question}]
    prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True)["input_ids"]
    reply = tokenizer.encode(run.stdout.removesuffix("\n") + tokenizer.eos_token)
    [session] = collector.exited()
    config, metrics = session["llm"]["config"], session["llm"]["metrics"]
    assert config["architectureClassName"] == "LlamaForCausalLM"
    assert (config["backend"], session["exit"]["terminationKind"]) == ("transformers", "clean")
    keys = ["requests", "promptTokens", "generatedTokens"]
    assert [metrics[key] for key in keys] == [1, len(prompt), len(reply)]
    assert collector.samples("total") == 1
