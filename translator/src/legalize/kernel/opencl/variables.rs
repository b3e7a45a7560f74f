//! Built-in variables: as OpenCL C's work-item functions, as calls, and as globals.

use spv_ir::entity::SideTable;
use spv_ir::{
    Body, Builder, CastOp, GlobalId, InstId, IntPredicate, LocalTable, Module, Op, Opcode,
    Replacements, Result, TypeId, Value,
};

use super::{Backward, Forward, FriendlyCall, OpenClCall, Values, call_opencl, typed};
use crate::legalize::common::calls::{remove_unused, remove_unused_declarations};
use crate::legalize::common::mentions::Mentions;
use crate::mapping::friendly::{BuildFriendly, Friendly, Operation};
use crate::mapping::opencl::WORK_ITEM;
use crate::mapping::signatures::built_in_type;
use crate::spirv::spec::BuiltIn;

const DIMENSIONS: u32 = 3;

pub fn forward(name: &str, _arity: usize) -> Option<Forward> {
    WORK_ITEM.iter().any(|row| row.0 == name).then_some(work_item)
}

pub fn backward(operation: Operation) -> Option<Backward> {
    WORK_ITEM.iter().any(|row| Operation::BuiltIn(row.1) == operation).then_some(lift_work_item)
}

fn work_item(b: &mut Builder, call: &OpenClCall) -> Option<Value> {
    let module = b.module;
    let &(_, variable, past_the_end) = WORK_ITEM
        .iter()
        .find(|row| row.0 == call.name)
        .filter(|_| module.int_width(call.result).is_some())?;
    match *call.arguments {
        [dimension] => read_dimension(b, variable, call.result, dimension, past_the_end),
        _ => Some(b.friendly(Operation::BuiltIn(variable), call.result, call.arguments)),
    }
}

/// One lane of a built-in variable, or `past_the_end` for a dimension that does not exist.
pub fn read_dimension(
    b: &mut Builder,
    variable: BuiltIn,
    ty: TypeId,
    dimension: Value,
    past_the_end: u64,
) -> Option<Value> {
    let module = b.module;
    let (operation, default) = (Operation::BuiltIn(variable), module.const_bits(ty, past_the_end));
    if let Some(known) = module.as_bits(dimension) {
        return Some(if known < DIMENSIONS.into() {
            b.friendly(operation, ty, &[dimension])
        } else {
            default
        });
    }
    module.int_width(b.type_of(dimension))?;
    let exists = b.icmp(IntPredicate::Ult, dimension, b.int_like(dimension, DIMENSIONS.into()));
    let lane = b.select(exists, dimension, b.int_like(dimension, 0));
    let value = b.friendly(operation, ty, &[lane]);
    Some(b.select(exists, value, default))
}

fn lift_work_item(b: &mut Builder, call: &FriendlyCall) -> Option<Value> {
    let &(name, variable, _) =
        WORK_ITEM.iter().find(|row| Operation::BuiltIn(row.1) == call.builtin.name.operation)?;
    let whole = built_in_type(b.module, variable);
    let value = match (call.arguments, b.module.vector_len(whole)) {
        (&[lane], Some(DIMENSIONS)) => {
            let lane = b.resize(lane, TypeId::I32, false);
            call_opencl(b, name, b.module.scalar_type(whole), &[typed(b, lane, true)], true)
        }
        (&[lane], Some(_)) => {
            let mask = call_opencl(b, name, whole, &[], true);
            b.extract_element(mask, lane)
        }
        _ => call_opencl(b, name, whole, &[], true),
    };
    Some(b.resize(value, call.builtin.result, false))
}

/// Turns loads of `@__spirv_BuiltIn*` into calls, whatever casts and offsets lead to them.
pub fn read_built_ins_by_calls(module: &mut Module) -> Result<()> {
    let mut variables = SideTable::<GlobalId, Option<BuiltIn>>::new();
    let mut found = module.globals();
    found.retain(|&id| {
        match module
            .global(id)
            .as_variable()
            .and_then(|_| Friendly::of(module, id))
            .map(|name| name.operation)
        {
            Some(Operation::BuiltIn(variable)) => variables[id].replace(variable).is_none(),
            _ => false,
        }
    });
    if found.is_empty() {
        return Ok(());
    }
    let mentions = Mentions::of(module, |id| variables[id].is_some());
    let read = module.edit_bodies(
        |body| body.may_hold(Opcode::Load),
        |module, _, body| {
            let may_read = body.operand_pool().iter().any(|&value| mentions.leads(value));
            let reader = Reader { module, variables: &variables };
            Ok(if may_read { reader.rewrite(body) } else { Vec::new() })
        },
    )?;
    // One that was never read is kept, so that it is still declared after a round trip.
    found.retain(|id| read.iter().any(|read| read.contains(id)));
    remove_unused_declarations(module, &found)
}

/// Part of a built-in variable.
#[derive(Clone, Copy)]
struct Place {
    global: GlobalId,
    offset: u64,
    /// An index that is not constant, which selects a lane.
    lane: Option<Value>,
}

struct Reader<'a> {
    module: &'a Module,
    variables: &'a SideTable<GlobalId, Option<BuiltIn>>,
}

impl Reader<'_> {
    /// Returns the variables that were read.
    fn rewrite(&self, body: &mut Body) -> Vec<GlobalId> {
        let (mut places, mut lanes) =
            (LocalTable::<Option<Place>>::default(), hashbrown::HashMap::<Value, Values>::new());
        let (mut replacements, mut leftovers, mut read) =
            (Replacements::new(), Vec::new(), Vec::new());
        let mut built = hashbrown::HashMap::<Value, std::ops::Range<usize>>::new();
        let mut next = body.insts().next();
        while let Some(inst) = next {
            next = body.following(inst);
            match (body[inst].op, body.operands(inst)) {
                (Op::Load(_), &[pointer]) => {
                    let Some(place) = self.place(&places, pointer) else { continue };
                    let first_new = body.inst_count();
                    let Some((value, parts)) =
                        self.read(&mut Builder::before(self.module, body, inst), place, inst)
                    else {
                        continue;
                    };
                    built.insert(inst.into(), first_new..body.inst_count());
                    read.extend((!read.contains(&place.global)).then_some(place.global));
                    lanes.insert(inst.into(), parts);
                    body.replace(inst, value, &mut replacements);
                }
                (Op::ExtractElement, &[vector, lane]) if !lanes.is_empty() => {
                    if let Some(&value) = lanes.get(&vector).and_then(|parts| {
                        parts.get(usize::try_from(self.module.as_bits(lane)?).ok()?)
                    }) {
                        leftovers
                            .extend(built.remove(&vector).into_iter().flatten().map(InstId::new));
                        body.replace(inst, value, &mut replacements);
                    }
                }
                (op @ (Op::Gep { .. } | Op::Cast(_)), operands) => {
                    if let Some(place) = self.derived(&places, op, operands) {
                        places.set(inst.into(), Some(place));
                        leftovers.push(inst);
                    }
                }
                _ => {}
            }
        }
        body.apply(&replacements);
        remove_unused(body, &leftovers);
        read
    }

    fn place(&self, places: &LocalTable<Option<Place>>, pointer: Value) -> Option<Place> {
        if let Some(global) = pointer.as_global() {
            return self.variables[global].map(|_| Place { global, offset: 0, lane: None });
        }
        places.get(pointer).or_else(|| {
            self.module
                .as_expr(pointer)
                .and_then(|expr| self.derived(places, expr.op, &expr.operands))
        })
    }

    fn derived(
        &self,
        places: &LocalTable<Option<Place>>,
        op: Op,
        operands: &[Value],
    ) -> Option<Place> {
        let (&base, indices) = operands.split_first()?;
        let mut place = self.place(places, base)?;
        let Op::Gep { source } = op else {
            return matches!(op, Op::Cast(CastOp::AddrSpaceCast | CastOp::BitCast))
                .then_some(place);
        };
        let element = self.module.scalar_type(self.module.global(place.global).value_type);
        for (&index, stepped) in
            indices.iter().zip([Some(source), self.module.member_type(source, 0)])
        {
            match self.module.as_bits(index) {
                Some(count) => {
                    place.offset = count
                        .checked_mul(self.module.layout_of(stepped?)?.size)?
                        .checked_add(place.offset)?
                }
                None if stepped == Some(element) && place.lane.is_none() => {
                    place.lane = Some(index)
                }
                None => return None,
            }
        }
        (indices.len() <= 2).then_some(place)
    }

    /// The value of a load, and those of its lanes.
    fn read(&self, b: &mut Builder, place: Place, load: InstId) -> Option<(Value, Values)> {
        let (module, ty, whole) =
            (self.module, b.body[load].ty, self.module.global(place.global).value_type);
        let operation = Operation::BuiltIn(self.variables[place.global]?);
        let (element, size) =
            (module.scalar_type(whole), module.layout_of(module.scalar_type(whole))?.size);
        if module.scalar_type(ty) != element
            || module.int_width(element).is_none()
            || !place.offset.is_multiple_of(size)
        {
            return None;
        }
        let first = u32::try_from(place.offset / size).ok()?;
        let Some(count) = module.vector_len(whole) else {
            return (ty == whole && first == 0)
                .then(|| (b.friendly(operation, ty, &[]), Values::new()));
        };
        if let Some(lane) = place.lane {
            return (ty == element && first == 0)
                .then(|| (b.friendly(operation, ty, &[lane]), Values::new()));
        }
        // A vector of three is often loaded as one of four.
        let lanes = (0..module.vector_len(ty).unwrap_or(1).min(16)).map(|lane| {
            match first.saturating_add(lane) {
                lane if lane < count => b.friendly(operation, element, &[module.const_i32(lane)]),
                _ => module.poison(element),
            }
        });
        let lanes: Values = lanes.collect();
        match module.vector_len(ty) {
            None => Some((lanes[0], Values::new())),
            Some(len) => (len as usize == lanes.len()).then(|| (b.composite(ty, &lanes), lanes)),
        }
    }
}
