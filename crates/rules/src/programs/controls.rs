//! Ways to aye's controls that no table can describe.

use crate::value::Value;
use crate::wildcard::listed;

pub const THROUGH_WINDOWS: &str = "seems to use aye's controls, through Windows' shell";

/// The reason, if this call could answer a prompt, pair or change aye's settings.
pub(super) fn reached_by(program: &str, arguments: &[Value]) -> Option<&'static str> {
    if listed("pwsh powershell cmd", program) {
        return named_in(&Value::join(arguments).text).then_some(THROUGH_WINDOWS);
    }
    let names_port = |argument: &Value| names_port(program, &argument.text);
    arguments.iter().any(names_port).then_some("talks to aye's own ports")
}

/// For code that aye does not parse, where the words alone must do.
pub fn named_in(code: &str) -> bool {
    const PLACES: &str = "*.config?aye* *share?aye* *appdata*?aye?*.* *.aye.toml";
    let lower = code.to_lowercase();
    let words = lower.split(|char: char| char.is_whitespace() || ";|&(){}'\"".contains(char));
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    words.iter().enumerate().any(|(index, word)| {
        let is_harmless = words
            .get(index + 1)
            .is_some_and(|next| listed("status doctor usage log check ask", next));
        let is_folder = index > 0 && listed("cd set-location", words[index - 1]);
        listed(PLACES, word)
            || (listed("aye *aye.exe aye-hook*", word) && !is_harmless && !is_folder)
    })
}

fn names_port(program: &str, text: &str) -> bool {
    const CONTROLS: &str = "api/prompts* api/devices* api/sign-in* page/invitation* api/alerts/* api/sessions/*/messages* api/sessions/*/supervision*";
    // Other development servers use 8787 and 8788 too, so a plain page there is not aye's business.
    let is_raw = listed("nc ncat netcat telnet socat websocat wscat", program);
    let mut paths = ["8788/", "8789/"].into_iter().filter_map(|port| text.split_once(port));
    let mut numbers = text.split(|char: char| !char.is_ascii_digit());
    paths.any(|(_, path)| listed(CONTROLS, path))
        || (is_raw && numbers.any(|number| listed("8787 8788 8789 9876", number)))
}
