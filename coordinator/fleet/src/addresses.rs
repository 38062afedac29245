//! Which addresses lead to this replica, and what to change when none does from outside.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use longarm_link::Address;

use crate::FleetError;

/// More would only make invites long. A machine with many interfaces should set `fleet.advertise`.
const MAX_INTERFACES: usize = 4;
/// Interfaces that lead only to this machine's containers and virtual machines, which come last.
const BRIDGES: [&str; 6] = ["docker", "br-", "podman", "cni", "virbr", "lxdbr"];

/// Every address of the two listeners, those that work from other machines first.
pub fn detect(executors: SocketAddr, http: Option<SocketAddr>) -> Vec<Address> {
    let mut interfaces = if_addrs::get_if_addrs().unwrap_or_default();
    interfaces.sort_by_key(|it| BRIDGES.iter().any(|prefix| it.name.starts_with(prefix)));
    let usable = interfaces.iter().filter(|it| it.is_oper_up() && !it.is_loopback() && !it.is_link_local());
    with_interfaces(executors, http, &usable.map(if_addrs::Interface::ip).collect::<Vec<_>>())
}

fn with_interfaces(executors: SocketAddr, http: Option<SocketAddr>, interfaces: &[IpAddr]) -> Vec<Address> {
    let expand = |bound: SocketAddr| {
        // `[::]` takes IPv4 too.
        let served =
            interfaces.iter().filter(|ip| bound.ip().is_unspecified() && (bound.is_ipv6() || ip.is_ipv4()));
        let outside = served.take(MAX_INTERFACES).map(|ip| SocketAddr::new(*ip, bound.port()));
        outside.chain([from_here(bound)]).collect::<Vec<_>>()
    };
    let tcp = expand(executors).into_iter().map(Address::from);
    let mut addresses: Vec<_> = tcp.chain(http.into_iter().flat_map(expand).map(Address::http)).collect();
    addresses.sort_by_key(Address::is_loopback);
    addresses
}

/// Where a process on this machine finds a listener.
pub fn from_here(mut bound: SocketAddr) -> SocketAddr {
    if bound.ip().is_unspecified() {
        bound.set_ip(if bound.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    bound
}

/// Reads addresses that a person wrote in `place`.
pub fn parse(place: &str, texts: &[String]) -> Result<Vec<Address>, FleetError> {
    let parsed = texts.iter().map(|text| text.parse::<Address>());
    parsed.collect::<Result<_, _>>().map_err(|error| FleetError::Invalid(format!("{place}: {error}")))
}

/// What to change, if an invite with these addresses is unlikely to work from another machine.
pub fn advice(listener: SocketAddr, addresses: &[Address]) -> Option<String> {
    let closed = listener.ip().is_loopback();
    // An address on the listener's own port is no way in while the listener is closed to the outside.
    let leads_in = |address: &Address| {
        !address.is_loopback()
            && (!closed || address.websocket_url().is_some() || address.port() != listener.port())
    };
    if addresses.iter().any(leads_in) {
        return None;
    }
    let port = listener.port();
    Some(if closed {
        format!(
            "This invite works only on this machine: the coordinator listens for executors on {listener}.\n  \
             For another machine, put this in longarm.yaml, restart with `longarm down && longarm up`, and \
             invite again:\n    listen: {{ executors: \"0.0.0.0:{port}\" }}\n  \
             Behind NAT or a proxy, also name the way in:\n    \
             fleet: {{ advertise: [\"HOST:{port}\"] }}   # or [\"https://HOST\"]"
        )
    } else {
        format!(
            "This invite works only on this machine: it holds no other address.\n  \
             For another machine, invite again with `--address HOST:{port}`, or put this in longarm.yaml:\n    \
             fleet: {{ advertise: [\"HOST:{port}\"] }}"
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn detected(executors: &str, http: &str) -> Vec<String> {
        let interfaces = ["10.0.0.5".parse().unwrap(), "fd00::5".parse().unwrap()];
        let addresses = with_interfaces(executors.parse().unwrap(), Some(http.parse().unwrap()), &interfaces);
        addresses.iter().map(Address::to_string).collect()
    }

    #[test]
    fn a_wildcard_listener_is_reached_at_each_interface_and_last_at_loopback() {
        assert_eq!(detected("127.0.0.1:1", "127.0.0.1:2"), ["127.0.0.1:1", "http://127.0.0.1:2"]);
        assert_eq!(detected("0.0.0.0:1", "10.0.0.5:2"), ["10.0.0.5:1", "http://10.0.0.5:2", "127.0.0.1:1"]);
        assert_eq!(detected("[::]:1", "[::1]:2"), ["10.0.0.5:1", "[fd00::5]:1", "[::1]:1", "http://[::1]:2"]);
    }

    #[test]
    fn advice_names_the_setting_unless_there_is_a_way_in() {
        let advise =
            |listener: &str, address: &str| advice(listener.parse().unwrap(), &[address.parse().unwrap()]);
        for address in ["127.0.0.1:7421", "example.com:7421"] {
            assert!(advise("127.0.0.1:7421", address).unwrap().contains(r#"executors: "0.0.0.0:7421""#));
        }
        assert!(advise("0.0.0.0:7421", "127.0.0.1:7421").unwrap().contains("--address HOST:7421"));
        assert_eq!(advise("127.0.0.1:7421", "https://example.com"), None);
        assert_eq!(advise("0.0.0.0:7421", "example.com:7421"), None);
    }
}
