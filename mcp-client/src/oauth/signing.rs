//! A JSON Web Token, signed with the client's own key.

use aws_lc_rs::{
    rand::SystemRandom,
    signature::{self, EcdsaKeyPair, EcdsaSigningAlgorithm, RsaEncoding, RsaKeyPair},
};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use rustls_pki_types::{PrivateKeyDer, pem::PemObject};
use serde_json::Value;

#[derive(Clone, Copy)]
pub(super) enum Algorithm {
    Rsa(&'static dyn RsaEncoding),
    Ecdsa(&'static EcdsaSigningAlgorithm),
}

impl Algorithm {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "RS256" => Self::Rsa(&signature::RSA_PKCS1_SHA256),
            "RS384" => Self::Rsa(&signature::RSA_PKCS1_SHA384),
            "RS512" => Self::Rsa(&signature::RSA_PKCS1_SHA512),
            "ES256" => Self::Ecdsa(&signature::ECDSA_P256_SHA256_FIXED_SIGNING),
            "ES384" => Self::Ecdsa(&signature::ECDSA_P384_SHA384_FIXED_SIGNING),
            _ => return None,
        })
    }

    /// None if `pem` has no key for this algorithm.
    pub fn token(self, header: &Value, claims: &Value, pem: &str) -> Option<String> {
        let signed = [header, claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        // A key that is pasted into a file may be indented.
        let pem = pem.lines().map(str::trim).collect::<Vec<_>>().join("\n");
        let (key, random) = (PrivateKeyDer::from_pem_slice(pem.as_bytes()).ok()?, SystemRandom::new());
        let signature = match self {
            Self::Rsa(padding) => {
                let pair = RsaKeyPair::from_pkcs8(key.secret_der())
                    .or_else(|_| RsaKeyPair::from_der(key.secret_der()))
                    .ok()?;
                let mut signature = vec![0; pair.public_modulus_len()];
                pair.sign(padding, &random, signed.as_bytes(), &mut signature).ok()?;
                signature
            }
            Self::Ecdsa(curve) => {
                let pair = EcdsaKeyPair::from_private_key_der(curve, key.secret_der()).ok()?;
                pair.sign(&random, signed.as_bytes()).ok()?.as_ref().to_vec()
            }
        };
        Some(format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature)))
    }
}

#[cfg(test)]
mod tests {
    use aws_lc_rs::{
        encoding::AsDer,
        rsa::KeySize,
        signature::{KeyPair, UnparsedPublicKey, VerificationAlgorithm},
    };
    use base64::engine::general_purpose::STANDARD;
    use serde_json::json;

    use super::*;

    #[test]
    fn each_algorithm_signs_with_its_own_kind_of_key_alone() {
        let pem = |label, der: &[u8]| {
            format!("  -----BEGIN {label}-----\r\n  {}\r\n  -----END {label}-----", STANDARD.encode(der))
        };
        let rsa = RsaKeyPair::generate(KeySize::Rsa2048).unwrap();
        let rsa = (pem("PRIVATE KEY", rsa.as_der().unwrap().as_ref()), rsa.public_key().as_ref().to_vec());
        let [short, long] = [&signature::ECDSA_P256_SHA256_FIXED_SIGNING, &signature::ECDSA_P384_SHA384_FIXED_SIGNING]
            .map(|curve| EcdsaKeyPair::generate(curve).unwrap());
        let short = (pem("PRIVATE KEY", short.to_pkcs8v1().unwrap().as_ref()), short.public_key().as_ref().to_vec());
        let long =
            (pem("EC PRIVATE KEY", long.private_key().as_der().unwrap().as_ref()), long.public_key().as_ref().to_vec());
        let cases: [(_, _, &'static dyn VerificationAlgorithm); 5] = [
            ("RS256", &rsa, &signature::RSA_PKCS1_2048_8192_SHA256),
            ("RS384", &rsa, &signature::RSA_PKCS1_2048_8192_SHA384),
            ("RS512", &rsa, &signature::RSA_PKCS1_2048_8192_SHA512),
            ("ES256", &short, &signature::ECDSA_P256_SHA256_FIXED),
            ("ES384", &long, &signature::ECDSA_P384_SHA384_FIXED),
        ];
        for (name, own, checker) in cases {
            let token = |pem: &str| Algorithm::named(name).unwrap().token(&json!({}), &json!([]), pem);
            let signature = URL_SAFE_NO_PAD.decode(token(&own.0).unwrap().strip_prefix("e30.W10.").unwrap()).unwrap();
            UnparsedPublicKey::new(checker, &own.1).verify(b"e30.W10", &signature).unwrap();
            assert!(
                [&rsa, &short, &long].iter().all(|key| *key == own || token(&key.0).is_none()) && token("").is_none()
            );
        }
    }
}
