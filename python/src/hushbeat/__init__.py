"""Privacy-first usage telemetry for inference engines.

    with hushbeat.start("manifest.json", version="1.0.0") as session:
        with session.llm_load(architecture="LlamaForCausalLM", settings=config):
            model = load()
        session.record_llm(prompt_tokens=12, generated_tokens=40, finish_reason="stop", total=1.2)

Nothing that starts, records or closes raises, whatever it is given, unless `strict=True`.
Importing the package starts nothing.
"""

from hushbeat._commands import run_command
from hushbeat._manifest import PRIVATE, check_manifest
from hushbeat._native import LlmLoad, LlmRequest, VisualLoad, VisualRequest
from hushbeat._session import Session, start

__all__ = [
    "PRIVATE",
    "LlmLoad",
    "LlmRequest",
    "Session",
    "VisualLoad",
    "VisualRequest",
    "check_manifest",
    "run_command",
    "start",
]
