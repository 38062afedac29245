//! Just enough blocking HTTP/1.1 that a sample holds one write, one read, and nothing else of ours.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    time::Instant,
};

use longarm_tests::prelude::*;

/// A request or a reply that states its length.
pub struct Message {
    pub first_line: String,
    pub body: Vec<u8>,
    /// When its last byte had been read.
    pub at: Instant,
}

impl Message {
    pub fn read(from: &mut BufReader<TcpStream>) -> Result<Self> {
        let mut next_line = || {
            let mut line = String::new();
            ensure!(from.read_line(&mut line)? > 0, "the connection was closed");
            Ok(line)
        };
        let (first_line, mut length) = (next_line()?, 0);
        while let Some((name, value)) = next_line()?.split_once(':') {
            if name.eq_ignore_ascii_case("content-length") {
                length = value.trim().parse()?;
            }
        }
        let mut body = vec![0; length];
        from.read_exact(&mut body)?;
        Ok(Self { first_line, body, at: Instant::now() })
    }

    pub fn json(&self) -> Result<Value> {
        serde_json::from_slice(&self.body).with_context(|| format!("{} has no JSON", self.first_line.trim()))
    }
}

pub struct Connection {
    stream: BufReader<TcpStream>,
    credentials: String,
}

impl Connection {
    /// `credentials` is a whole header.
    pub fn open(port: u16, credentials: String) -> Result<Self> {
        let stream = TcpStream::connect(("127.0.0.1", port))?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        Ok(Self { stream: BufReader::new(stream), credentials })
    }

    pub fn to(coordinator: &Coordinator) -> Result<Self> {
        Self::open(coordinator.http_port(), format!("authorization: Bearer {TOKEN}"))
    }

    /// The reply, which must be a success, and how long it took.
    pub fn send(&mut self, method: Method, path: &str, body: &str) -> Result<(Value, Duration)> {
        let request = format!(
            "{method} {path} HTTP/1.1\r\nhost: 127.0.0.1\r\n{}\r\ncontent-type: application/json\r\n\
             content-length: {}\r\n\r\n{body}",
            self.credentials,
            body.len()
        );
        let began = Instant::now();
        self.stream.get_mut().write_all(request.as_bytes())?;
        let reply = Message::read(&mut self.stream)?;
        let (status, json) = (reply.first_line.trim(), reply.json()?);
        ensure!(status.starts_with("HTTP/1.1 2"), "{path} gave {status}: {json}");
        Ok((json, reply.at - began))
    }

    /// Posts, and returns one string of the reply.
    pub fn create(&mut self, path: &str, body: Value, key: &str) -> Result<String> {
        let (reply, _) = self.send(Method::POST, path, &body.to_string())?;
        Ok(reply[key].as_str().with_context(|| format!("there is no {key} in {reply}"))?.to_owned())
    }
}
