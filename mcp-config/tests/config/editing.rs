use std::{fs, time::Duration};

use mcp_config::{Launch, Remote, ServerDefinition, StoreError};

use crate::support::{Settings, launch, name, run, server};

const FILE: &str = r#"// my servers
{
	"mcpServers": {
		// the database
		"db": {
			"command": "db", // on PATH
			"args": ["--port", 5432, /* why */ "-v"],
			"env": {
				"A": 1.10, // a version
				"B": "b"
			},
			"enabled": true,
			"alwaysAllow": ["z", "a"],
			"colour": "blue"
		}, // ends here
		"web": {"transport": {"type": "http", "url": "http://a/"}}
	},
	"other": []
}
"#;

/// Asserts that the edit turns `old` into `new`, and touches nothing else.
#[track_caller]
fn changes(
    server: &str,
    edit: impl Fn(ServerDefinition) -> ServerDefinition + Send + Sync + 'static,
    old: &str,
    new: &str,
) {
    let settings = Settings::with(FILE);
    settings.edit(server, edit).unwrap();
    assert_eq!(settings.text(), FILE.replacen(old, new, 1));
}

fn relaunch(change: fn(Launch) -> Launch) -> impl Fn(ServerDefinition) -> ServerDefinition + Send + Sync {
    move |server| server.clone().with_transport(change(launch(&server)))
}

#[test]
fn an_edit_changes_only_the_bytes_that_it_must() {
    changes("db", |it| it, "", "");
    changes("db", |it| it.with_name(name("d\"b")), r#""db": {"#, r#""d\"b": {"#);
    changes("db", |it| it.with_disabled(true), "true", "false");
    changes("db", |it| it.with_auto_approve(["b", "z"]), r#"["z", "a"]"#, r#"["z", "b"]"#);
    let slow = |it: ServerDefinition| it.with_timeout(Duration::from_secs(90));
    changes("db", slow, "\"blue\"", "\"blue\",\n\t\t\t\"timeout\": 90");
    changes("web", slow, "a/\"}}", "a/\"}, \"timeout\": 90}");
    changes("db", relaunch(|it| it.with_command("pg")), "\"db\", //", "\"pg\", //");
    changes("db", relaunch(|it| it.with_env("B", "c")), "\"b\"", "\"c\"");
    changes("db", relaunch(|it| it.without_env("B")), "1.10, // a version\n\t\t\t\t\"B\": \"b\"", "1.10 // a version");
    changes("db", relaunch(|it| it.with_args(["-q", "--port", "5432", "-v"])), "[\"--", "[\"-q\", \"--");
    changes("db", relaunch(|it| it.with_args(["-v"])), "\"--port\", 5432, ", "");
    let moved = |it: ServerDefinition| it.with_transport(Remote::new("http://b/"));
    changes("web", moved, "http://a/", "http://b/");
}

#[test]
fn a_change_of_transport_keeps_comments_and_unknown_fields() {
    let settings = Settings::with(FILE);
    settings.edit("db", |it| it.with_transport(Remote::new("http://db/"))).unwrap();
    let text = settings.text();
    assert!(text.contains("\"colour\": \"blue\"") && text.contains("// on PATH"));
    assert!(!text.contains("\"args\"") && text.contains("\"url\": \"http://db/\""));
}

#[test]
fn a_new_server_takes_the_files_indentation_and_line_ends() {
    let settings = Settings::with("{\r\n    \"mcpServers\": {}\r\n}");
    let launch = Launch::new("npx").with_args(["-y", "b"]).with_env("C", "d");
    settings.add(server("a", launch)).unwrap();
    let expected = r#"{
    "mcpServers": {
        "a": {
            "command": "npx",
            "args": ["-y", "b"],
            "env": {
                "C": "d"
            }
        }
    }
}"#;
    assert_eq!(settings.text(), expected.replace('\n', "\r\n"));
}

#[test]
fn adding_then_removing_gives_back_the_original_bytes_in_any_encoding() {
    let crlf = format!("\u{feff}{}", FILE.replace('\n', "\r\n"));
    let originals = [
        crlf.clone().into_bytes(),
        crlf.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        crlf.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        "{\n  \"mcpServers\": {}\n}".into(),
        "{\n  \"mcpServers\": {\n  }\n}".into(),
        "{\n  \"mcpServers\": {\n    \n  }\n}".into(),
    ];
    for original in originals {
        let settings = Settings::with(&original);
        let new = server("né", Launch::new("a"));
        settings.add(new.clone()).unwrap();
        assert_eq!(settings.file.read().servers().last(), Some(&new));
        settings.remove("né").unwrap();
        assert_eq!(fs::read(&settings.path).unwrap(), original);
    }
}

#[test]
fn a_file_without_a_list_of_servers_gains_one() {
    for start in ["", "// soon", "{}", "null", r#"{"a": 1}"#, r#"{"mcpServers": []}"#] {
        let settings = Settings::with(start);
        settings.add(server("a", Launch::new("a"))).unwrap();
        assert_eq!(settings.file.read().servers().len(), 1, "{start}");
    }
}

#[test]
fn a_file_that_does_not_parse_is_never_written() {
    let broken = [FILE.replace("}, // ends", "} // ends").into_bytes(), b"[1]".into(), b"// \xe9\n{}".into()];
    for content in broken {
        let settings = Settings::with(&content);
        assert!(settings.add(server("new", Launch::new("a"))).is_err());
        assert!(settings.edit("db", |it| it.with_disabled(true)).is_err());
        assert!(settings.remove("db").is_err());
        run(settings.file.ensure_exists()).unwrap();
        assert_eq!(fs::read(&settings.path).unwrap(), content);
    }
}

#[test]
fn a_broken_or_repeated_entry_holds_its_name_until_it_is_removed() {
    let settings = Settings::with(r#"{"mcpServers": {"a": {"command": "a"}, "a": 1}}"#);
    assert!(matches!(settings.add(server("a", Launch::new("a"))), Err(StoreError::Exists(_))));
    assert!(matches!(settings.edit("a", |it| it), Err(StoreError::Invalid(_))));
    settings.remove("a").unwrap();
    assert_eq!(settings.text(), r#"{"mcpServers": {}}"#);
}

#[test]
fn a_missing_file_is_created_only_on_request() {
    let settings = Settings::with("");
    fs::remove_dir_all(settings.folder.path()).unwrap();
    assert!(settings.file.read().diagnostics().is_empty() && !settings.folder.path().exists());
    run(settings.file.ensure_exists()).unwrap();
    assert!(settings.text().contains("\"mcpServers\": {}"));
}

#[cfg(unix)]
#[test]
fn a_write_follows_a_link_and_keeps_the_mode() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let settings = Settings::with(FILE);
    let real = settings.folder.path().join("real.json");
    fs::rename(&settings.path, &real).unwrap();
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink("real.json", &settings.path).unwrap();
    settings.remove("web").unwrap();
    assert!(settings.path.is_symlink() && !settings.text().contains("web"));
    assert_eq!(fs::metadata(real).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn roots_are_offered_unless_an_entry_says_false() {
    let settings = Settings::with(r#"{"mcpServers": {"a": {"command": "a"}}}"#);
    let read = || settings.file.read().servers()[0].clone();
    let plain = read();
    assert!(plain.offers_roots());
    settings.edit("a", |it| it.with_roots(false)).unwrap();
    assert!(settings.text().contains(r#""roots": false"#) && !read().offers_roots());
    assert_ne!(read().fingerprint(), plain.fingerprint());
    settings.edit("a", |it| it.with_roots(true)).unwrap();
    assert!(settings.text().contains(r#""roots": true"#));
    assert_eq!(read().fingerprint(), plain.fingerprint());
}

#[test]
fn an_edit_of_a_sandbox_keeps_the_rest_of_it() {
    let file = r#"{"mcpServers": {"a": {"command": "a", "sandbox": {"filesystem": {/* why */ "denyRead": ["~/a"]}}}}}"#;
    let settings = Settings::with(file);
    let deny =
        |it: Launch| it.clone().with_sandbox(it.sandbox().unwrap().clone().with_deny_read("~/b".parse().unwrap()));
    settings.edit("a", relaunch(deny)).unwrap();
    assert_eq!(settings.text(), file.replace(r#""~/a""#, r#""~/a", "~/b""#));
    settings.edit("a", relaunch(|it| it.with_sandbox(None))).unwrap();
    assert_eq!(settings.text(), r#"{"mcpServers": {"a": {"command": "a"}}}"#);
}
