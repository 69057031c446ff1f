//! Each runtime's count of its starts. Every heartbeat rewrites them, so they are bare numbers.

use hushbeat_schemas::{LlmCounters, VisualGenSummary, Vocabulary};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct LlmStarts {
    llm_initialization_attempts: u32,
    llm_instances_created: u32,
    active_llm_instances: u32,
    max_concurrent_llm_instances: u32,
    llm_initialization_failures: u32,
}

impl LlmStarts {
    /// Whether any start was begun, and whether any succeeded.
    pub(super) fn tried_and_loaded(&self) -> (bool, bool) {
        (self.llm_initialization_attempts > 0, self.llm_instances_created > 0)
    }
}

impl From<&LlmCounters> for LlmStarts {
    fn from(counters: &LlmCounters) -> Self {
        Self {
            llm_initialization_attempts: counters.attempts,
            llm_instances_created: counters.created,
            active_llm_instances: counters.active,
            max_concurrent_llm_instances: counters.max_concurrent,
            llm_initialization_failures: counters.failures,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct VisualGenStarts {
    visual_gen_initialization_attempts: u32,
    visual_gen_instances_created: u32,
    active_visual_gen_instances: u32,
    visual_gen_initialization_failures: u32,
    peak_num_queued_requests: u32,
    peak_num_active_requests: u32,
    pub(super) failed_component: String,
}

impl VisualGenStarts {
    /// Whether any start was begun, and whether any succeeded.
    pub(super) fn tried_and_loaded(&self) -> (bool, bool) {
        (self.visual_gen_initialization_attempts > 0, self.visual_gen_instances_created > 0)
    }
}

impl From<&VisualGenSummary> for VisualGenStarts {
    fn from(summary: &VisualGenSummary) -> Self {
        Self {
            visual_gen_initialization_attempts: summary.attempts,
            visual_gen_instances_created: summary.created,
            active_visual_gen_instances: summary.active,
            visual_gen_initialization_failures: summary.failures,
            peak_num_queued_requests: summary.peak_queued,
            peak_num_active_requests: summary.peak_active,
            failed_component: summary.failed_component.label().to_owned(),
        }
    }
}
