//! Whatever happens to the store, and in whatever order, every aggregate equals the plain
//! computation in `oracle`. Under test the sizes of segments and frames are tiny, so that a few
//! dozen sessions meet every merge and every boundary.

mod oracle;
#[path = "../../tests/collector/support/reports.rs"]
#[expect(dead_code, reason = "the other tests use more of it")]
mod reports;

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::join_all;
use hushbeat_schemas::{Envelope, Manifests};
use jiff::Timestamp;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use self::oracle::{Ask, Question};
use self::reports::*;
use super::{Batch, Dimension, Filter, Group, Order, Phase, Sort};
use crate::session::{Arrival, DAY_MS, Day, Days, History, Report, Session};
use crate::store::tests::database::Database;
use crate::store::{Row, Sql, Store, StoreOptions};

const SESSIONS: u64 = 40;

/// More than a word of `Deployments` has bits.
const DAYS: i64 = 70;

/// A store, and what it should hold.
struct World {
    store: Store,
    sessions: BTreeMap<String, Session>,
    deleted: BTreeSet<String>,
    /// Sessions as they once were, as in a backup.
    backups: Vec<Session>,
    dice: StdRng,
    manifests: Manifests,
    first_day: i64,
    /// The day of most reports, which creeps forward.
    today: i64,
}

impl World {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices.choose(&mut self.dice).unwrap().clone()
    }

    /// Totals mostly grow with the time, but now and then fall, as a faulty sender's do.
    fn envelope(&mut self, session: u64, at: Timestamp) -> Value {
        let hours = (at.as_millisecond() / 3_600_000 - self.first_day * 24) as u32;
        let total = if self.dice.random_ratio(1, 12) { hours / 2 } else { hours };
        let origin = json!({
            "deploymentId": if session.is_multiple_of(3) { String::new() } else { format!("d{}", session % 7) },
            "disaggRole": self.pick(&["", "", "", "context", "generation", "coordinator"]),
        });
        let gpu = json!({ "gpuName": self.pick(&["NVIDIA L4", "NVIDIA H200"]) });
        let mut usage = usage();
        let own = &mut usage["parameters"];
        *own = with(with(own.take(), origin), json!({ "ordinal": hours, "system": null }));
        own["llm"]["metrics"] = json!({
            "requests": total, "promptTokens": total * 9, "peakNumQueuedRequests": total % 50,
            "errors": { "timeout": total / 500 },
            "finishReason": { "stop": total / 3, "length": total / 700 },
            "latencySec": { "total": [[session % 5, total / 2 + 1], [300 + total / 400, 1]] },
        });
        if session.is_multiple_of(2) {
            *own = with(own.take(), json!({ "runtimeKind": "llm", "visualGen": null }));
        }
        if session % 7 == 1 {
            own["level"] = self.pick(&["coarse", "coarse", "inventory"]).into();
        }
        let ending = json!({
            "terminationKind": self.pick(&["clean", "exception", "signal"]),
            "lifecyclePhase": self.pick(&["serving", "model_initialization"]),
        });
        let events = match self.dice.random_range(0..16) {
            0 => vec![llm_initial(gpu)],
            1 => vec![visual_gen_initial(gpu)],
            2 => vec![llm_exit(ending)],
            3 => vec![llm_heartbeat(hours, json!({}))],
            _ if session.is_multiple_of(5) => vec![visual_gen_heartbeat(hours, total, json!({}))],
            _ => vec![usage],
        };
        envelope_at(&format!("{at:.3}"), session, events)
    }

    fn report(&mut self, day: i64) -> Report {
        let at = day * DAY_MS + self.dice.random_range(0..DAY_MS);
        let (session, at) =
            (self.dice.random_range(0..SESSIONS), Timestamp::from_millisecond(at).unwrap());
        let body = self.envelope(session, at).to_string();
        let parsed = Envelope::parse(body.as_bytes(), &self.manifests).unwrap();
        Report::from_envelope(parsed, Arrival { at, source: None })
    }

    fn remember(&mut self, session: &Session) {
        if !self.deleted.contains(&session.id) {
            self.sessions.entry(session.id.clone()).or_insert(session.clone()).merge(session);
        }
    }

    async fn import(&mut self, days: std::ops::RangeInclusive<i64>) {
        let mut sessions = Vec::new();
        for _ in 0..self.dice.random_range(1..30) {
            let day = self.dice.random_range(days.clone());
            let report = self.report(day);
            sessions.extend(self.store.session_of(&report).await.unwrap());
        }
        sessions.iter().for_each(|session| self.remember(session));
        self.store.write_sessions(&[], sessions, BTreeSet::new()).await.unwrap();
    }

    async fn expire(&mut self) {
        let cutoff_ms = (self.today - self.dice.random_range(3..40)) * DAY_MS + DAY_MS / 2;
        self.store.expire(cutoff_ms, &mut Default::default()).await.unwrap();
        self.sessions.retain(|_, session| session.state.last_seen_ms >= cutoff_ms);
        for session in self.sessions.values_mut() {
            let mut kept = History::default();
            for (day, usage) in session.history.days() {
                let day = if day < Day::of(cutoff_ms) { Day::BASELINE } else { day };
                kept.restore(day, Box::new(usage.clone()));
            }
            session.history = kept;
        }
    }

    async fn step(&mut self) {
        let store = self.store.clone();
        match self.dice.random_range(0..40) {
            0..10 => {
                self.today = (self.today + self.pick(&[0, 1, 1, 5])).min(self.first_day + DAYS);
                self.import(self.today..=self.today).await;
            }
            10..14 => self.import(self.first_day..=self.today).await,
            14..18 => {
                let report = self.report(self.today);
                self.remember(&store.session_of(&report).await.unwrap().unwrap());
                store.ingest(report).await.unwrap();
            }
            18 => self.backups = self.sessions.values().step_by(3).cloned().collect(),
            19 => {
                self.backups.clone().iter().for_each(|session| self.remember(session));
                store.write_sessions(&[], self.backups.clone(), BTreeSet::new()).await.unwrap();
            }
            20..22 => {
                let id = session_id(self.dice.random_range(0..SESSIONS));
                let was_there = self.sessions.remove(&id).is_some();
                self.deleted.extend(was_there.then(|| id.clone()));
                assert_eq!(store.delete(&[id]).await.unwrap(), u64::from(was_there));
            }
            22..24 => self.expire().await,
            24 => drop(store.database.execute("DELETE FROM partitions").await.unwrap()),
            25 => {
                let to_next_partition = "UPDATE counters SET value = value + 32760";
                store.database.execute(to_next_partition).await.unwrap();
            }
            26..34 => drop(store.compact_once(true).await.unwrap()),
            34..37 => store.compact().await.unwrap(),
            // Two collectors compact while reports come.
            _ => {
                let compact = async || store.compact().await.unwrap();
                tokio::join!(compact(), compact(), self.import(self.today - 1..=self.today));
            }
        }
    }

    fn question(&mut self) -> Question {
        let dimension = |name: &str| {
            Dimension::fixed().iter().find(|known| known.name == name).unwrap().clone()
        };
        let mut day = || {
            let day = Day(self.dice.random_range(self.first_day - 2..=self.today + 1));
            self.dice.random_ratio(2, 3).then_some(day)
        };
        let (one, other) = (day(), day());
        let days = match one.zip(other) {
            Some(_) => Days { from: one.min(other), to: one.max(other) },
            None => Days { from: one, to: other },
        };
        let terms: [&[(&str, &str)]; 5] =
            [&[], &[], &[("gpuName", "NVIDIA L4")], &[("outcome", "")], &[("runtimeKind", "llm")]];
        let terms =
            self.pick(&terms).iter().map(|(name, is)| (dimension(name), vec![is.to_string()]));
        let by: [&[&str]; 5] =
            [&[], &["gpuName"], &["status", "disaggRole"], &["deployment"], &["terminationKind"]];
        let (is_daily, ascending) = (self.dice.random(), self.dice.random());
        let asks = [
            Ask::Totals { is_daily },
            Ask::Totals { is_daily },
            Ask::Usage { group: self.pick(&Group::all()[..8]), is_daily },
            Ask::Usage { group: Group::all()[2], is_daily },
            Ask::Latency(self.pick(&Phase::all())),
            Ask::Latency(Phase::all().into_iter().find(|phase| phase.name == "total").unwrap()),
            Ask::Concurrency,
            Ask::List(Order { sort: Some(self.pick(&Sort::ALL)), ascending }),
        ];
        Question {
            filter: Filter { days, terms: terms.collect(), ..Filter::default() },
            by: self.pick(&by).iter().map(|name| dimension(name)).collect(),
            ask: self.pick(&asks),
        }
    }

    async fn stored(&self) -> Vec<Session> {
        let (ids, mut sessions) =
            (self.store.session_ids(String::new(), 1000).await.unwrap(), Vec::new());
        while sessions.len() < ids.len() {
            let whole = self.store.whole_sessions(&ids[sessions.len()..]).await.unwrap();
            assert!(whole.damaged.is_empty());
            sessions.extend(whole.sessions);
        }
        sessions
    }

    async fn check(&mut self, place: &str) {
        let stored = self.stored().await;
        assert_eq!(stored.len(), self.sessions.len(), "{place}");
        for (stored, merged) in stored.iter().zip(self.sessions.values()) {
            assert_eq!(stored, merged, "{place}");
        }
        let questions = Vec::from_iter((0..8).map(|_| self.question()));
        let batch = Batch::new(&self.store);
        let asking = join_all(questions.iter().map(|one| one.ask(&self.store, batch.scan())));
        let (answers, ()) = tokio::join!(asking, batch.run());
        for (question, answer) in questions.iter().zip(answers) {
            assert_eq!(answer, question.expect(&stored, self.store.liveness()), "{place}");
        }
    }

    async fn count(&self, rows: &str) -> i64 {
        let select = Sql::new(format!("SELECT CAST(coalesce({rows}, 0) AS BIGINT)"), []);
        self.store.database.query(select, Row::take).await.unwrap()[0]
    }
}

#[tokio::test]
async fn every_aggregate_equals_the_plain_computation() {
    // A server takes many times as long for each statement.
    let usual = if std::env::var_os("HUSHBEAT_TEST_DATABASE").is_some() { 1 } else { 2 };
    let seeds = std::env::var("HUSHBEAT_TEST_SEEDS").map_or(usual, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let database = Database::new().await;
        let first_day = Day::of(Timestamp::now().as_millisecond()).0 - DAYS - 1;
        let mut world = World {
            store: Store::open(&database.url, StoreOptions::default()).await.unwrap(),
            sessions: BTreeMap::new(),
            deleted: BTreeSet::new(),
            backups: Vec::new(),
            dice: StdRng::seed_from_u64(seed),
            manifests: Manifests::built_in(),
            first_day,
            today: first_day + 1,
        };
        for step in 0..120 {
            world.step().await;
            if step % 4 == 3 {
                world.check(&format!("seed {seed}, step {step}")).await;
            }
        }

        // Once compacted, history has each day once, and nothing that was removed.
        world.store.compact().await.unwrap();
        world.check(&format!("seed {seed}, compacted")).await;
        assert_eq!(world.count("(SELECT count(*) FROM changes)").await, 0);
        assert_eq!(
            world.count("(SELECT sum(row_count) FROM segments WHERE kind = 2)").await,
            world.count("(SELECT count(*) FROM days)").await,
        );
        let ids = Vec::from_iter(world.sessions.keys().cloned());
        world.store.delete(&ids).await.unwrap();
        world.store.compact().await.unwrap();
        assert_eq!(world.count("(SELECT count(*) FROM segment_columns)").await, 0);
    }
}
