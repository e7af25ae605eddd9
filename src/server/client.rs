//! A small blocking client for the server's socket. It starts no runtime, so a hook stays fast.

use std::fs;
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use socket2::{Domain, SockAddr, Socket, Type};

use crate::budget::{Budget, TIMEOUT_HEADER};
use crate::config::Home;

/// The header in which a client names its version. A server of another version refuses it.
pub const VERSION_HEADER: &str = "sluice-version";
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
/// The status of that refusal.
const OTHER_VERSION: u16 = 412;

/// After so long a silence, a caller makes sure that the server is still there.
const SILENCE: Duration = Duration::from_secs(3);
/// How long a server that was found frozen has to show that it no longer is.
const KNOCK: Duration = Duration::from_millis(200);

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("no server is running")]
    NotRunning,
    #[error("the running server is another version of Sluice; end it with `sluice stop`")]
    OtherVersion,
    #[error("the server did not answer in time")]
    TimedOut,
    #[error("cannot read the server's token in {path}: {cause}")]
    NoToken { path: PathBuf, cause: io::Error },
    #[error("{message}")]
    Refused { status: u16, message: String },
    #[error("the exchange with the server failed: {0}")]
    Broken(io::Error),
}

impl From<io::Error> for ClientError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::WouldBlock | ErrorKind::TimedOut => Self::TimedOut,
            _ => Self::Broken(error),
        }
    }
}

/// Posts `body` to `path` and returns the body of a successful reply, all within `time`. A frozen
/// server makes one caller wait. That one leaves a mark, and later ones only knock.
pub fn post(home: &Home, path: &str, body: &[u8], time: Duration) -> Result<Vec<u8>, ClientError> {
    let mark = home.frozen_mark();
    if mark.exists() {
        if is_frozen(home, KNOCK) {
            return Err(ClientError::TimedOut);
        }
        let _ = fs::remove_file(&mark);
    }
    let reply = exchange(home, "POST", path, body, time);
    if let Err(ClientError::TimedOut) = reply {
        let _ = fs::write(mark, "");
    }
    reply
}

/// The server's I/O thread answers this however busy the rest is.
fn is_frozen(home: &Home, time: Duration) -> bool {
    matches!(exchange(home, "GET", "/healthz", b"", time), Err(ClientError::TimedOut))
}

/// As [`post`], with JSON both ways.
pub fn post_json<Reply: DeserializeOwned>(
    home: &Home,
    path: &str,
    body: &impl Serialize,
    time: Duration,
) -> Result<Reply, ClientError> {
    let body = serde_json::to_vec(body).map_err(io::Error::from)?;
    Ok(serde_json::from_slice(&post(home, path, &body, time)?).map_err(io::Error::from)?)
}

pub fn get_json<Reply: DeserializeOwned>(
    home: &Home,
    path: &str,
    time: Duration,
) -> Result<Reply, ClientError> {
    Ok(serde_json::from_slice(&exchange(home, "GET", path, b"", time)?).map_err(io::Error::from)?)
}

fn exchange(
    home: &Home,
    method: &str,
    path: &str,
    body: &[u8],
    time: Duration,
) -> Result<Vec<u8>, ClientError> {
    let socket = home.private_socket().and_then(connect).map_err(|error| match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::ConnectionRefused => {
            ClientError::NotRunning
        }
        _ => error.into(),
    })?;
    let mut stream = TimedStream { home, socket, budget: Budget::within(time) };
    let token = read_token(&home.token())
        .map_err(|cause| ClientError::NoToken { path: home.token(), cause })?;
    // HTTP/1.0 has no chunked replies, and the server closes the connection after one.
    let head = format!(
        "{method} {path} HTTP/1.0\r\nhost: localhost\r\nauthorization: Bearer {token}\r\n\
         {VERSION_HEADER}: {VERSION}\r\n{TIMEOUT_HEADER}: {}\r\ncontent-length: {}\r\n\r\n",
        time.as_millis(),
        body.len()
    );
    let sent = stream.write_all(&[head.as_bytes(), body].concat());
    if sent.as_ref().is_err_and(|error| error.kind() == ErrorKind::TimedOut) {
        return Err(ClientError::TimedOut);
    }
    let mut reply = Vec::with_capacity(4096);
    let received = stream.read_to_end(&mut reply);
    // A server that refuses a request need not read it, so its reply outranks a broken pipe.
    parse(&reply).unwrap_or_else(|| {
        sent.and(received)?;
        Err(ClientError::Broken(ErrorKind::UnexpectedEof.into()))
    })
}

pub(super) fn read_token(path: &Path) -> io::Result<String> {
    Ok(fs::read_to_string(path)?.trim_start_matches('\u{feff}').trim().into())
}

/// Does not wait, as a plain `connect` would for ever once a frozen server's backlog is full.
fn connect(path: PathBuf) -> io::Result<UnixStream> {
    let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
    socket.set_nonblocking(true)?;
    socket.connect(&SockAddr::unix(path)?)?;
    socket.set_nonblocking(false)?;
    Ok(socket.into())
}

/// `None` unless `reply` is whole.
fn parse(reply: &[u8]) -> Option<Result<Vec<u8>, ClientError>> {
    let (head, body) = reply.split_at(memchr::memmem::find(reply, b"\r\n\r\n")? + 4);
    let head = str::from_utf8(head).ok()?;
    let status = head.split(' ').nth(1)?.parse().ok()?;
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: "))?;
    if length.parse() != Ok(body.len()) {
        return None;
    }
    Some(match status {
        200..300 => Ok(body.to_vec()),
        OTHER_VERSION => Err(ClientError::OtherVersion),
        _ => {
            let body: Value = serde_json::from_slice(body).unwrap_or_default();
            let message = body["error"].as_str().unwrap_or("the server refused the request");
            Err(ClientError::Refused { status, message: message.into() })
        }
    })
}

/// A socket whose reads and writes share one deadline, and end sooner if the server freezes.
struct TimedStream<'a> {
    home: &'a Home,
    socket: UnixStream,
    budget: Budget,
}

impl TimedStream<'_> {
    fn patiently(
        &self,
        mut transfer: impl FnMut(&UnixStream, Duration) -> io::Result<usize>,
    ) -> io::Result<usize> {
        while let Some(left) = self.budget.remaining().filter(|left| !left.is_zero()) {
            match transfer(&self.socket, left.min(SILENCE)) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                outcome => return outcome,
            }
            if left <= SILENCE || is_frozen(self.home, SILENCE) {
                break;
            }
        }
        Err(ErrorKind::TimedOut.into())
    }
}

impl Read for TimedStream<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.patiently(|mut socket, time| {
            // macOS refuses the option once the peer has closed, and then a read cannot block.
            let _ = socket.set_read_timeout(Some(time));
            socket.read(buffer)
        })
    }
}

impl Write for TimedStream<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.patiently(|mut socket, time| {
            socket.set_write_timeout(Some(time))?;
            socket.write(bytes)
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixListener;

    use super::*;

    /// What a client makes of a server that sends `reply` and closes, or with `None` is frozen.
    fn outcome(reply: Option<&'static str>) -> Result<Vec<u8>, ClientError> {
        let folder = tempfile::tempdir().unwrap();
        let home = Home { dir: folder.path().into() };
        std::fs::write(home.token(), "token").unwrap();
        let listener = UnixListener::bind(home.socket()).unwrap();
        let Some(reply) = reply else { return post(&home, "/", b"", Duration::from_millis(20)) };
        std::thread::spawn(move || listener.accept().unwrap().0.write_all(reply.as_bytes()));
        post(&home, "/", b"", Duration::from_secs(60))
    }

    #[test]
    fn only_a_whole_reply_counts() {
        assert_eq!(outcome(Some("HTTP/1.0 200 OK\r\ncontent-length: 2\r\n\r\n{}")).unwrap(), b"{}");
        let cut = outcome(Some("HTTP/1.0 200 OK\r\ncontent-length: 9\r\n\r\n{}"));
        assert!(matches!(cut, Err(ClientError::Broken(_))));
    }

    #[test]
    fn a_frozen_server_and_another_version_are_told_apart() {
        assert!(matches!(outcome(None), Err(ClientError::TimedOut)));
        let other = outcome(Some("HTTP/1.0 412 No\r\ncontent-length: 0\r\n\r\n"));
        assert!(matches!(other, Err(ClientError::OtherVersion)));
    }
}
