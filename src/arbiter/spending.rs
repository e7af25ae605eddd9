//! What the day's reviews have spent, in a file that all of Sluice's processes share.
//!
//! A call is charged at its worst before it is made and put right afterwards, so neither a crash
//! nor many reviews at once can overrun the calls or the tokens.

use std::fs::{File, TryLockError};
use std::io::ErrorKind;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};

use crate::config::{DailyLimits, Home, PRIVATE, open_private, replace_file};

/// The version of the file's format.
const FORMAT: u32 = 1;
const FILE: &str = "arbiter-spending.json";
/// How many times the lock is tried. It is held for one small write.
const LOCK_TRIES: usize = 1000;

pub struct DayBook {
    home: Home,
    limits: DailyLimits,
}

/// What a call was charged before it was made.
pub struct Deposit {
    day: Date,
    tokens: u64,
}

#[derive(Default, Serialize, Deserialize)]
struct Spent {
    version: u32,
    day: Date,
    calls: u64,
    tokens: u64,
    seconds: f64,
}

impl DayBook {
    pub fn new(home: &Home, limits: DailyLimits) -> Self {
        Self { home: home.clone(), limits }
    }

    /// Charges one call of at most `tokens`. Also returns the time that the day has left.
    pub fn deposit(&self, tokens: u64, now: Timestamp) -> anyhow::Result<(Deposit, Duration)> {
        let day = Offset::UTC.to_datetime(now).date();
        self.update(|spent| {
            if spent.day != day {
                *spent = Spent { version: FORMAT, day, ..Spent::default() };
            }
            spent.calls = spent.calls.saturating_add(1);
            spent.tokens = spent.tokens.saturating_add(tokens);
            let seconds_left = self.limits.seconds as f64 - spent.seconds;
            let overrun = [
                ("calls", spent.calls > self.limits.calls),
                ("tokens", spent.tokens > self.limits.tokens),
                ("seconds", seconds_left <= 0.0),
            ];
            if let Some((name, _)) = overrun.into_iter().find(|(_, is_over)| *is_over) {
                bail!("today's budget is spent (`arbiter_daily.{name}`)");
            }
            let time_left = Duration::from_secs_f64(seconds_left.min(u32::MAX.into()));
            Ok((Deposit { day, tokens }, time_left))
        })
    }

    /// Replaces a deposit with what the call took. Without `tokens` the model never ran, and the
    /// call is given back: an outage must not use up the day.
    pub fn settle(
        &self,
        deposit: Deposit,
        tokens: Option<u64>,
        time: Duration,
    ) -> anyhow::Result<()> {
        self.update(|spent| {
            if spent.day == deposit.day {
                let others = spent.tokens.saturating_sub(deposit.tokens);
                spent.tokens = others.saturating_add(tokens.unwrap_or_default());
                spent.calls = spent.calls.saturating_sub(tokens.is_none().into());
                spent.seconds += time.as_secs_f64();
            }
            Ok(())
        })
    }

    /// Saves nothing if `change` fails.
    fn update<T>(&self, change: impl FnOnce(&mut Spent) -> anyhow::Result<T>) -> anyhow::Result<T> {
        let unusable =
            || format!("{FILE} in Sluice's home cannot be used; free space or remove it");
        let _lock = self.lock().with_context(unusable)?;
        let mut spent = self.read().with_context(unusable)?;
        let outcome = change(&mut spent)?;
        self.write(&spent).with_context(unusable)?;
        Ok(outcome)
    }

    fn read(&self) -> anyhow::Result<Spent> {
        let spent: Spent = match std::fs::read(self.home.dir.join(FILE)) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                Spent { version: FORMAT, ..Spent::default() }
            }
            text => serde_json::from_slice(&text?)?,
        };
        ensure!(spent.version == FORMAT, "it is of another version");
        Ok(spent)
    }

    fn write(&self, spent: &Spent) -> anyhow::Result<()> {
        replace_file(&self.home.dir.join(FILE), serde_json::to_vec(spent)?, PRIVATE)
    }

    /// Gives up on a holder that is frozen, where a plain `lock` would wait for ever.
    fn lock(&self) -> anyhow::Result<File> {
        self.home.create()?;
        let lock = open_private(&self.home.dir.join("arbiter-spending.lock"))?;
        for _ in 0..LOCK_TRIES {
            match lock.try_lock() {
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(2)),
                tried => return Ok(tried.map(|()| lock)?),
            }
        }
        bail!("another process holds its lock")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIMITS: DailyLimits = DailyLimits { calls: 5, tokens: 1000, seconds: 10 };

    fn book(folder: &tempfile::TempDir) -> DayBook {
        DayBook::new(&Home { dir: folder.path().into() }, LIMITS)
    }

    fn refusal(book: &DayBook, tokens: u64, now: Timestamp) -> String {
        book.deposit(tokens, now).err().map(|error| format!("{error:#}")).unwrap_or_default()
    }

    #[test]
    fn spending_outlives_its_process_and_ends_with_the_day() {
        let folder = tempfile::tempdir().unwrap();
        let (late, next) = ("2030-01-01T23:59:59Z", "2030-01-02T00:00:00Z");
        let (late, next) = (late.parse().unwrap(), next.parse().unwrap());
        let (deposit, _) = book(&folder).deposit(900, late).unwrap();
        assert!(refusal(&book(&folder), 200, late).contains("arbiter_daily.tokens"));
        book(&folder).settle(deposit, Some(100), Duration::from_secs(4)).unwrap();
        let (deposit, time_left) = book(&folder).deposit(900, late).unwrap();
        assert_eq!(time_left, Duration::from_secs(6));
        book(&folder).settle(deposit, None, time_left).unwrap();
        assert!(refusal(&book(&folder), 1, late).contains("arbiter_daily.seconds"));
        assert_eq!(refusal(&book(&folder), 1000, next), "");
    }

    #[test]
    fn reviews_at_once_share_one_limit() {
        let (folder, now) = (tempfile::tempdir().unwrap(), Timestamp::now());
        let granted = std::thread::scope(|scope| {
            let tries: Vec<_> =
                (0..16).map(|_| scope.spawn(|| book(&folder).deposit(1, now).is_ok())).collect();
            tries.into_iter().map(|it| u64::from(it.join().unwrap())).sum::<u64>()
        });
        assert_eq!(granted, LIMITS.calls);
    }

    #[test]
    fn a_damaged_file_grants_nothing_and_is_kept() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(FILE), "{\"vers").unwrap();
        assert!(refusal(&book(&folder), 1, Timestamp::now()).contains("remove it"));
        assert_eq!(std::fs::read(folder.path().join(FILE)).unwrap(), b"{\"vers");
    }
}
