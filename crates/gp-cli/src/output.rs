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
    Stream(Box<dyn Write + Send + Sync>),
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

    /// As [`create`](Self::create), for a result that is written only if it has a path.
    pub fn if_asked(path: Option<&PathBuf>) -> Result<Option<Self>> {
        path.map(|path| Self::create(Some(path))).transpose()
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
        let path = resolve(path)?;
        Ok(Self::Replacing(tempfile::tempfile_in(path.parent().unwrap_or(&path))?, path))
    }
}

/// The file that a path leads to, or would. A link thus keeps pointing at its file.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    fs::canonicalize(path).or_else(|error| {
        let whole = std::path::absolute(path)?;
        let (directory, name) = whole.parent().zip(whole.file_name()).ok_or(error)?;
        Ok(fs::canonicalize(directory)?.join(name))
    })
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
pub fn protect_inputs<'a, 'b>(
    inputs: impl IntoIterator<Item = &'a PathBuf>,
    outputs: impl IntoIterator<Item = &'b PathBuf>,
) -> Result<()> {
    let inputs: Vec<PathBuf> = inputs.into_iter().filter_map(|input| resolve(input).ok()).collect();
    let mut earlier = Vec::new();
    for output in outputs.into_iter().filter(|output| output.is_file() || !output.exists()) {
        let Ok(file) = resolve(output) else { continue };
        let problem = if earlier.contains(&file) {
            "is named for two results; give each its own file"
        } else if file.is_file() && inputs.contains(&file) {
            "is an input; write the result elsewhere"
        } else {
            earlier.push(file);
            continue;
        };
        return Err(Error::Input(format!("{} {problem}", output.display())));
    }
    Ok(())
}
