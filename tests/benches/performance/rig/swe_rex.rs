//! SWE-ReX as a peer: its own server, over plain HTTP.

use longarm_tests::prelude::*;

use super::http::Connection;

pub const PACKAGES: [&str; 4] = ["swe-rex==1.4.0", "aiohttp==3.14.5", "fastapi==0.168.4", "uvicorn==0.58.0"];

/// Returns its port.
pub async fn start(world: &World) -> Result<u16> {
    let (port, program) = (world.free_port()?, peers::python(&PACKAGES).await?.join("bin/swerex-remote"));
    let options = ["--host", "127.0.0.1", "--port", &port.to_string(), "--auth-token", TOKEN];
    world.command(program).args(options).spawn("swe-rex")?.logged("Uvicorn running").await?;
    Ok(port)
}

/// It keeps its connection open, which SWE-ReX's own client does not, and uses `execute`, which is quicker
/// than a session.
pub fn caller(port: u16) -> Result<impl FnMut() -> Result<Duration> + Send> {
    let open = move || Connection::open(port, format!("x-api-key: {TOKEN}"));
    let (mut connection, body) =
        (open()?, json!({"command": ["/bin/bash", "-c", "true"], "env": {}}).to_string());
    Ok(move || {
        // The server closes a connection that has been idle for five seconds.
        let (result, took) = connection.send(Method::POST, "/execute", &body).or_else(|_| {
            connection = open()?;
            connection.send(Method::POST, "/execute", &body)
        })?;
        ensure!(result["exit_code"] == 0, "SWE-ReX gave {result}");
        Ok(took)
    })
}
