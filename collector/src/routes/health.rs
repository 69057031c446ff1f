//! The probes of a supervisor or a load balancer.

/// Whether the process is up
#[utoipa::path(get, path = "/healthz", tag = "operations", responses(
    (status = OK, description = "The process answers", body = str, content_type = "text/plain"),
))]
pub(super) async fn healthz() -> &'static str {
    "ok\n"
}
