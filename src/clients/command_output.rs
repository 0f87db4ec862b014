//! Separates a command's own output from the lines that a client puts around it, such as its exit code.

/// The starts of the lines with which Codex and Gemini CLI open a command's output.
const HEADER_LABELS: [&str; 8] = [
    "<untrusted_context>",
    "Command: ",
    "Directory: ",
    "Chunk ID: ",
    "Wall time: ",
    "Original token count: ",
    "Exit code: ",
    "Process exited with code ",
];
/// The starts of the lines with which Gemini CLI and Copilot CLI close it.
const TRAILER_LABELS: [&str; 7] = [
    "</untrusted_context>",
    "Process Group PGID: ",
    "Background PIDs: ",
    "Signal: ",
    "Exit Code: ",
    "<shellId: ",
    "<exited with exit code ",
];
/// The label between the header and the output.
const OUTPUT_LABEL: &str = "Output:";

/// A command's output, as a client words it for the model.
pub struct WrappedOutput {
    /// What the command itself printed.
    pub output: String,
    /// The exit code, if the client's lines give it. One that the command printed does not count.
    pub exit_code: Option<i64>,
}

impl WrappedOutput {
    /// Takes the client's header and trailer off `text`.
    pub fn parse(text: &str) -> Self {
        let starts_with_any =
            |line: &str, labels: &[&str]| labels.iter().any(|label| line.starts_with(label));
        let lines: Vec<_> = text.lines().collect();
        let header_length = lines.iter().take_while(|line| starts_with_any(line, &HEADER_LABELS)).count();
        let (header, rest) = lines.split_at(header_length);
        let trailer_length =
            rest.iter().rev().take_while(|line| starts_with_any(line, &TRAILER_LABELS)).count();
        let (body, trailer) = rest.split_at(rest.len() - trailer_length);
        let body = body.join("\n");
        Self {
            output: body.strip_prefix(OUTPUT_LABEL).unwrap_or(&body).trim_start().to_owned(),
            exit_code: header.iter().chain(trailer.iter().rev()).find_map(|line| exit_code_in(line)),
        }
    }
}

/// The number that ends a line such as `Exit Code: 1` or `<shellId: 0 completed with exit code 1>`.
fn exit_code_in(line: &str) -> Option<i64> {
    let (label, number) = line.trim_end_matches('>').rsplit_once(' ')?;
    if label.trim_end_matches(':').to_lowercase().ends_with(" code") { number.parse().ok() } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_clients_own_lines_are_taken_off() {
        for (text, output, exit_code) in [
            (
                "<untrusted_context>\nOutput: a\nb\nExit Code: 2\nProcess Group PGID: 7\n</untrusted_context>",
                "a\nb",
                Some(2),
            ),
            ("Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code 1\nOutput:\na", "a", Some(1)),
            ("a\nExit code: 3\nb", "a\nExit code: 3\nb", None),
        ] {
            let wrapped = WrappedOutput::parse(text);
            assert_eq!((wrapped.output.as_str(), wrapped.exit_code), (output, exit_code));
        }
    }
}
