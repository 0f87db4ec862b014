//! What every embedding model has in common, wherever it runs.

/// What a text is. Some models want each kind marked by a prompt.
#[derive(Clone, Copy)]
pub enum TextRole {
    Query,
    Passage,
}

/// Stands for a model's prompts, pooling and dense layers. Each part is empty for the plain kind of model,
/// and so in a marker of version 1, which took every model for that kind.
#[derive(Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Fingerprint {
    pub queries: String,
    pub passages: String,
}

/// Why a model cannot be loaded or run.
#[cfg(feature = "local-embeddings")]
pub type ModelError = Box<dyn std::error::Error + Send + Sync>;

/// `vector` at length 1; zero stays zero.
pub fn unit(mut vector: Vec<f32>) -> Vec<f32> {
    let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
    for value in &mut vector {
        *value /= length;
    }
    vector
}
