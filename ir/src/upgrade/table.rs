//! The built-in rows.

use super::rows::Operand::{Aligned, Cast, Int, Old, ZeroLike};
use super::rows::{Operand, Row};
use super::rules::{Conversion, Scalar, TypePattern};
use crate::intrinsics::Intrinsic::{self, *};
use crate::{CastOp, FloatKind};

pub(crate) const ANY: TypePattern = TypePattern::ANY;
pub(crate) const I64: TypePattern = TypePattern::int(64);
const I32: TypePattern = TypePattern::int(32);
const I8: TypePattern = TypePattern::int(8);
const V4F32: TypePattern = TypePattern { scalar: Scalar::Float(FloatKind::Float), lanes: Some(4) };
const V2I64: TypePattern = TypePattern { lanes: Some(2), ..I64 };
const FALSE: Operand = Int(TypePattern::int(1), 0);
const TRUNC: Conversion = Conversion(CastOp::Trunc);
const BITCAST: Conversion = Conversion(CastOp::BitCast);

/// An intrinsic's former name. Writing for an LLVM that predates the new one reads this backwards.
pub(crate) const FORMER_NAMES: &[(&str, Intrinsic)] = &[
    ("llvm.experimental.stepvector.*", Stepvector),
    ("llvm.experimental.vector.deinterleave2.*", VectorDeinterleave2),
    ("llvm.experimental.vector.extract.*", VectorExtract),
    ("llvm.experimental.vector.insert.*", VectorInsert),
    ("llvm.experimental.vector.interleave2.*", VectorInterleave2),
    ("llvm.experimental.vector.reduce.add.*", VectorReduceAdd),
    ("llvm.experimental.vector.reduce.and.*", VectorReduceAnd),
    ("llvm.experimental.vector.reduce.fmax.*", VectorReduceFmax),
    ("llvm.experimental.vector.reduce.fmin.*", VectorReduceFmin),
    ("llvm.experimental.vector.reduce.mul.*", VectorReduceMul),
    ("llvm.experimental.vector.reduce.or.*", VectorReduceOr),
    ("llvm.experimental.vector.reduce.smax.*", VectorReduceSmax),
    ("llvm.experimental.vector.reduce.smin.*", VectorReduceSmin),
    ("llvm.experimental.vector.reduce.umax.*", VectorReduceUmax),
    ("llvm.experimental.vector.reduce.umin.*", VectorReduceUmin),
    ("llvm.experimental.vector.reduce.v2.fadd.*", VectorReduceFadd),
    ("llvm.experimental.vector.reduce.v2.fmul.*", VectorReduceFmul),
    ("llvm.experimental.vector.reduce.xor.*", VectorReduceXor),
    ("llvm.experimental.vector.reverse.*", VectorReverse),
    ("llvm.flt.rounds", GetRounding),
    ("llvm.invariant.group.barrier.*", LaunderInvariantGroup),
];

const fn copy(from: &'static str, to: Intrinsic) -> Row<'static> {
    Row::new(
        from,
        &[ANY, ANY, ANY, I32, ANY],
        to.name(),
        &[Aligned(0, 3), Aligned(1, 3), Old(2), Old(4)],
    )
}

const fn masked_read(from: &'static str, to: Intrinsic) -> Row<'static> {
    Row::new(from, &[ANY, I32, ANY, ANY], to.name(), &[Aligned(0, 1), Old(2), Old(3)])
}

const fn masked_write(from: &'static str, to: Intrinsic) -> Row<'static> {
    Row::new(from, &[ANY, ANY, I32, ANY], to.name(), &[Old(0), Aligned(1, 2), Old(3)])
}

const fn annotation(from: &'static str, to: Intrinsic) -> Row<'static> {
    Row::new(from, &[ANY; 4], to.name(), &[Old(0), Old(1), Old(2), Old(3), ZeroLike(1)])
}

const fn bit_count(from: &'static str, to: Intrinsic) -> Row<'static> {
    Row::new(from, &[ANY], to.name(), &[Old(0), FALSE])
}

const fn integer_test(name: &'static str) -> Row<'static> {
    Row::new(name, &[V4F32, V4F32], name, &[Cast(0, BITCAST, V2I64), Cast(1, BITCAST, V2I64)])
}

const fn byte_immediate(name: &'static str) -> Row<'static> {
    Row::new(name, &[ANY, ANY, I32], name, &[Old(0), Old(1), Cast(2, TRUNC, I8)])
}

pub(super) const ROWS: &[Row] = &[
    bit_count("llvm.ctlz.*", Ctlz),
    bit_count("llvm.cttz.*", Cttz),
    Row::new("llvm.objectsize.*", &[ANY; 2], Objectsize.name(), &[Old(0), Old(1), FALSE, FALSE]),
    Row::new("llvm.objectsize.*", &[ANY; 3], Objectsize.name(), &[Old(0), Old(1), Old(2), FALSE]),
    copy("llvm.memcpy.*", Memcpy),
    copy("llvm.memmove.*", Memmove),
    Row::new(
        "llvm.memset.*",
        &[ANY, ANY, ANY, I32, ANY],
        Memset.name(),
        &[Aligned(0, 3), Old(1), Old(2), Old(4)],
    ),
    masked_read("llvm.masked.load.*", MaskedLoad),
    masked_read("llvm.masked.gather.*", MaskedGather),
    masked_write("llvm.masked.store.*", MaskedStore),
    masked_write("llvm.masked.scatter.*", MaskedScatter),
    annotation("llvm.var.annotation.*", VarAnnotation),
    annotation("llvm.ptr.annotation.*", PtrAnnotation),
    bit_count("llvm.arm.neon.vclz.*", Ctlz),
    Row::new("llvm.arm.neon.vcnt.*", &[ANY], Ctpop.name(), &[Old(0)]),
    integer_test("llvm.x86.sse41.ptestc"),
    integer_test("llvm.x86.sse41.ptestz"),
    integer_test("llvm.x86.sse41.ptestnzc"),
    byte_immediate("llvm.x86.sse41.insertps"),
    byte_immediate("llvm.x86.sse41.dppd"),
    byte_immediate("llvm.x86.sse41.dpps"),
    byte_immediate("llvm.x86.sse41.mpsadbw"),
    byte_immediate("llvm.x86.avx.dp.ps.256"),
    byte_immediate("llvm.x86.avx2.mpsadbw"),
    Row::new("llvm.x86.xop.vfrcz.ss", &[ANY; 2], "llvm.x86.xop.vfrcz.ss", &[Old(1)]),
    Row::new("llvm.x86.xop.vfrcz.sd", &[ANY; 2], "llvm.x86.xop.vfrcz.sd", &[Old(1)]),
    Row {
        returns: Some((I32, Conversion(CastOp::ZExt))),
        ..Row::new(
            "llvm.x86.sse42.crc32.64.8",
            &[I64, I8],
            "llvm.x86.sse42.crc32.32.8",
            &[Cast(0, TRUNC, I32), Old(1)],
        )
    },
    Row::rename("llvm.x86.fma4.vfmaddsub.*", "llvm.x86.fma.vfmaddsub.*"),
];
