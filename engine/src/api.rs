//! What every route shares: OpenAI's error object, request parameters and the list of models.

mod body;
mod decoders;
mod error;
mod form;
mod models;
mod params;

use std::time::{SystemTime, UNIX_EPOCH};

pub(crate) use body::read_body;
pub(crate) use decoders::Decoders;
pub(crate) use error::ApiError;
pub(crate) use form::{Form, UploadLimit};
pub(crate) use models::{ModelCard, Models, listed_model, model_routes};
pub(crate) use params::{Params, in_plain_words};

/// Seconds since 1970, for the `created` field of a reply.
pub(crate) fn unix_time() -> u64 {
    let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH);
    since_epoch.map_or(0, |elapsed| elapsed.as_secs())
}
