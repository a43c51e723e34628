//! `aye-hook`, which Claude Code runs for each event. Whatever goes wrong, it prints nothing and
//! exits 0: another status would be shown to the user, and 2 would block the tool.

fn main() {
    if std::env::args_os().nth(1).is_some_and(|it| it == "--help" || it == "--version") {
        let version = aye_hook::wire::VERSION;
        println!(
            "aye-hook {version}\nClaude Code runs this program. Set it up with `aye install`."
        );
        return;
    }
    std::panic::set_hook(Box::new(|_| {}));
    if std::env::args_os().nth(1).is_none_or(|it| it != aye_claude::settings::PARK) {
        let _ = std::panic::catch_unwind(aye_hook::run);
    } else if let Ok(Some(())) = std::panic::catch_unwind(aye_hook::park) {
        // The one exception: this is how a parked hook wakes its session.
        std::process::exit(2);
    }
}
