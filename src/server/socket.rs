//! The Unix socket, which speaks HTTP and AHP. An AHP frame is a 4-byte big-endian length and that
//! much JSON. Under 16 MiB its first byte is 0, which starts no HTTP request.

use std::io;
use std::sync::Arc;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::mpsc;

use super::app::App;
use crate::harness::ahp;

type Connection = BufReader<UnixStream>;

/// Hands axum the connections that speak HTTP, and serves the others itself.
pub struct Listener {
    http: mpsc::Receiver<Connection>,
}

impl Listener {
    pub fn new(mut socket: UnixListener, app: Arc<App>) -> Self {
        let (sender, http) = mpsc::channel(1);
        tokio::spawn(async move {
            loop {
                let (stream, _) = axum::serve::Listener::accept(&mut socket).await;
                tokio::spawn(route(BufReader::new(stream), app.clone(), sender.clone()));
            }
        });
        Self { http }
    }
}

impl axum::serve::Listener for Listener {
    type Io = Connection;
    type Addr = ();

    async fn accept(&mut self) -> (Connection, ()) {
        match self.http.recv().await {
            Some(connection) => (connection, ()),
            None => std::future::pending().await,
        }
    }

    fn local_addr(&self) -> io::Result<()> {
        Ok(())
    }
}

async fn route(
    mut connection: Connection,
    app: Arc<App>,
    http: mpsc::Sender<Connection>,
) -> io::Result<()> {
    // AHP has no token, so it is for the server's own user alone.
    let is_owner = connection.get_ref().peer_cred()?.uid() == rustix::process::geteuid().as_raw();
    while is_owner && connection.fill_buf().await?.first() == Some(&0) {
        answer_frame(&mut connection, app.clone()).await?;
    }
    http.send(connection).await.map_err(|_| io::ErrorKind::BrokenPipe.into())
}

/// A client leaves before the answer to a result, which is audited all the same for its taint.
async fn answer_frame(connection: &mut Connection, app: Arc<App>) -> io::Result<()> {
    let mut request = vec![0; connection.read_u32().await? as usize];
    connection.read_exact(&mut request).await?;
    let reply = app.work(move |app| Ok(ahp::answer(&app.pipeline, &request))).await;
    let reply = reply.map_err(|_| io::ErrorKind::Other)?;
    let length = u32::try_from(reply.len()).map_err(io::Error::other)?;
    connection.write_all(&[&length.to_be_bytes(), &*reply].concat()).await
}
