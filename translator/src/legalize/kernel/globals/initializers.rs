//! Fills in at run time the parts of initialisers that SPIR-V or its drivers cannot take:
//!
//! - One link of each cycle, since an initialiser can name only earlier variables.
//! - The constant expressions that LLVM has dropped, on which drivers that are built on it fail.
//! - An aggregate's pointers to memory that can be written, which make PoCL lose its other members.
//! - All of a constant in local memory.
//!
//! Each kernel and export starts by writing those parts, so that the host need do nothing. In a
//! constant, all write the same value. In a variable, a pointer is swapped atomically for a mark
//! that no address equals. Any other part of a variable is left to `spirv$device$init`.

use spv_ir::entity::SideTable;
use spv_ir::{
    Access, Align, AtomicOrdering, BinaryOp, Builder, CastOp, ConstId, ConstantKind, Error, Flags,
    GlobalId, IntPredicate, Module, Op, Position, Result, TypeId, Value, Variable,
};

use super::constructors::{INIT_KERNEL, call_first};
use crate::Target;
use crate::legalize::common::call_graph::is_for_llvm;
use crate::legalize::common::functions::{
    add_function, add_variable, edit_attributes, is_kernel, start_with, without_attrs,
};
use crate::legalize::common::mentions::Mentions;
use crate::legalize::common::references::References;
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

pub fn legalize_initializers(module: &mut Module, target: &Target) -> Result<()> {
    store_local_constants(module);
    let mut holders = module.globals();
    holders.retain(|&id| {
        let initializer = module.global(id).as_variable().and_then(|it| it.initializer);
        let has_parts =
            |it| module.constant_kind(it).is_none_or(|kind| kind.operands().next().is_some());
        initializer.is_some_and(has_parts) && !is_for_llvm(module, id)
    });
    if holders.is_empty() {
        return Ok(());
    }
    // Another module's kernel could read these before any of our code has run.
    let mut exports = holders.clone();
    exports
        .retain(|&id| !module.global(id).linkage.is_local() && target.options.kernels.is_empty());
    let exposed = References::of(module, &holders, &exports);
    let ranks = Ranks::of(module, &holders);
    let is_written = |&id: &GlobalId| {
        module.global(id).as_variable().is_some_and(|it| {
            !it.constant || it.initializer.is_some_and(|it| ranks.is_late(it, id))
        })
    };
    let writable = exposed.leading_to(module.globals().into_iter().filter(is_written));
    let to_writable = Mentions::of(module, |id| writable.contains(id));

    let (mut on_entry, mut once) = (Vec::new(), Vec::new());
    for id in holders.into_iter().filter(|&id| writable.contains(id)) {
        let global = module.global(id);
        let Some(&Variable { initializer: Some(old), constant, .. }) = global.as_variable() else {
            continue;
        };
        if global.address_space == space::CONSTANT {
            if ranks.is_late(old, id) {
                return Err(module.blame_global(cannot_be_filled(), id));
            }
            continue;
        }
        let spares_pocl = module.is_aggregate(global.value_type) && !exposed.is_reached(id);
        let is_late = |part| ranks.is_late(part, id) || spares_pocl && to_writable.leads(part);
        let new = without_late_parts(module, old, 0, &is_late, &mut |offset, value| {
            let (ty, align) =
                (module.constant_type(value), alignment(module, id).at_offset(offset));
            let is_swapped = !constant
                && module.is_pointer(ty)
                && Some(8 * align.bytes()) >= module.bit_size(ty);
            let part = Part { variable: id, offset, align, value, is_swapped };
            match constant || is_swapped {
                true => on_entry.push(part),
                false if ranks.is_late(value, id) => once.push(part),
                false => return value,
            }
            let mark = [module.const_int(module.pointer_sized_int(0), MARK)];
            let marked =
                || module.const_expr(ty, Op::Cast(CastOp::IntToPtr), Flags::empty(), &mark);
            if is_swapped { marked() } else { module.zero(ty) }
        });
        if new != old || !exposed.is_reached(id) {
            set_variable(module, id, new);
        }
    }
    if !once.is_empty() {
        let filler = add_filler(module, &once);
        call_first(module, INIT_KERNEL, &[filler])?;
    }
    if !on_entry.is_empty() {
        let filler = add_filler(module, &on_entry);
        start_entries_with(module, |_| true, |b| _ = b.call(filler, &[]));
        if on_entry.iter().any(|part| exposed.is_reached(part.variable)) {
            call_first(module, INIT_KERNEL, &[filler])?;
        }
    }
    Ok(())
}

fn cannot_be_filled() -> Error {
    Error::unsupported(
        "this initialiser must be completed at run time, and constant memory cannot be written",
    )
    .with_help("put the variable in global memory")
}

/// Starts each chosen kernel and export with code that writes to memory.
fn start_entries_with(
    module: &mut Module,
    chosen: impl Fn(GlobalId) -> bool,
    build: impl Fn(&mut Builder),
) {
    for id in module.globals().into_iter().filter(|&id| chosen(id)) {
        if module.body(id).is_some()
            && (is_kernel(module, id) || !module.global(id).linkage.is_local())
        {
            start_with(module, id, &build);
            edit_attributes(module, id, |module, list| {
                list.function = without_attrs(module, list.function, &[spv_ir::AttrKind::Memory]);
            });
        }
    }
}

/// Local memory starts undefined in each work-group. PoCL sees only a kernel's own stores to it.
fn store_local_constants(module: &mut Module) {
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
    if !parts.is_empty() {
        let references = References::of(module, &module.globals(), &[]);
        let users = references.leading_to(parts.iter().map(|part| part.variable));
        start_entries_with(
            module,
            |id| users.contains(id),
            |b| parts.iter().for_each(|it| fill(b, it)),
        );
    }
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
        for (id, constant) in module.symbolic_constants() {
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

    fn is_late(&self, part: Value, holder: GlobalId) -> bool {
        self.get(part) >= self.globals[holder].max(1)
    }
}

/// `stand_in` is given each scalar that is late, with its offset.
fn without_late_parts(
    module: &Module,
    value: Value,
    offset: u64,
    is_late: &impl Fn(Value) -> bool,
    stand_in: &mut impl FnMut(u64, Value) -> Value,
) -> Value {
    let ty = module.constant_type(value);
    match module.constant_kind(value) {
        _ if !is_late(value) => value,
        Some(ConstantKind::Aggregate(members)) if module.is_aggregate(ty) => {
            let member = |(index, &member)| {
                let start = offset + module.member_offset(ty, index).unwrap_or(0);
                without_late_parts(module, member, start, is_late, stand_in)
            };
            module.const_aggregate(ty, &(0..).zip(members).map(member).collect::<Vec<_>>())
        }
        _ => stand_in(offset, value),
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

/// A function that writes the parts, unless a flag says that it has already.
fn add_filler(module: &mut Module, parts: &[Part]) -> GlobalId {
    let signature = module.function_type(TypeId::VOID, &[], false);
    let id = add_function(module, b"fill.initialisers", signature);
    let flag = add_variable(module, "filled", module.const_i32(0), space::GLOBAL).into();
    module.define(id, |b, _| {
        let (first_time, done) = (b.body.add_block(), b.body.add_block());
        let (module, align) = (b.module, Align::from_bytes(4));
        let state =
            b.value(Op::Load(atomic(module, align, AtomicOrdering::Acquire)), TypeId::I32, &[flag]);
        let is_filled = b.icmp(IntPredicate::Ne, state, module.const_i32(0));
        b.cond_br(is_filled, done, first_time);
        b.position = Position::End(first_time);
        parts.iter().for_each(|part| fill(b, part));
        b.value(
            Op::Store(atomic(module, align, AtomicOrdering::Release)),
            TypeId::VOID,
            &[module.const_i32(1), flag],
        );
        b.br(done);
        b.position = Position::End(done);
        b.ret(None);
    });
    id
}

fn atomic(module: &Module, align: Option<Align>, ordering: AtomicOrdering) -> Access {
    Access {
        align,
        ordering: Some(ordering),
        scope: module.sync_scope("device").unwrap_or_default(),
    }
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
    let access = atomic(module, Some(part.align), failure);
    let result = module.struct_type(&[ty, TypeId::I1], false);
    b.value(Op::CmpXchg { access, failure }, result, &[place, mark, address]);
}
