//! Tools, resources and prompts. A request starts an idle server, and waits for one that is
//! connecting.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::{Value, json};

use super::Server;
use crate::{
    CallOptions, Error,
    host::call::{self, Target},
    protocol::{
        Completion, CompletionTarget, Decode, Prompt, PromptOutput, Resource, ResourceOutput, ResourceTemplate,
        ToolOutput,
    },
    session::{
        Request, Rounds,
        lists::{self, Listed},
    },
    supervisor::ManagedServer,
    transport::RequestError,
};

impl Server {
    /// As [`McpHost::call`](crate::McpHost::call), by the server's own name for the tool.
    pub async fn call(&self, tool: &str, arguments: Value) -> Result<ToolOutput, Error> {
        self.call_with(tool, arguments, &CallOptions::default()).await
    }

    /// As [`call`](Self::call), with an id, a timeout or other options of its own.
    pub async fn call_with(&self, tool: &str, arguments: Value, options: &CallOptions) -> Result<ToolOutput, Error> {
        call::run(self.host.view(), Target::Own(&self.id, tool), arguments, options).await
    }

    /// The server's resources; none if it has no such feature.
    pub async fn resources(&self) -> Result<Vec<Resource>, Error> {
        self.list().await
    }

    /// The server's resource templates; none if it has no such feature.
    pub async fn resource_templates(&self) -> Result<Vec<ResourceTemplate>, Error> {
        self.list().await
    }

    /// Reads a resource.
    pub async fn read_resource(&self, uri: &str) -> Result<ResourceOutput, Error> {
        self.get("resources/read", json!({ "uri": uri })).await
    }

    /// Asks for an [`Event::ResourceUpdated`](crate::Event::ResourceUpdated) whenever the resource
    /// changes. It holds across reconnects, and keeps the server from stopping as idle.
    pub async fn subscribe(&self, uri: &str) -> Result<(), Error> {
        self.set_subscribed(uri, true).await?;
        self.managed()?.subscriptions().insert(uri.to_owned());
        Ok(())
    }

    /// Ends a subscription, if there is one.
    pub async fn unsubscribe(&self, uri: &str) -> Result<(), Error> {
        let subscribed = self.managed()?.subscriptions().remove(uri);
        if subscribed { self.set_subscribed(uri, false).await } else { Ok(()) }
    }

    /// The server's prompts; none if it has no such feature.
    pub async fn prompts(&self) -> Result<Vec<Prompt>, Error> {
        self.list().await
    }

    /// Fills in a prompt.
    pub async fn prompt(&self, name: &str, arguments: &BTreeMap<String, String>) -> Result<PromptOutput, Error> {
        self.get("prompts/get", json!({ "name": name, "arguments": arguments })).await
    }

    /// Suggests values for `argument`, of which the user has typed `typed`. `others` has the
    /// arguments that are already filled in.
    pub async fn complete(
        &self,
        target: CompletionTarget<'_>,
        argument: &str,
        typed: &str,
        others: &BTreeMap<String, String>,
    ) -> Result<Completion, Error> {
        let argument = json!({ "name": argument, "value": typed });
        let params = json!({ "ref": target.reference(), "argument": argument, "context": { "arguments": others } });
        self.get("completion/complete", params).await
    }

    /// The process that answers in this view's mode.
    async fn reader(&self) -> Result<Arc<ManagedServer>, Error> {
        let managed = self.enter(self.admitted()).await?;
        Ok(if self.host.view().needs_twin(&managed) { managed.read_only_twin() } else { managed })
    }

    async fn get<T: Decode>(&self, method: &'static str, params: Value) -> Result<T, Error> {
        let (managed, request) = (self.reader().await?, Request::new(method, params));
        let reading = managed.read(Rounds::default(), |server, rounds, deadline| {
            Box::pin(server.send(request.clone(), rounds, deadline))
        });
        let unusable = |why| Error::Request { server: self.id.clone(), cause: RequestError::bad_reply(why) };
        T::decode(self.enter(reading).await?).map_err(unusable)
    }

    async fn set_subscribed(&self, uri: &str, on: bool) -> Result<(), Error> {
        let managed = self.enter(self.admitted()).await?;
        let subscribing = managed.read(uri.to_owned(), |server, uri, deadline| {
            Box::pin(async move { server.set_subscribed(uri, on, deadline).await.map(Some) })
        });
        self.enter(subscribing).await
    }

    async fn list<T: Listed + Send>(&self) -> Result<Vec<T>, Error> {
        let managed = self.reader().await?;
        let listing =
            managed.read((), |server, (), deadline| Box::pin(async { lists::list(server, deadline).await.map(Some) }));
        let listing = self.enter(listing).await?;
        for warning in &listing.warnings {
            managed.warn(warning);
        }
        Ok(listing.items)
    }
}
