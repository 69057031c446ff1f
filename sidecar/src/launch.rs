//! What an engine's command says before it runs: which engine, its options, where it will listen.

use std::ffi::OsString;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::{env, fs, slice};

use serde_json::Value;

use crate::engines::{ENGINES, Engine};
use crate::model::read_small_file;
use crate::options::Options;
use crate::target::Address;

pub(crate) struct Launch {
    pub(crate) engine: &'static Engine,
    pub(crate) options: Options,
}

impl Launch {
    /// `None` if the engine is neither `named` nor in the command.
    ///
    /// The engine may follow other words, as in `env A=1 uv run vllm serve` or `sh -c "…"`.
    pub(crate) fn read(command: &[OsString], named: Option<&'static Engine>) -> Option<Self> {
        let words = words(command);
        let found = (0..words.len()).find_map(|at| {
            let mut engines = named.as_ref().map_or(&ENGINES[..], slice::from_ref).iter();
            engines.find_map(|engine| Some((*engine, at, at + opening(engine, &words[at..])?)))
        });
        // A script of the operator's own may pass its arguments on, and add any others.
        let (engine, start, end) = found.or(named.map(|engine| (engine, 0, words.len().min(1))))?;

        let mut options = Options::new(engine);
        for (variable, name) in engine.variables {
            let mut earlier = words[..start].iter().rev();
            let assigned = earlier.find_map(|word| word.strip_prefix(variable)?.strip_prefix('='));
            let value = assigned.map(str::to_owned).or_else(|| env::var(variable).ok());
            if let Some(value) = value.filter(|value| !value.is_empty()) {
                options.add_text(name, &value);
            }
        }
        // The command line names the config file, and then overrides it.
        let mut typed = Options::new(engine);
        typed.add_arguments(&words[end..]);
        let file = typed.text("config").map(|path| read_yaml(Path::new(&path)));
        options.has_defaults = found.is_some() && !matches!(file, Some(None));
        options.add_document(file.flatten().unwrap_or_default());
        options.add_arguments(&words[end..]);

        let mut programs = words[..end].iter().rev().filter_map(|word| find_program(word));
        if !options.has("version")
            && let Some(version) =
                programs.find_map(|path| installed_version(engine.package?, &path))
        {
            options.add_text("version", &version);
        }
        Some(Self { engine, options })
    }

    /// Whether it only prints something, and so is no start.
    pub(crate) fn is_query(&self) -> bool {
        let is_bare_flag =
            |name: &&str| self.options.has(name) && self.options.text(name).is_none();
        self.options.has("help") || ["h", "usage", "version"].iter().any(is_bare_flag)
    }

    /// Its place among the nodes of one engine. Only the first serves requests.
    pub(crate) fn rank(&self) -> Option<u32> {
        let headless = self.options.switch("headless").map(u32::from);
        self.options.count("node_rank").max(headless).filter(|rank| *rank > 0)
    }

    /// `None` for a Unix socket, a port that is chosen later, or TLS, whose name is not known.
    pub(crate) fn address(&self) -> Option<Address> {
        let options = &self.options;
        let default_port = self.engine.defaults.iter().find(|(name, _)| *name == "port");
        let port = options.text("port").or(default_port.map(|(_, port)| (*port).to_owned()))?;
        let port = port.parse::<u16>().ok().filter(|port| *port > 0)?;
        let host = options.text("host").unwrap_or("127.0.0.1".to_owned());
        if options.has("uds") || options.switch("tls") == Some(true) || host.ends_with(".sock") {
            return None;
        }
        let host = match host.parse() {
            Ok(IpAddr::V4(any)) if any.is_unspecified() => "127.0.0.1".to_owned(),
            Ok(IpAddr::V6(any)) if any.is_unspecified() => "[::1]".to_owned(),
            Ok(IpAddr::V6(address)) => format!("[{address}]"),
            _ if host.contains(['$', '/']) => return None,
            _ => host,
        };
        let prefix = options.text("api_prefix").unwrap_or_default();
        format!("http://{host}:{port}{prefix}").parse().ok()
    }

    /// The key that the engine was given. Of several, the first.
    pub(crate) fn api_key(&self) -> Option<String> {
        Some(self.options.text("api_key")?.split(',').next()?.to_owned())
    }
}

/// The command's words, with the script of `sh -c` split into its own.
fn words(command: &[OsString]) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    for word in command.iter().map(|word| word.to_string_lossy()) {
        let is_script = matches!(&words[..], [.., shell, flags]
            if shell.ends_with("sh") && flags.starts_with('-') && flags.ends_with('c'));
        match is_script.then(|| shlex::split(&word)).flatten() {
            Some(script) => words.extend(script),
            None => words.push(word.into_owned()),
        }
    }
    words
}

/// How many of the first `words` are a command that starts `engine`.
fn opening(engine: &Engine, words: &[String]) -> Option<usize> {
    let names = || words.iter().map(|word| word.rsplit('/').next().unwrap_or(word));
    let mut commands = engine.commands.iter();
    commands
        .find(|command| names().take(command.len()).eq(command.iter().copied()))
        .map(|c| c.len())
}

fn read_yaml(path: &Path) -> Option<Value> {
    serde_saphyr::from_slice(&read_small_file(path)?).ok()
}

fn find_program(word: &str) -> Option<PathBuf> {
    if word.contains('/') {
        return Some(PathBuf::from(word)).filter(|path| path.is_file());
    }
    let folders = env::var_os("PATH")?;
    env::split_paths(&folders).map(|folder| folder.join(word)).find(|path| path.is_file())
}

/// The version of the Python `package` in the environment whose `bin` holds `program`.
///
/// An engine that dies while loading never gets to say which version it is.
fn installed_version(package: &str, program: &Path) -> Option<String> {
    let entries = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten();
    let pythons = entries(program.parent()?.parent()?.join("lib"))
        .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"python3"));
    let sites = pythons
        .flat_map(|python| ["site-packages", "dist-packages"].map(|site| python.path().join(site)));
    let mut versions: Vec<String> = (sites.flat_map(entries))
        .filter_map(|entry| {
            let name = entry.file_name().into_string().ok()?;
            let version = name.strip_prefix(package)?.strip_prefix('-')?;
            Some(version.strip_suffix(".dist-info")?.to_owned())
        })
        .collect();
    versions.dedup();
    <[String; 1]>::try_from(versions).ok().map(|[only]| only)
}
