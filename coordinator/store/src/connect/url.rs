//! A `postgres://` URL, with the TLS parameters that libpq has and tokio-postgres lacks.

use std::{error::Error, fmt, fs::File, path::Path, sync::Arc, time::Duration};

use tokio_postgres::{Config, config::Host};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::tls::TlsOptions;
use crate::StoreError;

/// Where the database is and how to log in. It prints without its password.
#[derive(Clone)]
pub struct DatabaseUrl {
    pub(super) config: Config,
    pub(super) tls: MakeRustlsConnect,
    /// The embedded server's folder, held open because the socket's path may lead through its descriptor.
    folder: Option<Arc<File>>,
}

impl DatabaseUrl {
    pub fn parse(text: &str) -> Result<Self, StoreError> {
        let text = text.trim();
        if !text.starts_with("postgres://") && !text.starts_with("postgresql://") {
            return Err(StoreError::BadUrl("it does not start with postgres://".into()));
        }
        // As in libpq, the credentials end at the first `@` and may hold a `?`.
        let after_credentials = text.find('@').unwrap_or(0);
        let query_start = text[after_credentials..].find('?').map_or(text.len(), |at| after_credentials + at);
        let (base, query) = text.split_at(query_start);

        let mut options = TlsOptions::default();
        let others: Vec<&str> = query
            .trim_start_matches('?')
            .split('&')
            .filter(|pair| !pair.is_empty() && !options.take(pair))
            .collect();
        let mut config: Config =
            format!("{base}?{}", others.join("&")).parse().map_err(|error: tokio_postgres::Error| {
                StoreError::BadUrl(error.source().map_or_else(|| error.to_string(), ToString::to_string))
            })?;
        if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
            return Err(StoreError::BadUrl("it names no host".into()));
        }
        if config.get_application_name().is_none() {
            config.application_name("longarm");
        }
        if config.get_connect_timeout().is_none() {
            // For each host, so that a silent first one leaves time for the next.
            config.connect_timeout(Duration::from_secs(3));
        }
        let tls = options.apply(&mut config).map_err(StoreError::BadUrl)?;
        Ok(Self { config, tls, folder: None })
    }

    pub(crate) fn embedded(socket_folder: &Path, folder: File, password: &str) -> Result<Self, StoreError> {
        let mut config = Config::new();
        config.host_path(socket_folder).user("longarm").password(password).dbname("postgres");
        let tls = TlsOptions::disabled().apply(&mut config).map_err(StoreError::BadUrl)?;
        Ok(Self { config, tls, folder: Some(Arc::new(folder)) })
    }

    /// Another database on the same server.
    pub(crate) fn with_database(mut self, name: &str) -> Self {
        self.config.dbname(name);
        self
    }

    pub(super) fn is_embedded(&self) -> bool {
        self.folder.is_some()
    }
}

impl fmt::Display for DatabaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_embedded() {
            return f.write_str("the embedded database");
        }
        let ports = self.config.get_ports();
        let hosts: Vec<String> = (self.config.get_hosts().iter().enumerate())
            .map(|(index, host)| match host {
                Host::Tcp(name) => format!("{name}:{}", ports.get(index).or(ports.first()).unwrap_or(&5432)),
                #[cfg(unix)]
                Host::Unix(path) => path.display().to_string(),
            })
            .collect();
        write!(f, "{}/{}", hosts.join(","), self.config.get_dbname().unwrap_or_default())
    }
}

impl fmt::Debug for DatabaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use tokio_postgres::config::SslMode;

    use super::*;

    #[test]
    fn a_url_prints_without_its_password() {
        let url =
            DatabaseUrl::parse("postgres://me:hun?ter2@db.example,other:6432/app?sslmode=require").unwrap();
        assert_eq!(format!("{url:?}"), "db.example:5432,other:6432/app");
        assert_eq!(url.config.get_password(), Some(&b"hun?ter2"[..]));
        assert_eq!(url.config.get_ssl_mode(), SslMode::Require);
    }

    #[test]
    fn a_bad_url_is_explained_without_being_quoted() {
        for (url, reason) in [
            ("mysql://me:hunter2@db/app", "does not start with postgres://"),
            ("postgres://me:hunter2@db/app?sslmode=yes", "sslmode is `yes`"),
            ("postgres://me:hunter2@db/app?colour=blue", "colour"),
            ("postgres://me:hunter2@db:port/app", "port"),
            ("postgres://me:hunter2@/app", "no host"),
            ("postgres://me:hunter2@db/app?sslmode=verify-ca&sslrootcert=%2Fno%2Ffile", "/no/file"),
            ("postgres://me:hunter2@db/app?sslmode=require&sslrootcert=system", "needs sslmode=verify-full"),
        ] {
            let message = DatabaseUrl::parse(url).unwrap_err().to_string();
            assert!(message.contains(reason) && !message.contains("hunter2"), "{url}: {message}");
        }
    }
}
