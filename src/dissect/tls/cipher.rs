//! Decrypts the records of one direction, given its secret.

use aws_lc_rs::aead::{self, Aad, LessSafeKey, Nonce, UnboundKey};
use aws_lc_rs::{hkdf, tls_prf};

use crate::dissect::CipherSuite;

const TAG: usize = 16;
/// What AES-GCM in TLS 1.2 puts before each record's ciphertext.
const EXPLICIT_NONCE: usize = 8;

#[derive(Clone, Copy)]
pub struct Suite {
    aead: &'static aead::Algorithm,
    hash: hkdf::Algorithm,
    prf: &'static tls_prf::Algorithm,
}

pub struct Decryptor {
    key: LessSafeKey,
    iv: [u8; 12],
    scheme: Scheme,
    /// The number of the next record.
    pub sequence: u64,
}

enum Scheme {
    Tls13 { suite: Suite, secret: Vec<u8> },
    Tls12 { explicit_nonce: bool },
}

impl Suite {
    pub fn of(cipher: CipherSuite) -> Option<Self> {
        let (sha256, sha384) = ((hkdf::HKDF_SHA256, &tls_prf::P_SHA256), (hkdf::HKDF_SHA384, &tls_prf::P_SHA384));
        let (aead, (hash, prf)) = match cipher.0 {
            0x1301 | 0x009c | 0x009e | 0xc02b | 0xc02f => (&aead::AES_128_GCM, sha256),
            0x1302 | 0x009d | 0x009f | 0xc02c | 0xc030 => (&aead::AES_256_GCM, sha384),
            0x1303 | 0xcca8..=0xccaa => (&aead::CHACHA20_POLY1305, sha256),
            _ => return None,
        };
        Some(Self { aead, hash, prf })
    }

    pub fn tls13(self, secret: &[u8]) -> Option<Decryptor> {
        let key = self.key(&self.expand(secret, "key", self.aead.key_len())?)?;
        let iv = self.expand(secret, "iv", 12)?.try_into().ok()?;
        Some(Decryptor { key, iv, scheme: Scheme::Tls13 { suite: self, secret: secret.to_vec() }, sequence: 0 })
    }

    /// `side` is 0 for the client and 1 for the server (RFC 5246, 6.3).
    pub fn tls12(self, master: &[u8], client_random: &[u8], server_random: &[u8], side: usize) -> Option<Decryptor> {
        let explicit_nonce = self.aead != &aead::CHACHA20_POLY1305;
        let (key_length, iv_length) = (self.aead.key_len(), if explicit_nonce { 4 } else { 12 });
        let block = tls_prf::Secret::new(self.prf, master)
            .and_then(|master| master.derive(b"key expansion", &[server_random, client_random].concat(), 88))
            .ok()?;
        let (keys, ivs) = block.as_ref().split_at_checked(2 * key_length)?;
        let mut iv = [0; 12];
        iv[..iv_length].copy_from_slice(ivs.chunks_exact(iv_length).nth(side)?);
        let key = self.key(keys.chunks_exact(key_length).nth(side)?)?;
        Some(Decryptor { key, iv, scheme: Scheme::Tls12 { explicit_nonce }, sequence: 0 })
    }

    fn key(self, bytes: &[u8]) -> Option<LessSafeKey> {
        UnboundKey::new(self.aead, bytes).ok().map(LessSafeKey::new)
    }

    /// HKDF-Expand-Label with no context (RFC 8446, 7.1).
    fn expand(self, secret: &[u8], label: &str, length: usize) -> Option<Vec<u8>> {
        struct Length(usize);
        impl hkdf::KeyType for Length {
            fn len(&self) -> usize {
                self.0
            }
        }
        let info: [&[u8]; 4] = [&[0, length as u8, 6 + label.len() as u8], b"tls13 ", label.as_bytes(), &[0]];
        let mut output = vec![0; length];
        hkdf::Prk::new_less_safe(self.hash, secret).expand(&info, Length(length)).ok()?.fill(&mut output).ok()?;
        Some(output)
    }
}

impl Decryptor {
    /// Tries a record as the one `skipped` places after the next. On success `plain` holds its
    /// content, and its true type is returned.
    pub fn decrypt(&mut self, kind: u8, body: &[u8], skipped: u64, plain: &mut Vec<u8>) -> Option<u8> {
        let sequence = (self.sequence + skipped).to_be_bytes();
        let (counter, ciphertext) = match self.scheme {
            Scheme::Tls12 { explicit_nonce: true } => body.split_at_checked(EXPLICIT_NONCE)?,
            _ => (&sequence[..], body),
        };
        let mut nonce = self.iv;
        for (byte, count) in nonce[4..].iter_mut().zip(counter) {
            *byte ^= count;
        }
        let is_tls13 = matches!(self.scheme, Scheme::Tls13 { .. });
        let length = ciphertext.len().checked_sub(TAG)?;
        let [high, low] = (if is_tls13 { ciphertext.len() } else { length } as u16).to_be_bytes();
        let mut header = [0; 13];
        header[..8].copy_from_slice(&sequence);
        header[8..].copy_from_slice(&[kind, 3, 3, high, low]);
        plain.clear();
        plain.extend_from_slice(ciphertext);
        let covered = Aad::from(&header[if is_tls13 { 8 } else { 0 }..]);
        self.key.open_in_place(Nonce::assume_unique_for_key(nonce), covered, plain).ok()?;
        self.sequence += skipped + 1;
        plain.truncate(length);
        if !is_tls13 {
            return Some(kind);
        }
        // TLS 1.3 puts the true type after the content, and zeros after that.
        plain.truncate(plain.iter().rposition(|&byte| byte != 0)? + 1);
        plain.pop()
    }

    /// What a record weighs beyond its content, padding aside.
    pub fn overhead(&self) -> u32 {
        (match self.scheme {
            Scheme::Tls13 { .. } => TAG + 1,
            Scheme::Tls12 { explicit_nonce: true } => TAG + EXPLICIT_NONCE,
            Scheme::Tls12 { explicit_nonce: false } => TAG,
        }) as u32
    }

    /// The decryptor that follows a KeyUpdate.
    pub fn updated(&self) -> Option<Self> {
        let Scheme::Tls13 { suite, secret } = &self.scheme else { return None };
        suite.tls13(&suite.expand(secret, "traffic upd", secret.len())?)
    }
}
