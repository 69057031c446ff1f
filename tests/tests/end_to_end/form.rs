//! Multipart requests, as curl and browsers send them.

use anyhow::Result;
use hushbeat_tests::{Reply, Server};

const BOUNDARY: &str = "a-boundary-that-no-file-holds";

#[derive(Default)]
pub(crate) struct Form(Vec<u8>);

impl Form {
    pub(crate) fn text(self, name: &str, value: &str) -> Self {
        self.part(&format!("name=\"{name}\""), value.as_bytes())
    }

    pub(crate) fn file(self, name: &str, file_name: &str, bytes: &[u8]) -> Self {
        self.part(&format!("name=\"{name}\"; filename=\"{file_name}\""), bytes)
    }

    fn part(mut self, disposition: &str, bytes: &[u8]) -> Self {
        let head = format!("--{BOUNDARY}\r\nContent-Disposition: form-data; {disposition}\r\n\r\n");
        self.0.extend([head.as_bytes(), bytes, b"\r\n"].concat());
        self
    }

    pub(crate) fn post(mut self, server: &Server, path: &str) -> Result<Reply> {
        self.0.extend(format!("--{BOUNDARY}--\r\n").bytes());
        server.post_bytes(path, &format!("multipart/form-data; boundary={BOUNDARY}"), &self.0)
    }
}
