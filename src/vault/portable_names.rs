//! The file and folder names that Obsidian and Windows can hold.

use super::path_text::stem;
use crate::error::{Error, Result};
use crate::text::lines;

const MAX_NAME_BYTES: usize = 255;
/// The length to which [`sanitize_name`] cuts a name, which leaves space for an extension.
const MAX_STEM_BYTES: usize = 230;

/// Sanitizes `name` for use as a folder's name, or as a note's name before its extension. Forbidden characters become
/// `-`, a long name is cut, and an empty or reserved name such as `NUL` gets a leading `_`.
pub fn sanitize_name(name: &str) -> String {
    let name = name.replace(is_forbidden_in_names, "-").replace("%%", "-");
    let name = name[..name.floor_char_boundary(MAX_STEM_BYTES)].trim_matches(['.', ' ']);
    if name.is_empty() || check_name(name).is_err() { format!("_{name}") } else { name.to_owned() }
}

fn is_forbidden_in_names(c: char) -> bool {
    c.is_control() || r#"\:*?"<>|#^[]"#.contains(c)
}

/// Whether Windows reserves `name` for a device, such as `NUL` or `COM1`, with any extension.
fn is_windows_device(name: &str) -> bool {
    let device = name.split('.').next().unwrap_or_default().trim_end().to_ascii_uppercase();
    let port_number = device.strip_prefix("COM").or_else(|| device.strip_prefix("LPT"));
    let is_port =
        port_number.is_some_and(|number| number.len() == 1 && number.as_bytes()[0].is_ascii_digit());
    is_port || ["CON", "PRN", "AUX", "NUL"].contains(&device.as_str())
}

/// Refuses a file or folder name that Obsidian or Windows cannot hold.
pub(super) fn check_name(name: &str) -> Result<()> {
    let reason = if name.contains(is_forbidden_in_names) || name.contains("%%") {
        r#"it holds one of \ : * ? " < > | # ^ [ ] %% or a control character"#
    } else if name.ends_with(['.', ' ']) || name.starts_with(' ') || stem(name).ends_with(' ') {
        "it starts or ends with a space, or ends with a dot"
    } else if is_windows_device(name) {
        "Windows reserves it for a device"
    } else if name.len() > MAX_NAME_BYTES {
        "it is over 255 bytes"
    } else {
        return Ok(());
    };
    Err(Error::refused(
        format!(
            "Obsidian or Windows cannot hold the name '{}': {reason}.",
            lines::shorten(&name.replace(char::is_control, " "), 80)
        ),
        "Choose another name.",
    ))
}
