//! Runs `gpreg` in a scratch folder, with `a.csv` as its standard input.
#![allow(dead_code, reason = "each test uses its own part")]

use std::fs::{self, File};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// A folder of files, and the words that each command in it starts with.
pub struct Folder(pub TempDir, &'static [&'static str]);

impl Folder {
    pub fn with(first: &'static [&'static str], files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap(), first);
        for (name, text) in files {
            fs::write(folder.0.path().join(name), text).unwrap();
        }
        folder
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_gpreg"));
        command.current_dir(&self.0).args(self.1).args(arguments.split(' '));
        command.stdin(File::open(self.0.path().join("a.csv")).unwrap());
        command
    }

    pub fn json(&self, arguments: &str) -> Value {
        let output = self.command(arguments).arg("--json").output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice(&output.stdout).unwrap()
    }

    /// Runs a command that writes a table, and returns its header and one column as numbers.
    pub fn column(&self, arguments: &str, name: &str) -> (String, Vec<f64>) {
        let output = self.command(arguments).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let mut table = csv::Reader::from_reader(output.stdout.as_slice());
        let header: Vec<String> = table.headers().unwrap().iter().map(String::from).collect();
        let place = header.iter().position(|known| known == name).unwrap();
        let values = table.records().map(|row| row.unwrap()[place].parse().unwrap());
        (header.join(","), values.collect())
    }

    #[track_caller]
    pub fn assert_refuses(&self, arguments: &str, message: &str) {
        let output = self.command(arguments).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && stderr.contains(message), "{stderr}");
    }
}
