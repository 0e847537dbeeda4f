//! `subscriptions/listen`, by which a stateless client hears of changes.

use serde_json::{Value, json};

use super::watcher::{Filter, List, Watcher};
use crate::{
    Gateway,
    methods::Reply,
    rpc::{Outgoing, Request, RpcError, Sink},
};

/// It ends only if the client has gone.
pub(crate) async fn listen(gateway: &Gateway, request: &Request, sink: &Sink) -> Result<Reply, RpcError> {
    let (wanted, watcher, mut agreed) = (&request.params["notifications"], Watcher::new(gateway), json!({}));
    if !wanted.is_object() {
        return Err(RpcError::invalid_params("`notifications` must be an object"));
    }
    let mut filter =
        Filter { lists: Vec::new(), meta: json!({ "io.modelcontextprotocol/subscriptionId": request.id }) };
    for list in List::ALL {
        let key = format!("{}ListChanged", list.name());
        if wanted[&key] == true {
            agreed[key] = true.into();
            filter.lists.push(list);
        }
    }
    if let Some(uris) = wanted["resourceSubscriptions"].as_array() {
        let mut subscribed = Vec::new();
        for uri in uris.iter().filter_map(Value::as_str) {
            if watcher.subscribe(uri).await.is_ok() {
                subscribed.push(uri);
            }
        }
        agreed["resourceSubscriptions"] = subscribed.into();
    }
    watcher.take_baseline_now();
    let params = json!({ "_meta": filter.meta, "notifications": agreed });
    let _ = sink.send(Outgoing::notification("notifications/subscriptions/acknowledged", &params)).await;
    watcher.tell(sink, Some(&filter)).await;
    Ok(json!({ "_meta": filter.meta }).into())
}
