//! Where the administrator's policy comes from.

use std::{
    path::{Path, PathBuf},
    sync::Mutex,
};

use mcp_config::{
    ChangeSignal, Diagnostic, HostError, Subscription,
    document::Document,
    files::{blocking, read_text},
};
use mcp_policy::ManagedPolicy;
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::sources::{LOOK_AGAIN, SLOW_SAVE};
use crate::{model::nearest_names, sync::lock};

const FILE_LIMIT: u64 = 4 << 20;
const NESTING: usize = 32;

#[derive(Default)]
pub(super) struct ManagedSources {
    files: Vec<ManagedFile>,
    pub of_host: Mutex<ManagedPolicy>,
    /// The sandboxes that the host itself requires.
    pub fixed: ManagedPolicy,
}

struct ManagedFile {
    path: PathBuf,
    /// The host has named it, so its absence is worth a word.
    is_expected: bool,
    last_good: Mutex<Option<ManagedPolicy>>,
}

/// A file's policy with its warnings; none if there is no file.
type Reading = Result<Option<(ManagedPolicy, Vec<Diagnostic>)>, Diagnostic>;

impl ManagedSources {
    pub fn add_file(&mut self, path: PathBuf, is_expected: bool) {
        self.files.push(ManagedFile { path, is_expected, last_good: Mutex::default() });
    }

    /// All of them as one, and what is wrong with them.
    pub async fn read(&self) -> (ManagedPolicy, Vec<Diagnostic>) {
        let (mut all, mut diagnostics) = (lock(&self.of_host).clone().and(self.fixed.clone()), Vec::new());
        for file in &self.files {
            all = all.and(file.read(&mut diagnostics).await);
        }
        (all, diagnostics)
    }

    #[cfg(feature = "watch")]
    pub async fn watch(&self, signal: ChangeSignal) -> Result<Subscription, HostError> {
        use mcp_config::watch::{Target, watch};
        let targets: Vec<_> = self.files.iter().map(|file| Target::file(&file.path)).collect();
        if targets.is_empty() { Ok(Subscription::default()) } else { blocking(move || watch(targets, signal)).await? }
    }

    #[cfg(not(feature = "watch"))]
    #[expect(clippy::unused_async, reason = "the twin of the method above")]
    pub async fn watch(&self, _: ChangeSignal) -> Result<Subscription, HostError> {
        Ok(Subscription::default())
    }
}

impl ManagedFile {
    async fn read(&self, diagnostics: &mut Vec<Diagnostic>) -> ManagedPolicy {
        let (before, began) = (lock(&self.last_good).clone(), Instant::now());
        let reading = loop {
            let path = self.path.clone();
            let reading = blocking(move || read(&path)).await;
            let reading = reading.unwrap_or_else(|error| Err(Diagnostic::error(error.to_string())));
            // In the middle of a save, a file that is gone would free everything, and half a file stop it.
            if matches!(reading, Ok(Some(_))) || before.is_none() || began.elapsed() > SLOW_SAVE {
                break reading;
            }
            sleep(LOOK_AGAIN).await;
        };
        let (good, policy) = match reading {
            Ok(Some((policy, warnings))) => {
                diagnostics.extend(warnings);
                (Some(policy.clone()), policy)
            }
            Ok(None) => {
                let missing = Diagnostic::warning("there is no such managed policy, so it forbids nothing");
                diagnostics.extend(self.is_expected.then(|| missing.with_path(&self.path)));
                (None, ManagedPolicy::default())
            }
            Err(why) => {
                // A shortage of file descriptors says nothing of the file.
                let kept = before.filter(|_| why.may_pass());
                let policy = kept.clone().unwrap_or_else(|| ManagedPolicy::unreadable(why.to_string()));
                diagnostics.push(why);
                (kept, policy)
            }
        };
        *lock(&self.last_good) = good;
        policy
    }
}

fn read(path: &Path) -> Reading {
    let error = |cause: &str| Diagnostic::error(cause).with_path(path);
    let text = read_text(path, FILE_LIMIT).map_err(|why| Diagnostic::error(why.to_string()).passing(why.may_pass()))?;
    let Some(text) = text else {
        return if path.is_symlink() { Err(error("it is a link to a file that is not there")) } else { Ok(None) };
    };
    let Value::Object(fields) = Document::new(path, &text).parse_value(NESTING)? else {
        return Err(error("it is not a JSON object").with_remedy("write {} to forbid nothing"));
    };
    let (mut policy, mut warnings) = (ManagedPolicy::default(), Vec::new());
    for (key, value) in fields.into_iter().filter(|(key, _)| key != "$schema") {
        match nearest_names(&key, ManagedPolicy::KEYS.iter().copied()).first() {
            Some(known) if *known == key => {
                let one = serde_json::from_value(Value::from_iter([(key.clone(), value)]));
                policy = policy.and(one.map_err(|why| error(&why.to_string()).with_field(key))?);
            }
            Some(known) => {
                return Err(error("there is no such key").with_field(key).with_remedy(format!("write {known}")));
            }
            // The file may be shared with another program.
            None => {
                warnings
                    .push(Diagnostic::warning("it is unknown, and forbids nothing").with_field(key).with_path(path));
            }
        }
    }
    Ok(Some((policy, warnings)))
}
