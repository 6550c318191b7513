//! A generated Markdown page: an introduction, then sections that can be refreshed one by one.

use std::fs;
use std::io::ErrorKind;

use anyhow::{Context, Result, ensure};

use crate::workspace;

pub struct Page {
    file: &'static str,
    introduction: &'static str,
    introduction_is_current: bool,
    /// Each section's title and body.
    sections: Vec<(&'static str, String)>,
}

impl Page {
    /// Reads the sections with these titles. One that the file lacks is empty.
    pub fn read(
        file: &'static str,
        introduction: &'static str,
        titles: impl Iterator<Item = &'static str>,
    ) -> Result<Self> {
        let text = match fs::read_to_string(workspace::path(file)) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            text => text.context(file)?.replace("\r\n", "\n"),
        };
        let mut parts = text.split("\n## ");
        let introduction_is_current = parts.next().map(str::trim) == Some(introduction.trim());
        let body = |title| {
            let mut sections = parts.clone().filter_map(|part| part.split_once('\n'));
            sections.find(|&(heading, _)| heading == title).map_or("", |(_, body)| body.trim())
        };
        let sections = titles.map(|title| (title, body(title).to_owned())).collect();
        Ok(Self { file, introduction, introduction_is_current, sections })
    }

    pub fn introduction_is_current(&self) -> bool {
        self.introduction_is_current
    }

    /// Gives a section a new body, and returns the old one.
    pub fn replace(&mut self, title: &str, body: &str) -> String {
        let section = self.sections.iter_mut().find(|(known, _)| *known == title);
        section.map(|(_, old)| std::mem::replace(old, body.trim().into())).unwrap_or_default()
    }

    pub fn write(&self) -> Result<()> {
        let mut text = format!("{}\n", self.introduction.trim());
        for (title, body) in self.sections.iter().filter(|(_, body)| !body.is_empty()) {
            text += &format!("\n## {title}\n\n{body}\n");
        }
        fs::write(workspace::path(self.file), text).context(self.file)
    }
}

/// Refuses a section's name that is not among the known ones.
pub fn check_name<'a>(asked: Option<&str>, known: impl Iterator<Item = &'a str>) -> Result<()> {
    let known: Vec<&str> = known.collect();
    let is_known = asked.is_none_or(|name| known.contains(&name));
    ensure!(is_known, "no section has that name; choose from {}", known.join(", "));
    Ok(())
}

/// A Markdown table, and a blank line after it.
pub fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut lines = vec![header.join(" | "), vec!["---"; header.len()].join(" | ")];
    lines.extend(rows.into_iter().map(|cells| cells.join(" | ")));
    format!("| {} |\n\n", lines.join(" |\n| "))
}

/// The text with the columns of its tables lined up, for a terminal.
pub fn aligned(text: &str) -> String {
    let align = |block: &str| {
        if !block.starts_with('|') {
            return block.to_owned();
        }
        let rows = block.lines().filter(|line| !line.starts_with("| ---"));
        let rows: Vec<Vec<&str>> = rows.map(|line| line.split('|').collect()).collect();
        let width = |column: usize| {
            let cells = rows.iter().filter_map(|row| row.get(column));
            cells.map(|cell| cell.chars().count()).max().unwrap_or(0)
        };
        let line = |row: &Vec<&str>| {
            let cells = row.iter().enumerate().map(|(i, cell)| format!("{cell:0$}", width(i)));
            cells.collect::<String>().trim_end().to_owned()
        };
        rows.iter().map(line).collect::<Vec<_>>().join("\n")
    };
    text.split("\n\n").map(align).collect::<Vec<_>>().join("\n\n")
}
