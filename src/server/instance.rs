//! One server a home: its lock, and the files by which others find it.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, bail};
use tokio::net::UnixListener;
use tracing_subscriber::EnvFilter;
use tracing_subscriber::fmt::writer::BoxMakeWriter;

use super::Status;
use super::access::random_token;
use super::client::{self, ClientError, VERSION};
use crate::budget::Budget;
use crate::config::{Home, PRIVATE, open_private, replace_file};
use crate::harness::owner::Environment;

const PATIENCE: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(20);

/// The right to serve a home. The kernel takes it back however the process ends.
pub struct Instance {
    home: Home,
    _lock: File,
}

impl Instance {
    /// A server that a hook started gives way to the owner's, and to another version. `None` where
    /// a background server is not needed.
    pub fn claim(home: &Home, background: bool) -> anyhow::Result<Option<Self>> {
        home.create()?;
        let budget = Budget::within(PATIENCE);
        loop {
            if let Some(mut lock) = try_lock(home)? {
                // Only a note for the owner, which a full disk may refuse.
                let _ = lock.set_len(0).and_then(|()| write!(lock, "{}", std::process::id()));
                return Ok(Some(Self { home: home.clone(), _lock: lock }));
            }
            match status(home) {
                Ok(other) if other.background && (!background || other.version != VERSION) => {
                    stop(home)?;
                }
                _ if background => return Ok(None),
                Ok(other) => bail!(
                    "a server is already running on {} for this home; end it with `sluice stop`",
                    other.url
                ),
                Err(fault) if budget.is_spent() => bail!(out_of_reach(home, Some(fault))),
                Err(_) => std::thread::sleep(PAUSE),
            }
        }
    }

    /// Logs to standard error, or in the background to `server.log`. `RUST_LOG` sets the level.
    pub fn start_log(&self, background: bool) -> anyhow::Result<()> {
        let writer = if background {
            let file = open_private(&self.home.server_log())?;
            file.set_len(0)?;
            BoxMakeWriter::new(file)
        } else {
            BoxMakeWriter::new(io::stderr)
        };
        let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| "sluice=info".into());
        let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(writer);
        let is_seen = !background && io::stderr().is_terminal();
        let log = if is_seen { log } else { log.with_ansi(false) };
        // A program that embeds the server may have a subscriber of its own.
        let _ = log.with_target(false).log_internal_errors(false).try_init();
        Ok(())
    }

    /// The token is kept between runs, so that other machines and open pages go on working.
    pub fn token(&self, path: &Path) -> anyhow::Result<String> {
        let is_private = path.metadata().is_ok_and(|file| file.permissions().mode() & 0o077 == 0);
        let is_sound =
            |token: &String| token.len() >= 32 && token.bytes().all(|it| it.is_ascii_graphic());
        if let Some(token) = client::read_token(path).ok().filter(|it| is_private && is_sound(it)) {
            return Ok(token);
        }
        let token = random_token()?;
        // A new file, since an old one would keep its mode.
        let _ = fs::remove_file(path);
        replace_file(path, &token, PRIVATE)?;
        Ok(token)
    }

    pub fn bind_socket(&self) -> anyhow::Result<UnixListener> {
        let bind = || {
            let path = self.home.private_socket()?;
            // A killed server leaves its socket behind.
            let _ = fs::remove_file(&path);
            let listener = UnixListener::bind(&path)?;
            fs::set_permissions(&path, Permissions::from_mode(PRIVATE)).map(|()| listener)
        };
        bind().with_context(|| format!("cannot listen on {}", self.home.socket().display()))
    }

    pub fn publish(&self, url: &str) -> anyhow::Result<()> {
        replace_file(&self.home.address(), url, PRIVATE)
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        let _ = fs::remove_file(self.home.socket());
        let _ = fs::remove_file(self.home.address());
    }
}

/// Starts a server in the background, and does not wait for it. Of several that start at once, all
/// but one find the lock taken and end.
pub fn start(home: &Home) -> anyhow::Result<()> {
    home.create()?;
    let mut server = Command::new(std::env::current_exe()?);
    server.arg("--home").arg(&home.dir).args(["serve", "--background"]);
    server.env_clear().envs(Environment::recorded(home).variables).current_dir("/");
    // A harness waits for its pipes to close, and signals its hook's whole group.
    server.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
    server.spawn().map(drop).context("cannot start the server")
}

/// What the running server, of any version, says of itself.
pub fn status(home: &Home) -> Result<Status, ClientError> {
    client::get_json(home, "/v1/status", PATIENCE)
}

/// The status of a server that has been started, once it answers.
pub fn await_status(home: &Home) -> anyhow::Result<Status> {
    let budget = Budget::within(2 * PATIENCE);
    loop {
        match status(home) {
            Err(ClientError::NotRunning) if budget.is_spent() => {
                bail!("the server did not start; {} says why", home.server_log().display())
            }
            Err(ClientError::NotRunning) => std::thread::sleep(PAUSE),
            Err(ClientError::TimedOut) => bail!(out_of_reach(home, None)),
            status => return Ok(status?),
        }
    }
}

/// Ends the server and waits until it has gone. Returns whether one was running.
pub fn stop(home: &Home) -> anyhow::Result<bool> {
    let budget = Budget::within(PATIENCE);
    let (mut was_running, mut fault) = (false, None);
    while home.server_lock().exists() && try_lock(home)?.is_none() {
        if budget.is_spent() {
            bail!(out_of_reach(home, fault));
        }
        was_running = true;
        // A server that is starting or stopping holds the lock and does not answer.
        fault = client::post(home, "/v1/stop", b"", PATIENCE).err();
        std::thread::sleep(PAUSE);
    }
    Ok(was_running)
}

fn try_lock(home: &Home) -> anyhow::Result<Option<File>> {
    let path = home.server_lock();
    let lock = open_private(&path).and_then(|file| match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    });
    lock.with_context(|| format!("cannot lock {}", path.display()))
}

/// Why a server that holds the lock is out of reach, and how to end it.
fn out_of_reach(home: &Home, fault: Option<ClientError>) -> String {
    let pid = fs::read_to_string(home.server_lock()).unwrap_or_default();
    let pid = pid.trim();
    match fault {
        Some(fault @ (ClientError::NoToken { .. } | ClientError::Refused { .. })) => {
            format!("{fault}; end the server with `kill {pid}`")
        }
        _ => format!("the server does not answer; end it with `kill -KILL {pid}`"),
    }
}
