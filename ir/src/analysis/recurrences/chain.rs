//! Decides whether a phi in a loop's header is a reduction, and of which kind.

use hashbrown::HashSet;

use super::kind::Combiner;
use super::{Recurrence, RecurrenceKind};
use crate::analysis::graph::Lists;
use crate::analysis::{LoopId, Loops};
use crate::intrinsics::Intrinsic;
use crate::{
    BinaryOp, Body, Flags, FloatPredicate, InstId, IntPredicate, Module, Op, Opcode, Type, Value,
};

/// A loop, with what is known of the function around it.
pub(super) struct Scope<'a> {
    pub module: &'a Module,
    pub body: &'a Body,
    pub loops: &'a Loops,
    pub id: LoopId,
    /// Each instruction's users, one for each use.
    pub users: &'a Lists<InstId>,
    /// The fast-math flags that the function's attributes give to all its instructions.
    pub assumed: Flags,
}

/// All in the loop that depends on a phi, but for stores.
struct Chain {
    phi: InstId,
    links: Vec<InstId>,
    members: HashSet<Value>,
}

impl Chain {
    fn holds(&self, value: Value) -> bool {
        self.members.contains(&value)
    }
}

impl Scope<'_> {
    pub(super) fn recurrence(&self, phi: InstId) -> Option<Recurrence> {
        let body = self.body;
        let is_float = match self.module.ty(body[phi].ty) {
            Type::Int(_) => false,
            Type::Float(_) => true,
            _ => return None,
        };
        let mut from_inside =
            body.incoming(phi).filter(|&(_, from)| self.loops.contains(self.id, from));
        let result = from_inside.next()?.0.as_inst()?;
        if from_inside.any(|(value, _)| value != result.into()) {
            return None;
        }
        let chain = self.chain(phi, result)?;
        let mut kinds =
            RecurrenceKind::ALL.iter().copied().filter(|kind| kind.is_float() == is_float);
        let kind = kinds.find(|&kind| self.is_of_kind(&chain, kind))?;
        // LLVM keeps such a sum in order only while its result has one use besides the phi.
        let users = self.users.get(result.index());
        let inside = users.iter().filter(|&&user| self.is_inside(user)).count();
        let ordered = kind != RecurrenceKind::FMul
            && kind.is_ordered(body[result].flags)
            && chain.links == [result]
            && body[result].op != Op::Binary(BinaryOp::FSub)
            && inside + usize::from(inside < users.len()) <= 2;
        Some(Recurrence { phi, result, kind, ordered })
    }

    fn is_inside(&self, inst: InstId) -> bool {
        self.body.block_of(inst).is_some_and(|block| self.loops.contains(self.id, block))
    }

    fn is_invariant(&self, value: Value) -> bool {
        value.as_inst().is_none_or(|inst| !self.is_inside(inst))
    }

    /// `None` unless `result`, and nothing else of the chain, is stored or used after the loop.
    fn chain(&self, phi: InstId, result: InstId) -> Option<Chain> {
        let body = self.body;
        let mut chain = Chain { phi, links: Vec::new(), members: HashSet::from([phi.into()]) };
        let (mut work, mut address, mut escapes) = (vec![phi], None, false);
        while let Some(link) = work.pop() {
            let users = self.users.get(link.index());
            if users.is_empty() {
                return None;
            }
            for &user in users.iter().filter(|&&user| user != phi) {
                match (body[user].op, body.operands(user)) {
                    _ if !self.is_inside(user) => {}
                    (Op::Store(_), &[_, pointer]) => {
                        if !self.is_invariant(pointer) || *address.get_or_insert(pointer) != pointer
                        {
                            return None;
                        }
                    }
                    (Op::Phi, _) if body.block_of(user) == body.block_of(phi) => return None,
                    (
                        Op::Phi
                        | Op::Binary(_)
                        | Op::Select
                        | Op::ICmp(_)
                        | Op::FCmp(_)
                        | Op::Call(_),
                        _,
                    ) => {
                        if chain.members.insert(user.into()) {
                            chain.links.push(user);
                            work.push(user);
                        }
                        continue;
                    }
                    _ => return None,
                }
                if link != result {
                    return None;
                }
                escapes = true;
            }
        }
        escapes.then_some(chain)
    }

    fn is_of_kind(&self, chain: &Chain, kind: RecurrenceKind) -> bool {
        let count = |opcode| {
            chain.links.iter().filter(|&&link| self.body[link].op.opcode() == opcode).count()
        };
        chain.links.iter().all(|&link| self.is_link(chain, link, kind))
            && count(Opcode::Phi) < chain.links.len()
            && match kind.opcode() {
                Combiner::Binary(_) => true,
                Combiner::Extreme(compare, _) => {
                    count(compare) == count(Opcode::Select) && count(compare) <= 1
                }
                Combiner::AnyOf(_) => count(Opcode::Select) == 1,
            }
    }

    fn is_link(&self, chain: &Chain, link: InstId, kind: RecurrenceKind) -> bool {
        let (body, operands) = (self.body, self.body.operands(link));
        let once = |left, right| chain.holds(left) != chain.holds(right);
        let is_exact_enough = !matches!(kind, RecurrenceKind::FMin | RecurrenceKind::FMax)
            || self.assumed.contains(Flags::NNAN | Flags::NSZ)
            || body[link].flags.contains(Flags::NNAN | Flags::NSZ);
        match (kind.opcode(), body[link].op, operands) {
            (_, Op::Phi, _) => body.incoming(link).all(|(value, _)| chain.holds(value)),
            (_, op, _) if kind == RecurrenceKind::FMulAdd => {
                matches!((op, operands), (Op::Call(_), &[_, a, b, _]) if !chain.holds(a) && !chain.holds(b))
                    && self.intrinsic(link) == Some(Intrinsic::Fmuladd)
            }
            (Combiner::Binary(own), Op::Binary(op), &[left, right]) => {
                once(left, right) && (op == own || Some(op) == inverse(own) && chain.holds(left))
            }
            (Combiner::Binary(own), Op::Select, &[condition, changed, kept]) => {
                !matches!(own, BinaryOp::Or | BinaryOp::And | BinaryOp::Xor)
                    && self.is_conditional(chain, [condition, changed, kept])
            }
            (Combiner::Extreme(_, own), Op::Call(_), &[_, _, _]) => {
                self.intrinsic(link) == Some(own) && is_exact_enough
            }
            (Combiner::Extreme(..), Op::Select, _) => {
                self.selected_extreme(link) == Some(kind) && is_exact_enough
            }
            (Combiner::Extreme(compare, _), op, _) if op.opcode() == compare => {
                matches!(*self.users.get(link.index()), [user] if body[user].op == Op::Select)
            }
            (Combiner::AnyOf(compare), Op::Select, &[condition, first, second]) => {
                let keeps_or_sets = |kept, set| kept == chain.phi.into() && self.is_invariant(set);
                self.opcode_of(condition) == Some(compare)
                    && (keeps_or_sets(first, second) || keeps_or_sets(second, first))
            }
            _ => false,
        }
    }

    fn opcode_of(&self, value: Value) -> Option<Opcode> {
        Some(self.body[value.as_inst()?].op.opcode())
    }

    fn intrinsic(&self, call: InstId) -> Option<Intrinsic> {
        self.module.intrinsic_of(self.module.callee(self.body, call)?)
    }

    /// Whether these are the operands of `select(compare, phi OP x, phi)`.
    fn is_conditional(&self, chain: &Chain, [condition, changed, kept]: [Value; 3]) -> bool {
        let steps = |step: InstId| match self.body[step].op {
            Op::Binary(op) if op.is_float() => {
                op != BinaryOp::FDiv && self.body[step].flags.contains(Flags::FAST)
            }
            op => op.opcode() == Opcode::Binary,
        };
        matches!(self.opcode_of(condition), Some(Opcode::ICmp | Opcode::FCmp))
            && self.opcode_of(kept) == Some(Opcode::Phi)
            && chain.holds(kept)
            && changed
                .as_inst()
                .is_some_and(|step| steps(step) && self.body.operands(step).contains(&kept))
    }

    /// The kind of a select that picks one of its comparison's two operands.
    fn selected_extreme(&self, select: InstId) -> Option<RecurrenceKind> {
        use RecurrenceKind::*;
        use {FloatPredicate as F, IntPredicate as I};
        let &[condition, then, otherwise] = self.body.operands(select) else { return None };
        let compare = condition.as_inst()?;
        let (straight, crossed) = match self.body[compare].op {
            Op::ICmp(I::Slt | I::Sle) => (SMin, SMax),
            Op::ICmp(I::Sgt | I::Sge) => (SMax, SMin),
            Op::ICmp(I::Ult | I::Ule) => (UMin, UMax),
            Op::ICmp(I::Ugt | I::Uge) => (UMax, UMin),
            Op::FCmp(F::Olt | F::Ole | F::Ult | F::Ule) => (FMin, FMax),
            Op::FCmp(F::Ogt | F::Oge | F::Ugt | F::Uge) => (FMax, FMin),
            _ => return None,
        };
        let compared = self.body.operands(compare);
        (compared == [then, otherwise])
            .then_some(straight)
            .or((compared == [otherwise, then]).then_some(crossed))
    }
}

/// The operation that is also a link, with the chain on its left.
fn inverse(op: BinaryOp) -> Option<BinaryOp> {
    match op {
        BinaryOp::Add => Some(BinaryOp::Sub),
        BinaryOp::FAdd => Some(BinaryOp::FSub),
        BinaryOp::FMul => Some(BinaryOp::FDiv),
        _ => None,
    }
}
