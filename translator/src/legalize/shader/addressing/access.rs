//! Turns an access to bytes into accesses to the members that hold them.

use spv_ir::{
    Access, BinaryOp, Builder, CastOp, Error, InstId, IntPredicate, Op, Position, Result, RmwOp,
    TypeId, Value,
};

use super::offsets::{Offset, Reach, gcd};
use super::roots::{Root, Roots, Slot};
use super::shapes::{Field, Parts, Shape, store_size};
use crate::legalize::expand::{BuildMore, Values, check_growth, members_to_expand, nothing};
use crate::legalize::shader::is_padding;
use crate::mapping::memory::space;

#[derive(Clone, Copy)]
pub enum Job {
    Load(TypeId),
    Store(Value),
    /// Repeats the instruction with a pointer to this type, or to the outermost that it accepts,
    /// as its operand at this position.
    Lend(usize, Option<TypeId>),
}

/// The accesses that one instruction makes to one variable.
pub struct Accessor<'a> {
    pub roots: &'a mut Roots,
    pub root: &'a Root,
    pub slot: Slot,
    pub inst: InstId,
    /// The indices that lead to the member in hand.
    pub path: Values,
}

/// Runs the first of some arms whose condition holds, or else one more, and joins their results.
pub fn branch(
    b: &mut Builder,
    conditions: &[Value],
    ty: TypeId,
    mut arm: impl FnMut(&mut Builder, usize) -> Result<Value>,
) -> Result<Value> {
    let (Position::Before(next), false) = (b.position, conditions.is_empty()) else {
        return arm(b, 0);
    };
    let (mut test, join) =
        b.body.block_of(next).zip(b.body.split_before(next)).ok_or_else(super::unresolved)?;
    let mut results = Vec::new();
    for index in 0..=conditions.len() {
        let mut block = test;
        if let Some(&condition) = conditions.get(index) {
            b.position = Position::End(test);
            block = b.body.add_block_after(test);
            test = b.body.add_block_after(block);
            b.cond_br(condition, block, test);
        }
        b.position = Position::End(block);
        let leave = b.br(join);
        b.position = Position::Before(leave);
        let result = arm(b, index)?;
        results.extend(b.body.block_of(leave).map(|from| (result, from)));
    }
    b.position = Position::Before(next);
    Ok(if ty == TypeId::VOID { nothing(b.module) } else { b.phi(ty, &results).into() })
}

fn misfit() -> Error {
    Error::unsupported("this needs a pointer to another type than the memory has there")
        .with_help("declare the memory with the type that it is used as")
}

impl Job {
    pub fn result(self, b: &Builder, inst: InstId) -> TypeId {
        match self {
            Self::Load(ty) => ty,
            Self::Store(_) => TypeId::VOID,
            Self::Lend(..) => b.body[inst].ty,
        }
    }

    /// The type that a load or a store moves, and the value that a store does.
    pub fn transfer(self, b: &Builder) -> Option<(TypeId, Option<Value>)> {
        match self {
            Self::Load(ty) => Some((ty, None)),
            Self::Store(value) => Some((b.type_of(value), Some(value))),
            Self::Lend(..) => None,
        }
    }

    fn accessed(self, b: &Builder) -> Option<TypeId> {
        match self {
            Self::Lend(_, ty) => ty,
            _ => self.transfer(b).map(|(ty, _)| ty),
        }
    }

    fn size(self, b: &Builder) -> i64 {
        self.accessed(b).map_or(1, |ty| store_size(b.module, ty).min(u32::MAX.into()) as i64)
    }
}

impl Accessor<'_> {
    pub fn visit(
        &mut self,
        b: &mut Builder,
        shape: &Shape,
        offset: &Offset,
        job: Job,
    ) -> Result<Value> {
        check_growth(b.body)?;
        let is_image = self.root.resource.is_some_and(|it| !it.is_buffer(b.module));
        if is_image && self.path.len() == 1 {
            return self.texel(b, shape, offset, job);
        }
        if !is_image
            && offset.fixed() == Some(0)
            && job.accessed(b).map_or_else(
                || super::exact::accepts(b.module, b.body, self.inst, shape.ty),
                |ty| ty == shape.ty && shape.is_as_declared(b.module),
            )
        {
            return Ok(self.perform(b, job));
        }
        match &shape.parts {
            Parts::None => self.scalar(b, shape, offset, job),
            // Blocks that end in a runtime array overlap in the data layout.
            Parts::Repeated { element, stride, .. } if element.size > *stride => {
                Err(Error::unsupported(
                    "a byte offset does not tell which buffer of this array is meant",
                )
                .with_help("index the array by its own type"))
            }
            Parts::Repeated { element, len, stride } if *stride > 0 => {
                let Some((index, within)) =
                    element_at(b, element, *stride as i64, offset, job.size(b))
                else {
                    return self.split(b, shape, offset, job);
                };
                if *len > 0 && b.module.as_bits(index).is_some_and(|index| index >= *len) {
                    return padding(b, job);
                }
                self.enter(b, index, element, &within, job)
            }
            Parts::Repeated { .. } => padding(b, job),
            Parts::Fields(fields) => self.member(b, shape, fields, offset, job),
        }
    }

    fn enter(
        &mut self,
        b: &mut Builder,
        index: Value,
        shape: &Shape,
        offset: &Offset,
        job: Job,
    ) -> Result<Value> {
        self.path.push(index);
        let result = self.visit(b, shape, offset, job);
        self.path.pop();
        result
    }

    fn member(
        &mut self,
        b: &mut Builder,
        shape: &Shape,
        fields: &[Field],
        offset: &Offset,
        job: Job,
    ) -> Result<Value> {
        let (size, step) = (job.size(b), offset.step());
        let end = |field: &Field| (field.offset + field.shape.size) as i64;
        let mut enter = |b: &mut Builder, (index, field): (u32, &Field)| {
            self.enter(
                b,
                b.module.const_i32(index),
                &field.shape,
                &offset.plus(-(field.offset as i64)),
                job,
            )
        };
        let (start, stop) = (offset.constant, offset.constant.saturating_add(size));
        let mut touched =
            (0..).zip(fields).filter(|(_, it)| start < end(it) && stop > it.offset as i64);
        let first = touched.next();
        let holder = first.filter(|(_, it)| start >= it.offset as i64 && stop <= end(it));
        match holder {
            Some(holder)
                if step == 0 || offset.reach <= Reach::Forward && holder.1.shape.holds_array() =>
            {
                return enter(b, holder);
            }
            None if step == 0 && first.is_none() => return padding(b, job),
            _ => {}
        }
        if step == 0 || start.rem_euclid(step) + size > step {
            return self.split(b, shape, offset, job);
        }
        let first_hit = |field: &Field| {
            field.offset as i64 + start.wrapping_sub(field.offset as i64).rem_euclid(step)
        };
        let is_candidate = |field: &Field| {
            (offset.reach == Reach::Anywhere || field.shape.holds_array())
                && first_hit(field) < end(field)
        };
        let candidates: Vec<(u32, &Field)> =
            (0..).zip(fields).filter(|(_, it)| is_candidate(it)).collect();
        let straddles = |field: &Field| {
            [field.offset as i64, end(field)]
                .iter()
                .any(|edge| (1..size).contains(&edge.wrapping_sub(start).rem_euclid(step)))
        };
        if candidates.iter().any(|(_, it)| it.shape.size < u32::MAX.into() && straddles(it)) {
            return self.split(b, shape, offset, job);
        }
        let Some((_, earlier)) = candidates.split_last() else { return padding(b, job) };
        let conditions: Values = (earlier.iter())
            .map(|(_, field)| {
                let bytes = offset.count(b, 1);
                b.compare_with(IntPredicate::Ult, bytes, end(field))
            })
            .collect();
        branch(b, &conditions, job.result(b, self.inst), |b, arm| {
            let (index, field) = candidates[arm];
            self.enter(
                b,
                b.module.const_i32(index),
                &field.shape,
                &offset.plus(-(field.offset as i64)),
                job,
            )
        })
    }

    /// Does a job in smaller pieces: by member, or for a scalar by halves.
    pub fn split(
        &mut self,
        b: &mut Builder,
        shape: &Shape,
        offset: &Offset,
        job: Job,
    ) -> Result<Value> {
        let module = b.module;
        let (ty, stored) = job.transfer(b).ok_or_else(misfit)?;
        let has_bit_lanes =
            module.bit_size(module.scalar_type(ty)).is_some_and(|bits| bits % 8 != 0);
        if module.member_count(ty).is_some() && !has_bit_lanes {
            let mut members = Values::new();
            for index in 0..members_to_expand(module, ty)? {
                let member = module.member_type(ty, index.into()).ok_or_else(misfit)?;
                let start = match module.vector_len(ty) {
                    Some(_) => u64::from(index) * store_size(module, member),
                    None => module.member_offset(ty, index.into()).ok_or_else(misfit)?,
                };
                members.push(if is_padding(module, member) {
                    module.poison(member)
                } else {
                    let job = stored
                        .map_or(Job::Load(member), |whole| Job::Store(b.member(whole, index)));
                    self.visit(b, shape, &offset.plus(start as i64), job)?
                });
            }
            return Ok(if stored.is_some() { nothing(module) } else { b.composite(ty, &members) });
        }
        let size = job.size(b) as u32;
        if size < 2 || module.bit_size(ty).is_none() {
            return Err(misfit());
        }
        let low = size.next_power_of_two() / 2;
        let bits = stored.map(|value| to_bits(b, value));
        let mut whole = module.zero(module.int_type(size * 8));
        for (start, len) in [(0, low), (low, size - low)] {
            let (at, shift) = (offset.plus(start.into()), u64::from(start) * 8);
            if let Some(bits) = bits {
                let piece = b.with_number(BinaryOp::LShr, bits, shift);
                let piece = b.resize_to(piece, len * 8, false);
                self.visit(b, shape, &at, Job::Store(piece))?;
            } else {
                let piece = self.visit(b, shape, &at, Job::Load(module.int_type(len * 8)))?;
                let piece = b.resize_to(piece, size * 8, false);
                let piece = b.with_number(BinaryOp::Shl, piece, shift);
                whole = b.merge(whole, piece);
            }
        }
        Ok(if stored.is_some() { nothing(module) } else { from_bits(b, whole, ty) })
    }

    /// Reaches a scalar as another type, or some of its bytes.
    fn scalar(
        &mut self,
        b: &mut Builder,
        shape: &Shape,
        offset: &Offset,
        job: Job,
    ) -> Result<Value> {
        let (size, whole, step) = (job.size(b), shape.size as i64, offset.step());
        if step >= whole.max(1) {
            let fixed = Offset::default().plus(offset.constant.rem_euclid(step));
            return self.visit(b, shape, &fixed, job);
        }
        let (ty, _) = job.transfer(b).ok_or_else(misfit)?;
        if step == 0 && (offset.constant >= whole || offset.constant.saturating_add(size) <= 0) {
            return padding(b, job);
        }
        let (start, room) = if step == 0 {
            (offset.constant, whole)
        } else {
            (offset.constant.rem_euclid(step), step)
        };
        if b.module.is_aggregate(ty) || start < 0 || start + size > room {
            return self.split(b, shape, offset, job);
        }
        if [ty, shape.ty]
            .iter()
            .any(|&ty| b.module.bit_size(ty).is_none() || b.module.is_pointer(ty))
        {
            return Err(misfit());
        }
        if size == whole {
            return Ok(match job {
                Job::Store(value) => {
                    let value = reinterpret(b, value, shape.ty);
                    self.perform(b, Job::Store(value))
                }
                _ => {
                    let value = self.perform(b, Job::Load(shape.ty));
                    reinterpret(b, value, ty)
                }
            });
        }
        let width = whole as u32 * 8;
        let shift = match offset.fixed() {
            Some(bytes) => b.module.const_int(TypeId::I32, bytes * 8),
            None => {
                let bytes = offset.count(b, 1);
                b.with_number(BinaryOp::Shl, bytes, 3)
            }
        };
        let shift = b.resize_to(shift, width, false);
        let Job::Store(value) = job else {
            let old = self.perform(b, Job::Load(shape.ty));
            let old = to_bits(b, old);
            let moved = b.lshr(old, shift);
            let piece = b.resize_to(moved, size as u32 * 8, false);
            return Ok(from_bits(b, piece, ty));
        };
        let piece = to_bits(b, value);
        let piece = b.resize_to(piece, width, false);
        let ones = b.module.const_int(b.module.int_type(size as u32 * 8), -1);
        let ones = b.resize_to(ones, width, false);
        let mask = b.shl(ones, shift);
        let (piece, kept) = (b.shl(piece, shift), b.not(mask));
        self.replace_bits(b, shape.ty, kept, piece);
        Ok(nothing(b.module))
    }

    fn replace_bits(&mut self, b: &mut Builder, ty: TypeId, kept: Value, piece: Value) {
        let space = b.module.address_space(b.type_of(self.root.variable));
        // Another invocation may be writing the word's other bytes.
        if ty == TypeId::I32 && matches!(space, Some(space::STORAGE_BUFFER | space::LOCAL)) {
            let pointer = self.pointer(b);
            let access = Access {
                ordering: Some(spv_ir::AtomicOrdering::Monotonic),
                ..Access::aligned(spv_ir::Align::from_bytes(4))
            };
            b.value(Op::AtomicRmw(RmwOp::And, access), ty, &[pointer, kept]);
            b.value(Op::AtomicRmw(RmwOp::Or, access), ty, &[pointer, piece]);
            return;
        }
        let old = self.perform(b, Job::Load(ty));
        let old = to_bits(b, old);
        let others = b.and(old, kept);
        let new = b.or(others, piece);
        let new = from_bits(b, new, ty);
        self.perform(b, Job::Store(new));
    }

    pub fn pointer(&mut self, b: &mut Builder) -> Value {
        let members: Values = self.root.path.iter().chain(&self.path).copied().collect();
        self.roots.chain(b, self.root, self.slot, &members)
    }

    /// Does a job on the member in hand, which has the right type.
    fn perform(&mut self, b: &mut Builder, job: Job) -> Value {
        let (pointer, original) = (self.pointer(b), b.body[self.inst]);
        let (op, ty, operands) = match job {
            Job::Load(ty) => (Op::Load(Access::default()), ty, Values::from([pointer])),
            Job::Store(value) => {
                (Op::Store(Access::default()), TypeId::VOID, Values::from([value, pointer]))
            }
            Job::Lend(position, _) => {
                let mut operands = Values::from(b.body.operands(self.inst));
                operands[position] = pointer;
                (original.op, original.ty, operands)
            }
        };
        let is_alike = op.opcode() == original.op.opcode();
        let made = b.inst(
            op,
            ty,
            if is_alike { original.flags } else { spv_ir::Flags::empty() },
            &operands,
        );
        if is_alike && (self.roots.shapes.keeps_types || matches!(job, Job::Lend(..))) {
            b.body.attachments[made] = b.body.attachments[self.inst];
        }
        made.into()
    }
}

/// The index of the element that holds `size` bytes at an offset, and their offset in it.
fn element_at(
    b: &mut Builder,
    element: &Shape,
    stride: i64,
    offset: &Offset,
    size: i64,
) -> Option<(Value, Offset)> {
    let (whole, terms) = offset.terms.iter().copied().partition(|(_, each)| each % stride == 0);
    let mut within =
        Offset { constant: offset.constant.rem_euclid(stride), terms, reach: offset.reach };
    let stays_within =
        offset.reach == Reach::Typed || offset.reach == Reach::Forward && element.holds_struct();
    if within.terms.is_empty() || stays_within && element.holds_array() {
        let index = Offset { terms: whole, ..offset.clone() };
        return (within.constant + size <= stride).then(|| (index.count(b, stride), within));
    }
    let unit = gcd(within.step(), stride);
    within.constant %= unit;
    (within.constant + size <= unit).then(|| {
        let (units, each) = (offset.count(b, unit), (stride / unit) as u64);
        within.terms = [(b.with_number(BinaryOp::URem, units, each), unit)].into_iter().collect();
        within.reach = within.reach.max(Reach::Indexed);
        (b.with_number(BinaryOp::UDiv, units, each), within)
    })
}

/// Bytes that belong to no member read as zero, and keep nothing.
pub fn padding(b: &Builder, job: Job) -> Result<Value> {
    match job {
        Job::Load(ty) => Ok(b.module.zero(ty)),
        Job::Store(_) => Ok(nothing(b.module)),
        Job::Lend(..) => Err(misfit()),
    }
}

/// A scalar or a vector as the integer that fills its bytes.
fn to_bits(b: &mut Builder, value: Value) -> Value {
    let ty = b.type_of(value);
    if let Some(space) = b.module.address_space(ty) {
        return b.cast(CastOp::PtrToInt, value, b.module.pointer_sized_int(space));
    }
    let bits = b.bitcast(value, b.module.int_type(b.module.bit_size(ty).unwrap_or(1) as u32));
    b.resize_to(bits, store_size(b.module, ty) as u32 * 8, false)
}

fn from_bits(b: &mut Builder, bits: Value, ty: TypeId) -> Value {
    if b.module.is_pointer(ty) {
        return b.cast(CastOp::IntToPtr, bits, ty);
    }
    let bits = b.resize_to(bits, b.module.bit_size(ty).unwrap_or(1) as u32, false);
    b.cast(CastOp::BitCast, bits, ty)
}

/// A value as another type of as many bytes.
pub fn reinterpret(b: &mut Builder, value: Value, ty: TypeId) -> Value {
    let from = b.type_of(value);
    let has_pointer = from != ty && (b.module.is_pointer(from) || b.module.is_pointer(ty));
    if !has_pointer && b.module.bit_size(from) == b.module.bit_size(ty) {
        return b.bitcast(value, ty);
    }
    let bits = to_bits(b, value);
    from_bits(b, bits, ty)
}
