use aye_rules::{Class, Verdict, limits};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::world::{World, cases};

fn nested(open: &str, close: &str, depth: usize) -> String {
    format!("{}ls{}", open.repeat(depth), close.repeat(depth))
}

/// Less stack than any system gives a program.
fn on_a_small_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(768 * 1024).spawn(test).unwrap().join().unwrap();
}

#[test]
fn a_command_past_a_limit_is_asked_about_even_with_the_guard_off() {
    on_a_small_stack(|| {
        let world = World::new();
        world.configure("[rules]\nguard = 'off'\nallow = ['*']");
        let shapes = [
            ("echo $(", ")"),
            ("echo \"$(", ")\""),
            ("echo ${a:-", "}"),
            ("echo $((", "))"),
            ("( ", " )"),
            ("{ ", "; }"),
            ("cat <(", ")"),
            ("if ls; then ", "; fi"),
            ("case a in a) ", "; esac"),
            ("coproc ", ""),
            ("env ", ""),
            ("eval ", ""),
            ("find -exec ", ""),
        ];
        let mut commands = vec![
            format!("echo {}", "a".repeat(limits::BYTES)),
            "a ".repeat(limits::TOKENS + 1),
            "ls;".repeat(limits::PARTS + 1),
            format!("a={}; echo {}", "a".repeat(4000), "$a".repeat(5000)),
            format!("cp {}{}", "-t src ".repeat(2000), "x ".repeat(2000)),
        ];
        for depth in [limits::DEPTH + 1, limits::BLOCKS, 10_000] {
            commands.extend(shapes.map(|(open, close)| nested(open, close, depth)));
        }
        for command in commands {
            let judged = world.bash(&command);
            assert_eq!(
                (judged.verdict, judged.class),
                (Verdict::Ask, Class::Other),
                "{command:.60}"
            );
            assert!(
                judged.reason.contains("too large to check"),
                "{command:.60}: {}",
                judged.reason
            );
        }
    });
}

#[test]
fn a_large_command_within_the_limits_is_judged() {
    on_a_small_stack(|| {
        let document = format!("cat <<'EOF'\n{}EOF", "it's ((( $( ${ `\n".repeat(10_000));
        let commands = [
            nested("echo \"$(", ")\"", 20),
            nested("{ ", "; }", 20),
            "ls; ".repeat(1000),
            document,
        ];
        World::new().expect(Verdict::Allow, &commands.each_ref().map(String::as_str));
    });
}

/// Each of these takes a backtracking parser for ever.
#[test]
fn unclosed_brackets_are_never_read_only() {
    let world = World::new();
    for open in ["(", "$(", "${", "$((", "$[", "a[\"\"", "[[ a =~ (", "\"$(", "<<''", "{,", "`"] {
        assert_ne!(world.bash(&open.repeat(301)).class, Class::ReadOnly, "{open}");
    }
}

#[test]
fn a_destructive_command_is_found_beside_and_inside_any_other() {
    const PLACES: [&str; 9] = [
        "{}",
        "( {} )",
        "echo \"$({})\"",
        "if true; then {}; fi",
        "cat <({})",
        "x=$({})",
        "ls | {}",
        "true || {} &",
        "echo ${x:-$({})}",
    ];
    let world = World::new();
    let harmless: Vec<_> =
        cases().into_iter().filter(|case| case.0 == "allowed").map(|case| case.1).collect();
    let config = Config {
        cases: 200,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let places = prop::collection::vec(prop::sample::select(&PLACES[..]), 1..4);
    proptest!(config, |(before in prop::sample::select(harmless), places in places)| {
        let hidden = places.iter().fold("git reset --hard".to_owned(), |inner, place| place.replace("{}", &format!("{{ {inner}\n}}")));
        let judged = world.bash(&format!("{before}\n{hidden}"));
        prop_assert_eq!((judged.class, judged.verdict), (Class::Risky, Verdict::Ask));
    });
}
