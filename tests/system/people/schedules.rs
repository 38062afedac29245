//! An automation is its maker's alone, and runs with no more than they may do.

use longarm_tests::prelude::*;

use super::{add_user, assert_says, set_user, status, text};
use crate::schedules::runs;

#[tokio::test]
async fn nobody_else_sees_an_automation_and_it_loses_what_its_maker_loses() -> Result<()> {
    let world = World::new()?;
    let owner = world.coordinator().no_local_executor().start().await?;
    let executor = world.executor("home").join(&owner).await?;
    let member = add_user(&owner, "member", json!({"role": "member", "executors": ["home"]})).await?;
    let arguments =
        json!({"name": "job", "description": "", "schedule": "manual", "command": "echo x >> runs"});
    let job = member.tool("create_automation", arguments).await?["data"].clone();
    let (id, this) = (text(&job["id"]), json!({"automation_id": job["id"]}));

    assert_eq!(owner.get("/v1/automations?include_inactive=true").await?["automations"], json!([]));
    assert_eq!(status(&owner, Method::GET, &format!("/v1/automations/{id}/runs"), json!({})).await?, 404);
    assert_eq!(status(&owner, Method::POST, &format!("/v1/automations/{id}/webhook"), json!({})).await?, 404);
    for tool in ["run_automation_now", "delete_automation"] {
        assert_says(&owner.tool(tool, this.clone()).await?["text"], "you have no automation");
    }
    let theirs = owner.conversation(json!({})).await?;
    let edit = json!({"automation_id": id, "field": "deliver_to", "value": theirs});
    assert_says(&member.tool("edit_automation", edit).await?["text"], "cannot deliver");

    member.tool("run_automation_now", this.clone()).await?;
    assert_eq!(runs(&member, &job, |_| true).await?[0]["status"], "done");
    set_user(&owner, "member", json!({"role": "member", "executors": []})).await?;
    member.tool("run_automation_now", this).await?;
    assert_eq!(runs(&member, &job, |runs| runs.len() == 2).await?[1]["status"], "failed");
    assert_eq!(std::fs::read_to_string(executor.workspace().join("runs"))?, "x\n");
    assert_eq!(crate::schedules::said(&member, text(&job["deliver_to"])).await?.len(), 1);
    world.finish()
}
