//! The home folder's server, for a command that leaves it running only if it was.

use anyhow::{Result, ensure};

use super::{
    Endpoint, down,
    home::{Home, State},
    launch,
    serve::Started,
    status::get_once,
};
use crate::client::Client;

pub struct Visit {
    pub client: Client,
    started_in: Option<Home>,
}

impl Visit {
    /// The server that is running already. One at `LONGARM_URL` counts if it is on this machine.
    pub async fn running(home: &Home) -> Result<Option<Self>> {
        let named = Endpoint::named()?.map(Client::to).transpose()?;
        ensure!(
            named.as_ref().is_none_or(Client::is_local),
            "LONGARM_URL names another coordinator, whose settings are on its own machine\n  Run this there, or unset it."
        );
        let client = match (named, home.state()?) {
            (Some(named), _) if get_once::<serde_json::Value>(&named, "/v1/status").await.is_ok() => named,
            (_, State::Ready(record)) => Client::to(Endpoint::of_home(home, &record)?)?,
            _ => return Ok(None),
        };
        Ok(Some(Self { client, started_in: None }))
    }

    pub async fn start(home: &Home) -> Result<Self> {
        let (record, started) = launch::ready(home, Started::OnDemand).await?;
        let client = Client::to(Endpoint::of_home(home, &record)?)?;
        Ok(Self { client, started_in: started.then(|| home.clone()) })
    }

    pub async fn end(self) -> Result<()> {
        match self.started_in {
            Some(home) => down::stop(&home).await.map(drop),
            None => Ok(()),
        }
    }
}
