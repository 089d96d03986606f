//! A progress bar for a long read.

use std::fs;
use std::io::{self, IsTerminal};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

const DISPLAY_DELAY: Duration = Duration::from_secs(1);

/// The number of bytes read from a run's files. The bar is cleared when this is dropped.
pub(crate) struct Progress {
    display_time: Instant,
    /// `None` if a file is a pipe.
    total_bytes: Option<u64>,
    read_bytes: AtomicU64,
    bar: OnceLock<ProgressBar>,
}

impl Progress {
    /// `None` unless standard error is a terminal.
    pub(crate) fn from_paths(paths: &[String]) -> Option<Arc<Self>> {
        if !io::stderr().is_terminal() {
            return None;
        }
        let total_bytes = paths.iter().map(|path| get_file_size(path)).sum();
        Some(Arc::new(Self::new(total_bytes, DISPLAY_DELAY)))
    }

    fn new(total_bytes: Option<u64>, delay: Duration) -> Self {
        Self {
            display_time: Instant::now() + delay,
            total_bytes,
            read_bytes: AtomicU64::new(0),
            bar: OnceLock::new(),
        }
    }

    pub(crate) fn add_bytes(&self, byte_count: usize) {
        let previous_bytes = self
            .read_bytes
            .fetch_add(byte_count as u64, Ordering::Relaxed);
        if Instant::now() >= self.display_time {
            let bar = self.bar.get_or_init(|| self.create_bar());
            bar.set_position(previous_bytes + byte_count as u64);
        }
    }

    fn create_bar(&self) -> ProgressBar {
        let (bar, template) = match self.total_bytes {
            Some(total_bytes) => (
                ProgressBar::new(total_bytes),
                "Reading {wide_bar} {bytes} of {total_bytes}",
            ),
            None => (ProgressBar::no_length(), "Reading {bytes}"),
        };
        let style = ProgressStyle::with_template(template).expect("a valid template");
        bar.with_style(style).with_finish(ProgressFinish::AndClear)
    }
}

/// `None` unless `path` is a regular file.
pub(crate) fn get_file_size(path: &str) -> Option<u64> {
    let metadata = fs::metadata(path).ok()?;
    metadata.is_file().then_some(metadata.len())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::Progress;

    #[test]
    fn the_bar_appears_only_after_the_delay() {
        let delayed = Progress::new(Some(100), Duration::from_secs(3_600));
        delayed.add_bytes(30);
        assert!(delayed.bar.get().is_none());
        for total_bytes in [Some(100), None] {
            let progress = Progress::new(total_bytes, Duration::ZERO);
            progress.add_bytes(30);
            progress.add_bytes(12);
            let bar = progress.bar.get().unwrap();
            assert_eq!((bar.position(), bar.length()), (42, total_bytes));
        }
    }
}
