//! Runs a constructor at translation time.
//!
//! Memory is kept by the scalars of each object's type. An access that is not exactly one of them
//! gives up, as does anything else that is not understood, and then nothing has changed.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use spv_ir::intrinsics::Intrinsic;
use spv_ir::upgrade::fold;
use spv_ir::{Body, CastOp, Flags, GlobalId, InstId, LocalTable, Module, Op, Type, TypeId, Value};

use crate::legalize::common::functions::attributes_of;
use crate::legalize::expand::cast_constant;
use crate::legalize::pointees::allocated_type;
use crate::mapping::memory::space;

/// For all the constructors of a module together.
const MOST_STEPS: u64 = 2_000_000;
const DEEPEST_CALL: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Object {
    Global(GlobalId),
    /// A number of its own, and its type.
    Stack(u64, TypeId),
}

#[derive(Clone, Copy, PartialEq)]
enum Datum {
    Constant(Value),
    Address(Object, i64),
}

/// The scalars that were written, by their offsets.
type Memory = HashMap<Object, BTreeMap<u64, Datum>>;

pub struct Machine<'a> {
    module: &'a Module,
    steps: u64,
    /// What the constructors that ran to their end have written.
    settled: Memory,
    pending: Memory,
}

impl<'a> Machine<'a> {
    pub fn new(module: &'a Module) -> Self {
        Self { module, steps: 0, settled: Memory::new(), pending: Memory::new() }
    }

    /// Returns whether the function ran to its end.
    pub fn run(&mut self, function: GlobalId) -> bool {
        let has_ended = self.call(function, &[], 0).is_some();
        let mut written = std::mem::take(&mut self.pending);
        written.retain(|object, _| matches!(object, Object::Global(_)));
        let dangles = |datum: &Datum| matches!(datum, Datum::Address(Object::Stack(..), _));
        if !has_ended || written.values().flat_map(BTreeMap::values).any(dangles) {
            return false;
        }
        for (object, scalars) in written {
            self.settled.entry(object).or_default().extend(scalars);
        }
        true
    }

    /// The new initialiser of each variable that was written.
    pub fn initializers(self) -> Vec<(GlobalId, Value)> {
        let updated = |id: GlobalId| {
            let scalars = self.settled.get(&Object::Global(id))?;
            Some((id, self.updated(self.module.global(id).operands().next()?, 0, scalars)?))
        };
        self.module.globals().into_iter().filter_map(updated).collect()
    }

    fn updated(&self, old: Value, offset: u64, scalars: &BTreeMap<u64, Datum>) -> Option<Value> {
        let (module, ty) = (self.module, self.module.constant_type(old));
        match scalars.range(offset..offset + module.layout_of(ty)?.size).next() {
            None => Some(old),
            Some(_) if module.is_aggregate(ty) => {
                let member = |index| {
                    let start = offset + module.member_offset(ty, index)?;
                    self.updated(module.const_member(old, index)?, start, scalars)
                };
                let members: Option<Vec<Value>> =
                    (0..module.member_count(ty)?).map(member).collect();
                Some(module.const_aggregate(ty, &members?))
            }
            Some((_, &Datum::Constant(value))) => Some(value),
            Some((_, &Datum::Address(Object::Global(id), bytes))) => {
                let operands = [id.into(), module.const_int(module.pointer_sized_int(0), bytes)];
                let (step, own) = (Op::Gep { source: TypeId::I8 }, module.constant_type(id.into()));
                let stepped = || module.const_expr(own, step, Flags::empty(), &operands);
                Some(cast_constant(module, if bytes == 0 { id.into() } else { stepped() }, ty))
            }
            Some(_) => None,
        }
    }

    fn spend(&mut self, steps: u64) -> Option<()> {
        self.steps = self.steps.saturating_add(steps);
        (self.steps <= MOST_STEPS).then_some(())
    }

    /// The outer `None` is giving up, and the inner one is `void`.
    fn call(
        &mut self,
        function: GlobalId,
        arguments: &[Datum],
        depth: usize,
    ) -> Option<Option<Datum>> {
        let module = self.module;
        let body = module.body(function).filter(|_| depth < DEEPEST_CALL)?;
        self.spend(body.inst_count() as u64 / 16)?;
        let mut values = LocalTable::<Option<Datum>>::default();
        let attributes = module.attr_list(attributes_of(module, function));
        for (position, &(mut argument)) in arguments.iter().enumerate() {
            if let Some(ty) = module.type_attr(attributes.param(position), spv_ir::AttrKind::ByVal)
            {
                self.spend(1)?;
                let copy = Datum::Address(Object::Stack(self.steps, ty), 0);
                self.fill(copy, Some(argument), module.layout_of(ty)?.size)?;
                argument = copy;
            }
            values.set(Value::param(position as u32), Some(argument));
        }
        let mut block = body.entry()?;
        loop {
            let last = body.terminator(block)?;
            for inst in body.insts_of(block).filter(|&it| it != last && body[it].op != Op::Phi) {
                self.spend(1)?;
                let result = self.step(body, inst, &values, depth)?;
                values.set(inst.into(), result);
            }
            self.spend(body.operands(last).len() as u64)?;
            let next = match (body[last].op, body.operands(last)) {
                (Op::Ret, &[]) => return Some(None),
                (Op::Ret, &[value]) => return self.datum(&values, value).map(Some),
                (Op::Br, &[target]) => target,
                (Op::CondBr, &[condition, then, otherwise]) => {
                    if self.number(self.datum(&values, condition)?)? == 0 {
                        otherwise
                    } else {
                        then
                    }
                }
                (Op::Switch, &[selector, default, ref cases @ ..]) => {
                    let selector = Some(self.number(self.datum(&values, selector)?)?);
                    let mut cases = cases.as_chunks::<2>().0.iter();
                    cases
                        .find(|case| module.as_bits(case[0]) == selector)
                        .map_or(default, |case| case[1])
                }
                _ => return None,
            };
            let next = next.as_block()?;
            let input = |phi| {
                let (value, _) = body.incoming(phi).find(|&(_, from)| from == block)?;
                Some((phi, self.datum(&values, value)?))
            };
            let inputs = body.phis(next).map(input).collect::<Option<Vec<_>>>()?;
            self.spend(inputs.len() as u64)?;
            inputs.into_iter().for_each(|(phi, input)| values.set(phi.into(), Some(input)));
            block = next;
        }
    }

    fn step(
        &mut self,
        body: &Body,
        inst: InstId,
        values: &LocalTable<Option<Datum>>,
        depth: usize,
    ) -> Option<Option<Datum>> {
        let (module, op, ty) = (self.module, body[inst].op, body[inst].ty);
        if let Op::Debug(_) = op {
            return Some(None);
        }
        let operands = body.operands(inst).iter().map(|&operand| self.datum(values, operand));
        let operands = operands.collect::<Option<Vec<Datum>>>()?;
        Some(Some(match (op, &operands[..]) {
            (Op::Alloca { .. }, _) => {
                Datum::Address(Object::Stack(self.steps, allocated_type(module, body, inst)?), 0)
            }
            (Op::Load(_), &[pointer]) => self.load(pointer, ty)?,
            (Op::Store(_), &[value, pointer]) => {
                self.store(pointer, module.type_of(body, body.operands(inst)[0]), value)?;
                return Some(None);
            }
            (Op::Call(site), &[Datum::Address(Object::Global(callee), 0), ref arguments @ ..]) => {
                if module.call_site(site).signature != module.global(callee).value_type {
                    return None;
                }
                match (module.intrinsic_of(callee), arguments) {
                    (None, _) => return self.call(callee, arguments, depth + 1),
                    (
                        Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd | Intrinsic::Assume),
                        _,
                    ) => {}
                    (Some(Intrinsic::Memcpy), &[to, from, len, _]) => {
                        self.fill(to, Some(from), self.number(len)?)?
                    }
                    (Some(Intrinsic::Memset), &[to, byte, len, _]) if self.number(byte)? == 0 => {
                        self.fill(to, None, self.number(len)?)?;
                    }
                    _ => return None,
                }
                return Some(None);
            }
            _ => self.compute(op, ty, &operands)?,
        }))
    }

    fn datum(&self, values: &LocalTable<Option<Datum>>, value: Value) -> Option<Datum> {
        if let Some(id) = value.as_global() {
            return Some(Datum::Address(Object::Global(id), 0));
        }
        let Some(id) = value.as_const() else {
            return values.get(value).or(value.as_index().map(|_| Datum::Constant(value)));
        };
        // Only addresses are followed: they have one operand that nests.
        let Some(expr) = self
            .module
            .as_expr(value)
            .filter(|_| self.module.is_pointer(self.module.constant(id).ty))
        else {
            return Some(Datum::Constant(value));
        };
        let operands: Option<Vec<Datum>> =
            expr.operands.iter().map(|&it| self.datum(values, it)).collect();
        self.compute(expr.op, self.module.constant(id).ty, &operands?)
    }

    fn number(&self, datum: Datum) -> Option<u64> {
        let Datum::Constant(value) = datum else { return None };
        self.module.as_bits(value)
    }

    fn compute(&self, op: Op, ty: TypeId, operands: &[Datum]) -> Option<Datum> {
        let module = self.module;
        let constants = |operands: &[Datum]| {
            let constant =
                |datum: &Datum| if let Datum::Constant(it) = *datum { Some(it) } else { None };
            operands.iter().map(constant).collect::<Option<Vec<Value>>>()
        };
        Some(match (op, operands) {
            (Op::Gep { source }, &[Datum::Address(object, offset), ref indices @ ..])
                if module.is_pointer(ty) =>
            {
                Datum::Address(
                    object,
                    offset.checked_add(self.offset(source, &constants(indices)?)?)?,
                )
            }
            (
                Op::Cast(CastOp::BitCast | CastOp::AddrSpaceCast),
                &[address @ Datum::Address(..)],
            ) => address,
            (Op::Select, &[condition, then, otherwise]) => {
                if self.number(condition)? == 0 {
                    otherwise
                } else {
                    then
                }
            }
            (Op::ICmp(_), &[Datum::Address(left, at), Datum::Address(right, other)])
                if left == right =>
            {
                let offsets = [at, other].map(|offset| module.const_int(TypeId::I64, offset));
                Datum::Constant(fold(module, op, ty, &offsets)?)
            }
            _ => Datum::Constant(fold(module, op, ty, &constants(operands)?)?),
        })
    }

    fn offset(&self, source: TypeId, indices: &[Value]) -> Option<i64> {
        let module = self.module;
        let (mut ty, mut offset) = (module.array_type(source, 1), 0_i64);
        for &index in indices {
            let index = module.as_signed(index)?;
            let step = match module.struct_body(ty) {
                Some(_) => module.member_offset(ty, index as u64)? as i64,
                None => index.checked_mul(module.member_offset(ty, 1)? as i64)?,
            };
            (ty, offset) = (module.member_type(ty, index as u64)?, offset.checked_add(step)?);
        }
        Some(offset)
    }

    /// The scalar that holds a byte of an object: where it starts, and what it was at first.
    fn scalar_at(&self, object: Object, offset: u64) -> Option<(u64, Value)> {
        let module = self.module;
        let mut value = match object {
            Object::Stack(_, ty) => module.undef(ty),
            Object::Global(id) => {
                let global = module.global(id);
                let is_shared =
                    global.thread_local.is_none() && global.address_space != space::LOCAL;
                global
                    .as_variable()
                    .filter(|it| is_shared && !it.externally_initialized)?
                    .initializer?
            }
        };
        let mut start = 0;
        loop {
            let ty = module.constant_type(value);
            let (layout, rest) = (module.layout_of(ty)?, offset - start);
            let index = match *module.ty(ty) {
                // Writing one member makes a constant of them all.
                Type::Array { len, .. } if len > MOST_STEPS => return None,
                Type::Array { .. } => rest.checked_div(module.member_offset(ty, 1)?)?,
                Type::Struct(_) | Type::Named(_) => {
                    layout.offsets.partition_point(|&at| at <= rest).checked_sub(1)? as u64
                }
                _ => return Some((start, value)),
            };
            start += module.member_offset(ty, index)?;
            value = module.const_member(value, index)?;
        }
    }

    /// The object, the offset and the first value of the scalar of this type at an address.
    fn place(&self, pointer: Datum, ty: TypeId) -> Option<(Object, u64, Value)> {
        let Datum::Address(object, offset) = pointer else { return None };
        let offset = u64::try_from(offset).ok()?;
        let (start, first) = self.scalar_at(object, offset)?;
        (start == offset && self.module.constant_type(first) == ty)
            .then_some((object, offset, first))
    }

    fn load(&self, pointer: Datum, ty: TypeId) -> Option<Datum> {
        let (object, offset, first) = self.place(pointer, ty)?;
        let written =
            [&self.pending, &self.settled].into_iter().find_map(|it| it.get(&object)?.get(&offset));
        written.copied().or_else(|| self.datum(&LocalTable::default(), first))
    }

    fn store(&mut self, pointer: Datum, ty: TypeId, value: Datum) -> Option<()> {
        if let Datum::Constant(whole) = value
            && let Datum::Address(object, offset) = pointer
            && self.module.is_aggregate(ty)
        {
            return (0..self.module.member_count(ty)?).try_for_each(|index| {
                self.spend(1)?;
                let member = self.module.const_member(whole, index)?;
                let at = offset.checked_add_unsigned(self.module.member_offset(ty, index)?)?;
                let datum = self.datum(&LocalTable::default(), member)?;
                self.store(Datum::Address(object, at), self.module.constant_type(member), datum)
            });
        }
        let (object, offset, _) = self.place(pointer, ty)?;
        self.pending.entry(object).or_default().insert(offset, value);
        Some(())
    }

    /// Copies bytes or, with no source, clears them.
    fn fill(&mut self, to: Datum, from: Option<Datum>, len: u64) -> Option<()> {
        let Datum::Address(object, first) = to else { return None };
        let (first, mut done) = (u64::try_from(first).ok()?, 0);
        while done < len {
            self.spend(1)?;
            let (start, old) = self.scalar_at(object, first + done)?;
            let ty = self.module.constant_type(old);
            let end = start + self.module.layout_of(ty)?.store_size;
            if end <= first + done {
                // Padding.
                done += 1;
                continue;
            }
            let value = match from {
                None => Datum::Constant(self.module.zero(ty)),
                Some(Datum::Address(source, at)) => {
                    self.load(Datum::Address(source, at.checked_add_unsigned(done)?), ty)?
                }
                Some(Datum::Constant(_)) => return None,
            };
            self.store(Datum::Address(object, i64::try_from(first + done).ok()?), ty, value)?;
            done = Some(end - first).filter(|&done| done <= len)?;
        }
        Some(())
    }
}
