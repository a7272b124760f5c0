//! The outbox: which episodes a Graphiti server should hold, and which it should drop.

use anyhow::Result;
use rusqlite::{Row, params};

use super::connection::{self, Store};
use crate::base::text::named_enum;
use crate::base::time::Time;
use crate::model::{Channel, Episode, EpisodeRow, Group};

named_enum!(DeliveryState, "a delivery state" {
    Waiting = "waiting",
    /// The server said "queued", which promises nothing.
    Sent = "sent",
    /// Sent, to a server that cannot list the group.
    Unconfirmed = "unconfirmed",
    Listed = "listed",
    /// Taken off the server, because it is no longer true.
    Withdrawn = "withdrawn",
});

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Delivery {
    #[serde(skip)]
    pub episode: EpisodeRow,
    pub destination: String,
    pub state: DeliveryState,
    pub attempts: u32,
    pub sent: Option<Time>,
    pub print: Option<String>,
    pub hash: Option<String>,
    pub uuid: Option<String>,
}

impl Delivery {
    pub fn waiting(episode: &Episode, destination: &str) -> Self {
        let destination = destination.to_owned();
        Self {
            episode: episode.row,
            destination,
            state: DeliveryState::Waiting,
            attempts: 0,
            sent: None,
            print: None,
            hash: None,
            uuid: None,
        }
    }
}

pub struct Removal {
    pub destination: String,
    pub group: Group,
    pub print: String,
    pub asked: Time,
    pub seen: bool,
    pub resent: bool,
}

const SELECT: &str = "SELECT episode, destination, d.state, attempts, sent, print, d.hash, uuid FROM deliveries d";

fn read(row: &Row) -> rusqlite::Result<Delivery> {
    let (episode, destination, state) = (row.get(0)?, row.get(1)?, row.get(2)?);
    Ok(Delivery {
        episode,
        destination,
        state,
        attempts: row.get(3)?,
        sent: row.get(4)?,
        print: row.get(5)?,
        hash: row.get(6)?,
        uuid: row.get(7)?,
    })
}

impl Store {
    pub fn deliveries_of(&self, episode: &Episode) -> Result<Vec<Delivery>> {
        self.all(&format!("{SELECT} WHERE episode = ?"), [episode.row], read)
    }

    /// All that one server holds or is to hold of a group: notes before documents, then by age.
    pub fn deliveries(&self, destination: &str, group: &Group) -> Result<Vec<Delivery>> {
        let sql = format!(
            "{SELECT} JOIN episodes ON row = episode WHERE destination = ? AND group_id = ? \
             ORDER BY role != 'note', time, row"
        );
        self.all(&sql, params![destination, group], read)
    }

    pub fn put_delivery(&self, delivery: &Delivery) -> Result<()> {
        let Delivery { episode, destination, state, attempts, sent, print, hash, uuid } = delivery;
        let sql = "REPLACE INTO deliveries VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
        self.run(sql, params![episode, destination, state, attempts, sent, print, hash, uuid])
    }

    pub fn drop_delivery(&self, delivery: &Delivery) -> Result<()> {
        self.run(
            "DELETE FROM deliveries WHERE episode = ? AND destination = ?",
            params![delivery.episode, delivery.destination],
        )
    }

    /// The delivery that a server knows by `uuid`.
    pub fn delivery_known_as(&self, uuid: &str) -> Result<Option<Delivery>> {
        self.first(&format!("{SELECT} WHERE uuid = ?"), [uuid], read)
    }

    /// The groups that have anything at a server.
    pub fn groups_at(&self, destination: &str) -> Result<Vec<Group>> {
        let sql = "SELECT DISTINCT group_id FROM deliveries JOIN episodes ON row = episode WHERE destination = ?";
        self.all(sql, [destination], |row| row.get(0))
    }

    /// For each group, how many episodes no server has or is to get. Conversations are not counted.
    pub fn count_unsent(&self) -> Result<Vec<(Group, usize)>> {
        let sql = "SELECT group_id, count(*) FROM episodes WHERE role IN ('note', 'document')
                   AND row NOT IN (SELECT episode FROM deliveries) AND channel NOT IN (SELECT value FROM json_each(?))
                   AND coalesce(category, '') NOT IN ('handoff', 'fix') GROUP BY 1";
        let kept: Vec<_> = Channel::ALL.iter().filter(|channel| !channel.traits().is_shared).collect();
        self.all(sql, [connection::json_list(&kept)], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// Each server and group with something to send, confirm or remove.
    pub fn open_routes(&self) -> Result<Vec<(String, Group)>> {
        let sql = "SELECT destination, group_id FROM deliveries d JOIN episodes ON row = episode
                   WHERE d.state IN ('waiting', 'sent', 'unconfirmed')
                   UNION SELECT destination, group_id FROM removals ORDER BY 1, 2";
        self.all(sql, [], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    pub fn count_deliveries(&self, state: DeliveryState) -> Result<usize> {
        self.value("SELECT count(*) FROM deliveries WHERE state = ?", [state])
    }

    pub fn removals(&self) -> Result<Vec<Removal>> {
        self.all("SELECT destination, group_id, print, asked, seen, resent FROM removals", [], |row| {
            Ok(Removal {
                destination: row.get(0)?,
                group: row.get(1)?,
                print: row.get(2)?,
                asked: row.get(3)?,
                seen: row.get(4)?,
                resent: row.get(5)?,
            })
        })
    }

    pub fn put_removal(&self, removal: &Removal) -> Result<()> {
        let Removal { destination, group, print, asked, seen, resent } = removal;
        self.run(
            "REPLACE INTO removals VALUES (?, ?, ?, ?, ?, ?)",
            params![destination, group, print, asked, seen, resent],
        )
    }

    pub fn drop_removal(&self, removal: &Removal) -> Result<()> {
        let sql = "DELETE FROM removals WHERE destination = ? AND group_id = ? AND print = ?";
        self.run(sql, params![removal.destination, removal.group, removal.print])
    }
}
