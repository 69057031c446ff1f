//! Each aggregate, computed plainly from whole sessions, beside the way to ask the store for it.

use std::collections::{BTreeMap, BTreeSet};

use hushbeat_schemas::{Level, LlmMeasure, Scale, VisualGenScale, Vocabulary};
use serde_json::{Value, json};

use crate::analytics::dimension::Source;
use crate::analytics::{Counted, Dimension, Filter, Group, Order, Phase, Scan};
use crate::session::{Day, Days, Liveness, Members, STATUSES, Session, Usage, tagged_bins};
use crate::store::Store;

#[derive(Clone, Copy)]
pub(super) enum Ask {
    Totals { is_daily: bool },
    Usage { group: Group, is_daily: bool },
    Latency(Phase),
    Concurrency,
    List(Order),
}

pub(super) struct Question {
    pub(super) filter: Filter,
    pub(super) by: Vec<Dimension>,
    pub(super) ask: Ask,
}

/// Every figure of an answer that is not null, by a name that says which it is.
type Figures = BTreeMap<String, i64>;

fn add(figures: &mut Figures, name: String, number: i64) {
    *figures.entry(name).or_default() += number;
}

fn add_members(figures: &mut Figures, row: &str, members: Value) {
    for (name, value) in members.as_object().unwrap() {
        if let Some(number) = value.as_i64() {
            figures.insert(format!("{row} {name}"), number);
        } else if value.is_object() {
            add_members(figures, &format!("{row} {name}"), value.clone());
        }
    }
}

fn row_name(day: Option<Day>, key: &[Value]) -> String {
    format!("{day:?} {}", json!(key))
}

/// One session over the days asked about, or over one of them.
struct Stretch<'a> {
    session: &'a Session,
    row: String,
    first_day: Day,
    end: (Day, &'a Usage),
    base: Option<(Day, &'a Usage)>,
}

impl Question {
    pub(super) async fn ask(&self, store: &Store, scan: Scan) -> Figures {
        let (Self { filter, by, ask }, mut figures) = (self, Figures::new());
        match *ask {
            Ask::Totals { is_daily: false } => {
                for (key, summary) in scan.breakdown(filter, by).await.unwrap() {
                    add_members(&mut figures, &row_name(None, &key), json!(summary));
                }
            }
            Ask::Totals { is_daily: true } => {
                for row in scan.series(filter, by).await.unwrap() {
                    let name = row_name(Some(row.day), &row.key);
                    add_members(&mut figures, &name, json!(row.totals));
                    let more = json!({ "new": row.new_sessions, "gap": row.gap_requests });
                    add_members(&mut figures, &name, more);
                }
            }
            Ask::Usage { group, is_daily } => {
                for row in scan.usage(filter, by, Counted::Group(group), is_daily).await.unwrap() {
                    figures.insert(
                        format!("{} {}", row_name(row.day, &row.key), row.label),
                        row.count,
                    );
                }
            }
            Ask::Latency(phase) => {
                for row in scan.samples(filter, by, phase).await.unwrap() {
                    let name = row_name(None, &row.key);
                    let sessions = json!({ "with": row.with_bins, "without": row.without_bins });
                    add_members(&mut figures, &name, sessions);
                    figures
                        .extend(row.bins.iter().map(|(at, n)| (format!("{name} {at}"), *n as i64)));
                }
            }
            Ask::Concurrency => {
                add(&mut figures, "peak".into(), scan.peak_sessions(filter).await.unwrap())
            }
            Ask::List(order) => {
                let mut page = scan.page(filter, order, None, 7).await.unwrap();
                let mut ids = Vec::from_iter(page.sessions.drain(..).map(|session| session.id));
                while page.next.is_some() {
                    page = Scan::alone(store).page(filter, order, page.next, 15).await.unwrap();
                    ids.extend(page.sessions.drain(..).map(|session| session.id));
                }
                assert_eq!(page.total, ids.len() as i64);
                figures.extend(ids.into_iter().zip(0..));
            }
        }
        figures
    }

    pub(super) fn expect(&self, sessions: &[Session], liveness: Liveness) -> Figures {
        let (stretches, mut figures) = (self.stretches(sessions, liveness), Figures::new());
        match self.ask {
            Ask::Totals { is_daily } => figures = totals(&stretches, is_daily, liveness),
            Ask::Usage { group, .. } => {
                let counts = |usage: &Usage| -> BTreeMap<String, i64> {
                    let of_group = usage.metrics(group.runtime).get(group.key).map(Members::of);
                    let of_group = of_group.unwrap_or_default();
                    of_group.iter().map(|(label, n)| (label.into(), n.parse().unwrap())).collect()
                };
                for one in stretches.iter().filter(|one| group.covers(&one.session.state)) {
                    add_increases(&mut figures, one, counts);
                }
            }
            Ask::Latency(phase) => {
                for one in stretches.into_iter().filter(|one| phase.covers(&one.session.state)) {
                    add_samples(&mut figures, one, phase);
                }
            }
            Ask::Concurrency => {
                let lives = || stretches.iter().map(|one| &one.session.state);
                let running = |at| {
                    lives().filter(|s| (s.first_seen_ms..=s.last_seen_ms).contains(&at)).count()
                };
                let peak = lives().map(|state| running(state.first_seen_ms)).max();
                add(&mut figures, "peak".into(), peak.unwrap_or(0) as i64);
            }
            Ask::List(Order { sort, ascending }) => {
                let value = |session: &Session| match sort.unwrap().name() {
                    "lastSeen" => Some(session.state.last_seen_ms),
                    "firstSeen" => Some(session.state.first_seen_ms),
                    "requests" => session.usage().amounts().requests,
                    "errors" => session.usage().amounts().errors,
                    _ => session.state.duration_sec(),
                };
                let mut listed = Vec::from_iter(stretches.iter().map(|one| one.session));
                listed.sort_by_key(|session| (value(session), &session.id));
                if !ascending {
                    listed.reverse();
                }
                figures.extend(listed.into_iter().map(|session| session.id.clone()).zip(0..));
            }
        }
        figures
    }

    fn stretches<'a>(&self, sessions: &'a [Session], liveness: Liveness) -> Vec<Stretch<'a>> {
        let Filter { days, terms, .. } = &self.filter;
        let is_daily =
            matches!(self.ask, Ask::Totals { is_daily: true } | Ask::Usage { is_daily: true, .. });
        let is_lifetime = *days == Days::default() && !is_daily;
        let first = days.from.unwrap_or(if is_lifetime { Day::BASELINE } else { Day::FIRST });
        let mut stretches = Vec::new();
        for session in sessions {
            let has = |(dimension, values): &(Dimension, Vec<String>)| {
                value_of(session, dimension, liveness).as_str().unwrap_or_default() == values[0]
            };
            if !terms.iter().all(has) {
                continue;
            }
            let key = Vec::from_iter(self.by.iter().map(|by| value_of(session, by, liveness)));
            let all = || session.history.days();
            let mut ends =
                Vec::from_iter(all().filter(|(day, _)| (first.0..=days.last()).contains(&day.0)));
            if !is_daily {
                ends = Vec::from_iter(ends.pop());
            }
            stretches.extend(ends.into_iter().map(|end| {
                let first_day = if is_daily { end.0 } else { first };
                let base = all().rfind(|(day, _)| *day < first_day);
                Stretch {
                    session,
                    row: row_name(is_daily.then_some(end.0), &key),
                    first_day,
                    end,
                    base,
                }
            }));
        }
        stretches
    }
}

fn status(session: &Session, liveness: Liveness) -> &'static str {
    STATUSES[liveness.status(session.state.last_seen_ms, session.state.awaited_interval_ms())]
}

fn value_of(session: &Session, dimension: &Dimension, liveness: Liveness) -> Value {
    let mut word = None;
    match dimension.source {
        Source::Text(label) | Source::Json(label) => word = label(session).map(String::from),
        Source::Status => word = Some(status(session, liveness).to_owned()),
        Source::Fact => session.parts.values().for_each(|part| {
            part.for_each_fact(|name, value| {
                if name == dimension.name {
                    word = Some(value.to_owned());
                }
            });
        }),
    }
    word.map_or(Value::Null, |word| dimension.value(&word))
}

fn totals(stretches: &[Stretch], is_daily: bool, liveness: Liveness) -> Figures {
    let (mut figures, mut deployments) = (Figures::new(), BTreeSet::new());
    for Stretch { session, row, first_day, end: (day, usage), base } in stretches {
        let state = &session.state;
        let (is_new, is_last) =
            (Day::of(state.first_seen_ms) >= *first_day, *day == session.last_day());
        let before = json!(base.map(|(_, usage)| usage.amounts()));
        let mut increases = BTreeMap::new();
        for (name, total) in json!(usage.amounts()).as_object().unwrap() {
            let counts =
                if name == "errors" { state.counts_errors() } else { state.counts_requests() };
            if let Some(total) = total.as_i64() {
                let increase = (total - before[name].as_i64().unwrap_or(0)).max(0);
                increases.insert(name.clone(), if counts { increase } else { 0 });
            }
        }
        let deployment = state.deployment.text().unwrap_or(&session.id);
        let mut counts = vec![
            ("sessions", true),
            ("deployments", deployments.insert((row, deployment))),
            ("sessionsWithUsage", increases.contains_key("requests")),
            ("sessionsWithErrors", increases.get("errors") > Some(&0)),
            ("saturatedSessions", usage.is_saturated()),
            ("heldBack coarse", state.level() == Level::Coarse),
            ("heldBack inventory", state.level() == Level::Inventory),
            ("starts", is_new && state.is_start()),
            ("startupFailures", is_last && state.failed_to_start()),
            ("failedExits", is_last && state.exited_in_failure()),
        ];
        for measure in LlmMeasure::ALL {
            add(
                &mut figures,
                format!("{row} unobserved {measure}"),
                session.usage().lacks(*measure).into(),
            );
        }
        if is_daily {
            counts.push(("new", is_new));
            let follows_gap = base.is_some_and(|(earlier, _)| earlier.leaves_gap_before(*day));
            let gap = increases.get("requests").filter(|_| follows_gap);
            add(&mut figures, format!("{row} gap"), gap.copied().unwrap_or(0));
        } else {
            let went_silent = state.is_loading() && status(session, liveness) == "silent";
            counts.push((
                "unfinishedStarts",
                is_last && (went_silent || state.was_stopped_starting()),
            ));
            counts.extend(STATUSES.map(|name| (name, name == status(session, liveness))));
            let interval_ms = state.awaited_interval_ms();
            counts.push(("reportingNow", liveness.is_reporting(state.last_seen_ms, interval_ms)));
            for (name, peak) in [("Queued", usage.peak_queued()), ("Active", usage.peak_active())] {
                if let Some(peak) = peak {
                    let highest = figures.entry(format!("{row} peak{name}Requests")).or_default();
                    *highest = peak.max(*highest);
                }
            }
        }
        counts
            .into_iter()
            .for_each(|(name, is)| add(&mut figures, format!("{row} {name}"), is.into()));
        increases.into_iter().for_each(|(name, n)| add(&mut figures, format!("{row} {name}"), n));
    }
    figures
}

/// Returns whether any count rose.
fn add_increases(
    figures: &mut Figures,
    stretch: &Stretch,
    counts: impl Fn(&Usage) -> BTreeMap<String, i64>,
) -> bool {
    let before = stretch.base.map(|(_, usage)| counts(usage)).unwrap_or_default();
    let mut has_risen = false;
    for (label, count) in counts(stretch.end.1) {
        let increase = count - before.get(&label).unwrap_or(&0);
        if increase > 0 {
            add(figures, format!("{} {label}", stretch.row), increase);
            has_risen = true;
        }
    }
    has_risen
}

fn add_samples(figures: &mut Figures, mut stretch: Stretch, phase: Phase) {
    let once = phase.once.map(|timing| {
        let seconds = stretch.session.state.visual_gen_config.get().and_then(timing);
        seconds.and_then(|seconds| VisualGenScale::index_of(seconds.text().parse().unwrap()))
    });
    let bins = |usage: &Usage| match once {
        Some(bin) => bin.map(|bin| vec![(bin, 1)]),
        None => usage.bins(phase.runtime).map(|of| tagged_bins(of, phase.name).into_owned()),
    };
    stretch.base.take_if(|_| once.is_some());
    let has_samples = add_increases(figures, &stretch, |usage| {
        bins(usage).into_iter().flatten().map(|(at, n)| (at.to_string(), n as i64)).collect()
    });
    add(figures, format!("{} with", stretch.row), has_samples.into());
    add(figures, format!("{} without", stretch.row), bins(stretch.end.1).is_none().into());
}
