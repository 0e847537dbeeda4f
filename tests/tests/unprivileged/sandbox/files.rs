use mcp_client::{
    McpHostBuilder,
    config::{Dialect, DialectFile},
    json,
};
use mcp_sandbox::Shell;

use super::world::{WORKSPACE, World, assert_refused, probe, sh, until, writing};

const GIT: &str = "git -c user.name=test -c user.email=test@example.invalid";

#[tokio::test]
async fn only_granted_paths_can_be_written() {
    let setup = "mkdir out ../other; echo a > file; echo a > ../other/file; ln -s ../file out/link";
    let lines = [
        "touch new",
        "echo b > file",
        "touch ~/new",
        "rm ../other/file",
        "echo b > out/link",
        "ln file out/hard",
        "chmod 600 file",
    ];
    assert_refused(setup, &writing(&["${workspaceFolder}/out"]), &lines).await;
    assert_refused(setup, &json!(true), &["touch out/new"]).await;

    let world = World::new(setup);
    let host = world.host(&writing(&["out", "~/made/here", "~/made.json"])).await;
    assert_eq!(sh(&host, "cp file out/copy && cp file ~/made/here && cp file ~/made.json").await.err(), None);
    assert_eq!(world.outside("cat out/copy ~/made/here/file ~/made.json"), "a\na\na\n");
    host.shutdown().await;
}

#[tokio::test]
async fn the_temporary_folder_is_private_and_a_cache_lasts_for_its_server_alone() {
    let (world, neighbour) = (World::new("echo a > file"), World::new("echo a > file"));
    let host = world.builder(&json!({ "s": probe(&json!(true)), "t": probe(&json!(true)) })).start().await.unwrap();
    let made = sh(&host, "cat file > $XDG_CACHE_HOME/kept && mktemp").await.unwrap();
    assert!(!std::path::Path::new(made.trim()).exists());
    assert!(sh(&host, &format!("cat {}/file", neighbour.workspace.display())).await.is_err());

    host.find("s").unwrap().restart().unwrap();
    let kept = sh(&host, "grep -l a $XDG_CACHE_HOME/kept").await.unwrap();
    assert_eq!(world.outside(&format!("cat {kept}")), "a\n");
    assert!(host.call("t__sh", json!({ "line": format!("cat {kept}") })).await.unwrap().is_error());
    host.shutdown().await;
}

#[tokio::test]
async fn credentials_and_denied_paths_cannot_be_read_even_in_a_granted_folder() {
    let setup = "mkdir -p ~/.ssh ~/.config/gh ~/.agent/data/secrets ../vault private; ln -s ../vault ~/.aws
        for it in ~/.ssh/key ~/.netrc ~/.config/gh/hosts.yml ~/.agent/data/secrets/a ../vault/key private/a .env; do
            echo secret > $it
        done; ln -s ~/.ssh/key link";
    let lines = [
        "grep secret ~/.ssh/key",
        "grep secret ~/.netrc",
        "grep secret link",
        "grep secret ../vault/key",
        "grep secret ~/.agent/data/secrets/a",
        "grep -q secret /proc/*/root$HOME/.ssh/key",
        "grep command ~/.agent/documents/settings/mcp_settings.json",
        "grep secret private/a",
        "grep secret .env",
        "mv ~/.config ~/moved",
        "ln ~/.netrc ~/hard && grep secret ~/hard",
    ];
    for granted in [json!([]), json!(["~", "~/.ssh", "~/.agent/data/secrets", WORKSPACE, "private"])] {
        let sandbox = json!({ "filesystem": { "allowWrite": granted, "denyRead": ["private", ".env"] } });
        assert_refused(setup, &sandbox, &lines).await;
    }
}

#[tokio::test]
async fn a_workspace_stays_readable_inside_a_denied_folder() {
    let world = World::new("echo a > file; echo b > ../beside");
    let host = world.host(&json!({ "filesystem": { "denyRead": [world.folder.path()], "allowWrite": ["out"] } })).await;
    assert_eq!(
        sh(&host, "cat file && touch out/new && ! test -e ../beside && ! touch new 2>&-").await,
        Ok("a\n".into())
    );
    host.shutdown().await;
}

#[tokio::test]
async fn protected_paths_hold_against_writes_renames_and_links() {
    let setup = "git init -q; git init -q deep/er; mkdir -p .agents/mcp kept; touch ~/.bashrc kept/a";
    let lines = [
        "touch .git/hooks/pre-commit",
        "echo >> .git/config",
        "git config core.fsmonitor x",
        "touch .agents/mcp/a.json",
        "echo >> ~/.bashrc",
        "touch deep/er/.git/hooks/pre-commit",
        "rm kept/a",
        "mv .git moved",
        "mv .git/hooks .git/moved",
        "mv .agents moved",
        "mv deep moved",
        "mv ../work ../moved",
        "touch new && mv new ~/.bashrc",
        "ln .git/config .git/hard && echo >> .git/hard",
        "ln -s .git/hooks soft && touch soft/pre-commit",
        "touch ~/.agent/documents/settings/mcp_settings.json",
        "mv ~/.agent ~/moved",
        "unshare -Urm true",
    ];
    let sandbox = json!({ "filesystem": { "allowWrite": ["..", ".git/hooks"], "denyWrite": ["kept"] } });
    assert_refused(setup, &sandbox, &lines).await;

    let world = World::new(setup);
    let host = world.host(&sandbox).await;
    let work = format!("touch a .agents/skill && git add a && {GIT} commit -qm one && git switch -qc other");
    assert_eq!(sh(&host, &work).await.err(), None);
    host.shutdown().await;
}

#[tokio::test]
async fn protected_paths_cannot_be_created_and_leave_nothing_behind() {
    let lines = [
        "mkdir -p .git/hooks && touch .git/hooks/pre-commit",
        "git init -q",
        "mkdir -p .agents/mcp && touch .agents/mcp/a.json",
        "mkdir made && rm -rf .agents && ln -s made .agents",
        "echo > ~/.zshrc",
        "echo > ~/.bash_profile",
        "mkdir -p ~/.config/fish && touch ~/.config/fish/config.fish",
        "mkdir -p ~/.ssh && touch ~/.ssh/authorized_keys",
        "mkdir -p ~/.agent/data/settings && touch ~/.agent/data/settings/mcp_choices.json",
        "echo > .env",
    ];
    let sandbox = json!({ "filesystem": { "allowWrite": ["~/", WORKSPACE], "denyWrite": [".env"] } });
    assert_refused("", &sandbox, &lines).await;
    assert_refused("git init -q; rm -r .git/hooks", &sandbox, &lines[..1]).await;

    let world = World::new("echo 'echo greeted' > ~/.profile");
    let (first, second) = (world.host(&sandbox).await, world.host(&sandbox).await);
    for host in [&first, &second] {
        sh(host, "touch .agents/skill").await.unwrap();
    }
    assert!(world.outside("bash -l -c true").contains("greeted"));
    world.outside("echo mine > ~/.zshrc");
    first.shutdown().await;
    assert!(sh(&second, lines[0]).await.is_err());
    second.shutdown().await;
    assert_eq!(
        world.outside("ls -A . .agents | xargs; ls -A ~ | xargs"),
        ".: .agents .agents: skill\n.agent .profile .zshrc\n"
    );
}

#[tokio::test]
async fn a_protected_link_cannot_be_replaced_nor_its_target_changed() {
    let setup = "git init -q; mkdir hooks ~/dotfiles; rm -r .git/hooks; ln -s ../hooks .git/hooks
        touch ~/dotfiles/rc; ln -s dotfiles/rc ~/.bashrc";
    let lines = ["touch hooks/pre-commit", "rm .git/hooks", "mv hooks moved", "echo >> ~/dotfiles/rc", "rm ~/.bashrc"];
    assert_refused(setup, &writing(&["~", WORKSPACE]), &lines).await;

    let world = World::new(setup);
    let host = world.host(&writing(&["~", WORKSPACE])).await;
    assert_eq!(sh(&host, "touch new ~/dotfiles/other").await.err(), None);
    assert!(host.servers()[0].recent_output().iter().any(|line| line.contains("holds a protected link")));
    host.shutdown().await;
}

#[tokio::test]
async fn a_worktrees_pointers_and_its_repository_are_protected() {
    let setup =
        format!("git init -q ../.main; cd ../.main; {GIT} commit -qm one --allow-empty; git worktree add -q ../work");
    let lines = ["echo > .git", "echo > ../.main/.git/worktrees/work/commondir", "touch ../.main/.git/hooks/a"];
    assert_refused(&setup, &writing(&[".."]), &lines).await;
}

#[tokio::test]
async fn so_are_those_of_every_worktree_and_submodule_that_a_repository_holds() {
    let add = format!("{GIT} -c protocol.file.allow=always submodule -q");
    let setup = format!(
        "for it in ../inner ../outer .; do git init -q $it; {GIT} -C $it commit -qm one --allow-empty; done
        (cd ../outer; {add} add ../inner a/b; {GIT} commit -qm two)
        {add} add ../outer .github/shared; {add} update --init --recursive; git worktree add -q .trees/other"
    );
    let lines = [
        "echo ../../../planted > .git/worktrees/other/commondir",
        "echo > .git/worktrees/other/gitdir",
        "echo > .git/worktrees/other/config.worktree",
        "echo > .git/config.worktree",
        "echo > .trees/other/.git",
        "git -C .github/shared config core.fsmonitor x",
        "git -C .github/shared/a/b config core.fsmonitor x",
        "touch .git/modules/.github/shared/hooks/post-checkout",
        "mv .git/modules/.github .git/modules/moved",
        "echo > .github/shared/.git",
        "echo > .github/shared/a/b/.git",
    ];
    assert_refused(&setup, &writing(&[WORKSPACE]), &lines).await;

    let world = World::new(&setup);
    let host = world.host(&writing(&[WORKSPACE])).await;
    let work = format!(
        "for it in .github/shared/a/b .trees/other; do {GIT} -C $it commit -qm new --allow-empty || exit; done"
    );
    assert_eq!(sh(&host, &work).await.err(), None);
    sh(&host, "touch /tmp/same-sandbox .git/modules/.github/config").await.unwrap();
    world.outside("git worktree remove .trees/other; git config a.b c");
    until(async || sh(&host, "test -w .git/config").await.is_err()).await;
    assert_eq!(sh(&host, "test -e /tmp/same-sandbox").await.err(), None);
    host.shutdown().await;
    assert_eq!(world.outside("find .git -name config.worktree"), "");

    let behind_a_false_config = world.host(&writing(&[WORKSPACE])).await;
    assert!(sh(&behind_a_false_config, lines[7]).await.is_err());
    behind_a_false_config.shutdown().await;
}

#[tokio::test]
async fn a_linked_worktree_commits_once_its_repository_is_granted() {
    let setup =
        format!("git init -q ../main; cd ../main; {GIT} commit -qm one --allow-empty; git worktree add -q ../work");
    let (world, commit) = (World::new(&setup), format!("{GIT} commit -qm two --allow-empty"));
    for (granted, may_commit) in [(&[WORKSPACE][..], false), (&[WORKSPACE, "../main/.git"], true)] {
        let host = world.host(&writing(granted)).await;
        assert_eq!(sh(&host, &commit).await.is_ok(), may_commit);
        assert!(sh(&host, "touch ../main/.git/hooks/a").await.is_err());
        host.shutdown().await;
    }
}

#[tokio::test]
async fn git_passes_over_stand_ins_and_hidden_files() {
    let world = World::new(&format!(
        "git init -q; {GIT} commit -qm one --allow-empty; printf own > .git/info/exclude; touch own; echo k > 'a [key]'"
    ));
    let hidden = json!({ "filesystem": { "allowWrite": [WORKSPACE], "denyRead": [".env", "a [key]"] } });
    let host = world.host(&hidden).await;
    let work =
        format!("touch a && {GIT} stash -qu && git stash pop >/dev/null && git add -A && touch b && git clean -qfd");
    assert_eq!(sh(&host, &format!("{work} && git status --short")).await, Ok("A  a\n".into()));
    host.shutdown().await;
    assert_eq!(world.outside("cat .git/info/exclude; ls -A | xargs"), "own.git a a [key] own\n");

    world.outside("rm -r .git/info");
    let host = world.host(&hidden).await;
    assert_eq!(sh(&host, "git clean -qfd").await.err(), None);
    host.shutdown().await;

    world.outside("mkdir .git/info; echo secret > ~/.netrc; ln -s ~/.netrc .git/info/exclude");
    let host = world.host(&hidden).await;
    assert!(sh(&host, "grep secret .git/info/exclude").await.is_err());
    host.shutdown().await;
}

#[tokio::test]
async fn a_file_that_the_host_takes_servers_from_cannot_be_written() {
    let world = World::new("mkdir team; echo {} > team/mcp.json");
    let files = ["team/mcp.json", "later.json"].map(|it| DialectFile::new(world.workspace.join(it), Dialect::Cursor));
    let host = files.into_iter().fold(world.builder(&json!({})), McpHostBuilder::dialect_file).start().await.unwrap();
    for (line, status) in [("cp team/mcp.json team/copy", 0), (": > team/mcp.json", 1), (": > later.json", 1)] {
        assert_eq!(Shell::default().run_approved(&host, line).await.unwrap().status, Some(status), "{line}");
    }
}

#[tokio::test]
async fn a_grant_does_not_follow_a_repositorys_link_out_of_it() {
    let world = World::new("ln -s ~ out");
    let error = world.host(&writing(&["out"])).await.find("s").unwrap().ready().await.unwrap_err();
    assert!(error.to_string().contains("a link leads out"), "{error}");
}

#[tokio::test]
async fn what_is_replaced_or_created_from_outside_is_covered_again() {
    let world = World::new("git init -q; touch ~/.netrc");
    let host = world.host(&writing(&[WORKSPACE])).await;
    sh(&host, "touch /tmp/same-sandbox").await.unwrap();
    world.outside("git config a.b c; echo secret > ~/new; mv ~/new ~/.netrc; mkdir -p ~/.aws ~/.config/gh");
    world.outside("echo secret | tee ~/.aws/key ~/.config/gh/key");
    let is_exposed = "test -w .git/config || grep -rs secret ~/.netrc ~/.aws ~/.config/gh | grep .";
    until(async || sh(&host, is_exposed).await.is_err()).await;
    assert_eq!(sh(&host, "test -e /tmp/same-sandbox && git config a.b").await, Ok("c\n".into()));

    world.outside("rm -r .git/hooks");
    until(async || host.servers()[0].recent_output().iter().any(|line| line.contains("hooks has changed"))).await;
    let is_new = json!({ "line": "! test -e /tmp/same-sandbox && ! touch .git/hooks/a" });
    until(async || host.call("s__sh", is_new.clone()).await.is_ok_and(|output| !output.is_error())).await;
    host.shutdown().await;
}

#[tokio::test]
async fn git_cannot_be_pointed_at_other_hooks() {
    let (world, line) = (World::new("git init -q"), "cp -r .git other && echo ../other > .git/commondir");
    let host = world.host(&writing(&[WORKSPACE])).await;
    let _ = host.find("s").unwrap().call("sh", json!({ "line": line })).await;
    until(async || host.servers()[0].recent_output().iter().any(|line| line.contains("commondir was removed"))).await;
    assert_eq!(world.outside("git rev-parse --git-path hooks"), ".git/hooks\n");
    assert!(World::new(&format!("git init -q; {line}")).outside("git rev-parse --git-path hooks").contains("other"));
    host.shutdown().await;
}
