//! Reads a PostgreSQL URL as libpq does. An option is honoured or refused, and never ignored.
//!
//! No error repeats a value, or anything else that could be a piece of the password.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use sqlx::ConnectOptions;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use url::Url;

use crate::store::error::OpenError;

/// Time for a server to answer at start-up, unless `connect_timeout` gives another.
const CONNECT_TIME: Duration = Duration::from_secs(15);

/// The options that sqlx or this file honours, with sqlx's other spellings.
const HONOURED: &str = "host hostaddr port dbname user password application_name options \
    connect_timeout sslmode sslrootcert sslcert sslkey \
    ssl-mode ssl-root-cert ssl-ca ssl-cert ssl-key statement-cache-capacity";

/// Options of libpq that sqlx lacks: each one's variable, and the values that ask for nothing more
/// than sqlx does anyway.
const UNSUPPORTED: [(&str, &str, &[&str]); 15] = [
    ("channel_binding", "PGCHANNELBINDING", &["disable", "prefer"]),
    ("client_encoding", "", &["UTF8", "utf8", "UTF-8", "utf-8", "auto"]),
    ("gssencmode", "PGGSSENCMODE", &["disable", "prefer"]),
    ("require_auth", "PGREQUIREAUTH", &[]),
    ("requirepeer", "PGREQUIREPEER", &[]),
    ("requiressl", "PGREQUIRESSL", &["0"]),
    ("service", "PGSERVICE", &[]),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION", &["TLSv1", "TLSv1.1", "TLSv1.2"]),
    ("sslcertmode", "PGSSLCERTMODE", &["allow"]),
    ("sslcompression", "", &["0"]),
    ("sslcrl", "PGSSLCRL", &[]),
    ("sslcrldir", "PGSSLCRLDIR", &[]),
    ("sslnegotiation", "PGSSLNEGOTIATION", &["postgres"]),
    ("sslsni", "", &["1"]),
    ("target_session_attrs", "PGTARGETSESSIONATTRS", &["any"]),
];

const SSL_MODES: &str = "must be disable, allow, prefer, require, verify-ca or verify-full";
const NOT_SUPPORTED: &str = "asks for what this collector cannot do; remove it, and use \
                             sslmode=verify-full to be sure of the server";

pub(crate) struct Server {
    pub(super) options: PgConnectOptions,
    pub(super) connect_time: Duration,
    /// The root certificates' file, if the server is verified against one.
    pub(super) authorities: Option<OsString>,
}

impl Server {
    pub(super) fn parse(text: &str) -> Result<Self, OpenError> {
        let url = parse_unambiguous(text)?;
        check_options(&url)?;
        check_variables()?;
        let connect_time = match option(&url, &["connect_timeout"]).map(|time| time.parse()) {
            None => CONNECT_TIME,
            Some(Ok(0)) => Duration::MAX,
            Some(Ok(seconds)) => Duration::from_secs(seconds),
            Some(Err(_)) => return Err(refuse("connect_timeout", "must be a number of seconds")),
        };
        let options = PgConnectOptions::from_url(&url).map_err(|_| OpenError::Url)?;
        Self { options, connect_time, authorities: None }.verified(&url)
    }

    pub(super) fn address(&self) -> String {
        match self.options.get_socket() {
            Some(folder) => folder.display().to_string(),
            None => format!("{}:{}", self.options.get_host(), self.options.get_port()),
        }
    }

    /// Verifies the server whenever there is a root certificate to do it with, as libpq does.
    /// By itself, sqlx ignores one unless the mode is `verify-ca` or `verify-full`.
    fn verified(mut self, url: &Url) -> Result<Self, OpenError> {
        use PgSslMode::{Allow, Disable, Prefer, Require, VerifyCa, VerifyFull};
        let in_url = option(url, &["sslrootcert", "ssl-root-cert", "ssl-ca"]).map(OsString::from);
        let mode = self.options.get_ssl_mode();
        let is_local = self.options.get_socket().is_some();
        match mode {
            _ if is_local => return Ok(self),
            Disable => return Ok(self),
            Allow | Prefer if in_url.is_none() => return Ok(self),
            _ => {}
        }
        let in_home = || Some(dirs::home_dir()?.join(".postgresql/root.crt"));
        let roots = in_url
            .or_else(|| std::env::var_os("PGSSLROOTCERT"))
            .or_else(|| Some(in_home().filter(|file| file.exists())?.into()));
        self.options = match (roots, mode) {
            (None, VerifyCa) => {
                return Err(refuse("sslmode", "needs sslrootcert=FILE to verify the authority"));
            }
            (None, _) => self.options,
            (Some(roots), _) if roots == "system" => {
                self.options.ssl_mode(VerifyFull).ssl_root_cert_from_pem(Vec::new())
            }
            (Some(roots), _) => {
                let pem = read_pem(&roots).ok_or_else(|| {
                    refuse("sslrootcert", "must name a readable file of PEM certificates")
                })?;
                self.authorities = Some(roots);
                let mode = if matches!(mode, Allow | Prefer | Require) { VerifyCa } else { mode };
                self.options.ssl_mode(mode).ssl_root_cert_from_pem(pem)
            }
        };
        Ok(self)
    }
}

/// sqlx also takes the certificates themselves in place of a file's name.
fn read_pem(roots: &OsString) -> Option<Vec<u8>> {
    let is_pem = |text: &String| text.contains("-----BEGIN CERTIFICATE-----");
    let inline = roots.clone().into_string().ok().filter(is_pem);
    let pem = inline.or_else(|| std::fs::read_to_string(Path::new(roots)).ok().filter(is_pem));
    pem.map(String::into_bytes)
}

/// An unescaped `#`, `/` or `?` in a password ends it early, and its pieces would pass for the host,
/// the database or an option. The `@` that follows the password gives that away.
fn parse_unambiguous(text: &str) -> Result<Url, OpenError> {
    let unparsed = |_| if text.contains('@') { OpenError::Unescaped } else { OpenError::Url };
    let url = Url::parse(text).map_err(unparsed)?;
    let mut pairs = url.query().unwrap_or_default().split('&');
    let holds_stray_at = |pair: &str| {
        pair.contains('@') && !pair.split_once('=').is_some_and(|(name, _)| is_honoured(name))
    };
    if url.fragment().is_some() || url.path().contains('@') || pairs.any(holds_stray_at) {
        return Err(OpenError::Unescaped);
    }
    Ok(url)
}

fn check_options(url: &Url) -> Result<(), OpenError> {
    let mut follows_password = false;
    for (name, value) in url.query_pairs() {
        if let Some((_, _, harmless)) = UNSUPPORTED.iter().find(|(known, ..)| *known == name) {
            if !harmless.contains(&&*value) {
                return Err(refuse(&name, NOT_SUPPORTED));
            }
        } else if !is_honoured(&name) {
            // What follows an unescaped `&` in a password looks like an option.
            return Err(match follows_password {
                true => OpenError::Unescaped,
                false => {
                    refuse(&name, "is unknown here; check its spelling and case, or remove it")
                }
            });
        } else if matches!(&*name, "sslmode" | "ssl-mode") && value.parse::<PgSslMode>().is_err() {
            return Err(refuse(&name, SSL_MODES));
        }
        follows_password = name == "password";
    }
    Ok(())
}

fn check_variables() -> Result<(), OpenError> {
    let set = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    for (_, variable, harmless) in UNSUPPORTED {
        if set(variable).is_some_and(|value| !harmless.contains(&value.as_str())) {
            return Err(refuse(variable, NOT_SUPPORTED));
        }
    }
    match set("PGSSLMODE").map(|mode| mode.parse::<PgSslMode>()) {
        Some(Err(_)) => Err(refuse("PGSSLMODE", SSL_MODES)),
        _ => Ok(()),
    }
}

fn is_honoured(name: &str) -> bool {
    HONOURED.split(' ').any(|known| known == name) || name.starts_with("options[")
}

/// The last value under any of an option's names. An empty one is unset.
fn option(url: &Url, names: &[&str]) -> Option<String> {
    let named = url.query_pairs().filter(|(name, _)| names.contains(&&**name));
    named.last().map(|(_, value)| value.into_owned()).filter(|value| !value.is_empty())
}

fn refuse(name: &str, problem: &'static str) -> OpenError {
    // A mistyped `=` leaves the value in the name.
    let name = name.chars().take_while(|c| c.is_ascii_alphabetic() || "_-".contains(*c));
    OpenError::Option { name: name.collect(), problem }
}
