//! Operations that only move entries, or add them up.

use crate::Result;
use crate::tape::{Array, Inputs, Op, Pass, Tape, Var, joint_shape};

/// A column as a uniform row.
struct AsRow;

impl Op for AsRow {
    fn forward(&self, inputs: Inputs<'_>, outputs: &mut [Array]) -> Result<()> {
        outputs[0].set_row(inputs[0].column(0).iter().copied());
        Ok(())
    }

    fn reverse(&self, pass: Pass<'_>, adjoints: &mut [Array]) -> Result<()> {
        let Some(seed) = &pass.seeds[0] else { return Ok(()) };
        gp_simd::vectorized!(for (adjoint, seed) in
            adjoints[0].column_mut(0).iter_mut().zip(&seed.lanes)
        {
            *adjoint += seed.sum();
        });
        Ok(())
    }
}

/// The sum of a column.
struct Total;

impl Op for Total {
    fn forward(&self, inputs: Inputs<'_>, outputs: &mut [Array]) -> Result<()> {
        outputs[0].set_scalar(inputs[0].column(0).iter().sum());
        Ok(())
    }

    fn reverse(&self, pass: Pass<'_>, adjoints: &mut [Array]) -> Result<()> {
        let seed = pass.seeds[0].as_ref().map_or(0.0, Array::lane_sum);
        adjoints[0].column_mut(0).iter_mut().for_each(|adjoint| *adjoint += seed);
        Ok(())
    }
}

struct Diagonal;

impl Op for Diagonal {
    fn forward(&self, inputs: Inputs<'_>, outputs: &mut [Array]) -> Result<()> {
        outputs[0].set_column((0..inputs[0].shape().0).map(|i| inputs[0].get(i, i)));
        Ok(())
    }

    fn reverse(&self, pass: Pass<'_>, adjoints: &mut [Array]) -> Result<()> {
        for (i, seed) in pass.seeds.iter().flatten().flat_map(|seed| seed.column(0)).enumerate() {
            *adjoints[0].get_mut(i, i) += seed;
        }
        Ok(())
    }
}

/// A matrix, plus a column or a scalar along its diagonal.
struct PlusDiagonal;

impl Op for PlusDiagonal {
    fn forward(&self, inputs: Inputs<'_>, outputs: &mut [Array]) -> Result<()> {
        outputs[0].reshape(inputs[0].shape());
        outputs[0].lanes.copy_from_slice(&inputs[0].lanes);
        (0..inputs[0].shape().0).for_each(|i| *outputs[0].get_mut(i, i) += inputs[1].get(i, 0));
        Ok(())
    }

    fn reverse(&self, pass: Pass<'_>, adjoints: &mut [Array]) -> Result<()> {
        let Some(seed) = &pass.seeds[0] else { return Ok(()) };
        adjoints[0].add(seed);
        (0..seed.shape().0).for_each(|i| *adjoints[1].get_mut(i, 0) += seed.get(i, i));
        Ok(())
    }
}

/// Columns side by side, each being this column of an input. It has no reverse pass.
struct Join(usize);

impl Op for Join {
    fn forward(&self, inputs: Inputs<'_>, outputs: &mut [Array]) -> Result<()> {
        let out = &mut outputs[0];
        out.reshape((joint_shape(inputs.iter()).0, inputs.len()));
        let chunks = out.chunks();
        for (place, lanes) in out.lanes.iter_mut().enumerate() {
            *lanes = inputs[place / chunks].reader().at(place % chunks, self.0);
        }
        Ok(())
    }
}

struct ConstantRow(Vec<f64>);

impl Op for ConstantRow {
    fn forward(&self, _: Inputs<'_>, outputs: &mut [Array]) -> Result<()> {
        outputs[0].set_row(self.0.iter().copied());
        Ok(())
    }
}

/// A uniform row of constants.
pub fn row_of(tape: &Tape, values: Vec<f64>) -> Var<'_> {
    tape.apply(ConstantRow(values), &[], &[true])[0]
}

/// Columns side by side, for draws.
pub fn join<'t>(tape: &'t Tape, columns: &[Var<'t>]) -> Var<'t> {
    tape.apply(Join(0), columns, &[true])[0]
}

impl Var<'_> {
    /// A column turned into a row, which repeats down any number of rows.
    pub fn as_row(self) -> Self {
        if self.is_absent() {
            return self;
        }
        self.tape.once("row", [self; 2], || self.tape.apply(AsRow, &[self], &[true])[0])
    }

    /// The sum of a column.
    pub fn total(self) -> Self {
        self.tape.apply(Total, &[self], &[false])[0]
    }

    pub fn diagonal(self) -> Self {
        self.tape.apply(Diagonal, &[self], &[false])[0]
    }

    pub fn plus_diagonal(self, diagonal: Self) -> Self {
        self.tape.apply(PlusDiagonal, &[self, diagonal], &[true])[0]
    }

    /// One column, for draws.
    pub fn column(self, column: usize) -> Self {
        if self.slot.wide { self.tape.apply(Join(column), &[self], &[false])[0] } else { self }
    }
}
