//! Starts the engine, passes signals on to it, and waits for it, as `init` would.
//!
//! Signals are blocked and then waited for, never handled. So the engine inherits the dispositions
//! that the sidecar was given, such as `nohup`'s, and they arrive in a container's first process
//! too, for which the kernel drops any signal that is neither handled nor blocked.

#![allow(unsafe_code, reason = "the standard library has no signal masks")]

use std::fs::File;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{self, Command, ExitStatus};
use std::{io, mem, ptr};

use libc::{c_int, pid_t, sigset_t};

use crate::ending::Exit;

/// Faults are the sidecar's own. Stops are left to suspend it, so that its shell sees Ctrl-Z.
const NOT_PASSED_ON: [c_int; 10] = [
    libc::SIGBUS,
    libc::SIGFPE,
    libc::SIGILL,
    libc::SIGSEGV,
    libc::SIGSYS,
    libc::SIGTRAP,
    libc::SIGPIPE,
    libc::SIGTSTP,
    libc::SIGTTIN,
    libc::SIGTTOU,
];

/// The children of other threads, such as the client's `nvidia-smi`, are theirs to wait for.
#[cfg(target_os = "linux")]
const WAIT_OPTIONS: c_int = libc::WNOHANG | libc::__WNOTHREAD;
#[cfg(not(target_os = "linux"))]
const WAIT_OPTIONS: c_int = libc::WNOHANG;

pub(crate) struct Supervisor {
    child: pid_t,
    signals: sigset_t,
    has_terminal: bool,
}

impl Supervisor {
    /// Call it on the main thread before any other starts, since threads inherit its signal mask.
    pub(crate) fn spawn(command: &mut Command) -> io::Result<Self> {
        // SAFETY: a set of zeros is valid, and each pointer is to a local that outlives its call.
        let (signals, first_mask, first_sigchld) = unsafe {
            let (mut signals, mut first_mask) = (mem::zeroed(), mem::zeroed());
            libc::sigfillset(&mut signals);
            for signal in NOT_PASSED_ON {
                libc::sigdelset(&mut signals, signal);
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, &signals, &mut first_mask);
            // While SIGCHLD is ignored, the kernel discards a child's exit status.
            (signals, first_mask, libc::signal(libc::SIGCHLD, libc::SIG_DFL))
        };

        // Only the foreground group may use a terminal, so there the engine stays in the sidecar's.
        // Elsewhere it gets its own, or a signal to the whole group would reach it twice.
        let has_terminal = File::open("/dev/tty").is_ok();
        if !has_terminal {
            command.process_group(0);
        }
        let sidecar = process::id();
        // SAFETY: between fork and exec, this makes only system calls that are async-signal-safe.
        unsafe {
            command.pre_exec(move || {
                die_with_parent(sidecar);
                libc::signal(libc::SIGCHLD, first_sigchld);
                libc::pthread_sigmask(libc::SIG_SETMASK, &first_mask, ptr::null_mut());
                Ok(())
            });
        }
        Ok(Self { child: command.spawn()?.id().cast_signed(), signals, has_terminal })
    }

    /// Returns when the engine has ended. `before_stop` runs before the first signal to stop.
    pub(crate) fn wait(self, before_stop: impl FnOnce()) -> Exit {
        let (mut before_stop, mut asked_by) = (Some(before_stop), None);
        loop {
            let Some((signal, is_from_kernel)) = next_signal(&self.signals) else { continue };
            if signal == libc::SIGCHLD {
                match self.reap() {
                    Some(status) => return Exit { status, asked_by },
                    None => continue,
                }
            }
            if matches!(signal, libc::SIGTERM | libc::SIGINT)
                && let Some(before_stop) = before_stop.take()
            {
                asked_by = Some(signal);
                before_stop();
            }
            if !(is_from_kernel && self.terminal_sends_to_both(signal)) {
                // SAFETY: it takes no pointer, and the id is the child's until that is reaped.
                unsafe { libc::kill(self.child, signal) };
            }
        }
    }

    /// Reaps every child that has ended: a container's first process inherits all orphans.
    fn reap(&self) -> Option<ExitStatus> {
        loop {
            let mut status = 0;
            // SAFETY: the pointer is to a local that outlives the call.
            match unsafe { libc::waitpid(-1, &mut status, WAIT_OPTIONS) } {
                child if child == self.child => return Some(ExitStatus::from_raw(status)),
                ..=0 => return None,
                _ => {}
            }
        }
    }

    fn terminal_sends_to_both(&self, signal: c_int) -> bool {
        self.has_terminal
            && match signal {
                libc::SIGINT | libc::SIGQUIT | libc::SIGWINCH => true,
                // A hang-up goes to the session's leader alone, and to the rest when that exits.
                // SAFETY: it takes no pointer.
                libc::SIGHUP => process::id().cast_signed() != unsafe { libc::getsid(0) },
                _ => false,
            }
    }
}

/// The signal, and whether the kernel sent it, as it does for a terminal. `None` if interrupted.
#[cfg(target_os = "linux")]
fn next_signal(signals: &sigset_t) -> Option<(c_int, bool)> {
    // SAFETY: zeros are a valid `siginfo_t`, and both pointers outlive the call.
    let (signal, info) = unsafe {
        let mut info: libc::siginfo_t = mem::zeroed();
        (libc::sigwaitinfo(signals, &mut info), info)
    };
    (signal > 0).then_some((signal, info.si_code == libc::SI_KERNEL))
}

/// Other systems do not say who sent a signal, so any that a terminal sends is taken for its own.
#[cfg(not(target_os = "linux"))]
fn next_signal(signals: &sigset_t) -> Option<(c_int, bool)> {
    let mut signal = 0;
    // SAFETY: both pointers outlive the call.
    (unsafe { libc::sigwait(signals, &mut signal) } == 0).then_some((signal, true))
}

/// SIGKILL cannot be passed on, and must not leave an engine behind that holds its GPUs.
fn die_with_parent(parent: u32) {
    // SAFETY: none of these takes a pointer.
    unsafe {
        #[cfg(target_os = "linux")]
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
        if libc::getppid() != parent.cast_signed() {
            libc::raise(libc::SIGKILL);
        }
    }
}
