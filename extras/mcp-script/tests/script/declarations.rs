use mcp_client::{LocalTool, json, testing::FakeTool};
use serde_json::{Map, Value};

use crate::support::{Fixture, patient, result};

/// The lines between the braces, for one tool of a server.
async fn declare(name: &str, description: &str, input: Value, output: Option<Value>) -> String {
    let mut tool =
        FakeTool::new(name, async |_| "").with_field("description", description).with_field("inputSchema", input);
    if let Some(output) = output {
        tool = tool.with_field("outputSchema", output);
    }
    let server = mcp_client::testing::FakeServer::new("t".parse().unwrap()).with_tool(tool);
    let tools = Fixture::with(patient(), |builder| builder.fake_server(&server)).await.host.tools();
    let all = mcp_script::declarations(&tools.iter().filter(|tool| tool.server().name() != "s").collect());
    all.strip_prefix("declare const tools: {\n").unwrap().strip_suffix("\n};").unwrap().into()
}

async fn type_of(schema: Value) -> String {
    let definitions =
        json!({ "id": { "type": "integer" }, "node": { "properties": { "next": { "$ref": "#/$defs/node" } } } });
    let input = json!({ "type": "object", "properties": { "p": schema }, "$defs": definitions });
    let line = declare("t", "", input, None).await;
    line.strip_prefix("t__t(args?: { p?: ").unwrap().strip_suffix(" }): Promise<Result>;").unwrap().into()
}

#[tokio::test]
async fn a_tool_is_declared_from_both_schemas() {
    let count = json!({ "type": "integer", "description": "How many", "default": 5, "maximum": 9 });
    let properties = json!({ "count": count, "query": { "type": "string" } });
    let input = json!({ "type": "object", "properties": properties, "required": ["query"] });
    let output = json!({ "type": "object", "properties": { "hits": { "type": "number" } }, "required": ["hits"] });
    assert_eq!(
        declare("find-all", "Finds\n  things.", input, Some(output)).await,
        "/** Finds things. */\n\"t__find-all\"(args: { query: string; /** How many @default 5 @maximum 9 */ \
         count?: number }): Promise<Result<{ hits: number }>>;"
    );
}

#[tokio::test]
async fn schemas_become_types() {
    for (schema, expected) in [
        (json!({ "type": ["string", "null"] }), "string | null"),
        (json!({ "type": "string", "nullable": true }), "string | null"),
        (json!({ "type": "array", "items": { "enum": ["a", 1, null] } }), r#"("a" | 1 | null)[]"#),
        (json!({ "type": "array" }), "unknown[]"),
        (
            json!({ "type": "array", "prefixItems": [{ "const": true }], "items": { "type": "string" } }),
            "[true, ...string[]]",
        ),
        (json!({ "anyOf": [{ "$ref": "#/$defs/id" }, { "type": "boolean" }] }), "number | boolean"),
        (
            json!({ "allOf": [{ "properties": { "a": true } }, { "properties": { "b": false } }] }),
            "{ a?: unknown } & { b?: never }",
        ),
        (json!({ "type": "object", "additionalProperties": { "type": "number" } }), "{ [key: string]: number }"),
        (json!({ "$ref": "#/$defs/node" }), "{ next?: unknown }"),
        (json!({ "$ref": "other.json" }), "unknown"),
        (json!({ "type": "string }; evil(): {", "enum": 3, "anyOf": {} }), "unknown"),
    ] {
        assert_eq!(type_of(schema).await, expected);
    }
}

#[tokio::test]
async fn a_servers_text_stays_inside_its_comment_or_string() {
    let evil = "**// \"\\\n\r\u{2028}\u{1b}*/ x";
    let property = json!({ "description": evil, "pattern": "*/", "const": evil });
    let input = json!({ "type": "object", "properties": { evil: property, "": true, "1a": true } });
    let (comment, string) = (r#"**\// "\ *\/ x"#, r#""**// \"\\\n\r\u2028\u001b*/ x""#);
    assert_eq!(
        declare("t", evil, input, None).await,
        format!(
            "/** {comment} */\nt__t(args?: {{ \"\"?: unknown; /** {comment} @pattern \"*\\/\" */ {string}?: {string}; \
             \"1a\"?: unknown }}): Promise<Result>;"
        )
    );
}

#[tokio::test]
async fn a_schema_that_multiplies_gives_a_bounded_declaration() {
    let level = |n: usize| {
        let fields: Map<_, _> =
            (0..20).map(|f| (format!("f{f}"), json!({ "$ref": format!("#/$defs/{}", n + 1) }))).collect();
        (n.to_string(), json!({ "properties": fields }))
    };
    let input = json!({ "type": "object", "$ref": "#/$defs/0", "$defs": (0..30).map(level).collect::<Map<_, _>>() });
    let text = declare("t", &"long ".repeat(10_000), input, None).await;
    assert!(text.len() < 40_000 && text.ends_with("Promise<Result>;"), "{}", text.len());
}

#[tokio::test]
async fn a_script_finds_declarations_by_search() {
    let it = Fixture::new(patient()).await;
    let schema = json!({ "type": "object", "properties": {} });
    it.host.add_tool(LocalTool::new("new", "Bakes bread.", schema, async |_: Value, _| Ok(""))).unwrap();
    let expected = "declare const tools: {\n/** Bakes bread. */\n\"new\"(args?: {}): Promise<Result>;\n};";
    assert_eq!(result(&it.host, "return searchTools('bread')").await, expected);
}
