//! The shipped dashboard and alerts, in a real Prometheus that scrapes two collectors on one database.

use std::collections::BTreeSet;
use std::process::Stdio;

use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};

use super::*;
use crate::support::{Reply, eventually};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/prometheus");

struct Prometheus {
    address: String,
    http: reqwest::Client,
    _process: Child,
}

impl Prometheus {
    fn start(collectors: &[Collector]) -> Self {
        let database = &collectors[0].database;
        let config = json!({
            "global": { "scrape_interval": "1s", "evaluation_interval": "1s" },
            "rule_files": [format!("{FOLDER}/alerts.yml")],
            "scrape_configs": [{
                "job_name": "hushbeat-fleet", "metrics_path": "/metrics/fleet",
                "static_configs": [{ "targets": Vec::from_iter(collectors.iter().map(Collector::address)) }],
            }],
        });
        let free_port = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let address = free_port.local_addr().unwrap().to_string();
        drop(free_port);
        let process = Command::new("prometheus")
            .arg("--config.file")
            .arg(database.file("prometheus.yml", config.to_string()))
            .arg("--storage.tsdb.path")
            .arg(database.folder().join("prometheus"))
            .args(["--web.listen-address", &address, "--log.level", "warn"])
            .kill_on_drop(true)
            .spawn();
        Self { address, http: collectors[0].http.clone(), _process: process.expect("prometheus") }
    }

    fn request(&self, route: &str) -> reqwest::RequestBuilder {
        self.http.get(format!("http://{}/{route}", self.address))
    }

    async fn ask(&self, route: &str) -> Value {
        let mut answer = Reply::to(self.request(&format!("api/v1/{route}"))).await.json();
        assert_eq!(answer["status"], "success", "{route}: {answer}");
        answer["data"].take()
    }

    async fn values(&self, query: &str) -> Vec<f64> {
        let query = String::from_iter(url::form_urlencoded::byte_serialize(query.as_bytes()));
        let answer = self.ask(&format!("query?query={query}")).await;
        let value = |sample: &Value| sample["value"][1].as_str().unwrap().parse().unwrap();
        answer["result"].as_array().unwrap().iter().map(value).collect()
    }

    /// Waits until it has scraped both collectors since they had this many requests.
    async fn catch_up(&self, requests: &Value) {
        let query = format!("sum by (instance) (hushbeat_fleet_requests_total) == {requests}");
        eventually("both are scraped", async || self.values(&query).await.len() == 2).await;
    }

    /// The names of the alerts that are pending or firing, and those of the rest.
    async fn alerts(&self) -> (BTreeSet<String>, BTreeSet<String>) {
        let (mut active, mut inactive) = <(BTreeSet<_>, BTreeSet<_>)>::default();
        for rule in self.ask("rules").await["groups"][0]["rules"].as_array().unwrap() {
            assert_ne!(rule["health"], "err", "{rule}");
            let Some(state) = rule["state"].as_str() else { continue };
            let names = if state == "inactive" { &mut inactive } else { &mut active };
            names.insert(rule["name"].as_str().unwrap().to_owned());
        }
        (active, inactive)
    }
}

/// Version 1 is sound. Version 2 is slow, and in the second round fails in every way.
async fn send_round(collectors: &[Collector], round: u32) {
    let slow = llm_usage(round, served(round * 200, 8.0), of_team("ads"));
    let images = visual_gen_usage(round, json!([[70, round]]));
    let mut reports = vec![
        serving(1, "1.0.0", round * 9, of_team("search")),
        with(envelope(2, [llm_initial(json!({})), slow]), json!({ "clientVer": "2.0.0" })),
        envelope(3, [visual_gen_initial(json!({})), images]),
    ];
    for session in (10..20).filter(|_| round == 2) {
        let phase = if session % 2 == 0 { "serving" } else { "model_initialization" };
        reports.push(exit(session, "2.0.0", "exception", phase));
    }
    for (report, collector) in reports.iter().zip(collectors.iter().cycle()) {
        collector.report(report).await;
    }
}

async fn assert_promtool_accepts(collector: &Collector) {
    let mut check = Command::new("promtool");
    let mut check = check.args(["check", "metrics"]).stdin(Stdio::piped()).spawn().unwrap();
    let page = collector.get("/metrics/fleet").await.text;
    check.stdin.take().unwrap().write_all(page.as_bytes()).await.unwrap();
    assert!(check.wait().await.unwrap().success());
}

/// `before` and `after` are the API's summaries at the two rounds.
async fn check_dashboard(prometheus: &Prometheus, api_of: &Collector, [before, after]: [Value; 2]) {
    let now = |figure: &str| after[figure].as_f64().unwrap();
    let added = |figure: &str| now(figure) - before[figure].as_f64().unwrap();
    let dashboard = std::fs::read_to_string(format!("{FOLDER}/grafana-dashboard.json")).unwrap();
    let dashboard: Value = serde_json::from_str(&dashboard).unwrap();
    let mut values = Vec::new();
    for variable in dashboard["templating"]["list"].as_array().unwrap() {
        let value = variable.get("allValue").unwrap_or(&variable["current"]["value"]).as_str();
        values
            .extend(value.map(|value| (format!("${}", variable["name"].as_str().unwrap()), value)));
        if let Some(arguments) = variable["query"].as_str().unwrap().strip_prefix("label_values(") {
            let (metric, label) = arguments.trim_end_matches(')').split_once(", ").unwrap();
            let choices = prometheus.ask(&format!("label/{label}/values?match[]={metric}")).await;
            let mut keys = rows(api_of, &format!("breakdown?by={label}"), "key").await;
            let keys = keys.as_array_mut().unwrap().iter().filter_map(|key| key[0][0].as_str());
            assert_eq!(choices, json!(BTreeSet::from_iter(keys)), "{label}");
        }
    }

    for panel in dashboard["panels"].as_array().unwrap() {
        for target in panel["targets"].as_array().unwrap() {
            let query = target["expr"].as_str().unwrap().replace("${window}", "$window");
            let query =
                values.iter().fold(query, |query, (name, value)| query.replace(name, value));
            let shown = prometheus.values(&query).await;
            let title = panel["title"].as_str().unwrap();
            assert!(!shown.is_empty(), "{title}");
            let sum: f64 = shown.iter().sum();
            let near = |expected: f64, slack: f64| {
                assert!(
                    (sum - expected).abs() <= expected * slack,
                    "{title}: {sum}, not {expected}"
                )
            };
            // Prometheus stretches an increase by up to a scrape at each end.
            let rose_by = |figure| near(added(figure) / 1800.0, 0.35);
            let p95_is_as_in_the_api = async |phase| {
                let route = format!("latency?phase={phase}&by=version");
                let exact = rows(api_of, &route, "p95").await;
                let exact = Vec::from_iter(exact.as_array().unwrap().iter().map(|row| &row[0]));
                assert_eq!(exact.len(), shown.len(), "{title}");
                for exact in exact.iter().map(|p95| p95.as_f64().unwrap()) {
                    let is_in_its_bucket = |shown: &f64| (0.9..2.5).contains(&(shown / exact));
                    assert!(shown.iter().any(is_in_its_bucket), "{title}: {shown:?}, not {exact}");
                }
            };
            match (title, target["refId"].as_str().unwrap()) {
                ("Live", _) => near(now("live"), 0.0),
                ("Reporting now" | "Reporting now, by version", _) => {
                    near(now("reportingNow"), 0.0)
                }
                ("GPUs", _) => near(now("live") * 2.0, 0.0),
                ("Live without usage", _) => near(now("live") - now("sessionsWithUsage"), 0.0),
                ("Errors per request", _) => near(added("errors") / added("requests"), 0.2),
                ("Open findings", _) => near(
                    api(api_of, "findings").await["findings"].as_array().unwrap().len() as f64,
                    0.0,
                ),
                ("Starts", "A") => near(now("starts"), 0.0),
                ("Starts", "B") => near(now("startupFailures"), 0.0),
                ("Endings", _) => near(now("exited"), 0.0),
                ("Requests", _) => rose_by("requests"),
                ("Errors", _) => rose_by("errors"),
                ("Tokens a second", "A") => rose_by("promptTokens"),
                ("Tokens a second", "B") => rose_by("generatedTokens"),
                ("Tokens a second", "C") => rose_by("reusedTokens"),
                ("First token, p95", _) => p95_is_as_in_the_api("firstToken").await,
                ("Whole request, p95", _) => p95_is_as_in_the_api("total").await,
                ("Whole generation, p95", _) => p95_is_as_in_the_api("generation").await,
                unchecked => panic!("say what the API gives for {unchecked:?}"),
            }
        }
    }
}

#[tokio::test]
#[ignore = "needs Prometheus: tests/suites/prometheus"]
async fn the_dashboard_agrees_with_the_api_and_the_alerts_notice_a_bad_release() {
    let database = Database::new().await;
    // Twenty sessions that have missed a report.
    let overdue = |session| envelope_at(&minutes_ago(15), session, [llm_initial(json!({}))]);
    import(&database, &Vec::from_iter((100..120).map(overdue))).await;
    let mut collectors = [serve_teams(&database).await, serve_teams(&database).await];
    send_round(&collectors, 1).await;
    let before = api(&collectors[0], "summary").await;

    let prometheus = Prometheus::start(&collectors);
    eventually("Prometheus is ready", async || {
        prometheus.request("-/ready").send().await.is_ok_and(|reply| reply.status() == 200)
    })
    .await;
    prometheus.catch_up(&before["requests"]).await;
    send_round(&collectors, 2).await;
    for _ in 0..10 {
        assert_eq!(collectors[0].post(crate::support::EVENTS, &json!({})).await.status, 422);
    }
    collectors[0].json("/api/v1/quality").await;
    let after = api(&collectors[0], "summary").await;
    prometheus.catch_up(&after["requests"]).await;
    // With more samples, Prometheus stretches an increase by less.
    let enough = "min(count_over_time(hushbeat_fleet_starts_total[30m])) >= 8";
    eventually("there are samples", async || !prometheus.values(enough).await.is_empty()).await;

    assert_promtool_accepts(&collectors[0]).await;
    check_dashboard(&prometheus, &collectors[0], [before, after]).await;
    let quiet = BTreeSet::from(["HushbeatFleetUnseen", "HushbeatVersionsFolded"].map(String::from));
    eventually("the other alerts are pending", async || prometheus.alerts().await.1 == quiet).await;

    for collector in &mut collectors {
        collector.kill().await;
    }
    eventually("the collectors are missed", async || {
        prometheus.alerts().await.0.contains("HushbeatFleetUnseen")
    })
    .await;
}
