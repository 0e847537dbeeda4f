use mcp_client::{McpHostBuilder, json, serde_json::Value};
use mcp_gateway::Gateway;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, Lines};

use crate::support::{app, soon};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Era {
    Session,
    Stateless,
}

pub const ERAS: [Era; 2] = [Era::Session, Era::Stateless];

pub async fn gateway(host: McpHostBuilder) -> Gateway {
    Gateway::builder(&app()).start(host).await.unwrap()
}

pub fn can_be_asked() -> Value {
    json!({ "elicitation": { "form": {}, "url": {} } })
}

pub fn stateless(mut params: Value, capabilities: &Value) -> Value {
    params["_meta"]["io.modelcontextprotocol/protocolVersion"] = "2026-07-28".into();
    params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = capabilities.clone();
    params["_meta"]["io.modelcontextprotocol/logLevel"] = "info".into();
    params
}

pub fn text(reply: &Value) -> &str {
    reply["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{reply}"))
}

pub fn column<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap()).collect()
}

pub struct Client {
    pub input: DuplexStream,
    pub output: Lines<BufReader<DuplexStream>>,
    era: Era,
    capabilities: Value,
    last_id: u64,
    /// What has come that was no reply.
    pub heard: Vec<Value>,
}

impl Client {
    pub async fn new(gateway: &Gateway, era: Era, capabilities: Value) -> Self {
        let ((input, theirs), (ours, output)) = (tokio::io::duplex(1 << 20), tokio::io::duplex(1 << 20));
        let gateway = gateway.clone();
        tokio::spawn(async move { gateway.serve(theirs, ours).await.unwrap() });
        let output = BufReader::new(output).lines();
        let mut client = Self { input, output, era, capabilities: capabilities.clone(), last_id: 0, heard: Vec::new() };
        if era == Era::Session {
            let greeting = json!({ "protocolVersion": "2025-06-18", "capabilities": capabilities });
            assert_eq!(client.request("initialize", greeting).await["result"]["protocolVersion"], "2025-06-18");
            client.send(json!({ "method": "notifications/initialized" })).await;
        }
        client
    }

    pub async fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.input.write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }

    pub async fn next(&mut self) -> Value {
        soon(self.output.next_line()).await.unwrap().unwrap().parse().unwrap()
    }

    pub async fn begin(&mut self, method: &str, params: Value) -> u64 {
        let params = if self.era == Era::Stateless { stateless(params, &self.capabilities) } else { params };
        self.last_id += 1;
        self.send(json!({ "id": self.last_id, "method": method, "params": params })).await;
        self.last_id
    }

    /// The next message that has an id: a reply, or a question.
    pub async fn request(&mut self, method: &str, params: Value) -> Value {
        self.begin(method, params).await;
        self.next_with_id().await
    }

    async fn next_with_id(&mut self) -> Value {
        loop {
            match self.next().await {
                message if message.get("id").is_some() => return message,
                notice => self.heard.push(notice),
            }
        }
    }

    pub async fn call(&mut self, name: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({ "name": name, "arguments": arguments })).await
    }

    /// Gives each answer to one question, and returns the questions with the reply.
    pub async fn call_answering(&mut self, name: &str, arguments: Value, answers: &[Value]) -> (Vec<Value>, Value) {
        let (mut params, mut questions) = (json!({ "name": name, "arguments": arguments }), Vec::new());
        let mut message = self.request("tools/call", params.clone()).await;
        for answer in answers {
            if self.era == Era::Session {
                assert_eq!(message["method"], "elicitation/create", "{message}");
                questions.push(message["params"].take());
                self.send(json!({ "id": message["id"], "result": answer })).await;
                message = self.next_with_id().await;
            } else {
                let (key, asked) = message["result"]["inputRequests"].as_object().unwrap().iter().next().unwrap();
                questions.push(asked["params"].clone());
                params["inputResponses"] = json!({ key: answer });
                params["requestState"] = message["result"]["requestState"].clone();
                message = self.request("tools/call", params.clone()).await;
            }
        }
        (questions, message)
    }

    /// Waits for a notification, and gives its parameters.
    pub async fn hear(&mut self, what: &str) -> Value {
        loop {
            if let Some(at) = self.heard.iter().position(|it| it["method"] == format!("notifications/{what}")) {
                return self.heard.remove(at)["params"].take();
            }
            let message = self.next().await;
            self.heard.push(message);
        }
    }

    /// Asks to hear of changes to the lists, and to these resources.
    pub async fn listen(&mut self, uris: &[&str]) {
        self.request("tools/list", json!({})).await;
        if self.era == Era::Session {
            for uri in uris {
                assert_eq!(self.request("resources/subscribe", json!({ "uri": uri })).await["result"], json!({}));
            }
        } else {
            let wanted = json!({ "toolsListChanged": true, "promptsListChanged": true, "resourceSubscriptions": uris });
            self.begin("subscriptions/listen", json!({ "notifications": wanted })).await;
            assert_eq!(self.hear("subscriptions/acknowledged").await["notifications"], wanted);
        }
    }
}
