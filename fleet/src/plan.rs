//! Decides each session's life: what it runs, on what, when, and how it ends.

use hushbeat_schemas::{
    DeploymentId, DisaggRole, IngressPoint, LifecyclePhase, Origin, SessionId, TerminationKind,
};

use super::DAY_SEC;
use super::catalog::{
    GPUS, Gpu, MODELS, Model, REFERENCE_ENGINE, REGRESSED_GPU, REGRESSED_VERSION, REGRESSION,
    RELEASES, Release,
};
use super::dice::Dice;

pub(super) const HEARTBEAT_SEC: i64 = 600;
const DAYS: i64 = 90;
/// Longer than the collector's three intervals, with room for a slow import.
const SURELY_SILENT_SEC: i64 = 2 * 3600;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fate {
    Live,
    Silent,
    Exited(TerminationKind),
    FailedToStart(LifecyclePhase),
}

#[derive(Clone)]
pub(super) struct Session {
    pub(super) id: SessionId,
    pub(super) origin: Origin,
    pub(super) release: &'static Release,
    pub(super) model: &'static Model,
    pub(super) gpu: Option<&'static Gpu>,
    pub(super) gpu_count: u32,
    /// Unix seconds of its first report and of its last.
    pub(super) first_sec: i64,
    pub(super) last_sec: i64,
    pub(super) fate: Fate,
    pub(super) requests_per_sec: f64,
}

impl Session {
    pub(super) fn is_visual(&self) -> bool {
        self.model.pipeline.is_some()
    }

    pub(super) fn is_coordinator(&self) -> bool {
        self.origin.disagg_role == DisaggRole::Coordinator
    }

    /// Whether its reports say what it runs, and on what.
    pub(super) fn describes_itself(&self) -> bool {
        match self.fate {
            Fate::FailedToStart(LifecyclePhase::CliParsing) => false,
            Fate::FailedToStart(_) => self.release.sends_usage || !self.is_visual(),
            _ => !self.is_coordinator(),
        }
    }

    /// The model's time for a token or for denoising on this hardware, before any regression.
    pub(super) fn work_sec(&self) -> f64 {
        self.model.work_sec * self.gpu.map_or(6.0, |gpu| gpu.slowness)
    }

    pub(super) fn regression(&self) -> f64 {
        let on_gpu = self.gpu.is_some_and(|gpu| gpu.name == REGRESSED_GPU);
        if on_gpu && self.release.version == REGRESSED_VERSION { REGRESSION } else { 1.0 }
    }
}

/// The sessions of one deployment: at least one, and at most `room`.
pub(super) fn deployment(dice: &mut Dice, end_sec: i64, room: u64) -> Vec<Session> {
    use DisaggRole::{Context, Coordinator, Generation};
    const ROLES: [DisaggRole; 7] =
        [Coordinator, Context, Generation, Generation, Context, Generation, Generation];

    let alone = session(dice, end_sec);
    let size = dice.pick(&[(3, 3.0), (4, 2.0), (7, 1.0)]);
    let can_split = !alone.is_visual()
        && alone.gpu.is_some()
        && alone.release.sends_usage
        && !matches!(alone.fate, Fate::FailedToStart(_));
    if !(can_split && size <= room && dice.chance(0.04)) {
        return vec![alone];
    }
    let deployment_id = DeploymentId::new(&SessionId::from_bytes(dice.uuid()).to_string());
    let member = |&disagg_role| Session {
        id: SessionId::from_bytes(dice.uuid()),
        origin: Origin {
            ingress_point: IngressPoint::Disaggregated,
            disagg_role,
            deployment_id: deployment_id.clone(),
        },
        ..alone.clone()
    };
    ROLES[..size as usize].iter().map(member).collect()
}

fn session(dice: &mut Dice, end_sec: i64) -> Session {
    let dawn_sec = (end_sec.div_euclid(DAY_SEC) + 1 - DAYS) * DAY_SEC;
    // The fleet grows: a late start is likelier than an early one.
    let progress = dice.between(0.0, 1.0).powf(0.8);
    let first_sec = dawn_sec + ((end_sec - dawn_sec) as f64 * progress) as i64;

    let (release, model, gpu) = if dice.chance(0.03) {
        (&REFERENCE_ENGINE, &MODELS[0], None)
    } else {
        let release = release(dice, progress * DAYS as f64);
        let mix: [_; 6] = std::array::from_fn(|at| (&GPUS[at], release.gpu_mix[at]));
        (release, dice.pick_by(&MODELS, |model| model.popularity), Some(dice.pick(&mix)))
    };
    let gpu_count = model.fewest_gpus * dice.pick(&[(1, 6.0), (2, 2.5), (4, 1.5)]);

    let (shortest, longest) = dice.pick(&[
        ((40.0, 3e3), 33.0),
        ((3e3, 8e4), 35.0),
        ((8e4, 6e5), 24.0),
        ((6e5, 3e6), 8.0),
    ]);
    let life_sec = dice.scaled(shortest, longest) as i64;
    let (fate, last_sec) = fate(dice, first_sec, first_sec + life_sec, end_sec);

    let library = if model.pipeline.is_some() {
        IngressPoint::VisualGenClass
    } else {
        IngressPoint::LlmClass
    };
    let bench = if life_sec < 3600 { 30.0 } else { 0.0 };
    let ingress_point = dice.pick(&[
        (IngressPoint::CliServe, 70.0),
        (library, 20.0),
        (IngressPoint::CliBench, bench),
    ]);
    let capacity_per_sec = if model.pipeline.is_some() { 1.0 / model.work_sec } else { 0.6 };
    Session {
        id: SessionId::from_bytes(dice.uuid()),
        origin: Origin { ingress_point, ..Origin::default() },
        release,
        model,
        gpu,
        gpu_count: if gpu.is_some() { gpu_count.min(16) } else { 0 },
        first_sec,
        last_sec,
        fate,
        requests_per_sec: capacity_per_sec * dice.scaled(0.03, 0.4),
    }
}

/// A release wins most new sessions within a month, and never all of them.
fn release(dice: &mut Dice, day: f64) -> &'static Release {
    let adopted = |release: &Release| 0.85 * (1.0 - (-(day - release.day) / 12.0).exp());
    let oldest = &RELEASES[RELEASES.len() - 1];
    RELEASES.iter().find(|release| dice.chance(adopted(release))).unwrap_or(oldest)
}

/// How it ends, and when it last reports.
fn fate(dice: &mut Dice, first_sec: i64, stop_sec: i64, end_sec: i64) -> (Fate, i64) {
    use LifecyclePhase::{CliParsing, ConfigValidation, ModelInitialization};
    use TerminationKind::{Clean, Exception, Signal, Unknown, WorkerFailure};

    if dice.chance(0.06) {
        let phase =
            dice.pick(&[(CliParsing, 1.0), (ConfigValidation, 3.0), (ModelInitialization, 6.0)]);
        (Fate::FailedToStart(phase), first_sec)
    } else if stop_sec >= end_sec {
        (Fate::Live, end_sec - (end_sec - first_sec) % HEARTBEAT_SEC)
    } else if stop_sec < end_sec - SURELY_SILENT_SEC && dice.chance(0.11) {
        (Fate::Silent, stop_sec - (stop_sec - first_sec) % HEARTBEAT_SEC)
    } else {
        let kinds =
            [(Clean, 56.0), (Signal, 33.0), (Exception, 4.0), (WorkerFailure, 2.5), (Unknown, 4.5)];
        (Fate::Exited(dice.pick(&kinds)), stop_sec)
    }
}
