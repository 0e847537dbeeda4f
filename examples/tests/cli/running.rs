//! `run`, as far as it needs no bubblewrap.

use crate::support::Machine;

#[test]
fn a_line_passes_the_gate_first_and_never_runs_without_a_sandbox() {
    let mut user = Machine::new();
    user.set_variable("PATH", &user.path("bin").to_string_lossy());
    std::fs::create_dir(user.path("bin")).unwrap();
    std::os::unix::fs::symlink("/bin/sh", user.path("bin/bash")).unwrap();
    let line = format!("'echo > {}'", user.path("ran").display());
    assert!(user.error(3, &format!("run {line}")).contains("pass --yes"));
    assert!(user.error(3, &format!("run {line} --unasked --allow-domain example.com")).contains("needs more"));
    assert!(user.error(3, &format!("--mode read-only run {line} --yes")).contains("read-only"));
    for leave in ["--yes", "--unasked"] {
        assert!(user.error(1, &format!("run {line} {leave}")).contains("must run in a sandbox"));
    }
    assert!(!user.path("ran").exists());
}
