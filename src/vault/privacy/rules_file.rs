//! Reads `.hiveprivate`.

use std::fs;
use std::io::{self, Read};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::deadline::Deadline;
use crate::git::Repo;
use crate::platform::exchange;
use crate::platform::files::{self, Stamp};

/// The name of the rules file, at the vault's root.
pub const PRIVATE_FILE: &str = ".hiveprivate";
const MAX_BYTES: u64 = 1 << 20;
/// The time limit for git. The rules are read before a call has a deadline of its own.
pub(super) const GIT_TIMEOUT: Duration = Duration::from_secs(5);
/// How long the file must be unchanged before a save, a checkout or a sync counts as finished.
const SETTLING_TIME: Duration = Duration::from_secs(2);

/// The current state of `.hiveprivate`.
pub struct RulesFile {
    /// The file's text.
    pub text: String,
    /// Whether the file has been unchanged for long enough that a rule which it lacks may be lifted.
    pub is_settled: bool,
}

impl RulesFile {
    /// Reads the rules file of the vault at `root`, or returns `None` if it has none. The error says why it is
    /// unusable.
    pub fn read(root: &Path) -> Result<Option<Self>, String> {
        let file = root.join(PRIVATE_FILE);
        let mut read = read_bytes(&file);
        // An empty file may be in the middle of a save, and taking it as "no rules" could expose notes. So this waits
        // for the save and reads again, and fails if the wait times out.
        if read.as_ref().is_ok_and(|(bytes, _)| bytes.is_empty()) {
            if exchange::wait_for_save(&file) {
                return Err("it is being saved".to_owned());
            }
            read = read_bytes(&file);
        }
        let (bytes, stamp) = match read {
            Ok(read) => read,
            Err(error) if error.kind() == io::ErrorKind::NotFound && !file.is_symlink() => {
                check_no_added_extension(&file)?;
                return Ok(None);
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

    /// The text of the rules file in the last commit of the vault at `root`, or `None` if git cannot supply it.
    pub fn committed_text(root: &Path) -> Option<String> {
        let repo = Repo::discover(root)?;
        let deadline = Deadline::after(GIT_TIMEOUT);
        let head = repo.head(&deadline)?;
        let bytes = repo.file_at(&head, PRIVATE_FILE, &deadline).ok().flatten()?;
        Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
    }
}

/// Fails if the missing rules `file` exists with an extension, which Notepad and Obsidian add unasked.
fn check_no_added_extension(file: &Path) -> Result<(), String> {
    for extension in ["txt", "md"] {
        if file.with_added_extension(extension).exists() {
            return Err(format!("it was saved as {PRIVATE_FILE}.{extension}, and must be renamed"));
        }
    }
    Ok(())
}

/// Reads at most one byte more than [`MAX_BYTES`]. The stamp is taken after the read, so that a save during the read
/// makes the file count as recently changed.
fn read_bytes(path: &Path) -> io::Result<(Vec<u8>, Stamp)> {
    let (file, _) = files::open_regular(path)?;
    let mut bytes = Vec::new();
    (&file).take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    Ok((bytes, Stamp::from_metadata(&fs::File::metadata(&file)?)))
}
