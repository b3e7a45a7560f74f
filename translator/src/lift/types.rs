//! Lifts types.

use spv_ir::limits::LIFTED_VECTOR_LANES;
use spv_ir::{Error, FloatKind, Result, StructBody, Symbol, Type, TypeId, limits};

use super::recorded::Exactness;
use super::{Lifter, Meaning, continued_arguments, string_of, unsupported};
use crate::mapping::memory::lift_space;
use crate::spirv::grammar::{self, OperandKind};
use crate::spirv::spec::{Decoration, FPEncoding, Op, StorageClass};
use crate::spirv::{Entry, Id};

#[derive(Clone, Copy)]
pub struct LiftedType {
    pub ty: TypeId,
    /// What a typed pointer points to.
    pub pointee: Option<TypeId>,
    /// For an array, or a pointer to one, whose length is a specialisation constant: that. The
    /// IR type has the length zero, and serves only variables and access chains.
    pub open_len: Option<Id>,
    pub exactness: Exactness,
    depth: u16,
}

impl LiftedType {
    fn new(ty: TypeId, exactness: Exactness) -> Self {
        Self { ty, pointee: None, open_len: None, exactness, depth: 0 }
    }
}

impl Lifter<'_> {
    #[inline]
    pub(super) fn lifted_type(&self, id: Id) -> Result<LiftedType> {
        match self.meaning(id)? {
            Meaning::Type(lifted) => Ok(lifted),
            _ => Err(Error::malformed(format!(
                "%{id} is used as a type, but is not declared as one before that"
            ))),
        }
    }

    #[inline]
    pub(super) fn ty(&self, id: Id) -> Result<TypeId> {
        match self.lifted_type(id)? {
            LiftedType { open_len: Some(_), pointee: None, .. } => {
                Err(super::constants::needs_specialising("an array inside another type"))
            }
            lifted => Ok(lifted.ty),
        }
    }

    /// The type of an entry's result.
    #[inline]
    pub(super) fn type_of(&self, entry: Entry) -> Result<LiftedType> {
        self.lifted_type(
            entry
                .result_type()
                .ok_or_else(|| Error::malformed(format!("{} is used as a value", entry.name())))?,
        )
    }

    /// What the value with this id points to.
    #[inline]
    pub(super) fn pointee_of(&self, id: Id) -> Result<TypeId> {
        self.type_of(self.definition(id)?)?
            .pointee
            .ok_or_else(|| Error::malformed(format!("%{id} is not a typed pointer")))
    }

    /// A type as mangling needs it: with its pointee, if it has one.
    pub(super) fn typed(&self, lifted: LiftedType) -> TypeId {
        let pointer = lifted.pointee.zip(self.module.address_space(lifted.ty));
        pointer.map_or(lifted.ty, |(pointee, space)| self.module.typed_pointer_type(pointee, space))
    }

    pub(super) fn address_space(&self, class: u32) -> Result<u32> {
        StorageClass::from_u32(class).map(lift_space).ok_or_else(|| {
            let name = grammar::enumerant_name(OperandKind::StorageClass, class);
            Error::unsupported(format!("the storage class {name} cannot be lifted"))
        })
    }

    pub(super) fn forward_pointer(&mut self, entry: Entry) -> Result<()> {
        let ([pointer, class], _) = entry.split()?;
        let (declared, ty) =
            (self.definition(pointer)?, self.module.pointer_type(self.address_space(class)?));
        if declared.as_type().and_then(|ty| ty.storage_class()) != Some(class) {
            return Err(entry.malformed("does not match a pointer type"));
        }
        if let Meaning::Nothing = self.meanings[declared.id()] {
            self.meanings[declared.id()] =
                Meaning::Type(LiftedType::new(ty, self.exactness(declared, Exactness::Plain)));
            self.forward_pointers.insert(pointer);
        }
        Ok(())
    }

    pub(super) fn make_type(&self, entry: Entry, op: Op) -> Result<LiftedType> {
        let module = &self.module;
        let (mut depth, mut parts) = (0, Exactness::Plain);
        let mut part = |id: Id| {
            let lifted = self.lifted_type(id)?;
            (depth, parts) = (depth.max(lifted.depth + 1), parts.max(lifted.exactness));
            self.ty(id)
        };
        let ty = match (op, entry.arguments()) {
            (Op::TypeVoid, _) => TypeId::VOID,
            (Op::TypeBool, _) => TypeId::I1,
            (Op::TypeInt, &[bits @ 1..=limits::INTEGER_BITS, _]) => module.int_type(bits),
            (Op::TypeFloat, [16]) => TypeId::HALF,
            (Op::TypeFloat, [32]) => TypeId::FLOAT,
            (Op::TypeFloat, [64]) => TypeId::DOUBLE,
            (Op::TypeFloat, &[16, encoding]) if encoding == FPEncoding::BFloat16KHR as u32 => {
                module.intern_type(Type::Float(FloatKind::BFloat))
            }
            (Op::TypeVector, &[element, len @ 1..=LIFTED_VECTOR_LANES])
                if module.bit_size(self.ty(element)?).is_some() =>
            {
                module.vector_type(part(element)?, len)
            }
            (Op::TypeMatrix, &[column, count @ 2..=4]) if self.is_shader => {
                module.array_type(part(column)?, count.into())
            }
            (Op::TypeArray, &[element, len]) if matches!(self.meaning(len)?, Meaning::Computed) => {
                if !self.is_shader {
                    let open =
                        LiftedType::new(module.array_type(part(element)?, 0), Exactness::Plain);
                    return Ok(LiftedType { open_len: Some(len), depth: 1, ..open });
                }
                module.array_type(part(element)?, self.default_number(len)?)
            }
            (Op::TypeArray, &[element, len]) => {
                module.array_type(part(element)?, self.number(len)?)
            }
            (Op::TypeFloat, [_, _]) | (Op::TypeVector | Op::TypeMatrix, [_, 2..=16]) => {
                self.handle_type(entry, op, &mut part)?
            }
            (Op::TypeRuntimeArray, &[element]) => module.array_type(part(element)?, 0),
            (Op::TypeStruct, _) => {
                let fields = continued_arguments(entry, Op::TypeStructContinuedINTEL)
                    .into_iter()
                    .map(&mut part);
                self.struct_type(entry, fields.collect::<Result<_>>()?)
            }
            (Op::TypeOpaque, words) => {
                module.add_named_struct(module.symbol(string_of(entry, words)?))
            }
            (Op::TypePointer, &[class, pointee]) => {
                let ty = module.pointer_type(self.address_space(class)?);
                let LiftedType { ty: pointee, open_len, .. } = self.lifted_type(pointee)?;
                let pointee = Some(pointee)
                    .map(|pointee| if pointee == TypeId::VOID { TypeId::I8 } else { pointee });
                return Ok(LiftedType {
                    pointee,
                    open_len,
                    ..LiftedType::new(ty, self.exactness(entry, parts))
                });
            }
            (Op::TypeUntypedPointerKHR, &[class]) => {
                module.pointer_type(self.address_space(class)?)
            }
            (Op::TypeFunction, [result, parameters @ ..]) => {
                let parameters =
                    parameters.iter().map(|&id| part(id)).collect::<Result<Vec<_>>>()?;
                module.function_type(part(*result)?, &parameters, false)
            }
            (Op::TypeSampledImage | Op::TypeVmeImageINTEL, &[image]) => {
                match module.ty(part(image)?) {
                    Type::Target(image) => {
                        module.target_type(&handle_name(op), &image.types, &image.ints)
                    }
                    _ => return Err(entry.malformed("does not name an image type")),
                }
            }
            _ if op as u32 >= Op::TypeImage as u32
                && !(Op::TypeArray as u32..=Op::TypeFunction as u32).contains(&(op as u32)) =>
            {
                self.handle_type(entry, op, &mut part)?
            }
            _ => return Err(unsupported(entry)),
        };
        if usize::from(depth) >= limits::NESTING {
            return Err(Error::limit(format!("types nest more than {} deep", limits::NESTING)));
        }
        // A handle's name says all there is to say of it.
        let is_handle = matches!(module.ty(ty), Type::Target(_));
        let exactness = self.exactness(entry, if is_handle { Exactness::Plain } else { parts });
        Ok(LiftedType { depth, ..LiftedType::new(ty, exactness) })
    }

    /// A struct with no name is literal: what LLVM's own instructions give is then the same type.
    fn struct_type(&self, entry: Entry, fields: Box<[TypeId]>) -> TypeId {
        let id = entry.result().unwrap_or(0);
        let packed = self.annotations.find(id, Decoration::CPacked).is_some();
        match self.annotations.name(id).map(|name| self.module.symbol(name)) {
            None | Some(Symbol::EMPTY)
                if self.annotations.decorations(id).len() == usize::from(packed) =>
            {
                self.module.struct_type(&fields, packed)
            }
            name => {
                let ty = self.module.add_named_struct(name.unwrap_or(Symbol::EMPTY));
                self.module.define_struct(ty, StructBody { fields, packed });
                ty
            }
        }
    }

    /// Any other `OpTypeX` is `target("spirv.X", types…, numbers…)`.
    fn handle_type(
        &self,
        entry: Entry,
        op: Op,
        part: &mut impl FnMut(Id) -> Result<TypeId>,
    ) -> Result<TypeId> {
        let (mut types, mut numbers) = (Vec::new(), Vec::new());
        for operand in entry.operands()? {
            match *operand.words {
                [id] if operand.is_id() && numbers.is_empty() && self.spirv.ty(id).is_some() => {
                    let ty = part(id)?;
                    let is_signed = self.lifted_type(id)?.exactness == Exactness::Described;
                    let bits = self.module.int_width(ty).filter(|_| is_signed);
                    types.push(
                        bits.map_or(ty, |bits| {
                            self.module.target_type("spirv.Int", &[], &[bits, 1])
                        }),
                    )
                }
                [id] if operand.is_id() => {
                    numbers.push(u32::try_from(self.number(id)?).map_err(|_| unsupported(entry))?)
                }
                [number] => numbers.push(number),
                _ => return Err(unsupported(entry)),
            }
        }
        // An image that names no access is read-only.
        if op == Op::TypeImage && numbers.len() == 6 && !self.is_shader {
            numbers.push(0);
        }
        Ok(self.module.target_type(&handle_name(op), &types, &numbers))
    }

    /// The number that a constant has.
    pub(super) fn number(&self, id: Id) -> Result<u64> {
        match self.meaning(id)? {
            Meaning::Value(value, _) => self
                .module
                .as_bits(value)
                .ok_or_else(|| Error::malformed(format!("%{id} is not a constant number"))),
            Meaning::Computed => {
                Err(super::constants::needs_specialising("a type or a decoration"))
            }
            _ => Err(Error::malformed(format!(
                "%{id} is used as a constant, but is not declared as one before that"
            ))),
        }
    }
}

fn handle_name(op: Op) -> String {
    grammar::info(op).name().replacen("Type", "spirv.", 1)
}
