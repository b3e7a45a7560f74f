//! Keeps memory as the source's data layout has it, and does without arrays of no elements.
//!
//! SPIR-V lays types out by OpenCL's rules alone. Where that would move something, a step into the
//! type counts bytes, an access goes by members, and storage takes a packed type with explicit
//! padding. As a value, an empty array is an empty struct.
//!
//! Ensures: the module's data layout agrees with OpenCL's on every type.

use hashbrown::HashMap;
use spv_ir::entity::SideTable;
use spv_ir::limits::SPLIT_SCALARS;
use spv_ir::{
    Access, Align, Body, Builder, DataLayout, Error, Flags, GlobalId, InstId, Module, Op,
    Replacements, Result, Type, TypeId, TypeLayout, Value,
};

use super::retype::{TypeMap, listed, map_attributes};
use crate::{Target, kernel_layout};

pub fn keep_layout(module: &mut Module, target: &Target) -> Result<()> {
    let source = module.data_layout().clone();
    let types = (0..module.type_count()).map(TypeId::new);
    let old: Vec<Option<TypeLayout>> = types.map(|ty| module.layout_of(ty).cloned()).collect();
    let is_empty = |ty: &Type| matches!(ty, Type::Array { len: 0, .. });
    let values = if module.all_types().any(|(_, ty)| is_empty(ty)) {
        TypeMap::new(module, |ty| is_empty(ty).then(|| module.struct_type(&[], false)))
    } else {
        TypeMap::default()
    };
    module.set_data_layout(opencl_layout(&source, target)?);
    let mut layouts = Layouts { old, values, moved: SideTable::new(), padded: HashMap::new() };
    let mut has_work = false;
    for ty in (0..layouts.old.len()).map(TypeId::new) {
        has_work |= layouts.classify(module, ty);
    }
    if has_work {
        layouts.rewrite(module)?;
    } else if target.is_device_triple {
        module.set_data_layout(source);
    }
    if !target.allowance.permits("SPV_INTEL_long_composites") {
        super::long_constants::split_initializers(module);
    }
    Ok(())
}

fn opencl_layout(source: &DataLayout, target: &Target) -> Result<DataLayout> {
    let mut text = kernel_layout(target.pointer_bits)?.text().to_owned();
    for (letter, space) in
        [('A', source.alloca_space), ('P', source.program_space), ('G', source.global_space)]
    {
        if space != 0 {
            text += &format!("-{letter}{space}");
        }
    }
    DataLayout::parse(&text)
}

struct Layouts {
    /// The source's layout of each type that it had.
    old: Vec<Option<TypeLayout>>,
    values: TypeMap,
    /// Whether a type has another size, or anything in it another place.
    moved: SideTable<TypeId, Option<bool>>,
    /// For each such type, one that OpenCL lays out as the source did, if there is any.
    padded: HashMap<TypeId, Option<TypeId>>,
}

impl Layouts {
    fn of(&self, ty: TypeId) -> Option<&TypeLayout> {
        self.old.get(ty.index())?.as_ref()
    }

    fn size(&self, ty: TypeId) -> u64 {
        self.of(ty).map_or(0, |layout| layout.size)
    }

    fn align(&self, ty: TypeId) -> Align {
        self.of(ty).map_or(Align::ONE, |layout| layout.align)
    }

    fn has_moved(&self, ty: TypeId) -> bool {
        self.moved[ty] == Some(true)
    }

    fn member_offset(&self, module: &Module, ty: TypeId, index: u64) -> u64 {
        match self.of(ty).and_then(|layout| layout.offsets.get(index as usize)) {
            Some(&offset) => offset,
            None => module.member_type(ty, 0).map_or(0, |it| self.size(it).wrapping_mul(index)),
        }
    }

    /// Returns whether the type has moved. One that has a layout nests no deeper than the limit.
    fn classify(&mut self, module: &Module, ty: TypeId) -> bool {
        let Some(old) = self.of(ty).filter(|_| self.moved[ty].is_none()) else {
            return self.has_moved(ty);
        };
        let new = module.layout_of(ty);
        let mut moved = self.values.get(ty) != ty
            || new.is_none_or(|new| (new.size, &new.offsets) != (old.size, &old.offsets));
        if module.is_aggregate(ty) && old.size > 0 {
            module.contained_types(ty).for_each(|member| moved |= self.classify(module, member));
        }
        self.moved[ty] = Some(moved);
        if moved {
            self.padded.insert(ty, self.pad(module, ty));
        }
        moved
    }

    fn storage(&self, ty: TypeId) -> Option<TypeId> {
        self.padded.get(&ty).copied().unwrap_or(Some(ty))
    }

    fn pad(&self, module: &Module, ty: TypeId) -> Option<TypeId> {
        let fields = match *module.ty(ty) {
            _ if self.size(ty) == 0 => return Some(module.struct_type(&[], false)),
            Type::Array { element, len } => {
                return Some(module.array_type(self.storage(element)?, len));
            }
            Type::Struct(_) | Type::Named(_) => {
                self.padded_members(module, ty, |_, field| self.storage(field), |padding| padding)?
            }
            _ => {
                let spare = self.size(ty).checked_sub(module.layout_of(ty)?.size)?;
                vec![ty, module.array_type(TypeId::I8, spare)]
            }
        };
        Some(module.struct_type(&fields, true))
    }

    /// What `member` makes of each field that has a size, and `gap` of the padding around them.
    fn padded_members<T>(
        &self,
        module: &Module,
        ty: TypeId,
        member: impl Fn(u64, TypeId) -> Option<T>,
        gap: impl Fn(TypeId) -> T,
    ) -> Option<Vec<T>> {
        let (mut members, mut end) = (Vec::new(), 0);
        let padding = |bytes: u64| (bytes > 0).then(|| gap(module.array_type(TypeId::I8, bytes)));
        for (index, field) in (0..).zip(module.contained_types(ty)).filter(|it| self.size(it.1) > 0)
        {
            let offset = self.member_offset(module, ty, index);
            members.extend(padding(offset - end));
            members.push(member(index, field)?);
            end = offset + self.size(field);
        }
        members.extend(padding(self.size(ty) - end));
        Some(members)
    }

    /// A constant that had the type `ty`, as storage holds it.
    fn stored(&self, module: &Module, ty: TypeId, value: Value) -> Option<Value> {
        let storage = self.storage(ty)?;
        let member = |index, ty| self.stored(module, ty, module.const_member(value, index)?);
        let members = match *module.ty(ty) {
            _ if !self.has_moved(ty) => return Some(value),
            _ if module.is_zero(value) || self.size(ty) == 0 => return Some(module.zero(storage)),
            _ if module.is_undef_or_poison(value) => return Some(module.undef(storage)),
            Type::Array { element, len } => {
                (0..len).map(|it| member(it, element)).collect::<Option<_>>()?
            }
            Type::Struct(_) | Type::Named(_) => {
                self.padded_members(module, ty, member, |it| module.zero(it))?
            }
            _ => vec![value, module.zero(module.member_type(storage, 1)?)],
        };
        Some(module.const_aggregate(storage, &members))
    }

    /// Memory of the right size, whatever it holds. No object is empty.
    fn room(&self, module: &Module, ty: TypeId) -> TypeId {
        let bytes = || module.array_type(TypeId::I8, self.size(ty).max(1));
        if self.has_moved(ty) {
            self.storage(ty).filter(|_| self.size(ty) > 0).unwrap_or_else(bytes)
        } else {
            ty
        }
    }

    fn rewrite(&self, module: &mut Module) -> Result<()> {
        module.edit_bodies(|_| true, |module, _, body| self.rewrite_body(module, body))?;
        self.values.replace_constants(module, |module, old, _, operands| {
            let expr = module.as_expr(old)?;
            let Op::Gep { source } = expr.op else { return None };
            let (bytes, rest) =
                self.steps(module, Some(source).filter(|&it| self.has_moved(it))?, &operands[1..]);
            let offset = module.const_bits(module.pointer_sized_int(0), bytes);
            let step = Op::Gep { source: TypeId::I8 };
            let start = module.const_expr(
                module.constant_type(operands[0]),
                step,
                Flags::empty(),
                &[operands[0], offset],
            );
            Some(rest.into_iter().filter(|&(_, stride)| stride > 0).fold(
                start,
                |pointer, (index, stride)| {
                    let step = Op::Gep { source: module.array_type(TypeId::I8, stride) };
                    let ty = module.gep_type([pointer, index].map(|it| module.constant_type(it)));
                    module.const_expr(ty, step, Flags::empty(), &[pointer, index])
                },
            ))
        })?;
        for id in module.globals() {
            self.rewrite_global(module, id).ok_or_else(|| {
                let error = Error::unsupported(
                    "the data layout packs this variable tighter than SPIR-V can",
                );
                module.blame_global(error.with_help("compile for a 64-bit CPU or for spirv64"), id)
            })?;
        }
        Ok(())
    }

    fn rewrite_global(&self, module: &mut Module, id: GlobalId) -> Option<()> {
        let mut global = module.global(id).clone();
        let ty = global.value_type;
        if let Some(function) = global.as_function_mut() {
            function.attributes =
                map_attributes(module, function.attributes, |it| self.room(module, it));
            global.value_type = self.values.get(ty);
        } else if self.has_moved(ty) {
            (global.value_type, global.align) =
                (self.room(module, ty), global.align.or(Some(self.align(ty))));
            let zero = module.zero(global.value_type);
            for value in global.operands_mut() {
                *value = if self.size(ty) == 0 { zero } else { self.stored(module, ty, *value)? };
            }
        }
        module.replace_global(id, global);
        Some(())
    }

    /// A GEP's constant bytes, and its other indices, each with its stride.
    fn steps(
        &self,
        module: &Module,
        source: TypeId,
        indices: &[Value],
    ) -> (u64, Vec<(Value, u64)>) {
        let (mut bytes, mut rest, mut outer) = (0_u64, Vec::new(), None);
        for &index in indices {
            let field = module.as_splat_bits(index).unwrap_or(0);
            let inner =
                outer.map_or(Some(source), |ty| module.member_type(ty, field)).unwrap_or(source);
            match (outer.filter(|&ty| module.struct_body(ty).is_some()), module.as_signed(index)) {
                (Some(ty), _) => bytes = bytes.wrapping_add(self.member_offset(module, ty, field)),
                (None, Some(count)) => {
                    bytes = bytes.wrapping_add(self.size(inner).wrapping_mul(count as u64))
                }
                (None, None) => rest.push((index, self.size(inner))),
            }
            outer = Some(inner);
        }
        (bytes, rest)
    }

    fn rewrite_body(&self, module: &Module, body: &mut Body) -> Result<()> {
        let mut replacements = Replacements::new();
        for inst in listed(body) {
            self.rewrite_inst(&mut Builder::before(module, body, inst), inst, &mut replacements)
                .map_err(|error| module.blame_inst(error, body, inst))?;
        }
        body.apply(&replacements);
        for inst in listed(body) {
            let op = self.values.op(module, body[inst].op, |ty| self.room(module, ty));
            body.set_op(inst, op);
            body.set_type(inst, self.values.get(body[inst].ty));
        }
        body.set_params(&body.params().iter().map(|&ty| self.values.get(ty)).collect::<Vec<_>>());
        Ok(())
    }

    fn rewrite_inst(
        &self,
        b: &mut Builder,
        inst: InstId,
        replacements: &mut Replacements,
    ) -> Result<()> {
        let (module, ty, flags) = (b.module, b.body[inst].ty, b.body[inst].flags);
        let is_split = |ty| self.has_moved(ty) && module.is_aggregate(ty);
        let mut budget = SPLIT_SCALARS;
        match (b.body[inst].op, b.body.operands(inst)) {
            (Op::Alloca { ty, align }, _) if self.has_moved(ty) => {
                b.body.set_op(
                    inst,
                    Op::Alloca { ty: self.room(module, ty), align: align.or(Some(self.align(ty))) },
                );
            }
            (Op::Gep { source }, &[mut pointer, ref indices @ ..]) if self.has_moved(source) => {
                let (bytes, rest) = self.steps(module, source, indices);
                for (index, stride) in rest.into_iter().filter(|&(_, stride)| stride > 0) {
                    pointer = b.gep(
                        module.array_type(TypeId::I8, stride),
                        pointer,
                        &[index],
                        Flags::empty(),
                    );
                }
                let offset =
                    module.const_bits(module.with_scalar(ty, module.pointer_sized_int(0)), bytes);
                b.body.rewrite(inst, Op::Gep { source: TypeId::I8 }, ty, &[pointer, offset]);
                b.body.set_flags(inst, Flags::empty());
            }
            (Op::Load(access), &[pointer]) if is_split(ty) => {
                let place = Place { pointer, align: access.align.unwrap_or(self.align(ty)), flags };
                let value = self.load(b, ty, place, &mut budget)?;
                b.body.replace(inst, value, replacements);
            }
            (Op::Store(access), &[value, pointer]) if is_split(b.type_of(value)) => {
                let align = access.align.unwrap_or(self.align(b.type_of(value)));
                self.store(b, value, Place { pointer, align, flags }, &mut budget)?;
                b.body.remove(inst);
            }
            _ => {}
        }
        Ok(())
    }

    /// The members of a type that is accessed by them: those with a size, and where they are.
    fn members(
        &self,
        b: &mut Builder,
        ty: TypeId,
        place: Place,
        budget: &mut u64,
    ) -> Result<Vec<(u32, TypeId, Place)>> {
        let module = b.module;
        let count = module.member_count(ty).filter(|_| self.size(ty) > 0).unwrap_or(0);
        *budget = budget.checked_sub(count).ok_or_else(|| {
            Error::limit(format!(
                "this access would be split into more than {SPLIT_SCALARS} to keep the data layout"
            ))
            .with_help("copy it with `llvm.memcpy`")
        })?;
        let member = |index| {
            let member = module.member_type(ty, index).filter(|&it| self.size(it) > 0)?;
            let offset = self.member_offset(module, ty, index);
            let (pointer, align) = (b.offset(place.pointer, offset), place.align.at_offset(offset));
            Some((index as u32, member, Place { pointer, align, ..place }))
        };
        Ok((0..count).filter_map(member).collect())
    }

    fn load(&self, b: &mut Builder, ty: TypeId, place: Place, budget: &mut u64) -> Result<Value> {
        if !self.has_moved(ty) || !b.module.is_aggregate(ty) {
            return Ok(b
                .inst(Op::Load(Access::aligned(place.align)), ty, place.flags, &[place.pointer])
                .into());
        }
        let mut whole = b.module.poison(ty);
        for (index, member, place) in self.members(b, ty, place, budget)? {
            let member = self.load(b, member, place, budget)?;
            whole = b.insert_value(whole, member, &[index]);
        }
        Ok(whole)
    }

    fn store(&self, b: &mut Builder, value: Value, place: Place, budget: &mut u64) -> Result<()> {
        let ty = b.type_of(value);
        if !self.has_moved(ty) || !b.module.is_aggregate(ty) {
            b.inst(
                Op::Store(Access::aligned(place.align)),
                TypeId::VOID,
                place.flags,
                &[value, place.pointer],
            );
            return Ok(());
        }
        self.members(b, ty, place, budget)?.into_iter().try_for_each(|(index, _, place)| {
            let member = b.member(value, index);
            self.store(b, member, place, budget)
        })
    }
}

#[derive(Clone, Copy)]
struct Place {
    pointer: Value,
    align: Align,
    flags: Flags,
}
