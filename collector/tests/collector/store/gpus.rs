//! GPUs that are known late, or in part.

use super::*;

fn usage_with_gpus(ordinal: u32, count: u32) -> Value {
    let mut usage = usage();
    usage["parameters"]["ordinal"] = ordinal.into();
    usage["parameters"]["system"]["gpuCount"] = count.into();
    usage
}

#[tokio::test]
async fn gpus_that_a_later_heartbeat_reports_are_kept_in_any_order() {
    let none = json!({ "gpuCount": 0, "gpuName": "", "gpuMemoryMB": 0 });
    for initial in [llm_initial(none.clone()), visual_gen_initial(none)] {
        let mut reports = [
            envelope(1, [initial]),
            envelope(1, [llm_heartbeat(0, json!({})), usage_with_gpus(1, 8)]),
            envelope(1, [llm_heartbeat(1, json!({})), usage_with_gpus(2, 0)]),
        ];
        for _ in 0..2 {
            assert_eq!(received(&reports).await.session(1).await["system"]["gpuCount"], 8);
            reports.reverse();
        }
    }
}

#[tokio::test]
async fn a_gpu_without_memory_has_an_unknown_amount() {
    let with_gpus = |count| [llm_initial(json!({ "gpuCount": count, "gpuMemoryMB": 0 }))];
    let collector = received(&[envelope(1, with_gpus(1)), envelope(2, with_gpus(0))]).await;
    assert_eq!(collector.session(1).await["system"]["gpuMemoryMB"], Value::Null);
    assert_eq!(
        rows(&collector, "breakdown?by=gpuCount,gpuMemoryMB", "key").await,
        json!([[[0, 0]], [[1, null]]])
    );
}
