//! A dense layer with its weights quantized to 8-bit integers, which a CPU multiplies much faster.

use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix, QuantParams};
use rten_simd::SimdOp;
use rten_tensor::Matrix;
use rten_vecmath::{MinMax, Quantize};

use super::model::ModelError;

/// Multiplies bytes into 32-bit sums, with the widest instructions that this CPU has.
pub type IntegerGemm = GemmExecutor<u8, i8, i32>;

/// A quantized dense layer. Each output has its own scale, and so does each token, since a few values of both are far
/// larger than the rest.
pub struct IntegerLayer {
    weights: PackedBMatrix<i8>,
    scales: Vec<f32>,
    bias: Vec<f32>,
    inputs: usize,
}

/// The vectors of some tokens, quantized to bytes as a layer's input.
#[derive(Default)]
pub struct QuantizedTokens {
    bytes: Vec<u8>,
    /// For each token, the byte that stands for zero.
    zero_points: Vec<u8>,
    /// For each token, the float difference between two consecutive byte values.
    steps: Vec<f32>,
    /// Scratch space for a layer's integer sums.
    sums: Vec<i32>,
}

impl IntegerLayer {
    /// Quantizes a dense layer. `weight` has one row of `inputs` values for each value of `bias`.
    pub fn new(gemm: &IntegerGemm, weight: &[f32], bias: &[f32], inputs: usize) -> Result<Self, ModelError> {
        // Some instructions add two products in 16 bits, which overflows unless the weights fit in 7 bits.
        let max_quantized = if gemm.may_saturate() { 63.0 } else { 127.0 };
        let mut quantized = Vec::with_capacity(weight.len());
        let mut scales = Vec::new();
        for row in weight.chunks(inputs) {
            let (min, max) = MinMax::new(row).dispatch();
            let scale = max.max(-min).max(f32::EPSILON) / max_quantized;
            // The cast truncates, so adding a signed half rounds to the nearest integer.
            quantized.extend(row.iter().map(|value| (value / scale + 0.5_f32.copysign(*value)) as i8));
            scales.push(scale);
        }
        let weights =
            gemm.prepack_b(Matrix::try_from_data([bias.len(), inputs], &quantized[..])?.transposed());
        Ok(Self { weights, scales, bias: bias.to_vec(), inputs })
    }

    /// Runs the quantized `input` through the layer, and replaces `output` with the result in floats, one row a token.
    pub fn apply(
        &self,
        gemm: &IntegerGemm,
        input: &mut QuantizedTokens,
        output: &mut Vec<f32>,
    ) -> Result<(), ModelError> {
        let tokens = input.steps.len();
        let outputs = self.bias.len();
        input.sums.resize(tokens * outputs, 0);
        gemm.gemm(
            &mut input.sums,
            GemmInputA::Unpacked(Matrix::try_from_data([tokens, self.inputs], &input.bytes[..])?),
            GemmInputB::Packed(&self.weights),
            GemmOptions {
                a_quant: Some(QuantParams { zero_point: &input.zero_points }),
                ..GemmOptions::default()
            },
        )?;
        output.clear();
        for (sums, step) in input.sums.chunks(outputs).zip(&input.steps) {
            let terms = sums.iter().zip(&self.scales).zip(&self.bias);
            output.extend(terms.map(|((sum, scale), bias)| *sum as f32 * step * scale + bias));
        }
        Ok(())
    }

    /// Replaces `quantized` with the vectors of `tokens` as bytes. Each token gets its own step and zero point, so that
    /// its range of values spans 0 to 255.
    pub fn quantize_input(&self, tokens: &[f32], quantized: &mut QuantizedTokens) {
        let QuantizedTokens { bytes, zero_points, steps, .. } = quantized;
        bytes.clear();
        zero_points.clear();
        steps.clear();
        let mut row = Vec::with_capacity(self.inputs);
        for token in tokens.chunks_exact(self.inputs) {
            let (min, max) = MinMax::new(token).dispatch();
            let step = (max.max(0.0) - min.min(0.0)).max(f32::EPSILON) / 255.0;
            let zero_point = (-min.min(0.0) / step).round() as u8;
            let buffer = &mut row.spare_capacity_mut()[..self.inputs];
            bytes.extend_from_slice(Quantize::new(token, buffer, step.recip(), zero_point).dispatch());
            zero_points.push(zero_point);
            steps.push(step);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn its_outputs_are_close_to_those_of_the_exact_weights() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut values = |count: usize| (0..count).map(|_| 2.0 * random.f32() - 1.0).collect::<Vec<_>>();
        let (weight, bias, tokens) = (values(40 * 64), values(40), values(7 * 64));
        let gemm = IntegerGemm::new();
        let layer = IntegerLayer::new(&gemm, &weight, &bias, 64).unwrap();
        let (mut quantized, mut output) = (QuantizedTokens::default(), Vec::new());
        layer.quantize_input(&tokens, &mut quantized);
        layer.apply(&gemm, &mut quantized, &mut output).unwrap();
        assert_eq!(output.len(), 7 * 40);
        for (token, outputs) in tokens.chunks(64).zip(output.chunks(40)) {
            for ((row, bias), output) in weight.chunks(64).zip(&bias).zip(outputs) {
                let exact = bias + token.iter().zip(row).map(|(a, b)| a * b).sum::<f32>();
                assert!((exact - output).abs() < 0.1, "{exact} {output}");
            }
        }
    }
}
