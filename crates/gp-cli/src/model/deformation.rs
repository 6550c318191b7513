//! Pictures of where a walk takes the inputs.

use gp_core::nalgebra::DMatrix;
use gp_deep::Member;

use super::Model;
use super::plots::pairs;
use crate::error::Result;
use crate::html::{Ink, Page, Plot};

/// The lines of the lattice along each input, and the points on each.
const LINES: usize = 13;
const POINTS: usize = 80;
const MOST_PLOTS: usize = 12;

/// Adds each walk that starts from the inputs. `x` holds the training rows.
pub fn add(page: &mut Page, model: &Model, member: &Member, x: &DMatrix<f64>) -> Result<()> {
    let names = model.columns.names();
    for walk in member.reaches() {
        // One that starts from another GP has no place in the inputs' units.
        let Ok(sites) = member.walked_inputs(&walk.node, x) else { continue };
        page.heading(&format!("The deformation that {} learned", walk.node));
        if x.ncols() != 2 {
            let plot = |(input, name): (usize, &&str)| {
                let (from, ends) =
                    (x.column(input), [x.column(input).min(), x.column(input).max()]);
                let plot = Plot::new(name, name, &format!("{name}, walked"))
                    .line(Ink::Guide, ends.map(|end| (end, end)));
                (
                    plot.dots(Ink::Main, pairs(from.as_slice(), sites.column(input).as_slice())),
                    "Each training row, before and after. On the dashed line it stays put.",
                )
            };
            page.plots(&names.iter().enumerate().take(MOST_PLOTS).map(plot).collect::<Vec<_>>());
            continue;
        }
        let ends = [0, 1].map(|input| (x.column(input).min(), x.column(input).max()));
        let lattice = DMatrix::from_fn(2 * LINES * POINTS, 2, |row, input| {
            let (line, along) = (row / POINTS, (row % POINTS) as f64 / (POINTS - 1) as f64);
            let share = if line / LINES == input {
                along
            } else {
                (line % LINES) as f64 / (LINES - 1) as f64
            };
            ends[input].0 + share * (ends[input].1 - ends[input].0)
        });
        let draw = |title: &str, suffix: &str, lattice: &DMatrix<f64>, sites: &DMatrix<f64>| {
            let (across, up) = lattice.as_slice().split_at(lattice.nrows());
            let plot = Plot::new(
                title,
                &format!("{}{suffix}", names[0]),
                &format!("{}{suffix}", names[1]),
            );
            let plot = across
                .chunks(POINTS)
                .zip(up.chunks(POINTS))
                .fold(plot, |plot, (across, up)| plot.line(Ink::Main, pairs(across, up)));
            plot.dots(Ink::Accent, pairs(sites.column(0).as_slice(), sites.column(1).as_slice()))
        };
        page.plots(&[
            (draw("Before the walk", "", &lattice, x), "A lattice over the training rows, which are the dots."),
            (
                draw("After the walk", ", walked", &member.walked_inputs(&walk.node, &lattice)?, &sites),
                "Where the walk takes them on average. The model is stationary here, so a fold in the data shows as the opposite fold in the lattice, and it shrinks along the layers.",
            ),
        ]);
    }
    Ok(())
}
