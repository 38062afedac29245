//! Whether the owner's settings allow a call to the browser or the desktop.

use std::{path::PathBuf, sync::Arc};

use futures_util::{FutureExt, future::BoxFuture};
use longarm_http::{Guard, Url};
use longarm_page::page_url;
use longarm_proto::{CallResult, NeedsApproval, RunRequest};
use longarm_toolspec::{Effect, Spec, ToolArgs, screens::*};

use super::{Dispatched, Dispatcher, Plan, context, web::refused};
use crate::{
    browser,
    calls::Work,
    desktop::{self, Visit, keys},
    environment::find_program,
    platform::HAS_SCREENS,
    policy::{Mode, Place, Verdict},
    sandbox::Isolation,
    sessions::Holder,
};

const MAX_TEXT_BYTES: usize = 100_000;
/// The most that can be pressed before a display counts as not answering.
const MAX_CHARACTERS: usize = 2000;
const MAX_CHORDS: usize = 100;

/// The error is a refusal, or a question.
type Planned<T> = Result<T, Box<Dispatched>>;

impl Dispatcher {
    /// The program that a tool of these families needs and does not find. Blocks.
    pub(super) fn screen_lacks(&self, spec: &Spec) -> Option<&'static str> {
        let (tools, path) = (&self.config.tools, self.environment.path());
        let is_virtual = spec.family == DESKTOP && tools.remote_session.real_display.is_none();
        if is_virtual && find_program(path, "Xvfb").is_none() {
            return Some("Xvfb");
        }
        let browses = spec.family == BROWSER || spec.name == DesktopOpenUrl::SPEC.name;
        (browses && tools.browser.find(path).is_none()).then_some("chromium")
    }

    /// Blocks.
    pub(super) fn plan_screen(self: &Arc<Self>, spec: &Spec, request: &RunRequest) -> Plan {
        match self.screen_task(spec, request).map_err(|early| *early) {
            Ok(task) if spec.effect == Effect::Read => Plan::Read(task),
            Ok(task) => Plan::Work(Work::Task(task)),
            Err(Dispatched::Read(refusal)) if spec.effect != Effect::Read => {
                Plan::Work(Work::Refusal(refusal))
            }
            Err(early) => Plan::Done(early),
        }
    }

    fn screen_task(
        self: &Arc<Self>,
        spec: &Spec,
        request: &RunRequest,
    ) -> Planned<BoxFuture<'static, CallResult>> {
        self.check_enabled(spec).map_err(refused)?;
        if !HAS_SCREENS {
            return Err(refused(format!("{} needs an executor on Linux.", spec.name)));
        }
        if self.config.isolation == Isolation::Container {
            return Err(refused(format!(
                "{} does not work with this executor's `isolation: container`.",
                spec.name
            )));
        }
        if let Some(program) = self.screen_lacks(spec) {
            return Err(lacking(program));
        }
        if request.arguments_json.len() > MAX_TEXT_BYTES {
            return Err(refused(format!("The arguments have more than {MAX_TEXT_BYTES} bytes.")));
        }
        let (this, context) = (Arc::clone(self), context(request));
        let holder = Holder { user: context.user.clone(), conversation: context.conversation.clone() };
        if spec.family == BROWSER {
            let order = self.browser_order(request, holder)?;
            return Ok(async move { this.browser.call(order).await }.boxed());
        }
        let action = self.desktop_action(request, &holder)?;
        let workspace = self.open_workspace(context).map_err(refused)?.root().to_owned();
        let order = desktop::Order { action, holder, workspace, env: self.variables(context) };
        Ok(async move { this.desktop.call(order).await }.boxed())
    }

    fn browser_order(&self, request: &RunRequest, holder: Holder) -> Planned<browser::Order> {
        use browser::Action;
        let action = if let Some(BrowserNavigate { url, part }) = parse(request)? {
            Action::Navigate { url: web_url(&url)?, part }
        } else if let Some(BrowserScreenshot { url, .. }) = parse(request)? {
            Action::Screenshot(url.filter(|url| !url.trim().is_empty()).map(|url| web_url(&url)).transpose()?)
        } else if let Some(click) = parse(request)? {
            Action::Click(click)
        } else {
            Action::Type(parse(request)?.ok_or_else(|| unknown(request))?)
        };
        let guard = match &action {
            Action::Navigate { url, .. } | Action::Screenshot(Some(url)) => {
                self.permit_browsing(request, url.as_str())?
            }
            // It opens no context, so its guard is never used.
            Action::Screenshot(None) => self.config.tools.web.guard(false),
            Action::Click(_) | Action::Type(_) => {
                self.check_writable()?;
                self.permit_browsing(request, "")?
            }
        };
        Ok(browser::Order { action, holder, guard, program: self.browser_program()? })
    }

    fn desktop_action(&self, request: &RunRequest, holder: &Holder) -> Planned<desktop::Action> {
        use desktop::Action;
        let within = |chords: Result<Vec<keys::Chord>, String>, most| match chords.map_err(refused)? {
            chords if chords.len() > most => Err(refused(format!("One call presses at most {most} keys."))),
            chords => Ok(chords),
        };
        let (action, text) = if let Some(DesktopType { text }) = parse(request)? {
            (Action::Type(within(keys::of_text(&text), MAX_CHARACTERS)?), text)
        } else if let Some(DesktopKeypress { keys: names }) = parse(request)? {
            (Action::Press(within(keys::of_names(&names), MAX_CHORDS)?), String::new())
        } else if let Some(click) = parse(request)? {
            (Action::Click(click), String::new())
        } else if let Some(DesktopOpenUrl { url }) = parse(request)? {
            let (url, patience) = (web_url(&url)?, self.config.tools.browser.patience());
            let guard = self.permit_browsing(request, url.as_str())?;
            return Ok(Action::OpenUrl(Visit { url, guard, program: self.browser_program()?, patience }));
        } else {
            let plain = [
                (DesktopStatus::SPEC, Action::Status),
                (DesktopView::SPEC, Action::View),
                (DesktopStop::SPEC, Action::Stop),
            ];
            let found = plain.into_iter().find(|(spec, _)| spec.name == request.tool);
            return found.map(|(_, action)| action).ok_or_else(|| unknown(request));
        };
        self.check_writable()?;
        let has_others =
            || tokio::runtime::Handle::current().block_on(self.desktop.has_other_programs(holder));
        if self.config.tools.remote_session.judge_input && has_others() {
            self.permit_input(request, &text)?;
        }
        Ok(action)
    }

    /// A window may be a terminal, and policy cannot know what keys or a click would make it run.
    fn permit_input(&self, request: &RunRequest, text: &str) -> Planned<()> {
        const WHY: &str =
            "input to the desktop's programs could run any command (`tools.remote_session.judge_input`)";
        let (shell, folder) = (&self.config.shell, self.folders.default_folder());
        let place = Place { workspace: folder, directory: folder, scratch: self.sandbox.open_to_writes() };
        let reason = match self.policy.denying(&request.also_deny).denial(text, &place) {
            Some(Verdict::Deny { reason }) => reason,
            _ if !self.config.tools.shell.enabled => format!("{WHY}, and `tools.shell.enabled` is false"),
            _ if shell.mode == Mode::FullAccess || shell.approvals && request.approved => return Ok(()),
            _ if !shell.approvals => {
                format!("{WHY}, and this executor takes no approvals (`shell.approvals`)")
            }
            _ => {
                return Err(Dispatched::NeedsApproval(NeedsApproval {
                    reason: WHY.into(),
                    ..NeedsApproval::default()
                })
                .into());
            }
        };
        Err(refused(format!("Denied by the executor's policy, so nothing was pressed: {reason}")))
    }

    fn permit_browsing(&self, request: &RunRequest, url: &str) -> Planned<Guard> {
        if !self.config.sandbox.network {
            return Err(refused(
                "The browser runs in the sandbox, which has no network (`sandbox.network`).".into(),
            ));
        }
        self.permit(request, url)
    }

    fn check_writable(&self) -> Planned<()> {
        match self.config.read_only {
            true => Err(refused("Nothing was pressed: this executor is `read_only`.".into())),
            false => Ok(()),
        }
    }

    fn browser_program(&self) -> Planned<PathBuf> {
        self.config.tools.browser.find(self.environment.path()).ok_or_else(|| lacking("chromium"))
    }
}

/// `None` for a call to another tool.
fn parse<A: ToolArgs>(request: &RunRequest) -> Planned<Option<A>> {
    let parsed = (request.tool == A::SPEC.name).then(|| serde_json::from_str(&request.arguments_json));
    parsed.transpose().map_err(|error| refused(format!("The arguments cannot be read: {error}")))
}

fn web_url(text: &str) -> Planned<Url> {
    page_url(text).map_err(|error| refused(error.to_string()))
}

fn lacking(program: &str) -> Box<Dispatched> {
    let or = if program == "chromium" { ", or name another in `tools.browser.program`" } else { "" };
    refused(format!("This executor lacks {program}. Its owner can install it{or}."))
}

fn unknown(request: &RunRequest) -> Box<Dispatched> {
    refused(format!("This executor has no tool {:?}. It may need an upgrade.", request.tool))
}
