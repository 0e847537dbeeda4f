//! `McpHost` against real processes and sockets.
#![cfg(test)]

mod agents;
mod catalog;
mod confining;
mod connections;
mod gateway;
mod import;
mod layout;
mod managed;
mod managing;
mod model;
mod oauth;
mod panics;
mod secrecy;
mod service;
mod startup;
mod stores;
mod support;
mod watching;
