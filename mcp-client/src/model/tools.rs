use std::{
    collections::HashMap,
    fmt, slice,
    sync::{Arc, Mutex, OnceLock},
};

use mcp_config::{Fingerprint, ServerId};

use super::{
    ModelName, OutputCheck, OutputMismatch, Vector,
    index::{Index, best},
    meaning,
};
use crate::{
    interner::Interner,
    protocol::{Tool, ToolOutput},
    sync::lock,
};

/// A tool, its server, and the name by which a model calls it.
#[derive(Clone)]
pub struct OfferedTool(Arc<Offer>);

struct Offer {
    name: ModelName,
    server: ServerId,
    tool: Arc<Tool>,
    output_check: OutputCheck,
}

impl OfferedTool {
    pub(crate) fn new(name: ModelName, server: ServerId, tool: Arc<Tool>) -> Self {
        Self(Arc::new(Offer { name, server, tool, output_check: OutputCheck::default() }))
    }

    /// The name that a model sees.
    pub fn name(&self) -> &ModelName {
        &self.0.name
    }

    /// The server that has the tool.
    pub fn server(&self) -> &ServerId {
        &self.0.server
    }

    /// The tool as its server describes it.
    pub fn tool(&self) -> &Tool {
        &self.0.tool
    }

    /// Checks a result against the tool's output schema. A tool without one, and a result that
    /// reports an error, always pass. A check that would cost too much ends in an error that says so.
    pub fn check_output(&self, output: &ToolOutput) -> Result<(), OutputMismatch> {
        self.0.output_check.check(self.tool(), output)
    }
}

impl fmt::Debug for OfferedTool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OfferedTool")
            .field("name", &self.name().as_str())
            .field("server", self.server())
            .finish_non_exhaustive()
    }
}

/// The tools on offer at one moment, in a stable order. A clone is cheap.
///
/// Collect an iterator of tools to make a subset, such as the results of a search.
#[derive(Clone, Default)]
pub struct Tools(Arc<Table>);

#[derive(Default)]
struct Table {
    tools: Vec<OfferedTool>,
    positions: HashMap<ModelName, usize>,
    index: OnceLock<Index>,
    /// One for each tool, once the host has embedded them.
    vectors: Mutex<Option<Arc<[Vector]>>>,
}

/// The tables that several hosts hold.
#[derive(Default)]
pub(crate) struct SharedTables(Interner<Table>);

impl SharedTables {
    /// Equal lists are already one in memory, and a table keeps its tools there, so their addresses tell them apart.
    pub fn get(&self, tools: Vec<OfferedTool>, model: Option<&str>) -> Tools {
        let parts = tools.iter().map(|it| format!("{:p} {} {}", it.0.tool, it.server().storage_key(), it.name()));
        let key = Fingerprint::of_parts(parts.chain(model.map(str::to_owned)));
        Tools(self.0.get_or_make(key, || Table::new(tools)))
    }
}

impl Table {
    /// Of tools with one name, the first is kept.
    fn new(mut tools: Vec<OfferedTool>) -> Self {
        let mut positions = HashMap::with_capacity(tools.len());
        tools.retain(|tool| {
            let next = positions.len();
            *positions.entry(tool.name().clone()).or_insert(next) == next
        });
        Self { tools, positions, ..Self::default() }
    }
}

impl Tools {
    pub(crate) fn new(tools: Vec<OfferedTool>) -> Self {
        Self(Arc::new(Table::new(tools)))
    }

    pub(crate) fn is_same_table(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// The tools in order.
    pub fn iter(&self) -> slice::Iter<'_, OfferedTool> {
        self.0.tools.iter()
    }

    /// How many tools there are.
    pub fn len(&self) -> usize {
        self.0.tools.len()
    }

    /// Whether there is no tool.
    pub fn is_empty(&self) -> bool {
        self.0.tools.is_empty()
    }

    /// The tool that a model calls `name`.
    pub fn get(&self, name: &str) -> Option<&OfferedTool> {
        self.0.positions.get(name).map(|at| &self.0.tools[*at])
    }

    /// The best `limit` matches for some keywords, best first: BM25F over names, descriptions and
    /// parameters. A tool's exact name finds that tool first. The first search builds the index.
    ///
    /// It goes by words alone. [`McpHost::search_tools`](crate::McpHost::search_tools) can add meaning.
    pub fn search(&self, query: &str, limit: usize) -> Vec<&OfferedTool> {
        self.rank(query, None, limit)
    }

    /// `vectors` has the query's, and one for each tool.
    pub(crate) fn rank(&self, query: &str, vectors: Option<(&Vector, &[Vector])>, limit: usize) -> Vec<&OfferedTool> {
        let mut scores = self.index().scores(query);
        if let Some((query, tools)) = vectors {
            meaning::mix(&mut scores, query, tools);
        }
        if let Some(exact) = self.0.positions.get(query.trim()) {
            scores[*exact] = f32::INFINITY;
        }
        best(&scores, limit).into_iter().map(|at| &self.0.tools[at]).collect()
    }

    fn index(&self) -> &Index {
        self.0.index.get_or_init(|| Index::new(&self.0.tools))
    }

    pub(crate) fn is_indexed(&self) -> bool {
        self.0.index.get().is_some()
    }

    pub(crate) fn build_index(&self) {
        self.index();
    }

    pub(crate) fn vectors(&self) -> Option<Arc<[Vector]>> {
        lock(&self.0.vectors).clone()
    }

    pub(crate) fn set_vectors(&self, vectors: Arc<[Vector]>) {
        *lock(&self.0.vectors) = Some(vectors);
    }
}

impl<'a> IntoIterator for &'a Tools {
    type Item = &'a OfferedTool;
    type IntoIter = slice::Iter<'a, OfferedTool>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a> FromIterator<&'a OfferedTool> for Tools {
    fn from_iter<I: IntoIterator<Item = &'a OfferedTool>>(tools: I) -> Self {
        Self::new(tools.into_iter().cloned().collect())
    }
}

impl fmt::Debug for Tools {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter().map(|tool| tool.name().as_str())).finish()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::testing::offer;

    fn tools() -> Tools {
        let parameter = json!({ "properties": { "timeZone": { "description": "An IANA name" } } });
        offer([
            json!({ "name": "read_file", "description": "Returns the text of one file" }),
            json!({ "name": "listDirectories", "description": "Shows folders, and how many files each has" }),
            json!({ "name": "now", "description": "Returns the time", "inputSchema": parameter }),
            json!({ "name": "file", "description": "Files a report on a file" }),
            json!({ "name": "now", "description": "A duplicate" }),
        ])
    }

    fn found(query: &str, limit: usize) -> Vec<String> {
        tools().search(query, limit).iter().map(|found| found.tool().name().to_owned()).collect()
    }

    #[test]
    fn a_name_routes_to_the_first_tool_that_has_it() {
        assert_eq!(tools().len(), 4);
        assert_eq!(tools().get("s__now").unwrap().tool().description(), Some("Returns the time"));
        assert!(tools().get("now").is_none());
    }

    #[test]
    fn search_reads_names_descriptions_and_parameters() {
        assert_eq!(found("directory", 9), ["listDirectories"]);
        assert_eq!(found("FOLDER", 9), ["listDirectories"]);
        assert_eq!(found("zone", 9), ["now"]);
        assert_eq!(found("iana", 9), ["now"]);
    }

    #[test]
    fn search_puts_the_best_match_first() {
        assert_eq!(found("read files", 9), ["read_file", "file", "listDirectories"]);
        assert_eq!(found("read files", 2), ["read_file", "file"]);
        assert_eq!(found("s__file", 1), ["file"]);
    }

    #[test]
    fn search_finds_nothing_without_a_match() {
        assert!(found("kubernetes", 9).is_empty() && found(" ", 9).is_empty() && found("file", 0).is_empty());
        assert!(Tools::default().search("file", 9).is_empty());
    }
}
