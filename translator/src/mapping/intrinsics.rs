//! The LLVM intrinsics that one SPIR-V instruction does exactly. Legalisation expands the rest.

use spv_ir::intrinsics::Intrinsic;
use spv_ir::{Module, Value};

use super::friendly::Operation;
use crate::spirv::spec::OpenclStd100Op as Cl;

/// The instruction that takes the intrinsic's leading operands. Later ones only make results
/// poison, which the instruction refines.
pub fn lower_intrinsic(intrinsic: Intrinsic) -> Option<Operation> {
    use Intrinsic as I;
    let instruction = match intrinsic {
        I::Abs => Cl::s_abs,
        I::Smax => Cl::s_max,
        I::Smin => Cl::s_min,
        I::Umax => Cl::u_max,
        I::Umin => Cl::u_min,
        I::SaddSat => Cl::s_add_sat,
        I::UaddSat => Cl::u_add_sat,
        I::SsubSat => Cl::s_sub_sat,
        I::UsubSat => Cl::u_sub_sat,
        I::Ctlz => Cl::clz,
        I::Cttz => Cl::ctz,
        I::Ctpop => Cl::popcount,
        I::Acos => Cl::acos,
        I::Asin => Cl::asin,
        I::Atan => Cl::atan,
        I::Atan2 => Cl::atan2,
        I::Ceil => Cl::ceil,
        I::Copysign => Cl::copysign,
        I::Cos => Cl::cos,
        I::Cosh => Cl::cosh,
        I::Exp => Cl::exp,
        I::Exp2 => Cl::exp2,
        I::Exp10 => Cl::exp10,
        I::Fabs => Cl::fabs,
        I::Floor => Cl::floor,
        I::Fma => Cl::fma,
        I::Fmuladd => Cl::mad,
        I::Log => Cl::log,
        I::Log2 => Cl::log2,
        I::Log10 => Cl::log10,
        I::Maxnum => Cl::fmax,
        I::Minnum => Cl::fmin,
        I::Nearbyint | I::Rint | I::Roundeven => Cl::rint,
        I::Pow => Cl::pow,
        I::Round => Cl::round,
        I::Sin => Cl::sin,
        I::Sinh => Cl::sinh,
        I::Sqrt => Cl::sqrt,
        I::Tan => Cl::tan,
        I::Tanh => Cl::tanh,
        I::Trunc => Cl::trunc,
        _ => return None,
    };
    Some(instruction.into())
}

/// How far `llvm.fshl` moves its low input, if both of its shifts are constant and less than the
/// width. Hash functions have tens of thousands of these, so lowering writes them out by itself.
#[inline]
pub fn funnel_remainder(module: &Module, by: Value) -> Option<u64> {
    let known = module.as_bits(by)?;
    let bits = u64::from(module.int_width(module.constant_type(by))?);
    (1..bits).contains(&known).then(|| bits - known)
}
