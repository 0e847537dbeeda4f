-- Documents are text, since jsonb refuses \u0000. A scope is `global`, or a workspace's key.
create table mcp_servers (
    tenant text collate "C" not null,
    scope text collate "C" not null,
    name text collate "C" not null,
    definition text not null,
    primary key (tenant, scope, name)
);

create table mcp_choices (
    tenant text collate "C" not null,
    scope text collate "C" not null,
    choices text not null,
    primary key (tenant, scope)
);

create table mcp_secrets (
    tenant text collate "C" not null,
    name text collate "C" not null,
    key_id text not null,
    encrypted bytea not null,
    primary key (tenant, name)
);

create table mcp_cache (
    tenant text collate "C" not null,
    name text collate "C" not null,
    value bytea not null,
    written timestamptz not null default now(),
    primary key (tenant, name)
);
