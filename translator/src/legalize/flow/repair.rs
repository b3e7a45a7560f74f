//! Restores SSA form once edges have been led through new blocks.
//!
//! Each phi, each value that no longer dominates a use, and the number that guards test, is taken
//! for a variable that some blocks write. It gets phis where its writes meet, if a read needs them.

use hashbrown::HashMap;
use smallvec::SmallVec;
use spv_ir::analysis::Cfg;
use spv_ir::entity::SideTable;
use spv_ir::{
    BlockId, Body, Builder, Error, Flags, InstId, Module, Op, Opcode, Position, Replacements,
    Result, Type, TypeId, Value,
};

use crate::legalize::common::sites::Sites;
use crate::mapping::friendly::Friendly;
use crate::spirv::spec::StorageClass;

/// A variable whose phis could need more inputs than these is kept in memory. Thousands of them may
/// pass one merge of thousands of edges, and phis would make the code grow with the square of that.
const SPARE_PHI_INPUTS: usize = 256;
const PHI_INPUTS_PER_WRITE: usize = 8;

/// What reshaping leaves to be mended. Phis still name the blocks that their values came from.
#[derive(Default)]
pub struct Repair {
    /// The loop header that the values for a block's phis now pass on their way to it.
    pub carriers: SideTable<BlockId, Option<BlockId>>,
    /// Whether other values too may now have to last from one iteration to the next.
    pub crosses_back_edges: bool,
    /// The number of the block that each jump is for, and the empty phis that stand for it.
    pub target_writes: Vec<(BlockId, u32)>,
    pub target_reads: Vec<InstId>,
}

struct Solver<'a> {
    module: &'a Module,
    body: &'a mut Body,
    replacements: Replacements,
    // The rest is about one variable.
    /// The instruction that its phis take after.
    model: InstId,
    sites: Sites,
    unfilled: Vec<(InstId, BlockId)>,
    /// Its `alloca`, if it has one in place of phis.
    slot: Option<Value>,
}

impl Repair {
    pub fn run(self, module: &Module, body: &mut Body) -> Result<()> {
        let cfg = Cfg::new(body);
        let stale = stale_phis(body, &cfg);
        let mut solver = Solver {
            module,
            body,
            replacements: Replacements::new(),
            model: InstId::new(0),
            sites: Sites::new(cfg, self.crosses_back_edges),
            unfilled: Vec::new(),
            slot: None,
        };
        solver.mend_uses()?;
        let mut writes = Vec::new();
        for (phi, block) in stale {
            writes.clear();
            writes.extend(solver.body.incoming(phi).map(|(value, from)| (from, value)));
            let carrier = self.carriers[block].map(|it| self.carriers[it].unwrap_or(it));
            solver.begin(phi, writes.iter().copied(), carrier);
            solver.resolve(&[phi])?;
        }
        if let Some(&model) = self.target_reads.first() {
            let writes =
                self.target_writes.iter().map(|&(at, number)| (at, module.const_i32(number)));
            solver.begin(model, writes, None);
            solver.resolve(&self.target_reads)?;
        }
        solver.body.apply(&solver.replacements);
        Ok(())
    }
}

/// The phis that do not list their blocks' predecessors.
fn stale_phis(body: &Body, cfg: &Cfg) -> Vec<(InstId, BlockId)> {
    fn sorted(blocks: impl Iterator<Item = BlockId>) -> SmallVec<usize, 8> {
        let mut indices: SmallVec<usize, 8> = blocks.map(BlockId::index).collect();
        indices.sort_unstable();
        indices
    }
    let mut stale = Vec::new();
    for block in body.blocks().filter(|&block| body.phis(block).next().is_some()) {
        let new = sorted(cfg.predecessors(block).iter().copied());
        for phi in body.phis(block).filter(|&phi| !body.operands(phi).is_empty()) {
            if sorted(body.incoming(phi).map(|(_, from)| from)) != new {
                stale.push((phi, block));
            }
        }
    }
    stale
}

/// A use of a value: the user, which operand it is, and the block at whose end it must be known.
type Use = (InstId, usize, BlockId);

/// Values that no longer dominate their uses.
impl Solver<'_> {
    fn mend_uses(&mut self) -> Result<()> {
        let mut work = Vec::new();
        for user in self.body.insts() {
            self.find_broken_uses(user, &mut work);
        }
        // A copy serves the later uses in its block, and a phi's use is the last there.
        work.sort_by_key(|&(_, (user, ..))| self.body[user].op == Op::Phi);
        let (mut broken, mut copies) = (Vec::new(), HashMap::new());
        for (value, (user, place, block)) in work {
            if matches!(self.body[value].op, Op::Alloca { .. }) {
                self.hoist(value);
                continue;
            } else if !self.is_repeatable(value) {
                broken.push((value, (user, place, block)));
                continue;
            }
            let position = self.before_use(user, block);
            let mut chain = vec![value];
            while let Some(&link) = chain.last().filter(|_| !copies.contains_key(&(value, block))) {
                let copy_of =
                    |it: &Value| it.as_inst().and_then(|it| copies.get(&(it, block)).copied());
                let operands = self.body.operands(link).iter();
                let operands: Vec<Value> = operands.map(|it| copy_of(it).unwrap_or(*it)).collect();
                let mut parts = operands.iter().filter_map(|it| it.as_inst());
                if let Some(part) =
                    parts.find(|&it| self.is_lost(it, block) && self.is_repeatable(it))
                {
                    chain.push(part);
                    continue;
                }
                let copy = self.make_like(link, self.body[link].op, &operands, position);
                self.find_broken_uses(copy, &mut broken);
                copies.insert((link, block), Value::from(copy));
                chain.pop();
            }
            self.body.operands_mut(user)[place] = copies[&(value, block)];
        }
        broken.sort_by_key(|(value, _)| value.index());
        for uses in broken.chunk_by(|one, other| one.0 == other.0) {
            let value = uses[0].0;
            let home = self.body.block_of(value);
            self.begin(value, home.map(|home| (home, value.into())).into_iter(), None);
            for &(_, (user, place, block)) in uses {
                self.body.operands_mut(user)[place] = match self.slot {
                    Some(slot) => self.load(slot, self.before_use(user, block)),
                    None => self.at_end(block)?,
                };
            }
            self.fill_phis()?;
        }
        Ok(())
    }

    fn find_broken_uses(&self, user: InstId, found: &mut Vec<(InstId, Use)>) {
        let (op, operands) = (self.body[user].op, self.body.operands(user));
        let Some(here) = self.body.block_of(user).filter(|_| !matches!(op, Op::Debug(_))) else {
            return;
        };
        for (place, operand) in operands.iter().enumerate() {
            let Some(value) = operand.as_inst() else { continue };
            let block = if op == Op::Phi { operands[place + 1].as_block() } else { Some(here) };
            if let Some(block) = block.filter(|&block| self.is_lost(value, block)) {
                found.push((value, (user, place, block)));
            }
        }
    }

    fn before_use(&self, user: InstId, block: BlockId) -> Position {
        if self.body[user].op == Op::Phi {
            self.body.before_terminator(block)
        } else {
            Position::Before(user)
        }
    }

    /// SPIR-V has all of a function's variables in its first block anyway.
    fn hoist(&mut self, variable: InstId) {
        let first = self.body.entry().and_then(|entry| self.body.first_inst(entry));
        if let Some(first) = first.filter(|&first| first != variable) {
            self.body.remove(variable);
            self.body.place(variable, Position::Before(first));
        }
    }

    fn is_lost(&self, value: InstId, block: BlockId) -> bool {
        let home = self.body.block_of(value);
        home.is_some_and(|home| home != block && !self.sites.dominators.dominates(home, block))
    }

    /// Whether this is a pointer or a handle that can be worked out again where it is used.
    fn is_repeatable(&self, value: InstId) -> bool {
        let inst = self.body[value];
        let is_handle = matches!(self.module.ty(inst.ty), Type::Target(_));
        self.is_opaque(inst.ty)
            && match inst.op {
                Op::Gep { .. } | Op::Cast(_) | Op::Select | Op::Freeze | Op::ExtractValue => true,
                // A resource's variable is constant, as a local one is not.
                Op::Load(_) => is_handle && self.is_in_resource(self.body.operands(value)[0]),
                Op::Call(_) => self.module.callee(self.body, value).is_some_and(|callee| {
                    self.module.global_name(callee).starts_with(b"llvm.spv.")
                        || Friendly::of(self.module, callee).is_some()
                }),
                _ => false,
            }
    }

    fn is_in_resource(&self, mut pointer: Value) -> bool {
        while let Some(inst) =
            pointer.as_inst().filter(|&it| self.body[it].op.opcode() == Opcode::Gep)
        {
            pointer = self.body.operands(inst)[0];
        }
        pointer.as_inst().is_none_or(|inst| self.body[inst].op.opcode() == Opcode::Call)
    }

    /// Whether logical addressing forbids an undefined value of this type.
    fn is_opaque(&self, ty: TypeId) -> bool {
        match *self.module.ty(ty) {
            Type::Pointer(space) => space != StorageClass::PhysicalStorageBuffer as u32,
            Type::Target(_) | Type::Token => true,
            _ => false,
        }
    }

    fn make_like(&mut self, model: InstId, op: Op, operands: &[Value], at: Position) -> InstId {
        let (ty, is_same) = (self.body[model].ty, self.body[model].op == op);
        let flags = if is_same { self.body[model].flags } else { Flags::empty() };
        let origin = self.body.origin(model);
        let debug_location = self.body.debug_locations[model].filter(|_| op != Op::Phi);
        let mut build =
            Builder { origin, debug_location, ..Builder::new(self.module, self.body, at) };
        let inst = build.inst(op, ty, flags, operands);
        self.body.inherit_name(inst.into(), model.into());
        if is_same && self.body.attachments[model] != Default::default() {
            self.body.attachments[inst] = self.body.attachments[model];
        }
        inst
    }
}

/// One variable.
impl Solver<'_> {
    fn begin(
        &mut self,
        model: InstId,
        writes: impl Iterator<Item = (BlockId, Value)>,
        carrier: Option<BlockId>,
    ) {
        (self.model, self.slot) = (model, None);
        self.sites.start(writes, carrier);
        let allowed = SPARE_PHI_INPUTS + PHI_INPUTS_PER_WRITE * self.sites.all.len();
        let is_plain = !self.is_opaque(self.body[model].ty);
        if !self.sites.find_joins(if is_plain { allowed } else { usize::MAX }) {
            self.keep_in_memory();
        }
    }

    fn keep_in_memory(&mut self) {
        let Some(entry) = self.body.entry() else { return };
        let (ty, start) = (self.body[self.model].ty, self.body.after_phis(entry));
        let slot = Builder::new(self.module, self.body, start).alloca(ty, None);
        for site in &self.sites.all {
            if let Some(value) = site.written {
                let end = self.body.before_terminator(site.block);
                Builder::new(self.module, self.body, end).store(value, slot, None);
            }
        }
        self.slot = Some(slot);
    }

    fn load(&mut self, slot: Value, position: Position) -> Value {
        let ty = self.body[self.model].ty;
        Builder::new(self.module, self.body, position).load(ty, slot, None)
    }

    /// Gives each of these phis the value that the variable has where its block starts.
    fn resolve(&mut self, reads: &[InstId]) -> Result<()> {
        let mut others = SmallVec::<_, 2>::new();
        for &read in reads {
            let Some(block) = self.body.block_of(read) else { continue };
            if let Some(slot) = self.slot {
                let value = self.load(slot, self.body.after_phis(block));
                self.body.replace(read, value, &mut self.replacements);
                continue;
            }
            match self.sites.join_at(block) {
                Some(site) => {
                    self.sites.all[site].phi = Some(read);
                    self.unfilled.push((read, block));
                }
                None => {
                    others.push((read, self.sites.dominators.immediate(block).unwrap_or(block)))
                }
            }
        }
        for (read, above) in others {
            let value = self.at_end(above)?;
            self.body.replace(read, value, &mut self.replacements);
        }
        self.fill_phis()
    }

    fn at_end(&mut self, block: BlockId) -> Result<Value> {
        let Some(index) = self.sites.nearest(block) else { return self.undefined() };
        let site = self.sites.all[index];
        if let Some(known) = site.written.or(site.phi.map(Value::from)) {
            return Ok(known);
        }
        let start =
            self.body.first_inst(site.block).map_or(Position::End(site.block), Position::Before);
        let phi = self.make_like(self.model, Op::Phi, &[], start);
        self.sites.all[index].phi = Some(phi);
        self.unfilled.push((phi, site.block));
        Ok(phi.into())
    }

    /// What the variable holds on a path that no invocation takes to a read.
    fn undefined(&self) -> Result<Value> {
        let ty = self.body[self.model].ty;
        if !self.is_opaque(ty) {
            return Ok(self.module.poison(ty));
        }
        let error = Error::unsupported(
            "this pointer or handle would need a phi for the control flow to be structured",
        )
        .with_help("choose an index on each path, and make the pointer or handle after they meet");
        Err(self.module.blame_inst(error, self.body, self.model))
    }

    fn fill_phis(&mut self) -> Result<()> {
        let mut operands = SmallVec::<Value, 16>::new();
        while let Some((phi, block)) = self.unfilled.pop() {
            operands.clear();
            for place in 0..self.sites.cfg.predecessors(block).len() {
                let from = self.sites.cfg.predecessors(block)[place];
                operands.extend([self.at_end(from)?, from.into()]);
            }
            self.body.set_operands(phi, &operands);
        }
        Ok(())
    }
}
