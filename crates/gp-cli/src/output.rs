//! Where results go: standard output, or a file that is replaced at once and only on success.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

/// An open result. Unless it is [finished](Self::finish), an existing file stays as it was.
pub struct Output {
    name: String,
    sink: Sink,
}

enum Sink {
    Stream(Box<dyn Write + Send>),
    /// A draft with no name, which the system removes however the process ends, and its goal.
    Replacing(File, PathBuf),
}

impl Output {
    /// Opens `path`, or standard output if it is absent or `-`. Do it before the work, so that a
    /// wrong path fails at once.
    pub fn create(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path.filter(|&path| path != Path::new("-")) else {
            return Ok(Self {
                name: "standard output".into(),
                sink: Sink::Stream(Box::new(io::stdout())),
            });
        };
        let name = path.display().to_string();
        let sink = Sink::open(path).map_err(|error| Error::io(&name, &error))?;
        Ok(Self { name, sink })
    }

    /// Writes some bytes. There is no buffer, so pass whole blocks.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let written = match &mut self.sink {
            Sink::Stream(stream) => stream.write_all(bytes),
            Sink::Replacing(file, _) => file.write_all(bytes),
        };
        written.map_err(|error| Error::io(&self.name, &error))
    }

    /// Puts the result in place.
    pub fn finish(self) -> Result<()> {
        let finished = match self.sink {
            Sink::Stream(mut stream) => stream.flush(),
            Sink::Replacing(draft, path) => replace(&path, draft),
        };
        finished.map_err(|error| Error::io(&self.name, &error))
    }

    /// Writes `text` and finishes.
    pub fn finish_with(mut self, text: &str) -> Result<()> {
        self.write(text.as_bytes())?;
        self.finish()
    }
}

impl Sink {
    fn open(path: &Path) -> io::Result<Self> {
        if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
            // A device or a pipe is written to, never replaced.
            return Ok(Self::Stream(Box::new(File::options().write(true).open(path)?)));
        }
        // A link keeps pointing at its file.
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        Ok(Self::Replacing(tempfile::tempfile_in(path.parent().unwrap_or(&path))?, path))
    }
}

/// Copies a draft to a hidden file, and renames that.
fn replace(path: &Path, mut draft: File) -> io::Result<()> {
    // `create_new` gives the usual permissions, where a temporary file's are private.
    let (create, directory) = (|name: &Path| File::create_new(name), path.parent().unwrap_or(path));
    let mut file = tempfile::Builder::new().prefix(".gpreg").make_in(directory, create)?;
    if let Ok(metadata) = fs::metadata(path) {
        file.as_file().set_permissions(metadata.permissions())?;
    }
    draft.rewind()?;
    io::copy(&mut draft, file.as_file_mut())?;
    file.as_file().sync_all()?;
    Ok(file.persist(path).map(drop)?)
}

/// Refuses to write a result over one of the tables that it is made from, or over another result.
pub fn protect_inputs<'a>(
    inputs: &[&Path],
    outputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<()> {
    let mut earlier = Vec::new();
    for output in outputs {
        let whole = fs::canonicalize(output).or_else(|_| std::path::absolute(output)).ok();
        if earlier.contains(&whole) && (output.is_file() || !output.exists()) {
            return Err(Error::Input(format!(
                "{} is named for two results; give each its own file",
                output.display()
            )));
        }
        earlier.push(whole);
        let Ok(target) = fs::canonicalize(output) else { continue };
        if target.is_file()
            && inputs.iter().any(|input| fs::canonicalize(input).is_ok_and(|input| input == target))
        {
            return Err(Error::Input(format!(
                "{} is an input; write the result elsewhere",
                output.display()
            )));
        }
    }
    Ok(())
}
