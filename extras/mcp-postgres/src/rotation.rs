//! From older keys to the current one.

use mcp_client::secrets::ExposeSecret;

use crate::{
    Error,
    cipher::{Keys, Place},
    pool::{Pool, column},
};

/// What [`Database::reencrypt_secrets`](crate::Database::reencrypt_secrets) has done.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rotation {
    /// The secrets that now have the current key.
    pub reencrypted: usize,
    /// Those that no given key opens. They are left as they were.
    pub unreadable: usize,
}

pub(crate) async fn reencrypt(pool: &Pool, keys: &Keys) -> Result<Rotation, Error> {
    const NEXT: &str = "select tenant, name, key_id, encrypted from mcp_secrets \
        where (tenant, name) > ($1, $2) and key_id <> $3 order by tenant, name limit 200";
    // A value that a host has set meanwhile stays.
    const REPLACE: &str = "update mcp_secrets set key_id = $4, encrypted = $5 \
        where tenant = $1 and name = $2 and encrypted = $3 returning 1";
    let (mut done, mut last) = (Rotation::default(), (String::new(), String::new()));
    loop {
        let rows = pool.query(NEXT, &[&last.0, &last.1, &keys.current_id()]).await?;
        if rows.is_empty() {
            return Ok(done);
        }
        for row in &rows {
            last = (column(row, 0)?, column(row, 1)?);
            let (place, old): (_, &[u8]) = (Place { tenant: &last.0, name: &last.1 }, column(row, 3)?);
            let Ok(value) = keys.decrypt(place, column(row, 2)?, old) else {
                done.unreadable += 1;
                continue;
            };
            let new = keys.encrypt(place, value.expose_secret())?;
            done.reencrypted += pool.query(REPLACE, &[&last.0, &last.1, &old, &keys.current_id(), &new]).await?.len();
        }
    }
}
