use std::fs;

use mcp_config::{Places, ServerId, SourceId};

use super::{CacheKey, CacheStore, FileCache};

fn key(server: &str) -> CacheKey {
    CacheKey::tools(&ServerId::global(SourceId::settings(), server.parse().unwrap()))
}

#[tokio::test]
async fn the_cache_folder_is_safe_to_delete_while_in_use() {
    let folder = tempfile::tempdir().unwrap();
    let places = Places::under(folder.path());
    let cache = FileCache::new(&places);
    cache.put(&key("a"), "one".into()).await.unwrap();
    fs::remove_dir_all(places.cache_dir()).unwrap();
    assert_eq!(cache.get(&key("a")).await.unwrap(), None);
    cache.put(&key("a"), "two".into()).await.unwrap();
    assert_eq!(FileCache::new(&places).get(&key("a")).await.unwrap().unwrap(), b"two");
}
