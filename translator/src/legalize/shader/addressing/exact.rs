//! Tells which of a lifted shader's pointers are still as lifting wrote them.

use hashbrown::HashMap;
use spv_ir::intrinsics::Intrinsic;
use spv_ir::{Body, GlobalId, InstId, Module, Op, TypeId, Value};

use crate::mapping::memory::space;
use crate::mapping::metadata::{self, CAPABILITY};
use crate::spirv::spec::Capability;

/// The type that a pointer's definition says it points to.
fn declared(module: &Module, body: &Body, pointer: Value) -> Option<TypeId> {
    if let Some(id) = pointer.as_global() {
        return Some(module.global(id).value_type);
    }
    let inst = pointer.as_inst()?;
    match body[inst].op {
        Op::Alloca { ty, .. } => Some(ty),
        Op::Gep { source } => module.gep_pointee(source, &body.operands(inst)[1..]),
        _ => None,
    }
}

/// What follows `__spirv_` in the name of a call's callee.
fn instruction_name<'m>(module: &'m Module, body: &Body, inst: InstId) -> Option<&'m [u8]> {
    let name = module.global_name(module.callee(body, inst)?);
    let skip_length =
        |rest: &'m [u8]| &rest[rest.iter().take_while(|it| it.is_ascii_digit()).count()..];
    name.strip_prefix(b"_Z").map_or(name, skip_length).strip_prefix(b"__spirv_")
}

/// Whether a call that names no type for its pointer can take one to this kind of type.
pub fn accepts(module: &Module, body: &Body, inst: InstId, pointee: TypeId) -> bool {
    let is = |start: &str| {
        instruction_name(module, body, inst).is_some_and(|it| it.starts_with(start.as_bytes()))
    };
    let is_struct = module.struct_body(pointee).is_some();
    if is("ArrayLength") {
        is_struct
    } else if is("CooperativeVector") {
        module.is_aggregate(pointee) && !is_struct
    } else {
        !module.is_aggregate(pointee)
            || !["CooperativeMatrix", "glsl_Modf", "glsl_Frexp"].into_iter().any(is)
    }
}

/// Whether this steps a buffer's address by bytes of the data layout, which need not be the buffer's.
pub fn steps_by_bytes(module: &Module, body: &Body, inst: InstId) -> bool {
    body[inst].op == (Op::Gep { source: TypeId::I8 })
        && module.address_space(body[inst].ty) == Some(space::PHYSICAL)
        && body.attachments[inst] == spv_ir::AttachmentsId::EMPTY
        && body.operands(inst)[1..].iter().any(|&index| !module.is_zero(index))
}

/// The position of the pointer that an instruction goes through, and the type that it wants there.
pub fn wanted(module: &Module, body: &Body, inst: InstId) -> Option<(usize, TypeId)> {
    let type_at = |position: usize| Some(module.type_of(body, *body.operands(inst).get(position)?));
    match body[inst].op {
        Op::Gep { source } => Some((0, source)),
        Op::Load(_) | Op::AtomicRmw(..) => Some((0, body[inst].ty)),
        Op::CmpXchg { .. } => Some((0, type_at(1)?)),
        Op::Store(_) => Some((1, type_at(0)?)),
        Op::Call(_) => match instruction_name(module, body, inst) {
            Some(name) if name.starts_with(b"AtomicStore") => Some((1, type_at(4)?)),
            Some(name) if name.starts_with(b"Atomic") || name.starts_with(b"glsl_Interpolate") => {
                Some((1, body[inst].ty))
            }
            _ => None,
        },
        _ => None,
    }
}

fn is_logical(module: &Module, body: &Body, pointer: Value) -> bool {
    module.address_space(module.type_of(body, pointer)).is_some_and(|it| it != space::PHYSICAL)
}

/// Whether the module may choose between pointers like this one, and step them.
fn may_vary(module: &Module, ty: TypeId) -> bool {
    let has = |capability: Capability| {
        metadata::rows(module, CAPABILITY).any(|row| row == [module.md_i32(capability as u32)])
    };
    match module.address_space(ty) {
        Some(space::STORAGE_BUFFER) => {
            has(Capability::VariablePointersStorageBuffer) || has(Capability::VariablePointers)
        }
        Some(space::LOCAL) => has(Capability::VariablePointers),
        space => space == Some(space::PHYSICAL),
    }
}

pub fn is_transfer(module: &Module, body: &Body, inst: InstId) -> Option<Intrinsic> {
    use Intrinsic::*;
    let called = module.intrinsic_of(module.callee(body, inst)?)?;
    matches!(called, Memcpy | MemcpyInline | Memmove | Memset | MemsetInline).then_some(called)
}

/// Whether lowering takes an instruction, provided that it takes those before it.
pub fn is_exact(module: &Module, body: &Body, inst: InstId) -> bool {
    let (spv_ir::Inst { op, ty, .. }, operands) = (body[inst], body.operands(inst));
    if steps_by_bytes(module, body, inst) {
        return false;
    }
    if matches!(op, Op::Phi | Op::Select) {
        return !module.is_pointer(ty) || may_vary(module, ty);
    }
    let Some((position, wanted)) = wanted(module, body, inst) else {
        let is_taken = |&argument: &Value| {
            let pointee =
                declared(module, body, argument).filter(|_| is_logical(module, body, argument));
            pointee.is_none_or(|pointee| accepts(module, body, inst, pointee))
        };
        return is_transfer(module, body, inst).is_none()
            && module.call_arguments(body, inst).iter().all(is_taken);
    };
    let Some(&pointer) = operands.get(position).filter(|&&it| is_logical(module, body, it)) else {
        return true;
    };
    let steps = matches!(op, Op::Gep { .. })
        && operands.get(1).is_some_and(|&first| !module.is_zero(first));
    (!steps || may_vary(module, ty))
        && declared(module, body, pointer).is_none_or(|it| it == wanted)
}

/// Whether an instruction is exact, and so are the GEPs that lead to its pointers.
pub fn is_exact_throughout(module: &Module, body: &Body, inst: InstId) -> bool {
    let is_sound = |&operand: &Value| {
        let base = |&inst: &InstId| {
            body.operands(inst)
                .first()?
                .as_inst()
                .filter(|_| matches!(body[inst].op, Op::Gep { .. }))
        };
        !module.is_pointer(module.type_of(body, operand))
            || std::iter::successors(operand.as_inst(), base)
                .all(|inst| is_exact(module, body, inst))
    };
    is_exact(module, body, inst) && body.operands(inst).iter().all(is_sound)
}

/// What each lifted function takes its pointer parameters to point to; `None` if it is not exact.
#[derive(Default)]
pub struct Expectations(HashMap<GlobalId, Option<Vec<Option<TypeId>>>>);

impl Expectations {
    /// The function's callees must have been learnt.
    pub fn learn(&mut self, module: &Module, function: GlobalId, body: &Body) {
        let count = body.params().len();
        if !(0..count as u32).any(|position| is_logical(module, body, Value::param(position))) {
            return;
        }
        let mut pointees = vec![None; count];
        let is_consistent = body.insts().all(|inst| {
            let passed = module.callee(body, inst).and_then(|callee| self.0.get(&callee)?.as_ref());
            let passed =
                (1..).zip(passed.into_iter().flatten()).filter_map(|(at, &ty)| Some((at, ty?)));
            let mut uses = wanted(module, body, inst).into_iter().chain(passed);
            is_exact(module, body, inst)
                && uses.all(|(at, ty)| {
                    let pointer =
                        body.operands(inst).get(at).filter(|&&it| is_logical(module, body, it));
                    pointer
                        .and_then(|it| it.as_param())
                        .is_none_or(|it| *pointees[it as usize].get_or_insert(ty) == ty)
                })
        });
        self.0.insert(function, is_consistent.then_some(pointees));
    }

    /// Whether a call can stay a call.
    pub fn are_met(&self, module: &Module, body: &Body, call: InstId, callee: GlobalId) -> bool {
        let Some(pointees) = self.0.get(&callee) else { return true };
        let fits = |(&argument, pointee): (&Value, &Option<TypeId>)| {
            let ty = module.type_of(body, argument);
            let is_whole =
                argument.as_inst().is_none_or(|inst| matches!(body[inst].op, Op::Alloca { .. }));
            !is_logical(module, body, argument)
                || (is_whole
                    || may_vary(module, ty)
                    || module.address_space(ty) == Some(space::CONSTANT))
                    && declared(module, body, argument)
                        .zip(*pointee)
                        .is_none_or(|(has, wants)| has == wants)
        };
        pointees
            .as_ref()
            .is_some_and(|it| module.call_arguments(body, call).iter().zip(it).all(fits))
    }
}
