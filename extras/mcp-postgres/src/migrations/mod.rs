//! The tables, from none to today's. A file that has been released never changes.

use crate::{
    Error,
    pool::{Pool, lock_number},
};

const STEPS: [(i32, &str); 1] = [(1, include_str!("1.sql"))];

/// Replicas that start together take turns. Tables that are up to date need no privilege to create any.
pub(crate) async fn migrate(pool: &Pool) -> Result<(), Error> {
    pool.change(lock_number(&["migrations"]), |change| {
        Box::pin(async move {
            let transaction = &change.0;
            // A schema further along the search path may have another deployment's tables.
            let is_new = "select to_regclass(quote_ident(current_schema()) || '.mcp_migrations') is null";
            if transaction.query_one(is_new, &[]).await?.try_get(0)? {
                transaction.batch_execute("create table mcp_migrations (version integer primary key)").await?;
            }
            let found = transaction.query_one("select coalesce(max(version), 0) from mcp_migrations", &[]).await?;
            let (found, [.., (known, _)]) = (found.try_get(0)?, STEPS);
            if found > known {
                return Err(Error::NewerSchema { found, known }.into());
            }
            for (version, sql) in STEPS.into_iter().filter(|(version, _)| *version > found) {
                transaction.batch_execute(sql).await?;
                transaction.execute("insert into mcp_migrations values ($1)", &[&version]).await?;
            }
            Ok(())
        })
    })
    .await
}
