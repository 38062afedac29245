//! The settings that a server runs with: those in `longarm.yaml`, and what its host adds to them.

mod railway;

use std::{
    net::{Ipv6Addr, UdpSocket},
    path::Path,
};

use anyhow::{Result, anyhow};
use longarm_config::Railway;

pub use self::railway::free_lost_names;
use super::home::variable;
use crate::config::Config;

const HTTP_PORT: u16 = 7420;
const EXECUTORS_PORT: u16 = 7421;

/// Hosting platforms set `DATABASE_URL` and `PORT`. In a developer's shell they belong to some other
/// application, so they count only for a server that was started `directly`, by `longarm serve`.
pub fn load(home: &Path, directly: bool) -> Result<Config> {
    let mut config = Config::load(home)?;
    let railway = Railway::detect();
    if directly {
        config.database_url = config.database_url.take().or_else(|| variable("DATABASE_URL"));
        config.listen.all_interfaces |= railway.is_some();
    }
    let host = if config.listen.all_interfaces { every_interface() } else { "0.0.0.0" };
    if directly && config.listen.http.is_none() {
        config.listen.http = port("PORT")?.map(|port| format!("{host}:{port}"));
    }
    if config.listen.all_interfaces {
        config.listen.http.get_or_insert_with(|| format!("{host}:{HTTP_PORT}"));
    }
    if let Some(railway) = railway {
        if directly {
            railway::adapt(&mut config, &railway::Network::from_environment()?, host);
            railway::keep_workspace(&railway, &mut config, home);
        }
        railway::check_disk(&railway, &config, home)?;
    }
    if config.listen.all_interfaces {
        config.listen.executors.get_or_insert_with(|| format!("{host}:{EXECUTORS_PORT}"));
    }
    Ok(config)
}

/// Whether `longarm serve` runs a local executor under these settings, on this host.
pub fn has_local_executor(config: &Config) -> bool {
    config.local_executor().is_some() || config.local_executor.is_none() && Railway::detect().is_some()
}

/// Some private networks have only IPv6, and some containers have none. `[::]` takes IPv4 too.
fn every_interface() -> &'static str {
    if UdpSocket::bind((Ipv6Addr::LOCALHOST, 0)).is_ok() { "[::]" } else { "0.0.0.0" }
}

fn port(name: &str) -> Result<Option<u16>> {
    let parse = |text: &str| {
        text.parse()
            .map_err(|_| anyhow!("{name} is \"{text}\", which is not a port number\n  Correct or unset it."))
    };
    variable(name).map(|text| parse(text.expose())).transpose()
}
