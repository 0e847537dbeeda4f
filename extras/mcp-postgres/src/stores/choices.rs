use mcp_client::{
    HostError, async_trait,
    config::{ChangeSignal, Subscription},
    policy::{ChoiceEdit, ChoiceScope, ChoiceStore, Choices},
};
use tokio_postgres::Row;

use crate::{
    Error, Tenant,
    error::Failure,
    pool::{Change, column},
    tenant::Table,
};

const MOST_BYTES: usize = 16 << 20;
const SELECT: &str = "select choices from mcp_choices where tenant = $1 and scope = $2";

/// A tenant's [`ChoiceStore`].
#[derive(Debug, Clone)]
pub struct PostgresChoices(pub(crate) Tenant);

#[async_trait]
impl ChoiceStore for PostgresChoices {
    async fn load(&self, scope: &ChoiceScope) -> Result<Choices, HostError> {
        let rows = self.0.parts().pool.query(SELECT, &[&self.0.id().as_str(), &scope.storage_key()]).await?;
        Ok(parse(rows.first())?)
    }

    async fn update(&self, scope: &ChoiceScope, edit: ChoiceEdit) -> Result<(), HostError> {
        let scope = scope.storage_key();
        let changing = self.0.change(|change, tenant| {
            Box::pin(async move {
                let rows = change.query(SELECT, &[&tenant.id().as_str(), &scope]).await?;
                save(change, &tenant, &scope, parse(rows.first())?, &edit).await
            })
        });
        Ok(changing.await?)
    }

    async fn update_workspaces(&self, edit: ChoiceEdit) -> Result<(), HostError> {
        let changing = self.0.change(|change, tenant| {
            Box::pin(async move {
                let sql = "select choices, scope from mcp_choices where tenant = $1 and scope <> $2";
                for row in change.query(sql, &[&tenant.id().as_str(), &ChoiceScope::Global.storage_key()]).await? {
                    save(change, &tenant, column(&row, 1)?, parse(Some(&row))?, &edit).await?;
                }
                Ok(())
            })
        });
        Ok(changing.await?)
    }

    async fn watch(&self, _: &[ChoiceScope], signal: ChangeSignal) -> Result<Subscription, HostError> {
        Ok(self.0.watch(Table::Choices, signal))
    }
}

fn damaged(why: &serde_json::Error) -> Error {
    Error::Damaged(format!("row of mcp_choices ({why})"))
}

fn parse(row: Option<&Row>) -> Result<Choices, Error> {
    row.map_or(Ok(Choices::default()), |row| serde_json::from_str(column(row, 0)?).map_err(|why| damaged(&why)))
}

async fn save(
    change: &Change<'_>,
    tenant: &Tenant,
    scope: &str,
    before: Choices,
    edit: &ChoiceEdit,
) -> Result<(), Failure> {
    let mut choices = before.clone();
    edit(&mut choices);
    if choices == before {
        return Ok(());
    }
    let sql = "insert into mcp_choices values ($1, $2, $3) \
        on conflict (tenant, scope) do update set choices = excluded.choices";
    let text = serde_json::to_string(&choices).map_err(|why| damaged(&why))?;
    if text.len() > MOST_BYTES {
        return Err(Error::TooLarge { what: "the saved choices", limit: MOST_BYTES }.into());
    }
    change.query(sql, &[&tenant.id().as_str(), &scope, &text]).await?;
    tenant.topic(Table::Choices).announce(change).await
}
