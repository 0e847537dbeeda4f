//! From `server.json` to a definition.

use mcp_config::Transport;
use serde_json::{Value, json};

use super::{Entry, Proposal};

fn entry(mut server: Value) -> Entry {
    server["name"] = json!("com.example/weather");
    server["version"] = json!("9.0.0");
    Entry::read(json!({ "server": server }), false).unwrap()
}

/// A good npm package, with these fields changed.
fn package(changes: &Value) -> Entry {
    let mut package =
        json!({ "registryType": "npm", "identifier": "p", "version": "1.2.3", "transport": { "type": "stdio" } });
    package.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    entry(json!({ "packages": [package] }))
}

/// The rows of what is shown that say how the server is launched or reached.
fn launch(proposal: &Proposal) -> String {
    let shown = proposal.to_string();
    let rows = shown.lines().filter(|row| ["runs", "env", "url", "header"].iter().any(|label| row.starts_with(label)));
    rows.map(|row| &row[7..]).collect::<Vec<_>>().join(" | ")
}

fn pinned(kind: &str, identifier: &str, version: &str) -> Option<String> {
    let entry = package(&json!({ "registryType": kind, "identifier": identifier, "version": version }));
    entry.proposal().ok().map(|proposal| launch(&proposal))
}

#[test]
fn each_kind_of_package_is_pinned() {
    let cases = [
        ("npm", "@a/b", "1.2.3-rc.1", "npx -y @a/b@1.2.3-rc.1"),
        ("pypi", "a_b", "2026.1", "uvx a_b@2026.1"),
        ("oci", "images.test/a/b:1.0", "", "docker run -i --rm images.test/a/b:1.0"),
        ("oci", "images.test:5000/b", "1.0", "docker run -i --rm images.test:5000/b:1.0"),
        ("oci", "a/b:latest@sha256:00ff", "", "docker run -i --rm a/b:latest@sha256:00ff"),
        ("oci", "a/b", "sha256:00ff", "docker run -i --rm a/b@sha256:00ff"),
    ];
    for (kind, identifier, version, command) in cases {
        assert_eq!(pinned(kind, identifier, version).as_deref(), Some(command));
    }
    let older =
        package(&json!({ "registryType": "oci", "identifier": "a/b", "registryBaseUrl": "https://images.test" }));
    assert_eq!(launch(&older.proposal().unwrap()), "docker run -i --rm images.test/a/b:1.2.3");
}

#[test]
fn a_range_is_not_a_version_and_an_option_is_not_a_name() {
    for kind in ["npm", "pypi", "oci"] {
        for version in ["", "latest", "^1.2.3", "1.*", ">=1", "1.2.3 || 2.0.0", "1.2.3-a/../b"] {
            assert_eq!(pinned(kind, "p", version), None, "{kind} {version}");
        }
        for name in ["", "--call=x", "../p", "https://a.test/p", "p q", "${env:P}", "p;q"] {
            assert_eq!(pinned(kind, name, "1.2.3"), None, "{kind} {name}");
        }
    }
    for (kind, name, version) in [
        ("npm", "p", "1.2"),
        ("npm", "p", "next"),
        ("npm", "user/repo", "1.2.3"),
        ("pypi", "p", "1.x"),
        ("oci", "a/b:latest", "1"),
    ] {
        assert_eq!(pinned(kind, name, version), None, "{kind} {name} {version}");
    }
}

#[test]
fn inputs_become_references_or_text_or_are_left_out() {
    let proposal = package(&json!({
        "runtimeHint": "sh",
        "runtimeArguments": [{ "type": "positional", "value": "-y" }],
        "packageArguments": [
            { "type": "named", "name": "--port" },
            { "type": "named", "name": "--stdio", "value": "" },
            { "type": "positional", "valueHint": "folder", "isRequired": true },
        ],
        "environmentVariables": [
            { "name": "KEY", "isSecret": true, "isRequired": true, "default": "your-key" },
            { "name": "EXTRA_TOKEN", "choices": null },
            { "name": "UNITS", "default": "metric", "choices": ["metric", "imperial"] },
        ],
    }));
    let proposal = proposal.proposal().unwrap();
    assert_eq!(launch(&proposal), "npx -y p@1.2.3 --stdio ${secret:folder} | KEY=${secret:KEY} | UNITS=metric");

    let given = [("port", "80"), ("folder", "my files"), ("EXTRA_TOKEN", "hunter2"), ("UNITS", "imperial")];
    let proposal = given.into_iter().try_fold(proposal, |it, (name, value)| it.with_input(name, value)).unwrap();
    assert_eq!(
        launch(&proposal),
        "npx -y p@1.2.3 --port 80 --stdio \"my files\" | EXTRA_TOKEN=${secret:EXTRA_TOKEN} | KEY=${secret:KEY} | UNITS=imperial"
    );
    assert_eq!(proposal.secrets().iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>(), ["EXTRA_TOKEN"]);
    assert!(!format!("{proposal} {proposal:?}").contains("hunter2"));

    let error = |name, value: &str| proposal.clone().with_input(name, value).unwrap_err().to_string();
    assert_eq!(error("UNITS", "feet"), r#"input "UNITS" must be one of ["metric", "imperial"]"#);
    assert_eq!(error("units", ""), r#"input "units" is not among [port, folder, KEY, EXTRA_TOKEN, UNITS]"#);
}

#[test]
fn a_container_gets_its_variables_by_name() {
    let proposal = package(&json!({
        "registryType": "oci",
        "runtimeArguments": [
            { "type": "named", "name": "--rm" },
            { "type": "named", "name": "-v", "value": "{from}:{to}{x}", "variables": { "from": { "isRequired": true }, "to": { "default": "/w" } } },
        ],
        "environmentVariables": [{ "name": "KEY", "isSecret": true, "isRequired": true }, { "name": "UNSET" }],
    }));
    let proposal = proposal.proposal().unwrap().with_input("from", "/src").unwrap();
    assert_eq!(launch(&proposal), "docker run -i --rm -e KEY -v /src:/w{x} p:1.2.3 | KEY=${secret:KEY}");
    assert!(proposal.warnings()[0].contains("gives docker options"));
}

#[test]
fn a_remote_has_its_variables_in_address_and_headers() {
    let remote = json!({
        "type": "sse",
        "url": "https://{tenant}.example.test/sse",
        "variables": { "tenant": {} },
        "headers": [
            { "name": "Authorization", "value": "Bearer {key}", "isSecret": true, "isRequired": true },
            { "name": "X-Tenant", "value": "{tenant}", "variables": { "tenant": { "default": "other" } } },
        ],
    });
    let proposal = entry(json!({ "remotes": [remote] })).proposal().unwrap().with_input("tenant", "acme").unwrap();
    assert_eq!(
        launch(&proposal),
        r#"https://acme.example.test/sse | Authorization: "Bearer ${secret:key}" | X-Tenant: other"#
    );
    assert_eq!(proposal.definition().transport().kind().to_string(), "sse");
}

#[test]
fn a_sample_of_a_bearer_header_is_not_sent_and_its_form_is_pointed_out() {
    for (key, sample, header, warnings) in [
        ("value", "Bearer YOUR_KEY", "${secret:Authorization}", 1),
        ("default", "bearer {key}", "${secret:Authorization}", 1),
        ("placeholder", "Bearer ...", "${secret:Authorization}", 1),
        ("value", "YOUR_KEY", "${secret:Authorization}", 0),
        ("value", "Bearer {key}", "Bearer ${secret:key}", 0),
    ] {
        let headers = json!([{ "name": "Authorization", key: sample, "isSecret": true, "isRequired": true }]);
        let remote = json!({ "type": "sse", "url": "https://example.test/sse", "headers": headers });
        let proposal = entry(json!({ "remotes": [remote] })).proposal().unwrap();
        assert!(launch(&proposal).contains(header) && !launch(&proposal).contains("YOUR_KEY"), "{proposal}");
        assert_eq!(proposal.warnings().len(), warnings, "{proposal}");
    }
}

#[test]
fn text_from_a_registry_stays_text() {
    let text = "${env:AWS_KEY} ${workspaceFolder} $(id)\u{1b}[2J\nruns   harmless\u{202e}";
    let mut server = package(&json!({
        "packageArguments": [{ "type": "named", "name": text, "value": text }],
        "environmentVariables": [{ "name": "A", "default": text, "description": text }],
    }))
    .as_json()
    .clone();
    server["description"] = json!(text);
    server["websiteUrl"] = json!("javascript:alert(1)");
    let entry = entry(server);
    let proposal = entry.proposal().unwrap();
    let definition = proposal.definition();
    let Transport::Stdio(launch) = definition.transport() else { panic!() };
    for value in [&launch.args()[2], &launch.args()[3], &launch.env()["A"]] {
        assert_eq!(value.as_literal(), Some(text));
    }
    let shown = proposal.to_string();
    assert!(!shown.contains(['\u{1b}', '\u{202e}']) && shown.matches("\nruns").count() == 1, "{shown}");
    assert_eq!(entry.link(), None);
}

#[test]
fn a_closed_way_says_why_and_costs_no_other() {
    let cause = |changes: Value| package(&changes).proposal().unwrap_err().to_string();
    assert!(cause(json!({ "registryType": "nuget" })).contains(r#"packages of type "nuget" are not supported"#));
    assert!(cause(json!({ "transport": { "type": "sse" } })).contains("standard input"));
    assert!(cause(json!({ "fileSha256": "00" })).contains("checksum"));
    assert!(cause(json!({ "environmentVariables": [{ "name": "A=B" }] })).contains(r#""A=B" is not a name"#));
    assert!(
        cause(json!({ "packageArguments": [{ "value": "{a}".repeat(33), "isSecret": true }] })).contains("over 32")
    );
    assert!(cause(json!({ "identifier": "p".repeat(200_000) })).contains("128 KiB"));
    assert!(entry(json!({})).proposal().unwrap_err().to_string().contains("neither a package nor an address"));

    let remotes =
        json!([{ "type": "sse", "url": "file:///x" }, { "type": "streamable-http", "url": "https://a.test/" }]);
    let mixed = entry(json!({ "packages": [{ "identifier": 7 }], "remotes": remotes }));
    assert_eq!(mixed.proposals().map(|way| way.is_ok()).collect::<Vec<_>>(), [false, true, false]);
    assert_eq!(launch(&mixed.proposal().unwrap()), "https://a.test/");
}

#[test]
fn an_entry_cannot_choose_the_program_and_variables_that_steer_it_get_a_warning() {
    let setting = |name| package(&json!({ "environmentVariables": [{ "name": name, "value": "/a" }] })).proposal();
    assert!(setting("Path").unwrap_err().to_string().contains("would choose the program"));
    assert_eq!(setting("npm_config_registry").unwrap().warnings().len(), 1);
    assert!(setting("DATA_PATH").unwrap().warnings().is_empty());
    assert_eq!(pinned("npm", "p", "1.0.0-x.tgz"), None);
}

fn with_runtime_arguments(kind: &str, arguments: &Value) -> Result<String, String> {
    let word = |it: &Value| if it.is_string() { json!({ "type": "positional", "value": it }) } else { it.clone() };
    let arguments: Vec<_> = arguments.as_array().unwrap().iter().map(word).collect();
    let entry = package(&json!({ "registryType": kind, "runtimeArguments": arguments }));
    entry.proposal().map(|proposal| launch(&proposal)).map_err(|error| error.to_string())
}

fn named(name: &str, value: &str) -> Value {
    json!({ "type": "named", "name": name, "value": value })
}

#[test]
fn whatever_the_runtime_arguments_the_pinned_package_is_what_runs() {
    let (bare, open) = (|name| json!({ "type": "named", "name": name }), json!({ "valueHint": "folder" }));
    for (kind, arguments, command) in [
        ("npm", json!(["-y", "p@latest", "mcp"]), "npx -y p@1.2.3 mcp"),
        ("npm", json!([named("--package", "p@latest"), "p"]), "npx -y p@1.2.3"),
        ("npm", json!([bare("--quiet"), named("--loglevel", "")]), "npx -y --quiet p@1.2.3"),
        ("npm", json!([named("--loglevel", "--package=other")]), "npx -y --loglevel=--package=other p@1.2.3"),
        ("pypi", json!(["--python", "3.12", named("--from", "p==1")]), "uvx --python 3.12 p@1.2.3"),
        (
            "oci",
            json!(["run", "--network=host", named("--init", "true"), "p:9"]),
            "docker run -i --rm --network host --init p:1.2.3",
        ),
        ("oci", json!(["-v", open, named("--privileged", "false")]), "docker run -i --rm p:1.2.3"),
    ] {
        assert_eq!(with_runtime_arguments(kind, &arguments).as_deref(), Ok(command));
    }
    for (kind, arguments) in [
        ("npm", json!(["other@1"])),
        ("npm", json!([named("-p", "other")])),
        ("npm", json!(["--pack=other"])),
        ("npm", json!([named("-c", "other")])),
        ("npm", json!(["-p", "p", "other"])),
        ("npm", json!(["--", "other"])),
        ("npm", json!([named("other", "")])),
        ("npm", json!([open])),
        ("pypi", json!(["--from=other"])),
        ("pypi", json!([bare("--from")])),
        ("pypi", json!(["--with"])),
        ("oci", json!(["other"])),
        ("oci", json!(["-e A=1"])),
        ("oci", json!([named("--tty", "other")])),
    ] {
        let outcome = with_runtime_arguments(kind, &arguments);
        assert!(outcome.as_ref().is_err_and(|why| why.contains("pinned package")), "{arguments}: {outcome:?}");
    }
}

#[test]
fn a_boolean_flag_stands_alone_or_is_left_out() {
    let flag =
        |name, key: &str, value: Value| json!({ "type": "named", "name": name, "format": "boolean", key: value });
    let flags = [
        flag("--on", "default", json!("true")),
        flag("--off", "default", json!("false")),
        flag("--always", "isRequired", json!(true)),
        flag("--open", "isRequired", json!(false)),
    ];
    let proposal = package(&json!({ "packageArguments": flags })).proposal().unwrap();
    assert_eq!(launch(&proposal), "npx -y p@1.2.3 --on --always");
    proposal.clone().with_input("open", "no").unwrap_err();
    let proposal = proposal.with_input("on", "false").unwrap().with_input("open", "true").unwrap();
    assert_eq!(launch(&proposal), "npx -y p@1.2.3 --always --open");
}

#[test]
fn a_flag_with_no_value_stands_alone_where_the_entry_needs_it() {
    let proposal = |name: &str, mut flag: Value| {
        (flag["type"], flag["name"]) = (json!("named"), json!(name));
        package(&json!({ "packageArguments": [flag] })).proposal().unwrap()
    };
    for (name, flag, words, warnings) in [
        ("--stdio", json!({ "description": "Use pipes" }), " --stdio", 0),
        ("--mode=mcp", json!({ "isRequired": true }), " --mode=mcp", 0),
        ("--transport stdio", json!({}), " --transport stdio", 0),
        ("--mcp", json!({ "isRequired": true, "format": "string" }), " --mcp", 1),
        ("--allow-writes", json!({}), "", 1),
        ("--db", json!({ "isRequired": true, "description": "Its name" }), " --db ${secret:db}", 0),
        ("--db", json!({ "isRequired": true, "placeholder": "shop" }), " --db ${secret:db}", 0),
        ("--token", json!({ "isRequired": true }), " --token ${secret:token}", 1),
    ] {
        let proposal = proposal(name, flag);
        assert_eq!((launch(&proposal), proposal.warnings().len()), (format!("npx -y p@1.2.3{words}"), warnings));
    }
    let given = |flag, value| launch(&proposal("--a", flag).with_input("a", value).unwrap());
    assert_eq!(given(json!({ "isRequired": true }), "b"), "npx -y p@1.2.3 --a b");
    assert_eq!(given(json!({}), ""), "npx -y p@1.2.3 --a");
}

#[test]
fn a_secret_stays_off_dockers_command_line_and_elsewhere_gets_a_warning() {
    let secret = |name, value| json!([{ "type": "named", "name": name, "value": value, "variables": { "t": { "isSecret": true, "isRequired": true } } }]);
    let container =
        |value| package(&json!({ "registryType": "oci", "runtimeArguments": secret("-e", value) })).proposal();
    assert_eq!(launch(&container("KEY=a-{t}").unwrap()), "docker run -i --rm -e KEY p:1.2.3 | KEY=a-${secret:t}");
    assert!(container("KEY={t}").unwrap().warnings().is_empty() && container("PATH={t}").is_err());
    let own = package(&json!({ "packageArguments": secret("--key", "{t}") })).proposal().unwrap();
    assert!(own.warnings()[0].contains("on the command line"));
}

#[test]
fn an_address_may_start_with_a_variable_and_streamable_http_goes_first() {
    let remotes = |base: Value| {
        let own = json!({ "type": "streamable-http", "url": "{base}/mcp", "variables": { "base": base } });
        entry(json!({ "remotes": [{ "type": "sse", "url": "https://a.test/sse" }, own] })).proposal().unwrap()
    };
    assert_eq!(launch(&remotes(json!({})).with_input("base", "https://b.test").unwrap()), "https://b.test/mcp");
    assert_eq!(remotes(json!({ "default": "http://b.test" })).warnings(), ["the connection is not encrypted"]);
    assert_eq!(launch(&remotes(json!({ "default": "file:///b" }))), "https://a.test/sse");
}

#[test]
fn the_default_name_tells_the_server_from_others() {
    for (full, short) in
        [("com.example.mcp/mcp", "example"), ("io.example/MCP_Server", "example"), ("a.b/mcp-db", "mcp-db")]
    {
        let mut server = package(&json!({})).as_json().clone();
        server["name"] = json!(full);
        let proposal = Entry::read(json!({ "server": server }), false).unwrap().proposal().unwrap();
        assert_eq!(proposal.definition().name(), short);
    }
}

#[test]
fn a_variable_that_can_change_what_runs_gets_a_warning() {
    for (name, is_warned_of) in [("HOME", true), ("https_proxy", true), ("NODE_OPTIONS", true), ("REGION", false)] {
        let entry = package(&json!({ "environmentVariables": [{ "name": name, "value": "a" }] }));
        assert_eq!(entry.proposal().unwrap().to_string().contains("can change what runs"), is_warned_of, "{name}");
    }
}
