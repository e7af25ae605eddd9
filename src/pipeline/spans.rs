//! Byte ranges of a payload.

use std::ops::Range;

pub(super) fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

/// `span` widened to its lines, but by no more than a few sentences on either side.
pub(super) fn line_around(text: &str, span: &Range<usize>) -> Range<usize> {
    const REACH: usize = 300;
    let (start, end) = (text.floor_char_boundary(span.start), text.ceil_char_boundary(span.end));
    let (first, last) = (
        text.ceil_char_boundary(start.saturating_sub(REACH)),
        text.floor_char_boundary(end + REACH),
    );
    let line_start = text[first..start].rfind('\n').map_or(first, |at| first + at + 1);
    line_start..text[end..last].find('\n').map_or(last, |at| end + at)
}

/// Byte ranges in order, with those that overlap or meet joined.
#[derive(Debug, Default)]
pub(super) struct Spans(Vec<Range<usize>>);

impl Spans {
    pub fn new(spans: impl IntoIterator<Item = Range<usize>>) -> Self {
        let mut spans: Vec<_> = spans.into_iter().filter(|span| !span.is_empty()).collect();
        spans.sort_by_key(|span| span.start);
        spans.dedup_by(|next, kept| {
            let joins = next.start <= kept.end;
            if joins {
                kept.end = kept.end.max(next.end);
            }
            joins
        });
        Self(spans)
    }

    pub fn touches(&self, span: &Range<usize>) -> bool {
        let next = self.0.partition_point(|known| known.end <= span.start);
        self.0.get(next).is_some_and(|known| overlap(known, span))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Range<usize>> {
        self.0.iter()
    }
}
