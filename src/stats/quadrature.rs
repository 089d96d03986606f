//! Gaussian quadrature rules.

use std::f64::consts::PI;

/// The maximum number of nodes that [`build_gauss_rule`] returns.
pub(super) const GAUSS_NODE_COUNT: usize = 6;

type Matrix = [[f64; GAUSS_NODE_COUNT]; GAUSS_NODE_COUNT];

/// A weighted point of a discrete distribution or a quadrature rule.
#[derive(Clone, Copy)]
pub(super) struct Node {
    pub(super) position: f64,
    pub(super) weight: f64,
}

/// Nodes with the same total weight and first eleven moments as `points`, which must be sorted.
///
/// The Lanczos recurrence gives the Jacobi matrix of the points' orthogonal polynomials. Its
/// eigenvalues are the positions, and the first components of its eigenvectors give the weights
/// (Golub and Welsch, 1969).
pub(super) fn build_gauss_rule(points: &[Node]) -> Vec<Node> {
    let (low, high) = (points[0].position, points[points.len() - 1].position);
    let (center, radius) = (f64::midpoint(low, high), (high - low) / 2.0);
    let total_weight: f64 = points.iter().map(|point| point.weight).sum();
    // The components of the previous and the current Lanczos vector.
    let mut vectors: Vec<(f64, f64)> = points
        .iter()
        .map(|point| (0.0, (point.weight / total_weight).sqrt()))
        .collect();
    let mut matrix = Matrix::default();
    let (mut order, mut off_diagonal) = (0, 0.0);
    loop {
        let positions = points
            .iter()
            .map(|point| (point.position - center) / radius);
        let mut diagonal = 0.0;
        for (x, (_, current)) in positions.clone().zip(&vectors) {
            diagonal += x * current * current;
        }
        matrix[order][order] = diagonal;
        order += 1;
        let mut squared_norm = 0.0;
        for (x, (previous, current)) in positions.zip(&mut vectors) {
            (*previous, *current) = (
                *current,
                (x - diagonal) * *current - off_diagonal * *previous,
            );
            squared_norm += *current * *current;
        }
        off_diagonal = squared_norm.sqrt();
        if order == GAUSS_NODE_COUNT || off_diagonal < 1e-10 {
            break;
        }
        matrix[order - 1][order] = off_diagonal;
        matrix[order][order - 1] = off_diagonal;
        for (_, current) in &mut vectors {
            *current /= off_diagonal;
        }
    }
    let first_components = diagonalize_matrix(&mut matrix);
    (0..order)
        .map(|index| Node {
            position: (center + radius * matrix[index][index]).clamp(low, high),
            weight: total_weight * first_components[index] * first_components[index],
        })
        .collect()
}

/// Jacobi's eigenvalue algorithm. Leaves the eigenvalues on the diagonal of `matrix`, and returns
/// the first component of each eigenvector.
fn diagonalize_matrix(matrix: &mut Matrix) -> [f64; GAUSS_NODE_COUNT] {
    const SWEEP_COUNT: usize = 12;
    let mut first_components = [0.0; GAUSS_NODE_COUNT];
    first_components[0] = 1.0;
    let pairs = (0..GAUSS_NODE_COUNT).flat_map(|p| (p + 1..GAUSS_NODE_COUNT).map(move |q| (p, q)));
    for (p, q) in std::iter::repeat_n(pairs, SWEEP_COUNT).flatten() {
        if matrix[p][q].abs() < 1e-18 {
            continue;
        }
        let angle = (2.0 * matrix[p][q] / (matrix[q][q] - matrix[p][p])).atan() / 2.0;
        let (sin, cos) = angle.sin_cos();
        for row in matrix.iter_mut().chain([&mut first_components]) {
            (row[p], row[q]) = (cos * row[p] - sin * row[q], sin * row[p] + cos * row[q]);
        }
        let (upper_rows, lower_rows) = matrix.split_at_mut(q);
        for (a, b) in upper_rows[p].iter_mut().zip(&mut lower_rows[0]) {
            (*a, *b) = (cos * *a - sin * *b, sin * *a + cos * *b);
        }
    }
    first_components
}

/// A Gauss-Legendre rule on `[-1, 1]`.
pub(super) struct LegendreRule(Vec<Node>);

impl LegendreRule {
    pub(super) fn new(order: u32) -> Self {
        Self(
            (0..order)
                .map(|index| find_legendre_node(order, index))
                .collect(),
        )
    }

    /// The integral of `function` from `low` to `high`, or 0 if that interval is empty.
    pub(super) fn integrate_function(
        &self,
        low: f64,
        high: f64,
        function: impl Fn(f64) -> f64,
    ) -> f64 {
        if low >= high {
            return 0.0;
        }
        let (center, radius) = (f64::midpoint(low, high), (high - low) / 2.0);
        let mut sum = 0.0;
        for node in &self.0 {
            sum += node.weight * function(center + radius * node.position);
        }
        radius * sum
    }
}

/// Root number `index` of the Legendre polynomial of degree `order`, by Newton's method.
fn find_legendre_node(order: u32, index: u32) -> Node {
    let n = f64::from(order);
    let mut x = (PI * (f64::from(index) + 0.75) / (n + 0.5)).cos();
    let mut derivative = 0.0;
    for _ in 0..5 {
        let (mut previous, mut value) = (1.0, x);
        for k in (2..=order).map(f64::from) {
            (previous, value) = (
                value,
                ((2.0 * k - 1.0) * x * value - (k - 1.0) * previous) / k,
            );
        }
        derivative = n * (x * value - previous) / (x * x - 1.0);
        x -= value / derivative;
    }
    Node {
        position: x,
        weight: 2.0 / ((1.0 - x * x) * derivative * derivative),
    }
}
