//! `clawhub_install`: finds a release, asks the owner about exactly that one, and stores it. Nothing in it runs.

mod hub;
mod release;

use longarm_agent::{Ask, Call, Directive, Output, Tool, ToolError};
use longarm_toolspec::{Effect, Spec, ToolArgs, skills::is_name};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use self::{hub::Hub, release::Release};
use super::{Skill, Skills, blocking, library::name_taken};

/// Install a skill from the ClawHub registry. The owner is asked first.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// Its slug, or OWNER/SLUG.
    slug: String,
    /// Default: the latest.
    version: Option<String>,
    /// Replace an installed one, and accept one that is flagged as suspicious or has no checksums.
    #[serde(default)]
    force: bool,
    /// Install it for this project only.
    project: Option<String>,
}

impl ToolArgs for Args {
    const SPEC: Spec = Spec::new("clawhub_install", "skills", Effect::Keyed);
}

pub struct Install(pub Skills);

impl Tool for Install {
    type Args = Args;

    async fn call(&self, call: &Call, args: Args) -> Result<Output, ToolError> {
        let (skills, project) = (&self.0, args.project.as_deref().filter(|name| !name.is_empty()));
        let refusal = |why: String| ToolError::ForModel(format!("{:?} was not installed: {why}", args.slug));
        let hub = Hub::new(&skills.config);
        let saved = match call.progress() {
            Some(saved) => saved,
            None => {
                let (owner, slug) = split(&args.slug).map_err(refusal)?;
                self.check_room(call, &slug, project, args.force).await?;
                let version =
                    args.version.as_deref().map(str::trim).filter(|it| !matches!(*it, "" | "latest"));
                let release = hub.find(owner, &slug, version, args.force).await.map_err(refusal)?;
                call.save(&json!(release).to_string(), &[]).await?
            }
        };
        let release: Release = longarm_store::decode("a call's progress", &saved)?;
        if !call.is_approved() {
            return Err(ToolError::NeedsApproval(Ask {
                reason: release.question(project),
                ..Ask::default()
            }));
        }

        let zip = hub.download(&release).await.map_err(refusal)?;
        let (config, pinned) = (skills.config.clone(), release.clone());
        let (package, left_out) = blocking(move || pinned.open(&zip, &config)).await.map_err(refusal)?;
        let (front, files) = (package.front().map_err(refusal)?, package.files.len());
        // It goes by its slug, so that it cannot take the place of a skill that the owner was not asked about.
        let skill = Skill::stored(release.slug.clone(), project, front, format!("clawhub:{release}"));
        let Skill { name, front, .. } = skills.keep(skill, package, args.force).await?;

        let verified = release.is_verifiable();
        let checked = if verified { "checksums verified" } else { "not verified" };
        let mut text = format!(
            "Installed {release} as the skill {name:?} (files: {files}, {checked}). Nothing was run."
        );
        text.extend(left_out.map(|paths| format!("\nLeft out, for want of a checksum: {paths}")));
        text.extend(front.warnings.iter().map(|warning| format!("\nWarning: {warning}")));
        let data = json!({"name": name, "version": release.version, "files": files, "verified": verified});
        Ok(Output { directive: Some(Directive::Rebrief), ..Output::new(text, data) })
    }
}

impl Install {
    /// Refuses what could not be stored, before anyone is asked about it.
    async fn check_room(
        &self,
        call: &Call,
        name: &str,
        project: Option<&str>,
        force: bool,
    ) -> Result<(), ToolError> {
        if let Some(project) = project {
            let known = match call.scope.conversation {
                Some(_) => call.scope.persona.projects.iter().any(|it| it == project),
                None => call
                    .agent()
                    .definitions()
                    .await
                    .map_err(ToolError::for_model)?
                    .projects
                    .contains_key(project),
            };
            if !known {
                return Err(ToolError::for_model(format!("there is no project {project:?} here")));
            }
        }
        let stored = self.0.executors.store.skills().await?;
        let taken = stored.iter().any(|it| it.name == name && it.project == project.unwrap_or_default());
        if taken && !force { Err(name_taken(name).into()) } else { Ok(()) }
    }
}

/// The owner and the slug in `slug`, `owner/slug` or `@owner/slug`.
fn split(given: &str) -> Result<(Option<&str>, String), String> {
    let given = given.trim().trim_start_matches('@');
    let (owner, slug) = given.split_once('/').map_or((None, given), |(owner, slug)| (Some(owner), slug));
    match is_name(slug) && owner.is_none_or(is_name) {
        true => Ok((owner, slug.to_lowercase())),
        false => Err("give a slug such as `weather`, or `OWNER/weather`".into()),
    }
}
