//! DeerFlow's `tools` and `tool_groups`. Its own tools are built in here, and any other is a Python object.

use std::{collections::BTreeMap, path::Path};

use longarm_tools::CustomDef;
use serde_json::json;

use super::names::is_built_in;
use crate::{
    document::Key,
    reader::Reader,
    values::{self, Block, plain_name},
    variables::literal,
};

const OWN_MODULES: [&str; 6] = [
    "src.community.",
    "src.sandbox.",
    "src.tools.builtins",
    "deerflow.community.",
    "deerflow.sandbox.",
    "deerflow.tools.",
];
/// Parts of its modules' names, each with longarm's provider and whether that searches and fetches.
const SERVICES: [(&str, &str, bool, bool); 7] = [
    ("tavily", "tavily", true, true),
    ("firecrawl", "firecrawl", true, true),
    ("jina", "jina", false, true),
    ("brave", "brave", true, false),
    ("searxng", "searxng", true, false),
    ("ddg", "duckduckgo", true, false),
    ("duckduckgo", "duckduckgo", true, false),
];

/// Whether longarm has a group of this name without being told.
pub(super) fn is_ready(group: &str) -> bool {
    matches!(group, "sandbox" | "research" | "media")
}

pub(super) fn read(reader: &mut Reader<'_>, root: &Key<'_>, project: &Path) {
    let mut groups = BTreeMap::<String, Block>::new();
    for item in root.get("tool_groups").items() {
        let name = if item.value.is_string() { item.clone() } else { item.get("name") };
        let Some(text) = name.text() else { continue };
        let group = groups.entry(plain_name(&text)).or_default();
        group.cite(&name).take("description", &item.get("description"), values::prose);
    }
    for item in root.get("tools").items() {
        let Some(object) = item.get("use").text() else {
            item.leave("it has no `use`");
            continue;
        };
        let (module, variable) = object.split_once(':').unwrap_or((&object, ""));
        let (name, group) = (item.get("name").text(), item.get("group").text().map(|it| plain_name(&it)));
        if !OWN_MODULES.iter().any(|start| module.starts_with(start)) {
            custom(reader, &item, &object, &plain_name(name.as_deref().unwrap_or(variable)), group, project);
        } else if let Some(tool) = own(reader, &item, module, variable.trim_end_matches("_tool"), name)
            && let Some(group) = group
        {
            let group = groups.entry(group).or_default().cite(&item.get("group"));
            let tools = group.fields.entry("tools").or_insert(json!([])).as_array_mut();
            tools
                .into_iter()
                .filter(|tools| !tools.contains(&json!(tool)))
                .for_each(|it| it.push(json!(tool)));
        }
    }
    for (name, group) in groups {
        let is_ready = is_ready(&name);
        if is_ready && !group.has("tools") {
            reader
                .plan
                .built_in
                .extend(group.from.into_iter().map(|from| (from, format!("the group {name}"))));
        } else if let Some(setting) = reader.set_block(&["groups", &name], group).filter(|_| is_ready) {
            setting.warn(format!("DeerFlow's group `{name}` takes the place of longarm's ready one."));
        }
    }
}

/// The name that longarm knows one of DeerFlow's own tools by.
pub(super) fn our_name(name: &str) -> Option<&str> {
    match name {
        "glob" | "grep" => Some("search_files"),
        "list_dir" => Some("ls"),
        _ => Some(name).filter(|name| is_built_in(name)),
    }
}

/// Returns the tool's name here.
fn own(
    reader: &mut Reader<'_>,
    item: &Key<'_>,
    module: &str,
    variable: &str,
    name: Option<String>,
) -> Option<String> {
    let Some(tool) = our_name(variable).or_else(|| our_name(name.as_deref()?)).map(str::to_owned) else {
        item.leave("longarm has no such tool");
        return None;
    };
    let class = item.get("use");
    match tool.as_str() {
        "web_search" | "web_fetch" => service(reader, item, module, tool == "web_search"),
        _ if tool.starts_with("browser_") => reader.switch_to("browser", true, &class),
        _ => reader.built_in(&class, &tool),
    }
    if name.is_some_and(|name| our_name(&name).is_some()) {
        reader.built_in(&item.get("name"), &tool);
    }
    item.get("name").explain("a built-in tool cannot be renamed");
    item.get("max_results").leave("it is an argument of each call here");
    Some(tool)
}

fn service(reader: &mut Reader<'_>, item: &Key<'_>, module: &str, is_search: bool) {
    let fits = |(part, _, searches, fetches): &&(&str, &str, bool, bool)| {
        module.contains(part) && if is_search { *searches } else { *fetches }
    };
    let Some((_, provider, ..)) = SERVICES.iter().find(fits) else {
        return item.leave("longarm does not have this provider, and uses its usual one");
    };
    let order = if is_search { "search" } else { "fetch" };
    reader.put(&["tools", "web", order], json!([provider]), vec![item.get("use").origin()]);
    let mut block = Block::default();
    if *provider == "duckduckgo" {
        block.take("region", &item.get("region"), values::prose);
    } else {
        block.take("base_url", &item.get("base_url"), values::text);
    }
    if !matches!(*provider, "duckduckgo" | "searxng") {
        block.take("api_key", &item.get("api_key"), values::secret);
    }
    if *provider == "brave" && !block.has("api_key") {
        block.cite(&item.get("use")).put("api_key", "${BRAVE_SEARCH_API_KEY:-}");
    }
    if !block.fields.is_empty() {
        reader.set_block(&["tools", "web", provider], block);
    }
    reader.set("tools.web.timeout", &item.get("timeout"), values::count);
}

fn custom(
    reader: &mut Reader<'_>,
    item: &Key<'_>,
    object: &str,
    name: &str,
    group: Option<String>,
    project: &Path,
) {
    if let Err(why) = (CustomDef { python_object: Some(object.into()), ..CustomDef::default() }).check() {
        return item.leave(why);
    }
    let mut block = Block::default();
    block.cite(&item.get("use")).put("use", object);
    if item.get("name").text().is_some() {
        block.cite(&item.get("name"));
    }
    if let Some(group) = group {
        block.cite(&item.get("group")).put("group", group);
    }
    block.take("description", &item.get("description"), values::prose);
    let (bases, package) = ([project.to_owned(), project.join("backend")], object.split(['.', ':']).next());
    let package = package.unwrap_or_default();
    let holds_it = |base: &&std::path::PathBuf| {
        base.join(package).is_dir() || base.join(format!("{package}.py")).is_file()
    };
    if let Some(base) = bases.iter().find(holds_it) {
        block.put("python_path", json!([literal(&base.to_string_lossy())]));
    }
    if let Some(python) =
        bases.iter().map(|base| base.join(".venv/bin/python")).find(|python| python.is_file())
    {
        block.put("python", literal(&python.to_string_lossy()));
    }
    item.leave("a Python tool gets only the arguments of each call here");
    let name = custom_name(name);
    if let Some(setting) = reader.set_block(&["custom_tools", &name], block) {
        setting.warn(format!(
            "The tool {name} runs {object} on an executor, under its policy. `longarm doctor` says whether it \
             can be imported there."
        ));
    }
}

pub(super) fn custom_name(name: &str) -> String {
    if is_built_in(name) { format!("custom_{name}") } else { name.into() }
}
