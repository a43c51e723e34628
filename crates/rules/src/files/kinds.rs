//! Which files are secret, protected or disposable. Names are compared in lower case, as macOS and Windows do.

use super::{Files, Mode, below, can_hold, disk};
use crate::part::{Effect, Part};
use crate::value::UNKNOWN;
use crate::wildcard::{self, among, words};

const SECRET_NAMES: &[&str] = words!(".env .env.* .env-* .env_* *.env .env~ .envrc* .dev.vars* .netrc _netrc .pgpass .my.cnf .mylogin.cnf
    .git-credentials .pypirc .htpasswd .vault-token .vault_pass* .s3cfg .boto .dockercfg .secret .secrets .authinfo*
    id_rsa* id_dsa* id_ecdsa* id_ed25519* ssh_host_*_key *.pem *.key *.p12 *.pfx *.p8 *.ppk *.jks *.keystore *.kdbx
    *.keychain* *.ovpn credentials *credentials.json credentials.y*ml credentials.toml credentials.db credentials.csv
    credentials.tfrc.json secret.json secrets.json secret.y*ml secrets.y*ml secrets.toml secret.txt secrets.txt
    client_secret*.json service*account*.json *adminsdk*.json *.tfstate *.tfstate.backup kubeconfig *.kubeconfig wallet.dat
    .*_history .zhistory logins.json key4.db cookies.sqlite login?data");
/// Samples and public halves of the above.
const PUBLIC_NAMES: &[&str] = words!("*example* *sample* *template* *.tmpl *.tpl *.dist *.defaults *.schema *.pub *.md *.ts *.js
    *.py *.go *.rs *public*.pem *pub.pem *cert*.pem *chain.pem ca.pem *public.key known_hosts* authorized_keys*");
/// Folders and files, wherever they stand in a path.
const SECRET_PLACES: &[&str] = words!(".ssh .gnupg .aws .azure .password-store .secrets .kube/config .docker/config.json
    .config/gcloud .config/gh/hosts.yml .config/hub .config/op .config/rclone .config/doctl .config/sops
    .config/github-copilot .codex/auth.json .gemini/oauth_creds.json .local/share/keyrings library/keychains
    .m2/settings.xml .composer/auth.json .wrangler/config etc/shadow etc/gshadow etc/master.passwd etc/ssl/private
    run/secrets");
/// Secret in the home folder, and often harmless in a project.
const SECRET_AT_HOME: &[&str] = words!(".npmrc .yarnrc.yml .claude.json gradle.properties");
const PERHAPS_SECRET: &[&str] = words!(
    "*.tfvars auth.json token token.json *.token wp-config.php *.env.* secret*.y*ml.*
    secret*.json.* credentials.*.* *.pem.* *.key.* *password*.txt *api*key*.txt key.properties .sentryclirc"
);

const START_UP_NAMES: &[&str] = words!(".bashrc .bash_profile .bash_login .bash_logout .bash_aliases .profile .zshrc .zshenv
    .zprofile .zlogin .zlogout .kshrc .cshrc .tcshrc .xprofile .xinitrc .pam_environment *powershell_profile.ps1");
const START_UP_PLACES: &[&str] = words!(
    ".config/fish .config/autostart .config/systemd .local/share/systemd .config/environment.d
    library/launchagents library/launchdaemons var/spool/cron"
);
const GIT_PLACES: &[&str] =
    words!(".git/hooks .git/config .git/objects .git/refs .git/head .gitconfig .config/git");
const CLAUDE_PLACES: &[&str] = words!(
    ".claude/settings.json .claude/settings.local.json .claude/hooks .claude/plugins
    .claude/sessions .claude.json .mcp.json managed-settings.json managed-settings.d"
);
const AYE_PLACES: &[&str] = words!(
    ".config/aye .local/share/aye .aye.toml bin/aye bin/aye-hook bin/aye.exe bin/aye-hook.exe
    user/aye.service user/aye.service.d launchagents/local.aye.daemon launchagents/local.aye.daemon.plist"
);
const AYE_FILES: &[&str] = words!("config.toml aye.db* *.sock spool.jsonl last-good*");
const SYSTEM: &[&str] = words!("/etc/* /private/etc/* /boot/* /bin/* /sbin/* /lib/* /usr/bin/* /usr/sbin/* /usr/lib/* /system/*
    /sys/* /proc/* /dev/sd* /dev/hd* /dev/vd* /dev/xvd* /dev/nvme* /dev/mmcblk* /dev/disk* /dev/rdisk* /dev/mapper/*
    /dev/md* /dev/mem ?:/windows/*");

const TEMPORARY_FOLDERS: &[&str] =
    words!("/tmp /private/tmp /var/tmp /var/folders /private/var/folders /dev/shm");
/// Folders that tools fill, with all they hold.
const BUILT_FOLDERS: &[&str] = words!("node_modules __pycache__ .pytest_cache .mypy_cache .ruff_cache .tox .nox .venv venv .eggs
    *.egg-info htmlcov .next .nuxt .svelte-kit .astro .turbo .vite .parcel-cache .cache .nyc_output .gradle .output
    .docusaurus .ipynb_checkpoints playwright-report test-results storybook-static deriveddata");
/// The same, under names that source code and people use too.
const OUTPUT_FOLDERS: &[&str] = words!("build _build dist target out obj coverage tmp temp .tmp");
const BUILT_FILES: &[&str] = words!("*.pyc *.pyo *.o *.obj *.class *.tmp *.temp *.swp *~ *.tsbuildinfo .ds_store thumbs.db
    .coverage coverage.out cover.out coverage.xml .eslintcache a.out nohup.out *.pid *.test index.lock");

/// Whether this is a standard stream or the like, rather than a file.
pub fn is_stream(path: &str, mode: Mode) -> bool {
    match mode {
        Mode::Write | Mode::Empty => {
            matches!(path, "/dev/null" | "/dev/stdout" | "/dev/stderr" | "/dev/fd/63")
        }
        _ if mode.changes() => false,
        _ => matches!(
            path,
            "/dev/null"
                | "/dev/stdin"
                | "/dev/zero"
                | "/dev/random"
                | "/dev/urandom"
                | "/dev/fd/63"
        ),
    }
}

impl Files<'_> {
    /// Raises `part` if the file is one that needs care.
    pub(super) fn assess_kind(&self, part: &mut Part, path: &str, shown: &str, mode: Mode) {
        if mode == Mode::List {
            return;
        }
        let lower = path.to_lowercase();
        let verb = match mode {
            _ if mode.changes() => "changes",
            Mode::Pass | Mode::Load => "uses",
            _ => "reads",
        };
        let only_creates = part.command.as_ref().is_some_and(|it| it.words[0] == "mkdir");
        let mut raise = |effect, what: &str| part.raise(effect, format!("{verb} {shown}, {what}"));
        // Moving or deleting a folder takes what is inside.
        let takes = |folder: &str| {
            matches!(mode, Mode::Alter | Mode::DeleteTree) && self.holds_only_settings(path, folder)
        };
        let in_folder = |folder: &str| below(&folder.to_lowercase(), &lower).is_some();

        // `AYE_HOME` can be a folder that holds the project too.
        let in_own_folder = |folder: &str| {
            let is_own =
                |rest: &str| below(folder, &self.project).is_none() || among(AYE_FILES, rest);
            below(&folder.to_lowercase(), &lower).is_some_and(is_own)
        };
        // Settings are often links into a repository of dotfiles.
        let is_linked_from = |folder: &str, name: &str| {
            mode.changes()
                && lower.rsplit('.').next() == name.rsplit('.').next()
                && disk::resolve(&format!("{folder}/{name}")) == path
        };

        let is_ayes = in_own_folder(&self.aye_config)
            || in_own_folder(&self.aye_data)
            || passes(&lower, AYE_PLACES)
            || is_linked_from(&self.aye_config, "config.toml");
        // The data folder holds device tokens, so reading it is a control too; a project's file and the programs are public.
        let is_public = lower.ends_with("/.aye.toml") || lower.contains("/bin/aye");
        if (is_ayes && (mode.changes() || mode == Mode::Pass || !is_public))
            || takes(&self.aye_config)
            || takes(&self.aye_data)
        {
            raise(Effect::Control, "which belongs to aye");
        } else if path.starts_with("/dev/tcp/") || path.starts_with("/dev/udp/") {
            raise(Effect::Destructive, "a raw network connection");
        } else if self.is_secret(path) {
            raise(
                if mode == Mode::Load { Effect::Routine } else { Effect::Destructive },
                "which holds secrets",
            );
        } else if mode.changes() {
            let name = name_of(&lower);
            let is_claudes = name.starts_with("settings") && in_folder(&self.claude)
                || (name == ".claude" && !only_creates);
            if is_claudes
                || is_linked_from(&self.claude, "settings.json")
                || passes(&lower, CLAUDE_PLACES)
                || takes(&self.claude)
            {
                raise(Effect::Destructive, "where Claude Code keeps its settings");
            } else if among(START_UP_NAMES, name) || passes(&lower, START_UP_PLACES) {
                raise(Effect::Destructive, "which runs at start-up");
            } else if name == ".git" || passes(&lower, GIT_PLACES) {
                raise(Effect::Destructive, "where git keeps its settings and history");
            } else if passes(&lower, &[".ssh"]) {
                raise(Effect::Destructive, "which controls SSH access");
            } else if among(SYSTEM, &lower) && self.in_project(path).is_none() {
                raise(Effect::Destructive, "a system file");
            }
        } else if is_perhaps_secret(&lower)
            || lower.ends_with("/.git/config")
            || lower.ends_with("/.git")
        {
            part.unconfine(format!("reads {shown}, which may hold secrets"));
        }
    }

    /// Whether `path` is a folder above `folder`, other than the home folder or the project, which are named often.
    fn holds_only_settings(&self, path: &str, folder: &str) -> bool {
        can_hold(path, folder) && !can_hold(path, &self.home) && !can_hold(path, &self.project)
    }

    pub fn is_secret(&self, path: &str) -> bool {
        let lower = path.to_lowercase();
        let name = name_of(&lower);
        if among(PUBLIC_NAMES, name)
            || lower.ends_with("/.ssh/config")
            || lower.ends_with("/.aws/config")
        {
            return false;
        }
        // A glob counts if it spells out part of a secret's name, as `.e*` does and `*.json` does not.
        let glob_can_match = |secret: &str| {
            name.trim_start_matches('.').starts_with(char::is_alphabetic)
                && wildcard::matches(&wildcard::widen(name), secret)
        };
        // A folder called `credentials` or `.env` is source code or a Python environment.
        let has_secret_name = among(SECRET_NAMES, name)
            && !(std::path::Path::new(path).is_dir() && name != ".secrets");
        has_secret_name
            || (name.contains(['*', '?', '['])
                && [".env", ".env.local", ".netrc", "id_rsa"].into_iter().any(glob_can_match))
            || passes(&lower, SECRET_PLACES)
            || among(&["/proc/*/environ", "/etc/sudoers*"], &lower)
            || (among(SECRET_AT_HOME, name)
                && below(&self.home, path).is_some_and(|rest| rest.starts_with('.')))
    }

    pub(super) fn may_be_secret(&self, path: &str) -> bool {
        let lower = path.to_lowercase();
        self.is_secret(path) || is_perhaps_secret(&lower) || name_of(&lower).starts_with("aye.db")
    }

    pub(super) fn is_disposable(&self, real: &str) -> bool {
        let lower = self.in_project(real).unwrap_or(real).to_lowercase();
        let names = || lower.split('/');
        let is_built =
            names().any(|name| among(BUILT_FOLDERS, name)) && !can_hold(real, &self.project);
        if among(BUILT_FILES, name_of(&lower)) && !can_hold(real, &self.project) {
            return true;
        }
        if self.in_project(real).is_some() {
            return is_built
                || names()
                    .take_while(|name| !matches!(*name, "src" | "lib" | "cmd" | "internal" | "pkg"))
                    .any(|name| among(OUTPUT_FOLDERS, name));
        }
        // A project or a home folder under /tmp is not temporary, and `/tmp/*` is everyone's.
        let is_kept = [&self.project, &disk::resolve(&self.home)]
            .iter()
            .any(|kept| can_hold(real, kept) || (kept.len() > 1 && below(kept, real).is_some()));
        let is_own_name =
            |rest: &str| rest.starts_with(|char| !matches!(char, '*' | '?' | '[' | UNKNOWN));
        let is_temporary =
            TEMPORARY_FOLDERS.iter().any(|folder| below(folder, real).is_some_and(is_own_name));
        let looks_built = is_built || matches!(name_of(&lower), "build" | "dist" | "coverage");
        // Outside the project a name proves little, so it counts only where nothing is known to be there.
        let before_glob = real
            .find(['*', '?', '['])
            .map_or(real, |glob| real[..glob].rsplit_once('/').map_or("", |it| it.0));
        let is_there = !real.contains(UNKNOWN)
            && (before_glob.is_empty() || std::path::Path::new(before_glob).exists());
        (is_temporary && !is_kept) || (looks_built && !is_there)
    }
}

fn is_perhaps_secret(lower: &str) -> bool {
    let name = name_of(lower);
    among(SECRET_AT_HOME, name) || (among(PERHAPS_SECRET, name) && !among(PUBLIC_NAMES, name))
}

fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether the path ends at or goes through one of the listed places.
fn passes(path: &str, places: &[&str]) -> bool {
    let starts_at = |rest: &str, place: &str| {
        rest.bytes().next() == place.bytes().next() && below(place, rest).is_some()
    };
    path.match_indices('/')
        .any(|(slash, _)| places.iter().any(|place| starts_at(&path[slash + 1..], place)))
}
