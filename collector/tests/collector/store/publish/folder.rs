//! The output folder, and what else is in it.

use super::*;

#[tokio::test]
async fn other_files_stay_and_are_never_replaced() {
    let database = database_of(&fleet(1, 1)).await;
    std::fs::create_dir(database.folder().join("site")).unwrap();
    database.file("site/CNAME", "usage.example.com");
    for name in ["index.html", "data.json", "shares.csv"] {
        let theirs = database.file(&format!("site/{name}"), "{}");
        let before = Site::read(&database.folder().join("site"));
        let output = try_publish(&database, "site", &[]).await;
        assert!(output.code == Some(1) && output.stderr.contains(name), "{output:?}");
        assert_eq!(Site::read(&database.folder().join("site")), before);
        std::fs::remove_file(theirs).unwrap();
    }
    for _ in 0..2 {
        let names = Vec::from_iter(publish(&database, "site", &[]).await.0.into_keys());
        assert_eq!(names, ["CNAME", "data.json", "engines.csv", "index.html", "shares.csv"]);
    }
    let output = try_publish(&database, "site/CNAME", &[]).await;
    assert!(output.code == Some(1) && output.stderr.contains("give a folder"), "{output:?}");
}

#[tokio::test]
async fn a_database_that_lost_its_published_weeks_does_not_draw_them_again() {
    let database = database_of(&fleet(200, 1)).await;
    let older_backup = backup(&database).await;
    let site = publish(&database, "site", &[]).await;
    let folder = database.folder().join("site");

    for (other, cause) in
        [(database_of(&older_backup).await, "twice"), (Database::sqlite(), "no database")]
    {
        let output = try_publish(&other, folder.to_str().unwrap(), &[]).await;
        assert!(output.code == Some(1) && output.stderr.contains(cause), "{output:?}");
        assert!(Site::read(&folder) == site);
    }
}
