//! Resolves a request's parameters into a task, refusing whatever is past a limit.

use std::num::NonZeroUsize;

use serde_json::{Map, Value, json};

use super::encode::FRAMES_PER_SECOND;
use super::pipeline::{Output, Profile, Size, Task};
use super::upload::Upload;
use crate::api::{ApiError, Form, Params};
use crate::config::VisualGenConfig;

const DEFAULT_FRAMES: usize = 8;

/// Keeps an image's layout and colours, and redraws its details.
const DEFAULT_STRENGTH: f64 = 0.5;

/// The ways to ask for work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    Images,
    Edits,
    VideoJob,
    Video,
}

/// A request that is within the limits. Its task has no reference until `upload` is decoded.
pub(super) struct Resolved {
    pub task: Task,
    pub upload: Option<Upload>,
    pub extra: Params,
}

pub(super) fn resolve(
    route: Route,
    mut form: Form,
    profile: &Profile,
    config: &VisualGenConfig,
) -> Result<Resolved, ApiError> {
    let params = &mut form.params;
    // No pipeline is conditioned on text, so only the prompt's type is checked.
    params.optional::<String>("prompt")?;
    let task = Task {
        size: size(params, profile, config)?,
        steps: steps(params, profile, config)?,
        // Any JSON parser can carry a seed of 32 bits, and the noise reads no more.
        seed: params.optional("seed")?.unwrap_or_else(|| rand::random::<u32>().into()),
        output: match route {
            Route::Images | Route::Edits => images(params, config)?,
            Route::VideoJob | Route::Video => clip(params, config)?,
        },
        reference: None,
    };
    let extra = Params(params.optional::<Map<_, _>>("extra_params")?.unwrap_or_default());
    Ok(Resolved { task, upload: upload(route, &mut form)?, extra })
}

fn size(
    params: &mut Params,
    profile: &Profile,
    config: &VisualGenConfig,
) -> Result<Size, ApiError> {
    let own = profile.size;
    let text = params.optional::<String>("size")?.map(|text| text.to_lowercase());
    let Some(text) = text.filter(|text| text != "auto") else {
        return Ok(own);
    };
    let side = |side: &str| side.trim().parse::<u32>().ok();
    let sides =
        text.split_once(['x', '×']).and_then(|(width, height)| side(width).zip(side(height)));
    let Some((width, height)) = sides else {
        return Err(ApiError::invalid("size", format!("must be WIDTHxHEIGHT, such as {own}")));
    };
    let size = Size { width, height };
    if size != own && width.max(height) as usize > config.max_size.get() {
        let limit = format!("over {} pixels (visual_gen.max_size)", config.max_size);
        return Err(ApiError::invalid(
            "size",
            format!("has a side {limit}; this model's own is {own}"),
        ));
    }
    let multiple = profile.size_multiple;
    if [width, height].iter().any(|&side| side == 0 || !side.is_multiple_of(multiple)) {
        let rule = format!("must have sides that are multiples of {multiple}, such as {own}");
        return Err(ApiError::invalid("size", rule));
    }
    Ok(size)
}

fn steps(
    params: &mut Params,
    profile: &Profile,
    config: &VisualGenConfig,
) -> Result<usize, ApiError> {
    let name = "num_inference_steps";
    match count(params, name, config.max_steps, "max_steps")? {
        Some(steps) if steps > profile.max_steps => {
            let rule = format!("must be at most {}, the model's own limit", profile.max_steps);
            Err(ApiError::invalid(name, rule))
        }
        Some(steps) => Ok(steps),
        None => Ok(profile.steps.min(profile.max_steps).min(config.max_steps.get())),
    }
}

fn images(params: &mut Params, config: &VisualGenConfig) -> Result<Output, ApiError> {
    params.only("response_format", "b64_json".to_owned())?;
    params.only("output_format", "png".to_owned())?;
    params.only("stream", false)?;
    params.unsupported("background", &[json!("auto"), json!("opaque")])?;
    params.unsupported("frame_count", &[json!(1)])?;
    for name in ["svg", "previous_request_id", "encrypted_edit_state"] {
        params.unsupported(name, &[])?;
    }
    let images = count(params, "n", config.max_batch_size, "max_batch_size")?;
    Ok(Output::Images(images.unwrap_or(1)))
}

fn clip(params: &mut Params, config: &VisualGenConfig) -> Result<Output, ApiError> {
    params.only("n", 1u32)?;
    let most = config.max_frames;
    let frames = match count(params, "num_frames", most, "max_frames")? {
        Some(frames) => Some(frames),
        None => frames_in_seconds(params, most)?,
    };
    Ok(Output::Clip(frames.unwrap_or(DEFAULT_FRAMES.min(most.get()))))
}

/// OpenAI gives a clip's length in `seconds`, and as a string.
fn frames_in_seconds(params: &mut Params, most: NonZeroUsize) -> Result<Option<usize>, ApiError> {
    let Some(value) = params.optional::<Value>("seconds")? else {
        return Ok(None);
    };
    let seconds = value.as_f64().or_else(|| value.as_str()?.parse().ok());
    let rate = f64::from(FRAMES_PER_SECOND);
    match seconds.map(|seconds| (seconds * rate).round() as usize) {
        Some(frames) if (1..=most.get()).contains(&frames) => Ok(Some(frames)),
        _ => {
            let (shortest, longest) = (1.0 / rate, most.get() as f64 / rate);
            let rule = format!("must be from {shortest} to {longest} (visual_gen.max_frames)");
            Err(ApiError::invalid("seconds", rule))
        }
    }
}

fn upload(route: Route, form: &mut Form) -> Result<Option<Upload>, ApiError> {
    let strength = form.params.within("strength", 0.0..=1.0)?.unwrap_or(DEFAULT_STRENGTH);
    if form.file("markup")?.is_some() {
        return Err(ApiError::invalid("markup", "is not supported by this engine; send a `mask`"));
    }
    let (param, image, mask) = match route {
        Route::Images => return Ok(None),
        Route::Edits => ("image", Some(form.required_file("image")?), form.file("mask")?),
        Route::VideoJob | Route::Video => match form.file("input_reference")? {
            Some(image) => ("input_reference", Some(image), None),
            None => ("image", form.file("image")?, None),
        },
    };
    Ok(image.map(|image| Upload { param, image, mask, strength }))
}

/// A number from 1 to `most`, the value of `setting`.
fn count(
    params: &mut Params,
    name: &str,
    most: NonZeroUsize,
    setting: &str,
) -> Result<Option<usize>, ApiError> {
    match params.optional::<usize>(name)? {
        Some(count) if count == 0 || count > most.get() => {
            let rule = format!("must be from 1 to {most} (visual_gen.{setting}), not {count}");
            Err(ApiError::invalid(name, rule))
        }
        count => Ok(count),
    }
}
