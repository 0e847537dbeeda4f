use mcp_client::{
    McpHostBuilder,
    config::{ChangeSignal, Subscription, WorkspaceRoot},
};

use crate::{
    Database, Error, PostgresCache, PostgresChoices, PostgresSecrets, PostgresServers, TenantId,
    database::Parts,
    listener::Topic,
    pool::{Change, Changing, lock_number},
};

/// One tenant's part of a [`Database`]. Its stores can reach no other's.
#[derive(Debug, Clone)]
pub struct Tenant {
    database: Database,
    id: TenantId,
}

impl Tenant {
    pub(crate) fn new(database: Database, id: TenantId) -> Self {
        Self { database, id }
    }

    /// Whose it is.
    pub fn id(&self) -> &TenantId {
        &self.id
    }

    /// Gives the builder all of the tenant's stores.
    pub fn attach(&self, builder: McpHostBuilder) -> McpHostBuilder {
        let tenant = self.clone();
        let builder = builder.global_store(self.servers()).project_stores(move |root| tenant.project_servers(root));
        builder.choice_store(self.choices()).secret_store(self.secrets()).cache_store(self.cache())
    }

    /// The global servers.
    pub fn servers(&self) -> PostgresServers {
        PostgresServers::new(self.clone(), "global".into())
    }

    /// The project servers of one workspace.
    pub fn project_servers(&self, root: &WorkspaceRoot) -> PostgresServers {
        PostgresServers::new(self.clone(), root.storage_key())
    }

    /// Switches, approvals, rules and trust.
    pub fn choices(&self) -> PostgresChoices {
        PostgresChoices(self.clone())
    }

    /// Saved variables and tokens.
    pub fn secrets(&self) -> PostgresSecrets {
        PostgresSecrets(self.clone())
    }

    /// Remembered tool lists, embeddings and catalog pages.
    pub fn cache(&self) -> PostgresCache {
        PostgresCache(self.clone())
    }

    /// Deletes all that the tenant has, in one step. Shut its hosts down first, or they may write again.
    pub async fn erase(&self) -> Result<(), Error> {
        const ERASE: &str = "with servers as (delete from mcp_servers where tenant = $1), \
            choices as (delete from mcp_choices where tenant = $1), \
            secrets as (delete from mcp_secrets where tenant = $1) \
            delete from mcp_cache where tenant = $1";
        self.change(|change, tenant| {
            Box::pin(async move {
                change.query(ERASE, &[&tenant.id.as_str()]).await?;
                for table in [Table::Servers, Table::Choices, Table::Secrets] {
                    tenant.topic(table).announce(change).await?;
                }
                Ok(())
            })
        })
        .await
    }

    pub(crate) fn parts(&self) -> &Parts {
        &self.database.0
    }

    /// A tenant's changes take turns, on all replicas.
    pub(crate) async fn change<T>(
        &self,
        change: impl for<'a> FnOnce(&'a Change<'a>, Self) -> Changing<'a, T>,
    ) -> Result<T, Error> {
        self.parts().pool.change(lock_number(&["change", self.id.as_str()]), |open| change(open, self.clone())).await
    }

    pub(crate) fn topic(&self, table: Table) -> Topic {
        let name = match table {
            Table::Servers => "servers",
            Table::Choices => "choices",
            Table::Secrets => "secrets",
        };
        Topic::new(name, &self.id)
    }

    pub(crate) fn watch(&self, table: Table, signal: ChangeSignal) -> Subscription {
        self.parts().watchers.watch(self.topic(table), signal)
    }
}

/// A table whose changes are told of.
#[derive(Clone, Copy)]
pub(crate) enum Table {
    Servers,
    Choices,
    Secrets,
}
