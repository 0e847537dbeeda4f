//! How near a path is to a credential.

use std::path::{Path, PathBuf};

use super::bar::lists;
use crate::{
    credential_places::{AT_HOME, OF_SYSTEM, STORES},
    paths,
    surroundings::Surroundings,
};

/// What is plain to read below those.
const PUBLIC: &str = "/proc/cpuinfo /proc/meminfo /proc/version /proc/loadavg /proc/uptime /dev/zero /dev/urandom";

fn names(path: &Path) -> Vec<String> {
    let names = path.iter().filter(|name| *name != "/").map(|name| name.to_string_lossy().to_ascii_lowercase());
    names.collect()
}

/// Whether a file with this name often holds a secret. Such files are too common in projects to stop a search.
pub fn is_private_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    (name.starts_with(".env.") && !lists("example sample template dist defaults", extension))
        || lists("env pem key p12 pfx jks keystore ppk kdbx tfstate", extension)
        || lists(".envrc .npmrc .htpasswd .dev.vars credentials credentials.json secrets.json", &name)
}

/// How a path stands to the known places of credentials.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Nearness {
    Apart,
    Above,
    Within,
}

fn among(places: &str, names: &[String]) -> Nearness {
    let nearness = |place: &str| {
        let mut wanted = place.trim_start_matches('/').split('/');
        match names.iter().map_while(|name| Some(wanted.next()? == name)).all(|is_same| is_same) {
            false => Nearness::Apart,
            true if wanted.next().is_some() => Nearness::Above,
            true => Nearness::Within,
        }
    };
    let first = names.first().map_or("", String::as_str);
    if places.contains(first) {
        places.split(' ').map(nearness).max().unwrap_or(Nearness::Apart)
    } else {
        Nearness::Apart
    }
}

/// `path` is absolute and tidy.
pub fn nearness(path: &Path, surroundings: &Surroundings) -> Nearness {
    let all = names(path);
    if all.iter().any(|name| lists(STORES, name)) {
        return Nearness::Within;
    } else if path.to_str().is_some_and(|path| lists(PUBLIC, path)) {
        return Nearness::Apart;
    }
    let first = all.first().map_or("", String::as_str);
    let of_system = among(OF_SYSTEM, &all[usize::from(first == "private")..]);
    let of_anyone = match first {
        "home" | "users" => among(AT_HOME, all.get(2..).unwrap_or_default()),
        "root" => among(AT_HOME, &all[1..]),
        _ => Nearness::Apart,
    };
    let at_home = surroundings.home.as_ref().and_then(|home| path.strip_prefix(home).ok());
    let at_home = at_home.map_or(Nearness::Apart, |rest| among(AT_HOME, &names(rest)));
    let located = surroundings.located.get_or_init(|| locate(surroundings)).iter().map(|place| match () {
        () if paths::may_be_under(path, place) => Nearness::Within,
        () if paths::may_be_under(place, path) => Nearness::Above,
        () => Nearness::Apart,
    });
    located.fold(of_system.max(of_anyone).max(at_home), Nearness::max)
}

/// The host's own files, and where the user's credentials are if links lead them elsewhere.
fn locate(Surroundings { home, own_files, .. }: &Surroundings) -> Vec<PathBuf> {
    let at_home = home.iter().flat_map(|home| AT_HOME.split(' ').map(|place| home.join(place)));
    let moved = at_home.filter_map(|place| paths::resolve(&place).filter(|real| *real != place));
    let own = own_files.iter().flat_map(|path| [Some(path.clone()), paths::resolve(path)]).flatten();
    moved.chain(own).chain(home.iter().map(|home| home.join(".ssh"))).collect()
}
