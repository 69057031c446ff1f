"""The language runtime, through the official client, against transformers."""

from pathlib import Path
from typing import Any

import openai
import pytest
import torch
import transformers
from openai.types.chat import ChatCompletionMessageParam

from engine import CHAT_MODEL, Serve

TOKENS = 20


@pytest.fixture(scope="module")
def client(serve: Serve) -> openai.OpenAI:
    return serve(CHAT_MODEL).client


@pytest.fixture(scope="module")
def tokenizer() -> Any:
    return transformers.AutoTokenizer.from_pretrained(CHAT_MODEL)


@pytest.fixture(scope="module")
def model() -> Any:
    return transformers.AutoModelForCausalLM.from_pretrained(CHAT_MODEL, dtype=torch.float32)


def greedy(model: Any, prompt: list[int]) -> list[int]:
    ids = torch.tensor([prompt])
    output = model.generate(
        ids, attention_mask=torch.ones_like(ids), do_sample=False, max_new_tokens=TOKENS
    )
    return list(output[0, len(prompt) :].tolist())


@pytest.mark.parametrize(
    "prompt",
    ["The history of the bicycle begins", "def fibonacci(n):\n", "東京は日本の首都です。大阪は"],
)
def test_a_greedy_completion_is_that_of_transformers(
    client: openai.OpenAI, tokenizer: Any, model: Any, prompt: str
) -> None:
    ids = tokenizer(prompt).input_ids
    expected = greedy(model, ids)
    assert len(expected) == TOKENS
    text = tokenizer.decode(expected, skip_special_tokens=True)

    request: dict[str, Any] = {"prompt": prompt, "max_tokens": TOKENS, "temperature": 0}
    reply = client.completions.create(model=CHAT_MODEL, **request)
    assert (reply.choices[0].text, reply.choices[0].finish_reason) == (text, "length")
    assert (reply.usage.prompt_tokens, reply.usage.completion_tokens) == (len(ids), TOKENS)
    chunks = client.completions.create(model=CHAT_MODEL, stream=True, **request)
    assert "".join(chunk.choices[0].text for chunk in chunks) == text


def test_a_streamed_chat_uses_the_models_template_and_ends_where_transformers_does(
    client: openai.OpenAI, tokenizer: Any, model: Any
) -> None:
    messages: list[ChatCompletionMessageParam] = [
        {"role": "user", "content": "Hello!"},
        {"role": "assistant", "content": "Hello. What would you like to know?"},
        {"role": "user", "content": "What is the capital of France?"},
    ]
    ids = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_dict=False)
    expected = greedy(model, ids)
    text = tokenizer.decode(expected, skip_special_tokens=True)

    with client.chat.completions.stream(
        model=CHAT_MODEL, messages=messages, temperature=0, stream_options={"include_usage": True}
    ) as stream:
        streamed = stream.get_final_completion()
    whole = client.chat.completions.create(model=CHAT_MODEL, messages=messages, temperature=0)

    for reply in (streamed, whole):
        choice = reply.choices[0]
        assert (choice.message.role, choice.message.content) == ("assistant", text)
        assert choice.finish_reason == "stop"
        assert reply.usage
        assert reply.usage.prompt_tokens == len(ids)
        assert reply.usage.completion_tokens == len(expected)


def test_the_client_understands_the_models_and_the_errors(client: openai.OpenAI) -> None:
    assert [model.id for model in client.models.list()] == [CHAT_MODEL]
    assert client.models.retrieve(CHAT_MODEL).id == CHAT_MODEL
    with pytest.raises(openai.NotFoundError):
        client.completions.create(model="another", prompt="Hello")
    with pytest.raises(openai.BadRequestError) as refused:
        client.completions.create(model=CHAT_MODEL, prompt="Hello", temperature=-1)
    assert refused.value.param == "temperature"


LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 500.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("llama", {"rope_parameters": LLAMA3_ROPE, "head_dim": 16}),
        ("llama", {"rope_parameters": {"rope_type": "linear", "factor": 4.0}, "mlp_bias": True}),
        ("mistral", {}),
        ("qwen2", {}),
    ],
)
def test_the_rest_of_the_family_matches_transformers_on_small_random_weights(
    serve: Serve, tokenizer: Any, tmp_path: Path, family: str, settings: dict[str, Any]
) -> None:
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(
        family,
        vocab_size=len(tokenizer),
        hidden_size=32,
        intermediate_size=48,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        **settings,
    )
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    # Large enough for attention and biases to decide the output.
    for weight in model.parameters():
        torch.nn.init.normal_(weight, std=0.5)
    model.save_pretrained(tmp_path, max_shard_size="7MB")
    tokenizer.save_pretrained(tmp_path)
    assert (tmp_path / "model.safetensors.index.json").exists()

    prompt = list(range(1000, 1100))
    reply = serve(str(tmp_path)).client.completions.create(
        model=str(tmp_path), prompt=prompt, max_tokens=TOKENS, temperature=0
    )
    assert reply.choices[0].text == tokenizer.decode(greedy(model, prompt))
