//! The type table. Each type is kept as the model has it, and as written, with typed pointers.

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::Scratch;
use crate::bitcode::codes::{self, ty};
use crate::bitcode::stream::{BlockSpan, Fields, Record, Stream, entry, narrow, undefined};
use crate::model::checked_name;
use crate::{
    Error, Module, Result, StructBody, Symbol, TargetType, Type, TypeId, limits, opaque_handle_type,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct TypePair {
    pub id: TypeId,
    /// The same, but for typed pointers.
    pub hint: TypeId,
}

impl TypePair {
    pub const VOID: Self = Self::plain(TypeId::VOID);

    pub const fn plain(id: TypeId) -> Self {
        Self { id, hint: id }
    }

    /// The hint, if it says more than the type.
    pub fn useful_hint(self) -> Option<TypeId> {
        (self.hint != self.id).then_some(self.hint)
    }
}

type TypeIds = SmallVec<TypeId, 16>;

#[derive(Default)]
pub struct TypeTable {
    types: Vec<TypePair>,
    pub has_typed_pointers: bool,
    /// The fields of named structs as written, where that differs from their bodies.
    hinted_fields: HashMap<TypeId, Box<[TypeId]>>,
}

impl TypeTable {
    #[inline]
    pub fn get(&self, index: u64) -> Result<TypePair> {
        entry(&self.types, index, "type")
    }

    /// A pointer to `pointee`, which has a hint only in a module with typed pointers.
    #[inline]
    pub fn pointer(&self, module: &Module, pointee: TypeId, space: u32) -> TypePair {
        let id = module.pointer_type(space);
        let hint = self.has_typed_pointers.then(|| module.typed_pointer_type(pointee, space));
        TypePair { id, hint: hint.unwrap_or(id) }
    }

    /// As [`Module::member_type`], for a type as written.
    pub fn hinted_member(&self, module: &Module, hint: TypeId, index: u64) -> Option<TypeId> {
        match self.hinted_fields.get(&hint) {
            Some(fields) => fields.get(usize::try_from(index).ok()?).copied(),
            None => module.member_type(hint, index),
        }
    }

    pub fn read(
        module: &Module,
        stream: &Stream<'_>,
        span: BlockSpan,
        scratch: &mut Scratch,
    ) -> Result<Self> {
        // Only named structs may be used before their records, so they are made first.
        let records = &mut scratch.records;
        records.clear();
        let (mut name, mut names, mut known) = (Symbol::EMPTY, Vec::new(), Vec::new());
        stream.for_each_record(span, &mut scratch.buffer, |mut record| {
            match record.code {
                ty::COUNT => {}
                ty::NAME => name = module.symbol(checked_name(&record.fields.text())?),
                code => {
                    let is_named = matches!(code, ty::OPAQUE | ty::NAMED_STRUCT);
                    known.push(is_named.then(|| TypePair::plain(module.add_named_struct(name))));
                    names.push(std::mem::replace(&mut name, Symbol::EMPTY));
                    records.push(&record);
                }
            }
            Ok(())
        })?;
        let parts = vec![SmallVec::new(); known.len()];
        let mut reader = TypeReader { module, table: Self::default(), known, parts, current: 0 };
        for index in 0..records.count() {
            let record = records.get(index);
            let location = record.location();
            let handle = |pointee: u64| {
                let pointee = usize::try_from(pointee).ok().filter(|&at| at < records.count())?;
                let name = (records.get(pointee).code == ty::OPAQUE).then(|| names[pointee])?;
                opaque_handle_type(module, module.bytes(name))
            };
            reader.current = index;
            let pair = match (record.code, record.fields.0.first()) {
                (ty::TYPED_POINTER, Some(&pointee)) if let Some(handle) = handle(pointee) => {
                    TypePair::plain(handle)
                }
                _ => reader.record(record, names[index]).map_err(|error| error.at(location))?,
            };
            reader.known[index] = Some(pair);
            reader.table.types.push(pair);
        }
        let mut depths = vec![0; records.count()];
        for index in 0..records.count() {
            let found = depth(&reader.parts, &mut depths, index, limits::NESTING);
            found.map_err(|error| error.at(records.get(index).location()))?;
        }
        Ok(reader.table)
    }
}

/// How deep a type nests. A struct that holds itself runs out of `allowed`.
fn depth(parts: &[Parts], depths: &mut [usize], index: usize, allowed: usize) -> Result<usize> {
    if depths[index] == 0 && allowed > 0 {
        let mut deepest = 0;
        for &part in &parts[index] {
            deepest = deepest.max(depth(parts, depths, part as usize, allowed - 1)?);
        }
        depths[index] = deepest + 1;
    }
    if depths[index] == 0 || depths[index] > allowed {
        let message = format!("a type holds itself, or nests more than {} deep", limits::NESTING);
        return Err(Error::limit(message));
    }
    Ok(depths[index])
}

/// The indices of the types that one is made of.
type Parts = SmallVec<u32, 4>;

struct TypeReader<'a> {
    module: &'a Module,
    table: TypeTable,
    known: Vec<Option<TypePair>>,
    parts: Vec<Parts>,
    current: usize,
}

impl TypeReader<'_> {
    fn part(&mut self, index: u64) -> Result<TypePair> {
        let part = entry(&self.known, index, "type")?.ok_or_else(|| undefined("type", index))?;
        self.parts[self.current].push(index as u32);
        Ok(part)
    }

    /// A member, a parameter or an element.
    fn value_part(&mut self, index: u64) -> Result<TypePair> {
        let part = self.part(index)?;
        if matches!(self.module.ty(part.id), Type::Void | Type::Function(_)) {
            return Err(Error::malformed("a type has a member that no value can have"));
        }
        Ok(part)
    }

    fn list(&mut self, indices: &[u64]) -> Result<(TypeIds, TypeIds)> {
        indices
            .iter()
            .map(|&index| self.value_part(index).map(|part| (part.id, part.hint)))
            .collect()
    }

    fn record(&mut self, record: Record<'_>, name: Symbol) -> Result<TypePair> {
        let (module, mut fields) = (self.module, record.fields);
        let pair = match record.code {
            ty::INT => TypePair::plain(int_type(module, fields.required()?)?),
            ty::BYTE => TypePair::plain(module.intern_type(Type::Byte(width(fields.required()?)?))),
            ty::POINTER => TypePair::plain(module.pointer_type(address_space(fields.required()?)?)),
            ty::TYPED_POINTER => {
                let pointee = self.part(fields.required()?)?;
                if matches!(module.ty(pointee.id), Type::Named(_)) {
                    self.parts[self.current].clear();
                }
                self.table.has_typed_pointers = true;
                self.table.pointer(module, pointee.hint, address_space(fields.or_zero())?)
            }
            ty::ARRAY => {
                let (len, element) = (fields.required()?, self.value_part(fields.required()?)?);
                map(element, |element| module.array_type(element, len))
            }
            ty::VECTOR => {
                let (len, element) =
                    (narrow(fields.required()?)?, self.value_part(fields.required()?)?);
                if len == 0 || module.member_count(element.id).is_some() {
                    return Err(Error::malformed("a vector has no lanes, or lanes with members"));
                }
                let scalable = fields.or_zero() != 0;
                map(element, |element| module.intern_type(Type::Vector { element, len, scalable }))
            }
            ty::X86_MMX => TypePair::plain(module.vector_type(TypeId::I64, 1)),
            ty::STRUCT => {
                let (packed, (ids, hints)) = (fields.required()? != 0, self.list(fields.rest())?);
                let id = module.struct_type(&ids, packed);
                let hint = if ids == hints { id } else { module.struct_type(&hints, packed) };
                TypePair { id, hint }
            }
            ty::OPAQUE | ty::NAMED_STRUCT => self.named_struct(record.code, &mut fields)?,
            ty::FUNCTION => {
                let (variadic, result) = (fields.required()? != 0, self.part(fields.required()?)?);
                let (ids, hints) = self.list(fields.rest())?;
                let id = module.function_type(result.id, &ids, variadic);
                let differs = ids != hints || result.id != result.hint;
                let hint = differs.then(|| module.function_type(result.hint, &hints, variadic));
                TypePair { id, hint: hint.unwrap_or(id) }
            }
            ty::TARGET => {
                let count = fields.required()?;
                let types = fields.take(count)?.0.iter().map(|&index| Ok(self.part(index)?.id));
                let types = types.collect::<Result<_>>()?;
                let ints = fields.rest().iter().map(|&int| narrow(int)).collect::<Result<_>>()?;
                let target = Box::new(TargetType { name, types, ints });
                TypePair::plain(module.intern_type(Type::Target(target)))
            }
            code => {
                let plain = codes::decode(codes::PLAIN_TYPES, code);
                TypePair::plain(module.intern_type(plain.ok_or_else(|| record.unknown("type"))?))
            }
        };
        fields.finish().map(|()| pair)
    }

    fn named_struct(&mut self, code: u32, fields: &mut Fields<'_>) -> Result<TypePair> {
        let pair = self.known[self.current].unwrap_or(TypePair::VOID);
        let packed = fields.or_zero() != 0;
        if code == ty::NAMED_STRUCT {
            let (ids, hints) = self.list(fields.rest())?;
            self.module.define_struct(pair.id, StructBody { fields: ids[..].into(), packed });
            if ids != hints {
                self.table.hinted_fields.insert(pair.id, hints[..].into());
            }
        }
        Ok(pair)
    }
}

fn map(part: TypePair, make: impl Fn(TypeId) -> TypeId) -> TypePair {
    let id = make(part.id);
    TypePair { id, hint: part.useful_hint().map_or(id, make) }
}

fn width(bits: u64) -> Result<u32> {
    match narrow(bits)? {
        bits @ 1..=limits::INTEGER_BITS => Ok(bits),
        _ => Err(Error::malformed(format!("no type is {bits} bits wide"))),
    }
}

pub fn int_type(module: &Module, bits: u64) -> Result<TypeId> {
    Ok(module.int_type(width(bits)?))
}

pub fn address_space(number: u64) -> Result<u32> {
    if number >> 24 != 0 {
        return Err(Error::malformed(format!("address space {number} is too large")));
    }
    Ok(number as u32)
}

/// What a typed pointer points to, with opaque pointers in place of typed ones.
pub fn pointee(module: &Module, hint: TypeId) -> Result<TypeId> {
    match *module.ty(hint) {
        Type::TypedPointer { pointee, .. } => Ok(erased(module, pointee)),
        _ => Err(Error::malformed("a type is left out where no typed pointer gives it")),
    }
}

fn erased(module: &Module, hint: TypeId) -> TypeId {
    fn walk(module: &Module, hint: TypeId, done: &mut HashMap<TypeId, TypeId>) -> TypeId {
        if let Some(&ty) = done.get(&hint) {
            return ty;
        }
        let ty = match module.ty(hint) {
            &Type::TypedPointer { space, .. } => module.pointer_type(space),
            &Type::Vector { element, .. } => module.with_scalar(hint, walk(module, element, done)),
            &Type::Array { element, len } => module.array_type(walk(module, element, done), len),
            Type::Struct(body) => {
                let fields: TypeIds =
                    body.fields.iter().map(|&ty| walk(module, ty, done)).collect();
                module.struct_type(&fields, body.packed)
            }
            _ => return hint,
        };
        done.insert(hint, ty);
        ty
    }
    walk(module, hint, &mut HashMap::new())
}
