# Runs the script that is in the variables LONGARM_SCRIPT_0 and so on, and exits as a Unix shell would.
# Windows PowerShell 5.1 runs this too. It travels as one argument, so it holds no double quote.
$ProgressPreference = 'SilentlyContinue'
$OutputEncoding = [Text.UTF8Encoding]::new($false)
try { [Console]::OutputEncoding = [Console]::InputEncoding = $OutputEncoding } catch { $Error.Clear() }
if ($PSVersionTable.PSVersion.Major -lt 6) { $PSDefaultParameterValues['*:Encoding'] = 'utf8' }

$Longarm = @{ Text = ''; Part = 0; Ok = $true }
while ($Longarm.Next = [Environment]::GetEnvironmentVariable('LONGARM_SCRIPT_' + $Longarm.Part)) {
    $Longarm.Text += $Longarm.Next
    Remove-Item -LiteralPath ('Env:LONGARM_SCRIPT_' + $Longarm.Part++)
}
try { $null = [ScriptBlock]::Create($Longarm.Text) } catch {
    [Console]::Error.WriteLine('ParserError: ' + $_.Exception.InnerException.Message)
    exit 2
}

# Only a statement inside the script can see whether its last one succeeded.
. ([ScriptBlock]::Create($Longarm.Text + [Environment]::NewLine * 2 + '$Longarm.Ok = $?'))

# `exit` would drop a table that is still being laid out.
$Host.SetShouldExit($(
    $Longarm.Cause = [string]($Error | Select-Object -First 1 | ForEach-Object FullyQualifiedErrorId)
    $Longarm.Code = Get-Variable LASTEXITCODE -ValueOnly -ErrorAction Ignore
    if ($Longarm.Ok) { 0 }
    elseif ($Longarm.Code) { $Longarm.Code }
    elseif ($Longarm.Cause -eq 'CommandNotFoundException') { 127 }
    # To Windows PowerShell, a program that writes to a redirected standard error has failed.
    elseif ($Longarm.Cause -like 'NativeCommandError*') { 0 }
    else { 1 }
))
