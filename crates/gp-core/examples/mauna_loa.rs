//! Forecasts a seasonal series: fits the Mauna Loa CO₂ record before 2002, and scores the next
//! eleven years.

mod table;

use gp_core::kernels::{auto, fixed, matern12, periodic, rbf};
use gp_core::{FitOptions, Gp, Mean, Noise, Rolling, Validation};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (years, co2) = table::read("co2_monthly.csv", &["year"], "co2")?;
    let [past, end] =
        [2002.0, 2013.0].map(|year| years.as_slice().partition_point(|&time| time < year));

    let season = (periodic(auto(), fixed(1.0)) * rbf(auto())).named("season");
    let prior = Gp::new(season + matern12(auto()).named("wander"), Noise::fitted())?
        .with_mean(Mean::Quadratic);
    let (posterior, report) =
        prior.fit(&years.rows(0, past).into(), &co2[..past], &FitOptions::default())?;
    println!("{:.4}\n{report}\n", posterior.kernel());

    let backtest = Validation::summarize_all(&posterior.rolling_origin(&Rolling::along(0))?)?;
    println!(
        "Forecasts within the training years: CRPS {:.2} ppm, {}\n",
        backtest.crps, backtest.verdict
    );

    let forecast = posterior.predict_observed(&years.rows_range(past..end).into())?;
    let (lower, upper) = forecast.interval(0.95)?;
    println!("January  forecast        95% band  measured");
    for month in (0..end - past).step_by(24) {
        let (year, mean, measured) =
            (years[past + month], forecast.mean()[month], co2[past + month]);
        println!(
            "{year:7.0}  {mean:8.1}  {:.1} to {:.1}  {measured:8.1}",
            lower[month], upper[month]
        );
    }
    let scores = Validation::new(co2[past..end].into(), forecast)?.summary()?;
    let inside = scores.coverage_at(0.95).map_or(0.0, |coverage| coverage.count);
    println!(
        "\nRMSE {:.2} ppm, CRPS {:.2} ppm; {inside:.0} of {} months in the band",
        scores.rmse, scores.crps, scores.n
    );
    Ok(())
}
