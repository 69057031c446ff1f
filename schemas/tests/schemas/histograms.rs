//! Buckets, counts and bins.

use hushbeat_schemas::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use crate::support::*;

#[test]
fn a_value_takes_the_first_bucket_whose_edge_is_at_least_as_large() {
    /// Holds each `le_N` member to its own label.
    fn check<V: Vocabulary>(of: impl Fn(f64) -> V, step: f64) {
        for pair in V::ALL.windows(2) {
            let Some(edge) = pair[0].label().strip_prefix("le_") else {
                continue;
            };
            let edge: f64 = edge.parse().unwrap();
            assert_eq!([of(edge), of(edge + step)], pair);
        }
    }
    check(Resolution::of, 1.0);
    check(FrameCount::of, 1.0);
    check(StepCount::of, 1.0);
    check(BatchSize::of, 1.0);
    check(AudioLength::of, 0.01);
    check(Sparsity::of, 0.01);
    check(|tokens| TokenLength::of(tokens as u64), 1.0);

    for value in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        assert_eq!(StepCount::of(value), StepCount::Unknown);
    }
    assert_eq!(Sparsity::of(0.0), Sparsity::Le25Percent);
}

#[test]
fn counts_saturate() {
    let counts = Counts::from_iter([
        (ErrorKind::Client, u32::MAX),
        (ErrorKind::Client, 1),
        (ErrorKind::Timeout, 1),
    ]);
    assert_eq!(counts.get(ErrorKind::Client), u32::MAX);
    assert_eq!(counts.total(), 1 << 32);
}

#[test]
fn metrics_are_compact_with_keys_in_bytewise_order() {
    let mut wire = wire();
    assert_eq!(
        parameters(&mut wire, VISUAL_HEARTBEAT)["visualGenMetricsJson"],
        r#"{"latencySec":{"generation":{"count":4,"p50":0.79,"p95":5.313}},"resolution":{"le_1024":1,"le_512":3}}"#
    );
    assert_eq!(
        parameters(&mut wire, VISUAL_INITIAL)["visualGenMetricsJson"],
        r#"{"latencySec":{}}"#
    );
    assert!(VisualPhase::ALL.is_sorted_by_key(|phase| phase.label()));
    assert!(KnownField::ALL.is_sorted_by_key(|field| field.label()));

    let every_group =
        fields_of::<VisualGenMetrics>().into_iter().filter(|group| group.name != "latencySec");
    let mut metrics: Value =
        every_group.map(|group| (group.name, Value::from_iter([(&group.values[0], 1)]))).collect();
    metrics["latencySec"] = Value::Object(Default::default());
    metrics.sort_all_objects();
    let sent = wire_with(VISUAL_HEARTBEAT, "visualGenMetricsJson", metrics.to_string().into());
    let mut read = serde_json::to_value(parse(&sent).unwrap().envelope).unwrap();
    assert_eq!(
        parameters(&mut read, VISUAL_HEARTBEAT)["visualGenMetricsJson"],
        metrics.to_string()
    );
}

#[test]
fn a_sample_beyond_the_last_edge_is_flagged() {
    let index = |seconds| VisualGenScale::index_of(seconds).unwrap();
    let bins = Bins::from_iter([(index(0.001), 1), (index(1e9), 1)]);
    assert_eq!(
        serde_json::to_string(&Percentiles::of(&bins)).unwrap(),
        r#"{"count":2,"p50":0.001,"p95":25662.008,"p95Overflow":true}"#
    );
    for seconds in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        assert_eq!(VisualGenScale::index_of(seconds), None);
    }
}

#[test]
fn a_visual_gen_sample_takes_the_first_edge_that_is_at_least_as_large() {
    let edges: Vec<f64> = (0..180).map(|index| 0.001 * 1.1_f64.powf(index.into())).collect();
    let around = edges.iter().flat_map(|edge| [edge.next_down(), *edge, edge.next_up()]);
    let sweep = (-2000..2000).map(|step| 1.01_f64.powi(step));
    for seconds in around.chain(sweep).chain([0.0_f64.next_up(), f64::MAX]) {
        let want = edges.iter().take_while(|edge| **edge < seconds).count() as u16;
        assert_eq!(VisualGenScale::index_of(seconds), Some(want), "{seconds}");
    }
}

#[test]
fn llm_bins_are_those_of_an_hdr_histogram_with_one_significant_digit() {
    let hdr = hdrhistogram::Histogram::<u32>::new_with_bounds(1, (1 << 36) - 1, 1).unwrap();
    assert_eq!(hdr.distinct_values(), usize::from(LlmScale::OVERFLOW));
    let mut lowest = 0;
    for index in 0..LlmScale::OVERFLOW {
        let highest = LlmScale::upper_edge_micros(index);
        assert_eq!(hdr.highest_equivalent(lowest), highest);
        assert_eq!([lowest, highest].map(LlmScale::index_of_micros), [index; 2]);
        lowest = highest + 1;
    }
    assert_eq!([lowest, u64::MAX].map(LlmScale::index_of_micros), [LlmScale::OVERFLOW; 2]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn percentiles_of_merged_bins_are_those_of_the_pooled_samples(
        sessions in prop::collection::vec(prop::collection::vec(0.0005..900.0_f64, 1..30), 1..5),
        percent in 1..=100_u8,
    ) {
        let index = |seconds| VisualGenScale::index_of(seconds).unwrap();
        let mut merged = Bins::<VisualGenScale>::default();
        for samples in &sessions {
            merged.merge(&samples.iter().map(|seconds| (index(*seconds), 1)).collect());
        }
        let mut pooled = sessions.concat();
        pooled.sort_by(f64::total_cmp);
        let sample = pooled[(pooled.len() * usize::from(percent)).div_ceil(100) - 1];
        prop_assert_eq!(merged.percentile(percent).unwrap().seconds, VisualGenScale::upper_edge_sec(index(sample)));
    }
}
