//! The last of a flat model's training. Small steps cannot place its mean to many digits, which
//! precise targets need, but given all else the best mean is a least-squares solution.

use gp_linalg::Cholesky;
use nalgebra::DMatrix;

use crate::likelihood::Decoder;
use crate::{Data, Member, Model, Report, Result, Training};

const ROUNDS: usize = 6;
const STEPS: usize = 60;
/// The rise in the bound for each row, past which the noise is fitted again.
const GAIN: f64 = 0.02;
const BLOCK: usize = 2048;

/// For one GP node on certain inputs, with one expert.
pub fn polish(
    model: &mut Model,
    report: &mut Report,
    data: &Data<'_>,
    training: &Training,
) -> Result<()> {
    let names = model.members[0].parameters().map(|(name, _)| name);
    let noises =
        names.filter(|name| !name.ends_with("noise")).fold(training.clone(), Training::hold);
    let noises = Training { warm_up: 0, ..noises }.steps(STEPS).rate(0.1, 0.98);
    for round in 1..=ROUNDS {
        let factor = gp_simd::threads::serially(|| solve_mean(&mut model.members[0], data))?;
        let before = std::mem::replace(&mut report.bound, model.members[0].bound(data)?.total);
        if round == ROUNDS || (round == 1 && report.bound - before < GAIN * data.len() as f64) {
            break;
        }
        let wider = widened(&model.members[0], factor)?;
        if wider.bound(data)?.total > report.bound {
            model.members[0] = wider;
        }
        report.steps += model.train(data, &noises)?.steps;
    }
    Ok(())
}

/// The same mean and noises, under a prior whose variance is larger by `factor`.
fn widened(member: &Member, factor: f64) -> Result<Member> {
    let (mut wider, factor) = (member.clone(), factor.clamp(1.0, 9.0));
    let noise = if member.network.outputs()[0].noise.value().is_some() { 0.0 } else { -1.0 };
    for (name, power) in [
        ("target_sd", 0.5),
        ("mean", -0.5),
        ("bias", -0.5),
        ("pseudo_noise", -1.0),
        ("noise", noise),
    ] {
        let name = format!("f.{name}");
        let values = member.parameter(&name)?.iter().map(|value| value * factor.powf(power));
        wider.set_parameter(&name, &values.collect::<Vec<_>>())?;
    }
    Ok(wider)
}

/// a = (σ² I + AᵀA)⁻¹ Aᵀ z, where A = l L⁻ᵀ and z is the standardised target less the bias. It
/// returns MacKay's factor for the prior's variance: |a|² over the number of directions that are learned.
fn solve_mean(member: &mut Member, data: &Data<'_>) -> Result<f64> {
    let decoder = Decoder::new(member, 0)?;
    let (target, bias) = (&decoder.columns[0], member.parameter("f.bias")?[0]);
    let factor = prior_factor(member, "f", 0)?;
    let mut normal = DMatrix::identity(factor.order(), factor.order()) * target.noise.powi(2);
    let mut mean = DMatrix::zeros(factor.order(), 1);
    for rows in data.rows_with_a_target().collect::<Vec<_>>().chunks(BLOCK) {
        let [mut design, _] = member.expert_kernels("f", 0, &data.inputs.x.select_rows(rows))?;
        factor.whiten_rows(&mut design)?;
        let z = |&row: &usize| target.standardise(data.y[row]) - bias;
        mean += design.tr_mul(&DMatrix::from_iterator(rows.len(), 1, rows.iter().map(z)));
        normal += design.transpose() * design;
    }
    let normal = Cholesky::new(&normal)?;
    normal.solve(&mut mean)?;
    let learned = mean.len() as f64 - target.noise.powi(2) * normal.inverse_factor().norm_squared();
    member.set_parameter("f.mean", mean.as_slice())?;
    Ok(mean.norm_squared() / learned.max(1.0))
}

/// L, for one expert of a GP node.
pub fn prior_factor(member: &Member, node: &str, expert: usize) -> Result<Cholesky> {
    let anywhere = DMatrix::zeros(1, member.inputs);
    let [_, gram] = member.expert_kernels(node, expert, &anywhere)?;
    Ok(Cholesky::new(&(DMatrix::identity(gram.nrows(), gram.nrows()) * member.nugget + gram))?)
}
