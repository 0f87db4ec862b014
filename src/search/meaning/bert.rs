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
use super::recipe::{self, ModelPipeline};
use crate::platform::files;

/// Few enough rows to stay in the CPU's cache.
const BATCH_TOKENS: usize = 96;
/// From so many tokens on, rounding the weights first pays.
const TOKENS_FOR_INTEGERS: usize = 1000;
const DENSE_LAYERS: [&str; 6] = [
    "attention.self.query",
    "attention.self.key",
    "attention.self.value",
    "attention.output.dense",
    "intermediate.dense",
    "output.dense",
];

/// The dense layers by name. They last for one call, so that an idle server holds no copy of the weights.
type IntegerLayers = HashMap<String, IntegerLayer>;

/// What one batch multiplies with.
struct Multiplier<'a> {
    floats: GemmExecutor,
    integers: IntegerGemm,
    /// Empty if the weights are used as they are stored.
    layers: &'a IntegerLayers,
    rounded: QuantizedTokens,
}

#[derive(Deserialize)]
struct Shape {
    model_type: String,
    hidden_act: String,
    hidden_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    max_position_embeddings: usize,
    layer_norm_eps: f32,
}

pub struct Bert {
    shape: Shape,
    tokenizer: Tokenizer,
    file: Mmap,
    tensors: HashMap<String, Range<usize>>,
    pub recipe: ModelPipeline,
}

impl Bert {
    /// Loads a sentence-transformers model from its folder.
    pub fn load(folder: &Path) -> Result<Self, ModelError> {
        let settings = |name| recipe::settings(folder, name);
        let shape: Shape = serde_json::from_value(settings("config.json"))
            .map_err(|_| "config.json is missing or does not describe a BERT model")?;
        if shape.model_type != "bert"
            || shape.hidden_act != "gelu"
            || shape.hidden_size == 0
            || shape.hidden_size.checked_rem(shape.num_attention_heads) != Some(0)
        {
            return Err(format!("it is a {} model, and only BERT runs in process", shape.model_type).into());
        }
        let max_length = settings("sentence_bert_config.json")["max_seq_length"]
            .as_u64()
            .map_or(256, |length| length as usize)
            .min(shape.max_position_embeddings)
            .max(8);
        let mut tokenizer = Tokenizer::from_file(folder.join("tokenizer.json"))
            .map_err(|_| "tokenizer.json is missing or damaged")?;
        tokenizer
            .with_padding(None)
            .with_truncation(Some(TruncationParams { max_length, ..TruncationParams::default() }))?;
        let (file, _) = files::open_regular(&folder.join("model.safetensors"))
            .map_err(|_| "model.safetensors is missing")?;
        // SAFETY: the hub's cache never changes a file in place.
        let file = unsafe { Mmap::map(&file) }?;
        let all = safetensors::SafeTensors::deserialize(&file).map_err(|_| "model.safetensors is damaged")?;
        let place = |(name, tensor): (&str, safetensors::tensor::TensorView)| {
            let start = tensor.data().as_ptr().addr() - file.as_ptr().addr();
            (tensor.dtype() == safetensors::Dtype::F32)
                .then(|| (name.trim_start_matches("bert.").to_owned(), start..start + tensor.data().len()))
        };
        let tensors = all.iter().filter_map(place).collect();
        Ok(Self { shape, tokenizer, tensors, recipe: ModelPipeline::load(folder)?, file })
    }

    /// Whether the model has no word for anything in `text`, and could only guess from its letters.
    pub fn is_gibberish(&self, text: &str) -> bool {
        let Ok(encoding) = self.tokenizer.encode(text, false) else { return true };
        let pieces: Vec<_> = encoding
            .get_word_ids()
            .iter()
            .zip(encoding.get_tokens())
            .filter(|(_, token)| token.contains(char::is_alphabetic))
            .collect();
        let is_known = |word: &[(&Option<u32>, &String)]| {
            word.len() <= 2 && !word[0].1.contains("UNK") || !word[0].1.is_ascii()
        };
        let words: Vec<_> = pieces.chunk_by(|a, b| a.0 == b.0).collect();
        words.iter().filter(|word| is_known(word)).count() * 2 <= words.len().saturating_sub(1)
            || words.is_empty()
    }

    /// One vector for each text.
    pub fn embed(&self, texts: &[&str], role: TextRole) -> Result<Vec<Vec<f32>>, ModelError> {
        let prompt = self.recipe.prompt(role);
        let encode =
            |text: &&str| Ok(self.tokenizer.encode_fast(format!("{prompt}{text}"), true)?.get_ids().to_vec());
        // The prompt alone ends in a separator, which in a whole text comes only at the end.
        let prompt_tokens = encode(&"")?.len().saturating_sub(1);
        let unpooled = if prompt.is_empty() || self.recipe.pools_prompt { 0 } else { prompt_tokens };
        let sequences = texts.par_iter().map(encode).collect::<Result<Vec<_>, ModelError>>()?;
        let mut filled = 0;
        let is_full = |ids: &Vec<u32>| {
            filled = (if filled >= BATCH_TOKENS { 0 } else { filled }) + ids.len();
            filled >= BATCH_TOKENS
        };
        let batches: Vec<_> = sequences.split_inclusive(is_full).collect();
        let is_long = sequences.iter().map(Vec::len).sum::<usize>() >= TOKENS_FOR_INTEGERS;
        let layers = if is_long { self.integer_layers()? } else { IntegerLayers::new() };
        Ok(batches
            .par_iter()
            .map(|batch| self.forward(batch, unpooled, &layers))
            .collect::<Result<Vec<_>, _>>()?
            .concat())
    }

    fn integer_layers(&self) -> Result<IntegerLayers, ModelError> {
        let numbers = 0..self.shape.num_hidden_layers;
        let names: Vec<_> = numbers
            .flat_map(|number| DENSE_LAYERS.map(|name| format!("encoder.layer.{number}.{name}")))
            .collect();
        let round = |name: String| {
            let (weight, bias, inputs) = self.dense(&name)?;
            Ok((name, IntegerLayer::new(&IntegerGemm::new(), weight, bias, inputs)?))
        };
        names.into_par_iter().map(round).collect()
    }

    /// The first `unpooled` tokens of each text have no part in its vector.
    fn forward(
        &self,
        sequences: &[Vec<u32>],
        unpooled: usize,
        layers: &IntegerLayers,
    ) -> Result<Vec<Vec<f32>>, ModelError> {
        let width = self.shape.hidden_size;
        let with = &mut Multiplier {
            floats: GemmExecutor::new(),
            integers: IntegerGemm::new(),
            layers,
            rounded: QuantizedTokens::default(),
        };
        let row = |table: &str, index: usize| {
            self.tensor(&format!("embeddings.{table}_embeddings.weight"))?
                .get(index * width..(index + 1) * width)
                .ok_or(ModelError::from("its tables are too small"))
        };
        let (mut state, mut spans) = (Vec::new(), Vec::new());
        for ids in sequences {
            let start = state.len();
            for (position, id) in ids.iter().enumerate() {
                let parts = row("word", *id as usize)?
                    .iter()
                    .zip(row("position", position)?)
                    .zip(row("token_type", 0)?);
                state.extend(parts.map(|((word, position), kind)| word + position + kind));
            }
            spans.push(start..state.len());
        }
        self.normalize(&mut state, None, "embeddings")?;
        let mut scratch: [Vec<f32>; 5] = Default::default();
        let [query, key, value, mixed, wide] = &mut scratch;
        for layer in (0..self.shape.num_hidden_layers).map(|number| format!("encoder.layer.{number}")) {
            let [to_query, to_key, to_value, to_mixed, widening, narrowing] =
                DENSE_LAYERS.map(|name| format!("{layer}.{name}"));
            self.linear(with, &state, [(&to_query, &mut *query), (&to_key, key), (&to_value, value)])?;
            mixed.resize(state.len(), 0.0);
            for span in spans.iter().filter(|span| !span.is_empty()) {
                self.attend(
                    &with.floats,
                    [&query[span.clone()], &key[span.clone()], &value[span.clone()]],
                    &mut mixed[span.clone()],
                )?;
            }
            self.linear(with, mixed, [(&to_mixed, &mut *query)])?;
            self.normalize(&mut state, Some(query), &format!("{layer}.attention.output"))?;
            self.linear(with, &state, [(&widening, &mut *wide)])?;
            Gelu {}.map_mut(wide);
            self.linear(with, wide, [(&narrowing, &mut *query)])?;
            self.normalize(&mut state, Some(query), &format!("{layer}.output"))?;
        }
        let finish = |span: Range<usize>| {
            self.recipe.finish(&state[span].chunks(width).skip(unpooled).collect::<Vec<_>>())
        };
        spans.into_iter().map(finish).collect()
    }

    /// Self-attention within one text, head by head.
    fn attend(
        &self,
        gemm: &GemmExecutor,
        [query, key, value]: [&[f32]; 3],
        mixed: &mut [f32],
    ) -> Result<(), ModelError> {
        let width = self.shape.hidden_size;
        let (tokens, head_width) = (query.len() / width, width / self.shape.num_attention_heads);
        let (mut weights, mut head_output) = (vec![0.0; tokens * tokens], vec![0.0; tokens * head_width]);
        for start in (0..width).step_by(head_width) {
            let [query, key, value] = [query, key, value]
                .map(|all| Matrix::from_slice_with_strides([tokens, head_width], &all[start..], [width, 1]));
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
            for (token, part) in mixed.chunks_mut(width).zip(head_output.chunks(head_width)) {
                token[start..start + head_width].copy_from_slice(part);
            }
        }
        Ok(())
    }

    /// Puts `input` through each named layer, into the vector beside that name.
    fn linear<const N: usize>(
        &self,
        with: &mut Multiplier,
        input: &[f32],
        outputs: [(&String, &mut Vec<f32>); N],
    ) -> Result<(), ModelError> {
        if let Some(first) = with.layers.get(outputs[0].0) {
            first.round(input, &mut with.rounded);
        }
        for (name, output) in outputs {
            match with.layers.get(name) {
                Some(layer) => layer.apply(&with.integers, &mut with.rounded, output)?,
                None => self.linear_in_floats(&with.floats, input, output, name)?,
            }
        }
        Ok(())
    }

    /// The weight and the bias of the dense layer called `name`, and how many inputs it has.
    fn dense(&self, name: &str) -> Result<(&[f32], &[f32], usize), ModelError> {
        let (weight, bias) = (self.tensor(&format!("{name}.weight"))?, self.tensor(&format!("{name}.bias"))?);
        let inputs =
            weight.len().checked_div(bias.len()).filter(|inputs| *inputs > 0).ok_or("a layer is empty")?;
        Ok((weight, bias, inputs))
    }

    fn linear_in_floats(
        &self,
        gemm: &GemmExecutor,
        input: &[f32],
        output: &mut Vec<f32>,
        name: &str,
    ) -> Result<(), ModelError> {
        let (weight, bias, inner) = self.dense(name)?;
        let (input, weight) = (
            Matrix::try_from_data([input.len() / inner, inner], input)?,
            Matrix::try_from_data([bias.len(), inner], weight)?,
        );
        output.resize(input.shape()[0] * bias.len(), 0.0);
        let options = GemmOptions { bias: Some(BiasVector::Row(bias)), ..GemmOptions::default() };
        Ok(gemm.gemm(
            output,
            GemmInputA::Unpacked(input),
            GemmInputB::Unpacked(weight.transposed()),
            options,
        )?)
    }

    /// Adds `residual`, then applies the layer norm under `name`.
    fn normalize(&self, state: &mut [f32], residual: Option<&[f32]>, name: &str) -> Result<(), ModelError> {
        let (scale, bias) = (
            self.tensor(&format!("{name}.LayerNorm.weight"))?,
            self.tensor(&format!("{name}.LayerNorm.bias"))?,
        );
        let width = self.shape.hidden_size;
        if scale.len() != width || bias.len() != width {
            return Err("its weights do not match config.json".into());
        }
        for (value, added) in state.iter_mut().zip(residual.unwrap_or_default()) {
            *value += added;
        }
        for token in state.chunks_mut(width) {
            let mean = Sum::new(token).dispatch() / width as f32;
            let deviation =
                (SumSquareSub::new(token, mean).dispatch() / width as f32 + self.shape.layer_norm_eps).sqrt();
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

    fn tensor(&self, name: &str) -> Result<&[f32], ModelError> {
        let bytes = self.tensors.get(name).and_then(|range| self.file.get(range.clone()));
        bytes
            .and_then(|bytes| bytemuck::try_cast_slice(bytes).ok())
            .ok_or_else(|| format!("it has no 32-bit tensor {name}").into())
    }
}
