//! Stand-ins for the types that cannot describe memory, with every byte where it was.

use hashbrown::HashMap;
use spv_ir::text::type_name;
use spv_ir::{ConstantKind, Error, Flags, Module, Op, Result, Type, TypeId, Value};

use super::flaws::Flaws;
use crate::legalize::expand::const_words;

pub struct Storage<'a> {
    module: &'a Module,
    flaws: &'a Flaws,
    types: HashMap<TypeId, TypeId>,
    constants: HashMap<Value, Value>,
}

impl<'a> Storage<'a> {
    pub fn new(module: &'a Module, flaws: &'a Flaws) -> Self {
        Self { module, flaws, types: HashMap::new(), constants: HashMap::new() }
    }

    /// A type of the same size. Its alignment may be less.
    pub fn ty(&mut self, ty: TypeId) -> TypeId {
        if !self.flaws.in_memory(self.module, ty) {
            return ty;
        }
        if let Some(&known) = self.types.get(&ty) {
            return known;
        }
        let stand_in = self.make_type(ty).unwrap_or(ty);
        self.types.insert(ty, stand_in);
        stand_in
    }

    fn make_type(&mut self, ty: TypeId) -> Option<TypeId> {
        let (module, layout) = (self.module, self.module.layout_of(ty)?);
        if let Type::Array { element, len } = *module.ty(ty) {
            return Some(module.array_type(self.ty(element), len));
        }
        if let Some(body) = module.struct_body(ty) {
            let fields: Vec<TypeId> = body.fields.iter().map(|&field| self.ty(field)).collect();
            let plain = module.struct_type(&fields, body.packed);
            let found = module.layout_of(plain)?;
            if (found.size, &found.offsets) == (layout.size, &layout.offsets) {
                return Some(plain);
            }
            return Some(module.struct_type(&self.padded(ty, &fields, |gap| gap)?, true));
        }
        let unit = self
            .native_lane(ty)
            .unwrap_or_else(|| module.int_type(8 * layout.align.at_offset(8).bytes() as u32));
        let count = layout.size / module.layout_of(unit)?.size;
        Some(if count == 1 { unit } else { module.array_type(unit, count) })
    }

    fn native_lane(&self, ty: TypeId) -> Option<TypeId> {
        Some(self.module.scalar_type(ty)).filter(|&lane| !self.flaws.in_memory(self.module, lane))
    }

    /// One item for each field of a struct, and one for each gap after a field.
    fn padded<T: Copy>(
        &self,
        ty: TypeId,
        items: &[T],
        gap: impl Fn(TypeId) -> T,
    ) -> Option<Vec<T>> {
        let (module, layout) = (self.module, self.module.layout_of(ty)?);
        let mut all = Vec::new();
        for (at, &field) in module.struct_body(ty)?.fields.iter().enumerate() {
            let end = layout.offsets[at] + module.layout_of(field)?.size;
            let bytes = layout.offsets.get(at + 1).unwrap_or(&layout.size) - end;
            all.push(items[at]);
            all.extend((bytes > 0).then(|| gap(module.array_type(TypeId::I8, bytes))));
        }
        Some(all)
    }

    /// The same bytes, in the type that [`Storage::ty`] gives.
    pub fn constant(&mut self, value: Value) -> Result<Value> {
        self.convert(value).ok_or_else(|| {
            let name = type_name(self.module, self.module.constant_type(value));
            Error::unsupported(format!(
                "this `{name}` computes with an address in a type that SPIR-V lacks"
            ))
            .with_help("keep the address as a pointer, or as an integer of its size")
        })
    }

    fn convert(&mut self, value: Value) -> Option<Value> {
        let Some(constant) = value.as_const().map(|id| self.module.constant(id)) else {
            return Some(value);
        };
        if !self.flaws.in_memory(self.module, constant.ty) && constant.kind.operands().count() == 0
        {
            return Some(value);
        }
        if let Some(&known) = self.constants.get(&value) {
            return Some(known);
        }
        let converted = self.make_constant(value, constant.ty, &constant.kind)?;
        self.constants.insert(value, converted);
        Some(converted)
    }

    fn make_constant(&mut self, value: Value, ty: TypeId, kind: &ConstantKind) -> Option<Value> {
        let (module, stand_in) = (self.module, self.ty(ty));
        match kind {
            ConstantKind::Zero => return Some(module.zero(stand_in)),
            ConstantKind::Undef | ConstantKind::Poison => return Some(module.undef(stand_in)),
            ConstantKind::Expr(expr) if stand_in == ty => {
                return self.expression(ty, expr.op, expr.flags, &expr.operands);
            }
            ConstantKind::Aggregate(_) | ConstantKind::Splat(_) => {}
            _ if stand_in == ty => return Some(value),
            _ => {}
        }
        let mut members: Vec<Value> = match module.member_count(ty) {
            Some(count) => {
                (0..count).map(|at| module.const_member(value, at)).collect::<Option<_>>()?
            }
            None => vec![value],
        };
        let count = module.member_count(stand_in);
        if module.is_aggregate(ty) || self.native_lane(ty).is_some() {
            members = members.iter().map(|&it| self.convert(it)).collect::<Option<_>>()?;
        } else {
            members = self.pack(&members, stand_in)?;
        }
        match count {
            None => return members.first().copied(),
            Some(count) if count == members.len() as u64 => {}
            Some(_) if module.is_aggregate(ty) => {
                members = self.padded(ty, &members, |gap| module.zero(gap))?;
            }
            Some(count) => {
                members.resize(count as usize, module.zero(module.member_type(stand_in, 0)?))
            }
        }
        Some(module.const_aggregate(stand_in, &members))
    }

    /// The bits of these integers, end to end, as the units of a stand-in.
    fn pack(&self, lanes: &[Value], stand_in: TypeId) -> Option<Vec<Value>> {
        let module = self.module;
        let unit = module.member_type(stand_in, 0).unwrap_or(stand_in);
        let from = module.int_width(module.constant_type(*lanes.first()?))? as usize;
        let to = module.int_width(unit)? as usize;
        let mut units = vec![0u64; (from * lanes.len()).div_ceil(to)];
        for (lane, &value) in lanes.iter().enumerate() {
            let words = const_words(module, value)?;
            for bit in 0..from.min(64 * words.len()) {
                let place = lane * from + bit;
                units[place / to] |= (words[bit / 64] >> (bit % 64) & 1) << (place % to);
            }
        }
        Some(units.into_iter().map(|bits| module.const_bits(unit, bits)).collect())
    }

    fn expression(
        &mut self,
        ty: TypeId,
        op: Op,
        flags: Flags,
        operands: &[Value],
    ) -> Option<Value> {
        let module = self.module;
        let is_flawed = |&value: &Value| self.flaws.in_memory(module, module.constant_type(value));
        let has_flawed_operand = operands.iter().any(is_flawed);
        match op {
            Op::Gep { source } if has_flawed_operand || self.flaws.in_memory(module, source) => {
                let (mut stepped, mut bytes) = (module.array_type(source, 0), 0u64);
                for &index in &operands[1..] {
                    let index = module.as_signed(index)? as u64;
                    bytes = bytes.wrapping_add(member_offset(module, stepped, index)?);
                    stepped = module.member_type(stepped, index)?;
                }
                let offset = module.pointer_sized_int(module.address_space(ty)?);
                let operands = [self.convert(operands[0])?, module.const_bits(offset, bytes)];
                Some(module.const_expr(ty, Op::Gep { source: TypeId::I8 }, flags, &operands))
            }
            _ if has_flawed_operand => None,
            _ => {
                let operands: Option<Vec<_>> =
                    operands.iter().map(|&it| self.convert(it)).collect();
                Some(module.const_expr(ty, op, flags, &operands?))
            }
        }
    }
}

/// Where a member starts. An array's index may be negative, so the result wraps.
pub fn member_offset(module: &Module, ty: TypeId, index: u64) -> Option<u64> {
    match module.struct_body(ty) {
        Some(_) => module.layout_of(ty)?.offsets.get(index as usize).copied(),
        None => Some(module.layout_of(module.member_type(ty, index)?)?.size.wrapping_mul(index)),
    }
}
