//! Other hosts' files: copying their servers, or using them where they are.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
};

use mcp_config::{
    Diagnostic, Dialect, DialectFile, FileLimits, Literals, ServerDefinition, ServerId, StoreError, VarName,
    WorkspaceRoot, files::blocking,
};
use mcp_policy::Reason;
use mcp_secrets::SecretString;

use super::{McpHost, McpHostBuilder, Scope, Settings, definitions::secrets_of};
use crate::Error;

/// Another host's file as it was read, to show to the user and then [`apply`](Self::apply).
///
/// ```no_run
/// # async fn run(host: mcp_client::McpHost, user_trusts: fn(&mcp_client::Import) -> bool) -> Result<(), mcp_client::Error> {
/// use mcp_client::config::Dialect;
///
/// let mut import = host.settings().read_import(".mcp.json", Dialect::ClaudeCode).await?;
/// if import.needs_trust() && user_trusts(&import) {
///     import = import.trusted();
/// }
/// for left_behind in import.apply().await?.diagnostics() {
///     println!("{left_behind}");
/// }
/// # Ok(()) }
/// ```
#[derive(Debug, Clone)]
pub struct Import {
    host: McpHost,
    file: DialectFile,
    /// Those of one scope are together.
    servers: Vec<Candidate>,
    diagnostics: Vec<Diagnostic>,
    trusted: bool,
}

#[derive(Debug, Clone)]
struct Candidate {
    scope: Scope,
    definition: ServerDefinition,
    credentials: Vec<(VarName, SecretString)>,
}

/// What an [`Import`] did.
#[derive(Debug, Clone)]
pub struct Imported {
    servers: Vec<ServerId>,
    diagnostics: Vec<Diagnostic>,
}

impl McpHostBuilder {
    /// Uses another host's file where it is, as a source that is watched and never written. A file
    /// [in a repository](DialectFile::in_repository) gives workspace servers, which wait for trust;
    /// any other gives global servers. Neither an allow rule nor the sandbox lets a shell line write it.
    pub fn dialect_file(mut self, file: DialectFile) -> Self {
        self.source_files.push(file.path().to_owned());
        let scope = file.repository().cloned().map_or(Scope::Global, Scope::Workspace);
        self.source(file.source_id(), scope, file)
    }
}

impl Settings {
    /// Reads another host's file, and saves nothing. One inside an open workspace is taken to be the
    /// repository's. A file that is missing or does not parse is an error.
    pub async fn read_import(&self, path: impl AsRef<Path>, dialect: Dialect) -> Result<Import, Error> {
        let (host, path) = (self.host.clone(), path.as_ref().to_owned());
        let read = move || match DialectFile::locate(path, dialect, &host.workspaces()) {
            file if may_import(&host, &file) => Ok(Import::read(&host, file).map_err(StoreError::Invalid)?),
            _ => Err(Error::Unsupported("a user of a service can import only a file in an open workspace")),
        };
        self.host.parts.services.enter(async { blocking(read).await? }).await
    }

    /// Reads the files that other hosts keep in the user's folders and in the open workspaces. One that
    /// does not parse has no servers, and a diagnostic that says why.
    pub async fn find_imports(&self) -> Result<Vec<Import>, Error> {
        let host = self.host.clone();
        let read_all = move || {
            let read = |file: DialectFile| {
                Import::read(&host, file.clone()).unwrap_or_else(|why| Import::new(&host, file, Vec::new(), vec![why]))
            };
            DialectFile::discover(&host.workspaces())
                .into_iter()
                .filter(|file| may_import(&host, file))
                .map(read)
                .collect()
        };
        self.host.parts.services.enter(async { Ok(blocking(read_all).await?) }).await
    }
}

fn may_import(host: &McpHost, file: &DialectFile) -> bool {
    file.repository().is_some() || !host.parts.imports_only_from_workspaces
}

impl Import {
    fn new(host: &McpHost, file: DialectFile, servers: Vec<Candidate>, diagnostics: Vec<Diagnostic>) -> Self {
        Self { host: host.clone(), file, servers, diagnostics, trusted: false }
    }

    fn read(host: &McpHost, file: DialectFile) -> Result<Self, Diagnostic> {
        let (servers, diagnostics) = read_candidates(&file, host.parts.file_limits, host.workspaces().first())?;
        Ok(Self::new(host, file, servers, diagnostics))
    }

    /// Where the file is.
    pub fn path(&self) -> &Path {
        self.file.path()
    }

    /// Its format.
    pub fn dialect(&self) -> Dialect {
        self.file.dialect()
    }

    /// The definitions as they will be saved, with references in place of credentials.
    pub fn servers(&self) -> impl ExactSizeIterator<Item = &ServerDefinition> {
        self.servers.iter().map(|server| &server.definition)
    }

    /// What cannot be carried over: an error for a whole server, and a warning for a field.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// Whether the file is a repository's, and the user has trusted neither it nor its workspace.
    pub fn needs_trust(&self) -> bool {
        let untrusted = |root| !self.host.settings().is_workspace_trusted(root);
        !self.trusted && !self.servers.is_empty() && self.file.repository().is_some_and(untrusted)
    }

    /// Records that the user has reviewed [`servers`](Self::servers), and trusts them.
    #[must_use]
    pub fn trusted(self) -> Self {
        Self { trusted: true, ..self }
    }

    /// Adds the servers as they were read: a repository's as project servers, and the user's as global
    /// ones. Credentials go to the secret store, no tool is approved, and a name that is taken is
    /// skipped. It is refused while the file [needs trust](Self::needs_trust).
    pub async fn apply(self) -> Result<Imported, Error> {
        if self.needs_trust() {
            return Err(Error::Refused(Reason::NotTrusted));
        }
        let services = self.host.parts.services.clone();
        let adding = async move {
            let mut imported = Imported { servers: Vec::new(), diagnostics: self.diagnostics.clone() };
            self.add_to(&mut imported).await.map(|()| imported)
        };
        services.whole(adding).await
    }

    async fn add_to(&self, imported: &mut Imported) -> Result<(), Error> {
        let parts = &self.host.parts;
        for group in self.servers.chunk_by(|one, other| one.scope == other.scope) {
            let source = parts.definitions.store_for(&group[0].scope)?;
            let additions = group.iter().map(|it| (it.definition.clone(), it.credentials.clone())).collect();
            let refused = parts.definitions.lock(&source).await?.insert_all(additions).await?;
            let skipped: HashSet<_> = refused.iter().map(|(id, _)| id).collect();
            let ids = group.iter().map(|it| source.server_id(it.definition.name()));
            imported.servers.extend(ids.filter(|id| !skipped.contains(id)));
            for (id, refusal) in refused {
                let skipped = match refusal {
                    StoreError::Exists(_) => Diagnostic::warning("skipped, since this name is taken")
                        .with_remedy("to replace that server, remove it and import again"),
                    StoreError::Invalid(why) => Diagnostic::error(format!("skipped: {}", why.cause())),
                    failure => return Err(failure.into()),
                };
                imported.diagnostics.push(skipped.with_server(id.name().as_str()).with_path(self.path()));
            }
        }
        Ok(())
    }
}

fn read_candidates(
    file: &DialectFile,
    limits: FileLimits,
    first_root: Option<&WorkspaceRoot>,
) -> Result<(Vec<Candidate>, Vec<Diagnostic>), Diagnostic> {
    let read = |file: DialectFile| {
        let loaded = file.for_import().with_limits(limits).read();
        let failure = loaded.diagnostics().first().filter(|_| loaded.is_unreadable()).cloned();
        failure.map_or_else(|| Ok(loaded.into_parts()), Err)
    };
    let candidate = |scope: &Scope, mut definition: ServerDefinition| {
        let credentials = secrets_of(definition.extract_literals(Literals::Credentials));
        Candidate { scope: scope.clone(), definition, credentials }
    };
    let scope = file.repository().cloned().map_or(Scope::Global, Scope::Project);
    let (mut general, mut diagnostics) = read(file.clone())?;
    let mut local = Vec::new();
    // Claude Code keeps a project's own servers in the user's file, and they must not become global.
    if let (Dialect::ClaudeCode, Scope::Global, Some(root)) = (file.dialect(), &scope, first_root) {
        let all;
        (all, diagnostics) = read(file.clone().with_project(root))?;
        // One of the user's that this project has switched off is still the user's.
        let off: HashMap<_, _> = all.iter().filter(|it| it.is_disabled()).map(|it| (it.name(), it)).collect();
        for server in &mut general {
            let switched = server.clone().with_disabled(true);
            if off.get(server.name()) == Some(&&switched) {
                *server = switched;
            }
        }
        let own = all.into_iter().filter(|server| !general.contains(server));
        local.extend(own.map(|server| candidate(&Scope::Project(root.clone()), server)));
    }
    Ok((general.into_iter().map(|server| candidate(&scope, server)).chain(local).collect(), diagnostics))
}

impl Imported {
    /// The servers that were added.
    pub fn servers(&self) -> &[ServerId] {
        &self.servers
    }

    /// What was not carried over, and why.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }
}
