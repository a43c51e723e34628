//! A real OpenSSH server, whose one user has a sandbox for a home.

use std::fs;
use std::net::TcpStream;
use std::path::PathBuf;

use crate::{Process, Sandbox, poll, tool};

const PORT: u16 = 2222;

pub struct Sshd<'a> {
    far: &'a Sandbox,
    folder: PathBuf,
    server: Option<Process>,
}

impl<'a> Sshd<'a> {
    /// The network must be isolated. Clients know the server as "box", and through itself as "inner".
    pub fn start(far: &'a Sandbox) -> Sshd<'a> {
        crate::ip("link set lo up");
        let folder = far.home.with_file_name("ssh");
        fs::create_dir_all(&folder).unwrap();
        for key in ["host", "user"] {
            let mut keygen = far.command("ssh-keygen");
            keygen.args(["-q", "-t", "ed25519", "-N", "", "-f"]).arg(folder.join(key));
            assert!(keygen.status().unwrap().success());
        }
        let (here, home) = (folder.display(), far.home.display());
        // OpenSSH 9.8 and 10 split the server into more programs.
        let parts = [("SshdSessionPath", "sshd-session"), ("SshdAuthPath", "sshd-auth")].map(
            |(key, name)| {
                let program = tool("sshd").join("usr/lib/openssh").join(name);
                if program.exists() {
                    format!("{key} {}\n", program.display())
                } else {
                    String::new()
                }
            },
        );
        let server = format!(
            "ListenAddress 127.0.0.1:{PORT}\nHostKey {here}/host\nAuthorizedKeysFile {here}/user.pub\n\
             PidFile none\nStrictModes no\nUsePAM no\nAllowStreamLocalForwarding no\n\
             SetEnv AYE_WEB_PORT=0\n{}",
            parts.concat()
        );
        // As people have it: with things for a login that a tunnel must not trip over.
        let client = format!(
            "Host inner\n ProxyJump box\n RequestTTY force\n RemoteCommand tmux attach\n\
             LocalForward {PORT} 127.0.0.1:1\n ExitOnForwardFailure yes\n\
             Host box inner\n HostName 127.0.0.1\n Port {PORT}\n User dev\n IdentityFile {here}/user\n\
             IdentitiesOnly yes\n BatchMode yes\n UserKnownHostsFile {here}/known\n HostKeyAlias box\n"
        );
        let known = format!("box {}", fs::read_to_string(folder.join("host.pub")).unwrap());
        let users = format!("dev:x:1000:1000::{home}:/bin/bash\n");
        for (name, text) in
            [("server", server), ("client", client), ("known", known), ("passwd", users)]
        {
            fs::write(folder.join(name), text).unwrap();
        }
        let mut sshd = Sshd { far, folder, server: None };
        sshd.listen();
        sshd
    }

    /// For `ssh -F`. Without it, ssh would read the real user's files, whatever `HOME` says.
    pub fn client_config(&self) -> String {
        self.folder.join("client").to_str().unwrap().to_owned()
    }

    pub fn listen(&mut self) {
        // Its own list of users, in a mount namespace; and not as root, which would need a system account.
        let script = r#"mount --bind "$1/passwd" /etc/passwd &&
            export LD_LIBRARY_PATH="$(echo "$2"/usr/lib/*-linux-*)" &&
            exec unshare --user --map-user=1000 --map-group=1000 "$2/usr/sbin/sshd" -D -e -f "$1/server""#;
        let mut command = self.far.command("unshare");
        command.args(["--mount", "sh", "-c", script, "sh"]).arg(&self.folder).arg(tool("sshd"));
        let server = self.server.insert(Process::start(&mut command));
        let up = poll(|| TcpStream::connect(("127.0.0.1", PORT)).ok());
        assert!(up.is_some(), "sshd did not start: {}", server.stderr());
    }

    /// Logins that it has already accepted go on.
    pub fn stop_listening(&mut self) {
        self.server = None;
    }
}
