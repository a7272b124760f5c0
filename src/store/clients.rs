//! Which client each project belongs to. A client's projects all read its group.

use anyhow::Result;

use super::connection::Store;
use crate::model::{Group, Scope};

const CLIENT_OF: &str = "client of ";

impl Store {
    pub fn client_of(&self, project: &Group) -> Result<Option<Group>> {
        self.setting(&format!("{CLIENT_OF}{project}"))?.map(|name| name.parse()).transpose()
    }

    /// Each project that has a client, with that client.
    pub fn clients(&self) -> Result<Vec<(Group, Group)>> {
        let read = |(name, client): (String, String)| Ok((name[CLIENT_OF.len()..].parse()?, client.parse()?));
        self.settings(CLIENT_OF)?.into_iter().map(read).collect()
    }

    pub fn client_groups(&self) -> Result<Vec<Group>> {
        Ok(self.clients()?.into_iter().map(|(_, client)| client).collect())
    }

    pub fn set_client(&self, project: &Group, client: Option<&Group>) -> Result<()> {
        let name = format!("{CLIENT_OF}{project}");
        client.map_or_else(|| self.drop_setting(&name), |client| self.put_setting(&name, client.as_str()))
    }

    /// The groups that a project reads: itself, `fleet`, the pins and its client's.
    pub fn read_by(&self, project: &Group) -> Result<Vec<Group>> {
        Ok([project.clone(), Group::fleet(), Group::pins()].into_iter().chain(self.client_of(project)?).collect())
    }

    pub fn scope_of(&self, project: &Group) -> Result<Scope> {
        self.read_by(project).map(Scope::Only)
    }
}
