//! Encodes and decodes posting lists: for each term, the records that have it and its positions in them.
//!
//! A posting list is a sequence of varints. For each record it holds the delta from the previous record, the term's
//! count, the byte length of the positions, and the delta-encoded positions.

use rustc_hash::FxHashMap;
use unsigned_varint::{decode, encode};

/// The posting lists of one segment.
#[derive(rkyv::Archive, rkyv::Serialize)]
pub struct Postings {
    terms: FxHashMap<String, TermRow>,
    lists: Vec<u8>,
}

#[derive(rkyv::Archive, rkyv::Serialize)]
struct TermRow {
    /// How many records have the term.
    records: u32,
    /// The offset of the term's posting list in `lists`.
    start: u32,
}

/// Collects the occurrences of terms, record by record and position by position.
#[derive(Default)]
pub struct PostingsBuilder {
    ids: FxHashMap<String, ListId>,
    lists: Vec<Occurrences>,
}

/// Stands for one term in a [`PostingsBuilder`], so that adding an occurrence needs no lookup.
#[derive(Clone, Copy)]
pub struct ListId(u32);

/// The occurrences of one term so far. Each is two varints: the delta from the previous record, which is 0 within a
/// record, and the delta from the previous position in that record.
#[derive(Default)]
struct Occurrences {
    deltas: Vec<u8>,
    last_record: u32,
    last_position: u32,
}

/// An iterator over one term's posting list.
#[derive(Default)]
pub struct PostingsReader<'a> {
    rest: &'a [u8],
    records_left: u32,
    record: u32,
}

/// The occurrences of one term in one record.
pub struct Posting<'a> {
    pub record: usize,
    pub count: u32,
    position_deltas: &'a [u8],
}

impl PostingsBuilder {
    /// The id of the list of `term`, which is created if it is new.
    pub fn list_of(&mut self, term: String) -> ListId {
        *self.ids.entry(term).or_insert_with(|| {
            self.lists.push(Occurrences::default());
            ListId(self.lists.len() as u32 - 1)
        })
    }

    /// Adds one occurrence to `list`. Records must be added in order, and so must the positions within a record.
    pub fn add(&mut self, list: ListId, record: u32, position: u32) {
        self.lists[list.0 as usize].add(record, position);
    }

    /// Encodes every term's occurrences as a posting list.
    pub fn finish(self) -> Postings {
        let mut postings = Postings { terms: FxHashMap::default(), lists: Vec::new() };
        postings.terms.reserve(self.ids.len());
        for (term, list) in self.ids {
            let start = postings.lists.len() as u32;
            let records = self.lists[list.0 as usize].write_list(&mut postings.lists);
            postings.terms.insert(term, TermRow { records, start });
        }
        postings
    }
}

impl Occurrences {
    /// Appends one occurrence, delta-encoded against the previous one.
    fn add(&mut self, record: u32, position: u32) {
        let previous_position = if record == self.last_record { self.last_position } else { 0 };
        write_varint(&mut self.deltas, record - self.last_record);
        write_varint(&mut self.deltas, position - previous_position);
        self.last_record = record;
        self.last_position = position;
    }

    /// Appends the term's posting list to `lists`, and returns how many records it has.
    fn write_list(&self, lists: &mut Vec<u8>) -> u32 {
        let mut rest = &self.deltas[..];
        let mut records = 0;
        let mut position_deltas = Vec::new();
        while let Some(record_delta) = read_varint(&mut rest) {
            let count = take_one_record(&mut rest, &mut position_deltas);
            for number in [record_delta, count, position_deltas.len() as u32] {
                write_varint(lists, number);
            }
            lists.append(&mut position_deltas);
            records += 1;
        }
        records
    }
}

/// Moves the position deltas of one record from `occurrences` to `position_deltas`, and returns their count. The caller
/// has already read the record's own delta.
fn take_one_record(occurrences: &mut &[u8], position_deltas: &mut Vec<u8>) -> u32 {
    let mut count = 0;
    while let Some(position_delta) = read_varint(occurrences) {
        write_varint(position_deltas, position_delta);
        count += 1;
        // A record delta of 0 is one zero byte, and means that the next occurrence is in this record too.
        let Some(in_same_record) = occurrences.strip_prefix(&[0]) else { break };
        *occurrences = in_same_record;
    }
    count
}

impl ArchivedPostings {
    /// The postings of `term`, in record order. Empty if no record has the term.
    pub fn list(&self, term: &str) -> PostingsReader<'_> {
        let Some(row) = self.terms.get(term) else { return PostingsReader::default() };
        let rest = self.lists.get(row.start.to_native() as usize..).unwrap_or_default();
        PostingsReader { rest, records_left: row.records.to_native(), record: 0 }
    }
}

impl PostingsReader<'_> {
    /// How many postings are still unread. For a new reader this is the term's document frequency.
    pub fn records_left(&self) -> u32 {
        self.records_left
    }
}

impl<'a> Iterator for PostingsReader<'a> {
    type Item = Posting<'a>;

    // A ranked search calls this for tens of thousands of postings.
    #[inline(always)]
    fn next(&mut self) -> Option<Posting<'a>> {
        self.records_left = self.records_left.checked_sub(1)?;
        let [record_delta, count, length] = read_posting_header(&mut self.rest)?;
        self.record += record_delta;
        let position_deltas = self.rest.split_off(..length as usize)?;
        Some(Posting { record: self.record as usize, count, position_deltas })
    }
}

impl Posting<'_> {
    /// The term's positions in the record, in ascending order.
    pub fn positions(&self) -> impl Iterator<Item = u32> {
        let mut rest = self.position_deltas;
        let mut position = 0;
        std::iter::from_fn(move || {
            position += read_varint(&mut rest)?;
            Some(position)
        })
    }
}

#[inline]
fn write_varint(bytes: &mut Vec<u8>, number: u32) {
    // A varint is a byte or two, which are pushed faster than a slice is copied.
    for byte in encode::u32(number, &mut encode::u32_buffer()) {
        bytes.push(*byte);
    }
}

/// Decodes the three varints that begin a posting, and advances `bytes` past them.
#[inline(always)]
fn read_posting_header(bytes: &mut &[u8]) -> Option<[u32; 3]> {
    // In the long lists, nearly every header is three single bytes, which one test recognizes.
    if let [first, second, third, rest @ ..] = *bytes
        && (first | second | third) < 0x80
    {
        *bytes = rest;
        return Some([*first, *second, *third].map(u32::from));
    }
    Some([read_varint(bytes)?, read_varint(bytes)?, read_varint(bytes)?])
}

/// Decodes one varint from the start of `bytes`, and advances `bytes` past it.
#[inline]
fn read_varint(bytes: &mut &[u8]) -> Option<u32> {
    // Nearly every number is one byte.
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
                let list = builder.list_of(term.clone());
                builder.add(list, *record, *position);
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
