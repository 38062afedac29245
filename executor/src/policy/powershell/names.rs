//! What PowerShell's commands are called, and the default lists. Names have no letter case, so all are lower.

use super::paths;
use crate::policy::lists::Rule;

/// Left out are the cmdlets that can call a method by its name, such as `ForEach-Object Delete`.
pub const DEFAULT_ALLOW: &str = "\
    Get-ChildItem Get-Content Get-Item Get-Location Get-Date Get-Command Get-FileHash Test-Path Resolve-Path \
    Split-Path Join-Path Set-Location Select-String Select-Object Where-Object Sort-Object Group-Object \
    Measure-Object Compare-Object Format-List Format-Table Out-String Out-Null ConvertFrom-Json ConvertTo-Json \
    Write-Output Write-Host Start-Sleep New-Item Copy-Item Move-Item Rename-Item Remove-Item Set-Content \
    Add-Content Out-File Tee-Object findstr where.exe rg git node npm npx pnpm yarn python python3 py pip pip3 \
    curl jq tar cargo rustc go make uv pytest .venv/Scripts/* venv/Scripts/* node_modules/.bin/*";

/// The built-in denials that depend on a path are in `dangers`.
pub const DEFAULT_DENY: &[&str] = &[
    "shutdown",
    "Stop-Computer",
    "Restart-Computer",
    "Format-Volume",
    "Clear-Disk",
    "Initialize-Disk",
    "Remove-Partition",
    "diskpart",
    "bcdedit",
    "vssadmin delete",
];

/// Each cmdlet with its other names. `sc` is left out, since it is a program in PowerShell 7.
const ALIASES: &[&str] = &[
    "add-content ac",
    "compare-object compare diff",
    "copy-item copy cp cpi",
    "foreach-object %",
    "format-list fl",
    "format-table ft",
    "get-childitem dir gci ls",
    "get-command gcm",
    "get-content cat gc type",
    "get-item gi",
    "get-location gl pwd",
    "get-process gps ps",
    "group-object group",
    "invoke-command icm",
    "invoke-expression iex",
    "invoke-item ii",
    "invoke-restmethod irm",
    "invoke-webrequest iwr",
    "measure-object measure",
    "move-item mi move mv",
    "new-item md mkdir ni",
    "pop-location popd",
    "push-location pushd",
    "remove-item del erase rd ri rm rmdir",
    "rename-item ren rni",
    "resolve-path rvpa",
    "select-object select",
    "select-string sls",
    "set-location cd chdir sl",
    "sort-object sort",
    "start-process saps start",
    "start-sleep sleep",
    "stop-process kill spps",
    "tee-object tee",
    "where-object where",
    "write-output echo write",
];

/// At the start of a statement these are grammar, and most are followed by another command.
const KEYWORDS: &str = "begin break catch class clean configuration continue data define do dynamicparam else \
    elseif end enum exit filter finally for foreach from function if in inlinescript param parallel process \
    return sequence switch throw trap try until using var while workflow";

const ENDINGS: &[&str] = &[".exe", ".com", ".cmd", ".bat", ".ps1"];

/// Programs that are never a batch file, whose arguments `cmd` would read again.
const NEVER_BATCH: &str = "cargo curl findstr git go jq node py python python3 rg rustc tar uv where";

pub fn is_keyword(word: &str) -> bool {
    KEYWORDS.split(' ').any(|keyword| keyword.eq_ignore_ascii_case(word))
}

/// One spelling for all that name a command: in lower case, with `/`, and with no ending or alias.
pub fn usual(program: &str) -> String {
    let program = program.to_lowercase().replace('\\', "/");
    if let Some(stem) = ENDINGS.iter().find_map(|ending| program.strip_suffix(ending)) {
        return stem.to_owned();
    }
    let names = ALIASES.iter().find(|names| names.split(' ').any(|name| name == program));
    names.and_then(|names| names.split(' ').next()).map_or(program, Into::into)
}

/// Whether a usual name is that of a cmdlet, as far as its looks tell.
pub fn is_cmdlet(name: &str) -> bool {
    const VERBS: &str = "add clear compare convertfrom convertto copy export foreach format get group import \
        initialize install invoke join measure move new out pop push register remove rename resolve restart \
        select set sort split start stop tee test uninstall where write";
    name.split_once('-').is_some_and(|(verb, _)| VERBS.split(' ').any(|known| known == verb))
}

pub fn may_be_batch_file(program: &str) -> bool {
    let (program, name) = (program.to_lowercase(), usual(program));
    let is_known = is_cmdlet(&name) || NEVER_BATCH.split(' ').any(|known| known == name);
    [".cmd", ".bat"].iter().any(|ending| program.ends_with(ending)) || !is_known && !program.ends_with(".exe")
}

/// An entry of the owner's lists, spelled as commands are before they are compared with it.
pub fn rule(text: &str) -> Option<Rule> {
    let mut words = text.split_whitespace();
    let program = usual(words.next()?);
    let arguments = words.map(|word| if is_cmdlet(&program) { word.to_lowercase() } else { word.into() });
    Some(Rule {
        text: text.into(),
        arguments: arguments.collect(),
        program: paths::absolute(&program).unwrap_or(program),
    })
}
