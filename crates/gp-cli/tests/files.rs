//! Model files: those of each release must open, and damaged ones must do no harm. Nor may a full
//! disk or an interrupt.
#![cfg(unix)]

mod common;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use common::Folder;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

/// A folder with the fixtures' queries, and each saved model. Beside one are its forecasts.
fn fixtures() -> (Folder, Vec<PathBuf>) {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    let queries = fs::read_to_string(directory.join("queries.csv")).unwrap();
    let files = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    let mut models: Vec<_> = files.filter(|path| path.extension().unwrap() == "json").collect();
    models.sort();
    assert!(models.len() >= 5);
    (Folder::with(&[], &[("a.csv", &queries)]), models)
}

/// Runs `gpreg` after a shell has set these limits.
fn limited(folder: &Folder, limits: &str, arguments: &[&str]) -> Output {
    let script = format!("{limits}; exec \"$0\" --threads 1 \"$@\"");
    let mut shell = Command::new("sh");
    shell.current_dir(&folder.0).env("OPENBLAS_NUM_THREADS", "1");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_gpreg")]).args(arguments).output().unwrap()
}

/// 2 GB of address space, and 5 s of work.
const CAPS: &str = "ulimit -v 2000000; ulimit -t 5";

#[test]
fn every_saved_model_opens_and_forecasts_as_it_did() {
    let (folder, models) = fixtures();
    for path in models {
        fs::copy(&path, folder.0.path().join("m.json")).unwrap();
        let then = csv::Reader::from_path(path.with_extension("csv")).unwrap().into_deserialize();
        let then: Vec<(f64, f64)> = then.map(Result::unwrap).collect();
        let [mean, sd] = ["mean", "sd"].map(|name| folder.column("predict m.json a.csv", name).1);
        assert_eq!(then.len(), mean.len());
        for (row, (old_mean, old_sd)) in then.into_iter().enumerate() {
            let gap = (mean[row] - old_mean).abs().max((sd[row] - old_sd).abs());
            assert!(gap < 1e-5 * old_sd, "{}, row {row}: {gap}", path.display());
        }
    }
}

/// A random part, most often a deep one.
fn some_part<'a>(whole: &'a mut Value, rng: &mut StdRng) -> &'a mut Value {
    let size = whole.as_array().map(Vec::len).or(whole.as_object().map(serde_json::Map::len));
    if size.unwrap_or(0) == 0 || rng.random_bool(0.05) {
        return whole;
    }
    let part = match whole {
        Value::Object(fields) => fields.values_mut().choose(rng),
        list => list.as_array_mut().unwrap().iter_mut().choose(rng),
    };
    some_part(part.unwrap(), rng)
}

#[test]
fn an_edited_model_is_refused_or_gives_finite_results() {
    let ((folder, models), rng) = (fixtures(), &mut StdRng::seed_from_u64(0));
    let edits = json!([0, -1, 3, 4000, 1e300, 1e-300, u64::MAX, [], [[]], {}, "x", null]);
    let (cases, mut refused) = (120 * models.len(), 0);
    for path in models.iter().cycle().take(cases) {
        let mut file: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
        *some_part(&mut file, rng) = edits.as_array().unwrap().choose(rng).unwrap().clone();
        fs::write(folder.0.path().join("m.json"), file.to_string()).unwrap();
        let commands = [
            &["predict", "m.json", "a.csv"][..],
            &["sample", "m.json", "a.csv", "--draws", "2"],
            &["check", "m.json"],
        ];
        let Output { status, stdout, stderr } =
            limited(&folder, CAPS, commands.choose(rng).unwrap());
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        let is_sound = status.success() && !stdout.contains("NaN") && !stdout.contains(",inf");
        let is_refused = matches!(status.code(), Some(1 | 2)) && stderr.contains("error: ");
        assert!(is_sound || is_refused, "{status}\n{stdout}{stderr}\n{file}");
        refused += usize::from(is_refused);
    }
    assert!((cases / 2..cases).contains(&refused), "{refused}");
}

#[test]
fn what_is_past_a_limit_is_refused_before_any_work() {
    let node = |number| json!({ "name": format!("n{number}"), "type": "input", "columns": [0] });
    let nodes =
        json!({ "nodes": Value::from_iter((0..100_000).map(node)), "outputs": [{ "node": "n0" }] });
    let rows: String = (0..200_000).map(|row| format!("{row},r{row},{}\n", row % 7)).collect();
    let files = [
        ("a.csv", &*format!("x,id,y\n{rows}")),
        ("many.json", &nodes.to_string()),
        ("deep.json", &"[".repeat(1 << 20)),
    ];
    let folder = Folder::with(&[], &files);
    let (nested, long) = (format!("{}rbf", "(".repeat(50_000)), ["rbf"; 20_000].join("+"));
    for (options, cause) in [
        (&["--kernel", &nested][..], "32 levels"),
        (&["--kernel", &long], "1024"),
        (&["--network", "many.json"], "256"),
        (&["--network", "deep.json"], "deep.json"),
        (&["--method", "exact"], "--memory-limit"),
        (
            &[
                "--method",
                "vgp",
                "--experts",
                "1024",
                "--inducing",
                "4096",
                "--memory-limit",
                "0.02",
            ],
            "--memory-limit sets it",
        ),
        (&["--memory-limit", "0.001"], "a.csv takes more memory"),
        (&["--inputs", "x,id"], "at most 100 levels"),
    ] {
        let output =
            limited(&folder, CAPS, &[&["fit", "a.csv", "--target", "y"], options].concat());
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(2) && stderr.contains(cause) && stderr.len() < 1000,
            "{cause}: {} {stderr:.1000}",
            output.status
        );
    }
}

#[test]
fn the_widest_table_is_answered_in_time() {
    let row = |cell: &dyn Fn(usize) -> String| Vec::from_iter((1..100_000).map(cell)).join(",");
    let mut table = format!("y,{}\n", row(&|column| format!("x{column}")));
    for y in 1..4 {
        table += &format!("{y},{}\n", row(&|column| (y * column % 7).to_string()));
    }
    let folder = Folder::with(&[], &[("a.csv", &table)]);
    let output = limited(&folder, CAPS, &["fit", "a.csv", "--target", "y"]);
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(2) && stderr.contains("to 1000"), "{stderr:.1000}");
}

#[test]
fn a_full_disk_or_an_interrupt_leaves_the_old_file_and_no_other() {
    let (folder, models) = fixtures();
    fs::copy(&models[0], folder.0.path().join("m.json")).unwrap();
    fs::write(folder.0.path().join("out.csv"), "old").unwrap();
    let arguments = ["sample", "m.json", "a.csv", "--draws", "500", "--out", "out.csv"];
    let output = limited(&folder, "trap '' XFSZ; ulimit -f 1", &arguments);
    assert!(
        output.status.code() == Some(1)
            && String::from_utf8_lossy(&output.stderr).contains("error: out.csv"),
        "{output:?}"
    );

    let mut command = folder.command("predict m.json - --out out.csv");
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    let queries = folder.read("a.csv");
    let more = queries.split_once('\n').unwrap().1.repeat(20_000);
    // This is more than a pipe holds, so once it is written the result is under way.
    child.stdin.as_mut().unwrap().write_all((queries + &more).as_bytes()).unwrap();
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(
        (folder.read("out.csv"), fs::read_dir(&folder.0).unwrap().count()),
        ("old".into(), 3)
    );
}
