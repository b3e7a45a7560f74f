//! Takes `i1`, and the integers and vectors that SPIR-V lacks, out of memory.
//!
//! Ensures: no variable, access, GEP, attribute or pointee hint names such a type. Every value
//! keeps its address, and an access touches exactly the bytes that it did.

use spv_ir::{
    Access, Align, AttrList, AttrListId, AttrSetId, Attribute, BinaryOp, Body, Builder, CallSite,
    Error, Flags, GlobalId, InstId, Module, Op, Result, TypeId, Value,
};

use super::flaws::Flaws;
use super::regularizer::reshape;
use super::storage::{Storage, member_offset};
use crate::Target;
use crate::legalize::expand::{
    BuildMore, check_growth, expand_instructions, members_to_expand, nothing,
};

pub fn legalize_memory(module: &mut Module, target: &Target) -> Result<()> {
    let flaws = Flaws::new(module, target);
    let in_attributes = module.all_attr_sets().any(|(id, _)| names_flawed_type(module, &flaws, id));
    retype_globals(module, &flaws, in_attributes)?;
    forget_hints(module, &flaws)?;
    expand_instructions(
        module,
        |_| true,
        |module, body, inst| match body[inst].op {
            Op::Call(_) => in_attributes,
            _ => memory_type(module, body, inst).is_some_and(|ty| flaws.in_memory(module, ty)),
        },
        |b, _, inst, operands| rewrite(b, &flaws, inst, operands),
    )
}

#[inline]
fn memory_type(module: &Module, body: &Body, inst: InstId) -> Option<TypeId> {
    match body[inst].op {
        Op::Alloca { ty, .. } | Op::Gep { source: ty } => Some(ty),
        Op::Load(_) => Some(body[inst].ty),
        Op::Store(_) => Some(module.type_of(body, body.operands(inst)[0])),
        _ => None,
    }
}

fn natural_align(module: &Module, ty: TypeId) -> Option<Align> {
    module.layout_of(ty).map(|layout| layout.align)
}

fn retype_globals(module: &mut Module, flaws: &Flaws, in_attributes: bool) -> Result<()> {
    let is_flawed = |module: &Module, ty| flaws.in_memory(module, ty);
    // The regularizer has taken such expressions out of functions, but not out of initialisers.
    let in_expressions = module.symbolic_constants().any(|(id, constant)| {
        module.as_expr(id.into()).is_some_and(|expr| {
            matches!(expr.op, Op::Gep { source } if is_flawed(module, source))
                || constant.kind.operands().any(|it| is_flawed(module, module.constant_type(it)))
        })
    });
    let mut storage = Storage::new(module, flaws);
    let mut changed = Vec::new();
    for id in (0..module.global_count()).map(GlobalId::new).filter(|&id| !module.is_removed(id)) {
        let old = module.global(id);
        let has_hint = old.type_hint.is_some_and(|hint| is_flawed(module, hint));
        let has_content =
            old.as_variable().is_some() && (in_expressions || is_flawed(module, old.value_type));
        if !(has_hint || has_content || in_attributes) {
            continue;
        }
        let mut new = old.clone();
        new.type_hint = old.type_hint.filter(|_| !has_hint);
        if let Some(function) = new.as_function_mut() {
            function.attributes = retype_attributes(module, &mut storage, function.attributes);
        } else if has_content {
            new.align = old.align.or(natural_align(module, old.value_type));
            new.value_type = storage.ty(old.value_type);
            for initializer in new.operands_mut() {
                let converted = storage.constant(*initializer);
                *initializer = converted.map_err(|error| module.blame_global(error, id))?;
            }
        }
        changed.push((id, new));
    }
    changed.into_iter().for_each(|(id, global)| module.replace_global(id, global));
    Ok(())
}

fn names_flawed_type(module: &Module, flaws: &Flaws, set: AttrSetId) -> bool {
    let is_flawed = |it: &_| matches!(*it, Attribute::Type(_, ty) if flaws.in_memory(module, ty));
    module.attr_set(set).iter().any(is_flawed)
}

/// Gives `byval`, `sret` and their like the stand-ins of their types.
fn retype_attributes(module: &Module, storage: &mut Storage, list: AttrListId) -> AttrListId {
    let mut list: AttrList = module.attr_list(list).clone();
    for set in &mut list.params {
        *set = module.intern_attr_set(module.attr_set(*set).iter().map(|it| match *it {
            Attribute::Type(kind, ty) => Attribute::Type(kind, storage.ty(ty)),
            _ => it.clone(),
        }));
    }
    module.intern_attr_list(list)
}

fn forget_hints(module: &mut Module, flaws: &Flaws) -> Result<()> {
    let job = |module: &Module, _, body: &mut Body| {
        let parameters = (0..body.params().len() as u32).map(Value::param);
        for value in parameters.chain((0..body.inst_count()).map(|it| InstId::new(it).into())) {
            if body.type_hints.get(value).is_some_and(|hint| flaws.in_memory(module, hint)) {
                body.type_hints.set(value, None);
            }
        }
        Ok(())
    };
    module.edit_bodies(|body| !body.type_hints.is_empty(), job).map(drop)
}

fn rewrite(
    b: &mut Builder,
    flaws: &Flaws,
    inst: InstId,
    operands: &[Value],
) -> Result<Option<Value>> {
    let (module, spv_ir::Inst { op, ty, flags, .. }) = (b.module, b.body[inst]);
    let place = |pointer, access: Access, ty| {
        let align = access.align.or(natural_align(module, ty)).unwrap_or(Align::ONE);
        Place { pointer, align, flags }
    };
    let mut storage = Storage::new(module, flaws);
    let changed = match (op, operands) {
        (Op::Load(access), &[pointer]) => return place(pointer, access, ty).load(b, ty).map(Some),
        (Op::Store(access), &[value, pointer]) => {
            let place = place(pointer, access, b.type_of(value));
            if value.is_constant() && module.is_aggregate(b.type_of(value)) {
                // Storing an aggregate leaves its padding undefined, so that may be written too.
                place.write(b, storage.constant(value)?);
            } else {
                place.store(b, value)?;
            }
            return Ok(Some(nothing(module)));
        }
        (Op::Gep { source }, &[pointer, ref indices @ ..]) => {
            let stepped = step_by_bytes(b, source, flags, pointer, indices).ok_or_else(no_size)?;
            let lanes = module.vector_len(ty).filter(|_| b.type_of(stepped) != ty);
            return Ok(Some(lanes.map_or(stepped, |len| b.splat(stepped, len))));
        }
        (Op::Alloca { ty, align }, _) => {
            Op::Alloca { ty: storage.ty(ty), align: align.or(natural_align(module, ty)) }
        }
        (Op::Call(site), _) => {
            let site = module.call_site(site);
            let attributes = retype_attributes(module, &mut storage, site.attributes);
            Op::Call(module.intern_call_site(CallSite { attributes, ..site.clone() }))
        }
        _ => op,
    };
    b.body.set_op(inst, changed);
    Ok(None)
}

fn no_size() -> Error {
    Error::unsupported("the type of this memory has no size that fits in 64 bits")
}

/// A GEP, as steps over bytes and arrays of them.
fn step_by_bytes(
    b: &mut Builder,
    source: TypeId,
    flags: Flags,
    mut pointer: Value,
    indices: &[Value],
) -> Option<Value> {
    let module = b.module;
    let advance = |b: &mut Builder, pointer, bytes: u64| {
        let offset = module.const_bits(module.int_type(b.width(pointer)), bytes);
        if bytes == 0 { pointer } else { b.gep(TypeId::I8, pointer, &[offset], flags) }
    };
    let (mut stepped, mut bytes) = (module.array_type(source, 0), 0u64);
    for &index in indices {
        let known = module.as_signed(index).map(|number| number as u64);
        let known = known.or(module.struct_body(stepped).and(module.as_splat_bits(index)));
        if let Some(number) = known {
            bytes = bytes.wrapping_add(member_offset(module, stepped, number)?);
        } else if let stride @ 1.. = member_offset(module, stepped, 1)? {
            let unit = if stride == 1 { TypeId::I8 } else { module.array_type(TypeId::I8, stride) };
            pointer = advance(b, pointer, std::mem::take(&mut bytes));
            pointer = b.gep(unit, pointer, &[index], flags);
        }
        stepped = module.member_type(stepped, known.unwrap_or(0))?;
    }
    Some(advance(b, pointer, bytes))
}

/// Where a value is loaded from or stored to. Each call takes a type apart by one level, and the
/// accesses that it makes come up in their turn.
#[derive(Clone, Copy)]
struct Place {
    pointer: Value,
    align: Align,
    flags: Flags,
}

/// How a type is taken apart.
enum Pieces {
    /// An aggregate, or a vector of whole bytes, with this many members.
    Members(u64),
    /// A vector whose lanes are packed into this many bits.
    Packed(u32),
    /// An integer: the offset and the type of each of the native integers that cover its bytes.
    Words(Vec<(u64, TypeId)>),
}

impl Pieces {
    fn of(module: &Module, ty: TypeId) -> Result<Self> {
        let layout = module.layout_of(ty).ok_or_else(no_size)?;
        let lane_bits = module.bit_size(module.scalar_type(ty)).unwrap_or(0);
        Ok(match module.member_count(ty) {
            Some(_) if layout.size == 0 => Self::Members(0),
            Some(_) if lane_bits.is_multiple_of(8) => {
                Self::Members(members_to_expand(module, ty)?.into())
            }
            Some(count) => Self::Packed((count * lane_bits) as u32),
            None => {
                let (mut words, mut offset) = (Vec::new(), 0);
                while let Some(log2) = (layout.store_size - offset).min(8).checked_ilog2() {
                    words.push((offset, module.int_type(8 << log2)));
                    offset += 1 << log2;
                }
                Self::Words(words)
            }
        })
    }
}

impl Place {
    fn at(self, b: &mut Builder, offset: u64) -> Self {
        Self {
            pointer: b.offset(self.pointer, offset),
            align: self.align.at_offset(offset),
            ..self
        }
    }

    fn member(self, b: &mut Builder, ty: TypeId, index: u64) -> Result<Self> {
        check_growth(b.body)?;
        let offset = match b.module.vector_len(ty) {
            Some(_) => b.module.bit_size(b.module.scalar_type(ty)).map(|bits| bits / 8 * index),
            None => member_offset(b.module, ty, index),
        };
        Ok(self.at(b, offset.ok_or_else(no_size)?))
    }

    fn read(self, b: &mut Builder, ty: TypeId) -> Value {
        b.inst(Op::Load(Access::aligned(self.align)), ty, self.flags, &[self.pointer]).into()
    }

    fn write(self, b: &mut Builder, value: Value) {
        let op = Op::Store(Access::aligned(self.align));
        b.inst(op, TypeId::VOID, self.flags, &[value, self.pointer]);
    }

    fn load(self, b: &mut Builder, ty: TypeId) -> Result<Value> {
        let module = b.module;
        Ok(match Pieces::of(module, ty)? {
            Pieces::Members(count) => {
                let member = |index| {
                    let member_type = module.member_type(ty, index).ok_or_else(no_size)?;
                    Ok(self.member(b, ty, index)?.read(b, member_type))
                };
                let members = (0..count).map(member).collect::<Result<Vec<_>>>()?;
                b.composite(ty, &members)
            }
            Pieces::Packed(bits) => {
                let packed = self.read(b, module.int_type(bits));
                reshape(b, packed, ty)
            }
            Pieces::Words(words) => words.into_iter().fold(module.zero(ty), |whole, (at, word)| {
                let word = self.at(b, at).read(b, word);
                let word = b.resize(word, ty, false);
                let word = b.with_number(BinaryOp::Shl, word, 8 * at);
                b.merge(whole, word)
            }),
        })
    }

    fn store(self, b: &mut Builder, value: Value) -> Result<()> {
        let ty = b.type_of(value);
        match Pieces::of(b.module, ty)? {
            Pieces::Members(count) => {
                for index in 0..count {
                    let member = b.member(value, index as u32);
                    self.member(b, ty, index)?.write(b, member);
                }
            }
            Pieces::Packed(bits) => {
                let packed = reshape(b, value, b.module.int_type(bits));
                self.write(b, packed);
            }
            Pieces::Words(words) => {
                for (at, word) in words {
                    let shifted = b.with_number(BinaryOp::LShr, value, 8 * at);
                    let word = b.resize(shifted, word, false);
                    self.at(b, at).write(b, word);
                }
            }
        }
        Ok(())
    }
}
