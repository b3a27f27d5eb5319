//! What a sandbox shows of the host: its programs, and the settings that they need.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::backend::exec::Descriptors;

pub(super) const HOME: &str = "/home/sandbox";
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

pub(super) fn show(bwrap: &mut Command, descriptors: &mut Descriptors) -> io::Result<()> {
    for path in SYSTEM {
        match std::fs::read_link(path) {
            Ok(target) => bwrap.arg("--symlink").arg(target).arg(path),
            Err(_) => bwrap.args(["--ro-bind-try", path, path]),
        };
    }
    for path in SETTINGS.into_iter().map(PathBuf::from).chain(java()).filter(|path| path.exists()) {
        bwrap.arg("--ro-bind").args([&path, &path]);
    }
    let user = format!("sandbox:x:1000:1000::{HOME}:/bin/sh\n");
    for (path, text) in [("/etc/passwd", &*user), ("/etc/group", "sandbox:x:1000:\n")] {
        bwrap.args(["--file", &descriptors.pass_text(text)?.to_string(), path]);
    }
    Ok(())
}

fn java() -> impl Iterator<Item = PathBuf> {
    let all = Path::new("/etc").read_dir().into_iter().flatten().flatten();
    all.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"java"))
        .flat_map(|entry| JAVA_SETTINGS.map(|part| entry.path().join(part)))
}
