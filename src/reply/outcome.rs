//! Every value that a tool can return, and the file that renders it.

use super::audience::Audience;
use super::rendered::Reply;
use super::{listing, page};
use crate::error::Result;
use crate::notes::list::Listing;

/// What a tool has found or done.
pub enum Outcome {
    /// The projects, or the files in a folder.
    Listing(Listing),
}

impl Outcome {
    /// Lays it out for `audience`. The only error is a page that lies past the end.
    pub fn render(self, _audience: Audience) -> Result<Reply> {
        let mut reply = match self {
            Self::Listing(listing) => Reply::of(listing::text(&listing)),
        };
        reply.text = page::within_limit(reply.text);
        Ok(reply)
    }
}
