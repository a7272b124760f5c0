//! A mailbox on an IMAP server. Nothing is ever marked as read: the folder is opened with
//! `EXAMINE`, and mail is fetched with `BODY.PEEK`.

use std::collections::HashMap;
use std::sync::Mutex;

use anyhow::{Result, anyhow, ensure};

use super::connection::{Account, Session};
use super::mailbox::{Mailbox, Place, Window};
use super::message::{Head, MAX_BYTES};
use crate::base::time::{DAY, Time};
use crate::memory::ingest::Ingest;

const RECONNECTS: usize = 3;

const HEADERS_PER_FETCH: usize = 500;

const BODIES_PER_FETCH: usize = 25;

pub struct Server {
    account: Account,
    validity: Option<u32>,
    batch_days: i64,
    /// One for each worker; `None` until it is needed, and after it has dropped.
    sessions: Vec<Option<Session>>,
}

type Scanned = (Place, Time, Result<Head>);

impl Server {
    /// Logs in once before any worker does, so that a wrong password is tried only once.
    pub fn open(account: Account, batch_days: u32, workers: usize) -> Result<Self> {
        let (session, validity) = account.connect()?;
        let sessions = [Some(session)].into_iter().chain(std::iter::repeat_with(|| None)).take(workers).collect();
        Ok(Self { account, validity, batch_days: batch_days.into(), sessions })
    }

    /// Does each task on one of the sessions, reconnecting after a drop. Results keep their order.
    fn each<T: Sync, R: Send>(
        &mut self,
        tasks: &[T],
        work: impl Fn(&mut Session, &T) -> Result<R> + Sync,
    ) -> Vec<Result<R>> {
        let (queue, results) = (Mutex::new(tasks.iter().enumerate()), Mutex::new(Vec::new()));
        let (account, validity) = (&self.account, self.validity);
        let attempt = |slot: &mut Option<Session>, task: &T| {
            let mut session = match slot.take() {
                Some(session) => session,
                None => {
                    let (session, now) = account.connect()?;
                    ensure!(now == validity, "the server renumbered the folder during the run: run this again");
                    session
                }
            };
            work(&mut session, task).inspect(|_| *slot = Some(session))
        };
        let dropped = |error: &anyhow::Error| {
            error.chain().any(|cause| cause.is::<std::io::Error>() || cause.is::<imap::Error>())
        };
        std::thread::scope(|threads| {
            for slot in self.sessions.iter_mut().take(tasks.len()) {
                threads.spawn(|| {
                    while let Some((number, task)) = queue.lock().ok().and_then(|mut queue| queue.next()) {
                        let mut outcome = attempt(slot, task);
                        for tries in 0..RECONNECTS as u64 {
                            if outcome.as_ref().is_err_and(dropped) {
                                std::thread::sleep(std::time::Duration::from_millis(400 * tries));
                                outcome = attempt(slot, task);
                            }
                        }
                        let _ = results.lock().map(|mut results| results.push((number, outcome)));
                    }
                });
            }
        });
        let mut results = results.into_inner().unwrap_or_default();
        results.sort_by_key(|(number, _)| *number);
        results.into_iter().map(|(_, outcome)| outcome).collect()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.sessions.iter_mut().flatten().for_each(|session| drop(session.logout()));
    }
}

fn day(time: Time) -> impl std::fmt::Display {
    time.date().format("%-d-%b-%Y")
}

fn uid_set(uids: impl Iterator<Item = u64>) -> String {
    uids.map(|uid| uid.to_string()).collect::<Vec<_>>().join(",")
}

fn headers_in(session: &mut Session, search: &String) -> Result<Vec<Scanned>> {
    let mut uids: Vec<_> = session.uid_search(search)?.into_iter().map(u64::from).collect();
    uids.sort_unstable();
    let mut scanned = Vec::new();
    for uids in uids.chunks(HEADERS_PER_FETCH) {
        for fetched in
            session.uid_fetch(uid_set(uids.iter().copied()), "(UID RFC822.SIZE INTERNALDATE BODY.PEEK[HEADER])")?.iter()
        {
            // A server may slip in news of other mail, which has no headers.
            let Some((uid, headers)) = fetched.uid.zip(fetched.header()) else { continue };
            let arrived = fetched.internal_date().map_or_else(Time::now, |at| Time(at.timestamp()));
            scanned.push((
                Place { file: 0, at: uid.into(), size: fetched.size.unwrap_or(0).into() },
                arrived,
                Head::parse(headers, arrived),
            ));
        }
    }
    Ok(scanned)
}

impl Mailbox for Server {
    fn name(&self) -> String {
        let Account { user, host, port, folder, .. } = &self.account;
        format!("{user} {host}:{port} {folder}")
    }

    fn scan(
        &mut self,
        ingest: &mut Ingest,
        window: Window,
        found: &mut dyn FnMut(&mut Ingest, Place, Head),
    ) -> Result<bool> {
        // The server judges days in its own zone, so each end is widened by one.
        let (first, end) = (
            window.from.unwrap_or_default().max(Time(2 * DAY)).plus(-DAY),
            window.to.unwrap_or_else(Time::now).plus(DAY),
        );
        let starts = std::iter::successors(Some(first), |from| {
            Some(from.plus(self.batch_days * DAY)).filter(|next| *next <= end)
        });
        let searches: Vec<_> = starts
            .map(|from| match from.plus(self.batch_days * DAY) {
                next if next > end && window.to.is_none() => format!("SINCE {}", day(from)),
                next => format!("SINCE {} BEFORE {}", day(from), day(next.min(end.plus(DAY)))),
            })
            .collect();
        let mut older = self
            .each(&[()], |session, ()| Ok(!session.uid_search(format!("BEFORE {}", day(first)))?.is_empty()))
            .swap_remove(0)?;
        let mut seen = std::collections::HashSet::new();
        for searches in searches.chunks(4 * self.sessions.len()) {
            for scanned in self.each(searches, headers_in) {
                for (place, arrived, head) in scanned?.into_iter().filter(|(place, ..)| seen.insert(place.at)) {
                    ingest.progress.advance(1);
                    match head {
                        Ok(head) if window.holds(arrived) => found(ingest, place, head),
                        Ok(_) => older |= window.from.is_some_and(|from| arrived < from),
                        Err(error) => ingest.fail(&format!("the mail with UID {}", place.at), &error),
                    }
                }
            }
        }
        Ok(older)
    }

    fn fetch(&mut self, places: &[Place]) -> Vec<Result<Option<Vec<u8>>>> {
        let batches: Vec<_> = places.chunks(BODIES_PER_FETCH).collect();
        let outcomes = self.each(&batches, |session, batch| {
            let part = if batch.iter().any(|place| place.size > MAX_BYTES) {
                format!("<0.{MAX_BYTES}>")
            } else {
                String::new()
            };
            let fetched =
                session.uid_fetch(uid_set(batch.iter().map(|place| place.at)), format!("(UID BODY.PEEK[]{part})"))?;
            Ok(fetched
                .iter()
                .filter_map(|one| Some((u64::from(one.uid?), one.body()?.to_vec())))
                .collect::<HashMap<_, _>>())
        });
        let mut bodies = Vec::new();
        for (batch, mut outcome) in batches.into_iter().zip(outcomes) {
            bodies.extend(batch.iter().map(|place| {
                outcome.as_mut().map(|found| found.remove(&place.at)).map_err(|error| anyhow!("{error:#}"))
            }));
        }
        bodies
    }
}
