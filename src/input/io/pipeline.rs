//! Processes the blocks of a file, or the files of a run, on worker threads, and consumes them in order.

use std::collections::VecDeque;
use std::num::NonZero;
use std::sync::LazyLock;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{self, Scope};

use crate::diagnostic::Diagnostic;

/// Submitting waits while more than this many bytes are in flight, whatever the thread count.
const MAX_BYTES_IN_FLIGHT: usize = 32 << 20;
const BLOCKS_PER_THREAD: usize = 4;

static CORE_COUNT: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));

type Outcome = Result<(), Diagnostic>;

/// Takes a block and its size in bytes. It may return a consumed block, whose memory can be reused.
pub(crate) type Submit<'a, T> = dyn FnMut(T, usize) -> Result<Option<T>, Diagnostic> + 'a;

/// How many threads process blocks.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Workers {
    /// One, so blocks are also processed in order.
    Single,
    OnePerCore,
}

/// Calls `process` on a worker for each block that `produce` submits, and then `consume` on the
/// calling thread, in the order of submission.
///
/// A block is consumed even if processing it failed, so the error that is returned is the earliest
/// in the file. A single block starts no thread.
pub(crate) fn run_pipeline<T: Send>(
    workers: Workers,
    produce: impl FnOnce(&mut Submit<'_, T>) -> Outcome,
    process: impl Fn(&mut T) -> Outcome + Sync,
    mut consume: impl FnMut(&mut T) -> Outcome,
) -> Outcome {
    thread::scope(|scope| {
        let mut first_block = None;
        let mut pool: Option<Pool<T>> = None;
        let mut has_failed = false;
        let producer_outcome = produce(&mut |block, byte_count| {
            if pool.is_none() && first_block.is_none() {
                first_block = Some((block, byte_count));
                return Ok(None);
            }
            let pool = pool.get_or_insert_with(|| Pool::spawn_workers(scope, workers, &process));
            if let Some((block, byte_count)) = first_block.take() {
                pool.send_block(block, byte_count);
            }
            pool.send_block(block, byte_count);
            let mut spare_block = None;
            while pool.is_full()
                && let Some((mut block, outcome)) = pool.receive_block()
            {
                let outcome = consume(&mut block).and(outcome);
                has_failed |= outcome.is_err();
                outcome?;
                spare_block = Some(block);
            }
            Ok(spare_block)
        });
        if let Some((mut block, _)) = first_block {
            let outcome = process(&mut block);
            consume(&mut block).and(outcome)?;
        }
        if !has_failed && let Some(pool) = &mut pool {
            while let Some((mut block, outcome)) = pool.receive_block() {
                consume(&mut block).and(outcome)?;
            }
        }
        producer_outcome
    })
}

struct Worker<T> {
    input: Sender<T>,
    output: Receiver<(T, Outcome)>,
}

/// Workers that are given blocks round-robin.
struct Pool<T> {
    workers: Vec<Worker<T>>,
    /// The size of each block in flight, oldest first.
    byte_counts: VecDeque<usize>,
    sent_count: usize,
}

impl<T: Send> Pool<T> {
    fn spawn_workers<'scope>(
        scope: &'scope Scope<'scope, '_>,
        workers: Workers,
        process: &'scope (impl Fn(&mut T) -> Outcome + Sync),
    ) -> Self
    where
        T: 'scope,
    {
        let thread_count = match workers {
            Workers::Single => 1,
            Workers::OnePerCore => *CORE_COUNT,
        };
        let mut workers = Vec::new();
        for _ in 0..thread_count {
            let (input, blocks) = channel();
            let (results, output) = channel();
            scope.spawn(move || {
                for mut block in blocks {
                    let outcome = process(&mut block);
                    if results.send((block, outcome)).is_err() {
                        break;
                    }
                }
            });
            workers.push(Worker { input, output });
        }
        Self {
            workers,
            byte_counts: VecDeque::new(),
            sent_count: 0,
        }
    }

    fn is_full(&self) -> bool {
        self.byte_counts.len() > self.workers.len().max(2) * BLOCKS_PER_THREAD
            || self.byte_counts.iter().sum::<usize>() > MAX_BYTES_IN_FLIGHT
    }

    fn send_block(&mut self, block: T, byte_count: usize) {
        let worker = &self.workers[self.sent_count % self.workers.len()];
        worker.input.send(block).expect("no worker has panicked");
        self.byte_counts.push_back(byte_count);
        self.sent_count += 1;
    }

    /// Waits for the oldest block in flight.
    fn receive_block(&mut self) -> Option<(T, Outcome)> {
        let block_index = self.sent_count - self.byte_counts.len();
        self.byte_counts.pop_front()?;
        let worker = &self.workers[block_index % self.workers.len()];
        Some(worker.output.recv().expect("no worker has panicked"))
    }
}
