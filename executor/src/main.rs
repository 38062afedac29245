//! The `longarm-executor` binary.

fn main() -> std::process::ExitCode {
    longarm_executor::main(&[], std::env::args_os().skip(1))
}
