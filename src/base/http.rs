//! The HTTP client that every outgoing request uses.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use rustls::crypto::CryptoProvider;
use ureq::http::Response;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

const MAX_BODY_BYTES: u64 = 64 << 20;

/// A client for the server at `url`, whose requests each take at most `limit` in all. It trusts
/// the system's certificates and follows no redirect, so a key goes only where it was meant to.
pub fn agent(url: &str, limit: Duration) -> Agent {
    let tls =
        TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).unversioned_rustls_crypto_provider(cryptography());
    let mut config = Agent::config_builder()
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_global(Some(limit))
        .timeout_connect(Some(Duration::from_secs(10)))
        .user_agent(concat!("pbg/", env!("CARGO_PKG_VERSION")))
        .tls_config(tls.build());
    if is_loopback(url) {
        config = config.proxy(None);
    }
    config.build().into()
}

#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds quickly everywhere")]
pub fn cryptography() -> Arc<CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

pub fn is_loopback(url: &str) -> bool {
    match url::Url::parse(url).ok().as_ref().and_then(url::Url::host) {
        Some(url::Host::Domain(name)) => name == "localhost",
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

pub fn body(response: &mut Response<Body>) -> Result<Vec<u8>> {
    Ok(response.body_mut().with_config().limit(MAX_BODY_BYTES).read_to_vec()?)
}
