//! The CSV export's columns.

use std::collections::HashMap;

use super::*;

async fn table(collector: &Collector) -> Vec<HashMap<String, String>> {
    let text = collector.get("/api/v1/export?format=csv").await.text;
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

#[tokio::test]
async fn the_counted_columns_add_up_to_the_summary() {
    let in_role = |(session, role): (u64, &str)| {
        let mut usage = usage();
        usage["parameters"]["disaggRole"] = role.into();
        usage["parameters"]["llm"]["metrics"] = json!({
            "requests": 5, "errors": { "client": 2 },
            "promptTokens": 70, "generatedTokens": 30, "reusedTokens": 10,
        });
        envelope(session, [usage])
    };
    let roles = (1..).zip(["", "context", "generation", "coordinator"]);
    let collector = received(&Vec::from_iter(roles.map(in_role))).await;
    let (table, summary) = (table(&collector).await, api(&collector, "summary").await);
    let sum =
        |column: &str| table.iter().map(|row| row[column].parse::<i64>().unwrap()).sum::<i64>();
    for total in ["requests", "errors", "promptTokens", "generatedTokens", "reusedTokens"] {
        let counted = format!("counted{}{}", total[..1].to_uppercase(), &total[1..]);
        assert_eq!(summary[total], sum(&counted), "{total}");
        assert!(sum(total) > sum(&counted), "{total}");
    }
}

#[tokio::test]
async fn each_dimension_has_a_column_with_the_value_of_a_breakdown() {
    let events = [llm_initial(json!({})), llm_exit(json!({})), usage()];
    let collector = received(&[envelope(1, events)]).await;
    let row = table(&collector).await.remove(0);
    assert_eq!([&row["outcome"], &row["stage"]], ["clean", "serving"]);
    let fields = api(&collector, "fields").await;
    let names =
        fields["dimensions"].as_array().unwrap().iter().map(|d| d["name"].as_str().unwrap());
    // What a manifest names is in the columns `settings` and `metrics`.
    for name in names.filter(|name| !name.starts_with("setting.") && !name.starts_with("metric.")) {
        let cell = row.get(name).expect(name);
        match &api(&collector, &format!("breakdown?by={name}")).await["rows"][0]["key"][0] {
            Value::Null => assert_eq!(cell, "", "{name}"),
            Value::String(text) => assert_eq!(cell, text, "{name}"),
            Value::Number(number) => assert_eq!(cell.parse().ok(), number.as_f64(), "{name}"),
            other => assert_eq!(*cell, other.to_string(), "{name}"),
        }
    }
}
