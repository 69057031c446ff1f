//! A child process that never outlives its owner.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::{env, fs};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;

use crate::wait_for;

/// A running program and what it has printed. Dropping it kills the program.
pub struct Process {
    child: Child,
    output: Arc<Mutex<String>>,
    readers: Vec<JoinHandle<()>>,
    log: Option<NamedTempFile>,
}

impl Process {
    /// Starts `command`, keeping both its output streams.
    pub fn spawn(command: &mut Command) -> Result<Self> {
        Self::spawn_with_stderr(command, Stdio::piped())
    }

    /// Starts `command`, with its standard error in a file. So [`output`](Self::output) has a line
    /// of it as soon as it is written, and a test need not wait for one that a reply follows.
    pub fn spawn_with_log(command: &mut Command) -> Result<Self> {
        let log = NamedTempFile::new()?;
        let mut process = Self::spawn_with_stderr(command, log.reopen()?.into())?;
        process.log = Some(log);
        Ok(process)
    }

    /// Starts `command`, with its standard error sent to `stderr`.
    pub fn spawn_with_stderr(command: &mut Command, stderr: Stdio) -> Result<Self> {
        let child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(stderr).spawn();
        let mut child =
            child.with_context(|| format!("cannot start {:?}", command.get_program()))?;
        let output = Arc::default();
        let stdout = child.stdout.take().map(|stream| keep_lines(stream, &output));
        let stderr = child.stderr.take().map(|stream| keep_lines(stream, &output));
        Ok(Self { child, output, readers: stdout.into_iter().chain(stderr).collect(), log: None })
    }

    /// The process id.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// What it has printed so far: all of it, once it has ended.
    pub fn output(&self) -> String {
        let log = self.log.as_ref().and_then(|log| fs::read(log).ok()).unwrap_or_default();
        self.output.lock().unwrap_or_else(PoisonError::into_inner).clone()
            + &String::from_utf8_lossy(&log)
    }

    /// How it ended, or `None` while it runs.
    pub fn status(&mut self) -> Result<Option<ExitStatus>> {
        let status = self.child.try_wait()?;
        if status.is_some() {
            self.readers.drain(..).for_each(|reader| drop(reader.join()));
        }
        Ok(status)
    }

    /// Waits until it ends by itself.
    pub fn wait(&mut self) -> Result<ExitStatus> {
        wait_for("a process to end", || self.status())
    }

    /// Asks it to end, with `SIGTERM`, and waits until it has.
    pub fn stop(&mut self) -> Result<ExitStatus> {
        if self.status()?.is_none() {
            self.signal(Signal::TERM)?;
        }
        self.wait()
    }

    /// Sends it `signal`.
    pub fn signal(&self, signal: Signal) -> Result<()> {
        Ok(kill_process(Pid::from_child(&self.child), signal)?)
    }

    /// Ends it with `SIGKILL`, as a crash would.
    pub fn kill(&mut self) -> Result<ExitStatus> {
        self.child.kill()?;
        Ok(self.child.wait()?)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        drop(self.kill());
        if thread::panicking() {
            eprintln!("--- output of process {}\n{}", self.id(), self.output());
        }
    }
}

/// Keeps `command` from inheriting some of this process's variables.
pub fn remove_variables(command: &mut Command, is_unwanted: impl Fn(&str) -> bool) {
    for (name, _) in env::vars_os().filter(|(name, _)| name.to_str().is_some_and(&is_unwanted)) {
        command.env_remove(name);
    }
}

fn keep_lines(stream: impl Read + Send + 'static, output: &Arc<Mutex<String>>) -> JoinHandle<()> {
    let output = Arc::clone(output);
    thread::spawn(move || {
        for line in BufReader::new(stream).split(b'\n').map_while(Result::ok) {
            let mut output = output.lock().unwrap_or_else(PoisonError::into_inner);
            output.push_str(&String::from_utf8_lossy(&line));
            output.push('\n');
        }
    })
}
