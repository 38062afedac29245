//! The `todo` family: a conversation's list of steps, whose open items are also in the prompt.

use futures_util::future::BoxFuture;
use longarm_agent::{Briefer, Call, Output, Registry, Scope, Section, Tool, ToolError};
use longarm_store::{Store, StoreError, Todo, TodoList};
use longarm_toolspec::{Effect, Spec, ToolArgs};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

const MAX_ITEMS: u32 = 200;
const MAX_TEXT_BYTES: usize = 2000;

pub(crate) fn register(registry: &mut Registry, store: &Store) {
    registry.add(Add(store.clone()));
    registry.add(List(store.clone()));
    registry.add(Complete(store.clone()));
    registry.add(Remove(store.clone()));
    registry.add_briefer(List(store.clone()));
}

/// Add a step to this conversation's to-do list.
#[derive(Deserialize, JsonSchema)]
struct AddArgs {
    text: String,
}

impl ToolArgs for AddArgs {
    const SPEC: Spec = Spec::new("todo_add", "todo", Effect::Keyed);
}

struct Add(Store);

impl Tool for Add {
    type Args = AddArgs;

    async fn call(&self, call: &Call, AddArgs { text }: AddArgs) -> Result<Output, ToolError> {
        if text.trim().is_empty() || text.len() > MAX_TEXT_BYTES {
            return Err(ToolError::for_model(format!("an item has from 1 to {MAX_TEXT_BYTES} bytes")));
        }
        let added = self.0.add_todo(list(&call.scope), call.id, text.trim(), MAX_ITEMS).await?;
        let full = || {
            ToolError::for_model(format!("the list has its limit of {MAX_ITEMS} items. Remove some first."))
        };
        Ok(shown("Added", &added.ok_or_else(full)?))
    }
}

/// Show the to-do list.
#[derive(Deserialize, JsonSchema)]
struct ListArgs {
    #[serde(default)]
    include_done: bool,
}

impl ToolArgs for ListArgs {
    const SPEC: Spec = Spec::new("todo_list", "todo", Effect::Read);
}

struct List(Store);

impl Tool for List {
    type Args = ListArgs;

    async fn call(&self, call: &Call, ListArgs { include_done }: ListArgs) -> Result<Output, ToolError> {
        let mut items = self.0.todos(list(&call.scope)).await?;
        items.retain(|item| include_done || !item.done);
        let text = if items.is_empty() { "Nothing is left to do.".into() } else { lines(&items) };
        Ok(Output::new(text, json!({"items": items.iter().map(data).collect::<Vec<_>>()})))
    }
}

impl Briefer for List {
    fn brief<'a>(&'a self, scope: &'a Scope) -> BoxFuture<'a, Result<Vec<Section>, StoreError>> {
        Box::pin(async move {
            let mut items = self.0.todos(list(scope)).await?;
            items.retain(|item| !item.done);
            Ok(vec![Section::new("To do", lines(&items))])
        })
    }
}

/// Mark a to-do as done.
#[derive(Deserialize, JsonSchema)]
struct CompleteArgs {
    item_id: i32,
}

impl ToolArgs for CompleteArgs {
    const SPEC: Spec = Spec::new("todo_complete", "todo", Effect::Keyed);
}

struct Complete(Store);

impl Tool for Complete {
    type Args = CompleteArgs;

    async fn call(&self, call: &Call, CompleteArgs { item_id }: CompleteArgs) -> Result<Output, ToolError> {
        Ok(shown(
            "Completed",
            &self.0.complete_todo(list(&call.scope), item_id).await?.ok_or_else(|| missing(item_id))?,
        ))
    }
}

/// Take a to-do off the list.
#[derive(Deserialize, JsonSchema)]
struct RemoveArgs {
    item_id: i32,
}

impl ToolArgs for RemoveArgs {
    const SPEC: Spec = Spec::new("todo_remove", "todo", Effect::Keyed);
}

struct Remove(Store);

impl Tool for Remove {
    type Args = RemoveArgs;

    async fn call(&self, call: &Call, RemoveArgs { item_id }: RemoveArgs) -> Result<Output, ToolError> {
        let removed = self.0.remove_todo(list(&call.scope), call.id, item_id).await?;
        Ok(shown("Removed", &removed.ok_or_else(|| missing(item_id))?))
    }
}

fn list(scope: &Scope) -> TodoList<'_> {
    TodoList { user: &scope.user.name, conversation: scope.conversation }
}

fn missing(id: i32) -> ToolError {
    ToolError::for_model(format!("there is no item {id}. todo_list shows the ids."))
}

fn shown(verb: &str, item: &Todo) -> Output {
    Output::new(format!("{verb} item {}: {}", item.number, item.text), data(item))
}

fn data(item: &Todo) -> Value {
    json!({"item_id": item.number, "text": item.text, "done": item.done})
}

fn lines(items: &[Todo]) -> String {
    let line =
        |item: &Todo| format!("{}. [{}] {}", item.number, if item.done { 'x' } else { ' ' }, item.text);
    items.iter().map(line).collect::<Vec<_>>().join("\n")
}
