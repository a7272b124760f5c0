//! One file of the target: JSON Lines, in gzip, in `age`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::Path;

use age::x25519::Identity;
use anyhow::{Context, Result, anyhow};
use flate2::Compression;
use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;
use serde::Deserialize;
use unicode_normalization::UnicodeNormalization;

use super::record::{FORMAT, Header, Record};
use crate::base::{files, text};

/// It is the same everywhere, so that two machines that pair before they have heard of each other get one key.
const SALT: &[u8] = b"pbg pairing 1";

/// As a power of two: 256 MB and about a second, like `age` itself.
const WORK: u8 = 18;

const MAGIC: &[u8] = b"age-encryption.org/v1\n";

const BUFFER: usize = 1 << 16;

/// X25519 is not post-quantum, but an attack needs the public key, which is as secret as the other.
pub struct Key(Identity);

/// Why a file cannot be taken in.
#[derive(Clone, Copy, PartialEq)]
pub enum Flaw {
    Foreign,
    /// It may still be on its way.
    Damaged,
    OtherKey,
    Newer,
}

impl Key {
    /// The key for a passphrase, as `age` writes it.
    pub fn derived_from(passphrase: &str) -> Result<String> {
        let (passphrase, mut secret) = (passphrase.trim().nfc().collect::<String>(), [0; 32]);
        scrypt::scrypt(passphrase.as_bytes(), SALT, &scrypt::Params::new(WORK, 8, 1)?, &mut secret)?;
        Ok(bech32::encode_upper::<bech32::Bech32>(bech32::Hrp::parse("age-secret-key-")?, &secret)?)
    }

    pub fn parse(written: &str) -> Result<Self> {
        written.parse().map(Self).map_err(|_| anyhow!("its key is damaged"))
    }

    /// Writes a file in one step.
    pub fn write(
        &self,
        path: &Path,
        header: &Header,
        records: impl FnOnce(&mut dyn FnMut(&Record) -> Result<()>) -> Result<()>,
    ) -> Result<()> {
        let recipient = self.0.to_public();
        let encryptor = age::Encryptor::with_recipients([&recipient as &dyn age::Recipient].into_iter())?;
        files::publish_with(path, true, |file| {
            let mut out =
                BufWriter::with_capacity(BUFFER, GzEncoder::new(encryptor.wrap_output(file)?, Compression::new(2)));
            put_line(&mut out, header)?;
            records(&mut |record| put_line(&mut out, record))?;
            out.into_inner().map_err(io::IntoInnerError::into_error)?.finish()?.finish()?;
            Ok(())
        })
    }

    fn open(&self, path: &Path) -> Result<BufReader<impl Read>, Flaw> {
        let mut file = BufReader::new(File::open(path).map_err(|_| Flaw::Damaged)?);
        let start = file.fill_buf().map_err(|_| Flaw::Damaged)?;
        if !start.starts_with(MAGIC) {
            let is_named_as_ours = path.file_name().and_then(|name| name.to_str()).is_some_and(is_own_name);
            return Err(if is_named_as_ours { Flaw::Damaged } else { Flaw::Foreign });
        }
        let opened = age::Decryptor::new_buffered(file)
            .and_then(|locked| locked.decrypt([&self.0 as &dyn age::Identity].into_iter()));
        let flaw =
            |error| if matches!(error, age::DecryptError::NoMatchingKeys) { Flaw::OtherKey } else { Flaw::Damaged };
        opened.map(|plain| BufReader::with_capacity(BUFFER, plain)).map_err(flaw)
    }

    /// Reads a file's header, and checks that all of it is there.
    pub fn examine(&self, path: &Path) -> Result<Header, Flaw> {
        #[derive(Deserialize)]
        struct Opening {
            format: u32,
        }
        let (mut plain, mut line) = (self.open(path)?, Vec::new());
        BufReader::new(GzDecoder::new(&mut plain)).read_until(b'\n', &mut line).map_err(|_| Flaw::Damaged)?;
        io::copy(&mut plain, &mut io::sink()).map_err(|_| Flaw::Damaged)?;
        if serde_json::from_slice::<Opening>(&line).is_ok_and(|opening| opening.format > FORMAT) {
            return Err(Flaw::Newer);
        }
        serde_json::from_slice(&line).map_err(|_| Flaw::Damaged)
    }

    pub fn records(&self, path: &Path) -> Result<impl Iterator<Item = Result<Record>>> {
        let plain = self.open(path).ok().context("it changed while it was being read")?;
        let lines = BufReader::with_capacity(BUFFER, GzDecoder::new(plain)).split(b'\n').skip(1);
        // The parser's own message can quote a memory.
        Ok(lines.map(|line| {
            serde_json::from_slice(&line?).ok().context("a newer pbg wrote it: upgrade pbg on this machine")
        }))
    }
}

fn put_line(out: &mut impl Write, line: &impl serde::Serialize) -> Result<()> {
    serde_json::to_writer(&mut *out, line)?;
    Ok(out.write_all(b"\n")?)
}

/// A name that tells nothing.
pub fn new_name() -> Result<String> {
    Ok(format!("{}.age", random_id()?))
}

pub fn random_id() -> Result<String> {
    Ok(text::hex(&getrandom::u64()?.to_be_bytes()))
}

pub fn is_own_name(name: &str) -> bool {
    name.strip_suffix(".age").is_some_and(|stem| stem.len() == 16 && stem.bytes().all(|byte| byte.is_ascii_hexdigit()))
}
