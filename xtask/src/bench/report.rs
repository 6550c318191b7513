//! Judges the measurements against their targets, and lays them out.

use super::row::{Job, Measure, Row, Target};
use crate::page;

/// Two fits reach the same evidence if they are this close.
const SAME_EVIDENCE: f64 = 0.1;

/// One row's measurements with one number of threads.
pub struct Contest {
    pub row: Row,
    pub threads: u16,
    /// One for each of our builds.
    pub ours: Vec<Measure>,
    pub peers: Vec<Measure>,
}

/// Whether a fit finished with the other's evidence or more.
fn reaches(fit: &Measure, other: &Measure) -> bool {
    !fit.stopped && (other.stopped || fit.values[0] >= other.values[0] - SAME_EVIDENCE)
}

/// The least time of the fits that reach our evidence, or the best of their own if that is lower.
pub fn fastest_fit<'a>(
    fits: impl Iterator<Item = &'a Measure> + Clone,
    ours: &Measure,
) -> Option<f64> {
    let counts =
        |fit: &&Measure| reaches(fit, ours) || fits.clone().all(|other| reaches(fit, other));
    fits.clone().filter(counts).map(|fit| fit.seconds).reduce(f64::min)
}

impl Contest {
    pub fn is_fit(&self) -> bool {
        self.row.job.as_ref().is_some_and(Job::is_fit)
    }

    /// Over the fastest peer, or the one that is named.
    fn speedup(&self, ours: &Measure, named: Option<&str>) -> Option<f64> {
        let peers = self.peers.iter().filter(|peer| named.is_none_or(|name| peer.name == name));
        let fastest = if self.is_fit() {
            fastest_fit(peers, ours)
        } else {
            peers.map(|peer| peer.seconds).reduce(f64::min)
        };
        Some(fastest? / ours.seconds)
    }

    fn is_met(&self, ours: &Measure) -> bool {
        let faster = |peer, least| self.speedup(ours, peer).is_some_and(|ratio| ratio >= least);
        let near_floor = |most: f64| ours.floor.is_some_and(|floor| ours.seconds <= most * floor);
        let meets = |target: &Target| match *target {
            Target::Speedup(least) => faster(None, least),
            Target::SpeedupOver(peer, least) => faster(Some(peer), least),
            Target::Floor(most) => near_floor(most),
            Target::SpeedupOrFloor(least, most) => faster(None, least) || near_floor(most),
            Target::AtMost(most, _) => ours.values[0] <= most,
        };
        let is_best = !self.is_fit() || self.peers.iter().all(|peer| reaches(ours, peer));
        is_best && self.row.targets.iter().all(meets)
    }

    fn time(&self, measure: &Measure) -> String {
        let time = duration(measure.seconds);
        match &measure.values[..] {
            _ if measure.stopped => format!("over {time}"),
            [evidence, scores @ ..] if self.is_fit() => {
                let scores: String = scores.iter().map(|score| format!(", {score:.3}")).collect();
                format!("{time} ({evidence:.2}{scores})")
            }
            _ => time,
        }
    }
}

/// A table of times, with a column for each peer.
pub fn times(contests: &[Contest]) -> String {
    let mut peers: Vec<&str> = Vec::new();
    for peer in contests.iter().flat_map(|contest| &contest.peers) {
        if !peers.contains(&peer.name.as_str()) {
            peers.push(&peer.name);
        }
    }
    let header = [&["Ours"][..], &peers, &["Speed-up", "Floor", "Ours / floor"]].concat();
    table(contests, &header, |contest, ours| {
        let peer = |name: &&str| contest.peers.iter().find(|peer| peer.name == *name);
        let mut cells = vec![Some(contest.time(ours))];
        cells.extend(peers.iter().map(|name| peer(name).map(|peer| contest.time(peer))));
        cells.extend([
            contest.speedup(ours, None).map(|ratio| format!("{}×", significant(ratio))),
            ours.floor.map(duration),
            ours.floor.map(|floor| significant(ours.seconds / floor)),
        ]);
        cells.into_iter().map(Option::unwrap_or_default).collect()
    })
}

/// A table of each row's first value.
pub fn amounts(contests: &[Contest]) -> String {
    table(contests, &["Ours"], |_, ours| vec![format!("{:.2}", ours.values[0])])
}

/// A line for each contest and back end, without the columns that would be empty.
pub fn table(
    contests: &[Contest],
    figures: &[&str],
    cells: impl Fn(&Contest, &Measure) -> Vec<String>,
) -> String {
    let mut contests: Vec<&Contest> = contests.iter().collect();
    let names: Vec<&String> = contests.iter().map(|contest| &contest.row.name).collect();
    contests.sort_by_key(|contest| names.iter().position(|&name| *name == contest.row.name));
    let mut lines = Vec::new();
    for contest in contests {
        let targets: Vec<String> = contest.row.targets.iter().map(Target::to_string).collect();
        for ours in &contest.ours {
            let back_end = if contest.ours.len() > 1 { &ours.name } else { "" };
            let work = vec![contest.row.name.clone(), contest.threads.to_string(), back_end.into()];
            let met = if contest.is_met(ours) { "yes" } else { "**no**" };
            let met = if targets.is_empty() { "" } else { met };
            lines.push([work, cells(contest, ours), vec![targets.join(", "), met.into()]].concat());
        }
    }
    let header = [&["Work", "Threads", "Back end"], figures, &["Target", "Met"]].concat();
    let is_used = |&column: &usize| lines.iter().any(|line| !line[column].is_empty());
    let used: Vec<usize> = (0..header.len()).filter(is_used).collect();
    let header: Vec<&str> = used.iter().map(|&column| header[column]).collect();
    let pick = |line: &Vec<String>| used.iter().map(|&column| line[column].clone()).collect();
    page::table(&header, lines.iter().map(pick))
}

pub fn duration(seconds: f64) -> String {
    let (scale, unit) = match seconds {
        1.0.. => (1.0, "s"),
        1e-4.. => (1e3, "ms"),
        _ => (1e6, "µs"),
    };
    format!("{} {unit}", significant(scale * seconds))
}

/// To three significant digits.
fn significant(value: f64) -> String {
    let decimals = (2.0 - value.log10().floor()).clamp(0.0, 6.0) as usize;
    format!("{value:.decimals$}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fit(seconds: f64, evidence: f64) -> Measure {
        Measure { seconds, values: vec![evidence], floor: Some(0.9), ..Measure::default() }
    }

    fn is_met(target: Target, peers: Vec<Measure>) -> bool {
        let job = Job { peers: &[], task: "fit", model: "", inputs: Box::new(|| Ok(Vec::new())) };
        let row = Row::new("", [target], || Ok(Measure::default())).against(job);
        Contest { row, threads: 1, ours: Vec::new(), peers }.is_met(&fit(1.0, -10.0))
    }

    #[test]
    fn a_fit_is_judged_against_peers_that_reach_the_same_evidence() {
        let tenfold = Target::Speedup(10.0);
        assert!(is_met(tenfold, vec![fit(12.0, -10.0), fit(2.0, -15.0)]));
        assert!(!is_met(tenfold, vec![fit(12.0, -10.0), fit(9.0, -10.01)]));
        assert!(!is_met(tenfold, vec![fit(12.0, -9.0)]), "we stopped short");
        assert!(!is_met(tenfold, Vec::new()), "nobody was beaten");
    }

    #[test]
    fn the_floor_is_a_target_alone_or_as_an_alternative() {
        assert!(is_met(Target::Floor(1.15), Vec::new()) && !is_met(Target::Floor(1.1), Vec::new()));
        assert!(is_met(Target::SpeedupOrFloor(2.0, 1.2), vec![fit(1.5, -10.0)]));
        assert!(!is_met(Target::SpeedupOrFloor(2.0, 1.1), vec![fit(1.5, -10.0)]));
    }
}
