//! The types and helpers that local and remote embedding models share.

/// Whether a text is a query or a passage. Some models need each marked by a prompt.
#[derive(Clone, Copy)]
pub enum TextRole {
    Query,
    Passage,
}

/// Hashes of a model's prompts, pooling and dense layers, for queries and for passages. Each is empty for a plain
/// model, and also in a version 1 marker, since version 1 treated every model as plain.
#[derive(Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Fingerprint {
    pub queries: String,
    pub passages: String,
}

/// Why a model cannot be loaded or run.
#[cfg(feature = "local-embeddings")]
pub type ModelError = Box<dyn std::error::Error + Send + Sync>;

/// Scales `vector` to length 1. A zero vector stays zero.
pub fn unit(mut vector: Vec<f32>) -> Vec<f32> {
    let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
    for value in &mut vector {
        *value /= length;
    }
    vector
}
