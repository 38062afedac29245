//! Enrols without serving, so that a service can start with no invite in its unit.

use std::path::Path;

use longarm_link::Invite;

use super::{ConnectConfig, ConnectError, enrol, identity::Identity, ways::Ways};

/// The executor's name, if it has joined a coordinator. An invite that is new to `home` is redeemed first,
/// which is tried until the coordinator answers.
pub async fn join(
    home: &Path,
    config: &ConnectConfig,
    invite: Option<&str>,
) -> Result<Option<String>, ConnectError> {
    let invite = invite.filter(|text| !text.trim().is_empty()).map(str::parse::<Invite>).transpose()?;
    let known = Identity::load(home).await?;
    let is_new = |invite: &Invite| known.as_ref().is_none_or(|known| known.invite != invite.id());
    let identity = match invite.filter(is_new) {
        Some(invite) => {
            let mut ways = Ways::new(config, invite.local).await?;
            Some(enrol::settle(home, known, Some(&invite), &mut ways).await?)
        }
        None => known,
    };
    Ok(identity.map(|identity| identity.name().to_owned()))
}
