//! Fills in at run time the parts of initialisers that SPIR-V or its drivers cannot take.
//!
//! An initialiser can name only earlier variables, so one link of each cycle is missing. And drivers
//! that are built on LLVM fail on the constant expressions which it has dropped.
//!
//! Local memory cannot have an initialiser at all.
//!
//! Each kernel and export starts by writing those parts, so that the host need do nothing. In a
//! constant, all write the same value. In a variable, a pointer is swapped atomically for a mark
//! that no address equals. Any other part of a variable is left to `spirv$device$init`.

use spv_ir::entity::SideTable;
use spv_ir::{
    Access, Align, AtomicOrdering, BinaryOp, Builder, CastOp, ConstId, ConstantKind, Error, Flags,
    GlobalId, Module, Op, Result, TypeId, Value,
};

use super::call_graph::is_for_llvm;
use super::constructors::{INIT_KERNEL, call_first, start_with_calls};
use super::functions::{add_function, define, edit_attributes, is_kernel, without_attrs};
use super::references::References;
use crate::Target;
use crate::mapping::memory::space;

/// What stands for a pointer until it is filled in.
const MARK: i64 = -3;
/// The rank of what no initialiser can hold.
const NEVER: u32 = u32::MAX;

struct Part {
    variable: GlobalId,
    offset: u64,
    align: Align,
    value: Value,
    is_swapped: bool,
}

pub fn legalize_initializers(module: &mut Module, _: &Target) -> Result<()> {
    let (mut on_entry, mut once) = (take_local_constants(module), Vec::new());
    let mut variables = module.globals();
    variables.retain(|&id| {
        let initializer = module.global(id).as_variable().and_then(|it| it.initializer);
        let has_parts =
            |it| module.constant_kind(it).is_none_or(|kind| kind.operands().next().is_some());
        initializer.is_some_and(has_parts) && !is_for_llvm(module, id)
    });
    if variables.is_empty() && on_entry.is_empty() {
        return Ok(());
    }
    let ranks = Ranks::of(module, &variables);
    for &id in &variables {
        let global = module.global(id);
        let Some(variable) = global.as_variable() else { continue };
        let Some(old) = variable.initializer.filter(|&it| ranks.get(it) >= ranks.get(id.into()))
        else {
            continue;
        };
        if global.address_space == space::CONSTANT {
            let error = Error::unsupported(
                "this initialiser leads back to itself or must be computed, and constant memory cannot be filled in later",
            );
            return Err(
                module.blame_global(error.with_help("put the variable in global memory"), id)
            );
        }
        let (align, is_constant) = (alignment(module, id), variable.constant);
        let new = ranks.without_late_parts(module, id, old, 0, &mut |offset, value| {
            let (ty, align) = (module.constant_type(value), align.at_offset(offset));
            let is_swapped = !is_constant
                && module.is_pointer(ty)
                && Some(8 * align.bytes()) >= module.bit_size(ty);
            let part = Part { variable: id, offset, align, value, is_swapped };
            if is_constant || is_swapped {
                on_entry.push(part)
            } else {
                once.push(part)
            }
            let mark = [module.const_int(module.pointer_sized_int(0), MARK)];
            let marked =
                || module.const_expr(ty, Op::Cast(CastOp::IntToPtr), Flags::empty(), &mark);
            if is_swapped { marked() } else { module.zero(ty) }
        });
        set_variable(module, id, new);
    }
    unmark_constants_that_name_variables(module, &variables);
    if !once.is_empty() {
        let filler = add_filler(module, &once);
        call_first(module, INIT_KERNEL, &[filler])?;
    }
    if !on_entry.is_empty() {
        let mut entries: Vec<GlobalId> = module.bodies().into_iter().map(|(id, _)| id).collect();
        entries.retain(|&id| is_kernel(module, id) || !module.global(id).linkage.is_local());
        let filler = add_filler(module, &on_entry);
        for entry in entries {
            start_with_calls(module, entry, &[filler]);
            edit_attributes(module, entry, |module, list| {
                list.function = without_attrs(module, list.function, &[spv_ir::AttrKind::Memory]);
            });
        }
    }
    Ok(())
}

/// PoCL gives a wrong address to a constant whose initialiser leads to memory that can be written.
fn unmark_constants_that_name_variables(module: &mut Module, holders: &[GlobalId]) {
    let is_written =
        |&id: &GlobalId| module.global(id).as_variable().is_some_and(|it| !it.constant);
    let written = module.globals().into_iter().filter(is_written);
    let leading = References::of(module, holders, &[]).leading_to(written);
    for &id in holders.iter().filter(|&&id| leading.contains(id)) {
        let global = module.global_mut(id);
        let can_be_written = global.address_space != space::CONSTANT;
        global
            .as_variable_mut()
            .filter(|_| can_be_written)
            .into_iter()
            .for_each(|it| it.constant = false);
    }
}

/// Local memory starts undefined in each work-group.
fn take_local_constants(module: &mut Module) -> Vec<Part> {
    let mut parts = Vec::new();
    for id in module.globals() {
        let global = module.global(id);
        let constant =
            global.as_variable().filter(|it| it.constant && global.address_space == space::LOCAL);
        if let Some(value) =
            constant.and_then(|it| it.initializer).filter(|&it| !module.is_undef_or_poison(it))
        {
            parts.push(Part {
                variable: id,
                offset: 0,
                align: alignment(module, id),
                value,
                is_swapped: false,
            });
            set_variable(module, id, module.undef(global.value_type));
        }
    }
    parts
}

fn alignment(module: &Module, id: GlobalId) -> Align {
    let natural = module.layout_of(module.global(id).value_type).map(|layout| layout.align);
    module.global(id).align.or(natural).unwrap_or(Align::ONE)
}

/// Gives a variable a new initialiser, and lets it be written.
fn set_variable(module: &mut Module, id: GlobalId, initializer: Value) {
    if let Some(variable) = module.global_mut(id).as_variable_mut() {
        (variable.initializer, variable.constant) = (Some(initializer), false);
    }
}

/// Variables are ranked so that each follows those that it names, as far as cycles allow. A
/// constant has the highest rank of any in it.
struct Ranks {
    globals: SideTable<GlobalId, u32>,
    constants: SideTable<ConstId, u32>,
}

impl Ranks {
    fn of(module: &Module, variables: &[GlobalId]) -> Self {
        let mut ranks = Self { globals: SideTable::new(), constants: SideTable::new() };
        for (rank, id) in (1..).zip(References::of(module, variables, variables).users_last()) {
            ranks.globals[id] = rank;
        }
        for (id, constant) in module.all_constants() {
            let rank = match &constant.kind {
                ConstantKind::Expr(expr) if !drivers_fold(expr.op) => Some(NEVER),
                kind => kind.operands().map(|part| ranks.get(part)).max(),
            };
            rank.into_iter().for_each(|rank| ranks.constants[id] = rank);
        }
        ranks
    }

    fn get(&self, value: Value) -> u32 {
        let of_constant = value.as_const().map_or(0, |id| self.constants[id]);
        value.as_global().map_or(of_constant, |id| self.globals[id])
    }

    /// `stand_in` is given each part that cannot stay, with its offset.
    fn without_late_parts(
        &self,
        module: &Module,
        variable: GlobalId,
        value: Value,
        offset: u64,
        stand_in: &mut impl FnMut(u64, Value) -> Value,
    ) -> Value {
        let ty = module.constant_type(value);
        match module.constant_kind(value) {
            _ if self.get(value) < self.globals[variable] => value,
            Some(ConstantKind::Aggregate(members)) if module.is_aggregate(ty) => {
                let member = |(index, &member)| {
                    let start = offset + module.member_offset(ty, index).unwrap_or(0);
                    self.without_late_parts(module, variable, member, start, stand_in)
                };
                module.const_aggregate(ty, &(0..).zip(members).map(member).collect::<Vec<_>>())
            }
            _ => stand_in(offset, value),
        }
    }
}

fn drivers_fold(op: Op) -> bool {
    use CastOp::{AddrSpaceCast, BitCast, IntToPtr, PtrToAddr, PtrToInt, Trunc};
    matches!(
        op,
        Op::Gep { .. }
            | Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Xor)
            | Op::Cast(AddrSpaceCast | BitCast | IntToPtr | PtrToAddr | PtrToInt | Trunc)
    )
}

fn add_filler(module: &mut Module, parts: &[Part]) -> GlobalId {
    let id =
        add_function(module, b"fill.initialisers", module.function_type(TypeId::VOID, &[], false));
    define(module, id, |b, _| {
        parts.iter().for_each(|part| fill(b, part));
        b.ret(None);
    });
    id
}

fn fill(b: &mut Builder, part: &Part) {
    let (module, place) = (b.module, b.offset(part.variable.into(), part.offset));
    if !part.is_swapped {
        b.store(part.value, place, part.align);
        return;
    }
    let ty = module.pointer_sized_int(0);
    let (mark, address) = (module.const_int(ty, MARK), b.cast(CastOp::PtrToInt, part.value, ty));
    let failure = AtomicOrdering::Monotonic;
    let scope = module.sync_scope("device").unwrap_or_default();
    let access = Access { align: Some(part.align), ordering: Some(failure), scope };
    let result = module.struct_type(&[ty, TypeId::I1], false);
    b.value(Op::CmpXchg { access, failure }, result, &[place, mark, address]);
}
