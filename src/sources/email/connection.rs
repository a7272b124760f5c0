//! One read-only IMAP session over verified TLS. There is no way to go without either.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

use crate::base::http;

const PATIENCE: Duration = Duration::from_secs(90);

type Stream = StreamOwned<ClientConnection, TcpStream>;

pub type Session = imap::Session<Stream>;

pub struct Account {
    pub host: String,
    pub port: u16,
    pub user: String,
    /// The password, or with `oauth` the access token.
    pub secret: String,
    pub oauth: bool,
    pub folder: String,
    pub extra_roots: Option<PathBuf>,
}

struct Bearer<'a>(&'a Account);

impl imap::Authenticator for Bearer<'_> {
    type Response = String;

    /// A second challenge is the server's refusal, and takes an empty answer.
    fn process(&self, challenge: &[u8]) -> String {
        if challenge.is_empty() {
            format!("user={}\x01auth=Bearer {}\x01\x01", self.0.user, self.0.secret)
        } else {
            String::new()
        }
    }
}

impl Account {
    /// A session with the folder open, and the number that its UIDs are valid under.
    pub fn connect(&self) -> Result<(Session, Option<u32>)> {
        let client =
            self.secure().with_context(|| format!("cannot reach {}:{} over verified TLS", self.host, self.port))?;
        let login = if self.oauth {
            client.authenticate("XOAUTH2", &Bearer(self))
        } else {
            client.login(&self.user, &self.secret)
        };
        let mut session = login.map_err(|(error, _)| match error {
            imap::Error::No(_) | imap::Error::Bad(_) | imap::Error::Validate(_) => anyhow!(
                "{} refused the login of {}: check the password. Gmail needs an app password or --xoauth2, and \
                 Microsoft --xoauth2",
                self.host,
                self.user
            ),
            other => other.into(),
        })?;
        match session.examine(utf7_imap::encode_utf7_imap(self.folder.clone())) {
            Ok(folder) => Ok((session, folder.uid_validity)),
            Err(imap::Error::No(_) | imap::Error::Bad(_)) => self.find_folder(session),
            Err(error) => Err(error.into()),
        }
    }

    /// Gmail translates "All Mail", so that one is also known by its attribute.
    fn find_folder(&self, mut session: Session) -> Result<(Session, Option<u32>)> {
        let listed = session.list(Some(""), Some("*"))?;
        let has = |folder: &imap::types::Name, attribute: &str| {
            folder.attributes().iter().any(|found| format!("{found:?}").eq_ignore_ascii_case(attribute))
        };
        if let Some(all) =
            listed.iter().find(|folder| self.folder.to_lowercase().ends_with("all mail") && has(folder, "All"))
        {
            let validity = session.examine(all.name())?.uid_validity;
            return Ok((session, validity));
        }
        let readable = |name: &str| {
            std::panic::catch_unwind(|| utf7_imap::decode_utf7_imap(name.to_owned()))
                .unwrap_or_else(|_| name.to_owned())
        };
        let names: Vec<_> =
            listed.iter().filter(|folder| !has(folder, "NoSelect")).map(|folder| readable(folder.name())).collect();
        bail!("{} has no folder {:?}: give --folder one of {}", self.host, self.folder, names.join(", "))
    }

    fn secure(&self) -> Result<imap::Client<Stream>> {
        if self.port != 143 {
            match self.handshake(self.dial()?) {
                // The server greeted in plain text, so it expects STARTTLS.
                Err(error)
                    if error
                        .downcast_ref::<io::Error>()
                        .and_then(|error| error.get_ref()?.downcast_ref())
                        .is_some_and(|cause| matches!(cause, rustls::Error::InvalidMessage(_))) => {}
                stream => {
                    let mut client = imap::Client::new(stream?);
                    client.read_greeting()?;
                    return Ok(client);
                }
            }
        }
        let mut socket = self.dial()?;
        let mut replies = BufReader::new(io::Read::take(socket.try_clone()?, 1 << 16)).lines();
        replies.next().transpose()?;
        socket.write_all(b"t STARTTLS\r\n")?;
        let accepted = replies
            .map_while(Result::ok)
            .find(|line| line.starts_with("t "))
            .is_some_and(|line| line.starts_with("t OK"));
        ensure!(accepted, "the server offers no TLS, and the password is never sent without it");
        Ok(imap::Client::new(self.handshake(socket)?))
    }

    fn dial(&self) -> Result<TcpStream> {
        let mut outcome = Err(io::Error::other("the name has no address"));
        for address in (self.host.as_str(), self.port).to_socket_addrs()? {
            outcome = outcome.or_else(|_| TcpStream::connect_timeout(&address, Duration::from_secs(15)));
        }
        let socket = outcome?;
        socket.set_read_timeout(Some(PATIENCE))?;
        socket.set_write_timeout(Some(PATIENCE))?;
        socket.set_nodelay(true)?;
        Ok(socket)
    }

    fn handshake(&self, mut socket: TcpStream) -> Result<Stream> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        if let Some(file) = &self.extra_roots {
            roots.add_parsable_certificates(
                CertificateDer::pem_file_iter(file)
                    .with_context(|| format!("cannot read {}", file.display()))?
                    .flatten(),
            );
        }
        let config = ClientConfig::builder_with_provider(http::cryptography()).with_safe_default_protocol_versions()?;
        let config = config.with_root_certificates(roots).with_no_client_auth();
        let mut connection = ClientConnection::new(Arc::new(config), ServerName::try_from(self.host.clone())?)?;
        connection.complete_io(&mut socket).map_err(|error| {
            match error.get_ref().and_then(|cause| cause.downcast_ref()) {
                Some(rustls::Error::InvalidCertificate(_)) => {
                    anyhow!("{error}. For a private authority, give its certificate with --ca-file")
                }
                _ => error.into(),
            }
        })?;
        Ok(StreamOwned::new(connection, socket))
    }
}
