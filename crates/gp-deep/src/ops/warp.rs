//! gp-core's warps, with their parameters on the tape.

use gp_core::{Warp, Warped};

use crate::Result;
use crate::tape::{Array, Inputs, Op, Pass, Var};

/// z and log dz/dy, from y and then the warp's free parameters.
struct Apply(Warp);

impl Apply {
    fn differentiate(&self, inputs: Inputs<'_>) -> Result<Warped> {
        let values: Vec<f64> = inputs.iter().skip(1).map(|value| value.get(0, 0)).collect();
        Ok(self.0.with_values(&values).differentiate(inputs[0].column(0))?)
    }
}

impl Op for Apply {
    fn forward(&self, inputs: Inputs<'_>, outputs: &mut [Array]) -> Result<()> {
        let Warped { z, log_slope, .. } = self.differentiate(inputs)?;
        outputs[0].set_column(z.column(0).iter().copied());
        outputs[1].set_column(log_slope.column(0).iter().copied());
        Ok(())
    }

    fn reverse(&self, Pass { inputs, seeds, .. }: Pass<'_>, adjoints: &mut [Array]) -> Result<()> {
        let Warped { z, log_slope, bend, .. } = self.differentiate(inputs)?;
        let parameters = self.0.parameters();
        for (row, bend) in bend.into_iter().enumerate() {
            let [of_z, of_log] =
                [0, 1].map(|output| seeds[output].as_ref().map_or(0.0, |seed| seed.get(row, 0)));
            *adjoints[0].get_mut(row, 0) += of_z * log_slope[(row, 0)].exp() + of_log * bend;
            for (input, parameter) in (1..).zip(&parameters) {
                let in_coordinate = of_z * z[(row, input)] + of_log * log_slope[(row, input)];
                *adjoints[input].get_mut(0, 0) +=
                    in_coordinate / parameter.role.slope(inputs[input].get(0, 0));
            }
        }
        Ok(())
    }
}

/// z and log dz/dy.
pub fn warp<'t>(warp: &Warp, parameters: &[Var<'t>], y: Var<'t>) -> (Var<'t>, Var<'t>) {
    if warp.is_identity() {
        return (y, y.tape.zero());
    }
    let outputs = y.tape.apply(Apply(warp.clone()), &[&[y], parameters].concat(), &[false, false]);
    (outputs[0], outputs[1])
}
