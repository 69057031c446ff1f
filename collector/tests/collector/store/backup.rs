//! Exports, and restoring them.

use super::*;

async fn backup(database: &Database) -> String {
    let output = run(command(database).arg("export")).await;
    assert_eq!(output.code, Some(0), "{output:?}");
    output.stdout
}

/// More sessions than a page of the export, one with every kind of part, and one deleted.
async fn source() -> Collector {
    let private = json!({ "deploymentId": "team-a" });
    let mut reports = vec![
        envelope_at(&march(1), 0, [llm_initial(private.clone())]),
        envelope_at(&march(2), 0, [usage()]),
        envelope_at(&march(5), 0, [llm_exit(private)]),
        vllm_first(1, json!({})),
    ];
    for session in 2..70 {
        reports
            .extend([1, 3].map(|day| images_at(&march(day), session, day, day * session as u32)));
    }
    let collector = imported(&reports).await;
    assert_eq!(collector.delete(&format!("/api/v1/sessions/{}", session_id(2))).await.status, 204);
    collector
}

#[tokio::test]
async fn a_backup_restores_the_same_sessions_and_history_in_either_kind_of_store() {
    let original = source().await;
    let saved = backup(&original.database).await;
    let (file, server) = (Database::sqlite(), Database::new().await);
    import(&file, &records(&saved)).await;
    for _ in 0..2 {
        import(&server, &records(&backup(&file).await)).await;
        assert!(backup(&server).await == saved);
    }

    let restored = serve(&server).await;
    let history = format!("sessions/{}/history", session_id(0));
    for route in [
        "sessions?limit=100",
        &history,
        "breakdown?by=model,setting.max_batch_size",
        "latency?phase=denoise",
    ] {
        assert_eq!(api(&restored, route).await, api(&original, route).await, "{route}");
    }
    assert_eq!(api(&restored, "series").await["rows"], api(&original, "series").await["rows"]);

    // Senders go on: a late report loses, a deleted session stays so, and a private id still joins.
    restored.report(&images_at(SENT_AT, 3, 2, 1)).await;
    restored.report(&images_at(SENT_AT, 2, 9, 1)).await;
    restored.report(&envelope(99, [llm_heartbeat(0, json!({ "deploymentId": "team-a" }))])).await;
    let keys = "deployments requests";
    assert_eq!(summary(&restored, "", keys).await, summary(&original, "", keys).await);
}

#[tokio::test]
async fn an_incomplete_backup_fails_and_brings_no_deleted_session_back() {
    let saved = backup(&source().await.database).await;
    let lines = Vec::from_iter(saved.split_inclusive('\n'));
    let restore = async |files: &[String]| {
        let database = Database::sqlite();
        let paths = files.iter().enumerate().map(|(at, text)| database.file(&at.to_string(), text));
        (run(command(&database).arg("import").args(paths)).await, database)
    };
    let (head, tail) = (lines[..10].concat(), lines[10..].concat());
    for (case, text) in [
        ("its first line alone", lines[0].to_owned()),
        ("cut in a line", saved[..saved.len() - 20].to_owned()),
        ("its tail", tail.clone()),
        ("a line lost", head.clone() + &lines[11..].concat()),
        ("cut, and then a whole one", head.clone() + &saved),
    ] {
        let (output, _) = restore(&[text]).await;
        assert!(
            output.code == Some(1) && output.stderr.contains("incomplete"),
            "{case}: {output:?}"
        );
    }
    for files in [&[head.clone(), tail][..], &[saved.repeat(2)]] {
        let (output, _) = restore(files).await;
        assert!(output.code == Some(0) && !output.stderr.contains("complete"), "{output:?}");
    }

    let (output, database) = restore(&[head]).await;
    assert!(output.code == Some(1) && output.stderr.contains("cut short"), "{output:?}");
    let restored = serve(&database).await;
    restored.report(&images_at(SENT_AT, 2, 9, 1)).await;
    assert_eq!(restored.get(&format!("/api/v1/sessions/{}", session_id(2))).await.status, 404);
}

#[tokio::test]
async fn the_apis_export_has_the_selected_sessions_and_no_secret() {
    let collector = source().await;
    let export = collector.get("/api/v1/export?format=jsonl").await.text;
    let saved = backup(&collector.database).await;
    assert_eq!((export.lines().count(), saved.lines().count()), (69, 73));
    assert!(
        saved.contains(&export) && !export.contains(&session_id(2)) && !export.contains("secret")
    );

    let mut line = records(&export).remove(0);
    line.as_object_mut().unwrap().remove("hushbeatExport");
    assert_eq!(line, collector.session(0).await);
    assert_eq!(collector.get("/api/v1/export?product=vllm").await.text.lines().count(), 1);
    assert_eq!(collector.get("/api/v1/export?product=none").await.text, "");

    for (filter, count) in [("", 69), ("&product=none", 0)] {
        let table = collector.get(&format!("/api/v1/export?format=csv{filter}")).await.text;
        assert!(table.starts_with("sessionId,product,"));
        assert_eq!(
            csv::Reader::from_reader(table.as_bytes()).records().map(Result::unwrap).count(),
            count
        );
    }
}

#[tokio::test]
async fn a_changed_line_of_an_export_is_refused() {
    let collector = imported(&[envelope(1, [llm_initial(json!({}))])]).await;
    let saved = backup(&collector.database).await;
    let database = Database::sqlite();
    let shown_id = |number| format!("\"sessionId\":\"{}", session_id(number));
    for (from, to, cause) in [
        ("NVIDIA L40S", "/home/someone", "changed"),
        (&shown_id(1), &shown_id(2), "changed"),
        (&session_id(1), &session_id(2), "changed"),
        ("\"version\":1", "\"version\":99", "newer"),
    ] {
        let file = database.file("changed.jsonl", saved.replace(from, to));
        let output = run(command(&database).arg("import").arg(file)).await;
        assert!(output.code == Some(1) && output.stderr.contains(cause), "{output:?}");
    }
    assert!(!backup(&database).await.contains("sessionId"));
}

#[tokio::test]
async fn a_csv_cell_cannot_act_as_a_formula() {
    let database = Database::new().await;
    let formula = "=HYPERLINK(\"x\",1)";
    let manifest = json!({ "name": "-sheet", "clientId": "7", "modelIds": [formula] });
    let manifest = database.file("manifest.json", manifest.to_string());
    let collector =
        Collector::on(&database).args(["--manifest", manifest.to_str().unwrap()]).start().await;
    let report = envelope(1, [visual_gen_initial(json!({ "modelId": formula }))]);
    collector.report(&with(report, json!({ "clientId": "7" }))).await;

    let table = collector.get("/api/v1/export?format=csv").await.text;
    let mut reader = csv::Reader::from_reader(table.as_bytes());
    let row: std::collections::HashMap<String, String> =
        reader.deserialize().next().unwrap().unwrap();
    let cells =
        ["product", "modelId", "gpuCount", "requests", "seq"].map(|name| row[name].as_str());
    assert_eq!(cells, ["'-sheet", &format!("'{formula}"), "2", "0", ""]);
}
