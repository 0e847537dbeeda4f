use std::{
    collections::HashMap,
    sync::{Arc, Mutex, Weak},
};

use mcp_config::Fingerprint;

use crate::sync::lock;

/// One copy of each value, for as long as anyone holds it.
pub(crate) struct Interner<T>(Mutex<HashMap<Fingerprint, Weak<T>>>);

impl<T> Interner<T> {
    pub fn get_or_make(&self, key: Fingerprint, make: impl FnOnce() -> T) -> Arc<T> {
        let known = lock(&self.0).get(&key).and_then(Weak::upgrade);
        known.unwrap_or_else(|| {
            let (fresh, mut all) = (Arc::new(make()), lock(&self.0));
            if let Some(faster) = all.get(&key).and_then(Weak::upgrade) {
                return faster;
            }
            // Only before the table would grow, and leaving room, so that the cost for each value stays the same.
            if all.len() == all.capacity() {
                all.retain(|_, value| value.strong_count() > 0);
                let room = all.len();
                all.reserve(room);
            }
            all.insert(key, Arc::downgrade(&fresh));
            fresh
        })
    }
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_shared_while_it_is_held_and_then_forgotten() {
        let (interner, key) = (Interner::default(), |number: u32| Fingerprint::of_parts([number.to_be_bytes()]));
        let held = interner.get_or_make(key(0), || "first");
        for number in 1..1000 {
            interner.get_or_make(key(number), || "passing");
        }
        assert!(Arc::ptr_eq(&held, &interner.get_or_make(key(0), || "second")));
        assert!(lock(&interner.0).len() < 10);
    }
}
