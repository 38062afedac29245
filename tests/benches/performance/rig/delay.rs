//! A TCP proxy that holds every byte back, as a long line would.

use std::{
    io::{self, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::mpsc,
    thread,
    time::Instant,
};

use longarm_tests::prelude::*;

/// There and back.
pub const ROUND_TRIP: Duration = Duration::from_millis(20);

/// Returns the port that leads to `target`. It has threads, since async timers are a millisecond coarse.
pub fn start(target: u16) -> Result<u16> {
    serve(move |near| {
        let far = TcpStream::connect(("127.0.0.1", target))?;
        carry(near.try_clone()?, far.try_clone()?)?;
        carry(far, near)
    })
}

/// Returns a port that sends back what it is sent.
pub fn echo() -> Result<u16> {
    serve(|stream| {
        stream.set_nodelay(true)?;
        thread::spawn(move || io::copy(&mut &stream, &mut &stream));
        Ok(())
    })
}

/// Times one byte to an echo and back.
pub fn ping(port: u16) -> Result<impl FnMut() -> Result<Duration>> {
    let mut stream = TcpStream::connect(("127.0.0.1", port))?;
    stream.set_nodelay(true)?;
    Ok(move || {
        let began = Instant::now();
        stream.write_all(&[0])?;
        stream.read_exact(&mut [0])?;
        Ok(began.elapsed())
    })
}

fn serve(take: impl Fn(TcpStream) -> io::Result<()> + Send + 'static) -> Result<u16> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let port = listener.local_addr()?.port();
    thread::spawn(move || listener.incoming().flatten().for_each(|stream| _ = take(stream)));
    Ok(port)
}

fn carry(mut from: TcpStream, mut to: TcpStream) -> io::Result<()> {
    to.set_nodelay(true)?;
    let (line, arrivals) = mpsc::sync_channel(1024);
    thread::spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            _ = line.send((Instant::now() + ROUND_TRIP / 2, buffer[..length].to_vec()));
        }
    });
    thread::spawn(move || {
        for (due, bytes) in arrivals {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            to.write_all(&bytes)?;
        }
        to.shutdown(Shutdown::Write)
    });
    Ok(())
}
