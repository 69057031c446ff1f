//! Labels for what decides a test matrix: the accelerator, and the model's size.

use crate::{GpuName, Vocabulary};

vocabulary! {
    /// Who makes an accelerator.
    pub enum AcceleratorVendor {
        Unset = "",
        Nvidia = "nvidia" | "tesla" | "geforce" | "quadro",
        Amd = "amd" | "radeon" | "instinct",
        Intel = "intel" | "intel(r)" | "gaudi" | "habana",
        Google = "google" | "tpu",
        Aws = "aws" | "trainium" | "inferentia",
        Apple = "apple",
        Huawei = "huawei" | "ascend",
        Other = "other",
    }
    default Unset, fallback Other, spelling Open;

    /// The software through which a framework drives an accelerator.
    pub enum AcceleratorRuntime {
        Unset = "",
        Cuda = "cuda",
        Rocm = "rocm" | "hip",
        Xpu = "xpu",
        Tpu = "tpu",
        Neuron = "neuron",
        Metal = "metal" | "mps",
        Other = "other",
    }
    default Unset, fallback Other, spelling Open;

    /// A model's parameters, in billions. The edges lie between the usual sizes.
    pub enum ModelSize {
        Unset = "",
        Le1B = "le_1b",
        Le5B = "le_5b",
        Le10B = "le_10b",
        Le20B = "le_20b",
        Le40B = "le_40b",
        Le100B = "le_100b",
        Le300B = "le_300b",
        Gt300B = "gt_300b",
    }
    default Unset, fallback Unset, spelling Exact;
}

impl AcceleratorVendor {
    /// The vendor that a GPU's name starts with, or else the one that a runtime is for.
    pub fn of(name: &GpuName, runtime: AcceleratorRuntime) -> Self {
        let first_word = name.as_str().split([' ', '-']).next().and_then(Self::from_spelling);
        let named = first_word.filter(|vendor| ![Self::Unset, Self::Other].contains(vendor));
        named.unwrap_or(match runtime {
            AcceleratorRuntime::Cuda => Self::Nvidia,
            AcceleratorRuntime::Rocm => Self::Amd,
            AcceleratorRuntime::Xpu => Self::Intel,
            AcceleratorRuntime::Tpu => Self::Google,
            AcceleratorRuntime::Neuron => Self::Aws,
            AcceleratorRuntime::Metal => Self::Apple,
            AcceleratorRuntime::Unset | AcceleratorRuntime::Other => Self::Unset,
        })
    }
}

impl ModelSize {
    /// The bucket of a model with this many parameters. Zero is unknown.
    pub fn of(parameters: u64) -> Self {
        const EDGES_IN_BILLIONS: [u64; 8] = [0, 1, 5, 10, 20, 40, 100, 300];
        Self::ALL[EDGES_IN_BILLIONS.partition_point(|edge| edge * 1_000_000_000 < parameters)]
    }
}
