use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use mcp_secrets::Masker;

use super::ConnectionOptions;
use crate::sync::lock;

/// The last lines that a server printed or logged, across its connections.
#[derive(Clone)]
pub(crate) struct RecentOutput {
    kept: Arc<Mutex<Kept>>,
    most_lines: usize,
    most_chars: usize,
}

#[derive(Default)]
struct Kept {
    lines: VecDeque<String>,
    ever: usize,
}

impl RecentOutput {
    pub(crate) fn new(options: &ConnectionOptions) -> Self {
        Self { kept: Arc::default(), most_lines: options.output_lines, most_chars: options.output_line_chars }
    }

    /// Masks before it cuts, so that no part of a secret is left at the cut.
    pub(crate) fn push(&self, text: &str, masker: &Masker) {
        let text = masker.mask(text);
        let mut kept = lock(&self.kept);
        for line in text.lines().map(str::trim_end).filter(|line| !line.is_empty()) {
            kept.lines.push_back(line.chars().take(self.most_chars).collect());
            kept.ever = kept.ever.wrapping_add(1);
            if kept.lines.len() > self.most_lines {
                kept.lines.pop_front();
            }
        }
    }

    pub fn lines(&self) -> Vec<String> {
        lock(&self.kept).lines.iter().cloned().collect()
    }

    /// A place to pass to [`last_since`](Self::last_since).
    pub(super) fn mark(&self) -> usize {
        lock(&self.kept).ever
    }

    pub(super) fn last_since(&self, mark: usize, most: usize) -> Vec<String> {
        let kept = lock(&self.kept);
        let count = kept.ever.wrapping_sub(mark).min(most);
        kept.lines.iter().skip(kept.lines.len().saturating_sub(count)).cloned().collect()
    }
}
