//! Where LLVM gives poison and lets the program go on, SPIR-V may leave all behaviour undefined.
//! It also has no `freeze` to make poison harmless again.

use hashbrown::HashMap;
use spv_ir::entity::IdSet;
use spv_ir::{BinaryOp, Body, Builder, CastOp, Flags, InstId, Module, Op, Opcode, Result, Value};

use super::expand::BuildMore;

/// The flags that SPIR-V keeps, and that make a result undefined when they do not hold.
const PROMISES: Flags =
    Flags::NSW.union(Flags::NUW).union(Flags::INBOUNDS).union(Flags::NNAN).union(Flags::NINF);

/// Whether an unsigned number, or each lane of one, is plainly less than `bound`.
#[inline]
pub fn is_below(module: &Module, body: &Body, value: Value, bound: u64) -> bool {
    if let Some(known) = module.as_bits(value) {
        return known < bound;
    }
    let mut value = value;
    if let Some(inst) = value.as_inst()
        && matches!(body[inst].op, Op::Cast(CastOp::ZExt | CastOp::Trunc))
    {
        value = body.operands(inst)[0];
    }
    let at_most = |value, most| module.as_splat_bits(value).is_some_and(|known| known <= most);
    let bits = module.int_width(module.type_of(body, value)).unwrap_or(u32::MAX);
    bits <= bound.ilog2()
        || match value.as_inst().map(|inst| (body[inst].op, body.operands(inst))) {
            Some((Op::Binary(BinaryOp::And), &[_, mask])) => at_most(mask, bound - 1),
            Some((Op::Binary(BinaryOp::URem), &[_, divisor])) => at_most(divisor, bound),
            _ => at_most(value, bound - 1),
        }
}

/// Brings an instruction's last operand, which is an index or a count, below `bound`.
pub fn confine_last(b: &mut Builder, inst: InstId, value: Value, bound: u64) {
    let confined = match b.module.as_bits(value) {
        Some(_) => b.int_like(value, 0),
        None if bound.is_power_of_two() => b.with_number(BinaryOp::And, value, bound - 1),
        None => b.with_number(BinaryOp::URem, value, bound),
    };
    b.body.operands_mut(inst).last_mut().into_iter().for_each(|last| *last = confined);
}

/// Makes each computation that leads to a `freeze` give a value for any operands.
pub fn define_frozen(module: &mut Module) -> Result<()> {
    let job = |module: &Module, _, body: &mut Body| {
        let mut work: Vec<InstId> = body.insts().filter(|&it| body[it].op == Op::Freeze).collect();
        let (mut seen, mut constants) = (IdSet::new(), HashMap::new());
        let zero =
            |it| module.is_undef_or_poison(it).then(|| module.zero(module.constant_type(it)));
        while let Some(inst) = work.pop() {
            if !seen.insert(inst) || !passes_poison_on(module, body, inst) {
                continue;
            }
            body.set_flags(inst, body[inst].flags - PROMISES);
            for operand in body.operands_mut(inst) {
                work.extend(operand.as_inst());
                if operand.as_const().is_some() {
                    *operand = module.map_constant(*operand, &mut constants, &zero);
                }
            }
            confine_shift(&mut Builder::before(module, body, inst), inst);
        }
        Ok(())
    };
    module.edit_bodies(|body| body.may_hold(Opcode::Freeze), job).map(drop)
}

fn passes_poison_on(module: &Module, body: &Body, inst: InstId) -> bool {
    match body[inst].op {
        Op::Call(_) => {
            module.callee(body, inst).is_some_and(|id| module.intrinsic_of(id).is_some())
        }
        op => !matches!(op, Op::Load(_) | Op::Alloca { .. }),
    }
}

fn confine_shift(b: &mut Builder, inst: InstId) {
    use BinaryOp::{AShr, LShr, Shl};
    if let (Op::Binary(Shl | LShr | AShr), &[_, by]) = (b.body[inst].op, b.body.operands(inst))
        && !is_below(b.module, b.body, by, b.width(by).into())
    {
        confine_last(b, inst, by, b.width(by).into());
    }
}
