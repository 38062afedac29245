# For the tests: reads scripts as lines of JSON, and runs none. For each it prints the names of its commands,
# with `?KIND` for each piece that is more than a plain command needs, or `null` if it does not parse.
using namespace System.Management.Automation.Language

$plain = 'ScriptBlock NamedBlock Pipeline PipelineChain Command CommandParameter CommandExpression ArrayLiteral
    ConstantExpression StringConstantExpression ExpandableStringExpression VariableExpression
    FileRedirection MergingRedirection AssignmentStatement ExitStatement' -split '\s+'
while ($line = [Console]::In.ReadLine()) {
    $errors = $null
    $tree = [Parser]::ParseInput([Text.Json.JsonDocument]::Parse($line).RootElement.GetString(), [ref]$null, [ref]$errors)
    $names = foreach ($piece in $tree.FindAll({ $true }, $true)) {
        $kind = $piece.GetType().Name -replace 'Ast$'
        if ($kind -notin $plain -or $piece.Splatted -or $piece.Background) { "?$kind" }
        elseif ($kind -eq 'Command') { [string]$piece.GetCommandName() }
        elseif ($kind -eq 'FileRedirection') { '>' + $piece.Location.Value }
    }
    if ($errors) { 'null' } else { ConvertTo-Json -Compress -InputObject @($names) }
}
