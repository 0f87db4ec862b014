//! The words of the health report.

use super::audience::Audience;
use super::hints::error_text;
use crate::error::Result;
use crate::search::MeaningStatus;

/// A few words on search by meaning.
pub fn meaning(status: &Result<MeaningStatus>, audience: Audience) -> String {
    match status {
        Ok(MeaningStatus::Off) => "off".to_owned(),
        Ok(MeaningStatus::On(model)) => model.clone(),
        Ok(MeaningStatus::Outdated(model)) => {
            format!("{model}, once its vectors have been made again, which the next search starts")
        }
        Err(error) => format!("not working. {}", error_text(error, audience)),
    }
}
