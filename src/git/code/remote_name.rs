//! The many spellings of one remote's URL.

use url::Url;

use crate::text::fold_name;

/// A remote without its scheme, user, port and `.git`, and in no case.
#[derive(Debug, PartialEq, Eq)]
pub struct RemoteName {
    /// Empty for a folder, and for the short form `acme/shop`.
    host: String,
    path: String,
}

impl RemoteName {
    /// Of a URL, of ssh's `git@host:path`, or of `host/path` as people type it.
    pub fn of(typed: &str) -> Self {
        let typed = fold_name(typed.trim());
        let (host, path) = match (Url::parse(&typed), typed.split_once(':'), typed.split_once('/')) {
            (Ok(url), ..) if typed.contains("://") => {
                (url.host_str().unwrap_or_default().to_owned(), url.path().to_owned())
            }
            (_, Some((login, path)), _) if !login.contains('/') => {
                (login.rsplit('@').next().unwrap_or(login).to_owned(), path.to_owned())
            }
            (_, _, Some((host, path))) if host.contains('.') => (host.to_owned(), path.to_owned()),
            _ => (String::new(), typed.clone()),
        };
        // Hosts serve ssh and the web under these names, and Azure's two paths differ by these parts.
        let host = host.trim_start_matches("www.").trim_start_matches("ssh.").to_owned();
        let path = path.trim_matches('/').trim_end_matches(".git").replace("/_git/", "/");
        Self { host, path: path.trim_start_matches("v3/").to_owned() }
    }

    /// Whether both name one repository. A host without a dot is an alias from ssh's settings, and can be any.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let is_alias = |host: &str| !host.contains('.');
        !self.path.is_empty()
            && self.path == other.path
            && (self.host == other.host || is_alias(&self.host) || is_alias(&other.host))
    }

    /// Its path on its host, such as `acme/shop`.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The repository's own name.
    pub fn repository(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }
}

/// `url` without a user or a password, either of which can be a token.
pub fn without_credentials(url: &str) -> String {
    match url.split_once("://") {
        Some((scheme, rest)) => format!("{scheme}://{}", rest.rsplit('@').next().unwrap_or(rest)),
        None => url.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_remote_is_the_same() {
        let is_same = |one, other| RemoteName::of(one).is_same_as(&RemoteName::of(other));
        for spelling in [
            "git@example.com:acme/shop.git",
            "ssh://git@example.com:2222/acme/shop",
            "https://me:pw@www.Example.com/Acme/Shop.git/",
            "example.com/acme/shop",
            "work-account:acme/shop",
            "acme/shop",
        ] {
            assert!(is_same("https://example.com/acme/shop", spelling), "{spelling}");
        }
        for other in ["https://example.org/acme/shop", "git@example.com:other/shop", "shop", ""] {
            assert!(!is_same("https://example.com/acme/shop", other), "{other}");
        }
        assert!(is_same(
            "git@ssh.dev.azure.com:v3/acme/web/shop",
            "https://acme@dev.azure.com/acme/web/_git/shop"
        ));
    }
}
