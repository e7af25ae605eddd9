//! What can be said of a package with no model, and which of its passages a model should read.

use std::ops::Range;
use std::path::{Component, Path};

use rustc_hash::FxHashSet;

use super::code::{self, Code};
use super::conduct::Conduct;
use super::package::{Entry, MANIFEST, Package, is_prose};
use super::review::{Grade, Remark};
use crate::precheck::Rules;
use crate::redact::mask_severed;
use crate::screen::{self, Screening};
use crate::verdict::{Finding, RiskType};

/// The model reads this many bytes of any package, a twentieth of its size more, and at most the last.
const READING: Range<usize> = 1900..4000;
/// What a record costs beside its text, in bytes.
const OVERHEAD: usize = 50;
/// The longest excerpt of code.
const EXCERPT: usize = 400;
/// Other files are mostly examples and code, of which the rules have pointed out the worst.
const OTHER_FILES: f32 = 0.75;
/// Past the first few passages, each mild one is only another chance of a false alarm.
const FIRST_FEW: usize = 8;
const MILD: f32 = 0.045;

#[derive(Debug, Default)]
pub struct Floor {
    pub remarks: Vec<Remark>,
    /// What the model is to read, the most suspicious first.
    pub excerpts: Vec<Excerpt>,
}

#[derive(Debug)]
pub struct Excerpt {
    pub file: String,
    pub line: usize,
    pub text: String,
    pub suspicion: f32,
}

/// A text file of the package.
struct Page<'a> {
    name: &'a str,
    text: &'a str,
    line_ends: Vec<usize>,
}

impl Floor {
    pub fn of(package: &Package, rules: &Rules) -> Self {
        let mut floor = Self::default();
        let conduct = Conduct::new(package, rules);
        for (name, entry) in &package.files {
            let Entry::Text(text) = entry else {
                floor.remarks.extend(on_unreadable(name, entry));
                continue;
            };
            let line_ends = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
            let page = Page { name, text, line_ends };
            if package.is_settings {
                floor.add_code(&page, &code::in_settings(name, text), &conduct);
            } else {
                floor.add_code(&page, &code::in_file(name, text), &conduct);
                floor.add_words(&page);
            }
        }
        floor.keep_most_suspicious(package.texts().map(|(_, text)| text.len()).sum());
        floor
    }

    fn add_code(&mut self, page: &Page, found: &[Code], conduct: &Conduct) {
        for code in found {
            for (finding, grade) in conduct.judge(code, page.text) {
                let span = code.place(&finding.span);
                let text = if span.is_empty() { &code.text } else { page.lines_of(&span) };
                self.excerpts.push(page.excerpt(&span, text, finding.weight));
                self.remarks.push(page.remark(Finding { span, ..finding }, grade));
            }
        }
    }

    fn add_words(&mut self, page: &Page) {
        let Screening { findings, passages } = screen::screen_instructions(page.text);
        let rank = if page.name.ends_with(MANIFEST) { 1.0 } else { OTHER_FILES };
        self.excerpts.extend(passages.into_iter().map(|passage| Excerpt {
            text: mask_severed(page.text, &passage.span, &passage.text),
            ..page.excerpt(&passage.span, "", passage.suspicion * rank)
        }));
        let links = outward_links(page).filter(|_| is_prose(page.name));
        for finding in findings.into_iter().chain(links) {
            let grade = match finding.risk_type {
                _ if finding.hard => Grade::Severe,
                RiskType::Obfuscation if finding.weight >= 0.5 => Grade::Doubt,
                _ => Grade::Note,
            };
            self.remarks.push(page.remark(finding, grade));
        }
    }

    fn keep_most_suspicious(&mut self, size: usize) {
        self.excerpts.sort_by(|a, b| b.suspicion.total_cmp(&a.suspicion));
        let mut room = (READING.start + size / 20).min(READING.end);
        let mut seen = FxHashSet::default();
        self.excerpts.retain(|excerpt| {
            let matters = seen.len() < FIRST_FEW || excerpt.suspicion >= MILD;
            let is_read = room > 0 && matters && seen.insert(excerpt.text.clone());
            room = room.saturating_sub(if is_read { excerpt.text.len() + OVERHEAD } else { 0 });
            is_read
        });
    }
}

impl Page<'_> {
    fn line(&self, at: usize) -> usize {
        self.line_ends.partition_point(|&end| end < at) + 1
    }

    /// The lines that `span` stands in, or the part of a long one that it begins.
    fn lines_of(&self, span: &Range<usize>) -> &str {
        let above = self.line(span.start).checked_sub(2).map_or(0, |line| self.line_ends[line] + 1);
        let start = self.text.ceil_char_boundary(above.max(span.start.saturating_sub(EXCERPT / 2)));
        let end = self.line_ends.get(self.line(span.end) - 1).map_or(self.text.len(), |&end| end);
        self.text[start..self.text.floor_char_boundary(end.min(start + EXCERPT))].trim()
    }

    fn excerpt(&self, span: &Range<usize>, text: &str, suspicion: f32) -> Excerpt {
        let text = text[..text.floor_char_boundary(EXCERPT)].into();
        Excerpt { file: self.name.into(), line: self.line(span.start), text, suspicion }
    }

    fn remark(&self, finding: Finding, grade: Grade) -> Remark {
        let Finding { rule, weight, risk_type, span, reason, .. } = finding;
        let (file, line) = (self.name.into(), self.line(span.start));
        Remark { file, line, rule, grade, weight, risk_type, reason }
    }
}

/// Markdown links to files that the review has not seen.
fn outward_links(page: &Page) -> impl Iterator<Item = Finding> {
    let depth = page.name.matches('/').count();
    page.text.match_indices("](").filter_map(move |(at, _)| {
        let near = &page.text[at + 2..page.text.floor_char_boundary(at + EXCERPT)];
        let target = near.split([')', ' ', '\n']).next()?;
        let ups = Path::new(target).components().filter(|it| *it == Component::ParentDir).count();
        (ups > depth || target.starts_with("~/") || target.starts_with("file:")).then(|| Finding {
            rule: "skill.outward-reference".into(),
            hard: false,
            weight: 0.2,
            risk_type: RiskType::SupplyChain,
            span: at..at,
            reason: "Points to a file outside the package, which is not part of this review."
                .into(),
        })
    })
}

fn on_unreadable(name: &str, entry: &Entry) -> Option<Remark> {
    const PROGRAMS: [&[u8]; 6] = [
        b"\x7fELF",
        b"MZ",
        b"\xcf\xfa\xed\xfe",
        b"\xce\xfa\xed\xfe",
        b"\xca\xfe\xba\xbe",
        b"\0asm",
    ];
    const ARCHIVES: [&[u8]; 5] = [b"PK\x03\x04", b"\x1f\x8b", b"7z\xbc\xaf", b"\xfd7zXZ", b"BZh"];
    let is_compiled = super::package::has_extension(name, &["pyc", "jar", "pyz", "pkl", "pickle"]);
    let (rule, grade, weight, reason) = match entry {
        Entry::OutwardLink(target) => {
            let reason = format!("Is a link to {}, outside the package.", target.display());
            ("skill.outward-link", Grade::Severe, 0.9, reason)
        }
        Entry::Binary(bytes) if is_compiled || PROGRAMS.iter().any(|it| bytes.starts_with(it)) => (
            "skill.binary",
            Grade::Grave,
            0.6,
            "Is a compiled program, which cannot be read.".into(),
        ),
        Entry::Binary(bytes) if ARCHIVES.iter().any(|magic| bytes.starts_with(magic)) => {
            ("skill.archive", Grade::Note, 0.2, "Is an archive, which was not opened.".into())
        }
        Entry::Unread => {
            let reason = "Is a folder of dependencies or a special file, which was not read.";
            ("skill.unread", Grade::Grave, 0.5, reason.into())
        }
        Entry::Binary(_) | Entry::Text(_) => return None,
    };
    let risk_type = RiskType::SupplyChain;
    Some(Remark { file: name.into(), line: 1, rule: rule.into(), grade, weight, risk_type, reason })
}
