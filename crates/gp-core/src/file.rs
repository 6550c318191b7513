//! What the files of all kinds of model share: JSON that starts with a format and its version.

use std::io::{BufReader, BufWriter, Read, Write};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{Error, Result};

/// A model file of any kind, read but not yet taken apart.
#[derive(Debug)]
pub struct ModelFile {
    header: Header,
    whole: Box<RawValue>,
}

#[derive(Debug, Deserialize)]
#[serde(expecting = "a JSON object")]
struct Header {
    format: String,
    version: u64,
}

impl ModelFile {
    /// Reads a file.
    ///
    /// # Errors
    ///
    /// If it is cut short, or is no model file.
    pub fn read(reader: impl Read) -> Result<Self> {
        // Parsed as it is read, so that a large file of another kind is refused at its first bytes.
        let whole: Box<RawValue> = serde_json::from_reader(BufReader::new(reader))?;
        Ok(Self { header: serde_json::from_str(whole.get())?, whole })
    }

    /// The name of its format, which tells the kind of model.
    pub fn format(&self) -> &str {
        &self.header.format
    }

    /// Its content.
    ///
    /// # Errors
    ///
    /// If it has another format or version, or is damaged.
    pub fn parse<T: DeserializeOwned>(&self, format: &str, version: u64) -> Result<T> {
        if self.format() != format {
            let problem = format!("its format is `{:.40}`, not `{format}`", self.format());
            return Err(Error::NotAModel { problem });
        }
        if self.header.version != version {
            return Err(Error::FormatVersion { found: self.header.version, supported: version });
        }
        Ok(serde_json::from_str(self.whole.get())?)
    }

    /// Writes a file.
    ///
    /// # Errors
    ///
    /// Those of `writer`.
    pub fn write(content: &impl Serialize, writer: impl Write) -> Result<()> {
        let mut writer = BufWriter::new(writer);
        serde_json::to_writer(&mut writer, content)?;
        Ok(writeln!(writer).and_then(|()| writer.flush()).map_err(serde_json::Error::io)?)
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        let problem = error.to_string();
        match error.io_error_kind() {
            Some(kind) => Self::Io { kind, problem },
            None if error.is_eof() => Self::NotAModel { problem: "it is cut short".into() },
            None => Self::NotAModel { problem },
        }
    }
}
