//! How a variable's bytes divide into members, and the SPIR-V type that declares them.

use std::rc::Rc;

use hashbrown::HashMap;
use spv_ir::text::type_name;
use spv_ir::{Error, Md, Module, NodeId, Result, Type, TypeId, Value};

use crate::legalize::expand::{is_native_width, members_to_expand};
use crate::legalize::shader::{is_handle, is_padding};
use crate::mapping::metadata::{OF_TYPE, OF_VALUE};
use crate::spirv::spec::Decoration;

/// HLSL packs a constant buffer into rows of this many bytes.
const ROW: u64 = 16;

/// Sizes and offsets are those of the IR's data layout, which its GEPs go by.
pub struct Shape {
    /// The type that the variable is given, which has no padding and no vector that Vulkan lacks.
    pub ty: TypeId,
    pub size: u64,
    pub parts: Parts,
}

pub enum Parts {
    None,
    /// An array or a vector. A runtime array has the length zero.
    Repeated {
        element: Rc<Shape>,
        len: u64,
        stride: u64,
    },
    Fields(Vec<Field>),
}

pub struct Field {
    /// Its position in the struct that the IR had.
    pub source: u64,
    pub offset: u64,
    pub shape: Rc<Shape>,
}

pub struct Shapes {
    /// Whether types stay as they are, as a lifted shader's must.
    pub keeps_types: bool,
    known: HashMap<TypeId, Rc<Shape>>,
}

pub fn store_size(module: &Module, ty: TypeId) -> u64 {
    module.layout_of(ty).map_or(0, |layout| layout.store_size)
}

/// A handle in memory is the number of its resource, and its index in an array of them.
pub fn stored_handle(module: &Module) -> TypeId {
    module.vector_type(TypeId::I32, 2)
}

/// Vulkan's offsets and strides have 32 bits.
fn check_size(size: u64) -> Result<()> {
    u32::try_from(size).map(drop).map_err(|_| {
        Error::limit("a type in a shader's memory is past the limit of 4 GiB")
            .with_help("use a buffer that ends in a runtime array")
    })
}

impl Shapes {
    pub fn new(keeps_types: bool) -> Self {
        Self { keeps_types, known: HashMap::new() }
    }

    pub fn of(&mut self, module: &Module, ty: TypeId) -> Result<Rc<Shape>> {
        if let Some(known) = self.known.get(&ty) {
            return Ok(known.clone());
        }
        let shape = self.work_out(module, ty)?;
        self.known.insert(ty, shape.clone());
        Ok(shape)
    }

    fn work_out(&mut self, module: &Module, ty: TypeId) -> Result<Rc<Shape>> {
        let size = store_size(module, ty);
        check_size(size)?;
        let stride_of = |element| module.layout_of(element).map_or(0, |layout| layout.size);
        let (ty, parts) = match *module.ty(ty) {
            Type::Vector { element: TypeId::I1, len: 2..=4, .. } => (ty, Parts::None),
            Type::Vector { element, len: len @ 2..=4, .. } if !self.is_odd(module, element) => {
                let (stride, element) = (stride_of(element), self.of(module, element)?);
                (ty, Parts::Repeated { element, len: len.into(), stride })
            }
            Type::Vector { element, len, .. }
                if element != TypeId::I1 && !self.is_odd(module, element) =>
            {
                return self.array(module, element, len.into(), stride_of(element));
            }
            Type::Array { element, len } => {
                return self.array(module, element, len, stride_of(element));
            }
            Type::Struct(_) | Type::Named(_) => return self.structure(module, ty),
            _ if self.keeps_types => (ty, Parts::None),
            _ if is_handle(module, ty) => return self.of(module, stored_handle(module)),
            Type::Pointer(_) => return Err(super::unresolved()),
            _ if module.vector_len(ty).is_some() || self.is_odd(module, ty) => {
                return self.array(module, TypeId::I32, size.div_ceil(4), 4);
            }
            _ => (ty, Parts::None),
        };
        Ok(Rc::new(Shape { ty, size, parts }))
    }

    fn is_odd(&self, module: &Module, scalar: TypeId) -> bool {
        !self.keeps_types
            && module.int_width(scalar).is_some_and(|bits| bits > 1 && !is_native_width(bits))
    }

    pub fn array(
        &mut self,
        module: &Module,
        element: TypeId,
        len: u64,
        stride: u64,
    ) -> Result<Rc<Shape>> {
        let element = self.of(module, element)?;
        let size = if len == 0 { u64::from(u32::MAX) } else { len.saturating_mul(stride) };
        check_size(size)?;
        let ty = module.array_type(element.ty, len);
        Ok(Rc::new(Shape { ty, size, parts: Parts::Repeated { element, len, stride } }))
    }

    fn structure(&mut self, module: &Module, ty: TypeId) -> Result<Rc<Shape>> {
        let body = module.struct_body(ty).ok_or_else(|| {
            Error::unsupported(format!("the type `{}` has no members", type_name(module, ty)))
        })?;
        // clang leaves the last element of a constant buffer's array without its padding.
        if let [most, last] = *body.fields
            && let Type::Array { element: padded, len } = *module.ty(most)
            && let Some(&[element, padding]) = module.struct_body(padded).map(|it| &*it.fields)
            && element == last
            && is_padding(module, padding)
        {
            let (element, len) = (self.of(module, last)?, len + 1);
            let (array, stride) = (module.array_type(element.ty, len), store_size(module, padded));
            let parts = Parts::Repeated { element, len, stride };
            return Ok(Rc::new(Shape { ty: array, size: store_size(module, ty), parts }));
        }
        let mut fields = Vec::new();
        for (source, &field) in (0..).zip(&body.fields) {
            let is_last = source as usize + 1 == body.fields.len();
            let is_empty =
                store_size(module, field) == 0 && !(is_last && module.struct_body(field).is_none());
            if self.keeps_types || !is_padding(module, field) && !is_empty {
                let offset = module.member_offset(ty, source).unwrap_or(0);
                fields.push(Field { source, offset, shape: self.of(module, field)? });
            }
        }
        let types: Vec<TypeId> = fields.iter().map(|field| field.shape.ty).collect();
        let end = fields.last().map_or(0, |last| last.offset.saturating_add(last.shape.size));
        let size = store_size(module, ty).max(end);
        let ty = if types == *body.fields { ty } else { module.struct_type(&types, body.packed) };
        Ok(Rc::new(Shape { ty, size, parts: Parts::Fields(fields) }))
    }
}

/// Whose rules give a buffer its offsets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Packing {
    DataLayout,
    /// clang's padding takes three floats for 12 bytes, where the data layout gives them 16.
    ConstantBuffer,
}

impl Shape {
    /// A struct of just this.
    pub fn wrapped(self: &Rc<Self>, module: &Module) -> Rc<Self> {
        let parts = Parts::Fields(vec![Field { source: 0, offset: 0, shape: self.clone() }]);
        Rc::new(Self { ty: module.struct_type(&[self.ty], false), size: self.size, parts })
    }

    /// The size of its largest scalar.
    fn alignment(&self) -> u64 {
        match &self.parts {
            Parts::None => self.size.max(1),
            Parts::Repeated { element, .. } => element.alignment(),
            Parts::Fields(fields) => {
                fields.iter().map(|field| field.shape.alignment()).max().unwrap_or(1)
            }
        }
    }

    pub fn holds_struct(&self) -> bool {
        match &self.parts {
            Parts::None => false,
            Parts::Repeated { element, .. } => element.holds_struct(),
            Parts::Fields(_) => true,
        }
    }

    pub fn holds_array(&self) -> bool {
        match &self.parts {
            Parts::None => false,
            Parts::Repeated { .. } => true,
            Parts::Fields(fields) => fields.iter().any(|field| field.shape.holds_array()),
        }
    }

    /// Whether the data layout puts the members of `ty` where they are.
    pub fn is_as_declared(&self, module: &Module) -> bool {
        match &self.parts {
            Parts::None => true,
            Parts::Repeated { element, stride, .. } => {
                module.layout_of(element.ty).is_some_and(|it| it.size == *stride)
                    && element.is_as_declared(module)
            }
            Parts::Fields(fields) => (0..).zip(fields).all(|(index, field)| {
                module.member_offset(self.ty, index) == Some(field.offset)
                    && field.shape.is_as_declared(module)
            }),
        }
    }

    /// A constant of the IR's type, in this shape's.
    pub fn constant(&self, module: &Module, value: Value) -> Result<Value> {
        let member = |shape: &Self, index| {
            let member = module.const_member(value, index);
            shape.constant(
                module,
                member.ok_or_else(|| {
                    Error::unsupported("a shader's variable cannot have this initialiser")
                })?,
            )
        };
        let members: Result<Vec<Value>> = match &self.parts {
            _ if module.constant_type(value) == self.ty => return Ok(value),
            _ if module.is_undef_or_poison(value) => return Ok(module.undef(self.ty)),
            _ if module.is_zero(value) => return Ok(module.zero(self.ty)),
            Parts::Fields(fields) => fields.iter().map(|it| member(&it.shape, it.source)).collect(),
            Parts::Repeated { element, .. } => (0..members_to_expand(module, self.ty)?)
                .map(|at| member(element, at.into()))
                .collect(),
            Parts::None => return member(self, 0),
        };
        Ok(module.const_aggregate(self.ty, &members?))
    }

    /// The type with its offsets and strides, for `!spirv.Type`, and the bytes that it spans.
    /// `notes` are given to the outermost struct.
    pub fn laid_out(
        &self,
        module: &Module,
        packing: Packing,
        mut notes: Vec<Md>,
    ) -> Result<(NodeId, u64)> {
        match &self.parts {
            Parts::Repeated { element, len, stride } if module.vector_len(self.ty).is_none() => {
                let (node, size) = element.laid_out(module, packing, Vec::new())?;
                // A matrix is an array with no padding, whose elements share rows.
                let has_rows = packing == Packing::ConstantBuffer && *stride >= ROW;
                let stride = match module.vector_len(element.ty) {
                    _ if has_rows => size.next_multiple_of(ROW),
                    // HLSL leaves no gap after a vector of three.
                    Some(3) => size,
                    _ => size.max(*stride).next_multiple_of(element.alignment()),
                };
                notes.push(note(
                    module,
                    "Decorate",
                    &[Decoration::ArrayStride as u32, stride as u32],
                ));
                Ok((
                    array_node(module, node, *len as u32, notes),
                    len.saturating_sub(1).saturating_mul(stride).saturating_add(size),
                ))
            }
            Parts::Fields(fields) => {
                let (mut members, mut end, mut source_end, mut has_drifted) =
                    (Vec::new(), 0u64, 0, false);
                let mut shift = 0;
                for (index, Field { offset, shape, .. }) in (0..).zip(fields) {
                    let (node, size) = shape.laid_out(module, packing, Vec::new())?;
                    let start = match packing {
                        // clang packs structs with no regard for their scalars, which Vulkan forbids.
                        Packing::DataLayout => {
                            end.max(offset + shift).next_multiple_of(shape.alignment())
                        }
                        Packing::ConstantBuffer if has_drifted => shape.packed_after(module, end),
                        Packing::ConstantBuffer => end + offset.saturating_sub(source_end),
                    };
                    shift = start.saturating_sub(*offset);
                    // clang's later padding rests on a size that this member does not have.
                    has_drifted |= size != shape.size;
                    let is_vector = module.vector_len(shape.ty).is_some();
                    let taken = module
                        .layout_of(shape.ty)
                        .filter(|_| is_vector)
                        .map_or(shape.size, |it| it.size);
                    (end, source_end) = (start.saturating_add(size), offset.saturating_add(taken));
                    notes.push(note(
                        module,
                        "MemberDecorate",
                        &[index, Decoration::Offset as u32, start as u32],
                    ));
                    members.push(node);
                }
                if packing == Packing::DataLayout {
                    end = end.next_multiple_of(self.alignment());
                }
                Ok((type_node(module, "TypeStruct", notes, &members), end))
            }
            _ if module.scalar_type(self.ty) == TypeId::I1 => {
                Err(Error::unsupported("a buffer cannot hold `i1`")
                    .with_help("store booleans as `i32`"))
            }
            _ => Ok((leaf(module, OF_TYPE, module.poison(self.ty)), self.size)),
        }
    }

    /// Where HLSL puts this in a constant buffer whose earlier members end at `end`.
    fn packed_after(&self, module: &Module, end: u64) -> u64 {
        let start = end.next_multiple_of(store_size(module, module.scalar_type(self.ty)).max(1));
        let starts_row = module.is_aggregate(self.ty) || start % ROW + self.size > ROW;
        if starts_row { end.next_multiple_of(ROW) } else { start }
    }
}

fn leaf(module: &Module, name: &str, value: Value) -> NodeId {
    module.add_tuple([module.md_string(name), Md::Value(value)])
}

pub fn note(module: &Module, name: &str, words: &[u32]) -> Md {
    let words = words.iter().map(|&word| module.md_i32(word));
    Md::Node(module.add_tuple([module.md_string(name)].into_iter().chain(words)))
}

fn type_node(module: &Module, name: &str, notes: Vec<Md>, operands: &[NodeId]) -> NodeId {
    let head = [module.md_string(name), Md::Node(module.add_tuple(notes))];
    module.add_tuple(head.into_iter().chain(operands.iter().copied().map(Md::Node)))
}

pub fn array_node(module: &Module, element: NodeId, len: u32, notes: Vec<Md>) -> NodeId {
    match len {
        0 => type_node(module, "TypeRuntimeArray", notes, &[element]),
        _ => type_node(
            module,
            "TypeArray",
            notes,
            &[element, leaf(module, OF_VALUE, module.const_i32(len))],
        ),
    }
}
