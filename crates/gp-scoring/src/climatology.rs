//! The CRPS of always forecasting the distribution of the observations, in bounded memory.

use std::hint::select_unpredictable;

/// The observations are kept as about this many points of equal weight.
const CENTROIDS: usize = 1024;

/// A sketch of the observations: (value, weight) pairs. It is exact up to 2,048 of them. Beyond
/// that, neighbours are joined, which keeps the mean and all but the distances within a centroid.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Climatology(Vec<(f64, f64)>);

impl Climatology {
    pub fn extend(&mut self, values: &[f64], weights: &[f64]) {
        if self.0.len() + values.len() > 2 * CENTROIDS && values.len() > CENTROIDS {
            self.add(bucket(values, weights));
        } else {
            self.add(values.iter().copied().zip(weights.iter().copied()));
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.add(other.0.iter().copied());
    }

    fn add(&mut self, points: impl Iterator<Item = (f64, f64)>) {
        self.0.extend(points.filter(|point| point.1 > 0.0));
        if self.0.len() > 2 * CENTROIDS {
            self.compress();
        }
    }

    fn sorted(&self) -> (Vec<(f64, f64)>, f64) {
        let mut points = self.0.clone();
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        (points, self.0.iter().map(|point| point.1).sum())
    }

    /// Joins the points whose middles fall in the same slice of the total weight.
    fn compress(&mut self) {
        let (points, total) = self.sorted();
        let mut centroids = vec![(0.0, 0.0); CENTROIDS];
        let mut below = 0.0;
        for (value, weight) in points {
            let slice = ((below + 0.5 * weight) / total * CENTROIDS as f64) as usize;
            let centroid = &mut centroids[slice.min(CENTROIDS - 1)];
            centroid.1 += weight;
            centroid.0 += (value - centroid.0) * (weight / centroid.1);
            below += weight;
        }
        centroids.retain(|centroid| centroid.1 > 0.0);
        self.0 = centroids;
    }

    /// ½ E|Y − Y′| = ∫ G (1 − G), where G is the CDF of the observations.
    pub fn crps(&self) -> f64 {
        let (points, total) = self.sorted();
        let mut below = 0.0;
        let area = |pair: &[(f64, f64)]| {
            below += pair[0].1 / total;
            (pair[1].0 - pair[0].0) * below * (1.0 - below)
        };
        points.windows(2).map(area).sum()
    }
}

/// The centroids of many points, in buckets cut at a sample of them. It is much cheaper than a sort.
fn bucket(values: &[f64], weights: &[f64]) -> impl Iterator<Item = (f64, f64)> + use<> {
    const CUTS: usize = 127;
    const GROUP: usize = 8;
    // Steps of the golden ratio do not fall into step with a season.
    let sample = |k: usize| (k as f64 * 0.618_033_988_749_895).fract() * values.len() as f64;
    let mut cuts: [f64; CUTS] = std::array::from_fn(|k| values[sample(k) as usize]);
    cuts.sort_unstable_by(f64::total_cmp);
    let origin = cuts[CUTS / 2];
    let mut sums = [(0.0, 0.0); CUTS + 1];
    for (values, weights) in values.chunks(GROUP).zip(weights.chunks(GROUP)) {
        // Bisections side by side and without branches count the cuts at or below each value.
        let group: [f64; GROUP] =
            values.try_into().unwrap_or_else(|_| std::array::from_fn(|i| values[i % values.len()]));
        let mut places = [0; GROUP];
        for step in [64, 32, 16, 8, 4, 2, 1] {
            for (place, value) in places.iter_mut().zip(group) {
                *place =
                    select_unpredictable(cuts[*place + step - 1] <= value, *place + step, *place);
            }
        }
        for ((value, weight), place) in values.iter().zip(weights).zip(places) {
            let sum = &mut sums[place];
            *sum = (sum.0 + weight * (value - origin), sum.1 + weight);
        }
    }
    sums.into_iter().map(move |(sum, weight)| (origin + sum / weight, weight))
}
