//! The steps that a sentence-transformers model runs around its encoder: prompts, pooling and dense layers.

use std::path::Path;

use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use super::model::{Fingerprint, ModelError, TextRole};
use crate::platform::files;

/// How the vectors of a text's tokens are combined into one. The variants' names are hashed into fingerprints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Pooling {
    First,
    Max,
    Mean,
    MeanOverRoot,
    WeightedMean,
    Last,
}

/// Each pooling with its name in a model's settings, and the flag that older models use instead. The results of several
/// flags are concatenated in this order.
const POOLINGS: [(Pooling, &str, &str); 6] = [
    (Pooling::First, "cls", "pooling_mode_cls_token"),
    (Pooling::Max, "max", "pooling_mode_max_tokens"),
    (Pooling::Mean, "mean", "pooling_mode_mean_tokens"),
    (Pooling::MeanOverRoot, "mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens"),
    (Pooling::WeightedMean, "weightedmean", "pooling_mode_weightedmean_tokens"),
    (Pooling::Last, "lasttoken", "pooling_mode_lasttoken"),
];

/// A step after pooling. Its `Debug` form is hashed into fingerprints.
#[derive(Debug)]
enum OutputLayer {
    Dense { weights: Vec<f32>, bias: Vec<f32>, has_tanh: bool },
    Normalize,
}

/// A model's prompts, and the steps that turn its encoder's output into one vector.
pub struct ModelPipeline {
    query_prompt: String,
    passage_prompt: String,
    /// Whether the prompt's own tokens are pooled too.
    pub pools_prompt: bool,
    poolings: Vec<Pooling>,
    layers: Vec<OutputLayer>,
    pub fingerprint: Fingerprint,
}

/// The JSON in the file `name` of a model's `folder`. `null` if the file is missing or invalid.
pub fn read_settings(folder: &Path, name: &str) -> Value {
    files::read_settings(&folder.join(name))
        .and_then(|text| serde_json::from_str(&text).ok())
        .unwrap_or_default()
}

impl ModelPipeline {
    /// Reads the prompts, pooling and output layers of the model in `folder`. Fails on a module that is not supported.
    pub fn load(folder: &Path) -> Result<Self, ModelError> {
        let default_pooling_settings = read_settings(folder, "1_Pooling/config.json");
        let mut pooling_settings = default_pooling_settings.clone();
        let mut layers = Vec::new();
        for module in read_settings(folder, "modules.json").as_array().into_iter().flatten() {
            let module_folder = folder.join(module["path"].as_str().unwrap_or_default());
            let class_path = module["type"].as_str().unwrap_or_default();
            match class_path.rsplit('.').next().unwrap_or_default() {
                "Transformer" | "Dropout" => {}
                "Pooling" => pooling_settings = read_settings(&module_folder, "config.json"),
                "Dense" => layers.push(OutputLayer::load_dense(&module_folder)?),
                "Normalize" => layers.push(OutputLayer::Normalize),
                other => return Err(format!("its {other} module does not run in process").into()),
            }
        }
        // Trailing normalization is dropped, since every vector is normalized in the end anyway.
        while matches!(layers.last(), Some(OutputLayer::Normalize)) {
            layers.pop();
        }
        let model_settings = read_settings(folder, "config_sentence_transformers.json");
        let mut pipeline = Self {
            query_prompt: find_prompt(&model_settings, &["query"]),
            passage_prompt: find_prompt(&model_settings, &["document", "passage", "corpus"]),
            pools_prompt: pooling_settings["include_prompt"] != false,
            poolings: poolings_in(&pooling_settings)?,
            layers,
            fingerprint: Fingerprint::default(),
        };
        let version_1_pooling = if default_pooling_settings["pooling_mode_cls_token"] == true {
            Pooling::First
        } else {
            Pooling::Mean
        };
        pipeline.fingerprint = Fingerprint {
            queries: pipeline.fingerprint_of(TextRole::Query, version_1_pooling),
            passages: pipeline.fingerprint_of(TextRole::Passage, version_1_pooling),
        };
        Ok(pipeline)
    }

    /// A hash of the settings that shape the vectors of `role`. Vectors stored by version 1 have an empty fingerprint,
    /// and were made with `version_1_pooling` and no prompt or output layers. The result is empty for those same
    /// settings, so that such vectors stay valid.
    fn fingerprint_of(&self, role: TextRole, version_1_pooling: Pooling) -> String {
        let prompt = self.prompt(role);
        if prompt.is_empty() && self.poolings == [version_1_pooling] && self.layers.is_empty() {
            return String::new();
        }
        let description = format!("{prompt:?} {} {:?} {:?}", self.pools_prompt, self.poolings, self.layers);
        format!("{:016x}", xxh3_64(description.as_bytes()))
    }

    /// The prompt to put before a text of this `role`.
    pub fn prompt(&self, role: TextRole) -> &str {
        match role {
            TextRole::Query => &self.query_prompt,
            TextRole::Passage => &self.passage_prompt,
        }
    }

    /// Computes a text's vector from those of its `tokens`: pools them, then applies the output layers.
    pub fn text_vector(&self, tokens: &[&[f32]]) -> Result<Vec<f32>, ModelError> {
        let mut vector: Vec<_> = self.poolings.iter().flat_map(|pooling| pooling.pool(tokens)).collect();
        for layer in &self.layers {
            vector = layer.apply(vector)?;
        }
        Ok(vector)
    }
}

/// The first non-empty prompt in a model's `settings` under one of `names`, or else its default prompt. Empty if the
/// model has neither.
fn find_prompt(settings: &Value, names: &[&str]) -> String {
    let default_name = settings["default_prompt_name"].as_str();
    for name in names.iter().copied().chain(default_name) {
        if let Some(prompt) = settings["prompts"][name].as_str()
            && !prompt.is_empty()
        {
            return prompt.to_owned();
        }
    }
    String::new()
}

/// The poolings that a pooling module's `settings` select: by one name or a list of names in `pooling_mode`, or else by
/// the older flags. The default is the mean.
fn poolings_in(settings: &Value) -> Result<Vec<Pooling>, ModelError> {
    let names = match &settings["pooling_mode"] {
        Value::Array(names) => names.as_slice(),
        single_name => std::slice::from_ref(single_name),
    };
    let mut poolings = Vec::new();
    for name in names.iter().filter_map(Value::as_str) {
        let Some((pooling, _, _)) = POOLINGS.iter().find(|(_, known_name, _)| *known_name == name) else {
            return Err(format!("its pooling, {name}, is unknown").into());
        };
        poolings.push(*pooling);
    }
    if poolings.is_empty() {
        for (pooling, _, flag) in POOLINGS {
            if settings[flag] == true {
                poolings.push(pooling);
            }
        }
    }
    Ok(if poolings.is_empty() { vec![Pooling::Mean] } else { poolings })
}

impl Pooling {
    /// Combines the vectors of `tokens` into one, dimension by dimension. Empty if there are no tokens.
    fn pool(self, tokens: &[&[f32]]) -> Vec<f32> {
        let Some(first) = tokens.first() else { return Vec::new() };
        let last = tokens[tokens.len() - 1];
        let count = tokens.len() as f32;
        let pool_dimension = |dimension: usize| {
            let values = tokens.iter().map(|token| token[dimension]);
            match self {
                Self::First => first[dimension],
                Self::Last => last[dimension],
                Self::Max => values.fold(f32::MIN, f32::max),
                Self::Mean => values.sum::<f32>() / count,
                Self::MeanOverRoot => values.sum::<f32>() / count.sqrt(),
                Self::WeightedMean => {
                    let weighted = values.zip(1..).map(|(value, position)| value * position as f32);
                    weighted.sum::<f32>() / (count * (count + 1.0) / 2.0)
                }
            }
        };
        (0..first.len()).map(pool_dimension).collect()
    }
}

impl OutputLayer {
    /// Loads the weights, bias and activation of the Dense module in `folder`.
    fn load_dense(folder: &Path) -> Result<Self, ModelError> {
        let settings = read_settings(folder, "config.json");
        let activation = settings["activation_function"].as_str().and_then(|path| path.rsplit('.').next());
        let has_tanh = match activation {
            None | Some("Tanh") => true,
            Some("Identity") => false,
            Some(other) => return Err(format!("its Dense module's {other} does not run in process").into()),
        };
        let file = std::fs::read(folder.join("model.safetensors"))
            .map_err(|_| "its Dense module has no model.safetensors")?;
        let tensors =
            safetensors::SafeTensors::deserialize(&file).map_err(|_| "its Dense module is damaged")?;
        let read_floats = |name| {
            let tensor =
                tensors.tensor(name).ok().filter(|tensor| tensor.dtype() == safetensors::Dtype::F32)?;
            Some(tensor.data().as_chunks().0.iter().copied().map(f32::from_le_bytes).collect::<Vec<_>>())
        };
        let weights = read_floats("linear.weight").ok_or("its Dense module has no 32-bit weights")?;
        Ok(Self::Dense { weights, bias: read_floats("linear.bias").unwrap_or_default(), has_tanh })
    }

    /// Runs `vector` through the layer: `weights * vector + bias` with an optional tanh, or normalization.
    fn apply(&self, vector: Vec<f32>) -> Result<Vec<f32>, ModelError> {
        let Self::Dense { weights, bias, has_tanh } = self else { return Ok(super::unit(vector)) };
        if weights.is_empty() || weights.len().checked_rem(vector.len()) != Some(0) {
            return Err("its Dense module does not fit its pooling".into());
        }
        let mut output = Vec::with_capacity(weights.len() / vector.len());
        for (index, row) in weights.chunks(vector.len()).enumerate() {
            let dot_product: f32 = row.iter().zip(&vector).map(|(weight, value)| weight * value).sum();
            let sum = dot_product + bias.get(index).unwrap_or(&0.0);
            output.push(if *has_tanh { sum.tanh() } else { sum });
        }
        Ok(output)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const TOKENS: [&[f32]; 2] = [&[1.0, 4.0], &[3.0, 0.0]];

    fn load_pipeline(files: &[(&str, Vec<u8>)]) -> ModelPipeline {
        let folder = tempfile::tempdir().unwrap();
        for (name, bytes) in files {
            let file = folder.path().join(name);
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, bytes).unwrap();
        }
        ModelPipeline::load(folder.path()).unwrap()
    }

    fn text(json: Value) -> Vec<u8> {
        json.to_string().into_bytes()
    }

    #[test]
    fn pooling_is_read_in_both_spellings_and_only_a_misread_one_outdates_vectors() {
        let cases = [
            (json!({ "pooling_mode": "cls" }), vec![1.0, 4.0], true),
            (json!({ "pooling_mode_cls_token": true }), vec![1.0, 4.0], false),
            (json!({ "pooling_mode": "mean" }), vec![2.0, 2.0], false),
            (json!({ "pooling_mode": ["max", "lasttoken"] }), vec![3.0, 4.0, 3.0, 0.0], true),
        ];
        for (pooling, vector, was_misread) in cases {
            let pipeline = load_pipeline(&[("1_Pooling/config.json", text(pooling))]);
            assert_eq!(
                (pipeline.text_vector(&TOKENS).unwrap(), !pipeline.fingerprint.passages.is_empty()),
                (vector, was_misread)
            );
        }
    }

    #[test]
    fn a_prompt_for_queries_alone_leaves_stored_vectors_good() {
        let prompts = json!({ "prompts": { "query": "query: ", "document": "" } });
        let pipeline = load_pipeline(&[("config_sentence_transformers.json", text(prompts))]);
        assert_eq!([pipeline.prompt(TextRole::Query), pipeline.prompt(TextRole::Passage)], ["query: ", ""]);
        assert!(pipeline.fingerprint.passages.is_empty() && !pipeline.fingerprint.queries.is_empty());
    }

    #[test]
    fn a_dense_module_follows_the_pooling() {
        let bytes = [1.0_f32, 2.0].map(f32::to_le_bytes).concat();
        let weight =
            safetensors::tensor::TensorView::new(safetensors::Dtype::F32, vec![1, 2], &bytes).unwrap();
        let pipeline = load_pipeline(&[
            (
                "modules.json",
                text(json!([{ "path": "2_Dense", "type": "sentence_transformers.models.Dense" }])),
            ),
            (
                "2_Dense/config.json",
                text(json!({ "activation_function": "torch.nn.modules.linear.Identity" })),
            ),
            ("2_Dense/model.safetensors", safetensors::serialize([("linear.weight", weight)], None).unwrap()),
        ]);
        assert_eq!(pipeline.text_vector(&TOKENS).unwrap(), [6.0]);
    }
}
