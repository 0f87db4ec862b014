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

/// The optional ones come first, so that a folder with the weights is a complete one.
const OPTIONAL: [&str; 4] =
    ["sentence_bert_config.json", "1_Pooling/config.json", "config_sentence_transformers.json", MODULES];
const MODULES: &str = "modules.json";
const REQUIRED: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];
const SILENCE: Duration = Duration::from_secs(60);

type Fault = Box<dyn std::error::Error>;

/// The folder that holds the model called `name`. `at_hand` is where it was last time.
pub fn fetch(name: &str, at_hand: Option<PathBuf>, deadline: &Deadline) -> Result<PathBuf> {
    let download = Download {
        base_url: format!("{}/{name}/resolve/main", config::hub_endpoint()),
        token: config::hub_token(),
        in_cache: config::hub_cache().join(format!("models--{}", name.replace('/', "--"))),
        deadline,
    };
    let cached = at_hand.or_else(|| download.cached_snapshot());
    if let Some(folder) = &cached
        && is_complete(folder)
    {
        return Ok(folder.clone());
    }
    let run =
        || tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(download.run(cached));
    run().map_err(|fault| {
        Error::failed(
            format!("Cannot fetch the model {name} from the Hugging Face hub: {fault}."),
            "Check the name and the network, or set HIVE_EMBED_MODEL to a folder that holds the model.",
        )
    })
}

/// Version 1 fetched fewer files, so a folder in the hub's cache may lack some. Any other is the user's own.
fn is_complete(folder: &Path) -> bool {
    let is_in_hub_cache = folder.parent().is_some_and(|above| above.ends_with("snapshots"));
    let has = |file: &str| folder.join(file).exists();
    !is_in_hub_cache || (has(MODULES) && module_files(folder).iter().all(|file| has(file)))
}

struct Download<'a> {
    base_url: String,
    token: Option<String>,
    /// The model's folder in the hub's cache.
    in_cache: PathBuf,
    deadline: &'a Deadline,
}

impl Download<'_> {
    fn cached_snapshot(&self) -> Option<PathBuf> {
        let commit = files::read_settings(&self.in_cache.join("refs/main"))?;
        let folder = self.in_cache.join("snapshots").join(commit.trim());
        REQUIRED.iter().all(|file| folder.join(file).exists()).then_some(folder)
    }

    async fn run(&self, cached: Option<PathBuf>) -> Result<PathBuf, Fault> {
        if let Some(folder) = cached {
            // Without a network, the model still works as well as it did.
            let _ = self.fill(&folder).await;
            return Ok(folder);
        }
        let head = self
            .request(Method::HEAD, REQUIRED[0], Policy::custom(within_the_hub))
            .await?
            .error_for_status()?;
        let commit = head.headers().get("x-repo-commit").and_then(|commit| commit.to_str().ok());
        let commit = commit
            .filter(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit()))
            .ok_or("it names no commit")?;
        let folder = self.in_cache.join("snapshots").join(commit);
        self.fill(&folder).await?;
        std::fs::create_dir_all(self.in_cache.join("refs"))?;
        std::fs::write(self.in_cache.join("refs/main"), commit)?;
        Ok(folder)
    }

    async fn fill(&self, folder: &Path) -> Result<(), Fault> {
        for file in OPTIONAL {
            self.get(folder, file).await?;
        }
        for file in module_files(folder).iter().map(String::as_str).chain(REQUIRED) {
            self.get(folder, file).await?;
        }
        Ok(())
    }

    async fn get(&self, folder: &Path, file: &str) -> Result<(), Fault> {
        if folder.join(file).exists() {
            return Ok(());
        }
        let response = self.request(Method::GET, file, Policy::default()).await?;
        let is_absent = [StatusCode::NOT_FOUND, StatusCode::FORBIDDEN].contains(&response.status());
        if is_absent && !REQUIRED.contains(&file) {
            return Ok(());
        }
        save(response.error_for_status()?, &folder.join(file), self.deadline).await
    }

    async fn request(&self, method: Method, file: &str, redirects: Policy) -> reqwest::Result<Response> {
        let client =
            Client::builder().redirect(redirects).connect_timeout(SILENCE).read_timeout(SILENCE).build()?;
        let mut request = client.request(method, format!("{}/{file}", self.base_url));
        if let Some(token) = &self.token {
            request = request.bearer_auth(token);
        }
        request.send().await
    }
}

/// The files of the pooling and dense modules that the model in `folder` lists.
fn module_files(folder: &Path) -> Vec<String> {
    let modules = files::read_settings(&folder.join(MODULES)).unwrap_or_default();
    let mut files = Vec::new();
    for module in serde_json::from_str::<Vec<serde_json::Value>>(&modules).unwrap_or_default() {
        let [path, kind] = ["path", "type"].map(|key| module[key].as_str().unwrap_or_default());
        // The list comes from the network, so a path from it is only ever a plain name.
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

/// The hub names the commit; the storage that it sends downloads on to does not.
fn within_the_hub(attempt: Attempt) -> reqwest::redirect::Action {
    let is_same_host = attempt.previous().iter().all(|earlier| earlier.host() == attempt.url().host());
    if is_same_host && attempt.previous().len() < 10 { attempt.follow() } else { attempt.stop() }
}

async fn save(mut response: Response, path: &Path, deadline: &Deadline) -> Result<(), Fault> {
    let folder = path.with_file_name("");
    std::fs::create_dir_all(&folder)?;
    let (mut file, mut done) = (tempfile::NamedTempFile::new_in(folder)?, 0);
    let total = response.content_length().unwrap_or_default() as usize;
    while let Some(chunk) = response.chunk().await? {
        file.write_all(&chunk)?;
        done += chunk.len();
        deadline.report(done >> 20, total >> 20, "downloading, MB");
    }
    file.as_file().sync_all()?;
    Ok(file.persist(path).map(drop)?)
}
