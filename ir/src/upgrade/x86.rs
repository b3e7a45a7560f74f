//! The x86 intrinsics that LLVM replaced with plain instructions.

use super::calls::{Outcome, Rewrite};
use crate::IntPredicate::{self, *};
use crate::intrinsics::Intrinsic;
use crate::{
    Align, Builder, CastOp, Error, Function, FunctionType, Global, GlobalKind, Module, Result,
    Type, TypeId, Value,
};

/// XOP's conditions in the order of their numbers, with the signed and the unsigned predicate.
/// The last two have none, and are always false and always true.
const XOP_CONDITIONS: [(&str, Option<[IntPredicate; 2]>); 8] = [
    ("lt", Some([Slt, Ult])),
    ("le", Some([Sle, Ule])),
    ("gt", Some([Sgt, Ugt])),
    ("ge", Some([Sge, Uge])),
    ("eq", Some([Eq, Eq])),
    ("ne", Some([Ne, Ne])),
    ("false", None),
    ("true", None),
];
const XOP_GREATER: usize = 2;
const XOP_EQUAL: usize = 4;
const XOP_TRUE: usize = 7;

/// The fused operations, with whether each negates the product and the addend.
const FUSED: [(&str, bool, bool); 4] = [
    ("vfmadd", false, false),
    ("vfmsub", false, true),
    ("vfnmadd", true, false),
    ("vfnmsub", true, true),
];

/// A register's type.
#[derive(Clone, Copy)]
struct Register {
    ty: TypeId,
    lanes: u32,
    lane_bytes: u32,
}

impl Register {
    fn of(module: &Module, ty: TypeId) -> Option<Self> {
        let Type::Vector { element, len: lanes, scalable: false } = *module.ty(ty) else {
            return None;
        };
        let lane_bits = module.bit_size(element).filter(|bits| matches!(bits, 8 | 16 | 32 | 64))?;
        matches!(module.bit_size(ty)?, 128 | 256).then_some(Self {
            ty,
            lanes,
            lane_bytes: lane_bits as u32 / 8,
        })
    }

    fn bytes(self) -> u32 {
        self.lanes * self.lane_bytes
    }
}

fn computes(
    value: impl Fn(&mut Builder, &[Value]) -> Result<Value> + Send + Sync + 'static,
) -> Option<Rewrite<'static>> {
    Some(Box::new(move |builder, _, arguments| value(builder, arguments).map(Outcome::Becomes)))
}

/// `name` lacks its `llvm.x86.`.
pub(super) fn expansion(
    module: &Module,
    name: &str,
    signature: &FunctionType,
) -> Option<Rewrite<'static>> {
    let (set, rest) = name.split_once('.')?;
    let (operation, suffix) = rest.split_once('.').unwrap_or((rest, ""));
    if let ("sse" | "sse2" | "avx", "movnt", &[_, value]) = (set, operation, &*signature.params) {
        return streaming_store(Register::of(module, value)?);
    }
    let register = Register::of(module, signature.result)?;
    let vectors = signature.params.iter().take_while(|&&ty| ty == register.ty).count();
    match (set, operation, vectors, signature.params.len()) {
        ("sse2" | "avx2", "pcmpeq", 2, 2) | ("sse41", "pcmpeqq", 2, 2) => {
            compare(Some(XOP_EQUAL), false)
        }
        ("sse2" | "avx2", "pcmpgt", 2, 2) | ("sse42", "pcmpgtq", 2, 2) => {
            compare(Some(XOP_GREATER), false)
        }
        ("xop", _, 2, count @ (2 | 3)) => {
            let spelling = operation.strip_prefix("vpcom")?.strip_suffix(['b', 'w', 'd', 'q'])?;
            let name = spelling.strip_suffix('u').unwrap_or(spelling);
            let condition = XOP_CONDITIONS.iter().position(|row| row.0 == name);
            let is_known = if count == 2 { condition.is_some() } else { name.is_empty() };
            compare(condition, name != spelling).filter(|_| is_known)
        }
        ("fma" | "fma4", "vfmsubadd", 3, 3) => {
            alternating(format!("llvm.x86.fma.vfmaddsub.{suffix}"))
        }
        ("fma" | "fma4", _, 3, 3) => {
            let &(_, product, addend) = FUSED.iter().find(|row| row.0 == operation)?;
            let clears_rest = (set, operation) == ("fma4", "vfmadd");
            fused([product, false, addend], suffix.starts_with('s').then_some(clears_rest))
        }
        ("avx", "vbroadcast", 0, 1) if suffix.starts_with('s') => {
            computes(move |builder, arguments| {
                let (lane, align) = (
                    builder.module.scalar_type(register.ty),
                    Align::from_bytes(register.lane_bytes.into()),
                );
                let scalar = builder.load(lane, arguments[0], align);
                Ok(builder.splat(scalar, register.lanes))
            })
        }
        ("avx", "vpermil", 1, 2) if register.lane_bytes >= 4 => permute(register),
        ("sse41", "pblendw" | "blendps" | "blendpd", 2, 3)
        | ("avx", "blend", 2, 3)
        | ("avx2", "pblendw" | "pblendd", 2, 3) => blend(register),
        ("sse2" | "avx2", "psll" | "psrl", 1, 2) if matches!(suffix, "dq" | "dq.bs") => {
            shift_bytes(register, operation == "psll", if suffix == "dq" { 8 } else { 1 })
        }
        _ => None,
    }
}

fn immediate(builder: &Builder, value: Value) -> Result<u64> {
    builder
        .module
        .as_bits(value)
        .ok_or_else(|| Error::malformed("needs a constant as its last argument"))
}

fn streaming_store(register: Register) -> Option<Rewrite<'static>> {
    Some(Box::new(move |builder, _, arguments| {
        let store =
            builder.store(arguments[1], arguments[0], Align::from_bytes(register.bytes().into()));
        let (module, attached) = (builder.module, &mut builder.body.attachments[store]);
        *attached =
            module.with_attachment(*attached, "nontemporal", module.add_tuple([module.md_i32(1)]));
        Ok(Outcome::Goes)
    }))
}

/// With no `condition`, the third argument gives it.
fn compare(condition: Option<usize>, unsigned: bool) -> Option<Rewrite<'static>> {
    computes(move |builder, arguments| {
        let condition = match condition {
            Some(known) => known,
            None => immediate(builder, arguments[2])? as usize % XOP_CONDITIONS.len(),
        };
        let Some(predicates) = XOP_CONDITIONS[condition].1 else {
            return Ok(builder.int_like(arguments[0], -i64::from(condition == XOP_TRUE)));
        };
        let holds = builder.icmp(predicates[usize::from(unsigned)], arguments[0], arguments[1]);
        Ok(builder.cast(CastOp::SExt, holds, builder.type_of(arguments[0])))
    })
}

/// `scalar` is `Some` if only lane 0 is computed, and then says whether the others are cleared.
fn fused(negated: [bool; 3], scalar: Option<bool>) -> Option<Rewrite<'static>> {
    computes(move |builder, arguments| {
        let first_lane = builder.module.const_bits(TypeId::I64, 0);
        let operands = [0, 1, 2].map(|at| {
            let operand = scalar
                .map_or(arguments[at], |_| builder.extract_element(arguments[at], first_lane));
            if negated[at] { builder.fneg(operand) } else { operand }
        });
        let result = builder.intrinsic(Intrinsic::Fma, builder.type_of(operands[0]), &operands);
        let Some(clears_rest) = scalar else { return Ok(result) };
        let rest = if clears_rest {
            builder.module.zero(builder.type_of(arguments[0]))
        } else {
            arguments[0]
        };
        Ok(builder.insert_element(rest, result, first_lane))
    })
}

/// Calls the intrinsic that adds and subtracts in the other order, with the addend negated.
fn alternating(name: String) -> Option<Rewrite<'static>> {
    computes(move |builder, arguments| {
        let (module, ty) = (builder.module, builder.type_of(arguments[0]));
        let name = module.symbol(&name);
        let callee = module.global_or_insert_with(name, || {
            Global::new(
                name,
                module.function_type(ty, &[ty; 3], false),
                GlobalKind::Function(Function::default()),
            )
        });
        let addend = builder.fneg(arguments[2]);
        Ok(builder.call(callee, &[arguments[0], arguments[1], addend]).into())
    })
}

fn permute(register: Register) -> Option<Rewrite<'static>> {
    computes(move |builder, arguments| {
        let (control, group) = (immediate(builder, arguments[1])? as u32, 16 / register.lane_bytes);
        let pick =
            |lane: u32| Some(lane - lane % group + (control >> (lane * group.ilog2() % 8)) % group);
        let unused = builder.module.poison(register.ty);
        Ok(builder.shuffle(arguments[0], unused, (0..register.lanes).map(pick)))
    })
}

fn blend(register: Register) -> Option<Rewrite<'static>> {
    computes(move |builder, arguments| {
        let control = immediate(builder, arguments[2])? as u32;
        let pick = |lane: u32| Some(lane + register.lanes * (control >> (lane % 8) & 1));
        Ok(builder.shuffle(arguments[0], arguments[1], (0..register.lanes).map(pick)))
    })
}

/// Shifts each 128 bits on their own. The count is in `units` to a byte.
fn shift_bytes(register: Register, left: bool, units: u64) -> Option<Rewrite<'static>> {
    computes(move |builder, arguments| {
        let (module, len) = (builder.module, register.bytes());
        let count @ 0..16 = (immediate(builder, arguments[1])? / units).min(16) as u32 else {
            return Ok(module.zero(register.ty));
        };
        let ty = module.vector_type(TypeId::I8, len);
        let pick = |byte: u32| {
            let source = if left { byte.wrapping_sub(count) } else { byte + count };
            Some(if source / 16 == byte / 16 { source } else { len + byte })
        };
        let bytes = builder.bitcast(arguments[0], ty);
        let shifted = builder.shuffle(bytes, module.zero(ty), (0..len).map(pick));
        Ok(builder.bitcast(shifted, register.ty))
    })
}
