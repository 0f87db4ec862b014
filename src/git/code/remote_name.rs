//! Normalizes a remote's URL, so that different spellings of one remote compare as equal.

use url::Url;

use crate::text::fold_name;

/// A remote's host and path, case-folded and without scheme, user, port or `.git`.
#[derive(Debug, PartialEq, Eq)]
pub struct RemoteName {
    /// Empty for a folder, and for the short form `acme/shop`.
    host: String,
    path: String,
}

impl RemoteName {
    /// Parses a URL, ssh's `git@host:path`, or `host/path` as people type it.
    pub fn parse(remote: &str) -> Self {
        let (host, path) = split_host_and_path(&fold_name(remote.trim()));
        // One host can serve the web and ssh under these subdomains.
        let host = host.trim_start_matches("www.").trim_start_matches("ssh.").to_owned();
        // Azure's web URLs have `_git` in the path, and its ssh URLs have `v3`.
        let path = path.trim_matches('/').trim_end_matches(".git").replace("/_git/", "/");
        Self { host, path: path.trim_start_matches("v3/").to_owned() }
    }

    /// Whether both remotes name the same repository. A host without a dot is an ssh alias, and matches any host.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let is_alias = |host: &str| !host.contains('.');
        !self.path.is_empty()
            && self.path == other.path
            && (self.host == other.host || is_alias(&self.host) || is_alias(&other.host))
    }

    /// The repository's path on its host, such as `acme/shop`.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The last part of the path, such as `shop`.
    pub fn repository(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }
}

/// Splits a remote into its host and its path. The host is empty if `remote` names none.
fn split_host_and_path(remote: &str) -> (String, String) {
    if remote.contains("://")
        && let Ok(url) = Url::parse(remote)
    {
        return (url.host_str().unwrap_or_default().to_owned(), url.path().to_owned());
    }
    if let Some((user_and_host, path)) = remote.split_once(':')
        && !user_and_host.contains('/')
    {
        let host = user_and_host.rsplit('@').next().unwrap_or(user_and_host);
        return (host.to_owned(), path.to_owned());
    }
    if let Some((host, path)) = remote.split_once('/')
        && host.contains('.')
    {
        return (host.to_owned(), path.to_owned());
    }
    (String::new(), remote.to_owned())
}

/// Removes the user, the password and the query from `url`, since each can be a token. In ssh's short form
/// `git@host:path`, the user `git` is kept.
pub fn without_credentials(url: &str) -> String {
    match url.split_once("://") {
        Some((scheme, rest)) => {
            // A `?` starts the query only after a path, since a password may hold one too.
            let without_query = match rest.split_once('?') {
                Some((location, _)) if location.contains('/') => location,
                _ => rest,
            };
            format!("{scheme}://{}", without_query.rsplit('@').next().unwrap_or(without_query))
        }
        None => match url.split_once('@') {
            Some((user, rest)) if user != "git" && !user.contains(['/', '\\']) => rest.to_owned(),
            _ => url.to_owned(),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_remote_is_the_same() {
        let is_same = |one, other| RemoteName::parse(one).is_same_as(&RemoteName::parse(other));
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
