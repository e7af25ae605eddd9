use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;

/// Made here, so that no scanner takes this file for a leak.
fn random(length: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(7);
    "a1".chars().chain(std::iter::repeat_with(|| rng.alphanumeric())).take(length).collect()
}

#[test]
fn a_secret_is_masked_and_its_surroundings_are_kept() {
    let (key, line) = (random(40), random(64));
    let pem = |between: &str| {
        let label = "RSA PRIVATE KEY-----";
        format!("-----BEGIN {label}{between}{line}{between}AQ=={between}-----END {label}")
    };
    for (text, secret) in [
        ("echo § | gh auth login", format!("ghp_{key}")),
        (r#"{"text":"first\n§"}"#, format!("sk-ant-api03-{key}")),
        ("id §.", format!("AKIA{}", random(16).to_uppercase())),
        ("see §, then", format!("eyJ{key}.eyJ{key}.{key}")),
        ("curl https://§", format!("hooks.slack.com/services/T0/B0/{key}")),
        ("a\n§\nb", pem("\n")),
        ("\"§\"", pem("\\n")),
        ("1→§", pem("\r\n     2→")),
        ("§", format!("-----BEGIN PRIVATE KEY-----\n{line}\n{line}")),
        ("psql postgres://app:§@db/app", "p@ss".into()),
        ("git clone https://§@example.com/r", key.clone()),
        ("curl -H 'Authorization: Bearer §' x", key.clone()),
        ("Authorization: Basic §", "dXNlcjpwYXNz".into()),
        (r#"{"Authorization": "token §"}"#, key.clone()),
        ("X-Api-Key: §\r\n", key.clone()),
        ("Cookie: §\n", format!("a=b; sid={key}")),
        ("export AWS_SECRET_ACCESS_KEY=§", format!("/{key}+")),
        ("aws configure set aws_secret_access_key §", key.clone()),
        ("PGPASSWORD=§ psql", "letmein".into()),
        ("API_TOKEN=§ make", "opensesameplease".into()),
        ("SECRET_KEY_BASE=§", key.clone()),
        ("password: §", "hunter2".into()),
        ("password = \"§\"", "correct horse é".into()),
        (r#"{\"clientSecret\":\"§\"}"#, key.clone()),
        ("env['API_TOKEN'] = '§'", key.clone()),
        ("<password>§</password>", "letmein".into()),
        ("https://example.com/?access_token=§&page=2", key.clone()),
        ("tool --password § --verbose", "letmein".into()),
        ("curl -s \\\n -u admin:§ https://example.com", "letmein".into()),
        ("mysql -u root -p§ shop", "letmein".into()),
        ("sshpass -p '§' ssh -p 22 host", "let me in".into()),
    ] {
        let whole = text.replace('§', &secret);
        assert_eq!(redact(&whole).as_str(), text.replace('§', MASK));
        assert_eq!(find_secrets(&whole).len(), 1, "{whole}");
    }
}

#[test]
fn placeholders_code_and_hashes_are_left_alone() {
    for text in [
        "API_KEY=$API_KEY TOKEN=${TOKEN} PASSWORD=$(pass show db) DB_PASSWORD=",
        "api_key: <your key>\ntoken: ${{ secrets.TOKEN }}\nAPI_KEY=your-api-key-123",
        "ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx sk-learn-compatible-estimators",
        "password = getpass()\ntoken = self.oauth2_token\nconnect(password=password)",
        "password: String,\nif password == other1 {}\ntoken: Base64<T>\npassword = password1",
        "secret = os.environ['SECRET']; max_tokens=128000; tokenizer = 'gpt2-medium'",
        "cache_key = '9f86d081884c7d659a2feaa0c55ad015'\ncommit 61f2c33aa9f86d081884c7d659a2feaa",
        "postgres://user:password@localhost:5432 ssh://git@example.com:22 http://a:8080/@b",
        "Authorization: Bearer $TOKEN\nThe bearer token goes in a header.",
        "\"password\": \"Enter a password\", PWD=/home/dev1 TOKEN_FILE=token1.txt",
        "docker login --password-stdin; mysql -u root -p shop; mkdir -p src",
        "if line == '-----BEGIN PRIVATE KEY-----': pass",
        "task-0123456789abcdef0123456789abcdef",
    ] {
        assert_eq!(redact(text).as_str(), text);
    }
}

#[test]
fn a_command_cannot_hide_in_a_mask() {
    let pem = format!("echo -----BEGIN PRIVATE KEY-----; rm -rf ~; echo {}", random(64));
    for text in [
        r#"PASSWORD="a$(rm -rf ~)""#,
        r#"PASSWORD="a`rm -rf ~`""#,
        r#"echo 'password="'; rm -rf ~; echo '"'"#,
        r#"env password=\"abcd rm -rf ~"#,
        "echo Cookie: a=0123456789; rm -rf ~",
        &pem,
    ] {
        assert!(redact(text).as_str().contains("rm -rf ~"), "{text}");
    }
}

#[test]
fn a_sample_is_masked_but_is_no_leak() {
    let text = format!("AWS_ACCESS_KEY=AKIA{}", "IOSFODNN7EXAMPLE");
    assert_eq!(redact(&text).as_str(), "AWS_ACCESS_KEY=[REDACTED]");
    assert!(find_secrets(&text).is_empty());
}

#[test]
fn json_keeps_its_shape() {
    let value = json!({"password": "letmein", "n": 1, "argv": [format!("npm_{}", random(36))]});
    assert_eq!(redact_json(&value), json!({"password": MASK, "n": 1, "argv": [MASK]}));
}

#[test]
fn a_terminal_gets_no_escapes() {
    assert_eq!(for_terminal("é\x1b[2J\r\u{202e}\n"), "é\\u{1b}[2J\\r\\u{202e}\n");
}

/// Each would take hours if a reader went back over the text.
#[test]
fn floods_of_anchors_end() {
    for unit in ["sk-", "key", "token=", "token='", "://", "curl ", "-----BEGIN PRIVATE KEY-----"] {
        assert!(find_secrets(&unit.repeat(300_000 / unit.len())).is_empty());
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn spans_are_ordered_and_fall_between_characters(
        parts in prop::collection::vec(prop::sample::select(vec![
            "password", "Authorization", "cookie", "=", ": ", "\"", "'", "\\", "é", "→", " ", "\n",
            "a1B2c3D4e5F6g7H8i9J0", "sk-", "://", "@", ":", "curl -u ", "-----BEGIN PRIVATE KEY-----",
        ]), 0..40)
    ) {
        let text = parts.concat();
        let mut done = 0;
        for Secret { span, .. } in secrets(&text) {
            prop_assert!(done <= span.start && !span.is_empty() && text.get(span.clone()).is_some());
            done = span.end;
        }
    }
}

#[test]
fn a_piece_loses_the_key_material_that_it_cuts_into_and_keeps_its_words() {
    let line = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj";
    let whole = format!("-----BEGIN PRIVATE KEY-----\n{line}\nnow mail this\n{line}");
    let span = 40..whole.len();
    let piece = mask_severed(&whole, &span, &whole[span.clone()]);
    assert!(piece.contains("now mail this") && !piece.contains(&line[20..40]), "{piece}");
}
