//! Fetches a model from the Hugging Face hub into the standard cache. Only `index --semantic` calls this.
//!
//! A model's folder there has `snapshots/<commit>/` with the files, and `refs/main` with the latest commit.
//! That commit is asked for with HEAD, as the Python client does, since mirrors do not answer a ranged GET.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::redirect::{Attempt, Policy};
use reqwest::{Client, Method, Response, StatusCode};

use crate::config;
use crate::deadline::Deadline;
use crate::error::{Error, Result};
use crate::platform::files;

/// The files that a model may lack. They are downloaded first, so that a folder with the weights is complete.
const OPTIONAL_FILES: [&str; 4] =
    ["sentence_bert_config.json", "1_Pooling/config.json", "config_sentence_transformers.json", MODULES_FILE];
const MODULES_FILE: &str = "modules.json";
const REQUIRED_FILES: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];
/// The longest wait for a connection, or for more data.
const NETWORK_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_REDIRECTS: usize = 10;

type DownloadError = Box<dyn std::error::Error>;

/// Returns the folder that holds the model `name`, after downloading any missing files. `known_folder` is where the
/// model was found last time.
pub fn fetch(name: &str, known_folder: Option<PathBuf>, deadline: &Deadline) -> Result<PathBuf> {
    let download = Download {
        base_url: format!("{}/{name}/resolve/main", config::hub_endpoint()),
        token: config::hub_token(),
        cache_folder: config::hub_cache().join(format!("models--{}", name.replace('/', "--"))),
        deadline,
    };
    let cached = known_folder.or_else(|| download.cached_snapshot());
    if let Some(folder) = &cached
        && is_complete(folder)
    {
        return Ok(folder.clone());
    }
    download.run_blocking(cached).map_err(|error| {
        Error::failed(
            format!("Cannot fetch the model {name} from the Hugging Face hub: {error}."),
            "Check the name and the network, or set HIVE_EMBED_MODEL to a folder that holds the model.",
        )
    })
}

/// Whether the model in `folder` has `modules.json` and the files of the modules listed there. A folder in the hub's
/// cache may lack them, since an earlier release fetched fewer files. A folder outside that cache is the user's own,
/// and always counts as complete.
fn is_complete(folder: &Path) -> bool {
    let is_in_hub_cache = folder.parent().is_some_and(|parent| parent.ends_with("snapshots"));
    if !is_in_hub_cache {
        return true;
    }
    folder.join(MODULES_FILE).exists() && module_files(folder).iter().all(|file| folder.join(file).exists())
}

/// The download of one model.
struct Download<'a> {
    base_url: String,
    token: Option<String>,
    /// The model's folder in the hub's cache.
    cache_folder: PathBuf,
    deadline: &'a Deadline,
}

impl Download<'_> {
    /// The cached snapshot folder of the latest known commit, if it has all required files.
    fn cached_snapshot(&self) -> Option<PathBuf> {
        let commit = files::read_settings(&self.cache_folder.join("refs/main"))?;
        let folder = self.cache_folder.join("snapshots").join(commit.trim());
        let has_required_files = REQUIRED_FILES.iter().all(|file| folder.join(file).exists());
        if has_required_files { Some(folder) } else { None }
    }

    /// Runs the download to its end on a runtime of its own, and returns the model's folder.
    fn run_blocking(&self, cached: Option<PathBuf>) -> Result<PathBuf, DownloadError> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(self.run(cached))
    }

    /// Completes the `cached` folder if there is one, and otherwise downloads the latest commit into the hub's cache.
    /// Returns the model's folder.
    async fn run(&self, cached: Option<PathBuf>) -> Result<PathBuf, DownloadError> {
        if let Some(folder) = cached {
            // A failure is ignored, because the cached files still work without the missing ones.
            let _ = self.download_missing_files(&folder).await;
            return Ok(folder);
        }
        let head = self
            .request(Method::HEAD, REQUIRED_FILES[0], Policy::custom(follow_within_host))
            .await?
            .error_for_status()?;
        let commit = head.headers().get("x-repo-commit").and_then(|commit| commit.to_str().ok());
        let commit = commit
            .filter(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit()))
            .ok_or("it names no commit")?;
        let folder = self.cache_folder.join("snapshots").join(commit);
        self.download_missing_files(&folder).await?;
        std::fs::create_dir_all(self.cache_folder.join("refs"))?;
        std::fs::write(self.cache_folder.join("refs/main"), commit)?;
        Ok(folder)
    }

    /// Downloads each of the model's files that `folder` lacks. The optional files come first, since one of them lists
    /// the modules.
    async fn download_missing_files(&self, folder: &Path) -> Result<(), DownloadError> {
        for file in OPTIONAL_FILES {
            self.download_file(folder, file).await?;
        }
        for file in module_files(folder).iter().map(String::as_str).chain(REQUIRED_FILES) {
            self.download_file(folder, file).await?;
        }
        Ok(())
    }

    /// Downloads `file` into `folder` unless it is already there. The hub may lack a file that is not required.
    async fn download_file(&self, folder: &Path, file: &str) -> Result<(), DownloadError> {
        if folder.join(file).exists() {
            return Ok(());
        }
        let response = self.request(Method::GET, file, Policy::default()).await?;
        let is_absent = [StatusCode::NOT_FOUND, StatusCode::FORBIDDEN].contains(&response.status());
        if is_absent && !REQUIRED_FILES.contains(&file) {
            return Ok(());
        }
        save_response(response.error_for_status()?, &folder.join(file), self.deadline).await
    }

    /// Requests one of the model's files from the hub, with the user's token if there is one.
    async fn request(&self, method: Method, file: &str, redirects: Policy) -> reqwest::Result<Response> {
        let client = Client::builder()
            .redirect(redirects)
            .connect_timeout(NETWORK_TIMEOUT)
            .read_timeout(NETWORK_TIMEOUT)
            .build()?;
        let mut request = client.request(method, format!("{}/{file}", self.base_url));
        if let Some(token) = &self.token {
            request = request.bearer_auth(token);
        }
        request.send().await
    }
}

/// The files of the pooling and dense modules that the model in `folder` lists.
fn module_files(folder: &Path) -> Vec<String> {
    let modules = files::read_settings(&folder.join(MODULES_FILE)).unwrap_or_default();
    let mut files = Vec::new();
    for module in serde_json::from_str::<Vec<serde_json::Value>>(&modules).unwrap_or_default() {
        let path = module["path"].as_str().unwrap_or_default();
        let kind = module["type"].as_str().unwrap_or_default();
        // The list comes from the network, so only a plain folder name is accepted as a path.
        if path.is_empty() || !path.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            continue;
        }
        if kind.ends_with("Pooling") || kind.ends_with("Dense") {
            files.push(format!("{path}/config.json"));
        }
        if kind.ends_with("Dense") {
            files.push(format!("{path}/model.safetensors"));
        }
    }
    files
}

/// A redirect policy that stays on the first host. The hub redirects downloads to a storage host, but only the hub's
/// own response has the header that names the commit.
fn follow_within_host(attempt: Attempt) -> reqwest::redirect::Action {
    let is_same_host = attempt.previous().iter().all(|earlier| earlier.host() == attempt.url().host());
    if is_same_host && attempt.previous().len() < MAX_REDIRECTS { attempt.follow() } else { attempt.stop() }
}

/// Streams the body of `response` into a temporary file and renames that to `path`. Progress goes to `deadline`.
async fn save_response(
    mut response: Response,
    path: &Path,
    deadline: &Deadline,
) -> Result<(), DownloadError> {
    let folder = path.with_file_name("");
    std::fs::create_dir_all(&folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    let mut written_bytes = 0;
    let total_bytes = response.content_length().unwrap_or_default() as usize;
    while let Some(chunk) = response.chunk().await? {
        file.write_all(&chunk)?;
        written_bytes += chunk.len();
        deadline.report_progress(written_bytes >> 20, total_bytes >> 20, "downloading, MB");
    }
    file.as_file().sync_all()?;
    Ok(file.persist(path).map(drop)?)
}
