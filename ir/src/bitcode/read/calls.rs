//! Calls, and debug records, which before LLVM 19 were calls too.

use smallvec::SmallVec;

use super::function::FunctionReader;
use super::instructions::Head;
use super::metadata::MetadataSlot;
use super::types::{self, TypePair};
use super::values;
use crate::bitcode::codes::{self, call, inst as code};
use crate::bitcode::stream::{Fields, entry, unknown};
use crate::{
    AttrKind, AttrListId, Attribute, Bundle, CallSite, CallSiteId, CallingConv, ConstantKind,
    DebugIntrinsic, DebugRecord, Error, Flags, InlineAsm, Op, Result, TypeId, Value,
};

impl FunctionReader<'_> {
    pub fn bundle(&mut self, fields: &mut Fields<'_>) -> Result<()> {
        let tag = entry(&self.tables.bundle_tags, fields.required()?, "bundle tag")?;
        let start = self.lists.bundled.len();
        while let Some(&first) = fields.0.first() {
            let operand = if first == codes::METADATA_OPERAND {
                let id = self.absolute(fields.take(2)?.0[1]);
                self.metadata_operand(id)?
            } else {
                self.typed_value(fields)?.value
            };
            self.lists.bundled.push(operand);
        }
        self.lists.bundles.push(Bundle { tag, len: (self.lists.bundled.len() - start) as u32 });
        Ok(())
    }

    fn metadata_operand(&mut self, id: u64) -> Result<Value> {
        let operand = self.metadata.operand(self.module, id)?;
        self.looks_ahead |= operand.as_param().is_some();
        Ok(operand)
    }

    pub fn call(
        &mut self,
        form: u32,
        fields: &mut Fields<'_>,
        list: &mut Vec<Value>,
    ) -> Result<Head> {
        let tables = self.tables;
        let (attributes, bits) = (fields.required()?, fields.required()?);
        let is_invoke = form == code::INVOKE;
        if bits & if is_invoke { call::EXPLICIT_INVOKE_TYPE } else { call::EXPLICIT_TYPE } == 0 {
            return Err(Error::unsupported("a call gives no function type of its own"));
        }
        let convention =
            CallingConv((bits >> u32::from(!is_invoke) & call::CONVENTION_MASK) as u16);
        let (mut targets, mut fast_math) = (Vec::new(), 0);
        match form {
            code::INVOKE => self.push_blocks(fields.take(2)?, &mut targets)?,
            code::CALL_BR => {
                targets.push(self.block(fields)?);
                let count = fields.required()?;
                self.push_blocks(fields.take(count)?, &mut targets)?;
            }
            _ if bits & call::HAS_FAST_MATH != 0 => fast_math = fields.required()?,
            _ => {}
        }
        let ty = self.ty(fields)?;
        let callee = self.typed_value(fields)?.value;
        if let Some(intrinsic) = callee.as_global().and_then(|id| tables.debug_intrinsics[id]) {
            return self.debug_call(intrinsic, fields, list);
        }
        list.push(callee);
        let result = self.arguments(ty, fields, list)?;
        let key = [attributes, convention.0.into(), ty.hint.index() as u64];
        let is_plain = self.lists.bundles.is_empty()
            && callee.as_global().is_some()
            && !tables.has_bare_type_attributes;
        let site = match self.lists.sites.get(&key) {
            Some(site) if is_plain => site,
            _ => {
                let hint = |position: usize| self.lists.argument_hints.get(position).copied();
                let attributes = tables.attribute_list(self.module, attributes, hint)?;
                let site =
                    CallSite { signature: ty.id, convention, attributes, bundles: Box::default() };
                let labels = if form == code::CALL_BR { targets.len() - 1 } else { 0 };
                let site = self.complete_site(site, labels, list)?;
                if is_plain { self.lists.sites.insert(key, site) } else { site }
            }
        };
        list.append(&mut targets);
        Ok(match form {
            code::INVOKE => (Op::Invoke(site), result, Flags::empty()),
            code::CALL_BR => (Op::CallBr(site), result, Flags::empty()),
            _ => {
                let tail = codes::decode(call::TAIL_KINDS, bits & call::TAIL_MASK);
                let tail = tail.ok_or_else(|| unknown("kind of tail call:", bits))?;
                (Op::Call(site), result, tail | values::flags(Op::Call(site), fast_math)?)
            }
        })
    }

    /// Adds the waiting bundles, and brings old inline assembly up to date.
    fn complete_site(
        &mut self,
        mut site: CallSite,
        labels: usize,
        list: &mut Vec<Value>,
    ) -> Result<CallSiteId> {
        if let Some(ConstantKind::InlineAsm(assembly)) = self.module.constant_kind(list[0]) {
            if self.tables.types.has_typed_pointers {
                site.attributes = self.with_element_types(assembly, site.attributes)?;
            }
            self.drop_label_arguments(assembly, labels, &mut site, list);
        }
        site.bundles = self.lists.bundles.drain(..).collect();
        list.append(&mut self.lists.bundled);
        Ok(self.module.intern_call_site(site))
    }

    /// Returns the type of the result.
    #[inline]
    fn arguments(
        &mut self,
        ty: TypePair,
        fields: &mut Fields<'_>,
        list: &mut Vec<Value>,
    ) -> Result<TypePair> {
        let signature = self.module.signature(ty.id);
        let signature = signature.ok_or_else(|| Error::malformed("a call has a data type"))?;
        let hinted = ty.useful_hint().and_then(|hint| self.module.signature(hint));
        let hinted = hinted.unwrap_or(signature);
        for &param in &signature.params {
            list.push(match param {
                TypeId::LABEL => self.block(fields)?,
                TypeId::METADATA => self.metadata_operand(self.absolute(fields.required()?))?,
                _ => self.value(fields)?,
            });
        }
        self.lists.argument_hints.clear();
        if self.tables.types.has_typed_pointers {
            self.lists.argument_hints.extend(&hinted.params);
        }
        while signature.variadic && !fields.is_empty() {
            let hint = self.push_typed(fields, list)?.hint;
            self.lists.argument_hints.push(hint);
        }
        Ok(TypePair { id: signature.result, hint: hinted.result })
    }

    /// An indirect operand of inline assembly needs the pointee that a typed pointer implied.
    fn with_element_types(
        &self,
        assembly: &InlineAsm,
        attributes: AttrListId,
    ) -> Result<AttrListId> {
        let module = self.module;
        let mut list = module.attr_list(attributes).clone();
        let constraints = module.bytes(assembly.constraints).split(|&byte| byte == b',');
        let with_arguments = constraints.filter(|text| match text {
            [b'=', rest @ ..] => rest.starts_with(b"*"),
            _ => !matches!(text.first(), None | Some(b'~' | b'!')),
        });
        for (position, (text, &hint)) in with_arguments.zip(&self.lists.argument_hints).enumerate()
        {
            let set = list.param(position);
            let is_indirect = matches!(text, [b'*', ..] | [b'=', b'*', ..]);
            if is_indirect && !module.has_attr(set, AttrKind::ElementType) {
                let added = Attribute::Type(AttrKind::ElementType, types::pointee(module, hint)?);
                list.set_param(position, module.with_attrs(set, [added]));
            }
        }
        Ok(module.intern_attr_list(list))
    }

    /// Before LLVM 15, `callbr` also passed its labels' addresses as its last arguments.
    fn drop_label_arguments(
        &self,
        assembly: &InlineAsm,
        labels: usize,
        site: &mut CallSite,
        list: &mut Vec<Value>,
    ) {
        let module = self.module;
        let text = module.bytes(assembly.constraints);
        let Some(signature) = module.signature(site.signature) else { return };
        let Some(kept) = signature.params.len().checked_sub(labels) else { return };
        if labels == 0 || text.contains(&b'!') {
            return;
        }
        let mut constraints: Vec<Vec<u8>> =
            text.split(|&byte| byte == b',').map(Vec::from).collect();
        for label in
            constraints.iter_mut().rev().filter(|text| !text.starts_with(b"~")).take(labels)
        {
            label.insert(0, b'!');
        }
        let constraints = module.symbol(constraints.join(&b','));
        let upgraded = ConstantKind::InlineAsm(Box::new(InlineAsm { constraints, ..*assembly }));
        list[0] = module.intern_constant(module.constant_type(list[0]), upgraded);
        list.truncate(1 + kept);
        site.signature = module.function_type(signature.result, &signature.params[..kept], false);
        let mut attributes = module.attr_list(site.attributes).clone();
        attributes.params.truncate(kept);
        site.attributes = module.intern_attr_list(attributes);
    }

    /// Adds the values of a location, and returns the flags that they need.
    fn push_location(&mut self, id: u64, list: &mut Vec<Value>) -> Result<Flags> {
        let MetadataSlot::ArgList(start, end) = self.metadata.slot(id)? else {
            list.push(self.metadata_operand(id)?);
            return Ok(Flags::empty());
        };
        for &member in self.metadata.list_members(start..end) {
            list.push(self.metadata.operand(self.module, member)?);
        }
        self.looks_ahead = true;
        Ok(Flags::ARG_LIST)
    }

    fn debug_call(
        &mut self,
        intrinsic: DebugIntrinsic,
        fields: &mut Fields<'_>,
        list: &mut Vec<Value>,
    ) -> Result<Head> {
        let flags = self.push_location(self.absolute(fields.required()?), list)?;
        let location_len = list.len();
        for &relative in fields.rest() {
            list.push(self.metadata_operand(self.absolute(relative))?);
        }
        let (location, rest) = list.split_at(location_len);
        let record = self.module.debug_record_of_call(intrinsic, location, rest);
        let (kind, operands) = record
            .ok_or_else(|| Error::malformed(format!("{intrinsic} has the wrong arguments")))?;
        list.clear();
        list.extend(operands);
        Ok((Op::Debug(kind), TypePair::VOID, flags))
    }

    /// A record follows the instruction that it precedes. With no kind, it is a `#dbg_value` that
    /// names its value as an instruction would.
    pub fn debug_record(
        &mut self,
        kind: Option<DebugRecord>,
        fields: &mut Fields<'_>,
        list: &mut Vec<Value>,
    ) -> Result<()> {
        let location = self.metadata.node(fields.required()?)?;
        let mut ids = SmallVec::<u64, 5>::new();
        ids.push(fields.required()?);
        let mut place = None;
        if kind != Some(DebugRecord::Label) {
            ids.push(fields.required()?);
            place = kind.map(|_| fields.required()).transpose()?;
        }
        if kind == Some(DebugRecord::Assign) {
            let (id, expression, address) =
                (fields.required()?, fields.required()?, fields.required()?);
            ids.extend([id, address, expression]);
        }
        for id in ids {
            list.push(self.metadata_operand(id)?);
        }
        let flags = place.map(|id| self.push_location(id, list)).transpose()?;
        if kind.is_none() {
            self.push_typed(fields, list)?;
        }
        let op = Op::Debug(kind.unwrap_or(DebugRecord::Value));
        let inst = self.emit_record(op, flags.unwrap_or_default(), list)?;
        self.body.debug_locations[inst] = Some(location);
        Ok(())
    }
}
