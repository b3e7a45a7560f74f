//! The records of the module block: its target, and its variables, functions and aliases.

use std::cell::Cell;

use super::ModuleReader;
use super::types::{self, TypePair, address_space};
use super::values::{Slot, alignment};
use crate::bitcode::codes::{self, module as code};
use crate::bitcode::stream::{
    Fields, Record, entry, narrow, optional_entry, optional_variant, unknown,
};
use crate::limits::NAME_BYTES_PER_FILE_BYTE;
use crate::model::checked_name;
use crate::{
    AttrSetId, CallingConv, CodeModel, Comdat, ComdatSelection, DataLayout, DebugIntrinsic,
    DllStorage, Error, Function, Global, GlobalId, GlobalKind, Linkage, Origin, Result, Sanitizers,
    Symbol, ThreadLocalMode, UnnamedAddr, Value, Variable, Visibility,
};

pub struct GlobalReader<'a> {
    string_table: &'a [u8],
    /// How many more bytes names may take. They can overlap, and so far outgrow the file.
    name_budget: Cell<usize>,
    sections: Vec<Symbol>,
    collectors: Vec<Symbol>,
    /// The functions that have bodies, in the order of those.
    pub defined: Vec<(GlobalId, TypePair)>,
}

impl<'a> GlobalReader<'a> {
    pub fn new(string_table: &'a [u8], file_len: usize) -> Self {
        let name_budget = Cell::new(file_len.saturating_mul(NAME_BYTES_PER_FILE_BYTE));
        Self {
            string_table,
            name_budget,
            sections: Vec::new(),
            collectors: Vec::new(),
            defined: Vec::new(),
        }
    }
}

/// Constants follow the globals that hold them, so an operand is at first only its number.
fn later(id: u64) -> Result<Value> {
    super::ValueScope::placeholder(id)
}

fn optional_later(number: u64) -> Result<Option<Value>> {
    number.checked_sub(1).map(later).transpose()
}

fn linkage(number: u64) -> Result<Linkage> {
    codes::decode(codes::LINKAGES, number).ok_or_else(|| unknown("linkage", number))
}

fn visibility(fields: &mut Fields<'_>) -> Result<Option<Visibility>> {
    optional_variant(Visibility::ALL, fields.or_zero(), "visibility")
}

fn dll_storage(fields: &mut Fields<'_>) -> Result<Option<DllStorage>> {
    optional_variant(DllStorage::ALL, fields.or_zero(), "DLL storage class")
}

fn thread_local(fields: &mut Fields<'_>) -> Result<Option<ThreadLocalMode>> {
    optional_variant(ThreadLocalMode::ALL, fields.or_zero(), "thread-local mode")
}

fn unnamed_addr(fields: &mut Fields<'_>) -> Result<Option<UnnamedAddr>> {
    optional_variant(UnnamedAddr::ALL, fields.or_zero(), "kind of unnamed_addr")
}

impl ModuleReader<'_> {
    pub(super) fn module_record(&mut self, record: Record<'_>) -> Result<()> {
        let mut fields = record.fields;
        let mut string = || {
            String::from_utf8(fields.text().into_vec())
                .map_err(|_| Error::malformed("the target's description is not UTF-8"))
        };
        match record.code {
            code::VERSION => match fields.required()? {
                codes::MODULE_VERSION => {}
                version => return Err(unknown("module version", version)),
            },
            code::TRIPLE => self.module.triple = string()?,
            code::DATA_LAYOUT => self.module.set_data_layout(DataLayout::parse(&string()?)?),
            code::ASSEMBLY => {
                self.module.assembly.extend(fields.text());
                if self.module.assembly.last().is_some_and(|&last| last != b'\n') {
                    self.module.assembly.push(b'\n');
                }
            }
            code::ASSEMBLY_PROPERTY => {
                let error =
                    Error::unsupported("`module asm` with a target of its own is not supported");
                return Err(error.with_help("move the assembly to a file of its own"));
            }
            code::SOURCE_FILENAME => {
                self.module.source_filename = Some(self.module.symbol(fields.text()));
            }
            code::SECTION => self.globals.sections.push(self.module.symbol(fields.text())),
            code::GC => self.globals.collectors.push(self.module.symbol(fields.text())),
            code::COMDAT => {
                let name = self.table_string(&mut fields)?;
                let selection =
                    optional_variant(ComdatSelection::ALL, fields.required()?, "comdat")?;
                let selection = selection.unwrap_or(ComdatSelection::Any);
                self.module.comdats.push(Comdat { name, selection });
            }
            code::VARIABLE | code::FUNCTION | code::ALIAS | code::IFUNC => {
                self.global(&record, &mut fields)?;
            }
            code::NAMES_OFFSET | code::HASH | code::GUIDS => return Ok(()),
            _ => return Err(record.unknown("module")),
        }
        fields.finish()
    }

    /// A string that the record gives by its offset and length.
    fn table_string(&self, fields: &mut Fields<'_>) -> Result<Symbol> {
        let (start, len): (usize, usize) = (narrow(fields.or_zero())?, narrow(fields.or_zero())?);
        if len == 0 {
            return Ok(Symbol::EMPTY);
        }
        let text = self.globals.string_table.get(start..).and_then(|rest| rest.get(..len));
        let text = text.ok_or_else(|| Error::malformed("a name lies outside the string table"))?;
        let left = self.globals.name_budget.get().checked_sub(len).ok_or_else(|| {
            Error::limit(format!(
                "names take over {NAME_BYTES_PER_FILE_BYTE} times the file's size"
            ))
        })?;
        self.globals.name_budget.set(left);
        Ok(self.module.symbol(checked_name(text)?))
    }

    fn partition(&self, fields: &mut Fields<'_>) -> Result<Option<Symbol>> {
        Ok(Some(self.table_string(fields)?).filter(|&name| name != Symbol::EMPTY))
    }

    fn comdat(&self, fields: &mut Fields<'_>) -> Result<Option<Symbol>> {
        Ok(optional_entry(&self.module.comdats, fields.or_zero(), "comdat")?
            .map(|found| found.name))
    }

    fn global(&mut self, record: &Record<'_>, fields: &mut Fields<'_>) -> Result<()> {
        let name = self.table_string(fields)?;
        let ty = self.tables.types.get(fields.required()?)?;
        let mut global = Global::new(name, ty.id, GlobalKind::Function(Function::default()));
        global.type_hint = ty.useful_hint();
        global.origin = Origin((record.bit / 8) as u32);
        let mut has_body = false;
        match record.code {
            code::VARIABLE => self.variable(&mut global, fields)?,
            code::FUNCTION => has_body = self.function(&mut global, ty, fields)?,
            _ => self.alias(&mut global, record.code == code::IFUNC, fields)?,
        }
        // Linkage and visibility may imply it, whatever the record says.
        let is_hidden = global.visibility.is_some() && global.linkage != Linkage::ExternWeak;
        global.dso_local |= global.linkage.is_local() || is_hidden;
        let pointer = self.tables.types.pointer(&self.module, ty.hint, global.address_space);
        let id = self.module.add_global(global);
        if self.module.global(id).name() != name {
            return Err(Error::malformed(format!("@{} is defined twice", self.module.text(name))));
        }
        self.tables.values.push(Slot { value: id.into(), ty: pointer });
        if has_body {
            self.globals.defined.push((id, ty));
        } else if let Some(intrinsic) = DebugIntrinsic::from_name(self.module.bytes(name)) {
            self.tables.debug_intrinsics[id] = Some(intrinsic);
        }
        Ok(())
    }

    fn variable(&self, global: &mut Global, fields: &mut Fields<'_>) -> Result<()> {
        let bits = fields.required()?;
        if bits & 2 == 0 {
            global.address_space = self.module.address_space(global.value_type).unwrap_or(0);
            let pointer = global.type_hint.take().unwrap_or(global.value_type);
            global.value_type = types::pointee(&self.module, pointer)?;
        } else {
            global.address_space = address_space(bits >> 2)?;
        }
        let mut variable = Variable::new(optional_later(fields.required()?)?, bits & 1 != 0);
        global.linkage = linkage(fields.required()?)?;
        global.align = alignment(fields.required()?)?;
        global.section = optional_entry(&self.globals.sections, fields.required()?, "section")?;
        global.visibility = visibility(fields)?;
        global.thread_local = thread_local(fields)?;
        global.unnamed_addr = unnamed_addr(fields)?;
        variable.externally_initialized = fields.or_zero() != 0;
        global.dll_storage = dll_storage(fields)?;
        global.comdat = self.comdat(fields)?;
        let list =
            optional_entry(&self.tables.attribute_lists, fields.or_zero(), "attribute list")?;
        variable.attributes =
            list.map_or(AttrSetId::EMPTY, |id| self.module.attr_list(id).function);
        global.dso_local = fields.or_zero() != 0;
        global.partition = self.partition(fields)?;
        let sanitizers = fields.or_zero();
        variable.sanitizers = Sanitizers::from_bits(narrow(sanitizers)?)
            .ok_or_else(|| unknown("sanitizer flags", sanitizers))?;
        variable.code_model = optional_variant(CodeModel::ALL, fields.or_zero(), "code model")?;
        global.kind = GlobalKind::Variable(variable);
        Ok(())
    }

    /// Returns whether it has a body.
    fn function(&self, global: &mut Global, ty: TypePair, fields: &mut Fields<'_>) -> Result<bool> {
        let signature = self.module.signature(ty.hint);
        let signature = signature.ok_or_else(|| Error::malformed("a function has a data type"))?;
        let convention = CallingConv(narrow(fields.required()?)?);
        let has_body = fields.required()? == 0;
        global.linkage = linkage(fields.required()?)?;
        let param_hint = |position: usize| signature.params.get(position).copied();
        let attributes =
            self.tables.attribute_list(&self.module, fields.required()?, param_hint)?;
        let mut function = Function::new(convention, attributes);
        global.align = alignment(fields.required()?)?;
        global.section = optional_entry(&self.globals.sections, fields.required()?, "section")?;
        global.visibility = visibility(fields)?;
        function.gc = optional_entry(&self.globals.collectors, fields.or_zero(), "collector")?;
        global.unnamed_addr = unnamed_addr(fields)?;
        function.prologue = optional_later(fields.or_zero())?;
        global.dll_storage = dll_storage(fields)?;
        global.comdat = self.comdat(fields)?;
        function.prefix = optional_later(fields.or_zero())?;
        function.personality = optional_later(fields.or_zero())?;
        global.dso_local = fields.or_zero() != 0;
        global.address_space = match fields.optional() {
            Some(space) => address_space(space)?,
            None => self.module.data_layout().program_space,
        };
        global.partition = self.partition(fields)?;
        function.preferred_align = alignment(fields.or_zero())?;
        global.kind = GlobalKind::Function(function);
        Ok(has_body)
    }

    fn alias(&self, global: &mut Global, is_ifunc: bool, fields: &mut Fields<'_>) -> Result<()> {
        global.address_space = address_space(fields.required()?)?;
        let target = later(fields.required()?)?;
        global.kind = if is_ifunc { GlobalKind::IFunc(target) } else { GlobalKind::Alias(target) };
        global.linkage = linkage(fields.required()?)?;
        global.visibility = visibility(fields)?;
        if !is_ifunc {
            global.dll_storage = dll_storage(fields)?;
            global.thread_local = thread_local(fields)?;
            global.unnamed_addr = unnamed_addr(fields)?;
        }
        global.dso_local = fields.or_zero() != 0;
        global.partition = self.partition(fields)?;
        Ok(())
    }

    pub(super) fn resolve_global_operands(&mut self) -> Result<()> {
        for id in (0..self.module.global_count()).map(GlobalId::new) {
            let resolved = self.module.global_mut(id).operands_mut().try_for_each(|operand| {
                if let Some(number) = operand.as_param() {
                    *operand = entry(&self.tables.values, number.into(), "value")?.value;
                }
                Ok(())
            });
            resolved.map_err(|error| self.module.blame_global(error, id))?;
        }
        Ok(())
    }
}
