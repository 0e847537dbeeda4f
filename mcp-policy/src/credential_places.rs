//! Where programs keep keys, tokens and passwords.

use std::path::{Path, PathBuf};

/// Files and folders that hold credentials wherever they are.
pub const STORES: &str = ".ssh .gnupg .aws .azure .kube .netrc _netrc .git-credentials .pgpass .pypirc .password-store \
    .vault-token .my.cnf .s3cfg .boto .oci .terraformrc .terraform.d .credentials.json .claude.json .bash_history \
    .zsh_history .psql_history .mysql_history .python_history .node_repl_history .mozilla .thunderbird .pki \
    id_rsa id_dsa id_ecdsa id_ed25519 id_ecdsa_sk id_ed25519_sk";
/// Those that do so in a home folder.
pub const AT_HOME: &str = ".config/gh .config/hub .config/glab-cli .config/gcloud .config/git/credentials .config/op \
    .config/rclone .config/sops .config/doctl .config/containers .config/github-copilot .config/google-chrome \
    .config/chromium .config/configstore .config/stripe .docker .npmrc .yarnrc.yml .cargo/credentials \
    .cargo/credentials.toml .gem/credentials .m2/settings.xml .gradle/gradle.properties .composer/auth.json \
    .codex/auth.json .gemini/oauth_creds.json .claude/.credentials.json .cache/huggingface/token .huggingface .fly \
    .local/share/keyrings .local/share/opencode/auth.json library/keychains library/cookies .ssh .gnupg .aws .kube";
pub const OF_SYSTEM: &str = "/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/master.passwd /etc/ssh \
    /etc/ssl/private /etc/krb5.keytab /etc/kubernetes /run/secrets /var/run/secrets /library/keychains /proc /dev";

/// Those of the system and of this home folder, for a sandbox to hide. It has a `/proc` and a `/dev` of its own.
pub fn credential_places(home: &Path) -> impl Iterator<Item = PathBuf> {
    let at_home = STORES.split(' ').chain(AT_HOME.split(' ')).map(|place| home.join(place));
    at_home.chain(OF_SYSTEM.split(' ').filter(|place| !["/proc", "/dev"].contains(place)).map(PathBuf::from))
}
