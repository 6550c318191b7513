//! The roots, which bring the inputs to a scale on which a practical range of 1 is a sound start.

use gp_kernels::{Param, Role, Values};
use serde::{Deserialize, Serialize};

use super::{Rule, for_each_column};
use crate::Inducing;
use crate::error::{Refusal, check_count, require};
use crate::graph::{Graph, Variances};
use crate::parameters::Entry;
use crate::setting::Root;
use crate::signal::{Column, Origin, Side, Signal};
use crate::tape::{Source, Var};

/// A root: some of the inputs, and the inducing locations of all the GP nodes that grow from it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    /// The inputs that it reads, by position from 0 or by name.
    pub columns: Vec<gp_kernels::Column>,
    /// Whether rows may come with a variance for each of them; not by default.
    #[serde(default)]
    pub uncertain: bool,
    /// How they are scaled.
    #[serde(default)]
    pub transform: Transform,
    /// Whether their training means are subtracted first, as by default.
    #[serde(default = "yes")]
    pub centred: bool,
    /// Where the inducing points lie, and how they are shared between experts.
    #[serde(default)]
    pub inducing: Inducing,
}

fn yes() -> bool {
    true
}

/// A linear map of a root's inputs. Scales are in the inputs' units, and angles in degrees.
///
/// Below, D is the diagonal of the box around the M inducing locations in d inputs. A start outside
/// the default bounds moves to the nearer one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Transform {
    /// Divides each input by its sd, and all by max(1, d/2). Nothing is trained.
    #[default]
    Standard,
    /// None.
    Identity,
    /// Divides all by one `scale`, in [2D / M^(1/d), 2D].
    Isotropic(Param),
    /// Divides each by its own `scale`, from 1/10 of its extent and within 1/100 to 2 times that.
    PerInput(Values),
    /// An ellipse over (east, north) or an ellipsoid over (east, north, up), whose axes are those of
    /// gp-kernels. Each later axis is a `ratio` of the one before, and `angles` turn them.
    Rotated {
        /// The `scale` of the longest axis, in [D/100, 2D] or [D/1000, 2D].
        #[serde(default)]
        scale: Param,
        /// The ratios, in [0.05, 1] and [0.01, 1]. Those left out start at 0.5.
        #[serde(default)]
        ratios: Vec<Param>,
        /// The azimuth, and for three inputs the dip and the rake. Those left out start at 0.
        #[serde(default)]
        angles: Vec<Param>,
    },
}

impl Input {
    /// A root that reads these columns, such as `0..2` or `["east", "north"]`, with the defaults.
    pub fn new(columns: impl IntoIterator<Item: Into<gp_kernels::Column>>) -> Self {
        let columns = columns.into_iter().map(Into::into).collect();
        Self {
            columns,
            uncertain: false,
            transform: Transform::default(),
            centred: true,
            inducing: Inducing::default(),
        }
    }
}

impl Transform {
    /// For each output, the inputs that it reads and their coefficients.
    fn record<'t>(
        &self,
        graph: &mut Graph<'t>,
        root: &Root,
    ) -> Result<Vec<Vec<(usize, Var<'t>)>>, Refusal> {
        let (tape, extents) = (graph.tape, root.extents());
        let (width, diagonal) =
            (extents.len(), extents.iter().fold(0.0, |sum: f64, extent| sum.hypot(*extent)));
        let scales = match self {
            Self::Standard => root
                .spread
                .iter()
                .map(|sd| tape.constant(sd * (0.5 * width as f64).max(1.0)))
                .collect(),
            Self::Identity => vec![tape.constant(1.0); width],
            Self::Isotropic(scale) => {
                let least =
                    2.0 * diagonal / (root.locations().count() as f64).powf((width as f64).recip());
                graph
                    .written("scale", &[(*scale, Entry::positive(least, (least, 2.0 * diagonal)))])?
                    .repeat(width)
            }
            Self::PerInput(scales) => {
                let defaults = extents
                    .iter()
                    .map(|extent| Entry::positive(extent / 10.0, (extent / 100.0, 2.0 * extent)));
                graph.written(
                    "scale",
                    &for_each_column(scales, width)?.into_iter().zip(defaults).collect::<Vec<_>>(),
                )?
            }
            Self::Rotated { scale, ratios, angles } => {
                return rotated(graph, width, diagonal, *scale, ratios, angles);
            }
        };
        Ok(scales
            .into_iter()
            .enumerate()
            .map(|(input, scale)| vec![(input, scale.reciprocal())])
            .collect())
    }
}

/// The rows of diag(1/ℓ) S Qᵀ, with Q = Rz(−azimuth) Rx(−dip) Ry(rake) and S swapping the first two.
fn rotated<'t>(
    graph: &mut Graph<'t>,
    width: usize,
    diagonal: f64,
    scale: Param,
    ratios: &[Param],
    angles: &[Param],
) -> Result<Vec<Vec<(usize, Var<'t>)>>, Refusal> {
    check_count("the number of inputs that it rotates", 2, 3, width)?;
    check_count("the number of its ratios", 0, width - 1, ratios.len())?;
    check_count("the number of its angles", 0, 2 * width - 3, angles.len())?;
    let over = |written: &[Param], defaults: &[Entry]| -> Vec<_> {
        defaults
            .iter()
            .enumerate()
            .map(|(place, &entry)| (written.get(place).copied().unwrap_or_default(), entry))
            .collect()
    };
    let least = diagonal / if width == 2 { 100.0 } else { 1000.0 };
    let mut scales = graph
        .written("scale", &[(scale, Entry::positive(diagonal / 5.0, (least, 2.0 * diagonal)))])?;
    let defaults = [0.05, 0.01].map(|least| Entry::positive(0.5, (least, 1.0)));
    for (axis, ratio) in
        graph.written("ratios", &over(ratios, &defaults[..width - 1]))?.into_iter().enumerate()
    {
        scales.push(scales[axis] * ratio);
    }
    let free = Entry::new(Role::Angle, 0.0, (f64::NEG_INFINITY, f64::INFINITY));
    let angles = graph.written("angles", &over(angles, &[free; 3][..2 * width - 3]))?;
    let unit =
        |axis| (0..width).map(|input| graph.tape.constant(f64::from(input == axis))).collect();
    let mut axes: Vec<Vec<Var<'t>>> = (0..width).map(unit).collect();
    // Each angle turns one axis towards another.
    for (angle, (from, to)) in angles.into_iter().zip([(1, 0), (2, 1), (2, 0)]) {
        let (sin, cos) = (angle.sin_degrees(), (angle + 90.0).sin_degrees());
        let turned =
            axes[from].iter().zip(&axes[to]).map(|(&a, &b)| (cos * a + sin * b, cos * b - sin * a));
        (axes[from], axes[to]) = turned.unzip();
    }
    axes.swap(0, 1);
    Ok(axes
        .into_iter()
        .zip(scales)
        .map(|(axis, scale)| axis.into_iter().map(|part| part / scale).enumerate().collect())
        .collect())
}

impl Rule for Input {
    fn record<'t>(
        &self,
        graph: &mut Graph<'t>,
        parents: &[&Signal<'t>],
    ) -> Result<Signal<'t>, Refusal> {
        require(parents.is_empty(), "an input reads no other node")?;
        let (tape, (number, root)) = (graph.tape, graph.root());
        let raw = |(place, &input): (usize, &usize)| {
            let centre = if self.centred { root.centre[place] } else { 0.0 };
            let variance = match graph.variances {
                Variances::Common if self.uncertain => tape.read(Source::CommonVariance(input)),
                Variances::PerRow if self.uncertain => tape.read(Source::Variance(input)),
                _ => tape.zero(),
            };
            let rows = Side { variance, ..Side::certain(tape.read(Source::Input(input)) - centre) };
            Column::new(rows, Side::certain(tape.read(Source::Location(place)) - centre))
        };
        let raw: Vec<Column<'t>> = root.inputs.iter().enumerate().map(raw).collect();
        let coefficients = self.transform.record(graph, root)?;
        let column = |(place, terms): (usize, Vec<(usize, Var<'t>)>)| {
            let Column { rows, inducing, .. } = Column::combine(
                tape,
                terms.into_iter().map(|(input, weight)| (weight, raw[input])),
                tape.zero(),
            );
            let draws = rows.mean + rows.variance.sqrt() * graph.row_normals(place);
            Column::new(Side { draws, ..rows }, inducing)
        };
        let columns = coefficients.into_iter().enumerate().map(column).collect();
        Ok(Signal { columns, root: Ok(number), is_normal: true, origin: Origin::Other })
    }
}
