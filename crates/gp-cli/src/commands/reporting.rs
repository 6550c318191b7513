//! What `score` and `check` share: a report for people or in JSON, its notes, and perhaps a page.

use std::path::PathBuf;

use serde_json::Value;

use crate::error::{Result, note};
use crate::html::Page;
use crate::options::Common;
use crate::output::{Output, protect_inputs};

/// The forms of a report.
pub trait Findings {
    fn notes(&self) -> &[String];
    fn json(&self) -> Value;
    fn text(&self) -> String;
    fn page(&self) -> Result<Page>;
}

/// Where they go.
pub struct Outputs {
    report: Output,
    page: Option<Output>,
}

impl Outputs {
    /// Call it before the work, so that a wrong path fails at once.
    pub fn open<'a>(
        inputs: impl IntoIterator<Item = &'a PathBuf>,
        page: Option<&PathBuf>,
        common: &Common,
    ) -> Result<Self> {
        protect_inputs(inputs, common.out.iter().chain(page))?;
        Ok(Self { report: Output::create(common.out.as_deref())?, page: Output::if_asked(page)? })
    }

    pub fn write(self, findings: &impl Findings, common: &Common) -> Result<()> {
        findings.notes().iter().for_each(|text| note(text));
        if let Some(page) = self.page {
            page.finish_with(&findings.page()?.html())?;
        }
        self.report.finish_with(&common.render(|| findings.json(), || findings.text()))
    }
}
