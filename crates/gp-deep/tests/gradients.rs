//! The bound's gradient against central differences, for what the reference cases leave out.

mod common;

use common::{network, normal, shaken, uniform};
use gp_deep::nalgebra::DMatrix;
use gp_deep::{Data, Network, Queries};
use serde_json::{Value, json};

const NONE: Value = Value::Null;
/// More than one vector's lanes, and no multiple of them.
const ROWS: usize = 41;

/// Checks each group of parameters along a random direction.
#[track_caller]
fn check_on(network: &Network, data: &Data<'_>) {
    let model = shaken(network, data);
    let member = &model.members()[0];
    for (seed, (name, gradient)) in (0..).zip(member.bound(data).unwrap().gradient) {
        let values = member.parameter(&name).unwrap();
        let direction: Vec<f64> = values
            .iter()
            .zip(&normal(values.len(), 1, seed))
            .map(|(value, noise)| noise * value.abs().max(0.01))
            .collect();
        let [up, down] = [1e-5, -1e-5].map(|step| {
            let mut moved = member.clone();
            moved
                .set_parameter(
                    &name,
                    &values
                        .iter()
                        .zip(&direction)
                        .map(|(value, along)| value + step * along)
                        .collect::<Vec<_>>(),
                )
                .unwrap();
            moved.bound(data).unwrap().total
        });
        let (expected, found) = (
            (up - down) / 2e-5,
            gradient.iter().zip(&direction).map(|(slope, along)| slope * along).sum::<f64>(),
        );
        assert!(
            (found - expected).abs() < 2e-5 * expected.abs().max(1.0),
            "{name}: {found} against {expected}\n{network:?}"
        );
    }
}

#[track_caller]
fn check(network: &Network) {
    let x = uniform(ROWS, 3, 1);
    check_on(network, &Data::with_targets(&x, normal(ROWS, network.targets(), 2)));
}

const KERNELS: [&str; 5] = ["rbf", "matern12", "matern32", "matern52", "rational_quadratic"];

fn structures() -> [Value; 3] {
    [json!("single"), json!("additive"), json!({ "multiple": 2 })]
}

#[test]
fn every_family_and_structure_on_certain_inputs() {
    for kernel in KERNELS.into_iter().chain(["spherical", "cubic"]) {
        for structure in structures() {
            check(&network(
                NONE,
                &[("f", "gp", "x", json!({ "kernel": kernel, "structure": structure }))],
                NONE,
            ));
        }
    }
}

#[test]
fn every_family_and_structure_on_uncertain_inputs() {
    let (x, y) = (uniform(ROWS, 2, 1), normal(ROWS, 1, 2));
    let mut own = 0.01 * uniform(ROWS, 2, 3);
    own[(5, 1)] = 0.0;
    for variances in [own, DMatrix::repeat(ROWS, 2, 0.004)] {
        let data = Data::new(Queries::uncertain(&x, &variances), y.as_slice());
        let root = json!({ "uncertain": true, "transform": { "per_input": 0.4 } });
        for (kernel, structure) in ["rbf", "matern32", "rational_quadratic"]
            .into_iter()
            .flat_map(|kernel| structures().map(|s| (kernel, s)))
        {
            check_on(
                &network(
                    root.clone(),
                    &[("f", "gp", "x", json!({ "kernel": kernel, "structure": structure }))],
                    NONE,
                ),
                &data,
            );
        }
        let root = json!({ "uncertain": true, "inducing": { "split": { "pool": { "k_means": 12 }, "experts": 2 } } });
        let walk = [
            ("h", "gp", "x", json!({ "outputs": 2 })),
            ("w", "walk", "h", json!({ "steps": 2 })),
            ("f", "gp", "w", NONE),
        ];
        check_on(&network(root, &walk, NONE), &data);
    }
}

#[test]
fn every_family_and_structure_on_a_field_and_in_a_walk() {
    for kernel in KERNELS {
        for structure in structures() {
            let (leaf, field) = (
                json!({ "kernel": kernel, "structure": structure }),
                json!({ "kernel": kernel, "structure": structure, "outputs": 2 }),
            );
            check(&network(
                NONE,
                &[
                    ("h", "gp", "x", NONE),
                    ("c", "concatenate", "x h", NONE),
                    ("f", "gp", "c", leaf),
                ],
                NONE,
            ));
            check(&network(
                NONE,
                &[
                    ("h", "gp", "x", field),
                    ("w", "walk", "h", json!({ "steps": 3 })),
                    ("f", "gp", "w", NONE),
                ],
                NONE,
            ));
        }
    }
}

#[test]
fn walks_in_few_and_many_columns() {
    for width in [1, 3, 10] {
        let (x, y) = (uniform(ROWS, width, 1), normal(ROWS, 1, 2));
        let root = json!({ "columns": Vec::from_iter(0..width) });
        let walk = [
            ("h", "gp", "x", json!({ "outputs": width })),
            ("w", "walk", "h", json!({ "steps": 3, "step": 0.1 })),
            ("f", "gp", "w", NONE),
        ];
        check_on(&network(root, &walk, NONE), &Data::new(&x, y.as_slice()));
    }
}

#[test]
fn the_conditioned_moment_in_three_columns() {
    check(&network(
        NONE,
        &[
            ("h", "gp", "x", json!({ "outputs": 3 })),
            ("f", "gp", "h", json!({ "moment": "second" })),
        ],
        NONE,
    ));
}

#[test]
fn rotations_and_written_priors() {
    for columns in [json!([0, 1]), json!([0, 1, 2])] {
        let root = json!({ "columns": columns, "transform": { "rotated": { "scale": 1.0 } } });
        check(&network(
            root,
            &[(
                "f",
                "gp",
                "x",
                json!({ "kernel": "matern52(length_scale=log_normal(0.5, 1, 0.3))" }),
            )],
            NONE,
        ));
    }
}

#[test]
fn nodes_that_are_not_normal() {
    let parents = [
        ("a", "gp", "x", json!({ "outputs": 2 })),
        ("b", "gp", "x", json!({ "outputs": 2 })),
        ("g", "gp", "x", json!({ "outputs": 2 })),
    ];
    for likelihood in ["gaussian", "laplace"] {
        for (kind, reads) in [
            ("multiply", "a b"),
            ("exponential", "s"),
            ("product_of_experts", "a b"),
            ("mixture", "g a b"),
        ] {
            let above = [
                ("s", "add", "a b", NONE),
                ("n", kind, reads, NONE),
                ("e", "product_of_experts", "n g s", NONE),
                ("l", "linear", "e", json!({ "unit_norm": false })),
            ];
            check(&network(
                NONE,
                &[&parents[..], &above].concat(),
                json!({ "likelihood": likelihood }),
            ));
        }
    }
}

#[test]
fn likelihoods_warps_and_missing_targets() {
    let x = uniform(ROWS, 2, 1);
    let mut y = normal(ROWS, 3, 2).map(f64::exp);
    y.row_mut(0).fill(f64::NAN);
    let three = [("f", "gp", "x", json!({ "outputs": 3 }))];
    check_on(
        &network(
            NONE,
            &three,
            json!({ "likelihood": "laplace", "warp": "box-cox", "pca": "sinh-arcsinh" }),
        ),
        &Data::with_targets(&x, y.clone()),
    );
    y[(7, 1)] = f64::NAN;
    for output in [
        json!({ "warp": "box-cox, sinh-arcsinh" }),
        json!({ "noise": 0.3 }),
        json!({ "likelihood": "laplace", "noise": 0.3 }),
    ] {
        check_on(&network(NONE, &three, output), &Data::with_targets(&x, y.clone()));
    }
    let classes: Vec<f64> =
        (0..ROWS).map(|row| if row == 4 { f64::NAN } else { (row % 3) as f64 }).collect();
    check_on(
        &network(NONE, &three, json!({ "likelihood": "categorical" })),
        &Data::new(&x, &classes),
    );
}

#[test]
fn two_roots_with_their_own_experts() {
    let root = json!({ "columns": [2], "inducing": { "grid": { "spacing": 0.2, "block": 2 } } });
    check(&network(
        NONE,
        &[
            ("z", "input", "", root),
            ("a", "gp", "x", NONE),
            ("b", "gp", "z", NONE),
            ("s", "stack", "a b", NONE),
        ],
        NONE,
    ));
}

#[test]
fn enough_points_and_rows_for_panels_and_groups() {
    let (x, y) = (uniform(700, 2, 1), normal(700, 1, 2));
    let nodes = [
        ("h", "gp", "x", json!({ "kernel": "matern32" })),
        ("c", "concatenate", "x h", NONE),
        ("f", "gp", "c", NONE),
    ];
    check_on(
        &network(json!({ "inducing": { "k_means": 135 } }), &nodes, NONE),
        &Data::new(&x, y.as_slice()),
    );
}

#[test]
fn one_inducing_point_and_one_row() {
    let x = uniform(1, 2, 1);
    let walk = [
        ("h", "gp", "x", json!({ "outputs": 2 })),
        ("w", "walk", "h", NONE),
        ("f", "gp", "w", NONE),
    ];
    check_on(
        &network(json!({ "inducing": { "given": [[[0.1, 0.2]]] } }), &walk, NONE),
        &Data::new(&x, &[0.3]),
    );
}
