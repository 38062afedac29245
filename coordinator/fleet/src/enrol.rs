//! Decides who gets a certificate: the holder of an invite, or of a key that is already enrolled.

use jiff::Timestamp;
use longarm_link::certificate::Fingerprint;
use longarm_proto::RefusalReason;
use longarm_store::{ExecutorRecord, InviteRecord};

use crate::{Fleet, door::Refused};

impl Fleet {
    /// Enrols `public_key` under the invite's name, and returns that name. A repeat by the same key
    /// succeeds for as long as the key stays enrolled.
    pub(crate) async fn redeem(&self, secret: &[u8], public_key: &[u8]) -> Result<String, Refused> {
        let store = &self.inner.store;
        let id = Fingerprint::of(secret);
        let Some(invite) = store.invite(id.as_bytes()).await? else {
            return Err(bad_invite(
                "is not known to the coordinator: it was revoked, or expired long ago",
                "NAME",
            ));
        };
        let name = member_name(&invite, public_key);
        let holder = store.executor(&name).await?;
        match &holder {
            Some(holder) if holder.has_key(public_key) && holder.revoked => {
                return Err(Refused::revoked(&name));
            }
            Some(holder) if holder.has_key(public_key) => return Ok(name),
            _ => check_unspent(&invite)?,
        }
        if let Some(holder) = &holder
            && (invite.pool || self.is_alive(holder).await)
        {
            return Err(Refused::name_in_use(&name));
        }
        if !store.enrol(id.as_bytes(), &name, public_key, holder.and_then(|holder| holder.link)).await? {
            return Err(Refused::for_now("the invite or its name was being used at the same moment"));
        }
        tracing::info!(executor = name, "executor enrolled");
        self.announce();
        Ok(name)
    }

    /// The executor that may renew its certificate by proving `public_key`.
    pub(crate) async fn enrolled_name(&self, public_key: &[u8]) -> Result<String, Refused> {
        match self.inner.store.executor_with_key(public_key).await? {
            None => Err(Refused::not_enrolled()),
            Some(ExecutorRecord { name, revoked: true, .. }) => Err(Refused::revoked(&name)),
            Some(record) => Ok(record.name),
        }
    }
}

/// A pool's member is named after its key, so a repeat gets the same name, and no name is ever reused.
fn member_name(invite: &InviteRecord, public_key: &[u8]) -> String {
    if invite.pool {
        format!("{}-{:.8}", invite.name, Fingerprint::of(public_key).to_string())
    } else {
        invite.name.clone()
    }
}

fn check_unspent(invite: &InviteRecord) -> Result<(), Refused> {
    let arguments = format!("{}{}", invite.name, if invite.pool { " --pool" } else { "" });
    let when = |time: Timestamp| time.strftime("%F %T UTC");
    match invite.used_at {
        Some(used_at) if !invite.pool => Err(bad_invite(
            &format!("was already used, at {}, and works only once", when(used_at)),
            &arguments,
        )),
        _ if invite.expired => {
            Err(bad_invite(&format!("expired at {}", when(invite.expires_at)), &arguments))
        }
        _ => Ok(()),
    }
}

fn bad_invite(problem: &str, arguments: &str) -> Refused {
    let message =
        format!("the invite {problem}\n  Make a new one with `longarm executors invite {arguments}`.");
    Refused::new(RefusalReason::BadInvite, message)
}
