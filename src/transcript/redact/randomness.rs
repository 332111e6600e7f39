//! Tells a value that a machine made up from one that a person would write.

/// A shorter value is too little to go by, and makes a poor credential.
const SHORTEST: usize = 12;

/// Points for the runs of a text that read as words, and for those that do not.
#[derive(Default)]
struct Score {
    words: usize,
    noise: usize,
    /// How many runs are digits.
    numbers: usize,
}

pub fn looks_random(value: &str) -> bool {
    let is_token = value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.~+/=:|".contains(&byte));
    if value.len() < SHORTEST || !is_token || is_uuid(value) || is_public_address(value) {
        return false;
    }
    let (mut words, mut noise) = (0, 0);
    for piece in value.as_bytes().split(|byte| !byte.is_ascii_alphanumeric()) {
        let score = Score::of(piece);
        let has_digit = score.numbers > 0;
        let is_hex = piece.iter().all(u8::is_ascii_hexdigit) && !piece.iter().all(u8::is_ascii_digit);
        let is_mixed = score.numbers >= 2 && (piece.len() >= 20 || (piece.len() >= SHORTEST && score.words <= 4));
        let is_one_long_run =
            piece.len() >= 24 && !has_digit && runs(piece).count() == 1 && 4 * vowels(piece) < piece.len() + 4;
        if (is_hex && piece.len() >= 16) || is_mixed || is_one_long_run {
            return true;
        }
        words += score.words;
        noise += score.noise;
    }
    (noise >= 6 && 2 * noise >= words) || (noise == 5 && words <= 6)
}

pub fn is_uuid(value: &str) -> bool {
    value.len() == 36
        && value.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && value.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

pub fn has_extension(value: &str) -> bool {
    let is_extension =
        |ending: &str| (2..=4).contains(&ending.len()) && ending.bytes().all(|byte| byte.is_ascii_lowercase());
    value.rsplit_once('.').is_some_and(|(_, ending)| is_extension(ending))
}

/// A URL, a file, an object in a folder, or a token's address on a blockchain.
fn is_public_address(value: &str) -> bool {
    let is_folder = |name: &str| name.len() >= 4 && name.bytes().all(|byte| byte.is_ascii_lowercase());
    value.contains("://")
        || has_extension(value)
        || value.split_once('/').is_some_and(|(first, _)| is_folder(first))
        || (value.len() == 42 && value.starts_with("0x"))
}

impl Score {
    /// `piece` is letters and digits only. Two runs, as in `sha256`, are never noise.
    fn of(piece: &[u8]) -> Self {
        let (mut score, count) = (Self::default(), runs(piece).count());
        for run in runs(piece) {
            if run[0].is_ascii_digit() {
                score.numbers += 1;
                score.noise += count.saturating_sub(2).min(2);
            } else if is_pronounceable(run) {
                score.words += run.len() - 2;
            } else if count >= 3 {
                score.noise += run.len().min(2);
            }
        }
        score
    }
}

/// `getHTTPCode2` has four: `get`, `HTTP`, `Code` and `2`.
fn runs(mut piece: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let count =
            |from: usize, is_kind: fn(&u8) -> bool| piece[from..].iter().take_while(|byte| is_kind(byte)).count();
        let capitals = count(0, u8::is_ascii_uppercase);
        let length = match (capitals, count(capitals, u8::is_ascii_lowercase)) {
            (0, 0) => count(0, u8::is_ascii_digit),
            (0 | 1, small) => capitals + small,
            (_, 0) => capitals,
            _ => capitals - 1,
        };
        piece.split_off(..length).filter(|run| !run.is_empty())
    })
}

fn is_pronounceable(run: &[u8]) -> bool {
    run.len() >= 3 && 5 * vowels(run) >= run.len() && run.windows(5).all(|letters| vowels(letters) > 0)
}

fn vowels(letters: &[u8]) -> usize {
    letters.iter().filter(|letter| b"aeiouy".contains(&letter.to_ascii_lowercase())).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nearly_every_random_token_is_recognised() {
        const SMALL: &str = "0123456789abcdefghijklmnopqrstuvwxyz";
        let base64 = format!("{SMALL}{}-_", SMALL[10..].to_uppercase());
        let mut random = fastrand::Rng::with_seed(1);
        for (alphabet, length) in [(&SMALL[..16], 16), (SMALL, 24), (&base64[..62], 16), (&base64, 22), (&base64, 43)] {
            let mut token =
                || (0..length).map(|_| alphabet.as_bytes()[random.usize(..alphabet.len())] as char).collect::<String>();
            let missed = (0..2000).filter(|_| !looks_random(&token())).count();
            assert!(missed <= 20, "{missed} of 2000 tokens of {length} characters from {alphabet}");
        }
    }

    #[test]
    fn what_people_write_is_not_random() {
        let written = "2026-12-25T08:00:00Z SKU-XL-BLK-2024 getUserByEmailAddress user_12345_profile invoice2024Q1report
            us-east-1a-ec2 ORD-2024-000123 v1.2.3-rc1.build5 Ed25519PrivateKey uploads/2024/a1b2c3d4e5f6 IPv6AddressError";
        for value in written.split_whitespace() {
            assert!(!looks_random(value), "{value}");
        }
    }
}
