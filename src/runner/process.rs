//! Runs one shell command, and leaves no process of its group running.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::thread::sleep;
use std::time::{Duration, Instant};

use process_wrap::std::{ChildWrapper, CommandWrap};
use signal_hook::consts::{SIGINT, SIGTERM};

const MIN_POLL_INTERVAL: Duration = Duration::from_micros(500);
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Where the command's standard output and standard error go. Standard output is the report's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CommandOutput {
    #[default]
    Stderr,
    Discard,
}

pub(super) struct ShellCommand<'a> {
    pub(super) script: &'a str,
    pub(super) working_directory: &'a Path,
    /// A variable with no value is removed from the environment.
    pub(super) variables: &'a [(&'a str, Option<OsString>)],
    pub(super) timeout: Duration,
    pub(super) output: CommandOutput,
}

pub(super) enum Termination {
    Exited(ExitStatus),
    TimedOut,
    /// This process received SIGINT or SIGTERM.
    Interrupted,
}

/// SIGINT and SIGTERM keep their default action, except while a command runs.
struct SignalFlags {
    is_idle: Arc<AtomicBool>,
    is_interrupted: Arc<AtomicBool>,
}

static SIGNAL_FLAGS: LazyLock<SignalFlags> = LazyLock::new(|| {
    let flags = SignalFlags {
        is_idle: Arc::new(AtomicBool::new(true)),
        is_interrupted: Arc::default(),
    };
    for signal in [SIGINT, SIGTERM] {
        // Without a handler the signal ends this process, and the watchdog ends the command.
        _ = signal_hook::flag::register_conditional_default(signal, flags.is_idle.clone());
        _ = signal_hook::flag::register(signal, flags.is_interrupted.clone());
    }
    flags
});

impl ShellCommand<'_> {
    pub(super) fn run_to_completion(&self) -> io::Result<Termination> {
        SIGNAL_FLAGS.is_idle.store(false, Ordering::SeqCst);
        let termination = self.supervise_process();
        SIGNAL_FLAGS.is_idle.store(true, Ordering::SeqCst);
        if SIGNAL_FLAGS.is_interrupted.swap(false, Ordering::SeqCst) {
            return Ok(Termination::Interrupted);
        }
        termination
    }

    fn supervise_process(&self) -> io::Result<Termination> {
        let mut child = self.spawn_process()?;
        let watchdog = platform::Watchdog::spawn_for_group(child.id());
        let termination = self.wait_for_termination(child.as_mut());
        if !matches!(termination, Ok(Termination::Exited(_))) {
            platform::interrupt_group(child.as_mut());
        }
        // A background process could write to the output directory later. The group may be empty.
        _ = child.start_kill();
        _ = child.wait();
        drop(watchdog);
        termination
    }

    fn spawn_process(&self) -> io::Result<Box<dyn ChildWrapper>> {
        let open_output = || match self.output {
            CommandOutput::Stderr => Stdio::from(io::stderr()),
            CommandOutput::Discard => Stdio::null(),
        };
        let mut command = CommandWrap::with_new("sh", |command| {
            // With `-e`, a failed build step cannot be followed by an evaluation of a stale build.
            command
                .args(["-e", "-c", self.script])
                .current_dir(self.working_directory)
                .stdin(Stdio::null())
                .stdout(open_output())
                .stderr(open_output());
            for (name, value) in self.variables {
                match value {
                    Some(value) => command.env(name, value),
                    None => command.env_remove(name),
                };
            }
        });
        platform::isolate_group(&mut command);
        command.spawn()
    }

    fn wait_for_termination(&self, child: &mut dyn ChildWrapper) -> io::Result<Termination> {
        let started_at = Instant::now();
        loop {
            if SIGNAL_FLAGS.is_interrupted.load(Ordering::SeqCst) {
                return Ok(Termination::Interrupted);
            }
            if let Some(status) = child.try_wait()? {
                return Ok(Termination::Exited(status));
            }
            let elapsed = started_at.elapsed();
            if elapsed >= self.timeout {
                return Ok(Termination::TimedOut);
            }
            sleep((elapsed / 10).clamp(MIN_POLL_INTERVAL, MAX_POLL_INTERVAL));
        }
    }
}

#[cfg(unix)]
mod platform {
    use std::os::unix::process::CommandExt;
    use std::process::{Child, Command, Stdio};
    use std::thread::sleep;
    use std::time::{Duration, Instant};

    use process_wrap::std::{ChildWrapper, CommandWrap, ProcessSession};
    use signal_hook::consts::{SIGCONT, SIGINT};

    /// How long a command has after SIGINT to write the results that it holds.
    const GRACE_PERIOD: Duration = Duration::from_secs(5);
    const GRACE_POLL_INTERVAL: Duration = Duration::from_millis(20);

    /// A session has no controlling terminal, so terminal access cannot suspend the command.
    pub(super) fn isolate_group(command: &mut CommandWrap) {
        command.wrap(ProcessSession);
    }

    pub(super) fn interrupt_group(child: &mut dyn ChildWrapper) {
        _ = child.signal(SIGINT);
        let deadline = Instant::now() + GRACE_PERIOD;
        // SIGCONT has no effect on a running process, and fails once the group is empty.
        while Instant::now() < deadline && child.try_wait().is_ok() && child.signal(SIGCONT).is_ok()
        {
            sleep(GRACE_POLL_INTERVAL);
        }
    }

    /// Kills a process group when its standard input closes, which happens if this process dies.
    pub(super) struct Watchdog(Option<Child>);

    impl Watchdog {
        pub(super) fn spawn_for_group(group_id: u32) -> Self {
            let child = Command::new("sh")
                .arg("-c")
                .arg(format!("read -r line; kill -s KILL -- -{group_id}"))
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .process_group(0)
                .spawn();
            Self(child.ok())
        }
    }

    impl Drop for Watchdog {
        fn drop(&mut self) {
            if let Some(child) = &mut self.0 {
                _ = child.kill();
                _ = child.wait();
            }
        }
    }
}

#[cfg(windows)]
mod platform {
    use process_wrap::std::{ChildWrapper, CommandWrap, JobObject};

    pub(super) fn isolate_group(command: &mut CommandWrap) {
        command.wrap(JobObject);
    }

    /// The console delivers Ctrl-C to the command itself.
    pub(super) fn interrupt_group(_child: &mut dyn ChildWrapper) {}

    /// Windows has no watchdog: the command outlives a process that is terminated.
    pub(super) struct Watchdog;

    impl Watchdog {
        pub(super) fn spawn_for_group(_group_id: u32) -> Self {
            Self
        }
    }
}
