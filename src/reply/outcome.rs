//! Every value that a tool can return, and the file that renders it.

use super::audience::Audience;
use super::page::{self, Window};
use super::rendered::Reply;
use super::{listing, reading};
use crate::error::Result;
use crate::notes::list::Listing;
use crate::notes::read::Reading;

/// What a tool has found or done.
pub enum Outcome<'a> {
    /// The projects, or the files in a folder.
    Listing(Listing),
    /// A note or a view of it, and the part of that to show.
    Reading(Reading<'a>, Window),
}

impl Outcome<'_> {
    /// Lays it out for `audience`. The only error is a page that lies past the end.
    pub fn render(self, audience: Audience) -> Result<Reply> {
        let mut reply = match self {
            Self::Listing(listing) => Reply::of(listing::text(&listing)),
            Self::Reading(reading, window) => reading::render(reading, window, audience)?,
        };
        reply.text = page::within_limit(reply.text);
        Ok(reply)
    }
}
