//! What a sandbox shows of the host: its programs, and the settings that they need.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::policy::{SandboxPolicy, unsupported};
use crate::backend::exec::{SYSTEM_PATH, Site};
use crate::model::{Result, quoted};

pub(super) const SYSTEM: [&str; 7] =
    ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"];
/// What programs need of `/etc`, the rest of which may hold secrets.
const SETTINGS: [&str; 18] = [
    "/etc/alternatives",
    "/etc/ca-certificates",
    "/etc/fonts",
    "/etc/hosts",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/maven/logging",
    "/etc/maven/m2.conf",
    "/etc/mime.types",
    "/etc/nsswitch.conf",
    "/etc/os-release",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
    "/etc/protocols",
    "/etc/services",
    "/etc/ssl/cert.pem",
    "/etc/ssl/certs",
    "/etc/ssl/openssl.cnf",
];
/// Debian's Java links into `/etc/java-17-openjdk` and the like. These parts of it hold no secret.
const JAVA_SETTINGS: [&str; 4] =
    ["security", "jvm-amd64.cfg", "jvm-aarch64.cfg", "logging.properties"];

/// git's lowest layer of settings, so that the home directory's and a repository's come first.
/// The files' owner may be a user whom the sandbox does not know, which git would take for a risk.
pub(super) const GIT_SETTINGS: &str =
    "[user]\n\tname = Cairn\n\temail = cairn@localhost\n[safe]\n\tdirectory = *\n";

/// The settings that this host has.
pub(super) fn settings() -> impl Iterator<Item = PathBuf> {
    SETTINGS.into_iter().map(PathBuf::from).chain(java()).filter(|path| path.exists())
}

/// The directories of the host that commands may read, with their symlinks resolved.
pub(super) fn shown(policy: &SandboxPolicy) -> Vec<PathBuf> {
    let paths = SYSTEM.iter().map(Path::new).chain(policy.readable_paths.iter().map(|p| &**p));
    paths.filter_map(|path| path.canonicalize().ok()).collect()
}

/// The directories on this process's own `PATH`.
pub(super) fn host_path() -> Vec<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_else(|| SYSTEM_PATH.into());
    std::env::split_paths(&path).filter(|dir| dir.is_absolute()).collect()
}

/// A command's `PATH`: the system's directories, then those of the host's that were made readable.
pub(super) fn search_path(policy: &SandboxPolicy) -> OsString {
    let mut path = OsString::from(SYSTEM_PATH);
    for dir in host_path() {
        if policy.readable_paths.iter().any(|readable| dir.starts_with(readable)) {
            path.push(":");
            path.push(dir);
        }
    }
    path
}

/// Fails if commands could read the store, which holds every namespace's working directory.
pub(super) fn check_store_is_hidden(
    policy: &SandboxPolicy,
    root: &Path,
    site: &Site,
) -> Result<()> {
    let home = site.home.as_ref().and_then(|home| home.canonicalize().ok());
    let in_store = home.as_deref().unwrap_or(root);
    match shown(policy).iter().find(|shown| in_store.starts_with(shown)) {
        Some(path) => Err(unsupported(format!(
            "the sandbox cannot hide the store: it lies in {}, which commands may read",
            quoted(&path.to_string_lossy())
        ))),
        None => Ok(()),
    }
}

fn java() -> impl Iterator<Item = PathBuf> {
    let all = Path::new("/etc").read_dir().into_iter().flatten().flatten();
    all.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"java"))
        .flat_map(|entry| JAVA_SETTINGS.map(|part| entry.path().join(part)))
}
