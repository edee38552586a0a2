//! Vector instructions chosen at run time, so that one wheel serves every processor.
//!
//! Write a loop as `#[inline(always)] fn kernel<const FUSED: bool>(..)` and call it as
//! `dispatch!(kernel(..))`. It is compiled twice, and whatever it inlines is too.

/// Whether the portable build may assume a fused multiply-add.
pub const ALWAYS_FUSED: bool = cfg!(any(target_arch = "aarch64", target_feature = "fma"));

/// Calls `kernel::<FUSED>(arguments)` with AVX2 and FMA if this processor has them.
macro_rules! dispatch {
    ($kernel:ident($($argument:expr),* $(,)?)) => {
        match $crate::simd::widened(
            #[inline(always)]
            || $kernel::<true>($($argument),*),
        ) {
            Some(result) => result,
            None => $kernel::<{ $crate::simd::ALWAYS_FUSED }>($($argument),*),
        }
    };
}
pub(crate) use dispatch;

/// Runs `work` compiled for AVX2 and FMA, or not at all.
#[inline(always)]
pub fn widened<R>(work: impl FnOnce() -> R) -> Option<R> {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        #[target_feature(enable = "avx2,fma")]
        fn run<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: both features were just detected.
        return Some(unsafe { run(work) });
    }
    drop(work);
    None
}

/// `a * b + c`. Without the instruction, `mul_add` would be a slow library call.
#[inline(always)]
pub fn fma<const FUSED: bool>(a: f64, b: f64, c: f64) -> f64 {
    if FUSED { a.mul_add(b, c) } else { a * b + c }
}

/// [`fma`] in single precision.
#[inline(always)]
pub fn fma32<const FUSED: bool>(a: f32, b: f32, c: f32) -> f32 {
    if FUSED { a.mul_add(b, c) } else { a * b + c }
}

/// `exp(x)` for `x <= 0`, to 1e-14 and without branches. It stops falling at `exp(-600)`.
#[inline(always)]
pub fn decay<const FUSED: bool>(x: f64) -> f64 {
    // Adding this rounds to a whole number and leaves it in the low bits.
    const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
    const FACTORIALS: [f64; 12] = [
        39916800.0, 3628800.0, 362880.0, 40320.0, 5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0,
    ];
    let x = if x < -600.0 { -600.0 } else { x };
    let halvings = fma::<FUSED>(x, std::f64::consts::LOG2_E, ROUNDER);
    let rest = fma::<FUSED>(ROUNDER - halvings, std::f64::consts::LN_2, x);
    let mut series = 1.0 / FACTORIALS[0];
    for factorial in &FACTORIALS[1..] {
        series = fma::<FUSED>(series, rest, 1.0 / factorial);
    }
    series * f64::from_bits(halvings.to_bits().wrapping_add(1023) << 52)
}

/// `tanh(x)` to 1e-5 and without branches: nine terms of Lambert's continued fraction.
#[inline(always)]
pub fn tanh(x: f32) -> f32 {
    let x = x.clamp(-6.29, 6.29);
    let s = x * x;
    let above = 34459425.0 + s * (4729725.0 + s * (135135.0 + s * (990.0 + s)));
    let below = 34459425.0 + s * (16216200.0 + s * (945945.0 + s * (13860.0 + s * 45.0)));
    x * above / below
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decay_matches_exp_on_both_paths() {
        for step in 0..5000 {
            let x = -0.1 * f64::from(step);
            assert!((dispatch!(decay(x)) / x.exp() - 1.0).abs() < 1e-13);
            assert!((decay::<false>(x) / x.exp() - 1.0).abs() < 1e-12);
        }
    }

    #[test]
    fn tanh_matches_the_library() {
        for step in -2000..2000 {
            let x = 0.01 * step as f32;
            assert!((tanh(x) - x.tanh()).abs() < 1e-5);
        }
    }
}
