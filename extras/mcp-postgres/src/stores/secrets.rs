use mcp_client::{
    HostError, SecretString, async_trait,
    config::{ChangeSignal, Subscription},
    secrets::{ExposeSecret, SecretKey, SecretLock, SecretStore},
};
use tokio_postgres::Row;

use crate::{
    Error, Tenant,
    cipher::Place,
    pool::{column, lock_number},
    tenant::Table,
};

const MOST_BYTES: usize = 256 << 10;
const SELECT: &str = "select key_id, encrypted from mcp_secrets where tenant = $1 and name = $2";

/// A tenant's [`SecretStore`]. The database sees only ciphertext.
#[derive(Debug, Clone)]
pub struct PostgresSecrets(pub(crate) Tenant);

#[async_trait]
impl SecretStore for PostgresSecrets {
    async fn get(&self, key: &SecretKey) -> Result<Option<SecretString>, HostError> {
        let rows = self.0.parts().pool.query(SELECT, &[&self.0.id().as_str(), &key.as_str()]).await?;
        Ok(rows.first().map(|row| decrypt(&self.0, key, row)).transpose()?)
    }

    async fn set(&self, key: &SecretKey, value: SecretString) -> Result<(), HostError> {
        const UPSERT: &str = "insert into mcp_secrets values ($1, $2, $3, $4) \
            on conflict (tenant, name) do update set key_id = excluded.key_id, encrypted = excluded.encrypted";
        if value.expose_secret().len() > MOST_BYTES {
            return Err(Error::TooLarge { what: "a server's saved values or login", limit: MOST_BYTES }.into());
        }
        let key = key.clone();
        let changing = self.0.change(|change, tenant| {
            Box::pin(async move {
                let (place, keys) = (place(&tenant, &key), &tenant.parts().keys);
                let rows = change.query(SELECT, &[&place.tenant, &place.name]).await?;
                let before = rows.first().and_then(|row| decrypt(&tenant, &key, row).ok());
                if before.is_some_and(|before| before.expose_secret() == value.expose_secret()) {
                    return Ok(());
                }
                let encrypted = keys.encrypt(place, value.expose_secret())?;
                change.query(UPSERT, &[&place.tenant, &place.name, &keys.current_id(), &encrypted]).await?;
                tenant.topic(Table::Secrets).announce(change).await
            })
        });
        Ok(changing.await?)
    }

    async fn delete(&self, key: &SecretKey) -> Result<(), HostError> {
        let key = key.clone();
        let changing = self.0.change(|change, tenant| {
            Box::pin(async move {
                let sql = "delete from mcp_secrets where tenant = $1 and name = $2 returning 1";
                let deleted = change.query(sql, &[&tenant.id().as_str(), &key.as_str()]).await?;
                if deleted.is_empty() { Ok(()) } else { tenant.topic(Table::Secrets).announce(change).await }
            })
        });
        Ok(changing.await?)
    }

    async fn lock(&self, key: &SecretKey) -> Result<SecretLock, HostError> {
        let number = lock_number(&["secret", self.0.id().as_str(), key.as_str()]);
        Ok(self.0.parts().locks.lock(number, key.as_str()).await?)
    }

    async fn watch(&self, signal: ChangeSignal) -> Result<Subscription, HostError> {
        Ok(self.0.watch(Table::Secrets, signal))
    }
}

fn place<'a>(tenant: &'a Tenant, key: &'a SecretKey) -> Place<'a> {
    Place { tenant: tenant.id().as_str(), name: key.as_str() }
}

fn decrypt(tenant: &Tenant, key: &SecretKey, row: &Row) -> Result<SecretString, Error> {
    tenant.parts().keys.decrypt(place(tenant, key), column(row, 0)?, column(row, 1)?)
}
