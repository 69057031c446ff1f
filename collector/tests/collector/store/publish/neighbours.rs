//! Databases that differ by one engine must publish nearly the same, and neither the exact counts.
//!
//! Engines that run for a year give 52 independent draws of each count in one publication. Each
//! check is more than six deviations wide, so it fails by chance less than once in ten million runs.

use super::*;

const ENGINES: u64 = 200;
const WEEKS: i64 = 52;
const RARE_GPU: &str = "NVIDIA GeForce GTX 1080";

/// The noise that the budget needs in a week's average of engines: 40 engine-days over 7 days.
const DEVIATION: f64 = 40.0 / 7.0;

/// How far each week's counts of all engines, and of those that report each feature, are from
/// `ENGINES`.
fn errors(site: &Site) -> Vec<f64> {
    let weeks = site.weeks();
    assert_eq!(weeks.len(), WEEKS as usize);
    let counts = weeks.iter().flat_map(|week| {
        let tables = week["tables"].as_object().unwrap().iter();
        let features = tables.filter(|(name, _)| name.starts_with("feature."));
        features.map(|(_, table)| &table["outOf"]).chain([&week["engines"]])
    });
    counts.map(|count| count.as_f64().unwrap() - ENGINES as f64).collect()
}

fn mean(numbers: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = numbers.len() as f64;
    numbers.sum::<f64>() / count
}

#[tokio::test]
async fn one_engine_with_500_sessions_hides_in_the_noise() {
    let rare = |deployment: &str| json!({ "gpuName": RARE_GPU, "deploymentId": deployment });
    let deployment = (1000..1500).map(|number| session(number, &last_weeks(WEEKS), rare("big")));
    // Every 20 minutes through last week, with one restart at each noon exactly.
    let restarts = (0..500).map(|restart| {
        let span = [restart, restart + 1].map(|third| moment(1, third as f64 / 3.0));
        session(2000 + restart, &span, rare(""))
    });
    for (case, extra, engines_more) in [
        ("no more", Vec::new(), 0.0),
        ("a deployment", deployment.flatten().collect(), 1.0),
        ("a restart loop", restarts.flatten().collect(), 0.0),
    ] {
        let database = database_of(&[fleet(ENGINES, WEEKS), extra].concat()).await;
        let site = publish(&database, "site", &[]).await;
        assert!(!site.mentions(RARE_GPU), "{case}: one engine lifted its GPU into view");

        let errors = errors(&site);
        let shift = mean(errors.iter().copied()) - engines_more;
        assert!(shift.abs() < 0.4 * DEVIATION, "{case}: one engine moved the counts by {shift}");
        let spread = mean(errors.iter().map(|error| error * error)).sqrt() / DEVIATION;
        assert!((0.73..1.33).contains(&spread), "{case}: the noise is {spread} of what it must be");
    }
}
