//! The `longarm-executor` binary.

fn main() -> std::process::ExitCode {
    let run = || longarm_executor::main(&[], std::env::args_os().skip(1));
    if cfg!(windows) {
        // Its first thread has an eighth of the stack that it has elsewhere.
        let thread = std::thread::Builder::new().stack_size(8 << 20).spawn(run);
        return thread.ok().and_then(|thread| thread.join().ok()).unwrap_or(std::process::ExitCode::FAILURE);
    }
    run()
}
