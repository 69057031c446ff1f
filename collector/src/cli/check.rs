//! The `check` command, which reads the whole database and lists what is damaged.

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;

use super::args::CheckArgs;
use crate::store::{Store, StoreError, StoreOptions, WHOLE_SESSIONS, printable_id};

/// Time for SQLite to read its whole file.
const FILE_CHECK_TIME: Duration = Duration::from_secs(86_400);

const CURE: &str = "To repair a session, import a backup that has it. To be rid of it, \
                    DELETE /api/v1/sessions/ID. If the file is damaged, export what can be read \
                    and import that into a new database.";

pub(super) async fn run(args: CheckArgs) -> anyhow::Result<ExitCode> {
    let is_cut_short = args.database.location()?.is_cut_short();
    let options =
        StoreOptions { read_only: true, query_timeout: FILE_CHECK_TIME, ..StoreOptions::default() };
    let store = Store::open(&args.database.url()?, options).await?;
    let mut faults = 0;
    let mut report = |fault: String| {
        faults += 1;
        let _ = writeln!(io::stdout(), "{fault}");
    };
    if is_cut_short {
        report("the file: it is cut short".to_owned());
    }
    match store.file_damage().await {
        Ok(lines) => lines.iter().for_each(|line| report(format!("the file: {line}"))),
        Err(cause) => report(format!("the file: {cause}")),
    }

    match store.published_weeks().await {
        Ok(weeks) => {
            for (monday, cause) in
                weeks.iter().filter_map(|(day, week)| Some((day, week.read().err()?)))
            {
                report(format!("the published week of {monday}: {cause}"));
            }
        }
        Err(cause) => report(format!("the published weeks: {cause}")),
    }

    let (mut sessions, mut last_id) = (0, String::new());
    loop {
        let ids = store.session_ids(last_id.clone(), WHOLE_SESSIONS).await;
        let ids = ids.context("the check is incomplete: the sessions cannot be listed")?;
        let Some(first) = ids.first() else { break };
        // If the database itself cannot read a row, only a session at a time shows which.
        let read = match store.whole_sessions(&ids).await {
            Err(StoreError::Corrupt(_)) => store.whole_sessions(&ids[..1]).await,
            read => read,
        };
        let count = read.as_ref().map_or(1, |whole| whole.read);
        let mut report = |id: &str, fault| report(format!("session {}: {fault}", printable_id(id)));
        match read {
            Err(StoreError::Corrupt(cause)) => report(first, cause),
            Err(cause) => return Err(cause).context("the check is incomplete"),
            Ok(whole) => {
                for id in &whole.damaged {
                    report(id, "its record, or one of its days, cannot be read".to_owned());
                }
                for session in whole.sessions.iter().filter(|session| !session.has_its_parts()) {
                    let fault =
                        "its system, configuration or ending is missing, and shows as unknown";
                    report(&session.id, fault.to_owned());
                }
            }
        }
        sessions += count;
        last_id.clone_from(&ids[count - 1]);
    }
    store.close().await;
    let _ = writeln!(io::stdout(), "sessions checked: {sessions}; faults: {faults}");
    if faults == 0 {
        return Ok(ExitCode::SUCCESS);
    }
    let _ = writeln!(io::stderr(), "{CURE}");
    Ok(ExitCode::FAILURE)
}
