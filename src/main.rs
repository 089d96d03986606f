//! The `oloproof` binary.

use std::process::ExitCode;

/// The readers allocate on one thread and free on another, which the system's allocator is slow at.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    ExitCode::from(oloproof_gate::cli::main(
        &std::env::args_os().collect::<Vec<_>>(),
    ))
}
