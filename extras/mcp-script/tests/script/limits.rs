use std::time::Duration;

use futures_util::future::join_all;
use mcp_client::{Answer, ApprovalRequest, Approver, HostError, async_trait, json, testing::FakeTool};
use mcp_script::Scripts;
use tokio::time::sleep;

use crate::support::{Fixture, fails, patient, report, result, run};

const BRIEF: Duration = Duration::from_millis(300);
const MEBIBYTE: usize = 1 << 20;

/// Each script must end at the limit and list the call that it made before. The host must then still work.
async fn assert_limit(scripts: Scripts, limit: &str, codes: &[&str]) {
    let it = Fixture::new(scripts).await;
    for code in codes {
        let text = fails(&it.host, &format!("await tools.s__echo({{ first: 1 }}); {code}"), limit).await;
        assert!(text.contains("Its calls:\n- s__echo({\"first\":1}): done") && text.len() < 8000, "{code}\n{text}");
    }
    assert_eq!(result(&it.host, "return 1").await, 1);
}

const ENDLESS: [&str; 13] = [
    "for (;;);",
    "for (;;) try { for (;;); } catch {} finally { continue }",
    "for (;;) await null",
    "const again = () => Promise.resolve().then(again); again(); await new Promise(() => {})",
    "await Promise.resolve().then(() => { for (;;); }).catch(() => {}); return 1",
    "new Promise(() => { for (;;); }); return 1",
    "for (;;) try { await new Promise(() => { for (;;); }) } catch {}",
    "for (;;) try { await { then() { for (;;); } } } catch {}",
    "/^(a+)+$/.test('a'.repeat(99) + '!')",
    "return { get a() { for (;;); } }",
    "await tools.s__echo({ toJSON() { for (;;); } })",
    "throw Object.defineProperty(new Error(), 'message', { get() { for (;;); } })",
    "const down = () => { try { down() } finally { down() } }; down()",
];

#[tokio::test]
async fn processor_time_ends_every_endless_loop() {
    assert_limit(patient().with_processor_time_limit(BRIEF), "processor time limit of 300ms", &ENDLESS).await;
}

#[tokio::test]
async fn a_stopped_scripts_thread_ends() {
    let it = Fixture::new(patient().with_processor_time_limit(BRIEF)).await;
    // These leave one of the 16 threads, which each script must give back for the next to start.
    let waiting = join_all((0..15).map(|_| run(&it.host, "await tools.s__hang()")));
    let in_turn = async {
        it.until_hanging(15).await;
        for code in ENDLESS {
            fails(&it.host, code, "processor time").await;
        }
        assert_eq!(result(&it.host, "return 1").await, 1);
    };
    tokio::select! {
        _ = waiting => panic!("they ended"),
        () = in_turn => {}
    }
}

#[tokio::test]
async fn processor_time_holds_where_the_engine_cannot_be_interrupted() {
    let codes =
        ["for (;;) new Promise(() => { for (;;); })", "'a'.repeat(6e4).indexOf('a'.repeat(3e4) + 'b'); for (;;);"];
    assert_limit(patient().with_processor_time_limit(BRIEF), "processor time limit", &codes).await;
}

#[tokio::test]
async fn processor_time_adds_up_between_calls() {
    let code =
        "for (let n = 0; n < 20; n++) { for (const end = Date.now() + 50; Date.now() < end; ); await tools.s__echo() }";
    assert_limit(patient().with_processor_time_limit(BRIEF), "processor time limit", &[code]).await;
}

#[tokio::test]
async fn waiting_for_a_tool_or_a_person_is_not_processor_time() {
    const LONG: Duration = Duration::from_millis(1200);
    struct Slow;
    #[async_trait]
    impl Approver for Slow {
        async fn approve(&self, _: &ApprovalRequest<'_>) -> Result<Answer, HostError> {
            sleep(LONG).await;
            Ok(Answer::Once)
        }
    }
    let it =
        Fixture::with(patient().with_processor_time_limit(Duration::from_secs(1)), |builder| builder.approver(Slow))
            .await;
    it.add_tool(FakeTool::new("slow", async |_| {
        sleep(LONG).await;
        "late"
    }))
    .await;
    assert_eq!(result(&it.host, "return (await tools.s__slow()).content[0].text").await, "late");
}

#[tokio::test]
async fn a_busy_script_blocks_nothing_and_cancelling_stops_it() {
    let it = Fixture::new(patient()).await;
    // More rounds than there are threads.
    for _ in 0..20 {
        let meanwhile = async {
            it.until_hanging(1).await;
            sleep(Duration::from_millis(20)).await;
            it.host.call("s__echo", json!({})).await.unwrap();
        };
        tokio::select! {
            output = run(&it.host, "tools.s__hang(); await tools.s__echo(); for (;;);") => panic!("{}", output.text()),
            () = meanwhile => {}
        }
        it.until_hanging(0).await;
    }
}

#[tokio::test]
async fn memory_has_a_limit() {
    let codes = [
        "const all = []; for (;;) all.push({ n: all.length })",
        "globalThis.list = null; for (;;) list = { list }",
        "globalThis.all = new Map(); for (let n = 0; ; n++) all.set(n, await `${n}`)",
        "'a'.repeat(1e8)",
        "'a'.repeat(2 ** 30)",
        "let text = 'a'; for (;;) text += text",
        "new ArrayBuffer(1e9)",
        "for (;;) try { const all = []; for (;;) all.push('a'.repeat(1e5)) } catch {}",
        "new SharedArrayBuffer(1e9)",
        "return Array(1e4).fill('a'.repeat(1e4))",
        "const grow = async () => { await null; await Promise.all([grow(), grow()]) }; await grow()",
    ];
    assert_limit(patient().with_memory_limit(4 * MEBIBYTE), "memory limit of 4194304 bytes", &codes).await;
    assert_limit(patient().with_memory_limit(0), "memory limit of 1048576 bytes", &["'a'.repeat(2e6)"]).await;
}

#[tokio::test]
async fn the_lack_of_memory_is_named_at_whichever_byte_it_comes() {
    let codes =
        (0..40).map(|n| format!("globalThis.list = 'a'.repeat({}); for (;;) list = {{ list }}", 1000 + n * 104));
    let codes: Vec<_> = codes.collect();
    let codes: Vec<_> = codes.iter().map(String::as_str).collect();
    assert_limit(patient().with_memory_limit(MEBIBYTE), "memory limit", &codes).await;
}

#[tokio::test]
async fn catching_the_lack_of_memory_gives_no_more() {
    let it = Fixture::new(patient().with_memory_limit(4 * MEBIBYTE)).await;
    // No `catch` sees it, but a promise does.
    let code = "let all = [];
                for (let n = 0; n < 200; n++) new Promise(() => all.push(new ArrayBuffer(1 << 20))).catch(() => {});
                return all.length";
    assert_eq!(result(&it.host, code).await, 3);
    it.add_tool(FakeTool::new("huge", async |_| "a".repeat(5 * MEBIBYTE)).read_only()).await;
    fails(&it.host, "await tools.s__huge()", "memory limit").await;
}

#[tokio::test]
async fn the_stack_has_a_limit() {
    let codes = [
        "const down = () => down() + 1; down()",
        "const down = async () => await down(); await down()",
        "const it = { get a() { return this.a } }; it.a",
        "return { toJSON() { return [this] } }",
        "JSON.parse('['.repeat(1e6))",
        "let deep = []; for (let n = 0; n < 1e5; n++) deep = [deep]; return deep",
        "let deep = []; for (let n = 0; n < 1e5; n++) deep = [deep]; deep.flat(Infinity)",
        "let deep = {}; for (let n = 0; n < 1e5; n++) deep = new Proxy(deep, {}); deep.a",
        "eval('-('.repeat(1e5))",
        "new RegExp('(?:'.repeat(1e5))",
    ];
    assert_limit(patient().with_stack_limit(256 << 10), "stack limit of 262144 bytes", &codes).await;
    assert_limit(patient().with_stack_limit(0), "stack limit of 65536 bytes", &codes[..1]).await;
    assert_limit(patient().with_stack_limit(usize::MAX), "stack limit of 16777216 bytes", &codes[..1]).await;
}

#[tokio::test]
async fn json_that_nests_too_deeply_does_not_leave_the_engine() {
    let it = Fixture::new(patient()).await;
    let deep = "let deep = []; for (let n = 0; n < 200; n++) deep = [deep];";
    fails(&it.host, &format!("{deep} return deep"), "result cannot be used as JSON: recursion limit").await;
    fails(&it.host, &format!("{deep} await tools.s__echo({{ deep }})"), "arguments cannot be used as JSON").await;
    assert!(it.called().is_empty());
}

#[tokio::test]
async fn calls_have_a_limit() {
    let codes = [
        "for (;;) await tools.s__echo()",
        "for (;;) try { await tools.s__write() } catch {}",
        "for (let n = 0; ; n++) await tools['made_up'.repeat(99) + n]().catch(() => {})",
        "for (;;) await searchTools('echo')",
        "for (;;) tools.s__echo()",
        "await Promise.allSettled(Array.from({ length: 5000 }, () => tools.s__echo())); return 1",
    ];
    assert_limit(patient().with_call_limit(100), "limit of 100 calls", &codes).await;
    let it = Fixture::new(Scripts::default().with_call_limit(40)).await;
    report(&it.host, "for (let n = 0; n < 40; n++) await tools.s__echo()").await;
    let text = fails(&it.host, "for (let n = 0; ; n++) await tools.s__echo({ n })", "10 more of s__echo: done").await;
    assert!(text.ends_with(r#"s__echo({"n":39}): done"#), "{text}");
    assert_eq!(it.called().len(), 80);
}

#[tokio::test]
async fn the_arguments_of_open_calls_have_a_limit() {
    let scripts = patient().with_memory_limit(16 * MEBIBYTE);
    let code = "const text = 'a'.repeat(4e5); for (let n = 0; n < 3; n++) tools.s__echo({ text })";
    assert_limit(scripts.clone(), "limit of 1048576 bytes of arguments", &[code]).await;
    report(&Fixture::new(scripts).await.host, &code.replace("tools.", "await tools.")).await;
}

#[tokio::test]
async fn the_output_has_a_limit() {
    let codes = [
        "return 'a'.repeat(99)",
        "return 'a'.repeat(1e7)",
        "for (;;) try { console.log() } catch {}",
        "console.log('a'.repeat(60)); return 'a'.repeat(60)",
        "try { console.log('a'.repeat(1e6)) } catch { return 1 }",
    ];
    assert_limit(patient().with_output_limit(100), "output limit of 100 bytes", &codes).await;
    report(&Fixture::new(patient().with_output_limit(100)).await.host, "return 'a'.repeat(98)").await;
}

#[tokio::test]
async fn an_error_and_a_scripts_text_are_bounded() {
    let codes = ["console.log('é'.repeat(1e5)); throw new Error('é'.repeat(1e6))", "throw 'é'.repeat(1e6)"];
    assert_limit(patient(), "éé…", &codes).await;
    fails(&Fixture::new(patient()).await.host, &" ".repeat(MEBIBYTE + 1), "text passes the limit").await;
}

#[tokio::test]
async fn only_16_scripts_run_at_once() {
    let it = Fixture::new(patient()).await;
    let one_more = async {
        it.until_hanging(16).await;
        fails(&it.host, "return 1", "limit of 16 scripts").await;
    };
    tokio::select! {
        _ = join_all((0..16).map(|_| run(&it.host, "await tools.s__hang()"))) => panic!("they ended"),
        () = one_more => {}
    }
}
