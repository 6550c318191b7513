//! The dense work that no method avoids, done by the back end's own routines on ready buffers.
//! Each comes in both layouts, and the faster counts.

#[cfg_attr(feature = "openblas", path = "openblas.rs")]
#[cfg_attr(not(feature = "openblas"), path = "embedded.rs")]
mod bare;

use std::cell::RefCell;
use std::rc::Rc;

use anyhow::Result;
use gp_benches::timing::time;
use gp_core::Posterior;
use gp_linalg::Cholesky;
use nalgebra::DMatrix;

use super::row::Floor;

/// Which way round the operands lie in memory.
#[derive(Clone, Copy, PartialEq)]
enum Layout {
    Plain,
    Transposed,
}

/// The Cholesky factor of the model's covariance, and the inverse from it.
pub fn factor_and_inverse(posterior: &Posterior) -> Result<Vec<Floor<'static>>> {
    let covariance = covariance(posterior)?;
    let (order, buffers) = (covariance.nrows(), [covariance.clone(), covariance.clone()]);
    Ok(variants(
        order,
        (covariance, buffers),
        |(covariance, [matrix, scratch]), layout, threads| {
            matrix.copy_from(covariance);
            let (seconds, outcome) =
                time(|| bare::factor_and_invert(matrix, scratch, layout, threads));
            outcome.map(|()| seconds)
        },
    ))
}

/// Triangular solves with the model's factor, for `count` right-hand sides at once.
pub fn triangular_solves(posterior: &Posterior, count: usize) -> Result<Vec<Floor<'static>>> {
    let lower = Cholesky::new(&covariance(posterior)?)?.into_lower();
    let (order, sides) = (lower.nrows(), vec![1.0; lower.nrows() * count]);
    Ok(variants(order, (lower, sides), |(lower, sides), layout, threads| {
        sides.fill(1.0);
        Ok(time(|| bare::solve(lower, sides, layout, threads)).0)
    }))
}

/// The products in a sparse GP's step on `rows` rows: the kernel times B⁻¹, the gradient in B⁻¹, and
/// the two that take that back to B.
pub fn step_products(rows: usize, points: usize) -> Vec<Floor<'static>> {
    let buffers = [rows, rows, points, points].map(|size| DMatrix::repeat(size, points, 1.0));
    variants(points, buffers, |[kernel, solved, inverse, square], layout, threads| {
        let (rows, points) = kernel.shape();
        let [kernel, solved, inverse, square] =
            [kernel, solved, inverse, square].map(DMatrix::as_mut_slice);
        let (seconds, ()) = time(|| {
            match layout {
                Layout::Plain => bare::multiply(solved, kernel, inverse, [rows, points], threads),
                Layout::Transposed => {
                    bare::multiply(solved, inverse, kernel, [points, points], threads)
                }
            }
            bare::multiply(square, kernel, solved, [points, rows], threads);
            (0..2).for_each(|_| bare::multiply(square, inverse, inverse, [points; 2], threads));
        });
        Ok(seconds)
    })
}

/// Another of our own operations, as a floor.
pub fn operation<'a, R, E: Into<anyhow::Error>>(
    mut work: impl FnMut() -> Result<R, E> + 'a,
) -> Vec<Floor<'a>> {
    let mut spent = 0.0;
    vec![Box::new(move || {
        // A floor far slower than its row would otherwise run as often.
        if spent > 2.0 {
            return Ok(f64::INFINITY);
        }
        let (seconds, outcome) = time(&mut work);
        spent += seconds;
        outcome.map(|_| seconds).map_err(Into::into)
    })]
}

fn covariance(posterior: &Posterior) -> Result<DMatrix<f64>> {
    let mut matrix = posterior.kernel().matrix(posterior.data().0)?;
    matrix.set_diagonal(&matrix.diagonal().add_scalar(posterior.noise_variance().unwrap_or(0.0)));
    Ok(matrix)
}

/// A floor for each layout, on shared buffers. A small matrix also tries one thread, which can win.
fn variants<B: 'static>(
    order: usize,
    buffers: B,
    run: fn(&mut B, Layout, usize) -> Result<f64>,
) -> Vec<Floor<'static>> {
    let buffers = Rc::new(RefCell::new(buffers));
    let all = gp_simd::threads::count_for(f64::INFINITY);
    let counts = if all > 1 && order < 1000 { vec![all, 1] } else { vec![all] };
    let mut floors: Vec<Floor<'static>> = Vec::new();
    for threads in counts {
        for layout in [Layout::Plain, Layout::Transposed] {
            let buffers = Rc::clone(&buffers);
            floors.push(Box::new(move || run(&mut buffers.borrow_mut(), layout, threads)));
        }
    }
    floors
}
