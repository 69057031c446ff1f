"""`hushbeat.diffusers.instrument`, on real pipelines."""

import gc
import inspect
import json
import pickle
import subprocess
import sys
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import diffusers
import hushbeat
import numpy as np
import pytest
import torch
from diffusers.quantizers.quantization_config import QuantizationMethod
from hushbeat.diffusers import instrument
from PIL import Image
from support import CANARY, REPOSITORY
from tiny_pipelines import prompts, text_to_image, text_to_video

MANIFEST = REPOSITORY / "schemas/manifests/diffusers.json"
PHASES = ["pre_denoise", "denoise", "post_denoise", "generation"]


@pytest.fixture
def session(collector):
    with hushbeat.start(MANIFEST, version="1.0.0", strict=True) as session:
        yield session


@pytest.fixture
def reported(session, collector, caplog):
    def close():
        session.close(0)
        assert [record.message for record in caplog.records if record.name == "hushbeat"] == []
        [found] = collector.exited()
        return found["visualGen"]["config"], found["visualGen"]["metrics"]

    return close


DDPM = """
import diffusers, numpy, torch
from hushbeat.diffusers import instrument

pipeline = diffusers.DiffusionPipeline.from_pretrained("google/ddpm-cifar10-32")
draw = lambda: pipeline(2, torch.Generator().manual_seed(0), 2, "np").images
plain = draw()
assert instrument(pipeline) is pipeline
assert numpy.array_equal(draw(), plain)
"""


def test_a_script_with_real_weights_reports_as_diffusers(collector):
    subprocess.run([sys.executable, "-c", DDPM], check=True)
    [found] = collector.exited()
    assert (found["product"], found["version"]) == ("diffusers", diffusers.__version__)
    assert found["exit"]["terminationKind"] == "clean"
    config, metrics = found["visualGen"]["config"], found["visualGen"]["metrics"]
    keys = ["modelId", "pipelineClassName", "modality", "pipelineLoadDurationSec"]
    assert [config[key] for key in keys] == [
        "google/ddpm-cifar10-32",
        "DDPMPipeline",
        "image",
        None,
    ]
    assert (metrics["requestsByModality"], metrics["batchSize"]) == ({"image": 1}, {"le_2": 1})
    assert [collector.samples(phase) for phase in PHASES] == [1] * 4


@pytest.mark.parametrize("output_type", ["pil", "np", "pt", "latent"])
def test_images_are_the_same_and_are_counted_by_what_was_made(session, reported, output_type):
    def draw(pipeline):
        steps = []

        def on_step(_pipeline, step, _timestep, tensors):
            steps.append(step)
            return {"latents": tensors["latents"] * 0.5}

        options = {"num_inference_steps": 3, "num_images_per_prompt": 2, "output_type": output_type}
        images = pipeline(**prompts(2), callback_on_step_end=on_step, **options).images
        return np.asarray(images).tobytes(), steps

    plain = draw(text_to_image())
    assert draw(instrument(text_to_image(), session)) == plain
    assert plain[1] == [0, 1, 2]

    config, metrics = reported()
    assert (config["modelId"], config["pipelineClassName"]) == ("other", "StableDiffusionPipeline")
    assert (config["componentsPresent"]["vae"], config["transformerCount"]) == (True, 1)
    # The size was left to the model, and latents do not tell it.
    assert metrics["resolution"] == {"unknown" if output_type == "latent" else "le_512": 1}
    assert (metrics["batchSize"], metrics["inputReferenceKind"]) == ({"le_4": 1}, {"none": 1})
    assert set(metrics["extraParamsKeysUsed"]) == {
        *prompts(),
        "callback_on_step_end",
        "output_type",
    }


@pytest.mark.parametrize("output_type", ["pil", "np", "pt"])
def test_a_video_is_the_same_and_has_its_frames(session, reported, output_type):
    def film(pipeline):
        size = {"width": 528, "height": 16, "num_frames": 17, "num_inference_steps": 2}
        [frames] = pipeline(**prompts(), **size, output_type=output_type, return_dict=False)
        return np.asarray(frames).tobytes()

    assert film(instrument(text_to_video(), session)) == film(text_to_video())
    config, metrics = reported()
    assert (config["pipelineClassName"], config["modality"]) == ("WanPipeline", "video")
    keys = ["requestsByModality", "resolution", "numFrames", "batchSize"]
    assert [metrics[key] for key in keys] == [
        {"video": 1},
        {"le_1024": 1},
        {"le_64": 1},
        {"le_1": 1},
    ]


def test_an_edit_has_its_reference_its_size_and_the_steps_that_ran(session, reported):
    pipeline = instrument(text_to_image(diffusers.StableDiffusionImg2ImgPipeline), session)
    image = Image.new("RGB", (16, 520))
    pipeline(**prompts(), image=image, num_inference_steps=40, strength=0.1, **{CANARY: CANARY})
    _, metrics = reported()
    keys = ["inputReferenceKind", "resolution", "numInferenceSteps"]
    assert [metrics[key] for key in keys] == [{"image": 1}, {"le_1024": 1}, {"le_10": 1}]


def test_time_goes_to_the_phase_that_took_it(session, monkeypatch):
    """On a clock that only the pipeline's parts move."""
    now, recorded = [0], []
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])

    class Spy:
        def __getattr__(self, name):
            return getattr(session, name)

        def record_visual(self, **shape):
            recorded.append([shape[phase] for phase in PHASES])

    def slow_down(owner, name, seconds):
        method = getattr(owner, name)

        def slowly(*args, **kwargs):
            now[0] += seconds
            return method(*args, **kwargs)

        setattr(owner, name, slowly)

    pipeline = instrument(text_to_image(), Spy())
    slow_down(pipeline, "encode_prompt", 1)
    slow_down(pipeline.unet, "forward", 10)
    slow_down(pipeline.vae, "decode", 100)
    pipeline(**prompts(), num_inference_steps=3)
    assert recorded == [[1, 30, 100, 131]]


def test_exceptions_pass_through_and_are_counted_by_kind(session, reported, collector):
    pipeline = instrument(text_to_image(), session)
    with pytest.raises(ValueError, match="divisible by 8"):
        pipeline(**prompts(), width=9, height=9)
    for error in [torch.OutOfMemoryError(CANARY), ValueError(CANARY)]:

        def fail(*_, error=error):
            raise error

        with pytest.raises(type(error)) as caught:
            pipeline(**prompts(), callback_on_step_end=fail)
        assert caught.value is error
        assert (error.__context__, error.__cause__) == (None, None)
    _, metrics = reported()
    assert metrics["errors"] == {"client": 1, "capacity": 1, "unclassified": 1}
    assert (metrics["requestsByModality"], collector.samples("generation")) == ({"image": 2}, 0)


def test_a_pipeline_stays_what_it_was_and_others_are_not_counted(session, reported, tmp_path):
    pipeline, bystander = text_to_image(), text_to_image()
    signature = inspect.signature(pipeline.__call__)
    instrument(instrument(pipeline, session), session)
    assert type(pipeline) is diffusers.StableDiffusionPipeline
    assert inspect.signature(pipeline.__call__) == signature
    pipeline.save_pretrained(tmp_path)
    index = json.loads((tmp_path / "model_index.json").read_text())
    assert index["_class_name"] == "StableDiffusionPipeline"
    with ThreadPoolExecutor(3) as pool:
        everyone = [pipeline, bystander, pickle.loads(pickle.dumps(pipeline))]
        list(pool.map(lambda each: each(**prompts(), num_inference_steps=1), everyone))

    alive = weakref.ref(pipeline)
    del pipeline, everyone
    gc.collect()
    assert alive() is None
    assert reported()[1]["requestsByModality"] == {"image": 1}


def test_a_private_subclass_counts_once_and_is_not_named(session, reported, collector):
    class Private(diffusers.StableDiffusionPipeline):
        def __call__(self, **options):
            return super().__call__(**options)

    Private.__name__ = CANARY
    pipeline = instrument(text_to_image(Private), session)
    instrument(text_to_image(), session)
    pipeline(**prompts(), num_inference_steps=1)
    config, metrics = reported()
    assert (config["pipelineClassName"], metrics["requestsByModality"]) == ("other", {"image": 1})
    assert [collector.samples(phase) for phase in PHASES] == [1] * 4


def test_a_folder_named_like_a_public_model_is_not_that_model(
    session, reported, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    text_to_image().save_pretrained("stabilityai/sd-turbo")
    load = diffusers.DiffusionPipeline.from_pretrained
    instrument(load("stabilityai/sd-turbo", text_encoder=None, tokenizer=None), session)
    assert reported()[0]["modelId"] == "other"


def test_a_model_compiled_as_one_graph_still_runs(session, reported):
    pipeline = text_to_image()
    pipeline.unet.compile(fullgraph=True, backend="eager")
    instrument(pipeline, session)(**prompts(), num_inference_steps=1)
    config, metrics = reported()
    assert (config["torchCompileEnable"], metrics["requestsByModality"]) == (True, {"image": 1})


def test_quantization_caching_and_parallelism_are_read_from_the_denoiser(session, reported):
    pipeline = text_to_video()
    model = pipeline.transformer
    model.enable_cache(diffusers.FirstBlockCacheConfig())
    # What a quantizer and `enable_parallelism` leave behind; running either needs GPUs.
    model.is_quantized, model.quantization_method = True, QuantizationMethod.GGUF
    context = diffusers.ContextParallelConfig(ring_degree=2, ulysses_degree=4)
    model._parallel_config = diffusers.ParallelConfig(context_parallel_config=context)
    instrument(pipeline, session)
    config, _ = reported()
    keys = ["quantizationAlgo", "cacheBackend", "ringSize", "ulyssesSize", "nWorkers"]
    assert [config[key] for key in keys] == ["GGUF", "other", 2, 4, 8]


def test_what_is_no_pipeline_is_returned_as_it_is(session):
    class Plain:
        pass

    for thing in [None, CANARY, len, Plain()]:
        assert instrument(thing, session) is thing
    assert not callable(Plain())


def test_when_telemetry_is_off_no_class_is_touched(collector, monkeypatch):
    monkeypatch.setenv("DO_NOT_TRACK", "1")
    before = diffusers.DDIMPipeline.__call__
    with hushbeat.start(MANIFEST, version="1.0.0") as session:
        pipeline = diffusers.DDIMPipeline(text_to_image().unet, diffusers.DDIMScheduler())
        instrument(pipeline, session)
    assert (diffusers.DDIMPipeline.__call__ is before, collector.received) == (True, [])
