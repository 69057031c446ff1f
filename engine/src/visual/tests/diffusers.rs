//! The UNet's raw output against diffusers', on the cases of `tests/python/unet_reference.py`.

use std::path::PathBuf;
use std::{env, fs};

use candle_core::{Device, Result, Tensor};

use crate::source::ModelSource;
use crate::visual::Checkpoint;
use crate::visual::ddpm::Ddpm;
use crate::visual::noise::Noise;

/// The largest difference in any value. The outputs are of order 1.
const TOLERANCE: f32 = 1e-4;

fn largest_difference(ours: &Tensor, channels_first: &Tensor) -> Result<f32> {
    (ours.permute((2, 0, 1))? - channels_first)?.abs()?.max_all()?.to_scalar()
}

#[test]
#[ignore = "needs Python with diffusers: run tests/suites/diffusers"]
fn noise_and_unet_match_diffusers() -> anyhow::Result<()> {
    let folder = PathBuf::from(env::var("HUSHBEAT_TEST_UNET_CASES")?);
    let cases: Vec<(String, String)> =
        serde_json::from_slice(&fs::read(folder.join("cases.json"))?)?;
    assert!(cases.len() > 1);
    for (name, model) in cases {
        let (source, _) = ModelSource::identify(&[model])?.remove(0);
        let pipeline = Checkpoint::read(&source)
            .and_then(|checkpoint| Ddpm::load(&source, checkpoint))
            .map_err(|error| error.cause)?;
        let file = folder.join(format!("{name}.safetensors"));
        let expected = candle_core::safetensors::load(file, &Device::Cpu)?;
        let timestep = expected["timestep"].to_scalar::<i64>()? as usize;
        let (batch, channels, height, width) = expected["noise"].dims4()?;
        for seed in 0..batch {
            let noise = Noise::new(seed as u64).image((height, width, channels))?;
            let output = pipeline.unet.forward(&noise, timestep)?;
            for (what, ours) in [("noise", noise), ("output", output)] {
                let difference = largest_difference(&ours, &expected[what].get(seed)?)?;
                println!("{name}, item {seed}: {what} differs by {difference:.1e}");
                assert!(difference < TOLERANCE, "{name}, item {seed}: {what}");
            }
        }
    }
    Ok(())
}
