//! Checks a webhook's signature, as Standard Webhooks or as GitHub makes it.

use base64::{Engine, engine::general_purpose::STANDARD};
use jiff::Timestamp;
use ring::{
    hmac::{self, HMAC_SHA256, Key},
    rand::{SecureRandom, SystemRandom},
};

const PREFIX: &str = "whsec_";
/// How far a signed time may be from now, in seconds.
const TOLERANCE: u64 = 300;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Rejected {
    #[error(
        "the request is not signed\n  Send webhook-id, webhook-timestamp and webhook-signature, or \
         X-Hub-Signature-256."
    )]
    Unsigned,
    #[error("the signature does not match\n  `longarm schedule webhook ID` makes a new secret.")]
    Mismatch,
    #[error("webhook-timestamp is over {TOLERANCE} s from the coordinator's clock\n  Sign the request anew.")]
    Stale,
}

/// `None` if the system has no randomness.
pub fn new_secret() -> Option<String> {
    let mut key = [0; 32];
    SystemRandom::new().fill(&mut key).ok()?;
    Some(format!("{PREFIX}{}", STANDARD.encode(key)))
}

/// Returns what tells this delivery from others. The signature covers it, so a replay cannot change it.
pub fn verify<'a>(
    secret: &str,
    header: impl Fn(&str) -> Option<&'a str>,
    body: &[u8],
    now: Timestamp,
) -> Result<Vec<u8>, Rejected> {
    if let Some(signature) = header("x-hub-signature-256") {
        let tag = signature.strip_prefix("sha256=").and_then(|tag| hex::decode(tag).ok()).unwrap_or_default();
        hmac::verify(&Key::new(HMAC_SHA256, secret.as_bytes()), body, &tag)
            .map_err(|_| Rejected::Mismatch)?;
        return Ok(tag);
    }
    let (Some(id), Some(time), Some(signatures)) =
        (header("webhook-id"), header("webhook-timestamp"), header("webhook-signature"))
    else {
        return Err(Rejected::Unsigned);
    };
    let key = STANDARD.decode(secret.trim_start_matches(PREFIX)).map_err(|_| Rejected::Mismatch)?;
    let (key, signed) = (Key::new(HMAC_SHA256, &key), [format!("{id}.{time}.").as_bytes(), body].concat());
    // A sender that is changing its secret signs with both. Each try reads the whole body.
    let mut tags =
        signatures.split(' ').filter_map(|it| STANDARD.decode(it.strip_prefix("v1,")?).ok()).take(4);
    if !tags.any(|tag| hmac::verify(&key, &signed, &tag).is_ok()) {
        return Err(Rejected::Mismatch);
    }
    match time.parse::<i64>() {
        Ok(time) if time.abs_diff(now.as_second()) <= TOLERANCE => Ok(id.into()),
        _ => Err(Rejected::Stale),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(secret: &str, headers: &[(&str, &str)], body: &str, now: i64) -> Result<Vec<u8>, Rejected> {
        let header = |name: &str| headers.iter().find(|(known, _)| *known == name).map(|(_, value)| *value);
        verify(secret, header, body.as_bytes(), Timestamp::from_second(now).unwrap())
    }

    #[test]
    fn a_standard_signature_holds_only_for_its_body_and_time() {
        let (secret, body, now) = ("whsec_a2V5", "{}", 1_800_000_000);
        let signed = [
            ("webhook-id", "one"),
            ("webhook-timestamp", "1800000000"),
            ("webhook-signature", "v1,AAAA v1,qjF7al23S3q5+0cQOCPLm2SJmR+yTPow0sIZNqNsFlE="),
        ];
        assert_eq!(check(secret, &signed, body, now + 300), Ok(b"one".into()));
        assert_eq!(check(secret, &signed, body, now + 301), Err(Rejected::Stale));
        assert_eq!(check(secret, &signed, "{ }", now), Err(Rejected::Mismatch));
        assert_eq!(check(&new_secret().unwrap(), &signed, body, now), Err(Rejected::Mismatch));
        assert_eq!(check(secret, &signed[..2], body, now), Err(Rejected::Unsigned));
    }

    #[test]
    fn a_github_signature_holds_only_for_its_body() {
        let signed = [(
            "x-hub-signature-256",
            "sha256=b322ddb216f118324c00588d2fa093b7a53144fedd5862b5743490013baacef1",
        )];
        assert!(check("whsec_a2V5", &signed, "{}", 0).is_ok());
        assert_eq!(check("whsec_a2V5", &signed, "[]", 0), Err(Rejected::Mismatch));
        assert_eq!(check("whsec_a2V5", &[("x-hub-signature-256", "")], "{}", 0), Err(Rejected::Mismatch));
    }
}
