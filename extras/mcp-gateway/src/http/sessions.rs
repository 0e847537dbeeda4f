//! The sessions of clients that use `initialize`. Many never say that they have left.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use hyper::StatusCode;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::{User, response::Refusal};
use crate::{random::unguessable, rpc::Sink, session::Session, sync::lock};

const IDLE: Duration = Duration::from_hours(1);

pub(super) struct Sessions {
    pub most: usize,
    pub most_for_user: usize,
    open: Mutex<HashMap<String, Entry>>,
}

struct Entry {
    session: Arc<Session>,
    /// Each open response holds a clone.
    last_used: Arc<Mutex<Instant>>,
    notices: Option<AbortOnDropHandle<()>>,
}

/// Keeps a session from counting as idle.
pub(super) struct InUse(Arc<Mutex<Instant>>);

impl Drop for InUse {
    fn drop(&mut self) {
        *lock(&self.0) = Instant::now();
    }
}

impl Entry {
    fn idle_since(&self) -> Option<Instant> {
        (Arc::strong_count(&self.last_used) == 1).then(|| *lock(&self.last_used))
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.session.close();
    }
}

impl Default for Sessions {
    fn default() -> Self {
        Self { most: 10_000, most_for_user: 100, open: Mutex::default() }
    }
}

impl Sessions {
    /// A user at their limit loses the session that has been idle longest. Nobody loses one to another user.
    pub fn open(&self, user: &User) -> Result<String, Refusal> {
        let id = unguessable().map_err(|why| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, why))?;
        let mut open = lock(&self.open);
        let own = || open.iter().filter(|(_, entry)| entry.session.owner == user.owner);
        if open.len() >= self.most || own().count() >= self.most_for_user {
            let oldest = own().filter_map(|(id, entry)| Some((entry.idle_since()?, id.clone()))).min();
            let full = || Refusal::new(StatusCode::TOO_MANY_REQUESTS, "too many sessions are open; end one first");
            open.remove(&oldest.ok_or_else(full)?.1);
        }
        let session = Session::new(user.gateway.clone(), user.owner.clone());
        open.insert(id.clone(), Entry { session, last_used: Arc::new(Mutex::new(Instant::now())), notices: None });
        Ok(id)
    }

    /// Another user's session looks like one that does not exist.
    pub fn find(&self, id: &str, user: &User) -> Result<(Arc<Session>, InUse), Refusal> {
        let open = lock(&self.open);
        let entry =
            open.get(id).filter(|it| it.session.owner == user.owner && it.session.gateway.is_same(&user.gateway));
        let entry =
            entry.ok_or_else(|| Refusal::new(StatusCode::NOT_FOUND, "there is no such session; initialize again"))?;
        Ok((entry.session.clone(), InUse(entry.last_used.clone())))
    }

    /// Notices of changes go here from now on.
    pub fn tell(&self, id: &str, sink: Sink) {
        if let Some(entry) = lock(&self.open).get_mut(id) {
            let session = entry.session.clone();
            let telling = async move {
                tokio::select! {
                    () = session.watcher.tell(&sink, None) => {}
                    () = sink.closed() => {}
                }
            };
            entry.notices = Some(AbortOnDropHandle::new(tokio::spawn(telling)));
        }
    }

    pub fn end(&self, id: &str) {
        lock(&self.open).remove(id);
    }

    pub fn end_idle(&self) {
        lock(&self.open).retain(|_, entry| entry.idle_since().is_none_or(|since| since.elapsed() < IDLE));
    }
}
