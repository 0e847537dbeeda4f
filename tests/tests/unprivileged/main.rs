//! Tests that need other programs and an ordinary user. Run them with `.ci/interop`.
#![cfg(test)]

mod postgres;
mod sandbox;
#[expect(dead_code, reason = "the other binary uses the rest")]
#[path = "../interop/support.rs"]
mod support;
