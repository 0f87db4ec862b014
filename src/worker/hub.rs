//! Fetches a model from the Hugging Face hub into the standard cache. Only `index --semantic` calls this.
//!
//! The cache and the token are hf-hub's. Its downloader asks for a file's commit with a ranged GET,
//! which mirrors of the hub do not answer; the Python client's HEAD works everywhere.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::redirect::{Attempt, Policy};
use reqwest::{Client, Method, Response, StatusCode};

use crate::deadline::Deadline;
use crate::error::{Error, Result};

/// The optional ones come first, so that a folder with the weights is a complete one.
const OPTIONAL: [&str; 4] =
    ["sentence_bert_config.json", "1_Pooling/config.json", "config_sentence_transformers.json", MODULES];
const MODULES: &str = "modules.json";
const REQUIRED: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];
const SILENCE: Duration = Duration::from_secs(60);

type Fault = Box<dyn std::error::Error>;

/// The folder that holds the model called `name`. `at_hand` is where it was last time.
pub fn fetch(name: &str, at_hand: Option<PathBuf>, deadline: &Deadline) -> Result<PathBuf> {
    let (usual, (folder, token)) = (hf_hub::Cache::from_env(), crate::config::hub_cache_and_token());
    let token = token.or_else(|| usual.token());
    let model = folder.map_or(usual, hf_hub::Cache::new).model(name.to_owned());
    let cached = at_hand.or_else(|| match REQUIRED.map(|file| model.get(file)) {
        [Some(config), Some(_), Some(_)] => Some(config.with_file_name("")),
        _ => None,
    });
    // Version 1 fetched fewer files, so a folder of its own is completed. Only a folder of the hub's is.
    let is_complete = |folder: &&PathBuf| {
        let is_snapshot = folder.parent().is_some_and(|above| above.ends_with("snapshots"));
        !is_snapshot
            || (folder.join(MODULES).exists()
                && module_files(folder).iter().all(|file| folder.join(file).exists()))
    };
    if let Some(folder) = cached.as_ref().filter(is_complete) {
        return Ok(folder.clone());
    }
    let hub = crate::config::hub_endpoint();
    let request = async |method, file: &str, redirects: Policy| {
        let client =
            Client::builder().redirect(redirects).connect_timeout(SILENCE).read_timeout(SILENCE).build()?;
        let request = client.request(method, format!("{hub}/{name}/resolve/main/{file}"));
        token.iter().fold(request, |request, token| request.bearer_auth(token)).send().await
    };
    let get = async |folder: &Path, file: &str| {
        if folder.join(file).exists() {
            return Ok(());
        }
        let response = request(Method::GET, file, Policy::default()).await?;
        if !REQUIRED.contains(&file)
            && [StatusCode::NOT_FOUND, StatusCode::FORBIDDEN].contains(&response.status())
        {
            return Ok(());
        }
        save(response.error_for_status()?, &folder.join(file), deadline).await
    };
    let fill = async |folder: &Path| {
        for file in OPTIONAL {
            get(folder, file).await?;
        }
        for file in module_files(folder).iter().map(String::as_str).chain(REQUIRED) {
            get(folder, file).await?;
        }
        Ok::<_, Fault>(())
    };
    let download = async {
        if let Some(folder) = cached {
            // Without a network, the model still works as well as it did.
            let _ = fill(&folder).await;
            return Ok(folder);
        }
        let head =
            request(Method::HEAD, REQUIRED[0], Policy::custom(within_the_hub)).await?.error_for_status()?;
        let commit = head.headers().get("x-repo-commit").and_then(|commit| commit.to_str().ok());
        let commit = commit
            .filter(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit()))
            .ok_or("it names no commit")?;
        let folder = model.pointer_path(commit);
        fill(&folder).await?;
        model.create_ref(commit)?;
        Ok::<_, Fault>(folder)
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.map_err(Fault::from).and_then(|runtime| runtime.block_on(download)).map_err(|fault| {
        Error::failed(
            format!("Cannot fetch the model {name} from the Hugging Face hub: {fault}."),
            "Check the name and the network, or set HIVE_EMBED_MODEL to a folder that holds the model.",
        )
    })
}

/// The files of the pooling and dense modules that the model in `folder` lists.
fn module_files(folder: &Path) -> Vec<String> {
    let modules = crate::platform::files::read_settings(&folder.join(MODULES)).unwrap_or_default();
    let mut files = Vec::new();
    for module in serde_json::from_str::<Vec<serde_json::Value>>(&modules).unwrap_or_default() {
        let [path, kind] = ["path", "type"].map(|key| module[key].as_str().unwrap_or_default());
        // The list is a stranger's, so a path from it is only ever a plain name.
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
