//! AMSGrad (Reddi, Kale and Kumar, 2018), or Adam, on the parameters' coordinates, with clipping.

use crate::parameters::Layout;

/// How slowly the gradient's mean and its square are forgotten.
const AMSGRAD_BETAS: (f64, f64) = (0.9, 0.999);
const ADAM_BETAS: (f64, f64) = (0.9, 0.98);
const EPSILON: f64 = 1e-7;

#[derive(Clone, Copy)]
struct State {
    mean: f64,
    square: f64,
    /// The largest `square` so far, or Adam's latest.
    top: f64,
    /// Each β to the power of the steps that this coordinate has taken.
    powers: (f64, f64),
}

pub struct Optimiser {
    states: Vec<State>,
    is_adam: bool,
}

impl Optimiser {
    pub fn new(layout: &Layout, is_adam: bool) -> Self {
        let start = State { mean: 0.0, square: 0.0, top: 0.0, powers: (1.0, 1.0) };
        Self { states: vec![start; layout.entries.len()], is_adam }
    }

    /// Moves the values at `places` up their gradient, which is in natural units and is used up.
    pub fn step(
        &mut self,
        layout: &Layout,
        places: &[usize],
        rate: f64,
        values: &mut [f64],
        gradient: &mut [f64],
    ) {
        let betas = if self.is_adam { ADAM_BETAS } else { AMSGRAD_BETAS };
        for &place in places {
            let (entry, state, value) =
                (&layout.entries[place], &mut self.states[place], &mut values[place]);
            let slope =
                std::mem::take(&mut gradient[place]) * entry.role.slope(*value) * entry.unit;
            state.mean = betas.0 * state.mean + (1.0 - betas.0) * slope;
            state.square = betas.1 * state.square + (1.0 - betas.1) * slope * slope;
            state.top = if self.is_adam { state.square } else { state.top.max(state.square) };
            state.powers = (state.powers.0 * betas.0, state.powers.1 * betas.1);
            let stride = rate * (1.0 - state.powers.1).sqrt() * state.mean
                / ((1.0 - state.powers.0) * (state.top.sqrt() + EPSILON));
            *value = entry.moved(*value, stride);
        }
        layout.normalise(values);
    }
}
