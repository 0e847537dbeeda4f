//! What a user supplies to a server, and the values that are made of it.

use std::collections::{BTreeMap, HashMap};

use mcp_config::{VarName, is_credential_name};

use super::wire::Field;

/// Each may stand for a long default, so their number is bounded.
const MAX_PLACEHOLDERS: usize = 32;

/// A value that an entry leaves to the user.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Input {
    name: VarName,
    description: Option<String>,
    default: Option<String>,
    choices: Vec<String>,
    is_required: bool,
    is_secret: bool,
}

impl Input {
    /// Its name for [`Proposal::with_input`](super::Proposal::with_input), and its reference's.
    pub fn name(&self) -> &VarName {
        &self.name
    }

    /// What the entry says about it.
    pub fn description(&self) -> Option<&str> {
        self.description.as_deref()
    }

    /// The value unless the user gives one. One that the entry marks as a secret has none.
    pub fn default(&self) -> Option<&str> {
        self.default.as_deref()
    }

    /// The only values that it takes; empty if it takes any.
    pub fn choices(&self) -> &[String] {
        &self.choices
    }

    /// Whether the server needs it. Without a value it is asked for when the server first starts,
    /// while an optional input is left out.
    pub fn is_required(&self) -> bool {
        self.is_required
    }

    /// Whether the entry or the name says that it is a secret.
    pub fn is_secret(&self) -> bool {
        self.is_secret
    }
}

#[derive(Debug, Clone)]
pub(super) enum Piece {
    Text(String),
    Input(Input),
}

/// An argument, address or value.
pub(super) type Pieces = Vec<Piece>;

/// The inputs of one package or address, in the order that they appear, each with a name of its own.
#[derive(Debug, Clone, Default)]
pub(super) struct Inputs {
    pub all: Vec<Input>,
    positions: HashMap<VarName, usize>,
}

impl Inputs {
    /// `label` names the input, if the field as a whole is one.
    pub fn read(&mut self, label: &str, field: &Field) -> Result<Pieces, String> {
        match field.fixed_value() {
            Some(value) => {
                self.fill(value, &field.variables, field.is_required, field.is_secret || is_credential_name(label))
            }
            None => Ok(vec![self.declare(label, field, false, false)?]),
        }
    }

    /// A flag that takes no value is on or off. Only an optional one that is declared as a boolean is
    /// left to the user.
    pub fn read_switch(&mut self, flag: &str, field: &Field) -> Result<Pieces, String> {
        if field.format != "boolean" || field.value.is_some() || (field.is_required && field.default.is_none()) {
            let fixed = field.value.as_deref().or(field.default.as_deref()).unwrap_or_default();
            return Ok(vec![Piece::Text(fixed.to_ascii_lowercase())]);
        }
        let choice = Field {
            description: field.description.clone(),
            default: field.default.as_deref().map(str::to_ascii_lowercase),
            choices: vec!["true".into(), "false".into()],
            ..Field::default()
        };
        // A name such as `--no-token` does not make a secret of it.
        let label = if is_credential_name(flag) { "switch" } else { flag };
        Ok(vec![self.declare(label, &choice, false, false)?])
    }

    /// Finds the `{variables}` in `value`. Other braces are text, except in a secret: many entries
    /// say `Bearer {key}` and declare nothing.
    pub fn fill(
        &mut self,
        value: &str,
        variables: &BTreeMap<String, Field>,
        is_required: bool,
        is_secret: bool,
    ) -> Result<Pieces, String> {
        let undeclared = Field::default();
        let (mut pieces, mut placeholders) = (Vec::new(), 0);
        for part in value.split_inclusive('}') {
            let found =
                part.strip_suffix('}').and_then(|open| open.rsplit_once('{')).and_then(|(text, name)| match variables
                    .get(name)
                {
                    Some(variable) => Some((text, name, variable)),
                    None if is_secret && VarName::new(name).is_ok() => {
                        Some((text.strip_suffix('$').unwrap_or(text), name, &undeclared))
                    }
                    None => None,
                });
            let Some((text, name, variable)) = found else {
                pieces.push(Piece::Text(part.into()));
                continue;
            };
            placeholders += 1;
            if placeholders > MAX_PLACEHOLDERS {
                return Err(format!("a value has over {MAX_PLACEHOLDERS} variables"));
            }
            pieces.push(Piece::Text(text.into()));
            pieces.push(match variable.value.clone().filter(|_| !variable.is_secret) {
                Some(fixed) => Piece::Text(fixed),
                None => self.declare(name, variable, is_required, is_secret)?,
            });
        }
        Ok(pieces)
    }

    fn declare(&mut self, label: &str, field: &Field, is_required: bool, is_secret: bool) -> Result<Piece, String> {
        let words = label.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let stem: String = words.collect::<Vec<_>>().join("_").chars().take(100).collect();
        let stem = if stem.is_empty() { "value".into() } else { stem };
        let is_secret = is_secret || field.is_secret || is_credential_name(label);
        let named = |name: &str| VarName::new(name).map_err(|cause| cause.to_string());
        let mut input = Input {
            name: named(&stem)?,
            description: field.description.clone(),
            default: field.default.clone().filter(|_| !field.is_secret),
            choices: field.choices.clone(),
            is_required: is_required || field.is_required,
            is_secret,
        };
        // Fields that declare the same thing share it. A namesake gets a number.
        let mut number = self.all.len();
        while let Some(&at) = self.positions.get(&input.name) {
            if self.all[at] == input {
                return Ok(Piece::Input(input));
            }
            number += 1;
            input.name = named(&format!("{stem}_{number}"))?;
        }
        self.positions.insert(input.name.clone(), self.all.len());
        self.all.push(input.clone());
        Ok(Piece::Input(input))
    }
}
