use std::time::Duration;

use mcp_client::{
    Answer, Error, Mode, json,
    model::ResultBudget,
    policy::{Effect, PermissionRule, Reason, RuleScope},
    testing::ScriptedUser,
};
use mcp_sandbox::Shell;

use super::world::{World, processes_with, until};

#[tokio::test]
async fn a_line_runs_confined_with_a_timeout_and_bounded_output() {
    let world = World::new("");
    let host = world.builder(&json!({})).start().await.unwrap();
    let shell = Shell::default().with_output_limit(100);
    let line = "touch made; cat; head -c 50000000 /dev/zero | tr '\\0' a; curl -s localhost:1 >&-; touch ~/new; exit 7";
    let output = shell.run_approved(&host, line).await.unwrap();
    assert_eq!(
        (output.status, &output.stdout),
        (Some(7), &format!("{0}\n[49999900 bytes left out]\n{0}", "a".repeat(50)))
    );
    assert!(
        output.stderr.contains("Read-only file system") && output.notes[0].contains("allowedDomains"),
        "{output:?}"
    );
    let read_only = shell.run_approved(&host.with_mode(Mode::ReadOnly), "rm made").await.unwrap();
    assert_eq!((read_only.status, &*world.outside("ls -A")), (Some(1), "made\n"));

    let mark = format!("600.{}", fastrand::u64(..));
    let endless = format!("setsid -f sleep {mark}; sleep {mark}");
    let late = shell.clone().with_timeout(Duration::from_millis(300)).run_approved(&host, &endless).await.unwrap();
    assert_eq!((late.status, processes_with(&mark)), (None, 0));
    assert_eq!(shell.run_approved(&host, &format!("sleep {mark} &")).await.unwrap().status, Some(0));
    tokio::select! {
        ended = shell.run_approved(&host, &endless) => panic!("{ended:?}"),
        () = until(async || processes_with(&mark) == 2) => {}
    }
    until(async || processes_with(&mark) == 0 && world.outside("ls -A") == "made\n").await;
}

#[tokio::test]
async fn confined_lines_run_unasked_only_as_an_option_and_more_is_always_a_question() {
    let (world, user) =
        (World::new(""), ScriptedUser::default().answers([Answer::Once, Answer::Always, Answer::No(String::new())]));
    let host = world.builder(&json!({})).scripted_user(&user).tool(Shell::default().tool()).start().await.unwrap();
    let run = async |line: &str| host.call(Shell::NAME, json!({ "command": line })).await;
    assert!(!run("touch asked").await.unwrap().is_error());

    host.add_tool(Shell::default().with_unasked_lines(true).tool()).unwrap();
    let output = run("touch unasked && echo once").await.unwrap();
    assert_eq!((output.is_error(), &*ResultBudget::new(1000).fit(output).text()), (false, "once"));
    assert!(run("touch ~/new").await.unwrap().text().contains("use allow_write"));
    assert_eq!(user.questions().len(), 1);

    let more = json!({ "command": "touch ~/new", "allow_write": ["~"] });
    assert!(!host.call(Shell::NAME, more.clone()).await.unwrap().is_error());
    assert!(user.questions()[1].to_string().contains("needs more than the sandbox gives"), "{:?}", user.questions());
    assert!(matches!(host.call(Shell::NAME, more).await, Err(Error::Refused(Reason::UserRefused(_)))));
    assert_eq!(world.outside("ls . ~ | grep -v : | xargs"), "asked unasked new\n");

    host.settings().add_rule(PermissionRule::command(Effect::Deny, "rm *").unwrap(), RuleScope::User).await.unwrap();
    assert!(matches!(run("rm asked").await, Err(Error::Refused(Reason::RuleDenies(_)))));
    let in_read_only = host.with_mode(Mode::ReadOnly).call(Shell::NAME, json!({ "command": "touch a" })).await;
    assert!(matches!(in_read_only, Err(Error::Refused(Reason::ReadOnlyMode))));
}
