"""Writes what diffusers' UNets give for seeded noise, for the engine's own test to compare.

Usage: unet_reference.py FOLDER
"""

import json
import sys
from pathlib import Path

import torch
from diffusers import UNet2DModel
from safetensors.torch import save_file

from checkpoints import SIBLINGS, save_sibling
from engine import IMAGE_MODEL


def write_case(file: Path, unet: UNet2DModel, batch: int, timestep: int) -> None:
    side = unet.config.sample_size
    height, width = (side, side) if isinstance(side, int) else side
    shape = (unet.config.in_channels, height, width)
    generators = [torch.Generator().manual_seed(seed) for seed in range(batch)]
    noise = torch.stack([torch.randn(shape, generator=each) for each in generators])
    with torch.no_grad():
        output = unet(noise, timestep).sample[:, : shape[0]].contiguous()
    save_file({"noise": noise, "timestep": torch.tensor(timestep), "output": output}, file)


def main(folder: Path) -> None:
    cases = []
    cifar = UNet2DModel.from_pretrained(IMAGE_MODEL)
    for name, batch, timestep in [("cifar-one", 1, 999), ("cifar-three", 3, 250)]:
        write_case(folder / f"{name}.safetensors", cifar, batch, timestep)
        cases.append((name, IMAGE_MODEL))
    for name in SIBLINGS:
        unet = save_sibling(name, folder / name).unet
        write_case(folder / f"{name}.safetensors", unet, batch=3, timestep=400)
        cases.append((name, str(folder / name)))
    (folder / "cases.json").write_text(json.dumps(cases))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
