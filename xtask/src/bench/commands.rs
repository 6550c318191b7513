//! The rows of `gpreg`'s commands, each as a whole process beside the library calls that it makes.

use std::fmt::Write;
use std::fs::{self, File};
use std::io::{self, Write as _};
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use gp_benches::data::Data;
use gp_benches::large::Field;
use gp_benches::timing::time;
use gp_core::kernels::{auto, matern52};
use gp_core::{Criterion, FitOptions, Gp, Noise, Posterior, Predictor, Solver};
use tempfile::TempDir;

use super::row::{Floor, Measure, Row, Target};
use super::scoring::gpreg;

const FIELD: Field = Field { length_scale: 0.2, noise_sd: 0.1 };
/// The model that is not fitted.
const KERNEL: &str = "1*matern32(length_scale=0.2)";
const NOISE: f64 = 0.01;
/// The model's rows where the table's vary, and the table's where the model's do.
const MODEL_ROWS: usize = 200;
const TABLE_ROWS: usize = 10;
/// The points of a report's map.
const MAP_POINTS: usize = 120 * 120;

pub const METHOD: &str = "Each command is timed as a whole process on the embedded back end, on a \
    simulated field of two inputs: tiny, of a usual size, and ten times that. n counts the model's \
    rows and m the table's; the one that is not named is n = 200 or m = 10. The floor starts a \
    process that does nothing, makes the same library calls on data that are in memory, and reads \
    and writes the same bytes. It parses and formats nothing. A model file holds no factor, so the \
    floor conditions the model too. The report's floor has a leave-one-out check and a map.";

/// The library's side of a command, given the model's rows and the table's.
type Calls = fn(Solver, &Data, &Data) -> gp_core::Result<()>;

#[derive(Clone, Copy)]
struct Work {
    name: &'static str,
    /// `train.csv` and `model.json` have the model's rows. The result is `out`.
    arguments: &'static str,
    solver: Solver,
    /// Whether the sizes are the table's.
    grows_table: bool,
    sizes: [usize; 3],
    calls: Calls,
}

const EXACT: Solver = Solver::Exact;
const VECCHIA: Solver = Solver::Vecchia { neighbours: None };
const SMALL: [usize; 3] = [20, 200, 2000];

#[rustfmt::skip]
const WORK: &[Work] = &[
    Work { name: "`fit`", arguments: "fit train.csv --target y", solver: EXACT, grows_table: false, sizes: SMALL, calls: fit },
    Work { name: "`fit`, Vecchia", arguments: "fit train.csv --target y --method vecchia", solver: VECCHIA, grows_table: false, sizes: [100, 10_000, 100_000], calls: fit },
    Work { name: "`fit --report`, no search", arguments: "fit train.csv --target y --report page.html --no-optimize", solver: EXACT, grows_table: false, sizes: SMALL, calls: report },
    Work { name: "`predict`", arguments: "predict model.json table.csv", solver: EXACT, grows_table: true, sizes: [10, 100_000, 1_000_000], calls: predict },
    Work { name: "`predict`, Vecchia", arguments: "predict model.json table.csv", solver: VECCHIA, grows_table: false, sizes: [100, 10_000, 100_000], calls: predict },
    Work { name: "`sample`, 100 draws", arguments: "sample model.json table.csv --draws 100", solver: EXACT, grows_table: true, sizes: SMALL, calls: sample },
    Work { name: "`check`", arguments: "check model.json", solver: EXACT, grows_table: false, sizes: SMALL, calls: check },
    Work { name: "`update`", arguments: "update model.json table.csv", solver: EXACT, grows_table: false, sizes: SMALL, calls: update },
    Work { name: "`suggest`, 10 picks", arguments: "suggest model.json table.csv --count 10", solver: EXACT, grows_table: true, sizes: [20, 10_000, 100_000], calls: suggest },
];

pub fn rows() -> Vec<Row> {
    let row = |work: Work, size| {
        let name = format!("{}, {} = {size}", work.name, if work.grows_table { 'm' } else { 'n' });
        Row::new(name, [Target::Floor(1.2)], move || work.measure(size)).on_one_back_end()
    };
    WORK.iter().flat_map(|&work| work.sizes.map(|size| row(work, size))).collect()
}

impl Work {
    fn measure(self, size: usize) -> Result<Measure> {
        let (n, m) = if self.grows_table { (MODEL_ROWS, size) } else { (size, TABLE_ROWS) };
        let (train, test) = FIELD.simulate(n)?;
        let table = Data { x: test.queries(m), y: test.y.into_iter().cycle().take(m).collect() };
        let folder = Folder(tempfile::tempdir()?);
        folder.write_table("train.csv", &train)?;
        folder.write_table("table.csv", &table)?;
        let given = format!("--kernel {KERNEL} --noise {NOISE}");
        let method = if self.solver == EXACT { "exact" } else { "vecchia" };
        let save = format!("fit train.csv --target y --method {method} --no-optimize {given}");
        folder.run(&format!("{save} --out model.json"))?;

        let given = if self.arguments.ends_with("--no-optimize") { &given } else { "" };
        let arguments = format!("{} {given} --out out", self.arguments);
        let floor: Floor<'_> = Box::new(|| {
            let results = ["out", "page.html"].map(|name| fs::read(folder.0.path().join(name)));
            let (seconds, outcome) = time(|| {
                Command::new("true").status()?;
                (self.calls)(self.solver, &train, &table)?;
                folder.move_bytes(self.arguments, results.iter().flatten())
            });
            outcome.map(|()| seconds)
        });
        Measure::of(|| folder.run(&arguments), vec![floor], |()| Vec::new())
    }
}

struct Folder(TempDir);

impl Folder {
    fn write_table(&self, name: &str, Data { x, y }: &Data) -> Result<()> {
        let mut text = String::from("east,north,y\n");
        for (x, y) in x.row_iter().zip(y) {
            writeln!(text, "{},{},{y}", x[0], x[1])?;
        }
        Ok(fs::write(self.0.path().join(name), text)?)
    }

    fn run(&self, arguments: &str) -> Result<()> {
        let mut gpreg = gpreg()?;
        gpreg.current_dir(&self.0).args(arguments.split_whitespace());
        let status = gpreg.stdout(Stdio::null()).stderr(Stdio::null()).status()?;
        ensure!(status.success(), "gpreg {arguments} ended with {status}");
        Ok(())
    }

    /// Reads the files that a command names, and puts its results on the disk as safely as it does.
    fn move_bytes<'a>(
        &self,
        arguments: &str,
        results: impl Iterator<Item = &'a Vec<u8>>,
    ) -> Result<()> {
        for name in
            arguments.split(' ').filter(|word| word.ends_with(".csv") || word.ends_with(".json"))
        {
            io::copy(&mut File::open(self.0.path().join(name))?, &mut io::sink())?;
        }
        for (place, bytes) in results.enumerate() {
            let mut file = tempfile::NamedTempFile::new_in(&self.0)?;
            file.write_all(bytes)?;
            file.as_file().sync_all()?;
            file.persist(self.0.path().join(format!("floor{place}")))?;
        }
        Ok(())
    }
}

fn condition(solver: Solver, Data { x, y }: &Data) -> gp_core::Result<Posterior> {
    Gp::new(KERNEL.parse()?, Noise::variance(NOISE))?.with_solver(solver).condition(x, y)
}

fn fit(solver: Solver, Data { x, y }: &Data, _: &Data) -> gp_core::Result<()> {
    let gp = Gp::new(matern52(auto()), Noise::fitted())?.with_solver(solver);
    gp.fit(x, y, &FitOptions::default()).map(drop)
}

fn report(solver: Solver, train: &Data, _: &Data) -> gp_core::Result<()> {
    let posterior = condition(solver, train)?;
    posterior.leave_one_out()?.summary()?;
    posterior.predict_latent(&train.queries(MAP_POINTS)).map(drop)
}

fn predict(solver: Solver, train: &Data, table: &Data) -> gp_core::Result<()> {
    condition(solver, train)?.predict_observed(&table.x)?.interval(0.95).map(drop)
}

fn sample(solver: Solver, train: &Data, table: &Data) -> gp_core::Result<()> {
    condition(solver, train)?.draws((&table.x).into(), 100, 0).map(drop)
}

fn check(solver: Solver, train: &Data, _: &Data) -> gp_core::Result<()> {
    condition(solver, train)?.leave_one_out()?.summary().map(drop)
}

fn update(solver: Solver, train: &Data, table: &Data) -> gp_core::Result<()> {
    condition(solver, train)?.update(&table.x, &table.y)
}

fn suggest(solver: Solver, train: &Data, table: &Data) -> gp_core::Result<()> {
    condition(solver, train)?.suggest(&table.x, 10, Criterion::Variance).map(drop)
}
