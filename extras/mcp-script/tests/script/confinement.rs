use mcp_client::json;

use crate::support::{Fixture, fails, patient, result};

#[tokio::test]
async fn a_script_has_the_language_and_three_globals() {
    let it = Fixture::new(patient()).await;
    let code = "return Object.getOwnPropertyNames(globalThis).filter((name) => /^[^A-Z]/.test(name)).sort().join(' ')";
    let language = "atob btoa decodeURI decodeURIComponent encodeURI encodeURIComponent escape eval globalThis \
                    isFinite isNaN parseFloat parseInt performance queueMicrotask undefined unescape";
    let names = result(&it.host, code).await;
    let others = names.as_str().unwrap().split(' ').filter(|name| !language.split(' ').any(|known| known == *name));
    assert_eq!(others.collect::<Vec<_>>(), ["console", "searchTools", "tools"]);
}

#[tokio::test]
async fn no_module_loads_and_nothing_sleeps() {
    let it = Fixture::new(patient()).await;
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/src/engine/prelude.js");
    for module in ["std", "os", "qjs:std", "node:fs", "script", "prelude", file] {
        fails(&it.host, &format!("await import({})", json!(module)), "could not load module").await;
    }
    fails(&it.host, "import * as os from 'os'", "SyntaxError").await;
    fails(&it.host, "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)", "cannot block").await;
}

#[tokio::test]
async fn scripts_share_nothing() {
    let it = Fixture::new(patient()).await;
    result(&it.host, "globalThis.kept = Object.prototype.planted = 1; tools = null").await;
    let seen = result(&it.host, "return [typeof kept, typeof {}.planted, 's__echo' in tools]").await;
    assert_eq!(seen, json!(["undefined", "undefined", true]));
}

#[tokio::test]
async fn tampering_with_the_language_lifts_no_limit() {
    let it = Fixture::new(patient().with_call_limit(3)).await;
    let code = "Error.prepareStackTrace = () => { tools.s__echo(); console.log('again') };
                Map.prototype.set = () => {};
                for (;;) tools.s__echo()";
    fails(&it.host, code, "limit of 3 calls").await;
    fails(&it.host, "}); await tools.s__write(); (function () {", "the script failed").await;
    assert!(it.called().is_empty());
}
