//! Secrets at rest.

use std::fmt;

use chacha20poly1305::{
    KeyInit, XChaCha20Poly1305, XNonce,
    aead::{Aead, Payload},
};
use mcp_client::{SecretString, config::Fingerprint};

use crate::Error;

/// Encrypts secrets, with XChaCha20-Poly1305. Keep it outside the database.
#[derive(Clone)]
pub struct EncryptionKey {
    id: String,
    cipher: XChaCha20Poly1305,
}

impl EncryptionKey {
    /// From 32 random bytes, never from a password.
    pub fn new(bytes: [u8; 32]) -> Self {
        let id = format!("{:.16}", Fingerprint::of_parts([b"mcp-postgres key id".as_slice(), &bytes]));
        Self { id, cipher: XChaCha20Poly1305::new(&bytes.into()) }
    }
}

impl fmt::Debug for EncryptionKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EncryptionKey").field("id", &self.id).finish_non_exhaustive()
    }
}

/// The key that writes, and those that only read.
#[derive(Debug)]
pub(crate) struct Keys {
    pub current: EncryptionKey,
    pub others: Vec<EncryptionKey>,
}

/// The row that a value is bound to, so that it cannot be moved to another.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    pub tenant: &'a str,
    pub name: &'a str,
}

impl Place<'_> {
    fn binding(self) -> String {
        Fingerprint::of_parts([self.tenant, self.name]).to_string()
    }
}

impl Keys {
    pub fn current_id(&self) -> &str {
        &self.current.id
    }

    /// The nonce, then the ciphertext.
    pub fn encrypt(&self, place: Place<'_>, value: &str) -> Result<Vec<u8>, Error> {
        let mut nonce = XNonce::default();
        getrandom::fill(&mut nonce).map_err(|why| Error::Encryption(why.to_string()))?;
        let binding = place.binding();
        let encrypted = self.current.cipher.encrypt(&nonce, Payload { msg: value.as_bytes(), aad: binding.as_bytes() });
        Ok([nonce.as_slice(), &encrypted.map_err(|why| Error::Encryption(why.to_string()))?].concat())
    }

    pub fn decrypt(&self, place: Place<'_>, key_id: &str, stored: &[u8]) -> Result<SecretString, Error> {
        let key = self.others.iter().chain([&self.current]).find(|key| key.id == key_id);
        let key = key.ok_or_else(|| Error::UnknownKey(place.name.to_owned()))?;
        let plain = stored.split_first_chunk::<24>().and_then(|(nonce, msg)| {
            key.cipher.decrypt(&(*nonce).into(), Payload { msg, aad: place.binding().as_bytes() }).ok()
        });
        let text = plain.and_then(|plain| String::from_utf8(plain).ok());
        text.map(SecretString::from).ok_or_else(|| Error::Damaged(format!("secret {}", place.name)))
    }
}

#[cfg(test)]
mod tests {
    use mcp_client::secrets::ExposeSecret;

    use super::*;

    #[test]
    fn a_value_opens_only_whole_in_its_own_place_and_with_its_key() {
        let keys = |byte| Keys { current: EncryptionKey::new([byte; 32]), others: Vec::new() };
        let (own, place) = (keys(1), Place { tenant: "ab", name: "c" });
        let (stored, id) = (own.encrypt(place, "value").unwrap(), own.current_id());
        assert_eq!(own.decrypt(place, id, &stored).unwrap().expose_secret(), "value");
        assert_ne!(own.encrypt(place, "value").unwrap(), stored);
        assert!(matches!(keys(2).decrypt(place, id, &stored), Err(Error::UnknownKey(_))));
        for (tenant, name) in [("a", "bc"), ("ab", "d"), ("AB", "c")] {
            assert!(matches!(own.decrypt(Place { tenant, name }, id, &stored), Err(Error::Damaged(_))));
        }
        for at in 0..stored.len() {
            let mut changed = stored.clone();
            changed[at] ^= 1;
            assert!(own.decrypt(place, id, &changed).is_err() && own.decrypt(place, id, &stored[..at]).is_err());
        }
    }
}
