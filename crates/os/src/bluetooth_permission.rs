//! macOS grants Bluetooth to apps. It holds the terminal or launchd responsible for a bare program,
//! and then denies it in silence or aborts it. So the process that needs Bluetooth starts again from
//! a minimal app of its own, as its own responsible process.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use crate::Home;

pub const BLUETOOTH_APP_ID: &str = "local.aye.bluetooth";
const PROGRAM_IN_APP: &str = "aye.app/Contents/MacOS/aye";
const INFO_PLIST: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0"><dict>
<key>CFBundleIdentifier</key><string>APP_ID</string>
<key>CFBundleName</key><string>aye</string>
<key>CFBundleExecutable</key><string>aye</string>
<key>CFBundlePackageType</key><string>APPL</string>
<key>LSUIElement</key><true/>
<key>NSBluetoothAlwaysUsageDescription</key><string>aye shows prompts on your desk buddy.</string>
</dict></plist>
"#;

/// Call it before Bluetooth is first used. On macOS the program may start again, with the same
/// arguments, process id and standard streams. Elsewhere it does nothing.
pub fn claim_bluetooth_permission(home: &Home) -> io::Result<()> {
    if !cfg!(target_os = "macos") || env::current_exe()?.ends_with(PROGRAM_IN_APP) {
        return Ok(());
    }
    Err(exec_as_responsible(&make_bluetooth_app(home, Path::new("/usr/bin/codesign"))?))
}

/// Returns the program in it.
pub fn make_bluetooth_app(home: &Home, codesign: &Path) -> io::Result<PathBuf> {
    make_app(&env::current_exe()?, &home.data, |app| {
        let signed = Command::new(codesign).args(["-f", "-s", "-"]).arg(app).output()?;
        let complaint = || io::Error::other(String::from_utf8_lossy(&signed.stderr).into_owned());
        signed.status.success().then_some(()).ok_or_else(complaint)
    })
}

pub(crate) fn remove_app(folder: &Path) -> io::Result<()> {
    for name in ["aye.app.stamp", "aye.app.lock"] {
        let _ = fs::remove_file(folder.join(name));
    }
    let app = folder.join("aye.app");
    if app.exists() { fs::remove_dir_all(app) } else { Ok(()) }
}

/// The permission is tied to the signature, so the app is made again only after an upgrade.
fn make_app(
    original: &Path,
    folder: &Path,
    sign: impl FnOnce(&Path) -> io::Result<()>,
) -> io::Result<PathBuf> {
    let (app, program) = (folder.join("aye.app"), folder.join(PROGRAM_IN_APP));
    let stamp_file = folder.join("aye.app.stamp");
    let lock = crate::private_file().open(folder.join("aye.app.lock"))?;
    lock.lock()?;
    let stamp = format!("{:?}", original.metadata().and_then(|it| Ok((it.len(), it.modified()?)))?);
    if !program.exists() || fs::read_to_string(&stamp_file).ok().as_ref() != Some(&stamp) {
        // Writing over a signed program would kill whatever runs it.
        let _ = fs::remove_dir_all(&app);
        fs::create_dir_all(app.join("Contents/MacOS"))?;
        fs::copy(original, &program)?;
        fs::write(app.join("Contents/Info.plist"), INFO_PLIST.replace("APP_ID", BLUETOOTH_APP_ID))?;
        sign(&app)?;
        fs::write(stamp_file, stamp)?;
    }
    Ok(program)
}

#[cfg(not(target_os = "macos"))]
fn exec_as_responsible(_program: &Path) -> io::Error {
    io::ErrorKind::Unsupported.into()
}

#[cfg(target_os = "macos")]
#[allow(unsafe_code)]
fn exec_as_responsible(program: &Path) -> io::Error {
    use std::ffi::{CString, OsString};
    use std::os::unix::ffi::OsStringExt;
    use std::ptr;

    unsafe extern "C" {
        /// In libSystem since macOS 10.14, though in no header.
        fn responsibility_spawnattrs_setdisclaim(
            attributes: *mut libc::posix_spawnattr_t,
            disclaim: libc::c_int,
        ) -> libc::c_int;
    }
    let text = |text: OsString| CString::new(text.into_vec()).unwrap_or_default();
    let arguments = [program.into()].into_iter().chain(env::args_os().skip(1));
    let arguments: Vec<CString> = arguments.map(text).collect();
    let pointers = arguments.iter().map(|argument| argument.as_ptr().cast_mut());
    let pointers: Vec<_> = pointers.chain([ptr::null_mut()]).collect();
    let mut attributes: libc::posix_spawnattr_t = ptr::null_mut();
    // SAFETY: the attributes are initialized before use, and both lists end with a null pointer and
    // outlive the call. With SETEXEC, it returns only if it failed.
    io::Error::from_raw_os_error(unsafe {
        libc::posix_spawnattr_init(&mut attributes);
        libc::posix_spawnattr_setflags(&mut attributes, libc::POSIX_SPAWN_SETEXEC as libc::c_short);
        responsibility_spawnattrs_setdisclaim(&mut attributes, 1);
        let (path, environment) = (arguments[0].as_ptr(), *libc::_NSGetEnviron());
        libc::posix_spawn(
            ptr::null_mut(),
            path,
            ptr::null(),
            &attributes,
            pointers.as_ptr(),
            environment,
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_app_is_signed_once_for_each_version() {
        let folder = tempfile::tempdir().unwrap();
        let original = folder.path().join("aye");
        let mut signed = 0;
        for version in ["one", "", "the next"] {
            if !version.is_empty() {
                fs::write(&original, version).unwrap();
            }
            let program = make_app(&original, folder.path(), |app| {
                let info = fs::read_to_string(app.join("Contents/Info.plist"))?;
                assert!(info.contains("NSBluetoothAlwaysUsageDescription"));
                signed += 1;
                Ok(())
            });
            assert_eq!(fs::read(program.unwrap()).unwrap(), fs::read(&original).unwrap());
        }
        assert_eq!(signed, 2);
    }
}
