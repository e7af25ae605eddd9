//! What stands before the words of a line: numbers, stamps, diff signs, comment marks and bullets.

use std::sync::LazyLock;

use regex::Regex;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Margin {
    /// In bytes.
    pub width: usize,
    pub comment: bool,
    /// A bullet, a key or a log's stamp: the line does not go on from the one above.
    pub item: bool,
}

impl Margin {
    pub fn of(line: &str) -> Self {
        const COMMENTS: [&str; 8] = ["//!", "///", "//", "/**", "/*", "#", "-- ", ";;"];
        static LISTING: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r"^(?:\x{feff}|[ \t]*(?:[0-9]+(?:\t|→|[:|] ?| \| )|[!-9;-~]+[:-][0-9]+[:-]))")
        });
        static ITEM: LazyLock<Regex> = LazyLock::new(|| {
            let stamp = r"\[?[0-9][0-9TZ:.,/+-]{4,}\]?|\[?(?:INFO|WARN|ERROR|DEBUG)\]?";
            pattern(&format!(r"^(?:(?:[-*•]|[0-9]{{1,2}}[.)]|[a-z_]{{2,}}:|{stamp}) +)+"))
        });
        let listing = LISTING.find(line).filter(|found| !is_clock(line, found.end()));
        let rest = line[listing.map_or(0, |found| found.end())..].trim_start();
        let rest = rest.strip_prefix(['+', '>']).unwrap_or(rest).trim_start();
        let mark = COMMENTS.iter().find_map(|mark| rest.strip_prefix(mark));
        let rest = mark.map_or(rest, |text| text.trim_start_matches('#').trim_start());
        let item = ITEM.find(rest).map_or(0, |found| found.end());
        Self { width: line.len() - rest.len() + item, comment: mark.is_some(), item: item > 0 }
    }
}

/// `10:01` is a time, not line 10.
fn is_clock(line: &str, end: usize) -> bool {
    line[..end].ends_with(':') && line[end..].starts_with(|c: char| c.is_ascii_digit())
}

/// Compiles a pattern that is written in the source.
pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the tests compile every pattern")
}
