//! From a tape to the least program that gives some of its arrays.

use std::sync::Arc;

use super::program::{Stage, Step};
use super::{Action, Program, Record, Slot, Tape, Var};
use crate::ops::{Sum, Term};

impl Action {
    fn operands(&self) -> Vec<Slot> {
        match self {
            Self::Read(_) => Vec::new(),
            Self::Sum(sum) => sum.operands().collect(),
            Self::Apply(_, inputs) => inputs.clone(),
        }
    }
}

impl Tape {
    pub fn program(&self, outputs: &[Var<'_>]) -> Program {
        let outputs: Vec<_> = outputs.iter().map(|var| var.slot).collect();
        let count = self.slot_count();
        let (mut records, uses) = prune(&self.records.borrow(), &outputs, count);
        merge_sums(&mut records, &uses);
        let (records, _) = prune(&records, &outputs, count);

        lay_out(records, &outputs, count)
    }
}

/// Gives each record's arrays their places in its stage.
fn lay_out(records: Vec<Record>, outputs: &[Slot], slots: usize) -> Program {
    let mut places = vec![0; slots];
    // Each pair holds the fixed stage's and then the rows'.
    let mut stages: [Stage; 2] = Default::default();
    let mut sums: [Vec<Option<Sum<Slot>>>; 2] = Default::default();
    let mut trained: [Vec<bool>; 2] = Default::default();
    let is_trained =
        |trained: &[Vec<bool>; 2], slot: Slot| trained[usize::from(slot.per_row)][slot.index];
    for Record { action, outputs } in records {
        let own = usize::from(outputs[0].per_row);
        let (stage, first) = (&mut stages[own], trained[own].len());
        outputs.iter().zip(first..).for_each(|(slot, place)| places[slot.index] = place);
        let placed = |slot: Slot| Slot { index: places[slot.index], ..slot };
        stage.arrays += outputs.len();
        stage.wide_arrays += outputs.iter().filter(|slot| slot.wide).count();
        let (op, inputs, sum) = match action {
            Action::Read(source) => {
                trained[own].push(source.is_trained());
                stage.sources.push((first, source));
                continue;
            }
            Action::Sum(sum) => {
                let (op, inputs) = sum.to_op(outputs[0].wide);
                (Arc::new(op) as _, inputs, Some(sum.map(placed)))
            }
            Action::Apply(op, inputs) => (op, inputs, None),
        };
        let inputs: Vec<_> = inputs.into_iter().map(placed).collect();
        let reads_trained = inputs.iter().any(|&slot| is_trained(&trained, slot));
        trained[own].resize(stage.arrays, reads_trained);
        stage.steps.push(Step { op, inputs, outputs: first..stage.arrays });
        sums[own].push(sum);
    }
    for ((stage, sums), per_row) in stages.iter_mut().zip(&sums).zip([false, true]) {
        stage.plan_reverse(per_row, sums, |slot| is_trained(&trained, slot));
    }
    let [fixed, rows] = stages;
    let outputs = outputs.iter().map(|&slot| Slot { index: places[slot.index], ..slot }).collect();
    Program { fixed, rows, outputs }
}

/// The records that the outputs need, and how often each slot is used among them.
fn prune(records: &[Record], outputs: &[Slot], slots: usize) -> (Vec<Record>, Vec<usize>) {
    let (mut kept, mut uses) = (Vec::new(), vec![0; slots]);
    outputs.iter().for_each(|slot| uses[slot.index] += 1);
    for record in records.iter().rev() {
        if record.outputs.iter().any(|slot| uses[slot.index] > 0) {
            record.action.operands().iter().for_each(|slot| uses[slot.index] += 1);
            kept.push(record.clone());
        }
    }
    kept.reverse();
    (kept, uses)
}

/// Writes each sum that is used once into the sum that uses it, so that it needs no array.
fn merge_sums(records: &mut [Record], uses: &[usize]) {
    let mut sums: Vec<Option<Sum<Slot>>> = vec![None; uses.len()];
    for Record { action, outputs } in records {
        let (Action::Sum(sum), out) = (action, outputs[0]) else { continue };
        for mut term in std::mem::take(&mut sum.terms) {
            for operand in [Some(&mut term.a), term.b.as_mut()].into_iter().flatten() {
                if let Some(Sum { constant: 0.0, terms }) = &sums[operand.index]
                    && let [Term { factor, a, b: None }] = terms[..]
                    && a.wide == operand.wide
                {
                    (term.factor, *operand) = (term.factor * factor, a);
                }
            }
            let alike = term.a.wide == out.wide && term.a.per_row == out.per_row;
            let inner = &mut sums[term.a.index];
            let is_constant = inner.as_ref().is_some_and(|inner| inner.terms.is_empty());
            let merges = term.b.is_none() && (is_constant || (alike && uses[term.a.index] == 1));
            match inner.as_ref().filter(|_| merges) {
                Some(inner) => {
                    sum.constant += term.factor * inner.constant;
                    let scaled =
                        |part: &Term<Slot>| Term { factor: term.factor * part.factor, ..*part };
                    sum.terms.extend(inner.terms.iter().map(scaled));
                }
                None => sum.terms.push(term),
            }
        }
        sums[out.index] = Some(sum.clone());
    }
}
