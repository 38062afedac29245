//! Starts a virtual display that only the holder of its cookie can use.

use std::{path::Path, sync::Arc, time::Duration};

use ring::rand::{SystemRandom, generate};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use x11rb::rust_connection::RustConnection;

use super::{
    DesktopConfig,
    screen::{Result, Screen, ScreenError, in_time},
    socket::connect,
};
use crate::companion::{Companion, Quarters};

const PROTOCOL: &[u8] = b"MIT-MAGIC-COOKIE-1";
const START_WAIT: Duration = Duration::from_secs(60);

/// Adds the display to the variables of `quarters`. `temp` is where the executor finds their `/tmp`.
pub async fn start(
    config: &DesktopConfig,
    quarters: &mut Quarters,
    temp: &Path,
) -> Result<(Companion, Arc<Screen>)> {
    let failed = |why: &dyn std::fmt::Display| ScreenError::Other(format!("Xvfb did not start: {why}"));
    let cookie: [u8; 16] = generate(&SystemRandom::new()).map_err(|error| failed(&error))?.expose();
    // Xvfb chooses a free number only by way of an abstract socket, which the sandbox keeps its clients from.
    let number = fastrand::u16(1000..59_000);
    let (display, authority) =
        (format!(":{number}"), format!("/tmp/.X{number}-{:08x}-authority", fastrand::u32(..)));
    let size = format!("{}x{}x24", config.width, config.height);
    let args = [&authority, "Xvfb", &display, "-screen", "0", &size, "-displayfd", "1", "-noreset"];
    let args = args.into_iter().chain(["-nolisten", "tcp", "-nolisten", "local"]).map(String::from).collect();
    let (server, mut input, output) =
        quarters.start(include_str!("xvfb.sh"), args).await.map_err(|error| failed(&error))?;

    let ready = async move {
        input.write_all(&authority_file(number, &cookie)).await?;
        drop(input);
        BufReader::new(output.take(16)).read_line(&mut String::new()).await
    };
    if !matches!(tokio::time::timeout(START_WAIT, ready).await, Ok(Ok(1..))) {
        return Err(failed(&server.end().await));
    }
    let socket = temp.join(format!(".X11-unix/X{number}"));
    let screen = in_time(move || {
        let stream = connect(&socket).map_err(|error| failed(&error))?;
        let x = RustConnection::connect_to_stream_with_auth_info(stream, 0, PROTOCOL.into(), cookie.into())?;
        Screen::new(x, 0, false)
    });
    quarters.env.extend([("DISPLAY".into(), display), ("XAUTHORITY".into(), authority)]);
    Ok((server, screen.await?))
}

/// One entry, for any address.
fn authority_file(number: u16, cookie: &[u8]) -> Vec<u8> {
    let mut file = vec![0xff, 0xff];
    for field in [&b""[..], number.to_string().as_bytes(), PROTOCOL, cookie] {
        file.extend((field.len() as u16).to_be_bytes());
        file.extend(field);
    }
    file
}
