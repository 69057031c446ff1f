//! Looking up a collector's host name without `getenv`, which glibc's resolver calls.

use std::io;
use std::net::IpAddr;

use hushbeat_client::Lookup;

pub(crate) const LOOKUP: Lookup = |name| Box::pin(addresses_of(name));

/// It follows `/etc/hosts` and `/etc/resolv.conf`, which are read anew for each report.
#[cfg(target_os = "linux")]
async fn addresses_of(name: String) -> io::Result<Vec<IpAddr>> {
    use hickory_resolver::TokioResolver;
    use hickory_resolver::config::ResolverConfig;

    let resolver = TokioResolver::builder_tokio().unwrap_or_else(|_| {
        // With no name server, the hosts file still answers.
        let no_servers = ResolverConfig::from_parts(None, Vec::new(), Vec::new());
        TokioResolver::builder_with_config(no_servers, Default::default())
    });
    let resolver = resolver.build().map_err(io::Error::other)?;
    Ok(resolver.lookup_ip(name).await.map_err(io::Error::other)?.iter().collect())
}

/// macOS and Windows guard their environment with a lock.
#[cfg(not(target_os = "linux"))]
async fn addresses_of(name: String) -> io::Result<Vec<IpAddr>> {
    Ok(tokio::net::lookup_host((name, 0)).await?.map(|found| found.ip()).collect())
}
