use std::io;

/// 128 bits that nobody can guess, in hexadecimal.
pub(crate) fn unguessable() -> io::Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|why| io::Error::other(why.to_string()))?;
    Ok(hex::encode(bytes))
}
