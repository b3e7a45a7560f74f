//! The variables that pointers and handles lead into.

use std::rc::Rc;

use hashbrown::HashMap;
use spv_ir::{
    Builder, Error, Flags, Global, GlobalId, GlobalKind, InstId, Linkage, Module, NodeId, Op,
    Result, Type, TypeId, Value, Variable,
};

use super::shapes::{Packing, Parts, Shape, Shapes, array_node, note, store_size};
use crate::legalize::expand::Values;
use crate::legalize::shader::bindings::content_of;
use crate::legalize::shader::{decorated, target_name};
use crate::mapping::memory::space;
use crate::mapping::metadata;
use crate::spirv::spec::{Capability, Decoration, StorageClass};

/// A position in [`Roots::all`].
pub type RootId = u32;

#[derive(Clone)]
pub struct Root {
    pub variable: Value,
    /// What the variable holds.
    pub ty: TypeId,
    /// The members to take, after any index into an array of resources, to reach `shape`.
    pub path: Values,
    pub shape: Rc<Shape>,
    pub resource: Option<Resource>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Resource {
    pub handle: TypeId,
    pub set: u32,
    pub binding: u32,
    /// One for a single resource; zero or all ones for an array of any length.
    pub count: u32,
}

pub struct Roots {
    pub all: Vec<Rc<Root>>,
    pub shapes: Shapes,
    pub capabilities: Vec<Capability>,
    variables: HashMap<Value, RootId>,
    resources: HashMap<Resource, RootId>,
    fields: HashMap<(RootId, u64), RootId>,
}

impl Root {
    pub fn is_read_only(&self, module: &Module) -> bool {
        match self.resource.map(|resource| resource.numbers(module)) {
            Some(&[class, is_writable]) => {
                class == StorageClass::Uniform as u32 || is_writable == 0
            }
            Some(&[_, _, _, _, sampled, ..]) => sampled == 1,
            _ => matches!(
                module.address_space(module.constant_type(self.variable)),
                Some(space::INPUT | space::PUSH_CONSTANT)
            ),
        }
    }
}

impl Resource {
    pub fn is_buffer(&self, module: &Module) -> bool {
        target_name(module, self.handle) == Some(b"VulkanBuffer")
    }

    /// The numbers among the parameters of the handle's type.
    pub fn numbers<'m>(&self, module: &'m Module) -> &'m [u32] {
        if let Type::Target(target) = module.ty(self.handle) { &target.ints } else { &[] }
    }

    /// Whether it is a buffer that is addressed by the byte, which is declared as words.
    pub fn has_bytes(&self, module: &Module) -> bool {
        content_of(module, self.handle) == Some(module.array_type(TypeId::I8, 0))
    }

    fn non_uniform_indexing(&self, module: &Module) -> Capability {
        match *self.numbers(module) {
            [class, _] if class == StorageClass::Uniform as u32 => {
                Capability::UniformBufferArrayNonUniformIndexing
            }
            [_, _] => Capability::StorageBufferArrayNonUniformIndexing,
            [5, _, _, _, 2, ..] => Capability::StorageTexelBufferArrayNonUniformIndexing,
            [5, ..] => Capability::UniformTexelBufferArrayNonUniformIndexing,
            [_, _, _, _, 2, ..] => Capability::StorageImageArrayNonUniformIndexing,
            _ => Capability::SampledImageArrayNonUniformIndexing,
        }
    }
}

/// A shape as a block, with the path to the shape in that.
fn block(
    module: &Module,
    shape: &Rc<Shape>,
    packing: Packing,
    is_read_only: bool,
) -> Result<(TypeId, NodeId, Values)> {
    let is_struct = matches!(shape.parts, Parts::Fields(_));
    let block = if is_struct { shape.clone() } else { shape.wrapped(module) };
    let mut notes = vec![note(module, "Decorate", &[Decoration::Block as u32])];
    for member in 0..module.member_count(block.ty).filter(|_| is_read_only).unwrap_or(0) {
        notes.push(note(
            module,
            "MemberDecorate",
            &[member as u32, Decoration::NonWritable as u32],
        ));
    }
    let path = (!is_struct).then(|| module.const_i32(0)).into_iter().collect();
    Ok((block.ty, block.laid_out(module, packing, notes)?.0, path))
}

impl Roots {
    pub fn new(keeps_types: bool) -> Self {
        Self {
            all: Vec::new(),
            shapes: Shapes::new(keeps_types),
            capabilities: Vec::new(),
            variables: HashMap::new(),
            resources: HashMap::new(),
            fields: HashMap::new(),
        }
    }

    pub fn get(&self, id: RootId) -> Rc<Root> {
        self.all[id as usize].clone()
    }

    fn add(&mut self, root: Root) -> RootId {
        self.all.push(Rc::new(root));
        self.all.len() as RootId - 1
    }

    pub fn need(&mut self, capability: Capability) {
        if !self.capabilities.contains(&capability) {
            self.capabilities.push(capability);
        }
    }

    /// Gives a front end's variable the type and the storage class that Vulkan wants for it.
    pub fn adopt(&mut self, module: &mut Module, id: GlobalId) -> Result<()> {
        let mut global = module.global(id).clone();
        let is_described = module.attachment(global.metadata, metadata::TYPE).is_some();
        let Some(initializer) = global.as_variable().map(|variable| variable.initializer) else {
            return Ok(());
        };
        if is_described || initializer.is_none() && global.address_space == space::CONSTANT {
            return Ok(());
        }
        let shape = self.shapes.of(module, global.value_type)?;
        let mut initializer = initializer.map(|value| shape.constant(module, value)).transpose()?;
        let mut path = Values::new();
        global.value_type = shape.ty;
        match (global.address_space, initializer) {
            (space::PUSH_CONSTANT, _) => {
                let node;
                (global.value_type, node, path) =
                    block(module, &shape, Packing::DataLayout, false)?;
                global.metadata = module.with_attachment(global.metadata, metadata::TYPE, node);
                (global.linkage, initializer) = (Linkage::External, None);
            }
            (space::INPUT | space::OUTPUT, _) => global.thread_local = None,
            // clang writes a zero where HLSL leaves group-shared memory undefined.
            (space::LOCAL, given)
                if given.is_none_or(|it| module.is_zero(it) || module.is_undef_or_poison(it)) =>
            {
                (global.linkage, global.visibility) = (Linkage::Internal, None);
                initializer = Some(module.undef(shape.ty));
            }
            (space::FUNCTION | space::CONSTANT | space::PRIVATE, Some(_)) => {
                (global.linkage, global.visibility, global.thread_local) =
                    (Linkage::Internal, None, None);
                global.address_space = space::PRIVATE;
            }
            _ => {
                return Err(Error::unsupported("Vulkan has no memory for this variable").with_help(
                    "make it a resource, or define it in address space 10, or in 3 with no initial value",
                ));
            }
        }
        if let Some(variable) = global.as_variable_mut() {
            variable.initializer = initializer;
        }
        let root = self.add(Root {
            variable: id.into(),
            ty: global.value_type,
            path,
            shape,
            resource: None,
        });
        self.variables.insert(id.into(), root);
        module.replace_global(id, global);
        Ok(())
    }

    pub fn global(&mut self, module: &Module, id: GlobalId) -> Result<RootId> {
        if let Some(&known) = self.variables.get(&Value::from(id)) {
            return Ok(known);
        }
        // Another description of its type rests on this one.
        let shape = Shapes::new(true).of(module, module.global(id).value_type)?;
        let root = self.add(Root {
            variable: id.into(),
            ty: shape.ty,
            path: Values::new(),
            shape,
            resource: None,
        });
        self.variables.insert(id.into(), root);
        Ok(root)
    }

    pub fn local(&mut self, b: &mut Builder, inst: InstId, mut ty: TypeId) -> Result<RootId> {
        let count = b.module.as_bits(b.body.operands(inst)[0]).ok_or_else(|| {
            Error::unsupported("a shader's variable cannot have a size that varies")
                .with_help("give it a fixed size")
        })?;
        if count != 1 {
            ty = b.module.array_type(ty, count.max(1));
        }
        let shape = self.shapes.of(b.module, ty)?;
        if let Op::Alloca { align, .. } = b.body[inst].op {
            b.body.rewrite(
                inst,
                Op::Alloca { ty: shape.ty, align },
                b.body[inst].ty,
                &[b.module.const_i32(1)],
            );
        }
        Ok(self.add(Root {
            variable: inst.into(),
            ty: shape.ty,
            path: Values::new(),
            shape,
            resource: None,
        }))
    }

    /// A member of a buffer's struct, which no pointer to it can leave.
    pub fn field(&mut self, module: &Module, parent: RootId, source: u64) -> Option<RootId> {
        if let Some(&known) = self.fields.get(&(parent, source)) {
            return Some(known);
        }
        let whole = self.get(parent);
        let Parts::Fields(fields) = &whole.shape.parts else { return None };
        let (index, field) = (0..).zip(fields).find(|(_, field)| field.source == source)?;
        let path = whole.path.iter().copied().chain([module.const_i32(index)]).collect();
        let root = self.add(Root { path, shape: field.shape.clone(), ..Root::clone(&whole) });
        self.fields.insert((parent, source), root);
        Some(root)
    }

    pub fn resource(&mut self, module: &Module, resource: Resource, name: &[u8]) -> Result<RootId> {
        if let Some(&known) = self.resources.get(&resource) {
            return Ok(known);
        }
        let content = content_of(module, resource.handle);
        let mut ty;
        let (mut node, mut path, mut address_space) = (None, Values::new(), space::CONSTANT);
        let shape = match (content, resource.numbers(module)) {
            (Some(content), &[class, is_writable]) if resource.is_buffer(module) => {
                let content = if resource.has_bytes(module) {
                    module.array_type(TypeId::I32, 0)
                } else {
                    content
                };
                let (shape, is_uniform) =
                    (self.shapes.of(module, content)?, class == StorageClass::Uniform as u32);
                let packing =
                    if is_uniform { Packing::ConstantBuffer } else { Packing::DataLayout };
                let declared = block(module, &shape, packing, !is_uniform && is_writable == 0)?;
                (ty, node, path) = (declared.0, Some(declared.1), declared.2);
                address_space = if is_uniform { space::UNIFORM } else { space::STORAGE_BUFFER };
                shape
            }
            _ => {
                ty = super::texels::declared_image(module, resource.handle)?;
                let texel = module.vector_type(content.unwrap_or(TypeId::I32), 4);
                self.shapes.array(module, texel, 0, store_size(module, texel))?
            }
        };
        if resource.count != 1 {
            let len = if resource.count == u32::MAX { 0 } else { resource.count };
            ty = module.array_type(ty, len.into());
            node = node.map(|element| array_node(module, element, len, Vec::new()));
        }
        let mut name = if name.is_empty() { b"resource".to_vec() } else { name.to_vec() };
        while module.find_global(&name).is_some() {
            name.extend(format!(".{}", self.all.len()).bytes());
        }
        let name = module.symbol(name);
        let variable = module.global_or_insert_with(name, || {
            let mut global =
                Global::new(name, ty, GlobalKind::Variable(Variable::new(None, false)));
            let attached =
                decorated(module, global.metadata, Decoration::DescriptorSet, &[resource.set]);
            let attached = decorated(module, attached, Decoration::Binding, &[resource.binding]);
            global.metadata = module.with_attachment(attached, metadata::TYPE, node);
            global.address_space = address_space;
            global
        });
        let root =
            self.add(Root { variable: variable.into(), ty, path, shape, resource: Some(resource) });
        self.resources.insert(resource, root);
        Ok(root)
    }

    /// The access chain to a member. `slot` picks from an array of resources.
    pub fn chain(&mut self, b: &mut Builder, root: &Root, slot: Slot, members: &[Value]) -> Value {
        let array = root.resource.filter(|resource| resource.count != 1);
        let head = [b.module.const_i32(0)].into_iter().chain(array.map(|_| slot.index));
        let indices: Values = head.chain(members.iter().copied()).collect();
        if indices.len() == 1 {
            return root.variable;
        }
        let pointer = b.gep(root.ty, root.variable, &indices, Flags::INBOUNDS);
        if array.is_some_and(|resource| matches!(resource.count, 0 | u32::MAX)) {
            self.need(Capability::RuntimeDescriptorArray);
        }
        self.mark(b, root, slot, pointer)
    }

    /// Tells the driver of a value that comes from a resource which differs between invocations.
    pub fn mark(&mut self, b: &mut Builder, root: &Root, slot: Slot, value: Value) -> Value {
        if let Some(resource) = root.resource.filter(|it| it.count != 1 && slot.may_diverge)
            && let Some(inst) = value.as_inst().filter(|_| !slot.index.is_constant())
        {
            self.need(resource.non_uniform_indexing(b.module));
            b.body.attachments[inst] =
                decorated(b.module, b.body.attachments[inst], Decoration::NonUniform, &[]);
        }
        value
    }
}

/// An index into an array of resources.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Slot {
    pub index: Value,
    pub may_diverge: bool,
}
