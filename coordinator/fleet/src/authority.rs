//! The built-in certificate authority, which all replicas share through the store.

use std::time::Duration;

use longarm_link::{
    LinkError,
    certificate::{COORDINATOR_NAME, CertificateDer, Fingerprint, Key, Role, replica_name},
    tls,
};
use longarm_store::{ReplicaId, StoredAuthority, Vault};
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer,
    KeyPair, KeyUsagePurpose, SanType, SerialNumber, SubjectPublicKeyInfo,
};
use time::OffsetDateTime;

use crate::FleetError;

const VAULT_PURPOSE: &str = "certificate authority";
/// A certificate is valid from this long before it is issued, for replicas whose clocks differ.
const BACKDATE: Duration = Duration::from_secs(3600);

pub struct Authority {
    certificate: CertificateDer<'static>,
    issuer: Issuer<'static, KeyPair>,
}

impl Authority {
    /// A new one, as it is stored.
    pub fn create(vault: &Vault) -> Result<StoredAuthority, FleetError> {
        let (certificate, key) = generate().map_err(|error| FleetError::Authority(error.into()))?;
        Ok(StoredAuthority { certificate, sealed_key: vault.seal(VAULT_PURPOSE, &key)? })
    }

    pub fn open(stored: StoredAuthority, vault: &Vault) -> Result<Self, FleetError> {
        let key = vault.open(VAULT_PURPOSE, &stored.sealed_key)?;
        Self::from_der(stored.certificate, &key).map_err(FleetError::Authority)
    }

    fn from_der(certificate: Vec<u8>, key: &[u8]) -> Result<Self, LinkError> {
        let certificate = CertificateDer::from(certificate);
        let issuer = Issuer::from_ca_cert_der(&certificate, KeyPair::try_from(key)?)?;
        Ok(Self { certificate, issuer })
    }

    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of(&self.certificate)
    }

    /// Certifies `public_key` as the executor `name`. Nothing else in the certificate comes from the executor,
    /// and it cannot serve TLS with it.
    pub fn certify_executor(
        &self,
        name: &str,
        public_key: &[u8],
        lifetime: Duration,
    ) -> Result<CertificateDer<'static>, LinkError> {
        let mut params = leaf(name, &Role::Executor(name.to_owned()))?;
        let now = OffsetDateTime::now_utc();
        (params.not_before, params.not_after) = (now - BACKDATE, now + lifetime);
        self.sign(&params, public_key)
    }

    /// Both sides of TLS for this process, under a key that is never stored.
    ///
    /// The certificate does not expire: its key lives beside the authority's own, so an expiry would protect
    /// nothing, and it would lock out executors whose clocks are wrong.
    pub fn certify_replica(&self, replica: ReplicaId) -> Result<(tls::Server, tls::Client), LinkError> {
        let mut params = leaf("longarm coordinator", &Role::Replica)?;
        params.extended_key_usages.push(ExtendedKeyUsagePurpose::ServerAuth);
        for name in [COORDINATOR_NAME.to_owned(), replica_name(replica)] {
            params.subject_alt_names.push(SanType::DnsName(name.try_into()?));
        }
        let key = Key::generate()?;
        let certificate = self.sign(&params, &key.public_key())?;
        let server = tls::Server::new(&self.certificate, &key, &certificate)?;
        Ok((server, tls::Client::certified(self.fingerprint(), &key, certificate)?))
    }

    fn sign(
        &self,
        params: &CertificateParams,
        public_key: &[u8],
    ) -> Result<CertificateDer<'static>, LinkError> {
        Ok(params.signed_by(&SubjectPublicKeyInfo::from_der(public_key)?, &self.issuer)?.into())
    }
}

/// A new authority's certificate and key, in DER.
fn generate() -> Result<(Vec<u8>, Vec<u8>), rcgen::Error> {
    // A name of its own makes another installation's certificates "unknown" rather than "badly signed".
    let mut params = named(&format!("longarm authority {:016x}", fastrand::u64(..)));
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    let key = KeyPair::generate()?;
    Ok((params.self_signed(&key)?.der().to_vec(), key.serialize_der()))
}

fn leaf(name: &str, role: &Role) -> Result<CertificateParams, rcgen::Error> {
    let mut params = named(name);
    params.is_ca = IsCa::ExplicitNoCa;
    params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth];
    params.subject_alt_names = vec![SanType::URI(role.uri().try_into()?)];
    Ok(params)
}

fn named(common_name: &str) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.serial_number = Some(SerialNumber::from_slice(uuid::Uuid::now_v7().as_bytes()));
    params.not_before = OffsetDateTime::UNIX_EPOCH;
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, common_name);
    params
}

#[cfg(test)]
mod tests {
    use longarm_link::{Stream, greeting, tls::Peer};
    use longarm_proto::{Renew, greeting::Purpose};

    use super::*;

    const HOUR: Duration = Duration::from_secs(3600);

    fn authority() -> Authority {
        let (certificate, key) = generate().unwrap();
        Authority::from_der(certificate, &key).unwrap()
    }

    /// What the server learns, and how the client fares up to the end of its first request.
    async fn meet(client: &tls::Client, name: &str, server: &tls::Server) -> (Option<Peer>, LinkError) {
        let (near, far) = tokio::io::duplex(1 << 16);
        let client = async {
            let mut stream = client.handshake(name, Box::new(near) as Stream).await?;
            greeting::request_certificate(&mut stream, Purpose::Renew(Renew {})).await
        };
        let server = async {
            let (peer, mut stream) = server.handshake(Box::new(far)).await.ok()?;
            greeting::receive(&mut stream).await.ok().map(|_| peer)
        };
        let (client, peer) = tokio::join!(client, server);
        (peer, client.unwrap_err())
    }

    #[tokio::test]
    async fn name_and_role_come_from_the_certificate() {
        let (ours, key, replica) = (authority(), Key::generate().unwrap(), ReplicaId::new());
        let (server, as_replica) = ours.certify_replica(replica).unwrap();
        let certificate = ours.certify_executor("home", &key.public_key(), HOUR).unwrap();

        let client = tls::Client::certified(ours.fingerprint(), &key, certificate).unwrap();
        let (peer, _) = meet(&client, COORDINATOR_NAME, &server).await;
        assert!(matches!(peer, Some(Peer::Executor { name, .. }) if name == "home"));

        let client = tls::Client::enrolling(ours.fingerprint(), &key).unwrap();
        let (peer, _) = meet(&client, COORDINATOR_NAME, &server).await;
        assert!(matches!(peer, Some(Peer::Stranger { public_key, .. }) if public_key == key.public_key()));

        assert!(matches!(meet(&as_replica, &replica_name(replica), &server).await.0, Some(Peer::Replica)));
        assert!(meet(&as_replica, &replica_name(ReplicaId::new()), &server).await.0.is_none());
    }

    #[tokio::test]
    async fn a_server_under_another_authority_receives_no_greeting() {
        let (server, _) = authority().certify_replica(ReplicaId::new()).unwrap();
        let client = tls::Client::enrolling(authority().fingerprint(), &Key::generate().unwrap()).unwrap();
        assert!(matches!(meet(&client, COORDINATOR_NAME, &server).await, (None, LinkError::OtherAuthority)));
    }

    #[tokio::test]
    async fn a_client_certificate_that_the_authority_did_not_sign_ends_the_handshake() {
        let (ours, key) = (authority(), Key::generate().unwrap());
        let (server, _) = ours.certify_replica(ReplicaId::new()).unwrap();
        let foreign = authority().certify_executor("home", &key.public_key(), HOUR).unwrap();
        for certificate in [foreign, key.self_signed().unwrap()] {
            let client = tls::Client::certified(ours.fingerprint(), &key, certificate).unwrap();
            assert!(meet(&client, COORDINATOR_NAME, &server).await.0.is_none());
        }
    }

    #[tokio::test]
    async fn an_executor_cannot_serve_as_a_coordinator() {
        let (ours, key) = (authority(), Key::generate().unwrap());
        let certificate = ours.certify_executor(COORDINATOR_NAME, &key.public_key(), HOUR).unwrap();
        let server = tls::Server::new(&ours.certificate, &key, &certificate).unwrap();
        let client = tls::Client::enrolling(ours.fingerprint(), &Key::generate().unwrap()).unwrap();
        assert!(meet(&client, COORDINATOR_NAME, &server).await.0.is_none());
    }
}
