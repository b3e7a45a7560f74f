//! Replaces some types wherever they stand inside others.

use spv_ir::entity::{IdSet, SideTable};
use spv_ir::{
    AttrListId, Attribute, Body, CallSite, ConstId, ConstantExpr, ConstantKind, InstId, Module, Op,
    Result, StructBody, Type, TypeId, Value, limits,
};

/// What each type that the module had becomes. Members keep their indices.
#[derive(Default)]
pub struct TypeMap {
    changed: SideTable<TypeId, Option<TypeId>>,
    seen: IdSet<TypeId>,
}

impl TypeMap {
    pub fn new(module: &Module, replace: impl Fn(&Type) -> Option<TypeId>) -> Self {
        let mut map = Self::default();
        (0..module.type_count()).for_each(|ty| _ = map.visit(module, TypeId::new(ty), &replace, 0));
        map
    }

    fn visit(
        &mut self,
        module: &Module,
        ty: TypeId,
        replace: &impl Fn(&Type) -> Option<TypeId>,
        depth: usize,
    ) -> TypeId {
        let is_opaque = matches!(module.ty(ty), Type::TypedPointer { .. } | Type::Target(_));
        if is_opaque || depth > limits::NESTING || !self.seen.insert(ty) {
            return self.get(ty);
        }
        let new = replace(module.ty(ty)).or_else(|| {
            let parts =
                module.contained_types(ty).map(|it| self.visit(module, it, replace, depth + 1));
            let parts: Vec<TypeId> = parts.collect();
            (!parts.iter().copied().eq(module.contained_types(ty)))
                .then(|| rebuilt(module, ty, &parts))
        });
        if new.is_some_and(|new| new != ty) {
            self.changed[ty] = new;
        }
        self.get(ty)
    }

    #[inline]
    pub fn get(&self, ty: TypeId) -> TypeId {
        self.changed[ty].unwrap_or(ty)
    }

    /// The operation with its types replaced. `passed` gives those of `byval` and the like.
    pub fn op(&self, module: &Module, op: Op, passed: impl Fn(TypeId) -> TypeId) -> Op {
        match op {
            Op::Alloca { ty, align } => Op::Alloca { ty: self.get(ty), align },
            Op::Gep { source } => Op::Gep { source: self.get(source) },
            Op::Call(site) => {
                let site = module.call_site(site);
                let attributes = map_attributes(module, site.attributes, passed);
                let signature = self.get(site.signature);
                Op::Call(module.intern_call_site(CallSite {
                    signature,
                    attributes,
                    ..site.clone()
                }))
            }
            _ => op,
        }
    }

    /// Replaces constants everywhere. `rebuild` is shown each expression and aggregate with its new
    /// type and operands, and may say what it becomes.
    pub fn replace_constants(
        &self,
        module: &mut Module,
        rebuild: impl Fn(&Module, Value, TypeId, &mut [Value]) -> Option<Value>,
    ) -> Result<()> {
        let mut new = SideTable::<ConstId, Option<Value>>::new();
        for id in (0..module.constant_count()).map(ConstId::new) {
            let constant = module.constant(id);
            let ty = self.get(constant.ty);
            let part = |part: Value| part.as_const().and_then(|id| new[id]).unwrap_or(part);
            let mut parts: Vec<Value> = constant.kind.operands().map(part).collect();
            let value = match &constant.kind {
                ConstantKind::Zero | ConstantKind::Undef | ConstantKind::Poison => {
                    module.intern_constant(ty, constant.kind.clone())
                }
                ConstantKind::Aggregate(_) | ConstantKind::Splat(_) | ConstantKind::Expr(_) => {
                    rebuild(module, id.into(), ty, &mut parts).unwrap_or_else(|| {
                        match &constant.kind {
                            ConstantKind::Expr(expr) => self.expression(module, ty, expr, &parts),
                            ConstantKind::Splat(_) => module.splat(ty, parts[0]),
                            _ => module.const_aggregate(ty, &parts),
                        }
                    })
                }
                _ => continue,
            };
            new[id] = Some(value);
        }
        module.replace_constants(|value| new[value.as_const()?])
    }

    pub fn expression(
        &self,
        module: &Module,
        ty: TypeId,
        old: &ConstantExpr,
        operands: &[Value],
    ) -> Value {
        module.const_expr(ty, self.op(module, old.op, |ty| ty), old.flags, operands)
    }
}

fn rebuilt(module: &Module, ty: TypeId, parts: &[TypeId]) -> TypeId {
    let packed = module.struct_body(ty).is_some_and(|body| body.packed);
    match *module.ty(ty) {
        Type::Vector { .. } => module.with_scalar(ty, parts[0]),
        Type::Array { len, .. } => module.array_type(parts[0], len),
        Type::Function(ref old) => module.function_type(parts[0], &parts[1..], old.variadic),
        Type::Named(id) => {
            let new = module.add_named_struct(module.struct_name(id));
            module.define_struct(new, StructBody { fields: parts.into(), packed });
            new
        }
        _ => module.struct_type(parts, packed),
    }
}

pub fn map_attributes(
    module: &Module,
    id: AttrListId,
    map: impl Fn(TypeId) -> TypeId,
) -> AttrListId {
    let has_type =
        |set: &_| module.attr_set(*set).iter().any(|it| matches!(it, Attribute::Type(..)));
    if !module.attr_list(id).params.iter().any(has_type) {
        return id;
    }
    let mut list = module.attr_list(id).clone();
    for set in &mut list.params {
        *set = module.intern_attr_set(module.attr_set(*set).iter().map(
            |attribute| match *attribute {
                Attribute::Type(kind, ty) => Attribute::Type(kind, map(ty)),
                _ => attribute.clone(),
            },
        ));
    }
    module.intern_attr_list(list)
}

/// The instructions of a body, for a walk that edits it.
pub fn listed(body: &Body) -> Vec<InstId> {
    body.insts().collect()
}
