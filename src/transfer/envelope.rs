//! The layers that an export may be wrapped in: gzip inside, `age` outside.

use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::Path;

use age::secrecy::SecretString;
use anyhow::{Context, Result, anyhow};
use flate2::Compression;

use crate::base::usage::BadInput;

pub enum Lock {
    None,
    Passphrase(String),
    /// Public keys, each beginning `age1`.
    Recipients(Vec<String>),
}

/// Has `write` write to `out` through the layers.
pub fn wrap<T>(
    out: &mut dyn Write,
    gzip: bool,
    lock: Lock,
    write: impl FnOnce(&mut dyn Write) -> Result<T>,
) -> Result<T> {
    let encryptor = match lock {
        Lock::None => return compress(out, gzip, write),
        Lock::Passphrase(passphrase) => age::Encryptor::with_user_passphrase(SecretString::from(passphrase)),
        Lock::Recipients(keys) => {
            let recipients = keys.iter().map(|key| recipient(key.trim())).collect::<Option<Vec<_>>>();
            let recipients = recipients
                .ok_or_else(|| BadInput("a recipient is no age public key: give one that begins age1".into()))?;
            age::Encryptor::with_recipients(recipients.iter().map(|recipient| &**recipient))?
        }
    };
    let mut locked = encryptor.wrap_output(out)?;
    let value = compress(&mut locked, gzip, write)?;
    locked.finish()?.flush()?;
    Ok(value)
}

#[expect(deprecated, reason = "X25519 is not post-quantum, but it is what most people's keys are")]
fn recipient(key: &str) -> Option<Box<dyn age::Recipient>> {
    let classic = || key.parse::<age::x25519::Recipient>().ok().map(|key| Box::new(key) as _);
    key.parse::<age::pq::Recipient>().ok().map(|key| Box::new(key) as _).or_else(classic)
}

fn compress<T>(out: &mut dyn Write, gzip: bool, write: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    let value = if gzip {
        let mut packed = flate2::write::GzEncoder::new(&mut out, Compression::default());
        let value = write(&mut packed)?;
        packed.finish()?;
        value
    } else {
        write(&mut out)?
    };
    out.flush()?;
    Ok(value)
}

/// What opens an encrypted file. The passphrase is asked for only if the file has one.
pub struct Keys<'a> {
    pub identity: Option<&'a Path>,
    pub passphrase: &'a dyn Fn() -> Result<String>,
}

/// The first bytes of a stream, and the whole stream.
pub fn peek<'a>(mut source: impl Read + 'a, length: u64) -> io::Result<(Vec<u8>, Box<dyn Read + 'a>)> {
    let mut start = Vec::new();
    source.by_ref().take(length).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(io::Cursor::new(start).chain(source))))
}

/// Takes off whichever layers there are, going by the content and not the file's name.
pub fn unwrap(source: impl Read + 'static, keys: &Keys) -> Result<Box<dyn Read>> {
    let (start, mut source) = peek(source, 32)?;
    if start.starts_with(b"age-encryption.org/") || start.starts_with(b"-----BEGIN AGE") {
        source = decrypt(source, keys).context("cannot decrypt it")?;
    }
    let (start, source) = peek(source, 2)?;
    Ok(if start == [0x1f, 0x8b] { Box::new(flate2::read::MultiGzDecoder::new(source)) } else { source })
}

fn decrypt(source: Box<dyn Read>, keys: &Keys) -> Result<Box<dyn Read>> {
    let decryptor = age::Decryptor::new_buffered(BufReader::new(age::armor::ArmoredReader::new(source)))?;
    let identities: Vec<Box<dyn age::Identity + Send + Sync>> = if decryptor.is_scrypt() {
        vec![Box::new(age::scrypt::Identity::new((keys.passphrase)()?.into()))]
    } else {
        let file = keys.identity.context("it is encrypted to a key: give the key's file with --identity")?;
        let read = age::IdentityFile::from_file(file.to_string_lossy().into_owned())
            .with_context(|| format!("{} is no age identity", file.display()))?;
        read.into_identities()?
    };
    let opened = decryptor.decrypt(identities.iter().map(|identity| &**identity as _));
    Ok(Box::new(opened.map_err(|error| anyhow!("{error}: check the passphrase or the key"))?))
}
