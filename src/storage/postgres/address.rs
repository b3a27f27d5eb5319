//! What a `postgres://` URL and the environment say. No message here repeats a value.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::failure::causes;
use super::tls::{self, ServerCheck};
use crate::model::{Error, Result};

const FROM_ENVIRONMENT: [(&str, &str); 11] = [
    ("host", "PGHOST"),
    ("port", "PGPORT"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("dbname", "PGDATABASE"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
];
const DEFAULTS: [(&str, &str); 7] = [
    ("host", "localhost"),
    ("application_name", "cairn"),
    ("connect_timeout", "5"),
    ("keepalives_idle", "15"),
    ("keepalives_interval", "5"),
    ("schema", "cairn"),
    ("connections", "16"),
];

const ENCODE: &str = "percent-encode any `/`, `?` or `&` in the password, or set PGPASSWORD";

type Parameters = BTreeMap<String, String>;

/// The values of `target_session_attrs` that the library lacks. It checks the others itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum ServerRole {
    Any,
    Primary,
    Standby,
    PreferStandby,
}

pub(super) struct Address {
    /// The settings for each host, in the URL's order.
    pub hosts: Vec<Config>,
    pub shuffles_hosts: bool,
    pub role: ServerRole,
    pub tls: MakeRustlsConnect,
    /// It needs no escaping.
    pub schema: String,
    pub objects: Option<String>,
    pub connections: usize,
    /// The hosts and ports, as the URL gives them.
    pub servers: String,
}

impl Address {
    pub fn parse(url: &str, environment: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let mut given = parameters(url)?;
        let inherited = FROM_ENVIRONMENT.map(|(key, name)| (key, environment(name)));
        for (key, value) in inherited.into_iter().chain(DEFAULTS.map(|(k, v)| (k, Some(v.into()))))
        {
            if let Some(value) = value.filter(|value| !value.is_empty()) {
                given.entry(key.to_owned()).or_insert(value);
            }
        }
        let schema = given.remove("schema").filter(|name| is_plain(name)).ok_or_else(|| {
            wrong("`schema` is up to 63 lower-case letters, digits and underscores")
        })?;
        let connections = given.remove("connections").and_then(|count| count.parse().ok());
        let connections = (connections.filter(|count| (1..=1024).contains(count)))
            .ok_or_else(|| wrong("`connections` is a number from 1 to 1024"))?;
        let (objects, role) = (given.remove("objects"), take_role(&mut given));
        let check = take_server_check(&mut given)?;
        let (certificate, key) = (given.remove("sslcert"), given.remove("sslkey"));
        let tls = tls::connector(check, certificate.as_deref(), key.as_deref())?;
        let part = |key: &str, default| given.get(key).map_or(default, String::as_str);
        let servers = format!("{}:{}", part("host", ""), part("port", "5432"));
        let shuffles_hosts = part("load_balance_hosts", "") == "random";
        // Then a parameter's name may be the end of a password that has a `?`.
        let has_late_at = url.rfind('@') > url.find('?').or(Some(url.len()));
        let hosts = (for_each_host(&given)?.iter().map(config_of).collect::<Result<_, _>>())
            .map_err(|error| if has_late_at { wrong(ENCODE) } else { wrong(&causes(&error)) })?;
        Ok(Self { hosts, shuffles_hosts, role, tls, schema, objects, connections, servers })
    }
}

fn take_role(given: &mut Parameters) -> ServerRole {
    let role = match given.get("target_session_attrs").map(String::as_str) {
        Some("primary") => ServerRole::Primary,
        Some("standby") => ServerRole::Standby,
        Some("prefer-standby") => ServerRole::PreferStandby,
        _ => return ServerRole::Any,
    };
    given.remove("target_session_attrs");
    role
}

/// Leaves in `sslmode` only whether to encrypt, which is all that the library knows of it.
fn take_server_check(given: &mut Parameters) -> Result<ServerCheck> {
    let roots = given.remove("sslrootcert");
    let is_system = roots.as_deref() == Some("system");
    let default = if is_system { "verify-full" } else { "prefer" };
    let mode = given.remove("sslmode").unwrap_or_else(|| default.to_owned());
    let (mode, check) = match (&*mode, roots) {
        // Anyone can get a certificate from a public authority, so it proves nothing but its name.
        ("require" | "verify-ca" | "verify-full", _) if is_system => {
            ("require", ServerCheck::Name(None))
        }
        _ if is_system => return Err(wrong("`sslrootcert=system` needs `sslmode=verify-full`")),
        ("require" | "verify-ca", Some(roots)) => ("require", ServerCheck::Authority(roots)),
        ("verify-ca" | "verify-full", roots) => ("require", ServerCheck::Name(roots)),
        ("allow", _) => ("prefer", ServerCheck::None),
        (mode, _) => (mode, ServerCheck::None),
    };
    given.insert("sslmode".to_owned(), mode.to_owned());
    Ok(check)
}

/// Splits the lists in `host`, `hostaddr` and `port`. One port serves for all hosts.
fn for_each_host(given: &Parameters) -> Result<Vec<Parameters>> {
    let count = given.get("host").map_or(1, |hosts| hosts.split(',').count());
    let mut each = vec![given.clone(); count];
    for key in ["host", "hostaddr", "port"] {
        let Some(list) = given.get(key).filter(|list| key != "port" || list.contains(',')) else {
            continue;
        };
        if list.split(',').count() != count {
            return Err(wrong(&format!("`{key}` needs one value for each host")));
        }
        for (host, value) in each.iter_mut().zip(list.split(',')) {
            host.insert(key.to_owned(), value.to_owned());
        }
    }
    Ok(each)
}

fn config_of(given: &Parameters) -> Result<Config, tokio_postgres::Error> {
    let quote = |value: &str| value.replace('\\', r"\\").replace('\'', r"\'");
    let line: Vec<_> =
        given.iter().map(|(key, value)| format!("{key}='{}'", quote(value))).collect();
    line.join(" ").parse()
}

/// The URL's parts under the names that libpq gives them.
fn parameters(url: &str) -> Result<Parameters> {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (authority, database) = rest.split_once('/').unwrap_or((rest, ""));
    let (credentials, servers) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let (hosts, ports): (Vec<_>, Vec<_>) = (servers.split(','))
        .map(|server| {
            server.rsplit_once(':').filter(|_| !server.ends_with(']')).unwrap_or((server, ""))
        })
        .map(|(host, port)| (host.trim_matches(['[', ']']), port))
        .unzip();
    let (hosts, ports) = (hosts.join(","), ports.join(","));
    let mut pairs = vec![
        ("user", user),
        ("password", password),
        ("host", &hosts),
        ("port", if ports.trim_matches(',').is_empty() { "" } else { &ports }),
        ("dbname", database),
    ];
    pairs.extend(query.split_terminator('&').map(|pair| pair.split_once('=').unwrap_or(("", ""))));
    // Otherwise part of a password could be taken for a name, and be shown.
    if database.contains('@') || !pairs.iter().all(|(key, _)| is_plain(key)) {
        return Err(wrong(ENCODE));
    }
    let decode = |(key, value): (&str, &str)| match percent_decode_str(value).decode_utf8() {
        Ok(value) => Ok((key.to_owned(), value.into_owned())),
        Err(_) => Err(wrong("it is not UTF-8")),
    };
    pairs.into_iter().filter(|(_, value)| !value.is_empty()).map(decode).collect()
}

fn is_plain(name: &str) -> bool {
    let is_allowed = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_');
    (1..64).contains(&name.len()) && name.bytes().all(is_allowed)
}

fn wrong(why: &str) -> Error {
    Error::invalid(format!("the store's URL is wrong: {why}"))
}

#[cfg(test)]
mod tests {
    use tokio_postgres::config::Host;

    use super::*;

    #[test]
    fn the_environment_fills_in_what_the_url_leaves_out() {
        let environment = |name: &str| match name {
            "PGPORT" => Some("6000".to_owned()),
            "PGUSER" | "PGPASSWORD" => Some(r"it's \ so".to_owned()),
            _ => None,
        };
        let address = Address::parse("postgres://a%40b@[::1]/db?schema=s", environment).unwrap();
        let config = &address.hosts[0];
        assert_eq!((config.get_user(), config.get_dbname()), (Some("a@b"), Some("db")));
        assert_eq!(config.get_password(), Some(&br"it's \ so"[..]));
        assert_eq!(
            (config.get_hosts(), config.get_ports()),
            (&[Host::Tcp("::1".into())][..], &[6000][..])
        );
        assert_eq!(address.schema, "s");
    }

    #[test]
    fn a_wrong_url_is_refused_without_its_password() {
        for url in [
            "postgres://u:se/cret@host/db",
            "postgres://u:se?cret@host/db",
            "postgres://u:5?secret=s@host/db",
            "postgres://u:secret@host:port/db",
            "postgres://u:secret@host/db?schema=a\"b",
            "postgres://u:secret@host/db?sslmode=always",
            "postgres://u:secret@host/db?sslmode=prefer&sslrootcert=system",
            "postgres://u:secret@host/db?target_session_attrs=leader",
            "postgres://u:secret@a,b/db?port=1,2,3",
            "postgres://u:secret@host/db?unknown=1",
        ] {
            let error = Address::parse(url, |_| None).err().unwrap().to_string();
            assert!(error.contains("URL is wrong") && !error.contains("cret"), "{error}");
        }
    }
}
