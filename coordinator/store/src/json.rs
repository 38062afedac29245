//! The JSON that other crates keep in the store's columns of text.

use serde::{Serialize, de::DeserializeOwned};

use crate::StoreError;

/// `what` names it in the error, such as "a schedule".
pub fn decode<T: DeserializeOwned>(what: &'static str, json: &str) -> Result<T, StoreError> {
    serde_json::from_str(json).map_err(|error| StoreError::Corrupt { what, detail: error.to_string() })
}

pub fn encode(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("stored types have only string keys")
}
