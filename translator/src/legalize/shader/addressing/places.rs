//! Follows each pointer and handle of a function back to its variables.
//!
//! Where a phi or a select chooses between places, the choice is made again between numbers: which
//! variable, which resource of an array, and how far in.

use std::collections::BTreeSet;

use hashbrown::HashMap;
use smallvec::SmallVec;
use spv_ir::analysis::Cfg;
use spv_ir::{
    BinaryOp, Body, Builder, CastOp, Flags, InstId, Module, Op, Position, Result, TypeId, Value,
};

use super::offsets::{Offset, Reach, gcd};
use super::roots::{Resource, RootId, Roots, Slot};
use super::shapes::{Parts, stored_handle};
use crate::legalize::shader::bindings::binding_number;
use crate::legalize::shader::is_handle;
use crate::legalize::shader::names::Spv;
use crate::mapping::friendly::constant_string;

/// An offset with more terms is summed once, or each access along a chain of steps would sum all
/// the earlier ones again.
const MOST_TERMS: usize = 8;

#[derive(Clone, PartialEq)]
pub struct Place {
    /// The variables that it may be in; none for an undefined pointer.
    pub roots: SmallVec<RootId, 2>,
    /// Which of them it is in, if there are several.
    pub choice: Value,
    pub slot: Slot,
    pub offset: Offset,
}

pub struct Places<'a> {
    pub roots: &'a mut Roots,
    /// `None` for what cannot be followed.
    known: HashMap<Value, Option<Place>>,
    /// For each phi and select, those that choose its variable, its slot and its offset.
    choosers: HashMap<InstId, [InstId; 3]>,
    /// For a GEP with too many terms, the instruction that stands for their sum, and the terms.
    sums: HashMap<InstId, (InstId, Offset)>,
    /// The loads of handles, as numbers.
    reloaded: HashMap<InstId, [Value; 2]>,
    /// The resources whose handles are stored.
    in_memory: BTreeSet<RootId>,
    has_divergent_slots: bool,
}

impl Place {
    fn at(module: &Module, roots: &[RootId]) -> Self {
        let slot = Slot { index: module.const_i32(0), may_diverge: false };
        let choice = module.const_i32(roots.first().copied().unwrap_or(0));
        Self { roots: roots.into(), choice, slot, offset: Offset::default() }
    }
}

impl<'a> Places<'a> {
    pub fn find(module: &Module, body: &mut Body, roots: &'a mut Roots) -> Result<Self> {
        let cfg = Cfg::new(body);
        let in_order = cfg.reverse_postorder().iter().flat_map(|&block| body.insts_of(block));
        let follows_handles = !roots.shapes.keeps_types;
        let is_followed = |ty| module.is_pointer(ty) || follows_handles && is_handle(module, ty);
        let followed: Vec<InstId> = in_order.filter(|&inst| is_followed(body[inst].ty)).collect();
        let has_divergent_slots =
            body.insts().any(|inst| Spv::called_by(module, body, inst) == Some(Spv::NonUniform));
        let stores = body.insts().filter(|&inst| matches!(body[inst].op, Op::Store(_)));
        let mut stored: Vec<Value> = stores.map(|inst| body.operands(inst)[0]).collect();
        stored.retain(|&value| follows_handles && is_handle(module, module.type_of(body, value)));
        let (known, choosers, sums, reloaded, in_memory) = Default::default();
        let mut places =
            Self { roots, known, choosers, sums, reloaded, in_memory, has_divergent_slots };
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &inst in &followed {
                let place = places.work_out(&mut Builder::before(module, body, inst), inst);
                let place = place.map_err(|error| module.blame_inst(error, body, inst))?;
                has_changed |= places.known.get(&Value::from(inst)) != Some(&place);
                places.known.insert(inst.into(), place);
            }
            for &handle in &stored {
                let place = places.of(module, handle)?;
                places.in_memory.extend(place.into_iter().flat_map(|place| place.roots));
            }
            has_changed &= !places.choosers.is_empty() || !places.reloaded.is_empty();
        }
        for inst in followed {
            places.complete_choice(&mut Builder::before(module, body, inst), inst)?;
            if let Some((sum, terms)) = places.sums.get(&inst) {
                let count =
                    terms.count(&mut Builder::before(module, body, *sum), terms.step().max(1));
                body.operands_mut(*sum)[0] = count;
            }
        }
        Ok(places)
    }

    pub fn of(&mut self, module: &Module, value: Value) -> Result<Option<Place>> {
        Ok(match value.as_global() {
            Some(id) if module.global(id).as_variable().is_some() => {
                Some(Place::at(module, &[self.roots.global(module, id)?]))
            }
            _ if let Some(known) = self.known.get(&value) => known.clone(),
            // A phi's input from further on is known in the next round.
            _ if value.as_inst().is_some()
                || module.is_undef_or_poison(value)
                || module.is_zero(value) =>
            {
                Some(Place::at(module, &[]))
            }
            _ => None,
        })
    }

    fn work_out(&mut self, b: &mut Builder, inst: InstId) -> Result<Option<Place>> {
        let (module, ty) = (b.module, b.body[inst].ty);
        Ok(match (b.body[inst].op, b.body.operands(inst)) {
            (Op::Alloca { .. }, _) if let Some(known) = self.known.get(&Value::from(inst)) => {
                known.clone()
            }
            (Op::Alloca { ty, .. }, _) => {
                Some(Place::at(module, &[self.roots.local(b, inst, ty)?]))
            }
            (Op::Cast(CastOp::AddrSpaceCast | CastOp::BitCast) | Op::Freeze, &[base]) => {
                self.of(module, base)?
            }
            (Op::Gep { .. }, &[base, ..]) => self
                .of(module, base)?
                .zip(Offset::of_gep(module, b.body, inst))
                .map(|(mut place, step)| {
                    place.offset.add(&step);
                    self.shorten(b, inst, &mut place.offset);
                    place
                }),
            (Op::Phi | Op::Select, _) => self.merge(b, inst)?,
            (Op::Load(_), &[pointer])
                if is_handle(module, ty) && !self.is_declared(module, pointer)? =>
            {
                let [choice, index] = *self.reloaded.entry(inst).or_insert_with(|| {
                    let pair = b.load(stored_handle(module), pointer, None);
                    [0, 1].map(|lane| b.member(pair, lane))
                });
                let slot = Slot { index, may_diverge: true };
                let has_type = |&root: &RootId| {
                    self.roots.get(root).resource.is_some_and(|it| it.handle == ty)
                };
                let candidates: Vec<RootId> =
                    self.in_memory.iter().copied().filter(has_type).collect();
                Some(Place { choice, slot, ..Place::at(module, &candidates) })
            }
            (Op::Call(_), _) => self.resource_call(b, inst)?,
            _ => None,
        })
    }

    /// The sum is filled in once the terms have settled.
    fn shorten(&mut self, b: &mut Builder, gep: InstId, offset: &mut Offset) {
        if offset.terms.len() <= MOST_TERMS && !self.sums.contains_key(&gep) {
            return;
        }
        let (sum, terms) = self.sums.entry(gep).or_insert_with(|| {
            let zeros = [b.module.const_i32(0); 2];
            (
                b.inst(Op::Binary(BinaryOp::Add), TypeId::I32, Flags::empty(), &zeros),
                Offset::default(),
            )
        });
        terms.terms = std::mem::take(&mut offset.terms);
        offset.add_index(b.module, (*sum).into(), terms.step(), Reach::Anywhere);
    }

    /// Whether a pointer leads to a handle that the IR itself declares as a variable.
    fn is_declared(&mut self, module: &Module, pointer: Value) -> Result<bool> {
        let root = self.of(module, pointer)?.and_then(|place| place.roots.first().copied());
        Ok(root.is_some_and(|root| self.roots.get(root).variable.as_global().is_some()))
    }

    fn resource_call(&mut self, b: &mut Builder, inst: InstId) -> Result<Option<Place>> {
        let (module, handle) = (b.module, b.body[inst].ty);
        let number = |position| binding_number(module, b.body, inst, position);
        Ok(match (Spv::called_by(module, b.body, inst), module.call_arguments(b.body, inst)) {
            (Some(Spv::Handle), &[_, _, _, index, ref name @ ..]) if is_handle(module, handle) => {
                let resource =
                    Resource { handle, set: number(0)?, binding: number(1)?, count: number(2)? };
                let name = name.first().and_then(|&name| constant_string(module, name));
                let root = self.roots.resource(module, resource, name.unwrap_or_default())?;
                let slot = Slot { index, may_diverge: self.has_divergent_slots };
                Some(Place { slot, ..Place::at(module, &[root]) })
            }
            (Some(Spv::Counter), &[buffer, _, _]) if is_handle(module, handle) => {
                let Some(buffer) = self.of(module, buffer)? else { return Ok(None) };
                let Some(main) = buffer.roots.first().map(|&root| self.roots.get(root)) else {
                    return Ok(Some(buffer));
                };
                let count = main.resource.map_or(1, |main| main.count);
                let resource = Resource { handle, set: number(1)?, binding: number(2)?, count };
                let name = main.variable.as_global().map_or(&[][..], |id| module.global_name(id));
                let root = self.roots.resource(module, resource, &[name, b".counter"].concat())?;
                Some(Place { slot: buffer.slot, ..Place::at(module, &[root]) })
            }
            (Some(Spv::Pointer), &[handle, index])
                if module.int_width(b.type_of(index)).is_some() =>
            {
                self.of(module, handle)?.and_then(|place| self.element(module, place, index))
            }
            _ => None,
        })
    }

    /// The place of one element of a resource.
    pub fn element(&mut self, module: &Module, mut place: Place, index: Value) -> Option<Place> {
        let Some(&first) = place.roots.first() else { return Some(place) };
        let root = self.roots.get(first);
        match &root.shape.parts {
            Parts::Repeated { stride, .. } => {
                let stride = if root.resource?.has_bytes(module) { 1 } else { *stride };
                place.offset.add_index(module, index, stride as i64, Reach::Typed);
            }
            Parts::Fields(_) if place.roots.len() == 1 => {
                let field = self.roots.field(module, first, module.as_bits(index)?)?;
                (place.roots, place.choice) = ([field].into(), module.const_i32(field));
            }
            Parts::Fields(fields) => {
                let field =
                    fields.iter().find(|field| Some(field.source) == module.as_bits(index))?;
                place.offset.constant = field.offset as i64;
            }
            Parts::None => {}
        }
        Some(place)
    }

    /// The positions of the operands that a phi or a select chooses between.
    fn inputs(body: &Body, inst: InstId) -> impl Iterator<Item = usize> + use<> {
        let (first, step) = if body[inst].op == Op::Phi { (0, 2) } else { (1, 1) };
        (first..body.operands(inst).len()).step_by(step)
    }

    fn merge(&mut self, b: &mut Builder, inst: InstId) -> Result<Option<Place>> {
        let [choice, index, offset] = *self.choosers.entry(inst).or_insert_with(|| {
            let mut operands = b.body.operands(inst).to_vec();
            Self::inputs(b.body, inst).for_each(|at| operands[at] = b.module.const_i32(0));
            [(); 3].map(|()| b.inst(b.body[inst].op, TypeId::I32, Flags::empty(), &operands))
        });
        // Starting from the last round's result, the variables only grow and the step only shrinks.
        let Some(mut merged) = self.of(b.module, inst.into())? else { return Ok(None) };
        let mut step = merged.offset.step();
        for at in Self::inputs(b.body, inst) {
            let Some(input) = self.of(b.module, b.body.operands(inst)[at])? else {
                return Ok(None);
            };
            if input.roots.is_empty() {
                continue;
            }
            if merged.roots.is_empty() {
                merged.offset.constant = input.offset.constant;
            }
            step = gcd(
                gcd(step, input.offset.step()),
                input.offset.constant.wrapping_sub(merged.offset.constant),
            );
            merged.roots.extend(input.roots);
        }
        merged.roots.sort_unstable();
        merged.roots.dedup();
        (merged.choice, merged.slot) =
            (choice.into(), Slot { index: index.into(), may_diverge: true });
        merged.offset.terms.clear();
        merged.offset.add_index(b.module, offset.into(), step, Reach::Anywhere);
        Ok(Some(merged))
    }

    fn complete_choice(&mut self, b: &mut Builder, inst: InstId) -> Result<()> {
        let Some(&choosers) = self.choosers.get(&inst) else { return Ok(()) };
        let Some(merged) = self.of(b.module, inst.into())? else { return Ok(()) };
        let mut by_block = HashMap::new();
        for at in Self::inputs(b.body, inst) {
            let input = self.of(b.module, b.body.operands(inst)[at])?;
            let Some(input) = input.filter(|input| !input.roots.is_empty()) else { continue };
            let from = b.body.operands(inst).get(at + 1).and_then(|it| it.as_block());
            b.position =
                from.map_or(Position::Before(choosers[0]), |from| b.body.before_terminator(from));
            let offset = input.offset.plus(merged.offset.constant.wrapping_neg());
            let mut count = || offset.count(b, merged.offset.step().max(1));
            let steps = match from {
                Some(from) => *by_block.entry(from).or_insert_with(count),
                None => count(),
            };
            for (chooser, number) in
                choosers.into_iter().zip([input.choice, input.slot.index, steps])
            {
                b.body.operands_mut(chooser)[at] = number;
            }
        }
        Ok(())
    }
}
