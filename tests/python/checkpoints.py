"""Narrow diffusion checkpoints with random weights, in the shapes of larger published ones."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from diffusers import DDIMPipeline, DDIMScheduler, UNet2DModel


@dataclass
class Sibling:
    """The arguments of a UNet, of its scheduler, and of saving them."""

    unet: dict[str, Any]
    scheduler: dict[str, Any] = field(default_factory=dict)
    saving: dict[str, Any] = field(default_factory=dict)


SIBLINGS = {
    # The layout of Google's 256-pixel models, in a PyTorch archive as most of them are.
    "six-levels": Sibling(
        unet={
            "sample_size": 64,
            "block_out_channels": (8, 8, 16, 16, 32, 32),
            "down_block_types": ("DownBlock2D",) * 4 + ("AttnDownBlock2D", "DownBlock2D"),
            "up_block_types": ("UpBlock2D", "AttnUpBlock2D") + ("UpBlock2D",) * 4,
            "attention_head_dim": None,
            "downsample_padding": 0,
            "flip_sin_to_cos": False,
            "freq_shift": 1,
        },
        saving={"safe_serialization": False},
    ),
    # diffusers' defaults, as its training script leaves them, with attention over many pixels.
    "many-heads": Sibling(
        unet={
            "sample_size": (48, 32),
            "block_out_channels": (16, 24),
            "down_block_types": ("AttnDownBlock2D", "AttnDownBlock2D"),
            "up_block_types": ("AttnUpBlock2D", "AttnUpBlock2D"),
            "mid_block_scale_factor": 2,
        },
        scheduler={
            "beta_schedule": "squaredcos_cap_v2",
            "prediction_type": "v_prediction",
            "timestep_spacing": "trailing",
        },
        saving={"max_shard_size": "100KB"},
    ),
    # The layout of OpenAI's guided-diffusion models.
    "resnet-resampling": Sibling(
        unet={
            "sample_size": 16,
            "block_out_channels": (8, 16, 16),
            "down_block_types": ("ResnetDownsampleBlock2D", "AttnDownBlock2D", "DownBlock2D"),
            "up_block_types": ("AttnUpBlock2D", "ResnetUpsampleBlock2D", "UpBlock2D"),
            "downsample_type": "resnet",
            "upsample_type": "resnet",
            "resnet_time_scale_shift": "scale_shift",
            "act_fn": "mish",
            "layers_per_block": 1,
        },
        scheduler={"beta_schedule": "scaled_linear", "steps_offset": 1, "set_alpha_to_one": False},
    ),
    "grey": Sibling(
        unet={
            "sample_size": 6,
            "in_channels": 1,
            "out_channels": 1,
            "block_out_channels": (8, 8),
            "down_block_types": ("DownBlock2D", "DownBlock2D"),
            "up_block_types": ("UpBlock2D", "UpBlock2D"),
            "mid_block_type": None,
            "center_input_sample": True,
            "time_embedding_type": "learned",
            "num_train_timesteps": 1000,
            "act_fn": "gelu",
        },
        scheduler={"prediction_type": "sample", "timestep_spacing": "linspace"},
    ),
}


def save_sibling(name: str, folder: Path) -> DDIMPipeline:
    sibling = SIBLINGS[name]
    torch.manual_seed(0)
    unet = UNet2DModel(norm_num_groups=4, **sibling.unet).eval()
    # Fresh norms are all ones and zeros, which would hide a mix-up among them.
    for key, weight in unet.named_parameters():
        if "norm" in key:
            weight.data += 0.2 * torch.randn_like(weight)
    pipeline = DDIMPipeline(unet, DDIMScheduler(**sibling.scheduler))
    pipeline.save_pretrained(folder, **sibling.saving)
    return pipeline
