//! What a policy needs: cases before any run, and attempts when simulated on a run.

mod model;
mod simulation;
mod sizing;
mod trial;

pub use simulation::{
    CaughtDrop, DETECTION_PROBABILITY, Forecast, Simulation, TRIAL_COUNT, simulate_policy,
};
pub use sizing::{FAILURE_COUNTS, Need, RulePlan, plan_ceiling, plan_rule};
