//! Whether this process may send, each reason why not, and how much it may share.

mod files;
pub(crate) mod spelling;

use std::env;
use std::path::PathBuf;

use hushbeat_schemas::Level;

pub(crate) use self::files::Choice;
pub use self::files::{save_level_for_all, turn_off_all, turn_on_all};
use crate::environment;
use crate::off::Off;

/// The opt-out that notices name and workers inherit.
pub(crate) const DISABLED_VARIABLE: &str = "HUSHBEAT_DISABLED";
pub(crate) const LEVEL_VARIABLE: &str = "HUSHBEAT_LEVEL";

const OPT_OUT_VARIABLES: [&str; 4] =
    [DISABLED_VARIABLE, "DO_NOT_TRACK", "TRTLLM_NO_USAGE_STATS", "TELEMETRY_DISABLED"];
const FORCE_VARIABLES: [&str; 2] = ["HUSHBEAT_FORCE", "TRTLLM_USAGE_FORCE_ENABLED"];
const CI_VARIABLES: [&str; 11] = [
    "CI",
    "GITHUB_ACTIONS",
    "JENKINS_URL",
    "GITLAB_CI",
    "BUILDKITE",
    "CIRCLECI",
    "TRAVIS",
    "TF_BUILD",
    "TEAMCITY_VERSION",
    "CODEBUILD_BUILD_ID",
    "PYTEST_CURRENT_TEST",
];
/// `RANK` is first because torchrun sets it inside a single task of MPI or Slurm.
const RANK_VARIABLES: [&str; 4] = ["RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"];
const WORLD_SIZE_VARIABLES: [&str; 5] =
    ["WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "PMIX_SIZE", "MV2_COMM_WORLD_SIZE"];

/// What the host has said about consent. The environment and the files are read anew each time.
#[derive(Clone, Debug, Default)]
pub(crate) struct Consent {
    product: String,
    pub(crate) needs_opt_in: bool,
    pub(crate) host_variables: Vec<String>,
    pub(crate) host_files: Vec<PathBuf>,
    /// `--telemetry` or `--no-telemetry`.
    pub(crate) flag: Option<bool>,
    pub(crate) config_file: Option<Off>,
    pub(crate) rank: Option<u32>,
    pub(crate) coordinates: bool,
    /// The most that the host shares.
    pub(crate) host_level: Level,
}

impl Consent {
    pub(crate) fn new(product: &str) -> Self {
        Self { product: product.to_owned(), ..Self::default() }
    }

    /// Every reason not to start sending.
    pub(crate) fn refusals(&self) -> Vec<Off> {
        let mut refusals = self.opt_outs();
        refusals.extend(continuous_integration());
        refusals.extend(self.rank_refusal());
        refusals
    }

    /// The reasons that somebody chose. Only these can stop a session that has started: a host
    /// often sets `WORLD_SIZE` and its kin later, for its workers.
    pub(crate) fn opt_outs(&self) -> Vec<Off> {
        let mut opt_outs = Vec::new();
        match self.flag {
            Some(true) => {}
            Some(false) => opt_outs.push(Off::Flag),
            None => opt_outs.extend(self.config_file.clone()),
        }
        opt_outs.extend(self.variable_opt_outs());
        opt_outs.extend(variable_level().is_none().then_some(Off::Level));
        opt_outs.extend(files::opt_outs(&self.files()));
        let opted_in = || self.flag == Some(true) || Choice::of_product(&self.product).opted_in();
        if self.needs_opt_in && !opted_in() {
            opt_outs.push(Off::NotOptedIn);
        }
        opt_outs
    }

    /// The lowest of the host's level, the variable's, and those that are saved.
    pub(crate) fn level(&self) -> Level {
        let saved = files::saved_level(&files::level_folders(&self.product));
        self.host_level.min(saved).min(variable_level().unwrap_or(Level::Inventory))
    }

    fn files(&self) -> Vec<PathBuf> {
        [files::opt_out_files(&self.product), self.host_files.clone()].concat()
    }

    pub(crate) fn watch(&self, may_read_environment: bool) -> ConsentWatch {
        match may_read_environment {
            true => ConsentWatch::Everything(self.clone()),
            false => ConsentWatch::Files {
                opt_outs: self.files(),
                level_folders: files::level_folders(&self.product),
            },
        }
    }

    fn variable_opt_outs(&self) -> impl Iterator<Item = Off> {
        OPT_OUT_VARIABLES
            .into_iter()
            .chain(self.host_variables.iter().map(String::as_str))
            .filter(|name| env::var_os(name).is_some_and(|value| spelling::opts_out(&value)))
            .map(|name| Off::Variable(name.to_owned()))
    }

    fn rank_refusal(&self) -> Option<Off> {
        let from_launcher = || {
            let mut ranks = RANK_VARIABLES.into_iter().filter_map(environment::text);
            ranks.next()?.parse().ok()
        };
        match self.rank.or(self.coordinates.then_some(0)).or_else(from_launcher) {
            Some(0) => None,
            Some(rank) => Some(Off::Rank(rank)),
            None => WORLD_SIZE_VARIABLES
                .into_iter()
                .find(|name| environment::text(name).is_some_and(|size| !is_alone(&size)))
                .map(Off::UnknownRank),
        }
    }
}

/// What the reporter's thread looks at before each report.
pub(crate) enum ConsentWatch {
    Everything(Consent),
    Files { opt_outs: Vec<PathBuf>, level_folders: Vec<PathBuf> },
}

impl ConsentWatch {
    pub(crate) fn first_opt_out(&self) -> Option<Off> {
        match self {
            Self::Everything(consent) => consent.opt_outs().into_iter().next(),
            Self::Files { opt_outs, .. } => files::opt_outs(opt_outs).next(),
        }
    }

    pub(crate) fn level(&self) -> Level {
        match self {
            Self::Everything(consent) => consent.level(),
            Self::Files { level_folders, .. } => files::saved_level(level_folders),
        }
    }
}

/// `None` if the variable names no level. Whoever set it may have meant to share less than any.
fn variable_level() -> Option<Level> {
    env::var_os(LEVEL_VARIABLE).map_or(Some(Level::Full), |value| spelling::level(&value))
}

fn is_alone(world_size: &str) -> bool {
    world_size.parse::<i64>().is_ok_and(|size| size <= 1)
}

fn continuous_integration() -> Option<Off> {
    let forced = |name| environment::text(name).as_deref() == Some("1");
    if FORCE_VARIABLES.into_iter().any(forced) {
        return None;
    }
    CI_VARIABLES
        .into_iter()
        .find(|name| env::var_os(name).is_some_and(|value| !value.is_empty()))
        .map(Off::ContinuousIntegration)
}
