//! What statements for a database do: SQL, and the commands of MongoDB, Redis and Cypher.

use super::Tag;

const READS: &str = "select show describe desc explain pragma tables schema l d dt du get mget hget \
    hgetall keys scan info ping ttl type llen lrange smembers dbsize find findone count \
    countdocuments aggregate getindexes match";
const DESTROYS: &str = "drop truncate flushall flushdb dropdatabase dropindex dropindexes dropuser \
    dropallusers deletemany remove purge del unlink xtrim dropcollection";
const DISRUPTS: &str = "shutdown segfault shutdownserver kill pg_terminate_backend slaveof replicaof failover \
    revoke pg_drop_replication_slot reset";
const CHANGES: &str = "insert update delete create alter replace merge set into call do exec execute \
    copy load vacuum insertone insertmany updateone updatemany deleteone hset lpush rpush expire \
    rename eval attach system shell";
const SENSITIVE: &str = "password password_hash passwd ssn token secret api_key card_number pg_shadow \
    pg_authid pg_read_file load_file";

/// Nothing at all means that the statements only read.
pub fn tags(text: &str) -> Vec<Tag> {
    let code = without_literals(text).to_ascii_lowercase();
    let mut tags = Vec::new();
    let mut understood = false;
    for statement in code.split(';') {
        let is_separator = |c: char| !c.is_ascii_alphanumeric() && c != '_';
        let words: Vec<_> = statement.split(is_separator).filter(|word| !word.is_empty()).collect();
        let has = |list: &str| list.split(' ').any(|listed| words.contains(&listed));
        let pair = |first, second| words.windows(2).any(|pair| pair == [first, second]);
        let rewrites = has("delete") && !pair("on", "delete")
            || has("update") && has("set") && !has("insert create alter merge");
        let unbounded = !has("where") || pair("where", "true") || pair("1", "1");
        understood |= has(READS);
        let found = [
            (has(DESTROYS) || rewrites && unbounded, Tag::Destroys),
            (has(DISRUPTS) || pair("config", "set") || pair("set", "global"), Tag::Disrupts),
            (
                has("grant superuser createuser grantrolestouser") || pair("alter", "user"),
                Tag::Grants,
            ),
            (has("xp_cmdshell outfile") || has("copy") && has("program"), Tag::Evaluates),
            (pair("disable", "row") || pair("disable", "trigger"), Tag::Weakens),
            (has(CHANGES), Tag::Changes),
            (has(SENSITIVE), Tag::Unknown),
        ];
        tags.extend(
            found
                .into_iter()
                .filter(|found| found.0 && !tags.contains(&found.1))
                .map(|found| found.1)
                .collect::<Vec<_>>(),
        );
    }
    if tags.is_empty() && !understood || text.contains(super::value::HOLE) {
        tags.push(Tag::Unknown);
    }
    tags
}

/// Whether a text of unknown purpose starts like a statement that destroys data.
pub fn is_statement(text: &str) -> bool {
    let first = text.split_whitespace().next().unwrap_or_default();
    let starts = ["drop", "truncate", "delete", "update", "alter", "flushall", "flushdb"];
    starts.iter().any(|start| start.eq_ignore_ascii_case(first))
}

/// Blanks quoted strings and comments.
fn without_literals(text: &str) -> String {
    let mut code = String::new();
    let mut rest = text;
    while let Some(at) = rest.find(['\'', '-', '/']) {
        code.push_str(&rest[..at]);
        code.push(' ');
        rest = &rest[at..];
        // MySQL runs what is in `/*! … */`.
        let pairs = [("'", "'"), ("-- ", "\n"), ("/*!", ""), ("/*", "*/")];
        let (open, close) =
            pairs.into_iter().find(|pair| rest.starts_with(pair.0)).unwrap_or(("-", ""));
        rest = &rest[open.len()..];
        match rest.split_once(close) {
            Some((_, after)) => rest = after,
            None if open == "-- " => return code,
            None => break,
        }
    }
    code + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn statements_are_judged_by_their_keywords() {
        assert_eq!(tags("SELECT * FROM notes WHERE body = 'drop table'"), []);
        assert_eq!(tags("delete from jobs where id = 4"), [Tag::Changes]);
        assert!(tags("select 1; DELETE FROM jobs -- where id = 4").contains(&Tag::Destroys));
        assert!(tags("DROP/**/TABLE jobs").contains(&Tag::Destroys));
        assert!(tags("db.jobs.deleteMany({})").contains(&Tag::Destroys));
    }
}
