//! Carries the attributes and metadata of globals through SPIR-V, as `NonSemantic.AuxData`.
//!
//! Both directions work on finished modules, and match globals to ids by name. The instructions
//! go at the module's end, where every function that they name is already defined.

use hashbrown::HashMap;
use spv_ir::{
    AttrKind, AttrSetId, Attribute, Error, GlobalId, GlobalKind, Md, Module, Result, TypeId, text,
};

use crate::spirv::grammar::Class;
use crate::spirv::spec::{Capability, Decoration, Op};
use crate::spirv::{
    self, Allowance, Annotations, Entry, EntryId, Id, NON_SEMANTIC_EXTENSION, Place, Version,
    split_string, string_words,
};

const SET: &[u8] = b"NonSemantic.AuxData";
// The instructions for functions. Those for variables are numbered this much higher.
const METADATA: u32 = 0;
const ATTRIBUTE: u32 = 1;
const OF_VARIABLE: u32 = 2;

/// The numbers that metadata may hold: the type, its opcode, its bits, and what enables it.
const NUMBERS: [(TypeId, Op, u32, Option<Capability>); 6] = [
    (TypeId::I8, Op::TypeInt, 8, Some(Capability::Int8)),
    (TypeId::I16, Op::TypeInt, 16, Some(Capability::Int16)),
    (TypeId::I32, Op::TypeInt, 32, None),
    (TypeId::I64, Op::TypeInt, 64, Some(Capability::Int64)),
    (TypeId::FLOAT, Op::TypeFloat, 32, None),
    (TypeId::DOUBLE, Op::TypeFloat, 64, Some(Capability::Float64)),
];

/// The functions and variables that have a name, as a linker or a host would know them.
fn named_ids(module: &spirv::Module) -> Vec<(Vec<u8>, Id)> {
    let annotations = Annotations::of(module);
    let name = |entry: Entry| match (entry.op()?, entry.result()) {
        (Op::EntryPoint, _) => {
            let ([_, id], rest) = entry.split().ok()?;
            Some((split_string(rest)?.0, id))
        }
        (Op::Function | Op::Variable | Op::UntypedVariableKHR, Some(id)) => {
            let linked = annotations.find(id, Decoration::LinkageAttributes).and_then(split_string);
            Some((linked.map(|(name, _)| name).or_else(|| annotations.name(id))?, id))
        }
        _ => None,
    };
    module.top_level().filter_map(name).collect()
}

fn attributes_of(module: &Module, id: GlobalId) -> AttrSetId {
    match &module.global(id).kind {
        GlobalKind::Function(function) => module.attr_list(function.attributes).function,
        GlobalKind::Variable(variable) => variable.attributes,
        _ => AttrSetId::EMPTY,
    }
}

/// Adds to `output` what the globals of `module`, which it was lowered from, have.
pub fn write_auxdata(
    module: &Module,
    output: &mut spirv::Module,
    allowance: &Allowance,
    notes: &mut Vec<String>,
) -> Result<()> {
    let mut targets = named_ids(output);
    let mut seen = hashbrown::HashSet::new();
    targets.retain(|&(_, id)| seen.insert(id));
    let mut writer = Writer::new(output);
    let mut instructions = Vec::new();
    for (name, target) in targets {
        let Some(id) = module.find_global(&name) else { continue };
        let global = module.global(id);
        let family = if global.as_function().is_some() { 0 } else { OF_VARIABLE };
        for attribute in module.attr_set(attributes_of(module, id)) {
            let texts = match *attribute {
                Attribute::String(key, value) => [key, value].map(|it| module.bytes(it).to_vec()),
                _ => [text::attribute_text(module, attribute), Vec::new()],
            };
            let mut words = vec![family + ATTRIBUTE, target];
            for text in &texts[..if texts[1].is_empty() { 1 } else { 2 }] {
                words.push(writer.string(text)?);
            }
            instructions.push(words);
        }
        for attached in module.attachments(global.metadata) {
            let kind = module.text(attached.kind);
            if kind == "dbg" || kind.starts_with("spirv.") {
                continue;
            }
            let mut words = vec![Some(family + METADATA), Some(target)];
            words.push(Some(writer.string(module.bytes(attached.kind))?));
            for &operand in &module.node(attached.node).operands {
                words.push(writer.operand(module, operand)?);
            }
            match words.into_iter().collect() {
                Some(words) => instructions.push(words),
                None => notes.push(format!(
                    "left out !{kind} of @{}: auxiliary data holds only strings and numbers",
                    String::from_utf8_lossy(&name)
                )),
            }
        }
    }
    writer.finish(instructions, allowance)
}

struct Writer<'a> {
    output: &'a mut spirv::Module,
    /// Each string, type, number and capability, by its opcode and its words less the result.
    declared: HashMap<(Op, Vec<u32>), Id>,
    /// The first entry after the modes, and the first function.
    after_modes: Option<EntryId>,
    first_function: Option<EntryId>,
}

impl<'a> Writer<'a> {
    fn new(output: &'a mut spirv::Module) -> Self {
        let reusable = output.top_level().filter_map(|entry| match entry.op()? {
            op @ (Op::TypeVoid | Op::TypeBool | Op::TypeInt | Op::TypeFloat | Op::Capability) => {
                Some(((op, entry.arguments().to_vec()), entry.result().unwrap_or_default()))
            }
            _ => None,
        });
        let is_head = |entry: &Entry| {
            entry.is(Op::Extension)
                || entry.is(Op::ExtInstImport)
                || entry.info().is_some_and(|info| info.class == Class::Mode)
        };
        let after_modes = output.top_level().find(|entry| !is_head(entry)).map(Entry::id);
        let first_function = output.functions().next().map(|function| function.id());
        Self { declared: reusable.collect(), after_modes, first_function, output }
    }

    fn declare(&mut self, op: Op, ty: Option<Id>, operands: &[u32]) -> Result<Id> {
        let key = (op, [ty.as_slice(), operands].concat());
        if let Some(&id) = self.declared.get(&key) {
            return Ok(id);
        }
        let next = if op == Op::String { self.after_modes } else { self.first_function };
        let place = next.map_or(Place::End, Place::Before);
        let (_, id) = self.output.insert_result(place, op, ty, operands)?;
        self.declared.insert(key, id);
        Ok(id)
    }

    fn string(&mut self, text: &[u8]) -> Result<Id> {
        if text.contains(&0) || str::from_utf8(text).is_err() {
            return Err(Error::unsupported(
                "an attribute or metadata is no string that SPIR-V can hold",
            )
            .with_help("leave out --spirv-preserve-auxdata"));
        }
        self.declare(Op::String, None, &string_words(text).collect::<Vec<_>>())
    }

    fn operand(&mut self, module: &Module, operand: Md) -> Result<Option<Id>> {
        if let Md::String(text) = operand {
            return self.string(module.bytes(text)).map(Some);
        }
        let Some(value) = operand.as_value() else { return Ok(None) };
        let Some(bits) = module.as_bits(value) else { return Ok(None) };
        let ty = module.constant_type(value);
        if ty == TypeId::I1 {
            let ty = self.declare(Op::TypeBool, None, &[])?;
            let op = if bits == 0 { Op::ConstantFalse } else { Op::ConstantTrue };
            return self.declare(op, Some(ty), &[]).map(Some);
        }
        let Some(&(_, op, width, capability)) = NUMBERS.iter().find(|row| row.0 == ty) else {
            return Ok(None);
        };
        if let Some(words) = capability.map(|it| vec![it as u32])
            && self.declared.insert((Op::Capability, words.clone()), 0).is_none()
        {
            self.add_to_head(Op::Capability, &words)?;
        }
        let ty = self.declare(op, None, &[width, 0][..if op == Op::TypeInt { 2 } else { 1 }])?;
        let words = [bits as u32, (bits >> 32) as u32];
        self.declare(Op::Constant, Some(ty), &words[..width.div_ceil(32) as usize]).map(Some)
    }

    /// Adds a capability, an extension or an import, after those of its kind.
    fn add_to_head(&mut self, op: Op, operands: &[u32]) -> Result<()> {
        let order = [Op::Capability, Op::Extension, Op::ExtInstImport];
        let earlier = order.split_inclusive(|&each| each == op).next().unwrap_or_default();
        let next = self.output.top_level().find(|entry| !earlier.iter().any(|&op| entry.is(op)));
        let place = next.map_or(Place::End, |entry| Place::Before(entry.id()));
        self.output.insert(place, op, operands).map(drop)
    }

    fn finish(mut self, instructions: Vec<Vec<u32>>, allowance: &Allowance) -> Result<()> {
        if instructions.is_empty() {
            return Ok(());
        }
        let extension: Vec<u32> = string_words(NON_SEMANTIC_EXTENSION.as_bytes()).collect();
        let has_it = |entry: Entry| entry.is(Op::Extension) && entry.arguments() == extension;
        if self.output.header.version < Version::V1_6 && !self.output.top_level().any(has_it) {
            if !allowance.forbids(NON_SEMANTIC_EXTENSION) {
                self.add_to_head(Op::Extension, &extension)?;
            } else if allowance.max_version >= Version::V1_6
                && self.output.header.version >= Version::V1_4
            {
                // From an earlier version, the entry points would have to list more variables.
                self.output.header.version = Version::V1_6;
            } else {
                return Err(Error::forbidden(format!(
                    "auxiliary data needs {NON_SEMANTIC_EXTENSION}"
                ))
                .with_help(format!("allow it with --spirv-ext=+{NON_SEMANTIC_EXTENSION}")));
            }
        }
        let set = self.output.fresh_id();
        let import: Vec<u32> = [set].into_iter().chain(string_words(SET)).collect();
        self.add_to_head(Op::ExtInstImport, &import)?;
        let void = self.declare(Op::TypeVoid, None, &[])?;
        for words in instructions {
            let operands = [&[set], &words[..]].concat();
            self.output.insert_result(Place::End, Op::ExtInst, Some(void), &operands)?;
        }
        Ok(())
    }
}

/// Gives the globals of `module` what `input`, which it was lifted from, has on record.
pub fn read_auxdata(input: &spirv::Module, module: &mut Module) -> Result<()> {
    let names: HashMap<Id, Vec<u8>> =
        named_ids(input).into_iter().rev().map(|(name, id)| (id, name)).collect();
    for entry in input.entries().filter(|entry| entry.extended_set_name().as_deref() == Some(SET)) {
        let ([_, number, target, key], values) = entry.split()?;
        let Some(id) = names.get(&target).and_then(|name| module.find_global(name)) else {
            continue;
        };
        let bad = || entry.malformed("is no auxiliary data that we know");
        let key = input.string(key).filter(|_| number < 2 * OF_VARIABLE).ok_or_else(bad)?;
        if number % OF_VARIABLE == ATTRIBUTE {
            let value = values.first().map(|&value| input.string(value).ok_or_else(bad));
            let attribute = attribute(module, &key, value.transpose()?);
            add_attribute(module, id, attribute);
            continue;
        }
        let (kind, attached) =
            (str::from_utf8(&key).map_err(|_| bad())?, module.global(id).metadata);
        let operands = values.iter().map(|&value| lift_operand(input, module, value));
        let node = module.add_tuple(operands.collect::<Option<Vec<_>>>().ok_or_else(bad)?);
        module.global_mut(id).metadata = module.with_attachment(attached, kind, node);
    }
    spv_ir::verify::verify(module)
}

fn lift_operand(input: &spirv::Module, module: &Module, id: Id) -> Option<Md> {
    if let Some(text) = input.string(id) {
        return Some(module.md_string(text));
    }
    let value = input.value(id)?;
    let ty = value.ty()?;
    let row = NUMBERS.iter().find(|row| ty.is(row.1) && ty.width() == Some(row.2));
    let ty = if ty.is(Op::TypeBool) { TypeId::I1 } else { row?.0 };
    Some(Md::Value(module.const_bits(ty, value.constant_bits()?)))
}

/// A key with no value may spell one of LLVM's own attributes, which the IR's reader tells.
fn attribute(module: &Module, key: &[u8], value: Option<Vec<u8>>) -> Attribute {
    let own = || {
        AttrKind::from_name(key.split(|&byte| byte == b'(').next()?)?;
        let mut probe = text::parse(&[b"declare void @f() ", key].concat()).ok()?;
        spv_ir::upgrade::upgrade(&mut probe, &Default::default()).ok()?;
        match probe.attr_set(attributes_of(&probe, probe.find_global("f")?)) {
            [only @ (Attribute::Flag(_) | Attribute::Int(..))] => Some(only.clone()),
            _ => None,
        }
    };
    value.is_none().then(own).flatten().unwrap_or_else(|| {
        Attribute::String(module.symbol(key), module.symbol(value.unwrap_or_default()))
    })
}

fn add_attribute(module: &mut Module, id: GlobalId, attribute: Attribute) {
    let set = module.with_attrs(attributes_of(module, id), [attribute]);
    let list = module.global(id).as_function().map(|function| {
        let mut list = module.attr_list(function.attributes).clone();
        list.function = set;
        module.intern_attr_list(list)
    });
    match (&mut module.global_mut(id).kind, list) {
        (GlobalKind::Function(function), Some(list)) => function.attributes = list,
        (GlobalKind::Variable(variable), _) => variable.attributes = set,
        _ => {}
    }
}
