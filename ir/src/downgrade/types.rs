//! Types that a version lacks: byte types become integers, and OpenCL's handles pointers.

use hashbrown::HashMap;

use super::too_new;
use crate::model::handle_address_space;
use crate::upgrade::attributes::AttributeMap;
use crate::upgrade::calls::{Retired, set_site};
use crate::{
    Attribute, Body, CallSite, CastOp, ConstId, Constant, ConstantExpr, ConstantKind, FunctionType,
    GlobalId, InstId, LlvmVersion, Module, Op, Result, StructBody, Type, TypeId, Value, text,
};

pub(super) fn downgrade(module: &mut Module, version: LlvmVersion) -> Result<()> {
    let mut map = TypeMap::default();
    for (id, ty) in module.all_types().collect::<Vec<_>>() {
        let older = match ty {
            Type::Byte(bits) if version.major() < 23 => module.int_type(*bits),
            Type::Target(target) if version.major() < 16 => {
                let space = handle_address_space(module.bytes(target.name));
                let refusal =
                    || too_new(format!("the type `{}`", text::type_name(module, id)), 16, version);
                module.pointer_type(space.ok_or_else(refusal)?)
            }
            _ => continue,
        };
        map.0.insert(id, older);
    }
    if map.0.is_empty() {
        return Ok(());
    }
    for id in (0..module.type_count()).map(TypeId::new) {
        map.learn(module, id);
    }
    map.apply(module)
}

/// What each type becomes.
#[derive(Default)]
struct TypeMap(HashMap<TypeId, TypeId>);

impl TypeMap {
    fn get(&self, ty: TypeId) -> TypeId {
        self.0.get(&ty).copied().unwrap_or(ty)
    }

    fn learn(&mut self, module: &Module, ty: TypeId) -> TypeId {
        if self.0.contains_key(&ty) || matches!(module.ty(ty), Type::TypedPointer { .. }) {
            return self.get(ty);
        }
        let parts: Vec<_> =
            module.contained_types(ty).map(|part| self.learn(module, part)).collect();
        let packed = module.struct_body(ty).is_some_and(|body| body.packed);
        let new = match *module.ty(ty) {
            _ if module.contained_types(ty).eq(parts.iter().copied()) => ty,
            Type::Vector { .. } => module.with_scalar(ty, parts[0]),
            Type::Array { len, .. } => module.array_type(parts[0], len),
            Type::Struct(_) => module.struct_type(&parts, packed),
            Type::Function(FunctionType { variadic, .. }) => {
                module.function_type(parts[0], &parts[1..], variadic)
            }
            Type::Named(id) => {
                let twin = module.add_named_struct(module.struct_name(id));
                module.define_struct(twin, StructBody { fields: parts.into(), packed });
                twin
            }
            _ => ty,
        };
        self.0.insert(ty, new);
        new
    }

    fn apply(&self, module: &mut Module) -> Result<()> {
        let mut constants = Vec::with_capacity(module.constant_count());
        for id in (0..module.constant_count()).map(ConstId::new) {
            constants.push(self.constant(module, id, &constants));
        }
        module.replace_constants(|old| constants.get(old.as_const()?.index()).copied())?;
        module.edit_bodies(
            |_| true,
            |module, _, body| {
                self.retype_body(module, body);
                Ok(())
            },
        )?;
        for id in (0..module.global_count()).map(GlobalId::new) {
            let global = module.global_mut(id);
            global.value_type = self.get(global.value_type);
        }
        let mut attributes = AttributeMap::default();
        for (id, set) in module.all_attr_sets().collect::<Vec<_>>() {
            let retyped = set.iter().map(|attribute| match *attribute {
                Attribute::Type(kind, ty) => Attribute::Type(kind, self.get(ty)),
                _ => attribute.clone(),
            });
            attributes.on_values[id] = Some(module.intern_attr_set(retyped));
        }
        attributes.apply_to_functions(module);
        Retired::default().apply(module, &attributes)
    }

    /// `earlier` has what each constant before this one becomes.
    fn constant(&self, module: &Module, id: ConstId, earlier: &[Value]) -> Value {
        let Constant { ty, kind } = module.constant(id);
        let mapped = |part: Value| {
            part.as_const().and_then(|id| earlier.get(id.index()).copied()).unwrap_or(part)
        };
        let (ty, parts): (_, Box<[Value]>) = (self.get(*ty), kind.operands().map(mapped).collect());
        match kind {
            ConstantKind::Aggregate(_) => module.const_aggregate(ty, &parts),
            ConstantKind::Splat(_) => module.splat(ty, parts[0]),
            ConstantKind::Expr(expr) => {
                let op = self.op(
                    module,
                    expr.op,
                    parts.first().map(|&first| module.constant_type(first)),
                    ty,
                );
                module.intern_constant(
                    ty,
                    ConstantKind::Expr(Box::new(ConstantExpr { op, operands: parts, ..**expr })),
                )
            }
            _ => module.intern_constant(ty, kind.clone()),
        }
    }

    fn retype_body(&self, module: &Module, body: &mut Body) {
        let params: Vec<_> = body.params().iter().map(|&ty| self.get(ty)).collect();
        body.set_params(&params);
        for inst in body.insts().collect::<Vec<InstId>>() {
            let first =
                body.operands(inst).first().map(|&first| self.get(module.type_of(body, first)));
            let ty = self.get(body[inst].ty);
            body.set_type(inst, ty);
            body.set_op(inst, self.op(module, body[inst].op, first, ty));
            if let Some(site) = body[inst].op.call_site().map(|site| module.call_site(site)) {
                let site = CallSite { signature: self.get(site.signature), ..site.clone() };
                set_site(body, inst, module.intern_call_site(site));
            }
        }
    }

    /// `first` and `result` are the new types of the first operand and of the result.
    fn op(&self, module: &Module, op: Op, first: Option<TypeId>, result: TypeId) -> Op {
        match op {
            Op::Alloca { ty, align } => Op::Alloca { ty: self.get(ty), align },
            Op::Gep { source } => Op::Gep { source: self.get(source) },
            Op::Cast(CastOp::BitCast) => Op::Cast(
                match (first.and_then(|ty| module.address_space(ty)), module.address_space(result))
                {
                    (Some(_), None) => CastOp::PtrToInt,
                    (None, Some(_)) => CastOp::IntToPtr,
                    (from, to) if from != to => CastOp::AddrSpaceCast,
                    _ => CastOp::BitCast,
                },
            ),
            _ => op,
        }
    }
}
