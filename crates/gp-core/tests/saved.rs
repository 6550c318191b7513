//! Model files.

mod common;

use common::{fit, gp, grid, normals, observe};
use gp_core::kernels::{Registry, fixed};
use gp_core::nalgebra::{DMatrix, dmatrix};
use gp_core::{Error, Mean, Noise, Posterior, SavedModel};

fn bytes(posterior: &Posterior) -> Vec<u8> {
    let mut file = Vec::new();
    posterior.save(&mut file).unwrap();
    file
}

fn example() -> Posterior {
    let model = gp("long: rbf + matern12(length_scale=fixed(0.7)) + dot_product", Noise::fitted())
        .with_mean(Mean::Linear);
    fit(&model, &dmatrix![0.0; 1.0; 3.0].add_scalar(1e6), &[1000.1, 1000.7, 999.2]).0
}

#[test]
fn a_reloaded_model_predicts_identically() {
    let (dense, scattered) = (grid(60, 0.02), normals(40, 2, 1));
    let jittered = gp("rbf", Noise::variance(fixed(0.0)))
        .condition(&dense, &observe(&dense, 0.0, |x| x[0]))
        .unwrap();
    assert!(jittered.jitter() > 0.0);
    let known = gp("cubic(on=[n, e], azimuth=auto)", Noise::PerRow(vec![0.1; 40]))
        .with_input_names(["e", "n"]);
    for posterior in
        [example(), jittered, fit(&known, &scattered, &observe(&scattered, 0.3, |x| x[0])).0]
    {
        let loaded = Posterior::load(bytes(&posterior).as_slice()).unwrap();
        let queries: DMatrix<f64> = posterior.data().0.add_scalar(0.37);
        assert_eq!(loaded.predict_latent(&queries), posterior.predict_latent(&queries));
        assert_eq!(
            (loaded.kernel(), loaded.evidence()),
            (posterior.kernel(), posterior.evidence())
        );
        assert_eq!(bytes(&loaded), bytes(&posterior));
    }
}

#[test]
fn cut_foreign_and_later_files_are_refused() {
    let file = String::from_utf8(bytes(&example())).unwrap();
    let load = |text: &str| Posterior::load(text.as_bytes()).unwrap_err();
    for end in 0..file.len() - 2 {
        assert!(matches!(load(&file[..end]), Error::NotAModel { .. }), "cut at {end}");
    }
    for foreign in
        ["x,y\n1,2\n", "{}", "[1]", r#"{"format": "other", "version": 1}"#, &"[".repeat(100_000)]
    {
        assert!(matches!(load(foreign), Error::NotAModel { .. }), "{foreign:.20}");
    }
    let later = r#"{"format": "gpreg-model", "version": 99, "new": true}"#;
    assert_eq!(load(later), Error::FormatVersion { found: 99, supported: 1 });
    assert!(
        load(&file.replace("matern12", "matern99")).to_string().contains("no kernel `matern99`")
    );
    assert!(matches!(load(&file.replace("1000.1,", "")), Error::Shape { .. }));
    let tight = SavedModel::read(file.as_bytes()).unwrap().open(&Registry::standard(), 64);
    assert!(matches!(tight, Err(Error::Memory { bytes: 72, limit: 64, .. })));
}
