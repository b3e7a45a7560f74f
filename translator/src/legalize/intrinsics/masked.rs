//! Expands the intrinsics that reach memory only in some lanes.

use spv_ir::intrinsics::Intrinsic;
use spv_ir::{Align, Builder, Error, Flags, Result, TypeId, Value};

use super::{Call, is_native_int};
use crate::legalize::expand::{BuildMore, Values, nothing, return_if};
use crate::mapping::friendly::BuildFriendly;
use crate::spirv::spec;

pub(super) fn expand(b: &mut Builder, call: &Call) -> Result<Option<Value>> {
    use Intrinsic as I;
    let module = b.module;
    Ok(Some(match (call.intrinsic, call.arguments) {
        (I::MaskedGather, &[pointers, mask, fallback]) if is_one_instruction(b, call, call.ty) => {
            let [pointers, align] = pointer_operands(b, call, 0, pointers);
            b.friendly(spec::Op::MaskedGatherINTEL, call.ty, &[pointers, align, mask, fallback])
        }
        (I::MaskedScatter, &[value, pointers, mask])
            if is_one_instruction(b, call, b.type_of(value)) =>
        {
            let [pointers, align] = pointer_operands(b, call, 1, pointers);
            b.friendly(spec::Op::MaskedScatterINTEL, call.ty, &[value, pointers, align, mask])
        }
        (I::MaskedLoad | I::MaskedGather | I::MaskedExpandload, &[pointer, mask, fallback]) => {
            let places = places(b, call, 0, pointer, mask, call.ty)?;
            let lanes: Values = (b.lanes(fallback).into_iter().zip(places))
                .map(|(fallback, place)| place.load(b, call, fallback))
                .collect();
            b.composite(call.ty, &lanes)
        }
        (I::MaskedStore | I::MaskedScatter | I::MaskedCompressstore, &[value, pointer, mask]) => {
            let places = places(b, call, 1, pointer, mask, b.type_of(value))?;
            for (lane, place) in b.lanes(value).into_iter().zip(places) {
                place.store(b, call, lane);
            }
            nothing(module)
        }
        _ => return Ok(None),
    }))
}

/// Whether an extension gathers and scatters vectors of this type.
fn is_one_instruction(b: &Builder, call: &Call, ty: TypeId) -> bool {
    let data = b.module.poison(ty);
    call.target.allowance.permits("SPV_INTEL_masked_gather_scatter")
        && !call.target.is_shader
        && !b.module.is_pointer(b.module.scalar_type(ty))
        && is_native_int(b.module, b.ints_like(data, b.width(data)))
}

/// The pointers at this position and their alignment. They go as an array, which is never split.
fn pointer_operands(b: &mut Builder, call: &Call, position: usize, pointers: Value) -> [Value; 2] {
    let lanes = b.lanes(pointers);
    let ty = b.module.array_type(b.type_of(lanes[0]), lanes.len() as u64);
    let align = u32::try_from(call.align(b, position).bytes()).unwrap_or(1);
    [b.composite(ty, &lanes), b.module.const_i32(align)]
}

/// Where one lane of a masked access goes, if it is on.
struct Place {
    is_on: Value,
    pointer: Value,
    align: Align,
}

/// `position` is that of the pointer, or the vector of pointers, among the arguments.
fn places(
    b: &mut Builder,
    call: &Call,
    position: usize,
    pointer: Value,
    mask: Value,
    ty: TypeId,
) -> Result<Vec<Place>> {
    let (align, switches) = (call.align(b, position), b.lanes(mask));
    if b.module.vector_len(b.type_of(pointer)).is_some() {
        let pairs = switches.into_iter().zip(b.lanes(pointer));
        return Ok(pairs.map(|(is_on, pointer)| Place { is_on, pointer, align }).collect());
    }
    let element = b.module.scalar_type(ty);
    let Some(bits) = b.module.bit_size(element).filter(|bits| bits % 8 == 0) else {
        return Err(Error::unsupported("the lanes of this masked access are not whole bytes")
            .with_help("use lanes of 8, 16, 32 or 64 bits"));
    };
    let is_dense = !matches!(call.intrinsic, Intrinsic::MaskedLoad | Intrinsic::MaskedStore);
    let (align, mut next) = (align.at_offset(bits / 8), pointer);
    let place = |is_on| {
        let pointer = next;
        next = if is_dense {
            let step = b.resize_to(is_on, 32, false);
            b.gep(element, pointer, &[step], Flags::empty())
        } else {
            b.gep(TypeId::I8, pointer, &[b.module.const_i32(bits as u32 / 8)], Flags::empty())
        };
        Place { is_on, pointer, align }
    };
    Ok(switches.into_iter().map(place).collect())
}

impl Place {
    fn load(&self, b: &mut Builder, call: &Call, fallback: Value) -> Value {
        let ty = b.type_of(fallback);
        match b.module.as_bits(self.is_on) {
            Some(0) => fallback,
            Some(_) => b.load(ty, self.pointer, self.align),
            None => self.guarded(b, call, "load", ty, fallback, |b, pointer, _| {
                Some(b.load(ty, pointer, self.align))
            }),
        }
    }

    fn store(&self, b: &mut Builder, call: &Call, value: Value) {
        let store = |b: &mut Builder, pointer, value| {
            b.store(value, pointer, self.align);
            None
        };
        match b.module.as_bits(self.is_on) {
            Some(0) => None,
            Some(_) => store(b, self.pointer, value),
            None => Some(self.guarded(b, call, "store", TypeId::VOID, value, store)),
        };
    }

    /// Calls a helper that makes the access if the lane is on, and otherwise gives `value` back.
    fn guarded(
        &self,
        b: &mut Builder,
        call: &Call,
        name: &str,
        result: TypeId,
        value: Value,
        access: impl FnOnce(&mut Builder, Value, Value) -> Option<Value>,
    ) -> Value {
        let job = format!("{name}_if.align{}", self.align.bytes());
        call.helpers.call(b, &job, result, &[self.is_on, self.pointer, value], |b, parameters| {
            let is_off = b.not(parameters[0]);
            return_if(b, is_off, (result != TypeId::VOID).then_some(parameters[2]));
            access(b, parameters[1], parameters[2])
        })
    }
}
