//! LLVM's arithmetic, comparisons and casts, and their SPIR-V twins.

use spv_ir::{BinaryOp, CastOp, Flags, FloatPredicate, IntPredicate};

use super::two_way;
use crate::spirv::spec::{Decoration, FPFastMathMode, Op};

two_way! {
    lower_binary, lift_binary: BinaryOp, Op {
        BinaryOp::Add <=> Op::IAdd,
        BinaryOp::Sub <=> Op::ISub,
        BinaryOp::Mul <=> Op::IMul,
        BinaryOp::UDiv <=> Op::UDiv,
        BinaryOp::SDiv <=> Op::SDiv,
        BinaryOp::URem <=> Op::UMod,
        BinaryOp::SRem <=> Op::SRem,
        BinaryOp::Shl <=> Op::ShiftLeftLogical,
        BinaryOp::LShr <=> Op::ShiftRightLogical,
        BinaryOp::AShr <=> Op::ShiftRightArithmetic,
        BinaryOp::And <=> Op::BitwiseAnd,
        BinaryOp::Or <=> Op::BitwiseOr,
        BinaryOp::Xor <=> Op::BitwiseXor,
        BinaryOp::FAdd <=> Op::FAdd,
        BinaryOp::FSub <=> Op::FSub,
        BinaryOp::FMul <=> Op::FMul,
        BinaryOp::FDiv <=> Op::FDiv,
        BinaryOp::FRem <=> Op::FRem,
    }
}

two_way! {
    /// For operands of `i1`.
    lower_logical, lift_logical: BinaryOp, Op {
        BinaryOp::And <=> Op::LogicalAnd,
        BinaryOp::Or <=> Op::LogicalOr,
        BinaryOp::Xor <=> Op::LogicalNotEqual,
    }
}

two_way! {
    lower_int_predicate, lift_int_predicate: IntPredicate, Op {
        IntPredicate::Eq <=> Op::IEqual,
        IntPredicate::Ne <=> Op::INotEqual,
        IntPredicate::Ugt <=> Op::UGreaterThan,
        IntPredicate::Uge <=> Op::UGreaterThanEqual,
        IntPredicate::Ult <=> Op::ULessThan,
        IntPredicate::Ule <=> Op::ULessThanEqual,
        IntPredicate::Sgt <=> Op::SGreaterThan,
        IntPredicate::Sge <=> Op::SGreaterThanEqual,
        IntPredicate::Slt <=> Op::SLessThan,
        IntPredicate::Sle <=> Op::SLessThanEqual,
    }
}

two_way! {
    /// For operands of `i1`.
    lower_bool_predicate, lift_bool_predicate: IntPredicate, Op {
        IntPredicate::Eq <=> Op::LogicalEqual,
        IntPredicate::Ne <=> Op::LogicalNotEqual,
    }
}

two_way! {
    lower_float_predicate, lift_float_predicate: FloatPredicate, Op {
        FloatPredicate::Oeq <=> Op::FOrdEqual,
        FloatPredicate::Ogt <=> Op::FOrdGreaterThan,
        FloatPredicate::Oge <=> Op::FOrdGreaterThanEqual,
        FloatPredicate::Olt <=> Op::FOrdLessThan,
        FloatPredicate::Ole <=> Op::FOrdLessThanEqual,
        FloatPredicate::One <=> Op::FOrdNotEqual,
        FloatPredicate::Ord <=> Op::Ordered,
        FloatPredicate::Uno <=> Op::Unordered,
        FloatPredicate::Ueq <=> Op::FUnordEqual,
        FloatPredicate::Ugt <=> Op::FUnordGreaterThan,
        FloatPredicate::Uge <=> Op::FUnordGreaterThanEqual,
        FloatPredicate::Ult <=> Op::FUnordLessThan,
        FloatPredicate::Ule <=> Op::FUnordLessThanEqual,
        FloatPredicate::Une <=> Op::FUnordNotEqual,
    }
}

two_way! {
    /// SPIR-V has one instruction to widen and to narrow; see [`narrowing`].
    lower_cast, lift_cast: CastOp, Op {
        CastOp::ZExt <=> Op::UConvert,
        CastOp::SExt <=> Op::SConvert,
        CastOp::FpExt <=> Op::FConvert,
        CastOp::FpToUi <=> Op::ConvertFToU,
        CastOp::FpToSi <=> Op::ConvertFToS,
        CastOp::UiToFp <=> Op::ConvertUToF,
        CastOp::SiToFp <=> Op::ConvertSToF,
        CastOp::PtrToInt <=> Op::ConvertPtrToU,
        CastOp::IntToPtr <=> Op::ConvertUToPtr,
        CastOp::BitCast <=> Op::Bitcast,
    }
}

/// Each cast that widens, and the one that narrows by the same instruction.
const RESIZES: [(CastOp, CastOp); 3] = [
    (CastOp::ZExt, CastOp::Trunc),
    (CastOp::SExt, CastOp::Trunc),
    (CastOp::FpExt, CastOp::FpTrunc),
];

/// The cast to use in place of this one when the result is narrower than the operand.
pub fn narrowing(cast: CastOp) -> CastOp {
    RESIZES.iter().find(|&&(widen, _)| widen == cast).map_or(cast, |&(_, narrow)| narrow)
}

/// The cast under which [`lower_cast`] lists this one.
pub fn widening(cast: CastOp) -> CastOp {
    RESIZES.iter().find(|&&(_, narrow)| narrow == cast).map_or(cast, |&(widen, _)| widen)
}

pub const WRAP_FLAGS: [(Flags, Decoration); 2] =
    [(Flags::NSW, Decoration::NoSignedWrap), (Flags::NUW, Decoration::NoUnsignedWrap)];

pub const FAST_MATH_FLAGS: [(Flags, FPFastMathMode); 5] = [
    (Flags::NNAN, FPFastMathMode::NOT_NAN),
    (Flags::NINF, FPFastMathMode::NOT_INF),
    (Flags::NSZ, FPFastMathMode::NSZ),
    (Flags::ARCP, FPFastMathMode::ALLOW_RECIP),
    (Flags::FAST, FPFastMathMode::FAST),
];
