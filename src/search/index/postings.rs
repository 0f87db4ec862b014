//! For each term, the records that have it and where.
//!
//! A term's list is a run of variable-length numbers. For each record it has the step from the record
//! before, how often the term stands there, how many bytes its positions take, and the steps between those.

use rustc_hash::FxHashMap;
use unsigned_varint::{decode, encode};

/// The lists of one segment.
#[derive(rkyv::Archive, rkyv::Serialize)]
pub struct Postings {
    terms: FxHashMap<String, TermRow>,
    lists: Vec<u8>,
}

#[derive(rkyv::Archive, rkyv::Serialize)]
struct TermRow {
    /// How many records have it.
    records: u32,
    /// Where its list starts.
    start: u32,
}

/// Takes in terms record by record, and position by position.
#[derive(Default)]
pub struct PostingsBuilder(FxHashMap<Box<str>, Occurrences>);

/// Each occurrence of one term so far, as two numbers: the step from the last record, which is 0 within a
/// record, and the step from the last position in that record.
#[derive(Default)]
struct Occurrences {
    steps: Vec<u8>,
    last_record: u32,
    last_position: u32,
}

/// Reads one term's list, record by record.
#[derive(Default)]
pub struct PostingsReader<'a> {
    rest: &'a [u8],
    records_left: u32,
    record: u32,
}

/// A term in one record.
pub struct Posting<'a> {
    pub record: usize,
    pub count: u32,
    position_steps: &'a [u8],
}

impl PostingsBuilder {
    /// Records must come in order, and so must the positions within one.
    pub fn add(&mut self, term: &str, record: u32, position: u32) {
        // Looked up before it is inserted, so that a known term costs no allocation.
        match self.0.get_mut(term) {
            Some(occurrences) => occurrences.add(record, position),
            None => self.0.entry(term.into()).or_default().add(record, position),
        }
    }

    pub fn finish(self) -> Postings {
        let mut postings = Postings { terms: FxHashMap::default(), lists: Vec::new() };
        postings.terms.reserve(self.0.len());
        for (term, occurrences) in self.0 {
            let start = postings.lists.len() as u32;
            let records = occurrences.write_list(&mut postings.lists);
            postings.terms.insert(term.into(), TermRow { records, start });
        }
        postings
    }
}

impl Occurrences {
    fn add(&mut self, record: u32, position: u32) {
        let from = if record == self.last_record { self.last_position } else { 0 };
        write(&mut self.steps, record - self.last_record);
        write(&mut self.steps, position - from);
        (self.last_record, self.last_position) = (record, position);
    }

    /// Adds the finished list to `lists`, and returns how many records it has.
    fn write_list(&self, lists: &mut Vec<u8>) -> u32 {
        let (mut rest, mut records) = (&self.steps[..], 0);
        let mut position_steps = Vec::new();
        while let Some(record_step) = read(&mut rest) {
            let count = take_one_record(&mut rest, &mut position_steps);
            for number in [record_step, count, position_steps.len() as u32] {
                write(lists, number);
            }
            lists.append(&mut position_steps);
            records += 1;
        }
        records
    }
}

/// Moves the position steps of one record from `occurrences` to `position_steps`, and returns their number.
fn take_one_record(occurrences: &mut &[u8], position_steps: &mut Vec<u8>) -> u32 {
    let mut count = 0;
    while let Some(position_step) = read(occurrences) {
        write(position_steps, position_step);
        count += 1;
        // A record step of 0 is one zero byte, and says that the next occurrence is in this record too.
        let Some(in_same_record) = occurrences.strip_prefix(&[0]) else { break };
        *occurrences = in_same_record;
    }
    count
}

impl ArchivedPostings {
    /// The records that have `term`, in order.
    pub fn list(&self, term: &str) -> PostingsReader<'_> {
        let Some(row) = self.terms.get(term) else { return PostingsReader::default() };
        let rest = self.lists.get(row.start.to_native() as usize..).unwrap_or_default();
        PostingsReader { rest, records_left: row.records.to_native(), record: 0 }
    }
}

impl PostingsReader<'_> {
    pub fn records_left(&self) -> u32 {
        self.records_left
    }
}

impl<'a> Iterator for PostingsReader<'a> {
    type Item = Posting<'a>;

    #[inline]
    fn next(&mut self) -> Option<Posting<'a>> {
        self.records_left = self.records_left.checked_sub(1)?;
        self.record += read(&mut self.rest)?;
        let count = read(&mut self.rest)?;
        let length = read(&mut self.rest)?;
        let position_steps = self.rest.split_off(..length as usize)?;
        Some(Posting { record: self.record as usize, count, position_steps })
    }
}

impl Posting<'_> {
    /// In order.
    pub fn positions(&self) -> impl Iterator<Item = u32> {
        let (mut rest, mut position) = (self.position_steps, 0);
        std::iter::from_fn(move || {
            position += read(&mut rest)?;
            Some(position)
        })
    }
}

fn write(bytes: &mut Vec<u8>, number: u32) {
    bytes.extend_from_slice(encode::u32(number, &mut encode::u32_buffer()));
}

/// Takes one number from the start of `bytes`.
#[inline]
fn read(bytes: &mut &[u8]) -> Option<u32> {
    // Nearly every number is one byte, and ranked search reads little else.
    if let [small @ 0..=127, rest @ ..] = *bytes {
        *bytes = rest;
        return Some(u32::from(*small));
    }
    let (number, rest) = decode::u32(bytes).ok()?;
    *bytes = rest;
    Some(number)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;
    use rkyv::rancor::Failure;

    use super::*;

    #[test]
    fn every_occurrence_is_read_back() {
        let occurrence =
            (prop_oneof![0_u32..3, 200_u32..40_000], prop_oneof![0_u32..3, any::<u32>()], "[a-c]");
        proptest!(crate::seeded(200), |(mut all in prop::collection::vec(occurrence, 0..80))| {
            all.sort();
            let mut builder = PostingsBuilder::default();
            let mut expected = BTreeMap::<_, Vec<_>>::new();
            for (record, position, term) in &all {
                builder.add(term, *record, *position);
                expected.entry((term.as_str(), *record as usize)).or_default().push(*position);
            }
            let bytes = rkyv::to_bytes::<Failure>(&builder.finish()).unwrap();
            let postings = rkyv::access::<ArchivedPostings, Failure>(&bytes).unwrap();
            let mut found = BTreeMap::new();
            for term in ["a", "b", "c", "absent"] {
                for posting in postings.list(term) {
                    prop_assert_eq!(posting.count as usize, posting.positions().collect::<Vec<_>>().len());
                    prop_assert!(found.insert((term, posting.record), posting.positions().collect::<Vec<_>>()).is_none());
                }
            }
            prop_assert_eq!(found, expected);
        });
    }
}
