//! Which coordinator a client talks to.

use anyhow::{Result, anyhow, bail};
use longarm_config::Secret;
use reqwest::Url;

use super::{
    home::{Home, Record, State, variable},
    launch,
    serve::Started,
    status,
};
use crate::terminal;

pub struct Endpoint {
    /// With no slash at the end.
    pub url: String,
    pub token: Secret,
    /// Whether it is the home folder's server rather than the one at `LONGARM_URL`.
    pub own_home: bool,
}

/// The coordinator at `LONGARM_URL`, or else the home folder's, which is started if need be.
pub async fn endpoint() -> Result<Endpoint> {
    if let Some(named) = Endpoint::named()? {
        return Ok(named);
    }
    let home = Home::locate()?;
    let (record, started) = launch::ready(&home, Started::OnDemand).await?;
    if started {
        terminal::note(format!(
            "Started longarm in the background at {}. `longarm down` stops it.",
            record.url
        ));
    } else if let Some(reason) = launch::outdated(&record) {
        terminal::note(format!("note: {reason}. Run `longarm down`, and the next command starts it afresh."));
    }
    status::config_notices(&record.config).for_each(|notice| terminal::note(format!("note: {notice}")));
    Endpoint::of_home(&home, &record)
}

/// As [`endpoint`], but it starts nothing.
pub fn running() -> Result<Endpoint> {
    if let Some(named) = Endpoint::named()? {
        return Ok(named);
    }
    let home = Home::locate()?;
    let State::Ready(record) = home.state()? else {
        bail!(
            "longarm is not running in {}\n  `longarm up` starts it, with the settings as they are now.",
            home.path().display()
        );
    };
    Endpoint::of_home(&home, &record)
}

impl Endpoint {
    pub(super) fn of_home(home: &Home, record: &Record) -> Result<Self> {
        Ok(Self { url: record.url.clone(), token: home.existing_token()?, own_home: true })
    }

    /// The one at `LONGARM_URL`, if that is set.
    pub(super) fn named() -> Result<Option<Self>> {
        let Some(text) = variable("LONGARM_URL") else { return Ok(None) };
        let url = text.expose().trim_end_matches('/').to_owned();
        let Some(parsed) = Url::parse(&url).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
        else {
            bail!(
                "LONGARM_URL is \"{url}\", which is not an HTTP address\n  Write it like http://127.0.0.1:7420."
            );
        };
        // The home folder's token is for this machine's server, and is not sent to any other.
        let is_here = matches!(parsed.host_str(), Some("127.0.0.1" | "localhost" | "[::1]"));
        let token = variable("LONGARM_TOKEN")
            .or_else(|| Home::locate().and_then(|home| home.existing_token()).ok().filter(|_| is_here))
            .ok_or_else(|| {
                anyhow!(
                    "LONGARM_URL is set, but LONGARM_TOKEN is not\n  Set it to the token that the coordinator \
                     was started with, or else to the contents of the file `token` in its home folder."
                )
            })?;
        Ok(Some(Self { url, token, own_home: false }))
    }
}
