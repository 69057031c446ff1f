//! Each address's share of requests and connections.
//!
//! An address is hashed to one of 65,536 slots under a key made at start-up. So memory is bounded
//! however many addresses call, and none of them is held. Those that collide share a limit.

use std::hash::{BuildHasher, RandomState};
use std::net::{IpAddr, SocketAddr};
use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use axum::http::HeaderMap;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use ipnet::IpNet;

use crate::http::limits;

/// Reports and reads have a budget each, so that neither spends the other's.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Lane {
    Reports,
    Reads,
}

pub(crate) struct Peers {
    /// `None` when the operator turned the limits off.
    rates: Option<DefaultKeyedRateLimiter<(u16, Lane)>>,
    spare_loopback: bool,
    proxies: Vec<IpNet>,
    hasher: RandomState,
    connections: Arc<[AtomicU32]>,
    connections_each: u32,
}

impl Peers {
    /// `rate` is in requests a second. Zero is no limit; `None` is the default, but for loopback.
    pub(crate) fn new(rate: Option<u32>, proxies: Vec<IpNet>, connections: u32) -> Self {
        let rates = NonZeroU32::new(rate.unwrap_or(limits::PEER_RATE)).map(|rate| {
            let burst = NonZeroU32::new(rate.get().saturating_mul(limits::PEER_BURST_SEC));
            RateLimiter::keyed(Quota::per_second(rate).allow_burst(burst.unwrap_or(rate)))
        });
        Self {
            rates,
            spare_loopback: rate.is_none(),
            proxies,
            hasher: RandomState::new(),
            connections: (0..=u16::MAX).map(|_| AtomicU32::new(0)).collect(),
            connections_each: connections.div_ceil(limits::PEER_CONNECTION_SHARE),
        }
    }

    /// Whether a request that came over a connection from `peer` is within its caller's rate.
    pub(crate) fn admit_request(&self, peer: IpAddr, headers: &HeaderMap, lane: Lane) -> bool {
        let Some(rates) = &self.rates else {
            return true;
        };
        let caller = self.caller(peer, headers);
        (self.spare_loopback && caller.is_loopback())
            || rates.check_key(&(self.slot(caller), lane)).is_ok()
    }

    /// Counts a connection until the result is dropped, unless `peer` has its share already.
    pub(crate) fn admit_connection(&self, peer: IpAddr) -> Option<PeerConnection> {
        let slot = usize::from(self.slot(peer));
        let held = self.connections[slot].fetch_add(1, Ordering::Relaxed);
        let connection = PeerConnection { counts: self.connections.clone(), slot };
        let spared = self.rates.is_none() || peer.is_loopback() || self.is_proxy(peer);
        (spared || held < self.connections_each).then_some(connection)
    }

    /// Walks `X-Forwarded-For` from its end for as long as a trusted proxy wrote it.
    fn caller(&self, peer: IpAddr, headers: &HeaderMap) -> IpAddr {
        let values = headers.get_all("x-forwarded-for").iter().rev();
        let mut hops = values.flat_map(|value| value.as_bytes().rsplit(|&byte| byte == b','));
        let mut caller = peer;
        while self.is_proxy(caller)
            && let Some(hop) = hops.next().and_then(parse_hop)
        {
            caller = hop.to_canonical();
        }
        caller
    }

    /// How long a connection from `peer` may wait for its next request.
    pub(crate) fn idle_time(&self, peer: IpAddr) -> Duration {
        if self.is_proxy(peer) { limits::PROXY_IDLE_TIME } else { limits::HEADER_TIME }
    }

    pub(super) fn is_proxy(&self, address: IpAddr) -> bool {
        self.proxies.iter().any(|proxy| proxy.contains(&address))
    }

    fn slot(&self, address: IpAddr) -> u16 {
        let hash = match address {
            IpAddr::V4(address) => self.hasher.hash_one(address),
            // One subscriber has a whole /64.
            IpAddr::V6(address) => self.hasher.hash_one(&address.octets()[..8]),
        };
        hash as u16
    }
}

fn parse_hop(hop: &[u8]) -> Option<IpAddr> {
    let hop = str::from_utf8(hop).ok()?.trim();
    let with_port = || hop.parse().ok().map(|address: SocketAddr| address.ip());
    hop.parse().ok().or_else(with_port)
}

/// One of a peer's open connections.
pub(crate) struct PeerConnection {
    counts: Arc<[AtomicU32]>,
    slot: usize,
}

impl Drop for PeerConnection {
    fn drop(&mut self) {
        self.counts[self.slot].fetch_sub(1, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ip(text: &str) -> IpAddr {
        text.parse().unwrap()
    }

    #[test]
    fn only_a_trusted_proxy_may_name_the_caller() {
        let peers = Peers::new(None, vec!["10.0.0.0/8".parse().unwrap()], 8);
        for (peer, forwarded, want) in [
            ("192.0.2.1", "192.0.2.2", "192.0.2.1"),
            ("10.0.0.1", "192.0.2.2", "192.0.2.2"),
            ("10.0.0.1", "127.0.0.1, 192.0.2.2:4711, 10.0.0.2", "192.0.2.2"),
            ("10.0.0.1", "192.0.2.2, nonsense", "10.0.0.1"),
        ] {
            let mut headers = HeaderMap::new();
            headers.insert("x-forwarded-for", forwarded.parse().unwrap());
            assert_eq!(peers.caller(ip(peer), &headers), ip(want), "{forwarded}");
        }
    }

    #[test]
    fn an_ipv6_subscriber_gets_one_share_of_the_connections() {
        let peers = Peers::new(None, Vec::new(), 8);
        let first = peers.admit_connection(ip("2001:db8::1"));
        let second = peers.admit_connection(ip("2001:db8::2"));
        assert!(first.is_some() && second.is_some());
        assert!(peers.admit_connection(ip("2001:db8::3")).is_none());
        drop(first);
        assert!(peers.admit_connection(ip("2001:db8::3")).is_some());
    }
}
