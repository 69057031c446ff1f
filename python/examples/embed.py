"""A first session. Run it beside `hushbeat-collector serve --manifest embed.manifest.json`."""

import dataclasses
from pathlib import Path

import hushbeat


@dataclasses.dataclass
class Config:
    max_batch_size: int = 8
    model_path: str = "/models/private"  # A string, so no manifest lists it.


if __name__ == "__main__":
    manifest = Path(__file__).with_name("embed.manifest.json")
    with hushbeat.start(manifest, version="1.0.0", endpoint="http://127.0.0.1:8787") as session:
        with session.llm_load(architecture="LlamaForCausalLM", settings=Config()):
            pass  # Load the model here.

        with session.llm_request("chat_completions") as request:
            request.first_token()
            request.succeed(prompt_tokens=12, generated_tokens=40, finish_reason="stop")
