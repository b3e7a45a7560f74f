//! Turns local variables into values, so that the pointers and handles in them can be followed.
//!
//! A variable is promoted part by part, if it is only loaded and stored at fixed offsets, and any
//! two of those accesses are either alike or apart. Promoting a pointer may free its target too.

use std::collections::BTreeMap;

use smallvec::SmallVec;
use spv_ir::analysis::Cfg;
use spv_ir::entity::IdSet;
use spv_ir::intrinsics::Intrinsic;
use spv_ir::limits::NESTING;
use spv_ir::{
    Access, BlockId, Body, Builder, CastOp, Error, Flags, InstId, IntPredicate, LocalTable, Module,
    Op, Opcode, Position, Replacements, Result, TypeId, Value,
};

use super::addressing::Offset;
use super::dead_code::remove_dead_code;
use super::holds_reference;
use super::names::Spv;
use crate::Target;
use crate::legalize::common::functions::remove_unreachable_blocks;
use crate::legalize::common::sites::{Site, Sites};
use crate::legalize::expand::{BuildMore, check_growth, members_to_expand};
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
            if body.may_hold(Opcode::Alloca) {
                promote_all(module, body)?;
            }
            // A counter that nothing uses takes no binding.
            remove_dead_code(module, body, |spv| spv == Spv::ImplicitCounter);
            Ok(())
        },
    )?;
    Ok(())
}

fn promote_all(module: &Module, body: &mut Body) -> Result<()> {
    let cfg = Cfg::new(body);
    for _ in 0..NESTING {
        let parts = find_parts(module, body, &cfg);
        if !split_copies(module, body, &parts)? && !promote(module, body, &cfg, &parts) {
            return Ok(());
        }
    }
    Err(Error::limit(format!("pointers lead through more than {NESTING} local variables in a row"))
        .with_help("keep an index in place of a pointer"))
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
    let mut variables = BTreeMap::<(usize, u64), Variable>::new();
    let (mut replacements, mut frees_more) = (Replacements::new(), false);
    for &block in cfg.reverse_postorder() {
        let mut following = body.first_inst(block);
        while let Some(inst) = following {
            following = body.next_inst(inst);
            let (pointer, stored) = match (body[inst].op, body.operands(inst)) {
                (Op::Store(_), &[value, pointer]) => (pointer, Some(value)),
                (Op::Load(_), &[pointer]) => (pointer, None),
                _ => continue,
            };
            let Some((alloca, start)) = promoted(pointer) else { continue };
            let variable = variables.entry((alloca.index(), start)).or_default();
            match (stored, variable.writes.last()) {
                (Some(value), _) => {
                    frees_more |= module.is_pointer(module.type_of(body, value));
                    variable.writes.push((block, value));
                }
                (None, Some(&(at, value))) if at == block => replacements.insert(inst, value),
                (None, _) => variable.reads.push((inst, block)),
            }
            body.remove(inst);
        }
    }
    variables.retain(|_, variable| !variable.reads.is_empty());
    if !variables.is_empty() {
        let sites = Sites::new(cfg.clone(), true);
        let mut renaming = Renaming { module, body, sites, phis: Vec::new() };
        variables.values().for_each(|variable| renaming.rename(variable, &mut replacements));
        renaming.remove_trivial_phis(&mut replacements);
    }
    body.apply(&replacements);
    frees_more
}

#[derive(Default)]
struct Variable {
    writes: SmallVec<(BlockId, Value), 2>,
    /// The loads that no store of their own block comes before.
    reads: SmallVec<(InstId, BlockId), 2>,
}

struct Renaming<'a> {
    module: &'a Module,
    body: &'a mut Body,
    sites: Sites,
    phis: Vec<(InstId, BlockId)>,
}

impl Renaming<'_> {
    fn rename(&mut self, Variable { writes, reads }: &Variable, replacements: &mut Replacements) {
        if let [(home, value)] = writes[..]
            && reads.iter().all(|&(_, at)| at != home && self.sites.dominators.dominates(home, at))
        {
            return reads.iter().for_each(|&(load, _)| replacements.insert(load, value));
        }
        self.sites.start(writes.iter().copied(), None);
        self.sites.find_joins(usize::MAX);
        let mut filled = self.phis.len();
        for &(load, block) in reads {
            let ty = self.body[load].ty;
            let value = match (self.sites.join_at(block), self.sites.dominators.immediate(block)) {
                (Some(site), _) => self.phi_of(site, ty),
                (None, Some(above)) => self.at_end(above, ty),
                (None, None) => self.module.undef(ty),
            };
            replacements.insert(load, value);
        }
        while let Some(&(phi, block)) = self.phis.get(filled) {
            let mut operands = SmallVec::<Value, 8>::new();
            for place in 0..self.sites.cfg.predecessors(block).len() {
                let from = self.sites.cfg.predecessors(block)[place];
                operands.extend([self.at_end(from, self.body[phi].ty), from.into()]);
            }
            self.body.set_operands(phi, &operands);
            filled += 1;
        }
    }

    fn at_end(&mut self, block: BlockId, ty: TypeId) -> Value {
        let Some(site) = self.sites.nearest(block) else { return self.module.undef(ty) };
        self.sites.all[site].written.unwrap_or_else(|| self.phi_of(site, ty))
    }

    fn phi_of(&mut self, site: usize, ty: TypeId) -> Value {
        let Site { block, phi, .. } = &mut self.sites.all[site];
        let make = || {
            let start =
                self.body.first_inst(*block).map_or(Position::End(*block), Position::Before);
            let phi = Builder::new(self.module, self.body, start).phi(ty, &[]);
            self.phis.push((phi, *block));
            phi
        };
        (*phi.get_or_insert_with(make)).into()
    }

    /// Replaces the phis that have only one value.
    fn remove_trivial_phis(self, replacements: &mut Replacements) {
        let Self { body, mut phis, .. } = self;
        loop {
            let before = phis.len();
            // They were made from the uses backwards, and simplify from the stores forwards.
            phis.reverse();
            phis.retain(|&(phi, _)| {
                let inputs = body.incoming(phi).map(|(value, _)| replacements.resolve(value));
                let mut others = inputs.filter(|&value| value != phi.into());
                let only = others.next().filter(|&first| others.all(|other| other == first));
                drop(others);
                only.map(|only| body.replace(phi, only, replacements)).is_none()
            });
            if phis.len() == before {
                return;
            }
        }
    }
}
