//! Expands the intrinsics that one target or one producer adds to LLVM's common ones.
//!
//! The verifier knows none of their signatures. A call with the wrong one is left for lowering
//! to refuse.

use spv_ir::{BinaryOp, Builder, InstId, Op, TypeId, Value};

use super::floats::{library, with_exponent};
use crate::Target;
use crate::legalize::expand::{BuildMore, nothing};
use crate::legalize::kernel::opencl::read_dimension;
use crate::mapping::friendly::{BuildFriendly, Friendly, Operation};
use crate::mapping::memory::lower_space;
use crate::spirv::spec::{self, BuiltIn, Decoration, OpenclStd100Op as Cl};

#[derive(Clone, Copy)]
pub enum Foreign {
    /// DPC++'s `llvm.fpbuiltin.*`, for an operator and for a function.
    Operator(BinaryOp),
    Function(Cl),
    /// A built-in variable with a lane for each dimension, and what it is in any further one.
    ByDimension(BuiltIn, u64),
    Scalar(BuiltIn),
    CastFromGeneric,
    /// A profile counter, for which a device has no runtime.
    Counter,
}

/// What follows `llvm.spv.` in the intrinsics that clang emits for kernels.
const WORK_ITEM: &[(&str, Foreign)] = {
    use BuiltIn::*;
    use Foreign::{ByDimension, CastFromGeneric, Scalar};
    &[
        ("thread.id.in.group", ByDimension(LocalInvocationId, 0)),
        ("thread.id", ByDimension(GlobalInvocationId, 0)),
        ("group.id", ByDimension(WorkgroupId, 0)),
        ("global.offset", ByDimension(GlobalOffset, 0)),
        ("global.size", ByDimension(GlobalSize, 1)),
        ("num.workgroups", ByDimension(NumWorkgroups, 1)),
        ("workgroup.size", ByDimension(WorkgroupSize, 1)),
        ("num.subgroups", Scalar(NumSubgroups)),
        ("subgroup.id", Scalar(SubgroupId)),
        ("subgroup.local.invocation.id", Scalar(SubgroupLocalInvocationId)),
        ("subgroup.max.size", Scalar(SubgroupMaxSize)),
        ("subgroup.size", Scalar(SubgroupSize)),
        ("generic.cast.to.ptr.explicit", CastFromGeneric),
    ]
};

impl Foreign {
    /// `name` is what follows `llvm.`.
    pub fn named(name: &str) -> Option<Self> {
        let (family, rest) = name.split_once('.')?;
        match family {
            "instrprof" => Some(Self::Counter),
            "spv" => WORK_ITEM.iter().find(|row| rest.starts_with(row.0)).map(|row| row.1),
            "fpbuiltin" => {
                let operation = rest.split('.').next()?;
                if let Some(op) = BinaryOp::from_name(operation.as_bytes()) {
                    return op.is_float().then_some(Self::Operator(op));
                }
                match Friendly::parse(&format!("__spirv_ocl_{operation}"))?.operation {
                    Operation::Extended(_, number) => Cl::from_u32(number).map(Self::Function),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    pub fn expand(
        self,
        b: &mut Builder,
        target: &Target,
        inst: InstId,
        arguments: &[Value],
    ) -> Option<Value> {
        let (module, ty) = (b.module, b.body[inst].ty);
        let is_int = |ty| module.int_width(ty).is_some() && module.vector_len(ty).is_none();
        Some(match (self, arguments) {
            (Self::Counter, _) if ty == TypeId::VOID => nothing(module),
            (Self::Operator(_) | Self::Function(_), _) => {
                let result = self.compute(b, inst, arguments)?;
                if target.allowance.permits("SPV_INTEL_fp_max_error") {
                    keep_error_bound(b, inst, result);
                }
                result
            }
            (Self::Scalar(variable), []) if ty == TypeId::I32 => {
                b.friendly(Operation::BuiltIn(variable), ty, &[])
            }
            (Self::ByDimension(variable, beyond), &[dimension])
                if is_int(ty) && b.type_of(dimension) == TypeId::I32 =>
            {
                read_dimension(b, variable, ty, dimension, beyond)?
            }
            (Self::CastFromGeneric, &[pointer]) if b.type_of(pointer) == TypeId::PTR4 => {
                let class = module.const_i32(lower_space(module.address_space(ty)?)? as u32);
                b.friendly(spec::Op::GenericCastToPtrExplicit, ty, &[pointer, class])
            }
            _ => return None,
        })
    }

    fn compute(self, b: &mut Builder, inst: InstId, arguments: &[Value]) -> Option<Value> {
        let (module, spv_ir::Inst { ty, flags, .. }) = (b.module, b.body[inst]);
        let first = b.type_of(*arguments.first()?);
        module.float_kind(first)?;
        let is_uniform = arguments.iter().all(|&argument| b.type_of(argument) == ty);
        match (self, arguments) {
            (Self::Operator(op), [_, _]) if is_uniform => {
                let result = b.value(Op::Binary(op), ty, arguments);
                Some(b.relaxed(result, flags))
            }
            (Self::Function(Cl::ldexp), &[x, exponent]) if first == ty => {
                let bits = module.int_width(b.type_of(exponent))?;
                [module.int_type(bits), b.ints_like(x, bits)]
                    .contains(&b.type_of(exponent))
                    .then(|| with_exponent(b, Cl::ldexp, x, exponent))
            }
            (Self::Function(Cl::sincos), &[x, sine, cosine])
                if ty == TypeId::VOID
                    && [sine, cosine].iter().all(|&it| module.is_pointer(b.type_of(it))) =>
            {
                for (op, place) in [(Cl::sin, sine), (Cl::cos, cosine)] {
                    let value = library(b, op, &[x]);
                    b.store(value, place, module.layout_of(first)?.align);
                }
                Some(nothing(module))
            }
            (Self::Function(op), _) if is_uniform => Some(library(b, op, arguments)),
            _ => None,
        }
    }
}

/// Turns the call's `"fpbuiltin-max-error"` into a decoration of what replaces it.
fn keep_error_bound(b: &mut Builder, call: InstId, result: Value) -> Option<()> {
    let module = b.module;
    let attributes = module.attr_list(module.call_site(b.body[call].op.call_site()?).attributes);
    let text = module.string_attr(attributes.function, "fpbuiltin-max-error")?;
    let ulps: f32 = str::from_utf8(text).ok()?.trim_end_matches('f').parse().ok()?;
    let words = [Decoration::FPMaxErrorDecorationINTEL as u32, ulps.to_bits()];
    let decoration = module.add_tuple(words.map(|word| module.md_i32(word)));
    let list = module.add_tuple([spv_ir::Md::Node(decoration)]);
    let attached = &mut b.body.attachments[result.as_inst()?];
    *attached = module.with_attachment(*attached, "spirv.Decorations", Some(list));
    Some(())
}
