//! `get_current_time`: the time is asked for, since a clock in the prompt would spoil its cache.

use jiff::{Timestamp, tz::TimeZone};
use longarm_agent::{Call, Output, Tool, ToolError};
use longarm_toolspec::{Effect, Spec, ToolArgs};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

/// Get the date and time.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// Such as Asia/Tokyo. Default: the user's.
    timezone: Option<String>,
}

impl ToolArgs for Args {
    const SPEC: Spec = Spec::new("get_current_time", "self", Effect::Read);
}

pub struct GetCurrentTime;

impl Tool for GetCurrentTime {
    type Args = Args;

    async fn call(&self, call: &Call, Args { timezone }: Args) -> Result<Output, ToolError> {
        let zone = match timezone {
            Some(name) => TimeZone::get(&name).map_err(|_| {
                ToolError::for_model(format!("{name:?} is not a time zone. Use a name such as Asia/Tokyo."))
            })?,
            None => call.agent().timezone().clone(),
        };
        let (name, now) =
            (zone.iana_name().unwrap_or("local time").to_owned(), Timestamp::now().to_zoned_datetime(zone));
        let time = now.strftime("%Y-%m-%dT%H:%M:%S%:z").to_string();
        Ok(Output::new(
            format!("{}, {time} ({name})", now.strftime("%A")),
            json!({"time": time, "timezone": name}),
        ))
    }
}
