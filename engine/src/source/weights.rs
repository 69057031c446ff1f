//! Loads safetensors weights, from one file or from shards.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result};
use candle_core::{DType, Device};
use candle_nn::VarBuilder;
use serde::Deserialize;

use super::ModelSource;

#[derive(Deserialize)]
struct ShardIndex {
    weight_map: HashMap<String, String>,
}

impl ModelSource {
    /// The tensors of `file`, or of the shards that `file.index.json` lists, as f32 on the CPU.
    pub(crate) fn weights(&self, file: &str) -> Result<VarBuilder<'static>> {
        let mut tensors = HashMap::new();
        for shard in self.shards(file)? {
            let loaded = candle_core::safetensors::load(self.file(&shard)?, &Device::Cpu)
                .with_context(|| format!("{shard} is damaged; fetch it again"))?;
            tensors.extend(loaded);
        }
        Ok(VarBuilder::from_tensors(tensors, DType::F32, &Device::Cpu))
    }

    fn shards(&self, file: &str) -> Result<BTreeSet<String>> {
        if self.find(file)?.is_some() {
            return Ok([file.to_owned()].into());
        }
        let index: ShardIndex =
            self.find_json(&format!("{file}.index.json"))?.with_context(|| self.missing(file))?;
        let folder = &file[..file.rfind('/').map_or(0, |slash| slash + 1)];
        let shards = index.weight_map.values();
        Ok(shards.map(|shard| format!("{folder}{shard}")).collect())
    }
}
