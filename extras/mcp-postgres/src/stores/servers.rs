use mcp_client::{
    HostError, async_trait,
    config::{
        ChangeSignal, DefinitionEdit, Diagnostic, Loaded, ServerDefinition, ServerName, ServerSource, ServerStore,
        StoreError, Subscription,
    },
};

use crate::{
    Error, Tenant,
    error::Failure,
    pool::{Change, column},
    tenant::Table,
};

/// What one tenant can make a replica hold, in one scope.
const MOST_SERVERS: i64 = 1_000;
const MOST_BYTES: usize = 64 << 10;

/// A tenant's [`ServerStore`], for its global servers or for one workspace's.
#[derive(Debug, Clone)]
pub struct PostgresServers {
    tenant: Tenant,
    scope: String,
}

/// A change that is refused leaves the transaction whole.
type Outcome = Result<Result<(), StoreError>, Failure>;

impl PostgresServers {
    pub(crate) fn new(tenant: Tenant, scope: String) -> Self {
        Self { tenant, scope }
    }

    async fn read(&self) -> Result<Loaded, Error> {
        let sql = "select name, definition from mcp_servers where tenant = $1 and scope = $2 order by name";
        let (mut servers, mut diagnostics) = (Vec::new(), Vec::new());
        for row in self.tenant.parts().pool.query(sql, &[&self.tenant.id().as_str(), &self.scope]).await? {
            match parse(column(&row, 0)?, column(&row, 1)?) {
                Ok(server) => servers.push(server),
                Err(why) => diagnostics.push(why),
            }
        }
        Ok(Loaded::new(servers, diagnostics))
    }

    async fn find(&self, change: &Change<'_>, name: &ServerName) -> Result<Option<String>, Failure> {
        let sql = "select definition from mcp_servers where tenant = $1 and scope = $2 and name = $3";
        let rows = change.query(sql, &[&self.tenant.id().as_str(), &self.scope, &name.as_str()]).await?;
        Ok(rows.first().map(|row| column(row, 0)).transpose()?)
    }

    /// Writes `server` in place of the one named `old`, or as a new one.
    async fn write(&self, change: &Change<'_>, old: Option<&ServerName>, server: &ServerDefinition) -> Outcome {
        let (tenant, name) = (self.tenant.id().as_str(), server.name());
        let text = match serialize(server) {
            Ok(text) => text,
            Err(why) => return Ok(Err(StoreError::Invalid(why))),
        };
        if old != Some(name) && self.find(change, name).await?.is_some() {
            return Ok(Err(StoreError::Exists(name.clone())));
        }
        if let Some(old) = old {
            let sql =
                "update mcp_servers set name = $4, definition = $5 where tenant = $1 and scope = $2 and name = $3";
            change.query(sql, &[&tenant, &self.scope, &old.as_str(), &name.as_str(), &text]).await?;
        } else {
            let sql = "insert into mcp_servers select $1::text, $2::text, $3::text, $4::text \
                where (select count(*) from mcp_servers where tenant = $1 and scope = $2) < $5 returning 1";
            if change.query(sql, &[&tenant, &self.scope, &name.as_str(), &text, &MOST_SERVERS]).await?.is_empty() {
                let why = Diagnostic::error("there are already 1,000 servers").with_remedy("remove one first");
                return Ok(Err(StoreError::Invalid(why)));
            }
        }
        self.tenant.topic(Table::Servers).announce(change).await.map(Ok)
    }
}

fn parse(name: &str, text: &str) -> Result<ServerDefinition, Diagnostic> {
    serde_json::from_str(text).map_err(|why| Diagnostic::error(why.to_string()).with_server(name))
}

/// Only what would load again.
fn serialize(server: &ServerDefinition) -> Result<String, Diagnostic> {
    let (name, text) = (server.name().as_str(), serde_json::json!(server).to_string());
    if text.len() > MOST_BYTES {
        return Err(Diagnostic::error("the definition is larger than 64 KiB").with_server(name));
    }
    parse(name, &text).map(|_| text)
}

#[async_trait]
impl ServerSource for PostgresServers {
    async fn load(&self) -> Loaded {
        self.read().await.unwrap_or_else(|why| Loaded::unreadable(Diagnostic::error(why.to_string()).passing(true)))
    }

    async fn watch(&self, signal: ChangeSignal) -> Result<Subscription, HostError> {
        Ok(self.tenant.watch(Table::Servers, signal))
    }
}

#[async_trait]
impl ServerStore for PostgresServers {
    async fn add(&self, definition: ServerDefinition) -> Result<(), StoreError> {
        let this = self.clone();
        self.tenant.change(|change, _| Box::pin(async move { this.write(change, None, &definition).await })).await?
    }

    async fn edit(&self, name: &ServerName, edit: DefinitionEdit) -> Result<(), StoreError> {
        let (this, name) = (self.clone(), name.clone());
        let changing = self.tenant.change(|change, _| {
            Box::pin(async move {
                match this.find(change, &name).await?.map(|text| parse(name.as_str(), &text)) {
                    Some(Ok(server)) => this.write(change, Some(&name), &edit(server)).await,
                    Some(Err(why)) => Ok(Err(StoreError::Invalid(why))),
                    None => Ok(Err(StoreError::NotFound(name))),
                }
            })
        });
        changing.await?
    }

    async fn remove(&self, name: &ServerName) -> Result<(), StoreError> {
        let (scope, name) = (self.scope.clone(), name.clone());
        let changing = self.tenant.change(|change, tenant| {
            Box::pin(async move {
                let sql = "delete from mcp_servers where tenant = $1 and scope = $2 and name = $3 returning 1";
                if change.query(sql, &[&tenant.id().as_str(), &scope, &name.as_str()]).await?.is_empty() {
                    return Ok(Err(StoreError::NotFound(name)));
                }
                tenant.topic(Table::Servers).announce(change).await.map(Ok)
            })
        });
        changing.await?
    }
}
