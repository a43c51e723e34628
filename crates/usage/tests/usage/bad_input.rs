use std::fs;

use crate::*;

#[test]
fn odd_lines_change_no_total() {
    let quoted = reply("quoted", 9000);
    let nested = quoted.trim();
    let cases: [(&str, Vec<u8>, u64); 16] = [
        ("blank", b"\n  \r\n".into(), 0),
        (
            "unknown record",
            br#"{"type":"later","message":"hello","usage":{"output_tokens":9000}}"#.into(),
            0,
        ),
        ("no type", quoted.replace(r#""type":"assistant","#, "").into(), 0),
        (
            "quoted as text",
            json!({"type": "user", "message": {"content": quoted}}).to_string().into(),
            0,
        ),
        ("nested in a result", format!(r#"{{"toolUseResult":{nested},"type":"user"}}"#).into(), 0),
        (
            "nested in an array",
            format!(r#"{{"type":"assistant","message":{{"content":[{nested}]}}}}"#).into(),
            0,
        ),
        (
            "deeply nested",
            format!(r#"{{"usage":{}{}}}"#, "[".repeat(50_000), "]".repeat(50_000)).into(),
            0,
        ),
        ("not JSON", b"hello".into(), 1),
        ("not UTF-8", b"\xff\xfe\x00\x80".into(), 1),
        ("zeros left by a crash", vec![0; 300_000], 1),
        ("cut short", quoted[..quoted.len() - 20].into(), 1),
        ("cut at a brace", quoted[..=quoted.find("}}").unwrap()].into(), 1),
        ("negative", quoted.replace("9000", "-9000").into(), 1),
        ("absurd", quoted.replace("9000", "18446744073709551615").into(), 1),
        ("no id", reply("", 9000).into(), 1),
        ("no time", reply_at("quoted", "yesterday", 9000).into(), 1),
    ];
    for (name, line, skipped) in cases {
        let scratch = Scratch::new();
        scratch.append(
            "a.jsonl",
            [reply("m1", 20).as_bytes(), &line, b"\n", reply("m2", 5).as_bytes()].concat(),
        );
        assert_eq!(scratch.counts(), (25, skipped), "{name}");
    }
}

#[test]
fn odd_records_still_count() {
    let plain = reply("m2", 5);
    let (before, after) = plain.split_once("Done.").unwrap();
    let call =
        format!(r#"{{"type":"tool_use","input":{}}},{{"type":"text""#, reply("m1", 20).trim());
    let cases: [(&str, Vec<u8>); 6] = [
        ("invalid UTF-8 in the text", [before.as_bytes(), b"\xff\xc3", after.as_bytes()].concat()),
        ("half a surrogate pair", plain.replace("Done.", r"\ud83d").into()),
        ("CRLF", plain.replace('\n', "\r\n").into()),
        ("spaces", plain.replace("\":", "\": ").into()),
        (
            "nulls",
            plain
                .replace(r#""input_tokens":100"#, r#""input_tokens":null,"cache_creation":null"#)
                .into(),
        ),
        (
            "a tool's input that quotes the record before",
            plain.replace(r#"{"type":"text""#, &call).into(),
        ),
    ];
    for (name, line) in cases {
        let scratch = Scratch::new();
        scratch.append("a.jsonl", [reply("m1", 20).as_bytes(), &line].concat());
        assert_eq!(scratch.counts(), (25, 0), "{name}");
    }
}

#[test]
fn a_half_written_line_waits_for_its_end() {
    let scratch = Scratch::new();
    let line = reply("m1", 20);
    scratch.append("a.jsonl", &line[..line.len() - 30]);
    assert_eq!(scratch.counts(), (0, 0));
    scratch.append("a.jsonl", line[line.len() - 30..].trim_end());
    assert_eq!(scratch.counts(), (20, 0));
    scratch.append("a.jsonl", "\n");
    assert_eq!(scratch.counts(), (20, 0));
}

#[test]
fn a_50_mb_line_is_counted_like_any_other() {
    let scratch = Scratch::new();
    let long = reply("m2", 5).replace("Done.", &"x".repeat(50_000_000));
    scratch.append("a.jsonl", reply("m1", 20) + &long + &reply("m3", 1));
    assert_eq!((scratch.counts(), scratch.plan().bytes()), ((26, 0), 0));
}

#[test]
fn a_long_line_is_counted_wherever_a_read_divides_its_usage() {
    let scratch = Scratch::new();
    let usage_at = reply("m100", 1).replace("Done.", "").find(r#""usage""#).unwrap();
    for shift in 0..9 {
        // Reads are of 128 KiB.
        let text = "x".repeat(3 * 128 * 1024 - usage_at - shift);
        let line = reply(&format!("m10{shift}"), 1).replace("Done.", &text);
        scratch.append(&format!("{shift}.jsonl"), line.clone() + &line.replace("usage", "other"));
    }
    assert_eq!(scratch.counts(), (9, 0));
}

#[test]
fn only_a_records_own_type_makes_it_the_users() {
    let scratch = Scratch::new();
    for (id, first) in
        [("m1", r#"{"from":{"type":"user"},"#), ("m2", r#"{"a":"\"type\":\"user\"","#)]
    {
        scratch.append("a.jsonl", reply(id, 1).replacen('{', first, 1));
    }
    assert_eq!(scratch.counts(), (2, 0));
}

#[test]
fn truncated_and_replaced_files_lose_nothing_and_repeat_nothing() {
    let scratch = Scratch::new();
    let path = scratch.projects.join("a.jsonl");
    scratch.append("a.jsonl", reply("m1", 1) + "damage\n" + &reply("m2", 2));
    assert_eq!(scratch.counts(), (3, 1));
    assert!(scratch.report().damaged_files.keys().eq([path.to_str().unwrap()]));

    fs::write(&path, reply("m1", 1)).unwrap();
    assert_eq!(scratch.counts(), (3, 0), "truncated");
    fs::write(&path, reply("m3", 4) + &reply("m2", 2)).unwrap();
    assert_eq!(scratch.counts(), (7, 0), "rewritten longer");
    scratch.append("new", reply("m4", 8) + &reply("m2", 2));
    fs::rename(scratch.projects.join("new"), &path).unwrap();
    let file = fs::File::options().write(true).open(&path).unwrap();
    file.set_modified(std::time::SystemTime::UNIX_EPOCH).unwrap();
    assert_eq!(scratch.counts(), (15, 0), "replaced by one of the same size");
    fs::write(&path, "").unwrap();
    assert_eq!((scratch.counts(), scratch.plan().bytes()), ((15, 0), 0), "emptied");
}

#[test]
fn a_file_that_goes_between_listing_and_reading_is_passed_over() {
    let scratch = Scratch::new();
    scratch.append("a.jsonl", reply("m1", 1));
    scratch.append("b.jsonl", reply("m2", 2));
    let scan = scratch.plan();
    fs::remove_file(scratch.projects.join("a.jsonl")).unwrap();
    assert!(scan.run(&mut scratch.store(), |_| ()).unwrap().is_empty());
    assert_eq!(scratch.counts(), (2, 0));
}

#[cfg(unix)]
#[test]
fn only_regular_transcripts_are_read() {
    let scratch = Scratch::new();
    scratch.append("folder.jsonl/a.jsonl", reply("m1", 1));
    scratch.append("tool-results/output.txt", reply("m2", 9000));
    for (target, link) in
        [(".", "loop"), ("nowhere", "broken.jsonl"), ("/dev/zero", "endless.jsonl")]
    {
        std::os::unix::fs::symlink(target, scratch.projects.join(link)).unwrap();
    }
    assert_eq!(scratch.counts(), (1, 0));
}
