"""Transcriptions through the openai client, against transformers on the LibriVox clips."""

import io
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import soundfile
from transformers import WhisperForConditionalGeneration, WhisperProcessor

from engine import SPEECH_MODEL, Engine, Serve

RATE = 16_000
LIBRIVOX = Path("/usr/share/pocketsphinx/test/data/librivox")


@pytest.fixture(scope="module")
def clips() -> list[bytes]:
    files = sorted(LIBRIVOX.glob("*.wav"))
    assert len(files) == 5, "install Debian's pocketsphinx-testdata"
    return [file.read_bytes() for file in files]


@pytest.fixture(scope="module")
def engine(serve: Serve) -> Engine:
    return serve(SPEECH_MODEL)


@cache
def whisper() -> tuple[Any, Any]:
    model = WhisperForConditionalGeneration.from_pretrained(SPEECH_MODEL)
    return WhisperProcessor.from_pretrained(SPEECH_MODEL), model


@cache
def expected(wav: bytes, language: str | None = None) -> str:
    processor, model = whisper()
    audio, _ = soundfile.read(io.BytesIO(wav), dtype="float32")
    is_long = len(audio) > 30 * RATE
    whole = {"truncation": False, "padding": "longest"} if is_long else {}
    inputs = processor(
        audio, sampling_rate=RATE, return_tensors="pt", return_attention_mask=True, **whole
    )
    tokens = model.generate(**inputs, language=language, return_timestamps=is_long)
    return str(processor.batch_decode(tokens, skip_special_tokens=True)[0].strip())


def transcribe(engine: Engine, file: bytes, **options: Any) -> str:
    create = engine.client.audio.transcriptions.create
    return str(create(model=SPEECH_MODEL, file=("clip", file), **options).text)


def test_clips_match_alone_together_and_again(engine: Engine, clips: list[bytes]) -> None:
    texts = [expected(clip) for clip in clips]
    assert len(set(texts)) == len(clips)
    assert [transcribe(engine, clip) for clip in clips] == texts
    with ThreadPoolExecutor(len(clips)) as pool:
        assert list(pool.map(lambda clip: transcribe(engine, clip), clips)) == texts


@pytest.mark.parametrize(("reuse", "max_input_len"), [(False, 1024), (True, 1500), (False, 1500)])
def test_reuse_and_the_decoders_limit_change_nothing(
    serve: Serve, clips: list[bytes], reuse: bool, max_input_len: int
) -> None:
    # With blocks this small, the prompt that all clips have in common fills whole ones.
    kv = {"enable_block_reuse": reuse, "tokens_per_block": 2}
    engine = serve(SPEECH_MODEL, config={"max_input_len": max_input_len, "kv_cache_config": kv})
    batch = [clips[1], clips[4], clips[1]]
    with ThreadPoolExecutor(2) as pool:
        texts = list(pool.map(lambda clip: transcribe(engine, clip, language="en"), batch))
    assert texts == [expected(clip) for clip in batch]


def test_a_long_recording_matches(engine: Engine, clips: list[bytes]) -> None:
    parts = [soundfile.read(io.BytesIO(clip), dtype="int16")[0] for clip in clips + clips[:2]]
    file = io.BytesIO()
    soundfile.write(file, np.concatenate(parts), RATE, format="WAV")
    assert sum(map(len, parts)) > 30 * RATE
    assert transcribe(engine, file.getvalue()) == expected(file.getvalue())


def test_a_language_is_obeyed_and_text_is_plain(engine: Engine, clips: list[bytes]) -> None:
    text = engine.client.audio.transcriptions.create(
        model=SPEECH_MODEL, file=("clip", clips[1]), language="de", response_format="text"
    )
    assert text.strip() == expected(clips[1], "de") != expected(clips[1])


def test_the_language_is_detected_among_those_listed(engine: Engine, clips: list[bytes]) -> None:
    english, german, french = (expected(clips[1], code) for code in ["en", "de", "fr"])
    assert transcribe(engine, clips[1], languages=["de"]) == german
    assert transcribe(engine, clips[1], languages=["de", "en", "fr"]) == english
    assert transcribe(engine, clips[1], languages=["de", "fr"]) in {german, french} - {english}


@pytest.mark.parametrize("encoding", ["-ar 96000 -ac 2 -f flac", "-ar 44101 -f wav"])
def test_a_resampled_stream_of_unknown_length_gives_the_same_words(
    engine: Engine, clips: list[bytes], encoding: str
) -> None:
    command = f"ffmpeg -v error -i - {encoding} -".split()
    file = subprocess.run(command, input=clips[1], capture_output=True, check=True).stdout
    assert transcribe(engine, file) == expected(clips[1])
