//! What a sentence-transformers model does around its encoder: prompts, pooling and dense layers.

use std::path::Path;

use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use super::model::{Fingerprint, ModelError, TextRole};
use crate::platform::files;

/// How the vectors of a text's tokens become one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Pooling {
    First,
    Max,
    Mean,
    MeanOverRoot,
    WeightedMean,
    Last,
}

/// Each way of pooling by its name, and by the flag that older models have, in the order in which they are joined.
const POOLINGS: [(Pooling, &str, &str); 6] = [
    (Pooling::First, "cls", "pooling_mode_cls_token"),
    (Pooling::Max, "max", "pooling_mode_max_tokens"),
    (Pooling::Mean, "mean", "pooling_mode_mean_tokens"),
    (Pooling::MeanOverRoot, "mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens"),
    (Pooling::WeightedMean, "weightedmean", "pooling_mode_weightedmean_tokens"),
    (Pooling::Last, "lasttoken", "pooling_mode_lasttoken"),
];

/// A step after pooling.
#[derive(Debug)]
enum Layer {
    Dense { weights: Vec<f32>, bias: Vec<f32>, has_tanh: bool },
    Normalize,
}

pub struct ModelPipeline {
    query_prompt: String,
    passage_prompt: String,
    /// Whether the prompt's own tokens are pooled too.
    pub pools_prompt: bool,
    poolings: Vec<Pooling>,
    layers: Vec<Layer>,
    pub fingerprint: Fingerprint,
}

/// The JSON in one of a model's files; `null` if there is none.
pub fn settings(folder: &Path, name: &str) -> Value {
    files::read_settings(&folder.join(name))
        .and_then(|text| serde_json::from_str(&text).ok())
        .unwrap_or_default()
}

impl ModelPipeline {
    pub fn load(folder: &Path) -> Result<Self, ModelError> {
        let usual_pooling = settings(folder, "1_Pooling/config.json");
        let (mut pooling, mut layers) = (usual_pooling.clone(), Vec::new());
        for module in settings(folder, "modules.json").as_array().into_iter().flatten() {
            let place = folder.join(module["path"].as_str().unwrap_or_default());
            match module["type"].as_str().unwrap_or_default().rsplit('.').next().unwrap_or_default() {
                "Transformer" | "Dropout" => {}
                "Pooling" => pooling = settings(&place, "config.json"),
                "Dense" => layers.push(Layer::dense(&place)?),
                "Normalize" => layers.push(Layer::Normalize),
                other => return Err(format!("its {other} module does not run in process").into()),
            }
        }
        // Every vector is normalized in the end anyway.
        while layers.pop_if(|layer| matches!(layer, Layer::Normalize)).is_some() {}
        let general = settings(folder, "config_sentence_transformers.json");
        let prompt = |names: &[&str]| {
            let names = names.iter().copied().chain(general["default_prompt_name"].as_str());
            let mut prompts = names.filter_map(|name| general["prompts"][name].as_str());
            prompts.find(|prompt| !prompt.is_empty()).unwrap_or_default().to_owned()
        };
        let mut recipe = Self {
            query_prompt: prompt(&["query"]),
            passage_prompt: prompt(&["document", "passage", "corpus"]),
            pools_prompt: pooling["include_prompt"] != false,
            poolings: poolings_in(&pooling)?,
            layers,
            fingerprint: Fingerprint::default(),
        };
        let version_1 =
            if usual_pooling["pooling_mode_cls_token"] == true { Pooling::First } else { Pooling::Mean };
        recipe.fingerprint = Fingerprint {
            queries: recipe.fingerprint_of(TextRole::Query, version_1),
            passages: recipe.fingerprint_of(TextRole::Passage, version_1),
        };
        Ok(recipe)
    }

    /// Empty if version 1, which knew only that pooling, made the same vectors.
    fn fingerprint_of(&self, role: TextRole, version_1: Pooling) -> String {
        let prompt = self.prompt(role);
        if prompt.is_empty() && self.poolings == [version_1] && self.layers.is_empty() {
            return String::new();
        }
        let all = format!("{prompt:?} {} {:?} {:?}", self.pools_prompt, self.poolings, self.layers);
        format!("{:016x}", xxh3_64(all.as_bytes()))
    }

    /// What goes before a text.
    pub fn prompt(&self, role: TextRole) -> &str {
        match role {
            TextRole::Query => &self.query_prompt,
            TextRole::Passage => &self.passage_prompt,
        }
    }

    /// A text's vector, from those of its tokens.
    pub fn finish(&self, tokens: &[&[f32]]) -> Result<Vec<f32>, ModelError> {
        let mut vector: Vec<_> = self.poolings.iter().flat_map(|pooling| pooling.of(tokens)).collect();
        for layer in &self.layers {
            vector = layer.apply(vector)?;
        }
        Ok(vector)
    }
}

fn poolings_in(settings: &Value) -> Result<Vec<Pooling>, ModelError> {
    let named = &settings["pooling_mode"];
    let names = named.as_array().map_or(std::slice::from_ref(named), Vec::as_slice);
    let mut poolings = Vec::new();
    for name in names.iter().filter_map(Value::as_str) {
        let known = POOLINGS.iter().find(|(_, own, _)| *own == name);
        poolings.push(known.ok_or_else(|| format!("its pooling, {name}, is unknown"))?.0);
    }
    if poolings.is_empty() {
        poolings.extend(
            POOLINGS.iter().filter(|(.., flag)| settings[flag] == true).map(|(pooling, ..)| *pooling),
        );
    }
    Ok(if poolings.is_empty() { vec![Pooling::Mean] } else { poolings })
}

impl Pooling {
    fn of(self, tokens: &[&[f32]]) -> Vec<f32> {
        let (Some(first), Some(last)) = (tokens.first(), tokens.last()) else { return Vec::new() };
        let count = tokens.len() as f32;
        let pool = |dimension: usize| {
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
        (0..first.len()).map(pool).collect()
    }
}

impl Layer {
    fn dense(folder: &Path) -> Result<Self, ModelError> {
        let has_tanh = match settings(folder, "config.json")["activation_function"]
            .as_str()
            .and_then(|name| name.rsplit('.').next())
        {
            None | Some("Tanh") => true,
            Some("Identity") => false,
            Some(other) => return Err(format!("its Dense module's {other} does not run in process").into()),
        };
        let file = std::fs::read(folder.join("model.safetensors"))
            .map_err(|_| "its Dense module has no model.safetensors")?;
        let tensors =
            safetensors::SafeTensors::deserialize(&file).map_err(|_| "its Dense module is damaged")?;
        let numbers = |name| {
            let tensor =
                tensors.tensor(name).ok().filter(|tensor| tensor.dtype() == safetensors::Dtype::F32)?;
            Some(tensor.data().as_chunks().0.iter().copied().map(f32::from_le_bytes).collect::<Vec<_>>())
        };
        let weights = numbers("linear.weight").ok_or("its Dense module has no 32-bit weights")?;
        Ok(Self::Dense { weights, bias: numbers("linear.bias").unwrap_or_default(), has_tanh })
    }

    fn apply(&self, vector: Vec<f32>) -> Result<Vec<f32>, ModelError> {
        let Self::Dense { weights, bias, has_tanh } = self else { return Ok(super::unit(vector)) };
        if weights.is_empty() || weights.len().checked_rem(vector.len()) != Some(0) {
            return Err("its Dense module does not fit its pooling".into());
        }
        let output = |(index, row): (usize, &[f32])| {
            let sum = row.iter().zip(&vector).map(|(weight, value)| weight * value).sum::<f32>()
                + bias.get(index).unwrap_or(&0.0);
            if *has_tanh { sum.tanh() } else { sum }
        };
        Ok(weights.chunks(vector.len()).enumerate().map(output).collect())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const TOKENS: [&[f32]; 2] = [&[1.0, 4.0], &[3.0, 0.0]];

    fn recipe(files: &[(&str, Vec<u8>)]) -> ModelPipeline {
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
            let recipe = recipe(&[("1_Pooling/config.json", text(pooling))]);
            assert_eq!(
                (recipe.finish(&TOKENS).unwrap(), !recipe.fingerprint.passages.is_empty()),
                (vector, was_misread)
            );
        }
    }

    #[test]
    fn a_prompt_for_queries_alone_leaves_stored_vectors_good() {
        let prompts = json!({ "prompts": { "query": "query: ", "document": "" } });
        let recipe = recipe(&[("config_sentence_transformers.json", text(prompts))]);
        assert_eq!([recipe.prompt(TextRole::Query), recipe.prompt(TextRole::Passage)], ["query: ", ""]);
        assert!(recipe.fingerprint.passages.is_empty() && !recipe.fingerprint.queries.is_empty());
    }

    #[test]
    fn a_dense_module_follows_the_pooling() {
        let numbers = [1.0_f32, 2.0].map(f32::to_le_bytes).concat();
        let weight =
            safetensors::tensor::TensorView::new(safetensors::Dtype::F32, vec![1, 2], &numbers).unwrap();
        let recipe = recipe(&[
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
        assert_eq!(recipe.finish(&TOKENS).unwrap(), [6.0]);
    }
}
