//! Lowers a function's header, its blocks and its control flow.

use std::ops::Range;

use smallvec::SmallVec;
use spv_ir::analysis::Cfg;
use spv_ir::entity::{IdSet, SideTable};
use spv_ir::{
    BlockId, Body, Error, GlobalId, InstId, LocalTable, Op as Ir, Opcode, Result, TypeId, Value,
};

use super::Lowering;
use super::debug::{Locator, RunInfo};
use super::emitter::{Emitter, Lowered};
use super::fragment::{Fragment, Mark, Ref, Word, Words, words};
use super::loops::{self, LoopMerge};
use crate::mapping::attributes::passed_type;
use crate::spirv::limits;
use crate::spirv::spec::Op;

pub struct LoweredFunction {
    pub id: GlobalId,
    /// Its share of its run's fragment.
    pub extent: Range<Mark>,
    /// Whether it rounds a sum or a product that a driver must not fuse with another.
    pub forbids_fusing: bool,
    /// Whether it has a builtin whose operands are checked only as SPIR-V.
    pub needs_validation: bool,
}

/// The types of a function's result and parameters. Their `id`s are not set.
pub struct Signature {
    pub result: (Ref, TypeId),
    pub parameters: SmallVec<(Ref, TypeId), 8>,
}

impl Lowering<'_> {
    /// Each type comes with what it points to, if it is a pointer.
    pub(super) fn signature(&self, function: GlobalId) -> Result<Signature> {
        let module = self.module;
        let signature = module
            .signature_of(function)
            .filter(|signature| !signature.variadic)
            .ok_or_else(|| {
                let name = module.text(module.global(function).name());
                Error::unsupported(format!(
                    "`@{name}` is variadic, and SPIR-V has no such functions but printf"
                ))
            })?;
        if self.target.is_shader {
            return self.shader_signature(function, signature);
        }
        let typed = |ty: TypeId, position: Option<usize>| {
            let spv_ir::Type::Pointer(space) = *module.ty(ty) else {
                return Ok((self.ty(ty)?, TypeId::I8));
            };
            let passed = position.filter(|_| self.target.untyped_pointers).and_then(|position| {
                let attributes = module.global(function).as_function()?.attributes;
                passed_type(module, module.attr_list(attributes).param(position))
            });
            let pointee = match (passed, position) {
                (Some(passed), _) => return Ok((self.typed_pointer(passed, space)?, passed)),
                (_, Some(position)) => self.pointees.of(function, Value::param(position as u32)),
                _ => self.pointees.of_result(function),
            };
            Ok::<_, Error>((self.pointer(pointee, space)?, pointee))
        };
        let (result, mut parameters) = (typed(signature.result, None)?, SmallVec::new());
        for (position, &ty) in signature.params.iter().enumerate() {
            parameters.push(typed(ty, Some(position))?);
        }
        Ok(Signature { result, parameters })
    }

    /// Writes `OpFunction` and the parameters. Returns the type of the result, and those.
    pub(super) fn function_head(
        &self,
        out: &mut Fragment,
        function: GlobalId,
        id: Ref,
    ) -> Result<(Ref, SmallVec<Lowered, 8>)> {
        let Signature { result: (result, _), parameters } = self.signature(function)?;
        let ty = match self.module.signature_of(function) {
            Some(it)
                if !self.target.is_shader
                    && !it
                        .params
                        .iter()
                        .chain([&it.result])
                        .any(|&ty| self.module.is_pointer(ty)) =>
            {
                self.ty(self.module.global(function).value_type)?
            }
            _ => self.function_type(result, parameters.iter().map(|&(ty, _)| ty)),
        };
        out.push(Op::Function, &words![result, id, self.function_control(function), ty]);
        let mut lowered = SmallVec::new();
        for &(ty, pointee) in &parameters {
            lowered.push(Lowered {
                id: out.result(Op::FunctionParameter, Some(ty), &[]),
                ty,
                pointee,
            });
        }
        self.describe_function(out, function, id, &lowered)?;
        Ok((result, lowered))
    }

    /// Appends a function to a fragment.
    pub(super) fn function(
        &self,
        fragment: &mut Fragment,
        id: GlobalId,
        body: &Body,
        debug: Option<RunInfo>,
    ) -> Result<LoweredFunction> {
        body.fetch();
        let (function, values) = (Some(id), LocalTable::for_insts(body));
        let mut emitter = Emitter { function, values, ..Emitter::at_module_level(self, body) };
        let (start, out) = (fragment.mark(), &mut emitter.out);
        std::mem::swap(out, fragment);
        out.origin = self.module.global(id).origin;
        let (result, parameters) = self.function_head(out, id, id.into())?;
        for (position, &parameter) in (0..).zip(&parameters) {
            let value = Value::param(position);
            emitter.ty(emitter.type_of(value))?;
            emitter.out.name(parameter.id, self.parameter_name(id, body, position));
            emitter.values.set(value, Some(parameter));
        }
        let locator = debug.and_then(|debug| Locator::new(&emitter, debug));
        Blocks::new(&mut emitter, result).lower(locator)?;
        emitter.out.push(Op::FunctionEnd, &[]);
        emitter.note_decorations(start.notes);
        std::mem::swap(&mut emitter.out, fragment);
        if let Some((op, origin)) = fragment.too_long {
            return Err(limits::too_long(op).at(self.module.location(origin)));
        }
        let Emitter { forbids_fusing, needs_validation, .. } = emitter;
        Ok(LoweredFunction { id, extent: start..fragment.mark(), forbids_fusing, needs_validation })
    }
}

/// What one predecessor gives to one phi. It is lowered at the end of that block, where a cast
/// can go, and written into the phi once all blocks are done.
struct PhiInput {
    phi: InstId,
    value: Value,
    block: BlockId,
    lowered: Option<Ref>,
    /// Where it stands in the code.
    word: usize,
    /// The previous input that comes from the same block.
    sibling: Option<u32>,
}

struct Blocks<'e, 'a> {
    emitter: &'e mut Emitter<'a>,
    body: &'a Body,
    /// The type that the function returns.
    result: Ref,
    /// The reachable blocks, each after its dominators.
    order: Vec<BlockId>,
    labels: SideTable<BlockId, Option<Ref>>,
    merges: SideTable<BlockId, Option<LoopMerge>>,
    /// In the order of their phis.
    inputs: Vec<PhiInput>,
    last_input_from: SideTable<BlockId, Option<u32>>,
    inputs_written: usize,
}

impl<'e, 'a> Blocks<'e, 'a> {
    fn new(emitter: &'e mut Emitter<'a>, result: Ref) -> Self {
        let body = emitter.body;
        let (order, merges) = match dominators_first(body) {
            order if emitter.cx.target.is_shader => {
                (emitter.with_marked_blocks(order), SideTable::new())
            }
            order => {
                let merges = loops::merges(emitter.cx, body, &order);
                (order, merges)
            }
        };
        let mut labels = SideTable::with_len(body.block_count());
        for &block in &order {
            labels[block] = Some(emitter.out.fresh());
        }
        let addressed =
            body.address_taken.iter().filter_map(|&(key, block)| Some((key, labels[block]?)));
        emitter.structure.labels.extend(addressed);
        let last_input_from = SideTable::new();
        Self {
            emitter,
            body,
            result,
            order,
            labels,
            merges,
            inputs: Vec::new(),
            last_input_from,
            inputs_written: 0,
        }
    }

    fn label(&self, block: Value) -> Result<Ref> {
        block
            .as_block()
            .and_then(|block| self.labels[block])
            .ok_or_else(|| Error::malformed("a branch has no target"))
    }

    fn lower(mut self, mut locator: Option<Locator>) -> Result<()> {
        let (body, order) = (self.body, std::mem::take(&mut self.order));
        if body.may_hold(Opcode::Phi) {
            order
                .iter()
                .flat_map(|&block| body.phis(block))
                .for_each(|phi| self.gather_inputs(phi));
        }
        for &block in &order {
            let label = self.label(block.into())?;
            self.emitter.out.push(Op::Label, &words![label]);
            self.emitter.out.name(label, body.name(block));
            if Some(block) == body.entry() && body.may_hold(Opcode::Alloca) {
                // SPIR-V wants variables before all else.
                for inst in
                    body.insts_of(block).filter(|&inst| matches!(body[inst].op, Ir::Alloca { .. }))
                {
                    self.step(inst, |blocks| blocks.emitter.variable(inst))?;
                }
            }
            for inst in body.insts_of(block) {
                if let Some(locator) = &mut locator {
                    locator.locate(self.emitter, block, inst);
                }
                self.step(inst, |blocks| match body[inst].op {
                    Ir::Phi => blocks.phi(inst).map(Some),
                    op if op.is_terminator() => blocks.terminator(block, inst).map(|()| None),
                    _ => blocks.emitter.instruction(inst),
                })?;
            }
        }
        for input in &self.inputs {
            input.lowered.into_iter().for_each(|id| self.emitter.out.code.set_id(input.word, id));
        }
        Ok(())
    }

    #[inline(always)]
    fn step(
        &mut self,
        inst: InstId,
        lower: impl FnOnce(&mut Self) -> Result<Option<Lowered>>,
    ) -> Result<()> {
        self.emitter.out.origin = self.body.origin(inst);
        let first_new = self.emitter.out.locals;
        let done = lower(self).and_then(|result| {
            self.emitter.values.set(inst.into(), result);
            result.map_or(Ok(()), |result| self.emitter.describe_result(inst, result.id, first_new))
        });
        done.map_err(|error| self.emitter.module.blame_inst(error, self.body, inst))
    }

    /// LLVM has an input for each edge, and SPIR-V one for each reachable predecessor.
    fn gather_inputs(&mut self, phi: InstId) {
        for (value, block) in
            self.body.incoming(phi).filter(|&(_, block)| self.labels[block].is_some())
        {
            let sibling = self.last_input_from[block];
            if sibling.is_none_or(|sibling| self.inputs[sibling as usize].phi != phi) {
                self.last_input_from[block] = Some(self.inputs.len() as u32);
                self.inputs.push(PhiInput { phi, value, block, lowered: None, word: 0, sibling });
            }
        }
    }

    fn phi(&mut self, phi: InstId) -> Result<Lowered> {
        let mut operands = Words::new();
        let first_word = self.emitter.out.code.words.len() + 3;
        while let Some(input) =
            self.inputs.get_mut(self.inputs_written).filter(|input| input.phi == phi)
        {
            input.word = first_word + operands.len();
            operands.extend(
                self.labels[input.block].into_iter().flat_map(|label| words![label, label]),
            );
            self.inputs_written += 1;
        }
        let (ty, pointee) = self.emitter.phi_type(phi)?;
        Ok(Lowered { id: self.emitter.emit(Op::Phi, ty, &operands)?, ty, pointee })
    }

    fn terminator(&mut self, block: BlockId, inst: InstId) -> Result<()> {
        let mut next_input = self.last_input_from[block];
        while let Some(input) = next_input.map(|place| &mut self.inputs[place as usize]) {
            let (ty, _) = self.emitter.phi_type(input.phi)?;
            input.lowered = Some(self.emitter.value_as(input.value, ty)?);
            next_input = input.sibling;
        }
        let (op, operands): (Op, Words) = match (self.body[inst].op, self.body.operands(inst)) {
            (Ir::Ret, &[]) => (Op::Return, Words::new()),
            (Ir::Ret, &[value]) => {
                (Op::ReturnValue, words![self.emitter.value_as(value, self.result)?].into())
            }
            (Ir::Br, &[target]) => (Op::Branch, words![self.label(target)?].into()),
            // From SPIR-V 1.6, a conditional branch needs two targets.
            (Ir::CondBr, &[_, then, otherwise]) if then == otherwise => {
                match self.emitter.structure.merge {
                    Some((Op::SelectionMerge, _)) => {
                        (Op::Switch, words![self.emitter.cx.word(0)?, self.label(then)?].into())
                    }
                    _ => (Op::Branch, words![self.label(then)?].into()),
                }
            }
            (Ir::CondBr, &[condition, then, otherwise]) => (
                Op::BranchConditional,
                words![self.emitter.id(condition)?, self.label(then)?, self.label(otherwise)?]
                    .into(),
            ),
            (Ir::Switch, &[selector, default, ref cases @ ..]) => {
                (Op::Switch, self.switch(selector, default, cases)?)
            }
            (Ir::Unreachable, _) => {
                self.emitter.structure.ending.take().unwrap_or((Op::Unreachable, Words::new()))
            }
            (op, _) => return Err(super::instructions::refusal(op)),
        };
        if let Some(merge) =
            self.merges[block].as_ref().filter(|_| matches!(op, Op::Branch | Op::BranchConditional))
        {
            if let Some(exit) = merge.exit {
                let head = words![self.label(exit.into())?, self.label(merge.latch.into())?];
                self.emitter.out.push(Op::LoopMerge, &[&head, &merge.control[..]].concat());
            } else {
                self.emitter.out.push(Op::LoopControlINTEL, &merge.control);
            }
        }
        self.emitter.write_merge(op)?;
        self.emitter.out.push(op, &operands);
        Ok(())
    }

    fn switch(&mut self, selector: Value, default: Value, cases: &[Value]) -> Result<Words> {
        if cases.len() / 2 > limits::SWITCH_CASES {
            return Err(limits::exceeded("a switch", limits::SWITCH_CASES, "cases")
                .with_help("move some of its cases into a function of their own"));
        }
        let mut id = self.emitter.id(selector)?;
        if self.emitter.type_of(selector) == TypeId::I1 {
            id = self.emitter.bool_to_number(id, TypeId::I32, false)?.id;
        }
        let mut operands = Words::from(words![id, self.label(default)?]);
        for &[number, target] in cases.as_chunks().0 {
            operands.extend(self.emitter.cx.literal_number(number));
            operands.push(Word::Id(self.label(target)?));
        }
        Ok(operands)
    }
}

/// The reachable blocks in the order of the input, if there each follows its dominators.
fn dominators_first(body: &Body) -> Vec<BlockId> {
    if body.block_count() == 1 {
        return body.blocks().collect();
    }
    // If each block follows a predecessor, a path of earlier blocks leads to it, and its
    // dominators are all on that path.
    let (mut reached, mut passed) = (IdSet::from_iter(body.entry()), IdSet::new());
    let mut order = Vec::with_capacity(body.block_count());
    for block in body.blocks() {
        if !reached.contains(block) {
            passed.insert(block);
            continue;
        }
        if body.successors(block).any(|next| passed.contains(next)) {
            return Cfg::new(body).reverse_postorder().to_vec();
        }
        reached.extend(body.successors(block));
        order.push(block);
    }
    order
}
