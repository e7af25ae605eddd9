//! Appends lines under a lock that all of Sluice's processes share.

use std::fs::{File, Metadata, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::time::{Duration, Instant};

use super::Files;
use super::chain::{Hash, ORIGIN, Seal, UNLINKED, seal};
use super::reader::if_exists;
use crate::config::open_private;

/// The lock is held for one write, so a longer wait means that its holder is frozen.
const PATIENCE: Duration = Duration::from_millis(500);

/// Keeps its files open between writes. After a failure it starts afresh.
#[derive(Default)]
pub struct Writer {
    lock: Option<File>,
    end: Option<End>,
    /// The last wait for the lock was in vain, so the next does not wait.
    lock_is_stuck: bool,
}

/// The end of the current file, as this writer left it.
struct End {
    file: File,
    inode: u64,
    size: u64,
    last: Hash,
}

impl Writer {
    pub fn append(&mut self, files: &Files, object: Vec<u8>) -> anyhow::Result<()> {
        let lock = match self.lock.take() {
            Some(lock) => lock,
            None => files.home.create().and_then(|()| Ok(open_private(&files.lock())?))?,
        };
        self.lock_is_stuck = !acquire(&lock, !self.lock_is_stuck)?;
        if self.lock_is_stuck {
            End::open(files)?.write(object, UNLINKED)?;
        } else {
            // On an error, closing `lock` releases it.
            self.append_locked(files, object)?;
            lock.unlock()?;
        }
        self.lock = Some(lock);
        Ok(())
    }

    fn append_locked(&mut self, files: &Files, object: Vec<u8>) -> io::Result<()> {
        let now = if_exists(files.current().metadata())?;
        if now.as_ref().is_some_and(|now| now.len() >= files.rotate_at) {
            self.end = None;
            rotate(files)?;
        }
        let mut end = match self.end.take() {
            Some(end) if now.is_some_and(|now| end.is_still(&now)) => end,
            _ => End::open(files)?,
        };
        end.write(object, end.last)?;
        self.end = Some(end);
        Ok(())
    }
}

fn acquire(lock: &File, wait: bool) -> io::Result<bool> {
    let start = Instant::now();
    loop {
        match lock.try_lock() {
            Ok(()) => return Ok(true),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if !wait || start.elapsed() > PATIENCE => {
                return Ok(false);
            }
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_micros(200)),
        }
    }
}

fn rotate(files: &Files) -> io::Result<()> {
    let numbers = files.numbers()?;
    std::fs::rename(files.current(), files.full(numbers.last().map_or(1, |last| last + 1)))?;
    let mut surplus = numbers.iter().rev().skip(Files::KEPT - 1);
    surplus.try_for_each(|&number| std::fs::remove_file(files.full(number)))
}

impl End {
    fn open(files: &Files) -> io::Result<Self> {
        let mut file = open_private(&files.current())?;
        let metadata = file.metadata()?;
        let mut size = metadata.len();
        let mut last_byte = [b'\n'];
        file.read_at(&mut last_byte, size.saturating_sub(1))?;
        if last_byte != [b'\n'] {
            size += file.write(b"\n")? as u64;
        }
        let mut last = ORIGIN;
        for line in files.lines_backwards()? {
            if let Some(seal) = Seal::of(&line?).filter(|seal| seal.prev != UNLINKED) {
                last = seal.hash;
                break;
            }
        }
        Ok(Self { file, inode: metadata.ino(), size, last })
    }

    /// Nobody else has written since.
    fn is_still(&self, now: &Metadata) -> bool {
        (now.ino(), now.len()) == (self.inode, self.size)
    }

    fn write(&mut self, mut object: Vec<u8>, prev: Hash) -> io::Result<()> {
        self.last = seal(&mut object, &prev);
        self.size += object.len() as u64;
        self.file.write_all(&object)
    }
}
