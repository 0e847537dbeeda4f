//! The paths that every layer lets a program write.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use mcp_client::connection::Confinement;

use super::trace::Trace;
use crate::Error;

/// Real paths. `workspaces` are real too.
pub(super) fn writable(confinement: &Confinement, workspaces: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
    let mut layers = Vec::new();
    for layer in &confinement.layers {
        let granted = confinement.granted(layer);
        let traces: Vec<_> = granted.iter().map(|path| Trace::of(path)).collect();
        for (path, trace) in granted.into_iter().zip(&traces) {
            let leaves = |folder: &PathBuf| {
                !trace.real.starts_with(folder) && trace.links.iter().any(|link| link.starts_with(folder))
            };
            if workspaces.iter().chain(traces.iter().map(|it| &it.real)).any(leaves) {
                return Err(Error::LinkLeadsOut { path, target: trace.real.clone() });
            }
        }
        let hidden: Vec<_> = confinement.denied(layer.deny_read()).iter().map(|path| Trace::of(path).real).collect();
        layers.push((traces.into_iter().map(|it| it.real).collect::<Vec<_>>(), hidden));
    }
    // Only a layer's own, deeper grant opens a part of what it hides.
    let is_allowed = |path: &&PathBuf| {
        layers.iter().all(|(granted, hidden)| {
            let is_hidden_below = |grant| hidden.iter().any(|it| path.starts_with(it) && it.starts_with(grant));
            granted.iter().any(|grant| path.starts_with(grant) && !is_hidden_below(grant))
        })
    };
    Ok(layers.iter().flat_map(|(granted, _)| granted).filter(is_allowed).cloned().collect())
}

/// Only what exists can be mounted. A name with an extension becomes a file.
pub(super) fn create(path: &Path) -> io::Result<()> {
    match (path.exists(), path.extension(), path.parent()) {
        (true, ..) => Ok(()),
        (_, Some(_), Some(folder)) => fs::create_dir_all(folder).and_then(|()| fs::File::create_new(path).map(drop)),
        _ => fs::create_dir_all(path),
    }
}
