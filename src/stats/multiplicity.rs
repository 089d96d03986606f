//! Correction for multiple tests.

/// Holm's step-down procedure. Returns whether each of `p_values` is rejected, in a family of
/// `test_count` tests. Tests that are not listed must have p-values above `alpha`.
pub fn apply_holm_procedure(p_values: &[f64], test_count: usize, alpha: f64) -> Vec<bool> {
    let mut order: Vec<usize> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let mut is_rejected = vec![false; p_values.len()];
    for (rank, index) in order.into_iter().enumerate() {
        is_rejected[index] = p_values[index] <= alpha / (test_count - rank) as f64;
        if !is_rejected[index] {
            break;
        }
    }
    is_rejected
}
