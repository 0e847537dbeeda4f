//! What one client has not been told yet. It is a set, so a client that does not read costs no more memory.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, Mutex, Weak},
};

use mcp_client::{Event, ServerState, config::ServerId, model::Tools};
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::subscriptions::{Subject, Subscribed};
use crate::{
    Gateway,
    methods::locate,
    rpc::{Outgoing, RpcError, Sink},
    sync::lock,
};

const MOST_SUBSCRIPTIONS: usize = 1024;
const PART_BYTES: usize = 2048;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum List {
    Tools,
    Prompts,
    Resources,
}

impl List {
    pub const ALL: [Self; 3] = [Self::Tools, Self::Prompts, Self::Resources];

    pub fn name(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Prompts => "prompts",
            Self::Resources => "resources",
        }
    }
}

#[derive(Default)]
pub(crate) struct Watchers(Mutex<Vec<Weak<Inbox>>>);

#[derive(Default)]
struct Inbox {
    news: Mutex<News>,
    /// With the address that the client knows.
    subscribed: Mutex<HashMap<Subject, (String, Subscribed)>>,
    has_news: Notify,
}

#[derive(Default)]
struct News {
    /// The lists that a server says have changed.
    lists: BTreeSet<List>,
    resources: BTreeSet<String>,
}

impl Inbox {
    /// The client's address for what it has subscribed to, and the rest of the address if a part of that has changed.
    fn subscription_for<'a>(&self, (server, uri): &'a Subject) -> Option<(String, &'a str)> {
        let subscribed = lock(&self.subscribed);
        let found = subscribed.iter().filter_map(|((owner, own), (shown, _))| {
            let part = uri.strip_prefix(own).filter(|_| owner == server)?;
            (part.is_empty() || own.ends_with('/') || part.starts_with(['/', '#', '?'])).then_some((shown, part))
        });
        found.min_by_key(|(_, part)| part.len()).map(|(shown, part)| (shown.clone(), part))
    }
}

impl Watchers {
    pub fn hear(&self, event: &Event) {
        let (list, updated) = match event {
            Event::ToolsChanged | Event::ServerChanged { .. } | Event::ServerRemoved { .. } => (None, None),
            Event::PromptsChanged { .. } => (Some(List::Prompts), None),
            Event::ResourcesChanged { .. } => (Some(List::Resources), None),
            Event::ResourceUpdated { server, uri, .. } => (None, Some((server.clone(), uri.clone()))),
            _ => return,
        };
        let inboxes: Vec<_> = lock(&self.0).iter().filter_map(Weak::upgrade).collect();
        for inbox in inboxes {
            let subscription = updated.as_ref().and_then(|subject| inbox.subscription_for(subject));
            let mut news = lock(&inbox.news);
            news.lists.extend(list);
            // A server chooses the parts, so past the bound the whole stands for them.
            let has_room = |part: &&str| news.resources.len() < MOST_SUBSCRIPTIONS && part.len() <= PART_BYTES;
            let shown = subscription.map(|(whole, part)| whole + Some(part).filter(has_room).unwrap_or_default());
            news.resources.extend(shown);
            inbox.has_news.notify_one();
        }
    }
}

/// What a client's lists are made of.
struct Offer {
    tools: Tools,
    servers: Vec<ServerId>,
}

/// The part of the changes that one `subscriptions/listen` wants.
pub(crate) struct Filter {
    pub(super) lists: Vec<List>,
    pub(super) meta: Value,
}

pub(crate) struct Watcher {
    gateway: Gateway,
    inbox: Arc<Inbox>,
    known: Mutex<Option<Offer>>,
}

impl Watcher {
    pub fn new(gateway: &Gateway) -> Self {
        let (inbox, mut all) = (Arc::default(), lock(&gateway.parts().watchers.0));
        all.retain(|inbox| inbox.strong_count() > 0);
        all.push(Arc::downgrade(&inbox));
        Self { gateway: gateway.clone(), inbox, known: Mutex::default() }
    }

    pub async fn subscribe(&self, uri: &str) -> Result<(), RpcError> {
        if lock(&self.inbox.subscribed).len() >= MOST_SUBSCRIPTIONS {
            return Err(RpcError::invalid_params("a client may subscribe to 1,024 resources; end one first"));
        }
        let (server, own) = locate(&self.gateway, uri).await?;
        let subject = (server.id().clone(), own.to_owned());
        let share = self.gateway.parts().subscriptions.add(server, own).await?;
        lock(&self.inbox.subscribed).insert(subject, (uri.to_owned(), share));
        Ok(())
    }

    pub fn unsubscribe(&self, uri: &str) {
        lock(&self.inbox.subscribed).retain(|_, (shown, _)| shown != uri);
    }

    /// Changes count from the first call of this, which comes before the client's first list.
    pub async fn take_baseline(&self) {
        self.gateway.settled().await;
        self.take_baseline_now();
    }

    pub(super) fn take_baseline_now(&self) {
        if lock(&self.known).is_none() {
            let offer = self.offer();
            lock(&self.known).get_or_insert(offer);
        }
    }

    fn offer(&self) -> Offer {
        let host = self.gateway.host();
        let usable =
            host.servers().into_iter().filter(|it| matches!(it.state(), ServerState::Idle | ServerState::Ready));
        Offer { tools: host.tools(), servers: usable.map(|it| it.id().clone()).collect() }
    }

    /// Until the client has gone.
    pub async fn tell(&self, sink: &Sink, filter: Option<&Filter>) {
        self.take_baseline().await;
        loop {
            let news = self.take_news();
            let lists = news.lists.iter().filter(|list| filter.is_none_or(|filter| filter.lists.contains(list)));
            let lists = lists.map(|list| (format!("notifications/{}/list_changed", list.name()), json!({})));
            let resources =
                news.resources.iter().map(|uri| ("notifications/resources/updated".into(), json!({ "uri": uri })));
            for (method, mut params) in lists.chain(resources).collect::<Vec<_>>() {
                filter.inspect(|filter| params["_meta"] = filter.meta.clone());
                if sink.send(Outgoing::notification(&method, &params)).await.is_err() {
                    return;
                }
            }
            self.inbox.has_news.notified().await;
        }
    }

    fn take_news(&self) -> News {
        let mut news = std::mem::take(&mut *lock(&self.inbox.news));
        let now = self.offer();
        let mut known = lock(&self.known);
        if let Some(before) = &*known {
            let [old, new] = [before, &now].map(|offer| offer.tools.iter().map(|it| (it.name(), it.tool())));
            news.lists.extend(old.ne(new).then_some(List::Tools));
            if before.servers != now.servers {
                news.lists.extend([List::Prompts, List::Resources]);
            }
        }
        *known = Some(now);
        news
    }
}
