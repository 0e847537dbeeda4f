use mcp_client::{
    HostError, SecretString, async_trait,
    cache::{FileCache, MemoryCache},
    config::{MemoryServers, Places, ProjectServers, SettingsFile, WorkspaceRoot},
    policy::{FileChoices, MemoryChoices},
    secrets::{FileSecrets, MemorySecrets, SecretKey, SecretLock, SecretStore},
    testing::stores::{check_cache_store, check_choice_store, check_secret_store, check_server_store},
};

#[tokio::test]
async fn the_file_stores_keep_their_contracts() {
    let folder = tempfile::tempdir().unwrap();
    let (places, root) = (Places::under(folder.path()), WorkspaceRoot::open(folder.path()).unwrap());
    let settings = || SettingsFile::new(places.settings_file());
    check_server_store(&settings(), &settings()).await.unwrap();
    check_server_store(&ProjectServers::new(&places, &root), &ProjectServers::new(&places, &root)).await.unwrap();
    check_choice_store(&FileChoices::new(&places), &FileChoices::new(&places)).await.unwrap();
    check_secret_store(&FileSecrets::new(&places), &FileSecrets::new(&places)).await.unwrap();
    check_cache_store(&FileCache::new(&places), &FileCache::new(&places)).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn the_memory_stores_keep_their_contracts() {
    let (servers, choices, secrets, cache): (MemoryServers, MemoryChoices, MemorySecrets, MemoryCache) =
        Default::default();
    check_server_store(&servers, &servers.clone()).await.unwrap();
    check_choice_store(&choices, &choices.clone()).await.unwrap();
    check_secret_store(&secrets, &secrets.clone()).await.unwrap();
    check_cache_store(&cache, &std::sync::Arc::new(cache.clone())).await.unwrap();
}

struct NoLock(MemorySecrets);

#[async_trait]
impl SecretStore for NoLock {
    async fn get(&self, key: &SecretKey) -> Result<Option<SecretString>, HostError> {
        self.0.get(key).await
    }

    async fn set(&self, key: &SecretKey, value: SecretString) -> Result<(), HostError> {
        self.0.set(key, value).await
    }

    async fn delete(&self, key: &SecretKey) -> Result<(), HostError> {
        self.0.delete(key).await
    }

    async fn lock(&self, _: &SecretKey) -> Result<SecretLock, HostError> {
        Ok(SecretLock::new(()))
    }
}

#[tokio::test(start_paused = true)]
async fn stores_that_share_nothing_or_do_not_lock_fail_the_checks() {
    assert!(check_server_store(&MemoryServers::default(), &MemoryServers::default()).await.is_err());
    assert!(check_choice_store(&MemoryChoices::default(), &MemoryChoices::default()).await.is_err());
    assert!(check_cache_store(&MemoryCache::default(), &MemoryCache::default()).await.is_err());
    let store = NoLock(MemorySecrets::default());
    assert!(check_secret_store(&store, &store).await.unwrap_err().to_string().contains("one holder"));
}
