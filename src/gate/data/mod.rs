//! Stage 1: indexes the runs, resolves metrics, and pairs the candidate with the baseline.

pub(super) mod aggregate;
pub(super) mod case_map;
pub(super) mod case_set;
pub(super) mod clusters;
pub(super) mod metric;
pub(super) mod metric_names;
pub(super) mod metrics;
pub(super) mod overrides;
pub(super) mod pairing;
pub(super) mod replies;
pub(super) mod retries;
pub(super) mod rubrics;
pub(super) mod selection;
pub(super) mod slices;
pub(super) mod system_data;
pub(super) mod system_view;
pub(super) mod waivers;
