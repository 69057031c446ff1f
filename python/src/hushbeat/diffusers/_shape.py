"""The size of a request, as keywords of `Session.record_visual`."""

from collections.abc import Mapping
from typing import Any

from hushbeat._hooks import contained

_VIDEO_INPUTS = ["video", "control_video", "pose_video", "conditioning_frames"]
_IMAGE_INPUTS = [
    "image",
    "images",
    "input_images",
    "last_image",
    "control_image",
    "ip_adapter_image",
    "reference_image",
    "reference_images",
]


def of_arguments(arguments: Mapping[str, Any], modality: str) -> dict[str, Any]:
    """What a call asked for, once its defaults are filled in."""

    def first(*names: str) -> Any:
        return next((arguments[name] for name in names if arguments.get(name) is not None), None)

    reference = "none" if first(*_IMAGE_INPUTS) is None else "image"
    prompts = first("prompt", "prompt_embeds")
    count = 1 if isinstance(prompts, str) else _length(prompts)
    each = first("num_images_per_prompt", "num_videos_per_prompt") or 1
    return {
        "width": first("width"),
        "height": first("height"),
        "frames": first("num_frames", "video_length") if modality.startswith("video") else None,
        "steps": first("num_inference_steps"),
        "batch": count * each if count and isinstance(each, int) else first("batch_size"),
        "reference": reference if first(*_VIDEO_INPUTS) is None else "video",
    }


@contained
def of_output(output: Any, modality: str) -> dict[str, Any]:
    """What a call made: its first output is a batch of images or clips, in PIL, NumPy or torch."""
    if modality == "unknown" or not (isinstance(output, tuple) or hasattr(output, "to_tuple")):
        return {}
    batch = output[0]
    shape, picture = {"batch": len(batch)}, batch[0]
    if modality.startswith("video"):
        shape["frames"] = len(picture)
    if modality != "image":
        picture = picture[0]
    if hasattr(picture, "width"):
        height, width = picture.height, picture.width
    else:
        # torch has the channels first, and NumPy last.
        height, width = picture.shape[-2:] if hasattr(picture, "dim") else picture.shape[:2]
    return {**shape, "width": width, "height": height}


def _length(value: Any) -> int | None:
    return len(value) if hasattr(value, "__len__") else None
