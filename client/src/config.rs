//! What a host says about itself before a session starts.

use std::ffi::OsStr;
use std::net::IpAddr;
use std::path::{self, PathBuf};
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use hushbeat_schemas::{
    Backend, Component, CudaVersion, DisaggRole, IngressPoint, Level, Manifest, Origin, Version,
};
use serde_json::Value;

use crate::consent::{Choice, Consent, ConsentWatch, spelling};
use crate::destination::{self, Destination};
use crate::environment::{self, is_coordinator};
use crate::observation::Observation;
use crate::off::Off;
use crate::status::Status;

const DEFAULT_INTERVAL: Duration = Duration::from_secs(600);

/// Finds a host name's addresses. See [`Config::foreign_environment`].
pub type Lookup = fn(String) -> Pin<Box<dyn Future<Output = io::Result<Vec<IpAddr>>> + Send>>;

/// A host's product, its defaults, and what its operator chose.
///
/// Building one cannot fail. A mistake, such as a manifest that does not parse, turns
/// telemetry off, and [`status`](Self::status) names it.
#[derive(Clone)]
#[must_use]
pub struct Config {
    pub(crate) manifest: Result<Arc<Manifest>, String>,
    pub(crate) version: Version,
    pub(crate) consent: Consent,
    pub(crate) privacy_url: Option<String>,
    pub(crate) component: Option<Component>,
    pub(crate) cuda_version: Option<CudaVersion>,
    pub(crate) python_version: Version,
    pub(crate) backend: Backend,
    pub(crate) prints_notice: bool,
    /// Set if the client's own threads must not read the environment.
    pub(crate) foreign_lookup: Option<Lookup>,
    /// Set if the session describes another process.
    pub(crate) observation: Option<Arc<Observation>>,
    endpoint: Option<String>,
    token: Option<String>,
    interval: Duration,
    origin: Origin,
}

impl Config {
    /// Describes a product by its committed manifest, as JSON, and its version.
    ///
    /// Only the version's public part is sent: `1.4.0rc0` of `1.4.0rc0+acme`.
    pub fn new(manifest_json: &str, version: &str) -> Self {
        let manifest = Manifest::from_json(manifest_json);
        let product = manifest.as_ref().map_or("", |manifest| manifest.name.as_str());
        Self {
            consent: Consent::new(product),
            manifest: manifest.map(Arc::new).map_err(|error| error.to_string()),
            version: Version::new(version),
            privacy_url: None,
            component: None,
            cuda_version: None,
            python_version: Version::default(),
            backend: Backend::Unset,
            prints_notice: true,
            foreign_lookup: None,
            observation: None,
            endpoint: None,
            token: None,
            interval: DEFAULT_INTERVAL,
            origin: Origin::default(),
        }
    }

    /// Sets the collector's base URL, which `HUSHBEAT_ENDPOINT` replaces.
    ///
    /// With neither, nothing is sent.
    pub fn endpoint(mut self, base_url: &str) -> Self {
        self.endpoint = Some(base_url.to_owned());
        self
    }

    /// Sets the ingest token for the host's own [`endpoint`](Self::endpoint).
    ///
    /// It never goes to `HUSHBEAT_ENDPOINT`.
    pub fn token(mut self, token: &str) -> Self {
        self.token = Some(token.to_owned());
        self
    }

    /// Sets the time between heartbeats, 600 s by default, which `HUSHBEAT_INTERVAL` replaces.
    pub fn interval(mut self, interval: Duration) -> Self {
        if !interval.is_zero() {
            self.interval = interval.min(Duration::from_secs(u32::MAX.into()));
        }
        self
    }

    /// Keeps telemetry off until the operator passes `--telemetry` or runs
    /// [`turn_on`](Self::turn_on).
    pub fn opt_in(mut self) -> Self {
        self.consent.needs_opt_in = true;
        self
    }

    /// Sets the most that is shared, [`Level::Full`] by default. The operator's `HUSHBEAT_LEVEL`,
    /// or a [saved level](Self::save_level), can only lower it.
    pub fn level(mut self, level: Level) -> Self {
        self.consent.host_level = level;
        self
    }

    /// Adds an environment variable of the host's own that opts out, as `DO_NOT_TRACK` does.
    pub fn opt_out_variable(mut self, name: &str) -> Self {
        self.consent.host_variables.push(name.to_owned());
        self
    }

    /// Adds a file of the host's own that opts out by existing, as `do_not_track` does.
    pub fn opt_out_file(mut self, file: impl Into<PathBuf>) -> Self {
        let file = file.into();
        // The host may change its working folder later.
        self.consent.host_files.push(path::absolute(&file).unwrap_or(file));
        self
    }

    /// Keeps the line at start off standard error. The host must then put
    /// [`Session::notice`](crate::Session::notice) in its own log.
    pub fn host_logs_notice(mut self) -> Self {
        self.prints_notice = false;
        self
    }

    /// Sets the page that the line at start points operators to.
    pub fn privacy_url(mut self, url: &str) -> Self {
        self.privacy_url = Some(url.to_owned());
        self
    }

    /// Reads `--telemetry` and `--no-telemetry` from the raw command line; the last one wins.
    ///
    /// Call it before the argument parser, so that an opt-out holds beside a bad flag.
    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.consent.flag = spelling::last_flag(args).or(self.consent.flag);
        self
    }

    /// Reads `telemetry_config.disabled` from the config file that the operator named.
    ///
    /// Pass the file parsed but not yet validated, so that an opt-out holds in a file that is
    /// otherwise invalid. `None`, for a file that cannot be read or parsed, opts out. So does
    /// anything else under `telemetry_config`, which may be a misspelt opt-out.
    ///
    /// Call it once for each file. An opt-out in any of them holds.
    pub fn config_file(mut self, parsed: Option<&Value>) -> Self {
        let opt_out = match parsed {
            None => Some(Off::UnreadableConfig),
            Some(document) => spelling::document_opts_out(document).then_some(Off::ConfigFile),
        };
        self.consent.config_file = self.consent.config_file.or(opt_out);
        self
    }

    /// Sets this process's rank, in place of `RANK` and its kin. Only rank 0 sends.
    pub fn rank(mut self, rank: u32) -> Self {
        self.consent.rank = Some(rank);
        self
    }

    /// Says how the host was started.
    pub fn ingress(mut self, ingress: IngressPoint) -> Self {
        self.origin.ingress_point = ingress;
        self
    }

    /// Sets this process's role in a disaggregated deployment.
    ///
    /// A coordinator sends whatever the launcher's variables say of ranks.
    pub fn role(mut self, role: DisaggRole) -> Self {
        self.origin.disagg_role = role;
        self.consent.coordinates = is_coordinator(role);
        self
    }

    /// Sets the UUID that joins a deployment's processes, which `HUSHBEAT_DEPLOYMENT_ID`
    /// replaces. Anything but a UUID is dropped.
    pub fn deployment(mut self, uuid: &str) -> Self {
        self.origin.deployment_id = environment::deployment_id(uuid);
        self
    }

    /// Names the component that the terminal report speaks for, unless its cause names another.
    ///
    /// By default it is the runtime that the session used.
    pub fn component(mut self, component: Component) -> Self {
        self.component = Some(component);
        self
    }

    /// Sets the CUDA version that the host was built with, or ROCm's as in `rocm6.2`. It is sent
    /// only with a visible GPU.
    pub fn cuda_version(mut self, version: &str) -> Self {
        self.cuda_version = Some(CudaVersion::new(version));
        self
    }

    /// Sets the version of the Python that the host runs in.
    pub fn python_version(mut self, version: &str) -> Self {
        self.python_version = Version::new(version);
        self
    }

    /// Names the framework that runs the host's LLMs, unless a load's setup names another.
    pub fn backend(mut self, backend: Backend) -> Self {
        self.backend = backend;
        self
    }

    /// Says that code in another language may change the environment at any time, as Python does,
    /// so that `getenv` on any other thread could crash the process.
    ///
    /// The environment is then read only by [`Session::start`](crate::Session::start) and
    /// [`Session::reread_opt_outs`](crate::Session::reread_opt_outs), on their caller's thread.
    /// NVIDIA's library and the system's resolver both call `getenv`. So the GPUs are asked of
    /// `nvidia-smi`, and host names of `lookup`, which runs on the reporter's Tokio runtime.
    pub fn foreign_environment(mut self, lookup: Lookup) -> Self {
        self.foreign_lookup = Some(lookup);
        self
    }

    /// Returns the manifest that is in force, as JSON, unless it did not parse.
    pub fn manifest(&self) -> Option<String> {
        self.manifest.as_deref().ok().map(Manifest::to_json)
    }

    /// Says whether a session started now would send, why, and where to.
    pub fn status(&self) -> Status {
        let mut causes = self.consent.refusals();
        if let Err(error) = &self.manifest {
            causes.push(Off::Manifest(error.clone()));
        }
        if !cfg!(feature = "send") {
            causes.push(Off::CompiledOut);
        }
        let destination = Destination::choose(self.endpoint.as_deref(), self.token.as_deref())
            .map_err(|cause| causes.push(cause))
            .ok();
        let copy = destination::copy_file().map_err(|cause| causes.push(cause)).ok().flatten();
        // Whoever has opted out is spared the trial file and the proxy's variables.
        if causes.is_empty() {
            causes.extend(destination.as_ref().and_then(Destination::obstacle));
            causes.extend(copy.as_deref().and_then(destination::copy_obstacle));
        }
        Status {
            labels: environment::labels(),
            causes,
            destination,
            copy,
            level: self.consent.level(),
            opted_in: self.consent.needs_opt_in,
        }
    }

    /// Records this user's consent for this product, and returns the new status, which names
    /// every opt-out still in force.
    ///
    /// # Errors
    /// If the product's file under the user's config folder cannot be changed.
    pub fn turn_on(&self) -> io::Result<Status> {
        self.saved_choice()?.turn_on(self.consent.needs_opt_in)?;
        Ok(self.status())
    }

    /// Opts this user out for this product, running sessions included, and returns the new
    /// status.
    ///
    /// # Errors
    /// If the product's file under the user's config folder cannot be written.
    pub fn turn_off(&self) -> io::Result<Status> {
        self.saved_choice()?.turn_off()?;
        Ok(self.status())
    }

    /// Saves the most that this product may share for this user, and returns the new status.
    /// It lowers running sessions too. [`Level::Full`] takes it back, for those that start later.
    ///
    /// # Errors
    /// If the product's files under the user's config folder cannot be changed.
    pub fn save_level(&self, level: Level) -> io::Result<Status> {
        self.saved_choice()?.save_level(level)?;
        Ok(self.status())
    }

    pub(crate) fn watch_consent(&self) -> ConsentWatch {
        self.consent.watch(self.foreign_lookup.is_none())
    }

    fn saved_choice(&self) -> io::Result<Choice> {
        let manifest = self.manifest.as_ref().map_err(|error| io::Error::other(error.clone()))?;
        Ok(Choice::of_product(&manifest.name))
    }

    pub(crate) fn effective_interval(&self) -> Duration {
        environment::interval().unwrap_or(self.interval)
    }

    pub(crate) fn effective_origin(&self) -> Origin {
        environment::complete_origin(self.origin.clone())
    }
}

// By hand, to keep the token out of a host's logs.
impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config")
            .field("version", &self.version)
            .field("consent", &self.consent)
            .finish_non_exhaustive()
    }
}
