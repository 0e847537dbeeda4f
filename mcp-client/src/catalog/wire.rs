//! The parts of `server.json` that become a definition.

use std::collections::BTreeMap;

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::error::quote;

const SIZE_LIMIT: usize = 128 << 10;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Package {
    pub registry_type: String,
    pub registry_base_url: String,
    pub identifier: String,
    pub version: String,
    pub file_sha256: String,
    pub transport: Endpoint,
    pub runtime_arguments: Vec<Field>,
    #[serde(rename = "packageArguments")]
    pub arguments: Vec<Field>,
    pub environment_variables: Vec<Field>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Endpoint {
    #[serde(rename = "type")]
    pub kind: String,
    pub url: String,
    pub headers: Vec<Field>,
    pub variables: BTreeMap<String, Field>,
}

/// An argument, an environment variable, a header, or a variable in one of those.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Field {
    #[serde(rename = "type")]
    pub kind: String,
    pub name: String,
    pub value_hint: String,
    pub placeholder: String,
    pub format: String,
    pub description: Option<String>,
    pub is_required: bool,
    pub is_secret: bool,
    pub value: Option<String>,
    pub default: Option<String>,
    pub choices: Vec<String>,
    pub variables: BTreeMap<String, Field>,
}

impl Field {
    pub fn is_named(&self) -> bool {
        self.kind == "named" && !self.name.is_empty()
    }

    /// A secret that a registry publishes can only be a sample, such as `YOUR_KEY`, unless it has a variable.
    pub fn fixed_value(&self) -> Option<&str> {
        self.value.as_deref().filter(|value| !self.is_secret || value.contains('{'))
    }

    /// Whether it is a secret that the user gives whole, and the entry shows it as `Bearer YOUR_KEY`.
    pub fn has_bearer_sample(&self) -> bool {
        let sample = self.value.as_deref().or(self.default.as_deref()).unwrap_or(&self.placeholder);
        self.is_secret
            && self.fixed_value().is_none()
            && sample.split_once(' ').is_some_and(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
    }

    /// Whether the entry gives the field a value, or speaks of one.
    pub fn has_value(&self) -> bool {
        self.value.is_some()
            || self.default.is_some()
            || self.is_secret
            || !self.choices.is_empty()
            || !(self.value_hint.is_empty() && self.placeholder.is_empty())
            || !matches!(self.format.as_str(), "" | "string")
    }
}

pub(super) fn read<T: DeserializeOwned>(json: &Value) -> Result<T, String> {
    if json.to_string().len() > SIZE_LIMIT {
        return Err(format!("a package or address is described in over {} KiB", SIZE_LIMIT >> 10));
    }
    let mut json = json.clone();
    drop_nulls(&mut json);
    serde_json::from_value(json)
        .map_err(|cause| format!("a package or address is malformed: {}", quote(&cause.to_string())))
}

/// Registries written in Go say `null` for an empty list.
fn drop_nulls(json: &mut Value) {
    match json {
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}
