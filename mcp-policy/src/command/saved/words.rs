//! The words that a program gets, as far as the line and the files at hand tell.

use std::{collections::HashMap, fs, path::Path};

use super::bar::{Budget, Checked};
use crate::credential_places::STORES;
use crate::{
    command::analysis::{Action, Argument, Piece},
    paths, wildcard,
};

/// How many values of one word are told apart.
const VALUES: usize = 256;

#[derive(Debug, Clone)]
pub enum Word<'a> {
    Known(String),
    /// One of the names that a pattern may match. Their number and order are not sure.
    Matched(String),
    Unknown(&'a Argument),
}

impl Word<'_> {
    /// Its text, if it is sure to stand at this place.
    pub fn text(&self) -> Option<&str> {
        if let Self::Known(text) = self { Some(text) } else { None }
    }

    pub fn value(&self) -> Option<&str> {
        match self {
            Self::Known(text) | Self::Matched(text) => Some(text),
            Self::Unknown(_) => None,
        }
    }

    pub fn may_be_option(&self) -> bool {
        match self {
            Self::Known(text) | Self::Matched(text) => text.starts_with('-') && text.len() > 1,
            Self::Unknown(word) => word.could_start_with('-') || !word.is_single(),
        }
    }
}

#[derive(Clone, Default)]
struct Spelling {
    text: String,
    is_pattern: bool,
}

pub struct Expander<'a, 'b> {
    /// Each variable that the line sets, with all that it sets it to, if that is by plain assignments and loops.
    values: HashMap<&'a str, Option<Vec<&'a Argument>>>,
    home: Option<&'b str>,
    budget: &'b Budget,
}

impl<'a, 'b> Expander<'a, 'b> {
    pub fn new(actions: &'a [Action], home: Option<&'b Path>, budget: &'b Budget) -> Self {
        let mut values: HashMap<&str, Option<Vec<&Argument>>> = HashMap::new();
        for action in actions {
            let Action::Run(command) = action else { continue };
            for setting in command.prefix.iter().chain(&command.sets) {
                let known = values.entry(&setting.name).or_insert_with(|| Some(Vec::new()));
                match known {
                    Some(all) if !setting.candidates.is_empty() => all.extend(&setting.candidates),
                    Some(all) if command.words.is_empty() => all.push(&setting.value),
                    _ => *known = None,
                }
            }
        }
        let home = home.and_then(Path::to_str).filter(|_| !values.contains_key("HOME"));
        Self { values, home, budget }
    }

    pub fn home(&self) -> Option<&str> {
        self.home
    }

    /// Each list of words that `arguments` may become in `folder`. A variable may have been set in any of `folders`.
    pub fn expand(&self, arguments: &'a [Argument], folder: &Path, folders: &[&Path]) -> Checked<Vec<Vec<Word<'a>>>> {
        let mut lists = vec![Vec::new()];
        for argument in arguments {
            let choices = self.choices(argument, folder, Some(folders))?;
            let choices = choices.unwrap_or_else(|| vec![vec![Word::Unknown(argument)]]);
            if let [words] = choices.as_slice() {
                self.budget.spend(lists.len() * words.len())?;
                for list in &mut lists {
                    list.extend(words.iter().cloned());
                }
                continue;
            }
            let mut longer = Vec::new();
            for (list, words) in lists.iter().flat_map(|list| choices.iter().map(move |words| (list, words))) {
                self.budget.spend(list.len() + words.len())?;
                longer.push([list.as_slice(), words].concat());
            }
            lists = longer;
        }
        Ok(lists)
    }

    /// Without `folders`, the line's own variables count as unknown.
    fn choices(
        &self,
        word: &Argument,
        folder: &Path,
        folders: Option<&[&Path]>,
    ) -> Checked<Option<Vec<Vec<Word<'a>>>>> {
        let Some(pieces) = &word.pieces else {
            return Ok(word.literal().map(|text| vec![vec![Word::Known(text.to_owned())]]));
        };
        // The outer list has alternatives, and the inner one the words that braces make.
        let mut choices = vec![vec![Spelling::default()]];
        for (at, piece) in pieces.iter().enumerate() {
            let plain = |text: &str| vec![Spelling { text: text.to_owned(), is_pattern: false }];
            let next = match piece {
                Piece::Quoted(text) => Some(vec![plain(text)]),
                Piece::Bare(text) => self.bare(text, at == 0, pieces.len() == 1).map(|words| vec![words]),
                Piece::Pipe if pieces.len() == 1 => Some(vec![plain("/dev/null")]),
                Piece::Variable { name, splits, is_set } => {
                    let values = self.variable(name, folder, folders.filter(|_| *is_set))?;
                    let stays = |it: &String| !it.is_empty() && !it.contains([' ', '\t', '\n', '*', '?', '[']);
                    let values = values.filter(|values| !splits || values.iter().all(stays));
                    values.map(|values| values.iter().map(|value| plain(value)).collect())
                }
                Piece::Pipe | Piece::Other => None,
            };
            let count = |all: &[Vec<Spelling>]| all.iter().map(Vec::len).sum::<usize>();
            let Some(next) = next.filter(|next| (1..=VALUES).contains(&(count(next) * count(&choices)))) else {
                return Ok(None);
            };
            let length = |all: &[Vec<Spelling>]| all.iter().flatten().map(|it| it.text.len()).sum::<usize>();
            self.budget.spend(1 + (length(&choices) * count(&next) + length(&next) * count(&choices)) / 256)?;
            choices = choices.iter().flat_map(|heads| next.iter().map(move |tails| joined(heads, tails))).collect();
        }
        let words = |spellings: Vec<Spelling>| {
            let each = spellings.into_iter().map(|spelling| self.names(spelling, folder));
            Ok(each.collect::<Checked<Option<Vec<_>>>>()?.map(|words| words.concat()))
        };
        choices.into_iter().map(words).collect()
    }

    fn bare(&self, text: &str, is_first: bool, is_alone: bool) -> Option<Vec<Spelling>> {
        let (home, text) = match text.strip_prefix('~').filter(|_| is_first) {
            Some(rest) if rest.starts_with('/') || (rest.is_empty() && is_alone) => (self.home?, rest),
            Some(_) => return None,
            None if text.contains("=~") || text.contains(":~") => return None,
            None => ("", text),
        };
        let spelled =
            |text: &str| Spelling { text: format!("{home}{text}"), is_pattern: text.contains(['*', '?', '[']) };
        let Some((before, rest)) = text.split_once('{') else { return Some(vec![spelled(text)]) };
        let (inside, after) = rest.split_once('}')?;
        if !rest.contains(',') && !rest.contains("..") && is_alone {
            return Some(vec![spelled(text)]);
        }
        let is_simple = inside.contains(',') && !rest.contains(['{', '~']) && !after.contains('}');
        let words = inside.split(',').map(|middle| spelled(&format!("{before}{middle}{after}")));
        // The shell drops a word that comes out empty.
        let words: Vec<_> = words.take(VALUES + 1).collect();
        (is_simple && words.iter().all(|word| !word.text.is_empty())).then_some(words)
    }

    fn variable(&self, name: &str, folder: &Path, folders: Option<&[&Path]>) -> Checked<Option<Vec<String>>> {
        let (sources, folders) = match (self.values.get(name), folders) {
            (None, _) if name == "HOME" => return Ok(self.home.map(|home| vec![home.to_owned()])),
            (None, _) if name == "PWD" => return Ok(folder.to_str().map(|folder| vec![folder.to_owned()])),
            (Some(Some(sources)), Some(folders)) => (sources, folders),
            _ => return Ok(None),
        };
        let mut values = Vec::new();
        for (source, folder) in sources.iter().flat_map(|source| folders.iter().map(move |folder| (source, folder))) {
            self.budget.spend(1 + source.start().len() / 256)?;
            let Some(choices) = self.choices(source, folder, None)? else { return Ok(None) };
            values.extend(choices.iter().flatten().filter_map(Word::value).map(str::to_owned));
        }
        values.sort();
        values.dedup();
        Ok(Some(values))
    }

    /// At least the names that a pattern matches. None if one of them is not Unicode.
    fn names(&self, Spelling { text, is_pattern }: Spelling, folder: &Path) -> Checked<Option<Vec<Word<'a>>>> {
        if !is_pattern || text == "[" {
            return Ok(Some(vec![Word::Known(text)]));
        } else if text.len() > paths::MAX_BYTES {
            return Ok(None);
        }
        let mut found = vec![String::new()];
        for part in text.split_inclusive('/') {
            let (name, slash) = part.strip_suffix('/').map_or((part, ""), |name| (name, "/"));
            self.budget.spend(found.len())?;
            if !name.contains(['*', '?', '[']) {
                for path in &mut found {
                    path.push_str(part);
                }
                continue;
            }
            // Wider than the shell in any locale: brackets and `?` stand for any text.
            let pattern = name.split_once('[').map_or_else(|| name.to_owned(), |(start, _)| format!("{start}*"));
            let pattern = pattern.replace('?', "*");
            let mut deeper = Vec::new();
            for path in &found {
                let place = folder.join(path);
                // Old shells match `..`, and a credential counts whether or not it is there yet.
                let is_home = self.home.is_some_and(|home| paths::tidy(&place) == Path::new(home));
                let absent =
                    STORES.split(' ').filter(|it| is_home && it.starts_with('.')).chain([".."]).map(Into::into);
                for entry in fs::read_dir(&place).into_iter().flatten().flatten().map(|it| it.file_name()).chain(absent)
                {
                    self.budget.spend(1)?;
                    let Some(entry) = entry.to_str() else { return Ok(None) };
                    if (!entry.starts_with('.') || name.starts_with('.')) && wildcard::matches(&pattern, entry) {
                        deeper.push(format!("{path}{entry}{slash}"));
                    }
                }
            }
            found = deeper;
        }
        found.extend(found.is_empty().then_some(text));
        Ok(Some(found.into_iter().map(Word::Matched).collect()))
    }
}

fn joined(heads: &[Spelling], tails: &[Spelling]) -> Vec<Spelling> {
    let join = |head: &Spelling, tail: &Spelling| Spelling {
        text: format!("{}{}", head.text, tail.text),
        is_pattern: head.is_pattern || tail.is_pattern,
    };
    heads.iter().flat_map(|head| tails.iter().map(move |tail| join(head, tail))).collect()
}
