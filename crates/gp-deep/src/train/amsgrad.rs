//! AMSGrad (Reddi, Kale and Kumar, 2018) on the parameters' coordinates, with clipping.

use crate::parameters::Layout;

const BETAS: (f64, f64) = (0.9, 0.999);
const EPSILON: f64 = 1e-7;

#[derive(Clone, Copy)]
struct State {
    mean: f64,
    square: f64,
    /// The largest `square` so far.
    top: f64,
    /// Each β to the power of the steps that this coordinate has taken.
    powers: (f64, f64),
}

pub struct AmsGrad(Vec<State>);

impl AmsGrad {
    pub fn new(layout: &Layout) -> Self {
        Self(vec![
            State { mean: 0.0, square: 0.0, top: 0.0, powers: (1.0, 1.0) };
            layout.entries.len()
        ])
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
        for &place in places {
            let (entry, state, value) =
                (&layout.entries[place], &mut self.0[place], &mut values[place]);
            let slope =
                std::mem::take(&mut gradient[place]) * entry.role.slope(*value) * entry.unit;
            state.mean = BETAS.0 * state.mean + (1.0 - BETAS.0) * slope;
            state.square = BETAS.1 * state.square + (1.0 - BETAS.1) * slope * slope;
            state.top = state.top.max(state.square);
            state.powers = (state.powers.0 * BETAS.0, state.powers.1 * BETAS.1);
            let stride = rate * (1.0 - state.powers.1).sqrt() * state.mean
                / ((1.0 - state.powers.0) * (state.top.sqrt() + EPSILON));
            *value = entry.moved(*value, stride);
        }
        layout.normalise(values);
    }
}
