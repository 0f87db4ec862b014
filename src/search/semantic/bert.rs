//! A BERT sentence encoder on rten's kernels, reading its weights straight from the mapped file.
//!
//! Graph runtimes copy safetensors weights into each process. Multiplying from the mapping lets
//! every server share one copy, and a batch is its texts end to end, so none is padded.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use memmap2::Mmap;
use rayon::prelude::*;
use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_tensor::{Layout, Matrix};
use rten_vecmath::{Gelu, Normalize, NormalizeOptions, Softmax, Sum, SumSquareSub};
use serde::Deserialize;
use tokenizers::{Tokenizer, TruncationParams};

use super::integer_layer::{IntegerGemm, IntegerLayer, QuantizedTokens};
use super::model::{ModelError, TextRole};
use super::pipeline::{self, ModelPipeline};
use crate::platform::files;

/// A batch is closed at this many tokens, which is few enough to stay in the CPU's cache.
const BATCH_TOKENS: usize = 96;
/// From this many tokens on, quantizing the weights first saves time.
const MIN_TOKENS_TO_QUANTIZE: usize = 1000;
/// The limit on a text's tokens if the model states none, and the lowest limit that is accepted.
const DEFAULT_MAX_TOKENS: usize = 256;
const LOWEST_MAX_TOKENS: usize = 8;
/// A word that the tokenizer splits into more pieces than this is unknown to the model.
const MAX_PIECES_OF_KNOWN_WORD: usize = 2;
/// The names of the dense layers within each encoder layer.
const DENSE_LAYERS: [&str; 6] = [
    "attention.self.query",
    "attention.self.key",
    "attention.self.value",
    "attention.output.dense",
    "intermediate.dense",
    "output.dense",
];

/// The quantized dense layers by name. They last for one call, so that an idle server holds no copy of the weights.
type IntegerLayers = HashMap<String, IntegerLayer>;

/// The matrix multiplication kernels and scratch space of one batch.
struct Kernels<'a> {
    floats: GemmExecutor,
    integers: IntegerGemm,
    /// Empty if the weights are used as floats, as they are stored.
    layers: &'a IntegerLayers,
    quantized_input: QuantizedTokens,
}

/// The fields of a model's `config.json` that the encoder needs.
#[derive(Deserialize)]
struct BertConfig {
    model_type: String,
    hidden_act: String,
    hidden_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    max_position_embeddings: usize,
    layer_norm_eps: f32,
}

/// A loaded BERT model.
pub struct Bert {
    config: BertConfig,
    tokenizer: Tokenizer,
    file: Mmap,
    /// The byte range of each 32-bit tensor in `file`, by name.
    tensors: HashMap<String, Range<usize>>,
    pub pipeline: ModelPipeline,
}

/// The buffers that the encoder layers of one batch reuse. Each has one row a token.
#[derive(Default)]
struct LayerBuffers {
    /// The attention's queries, and after that the output of each sublayer.
    query: Vec<f32>,
    key: Vec<f32>,
    value: Vec<f32>,
    attended: Vec<f32>,
    intermediate: Vec<f32>,
}

impl Bert {
    /// Loads a sentence-transformers model from its folder.
    pub fn load(folder: &Path) -> Result<Self, ModelError> {
        let config: BertConfig = serde_json::from_value(pipeline::read_settings(folder, "config.json"))
            .map_err(|_| "config.json is missing or does not describe a BERT model")?;
        if config.model_type != "bert"
            || config.hidden_act != "gelu"
            || config.hidden_size == 0
            || config.hidden_size.checked_rem(config.num_attention_heads) != Some(0)
        {
            return Err(format!("it is a {} model, and only BERT runs in process", config.model_type).into());
        }
        let tokenizer = load_tokenizer(folder, &config)?;
        let (file, _) = files::open_regular(&folder.join("model.safetensors"))
            .map_err(|_| "model.safetensors is missing")?;
        // SAFETY: the hub's cache never changes a file in place.
        let file = unsafe { Mmap::map(&file) }?;
        let tensors = tensor_ranges(&file)?;
        Ok(Self { config, tokenizer, tensors, pipeline: ModelPipeline::load(folder)?, file })
    }

    /// Whether the model knows fewer than half of the words in `text`, and so could only guess from their letters. A
    /// text with no words is gibberish too.
    pub fn is_gibberish(&self, text: &str) -> bool {
        let Ok(encoding) = self.tokenizer.encode(text, false) else { return true };
        let pieces = encoding.get_word_ids().iter().zip(encoding.get_tokens());
        let pieces: Vec<_> = pieces.filter(|(_, token)| token.contains(char::is_alphabetic)).collect();
        let mut word_count = 0;
        let mut known_count = 0;
        for word in pieces.chunk_by(|(word_id, _), (next_word_id, _)| word_id == next_word_id) {
            let (_, first_piece) = word[0];
            let is_in_vocabulary = word.len() <= MAX_PIECES_OF_KNOWN_WORD && !first_piece.contains("UNK");
            word_count += 1;
            // A word whose first piece is not ASCII counts as known, however many pieces it has.
            if is_in_vocabulary || !first_piece.is_ascii() {
                known_count += 1;
            }
        }
        word_count == 0 || known_count * 2 < word_count
    }

    /// Returns one vector for each of `texts`, which are encoded in parallel batches.
    pub fn embed(&self, texts: &[&str], role: TextRole) -> Result<Vec<Vec<f32>>, ModelError> {
        let prompt = self.pipeline.prompt(role);
        let encode =
            |text: &&str| Ok(self.tokenizer.encode_fast(format!("{prompt}{text}"), true)?.get_ids().to_vec());
        // Encoding the prompt alone appends a separator token, which is not there when a text follows the prompt.
        let prompt_tokens = encode(&"")?.len().saturating_sub(1);
        let skipped_tokens = if prompt.is_empty() || self.pipeline.pools_prompt { 0 } else { prompt_tokens };
        let sequences = texts.par_iter().map(encode).collect::<Result<Vec<_>, ModelError>>()?;
        let batches = split_into_batches(&sequences);
        let token_count: usize = sequences.iter().map(Vec::len).sum();
        let layers =
            if token_count >= MIN_TOKENS_TO_QUANTIZE { self.integer_layers()? } else { IntegerLayers::new() };
        let vectors_by_batch = batches.par_iter().map(|batch| self.forward(batch, skipped_tokens, &layers));
        Ok(vectors_by_batch.collect::<Result<Vec<_>, _>>()?.concat())
    }

    /// Quantizes every dense layer of the encoder, in parallel.
    fn integer_layers(&self) -> Result<IntegerLayers, ModelError> {
        let numbers = 0..self.config.num_hidden_layers;
        let names: Vec<_> = numbers
            .flat_map(|number| DENSE_LAYERS.map(|name| format!("encoder.layer.{number}.{name}")))
            .collect();
        let quantize = |name: String| {
            let (weight, bias, inputs) = self.dense(&name)?;
            Ok((name, IntegerLayer::new(&IntegerGemm::new(), weight, bias, inputs)?))
        };
        names.into_par_iter().map(quantize).collect()
    }

    /// Runs one batch of token `sequences` through the encoder, and returns each text's vector. The first
    /// `skipped_tokens` of each text are excluded from pooling.
    fn forward(
        &self,
        sequences: &[Vec<u32>],
        skipped_tokens: usize,
        layers: &IntegerLayers,
    ) -> Result<Vec<Vec<f32>>, ModelError> {
        let mut kernels = Kernels {
            floats: GemmExecutor::new(),
            integers: IntegerGemm::new(),
            layers,
            quantized_input: QuantizedTokens::default(),
        };
        // The state has one row a token, and each text is one span of it.
        let mut state = Vec::new();
        let mut spans = Vec::new();
        for token_ids in sequences {
            let start = state.len();
            self.append_embeddings(token_ids, &mut state)?;
            spans.push(start..state.len());
        }
        self.normalize(&mut state, None, "embeddings")?;
        let mut buffers = LayerBuffers::default();
        for number in 0..self.config.num_hidden_layers {
            self.run_layer(number, &mut kernels, &mut buffers, &spans, &mut state)?;
        }
        let mut vectors = Vec::with_capacity(spans.len());
        for span in spans {
            let tokens: Vec<_> = state[span].chunks(self.config.hidden_size).skip(skipped_tokens).collect();
            vectors.push(self.pipeline.text_vector(&tokens)?);
        }
        Ok(vectors)
    }

    /// Appends to `state` the input vector of each token: the sum of its word, position and token type embeddings.
    fn append_embeddings(&self, token_ids: &[u32], state: &mut Vec<f32>) -> Result<(), ModelError> {
        let width = self.config.hidden_size;
        let embedding = |table: &str, index: usize| {
            self.tensor(&format!("embeddings.{table}_embeddings.weight"))?
                .get(index * width..(index + 1) * width)
                .ok_or(ModelError::from("its tables are too small"))
        };
        for (position, id) in token_ids.iter().enumerate() {
            let word_row = embedding("word", *id as usize)?;
            let position_row = embedding("position", position)?;
            let type_row = embedding("token_type", 0)?;
            let components = word_row.iter().zip(position_row).zip(type_row);
            state.extend(components.map(|((word, position), token_type)| word + position + token_type));
        }
        Ok(())
    }

    /// Updates `state` with the encoder layer of this `number`: self-attention within each text's span, then the
    /// feed-forward network. Each is followed by a residual connection and a layer norm.
    fn run_layer(
        &self,
        number: usize,
        kernels: &mut Kernels,
        buffers: &mut LayerBuffers,
        spans: &[Range<usize>],
        state: &mut [f32],
    ) -> Result<(), ModelError> {
        let LayerBuffers { query, key, value, attended, intermediate } = buffers;
        let layer = format!("encoder.layer.{number}");
        let [query_name, key_name, value_name, attention_output_name, intermediate_name, output_name] =
            DENSE_LAYERS.map(|name| format!("{layer}.{name}"));

        self.linear(kernels, state, [(&query_name, &mut *query), (&key_name, key), (&value_name, value)])?;
        attended.resize(state.len(), 0.0);
        for span in spans.iter().filter(|span| !span.is_empty()) {
            self.attend(
                &kernels.floats,
                &query[span.clone()],
                &key[span.clone()],
                &value[span.clone()],
                &mut attended[span.clone()],
            )?;
        }
        // The queries have been used, so their buffer takes the output of each sublayer.
        let output = query;
        self.linear(kernels, attended, [(&attention_output_name, &mut *output)])?;
        self.normalize(state, Some(output), &format!("{layer}.attention.output"))?;

        self.linear(kernels, state, [(&intermediate_name, &mut *intermediate)])?;
        Gelu {}.map_mut(intermediate);
        self.linear(kernels, intermediate, [(&output_name, &mut *output)])?;
        self.normalize(state, Some(output), &format!("{layer}.output"))
    }

    /// Multi-head self-attention within one text. For each head, writes `softmax(query * keyᵀ / √head_width) * value`
    /// to that head's columns of `output`. Every slice has one row a token.
    fn attend(
        &self,
        gemm: &GemmExecutor,
        query: &[f32],
        key: &[f32],
        value: &[f32],
        output: &mut [f32],
    ) -> Result<(), ModelError> {
        let width = self.config.hidden_size;
        let tokens = query.len() / width;
        let head_width = width / self.config.num_attention_heads;
        let mut weights = vec![0.0; tokens * tokens];
        let mut head_output = vec![0.0; tokens * head_width];
        for start in (0..width).step_by(head_width) {
            let head_columns = |rows| Matrix::from_slice_with_strides([tokens, head_width], rows, [width, 1]);
            let query = head_columns(&query[start..]);
            let key = head_columns(&key[start..]);
            let value = head_columns(&value[start..]);
            let options = GemmOptions { alpha: (head_width as f32).powf(-0.5), ..GemmOptions::default() };
            gemm.gemm(
                &mut weights,
                GemmInputA::Unpacked(query?),
                GemmInputB::Unpacked(key?.transposed()),
                options,
            )?;
            for row in weights.chunks_mut(tokens) {
                Softmax::new_mut(row).dispatch();
            }
            let weights = Matrix::try_from_data([tokens, tokens], &weights[..])?;
            gemm.gemm(
                &mut head_output,
                GemmInputA::Unpacked(weights),
                GemmInputB::Unpacked(value?),
                GemmOptions::default(),
            )?;
            for (token_row, head_row) in output.chunks_mut(width).zip(head_output.chunks(head_width)) {
                token_row[start..start + head_width].copy_from_slice(head_row);
            }
        }
        Ok(())
    }

    /// Runs `input` through several dense layers. `outputs` pairs each layer's name with the buffer for its result. If
    /// the layers are quantized, `input` is quantized once for all of them.
    fn linear<const N: usize>(
        &self,
        kernels: &mut Kernels,
        input: &[f32],
        outputs: [(&String, &mut Vec<f32>); N],
    ) -> Result<(), ModelError> {
        if let Some(first) = kernels.layers.get(outputs[0].0) {
            first.quantize_input(input, &mut kernels.quantized_input);
        }
        for (name, output) in outputs {
            match kernels.layers.get(name) {
                Some(layer) => layer.apply(&kernels.integers, &mut kernels.quantized_input, output)?,
                None => self.linear_in_floats(&kernels.floats, input, output, name)?,
            }
        }
        Ok(())
    }

    /// The weight and the bias of the dense layer called `name`, and how many inputs it has.
    fn dense(&self, name: &str) -> Result<(&[f32], &[f32], usize), ModelError> {
        let weight = self.tensor(&format!("{name}.weight"))?;
        let bias = self.tensor(&format!("{name}.bias"))?;
        let inputs = weight.len().checked_div(bias.len()).unwrap_or(0);
        if inputs == 0 {
            return Err("a layer is empty".into());
        }
        Ok((weight, bias, inputs))
    }

    /// Runs `input` through the dense layer called `name` with its stored float weights, and puts the result in
    /// `output`.
    fn linear_in_floats(
        &self,
        gemm: &GemmExecutor,
        input: &[f32],
        output: &mut Vec<f32>,
        name: &str,
    ) -> Result<(), ModelError> {
        let (weight, bias, inputs) = self.dense(name)?;
        let input = Matrix::try_from_data([input.len() / inputs, inputs], input)?;
        let weight = Matrix::try_from_data([bias.len(), inputs], weight)?;
        output.resize(input.shape()[0] * bias.len(), 0.0);
        let options = GemmOptions { bias: Some(BiasVector::Row(bias)), ..GemmOptions::default() };
        Ok(gemm.gemm(
            output,
            GemmInputA::Unpacked(input),
            GemmInputB::Unpacked(weight.transposed()),
            options,
        )?)
    }

    /// Adds `residual` to `state`, then applies the layer norm stored under `name` to each token.
    fn normalize(&self, state: &mut [f32], residual: Option<&[f32]>, name: &str) -> Result<(), ModelError> {
        let scale = self.tensor(&format!("{name}.LayerNorm.weight"))?;
        let bias = self.tensor(&format!("{name}.LayerNorm.bias"))?;
        let width = self.config.hidden_size;
        if scale.len() != width || bias.len() != width {
            return Err("its weights do not match config.json".into());
        }
        for (value, added) in state.iter_mut().zip(residual.unwrap_or_default()) {
            *value += added;
        }
        for token in state.chunks_mut(width) {
            let mean = Sum::new(token).dispatch() / width as f32;
            let variance = SumSquareSub::new(token, mean).dispatch() / width as f32;
            let deviation = (variance + self.config.layer_norm_eps).sqrt();
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: deviation.recip(),
                element_scale: Some(scale),
                bias: 0.0,
                element_bias: Some(bias),
            };
            Normalize::new_mut(token, options).dispatch();
        }
        Ok(())
    }

    /// The values of the 32-bit tensor called `name`, borrowed from the mapped file.
    fn tensor(&self, name: &str) -> Result<&[f32], ModelError> {
        let bytes = self.tensors.get(name).and_then(|range| self.file.get(range.clone()));
        bytes
            .and_then(|bytes| bytemuck::try_cast_slice(bytes).ok())
            .ok_or_else(|| format!("it has no 32-bit tensor {name}").into())
    }
}

/// Loads the tokenizer in `folder`, set to pad nothing and to truncate at the model's maximum length.
fn load_tokenizer(folder: &Path, config: &BertConfig) -> Result<Tokenizer, ModelError> {
    let stated_length =
        pipeline::read_settings(folder, "sentence_bert_config.json")["max_seq_length"].as_u64();
    let max_length = stated_length
        .map_or(DEFAULT_MAX_TOKENS, |length| length as usize)
        .min(config.max_position_embeddings)
        .max(LOWEST_MAX_TOKENS);
    let mut tokenizer = Tokenizer::from_file(folder.join("tokenizer.json"))
        .map_err(|_| "tokenizer.json is missing or damaged")?;
    tokenizer
        .with_padding(None)
        .with_truncation(Some(TruncationParams { max_length, ..TruncationParams::default() }))?;
    Ok(tokenizer)
}

/// The byte range of each 32-bit tensor in a safetensors `file`, by its name without the `bert.` prefix.
fn tensor_ranges(file: &[u8]) -> Result<HashMap<String, Range<usize>>, ModelError> {
    let tensors = safetensors::SafeTensors::deserialize(file).map_err(|_| "model.safetensors is damaged")?;
    let mut ranges = HashMap::new();
    for (name, tensor) in tensors.iter() {
        if tensor.dtype() == safetensors::Dtype::F32 {
            let start = tensor.data().as_ptr().addr() - file.as_ptr().addr();
            ranges.insert(name.trim_start_matches("bert.").to_owned(), start..start + tensor.data().len());
        }
    }
    Ok(ranges)
}

/// Groups consecutive token `sequences` into batches. A batch ends with the sequence that fills [`BATCH_TOKENS`].
fn split_into_batches(sequences: &[Vec<u32>]) -> Vec<&[Vec<u32>]> {
    let mut batches = Vec::new();
    let mut batch_start = 0;
    let mut batch_tokens = 0;
    for (index, sequence) in sequences.iter().enumerate() {
        batch_tokens += sequence.len();
        if batch_tokens >= BATCH_TOKENS || index + 1 == sequences.len() {
            batches.push(&sequences[batch_start..=index]);
            batch_start = index + 1;
            batch_tokens = 0;
        }
    }
    batches
}
