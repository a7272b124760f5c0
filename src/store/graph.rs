//! Entities, the memories that mention them, and the facts between them.

use anyhow::Result;
use rusqlite::{Row, params};

use super::connection::{self, Store};
use crate::base::time::Time;
use crate::model::{Entity, Episode, EpisodeRow, Fact, Group, Scope};

const ENTITY: &str = "SELECT id, e.group_id, name, kind, attributes, created,
    (SELECT json_group_array(alias) FROM aliases WHERE entity = id AND alias != name) FROM entities e";

const FACT: &str = "SELECT id, memory, source, relation, target FROM facts";

fn entity(row: &Row) -> rusqlite::Result<Entity> {
    let json = |column: usize| row.get::<_, String>(column);
    Ok(Entity {
        id: row.get(0)?,
        group: row.get(1)?,
        name: row.get(2)?,
        kind: row.get(3)?,
        attributes: serde_json::from_str(&json(4)?).unwrap_or_default(),
        created: row.get(5)?,
        aliases: serde_json::from_str(&json(6)?).unwrap_or_default(),
    })
}

fn fact(row: &Row) -> rusqlite::Result<Fact> {
    Ok(Fact { id: row.get(0)?, memory: row.get(1)?, source: row.get(2)?, relation: row.get(3)?, target: row.get(4)? })
}

impl Store {
    pub fn entity(&self, scope: &Scope, id: &str) -> Result<Option<Entity>> {
        Ok(self
            .shown(self.all(&format!("{ENTITY} WHERE id = ?"), [id], entity)?)?
            .pop()
            .filter(|entity| scope.allows(&entity.group)))
    }

    pub fn entity_called(&self, group: &Group, form: &str) -> Result<Option<Entity>> {
        let sql = format!("{ENTITY} WHERE id = (SELECT entity FROM aliases WHERE group_id = ? AND form = ?)");
        Ok(self.shown(self.all(&sql, params![group, form], entity)?)?.pop())
    }

    /// Up to `limit` forms of a group's aliases that begin with `prefix`.
    pub fn forms_from(&self, group: &Group, prefix: &str, limit: usize) -> Result<Vec<String>> {
        let sql = "SELECT DISTINCT form FROM aliases WHERE group_id = ?1 AND form BETWEEN ?2 AND ?2 || char(0x10ffff) \
            LIMIT ?3";
        self.all(sql, params![group, prefix, limit], |row| row.get(0))
    }

    pub fn entities_exist(&self, group: &Group) -> Result<bool> {
        self.value("SELECT EXISTS (SELECT 1 FROM entities WHERE group_id = ?)", [group])
    }

    /// The most mentioned first.
    pub fn entities(&self, scope: &Scope, limit: usize) -> Result<Vec<Entity>> {
        let sql = format!(
            "{ENTITY} WHERE e.group_id IN (SELECT value FROM json_each(?))
             ORDER BY (SELECT count(*) FROM mentions WHERE entity = id) DESC, name LIMIT ?"
        );
        self.shown(self.all(
            &sql,
            params![connection::json_list(&self.groups(scope)?), i64::try_from(limit).unwrap_or(-1)],
            entity,
        )?)
    }

    /// Those with an alias whose form holds `part`: where it begins so first, then the most mentioned.
    pub fn entities_holding(&self, scope: &Scope, part: &str, limit: usize) -> Result<Vec<Entity>> {
        let sql = format!(
            "{ENTITY} JOIN (SELECT entity AS named, min(instr(form, ?2)) AS place FROM aliases
                 WHERE group_id IN (SELECT value FROM json_each(?1)) AND instr(form, ?2) GROUP BY 1) ON named = id
             ORDER BY place > 1, (SELECT count(*) FROM mentions WHERE entity = id) DESC, name LIMIT ?3"
        );
        self.shown(self.all(&sql, params![connection::json_list(&self.groups(scope)?), part, limit], entity)?)
    }

    pub fn count_entities(&self, scope: &Scope) -> Result<usize> {
        let sql = "SELECT count(*) FROM entities WHERE group_id IN (SELECT value FROM json_each(?))";
        self.value(sql, [connection::json_list(&self.groups(scope)?)])
    }

    pub fn entities_in(&self, memory: &Episode) -> Result<Vec<Entity>> {
        self.shown(self.all(
            &format!("{ENTITY} WHERE id IN (SELECT entity FROM mentions WHERE memory = ?)"),
            [memory.row],
            entity,
        )?)
    }

    /// Saves an entity, with each of its names under the form that `form_of` gives it.
    pub fn save_entity(&self, entity: &Entity, form_of: impl Fn(&str) -> String) -> Result<()> {
        let Entity { id, group, name, kind, attributes, created, aliases } = entity;
        let sql = "INSERT INTO entities VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE SET name = ?3, kind = \
            ?4, attributes = ?5";
        self.run(sql, params![id, group, name, kind, serde_json::to_string(attributes)?, created])?;
        self.run("DELETE FROM aliases WHERE entity = ?", [id])?;
        for alias in aliases.iter().chain([name]) {
            self.run("INSERT OR IGNORE INTO aliases VALUES (?, ?, ?, ?)", params![group, form_of(alias), id, alias])?;
        }
        Ok(())
    }

    pub fn delete_entity(&self, entity: &Entity) -> Result<()> {
        self.run("DELETE FROM entities WHERE id = ?", [&entity.id])
    }

    pub fn add_mention(&self, entity: &str, memory: &Episode) -> Result<()> {
        self.touch_row(memory.row)?;
        self.run(
            "INSERT OR IGNORE INTO mentions SELECT id, ?2 FROM entities WHERE id = ?1",
            params![entity, memory.row],
        )
    }

    /// Of the first and the last memories to mention an entity: whether one is not external, and their latest time.
    pub fn standing_of(&self, entity: &Entity) -> Result<(bool, Option<Time>)> {
        let sql = "SELECT coalesce(max(trust != 'external'), 0), max(time) FROM episodes
             WHERE row IN (SELECT memory FROM mentions WHERE entity = ?1 ORDER BY memory LIMIT 50)
                OR row IN (SELECT memory FROM mentions WHERE entity = ?1 ORDER BY memory DESC LIMIT 50)";
        Ok(self.first(sql, [&entity.id], |row| Ok((row.get(0)?, row.get(1)?)))?.unwrap_or_default())
    }

    /// Takes a memory out of the graph.
    pub fn disconnect(&self, memory: &Episode) -> Result<()> {
        self.run("DELETE FROM facts WHERE memory = ?", [memory.row])?;
        self.run("DELETE FROM mentions WHERE memory = ?", [memory.row])
    }

    /// The rows of the memories that mention an entity, the last stored first.
    pub fn mentions_of(&self, entity: &Entity, limit: usize) -> Result<Vec<EpisodeRow>> {
        let sql = "SELECT memory FROM mentions WHERE entity = ? ORDER BY memory DESC LIMIT ?";
        self.all(sql, params![entity.id, i64::try_from(limit).unwrap_or(-1)], |row| row.get(0))
    }

    pub fn was_mentioned_by(&self, entity: &Entity, time: Time) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM mentions JOIN episodes ON row = memory WHERE entity = ? AND time <= ?)";
        self.value(sql, params![entity.id, time])
    }

    pub fn fact(&self, id: &str) -> Result<Option<Fact>> {
        self.first(&format!("{FACT} WHERE id = ?"), [id], fact)
    }

    pub fn facts_of(&self, memory: &Episode) -> Result<Vec<Fact>> {
        self.all(&format!("{FACT} WHERE memory = ?"), [memory.row], fact)
    }

    pub fn edges_at(&self, entity: &Entity) -> Result<Vec<Fact>> {
        self.all(&format!("{FACT} WHERE source = ?1 OR target = ?1 ORDER BY memory DESC"), [&entity.id], fact)
    }

    pub fn add_fact(&self, fact: &Fact) -> Result<()> {
        let Fact { id, memory, source, relation, target } = fact;
        self.run("INSERT OR IGNORE INTO facts VALUES (?, ?, ?, ?, ?)", params![id, memory, source, relation, target])
    }

    pub fn delete_fact(&self, id: &str) -> Result<()> {
        self.run("DELETE FROM facts WHERE id = ?", [id])
    }

    /// How many entities and how many facts there are.
    pub fn count_graph(&self) -> Result<(usize, usize)> {
        Ok((self.value("SELECT count(*) FROM entities", [])?, self.value("SELECT count(*) FROM facts", [])?))
    }
}
