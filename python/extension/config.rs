//! A host's options, and the operator's commands that need no session.

use std::io::{self, Write};
use std::path::PathBuf;

use hushbeat_client::{Backend, DisaggRole, Level, Recorder, Session};
use hushbeat_schemas::Vocabulary;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::arguments::{Args, Bad, Kwargs, Mode, Value, choose, count, seconds, text, word};
use crate::lookup;

/// A product, its defaults and what its operator chose. `hushbeat.start` makes one.
#[pyclass(frozen, module = "hushbeat._native")]
pub(crate) struct Config {
    pub(crate) client: hushbeat_client::Config,
    pub(crate) mode: Mode,
}

#[pymethods]
impl Config {
    #[new]
    #[pyo3(signature = (manifest, version, strict, /, *args, **options))]
    fn new(
        manifest: &str,
        version: &str,
        strict: bool,
        args: Args,
        options: Option<Kwargs>,
    ) -> PyResult<Self> {
        let mode = if strict { Mode::Strict } else { Mode::Lenient };
        let mut client = hushbeat_client::Config::new(manifest, version)
            .host_logs_notice()
            .foreign_environment(lookup::LOOKUP);
        mode.read(&[], args, options, |name, value| {
            if name == "level" {
                // One that cannot be read shares the least.
                client = client.clone().level(Level::Inventory);
            }
            client = with_option(client.clone(), name, value)?;
            Ok(())
        })?;
        Ok(Self { client, mode })
    }

    fn status(&self) -> String {
        self.client.status().to_string()
    }

    fn turn_on(&self) -> PyResult<String> {
        Ok(self.client.turn_on()?.to_string())
    }

    fn turn_off(&self) -> PyResult<String> {
        Ok(self.client.turn_off()?.to_string())
    }

    fn save_level(&self, level: &str) -> PyResult<String> {
        Ok(self.client.save_level(level_named(level)?)?.to_string())
    }

    /// `write` takes the text as UTF-8, a piece at a time.
    fn explain(&self, file: PathBuf, write: Bound<'_, PyAny>) -> PyResult<()> {
        let mut output = Callback { write, raised: None };
        let explained = self.client.explain(&file, &mut output);
        output.raised.map_or(Ok(()), Err).and(explained.map_err(PyErr::from))
    }

    fn check(&self) -> (bool, String) {
        let check = self.client.check();
        (check.is_ok(), check.to_string())
    }

    /// The first report of a process that has loaded an LLM, or else a pipeline.
    fn preview(&self, is_llm: bool, with_sample: bool) -> String {
        let preview = if with_sample { Session::preview_with_sample } else { Session::preview };
        preview(self.client.clone(), |recorder: &Recorder| match is_llm {
            true => {
                let mut load = recorder.llm_load();
                load.setup(|setup| *setup = hushbeat_client::LlmSetup::unknown());
                load.succeed()
            }
            false => recorder.visual_load().succeed(),
        })
    }
}

/// Writes through a Python function, and keeps what that raises.
struct Callback<'py> {
    write: Bound<'py, PyAny>,
    raised: Option<PyErr>,
}

impl Write for Callback<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.raised.is_none() {
            self.raised = self.write.call1((PyBytes::new(self.write.py(), bytes),)).err();
        }
        self.raised.as_ref().map_or(Ok(bytes.len()), |_| Err(io::ErrorKind::Other.into()))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn level_named(name: &str) -> PyResult<Level> {
    let unknown = || PyValueError::new_err("the levels are full, coarse and inventory");
    Level::from_spelling(name).ok_or_else(unknown)
}

fn with_option(
    config: hushbeat_client::Config,
    name: &str,
    value: Value,
) -> Result<hushbeat_client::Config, Bad> {
    Ok(match name {
        "endpoint" => config.endpoint(text(value)?),
        "token" => config.token(text(value)?),
        "interval" => config.interval(seconds(value)?),
        // What is in doubt opts out.
        "opt_in" if value.is_truthy().unwrap_or(true) => config.opt_in(),
        "opt_in" => config,
        "level" => config.level(word(value)?),
        "opt_out_variable" => config.opt_out_variable(text(value)?),
        "opt_out_file" => config.opt_out_file(value.extract::<PathBuf>()?),
        "privacy_url" => config.privacy_url(text(value)?),
        "args" => config.args(value.extract::<Vec<String>>()?),
        "config_file" => config.config_file(serde_json::from_str(text(value)?).ok().as_ref()),
        "rank" => config.rank(count(value)?),
        "ingress" => config.ingress(word(value)?),
        "role" => config.role(word::<DisaggRole>(value)?),
        "deployment" => config.deployment(value.str()?.to_str()?),
        "component" => config.component(word(value)?),
        "cuda_version" => config.cuda_version(text(value)?),
        "python_version" => config.python_version(text(value)?),
        "backend" => {
            let mut backend = Backend::Unset;
            // An engine of any other name is `other`, which is no mistake.
            choose(&mut backend, value, Backend::Other).or_else(|_| text(value).map(drop))?;
            config.backend(backend)
        }
        _ => return Err(Bad::Name),
    })
}

#[pyfunction]
pub(crate) fn turn_on_all() -> PyResult<()> {
    Ok(hushbeat_client::turn_on_all()?)
}

#[pyfunction]
pub(crate) fn turn_off_all() -> PyResult<()> {
    Ok(hushbeat_client::turn_off_all()?)
}

#[pyfunction]
pub(crate) fn save_level_for_all(level: &str) -> PyResult<()> {
    Ok(hushbeat_client::save_level_for_all(level_named(level)?)?)
}
