//! Which server a resource's address belongs to.
//!
//! An address stays as its server gave it, since tools and texts mention it. If it is already another server's, it
//! gets a prefix that names its own.

use std::{collections::HashMap, sync::Mutex};

use mcp_client::config::ServerId;
use serde_json::Value;

use super::sources::{Source, gather};
use crate::{Gateway, sync::lock};

/// Of the links in results. Past them, a link gets the prefix, which needs no memory.
const MOST_LINKS: usize = 10_000;
const LINK_BYTES: usize = 2_048;

#[derive(Default)]
pub(crate) struct Directory(Mutex<Owners>);

#[derive(Default)]
struct Owners {
    is_loaded: bool,
    resources: HashMap<String, ServerId>,
    templates: HashMap<String, ServerId>,
    links: HashMap<String, ServerId>,
}

pub(super) fn prefix(server: &ServerId) -> String {
    format!("mcp-gateway://{:.12}/", server.storage_key())
}

/// A template's text before its first variable, by which addresses are matched to it.
fn stem(template: &str) -> &str {
    template.split('{').next().unwrap_or_default()
}

impl Directory {
    pub(super) fn owner(&self, uri: &str) -> Option<ServerId> {
        let owners = lock(&self.0);
        let by_template =
            || owners.templates.iter().filter(|(stem, _)| uri.starts_with(*stem)).max_by_key(|it| it.0.len());
        owners.resources.get(uri).or_else(|| owners.links.get(uri)).or_else(|| Some(by_template()?.1)).cloned()
    }

    pub(super) async fn list_resources(&self, gateway: &Gateway) -> Vec<Value> {
        let lists = gather(gateway, "resources", |server| async move { server.resources().await }).await;
        let (items, owners) = claim(lists, "uri", |uri| uri);
        lock(&self.0).resources = owners;
        items
    }

    pub(super) async fn list_templates(&self, gateway: &Gateway) -> Vec<Value> {
        let lists = gather(gateway, "resources", |server| async move { server.resource_templates().await }).await;
        let (items, owners) = claim(lists, "uriTemplate", stem);
        lock(&self.0).templates = owners;
        items
    }

    pub(super) async fn load(&self, gateway: &Gateway) {
        tokio::join!(self.list_resources(gateway), self.list_templates(gateway));
        lock(&self.0).is_loaded = true;
    }

    /// Makes a `resource_link` of this server's lead back to it.
    pub(super) async fn note_link(&self, gateway: &Gateway, server: &ServerId, link: &mut Value) {
        let Some(uri) = link["uri"].as_str() else { return };
        if !lock(&self.0).is_loaded {
            self.load(gateway).await;
        }
        let leads_back = self.owner(uri).map_or_else(
            || {
                let links = &mut lock(&self.0).links;
                let has_room = links.len() < MOST_LINKS && uri.len() <= LINK_BYTES;
                has_room && links.entry(uri.to_owned()).or_insert_with(|| server.clone()) == server
            },
            |owner| owner == *server,
        );
        if !leads_back {
            link["uri"] = format!("{}{uri}", prefix(server)).into();
        }
    }
}

/// The items as a client sees them, and the first server for each `key` of an address.
fn claim<T: serde::Serialize>(
    lists: Vec<(Source, Vec<T>)>,
    field: &str,
    key: fn(&str) -> &str,
) -> (Vec<Value>, HashMap<String, ServerId>) {
    let (mut items, mut owners) = (Vec::new(), HashMap::new());
    for (source, list) in lists {
        for mut item in list.iter().map(|item| serde_json::json!(item)) {
            let (server, address) = (source.server.id(), item[field].as_str().unwrap_or_default().to_owned());
            if owners.entry(key(&address).to_owned()).or_insert_with(|| server.clone()) != server {
                item[field] = format!("{}{address}", prefix(server)).into();
            }
            if !item["name"].is_string() {
                item["name"] = address.into();
            }
            items.push(item);
        }
    }
    (items, owners)
}
