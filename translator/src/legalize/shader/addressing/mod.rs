//! Makes addressing logical, and gives resources their variables.
//!
//! Every access is rebuilt from the variable that it reaches and a byte offset into that, so it
//! does not matter how the IR got there.
//!
//! Requires: calls that pass pointers are inlined, and variables that hold them are promoted.
//! Ensures: each pointer is a variable or one GEP that follows a variable's type from a zero
//! index, and each access has the type that its pointer points to.

mod access;
mod exact;
mod offsets;
mod places;
mod roots;
mod shapes;
mod texels;

pub use exact::Expectations;
pub use offsets::Offset;

use spv_ir::intrinsics::Intrinsic;
use spv_ir::{
    Access, Align, AtomicOrdering, BinaryOp, Body, Builder, Error, InstId, IntPredicate, Module,
    Op, Replacements, Result, RmwOp, TypeId, Value,
};

use self::access::{Accessor, Job, branch, padding};
use self::offsets::gcd;
use self::places::{Place, Places};
use self::roots::Roots;
use self::shapes::{Parts, Shape, store_size, stored_handle};
use super::dead_code::remove_dead_code;
use super::names::Spv;
use super::{is_handle, require};
use crate::Target;
use crate::legalize::common::functions::{move_to_start, remove_unreachable_blocks};
use crate::legalize::expand::{BuildMore, Values, check_growth, nothing};
use crate::mapping::friendly::{BuildFriendly, constant_string};
use crate::spirv::spec;

fn unresolved() -> Error {
    Error::unsupported("this pointer or handle cannot be traced to a variable, as Vulkan needs")
        .with_help("keep an index in its place, and do not store it or turn it into a number")
}

pub fn legalize_pointers(module: &mut Module, target: &Target) -> Result<()> {
    // An untyped pointer may be used as any type.
    if target.is_lifted && target.allowance.extensions.names("SPV_KHR_untyped_pointers") {
        return Ok(());
    }
    let mut roots = Roots::new(target.is_lifted);
    let is_exact = |body: &Body| body.insts().all(|inst| exact::is_exact(module, body, inst));
    let chosen = module.map_bodies(
        || (),
        |(), id, body| Ok((!target.is_lifted || !is_exact(body)).then_some(id)),
    )?;
    for id in module.globals().into_iter().filter(|_| !target.is_lifted) {
        roots.adopt(module, id).map_err(|error| module.blame_global(error, id))?;
    }
    for id in chosen.into_iter().flatten() {
        let Some(mut body) = module.take_body(id) else { continue };
        rewrite_body(module, &mut body, &mut roots)
            .map_err(|error| module.blame_global(error, id))?;
        module.set_body(id, body);
    }
    roots.capabilities.into_iter().for_each(|capability| require(module, capability));
    Ok(())
}

fn rewrite_body(module: &Module, body: &mut Body, roots: &mut Roots) -> Result<()> {
    let is_lifted = roots.shapes.keeps_types;
    if is_lifted {
        super::promote::remove_memory_hints(module, body);
    } else {
        remove_unreachable_blocks(module, body);
    }
    let mut places = Places::find(module, body, roots)?;
    let is_chosen = |&inst: &InstId| !is_lifted || !exact::is_exact_throughout(module, body, inst);
    let mut replacements = Replacements::new();
    // From the end back, a branch that is added moves only what lies before the previous one.
    for inst in body.insts().filter(is_chosen).collect::<Vec<_>>().into_iter().rev() {
        let rewritten = places.rewrite(&mut Builder::before(module, body, inst), inst);
        if let Some(value) = rewritten.map_err(|error| module.blame_inst(error, body, inst))? {
            body.replace(inst, value, &mut replacements);
        }
    }
    body.apply(&replacements);
    remove_dead_code(module, body, |spv| matches!(spv, Spv::Handle | Spv::Counter | Spv::Pointer));
    let allocas: Vec<InstId> =
        body.insts().filter(|&inst| matches!(body[inst].op, Op::Alloca { .. })).collect();
    move_to_start(body, &allocas);
    Ok(())
}

impl Places<'_> {
    /// What replaces an instruction that goes through a pointer or a handle.
    fn rewrite(&mut self, b: &mut Builder, inst: InstId) -> Result<Option<Value>> {
        let (module, spv_ir::Inst { op, ty, .. }) = (b.module, b.body[inst]);
        let operands = Values::from(b.body.operands(inst));
        let follows_handles = !self.roots.shapes.keeps_types;
        let is_followed = |ty| module.is_pointer(ty) || follows_handles && is_handle(module, ty);
        if exact::steps_by_bytes(module, b.body, inst) {
            return Err(Error::unsupported("a buffer's address cannot be stepped by bytes")
                .with_help("index the type that it points to"));
        }
        if matches!(op, Op::Debug(_)) || is_followed(ty) && self.of(module, inst.into())?.is_some()
        {
            return Ok(None);
        }
        let is_reference = |&at: &usize| {
            let operand = operands[at];
            let is_text = matches!(op, Op::Call(_)) && constant_string(module, operand).is_some();
            is_followed(b.type_of(operand))
                && !is_text
                && operand.as_global().is_none_or(|id| module.global(id).as_variable().is_some())
        };
        if let Some(transfer) = exact::is_transfer(module, b.body, inst) {
            return self.transfer(b, inst, transfer, &operands[1..]).map(Some);
        }
        let wanted = exact::wanted(module, b.body, inst);
        let references: Vec<usize> = (0..operands.len()).filter(is_reference).collect();
        let Some(position) = wanted
            .map(|(at, _)| at)
            .or(references.first().copied())
            .filter(|&at| at < operands.len())
        else {
            return Ok(None);
        };
        let Some(mut place) = self.of(module, operands[position])? else {
            let is_own_handle = is_handle(module, b.type_of(operands[position]));
            return if follows_handles && !is_own_handle { Err(unresolved()) } else { Ok(None) };
        };
        if let Some(align) = op.access().and_then(|access| access.align) {
            place.offset = place.offset.aligned(b, align.bytes().min(4) as i64);
        }
        let job = match (op, &operands[..]) {
            (Op::Load(Access { ordering: None, .. }), _) => Job::Load(ty),
            (Op::Store(_), &[handle, _])
                if follows_handles && is_handle(module, b.type_of(handle)) =>
            {
                let handle = self.traced(module, handle)?;
                Job::Store(b.composite(stored_handle(module), &[handle.choice, handle.slot.index]))
            }
            (Op::Store(Access { ordering: None, .. }), &[value, _]) => Job::Store(value),
            (Op::ICmp(predicate), &[_, other]) => {
                return self.compare(b, predicate, &place, other).map(Some);
            }
            (Op::Call(_), _) if let Some(spv) = Spv::called_by(module, b.body, inst) => {
                return self.resource_operation(b, inst, spv, place, &operands[1..]).map(Some);
            }
            (Op::Call(_), _)
                if is_followed(b.type_of(operands[position]))
                    && !module.is_pointer(b.type_of(operands[position])) =>
            {
                for at in references {
                    if let Some(place) =
                        self.of(module, operands[at])?.filter(|it| it.roots.len() == 1)
                    {
                        let handle =
                            self.each_root(b, inst, &place, TypeId::VOID, |it, b| it.handle(b))?;
                        b.body.operands_mut(inst)[at] = handle;
                    }
                }
                return Ok(None);
            }
            (Op::Call(_), _)
                if references.len() > 1
                    && module.callee(b.body, inst).is_none_or(|id| module.is_declaration(id)) =>
            {
                return Err(unresolved());
            }
            _ if matches!(op, Op::Call(_)) || op.access().is_some() => {
                Job::Lend(position, wanted.map(|(_, ty)| ty))
            }
            _ if follows_handles => return Err(unresolved()),
            _ => return Ok(None),
        };
        self.perform(b, inst, &place, job).map(Some)
    }

    fn traced(&mut self, module: &Module, value: Value) -> Result<Place> {
        self.of(module, value)?.ok_or_else(unresolved)
    }

    /// Does something to whichever variable a place is in.
    fn each_root(
        &mut self,
        b: &mut Builder,
        inst: InstId,
        place: &Place,
        ty: TypeId,
        mut act: impl FnMut(&mut Accessor, &mut Builder) -> Result<Value>,
    ) -> Result<Value> {
        let Some((_, earlier)) = place.roots.split_last() else {
            return padding(b, Job::Load(if ty == TypeId::VOID { TypeId::I1 } else { ty }));
        };
        let is_in = |&root: &u32| b.compare_with(IntPredicate::Eq, place.choice, root.into());
        let conditions: Values = earlier.iter().map(is_in).collect();
        branch(b, &conditions, ty, |b, arm| {
            let root = self.roots.get(place.roots[arm]);
            act(
                &mut Accessor {
                    roots: self.roots,
                    root: &root,
                    slot: place.slot,
                    inst,
                    path: Values::new(),
                },
                b,
            )
        })
    }

    fn perform(&mut self, b: &mut Builder, inst: InstId, place: &Place, job: Job) -> Result<Value> {
        self.each_root(b, inst, place, job.result(b, inst), |it, b| {
            let writes = matches!(job, Job::Store(_))
                || matches!(b.body[inst].op, Op::AtomicRmw(..) | Op::CmpXchg { .. });
            if writes && !it.roots.shapes.keeps_types && it.root.is_read_only(b.module) {
                return Err(Error::unsupported(
                    "this writes to memory that a shader can only read",
                )
                .with_help("copy it to a local variable, or use a writable buffer"));
            }

            it.visit(b, &it.root.shape, &place.offset, job)
        })
    }

    fn compare(
        &mut self,
        b: &mut Builder,
        predicate: IntPredicate,
        left: &Place,
        right: Value,
    ) -> Result<Value> {
        let right = self.traced(b.module, right)?;
        if left.roots.len() != 1
            || left.roots != right.roots
            || left.slot.index != right.slot.index
                && self.roots.get(left.roots[0]).resource.is_some_and(|it| it.count != 1)
        {
            return Err(unresolved());
        }
        // A pointer may lie before its variable, so offsets have a sign. Counting in the largest
        // unit that serves keeps those of a buffer of over 2 GiB from taking one.
        let offsets = [&left.offset, &right.offset];
        let unit = offsets.iter().fold(0, |unit, it| gcd(unit, gcd(it.step(), it.constant)));
        let [left, right] = offsets.map(|offset| offset.count(b, unit.max(1)));
        let signed = match predicate {
            IntPredicate::Ugt => IntPredicate::Sgt,
            IntPredicate::Uge => IntPredicate::Sge,
            IntPredicate::Ult => IntPredicate::Slt,
            IntPredicate::Ule => IntPredicate::Sle,
            other => other,
        };
        Ok(b.icmp(signed, left, right))
    }

    fn resource_operation(
        &mut self,
        b: &mut Builder,
        inst: InstId,
        spv: Spv,
        place: Place,
        arguments: &[Value],
    ) -> Result<Value> {
        let (module, ty) = (b.module, b.body[inst].ty);
        match (spv, arguments) {
            (Spv::LoadTexel | Spv::StoreTexel, &[_, index, ref stored @ ..]) => {
                let place = self.element(module, place, index).ok_or_else(unresolved)?;
                let job = stored
                    .first()
                    .filter(|_| spv == Spv::StoreTexel)
                    .map_or(Job::Load(ty), |&it| Job::Store(it));
                self.perform(b, inst, &place, job)
            }
            (Spv::UpdateCounter, &[_, step, ..]) => self.each_root(b, inst, &place, ty, |it, b| {
                let (pointer, step) = (it.pointer(b), b.resize_to(step, 32, true));
                let access = Access {
                    ordering: Some(AtomicOrdering::Monotonic),
                    ..Access::aligned(Align::from_bytes(4))
                };
                let old = b.value(Op::AtomicRmw(RmwOp::Add, access), TypeId::I32, &[pointer, step]);
                // Counting up gives the value before, and counting down the value after.
                if module.as_signed(step) >= Some(0) {
                    return Ok(old);
                }
                let down = b.intrinsic(Intrinsic::Smin, TypeId::I32, &[step, module.const_i32(0)]);
                Ok(b.add(old, down))
            }),
            (Spv::Dimension, _) => self.each_root(b, inst, &place, ty, |it, b| {
                let resource = it.root.resource.ok_or_else(unresolved)?;
                if !resource.is_buffer(module) {
                    let image = it.handle(b)?;
                    return Ok(b.friendly(spec::Op::ImageQuerySize, ty, &[image]));
                }
                let block = it.roots.chain(b, it.root, it.slot, &[]);
                let len = b.friendly(spec::Op::ArrayLength, ty, &[block, module.const_i32(0)]);
                Ok(b.with_number(
                    BinaryOp::Mul,
                    len,
                    if resource.has_bytes(module) { 4 } else { 1 },
                ))
            }),
            _ => Err(unresolved()),
        }
    }

    /// Copies or fills memory by its members.
    fn transfer(
        &mut self,
        b: &mut Builder,
        inst: InstId,
        transfer: Intrinsic,
        arguments: &[Value],
    ) -> Result<Value> {
        let (module, &[to, from, len, ..]) = (b.module, arguments) else {
            return Err(unresolved());
        };
        let len = module.as_bits(len).ok_or_else(|| {
            Error::unsupported("a shader cannot copy or fill a varying number of bytes")
                .with_help("write it as a loop over the elements")
        })?;
        let target = self.traced(module, to)?;
        let is_fill = matches!(transfer, Intrinsic::Memset | Intrinsic::MemsetInline);
        let source = if is_fill { None } else { Some(self.traced(module, from)?) };
        let at = |place: &Place, start: u64| Place {
            offset: place.offset.plus(start as i64),
            ..place.clone()
        };
        let (mut start, mut pieces) = (0, Vec::new());
        while start < len {
            let shape = target.roots.first().map(|&root| self.roots.get(root).shape.clone());
            let is_whole = (source.is_some() || module.is_zero(from))
                && target.roots.len() == 1
                && target.offset.fixed().is_some();
            let member = shape.and_then(|it| {
                member_at(
                    module,
                    &it,
                    (target.offset.constant as u64).wrapping_add(start),
                    len - start,
                    is_whole,
                )
            });
            let ty = member.unwrap_or(module.int_type(8 << (len - start).min(4).ilog2()));
            let value = match &source {
                Some(source) => self.perform(b, inst, &at(source, start), Job::Load(ty))?,
                None if module.is_zero(from) => module.zero(ty),
                None => {
                    let byte = b.resize_to(from, store_size(module, ty) as u32 * 8, false);
                    let bits = b.with_number(BinaryOp::Mul, byte, u64::MAX / 255);
                    access::reinterpret(b, bits, ty)
                }
            };
            pieces.push((start, value));
            start += store_size(module, ty).max(1);
            check_growth(b.body)?;
            if pieces.len() > spv_ir::limits::EXPANDED_INSTRUCTIONS {
                return Err(crate::legalize::expand::too_much_code());
            }
        }
        for (start, value) in pieces {
            self.perform(b, inst, &at(&target, start), Job::Store(value))?;
        }
        Ok(nothing(module))
    }
}

/// The type of the largest member that starts at an offset and has at most `room` bytes. It is a
/// scalar's unless `is_whole`.
fn member_at(
    module: &Module,
    shape: &Shape,
    offset: u64,
    room: u64,
    is_whole: bool,
) -> Option<TypeId> {
    let fits = offset == 0
        && (1..=room).contains(&shape.size)
        && store_size(module, shape.ty) == shape.size;
    match &shape.parts {
        Parts::None => fits.then_some(shape.ty),
        _ if fits && is_whole && shape.is_as_declared(module) => Some(shape.ty),
        Parts::Repeated { element, stride, .. } => {
            member_at(module, element, offset.checked_rem(*stride)?, room, is_whole)
        }
        Parts::Fields(fields) => {
            let field = fields.iter().rfind(|field| field.offset <= offset)?;
            member_at(module, &field.shape, offset - field.offset, room, is_whole)
        }
    }
}
