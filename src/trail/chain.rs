//! The hash chain. A line ends in `,"prev":"…","hash":"…"}`, where `hash` is the SHA-256 of all that
//! stands before `,"hash"`, and `prev` is the hash of the entry before.

use std::fs::File;
use std::io::{BufRead, BufReader};

use serde::Serialize;
use sha2::{Digest, Sha256};

use super::Trail;
use super::reader::if_exists;

/// A SHA-256 digest in hexadecimal.
pub type Hash = [u8; 64];

/// The `prev` of the very first entry.
pub const ORIGIN: Hash = [b'0'; 64];
/// The `prev` of an entry that was written while a frozen process held the lock. The chain
/// passes it by.
pub const UNLINKED: Hash = [b'-'; 64];

const BEFORE_PREV: &[u8] = br#","prev":""#;
const BEFORE_HASH: &[u8] = br#","hash":""#;

/// Turns a JSON object into a line that follows `prev`, and returns its hash.
pub fn seal(object: &mut Vec<u8>, prev: &Hash) -> Hash {
    object.pop();
    object.extend([BEFORE_PREV, prev, b"\""].concat());
    let hash = digest(object);
    object.extend([BEFORE_HASH, &hash, b"\"}\n"].concat());
    hash
}

fn digest(bytes: &[u8]) -> Hash {
    let mut hash = ORIGIN;
    hex::encode_to_slice(Sha256::digest(bytes), &mut hash).expect("32 bytes are 64 digits");
    hash
}

/// The end of a whole line.
pub struct Seal<'a> {
    hashed: &'a [u8],
    pub prev: Hash,
    pub hash: Hash,
}

impl<'a> Seal<'a> {
    /// `None` where the line was cut short.
    pub fn of(line: &'a [u8]) -> Option<Self> {
        let (rest, &hash) = line.trim_ascii_end().strip_suffix(b"\"}")?.split_last_chunk()?;
        let hashed = rest.strip_suffix(BEFORE_HASH)?;
        let (rest, &prev) = hashed.strip_suffix(b"\"")?.split_last_chunk()?;
        rest.ends_with(BEFORE_PREV).then_some(Self { hashed, prev, hash })
    }
}

/// What a walk along the chain found.
#[derive(Debug, Default, Serialize)]
pub struct Verification {
    /// The whole entries before any break.
    pub entries: usize,
    /// Lines that a kill or a full disk cut short. None was acknowledged.
    pub torn: usize,
    /// Entries that were written beside the chain, since a frozen process held the lock.
    pub unlinked: usize,
    /// Full files that are gone from the start of the trail.
    pub files_removed: u64,
    /// The newest hash. Kept elsewhere, it shows later that the trail was not cut or rebuilt.
    pub head: Option<String>,
    /// Where and how the chain is broken.
    pub broken: Option<String>,
}

impl Trail {
    pub fn verify(&self) -> anyhow::Result<Verification> {
        let files_removed =
            self.files.numbers()?.first().map_or(0, |first| first.saturating_sub(1));
        let mut found = Verification { files_removed, ..Verification::default() };
        let mut expected = (files_removed == 0).then_some(ORIGIN);
        for path in self.files.oldest_first()? {
            let Some(file) = if_exists(File::open(&path))? else { continue };
            for (index, line) in BufReader::new(file).split(b'\n').enumerate() {
                if let Err(fault) = found.take(&line?, &mut expected) {
                    found.broken = Some(format!("{}, line {}: {fault}", path.display(), index + 1));
                    return Ok(found);
                }
            }
        }
        found.head = expected.map(|hash| String::from_utf8_lossy(&hash).into());
        Ok(found)
    }
}

impl Verification {
    fn take(&mut self, line: &[u8], expected: &mut Option<Hash>) -> Result<(), &'static str> {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        let Some(seal) = Seal::of(line) else {
            if serde_json::from_slice::<serde::de::IgnoredAny>(line).is_ok() {
                return Err("this entry has no hash");
            }
            self.torn += usize::from(!line.trim_ascii().is_empty());
            return Ok(());
        };
        if digest(seal.hashed) != seal.hash {
            return Err("this entry was changed after it was written");
        }
        if seal.prev == UNLINKED {
            self.unlinked += 1;
        } else if expected.replace(seal.hash).is_some_and(|prev| prev != seal.prev) {
            return Err("an entry before this one was removed, moved or replaced");
        }
        self.entries += 1;
        Ok(())
    }
}
