//! Keeps the JSON Schemas in `schemas/` true to the reader.

use std::{collections::BTreeSet, path::Path};

use serde_json::{Value, json};

use super::{Field, OAUTH_KEYS, Rules, read_servers};
use crate::format::{
    FileLimits,
    document::{Document, Node},
};

fn schema(name: &str) -> Value {
    let path = format!("{}/../schemas/{name}.schema.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

fn keys(schema: &Value) -> BTreeSet<&str> {
    let properties = schema["properties"].as_object().unwrap();
    properties.keys().map(String::as_str).collect()
}

#[test]
fn the_schemas_list_exactly_the_keys_that_are_read() {
    let (settings, descriptor) = (schema("mcp_settings"), schema("descriptor"));
    let own: BTreeSet<_> = Field::own_keys().collect();
    assert_eq!(keys(&settings["definitions"]["server"]), own);
    assert_eq!(keys(&descriptor), &own - &["autoApprove", "alwaysAllow"].into());
    assert_eq!(keys(&settings["definitions"]["oauth"]), OAUTH_KEYS.into());
    for (name, shared) in descriptor["definitions"].as_object().unwrap() {
        assert_eq!(*shared, settings["definitions"][name], "{name}");
    }
}

#[test]
fn an_entry_passes_a_schema_when_it_reads_without_a_diagnostic() {
    let url = "https://example.com/mcp";
    let good = [
        json!({"command": "a", "args": ["b", 1, true], "env": {"A": 1, "B": null}, "cwd": "."}),
        json!({"command": "a", "timeout": 1.5, "startTimeout": 300, "disabled": null, "roots": false}),
        json!({"command": "a", "enabledTools": [], "disabledTools": ["b"], "enabled": false}),
        json!({"command": null, "url": url, "type": "http", "sseFallback": true}),
        json!({"url": "${env:URL}", "transport": "sse", "headers": {"X-A": "b"}}),
        json!({"transport": {"type": "stdio", "command": "a"}, "description": "b"}),
        json!({"url": url, "oauth": {"grant": "clientCredentials", "clientId": "a",
            "clientSecret": "${env:S}", "scopes": ["b"], "callbackPort": 8080}}),
        json!({"url": url, "oauth": {"redirectUri": "http://localhost:8080/back", "resource": false}}),
        json!({"url": url, "oauth": {"resource": "api://a"}}),
        json!({"command": "a", "sandbox": true}),
        json!({"command": "a", "sandbox": {"filesystem": {"denyRead": ["~/a"]}, "network": {"allowedDomains": ["*.a"]}}}),
    ];
    let bad = [
        json!({}),
        json!({"command": ""}),
        json!({"command": ["a"]}),
        json!({"command": "a", "args": "b"}),
        json!({"command": "a", "args": [null]}),
        json!({"command": "a", "env": ["A=b"]}),
        json!({"command": "a", "env": {"A=": "b"}}),
        json!({"command": "a", "timeout": 0}),
        json!({"command": "a", "roots": ["/a"]}),
        json!({"command": "a", "comand": "a"}),
        json!({"command": "a", "sandbox": []}),
        json!({"command": "a", "sandbox": {"denyRead": ["a"]}}),
        json!({"command": "a", "sandbox": {"filesystem": {"denyRead": "a"}}}),
        json!({"command": "a", "sandbox": {"network": {"allowedDomains": ["https://a"]}}}),
        json!({"transport": {"type": "stdio"}}),
        json!({"url": "example.com"}),
        json!({"url": url, "type": "websocket"}),
        json!({"url": url, "headers": {"A B": "c"}}),
        json!({"url": url, "oauth": {"callbackPort": 70000}}),
        json!({"url": url, "oauth": {"redirectUri": "localhost:8080"}}),
        json!({"url": url, "oauth": {"redirectUri": "http://localhost:8080/#a"}}),
        json!({"url": url, "oauth": {"resource": true}}),
        json!({"url": url, "oauth": {"clientSecret": "${env:S}"}}),
    ];
    let [settings, descriptor] =
        ["mcp_settings", "descriptor"].map(|it| jsonschema::validator_for(&schema(it)).unwrap());
    let document = Document::new(Path::new("file"), "");
    let cases = good.map(|it| (it, true)).into_iter().chain(bad.map(|it| (it, false)));
    for (mut entry, is_good) in cases {
        let file = json!({"mcpServers": {"a": entry}});
        let root = Node::from_json(&file);
        let loaded = read_servers(&document, &root, Rules::default(), None, &FileLimits::default());
        assert_eq!(loaded.unwrap().diagnostics().is_empty(), is_good, "{entry}");
        assert_eq!(settings.is_valid(&file), is_good, "{entry}");

        entry["name"] = "a".into();
        let loaded = document.read_descriptor(&Node::from_json(&entry));
        assert_eq!(loaded.diagnostics().is_empty(), is_good, "{entry}");
        assert_eq!(descriptor.is_valid(&entry), is_good, "{entry}");
    }
}
