//! Score files, wide tables, the forms that they, policies and labels are saved in, and conversion.

mod binary;
mod containers;
mod convert;
mod dialects;
mod files;
mod identity;
mod invocations;
mod jsonl;
mod labels;
mod long;
mod policies;
mod properties;
mod reading;
mod replies;
mod saved;
mod scripts;
mod wide;
