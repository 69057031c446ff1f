//! The pages that the hushbeat collector serves, embedded in its binary.
//!
//! This library is internal to hushbeat and has no stable API.
//!
//! The pages are plain ES modules under `web/`. They read the public API alone, by relative
//! URLs, and keep their state after the `#`, so a server needs no route but the files.

use std::sync::LazyLock;

use include_dir::{Dir, include_dir};

static WEB: Dir<'static> = include_dir!("$CARGO_MANIFEST_DIR/web");

/// The `Content-Security-Policy` to serve the pages with: nothing from or to another origin, and
/// nothing inline but the script in `index.html` that has this hash.
pub const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; \
    script-src 'self' 'sha256-DEkBLAtyVGsrIxlA25GCUUnvFqRi82J5EGgwLEstNMw='; \
    style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

/// One embedded file.
#[derive(Clone, Copy, Debug)]
pub struct Asset {
    /// The value of its `Content-Type` header.
    pub content_type: &'static str,
    /// Its contents.
    pub bytes: &'static [u8],
}

/// The file at a URL path, with or without the leading slash. The root is the start page.
pub fn asset(path: &str) -> Option<Asset> {
    let path = match path.strip_prefix('/').unwrap_or(path) {
        "" => "index.html",
        path => path,
    };
    let file = WEB.get_file(path)?;
    Some(Asset {
        content_type: content_type(file.path().extension()?.to_str()?)?,
        bytes: file.contents(),
    })
}

/// As [`asset`], but the start page says above every view that its figures are invented.
pub fn demo_asset(path: &str) -> Option<Asset> {
    const MARKED_BODY: &str = "<body><aside class=\"synthetic\" aria-label=\"Demo\">\
        <strong>Synthetic data.</strong> No engine ran these sessions: every figure is invented.\
        </aside>";
    static PAGE: LazyLock<String> =
        LazyLock::new(|| include_str!("../web/index.html").replacen("<body>", MARKED_BODY, 1));

    let asset = asset(path)?;
    let is_page = asset.content_type.starts_with("text/html");
    Some(if is_page { Asset { bytes: PAGE.as_bytes(), ..asset } } else { asset })
}

/// Only what a browser can use is served: type declarations are not.
fn content_type(extension: &str) -> Option<&'static str> {
    Some(match extension {
        "html" => "text/html; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "js" => "text/javascript; charset=utf-8",
        "svg" => "image/svg+xml",
        "txt" => "text/plain; charset=utf-8",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_give_their_files_and_nothing_else() {
        for (path, want) in [
            ("", Some("text/html; charset=utf-8")),
            ("/", Some("text/html; charset=utf-8")),
            ("/main.js", Some("text/javascript; charset=utf-8")),
            ("vendor/uplot/LICENSE.txt", Some("text/plain; charset=utf-8")),
            ("/vendor", None),
            ("/vendor/uplot/uPlot.d.ts", None),
            ("/../Cargo.toml", None),
            ("/missing.js", None),
        ] {
            assert_eq!(asset(path).map(|a| a.content_type), want, "{path:?}");
        }
    }
}
