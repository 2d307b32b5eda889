//! One HTTP/1.1 connection. ureq-proto speaks the protocol, and this file moves its bytes.
//!
//! ureq itself would do, but it takes a TLS provider and a resolver only through interfaces that may
//! change with any minor version, and pinning it conflicts with the program's own.

use std::{
    error::Error,
    io::{self, ErrorKind, Read, Write},
    net::{SocketAddr, TcpStream, ToSocketAddrs},
    sync::Arc,
    time::{Duration, Instant},
};

use rustls::{ClientConfig, ClientConnection, StreamOwned};
use ureq_proto::{
    BodyMode,
    client::{
        Call, RecvBodyResult, RecvResponseResult, SendRequestResult,
        state::{RecvBody, RecvResponse},
    },
    http::{Request, Response},
};

use super::url::Url;

/// How much is read of a response's head, and of its body.
const LIMIT: usize = 64 << 10;

pub(super) struct Connection {
    stream: Box<dyn Stream>,
    /// This end of its socket.
    address: SocketAddr,
    /// What has been read and not yet parsed.
    input: Vec<u8>,
    /// Whether the last exchange left it fit for another.
    pub(super) is_reusable: bool,
}

impl Connection {
    /// Connects to the host of `url`. Only the system's resolver limits the time of the lookup.
    pub(super) fn open(url: &Url, deadline: Instant) -> io::Result<Self> {
        let addresses: Vec<_> = (&*url.host, url.port).to_socket_addrs()?.collect();
        let mut socket = Err(ErrorKind::AddrNotAvailable.into());
        for (tried, address) in addresses.iter().enumerate() {
            // An address that swallows packets must leave time for the rest.
            let share = if tried + 1 < addresses.len() { 2 } else { 1 };
            socket = TcpStream::connect_timeout(address, time_left(deadline)? / share);
            if socket.is_ok() {
                break;
            }
        }
        let socket = socket?;
        socket.set_nodelay(true)?;
        let (address, stream) = (socket.local_addr()?, Box::new(Timed { socket, deadline }));
        Ok(Self { stream, address, input: Vec::new(), is_reusable: false })
    }

    /// The connection, after it has been idle, if its descriptor still is its socket. A daemon closes all its
    /// descriptors, and the number then goes to one of its own, which must be neither written to nor closed.
    pub(super) fn if_ours(self) -> Option<Self> {
        if self.stream.socket().local_addr().is_ok_and(|now| now == self.address) {
            return Some(self);
        }
        std::mem::forget(self);
        None
    }

    /// Continues in TLS with the host of `url`. The handshake is part of the next exchange.
    pub(super) fn secure(self, url: &Url, config: Arc<ClientConfig>) -> io::Result<Self> {
        let name = url.host.clone().try_into().map_err(io::Error::other)?;
        let session = ClientConnection::new(config, name).map_err(io::Error::other)?;
        Ok(Self { stream: Box::new(StreamOwned::new(session, self.stream)), ..self })
    }

    /// Sends a request and reads the response. `to_proxy` puts the whole URL in the first line. What
    /// is not HTTP/1.1 gives an error of the kind `Unsupported`.
    pub(super) fn exchange(
        &mut self,
        request: Request<()>,
        body: &[u8],
        to_proxy: bool,
        deadline: Instant,
    ) -> io::Result<Response<Vec<u8>>> {
        self.stream.set_deadline(deadline);
        self.is_reusable = false;
        let (bytes, mut call) = encode(request, body, to_proxy).map_err(io::Error::other)?;
        let sent = self.stream.write_all(&bytes).and_then(|()| self.stream.flush());
        // A receiver may refuse a request and hang up before it has read it all.
        let head = match (self.head(&mut call), sent) {
            (Err(_), Err(error)) => return Err(error),
            (head, _) => head?,
        };
        let mut body = Vec::new();
        // The status has settled the matter, so a broken body is no reason to send again.
        let is_open = match call.proceed() {
            Some(RecvResponseResult::RecvBody(call)) => self.body(call, &mut body).unwrap_or(false),
            Some(RecvResponseResult::Cleanup(call)) => !call.must_close_connection(),
            _ => false,
        };
        self.is_reusable = is_open && self.input.is_empty();
        Ok(head.map(|()| body))
    }

    fn head(&mut self, call: &mut Call<RecvResponse>) -> io::Result<Response<()>> {
        let foreign = || io::Error::new(ErrorKind::Unsupported, "it does not speak HTTP/1.1");
        loop {
            let (used, head) = call.try_response(&self.input, false).map_err(|_| foreign())?;
            self.input.drain(..used);
            match head {
                Some(head) => return Ok(head),
                None if used == 0 => self.fill()?,
                None => {}
            }
        }
    }

    /// Reads the body into `body`, and says whether the connection stays open.
    fn body(&mut self, mut call: Call<RecvBody>, body: &mut Vec<u8>) -> io::Result<bool> {
        let mut part = [0; 4096];
        while body.len() < LIMIT {
            let (used, made) = call.read(&self.input, &mut part).map_err(io::Error::other)?;
            self.input.drain(..used);
            body.extend(&part[..made]);
            if call.can_proceed() && call.body_mode() != BodyMode::CloseDelimited {
                let Some(RecvBodyResult::Cleanup(call)) = call.proceed() else { break };
                return Ok(!call.must_close_connection());
            }
            if used == 0 {
                self.fill()?;
            }
        }
        Ok(false)
    }

    /// Reads more input.
    fn fill(&mut self) -> io::Result<()> {
        if self.input.len() > LIMIT {
            return Err(io::Error::other("its response is too large"));
        }
        let mut part = [0; 4096];
        match self.stream.read(&mut part) {
            Ok(0) => return Err(io::Error::new(ErrorKind::UnexpectedEof, "it hung up")),
            Ok(count) => self.input.extend(&part[..count]),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }
}

/// The whole request, so that it takes one write and wakes the receiver once.
fn encode(
    request: Request<()>,
    body: &[u8],
    to_proxy: bool,
) -> Result<(Vec<u8>, Call<RecvResponse>), Box<dyn Error + Send + Sync>> {
    let headers =
        request.headers().iter().map(|(name, value)| name.as_str().len() + value.len() + 4);
    let path = request.uri().path_and_query().map_or(0, |path| path.as_str().len());
    let host = request.uri().authority().map_or(0, |host| host.as_str().len());
    let mut bytes = vec![0; headers.sum::<usize>() + path + 2 * host + 64];

    let mut call = Call::new(request)?;
    call.absolute_form(to_proxy);
    let mut call = call.proceed();
    let length = call.write(&mut bytes)?;
    bytes.truncate(length);
    bytes.extend(body);
    let call = match call.proceed()? {
        Some(SendRequestResult::SendBody(mut call)) => {
            call.consume_direct_write(body.len())?;
            call.proceed()
        }
        Some(SendRequestResult::RecvResponse(call)) => Some(call),
        _ => None,
    };
    Ok((bytes, call.ok_or("a header does not suit the request")?))
}

/// A socket under any number of layers of TLS, of which a proxy may add one.
trait Stream: Read + Write + Send {
    fn set_deadline(&mut self, deadline: Instant);

    fn socket(&self) -> &TcpStream;
}

impl Stream for StreamOwned<ClientConnection, Box<dyn Stream>> {
    fn set_deadline(&mut self, deadline: Instant) {
        self.sock.set_deadline(deadline);
    }

    fn socket(&self) -> &TcpStream {
        self.sock.socket()
    }
}

/// A socket on which no sequence of calls can outlast the deadline.
struct Timed {
    socket: TcpStream,
    deadline: Instant,
}

impl Stream for Timed {
    fn set_deadline(&mut self, deadline: Instant) {
        self.deadline = deadline;
    }

    fn socket(&self) -> &TcpStream {
        &self.socket
    }
}

impl Read for Timed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.socket.set_read_timeout(Some(time_left(self.deadline)?))?;
        self.socket.read(buffer).map_err(as_timeout)
    }
}

impl Write for Timed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.socket.set_write_timeout(Some(time_left(self.deadline)?))?;
        self.socket.write(bytes).map_err(as_timeout)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn time_left(deadline: Instant) -> io::Result<Duration> {
    let left = deadline.saturating_duration_since(Instant::now());
    if left.is_zero() { Err(ErrorKind::TimedOut.into()) } else { Ok(left) }
}

/// Unix reports a socket's timeout as `WouldBlock`, which rustls takes for a reason to try later.
fn as_timeout(error: io::Error) -> io::Error {
    if error.kind() == ErrorKind::WouldBlock { ErrorKind::TimedOut.into() } else { error }
}
