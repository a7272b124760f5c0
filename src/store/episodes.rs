//! Episodes. Every way to get an episode names the groups that may be seen,
//! and what belongs to an episode is read only through one.

use anyhow::Result;
use rusqlite::{Row, named_params, params};
use serde::Serialize;

use super::connection::{Store, json_list};
use super::pending::Totals;
use crate::base::time::Time;
use crate::model::{Category, Channel, Episode, EpisodeRow, Group, Role, Scope, Standing, State};

const SELECT: &str =
    "SELECT row, id, group_id, key, name, source, kind, channel, trust, role, hash, time, created, updated,
    importance, serials, session, collection, shared, code_entities, state, lineage, invalid_at, expired_at, confidence,
    confirmed, used, replaces, category, branch, drift, pinned FROM episodes";

/// Which episodes to list. Empty lists and `None` do not narrow it.
#[derive(Clone, Default)]
pub struct Selection {
    pub roles: Vec<Role>,
    pub channels: Vec<Channel>,
    pub until: Option<Time>,
    pub limit: Option<usize>,
}

impl Selection {
    /// What people mean by episodes: all but the facts extracted from them.
    pub fn listed() -> Self {
        Self::of(&[Role::Note, Role::Document, Role::Conversation])
    }

    pub fn of(roles: &[Role]) -> Self {
        Self { roles: roles.to_vec(), ..Self::default() }
    }

    pub fn first(self, limit: usize) -> Self {
        Self { limit: Some(limit), ..self }
    }
}

#[derive(Serialize)]
pub struct Count {
    pub group_id: Group,
    pub channel: Channel,
    pub episodes: usize,
    pub last_hour: usize,
    pub last_day: usize,
    pub latest: Time,
}

fn read(row: &Row) -> rusqlite::Result<Episode> {
    Ok(Episode {
        row: row.get(0)?,
        id: row.get(1)?,
        group: row.get(2)?,
        key: row.get(3)?,
        name: row.get(4)?,
        source: row.get(5)?,
        kind: row.get(6)?,
        channel: row.get(7)?,
        trust: row.get(8)?,
        role: row.get(9)?,
        hash: row.get(10)?,
        time: row.get(11)?,
        created: row.get(12)?,
        updated: row.get(13)?,
        importance: row.get(14)?,
        serials: row.get(15)?,
        session: row.get(16)?,
        collection: row.get(17)?,
        shared: row.get(18)?,
        code_entities: row.get(19)?,
        category: row.get(28)?,
        branch: row.get(29)?,
        drift: row.get(30)?,
        pinned: row.get(31)?,
        standing: Standing {
            state: row.get(20)?,
            lineage: row.get(21)?,
            invalid_at: row.get(22)?,
            expired_at: row.get(23)?,
            confidence: row.get(24)?,
            confirmed: row.get(25)?,
            used: row.get(26)?,
            replaces: row.get_ref(27)?.as_str()?.split_whitespace().map(String::from).collect(),
        },
    })
}

impl Store {
    pub(super) fn episodes_where(
        &self,
        scope: &Scope,
        condition: &str,
        params: impl rusqlite::Params,
    ) -> Result<Vec<Episode>> {
        // A hook runs most statements once, and preparing one with every column takes longer than running it.
        let mut rows = self.db.prepare_cached(&format!("SELECT row FROM episodes WHERE {condition}"))?;
        let mut episodes = Vec::new();
        for row in rows.query_map(params, |row| row.get(0))? {
            episodes.extend(self.episode_at(scope, row?)?);
        }
        Ok(episodes)
    }

    pub fn episode(&self, scope: &Scope, id: &str) -> Result<Option<Episode>> {
        Ok(self.episodes_where(scope, "id = ?", [id])?.pop())
    }

    pub fn episode_at(&self, scope: &Scope, row: EpisodeRow) -> Result<Option<Episode>> {
        let episode = self.first(&format!("{SELECT} WHERE row = ?"), [row], read)?;
        Ok(episode.filter(|episode| scope.allows(&episode.group) && self.shows(episode)))
    }

    pub fn episode_keyed(&self, group: &Group, key: &str) -> Result<Option<Episode>> {
        Ok(self.episodes_where(&Scope::All, "group_id = ? AND key = ?", params![group, key])?.pop())
    }

    /// Oldest first. Within one second a correction follows what it replaces, whichever was stored here first.
    pub fn lineage(&self, scope: &Scope, lineage: &str) -> Result<Vec<Episode>> {
        let mut members = self.episodes_where(scope, "lineage = ? ORDER BY time, row", [lineage])?;
        for second in members.chunk_by_mut(|a, b| a.time == b.time) {
            for at in 0..second.len() {
                let rest = &second[at..];
                let is_ready = |one: &Episode| rest.iter().all(|other| !one.standing.replaces.contains(&other.id));
                let next = rest.iter().position(is_ready).unwrap_or(0);
                second[at..=at + next].rotate_right(1);
            }
        }
        Ok(members)
    }

    /// Those in a state other than current, newest first.
    pub fn episodes_in_state(&self, scope: &Scope, state: State) -> Result<Vec<Episode>> {
        self.episodes_where(scope, "state != 'current' AND state = ? ORDER BY time DESC", [state])
    }

    /// The thread that holds the mail with this link, and this time if one is given.
    pub fn episode_linking(&self, group: &Group, link: &str, time: Option<Time>) -> Result<Option<Episode>> {
        let condition =
            "row IN (SELECT key >> 20 FROM passages WHERE link GLOB 'mid:*' AND link = ? AND time = coalesce(?, time))";
        Ok(self
            .episodes_where(&Scope::one(group), condition, params![link, time])?
            .into_iter()
            .find(|episode| episode.role == Role::Document))
    }

    /// Those of a period whose names begin with `prefix`, newest first.
    pub fn documents_named(&self, group: &Group, prefix: &str, from: Time, to: Time) -> Result<Vec<Episode>> {
        let condition =
            "group_id = ? AND role = 'document' AND time BETWEEN ? AND ? AND instr(name, ?) = 1 ORDER BY time DESC";
        self.episodes_where(&Scope::All, condition, params![group, from, to, prefix])
    }

    pub fn episodes_citing(&self, group: &Group, source: &str) -> Result<Vec<Episode>> {
        self.episodes_where(&Scope::All, "group_id = ? AND source = ?", params![group, source])
    }

    /// A conversation and what was distilled from it, oldest first.
    pub fn episodes_of_session(&self, scope: &Scope, session: &str) -> Result<Vec<Episode>> {
        self.episodes_where(scope, "session = ? ORDER BY row", [session])
    }

    /// What was captured of a session, in whichever group.
    pub fn episode_of_session(&self, session: &str) -> Result<Option<Episode>> {
        Ok(self
            .episodes_where(&Scope::All, "session = ? AND role = 'conversation' ORDER BY row", [session])?
            .into_iter()
            .next())
    }

    /// The newest of one category.
    pub fn episodes_of_category(&self, group: &Group, category: Category, limit: usize) -> Result<Vec<Episode>> {
        let condition = "group_id = ? AND category = ? ORDER BY time DESC, row DESC LIMIT ?";
        self.episodes_where(&Scope::one(group), condition, params![group, category, limit])
    }

    /// Those of these rows whose episodes have one of the categories.
    pub fn rows_of_categories(&self, rows: &[EpisodeRow], categories: &[Category]) -> Result<Vec<EpisodeRow>> {
        let sql = "SELECT row FROM episodes WHERE row IN (SELECT value FROM json_each(?))
                   AND +category IN (SELECT value FROM json_each(?))";
        let rows: Vec<_> = rows.iter().map(|row| row.0).collect();
        self.all(sql, [json_list(&rows), json_list(categories)], |row| row.get(0))
    }

    /// The pins of one project or client, the newest first.
    pub fn pinned_in(&self, group: &Group) -> Result<Vec<Episode>> {
        self.episodes_where(&Scope::one(group), "pinned AND group_id = ? ORDER BY time DESC, row DESC", [group])
    }

    /// The newest handoffs of a branch. With `or_unknown`, those of no known branch count too.
    pub fn handoffs_on(
        &self,
        group: &Group,
        branch: Option<&str>,
        or_unknown: bool,
        limit: usize,
    ) -> Result<Vec<Episode>> {
        let condition = "group_id = ? AND category = 'handoff' AND (branch IS ? OR (? AND branch IS NULL))
                         ORDER BY time DESC, row DESC LIMIT ?";
        self.episodes_where(&Scope::one(group), condition, params![group, branch, or_unknown, limit])
    }

    /// The conversations that last replied on a branch, the latest first.
    pub fn conversations_on(&self, group: &Group, branch: Option<&str>, limit: usize) -> Result<Vec<Episode>> {
        let sql = "SELECT row FROM branches b CROSS JOIN episodes ON row = episode WHERE b.branch = ? AND group_id = ?
                   ORDER BY b.time DESC, row DESC LIMIT ?";
        let rows = self.all(sql, params![branch.unwrap_or(""), group, limit], |row| row.get(0))?;
        rows.into_iter().filter_map(|row| self.episode_at(&Scope::one(group), row).transpose()).collect()
    }

    /// The statements that were replaced or have expired, the last stored first.
    pub fn retired_statements(&self, scope: &Scope, limit: usize) -> Result<Vec<Episode>> {
        let condition = "state != 'current' AND state IN ('superseded', 'expired') AND +role IN ('note', 'fact')
                         AND +group_id IN (SELECT value FROM json_each(?)) ORDER BY +row DESC LIMIT ?";
        self.episodes_where(scope, condition, params![json_list(&self.groups(scope)?), limit])
    }

    /// The memories of more than ordinary importance, the most important first.
    pub fn important_episodes(&self, group: &Group, limit: usize) -> Result<Vec<Episode>> {
        let condition = "group_id = ? AND importance > 5 ORDER BY importance DESC, time DESC LIMIT ?";
        self.episodes_where(&Scope::All, condition, params![group, limit])
    }

    /// Newest first.
    pub fn episodes(&self, scope: &Scope, selection: &Selection) -> Result<Vec<Episode>> {
        let condition = "group_id = :group AND role = :role AND time <= :until
            AND (:channels = '[]' OR channel IN (SELECT value FROM json_each(:channels)))
            ORDER BY time DESC, row DESC LIMIT :limit";
        let limit = selection.limit.and_then(|limit| i64::try_from(limit).ok()).unwrap_or(-1);
        let mut episodes = Vec::new();
        for group in self.groups(scope)? {
            for role in if selection.roles.is_empty() { Role::ALL } else { &selection.roles } {
                let params = named_params! {
                    ":group": group, ":role": role, ":until": selection.until.unwrap_or(Time(i64::MAX)),
                    ":channels": json_list(&selection.channels), ":limit": limit,
                };
                episodes.extend(self.episodes_where(scope, condition, params)?);
            }
        }
        episodes.sort_by_key(|episode| std::cmp::Reverse((episode.time, episode.row)));
        episodes.truncate(selection.limit.unwrap_or(usize::MAX));
        Ok(episodes)
    }

    /// The rows of a group's episodes that are dated within a period and came by one of `channels`.
    pub fn episode_rows(
        &self,
        group: &Group,
        roles: &[Role],
        channels: &[Channel],
        from: Time,
        to: Time,
    ) -> Result<Vec<EpisodeRow>> {
        let sql = "SELECT row FROM episodes WHERE group_id = ?1 AND role IN (SELECT value FROM json_each(?2))
            AND time BETWEEN ?3 AND ?4 AND (?5 = '[]' OR channel IN (SELECT value FROM json_each(?5)))";
        self.all(sql, params![group, json_list(roles), from, to, json_list(channels)], |row| row.get(0))
    }

    /// Inserts an episode whose row is 0 and gives it one; otherwise saves its changes.
    pub fn save_episode(&self, episode: &mut Episode) -> Result<()> {
        let (e, s) = (&*episode, &episode.standing);
        let row = self.value(
            "INSERT INTO episodes VALUES (nullif(?1, 0), ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16,
                ?17, ?18, ?19, ?20, ?21, ?22, ?23, ?24, ?25, ?26, ?27, ?28, ?29, ?30, NULL, NULL, ?31)
             ON CONFLICT (row) DO UPDATE SET group_id = ?3, key = ?4, name = ?5, source = ?6, kind = ?7, channel = ?8,
                trust = ?9, role = ?10, hash = ?11, time = ?12, created = ?13, updated = ?14, importance = ?15,
                serials = ?16, session = ?17, collection = ?18, shared = ?19, code_entities = ?20, state = ?21,
                lineage = ?22, invalid_at = ?23, expired_at = ?24, confidence = ?25, confirmed = ?26, used = ?27, replaces = ?28,
                 category = ?29, branch = ?30, pinned = ?31
             RETURNING row",
            params![
                e.row, e.id, e.group, e.key, e.name, e.source, e.kind, e.channel, e.trust, e.role, e.hash, e.time,
                e.created, e.updated, e.importance, e.serials, e.session, e.collection, e.shared, e.code_entities,
                s.state, s.lineage, s.invalid_at, s.expired_at, s.confidence, s.confirmed, s.used, s.replaces.join(" "), e.category, e.branch, e.pinned],
        )?;
        self.touch_row(row)?;
        if std::mem::replace(&mut episode.row, row) == EpisodeRow::UNSTORED {
            self.tally(&episode.group, Totals { episodes: 1, ..Totals::default() });
        }
        Ok(())
    }

    /// Deletes the row and all that hangs from it. Its passages must be gone already.
    pub fn delete_episode(&self, episode: &Episode) -> Result<()> {
        self.touch_row(episode.row)?;
        let deleted = self.changed("DELETE FROM episodes WHERE row = ?", [episode.row])?;
        self.tally(&episode.group, Totals { episodes: -(deleted as i64), ..Totals::default() });
        Ok(())
    }

    /// How many notes and facts these groups hold, counting no further than 20,000.
    pub fn count_statements(&self, groups: &[Group]) -> Result<i64> {
        let sql = "SELECT count(*) FROM (SELECT 1 FROM episodes WHERE group_id IN (SELECT value FROM json_each(?))
                   AND role IN ('note', 'fact') LIMIT 20000)";
        self.value(sql, [json_list(groups)])
    }

    pub fn counts(&self) -> Result<Vec<Count>> {
        let sql =
            "SELECT group_id, channel, count(*), sum(updated > ?1 - 3600), sum(updated > ?1 - 86400), max(updated)
                   FROM episodes WHERE role != 'fact' GROUP BY 1, 2 ORDER BY 1, 2";
        let counts = self.all(sql, [Time::now()], |row| {
            let (group_id, channel, episodes) = (row.get(0)?, row.get(1)?, row.get(2)?);
            Ok(Count {
                group_id,
                channel,
                episodes,
                last_hour: row.get(3)?,
                last_day: row.get(4)?,
                latest: row.get(5)?,
            })
        })?;
        Ok(counts.into_iter().filter(|count| self.shows_group(&count.group_id)).collect())
    }

    /// Our notes that have ended by `now`, and that a server has or is to get.
    pub fn delivered_and_ended(&self, now: Time) -> Result<Vec<Episode>> {
        let condition = "row IN (SELECT episode FROM deliveries d WHERE d.state != 'withdrawn') AND role = 'note' AND \
            NOT shared AND invalid_at <= ?";
        self.episodes_where(&Scope::All, condition, [now])
    }

    pub fn has_read_files(&self, group: &Group) -> Result<bool> {
        self.value("SELECT EXISTS (SELECT 1 FROM episodes WHERE group_id = ? AND collection NOT NULL)", [group])
    }

    /// Every episode that is stored from now on has a later row.
    pub fn last_row(&self) -> Result<EpisodeRow> {
        self.value("SELECT coalesce(max(row), 0) FROM episodes", [])
    }

    pub fn count_episodes(&self) -> Result<usize> {
        self.value("SELECT count(*) FROM episodes WHERE role != 'fact'", [])
    }

    /// Calls `visit` with each episode in the order of storing. It may change or remove any of them.
    pub fn each_episode(&self, scope: &Scope, mut visit: impl FnMut(Episode) -> Result<()>) -> Result<()> {
        for row in self.all("SELECT row FROM episodes ORDER BY row", [], |row| row.get(0))? {
            self.episode_at(scope, row)?.map_or(Ok(()), &mut visit)?;
        }
        Ok(())
    }
}
