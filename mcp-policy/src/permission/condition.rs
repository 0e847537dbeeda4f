//! A condition on one argument of a tool. An allow rule reads it narrowly, and any other widely.

use std::{
    borrow::Cow,
    collections::BTreeMap,
    fmt,
    path::{Component, Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use url::{Host, Url};

use super::rule::{RuleError, check_pattern};
use crate::{paths, wildcard};

/// A test of the argument at a JSON Pointer, such as `{"pointer": "/path", "under": "src"}`.
///
/// A missing value meets none. Of a list, an allow rule needs every item, and any other rule one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Map<String, Value>")]
pub struct Condition {
    pointer: String,
    #[serde(flatten)]
    test: Test,
    #[serde(flatten)]
    unknown: BTreeMap<String, Value>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Test {
    Equals(Value),
    Glob(String),
    Host(String),
    Under(String),
}

/// Where relative paths start. Each list has all the places that are possible.
pub(super) struct Bases<'a> {
    /// For the rule's folder.
    pub rule: Vec<&'a Path>,
    /// For the argument. It is empty if the place is not known.
    pub argument: Vec<&'a Path>,
    pub home: Option<&'a Path>,
}

impl Condition {
    fn new(pointer: &str, test: Test) -> Result<Self, RuleError> {
        if !pointer.starts_with('/') || !pointer.split('~').skip(1).all(|rest| rest.starts_with(['0', '1'])) {
            return Err(RuleError::Pointer(pointer.to_owned()));
        }
        Ok(Self { pointer: pointer.to_owned(), test, unknown: BTreeMap::new() })
    }

    /// The argument is this value.
    pub fn equals(pointer: &str, value: impl Into<Value>) -> Result<Self, RuleError> {
        Self::new(pointer, Test::Equals(value.into()))
    }

    /// It is text that matches `pattern`, in which `*` is any text and `?` any character.
    pub fn glob(pointer: &str, pattern: &str) -> Result<Self, RuleError> {
        check_pattern(pattern)?;
        Self::new(pointer, Test::Glob(pattern.to_owned()))
    }

    /// It is a URL with this host. `*.example.com` stands for that domain's subdomains.
    pub fn host(pointer: &str, host: &str) -> Result<Self, RuleError> {
        let (star, name) = host.strip_prefix("*.").map_or(("", host), |name| ("*.", name));
        let name = Host::parse(name.trim_end_matches('.')).ok().filter(|_| !name.contains('*'));
        let name = name.ok_or_else(|| RuleError::Host(host.to_owned()))?;
        Self::new(pointer, Test::Host(format!("{star}{name}")))
    }

    /// It is a path in this folder, once `..` and links are resolved. A relative `folder` starts in the workspace.
    pub fn under(pointer: &str, folder: &str) -> Result<Self, RuleError> {
        check_pattern(folder)?;
        Self::new(pointer, Test::Under(folder.to_owned()))
    }

    pub(super) fn unknown_keys(&self) -> impl Iterator<Item = &String> {
        self.unknown.keys()
    }

    /// The names along the pointer, of which the first is an argument's.
    pub(super) fn names(&self) -> impl Iterator<Item = String> {
        self.pointer.split('/').skip(1).map(|name| name.replace("~1", "/").replace("~0", "~"))
    }

    fn value<'a>(&self, arguments: &'a Map<String, Value>) -> Option<&'a Value> {
        let path = self.pointer.get(1..)?;
        let rest = path.find('/').map_or("", |at| &path[at..]);
        arguments.get(&self.names().next()?)?.pointer(rest)
    }

    pub(super) fn surely_holds(&self, arguments: &Map<String, Value>, bases: &Bases<'_>) -> bool {
        self.value(arguments).is_some_and(|value| match (value, &self.test) {
            (_, Test::Equals(wanted)) if wanted == value => true,
            (Value::Array(items), test) => !items.is_empty() && items.iter().all(|it| test.surely_passes(it, bases)),
            (_, test) => test.surely_passes(value, bases),
        })
    }

    pub(super) fn may_hold(&self, arguments: &Map<String, Value>, bases: &Bases<'_>) -> bool {
        let mut names = self.names();
        let mut value = names.next().and_then(|name| arguments.get(&name)).map(Cow::Borrowed);
        for name in names {
            value = value.and_then(|outer| match outer {
                Cow::Borrowed(outer) if !outer.is_string() => member(outer, &name).map(Cow::Borrowed),
                outer => member(quoted(&outer).as_ref().unwrap_or(&outer), &name).cloned().map(Cow::Owned),
            });
        }
        value.is_some_and(|value| self.test.may_pass(&value, bases))
    }
}

fn member<'a>(outer: &'a Value, name: &str) -> Option<&'a Value> {
    outer.get(name).or_else(|| outer.get(name.parse::<usize>().ok()?))
}

/// The list or the map that this text spells. Some servers take the one for the other.
fn quoted(value: &Value) -> Option<Value> {
    value.as_str().filter(|text| text.trim_start().starts_with(['[', '{']))?.parse().ok()
}

impl Test {
    fn surely_passes(&self, value: &Value, bases: &Bases<'_>) -> bool {
        let climbs = |text: &str| text.split(['/', '\\']).any(|part| part == "..");
        match (self, value.as_str()) {
            (Self::Equals(wanted), _) => wanted == value,
            (_, None) => false,
            (Self::Glob(pattern), Some(text)) => wildcard::matches(pattern, text) && (!climbs(text) || climbs(pattern)),
            (Self::Host(pattern), Some(text)) => host_of(text).is_some_and(|host| wildcard::matches(pattern, &host)),
            (Self::Under(folder), Some(text)) => surely_under(folder, text, bases).unwrap_or(false),
        }
    }

    fn may_pass(&self, value: &Value, bases: &Bases<'_>) -> bool {
        // A server may take `"1"` for `1`.
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let number = |value: &Value| value.as_bool().map(f64::from).or_else(|| text(value).trim().parse().ok());
        match (self, value) {
            _ if quoted(value).is_some_and(|inner| self.may_pass(&inner, bases)) => true,
            (Self::Equals(wanted), _) if wanted == value || text(wanted) == text(value) => true,
            (_, Value::Array(items)) => items.iter().any(|item| self.may_pass(item, bases)),
            (_, Value::Object(fields)) => fields.values().any(|field| self.may_pass(field, bases)),
            (_, Value::Null) => false,
            // Languages differ on which numbers and texts are true, and on the number in `"1x"`.
            (Self::Equals(Value::Bool(_)), _) => !value.is_boolean(),
            (Self::Equals(wanted), _) => {
                wanted.is_number() && number(value).is_none_or(|it| Some(it) == number(wanted))
            }
            (Self::Glob(pattern), _) => {
                let tidy = paths::tidy(Path::new(&text(value))).to_string_lossy().into_owned();
                wildcard::matches(pattern, &text(value))
                    || wildcard::matches(pattern, &tidy)
                    || wildcard::matches(&pattern.replace("**/", ""), &tidy)
            }
            (Self::Host(pattern), _) => {
                let text = text(value);
                let host = if text.contains("://") { host_of(&text) } else { bare_host(&text) };
                host.is_none_or(|host| wildcard::matches(pattern, &host))
            }
            (Self::Under(folder), _) => may_be_under(folder, &text(value), bases).unwrap_or(true),
        }
    }
}

/// None also for a URL whose host other parsers may read differently.
fn host_of(text: &str) -> Option<String> {
    let url = Url::parse(text).ok()?;
    let authority = text.split_once("://")?.1.split(['/', '?', '#']).next()?;
    if authority.is_empty() || authority.contains(|c: char| "\\@".contains(c) || c.is_whitespace() || c.is_control()) {
        return None;
    }
    Some(match Host::parse(url.host_str()?.trim_end_matches('.')).ok()? {
        Host::Ipv6(address) if address.to_ipv4_mapped().is_some() => address.to_ipv4_mapped()?.to_string(),
        host => host.to_string(),
    })
}

/// Of `example.com/page`, but not of `https:example.com`.
fn bare_host(text: &str) -> Option<String> {
    host_of(&format!("http://{text}")).filter(|_| !text.contains(":/"))
}

/// Every place that `text` may name.
fn places(text: &str, starts: &[&Path], home: Option<&Path>) -> Option<Vec<PathBuf>> {
    let written = match paths::after_tilde(text) {
        Some(rest) => vec![home?.join(rest)],
        None if Path::new(text).is_absolute() => vec![text.into()],
        None if starts.is_empty() || text.starts_with('~') => return None,
        None => starts.iter().map(|start| start.join(text)).collect(),
    };
    Some(written.iter().map(|path| paths::destinations(path)).collect::<Option<Vec<_>>>()?.concat())
}

fn surely_under(folder: &str, text: &str, bases: &Bases<'_>) -> Option<bool> {
    // A tool may expand these, or take them for a URL or another system's separator.
    let is_plain = !text.is_empty()
        && !text.starts_with(['~', '$'])
        && text.trim() == text
        && !text.contains("://")
        && !text.starts_with("file:")
        && (cfg!(windows) || !text.contains('\\'));
    let folders = places(folder, &bases.rule, bases.home)?;
    // Or a repository could widen the rule, by making its folder a link.
    let is_own = !folder.starts_with('~')
        && Path::new(folder).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    let stays = !is_own || folders.iter().all(|folder| bases.rule.iter().all(|root| folder.starts_with(root)));
    let found = places(text, &bases.argument, None)?;
    Some(is_plain && stays && found.iter().all(|path| folders.iter().all(|folder| path.starts_with(folder))))
}

fn may_be_under(folder: &str, text: &str, bases: &Bases<'_>) -> Option<bool> {
    let folders = places(folder, &bases.rule, bases.home)?;
    let mut found = places(text, &bases.argument, bases.home)?;
    found.extend(places(text.trim().replace('\\', "/").as_str(), &bases.argument, bases.home)?);
    if let Some(url) = Url::parse(text).ok().filter(|url| url.scheme() == "file") {
        found.extend(paths::destinations(&url.to_file_path().ok()?)?);
    }
    Some(found.iter().any(|path| folders.iter().any(|folder| paths::may_be_under(path, folder))))
}

impl TryFrom<Map<String, Value>> for Condition {
    type Error = RuleError;

    fn try_from(mut fields: Map<String, Value>) -> Result<Self, RuleError> {
        let pointer = fields.remove("pointer").unwrap_or_default();
        let pointer = pointer.as_str().unwrap_or_default();
        let condition = match ["equals", "glob", "host", "under"].map(|key| fields.remove(key)) {
            [Some(value), None, None, None] => Self::equals(pointer, value),
            [None, Some(Value::String(pattern)), None, None] => Self::glob(pointer, &pattern),
            [None, None, Some(Value::String(host)), None] => Self::host(pointer, &host),
            [None, None, None, Some(Value::String(folder))] => Self::under(pointer, &folder),
            _ => Err(RuleError::Test),
        };
        Ok(Self { unknown: fields.into_iter().collect(), ..condition? })
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pointer = &self.pointer;
        match &self.test {
            Test::Equals(value) => write!(f, "{pointer} is {value}"),
            Test::Glob(pattern) => write!(f, "{pointer} matches {pattern}"),
            Test::Host(host) => write!(f, "{pointer} is at {host}"),
            Test::Under(folder) => write!(f, "{pointer} is under {folder}"),
        }
    }
}
