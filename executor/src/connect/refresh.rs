//! Takes new certificates and addresses from the coordinator while the link is up.

use std::sync::Arc;

use longarm_link::Address;
use longarm_proto::{RefreshReply, RefreshRequest, enrolment_server::Enrolment};
use tokio::sync::Mutex;
use tonic::{Request, Response, Status};

use super::identity::Identity;

const MAX_LEARNED: usize = 32;

pub struct Refresher {
    identity: Arc<Mutex<Identity>>,
}

impl Refresher {
    pub fn new(identity: Arc<Mutex<Identity>>) -> Self {
        Self { identity }
    }
}

#[tonic::async_trait]
impl Enrolment for Refresher {
    async fn refresh(&self, request: Request<RefreshRequest>) -> Result<Response<RefreshReply>, Status> {
        let RefreshRequest { certificate, mut addresses, authority } = request.into_inner();
        let authority = match <[u8; 32]>::try_from(&authority[..]) {
            Ok(fingerprint) if !certificate.is_empty() => Some(fingerprint),
            _ if authority.is_empty() => None,
            _ => {
                return Err(Status::invalid_argument(
                    "a new authority is a SHA-256, and comes with a certificate",
                ));
            }
        };
        let mut identity = self.identity.lock().await;
        // A local executor stays with the coordinator that started it.
        addresses.truncate(if identity.local { 0 } else { MAX_LEARNED });
        let learned = Address::parse_known(&addresses);
        if !certificate.is_empty() {
            identity
                .set_certificate(&certificate)
                .map_err(|error| Status::invalid_argument(error.to_string()))?;
        }
        if let Some(authority) = authority {
            identity.move_to_authority(authority.into());
            identity.learned = learned;
            // The old authority may be retired on the strength of this reply.
            identity.save().await.map_err(|error| Status::unavailable(error.to_string()))?;
            tracing::info!("moved to the coordinator's new certificate authority");
        } else if !certificate.is_empty() || learned != identity.learned {
            identity.learned = learned;
            identity.save_or_warn().await;
        }
        Ok(Response::new(RefreshReply {}))
    }
}
