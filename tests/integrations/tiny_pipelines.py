"""Real diffusers pipelines, made of parts with few and random weights."""

import diffusers
import torch


def quiet(pipeline):
    pipeline.set_progress_bar_config(disable=True)
    return pipeline


def text_to_image(kind=diffusers.StableDiffusionPipeline):
    """Takes `prompt_embeds` of shape (batch, tokens, 8), and by default makes 16 by 16 pixels."""
    torch.manual_seed(0)
    small = {"block_out_channels": (8, 8), "norm_num_groups": 4, "layers_per_block": 1}
    unet = diffusers.UNet2DConditionModel(
        sample_size=8,
        down_block_types=("DownBlock2D", "CrossAttnDownBlock2D"),
        up_block_types=("CrossAttnUpBlock2D", "UpBlock2D"),
        cross_attention_dim=8,
        attention_head_dim=2,
        **small,
    )
    vae = diffusers.AutoencoderKL(
        down_block_types=("DownEncoderBlock2D",) * 2,
        up_block_types=("UpDecoderBlock2D",) * 2,
        mid_block_add_attention=False,
        **small,
    )
    scheduler = diffusers.DDIMScheduler(steps_offset=1, clip_sample=False)
    absent = dict.fromkeys(["text_encoder", "tokenizer", "safety_checker", "feature_extractor"])
    return quiet(
        kind(unet=unet, vae=vae, scheduler=scheduler, requires_safety_checker=False, **absent)
    )


def text_to_video():
    """Takes `prompt_embeds` of shape (batch, tokens, 8)."""
    torch.manual_seed(0)
    transformer = diffusers.WanTransformer3DModel(
        num_attention_heads=2,
        attention_head_dim=12,
        text_dim=8,
        freq_dim=16,
        ffn_dim=16,
        num_layers=2,
        rope_max_seq_len=64,
    )
    vae = diffusers.AutoencoderKLWan(base_dim=3, dim_mult=[1, 1, 1, 1], num_res_blocks=1)
    scheduler = diffusers.FlowMatchEulerDiscreteScheduler()
    return quiet(
        diffusers.WanPipeline(
            transformer=transformer, vae=vae, scheduler=scheduler, text_encoder=None, tokenizer=None
        )
    )


def prompts(batch=1):
    """Arguments that make a call repeatable."""
    generator = torch.Generator().manual_seed(1)
    embeds = torch.randn(batch, 4, 8, generator=generator)
    return {"prompt_embeds": embeds, "guidance_scale": 1.0, "generator": generator}
