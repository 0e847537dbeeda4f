//! The main job. `.ci/package` builds it outside the checkout.
//!
//! Its arguments are an empty folder and the path of `demo-server`.

use std::{env, fs, path::PathBuf};

use mcp_client::{
    Answer, App, ApprovalRequest, Approver, Error, HostError, McpHost, Subject, async_trait, config::Places, json,
};

struct OnlyAdding;

#[async_trait]
impl Approver for OnlyAdding {
    async fn approve(&self, request: &ApprovalRequest<'_>) -> Result<Answer, HostError> {
        Ok(match request.subject() {
            Subject::Tool { tool, .. } if tool == "add_note" => Answer::Once,
            _ => Answer::No(String::new()),
        })
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = env::args().skip(1).map(PathBuf::from);
    let (folder, server) = arguments.next().zip(arguments.next()).ok_or("usage: outside-host FOLDER SERVER")?;
    fs::create_dir_all(folder.join(".agents/mcp"))?;
    fs::write(folder.join(".agents/mcp/notes.json"), json!({ "name": "notes", "command": server }).to_string())?;

    let builder = McpHost::builder(App::named("outside")?).places(Places::under(&folder));
    let host = builder.workspace(&folder).approver(OnlyAdding).start().await?;
    let notes = host.find("notes")?;
    notes.trust(&notes.status()?).await?;
    notes.approve("list_notes").await?;

    assert_eq!(host.tools().len(), 3);
    host.call("notes__add_note", json!({ "text": "Buy milk" })).await?;
    assert!(matches!(host.call("notes__clear_notes", json!({})).await, Err(Error::Refused(_))));
    assert!(host.call("notes__list_notes", json!({})).await?.text().ends_with("Buy milk"));
    host.shutdown().await;
    println!("listed, called, approved and refused");
    Ok(())
}
