//! A linear layer that uses every thread even for one row, which candle leaves to one.

use candle_core::{Module, Result, Tensor};
use candle_nn::VarBuilder;
use rayon::prelude::*;

/// A smaller share of the weights is done sooner than another thread wakes.
const LEAST_WEIGHTS_A_THREAD: usize = 1 << 16;

pub(super) struct Linear(candle_nn::Linear);

impl Linear {
    /// With a bias if the checkpoint has one.
    pub(super) fn load(inputs: usize, outputs: usize, weights: VarBuilder) -> Result<Self> {
        candle_nn::linear_b(inputs, outputs, weights.contains_tensor("bias"), weights).map(Self)
    }

    pub(super) fn tied_to(weight: &Tensor) -> Self {
        Self(candle_nn::Linear::new(weight.clone(), None))
    }

    /// `[output, input]`.
    pub(super) fn weight(&self) -> &Tensor {
        self.0.weight()
    }
}

impl Module for Linear {
    fn forward(&self, rows: &Tensor) -> Result<Tensor> {
        let most_shares = self.weight().elem_count() / LEAST_WEIGHTS_A_THREAD;
        let shares = rayon::current_num_threads().min(most_shares);
        if rows.dim(0)? > 1 || shares < 2 {
            return self.0.forward(rows);
        }
        let shares = self.weight().chunk(shares, 0)?;
        let parts = shares.par_iter().map(|share| rows.matmul(&share.t()?));
        let output = Tensor::cat(&parts.collect::<Result<Vec<_>>>()?, 1)?;
        match self.0.bias() {
            Some(bias) => output.broadcast_add(bias),
            None => Ok(output),
        }
    }
}

#[cfg(test)]
mod tests {
    use candle_core::Device;

    use super::*;

    #[test]
    fn a_row_gives_the_same_output_on_any_number_of_threads() -> anyhow::Result<()> {
        let random = |shape: &[usize]| Tensor::randn(0f32, 1.0, shape, &Device::Cpu);
        let linear = Linear(candle_nn::Linear::new(random(&[1001, 300])?, Some(random(&[1001])?)));
        let row = random(&[1, 300])?;
        let expected = linear.0.forward(&row)?;
        for threads in [2, 3, 8] {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
            let output = pool.install(|| linear.forward(&row))?;
            // Outputs are of order 10, and a small share is summed in another order.
            let difference: f32 = (output - &expected)?.abs()?.max_all()?.to_scalar()?;
            assert!(difference < 1e-3, "{threads} threads: {difference}");
        }
        Ok(())
    }
}
