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
const OPTIONAL: [&str; 2] = ["sentence_bert_config.json", "1_Pooling/config.json"];
const REQUIRED: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];
const SILENCE: Duration = Duration::from_secs(60);

type Fault = Box<dyn std::error::Error>;

/// The folder that holds the model called `name`.
pub fn fetch(name: &str, deadline: &Deadline) -> Result<PathBuf> {
    let (usual, (folder, token)) = (hf_hub::Cache::from_env(), crate::config::hub_cache_and_token());
    let token = token.or_else(|| usual.token());
    let model = folder.map_or(usual, hf_hub::Cache::new).model(name.to_owned());
    if let [Some(config), Some(_), Some(_)] = REQUIRED.map(|file| model.get(file)) {
        return Ok(config.with_file_name(""));
    }
    let hub = crate::config::hub_endpoint();
    let request = async |method, file: &str, redirects: Policy| {
        let client =
            Client::builder().redirect(redirects).connect_timeout(SILENCE).read_timeout(SILENCE).build()?;
        let request = client.request(method, format!("{hub}/{name}/resolve/main/{file}"));
        token.iter().fold(request, |request, token| request.bearer_auth(token)).send().await
    };
    let download = async {
        let head =
            request(Method::HEAD, REQUIRED[0], Policy::custom(within_the_hub)).await?.error_for_status()?;
        let commit = head.headers().get("x-repo-commit").and_then(|commit| commit.to_str().ok());
        let commit = commit
            .filter(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit()))
            .ok_or("it names no commit")?;
        let folder = model.pointer_path(commit);
        for file in OPTIONAL.into_iter().chain(REQUIRED).filter(|file| !folder.join(file).exists()) {
            let response = request(Method::GET, file, Policy::default()).await?;
            if REQUIRED.contains(&file)
                || ![StatusCode::NOT_FOUND, StatusCode::FORBIDDEN].contains(&response.status())
            {
                save(response.error_for_status()?, &folder.join(file), deadline).await?;
            }
        }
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
