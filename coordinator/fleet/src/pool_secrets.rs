//! Pools whose members enrol themselves, with a secret from `fleet.pool_secrets` in place of an invite.

use std::{collections::BTreeMap, time::Duration};

use longarm_link::PoolSecret;
use longarm_proto::{Introduce, Introduction, RefusalReason};

use crate::{Fleet, FleetConfig, FleetError, InviteRequest, door::Refused};

/// How long the derived invite works after a member last asked for it, and so after its secret is withdrawn.
const INVITE_LIFETIME: Duration = Duration::from_secs(60);

impl FleetConfig {
    pub fn check_pool_secrets(&self) -> Result<(), FleetError> {
        let mut pools = BTreeMap::new();
        for (pool, secret) in &self.pool_secrets {
            let invalid = |problem| FleetError::Invalid(format!("`fleet.pool_secrets.{pool}`: {problem}"));
            let request = InviteRequest { name: pool.clone(), pool: true, ..InviteRequest::default() };
            request.check().map_err(|error| invalid(error.to_string()))?;
            PoolSecret::new(secret.expose()).map_err(|error| invalid(error.to_string()))?;
            if let Some(other) = pools.insert(secret.expose().trim(), pool) {
                return Err(invalid(format!("the pool {other:?} has the same secret\n  Give each its own.")));
            }
        }
        Ok(())
    }
}

impl Fleet {
    /// Answers the holder of `public_key`, if it knows a pool's secret, and opens that pool's invite.
    pub(crate) async fn introduce(
        &self,
        asked: &Introduce,
        public_key: &[u8],
    ) -> Result<Introduction, Refused> {
        let authority = self.trust().current.fingerprint();
        let settings = self.settings();
        let answer = settings.config.pool_secrets.iter().find_map(|(pool, secret)| {
            PoolSecret::new(secret.expose()).ok()?.answer(asked, public_key, pool, authority)
        });
        let Some((introduction, invite)) = answer else {
            let message = "the coordinator has no pool with this secret\n  \
                           Give `connect.pool_secret` here and `fleet.pool_secrets` there the same value.";
            return Err(Refused::new(RefusalReason::BadInvite, message));
        };
        self.inner
            .store
            .open_pool_invite(invite.id().as_bytes(), &introduction.pool, INVITE_LIFETIME)
            .await?;
        Ok(introduction)
    }
}
