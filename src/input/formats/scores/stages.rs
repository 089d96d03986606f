//! Reads a large delimited table in three stages, each on its own thread.
//!
//! The first reads, hashes and splits, which quotes make sequential. The second looks up case ids,
//! which is bound by memory latency. The calling thread records the values.

use std::io::Read;
use std::mem;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::diagnostic::Diagnostic;
use crate::input::csv::{BLOCK_BYTES, Rows, Table};
use crate::input::formats::scores::metadata::MetadataInterner;
use crate::input::formats::scores::table_reader::{RowIndexes, TableReader};
use crate::input::io::pipeline::{Submit, Workers, run_pipeline};

#[derive(Default)]
struct Block {
    rows: Rows,
    indexes: RowIndexes,
}

pub(super) fn read_in_stages(
    table: Table<impl Read + Send>,
    reader: &mut TableReader<'_>,
) -> Result<(), Diagnostic> {
    let interner = reader.start_table(table.get_header())?;
    let case_ids = Mutex::new(reader.detach_case_ids());
    let outcome = run_pipeline(
        Workers::Single,
        |submit| split_blocks(table, interner, submit),
        |block| {
            if let Some(case_ids) = &mut *case_ids.lock().expect("no worker has panicked") {
                case_ids.identify_cases(&block.rows, &mut block.indexes);
            }
            Ok(())
        },
        |block| reader.read_indexed_rows(&block.rows, &mut block.indexes),
    );
    if let Some(case_ids) = case_ids.into_inner().expect("no worker has panicked") {
        reader.attach_case_ids(case_ids);
    }
    outcome
}

/// Has a worker fill empty blocks from `table`, and passes them to `submit_rows`.
fn split_blocks(
    table: Table<impl Read + Send>,
    interner: MetadataInterner,
    submit_rows: &mut Submit<'_, Block>,
) -> Result<(), Diagnostic> {
    let worker_state = Mutex::new((table, interner));
    let is_finished = AtomicBool::new(false);
    run_pipeline(
        Workers::Single,
        |submit| {
            let mut block = Block::default();
            while !is_finished.load(Ordering::Relaxed) {
                block = submit(block, BLOCK_BYTES)?.unwrap_or_default();
            }
            Ok(())
        },
        |Block { rows, indexes }| {
            let (table, interner) = &mut *worker_state.lock().expect("no worker has panicked");
            if !table.read_rows(rows)? {
                is_finished.store(true, Ordering::Relaxed);
            }
            interner.intern_rows(rows, &mut indexes.metadata);
            Ok(())
        },
        |block| {
            *block = submit_rows(mem::take(block), BLOCK_BYTES)?.unwrap_or_default();
            Ok(())
        },
    )
}
