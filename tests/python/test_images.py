"""Images and clips through the openai client, against diffusers from the same seeds."""

import base64
import io
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import openai
import pytest
import torch
from diffusers import DDIMPipeline
from numpy.typing import NDArray
from openai.types import ImagesResponse
from PIL import Image

from checkpoints import SIBLINGS, save_sibling
from engine import IMAGE_MODEL, Engine, Serve

Pixels = NDArray[np.int64]

# The largest difference in any channel of any pixel, out of 255.
TOLERANCE = 1


@pytest.fixture(scope="module")
def engine(serve: Serve) -> Engine:
    return serve(IMAGE_MODEL)


@pytest.fixture(scope="module")
def pipeline() -> DDIMPipeline:
    return DDIMPipeline.from_pretrained(IMAGE_MODEL)


def pixels(reply: ImagesResponse) -> Pixels:
    files = [io.BytesIO(base64.b64decode(entry.b64_json or "")) for entry in reply.data or []]
    return np.stack([np.asarray(Image.open(file, formats=["PNG"]), np.int64) for file in files])


def png(image: Image.Image) -> tuple[str, bytes]:
    file = io.BytesIO()
    image.save(file, "PNG")
    return "image.png", file.getvalue()


def assert_matches(ours: Pixels, theirs: NDArray[np.float32]) -> None:
    """`theirs` is from 0 to 1."""
    difference = np.abs(ours - np.round(theirs * 255))
    print(f"{np.count_nonzero(difference)} of {difference.size} differ, by {difference.max()}")
    assert difference.max() <= TOLERANCE


def check_run(engine: Engine, pipeline: DDIMPipeline, n: int, steps: int, **extra: Any) -> None:
    body = {"seed": 7, "num_inference_steps": steps, "extra_params": extra}
    reply = engine.client.images.generate(prompt="ignored", n=n, extra_body=body)
    generators = [torch.Generator().manual_seed(7 + index) for index in range(n)]
    theirs = pipeline(n, generators, num_inference_steps=steps, output_type="np", **extra)
    assert len(reply.data or []) == n
    assert_matches(pixels(reply), theirs.images)


@pytest.mark.parametrize(
    ("n", "steps", "extra"),
    [(1, 10, {}), (3, 4, {}), (1, 4, {"eta": 0.8, "use_clipped_model_output": True})],
)
def test_a_sampling_run_matches_diffusers(
    engine: Engine, pipeline: DDIMPipeline, n: int, steps: int, extra: dict[str, Any]
) -> None:
    check_run(engine, pipeline, n, steps, **extra)


@pytest.mark.parametrize("name", SIBLINGS)
def test_a_sibling_loads_from_its_own_config(serve: Serve, tmp_path: Path, name: str) -> None:
    pipeline = save_sibling(name, tmp_path)
    check_run(serve(str(tmp_path)), pipeline, n=2, steps=3)


def test_an_edit_is_the_end_of_a_run_from_the_noised_image(
    engine: Engine, pipeline: DDIMPipeline
) -> None:
    image = Image.radial_gradient("L").resize((32, 32)).convert("RGB")
    body = {"seed": 3, "num_inference_steps": 6, "strength": 0.5, "extra_params": {"eta": 0}}
    reply = engine.client.images.edit(image=png(image), prompt="ignored", extra_body=body)

    scheduler = pipeline.scheduler
    scheduler.set_timesteps(6)
    clean = torch.tensor(np.asarray(image)).permute(2, 0, 1)[None] / 127.5 - 1
    noise = torch.randn(clean.shape, generator=torch.Generator().manual_seed(3))
    sample = scheduler.add_noise(clean, noise, scheduler.timesteps[3:4])
    with torch.no_grad():
        for timestep in scheduler.timesteps[3:]:
            output = pipeline.unet(sample, timestep).sample
            sample = scheduler.step(output, timestep, sample).prev_sample
    assert_matches(pixels(reply), (sample / 2 + 0.5).clamp(0, 1).permute(0, 2, 3, 1).numpy())


def test_a_video_job_gives_an_mp4_that_opens_on_its_reference(engine: Engine) -> None:
    videos = engine.client.videos
    reference = png(Image.new("RGB", (8, 8), (200, 40, 90)))
    body = {"size": "24x16", "num_frames": 3, "num_inference_steps": 2}
    job = videos.create(prompt="ignored", input_reference=reference, extra_body=body)
    assert videos.poll(job.id, poll_interval_ms=50).status == "completed"

    content = videos.download_content(job.id)
    assert content.response.headers["content-type"] == "video/mp4"
    decode = ["ffmpeg", "-v", "error", "-i", "-", "-f", "rawvideo", "-pix_fmt", "rgb24", "-"]
    raw = subprocess.run(decode, input=content.read(), capture_output=True, check=True).stdout
    frames = np.frombuffer(raw, np.uint8).reshape(3, 16, 24, 3).astype(np.int64)
    assert np.abs(frames[0] - (200, 40, 90)).max() <= 4

    assert videos.delete(job.id).deleted
    with pytest.raises(openai.NotFoundError):
        videos.retrieve(job.id)
