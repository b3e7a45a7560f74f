//! Replaces each value of a flawed type by parts of a simpler one.
//!
//! Where it must stay one value, as a parameter, a result or a member, it is its only part or an
//! array of its parts. A [`Splitting`] says what the parts are and how to compute with them.
//!
//! Requires: the regularizer has run, and memory is legal.

use hashbrown::HashMap;
use spv_ir::analysis::Cfg;
use spv_ir::entity::{IdSet, SideTable};
use spv_ir::text::type_name;
use spv_ir::{
    AttrListId, AttrSetId, BlockId, Body, Builder, CallSite, ConstId, ConstantKind, Error, InstId,
    LocalTable, Module, Op, Position, Replacements, Result, Type, TypeId, Value, limits,
};

use super::flaws::{Flaw, Flaws};
use crate::Target;
use crate::legalize::expand::{Values, check_growth, too_much_code};
use crate::mapping::friendly::Friendly;

/// A value, with the type that it had. One that is not split is its own only part.
#[derive(Clone)]
pub struct Operand {
    pub ty: TypeId,
    pub parts: Values,
    pub is_split: bool,
}

pub trait Splitting {
    const FLAW: Flaw;

    /// The type and the number of parts of a type that has the flaw, unless only its members do.
    fn shape(module: &Module, ty: TypeId) -> Option<(TypeId, u32)>;

    fn split_constant(module: &Module, value: Value, shape: (TypeId, u32)) -> Option<Values>;

    /// Brings the parts of a parameter, which others made, into the form that the rest expects.
    fn admit(_: &mut Builder, _: TypeId, _: &mut [Value]) {}

    /// The parts of an instruction's result, or `None` if it cannot be computed from parts.
    fn compute(b: &mut Builder, inst: InstId, operands: &[Operand], splits: bool)
    -> Option<Values>;
}

pub fn split<S: Splitting>(module: &mut Module, target: &Target) -> Result<()> {
    let flaws = Flaws::new(module, target);
    if !flaws.any(S::FLAW) {
        return Ok(());
    }
    let mut wholes = SideTable::new();
    for ty in (0..module.type_count()).map(TypeId::new) {
        whole_type::<S>(module, &flaws, &mut wholes, ty, 0);
    }
    let flawed = module.all_constants().filter(|(_, constant)| wholes[constant.ty].is_some());
    let plan = Plan { constants: flawed.map(|(id, _)| id).collect(), wholes };
    module.edit_bodies(
        |_| true,
        |module, _, body| {
            if plan.applies_to(body) { Splitter::new(module, &plan).run::<S>(body) } else { Ok(()) }
        },
    )?;
    for id in module.globals() {
        let old = module.global(id).value_type;
        if let (Some(new), Some(function)) = (plan.wholes[old], module.global(id).as_function())
            && module.intrinsic_of(id).is_none()
        {
            let attributes = plan.without_stale_attributes(module, old, function.attributes);
            let global = module.global_mut(id);
            global.value_type = new;
            global.as_function_mut().into_iter().for_each(|it| it.attributes = attributes);
        }
    }
    Ok(())
}

/// Notes and returns what a type becomes.
fn whole_type<S: Splitting>(
    module: &Module,
    flaws: &Flaws,
    wholes: &mut SideTable<TypeId, Option<TypeId>>,
    ty: TypeId,
    depth: usize,
) -> TypeId {
    if wholes[ty].is_some() || !flaws.of(module, ty).contains(S::FLAW) || depth > limits::NESTING {
        return wholes[ty].unwrap_or(ty);
    }
    let mut whole = |part| whole_type::<S>(module, flaws, wholes, part, depth + 1);
    let new = match (S::shape(module, ty), module.ty(ty), module.struct_body(ty)) {
        (Some((part, 1)), ..) => part,
        (Some((part, count)), ..) => module.array_type(part, count.into()),
        (_, &Type::Array { element, len }, _) => module.array_type(whole(element), len),
        (_, Type::Function(signature), _) => {
            let parameters: Vec<TypeId> = signature.params.iter().map(|&it| whole(it)).collect();
            module.function_type(whole(signature.result), &parameters, signature.variadic)
        }
        (.., Some(body)) => {
            module.struct_type(&body.fields.iter().map(|&it| whole(it)).collect::<Vec<_>>(), false)
        }
        _ => return ty,
    };
    wholes[ty] = Some(new);
    new
}

/// What all functions share.
struct Plan {
    /// What each flawed type becomes.
    wholes: SideTable<TypeId, Option<TypeId>>,
    /// The constants of those types.
    constants: IdSet<ConstId>,
}

impl Plan {
    #[inline]
    fn is_flawed_constant(&self, value: Value) -> bool {
        value.as_const().is_some_and(|id| self.constants.contains(id))
    }

    fn applies_to(&self, body: &Body) -> bool {
        let results = (0..body.inst_count()).map(|inst| body[InstId::new(inst)].ty);
        body.params().iter().copied().chain(results).any(|ty| self.wholes[ty].is_some())
            || body.operand_pool().iter().any(|&value| self.is_flawed_constant(value))
    }

    /// Ranges, extensions and the like do not fit a parameter's new type.
    fn without_stale_attributes(&self, module: &Module, old: TypeId, id: AttrListId) -> AttrListId {
        let mut list = module.attr_list(id).clone();
        let sets = [&mut list.result].into_iter().chain(&mut list.params);
        for (set, ty) in sets.zip(module.contained_types(old)) {
            if self.wholes[ty].is_some() {
                *set = AttrSetId::EMPTY;
            }
        }
        module.intern_attr_list(list)
    }
}

/// The work on one function.
struct Splitter<'a> {
    module: &'a Module,
    plan: &'a Plan,
    /// Where in `splits` each split value is.
    places: LocalTable<Option<u32>>,
    splits: Vec<Operand>,
    part_count: usize,
    constants: HashMap<Value, Value>,
    replacements: Replacements,
}

impl<'a> Splitter<'a> {
    fn new(module: &'a Module, plan: &'a Plan) -> Self {
        Self {
            module,
            plan,
            places: LocalTable::default(),
            splits: Vec::new(),
            part_count: 0,
            constants: HashMap::new(),
            replacements: Replacements::new(),
        }
    }

    /// Definitions are met before their uses, except by phis and debug records, which come last.
    fn run<S: Splitting>(mut self, body: &mut Body) -> Result<()> {
        let cfg = Cfg::new(body);
        body.retain_blocks(|block| cfg.is_reachable(block));
        let order: Vec<InstId> =
            cfg.reverse_postorder().iter().flat_map(|&block| body.insts_of(block)).collect();
        self.split_parameters::<S>(body);
        let mut later = Vec::new();
        for inst in order {
            match (body[inst].op, self.shape::<S>(body[inst].ty)) {
                (Op::Debug(_), _) => later.push(inst),
                (Op::Phi, Some((part, count))) => {
                    let mut b = Builder::before(self.module, body, inst);
                    let parts = (0..count).map(|_| b.phi(part, &[]).into()).collect();
                    self.record(inst.into(), body[inst].ty, parts);
                    body.remove(inst);
                    later.push(inst);
                }
                _ if self.is_affected(body, inst) => {
                    let done = self.rewrite::<S>(body, inst).and_then(|()| self.check_size(body));
                    done.map_err(|error| self.module.blame_inst(error, body, inst))?;
                }
                _ => {}
            }
        }
        for inst in later {
            match body[inst].op {
                Op::Phi => self.fill_phis::<S>(body, inst)?,
                _ => self.mend_record::<S>(body, inst),
            }
        }
        body.apply(&self.replacements);
        Ok(())
    }

    fn check_size(&self, body: &Body) -> Result<()> {
        // A part takes an eighth of the memory that an instruction does.
        if self.part_count / 8 > limits::EXPANDED_INSTRUCTIONS {
            return Err(too_much_code());
        }
        check_growth(body)
    }

    #[inline]
    fn shape<S: Splitting>(&self, ty: TypeId) -> Option<(TypeId, u32)> {
        self.plan.wholes[ty].and_then(|_| S::shape(self.module, ty))
    }

    fn is_affected(&self, body: &Body, inst: InstId) -> bool {
        let is_flawed = |ty: TypeId| self.plan.wholes[ty].is_some();
        let changes =
            |&it: &Value| self.places.get(it).is_some() || self.plan.is_flawed_constant(it);
        is_flawed(body[inst].ty)
            || body.operands(inst).iter().any(changes)
            || body[inst]
                .op
                .call_site()
                .is_some_and(|it| is_flawed(self.module.call_site(it).signature))
    }

    fn record(&mut self, value: Value, ty: TypeId, parts: Values) {
        self.places.set(value, Some(self.splits.len() as u32));
        self.part_count += parts.len();
        self.splits.push(Operand { ty, parts, is_split: true });
    }

    fn split_parameters<S: Splitting>(&mut self, body: &mut Body) {
        let old = body.params().to_vec();
        body.set_params(
            &old.iter().map(|&ty| self.plan.wholes[ty].unwrap_or(ty)).collect::<Vec<_>>(),
        );
        let Some(first) = body.entry().and_then(|entry| body.first_inst(entry)) else { return };
        let mut b = Builder::new(self.module, body, Position::Before(first));
        for (parameter, ty) in (0..).map(Value::param).zip(old) {
            if let Some((_, count)) = self.shape::<S>(ty) {
                let mut parts = take_apart(&mut b, parameter, count);
                S::admit(&mut b, ty, &mut parts);
                self.record(parameter, ty, parts);
            }
        }
    }

    fn operand<S: Splitting>(&mut self, body: &Body, value: Value) -> Result<Operand> {
        if let Some(place) = self.places.get(value) {
            return Ok(self.splits[place as usize].clone());
        }
        let ty = self.module.type_of(body, value);
        let shape = self.shape::<S>(ty).filter(|_| value.is_constant());
        let parts = match shape {
            Some(shape) => S::split_constant(self.module, value, shape),
            None => self
                .whole_constant::<S>(self.replacements.resolve(value))
                .map(|it| [it].into_iter().collect()),
        };
        let parts = parts.ok_or_else(|| self.refusal("this constant", ty))?;
        Ok(Operand { ty, parts, is_split: shape.is_some() })
    }

    /// Any value but a constant of a flawed type is given back as it is.
    fn whole_constant<S: Splitting>(&mut self, value: Value) -> Option<Value> {
        let (module, ty) = (self.module, self.module.constant_type(value));
        let Some(whole) = self.plan.wholes[ty] else { return Some(value) };
        if let Some(&known) = self.constants.get(&value) {
            return Some(known);
        }
        let new = match (S::shape(module, ty), module.constant_kind(value)?) {
            (Some(shape), _) => match S::split_constant(module, value, shape)?[..] {
                [only] => only,
                ref parts => module.const_aggregate(whole, parts),
            },
            (_, ConstantKind::Aggregate(members)) => {
                let members = members.iter().map(|&member| self.whole_constant::<S>(member));
                module.const_aggregate(whole, &members.collect::<Option<Vec<_>>>()?)
            }
            (_, ConstantKind::Zero | ConstantKind::Undef | ConstantKind::Poison) => {
                module.zero(whole)
            }
            _ => return None,
        };
        self.constants.insert(value, new);
        Some(new)
    }

    fn refusal(&self, what: &str, ty: TypeId) -> Error {
        let name = type_name(self.module, ty);
        Error::unsupported(format!("SPIR-V has no form for {what} on the type `{name}`")).with_help(
            "use integers of 8, 16, 32 or 64 bits, and vectors of 2, 3, 4, 8 or 16 numbers",
        )
    }

    fn rewrite<S: Splitting>(&mut self, body: &mut Body, inst: InstId) -> Result<()> {
        let (module, spv_ir::Inst { op, ty, .. }) = (self.module, body[inst]);
        let operands = body.operands(inst).iter().map(|&value| self.operand::<S>(body, value));
        let operands = operands.collect::<Result<Vec<_>>>()?;
        let shape = self.shape::<S>(ty);
        let flawed = operands.iter().find(|it| it.is_split).map(|it| it.ty).or(shape.and(Some(ty)));
        let callee = module.callee(body, inst);
        let takes_wholes = match op {
            Op::Call(_) => callee.is_none_or(|id| module.intrinsic_of(id).is_none()),
            Op::Ret | Op::Switch | Op::ExtractValue | Op::InsertValue => true,
            _ => flawed.is_none(),
        };
        let flawed = flawed.unwrap_or(ty);
        // A driver supplies these, with the types that it knows them by.
        let is_supplied =
            |id| Friendly::of(module, id).is_some() || module.global_name(id).starts_with(b"llvm.");
        if takes_wholes && callee.is_some_and(is_supplied) {
            return Err(self.refusal("this builtin", flawed));
        }
        if takes_wholes {
            self.pass_wholes(body, inst, &operands, shape);
            return Ok(());
        }
        let parts =
            S::compute(&mut Builder::before(module, body, inst), inst, &operands, shape.is_some())
                .ok_or_else(|| self.refusal(&format!("this `{}`", op.name()), flawed))?;
        if shape.is_some() {
            self.record(inst.into(), ty, parts);
            body.remove(inst);
        } else {
            body.replace(inst, parts[0], &mut self.replacements);
        }
        Ok(())
    }

    /// Keeps an instruction that only hands values on, and gives it the new types.
    fn pass_wholes(
        &mut self,
        body: &mut Body,
        inst: InstId,
        operands: &[Operand],
        shape: Option<(TypeId, u32)>,
    ) {
        let (module, plan, spv_ir::Inst { mut op, ty, .. }) = (self.module, self.plan, body[inst]);
        let whole = |ty| plan.wholes[ty].unwrap_or(ty);
        let mut b = Builder::before(module, body, inst);
        let values: Values = (operands.iter())
            .map(|operand| match operand.parts[..] {
                [only] => only,
                ref parts => b.composite(whole(operand.ty), parts),
            })
            .collect();
        if let Op::Call(site) = &mut op {
            let old = module.call_site(*site);
            let attributes = plan.without_stale_attributes(module, old.signature, old.attributes);
            let signature = whole(old.signature);
            *site = module.intern_call_site(CallSite { signature, attributes, ..old.clone() });
        }
        b.body.rewrite(inst, op, whole(ty), &values);
        if let Some(((_, count), after)) = shape.zip(b.body.after(inst)) {
            b.body.attachments[inst] =
                module.with_attachment(b.body.attachments[inst], "range", None);
            b.position = after;
            let parts = take_apart(&mut b, inst.into(), count);
            self.record(inst.into(), ty, parts);
        }
    }

    fn fill_phis<S: Splitting>(&mut self, body: &mut Body, phi: InstId) -> Result<()> {
        let inputs: Vec<(Operand, BlockId)> = (body.incoming(phi))
            .map(|(value, block)| Ok((self.operand::<S>(body, value)?, block)))
            .collect::<Result<_>>()?;
        let phis = self.operand::<S>(body, phi.into())?.parts;
        for (at, part) in phis.iter().filter_map(|part| part.as_inst()).enumerate() {
            let pairs = inputs.iter().flat_map(|(input, block)| [input.parts[at], (*block).into()]);
            body.set_operands(part, &pairs.collect::<Values>());
        }
        self.part_count += 2 * phis.len() * inputs.len();
        self.check_size(body)
    }

    /// A debug record follows a value into its only part, and loses one that has many or is gone.
    fn mend_record<S: Splitting>(&mut self, body: &mut Body, record: InstId) {
        for position in 0..body.operands(record).len() {
            let value = body.operands(record)[position];
            let is_placed = |it: &Value| it.as_inst().is_none_or(|it| body.block_of(it).is_some());
            let parts = self.operand::<S>(body, value).map(|it| it.parts).unwrap_or_default();
            let kept = parts.first().copied().filter(|it| parts.len() == 1 && is_placed(it));
            body.operands_mut(record)[position] =
                kept.unwrap_or_else(|| self.module.poison(TypeId::I32));
        }
    }
}

fn take_apart(b: &mut Builder, whole: Value, count: u32) -> Values {
    (0..count).map(|at| if count == 1 { whole } else { b.extract_value(whole, &[at]) }).collect()
}
