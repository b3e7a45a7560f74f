//! Checks one body: its blocks, its control flow, and that definitions dominate their uses.

use super::operations::{in_operation, wrong_count};
use super::types::Class;
use super::{Checker, ensure};
use crate::analysis::{Cfg, Dominators};
use crate::entity::IdSet;
use crate::{
    AttachmentsId, BlockId, Body, CallSiteId, Error, Flags, GlobalId, InstId, Md, Op, Result,
    TypeId, Value, ValueKind,
};

#[derive(Default)]
pub(super) struct Scratch {
    /// The types of the operands of the instruction at hand.
    types: Vec<TypeId>,
    /// For each instruction that has been passed, its block and its type.
    passed: Vec<Option<(BlockId, TypeId)>>,
    edges: Vec<Edges>,
    cases: Vec<usize>,
    /// These two last from one function to the next.
    sound_sites: IdSet<CallSiteId>,
    plain_attachments: IdSet<AttachmentsId>,
}

/// The edges from one block to the block at hand, and what the phi at hand says of them.
#[derive(Clone, Copy, Default)]
struct Edges {
    unlisted: u32,
    value: Option<Value>,
}

struct Function<'a> {
    checker: &'a Checker<'a>,
    body: &'a Body,
    result: TypeId,
    has_personality: bool,
    /// `None` if there is one block, and it leads nowhere.
    flow: Option<(Cfg, Dominators)>,
}

impl Checker<'_> {
    pub(super) fn check_function(
        &self,
        scratch: &mut Scratch,
        id: GlobalId,
        body: &Body,
    ) -> Result<()> {
        body.fetch();
        let (Some(signature), Some(entry)) = (self.module.signature_of(id), body.entry()) else {
            return Err(Error::malformed(
                "a definition must be a function with at least one block",
            ));
        };
        ensure!(
            *signature.params == *body.params(),
            "the parameters differ from the function's type"
        );
        for block in body.blocks() {
            check_exits(body, block, entry).map_err(|error| match body.last_inst(block) {
                Some(last) => self.module.blame_inst(error, body, last),
                None => error,
            })?;
        }
        let flow = body.next_block(entry).map(|_| {
            let cfg = Cfg::new(body);
            let dominators = Dominators::new(&cfg);
            (cfg, dominators)
        });
        scratch.passed.clear();
        scratch.passed.resize(body.inst_count(), None);
        scratch.edges.clear();
        scratch.edges.resize(body.block_count(), Edges::default());
        let has_personality = self.module.global(id).operands().next().is_some();
        let function =
            Function { checker: self, body, result: signature.result, has_personality, flow };
        for block in body.blocks() {
            for inst in body.insts_of(block) {
                function
                    .check_inst(scratch, block, inst)
                    .map_err(|error| self.module.blame_inst(error, body, inst))?;
                scratch.passed[inst.index()] = Some((block, body[inst].ty));
            }
        }
        Ok(())
    }
}

fn check_exits(body: &Body, block: BlockId, entry: BlockId) -> Result<()> {
    ensure!(
        body.terminator(block).is_some(),
        "a block does not end with a terminator, such as `br` or `ret`"
    );
    for target in body.successors(block) {
        let exists = target.index() < body.block_count() && body.is_placed(target);
        ensure!(exists, "this branches to a block that is not in the function");
        ensure!(target != entry, "this branches to the entry block");
    }
    Ok(())
}

impl Function<'_> {
    #[inline(always)]
    fn check_inst(&self, scratch: &mut Scratch, block: BlockId, inst: InstId) -> Result<()> {
        let (checker, body) = (self.checker, self.body);
        let (data, operands) = (&body[inst], body.operands(inst));
        let attached = body.attachments[inst];
        if attached != AttachmentsId::EMPTY
            && !scratch.plain_attachments.contains(attached)
            && checker.check_attachments(attached, body, inst)?
        {
            scratch.plain_attachments.insert(attached);
        }
        match data.op {
            Op::Phi => return self.check_phi(scratch, block, inst),
            Op::Debug(record) => return self.check_record(record.fixed_operands(), inst),
            _ => {}
        }
        scratch.types.clear();
        for (position, &operand) in operands.iter().enumerate() {
            let ty = match operand.as_inst().and_then(|used| *scratch.passed.get(used.index())?) {
                Some((home, ty)) if home == block => ty,
                _ => self.other_type(operand, block, inst, position)?,
            };
            scratch.types.push(ty);
        }
        match (data.op, &scratch.types[..]) {
            (op, _) if op.is_terminator() || op.call_site().is_some() => {}
            (Op::LandingPad | Op::CatchPad | Op::CleanupPad, _) => {}
            (op, types) => {
                return checker.check_operation(op, data.ty, data.flags, operands, types);
            }
        }
        self.check_control(scratch, block, inst)
    }

    /// The type of an operand that is not defined earlier in the block of its user.
    #[inline(never)]
    fn other_type(
        &self,
        operand: Value,
        block: BlockId,
        user: InstId,
        position: usize,
    ) -> Result<TypeId> {
        let is_callee = position == 0 && self.body[user].op.call_site().is_some();
        if is_callee && self.checker.is_only_callee(operand) {
            return Ok(TypeId::PTR);
        }
        let ty = self.type_of(operand)?;
        match operand.as_inst() {
            Some(used) if !self.reaches_start(used, block) && !self.is_wrapped(user, position) => {
                Err(self.not_dominated(used))
            }
            _ => Ok(ty),
        }
    }

    /// A call, a pad or a terminator.
    #[inline(never)]
    fn check_control(&self, scratch: &mut Scratch, block: BlockId, inst: InstId) -> Result<()> {
        let (checker, body, data) = (self.checker, self.body, &self.body[inst]);
        if data.op.is_terminator() {
            ensure!(
                body.next_inst(inst).is_none(),
                "`{}` must be the last in its block",
                data.op.name()
            );
            self.check_terminator(scratch, inst).map_err(|error| in_operation(data.op, &error))?;
        }
        match data.op {
            Op::Call(site) | Op::Invoke(site) | Op::CallBr(site) => {
                checker.check_call(body, inst, &scratch.types, &mut scratch.sound_sites, site)?;
            }
            Op::LandingPad | Op::CatchPad | Op::CleanupPad => {
                self.check_pad(block, inst, &scratch.types)?
            }
            _ => {}
        }
        checker.check_flags(data.op, data.ty, data.flags)
    }

    #[inline(always)]
    fn type_of(&self, value: Value) -> Result<TypeId> {
        let body = self.body;
        let local = match value.kind() {
            ValueKind::Inst(inst) => self.home_of(inst).map(|_| body[inst].ty),
            ValueKind::Param(position) => body.params().get(position as usize).copied(),
            ValueKind::Block(_) => Some(TypeId::LABEL),
            _ => return self.checker.constant_type(value),
        };
        local.ok_or_else(|| Error::malformed("a value is used that the function does not define"))
    }

    #[inline]
    fn home_of(&self, inst: InstId) -> Option<BlockId> {
        let body = self.body;
        (inst.index() < body.inst_count())
            .then(|| body.block_of(inst))?
            .filter(|&home| body.is_placed(home))
    }

    /// Whether an operand is an argument that stands for itself as metadata.
    fn is_wrapped(&self, user: InstId, position: usize) -> bool {
        let module = self.checker.module;
        let param = self.body[user].op.call_site().and_then(|site| {
            module.signature(module.call_site(site).signature)?.params.get(position.checked_sub(1)?)
        });
        param == Some(&TypeId::METADATA)
    }

    /// Whether `used` has its value on every path to the start of `block`.
    fn reaches_start(&self, used: InstId, block: BlockId) -> bool {
        let (Some((cfg, dominators)), Some(home)) = (&self.flow, self.body.block_of(used)) else {
            return false;
        };
        if let Op::Invoke(_) = self.body[used].op
            && let Some(normal) = self.body.successors(home).next()
            && cfg.is_reachable(block)
        {
            let mut other_ways = cfg.predecessors(normal).iter().filter(|&&from| from != home);
            return dominators.dominates(normal, block)
                && other_ways.all(|&from| dominators.dominates(normal, from));
        }
        dominators.dominates(home, block) && (home != block || !cfg.is_reachable(block))
    }

    #[cold]
    fn not_dominated(&self, used: InstId) -> Error {
        let value = match self.body.name(used) {
            b"" => format!("the result of a `{}`", self.body[used].op.name()),
            name => format!("`%{}`", String::from_utf8_lossy(name)),
        };
        Error::malformed(format!("{value} is used where its definition does not dominate the use"))
    }

    fn predecessors(&self, block: BlockId) -> &[BlockId] {
        self.flow.as_ref().map_or(&[], |(cfg, _)| cfg.predecessors(block))
    }

    fn follows_only_phis(&self, inst: InstId) -> bool {
        self.body.previous_inst(inst).is_none_or(|previous| self.body[previous].op == Op::Phi)
    }

    #[inline(never)]
    fn check_phi(&self, scratch: &mut Scratch, block: BlockId, phi: InstId) -> Result<()> {
        let (checker, body) = (self.checker, self.body);
        let (ty, operands, sources) = (body[phi].ty, body.operands(phi), self.predecessors(block));
        ensure!(self.follows_only_phis(phi), "a `phi` must come before the rest of its block");
        checker.sort(
            "a `phi`",
            ty,
            checker.facts(ty).is_value() && ty != TypeId::TOKEN,
            "a value but no token",
        )?;
        checker.check_flags(Op::Phi, ty, body[phi].flags)?;
        let (listed, wanted) = (operands.len() / 2, sources.len());
        ensure!(
            operands.len() == 2 * wanted,
            "a `phi` has {listed} entries, but {wanted} edges lead to its block"
        );
        for source in sources {
            let edges = &mut scratch.edges[source.index()];
            *edges = Edges { unlisted: edges.unlisted + 1, value: None };
        }
        for pair in operands.as_chunks::<2>().0 {
            let source = pair[1].as_block();
            let edges = source.and_then(|source| scratch.edges.get_mut(source.index()));
            let (Some(source), Some(edges @ Edges { unlisted: 1.., .. })) = (source, edges) else {
                return Err(Error::malformed(
                    "a `phi` has an entry that matches no edge to its block",
                ));
            };
            edges.unlisted -= 1;
            ensure!(
                *edges.value.get_or_insert(pair[0]) == pair[0],
                "a `phi` has two values for one block"
            );
            checker.same("an entry of a `phi`", self.type_of(pair[0])?, ty)?;
            let Some(used) = pair[0].as_inst() else { continue };
            let unwinds_here = matches!(body[used].op, Op::Invoke(_))
                && body.successors(source).next() != Some(block);
            if !(body.block_of(used) == Some(source) && !unwinds_here
                || self.reaches_start(used, source))
            {
                return Err(self.not_dominated(used));
            }
        }
        Ok(())
    }

    /// A record may name a removed instruction: the variable then has no value there.
    #[inline(never)]
    fn check_record(&self, fixed: usize, inst: InstId) -> Result<()> {
        let (data, operands) = (&self.body[inst], self.body.operands(inst));
        let locations = usize::from(fixed > 1);
        if operands.len() != fixed + locations
            && !(data.flags == Flags::ARG_LIST && operands.len() >= fixed)
        {
            return Err(wrong_count(data.op, operands.len()));
        }
        for (position, &operand) in operands.iter().enumerate() {
            if position < fixed && position != 3 {
                let is_node = matches!(self.checker.module.as_metadata(operand), Some(Md::Node(_)));
                ensure!(
                    is_node,
                    "`#{}` needs a metadata node where it has a value",
                    data.op.name()
                );
            } else if operand.as_inst().is_none_or(|used| used.index() >= self.body.inst_count()) {
                self.type_of(operand)?;
            }
        }
        Ok(())
    }

    fn check_terminator(&self, scratch: &mut Scratch, inst: InstId) -> Result<()> {
        const LABEL: TypeId = TypeId::LABEL;
        let (checker, data, operands) = (self.checker, &self.body[inst], self.body.operands(inst));
        let all_labels = |types: &[TypeId]| types.iter().all(|&ty| ty == LABEL);
        match data.op {
            Op::Invoke(_) | Op::CallBr(_) => {}
            Op::CatchSwitch => checker.same("the result", data.ty, TypeId::TOKEN)?,
            _ => checker.same("the result", data.ty, TypeId::VOID)?,
        }
        match (data.op, &scratch.types[..]) {
            (Op::Ret, []) => checker.same("the value", TypeId::VOID, self.result),
            (Op::Ret, &[value]) => checker
                .same("the value", value, self.result)
                .and_then(|()| checker.value("the value", value)),
            (Op::CondBr, &[condition, LABEL, LABEL]) => {
                checker.same("the condition", condition, TypeId::I1)
            }
            (Op::Switch, &[value, LABEL, ref cases @ ..]) if cases.len() % 2 == 0 => {
                checker.integer("the value", value)?;
                scratch.cases.clear();
                for (types, case) in
                    cases.as_chunks::<2>().0.iter().zip(operands[2..].as_chunks::<2>().0)
                {
                    checker.same("a case", types[0], value)?;
                    checker.same("a target", types[1], LABEL)?;
                    ensure!(checker.is_number(case[0]), "a case is not a constant number");
                    scratch.cases.extend(case[0].as_const().map(|number| number.index()));
                }
                scratch.cases.sort_unstable();
                ensure!(
                    scratch.cases.windows(2).all(|pair| pair[0] != pair[1]),
                    "two cases have the same value"
                );
                Ok(())
            }
            (Op::IndirectBr, [address, targets @ ..]) if all_labels(targets) => {
                checker.pointer(*address)
            }
            (Op::Invoke(_), [.., other, LABEL, LABEL]) if *other != LABEL => {
                let unwind = operands.last().and_then(|last| last.as_block());
                ensure!(
                    unwind.is_some_and(|block| self.starts_with_pad(block)),
                    "the block to unwind to has no pad"
                );
                Ok(())
            }
            (Op::Resume, &[value]) => {
                ensure!(
                    self.has_personality,
                    "`resume` is in a function that has no `personality`"
                );
                checker.value("the exception", value)
            }
            (Op::CatchSwitch, [TypeId::TOKEN, targets @ ..])
                if !targets.is_empty() && all_labels(targets) =>
            {
                Ok(())
            }
            (Op::Br, [LABEL])
            | (Op::Unreachable, [])
            | (Op::CallBr(_), [.., LABEL])
            | (Op::CatchRet | Op::CleanupRet, [TypeId::TOKEN, LABEL])
            | (Op::CleanupRet, [TypeId::TOKEN]) => Ok(()),
            _ => Err(Error::malformed("the operands are not of the right number and kinds")),
        }
    }

    fn starts_with_pad(&self, block: BlockId) -> bool {
        let first =
            self.body.insts_of(block).map(|inst| self.body[inst].op).find(|&op| op != Op::Phi);
        matches!(first, Some(Op::LandingPad | Op::CleanupPad | Op::CatchSwitch))
    }

    fn check_pad(&self, block: BlockId, inst: InstId, types: &[TypeId]) -> Result<()> {
        let (checker, body, data) = (self.checker, self.body, &self.body[inst]);
        let name = data.op.name();
        ensure!(self.has_personality, "`{name}` is in a function that has no `personality`");
        ensure!(
            self.follows_only_phis(inst),
            "`{name}` must come before all but the phis of its block"
        );
        types.iter().try_for_each(|&ty| checker.value("an operand of a pad", ty))?;
        if data.op != Op::LandingPad {
            checker.same(
                "the parent of a pad",
                types.first().copied().unwrap_or(TypeId::VOID),
                TypeId::TOKEN,
            )?;
            return checker.same("a pad", data.ty, TypeId::TOKEN);
        }
        ensure!(
            !types.is_empty() || data.flags == Flags::CLEANUP,
            "`landingpad` needs a clause or `cleanup`"
        );
        for (clause, &ty) in body.operands(inst).iter().zip(types) {
            let fits = matches!(checker.facts(ty).class, Class::Pointer | Class::Aggregate);
            checker.sort(
                "a clause",
                ty,
                fits && clause.is_constant(),
                "a constant pointer or array",
            )?;
        }
        let unwinds_here = |&from: &BlockId| {
            body.terminator(from).is_some_and(|last| matches!(body[last].op, Op::Invoke(_)))
                && body.successors(from).next() != Some(block)
        };
        ensure!(
            self.predecessors(block).iter().all(unwinds_here),
            "only unwinding may lead to a `landingpad`"
        );
        checker.value("a `landingpad`", data.ty)
    }
}
