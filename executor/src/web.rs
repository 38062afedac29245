//! The `tools.web` settings: which hosts this executor reaches on a coordinator's behalf.

use longarm_http::{Guard, HostRule};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Link-local addresses are left out, since a cloud machine's credentials are served on one.
const OWN_NETWORK: [&str; 7] =
    ["127.0.0.0/8", "::1", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7"];

/// Requests that this executor makes for `fetch_url`, the Home Assistant tools and the browser.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct WebConfig {
    /// Whether this executor makes them.
    pub enabled: bool,
    /// The only private hosts that they may reach. Absent: a request is judged as `curl` would be, and may
    /// reach this machine and its private network.
    pub allow_hosts: Option<Vec<HostRule>>,
    /// The most bytes of a page that are downloaded.
    pub max_bytes: usize,
}

impl Default for WebConfig {
    fn default() -> Self {
        Self { enabled: true, allow_hosts: None, max_bytes: 20 << 20 }
    }
}

impl WebConfig {
    /// `commands_reach` says whether a command could reach this machine's network anyway.
    pub(crate) fn guard(&self, commands_reach: bool) -> Guard {
        let own = || OWN_NETWORK.iter().filter(|_| commands_reach).filter_map(|it| it.parse().ok()).collect();
        Guard::new(self.allow_hosts.clone().unwrap_or_else(own), "tools.web.allow_hosts")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_home_network_is_open_only_as_far_as_it_is_to_commands() {
        let passes = |config: &WebConfig, commands_reach, address: &str| {
            config.guard(commands_reach).refusal("host", address.parse().unwrap()).is_none()
        };
        let usual = WebConfig::default();
        assert!(passes(&usual, true, "192.168.1.9:80") && passes(&usual, true, "[fd00::9]:80"));
        assert!(!passes(&usual, true, "169.254.0.9:80") && !passes(&usual, false, "192.168.1.9:80"));
        let closed = WebConfig { allow_hosts: Some(Vec::new()), ..usual };
        assert!(!passes(&closed, true, "192.168.1.9:80") && passes(&closed, true, "11.0.0.9:80"));
    }
}
