# For the tests: reads scripts as lines of JSON, and runs none. For each it prints `null` if it does not parse.
# Otherwise it prints the names of its commands, `>PATH` for each path that a redirection or a cmdlet would change,
# and `?KIND` for each piece that is more than a plain command needs.
using namespace System.Management.Automation.Language

$plain = 'ScriptBlock NamedBlock Pipeline PipelineChain Command CommandParameter CommandExpression ArrayLiteral
    ConstantExpression StringConstantExpression ExpandableStringExpression VariableExpression
    FileRedirection MergingRedirection AssignmentStatement ExitStatement' -split '\s+'

function Get-Changed($command) {
    if ($command.GetCommandName() -notmatch '^\w+-(Item|Content|File)$') { return }
    # It throws for a command with the same wrong argument twice, which would not run either.
    try { $bound = [StaticParameterBinder]::BindCommand($command, $true).BoundParameters } catch { return }
    foreach ($name in $bound.Keys -match 'Path$|^Destination$|Name$') {
        $bound[$name].Value.ForEach({ $_.FindAll({ $args[0] -is [StringConstantExpressionAst] }, $true) }).ForEach({ '>' + $_.Value })
    }
}

while ($line = [Console]::In.ReadLine()) {
    $errors = $null
    $tree = [Parser]::ParseInput([Text.Json.JsonDocument]::Parse($line).RootElement.GetString(), [ref]$null, [ref]$errors)
    $names = foreach ($piece in $tree.FindAll({ $true }, $true)) {
        $kind = $piece.GetType().Name -replace 'Ast$'
        if ($kind -notin $plain -or $piece.Splatted -or $piece.Background) { "?$kind" }
        elseif ($kind -eq 'Command') { [string]$piece.GetCommandName(); Get-Changed $piece }
        elseif ($kind -eq 'FileRedirection') { '>' + $piece.Location.Value }
    }
    if ($errors) { 'null' } else { ConvertTo-Json -Compress -InputObject @($names) }
}
