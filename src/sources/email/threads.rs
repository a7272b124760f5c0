//! Which mails belong together.

use foldhash::HashMap;

use super::mailbox::Place;
use super::message::Head;
use crate::base::time::{DAY, Time};
use crate::model::EpisodeRow;

/// How long after a mail one that merely shares its subject can be an answer to it.
pub const ANSWERED_WITHIN: i64 = 30 * DAY;

/// What threading needs of a mail. It is kept for every mail of a run, so it holds only hashes.
pub struct Entry {
    pub place: Place,
    pub time: Time,
    /// Whether it passed the filters. One that did not still joins its neighbours.
    pub wanted: bool,
    /// It is stored already, in the episode with this row, and need not be fetched.
    pub stored: Option<EpisodeRow>,
    pub id: Option<u64>,
    references: Box<[u64]>,
    topic: u64,
    is_reply: bool,
    sender: u64,
    people: Box<[u64]>,
}

fn hash(text: &str) -> u64 {
    std::hash::BuildHasher::hash_one(&foldhash::quality::FixedState::default(), text)
}

impl Entry {
    pub fn new(place: Place, head: &Head, wanted: bool, stored: Option<EpisodeRow>) -> Self {
        Self {
            place,
            time: head.time,
            wanted,
            stored,
            id: head.id.as_deref().map(hash),
            references: head.references.iter().map(|id| hash(id)).collect(),
            topic: hash(&head.topic()),
            is_reply: head.is_reply && !head.topic().is_empty(),
            sender: hash(&head.sender),
            people: head.addresses.iter().take(20).map(|address| hash(address)).collect(),
        }
    }
}

/// The threads, the one with the latest mail first; within each, the oldest mail first. Mails are
/// joined by every id that they name, seen or not. The subject counts only for a reply that names none.
pub fn assemble(mut entries: Vec<Entry>) -> Vec<Vec<Entry>> {
    entries.sort_by_key(|entry| entry.time);
    let mut leaders: Vec<_> = (0..entries.len()).collect();
    let (mut by_id, mut by_topic, mut by_episode) =
        (HashMap::default(), HashMap::<u64, Vec<usize>>::default(), HashMap::default());
    for (number, entry) in entries.iter().enumerate() {
        let earlier = by_topic.entry(entry.topic).or_default();
        let answered = earlier.iter().rev().take(50).copied().find(|&other| {
            let other = &entries[other];
            let acquainted = other.people.contains(&entry.sender) && entry.people.contains(&other.sender);
            entry.is_reply
                && entry.references.is_empty()
                && acquainted
                && entry.time.since(other.time) < ANSWERED_WITHIN
        });
        earlier.push(number);
        let named = entry.id.iter().chain(&entry.references).map(|id| *by_id.entry(*id).or_insert(number));
        for other in named.chain(answered).chain(entry.stored.map(|row| *by_episode.entry(row).or_insert(number))) {
            let (own, theirs) = (leader(&mut leaders, number), leader(&mut leaders, other));
            leaders[own.max(theirs)] = own.min(theirs);
        }
    }
    let mut threads = HashMap::<usize, Vec<Entry>>::default();
    for (number, entry) in entries.into_iter().enumerate() {
        threads.entry(leader(&mut leaders, number)).or_default().push(entry);
    }
    let mut threads: Vec<_> = threads.into_iter().collect();
    threads.sort_by_key(|(first, thread)| std::cmp::Reverse((thread.last().map(|entry| entry.time), *first)));
    threads.into_iter().map(|(_, thread)| thread).collect()
}

fn leader(leaders: &mut [usize], mut member: usize) -> usize {
    while leaders[member] != member {
        leaders[member] = leaders[leaders[member]];
        member = leaders[member];
    }
    member
}
