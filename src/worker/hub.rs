//! Fetches a model from the Hugging Face hub into the standard cache. Only `index --semantic` calls this.

use std::path::PathBuf;

use hf_hub::api::tokio::{ApiBuilder, ApiError};

use crate::error::{Cannot, Error, Result};

const REQUIRED: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];
const OPTIONAL: [&str; 2] = ["sentence_bert_config.json", "1_Pooling/config.json"];

/// The folder that holds the model called `name`.
pub fn fetch(name: &str, show_progress: bool) -> Result<PathBuf> {
    let download = async {
        let model = ApiBuilder::from_env().with_progress(show_progress).build()?.model(name.to_owned());
        let mut file = PathBuf::new();
        for name in REQUIRED {
            file = model.get(name).await?;
        }
        for name in OPTIONAL {
            let _ = model.get(name).await;
        }
        Ok::<_, ApiError>(file.with_file_name(""))
    };
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().cannot("start the download")?;
    runtime.block_on(download).map_err(|error| {
        Error::failed(
            format!("Cannot fetch the model {name} from the Hugging Face hub: {error}."),
            "Check the name and the network, or set HIVE_EMBED_MODEL to a folder that holds the model.",
        )
    })
}
