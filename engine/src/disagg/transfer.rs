//! What a context server hands a generation server: a safetensors file of one tensor, the KV,
//! with the request in its metadata.

use std::collections::HashMap;

use candle_core::safetensors::Load;
use candle_core::{Device, Tensor};
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::api::ApiError;
use crate::llm::LanguageModel;
use crate::perf::Timings;

const TENSOR: &str = "kv";
const METADATA_KEY: &str = "hushbeat.transfer.v1";
/// Room for the largest request, with its JSON escaped once more.
const MAX_HEADER_BYTES: usize = 5 << 20;

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    /// The context server's name for the model. The generation server goes by the fingerprint.
    pub model: String,
    pub fingerprint: u64,
    /// The caller's parameters, with `prompt_token_ids` in place of any text.
    pub params: Map<String, Value>,
    pub stream: bool,
    pub cached_tokens: usize,
    pub timings: Timings,
}

pub(super) fn max_bytes(model: &LanguageModel) -> usize {
    let longest_prompt = model.executor.capacity().longest_prompt();
    model.kv_shape.bytes(longest_prompt).saturating_add(MAX_HEADER_BYTES)
}

pub(super) fn pack(header: &Header, kv: &Tensor) -> anyhow::Result<Vec<u8>> {
    let metadata = HashMap::from([(METADATA_KEY.to_owned(), serde_json::to_string(header)?)]);
    Ok(safetensors::serialize([(TENSOR, kv)], Some(metadata))?)
}

pub(super) fn header(transfer: &[u8]) -> Result<Header, ApiError> {
    let declared = transfer.first_chunk().map(|length| u64::from_le_bytes(*length));
    if declared.is_none_or(|length| length > MAX_HEADER_BYTES as u64) {
        return Err(malformed("its header is missing or too large"));
    }
    let (_, file) = SafeTensors::read_metadata(transfer).map_err(malformed)?;
    let json = file.metadata().as_ref().and_then(|metadata| metadata.get(METADATA_KEY));
    let json =
        json.ok_or_else(|| malformed("run the same version of the engine on every server"))?;
    serde_json::from_str(json).map_err(malformed)
}

/// The KV, if it is exactly that of `tokens` tokens of `model`.
pub(super) fn kv(
    transfer: &[u8],
    model: &LanguageModel,
    tokens: usize,
) -> Result<Tensor, ApiError> {
    let file = SafeTensors::deserialize(transfer).map_err(malformed)?;
    let view = file.tensor(TENSOR).map_err(malformed)?;
    let dims = model.kv_shape.exported_dims(tokens);
    if view.dtype() != Dtype::F32 || view.shape() != dims {
        return Err(malformed(format!("its KV must be f32 of shape {dims:?}")));
    }
    view.load(&Device::Cpu).map_err(malformed)
}

pub(super) fn malformed(cause: impl std::fmt::Display) -> ApiError {
    ApiError::bad_request(format!("the KV transfer is not usable: {cause}"))
}
