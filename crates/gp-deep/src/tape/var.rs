//! An array on a tape, and its arithmetic. Operands repeat along a side that they lack.

use std::ops::{Add, Div, Mul, Sub};

use super::{ONE, Slot, Tape, ZERO};
use crate::ops::{Sum, Term};

#[derive(Clone, Copy)]
pub struct Var<'t> {
    pub tape: &'t Tape,
    pub slot: Slot,
}

impl<'t> Var<'t> {
    /// Whether the graph makes it zero, whatever the values.
    pub fn is_absent(self) -> bool {
        self.slot == ZERO
    }

    /// Σⱼ aᵢⱼ bᵢⱼ for each row i.
    pub fn dot(self, other: Self) -> Self {
        self.multiply(other, false)
    }

    /// Σⱼ aᵢⱼ for each row i.
    pub fn row_sums(self) -> Self {
        self.dot(self.tape.constant(1.0))
    }

    pub fn square(self) -> Self {
        self * self
    }

    fn multiply(self, other: Self, wide: bool) -> Self {
        let term = match (self.slot, other.slot) {
            (ZERO, _) | (_, ZERO) => return self.tape.zero(),
            (ONE, slot) | (slot, ONE) if slot.wide == wide => return Self { slot, ..self },
            (ONE, slot) | (slot, ONE) => Term::linear(1.0, slot),
            (a, b) => Term { factor: 1.0, a, b: Some(b) },
        };
        self.tape.record_sum(Sum { constant: 0.0, terms: vec![term] }, wide)
    }

    /// `constant` + Σ factor · operand.
    fn combine(tape: &'t Tape, constant: f64, parts: &[(f64, Self)]) -> Self {
        let ones = parts.iter().filter(|(_, part)| part.slot == ONE);
        let constant = constant + ones.map(|(factor, _)| factor).sum::<f64>();
        let kept = parts
            .iter()
            .filter(|(factor, part)| *factor != 0.0 && ![ZERO, ONE].contains(&part.slot));
        let terms: Vec<_> = kept.map(|(factor, part)| Term::linear(*factor, part.slot)).collect();
        match terms[..] {
            [] => tape.constant(constant),
            [Term { factor: 1.0, a, .. }] if constant == 0.0 => Self { tape, slot: a },
            _ => {
                let wide = terms.iter().any(|term| term.a.wide);
                tape.record_sum(Sum { constant, terms }, wide)
            }
        }
    }
}

macro_rules! linear_operator {
    ($Op:ident, $op:ident, $sign:expr) => {
        impl $Op for Var<'_> {
            type Output = Self;

            fn $op(self, other: Self) -> Self {
                Self::combine(self.tape, 0.0, &[(1.0, self), ($sign, other)])
            }
        }

        impl $Op<f64> for Var<'_> {
            type Output = Self;

            fn $op(self, other: f64) -> Self {
                self.$op(Mul::mul(other, self.tape.constant(1.0)))
            }
        }

        impl<'t> $Op<Var<'t>> for f64 {
            type Output = Var<'t>;

            fn $op(self, other: Var<'t>) -> Var<'t> {
                Var::combine(other.tape, self, &[($sign, other)])
            }
        }
    };
}

linear_operator!(Add, add, 1.0);
linear_operator!(Sub, sub, -1.0);

impl Mul for Var<'_> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        self.tape.once("product", [self, other], || {
            self.multiply(other, self.slot.wide || other.slot.wide)
        })
    }
}

impl<'t> Mul<Var<'t>> for f64 {
    type Output = Var<'t>;

    fn mul(self, other: Var<'t>) -> Var<'t> {
        Var::combine(other.tape, 0.0, &[(self, other)])
    }
}

/// Division by zero gives zero.
impl Div for Var<'_> {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        self.mul(other.reciprocal())
    }
}
