//! A model's `config.json`, or the head of its GGUF file, if it is on this disk.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;

use crate::options::Options;

/// Far above any engine's config file, and any model's but a classifier's with its labels.
const LARGEST_FILE: u64 = 1 << 20;

pub(crate) struct Model {
    pub(crate) architecture: Option<String>,
    pub(crate) dtype: Option<String>,
    /// `none` if the weights are not quantized.
    pub(crate) quantization: Option<String>,
    /// Of all the weights together.
    pub(crate) bytes: Option<u64>,
}

impl Model {
    /// Looks for the option `model` as a file or a folder, and then in the Hugging Face cache.
    pub(crate) fn find(options: &Options) -> Option<Self> {
        let name = options.text("model")?;
        if Path::new(&name).is_file() {
            let architecture = Some(gguf_architecture(Path::new(&name))?);
            return Some(Self { architecture, dtype: None, quantization: None, bytes: None });
        }
        let folder = Some(PathBuf::from(&name)).filter(|folder| folder.is_dir());
        let folder = folder.or_else(|| cached_snapshot(&name, options))?;
        let config = read_json(&folder.join("config.json"))?;
        let text = |config: &Value, pointer| Some(config.pointer(pointer)?.as_str()?.to_owned());

        // NVIDIA's ModelOpt describes its quantization in a file of its own.
        let modelopt = read_json(&folder.join("hf_quant_config.json"));
        let quantization = match (modelopt, &config["quantization_config"]) {
            (Some(modelopt), _) => text(&modelopt, "/quantization/quant_algo"),
            (None, Value::Null) => Some("none".to_owned()),
            (None, stated) => text(stated, "/quant_method"),
        };
        Some(Self {
            architecture: text(&config, "/architectures/0"),
            dtype: text(&config, "/dtype").or_else(|| text(&config, "/torch_dtype")),
            quantization,
            bytes: weight_bytes(&folder),
        })
    }
}

fn weight_bytes(folder: &Path) -> Option<u64> {
    match read_json(&folder.join("model.safetensors.index.json")) {
        Some(index) => index["metadata"]["total_size"].as_u64(),
        None => Some(fs::metadata(folder.join("model.safetensors")).ok()?.len()),
    }
}

/// GGUF's writers put `general.architecture` first, so the rest of the header is not parsed.
fn gguf_architecture(file: &Path) -> Option<String> {
    // The key, and then the number that marks a string.
    const KEY: &[u8] = b"general.architecture\x08\0\0\0";
    // The version, the counts of tensors and of keys, and the length of the first key.
    const NUMBERS: usize = 4 + 8 + 8 + 8;
    let mut head = [0; 128];
    fs::File::open(file).ok()?.read_exact(&mut head).ok()?;
    let value = head.strip_prefix(b"GGUF")?[NUMBERS..].strip_prefix(KEY)?;
    let (length, name) = value.split_first_chunk()?;
    let name = name.get(..u64::from_le_bytes(*length).try_into().ok()?)?;
    String::from_utf8(name.to_vec()).ok()
}

fn cached_snapshot(model_id: &str, options: &Options) -> Option<PathBuf> {
    let cache = options.text("hub_cache").map(PathBuf::from).or_else(hub_cache)?;
    let repository = cache.join(format!("models--{}", model_id.replace('/', "--")));
    let revision = options.text("revision").unwrap_or("main".to_owned());
    let commit = read_small_file(&repository.join("refs").join(&revision));
    let commit = commit.and_then(|commit| String::from_utf8(commit).ok()).unwrap_or(revision);
    Some(repository.join("snapshots").join(commit.trim()))
}

fn hub_cache() -> Option<PathBuf> {
    let folder = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    (folder("HF_HUB_CACHE").or_else(|| folder("HUGGINGFACE_HUB_CACHE")))
        .or_else(|| Some(folder("HF_HOME")?.join("hub")))
        .or_else(|| Some(folder("XDG_CACHE_HOME")?.join("huggingface/hub")))
        .or_else(|| Some(env::home_dir()?.join(".cache/huggingface/hub")))
}

fn read_json(path: &Path) -> Option<Value> {
    serde_json::from_slice(&read_small_file(path)?).ok()
}

/// Only a regular file: what is read from a pipe, such as `<(…)`, would be lost to the engine.
pub(crate) fn read_small_file(path: &Path) -> Option<Vec<u8>> {
    fs::metadata(path).ok().filter(|file| file.is_file() && file.len() <= LARGEST_FILE)?;
    fs::read(path).ok()
}
