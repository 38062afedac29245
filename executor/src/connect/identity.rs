//! Who the executor is and whom it trusts, as kept in its home.

use std::{
    error::Error,
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use base64::{Engine, engine::general_purpose::STANDARD};
use longarm_link::{
    Address, Invite, LinkError,
    certificate::{Claims, Fingerprint, Key, Role},
    tls,
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::ConnectError;

const IDENTITY_FILE: &str = "identity.json";
/// The key that an invite is being redeemed with. It is written first, so a lost reply can be asked for again.
const ENROLLING_FILE: &str = "enrolling.json";
/// Left by `repoint`, for the executor to take into its identity, which only it writes.
const REPOINTED_FILE: &str = "repointed.json";
const MAX_FORMER_AUTHORITIES: usize = 16;

pub struct Identity {
    home: PathBuf,
    pub authority: Fingerprint,
    /// No longer trusted. They tell an old invite of this coordinator's from another coordinator's.
    former_authorities: Vec<Fingerprint>,
    pub key: Arc<Key>,
    certificate: Certificate,
    /// The invite that was redeemed.
    pub invite: Fingerprint,
    pool: Option<String>,
    pub local: bool,
    invited_at: Vec<Address>,
    /// Where the coordinator last said that its replicas are.
    pub learned: Vec<Address>,
}

/// One file, so that key and certificate are replaced together.
#[derive(Serialize, Deserialize)]
struct IdentityFile {
    authority: String,
    #[serde(default)]
    former_authorities: Vec<String>,
    key: String,
    certificate: String,
    invite: String,
    pool: Option<String>,
    local: bool,
    addresses: Vec<String>,
    learned_addresses: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct EnrollingFile {
    invite: String,
    key: String,
}

#[derive(Serialize, Deserialize)]
struct RepointedFile {
    /// The enrolment that it is meant for.
    invite: String,
    addresses: Vec<String>,
}

struct Certificate {
    der: Vec<u8>,
    name: String,
    expires: SystemTime,
}

impl Certificate {
    fn for_key(key: &Key, der: &[u8]) -> Result<Self, LinkError> {
        match Claims::read(der)? {
            Claims { role: Some(Role::Executor(name)), public_key, expires }
                if public_key == key.public_key() =>
            {
                Ok(Self { der: der.to_vec(), name, expires })
            }
            _ => Err(LinkError::Certificate("it is not for this executor's key".into())),
        }
    }
}

impl Identity {
    pub fn new(home: &Path, invite: &Invite, key: Arc<Key>, certificate: &[u8]) -> Result<Self, LinkError> {
        Ok(Self {
            home: home.to_owned(),
            authority: invite.authority,
            former_authorities: Vec::new(),
            certificate: Certificate::for_key(&key, certificate)?,
            key,
            invite: invite.id(),
            pool: invite.pool.clone(),
            local: invite.local,
            invited_at: invite.addresses.clone(),
            learned: Vec::new(),
        })
    }

    pub async fn load(home: &Path) -> Result<Option<Self>, ConnectError> {
        let path = home.join(IDENTITY_FILE);
        let Some(file) = read(&path).await? else { return Ok(None) };
        let parsed = Self::from_file(home, file);
        parsed.map(Some).map_err(|problem| ConnectError::Damaged { path, problem: problem.to_string() })
    }

    fn from_file(home: &Path, file: IdentityFile) -> Result<Self, Box<dyn Error>> {
        let key = Key::from_pem(&file.key)?;
        Ok(Self {
            home: home.to_owned(),
            authority: file.authority.parse()?,
            former_authorities: file
                .former_authorities
                .iter()
                .map(|it| it.parse())
                .collect::<Result<_, _>>()?,
            certificate: Certificate::for_key(&key, &STANDARD.decode(file.certificate)?)?,
            key: Arc::new(key),
            invite: file.invite.parse()?,
            pool: file.pool,
            local: file.local,
            invited_at: Address::parse_known(&file.addresses),
            learned: Address::parse_known(&file.learned_addresses),
        })
    }

    /// Saves a new enrolment, which ends the one that was under way.
    pub async fn save_first(&self) -> Result<(), ConnectError> {
        self.save().await?;
        // There is none where an earlier key was used.
        let _ = tokio::fs::remove_file(self.home.join(ENROLLING_FILE)).await;
        Ok(())
    }

    /// Saves a change that the executor can get again, so a full disk need not take it offline.
    pub async fn save_or_warn(&self) {
        if let Err(error) = self.save().await {
            tracing::warn!("{error}");
        }
    }

    pub async fn save(&self) -> Result<(), ConnectError> {
        let texts = |addresses: &[Address]| addresses.iter().map(Address::to_string).collect();
        let file = IdentityFile {
            authority: self.authority.to_string(),
            former_authorities: self.former_authorities.iter().map(Fingerprint::to_string).collect(),
            key: self.key.to_pem(),
            certificate: STANDARD.encode(&self.certificate.der),
            invite: self.invite.to_string(),
            pool: self.pool.clone(),
            local: self.local,
            addresses: texts(&self.invited_at),
            learned_addresses: texts(&self.learned),
        };
        write(self.home.join(IDENTITY_FILE), file).await
    }

    pub fn name(&self) -> &str {
        &self.certificate.name
    }

    pub fn has_expired(&self) -> bool {
        self.certificate.expires <= SystemTime::now()
    }

    /// Whether `invite` is for the pool that this executor is a member of.
    pub fn is_member_under(&self, invite: &Invite) -> bool {
        self.pool.is_some() && self.pool == invite.pool && self.authority == invite.authority
    }

    pub fn set_certificate(&mut self, der: &[u8]) -> Result<(), LinkError> {
        self.certificate = Certificate::for_key(&self.key, der)?;
        Ok(())
    }

    /// Trusts `authority` from now on, and no other.
    pub fn move_to_authority(&mut self, authority: Fingerprint) {
        if authority != self.authority {
            self.former_authorities.insert(0, std::mem::replace(&mut self.authority, authority));
            self.former_authorities.truncate(MAX_FORMER_AUTHORITIES);
        }
    }

    /// An invite of this executor's coordinator, with what has changed since it was made. It may sit in a service
    /// file for years.
    pub fn bring_up_to_date(&self, invite: &Invite) -> Invite {
        let (mut invite, is_own) = (invite.clone(), invite.id() == self.invite);
        if is_own || self.former_authorities.contains(&invite.authority) {
            invite.authority = self.authority;
        }
        if is_own {
            invite.addresses.clone_from(&self.invited_at);
        }
        invite
    }

    /// Leaves addresses for the executor, running or not, to dial in place of all that it knows.
    pub async fn leave_addresses(&self, addresses: &[Address]) -> Result<(), ConnectError> {
        let addresses = addresses.iter().map(Address::to_string).collect();
        write(self.home.join(REPOINTED_FILE), RepointedFile { invite: self.invite.to_string(), addresses })
            .await
    }

    /// Takes the addresses that were left, if any. The old ones are forgotten, in case the old coordinator starts again.
    pub async fn take_addresses(&mut self) {
        let path = self.home.join(REPOINTED_FILE);
        let Ok(Some(RepointedFile { invite, addresses })) = read(&path).await else { return };
        if invite == self.invite.to_string() {
            (self.invited_at, self.learned) = (Address::parse_known(&addresses), Vec::new());
            if self.save().await.is_err() {
                return;
            }
            tracing::info!("the coordinator is now at {}", addresses.join(", "));
        }
        let _ = tokio::fs::remove_file(path).await;
    }

    pub fn tls(&self) -> Result<tls::Client, LinkError> {
        tls::Client::certified(self.authority, &self.key, self.certificate.der.clone().into())
    }

    /// Every way in that it knows of, the invite's first.
    pub fn addresses(&self) -> Vec<Address> {
        let more = self.learned.iter().filter(|address| !self.invited_at.contains(address));
        self.invited_at.iter().chain(more).cloned().collect()
    }
}

/// The key to redeem `invite` with: the same one at every try, across restarts.
pub async fn key_for(home: &Path, invite: &Invite) -> Result<Arc<Key>, ConnectError> {
    let (path, id) = (home.join(ENROLLING_FILE), invite.id().to_string());
    let earlier = read::<EnrollingFile>(&path).await?.filter(|file| file.invite == id);
    if let Some(file) = earlier {
        let key = Key::from_pem(&file.key);
        return key
            .map(Arc::new)
            .map_err(|problem| ConnectError::Damaged { path, problem: problem.to_string() });
    }
    let key = Key::generate().map_err(ConnectError::Key)?;
    // A local executor is handed a new invite at every start.
    if !invite.local {
        write(path, EnrollingFile { invite: id, key: key.to_pem() }).await?;
    }
    Ok(Arc::new(key))
}

async fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, ConnectError> {
    match tokio::fs::read(path).await {
        Ok(bytes) => serde_json::from_slice(&bytes)
            .map_err(|problem| ConnectError::Damaged { path: path.to_owned(), problem: problem.to_string() }),
        Err(problem) if problem.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(problem) => Err(ConnectError::File { path: path.to_owned(), problem }),
    }
}

async fn write(path: PathBuf, file: impl Serialize + Send + 'static) -> Result<(), ConnectError> {
    let target = path.clone();
    let write = move || longarm_config::write_private(&target, &serde_json::to_vec_pretty(&file)?);
    let written =
        tokio::task::spawn_blocking(write).await.unwrap_or_else(|error| Err(io::Error::other(error)));
    written.map_err(|problem| ConnectError::File { path, problem })
}
