//! Text, serde, binding, and what each refuses.

use gp_kernels::{
    Column, Kernel, Param, Points, Prior, auto, bounded, constant, fixed, matern32, periodic, rbf,
};
use nalgebra::{DMatrix, dmatrix};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn survey() -> Points {
    let x = dmatrix![0.0, 10.0, 1.0, 5.0; 2.0, 30.0, 1.0, 6.0];
    Points::new(&x).unwrap().named(["east", "north", "flat", "depth (m)"]).unwrap()
}

#[test]
fn what_is_left_out_comes_from_the_data() {
    let bound =
        |text: &str| text.parse::<Kernel>().unwrap().bind_to_targets(&survey(), 9.0).unwrap();
    for (text, complete) in [
        ("rbf", "9 * rbf(length_scale=[2, 20, 2, 1])"),
        ("rbf(length_scale=3) + constant", "9 * rbf(length_scale=3) + 9"),
        ("a: rbf(on=north)", "a: 9 * rbf(on=[north], length_scale=10)"),
        ("rbf(on=['depth (m)'])", "9 * rbf(on=[\"depth (m)\"], length_scale=0.5)"),
        ("dot_product(on=1)", "0.045 * dot_product(on=[1], sigma0=10, offset=20)"),
        ("2 * (rbf(on=0) + 3)", "2 * (1 * rbf(on=[0], length_scale=1) + 3)"),
        ("bounded(auto, 1, 2) * rbf(on=0)", "bounded(2, 1, 2) * rbf(on=[0], length_scale=1)"),
    ] {
        assert_eq!(bound(text).kernel().to_string(), complete);
    }
    let kernel =
        bound("rbf(on=[0, 1]) + season: periodic(on=0, period=fixed(1)) * rbf(on=0) + rbf(on=2)");
    let names: Vec<String> =
        kernel.parameters().into_iter().map(|parameter| parameter.name).collect();
    let expected = "rbf.variance rbf.length_scale[east] rbf.length_scale[north] season.variance \
        season.periodic.length_scale season.rbf.length_scale rbf#2.variance rbf#2.length_scale";
    assert_eq!(names.join(" "), expected);
    assert_eq!(kernel.scale_parameters(), Some(vec![0, 3, 6]));
    assert_eq!(bound("rbf + fixed(1) * rbf").scale_parameters(), None);
}

#[test]
fn refusals_name_the_cause() {
    let (deep, wide) = ("(".repeat(100_000), vec!["rbf"; 2000].join("+"));
    let nested = "2 * (1 + ".repeat(40) + "rbf" + &")".repeat(40);
    for (text, cause) in [
        ("", "character 1, its end: expected a kernel"),
        ("rbf +", "character 6, its end"),
        ("rbf matern12", "character 5, `matern12`: expected `+`, `*` or the end"),
        ("rbf(3)", "a parameter's name"),
        ("rbf(length_scale=1, length_scale=2)", "only once"),
        ("rbf(length_scale=bounded(1, 2))", "two more numbers"),
        ("gauss", "no kernel `gauss`; the kernels are constant, rbf"),
        ("rbf(lengthscale=1)", "no parameter `lengthscale`; it has length_scale"),
        ("rbf(length_scale=-1)", "`rbf.length_scale` must be positive"),
        ("1e999 * rbf", "`variance` must be positive and finite, not inf"),
        ("rbf(length_scale=bounded(5, 1, 2))", "outside its bounds"),
        ("rbf(length_scale=gamma(1, 0, 2))", "positive numbers in its prior"),
        ("polynomial(degree=1.5)", "a whole number"),
        ("polynomial(sigma0=[1, 2])", "one number, not a list"),
        ("rbf(length_scale=[1, 2])", "has 2 values for 4 inputs"),
        ("rbf(on=[west])", "the column west, but the inputs are east, north"),
        ("rbf(on=[4])", "the column 4"),
        ("rbf(on=[east, 0])", "each once"),
        ("spherical", "at most 3 inputs"),
        ("rbf(azimuth=10)", "2 or 3 inputs"),
        ("rbf(on=[0, 1], dip=10)", "3 inputs for a dip"),
        (&deep, "less deeply nested"),
        (&nested, "nesting of the kernel is over the limit"),
        (&wide, "number of parts"),
        (&" ".repeat(2 << 20), "size in bytes"),
    ] {
        let error = text.parse::<Kernel>().and_then(|kernel| kernel.bind(&survey())).unwrap_err();
        assert!(error.to_string().contains(cause), "{text:.40}: {error}");
    }
    let error = rbf(1.0).matrix(&dmatrix![0.0, 1.0; 2.0, f64::NAN]).unwrap_err();
    assert!(error.to_string().contains("row 1, column 1"), "{error}");
    assert!((1e300 * (1e300 * rbf(1.0))).matrix(&dmatrix![0.0]).is_err());
    let other = Points::new(&DMatrix::zeros(2, 3)).unwrap();
    assert!(rbf(1.0).bind(&survey()).unwrap().matrix(&other, &survey()).is_err());
}

#[test]
fn priors_have_the_derivatives_that_they_state() {
    for prior in
        [Prior::LogNormal { median: 2.0, sd_log: 0.7 }, Prior::Gamma { shape: 3.0, rate: 0.5 }]
    {
        let [below, at, above] =
            [-1e-5, 0.0, 1e-5].map(|step| prior.log_density(1.3 * f64::exp(step)));
        for order in 0..2 {
            assert!(((above[order] - below[order]) / 2e-5 - at[order + 1]).abs() < 1e-8);
        }
        assert_eq!(prior.log_density(prior.mode())[..2], [0.0, 0.0]);
    }
}

fn params() -> impl Strategy<Value = Param> {
    (-40.0..40.0f64, 0..6).prop_map(|(log, kind)| match (log.exp(), kind) {
        (value, 0) => fixed(value),
        (value, 1) => bounded(value, value / 3.0..=value * 7.0),
        (median, 2) => auto().with_prior(Prior::LogNormal { median, sd_log: 0.3 }),
        (_, 3) => auto(),
        (value, _) => value.into(),
    })
}

fn kernels() -> impl Strategy<Value = Kernel> {
    let leaves = prop_oneof![
        params().prop_map(constant),
        prop::collection::vec(params(), 1..4).prop_map(matern32),
        (params(), params()).prop_map(|(length, period)| periodic(length, period)),
        (params(), ".{0,4}")
            .prop_map(|(length, name)| rbf(length).on([Column::Name(name), 2.into()])),
    ];
    leaves.prop_recursive(5, 20, 2, |inner| {
        prop_oneof![
            (inner.clone(), inner.clone()).prop_map(|(a, b)| a + b),
            (inner.clone(), inner.clone()).prop_map(|(a, b)| a * b),
            (inner, "fixed|rbf|.{0,4}").prop_map(|(kernel, name)| kernel.named(name)),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn text_and_json_round_trip(kernel in kernels()) {
        prop_assert_eq!(&kernel.to_string().parse::<Kernel>().unwrap(), &kernel);
        let json = serde_json::to_string(&kernel).unwrap();
        prop_assert_eq!(serde_json::from_str::<Kernel>(&json).unwrap(), kernel);
    }

    #[test]
    fn damaged_text_is_refused_or_means_something(
        kernel in kernels(), place in any::<prop::sample::Index>(), new in r"[\[\]()+*:,=e0-9 -]?"
    ) {
        let mut pieces: Vec<String> = kernel.to_string().chars().map(String::from).collect();
        *place.get_mut(&mut pieces) = new;
        if let Ok(read) = pieces.concat().parse::<Kernel>() {
            prop_assert_eq!(read.to_string().parse::<Kernel>().unwrap(), read);
        }
    }
}
