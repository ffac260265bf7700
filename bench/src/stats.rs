//! Intervals and percentiles.

/// The 97.5th percentile of the standard normal distribution.
const Z: f64 = 1.959_963_984_540_054;

/// The Wilson 95% interval. `trials` is real, so that an effective sample size fits.
pub fn wilson(rate: f64, trials: f64) -> [f64; 2] {
    let pull = Z * Z / trials;
    let centre = (rate + pull / 2.0) / (1.0 + pull);
    let reach = Z * (rate * (1.0 - rate) / trials + pull / (4.0 * trials)).sqrt() / (1.0 + pull);
    [if rate == 0.0 { 0.0 } else { centre - reach }, if rate == 1.0 { 1.0 } else { centre + reach }]
}

/// The Wilson interval at the effective sample size of `(hits, total)` clusters. It is never narrower than the
/// plain one. Where the data cannot show how alike a cluster's cases are, each cluster counts as one trial.
pub fn clustered_wilson(clusters: &[(usize, usize)]) -> Option<[f64; 2]> {
    let count = clusters.len() as f64;
    let total = clusters.iter().map(|&(_, total)| total as f64).sum::<f64>();
    if total == 0.0 {
        return None;
    }
    let rate = clusters.iter().map(|&(hits, _)| hits as f64).sum::<f64>() / total;
    if clusters.len() == 1 || rate == 0.0 || rate == 1.0 {
        return Some(wilson(rate, count));
    }
    let squares: f64 = clusters.iter().map(|&(hits, size)| (hits as f64 - rate * size as f64).powi(2)).sum();
    let variance = count / (count - 1.0) * squares / (total * total);
    let design_effect = variance / (rate * (1.0 - rate) / total);
    Some(wilson(rate, total / design_effect.max(1.0)))
}

/// The fewest trials at which the Wilson interval round `rate` is at most `width` from end to end.
pub fn trials_for(rate: f64, width: f64) -> u64 {
    let (mut too_few, mut enough) = (0, 1 << 53);
    while enough - too_few > 1 {
        let middle = u64::midpoint(too_few, enough);
        let [low, high] = wilson(rate, middle as f64);
        if high - low <= width { enough = middle } else { too_few = middle }
    }
    enough
}

/// By nearest rank, so that it is always a value that was measured.
pub fn percentile(values: &[f64], percent: usize) -> Option<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted.get((sorted.len() * percent).div_ceil(100).checked_sub(1)?).copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_close(found: [f64; 2], expected: [f64; 2]) {
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-6), "{found:?} is not {expected:?}");
    }

    /// From `proportion_confint(hits, total, method="wilson")` in statsmodels.
    #[test]
    fn wilson_matches_statsmodels() {
        assert_close(wilson(81.0 / 263.0, 263.0), [0.255289, 0.366210]);
        assert_close(wilson(0.0 / 20.0, 20.0), [0.000000, 0.161125]);
        assert_close(wilson(1.0 / 29.0, 29.0), [0.006113, 0.171755]);
        assert_close(wilson(30.0 / 55.0, 55.0), [0.415227, 0.669747]);
        assert_close(wilson(11.0 / 1100.0, 1100.0), [0.005593, 0.017818]);
        assert_close(wilson(1.0, 10.0), [0.722467, 1.0]);
    }

    /// The variance is that of statsmodels' cluster-robust fit of a constant; the interval is its Wilson at that size.
    #[test]
    fn the_clustered_interval_matches_statsmodels() {
        assert_close(
            clustered_wilson(&[(3, 3), (0, 4), (2, 2), (1, 1), (1, 5), (0, 1)]).unwrap(),
            [0.147911, 0.777032],
        );
    }

    #[test]
    fn clusters_never_narrow_the_interval() {
        assert_eq!(clustered_wilson(&[(1, 2), (1, 2), (1, 2)]), Some(wilson(0.5, 6.0)));
        assert_eq!(clustered_wilson(&[(3, 3), (4, 4)]), Some(wilson(1.0, 2.0)));
        assert_eq!(clustered_wilson(&[(1, 4)]), Some(wilson(0.25, 1.0)));
        assert_eq!(clustered_wilson(&[]), None);
    }

    /// Found by counting upwards with statsmodels' interval.
    #[test]
    fn sizes_match_statsmodels() {
        assert_eq!(trials_for(0.5, 0.2), 93);
        assert_eq!(trials_for(0.8, 0.1), 245);
        assert_eq!(trials_for(1.0, 0.1), 35);
    }

    #[test]
    fn percentiles_are_by_nearest_rank() {
        let values: Vec<f64> = (1..=40).rev().map(f64::from).collect();
        assert_eq!([50, 95].map(|percent| percentile(&values, percent)), [Some(20.0), Some(38.0)]);
        assert_eq!(percentile(&[7.0], 95), Some(7.0));
        assert_eq!(percentile(&[], 50), None);
    }
}
