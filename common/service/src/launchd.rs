//! launchd: a job's property list, and `launchctl`.

use std::{
    fs::File,
    io::{Read, Seek, SeekFrom},
    path::Path,
    process::Command,
    thread::sleep,
    time::{Duration, Instant},
};

use crate::{
    Service, ServiceError, account,
    manager::{State, Status, Verb, output},
    unit::{MARK, RESTART_SECONDS, STOP_SECONDS, Unit},
};

pub(crate) const LABEL_PREFIX: &str = "local.";
const LOG_TAIL_BYTES: i64 = 8192;

pub(crate) fn render(unit: &Unit) -> String {
    let words = [&unit.program].into_iter().chain(&unit.words);
    let account = unit.account.as_ref().map(|name| format!("  <key>UserName</key>{}\n", string(name)));
    let keep_alive = match unit.role.restarts_after_success() {
        true => "<true/>",
        false => "<dict><key>SuccessfulExit</key><false/></dict>",
    };
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<!-- {MARK} -->
<plist version="1.0">
<dict>
  <key>Label</key>{label}
{account}  <key>ProgramArguments</key>
  <array>
{words}  </array>
  <key>EnvironmentVariables</key>
  <dict>
{variables}  </dict>
  <key>StandardErrorPath</key>{log}
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key>{keep_alive}
  <key>ThrottleInterval</key><integer>{RESTART_SECONDS}</integer>
  <key>ExitTimeOut</key><integer>{STOP_SECONDS}</integer>
  <!-- Running commands outlive a restart, and get the processor and disk as they would in a terminal. -->
  <key>AbandonProcessGroup</key><true/>
  <key>ProcessType</key><string>Interactive</string>
</dict>
</plist>
"#,
        label = string(&format!("{LABEL_PREFIX}{}", unit.name)),
        account = account.unwrap_or_default(),
        words = words.map(|word| format!("    {}\n", string(word))).collect::<String>(),
        variables = unit.variables().map(|(name, value)| variable(name, value)).collect::<String>(),
        log = string(&unit.role.log(Path::new(&unit.home)).to_string_lossy()),
    )
}

fn variable(name: &str, value: &str) -> String {
    format!("    <key>{name}</key>{}\n", string(value))
}

pub(crate) fn read_variable(line: &str, name: &str) -> Option<String> {
    let value = line.trim().strip_prefix(&format!("<key>{name}</key><string>"))?.strip_suffix("</string>")?;
    Some(value.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"))
}

fn string(text: &str) -> String {
    format!("<string>{}</string>", text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"))
}

fn domain(service: &Service) -> String {
    if service.is_system { "system".into() } else { format!("gui/{}", account::uid()) }
}

fn launchctl(service: &Service, word: &str) -> Result<String, ServiceError> {
    let target = format!("{}/{LABEL_PREFIX}{}", domain(service), service.name);
    output(Command::new("launchctl").args([word, &target]))
}

/// Fails if the domain is absent, as a user's is until they log in at the screen.
pub(crate) fn reach(service: &Service) -> Result<(), ServiceError> {
    output(Command::new("launchctl").args(["print", &domain(service)])).map(drop)
}

/// Only a job that is not loaded stays stopped, and its file is read only when it is loaded.
pub(crate) fn act(service: &Service, verb: Verb) -> Result<(), ServiceError> {
    let is_loaded = || launchctl(service, "print").is_ok();
    match verb {
        Verb::Enable => launchctl(service, "enable").map(drop),
        // `launchctl disable` would outlast the file.
        Verb::Disable => Ok(()),
        Verb::Start if is_loaded() => launchctl(service, "kickstart").map(drop),
        Verb::Start => {
            output(Command::new("launchctl").args(["bootstrap", &domain(service)]).arg(&service.file))
                .map(drop)
        }
        Verb::Stop => {
            // It may return, or fail as "in progress", before the job has ended.
            let asked = launchctl(service, "bootout");
            let deadline = Instant::now() + Duration::from_secs((STOP_SECONDS + 5).into());
            while is_loaded() {
                if Instant::now() > deadline {
                    return asked.map(drop);
                }
                sleep(Duration::from_millis(100));
            }
            Ok(())
        }
        Verb::Restart => act(service, Verb::Stop).and_then(|()| act(service, Verb::Start)),
    }
}

pub(crate) fn status(service: &Service) -> Option<Status> {
    let printed = launchctl(service, "print").or_else(|_| reach(service).map(|()| String::new()));
    Some(parse_status(&printed.ok()?))
}

/// The job's own properties are indented once. Those of its parts have the same names.
fn parse_status(printed: &str) -> Status {
    let value = |name: &str| {
        printed.lines().find_map(|line| line.strip_prefix('\t')?.strip_prefix(name)?.strip_prefix(" = "))
    };
    let pid = value("pid").and_then(|pid| pid.parse().ok());
    let state = match (pid, value("state")) {
        (Some(_), _) => State::Running,
        (None, Some("spawn scheduled")) => State::Starting,
        (None, _) => State::Stopped,
    };
    Status { state, pid, enabled: true }
}

pub(crate) fn start_command(service: &Service) -> String {
    format!("launchctl bootstrap {} {}", domain(service), service.file.display())
}

pub(crate) fn log_tail(log: &Path) -> String {
    let mut bytes = Vec::new();
    if let Ok(mut file) = File::open(log) {
        // This fails for a shorter file, which is then read from its start.
        let _ = file.seek(SeekFrom::End(-LOG_TAIL_BYTES));
        let _ = file.take(LOG_TAIL_BYTES.unsigned_abs()).read_to_end(&mut bytes);
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_in_a_path_stays_text() {
        let job = render(&Unit::example("/bin/longarm", "/R&D </string>"));
        assert!(
            job.contains("<key>LONGARM_EXECUTOR_HOME</key><string>/R&amp;D &lt;/string&gt;</string>"),
            "{job}"
        );
    }

    #[test]
    fn a_jobs_state_is_not_confused_with_that_of_its_parts() {
        let printed = "gui/501/local.longarm = {\n\tendpoints = {\n\t\tpid = 1\n\t\tstate = active\n\t}\n";
        let state = |rest: &str| parse_status(&format!("{printed}{rest}}}\n"));
        assert_eq!(state("\tstate = running\n\tpid = 42\n").pid, Some(42));
        assert_eq!(state("\tstate = spawn scheduled\n").state, State::Starting);
        assert_eq!(state("\tstate = not running\n").state, State::Stopped);
    }
}
