//! Turns local variables into values, so that the pointers and handles in them can be followed.
//!
//! A variable is promoted part by part, if it is only loaded and stored at fixed offsets, and any
//! two of those accesses are either alike or apart. Promoting a pointer may free its target too.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use spv_ir::analysis::Cfg;
use spv_ir::entity::IdSet;
use spv_ir::intrinsics::Intrinsic;
use spv_ir::{
    Access, BlockId, Body, Builder, CastOp, Flags, InstId, IntPredicate, LocalTable, Module, Op,
    Replacements, Result, TypeId, Value,
};

use super::addressing::Offset;
use super::dead_code::remove_dead_code;
use super::holds_reference;
use super::names::Spv;
use crate::Target;
use crate::legalize::expand::{BuildMore, check_growth, members_to_expand};
use crate::legalize::whole::remove_unreachable_blocks;
use crate::mapping::memory::space;

/// An `alloca`, and a number of bytes into it.
type Part = (InstId, u64);

pub fn promote_variables(module: &mut Module, target: &Target) -> Result<()> {
    if target.is_lifted {
        return Ok(());
    }
    module.edit_bodies(
        |_| true,
        |module, _, body| {
            remove_unreachable_blocks(module, body);
            remove_memory_hints(module, body);
            remove_thread_safety(module, body);
            let cfg = Cfg::new(body);
            loop {
                let parts = find_parts(module, body, &cfg);
                if !split_copies(module, body, &parts)? && !promote(module, body, &cfg, &parts) {
                    break;
                }
            }
            // A counter that nothing uses takes no binding.
            remove_dead_code(module, body, |spv| spv == Spv::ImplicitCounter);
            Ok(())
        },
    )?;
    Ok(())
}

/// Removes the calls that take a pointer only to tell an optimiser about it.
pub fn remove_memory_hints(module: &Module, body: &mut Body) {
    use Intrinsic::*;
    let mut replacements = Replacements::new();
    for inst in body.insts().collect::<Vec<_>>() {
        let called = module.callee(body, inst).and_then(|id| module.intrinsic_of(id));
        if let Some(LifetimeStart | LifetimeEnd | InvariantStart | InvariantEnd | Assume) = called {
            body.replace(inst, module.poison(body[inst].ty), &mut replacements);
        }
    }
    body.apply(&replacements);
}

/// clang guards a static local's initialisation against other threads, but it is private.
fn remove_thread_safety(module: &Module, body: &mut Body) {
    let mut replacements = Replacements::new();
    for inst in body.insts().collect::<Vec<_>>() {
        let (op, ty) = (body[inst].op, body[inst].ty);
        let Some(&pointer) = body.operands(inst).get(usize::from(!matches!(op, Op::Load(_))))
        else {
            continue;
        };
        if !matches!(
            module.address_space(module.type_of(body, pointer)),
            Some(space::FUNCTION | space::PRIVATE)
        ) {
            continue;
        }
        let callee = module.callee(body, inst).filter(|&id| module.is_declaration(id));
        let mut b = Builder::before(module, body, inst);
        match (op, callee.map(|id| module.global_name(id))) {
            (Op::Load(access), _) => body.set_op(inst, Op::Load(Access::aligned(access.align))),
            (Op::Store(access), _) => body.set_op(inst, Op::Store(Access::aligned(access.align))),
            (_, Some(b"__cxa_guard_acquire")) if module.int_width(ty).is_some() => {
                let is_done = b.load(TypeId::I8, pointer, None);
                let is_first = b.compare_with(IntPredicate::Eq, is_done, 0);
                let result = b.resize(is_first, ty, false);
                body.replace(inst, result, &mut replacements);
            }
            (_, Some(b"__cxa_guard_release")) if ty == TypeId::VOID => {
                b.store(module.const_int(TypeId::I8, 1), pointer, None);
                body.remove(inst);
            }
            _ => {}
        }
    }
    body.apply(&replacements);
}

fn find_parts(module: &Module, body: &Body, cfg: &Cfg) -> LocalTable<Option<Part>> {
    let mut parts = LocalTable::<Option<Part>>::default();
    for inst in cfg.reverse_postorder().iter().flat_map(|&block| body.insts_of(block)) {
        let part = match (body[inst].op, body.operands(inst)) {
            (Op::Alloca { .. }, _) => Some((inst, 0)),
            (Op::Cast(CastOp::AddrSpaceCast | CastOp::BitCast), &[base]) => parts.get(base),
            (Op::Gep { .. }, &[base, ..]) => parts.get(base).and_then(|(variable, start)| {
                let step = Offset::of_gep(module, body, inst)?.fixed()?;
                Some((variable, start.checked_add_signed(step)?))
            }),
            _ => continue,
        };
        parts.set(inst.into(), part);
    }
    parts
}

/// Lists the offset and the type of each scalar and vector in a type.
fn leaves(module: &Module, ty: TypeId, start: u64, found: &mut Vec<(u64, TypeId)>) -> Result<()> {
    if !module.is_aggregate(ty) {
        found.push((start, ty));
        return Ok(());
    }
    for index in 0..members_to_expand(module, ty)?.into() {
        if let Some((member, offset)) =
            module.member_type(ty, index).zip(module.member_offset(ty, index))
        {
            leaves(module, member, start + offset, found)?;
        }
    }
    Ok(())
}

/// Copies variables that hold pointers or handles member by member. Returns whether there were any.
fn split_copies(
    module: &Module,
    body: &mut Body,
    parts: &LocalTable<Option<Part>>,
) -> Result<bool> {
    let is_copy = |&inst: &InstId| {
        module.callee(body, inst).and_then(|id| module.intrinsic_of(id)) == Some(Intrinsic::Memcpy)
    };
    let mut has_split = false;
    for inst in body.insts().filter(is_copy).collect::<Vec<_>>() {
        let &[to, from, len, _] = module.call_arguments(body, inst) else { continue };
        let typed = [to, from].into_iter().find_map(|pointer| {
            let (variable, start) = parts.get(pointer)?;
            let Op::Alloca { ty, .. } = body[variable].op else { return None };
            holds_reference(module, ty).then_some((ty, start))
        });
        let Some(((ty, start), len)) = typed.zip(module.as_bits(len)) else { continue };
        let mut members = Vec::new();
        leaves(module, ty, 0, &mut members)?;
        let mut b = Builder::before(module, body, inst);
        for (offset, ty) in members {
            if let Some(offset) = offset.checked_sub(start).filter(|&offset| offset < len) {
                let [to, from] = [to, from].map(|pointer| b.offset(pointer, offset));
                let value = b.load(ty, from, None);
                b.store(value, to, None);
            }
        }
        body.remove(inst);
        check_growth(body)?;
        has_split = true;
    }
    Ok(has_split)
}

/// The variables that cannot be promoted yet.
fn find_escaped(module: &Module, body: &Body, parts: &LocalTable<Option<Part>>) -> IdSet<InstId> {
    let (mut escaped, mut types) = (IdSet::new(), BTreeMap::new());
    for inst in body.insts() {
        let operands = body.operands(inst);
        for (position, &operand) in operands.iter().enumerate() {
            let Some((variable, start)) = parts.get(operand) else { continue };
            let accessed = match (body[inst].op, position) {
                (Op::Debug(_), _) => continue,
                _ if parts.get(inst.into()).is_some() => continue,
                _ if body[inst].flags.contains(Flags::VOLATILE) => None,
                (Op::Load(_), _) => Some(body[inst].ty),
                (Op::Store(_), 1) => Some(module.type_of(body, operands[0])),
                _ => None,
            };
            if accessed.is_none_or(|ty| *types.entry((variable.index(), start)).or_insert(ty) != ty)
            {
                escaped.insert(variable);
            }
        }
    }
    for ((&(variable, start), &ty), &next) in types.iter().zip(types.keys().skip(1)) {
        let size = module.layout_of(ty).map_or(u64::MAX, |layout| layout.store_size);
        if next < (variable, start.saturating_add(size)) {
            escaped.insert(InstId::new(variable));
        }
    }
    escaped
}

/// Returns whether a pointer was promoted, so that another round may find more.
fn promote(module: &Module, body: &mut Body, cfg: &Cfg, parts: &LocalTable<Option<Part>>) -> bool {
    let escaped = find_escaped(module, body, parts);
    let promoted =
        |pointer| parts.get(pointer).filter(|&(variable, _)| !escaped.contains(variable));
    let mut values = Renaming {
        module,
        cfg,
        at_end: HashMap::new(),
        at_start: HashMap::new(),
        phis: Vec::new(),
    };
    let (mut replacements, mut exposed, mut frees_more) = (Replacements::new(), Vec::new(), false);
    for &block in cfg.reverse_postorder() {
        for inst in body.insts_of(block).collect::<Vec<_>>() {
            match (body[inst].op, body.operands(inst)) {
                (Op::Store(_), &[value, pointer]) if let Some(part) = promoted(pointer) => {
                    frees_more |= module.is_pointer(module.type_of(body, value));
                    values.at_end.insert((part, block), value);
                }
                (Op::Load(_), &[pointer]) if let Some(part) = promoted(pointer) => {
                    match values.at_end.get(&(part, block)) {
                        Some(&value) => replacements.insert(inst, value),
                        None => exposed.push((inst, part, block)),
                    }
                }
                _ => continue,
            }
            body.remove(inst);
        }
    }
    for (load, part, block) in exposed {
        replacements.insert(load, values.entering(body, part, body[load].ty, block));
    }
    values.complete_phis(body, &mut replacements);
    body.apply(&replacements);
    frees_more
}

/// Finds the value that each part has where a block starts, walking back from its uses.
struct Renaming<'a> {
    module: &'a Module,
    cfg: &'a Cfg,
    at_end: HashMap<(Part, BlockId), Value>,
    at_start: HashMap<(Part, BlockId), Value>,
    phis: Vec<(InstId, Part, BlockId)>,
}

impl Renaming<'_> {
    fn entering(&mut self, body: &mut Body, part: Part, ty: TypeId, mut block: BlockId) -> Value {
        let mut passed = Vec::new();
        let value = loop {
            if let Some(&known) = self.at_start.get(&(part, block)) {
                break known;
            }
            passed.push(block);
            match *self.cfg.predecessors(block) {
                [] => break self.module.undef(ty),
                [only] if let Some(&stored) = self.at_end.get(&(part, only)) => break stored,
                [only] => block = only,
                _ => {
                    let phi = Builder::new(self.module, body, body.after_phis(block)).phi(ty, &[]);
                    self.phis.push((phi, part, block));
                    break phi.into();
                }
            }
        };
        self.at_start.extend(passed.into_iter().map(|block| ((part, block), value)));
        value
    }

    /// Gives the phis their inputs, and replaces those that have only one value.
    fn complete_phis(mut self, body: &mut Body, replacements: &mut Replacements) {
        let mut done = 0;
        while let Some(&(phi, part, block)) = self.phis.get(done) {
            let mut operands = Vec::new();
            for &from in self.cfg.predecessors(block) {
                let stored = self.at_end.get(&(part, from)).copied();
                let value = stored.unwrap_or_else(|| self.entering(body, part, body[phi].ty, from));
                operands.extend([value, from.into()]);
            }
            body.set_operands(phi, &operands);
            done += 1;
        }
        loop {
            let before = self.phis.len();
            // They were made from the uses backwards, and simplify from the stores forwards.
            self.phis.reverse();
            self.phis.retain(|&(phi, ..)| {
                let inputs = body.incoming(phi).map(|(value, _)| replacements.resolve(value));
                let mut others = inputs.filter(|&value| value != phi.into());
                let only = others.next().filter(|&first| others.all(|other| other == first));
                drop(others);
                only.map(|only| body.replace(phi, only, replacements)).is_none()
            });
            if self.phis.len() == before {
                return;
            }
        }
    }
}
