//! The README and the pages under docs/, as documentation tests.

macro_rules! pages {
    ($($module:ident = $path:literal,)*) => {
        $(
            #[cfg(doctest)]
            #[doc = include_str!(concat!("../../", $path))]
            mod $module {}
        )*

        #[test]
        fn every_page_is_compiled() {
            // `mcp-rig` compiles its own page.
            let listed = [$($path,)* "docs/rig.md"];
            for page in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs")).unwrap() {
                let page = format!("docs/{}", page.unwrap().file_name().display());
                assert!(listed.contains(&page.as_str()), "add {page} to the list in {}", file!());
            }
        }
    };
}

pages! {
    readme = "README.md",
    agents = "docs/agents.md",
    architecture = "docs/architecture.md",
    commands = "docs/commands.md",
    compatibility = "docs/compatibility.md",
    configuration = "docs/configuration.md",
    connections = "docs/connections.md",
    descriptors = "docs/descriptors.md",
    differences = "docs/differences.md",
    embedding = "docs/embedding.md",
    gateway = "docs/gateway.md",
    limits = "docs/limits.md",
    managed = "docs/managed.md",
    marketplace = "docs/marketplace.md",
    mcphost = "docs/mcphost.md",
    models = "docs/models.md",
    oauth = "docs/oauth.md",
    performance = "docs/performance.md",
    policy = "docs/policy.md",
    postgres = "docs/postgres.md",
    rules = "docs/rules.md",
    sandbox = "docs/sandbox.md",
    scripts = "docs/scripts.md",
    search = "docs/search.md",
    secrets = "docs/secrets.md",
    security = "docs/security.md",
    service = "docs/service.md",
    settings_screen = "docs/settings-screen.md",
    testing = "docs/testing.md",
    trust = "docs/trust.md",
    tutorial = "docs/tutorial.md",
}
