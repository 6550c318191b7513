//! Report pages: one HTML file with its style and plots inside, and no scripts. Whatever text is
//! passed in is escaped.

mod plot;

use html_escape::encode_safe as escape;

pub use plot::{Ink, Plot};

use crate::text::Grid;

/// A page that is being written, from top to bottom.
pub struct Page {
    title: String,
    body: String,
}

impl Page {
    /// Starts a page with a title, and a line below it.
    pub fn new(title: &str, subtitle: &str) -> Self {
        let title = escape(title).into_owned();
        Self {
            body: format!("<header><h1>{title}</h1><p>{}</p></header>\n", escape(subtitle)),
            title,
        }
    }

    fn push(&mut self, html: &str) -> &mut Self {
        self.body += html;
        self.body += "\n";
        self
    }

    /// Starts a section.
    pub fn heading(&mut self, text: &str) -> &mut Self {
        self.push(&format!("<h2>{}</h2>", escape(text)))
    }

    /// Adds a paragraph.
    pub fn paragraph(&mut self, text: &str) -> &mut Self {
        self.push(&format!("<p>{}</p>", escape(text)))
    }

    /// Adds a finding in a box, coloured by whether it is good news.
    pub fn finding(&mut self, good: bool, headline: &str, text: &str) -> &mut Self {
        let (class, headline, text) =
            (if good { "good" } else { "bad" }, escape(headline), escape(text));
        self.push(&format!(
            "<div class=\"finding {class}\"><strong>{headline}</strong><p>{text}</p></div>"
        ))
    }

    /// Adds a row of headline figures, each a label and a value.
    pub fn figures(&mut self, figures: &[(&str, String)]) -> &mut Self {
        let figure = |(label, value): &(&str, String)| {
            format!("<div><dt>{}</dt><dd>{}</dd></div>", escape(label), escape(value))
        };
        self.push(&format!("<dl>{}</dl>", figures.iter().map(figure).collect::<String>()))
    }

    /// Adds a table.
    pub fn grid(&mut self, grid: &Grid) -> &mut Self {
        self.table(grid, |column| grid.is_numeric(column))
    }

    /// Adds a table of text, whatever its cells start with.
    pub fn prose_grid(&mut self, grid: &Grid) -> &mut Self {
        self.table(grid, |_| false)
    }

    fn table(&mut self, grid: &Grid, is_numeric: impl Fn(usize) -> bool) -> &mut Self {
        let class = |column| if is_numeric(column) { " class=\"figure\"" } else { "" };
        let classes: Vec<&str> = (0..grid.rows[0].len()).map(class).collect();
        self.push("<div class=\"table\"><table>");
        for (index, row) in grid.rows.iter().enumerate() {
            let tag = if index == 0 { "th" } else { "td" };
            let cell =
                |(text, class): (&String, &&str)| format!("<{tag}{class}>{}</{tag}>", escape(text));
            self.push(&format!(
                "<tr>{}</tr>",
                row.iter().zip(&classes).map(cell).collect::<String>()
            ));
        }
        self.push("</table></div>")
    }

    /// Adds plots side by side, each with a caption. A single plot takes the whole width.
    pub fn plots(&mut self, plots: &[(Plot, &str)]) -> &mut Self {
        let width = if plots.len() == 1 { 900.0 } else { 440.0 };
        self.push("<div class=\"plots\">");
        for (plot, caption) in plots {
            let (title, svg, caption) = (escape(&plot.title), plot.svg(width), escape(caption));
            self.push(&format!(
                "<figure><h3>{title}</h3>{svg}<figcaption>{caption}</figcaption></figure>"
            ));
        }
        self.push("</div>")
    }

    /// Adds a section of notes, if there are any.
    pub fn notes(&mut self, notes: &[String]) -> &mut Self {
        if notes.is_empty() {
            return self;
        }
        let items: String = notes.iter().map(|note| format!("<li>{}</li>", escape(note))).collect();
        self.heading("Notes").push(&format!("<ul>{items}</ul>"))
    }

    /// The whole document.
    pub fn html(&self) -> String {
        let Self { title, body } = self;
        format!(
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <title>{title}</title>\n<style>\n{}</style>\n</head>\n<body>\n{body}\
             <footer>gpreg {}</footer>\n</body>\n</html>\n",
            include_str!("page.css"),
            env!("CARGO_PKG_VERSION"),
        )
    }
}
