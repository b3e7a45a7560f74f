//! The state of lowering one function, and how instructions get their operands.
//!
//! Invariant: each use of a pointer asks for the type that it needs, and gets a cast if the
//! pointer has another. Inference makes casts rare, but correctness never rests on it.

use spv_ir::{
    Body, ConstantKind, Error, GlobalId, LocalTable, Module, Origin, Result, TypeId, Value,
    ValueKind,
};

use super::Lowering;
use super::fragment::{Fragment, Ref, Word, words};
use crate::mapping::memory::space;
use crate::spirv::spec::{Capability, Op};
use crate::spirv::{Need, Version};

/// What a value of the IR became.
#[derive(Clone, Copy, Debug)]
pub struct Lowered {
    pub id: Ref,
    pub ty: Ref,
    /// For a pointer, what `ty` points to.
    pub pointee: TypeId,
}

pub struct Emitter<'a> {
    pub cx: &'a Lowering<'a>,
    pub module: &'a Module,
    pub body: &'a Body,
    /// `None` at module level, where each operation is a constant.
    pub function: Option<GlobalId>,
    pub out: Fragment,
    pub values: LocalTable<Option<Lowered>>,
    /// Whether it rounds a sum or a product that a driver must not fuse with another.
    pub forbids_fusing: bool,
    pub needs_validation: bool,
    pub structure: super::shader::Structure,
}

impl<'a> Emitter<'a> {
    pub fn at_module_level(cx: &'a Lowering<'a>, body: &'a Body) -> Self {
        let (out, values) = (Fragment::new(Origin::UNKNOWN), LocalTable::default());
        Self {
            cx,
            module: cx.module,
            body,
            function: None,
            out,
            values,
            forbids_fusing: false,
            needs_validation: false,
            structure: Default::default(),
        }
    }

    #[inline]
    pub fn type_of(&self, value: Value) -> TypeId {
        self.module.type_of(self.body, value)
    }

    /// The type of a result. Computing with `half` takes more than pointing to it.
    #[inline(always)]
    pub fn ty(&mut self, ty: TypeId) -> Result<Ref> {
        if self.module.scalar_type(ty) == TypeId::HALF && !self.cx.target.is_shader {
            self.out.need(Capability::Float16);
        }
        self.cx.ty(ty)
    }

    /// The type of a result that, if it is a pointer, points to `pointee`.
    #[inline(always)]
    pub fn ty_to(&mut self, ty: TypeId, pointee: TypeId) -> Result<Ref> {
        match *self.module.ty(ty) {
            spv_ir::Type::Pointer(space) if space != space::PHYSICAL => {
                self.cx.pointer(pointee, space)
            }
            _ => self.ty(ty),
        }
    }

    /// What inference chose for a pointer whose definition leaves its pointee open.
    pub fn inferred(&self, value: Value) -> TypeId {
        let pointee =
            self.function.map_or(TypeId::I8, |function| self.cx.pointees.of(function, value));
        if self.cx.target.is_shader {
            crate::mapping::friendly::value_type(self.module, pointee)
        } else {
            pointee
        }
    }

    /// A phi's type, and what that points to.
    pub fn phi_type(&mut self, phi: spv_ir::InstId) -> Result<(Ref, TypeId)> {
        let pointee = self.inferred(phi.into());
        let attached = self.cx.attached_type(self.body.attachments[phi])?;
        Ok((attached.map_or_else(|| self.ty_to(self.body[phi].ty, pointee), Ok)?, pointee))
    }

    #[inline(always)]
    pub fn emit(&mut self, op: Op, ty: Ref, operands: &[Word]) -> Result<Ref> {
        if self.function.is_some() {
            return Ok(self.out.result(op, Some(ty), operands));
        }
        self.cx.spec_op(op, ty, operands)
    }

    /// Writes an instruction whose result has this IR type, and points to `i8` if it is a pointer.
    #[inline]
    pub fn compute(&mut self, op: Op, ty: TypeId, operands: &[Word]) -> Result<Lowered> {
        let ty = self.ty(ty)?;
        Ok(Lowered { id: self.emit(op, ty, operands)?, ty, pointee: TypeId::I8 })
    }

    #[inline(always)]
    pub fn compute_to(
        &mut self,
        op: Op,
        ty: TypeId,
        pointee: TypeId,
        operands: &[Word],
    ) -> Result<Lowered> {
        let ty = self.ty_to(ty, pointee)?;
        Ok(Lowered { id: self.emit(op, ty, operands)?, ty, pointee })
    }

    /// A value with whatever type it has.
    #[inline(always)]
    pub fn value(&mut self, value: Value) -> Result<Lowered> {
        let result = value.as_inst().and_then(|inst| self.values.get(inst.into()));
        result.map_or_else(|| self.other_value(value), Ok)
    }

    #[inline(never)]
    fn other_value(&mut self, value: Value) -> Result<Lowered> {
        match (self.values.get(value), value.kind()) {
            (Some(lowered), _) => Ok(lowered),
            (_, ValueKind::Const(id)) => {
                let constant = self.module.constant(id);
                if let ConstantKind::Expr(expr) = &constant.kind {
                    return self.pure(expr.op, expr.flags, constant.ty, &expr.operands, TypeId::I8);
                }
                if self.is_null_address(value) {
                    // Vulkan has no such constant.
                    if self.cx.target.allowance.min_version < Version::V1_5 {
                        self.out.need(Need::Extension(
                            "SPV_KHR_physical_storage_buffer",
                            "a null address",
                        ));
                    }
                    let halves = self.module.zero(self.module.vector_type(TypeId::I32, 2));
                    return self.compute(
                        Op::Bitcast,
                        constant.ty,
                        &words![self.cx.constant(halves)?],
                    );
                }
                Ok(Lowered {
                    id: self.cx.constant(value)?,
                    ty: self.ty(constant.ty)?,
                    pointee: TypeId::I8,
                })
            }
            (_, ValueKind::Global(id)) => self.cx.address_of(id),
            _ => Err(Error::malformed("a value is used where its definition does not reach")),
        }
    }

    fn is_null_address(&self, value: Value) -> bool {
        self.cx.target.is_shader
            && self.function.is_some()
            && *self.module.ty(self.type_of(value)) == spv_ir::Type::Pointer(space::PHYSICAL)
            && self.module.is_zero(value)
    }

    #[inline]
    pub fn id(&mut self, value: Value) -> Result<Ref> {
        if self.cx.target.is_shader && !self.module.is_pointer(self.type_of(value)) {
            return self.member(value);
        }
        Ok(self.value(value)?.id)
    }

    /// A value with this type, which may differ from its own only in what it points to.
    #[inline(always)]
    pub fn value_as(&mut self, value: Value, ty: Ref) -> Result<Ref> {
        let lowered = self.value(value)?;
        if lowered.ty == ty { Ok(lowered.id) } else { self.mistyped(value, lowered, ty) }
    }

    #[inline(never)]
    fn mistyped(&mut self, value: Value, lowered: Lowered, ty: Ref) -> Result<Ref> {
        match self.module.constant_kind(value) {
            Some(ConstantKind::Zero) if !self.is_null_address(value) => {
                Ok(self.cx.blank(Op::ConstantNull, ty))
            }
            Some(ConstantKind::Undef | ConstantKind::Poison) => Ok(self.cx.blank(Op::Undef, ty)),
            _ if self.cx.target.is_shader => self.convert(lowered.id, lowered.ty, ty),
            _ => self.emit(Op::Bitcast, ty, &words![lowered.id]),
        }
    }

    /// A value that, if it is a pointer, points to `pointee`.
    #[inline(always)]
    pub fn value_to(&mut self, value: Value, pointee: TypeId) -> Result<Ref> {
        let ty = self.ty_to(self.type_of(value), pointee)?;
        self.value_as(value, ty)
    }

    /// A value as aggregates hold it: a pointer points to `i8`.
    pub fn member(&mut self, value: Value) -> Result<Ref> {
        self.value_to(value, TypeId::I8)
    }

    /// The type that memory holding this value has.
    #[inline]
    pub fn stored_type(&self, ty: TypeId, pointee: TypeId) -> TypeId {
        match *self.module.ty(ty) {
            spv_ir::Type::Pointer(space) if pointee != TypeId::I8 => {
                self.module.typed_pointer_type(pointee, space)
            }
            _ => ty,
        }
    }
}
