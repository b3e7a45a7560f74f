//! Expands the intrinsics that reach memory or compute addresses.

use spv_ir::intrinsics::Intrinsic;
use spv_ir::{Access, Align, BinaryOp, Builder, CastOp, Flags, IntPredicate, Op, TypeId, Value};

use super::Call;
use crate::legalize::expand::{BuildMore, Turn, nothing, repeat, return_if};
use crate::mapping::memory::space;

/// A fill of at most this many units is written out, and a longer one is a loop.
const UNROLLED_STORES: u64 = 8;

pub(super) fn expand(b: &mut Builder, call: &Call) -> Option<Value> {
    use Intrinsic as I;
    let module = b.module;
    Some(match (call.intrinsic, call.arguments) {
        (I::Memset | I::MemsetInline | I::MemsetElementUnorderedAtomic, &[to, byte, len, _]) => {
            let run = Run::of_bytes(b, call, to, len, call.align(b, 0));
            let unit = module.int_type(8 * run.align.bytes() as u32);
            let ones = u64::MAX / 0xff;
            let pattern = match module.as_bits(byte) {
                Some(byte) => module.const_bits(unit, byte * ones),
                None if unit == TypeId::I8 => byte,
                None => {
                    let wide = b.resize(byte, unit, false);
                    b.with_number(BinaryOp::Mul, wide, ones)
                }
            };
            run.fill(b, call, to, pattern)
        }
        (I::ExperimentalMemsetPattern, &[to, pattern, count, _])
            if module.bit_size(b.type_of(pattern)).is_some() =>
        {
            let stride = module.layout_of(b.type_of(pattern)).map_or(1, |layout| layout.size);
            let (count, align) = (as_offset(b, to, count), call.align(b, 0).at_offset(stride));
            Run { count, align, flags: volatility(b, call) }.fill(b, call, to, pattern)
        }
        (I::Memcpy | I::MemcpyInline, &[to, from, len, _]) => copy(b, call, to, from, len),
        (I::Memmove, &[to, from, len, _]) if !may_overlap(b, to, from) => {
            copy(b, call, to, from, len)
        }
        (
            I::Memmove | I::MemcpyElementUnorderedAtomic | I::MemmoveElementUnorderedAtomic,
            &[to, from, len, _],
        ) => {
            let align = call.align(b, 0).min(call.align(b, 1));
            Run::of_bytes(b, call, to, len, align).shift(b, call, to, from)
        }
        // A step from the pointer, unlike a cast from an integer, keeps what it points into.
        (I::Ptrmask, &[pointer, mask]) => {
            let address = b.cast(CastOp::PtrToInt, pointer, b.type_of(mask));
            let masked = b.and(address, mask);
            let step = b.sub(masked, address);
            b.gep(TypeId::I8, pointer, &[step], Flags::empty())
        }
        (I::LoadRelative, &[base, offset]) => {
            let entry = b.gep(TypeId::I8, base, &[offset], Flags::empty());
            let step = b.load(TypeId::I32, entry, Align::from_log2(2));
            b.gep(TypeId::I8, base, &[step], Flags::empty())
        }
        _ => return None,
    })
}

fn space_of(b: &Builder, pointer: Value) -> u32 {
    b.module.address_space(b.type_of(pointer)).unwrap_or(space::GENERIC)
}

/// A length as an integer of the pointer's size.
fn as_offset(b: &mut Builder, pointer: Value, len: Value) -> Value {
    b.resize_to(len, b.width(pointer), false)
}

fn volatility(b: &Builder, call: &Call) -> Flags {
    let is_volatile = call.arguments.last() == Some(&b.module.const_bool(true));
    if is_volatile { Flags::VOLATILE } else { Flags::empty() }
}

fn may_overlap(b: &Builder, to: Value, from: Value) -> bool {
    let (to, from) = (space_of(b, to), space_of(b, from));
    to == from || from != space::CONSTANT && to.max(from) >= space::GENERIC
}

/// An `llvm.memcpy` whose length has a type that lowering takes.
fn copy(b: &mut Builder, call: &Call, to: Value, from: Value, len: Value) -> Value {
    let is_volatile = b.module.const_bool(!volatility(b, call).is_empty());
    let arguments = [to, from, as_offset(b, to, len), is_volatile];
    let types = arguments.map(|argument| b.type_of(argument));
    let callee = b.module.declare_intrinsic(Intrinsic::Memcpy, TypeId::VOID, &types);
    let site = b.body[call.inst].op.call_site().map(|site| b.module.call_site(site));
    let mut attributes =
        site.map(|it| b.module.attr_list(it.attributes).clone()).unwrap_or_default();
    attributes.params.truncate(2);
    b.call_with(callee, b.module.intern_attr_list(attributes), &arguments).into()
}

/// A run of equal units in memory.
struct Run {
    count: Value,
    /// What holds for every unit.
    align: Align,
    flags: Flags,
}

impl Run {
    /// The widest units that the alignment and the length allow. Each is as large as `align` says.
    /// No aligned access tears, so they serve the element-wise atomic intrinsics too.
    fn of_bytes(b: &mut Builder, call: &Call, pointer: Value, len: Value, align: Align) -> Self {
        let len = as_offset(b, pointer, len);
        let known = b.module.as_bits(len);
        let is_by_element = call.intrinsic.name().ends_with(".atomic");
        let divisor = known.unwrap_or(if is_by_element { call.number(b, 3) } else { 1 });
        let align = align.at_offset(divisor).at_offset(8);
        let count = match known {
            Some(bytes) => b.module.const_bits(b.type_of(len), bytes >> align.log2()),
            None => b.with_number(BinaryOp::LShr, len, align.log2().into()),
        };
        Self { count, align, flags: volatility(b, call) }
    }

    fn job(&self, name: &str) -> String {
        let volatile = if self.flags.is_empty() { "" } else { ".volatile" };
        format!("{name}{volatile}.align{}", self.align.bytes())
    }

    fn store(&self, b: &mut Builder, value: Value, base: Value, index: Value) {
        let place = b.gep(b.type_of(value), base, &[index], Flags::INBOUNDS);
        b.inst(Op::Store(Access::aligned(self.align)), TypeId::VOID, self.flags, &[value, place]);
    }

    fn fill(&self, b: &mut Builder, call: &Call, to: Value, pattern: Value) -> Value {
        if let Some(count @ ..=UNROLLED_STORES) = b.module.as_bits(self.count) {
            for index in 0..count {
                self.store(b, pattern, to, b.int_like(self.count, index as i64));
            }
            return nothing(b.module);
        }
        let arguments = [to, pattern, self.count];
        call.helpers.call(b, &self.job("fill"), TypeId::VOID, &arguments, |b, parameters| {
            count_up(b, parameters[2], |b, at| self.store(b, parameters[1], parameters[0], at));
            None
        })
    }

    /// Copies upwards or downwards, so that no unit is overwritten before it is read.
    fn shift(&self, b: &mut Builder, call: &Call, to: Value, from: Value) -> Value {
        let unit = b.module.int_type(8 * self.align.bytes() as u32);
        let arguments = [to, from, self.count];
        call.helpers.call(b, &self.job("move"), TypeId::VOID, &arguments, |b, parameters| {
            let (to, from, count) = (parameters[0], parameters[1], parameters[2]);
            let is_upward = if may_overlap(b, to, from) {
                let is_alike = b.type_of(to) == b.type_of(from);
                let shared = if is_alike { b.type_of(to) } else { TypeId::PTR4 };
                let [to, from] = [to, from].map(|it| b.cast(CastOp::AddrSpaceCast, it, shared));
                b.icmp(IntPredicate::Ult, to, from)
            } else {
                b.module.const_bool(true)
            };
            let last = b.with_number(BinaryOp::Sub, count, 1);
            count_up(b, count, |b, turn| {
                let mirrored = b.sub(last, turn);
                let at = b.select(is_upward, turn, mirrored);
                let source = b.gep(unit, from, &[at], Flags::INBOUNDS);
                let load = Op::Load(Access::aligned(self.align));
                let value = b.inst(load, unit, self.flags, &[source]).into();
                self.store(b, value, to, at);
            });
            None
        })
    }
}

fn count_up(b: &mut Builder, count: Value, each: impl FnOnce(&mut Builder, Value)) {
    let is_empty = b.compare_with(IntPredicate::Eq, count, 0);
    return_if(b, is_empty, None);
    repeat(b, &[b.int_like(count, 0)], |b, index| {
        each(b, index[0]);
        let next = b.with_number(BinaryOp::Add, index[0], 1);
        Turn { again: b.icmp(IntPredicate::Ult, next, count), carried: [next].into() }
    });
}
