//! Exponential tilts of a law on a few bins: the closest law under which features have given means.

pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Gram–Schmidt under `law`, after the constant. A feature that adds nothing, as with two or three
/// members, becomes 0.
pub(crate) fn orthonormal(features: &[Vec<f64>], law: &[f64]) -> Vec<Vec<f64>> {
    let inner = |a: &[f64], b: &[f64]| (0..law.len()).map(|i| law[i] * a[i] * b[i]).sum::<f64>();
    let mut basis = vec![vec![1.0; law.len()]];
    for feature in features {
        let mut rest = feature.clone();
        for earlier in &basis {
            let projection = inner(&rest, earlier);
            rest.iter_mut().zip(earlier).for_each(|(rest, earlier)| *rest -= projection * earlier);
        }
        let norm = inner(&rest, &rest).sqrt();
        basis.push(rest.iter().map(|rest| if norm > 1e-7 { rest / norm } else { 0.0 }).collect());
    }
    basis.split_off(1)
}

/// The law ∝ `law` · exp(θ · feature) under which the feature has the given mean. That is the
/// closest such law to `law`. θ comes from Newton's method, kept within a bracket.
pub(crate) fn tilt(law: &[f64], feature: &[f64], mean: f64) -> Vec<f64> {
    let (mut theta, mut low, mut high) = (0.0, f64::NEG_INFINITY, f64::INFINITY);
    let mut tilted = law.to_vec();
    for _ in 0..100 {
        let current = dot(&tilted, feature);
        if (current - mean).abs() < 1e-10 {
            break;
        }
        if current < mean {
            low = theta
        } else {
            high = theta
        }
        let variance: f64 =
            tilted.iter().zip(feature).map(|(p, f)| p * (f - current).powi(2)).sum();
        let reach = 1.0 + f64::abs(theta);
        let next = theta + ((mean - current) / variance).clamp(-reach, reach);
        theta = if low < next && next < high { next } else { low.midpoint(high) };
        let top = feature.iter().map(|f| theta * f).fold(f64::MIN, f64::max);
        for (i, tilted) in tilted.iter_mut().enumerate() {
            *tilted = (law[i] * (theta * feature[i] - top).exp()).max(f64::MIN_POSITIVE);
        }
        let total: f64 = tilted.iter().sum();
        tilted.iter_mut().for_each(|p| *p /= total);
    }
    tilted
}

/// Tilts `law` until every feature has its observed mean. With z and z², that is a shift and a
/// change of spread. Features that are orthogonal under the current law hardly disturb each other.
pub(crate) fn fit(features: &[Vec<f64>], law: &[f64], observed: &[f64]) -> Vec<f64> {
    let mut law = law.to_vec();
    for _ in 0..8 {
        for feature in orthonormal(features, &law) {
            law = tilt(&law, &feature, dot(&feature, observed));
        }
    }
    law
}

/// The log-likelihood that `fitted` gains over `expected`, for each case.
pub(crate) fn gain(observed: &[f64], expected: &[f64], fitted: &[f64]) -> f64 {
    (0..observed.len()).map(|i| observed[i] * (fitted[i] / expected[i]).ln()).sum()
}
