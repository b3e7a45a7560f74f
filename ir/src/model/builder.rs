//! Makes instructions at a position, working out their result types.
//!
//! The builder checks nothing and folds only what costs nothing; the verifier judges the result.

use smallvec::SmallVec;

use super::{
    Access, Align, AttrListId, BinaryOp, BlockId, Body, CallSite, CallingConv, CastOp, Flags,
    FloatPredicate, GlobalId, InstId, IntPredicate, Module, NodeId, Op, Origin, Position, Type,
    TypeId, Value,
};

pub struct Builder<'a> {
    pub module: &'a Module,
    pub body: &'a mut Body,
    pub position: Position,
    /// Given to each new instruction, so that errors can point into the input.
    pub origin: Origin,
    pub debug_location: Option<NodeId>,
}

macro_rules! binary_shorthands {
    ($($name:ident = $op:ident,)*) => {$(
        pub fn $name(&mut self, left: Value, right: Value) -> Value {
            self.binary(BinaryOp::$op, left, right)
        }
    )*};
}

impl<'a> Builder<'a> {
    pub fn new(module: &'a Module, body: &'a mut Body, position: Position) -> Self {
        Self { module, body, position, origin: Origin::UNKNOWN, debug_location: None }
    }

    /// Builds before an instruction, with its origin and debug location.
    pub fn before(module: &'a Module, body: &'a mut Body, inst: InstId) -> Self {
        let (origin, debug_location) = (body.origin(inst), body.debug_locations[inst]);
        Self { module, body, position: Position::Before(inst), origin, debug_location }
    }

    #[inline]
    pub fn type_of(&self, value: Value) -> TypeId {
        self.module.type_of(self.body, value)
    }

    /// Makes any instruction.
    #[inline]
    pub fn inst(&mut self, op: Op, ty: TypeId, flags: Flags, operands: &[Value]) -> InstId {
        let inst = if let Position::End(block) = self.position {
            self.body.append(block, (op, ty, flags), operands, self.origin)
        } else {
            let inst = self.body.create(op, ty, flags, operands, self.origin);
            self.body.place(inst, self.position);
            inst
        };
        if self.debug_location.is_some() {
            self.body.debug_locations[inst] = self.debug_location;
        }
        inst
    }

    /// Makes any instruction that has no flags, and gives its result.
    #[inline]
    pub fn value(&mut self, op: Op, ty: TypeId, operands: &[Value]) -> Value {
        self.inst(op, ty, Flags::empty(), operands).into()
    }

    /// The integer `number`, in the type that `model` has.
    pub fn int_like(&self, model: Value, number: i64) -> Value {
        self.module.const_int(self.type_of(model), number)
    }

    pub fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.value(Op::Binary(op), self.type_of(left), &[left, right])
    }

    binary_shorthands! {
        add = Add, sub = Sub, mul = Mul, and = And, or = Or, xor = Xor,
        shl = Shl, lshr = LShr, ashr = AShr,
    }

    pub fn not(&mut self, value: Value) -> Value {
        self.xor(value, self.int_like(value, -1))
    }

    pub fn fneg(&mut self, value: Value) -> Value {
        self.value(Op::FNeg, self.type_of(value), &[value])
    }

    pub fn icmp(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        let ty = self.module.with_scalar(self.type_of(left), TypeId::I1);
        self.value(Op::ICmp(predicate), ty, &[left, right])
    }

    pub fn fcmp(&mut self, predicate: FloatPredicate, left: Value, right: Value) -> Value {
        let ty = self.module.with_scalar(self.type_of(left), TypeId::I1);
        self.value(Op::FCmp(predicate), ty, &[left, right])
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.value(Op::Select, self.type_of(then), &[condition, then, otherwise])
    }

    /// A value that already has the type is returned as it is.
    pub fn cast(&mut self, op: CastOp, value: Value, ty: TypeId) -> Value {
        if self.type_of(value) == ty { value } else { self.value(Op::Cast(op), ty, &[value]) }
    }

    pub fn bitcast(&mut self, value: Value, ty: TypeId) -> Value {
        self.cast(CastOp::BitCast, value, ty)
    }

    /// Truncates or extends an integer.
    pub fn resize(&mut self, value: Value, ty: TypeId, signed: bool) -> Value {
        let narrows = self.module.int_width(ty) < self.module.int_width(self.type_of(value));
        let extend = if signed { CastOp::SExt } else { CastOp::ZExt };
        self.cast(if narrows { CastOp::Trunc } else { extend }, value, ty)
    }

    pub fn alloca(&mut self, ty: TypeId, align: impl Into<Option<Align>>) -> Value {
        let pointer = self.module.pointer_type(self.module.data_layout().alloca_space);
        self.value(Op::Alloca { ty, align: align.into() }, pointer, &[self.module.const_i32(1)])
    }

    pub fn load(&mut self, ty: TypeId, pointer: Value, align: impl Into<Option<Align>>) -> Value {
        self.value(Op::Load(Access::aligned(align)), ty, &[pointer])
    }

    pub fn store(
        &mut self,
        value: Value,
        pointer: Value,
        align: impl Into<Option<Align>>,
    ) -> InstId {
        self.inst(
            Op::Store(Access::aligned(align)),
            TypeId::VOID,
            Flags::empty(),
            &[value, pointer],
        )
    }

    pub fn gep(
        &mut self,
        source: TypeId,
        pointer: Value,
        indices: &[Value],
        flags: Flags,
    ) -> Value {
        let operands = joined(&[pointer], indices.iter().copied());
        let ty = self.module.gep_type(operands.iter().map(|&operand| self.type_of(operand)));
        self.inst(Op::Gep { source }, ty, flags, &operands).into()
    }

    /// The pointer that is a constant number of bytes further on.
    pub fn offset(&mut self, pointer: Value, bytes: u64) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let space = self.module.address_space(self.type_of(pointer)).unwrap_or(0);
        let index = self.module.const_bits(self.module.pointer_sized_int(space), bytes);
        self.gep(TypeId::I8, pointer, &[index], Flags::INBOUNDS)
    }

    pub fn extract_element(&mut self, vector: Value, index: Value) -> Value {
        self.value(
            Op::ExtractElement,
            self.module.scalar_type(self.type_of(vector)),
            &[vector, index],
        )
    }

    pub fn insert_element(&mut self, vector: Value, element: Value, index: Value) -> Value {
        self.value(Op::InsertElement, self.type_of(vector), &[vector, element, index])
    }

    /// `None` in the mask is a poison lane.
    pub fn shuffle(
        &mut self,
        first: Value,
        second: Value,
        mask: impl IntoIterator<Item = Option<u32>>,
    ) -> Value {
        let module = self.module;
        let lane = |index: Option<u32>| {
            index.map_or_else(|| module.poison(TypeId::I32), |index| module.const_i32(index))
        };
        let lanes: SmallVec<Value, 16> = mask.into_iter().map(lane).collect();
        let mask_type = module.vector_type(TypeId::I32, lanes.len() as u32);
        let ty = module.with_scalar(mask_type, module.scalar_type(self.type_of(first)));
        self.value(
            Op::ShuffleVector,
            ty,
            &[first, second, module.const_aggregate(mask_type, &lanes)],
        )
    }

    /// A vector with `scalar` in each of its lanes.
    pub fn splat(&mut self, scalar: Value, len: u32) -> Value {
        let ty = self.module.vector_type(self.type_of(scalar), len);
        if scalar.is_constant() {
            return self.module.splat(ty, scalar);
        }
        let poison = self.module.poison(ty);
        let first = self.insert_element(poison, scalar, self.module.const_i32(0));
        self.shuffle(first, poison, (0..len).map(|_| Some(0)))
    }

    pub fn extract_value(&mut self, aggregate: Value, indices: &[u32]) -> Value {
        let member = |ty, &index: &u32| self.module.member_type(ty, index.into());
        let ty = indices.iter().try_fold(self.type_of(aggregate), member).unwrap_or(TypeId::VOID);
        self.value(
            Op::ExtractValue,
            ty,
            &joined(&[aggregate], indices.iter().map(|&index| Value::index(index))),
        )
    }

    pub fn insert_value(&mut self, aggregate: Value, member: Value, indices: &[u32]) -> Value {
        let operands =
            joined(&[aggregate, member], indices.iter().map(|&index| Value::index(index)));
        self.value(Op::InsertValue, self.type_of(aggregate), &operands)
    }

    /// One member of a vector, an array or a struct.
    pub fn member(&mut self, composite: Value, index: u32) -> Value {
        if let Some(constant) = self.module.const_member(composite, index.into()) {
            return constant;
        }
        match self.module.ty(self.type_of(composite)) {
            Type::Vector { .. } => self.extract_element(composite, self.module.const_i32(index)),
            _ => self.extract_value(composite, &[index]),
        }
    }

    /// A vector, an array or a struct of these members.
    pub fn composite(&mut self, ty: TypeId, members: &[Value]) -> Value {
        if members.iter().all(|member| member.is_constant()) {
            return self.module.const_aggregate(ty, members);
        }
        let is_vector = self.module.vector_len(ty).is_some();
        (0..).zip(members).fold(self.module.poison(ty), |whole, (index, &member)| {
            if is_vector {
                self.insert_element(whole, member, self.module.const_i32(index))
            } else {
                self.insert_value(whole, member, &[index])
            }
        })
    }

    pub fn phi(&mut self, ty: TypeId, incoming: &[(Value, BlockId)]) -> InstId {
        let operands =
            joined(&[], incoming.iter().flat_map(|&(value, block)| [value, block.into()]));
        self.inst(Op::Phi, ty, Flags::empty(), &operands)
    }

    /// Calls a function by its own type and convention.
    pub fn call(&mut self, callee: GlobalId, arguments: &[Value]) -> InstId {
        self.call_with(callee, AttrListId::EMPTY, arguments)
    }

    pub fn call_with(
        &mut self,
        callee: GlobalId,
        attributes: AttrListId,
        arguments: &[Value],
    ) -> InstId {
        let global = self.module.global(callee);
        let signature = global.value_type;
        let convention =
            global.as_function().map_or(CallingConv::C, |function| function.convention);
        let site = CallSite { signature, convention, attributes, bundles: Box::default() };
        let result =
            self.module.signature(signature).map_or(TypeId::VOID, |signature| signature.result);
        let operands = joined(&[callee.into()], arguments.iter().copied());
        self.inst(Op::Call(self.module.intern_call_site(site)), result, Flags::empty(), &operands)
    }

    pub fn br(&mut self, target: BlockId) -> InstId {
        self.inst(Op::Br, TypeId::VOID, Flags::empty(), &[target.into()])
    }

    pub fn cond_br(&mut self, condition: Value, then: BlockId, otherwise: BlockId) -> InstId {
        self.inst(
            Op::CondBr,
            TypeId::VOID,
            Flags::empty(),
            &[condition, then.into(), otherwise.into()],
        )
    }

    pub fn ret(&mut self, value: Option<Value>) -> InstId {
        self.inst(Op::Ret, TypeId::VOID, Flags::empty(), value.as_slice())
    }

    pub fn unreachable(&mut self) -> InstId {
        self.inst(Op::Unreachable, TypeId::VOID, Flags::empty(), &[])
    }
}

fn joined(first: &[Value], rest: impl Iterator<Item = Value>) -> SmallVec<Value, 8> {
    first.iter().copied().chain(rest).collect()
}

impl Module {
    /// The result type of a GEP with operands of these types: a vector if any of them is.
    #[inline]
    pub fn gep_type(&self, operand_types: impl IntoIterator<Item = TypeId>) -> TypeId {
        let mut types = operand_types.into_iter();
        let base = types.next().unwrap_or(TypeId::PTR);
        let vector_index = types.find(|&ty| self.vector_len(ty).is_some());
        vector_index.map_or(base, |shape| self.with_scalar(shape, self.scalar_type(base)))
    }

    /// The type that a GEP's result points to. `indices` includes the first, which steps over
    /// whole `source`s.
    #[inline]
    pub fn gep_pointee(&self, source: TypeId, indices: &[Value]) -> Option<TypeId> {
        indices.iter().skip(1).try_fold(source, |ty, &index| match *self.ty(ty) {
            Type::Array { element, .. } | Type::Vector { element, .. } => Some(element),
            _ => self.member_type(ty, self.as_splat_bits(index)?),
        })
    }
}
