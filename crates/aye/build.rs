//! Links `aye-hook` statically on Linux. Loading shared libraries is a third of the hook's whole
//! running time, and it runs for every tool call.
//!
//! Cargo has no way to ask for this for one program alone. So the libraries that rustc names are
//! shadowed by linker scripts that lead to their static forms.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// All but the first two are part of libc.a since glibc 2.34, or of no use to the hook.
const SHARED_LIBRARIES: [&str; 7] = ["c", "gcc_s", "m", "dl", "pthread", "rt", "util"];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let variable = |name| env::var(name).unwrap_or_default();
    let native_glibc =
        variable("TARGET") == variable("HOST") && variable("TARGET").ends_with("-linux-gnu");
    // Sanitizers and coverage bring runtimes of their own, and the flags may ask for static anyway.
    if !native_glibc || !variable("CARGO_ENCODED_RUSTFLAGS").is_empty() {
        return;
    }
    // Some distributions ship the static libraries separately; the hook then stays dynamic.
    let archives = ["libc.a", "libm.a", "libpthread.a", "libdl.a", "libgcc.a", "libgcc_eh.a"]
        .map(find_archive);
    let Some(archives) = archives.into_iter().collect::<Option<Vec<String>>>() else { return };
    let folder = PathBuf::from(variable("OUT_DIR"));
    for library in SHARED_LIBRARIES {
        let script = format!("GROUP({})\n", archives.join(" "));
        fs::write(folder.join(format!("lib{library}.so")), script).expect("OUT_DIR is writable");
    }
    for argument in [&format!("-L{}", folder.display()), "-static", "-no-pie"] {
        println!("cargo::rustc-link-arg-bin=aye-hook={argument}");
    }
}

fn find_archive(name: &str) -> Option<String> {
    let output = Command::new("cc").arg(format!("-print-file-name={name}")).output().ok()?;
    let path = String::from_utf8(output.stdout).ok()?;
    Path::new(path.trim()).is_file().then(|| format!("\"{}\"", path.trim()))
}
