//! A dense layer with its weights rounded to integers, which a CPU multiplies much faster.

use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix, QuantParams};
use rten_simd::SimdOp;
use rten_tensor::Matrix;
use rten_vecmath::{MinMax, Quantize};

use super::model::ModelError;

/// Multiplies bytes into 32-bit sums, with the widest instructions that this CPU has.
pub type IntegerGemm = GemmExecutor<u8, i8, i32>;

/// Each output has a scale of its own, and so does each token, since a few values of both are far larger than the rest.
pub struct IntegerLayer {
    weights: PackedBMatrix<i8>,
    scales: Vec<f32>,
    bias: Vec<f32>,
    inputs: usize,
}

/// Some tokens, rounded to bytes.
#[derive(Default)]
pub struct QuantizedTokens {
    bytes: Vec<u8>,
    /// For each token, the byte that stands for zero and what one step is worth.
    zeros: Vec<u8>,
    steps: Vec<f32>,
    /// Scratch for a layer's sums.
    sums: Vec<i32>,
}

impl IntegerLayer {
    /// `weight` has a row of `inputs` values for each value of `bias`.
    pub fn new(gemm: &IntegerGemm, weight: &[f32], bias: &[f32], inputs: usize) -> Result<Self, ModelError> {
        // Some instructions add two products in 16 bits, which holds only if the weights keep to 7.
        let largest = if gemm.may_saturate() { 63.0 } else { 127.0 };
        let (mut rounded, mut scales) = (Vec::with_capacity(weight.len()), Vec::new());
        for row in weight.chunks(inputs) {
            let (least, most) = MinMax::new(row).dispatch();
            let scale = most.max(-least).max(f32::EPSILON) / largest;
            rounded.extend(row.iter().map(|value| (value / scale + 0.5_f32.copysign(*value)) as i8));
            scales.push(scale);
        }
        let weights = gemm.prepack_b(Matrix::try_from_data([bias.len(), inputs], &rounded[..])?.transposed());
        Ok(Self { weights, scales, bias: bias.to_vec(), inputs })
    }

    /// Fills `output` with what it makes of `input`.
    pub fn apply(
        &self,
        gemm: &IntegerGemm,
        input: &mut QuantizedTokens,
        output: &mut Vec<f32>,
    ) -> Result<(), ModelError> {
        let (tokens, outputs) = (input.steps.len(), self.bias.len());
        input.sums.resize(tokens * outputs, 0);
        gemm.gemm(
            &mut input.sums,
            GemmInputA::Unpacked(Matrix::try_from_data([tokens, self.inputs], &input.bytes[..])?),
            GemmInputB::Packed(&self.weights),
            GemmOptions { a_quant: Some(QuantParams { zero_point: &input.zeros }), ..GemmOptions::default() },
        )?;
        output.clear();
        for (sums, step) in input.sums.chunks(outputs).zip(&input.steps) {
            let terms = sums.iter().zip(&self.scales).zip(&self.bias);
            output.extend(terms.map(|((sum, scale), bias)| *sum as f32 * step * scale + bias));
        }
        Ok(())
    }

    /// Fills `rounded` with `tokens`, as this layer takes them.
    pub fn round(&self, tokens: &[f32], rounded: &mut QuantizedTokens) {
        let QuantizedTokens { bytes, zeros, steps, .. } = rounded;
        bytes.clear();
        zeros.clear();
        steps.clear();
        let mut row = Vec::with_capacity(self.inputs);
        for token in tokens.chunks_exact(self.inputs) {
            let (least, most) = MinMax::new(token).dispatch();
            let step = (most.max(0.0) - least.min(0.0)).max(f32::EPSILON) / 255.0;
            let zero = (-least.min(0.0) / step).round() as u8;
            let room = &mut row.spare_capacity_mut()[..self.inputs];
            bytes.extend_from_slice(Quantize::new(token, room, step.recip(), zero).dispatch());
            zeros.push(zero);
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
        let (mut rounded, mut output) = (QuantizedTokens::default(), Vec::new());
        layer.round(&tokens, &mut rounded);
        layer.apply(&gemm, &mut rounded, &mut output).unwrap();
        assert_eq!(output.len(), 7 * 40);
        for (token, outputs) in tokens.chunks(64).zip(output.chunks(40)) {
            for ((row, bias), output) in weight.chunks(64).zip(&bias).zip(outputs) {
                let exact = bias + token.iter().zip(row).map(|(a, b)| a * b).sum::<f32>();
                assert!((exact - output).abs() < 0.1, "{exact} {output}");
            }
        }
    }
}
