//! Who may do what: tokens, the loopback rule, and each address's share.

mod loopback;
mod peers;
mod tokens;

pub(crate) use loopback::is_local;
pub(crate) use peers::{Lane, Peers};
pub(crate) use tokens::{Role, Tokens, bearer};
