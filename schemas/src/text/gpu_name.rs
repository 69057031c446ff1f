//! GPU names, judged a word at a time so that a new card shows without a new release.

use std::sync::LazyLock;

use regex_lite::Regex;

shaped_text! {
    /// A GPU's name, if each word of it is a known vendor or product word or a short model number.
    pub struct GpuName, at most LONG_TEXT_CHARS, cut by public_name;
}

const KNOWN_WORDS: &[&str] = &[
    "nvidia",
    "tesla",
    "quadro",
    "geforce",
    "titan",
    "grid",
    "jetson",
    "rtx",
    "gtx",
    "gt",
    "ti",
    "super",
    "ada",
    "ampere",
    "hopper",
    "blackwell",
    "rubin",
    "orin",
    "thor",
    "xavier",
    "agx",
    "nano",
    "nx",
    "dgx",
    "hgx",
    "spark",
    "nvl",
    "sxm",
    "pcie",
    "hbm",
    "mig",
    "me",
    "cmp",
    "ws",
    "sff",
    "ac",
    "lc",
    "active",
    "passive",
    "tegra",
    "(nvgpu)",
    "amd",
    "radeon",
    "radeon(tm)",
    "dual",
    "slot",
    "instinct",
    "rx",
    "xt",
    "xtx",
    "gre",
    "oam",
    "vf",
    "hf",
    "vega",
    "ai",
    "intel",
    "intel(r)",
    "arc",
    "arc(tm)",
    "iris",
    "iris(r)",
    "xe",
    "flex",
    "gaudi",
    "hl",
    "habana",
    "apple",
    "google",
    "tpu",
    "aws",
    "trainium",
    "inferentia",
    "huawei",
    "ascend",
    "gpu",
    "graphics",
    "device",
    "data",
    "center",
    "server",
    "workstation",
    "laptop",
    "mobile",
    "embedded",
    "edition",
    "generation",
    "design",
    "series",
    "with",
    "pro",
    "max",
    "ultra",
    "lite",
    "d",
    "q",
    "v",
    "x",
    "xp",
];

/// `H100`, `80GB`, `HBM3e`, `MI300X` or `910B2`, or a TPU's `v5e`.
static MODEL_NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    super::pattern(r"^(?:[A-Z]{0,4}\d{1,5}(?:[A-Z]{1,3}\d?|[a-z]|Ti)?|v\d[a-z]?)$")
});

/// A MIG slice, as `1g.10gb`, `1c.3g.20gb` or `1g.5gb+me`; or a family with its generation joined
/// on, as `Trainium2`. Only these families, since `server17` would be a host's name.
static COMPOUND: LazyLock<Regex> = LazyLock::new(|| {
    super::pattern(concat!(
        r"^(?:(?:\dc\.)?\dg\.\d{1,3}gb(?:\+(?:me|me\.all|gfx))?",
        r"|(?i:trainium|inferentia|gaudi)\d|Ascend\d{3}(?:[A-Z]\d?)?)$",
    ))
});

/// The longest real names have ten parts.
const MAX_PARTS: usize = 12;
const MAX_MODEL_NUMBER_CHARS: usize = 8;
/// More could spell an address or a telephone number.
const MAX_BARE_NUMBERS: usize = 2;
/// Within the schema's limit, whatever the parts are.
const MAX_CHARS: usize = 96;

fn public_name(text: &str) -> Option<String> {
    let name = text.split_ascii_whitespace().collect::<Vec<_>>().join(" ");
    // One device id may stand for two models, as in `MI250X/MI250`.
    let models = name.replace(" / ", "/");
    let parts = || models.split([' ', '-', '/']);
    let has_only_models_by_slashes = models
        .split(' ')
        .filter(|word| word.contains('/'))
        .all(|word| word.split('/').all(is_model_number));
    let is_bare_number = |part: &&str| part.bytes().all(|byte| byte.is_ascii_digit());
    let is_public = name.len() <= MAX_CHARS
        && parts().count() <= MAX_PARTS
        && parts().filter(is_bare_number).count() <= MAX_BARE_NUMBERS
        && has_only_models_by_slashes
        && parts().all(is_public_part);
    is_public.then_some(name)
}

fn is_public_part(part: &str) -> bool {
    KNOWN_WORDS.iter().any(|word| word.eq_ignore_ascii_case(part))
        || is_model_number(part)
        || COMPOUND.is_match(part)
}

fn is_model_number(part: &str) -> bool {
    part.len() <= MAX_MODEL_NUMBER_CHARS && MODEL_NUMBER.is_match(part)
}
