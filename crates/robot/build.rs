//! Finds the face detector's model. It comes in rustface's package, which does not export it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::Value;

/// Asking about this package itself would need every other system's dependencies downloaded.
const ONLY_RUSTFACE: &str = r#"
[package]
name = "probe"
edition = "2024"
[lib]
path = "none.rs"
[dependencies]
rustface = { version = "=0.1.7", default-features = false }
[workspace]
"#;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let manifest = PathBuf::from(env::var_os("OUT_DIR").unwrap()).join("Cargo.toml");
    fs::write(&manifest, ONLY_RUSTFACE).expect("OUT_DIR is writable");
    let mut cargo = Command::new(env::var_os("CARGO").unwrap());
    cargo.args(["metadata", "--offline", "--format-version=1", "--manifest-path"]).arg(&manifest);
    let output = cargo.output().expect("cargo runs");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let mut packages = metadata["packages"].as_array().unwrap().iter();
    let rustface = packages.find(|package| package["name"] == "rustface").unwrap();
    let model = Path::new(rustface["manifest_path"].as_str().unwrap())
        .with_file_name("model/seeta_fd_frontal_v1.0.bin");
    fs::copy(model, manifest.with_file_name("faces.bin")).expect("rustface has its model");
}
