//! A database URL's password and options. `tests/suites/postgres` runs the ignored tests.

use crate::support::{Database, Output, command, run};

async fn import_into(url: &str, variables: &[(&str, &str)]) -> Output {
    let scratch = Database::sqlite();
    let mut import = command(&scratch);
    import.env("HOME", scratch.folder()).envs(variables.iter().copied());
    run(import.args(["import", "--database", url]).arg(scratch.file("none.jsonl", ""))).await
}

/// A loopback port that is bound, and refuses connections.
fn closed_port() -> (tokio::net::TcpSocket, String) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap().to_string();
    (socket, address)
}

#[tokio::test]
async fn a_password_that_needs_escaping_is_refused_and_no_piece_of_it_is_repeated() {
    let (_held, server) = closed_port();
    let (host, port) = server.split_once(':').unwrap();
    // Misread, each would still name only the closed port.
    let mut urls = Vec::from_iter(
        ["#zq", "/zq", "?zq", "?zq=zq"]
            .map(|end| format!("postgres://hb:zq@{server}{end}@{server}/hb")),
    );
    urls.push(format!("postgres://{host}:{port}/zq@{server}/hb"));
    urls.push(format!("postgres://hb:zq/zq@{server}/hb"));
    urls.push(format!("postgres://hb@{server}/hb?password=zq&zq"));
    urls.push(format!("postgres://hb@{server}/hb?password=zq#zq"));
    for url in urls {
        let Output { code, stderr, .. } = import_into(&url, &[]).await;
        assert!(code == Some(1) && stderr.contains("escape"), "{url}: {stderr}");
        assert!(!stderr.contains("zq") && !stderr.contains(port), "{url}: {stderr}");
    }
}

#[tokio::test]
async fn an_option_is_honoured_or_refused_by_name() {
    let (_held, server) = closed_port();
    let reaches_server = "cannot use the database at";
    for (options, variables, want) in [
        ("sslMode=zq", &[][..], "`sslMode`"),
        ("sslmode=zq", &[], "`sslmode`"),
        ("sslmode:zq", &[], "`sslmode`"),
        ("sslmode=verify-ca", &[], "needs sslrootcert"),
        ("sslmode=require&sslrootcert=zq", &[], "`sslrootcert`"),
        ("channel_binding=require", &[], "`channel_binding`"),
        ("sslcrl=zq", &[], "`sslcrl`"),
        ("connect_timeout=zq", &[], "`connect_timeout`"),
        ("", &[("PGSSLMODE", "zq")], "`PGSSLMODE`"),
        ("", &[("PGCHANNELBINDING", "require")], "`PGCHANNELBINDING`"),
        ("channel_binding=prefer&connect_timeout=0&user=me@corp", &[], reaches_server),
        ("password=zq%26%23&sslmode=require", &[("PGSSLROOTCERT", "")], reaches_server),
    ] {
        let url = format!("postgres://hb:zq@{server}/hb?{options}");
        let Output { code, stderr, .. } = import_into(&url, variables).await;
        assert!(code == Some(1) && stderr.contains(want), "{options}: {stderr}");
        assert!(!stderr.contains("zq"), "{options}: {stderr}");
    }
}

fn certificate(name: &str) -> String {
    format!("{}/{name}.crt", std::env::var("HUSHBEAT_TEST_CERTIFICATES").unwrap())
}

#[tokio::test]
#[ignore = "needs PostgreSQL with a certificate"]
async fn tls_verifies_the_server_wherever_psql_does() {
    let database = Database::new().await;
    let (right, wrong) = (certificate("authority"), certificate("stranger"));
    let (unsigned, misnamed) = (Some("give the authority"), Some("subjectAltName"));
    let system = [("SSL_CERT_FILE", right.as_str())];
    // The certificate names localhost, and not its address.
    for (host, mode, roots, variables, refusal) in [
        ("localhost", "verify-full", right.as_str(), &[][..], None),
        ("127.0.0.1", "verify-full", &right, &[], misnamed),
        ("localhost", "verify-full", "", &[], unsigned),
        ("localhost", "verify-full", "system", &system, None),
        ("127.0.0.1", "verify-ca", &right, &[], None),
        ("127.0.0.1", "verify-ca", &wrong, &system, unsigned),
        ("127.0.0.1", "require", "", &[], None),
        ("127.0.0.1", "require", &right, &[], None),
        ("127.0.0.1", "require", &wrong, &[], unsigned),
        ("127.0.0.1", "require", "", &[("PGSSLROOTCERT", &wrong)], unsigned),
        ("127.0.0.1", "prefer", &wrong, &[], unsigned),
    ] {
        let mut url = format!("{}?sslmode={mode}", database.url.replace("127.0.0.1", host));
        if !roots.is_empty() {
            url += &format!("&sslrootcert={roots}");
        }
        let output = import_into(&url, variables).await;
        assert_eq!(output.code, Some(refusal.is_some().into()), "{url}: {output:?}");
        assert!(output.stderr.contains(refusal.unwrap_or_default()), "{url}: {output:?}");
    }
}

#[tokio::test]
#[ignore = "needs a server whose certificate is an authority's"]
async fn tls_with_openssls_default_certificate_says_how_to_make_a_good_one() {
    let server = std::env::var("HUSHBEAT_TEST_SELF_SIGNED").unwrap();
    let url = format!("{server}?sslmode=verify-full&sslrootcert={}", certificate("stranger"));
    let output = import_into(&url, &[]).await;
    assert!(output.code == Some(1) && output.stderr.contains("CA:FALSE"), "{output:?}");
}
