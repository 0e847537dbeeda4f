//! What the benchmarks of mcp-host share.

#[expect(missing_docs, missing_debug_implementations, reason = "only the benchmarks use it")]
pub mod clients;
pub mod corpus;
pub mod echo;
#[expect(missing_docs, reason = "only the benchmarks use it")]
pub mod measure;
pub mod real;

/// A benchmark that cannot be set up just stops, so its errors need no type.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// The middle one of `samples`.
pub fn median(samples: Vec<f64>) -> f64 {
    percentile(samples, 50)
}

/// The one that so many in a hundred of `samples` are below.
pub fn percentile(mut samples: Vec<f64>, percent: usize) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples.get(samples.len() * percent / 100).copied().unwrap_or(f64::NAN)
}
