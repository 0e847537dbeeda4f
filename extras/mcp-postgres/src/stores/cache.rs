use mcp_client::{
    HostError, async_trait,
    cache::{CacheKey, CacheStore},
};

use crate::{Tenant, pool::column};

/// A tenant's [`CacheStore`].
#[derive(Debug, Clone)]
pub struct PostgresCache(pub(crate) Tenant);

#[async_trait]
impl CacheStore for PostgresCache {
    async fn get(&self, key: &CacheKey) -> Result<Option<Vec<u8>>, HostError> {
        let sql = "select value from mcp_cache where tenant = $1 and name = $2";
        let rows = self.0.parts().pool.query(sql, &[&self.0.id().as_str(), &key.as_str()]).await?;
        Ok(rows.first().map(|row| column(row, 0)).transpose()?)
    }

    async fn put(&self, key: &CacheKey, value: Vec<u8>) -> Result<(), HostError> {
        let sql = "insert into mcp_cache values ($1, $2, $3) \
            on conflict (tenant, name) do update set value = excluded.value, written = now()";
        Ok(self.0.parts().pool.query(sql, &[&self.0.id().as_str(), &key.as_str(), &value]).await.map(drop)?)
    }

    async fn remove(&self, key: &CacheKey) -> Result<(), HostError> {
        let sql = "delete from mcp_cache where tenant = $1 and name = $2";
        Ok(self.0.parts().pool.query(sql, &[&self.0.id().as_str(), &key.as_str()]).await.map(drop)?)
    }
}
