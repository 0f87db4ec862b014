//! Reads `.hiveprivate`.

use std::fs;
use std::io::{self, Read};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::deadline::Deadline;
use crate::git::Repo;
use crate::platform::exchange;
use crate::platform::files::{self, Stamp};

/// The file of rules, at the vault's root.
pub const PRIVATE_FILE: &str = ".hiveprivate";
const MAX_BYTES: u64 = 1 << 20;
/// The rules are read before a call has a deadline of its own.
pub(super) const GIT_TIMEOUT: Duration = Duration::from_secs(5);
/// A save, a checkout or a sync is over by then.
const SETTLING_TIME: Duration = Duration::from_secs(2);

/// The file as it is now.
pub struct RulesFile {
    /// Its text.
    pub text: String,
    /// Whether it has been unchanged for long enough to lift a rule.
    pub is_settled: bool,
}

impl RulesFile {
    /// That of the vault at `root`; `None` if it has none. The error says why it cannot be read.
    pub fn read(root: &Path) -> Result<Option<Self>, String> {
        let file = root.join(PRIVATE_FILE);
        let mut read = read_bytes(&file);
        // A save in place empties the file first, and no earlier version need be known.
        if read.as_ref().is_ok_and(|(bytes, _)| bytes.is_empty()) {
            if exchange::wait_for_save(&file) {
                return Err("it is being saved".to_owned());
            }
            read = read_bytes(&file);
        }
        let (bytes, stamp) = match read {
            Ok(read) => read,
            Err(error) if error.kind() == io::ErrorKind::NotFound && !file.is_symlink() => {
                // Notepad and Obsidian add an extension unasked.
                return match ["txt", "md"]
                    .iter()
                    .find(|extension| file.with_added_extension(extension).exists())
                {
                    Some(extension) => {
                        Err(format!("it was saved as {PRIVATE_FILE}.{extension}, and must be renamed"))
                    }
                    None => Ok(None),
                };
            }
            Err(error) => return Err(error.to_string().to_lowercase()),
        };
        if bytes.len() as u64 > MAX_BYTES {
            return Err("it is over the limit of 1 MB".to_owned());
        }
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        if is_malformed || text.contains('\0') {
            return Err("it is not UTF-8".to_owned());
        }
        let changed = UNIX_EPOCH + Duration::from_nanos(stamp.changed.try_into().unwrap_or_default());
        Ok(Some(Self { text: text.into_owned(), is_settled: changed + SETTLING_TIME <= SystemTime::now() }))
    }

    /// The text that the last commit of the vault at `root` has for it.
    pub fn committed_text(root: &Path) -> Option<String> {
        let repo = Repo::discover(root)?;
        let deadline = Deadline::after(GIT_TIMEOUT);
        let bytes = repo.file_at(&repo.head(&deadline)?, PRIVATE_FILE, &deadline).ok()??;
        Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
    }
}

/// The stamp is from after the read, so that a save during the read makes it recent.
fn read_bytes(path: &Path) -> io::Result<(Vec<u8>, Stamp)> {
    let (file, _) = files::open_regular(path)?;
    let mut bytes = Vec::new();
    (&file).take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    Ok((bytes, Stamp::of(&fs::File::metadata(&file)?)))
}
