//! On Railway the container is the execution host, its addresses are the platform's, and its disk is lost.

use std::{net::SocketAddr, path::Path, sync::Once};

use anyhow::{Result, bail};
use longarm_config::{OrFalse, Railway};
use longarm_fleet::{Fleet, FleetError};
use rustix::fs::{Access, access};

use super::{EXECUTORS_PORT, port};
use crate::{config::Config, server::home::variable};

/// The `Host` of Railway's health checks.
const HEALTH_CHECKER: &str = "healthcheck.railway.app";

/// The ways in that Railway provides.
#[derive(Default)]
pub struct Network {
    private_domain: Option<String>,
    public_domain: Option<String>,
    proxy: Option<TcpProxy>,
}

struct TcpProxy {
    domain: String,
    port: u16,
    /// The container's port that it leads to.
    target: u16,
}

impl Network {
    pub fn from_environment() -> Result<Self> {
        let domain = |name| variable(name).map(|value| value.expose().to_owned());
        let ports = port("RAILWAY_TCP_PROXY_PORT")?.zip(port("RAILWAY_TCP_APPLICATION_PORT")?);
        let proxy = domain("RAILWAY_TCP_PROXY_DOMAIN").zip(ports);
        Ok(Self {
            private_domain: domain("RAILWAY_PRIVATE_DOMAIN"),
            public_domain: domain("RAILWAY_PUBLIC_DOMAIN"),
            proxy: proxy.map(|(domain, (port, target))| TcpProxy { domain, port, target }),
        })
    }
}

/// Fills in what the owner has not set. `listen.http` is settled by now.
pub fn adapt(config: &mut Config, network: &Network, host: &str) {
    let Network { private_domain, public_domain, proxy } = network;
    config.local_executor.get_or_insert_with(|| OrFalse::On(Default::default()));

    // Where a service has only a TCP proxy, `PORT` may be the proxy's target. The health check needs HTTP there.
    let listen = &mut config.listen;
    let http = listen.http.as_deref().and_then(port_of);
    let candidates = proxy.iter().map(|proxy| proxy.target).chain([EXECUTORS_PORT]);
    let free = candidates.into_iter().find(|port| Some(*port) != http).unwrap_or(EXECUTORS_PORT + 1);
    let executors = port_of(listen.executors.get_or_insert_with(|| format!("{host}:{free}")));

    // Elsewhere the private name fails at once, and within the project it saves the trip outside.
    let private = private_domain.as_ref().and_then(|domain| match executors {
        Some(port) => Some(format!("{domain}:{port}")),
        None => Some(format!("http://{domain}:{}", http?)),
    });
    let proxied = proxy.as_ref().and_then(|TcpProxy { domain, port, target }| match Some(*target) {
        target if target == executors => Some(format!("{domain}:{port}")),
        target if target == http => Some(format!("http://{domain}:{port}")),
        _ => None,
    });
    let public = public_domain.as_ref().map(|domain| format!("https://{domain}"));
    if config.fleet.advertise.is_empty() {
        config.fleet.advertise = [private, proxied, public].into_iter().flatten().collect();
    }

    // With no list, an open listener answers to any name, as a service with several domains needs.
    let is_loopback = |address: &str| address.parse().is_ok_and(|it: SocketAddr| it.ip().is_loopback());
    if !listen.allowed_hosts.is_empty() || listen.http.as_deref().is_some_and(is_loopback) {
        let domains = private_domain.iter().chain(public_domain).chain(proxy.iter().map(|it| &it.domain));
        listen.allowed_hosts.extend(domains.cloned().chain([HEALTH_CHECKER.to_owned()]));
    }
}

/// `None` where it is not known before the port is open.
fn port_of(address: &str) -> Option<u16> {
    address.rsplit_once(':')?.1.parse().ok().filter(|port| *port != 0)
}

/// Refuses to start where the next deployment would lose the database or the key to it.
pub fn check_disk(railway: &Railway, config: &Config, home: &Path) -> Result<()> {
    if railway.keeps(home) {
        return check_writable(home);
    }
    let (what, otherwise) = match (&config.database_url, variable("LONGARM_SECRET_KEY")) {
        (None, _) => ("the database", "add a PostgreSQL service and set DATABASE_URL and LONGARM_SECRET_KEY"),
        (_, None) => ("the secret key", "set LONGARM_SECRET_KEY to the output of `openssl rand -hex 32`"),
        _ => {
            warn_of_losses(config);
            return Ok(());
        }
    };
    railway.volume.iter().filter(|volume| volume.exists()).try_for_each(|volume| check_writable(volume))?;
    bail!(
        "{what} would be kept in {}, which is not on a volume, so Railway would erase it at the next deployment\n  \
         {}, or {otherwise}.\n  If this is not a Railway deployment, unset {} and the other RAILWAY_ variables.",
        home.display(),
        railway.advice("LONGARM_HOME", home),
        railway.marker,
    )
}

/// The local executor would otherwise follow a shell in the container to a folder that is not on the volume.
pub fn keep_workspace(railway: &Railway, config: &mut Config, home: &Path) {
    if let (true, Some(OrFalse::On(executor))) = (railway.keeps(home), &mut config.local_executor) {
        executor.workspace.get_or_insert_with(|| home.join("executor/workspace"));
    }
}

fn check_writable(folder: &Path) -> Result<()> {
    match folder.ancestors().find(|path| path.exists()) {
        Some(path) if access(path, Access::WRITE_OK).is_err() => bail!(
            "this user cannot write to {}: Railway's volumes belong to root\n  \
             Set RAILWAY_RUN_UID=0. longarm's image then gives the volume to its own user, and runs as that user.",
            path.display()
        ),
        _ => Ok(()),
    }
}

/// What can be made again is allowed to vanish. The settings are read at each reload, and this is said once.
fn warn_of_losses(config: &Config) {
    static WARNED: Once = Once::new();
    WARNED.call_once(|| {
        if variable("LONGARM_TOKEN").is_none() {
            tracing::warn!("with no volume, each deployment generates another API token: set LONGARM_TOKEN");
        }
        if config.local_executor().is_some() {
            tracing::warn!("with no volume, each deployment starts with an empty workspace");
        }
    });
}

/// With no volume, each deployment's local executor is a new one. Forgetting those that are gone lets it
/// be `local` again, or `local-2` while deployments overlap, where the numbers would otherwise only grow.
pub async fn free_lost_names(home: &Path, fleet: &Fleet) -> Result<(), FleetError> {
    if Railway::detect().is_none_or(|railway| railway.keeps(home)) {
        return Ok(());
    }
    for member in fleet.list().await? {
        // One that was never seen belongs to a replica that is starting beside this one.
        if member.local && !member.online && member.last_seen.is_some() {
            fleet.forget(&member.name).await?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn adapted(mut config: Config, http: u16, target: Option<u16>) -> Config {
        let network = Network {
            private_domain: Some("app.railway.internal".into()),
            public_domain: Some("app.example".into()),
            proxy: target.map(|target| TcpProxy { domain: "proxy.example".into(), port: 15140, target }),
        };
        config.listen.http = Some(format!("[::]:{http}"));
        adapt(&mut config, &network, "[::]");
        config
    }

    #[test]
    fn the_tcp_proxy_leads_to_the_executors_port_unless_http_has_its_target() {
        for (http, target, executors, proxied) in [
            (8080, None, 7421, None),
            (8080, Some(9000), 9000, Some("proxy.example:15140")),
            (9000, Some(9000), 7421, Some("http://proxy.example:15140")),
            (7421, Some(7421), 7422, Some("http://proxy.example:15140")),
        ] {
            let config = adapted(Config::default(), http, target);
            let private = format!("app.railway.internal:{executors}");
            let expected = [Some(private.as_str()), proxied, Some("https://app.example")];
            assert_eq!(config.listen.executors, Some(format!("[::]:{executors}")));
            assert_eq!(config.fleet.advertise, expected.into_iter().flatten().collect::<Vec<_>>());
            assert!(config.listen.allowed_hosts.is_empty());
        }
    }

    #[test]
    fn what_the_owner_set_stays() {
        let mut config = Config { local_executor: Some(OrFalse::Off), ..Config::default() };
        config.listen.executors = Some("0.0.0.0:1000".into());
        let unproxied = adapted(config.clone(), 8080, Some(9000));
        assert_eq!(unproxied.fleet.advertise, ["app.railway.internal:1000", "https://app.example"]);
        assert!(unproxied.local_executor().is_none());

        config.fleet.advertise = vec!["https://own.example".into()];
        assert_eq!(adapted(config, 8080, None).fleet.advertise, ["https://own.example"]);
    }
}
