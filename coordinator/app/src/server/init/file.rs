//! Sets `models.default` in longarm.yaml, and leaves its other lines and comments as they are.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use longarm_config::Source;
use longarm_models::ModelConfig;
use serde_json::{Value, json};

use crate::config::{Config, edit, file::SettingsFile};

pub fn set_default_model(home: &Path, model: &ModelConfig) -> Result<PathBuf> {
    let file = SettingsFile::open(home)?;
    Source::document(&file.path).load::<Config>()?;
    let new = edit::set(&file.text, &["models", "default"], &entry(model)).with_context(|| {
        format!(
            "{} is laid out in a way that cannot be changed safely, so it was left alone\n  Set `models.default` in it to {}",
            file.path.display(),
            entry(&ModelConfig { api_key: None, ..model.clone() })
        )
    })?;
    file.save(&new)?;
    Ok(file.path)
}

fn entry(model: &ModelConfig) -> Value {
    let text = |text: &str| text.replace("${", "$${");
    let mut entry = json!({
        "api": model.api,
        "base_url": model.base_url.as_deref().map(text),
        "api_key": model.api_key.as_ref().map(|key| text(key.expose())),
        "model": model.model.as_deref().map(text),
        "supports_vision": model.supports_vision,
    });
    if let Some(fields) = entry.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    entry
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn set(old: &str) -> Result<String> {
        let home = tempfile::tempdir()?;
        fs::write(home.path().join("longarm.yaml"), old)?;
        let model = ModelConfig { model: Some("new".into()), ..ModelConfig::default() };
        Ok(fs::read_to_string(set_default_model(home.path(), &model)?)?)
    }

    #[test]
    fn only_the_default_model_changes() {
        let new = "  default:\n    model: \"new\"\n";
        assert_eq!(set("# mine\ntimezone: UTC").unwrap(), format!("# mine\ntimezone: UTC\nmodels:\n{new}"));
        let rest = "  # fast\n  reflex: { model: r }\ntimezone: UTC\n";
        let old = format!("models:\n  default:\n    model: old\n\n    retries: 1\n{rest}");
        assert_eq!(set(&old).unwrap(), format!("models:\n{new}{rest}"));
        let json: Value = serde_json::from_str(&set(r#"{"timezone": "UTC"}"#).unwrap()).unwrap();
        assert_eq!(json, json!({"timezone": "UTC", "models": {"default": {"model": "new"}}}));
    }

    #[test]
    fn a_layout_that_cannot_be_edited_is_left_alone() {
        let error = set("models: &empty {}\nagents: *empty\n").unwrap_err().to_string();
        assert!(error.contains("left alone") && error.contains(r#"{"model":"new"}"#), "{error}");
    }
}
