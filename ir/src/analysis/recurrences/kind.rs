//! The kinds of reduction, with the operation and the identity of each.

use crate::intrinsics::Intrinsic;
use crate::{BinaryOp, Builder, Flags, Module, Opcode, TypeId, Value, named_enum};

named_enum! {
    pub enum RecurrenceKind {
        Add = "Add",
        Mul = "Mul",
        Or = "Or",
        And = "And",
        Xor = "Xor",
        SMin = "SMin",
        SMax = "SMax",
        UMin = "UMin",
        UMax = "UMax",
        FAdd = "FAdd",
        FMul = "FMul",
        FMin = "FMin",
        FMax = "FMax",
        FMinimum = "FMinimum",
        FMaximum = "FMaximum",
        FMulAdd = "FMulAdd",
        IAnyOf = "IAnyOf",
        FAnyOf = "FAnyOf",
    }
}

/// What joins two partial results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Combiner {
    Binary(BinaryOp),
    /// A minimum or a maximum, which rests on the comparison with this opcode.
    Extreme(Opcode, Intrinsic),
    /// Whichever is not the start value, as a comparison with this opcode chose.
    AnyOf(Opcode),
}

impl RecurrenceKind {
    /// The kind that an `llvm.vector.reduce.*` computes.
    pub fn of_reduction(intrinsic: Intrinsic) -> Option<Self> {
        Some(match intrinsic {
            Intrinsic::VectorReduceAdd => Self::Add,
            Intrinsic::VectorReduceMul => Self::Mul,
            Intrinsic::VectorReduceOr => Self::Or,
            Intrinsic::VectorReduceAnd => Self::And,
            Intrinsic::VectorReduceXor => Self::Xor,
            Intrinsic::VectorReduceSmin => Self::SMin,
            Intrinsic::VectorReduceSmax => Self::SMax,
            Intrinsic::VectorReduceUmin => Self::UMin,
            Intrinsic::VectorReduceUmax => Self::UMax,
            Intrinsic::VectorReduceFadd => Self::FAdd,
            Intrinsic::VectorReduceFmul => Self::FMul,
            Intrinsic::VectorReduceFmin => Self::FMin,
            Intrinsic::VectorReduceFmax => Self::FMax,
            Intrinsic::VectorReduceFminimum => Self::FMinimum,
            Intrinsic::VectorReduceFmaximum => Self::FMaximum,
            _ => return None,
        })
    }

    pub fn opcode(self) -> Combiner {
        use Combiner::{AnyOf, Binary, Extreme};
        match self {
            Self::Add => Binary(BinaryOp::Add),
            Self::Mul => Binary(BinaryOp::Mul),
            Self::Or => Binary(BinaryOp::Or),
            Self::And => Binary(BinaryOp::And),
            Self::Xor => Binary(BinaryOp::Xor),
            Self::SMin => Extreme(Opcode::ICmp, Intrinsic::Smin),
            Self::SMax => Extreme(Opcode::ICmp, Intrinsic::Smax),
            Self::UMin => Extreme(Opcode::ICmp, Intrinsic::Umin),
            Self::UMax => Extreme(Opcode::ICmp, Intrinsic::Umax),
            Self::FAdd | Self::FMulAdd => Binary(BinaryOp::FAdd),
            Self::FMul => Binary(BinaryOp::FMul),
            Self::FMin => Extreme(Opcode::FCmp, Intrinsic::Minnum),
            Self::FMax => Extreme(Opcode::FCmp, Intrinsic::Maxnum),
            Self::FMinimum => Extreme(Opcode::FCmp, Intrinsic::Minimum),
            Self::FMaximum => Extreme(Opcode::FCmp, Intrinsic::Maximum),
            Self::IAnyOf => AnyOf(Opcode::ICmp),
            Self::FAnyOf => AnyOf(Opcode::FCmp),
        }
    }

    pub fn is_float(self) -> bool {
        (Self::FAdd..=Self::FMulAdd).contains(&self)
    }

    /// Whether the parts must be joined one by one, in order, under these fast-math flags.
    pub fn is_ordered(self, flags: Flags) -> bool {
        matches!(self, Self::FAdd | Self::FMul | Self::FMulAdd) && !flags.contains(Flags::REASSOC)
    }

    /// The value that leaves any other as it is, under these fast-math flags. `None` for the
    /// any-of kinds, whose identity is their start value, and for floats wider than `double`.
    pub fn identity(self, module: &Module, ty: TypeId, flags: Flags) -> Option<Value> {
        let extreme = |sign: f64| {
            let infinity = module.const_float(ty, sign * f64::INFINITY)?;
            // Under `ninf` an infinity would be poison, so the float before it stands in.
            let finite = || Some(module.const_bits(ty, module.as_splat_bits(infinity)? - 1));
            if flags.contains(Flags::NINF) { finite() } else { Some(infinity) }
        };
        let signed_limit = |low_bits: u64| {
            let sign = module.int_width(ty)? - 1;
            let mut words = vec![low_bits; sign as usize / 64 + 1];
            words[sign as usize / 64] ^= 1 << (sign % 64);
            Some(module.const_words(ty, &words))
        };
        match self {
            Self::Add | Self::Or | Self::Xor | Self::UMax => Some(module.zero(ty)),
            Self::Mul => Some(module.const_int(ty, 1)),
            Self::And | Self::UMin => Some(module.const_int(ty, -1)),
            Self::SMin => signed_limit(u64::MAX),
            Self::SMax => signed_limit(0),
            Self::FAdd | Self::FMulAdd => {
                module.const_float(ty, if flags.contains(Flags::NSZ) { 0.0 } else { -0.0 })
            }
            Self::FMul => module.const_float(ty, 1.0),
            // `minnum` prefers an infinity to a NaN, and anything to a NaN.
            Self::FMin | Self::FMax if !flags.contains(Flags::NNAN) => {
                module.const_float(ty, f64::NAN)
            }
            Self::FMin | Self::FMinimum => extreme(1.0),
            Self::FMax | Self::FMaximum => extreme(-1.0),
            Self::IAnyOf | Self::FAnyOf => None,
        }
    }

    /// Joins two partial results, which for an any-of kind are flags that say a choice was made.
    pub fn combine(self, builder: &mut Builder, left: Value, right: Value) -> Value {
        match self.opcode() {
            Combiner::Binary(op) => builder.binary(op, left, right),
            Combiner::Extreme(_, intrinsic) => {
                builder.intrinsic(intrinsic, builder.type_of(left), &[left, right])
            }
            Combiner::AnyOf(_) => builder.or(left, right),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identities_fit_the_width_and_the_flags() {
        let module = Module::new();
        let bits =
            |kind: RecurrenceKind, ty, flags| module.as_bits(kind.identity(&module, ty, flags)?);
        assert_eq!(bits(RecurrenceKind::SMin, module.int_type(7), Flags::empty()), Some(0x3f));
        assert_eq!(bits(RecurrenceKind::SMax, TypeId::I64, Flags::empty()), Some(1 << 63));
        assert_eq!(bits(RecurrenceKind::FAdd, TypeId::HALF, Flags::empty()), Some(0x8000));
        assert_eq!(bits(RecurrenceKind::FMax, TypeId::HALF, Flags::NNAN), Some(0xfc00));
        assert_eq!(bits(RecurrenceKind::FMin, TypeId::HALF, Flags::FAST), Some(0x7bff));
    }
}
