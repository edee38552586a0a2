//! Vector instructions chosen at run time, so that one wheel serves every processor.
//!
//! Write a loop as `#[inline(always)] fn kernel<const FUSED: bool>(..)` and call it as
//! `dispatch!(kernel(..))`. It is compiled twice, and whatever it inlines is too.

use multiversion::{multiversion, target::target_cfg_f};
use num_traits::Float;

/// Calls `kernel::<FUSED>(arguments)` with AVX2 and FMA if this processor has them.
#[macro_export]
macro_rules! dispatch {
    ($kernel:ident($($argument:expr),* $(,)?)) => {
        $crate::simd::vectorized_with(
            #[inline(always)]
            |fused| match fused {
                true => $kernel::<true>($($argument),*),
                false => $kernel::<false>($($argument),*),
            },
        )
    };
}
pub use dispatch;

/// Like `dispatch!`, on 512-bit vectors where there are any. A kernel that works lane by lane gives the
/// same digits on both.
#[macro_export]
macro_rules! dispatch_wide {
    ($kernel:ident($($argument:expr),* $(,)?)) => {
        $crate::simd::on_512_bits(
            #[inline(always)]
            || $kernel::<true>($($argument),*),
        )
        .unwrap_or_else(|| $crate::dispatch!($kernel($($argument),*)))
    };
}
pub use dispatch_wide;

/// Runs inlined `work` on 256-bit vectors if it can, and tells it whether there is a fused multiply-add.
#[multiversion(targets("x86_64+avx2+fma+popcnt"))]
pub fn vectorized_with<R>(work: impl FnOnce(bool) -> R) -> R {
    let fused = target_cfg_f!(any(target_arch = "aarch64", target_feature = "fma"));
    work(fused)
}

/// Runs inlined `work` on 512-bit vectors, or not at all. They only pay in long runs of multiplications.
#[multiversion(targets("x86_64+avx512f+avx2+fma"))]
pub fn on_512_bits<R>(work: impl FnOnce() -> R) -> Option<R> {
    let is_possible = target_cfg_f!(target_feature = "avx512f");
    if is_possible { Some(work()) } else { None }
}

/// Runs inlined `work` on 256-bit vectors if it can. Its operations keep their order, and so their results.
#[inline(always)]
pub fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    vectorized_with(
        #[inline(always)]
        |_| work(),
    )
}

/// `a * b + c`. Without the instruction, `mul_add` would be a slow library call.
#[inline(always)]
pub fn fma<const FUSED: bool, T: Float>(a: T, b: T, c: T) -> T {
    if FUSED { a.mul_add(b, c) } else { a * b + c }
}

/// The value or 0, as a mask: the compiler makes branches of an `if`, and then no vectors.
#[inline(always)]
pub fn only_if(condition: bool, value: f32) -> f32 {
    f32::from_bits(value.to_bits() & u32::from(condition).wrapping_neg())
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
    let halvings = fma::<FUSED, _>(x, std::f64::consts::LOG2_E, ROUNDER);
    let rest = fma::<FUSED, _>(ROUNDER - halvings, std::f64::consts::LN_2, x);
    let mut series = 1.0 / FACTORIALS[0];
    for factorial in &FACTORIALS[1..] {
        series = fma::<FUSED, _>(series, rest, 1.0 / factorial);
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
