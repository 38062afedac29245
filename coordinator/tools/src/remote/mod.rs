//! The tools that run on executors. One handler serves them all, since only their arguments differ.

mod output;
mod plan;
mod run;
mod screenshots;

use futures_util::future::{BoxFuture, OptionFuture, join_all};
use longarm_agent::{Call, Handler, Output, Registry, ToolError};
use longarm_fleet::FleetError;
use longarm_store::CallId;
use longarm_toolspec::{ArgumentError, Arguments, Descriptor, screens};
use serde_json::{Value, json};

pub(crate) use self::output::result;
use self::{plan::Plan, run::Run};
use crate::{Executors, Secrets, Skills};

const MAX_TARGET_BYTES: usize = 1024;
/// How long a stop waits for an executor before it is left for later.
const STOP_WAIT: std::time::Duration = std::time::Duration::from_secs(2);

pub(crate) struct Remote {
    descriptor: &'static Descriptor,
    /// With `executor` and `all`, which the executor never sees.
    schema: Value,
    executors: Executors,
    secrets: Secrets,
    skills: Skills,
}

pub(crate) fn register(
    registry: &mut Registry,
    descriptor: &'static Descriptor,
    executors: &Executors,
    secrets: &Secrets,
    skills: &Skills,
) {
    let handler = handler(descriptor, executors, secrets, skills);
    registry.add_handler(descriptor.spec, descriptor.describe().0, handler.schema.clone(), handler);
}

pub(crate) fn handler(
    descriptor: &'static Descriptor,
    executors: &Executors,
    secrets: &Secrets,
    skills: &Skills,
) -> Remote {
    let (_, mut schema) = descriptor.describe();
    schema["properties"]["executor"] =
        json!({"type": "string", "description": "Omit, unless the user names a machine or label."});
    schema["properties"]["all"] = json!({"type": "boolean", "description": "Run on every match."});
    Remote {
        descriptor,
        schema,
        executors: executors.clone(),
        secrets: secrets.clone(),
        skills: skills.clone(),
    }
}

impl Remote {
    /// Applies `tools.shell.timeout`, and returns it if it is what limits this call.
    fn cap_timeout(&self, call: &Call, arguments: &mut Arguments) -> Option<u32> {
        self.schema["properties"].get("timeout")?;
        let cap = call.limits("shell").filter_map(|shell| shell.timeout).min()?.get();
        let within = |seconds: f64| seconds > 0.0 && seconds <= cap.into();
        if arguments.get("timeout").and_then(Value::as_f64).is_some_and(within) {
            return None;
        }
        arguments.insert("timeout".into(), cap.into());
        Some(cap)
    }
}

impl Handler for Remote {
    /// A small model fills in every argument that it is shown, and makes up an executor's name.
    fn undeclared(&self) -> &[&str] {
        &["executor", "all"]
    }

    fn accept(&self, called_as: &str, given: Arguments) -> Result<Arguments, ArgumentError> {
        let mut arguments = self.descriptor.fit(called_as, &self.schema, given)?;
        let (target, all) = (arguments.shift_remove("executor"), arguments.shift_remove("all"));
        self.descriptor.check(&arguments)?;
        match target {
            Some(Value::String(target)) if target.trim().is_empty() => {}
            Some(Value::String(target))
                if target.len() <= MAX_TARGET_BYTES && !target.contains(char::is_control) =>
            {
                arguments.insert("executor".into(), target.into());
            }
            Some(_) => {
                let wanted = format!(
                    "executor must be a name or a label selector, of at most {MAX_TARGET_BYTES} bytes"
                );
                return Err(ArgumentError::Invalid(wanted));
            }
            None => {}
        }
        match all {
            Some(Value::Bool(true)) => drop(arguments.insert("all".into(), true.into())),
            Some(Value::Bool(false)) | None => {}
            Some(_) => return Err(ArgumentError::Invalid("all must be true or false".into())),
        }
        Ok(arguments)
    }

    fn call<'a>(
        &'a self,
        call: &'a Call,
        mut arguments: Arguments,
    ) -> BoxFuture<'a, Result<Output, ToolError>> {
        Box::pin(async move {
            let target =
                arguments.shift_remove("executor").and_then(|target| target.as_str().map(str::to_owned));
            let all = arguments.shift_remove("all").is_some();
            let capped = self.cap_timeout(call, &mut arguments);
            let own = &call.scope.settings.executor;
            let abroad = own.is_some() && target.is_some() && target != *own;
            let secrets = self.secrets.named_in(&arguments, call).await?;
            let (spec, executors) = (self.descriptor.spec, &self.executors);
            let cargo = self.skills.cargo(call, spec.name, &mut arguments).await?;
            let run =
                Run { call, spec, executors, arguments: &arguments, secrets, mask: None, abroad, cargo };
            // The secrets to mask are read while the binding commits.
            let mask = OptionFuture::from(call.is_for_a_model().then(|| self.secrets.mask()));
            let (bound, mask) = tokio::join!(run.bind(target, all), mask);
            let mask = mask.transpose()?;
            let mut output = Run { mask: mask.as_ref(), ..run }.finish(bound?).await?;
            if let Some(seconds) = capped.filter(|_| output.data["timed_out"] == true) {
                output.text.push_str(&format!("\n[`tools.shell.timeout` allows at most {seconds} s]"));
            }
            if screens::includes(&spec)
                && !output.images.is_empty()
                && arguments.get("quiet") != Some(&true.into())
            {
                screenshots::send(&executors.store, call, &mut output).await?;
            }
            Ok(output)
        })
    }

    fn stop<'a>(&'a self, call: CallId, progress: &'a str) -> BoxFuture<'a, Result<(), ToolError>> {
        Box::pin(async move {
            let (plan, id) = (Plan::decode(progress)?, call.to_string());
            let cancels =
                plan.bindings().map(|binding| self.executors.fleet().cancel(binding, &id, STOP_WAIT));
            for (binding, cancelled) in plan.bindings().zip(join_all(cancels).await) {
                // One that is revoked or forgotten will not come back to be told.
                if !matches!(cancelled, Ok(()) | Err(FleetError::Unknown { .. } | FleetError::Revoked { .. }))
                {
                    let why = format!("executor {:?} is offline", binding.executor);
                    return Err(ToolError::Later { executor: Some(binding.executor.clone()), why });
                }
            }
            Ok(())
        })
    }

    fn release(&self, call: CallId, progress: &str) {
        for binding in Plan::decode(progress).iter().flat_map(Plan::bindings) {
            self.executors.fleet().acknowledge(&binding.executor, &call.to_string());
        }
    }
}
