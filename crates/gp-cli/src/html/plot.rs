//! Plots, as inline SVG that takes its colours from the page.

use html_escape::encode_safe as escape;

const HEIGHT: f64 = 300.0;
/// More dots than this are thinned evenly, and are drawn smaller from a tenth of it.
const MOST_DOTS: usize = 5000;
/// A map's colours, low to high: five from viridis, by Nathaniel Smith and Stéfan van der Walt (CC0).
const RAMP: [[f64; 3]; 5] = [
    [68.0, 1.0, 84.0],
    [59.0, 82.0, 139.0],
    [33.0, 145.0, 140.0],
    [94.0, 201.0, 98.0],
    [253.0, 231.0, 37.0],
];
const SHADES: usize = 32;
const LEGEND_WIDTH: f64 = 62.0;
/// The margins around the axes: left, right, top and bottom.
const MARGINS: [f64; 4] = [62.0, 14.0, 10.0, 42.0];

/// The role of a layer, which sets its colour.
#[derive(Clone, Copy, Debug)]
pub enum Ink {
    /// What the plot is about.
    Main,
    /// What that is set against.
    Accent,
    /// A reference. Its lines are dashed.
    Guide,
    /// A place on a map.
    Site,
}

type Point = (f64, f64);

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    Line,
    Dots,
    Band,
    Bars,
}

/// Layers on one pair of linear axes, drawn in the order given. Points that are not finite are skipped.
pub struct Plot {
    pub(super) title: String,
    labels: [String; 2],
    layers: Vec<(Mark, Ink, Vec<Point>)>,
    cells: Option<Cells>,
}

/// Values on a grid, row by row from the bottom.
struct Cells {
    ranges: [(f64, f64); 2],
    columns: usize,
    values: Vec<f64>,
}

impl Plot {
    /// An empty plot.
    pub fn new(title: &str, x_label: &str, y_label: &str) -> Self {
        Self {
            title: title.into(),
            labels: [x_label.into(), y_label.into()],
            layers: Vec::new(),
            cells: None,
        }
    }

    fn layer(mut self, mark: Mark, ink: Ink, points: impl IntoIterator<Item = Point>) -> Self {
        let finite = points.into_iter().filter(|(x, y)| x.is_finite() && y.is_finite());
        self.layers.push((mark, ink, finite.collect()));
        self
    }

    /// Joins points (x, y).
    pub fn line(self, ink: Ink, points: impl IntoIterator<Item = Point>) -> Self {
        self.layer(Mark::Line, ink, points)
    }

    /// Marks points (x, y).
    pub fn dots(self, ink: Ink, points: impl IntoIterator<Item = Point>) -> Self {
        let points: Vec<Point> = points.into_iter().collect();
        let step = points.len().div_ceil(MOST_DOTS).max(1);
        self.layer(Mark::Dots, ink, points.into_iter().step_by(step))
    }

    /// Colours a grid over these ranges of x and y, under all layers. `values` run row by row from
    /// the bottom.
    pub fn cells(self, ranges: [(f64, f64); 2], columns: usize, values: &[f64]) -> Self {
        Self { cells: Some(Cells { ranges, columns, values: values.to_vec() }), ..self }
    }

    /// Shades between two curves, given as (x, lower, upper).
    pub fn band(self, ink: Ink, points: impl IntoIterator<Item = (f64, f64, f64)>) -> Self {
        let (lower, upper): (Vec<_>, Vec<_>) =
            points.into_iter().map(|(x, low, high)| ((x, low), (x, high))).unzip();
        self.layer(Mark::Band, ink, lower.into_iter().chain(upper.into_iter().rev()))
    }

    /// Draws bars of equal width, side by side from `from` to `to`.
    pub fn bars(self, ink: Ink, from: f64, to: f64, heights: &[f64]) -> Self {
        let x = |position: f64| from + (to - from) * position / heights.len() as f64;
        let outline = |(bar, &height): (usize, &f64)| {
            let (left, right) = (x(bar as f64 + 0.04), x(bar as f64 + 0.96));
            [(left, 0.0), (left, height), (right, height), (right, 0.0)]
        };
        self.layer(Mark::Bars, ink, heights.iter().enumerate().flat_map(outline))
    }

    pub(super) fn svg(&self, width: f64) -> String {
        let right = width - self.cells.as_ref().map_or(MARGINS[1], |_| LEGEND_WIDTH);
        let height = self.cells.as_ref().map_or(HEIGHT, |cells| {
            (cells.height(right - MARGINS[0]) + MARGINS[2] + MARGINS[3]).round()
        });
        let [left, top, bottom] = [MARGINS[0], MARGINS[2], height - MARGINS[3]];
        let corners =
            self.cells.iter().flat_map(|Cells { ranges: [x, y], .. }| [(x.0, y.0), (x.1, y.1)]);
        let points =
            || self.layers.iter().flat_map(|layer| &layer.2).copied().chain(corners.clone());
        let x = Axis::new(points().map(|point| point.0), left, right);
        let y = Axis::new(points().map(|point| point.1), bottom, top);
        let mut svg = format!(
            "<svg viewBox=\"0 0 {width} {height}\" role=\"img\" aria-label=\"{}\">",
            escape(&self.title)
        );
        for (at, label) in x.ticks() {
            svg += &format!("<path class=\"rule\" d=\"M{at:.1} {top}V{bottom}\"/>");
            svg += &text(at, bottom + 16.0, "middle", 0, &label);
        }
        for (at, label) in y.ticks() {
            svg += &format!("<path class=\"rule\" d=\"M{left} {at:.1}H{right}\"/>");
            svg += &text(left - 6.0, at + 4.0, "end", 0, &label);
        }
        svg += &text(left.midpoint(right), height - 6.0, "middle", 0, &self.labels[0]);
        svg += &text(11.0, top.midpoint(bottom), "middle", -90, &self.labels[1]);
        svg.extend(self.cells.iter().map(|cells| cells.svg(&x, &y)));
        for (mark, ink, points) in &self.layers {
            let step = |(index, point): (usize, &Point)| {
                let (x, y) = (x.pixel(point.0), y.pixel(point.1));
                match mark {
                    // A stroke of no length with round ends is a dot.
                    Mark::Dots => format!("M{x:.1} {y:.1}h0"),
                    _ => format!("{}{x:.1} {y:.1}", if index == 0 { 'M' } else { 'L' }),
                }
            };
            let many =
                if *mark == Mark::Dots && points.len() > MOST_DOTS / 10 { " many" } else { "" };
            let (mark, ink) = (
                ["line", "dots", "band", "bars"][*mark as usize],
                ["main", "accent", "guide", "site"][*ink as usize],
            );
            let path: String = points.iter().enumerate().map(step).collect();
            svg += &format!("<path class=\"{mark} {ink}{many}\" d=\"{path}\"/>");
        }
        svg + "</svg>"
    }
}

impl Cells {
    /// The plot's height. A map keeps its shape, unless that is a thin strip.
    fn height(&self, width: f64) -> f64 {
        let [across, up] = self.ranges.map(|(low, high)| high - low);
        if (0.4..=2.0).contains(&(up / across)) { width * up / across } else { 0.8 * width }
    }

    /// One path for each shade, of runs of cells, and the legend.
    fn svg(&self, x: &Axis, y: &Axis) -> String {
        let scale = Axis::new(self.values.iter().copied(), y.pixels.0, y.pixels.1);
        let shade = |value: f64| {
            (((value - scale.low) / (scale.high - scale.low) * SHADES as f64) as usize)
                .min(SHADES - 1)
        };
        let edge = |axis: &Axis, (low, high): (f64, f64), step: usize, steps: usize| {
            axis.pixel(low + (high - low) * step as f64 / steps as f64)
        };
        let rectangle = |left: f64, bottom: f64, right: f64, top: f64| {
            format!("M{left:.1} {bottom:.1}H{right:.1}V{top:.1}H{left:.1}z")
        };
        let mut paths = vec![String::new(); SHADES];
        for (row, values) in self.values.chunks(self.columns).enumerate() {
            let [bottom, top] = [row, row + 1]
                .map(|row| edge(y, self.ranges[1], row, self.values.len() / self.columns));
            let mut column = 0;
            for run in values.chunk_by(|&a, &b| shade(a) == shade(b)) {
                let [left, right] = [column, column + run.len()]
                    .map(|column| edge(x, self.ranges[0], column, self.columns));
                paths[shade(run[0])] += &rectangle(left, bottom, right, top);
                column += run.len();
            }
        }
        let legend = x.pixels.1 + 6.0;
        let path = |(shade, path): (usize, &String)| {
            let [bottom, top] = [shade, shade + 1]
                .map(|shade| edge(&scale, (scale.low, scale.high), shade, SHADES));
            let along = (shade as f64 + 0.5) / SHADES as f64 * (RAMP.len() - 1) as f64;
            let (from, to) = (RAMP[along as usize], RAMP[along as usize + 1]);
            let [r, g, b] = [0, 1, 2]
                .map(|channel| from[channel] + along.fract() * (to[channel] - from[channel]));
            let swatch = rectangle(legend, bottom, legend + 12.0, top);
            format!(
                "<path class=\"cells\" style=\"color:rgb({r:.0},{g:.0},{b:.0})\" d=\"{path}{swatch}\"/>"
            )
        };
        let labels =
            scale.ticks().map(|(at, label)| text(legend + 16.0, at + 4.0, "start", 0, &label));
        paths.iter().enumerate().map(path).chain(labels).collect()
    }
}

fn text(x: f64, y: f64, anchor: &str, angle: i32, text: &str) -> String {
    let place = format!("translate({x:.1} {y:.1}) rotate({angle})");
    format!("<text transform=\"{place}\" text-anchor=\"{anchor}\">{}</text>", escape(text))
}

/// Maps the range of some values to a range of pixels.
struct Axis {
    low: f64,
    high: f64,
    pixels: (f64, f64),
}

impl Axis {
    fn new(values: impl Iterator<Item = f64>, start: f64, end: f64) -> Self {
        let range = values.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let (low, high) = range.unwrap_or((0.0, 1.0));
        let size = low.abs().max(high.abs());
        let pad = if high - low > 1e-12 * size {
            0.02 * (high - low)
        } else if size > 0.0 {
            0.1 * size
        } else {
            1.0
        };
        Self { low: low - pad, high: high + pad, pixels: (start, end) }
    }

    fn pixel(&self, value: f64) -> f64 {
        self.pixels.0
            + (self.pixels.1 - self.pixels.0) * ((value - self.low) / (self.high - self.low))
    }

    /// The pixels and labels of round values: multiples of 1, 2 or 5 times a power of ten.
    fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        let rough = (self.high - self.low) / 7.0;
        let power = 10f64.powf(rough.log10().floor());
        let step = power
            * [1.0, 2.0, 5.0].into_iter().find(|&factor| factor * power >= rough).unwrap_or(10.0);
        let exponent = |value: f64| (value.log10() + 1e-9).floor() as i32;
        let (last_digit, first_digit) =
            (exponent(step), exponent(self.low.abs().max(self.high.abs())));
        let values = (0..8).map(move |k| ((self.low / step).ceil() + f64::from(k)) * step + 0.0);
        values.filter(|&value| value <= self.high).map(move |value| {
            let label = if value == 0.0 {
                "0".to_string()
            } else if (-4..6).contains(&first_digit) {
                format!("{value:.*}", last_digit.saturating_neg().clamp(0, 17) as usize)
            } else {
                format!("{value:.*e}", first_digit.saturating_sub(last_digit).clamp(0, 17) as usize)
            };
            (self.pixel(value), label)
        })
    }
}
