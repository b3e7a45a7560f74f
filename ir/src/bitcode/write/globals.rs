//! The records of the module block: its target, and its variables, functions and aliases.

use super::numbering::Ordered;
use super::{Numbering, alignment, one_based};
use crate::bitcode::codes::{self, module as code};
use crate::bitcode::stream::BlockWriter;
use crate::{AttrListId, Error, Function, Global, GlobalKind, Result, Symbol, Value, Variable};

macro_rules! variant {
    ($optional:expr) => {
        one_based($optional.map(|variant| variant as u64))
    };
}

struct GlobalWriter<'a> {
    numbering: &'a Numbering<'a>,
    out: &'a mut BlockWriter,
    string_table: Vec<u8>,
    sections: Ordered<Symbol>,
    collectors: Ordered<Symbol>,
    comdats: Ordered<Symbol>,
}

impl Numbering<'_> {
    /// Returns the string table.
    pub fn write_globals(&self, out: &mut BlockWriter) -> Result<Vec<u8>> {
        let module = self.module;
        for (code, text) in [
            (code::TRIPLE, module.triple.as_bytes()),
            (code::DATA_LAYOUT, module.data_layout().text().as_bytes()),
            (code::ASSEMBLY, &module.assembly),
        ] {
            if !text.is_empty() {
                out.record_with_bytes(code, &[], text);
            }
        }
        if let Some(name) = module.source_filename {
            out.record_with_bytes(code::SOURCE_FILENAME, &[], module.bytes(name));
        }
        let (sections, collectors, comdats) = Default::default();
        let mut writer = GlobalWriter {
            numbering: self,
            out,
            string_table: vec![],
            sections,
            collectors,
            comdats,
        };
        for comdat in &module.comdats {
            if writer.comdats.add(comdat.name) {
                let [start, len] = writer.string(module.bytes(comdat.name));
                writer.out.record(code::COMDAT, &[start, len, variant!(Some(comdat.selection))]);
            }
        }
        for &id in self.globals.items() {
            let global = module.global(id);
            let written = writer.global(global, module.global_name(id), module.is_declaration(id));
            written.map_err(|error| module.blame_global(error, id))?;
        }
        for &(intrinsic, signature) in self.debug_intrinsics.items() {
            // LLVM gives an intrinsic its attributes as it reads it.
            let function =
                GlobalKind::Function(Function::new(crate::CallingConv::C, AttrListId::EMPTY));
            let mut global = Global::new(Symbol::EMPTY, signature, function);
            global.address_space = module.data_layout().program_space;
            writer.global(&global, intrinsic.name().as_bytes(), true)?;
        }
        Ok(writer.string_table)
    }
}

impl GlobalWriter<'_> {
    /// Its offset and length in the string table.
    fn string(&mut self, text: &[u8]) -> [u64; 2] {
        self.string_table.extend(text);
        [self.string_table.len() - text.len(), text.len()].map(|number| number as u64)
    }

    /// The number of a section or a collector, whose record comes before its first use.
    fn listed(&mut self, code: u32, name: Option<Symbol>) -> u64 {
        let list = if code == code::SECTION { &mut self.sections } else { &mut self.collectors };
        one_based(name.map(|name| {
            if list.add(name) {
                self.out.record_with_bytes(code, &[], self.numbering.module.bytes(name));
            }
            list.number(name)
        }))
    }

    fn optional(&self, value: Option<Value>) -> u64 {
        one_based(value.map(|value| self.numbering.value(value)))
    }

    fn global(&mut self, global: &Global, name: &[u8], is_declaration: bool) -> Result<()> {
        let numbering = self.numbering;
        let comdat = global.comdat.map(|name| {
            self.comdats.find(name).ok_or_else(|| Error::malformed("its comdat is not defined"))
        });
        let common = Common {
            linkage: codes::encode(codes::LINKAGES, &global.linkage).unwrap_or(0),
            section: self.listed(code::SECTION, global.section),
            comdat: one_based(comdat.transpose()?),
            partition: self
                .string(global.partition.map_or(&[], |name| numbering.module.bytes(name))),
        };
        let mut operands = Vec::with_capacity(24);
        operands.extend(self.string(name));
        operands.push(numbering.ty(global.value_type));
        let code = match &global.kind {
            GlobalKind::Variable(variable) => {
                operands.extend(self.variable(global, variable, &common)?);
                code::VARIABLE
            }
            GlobalKind::Function(function) => {
                operands.extend(self.function(global, function, is_declaration, &common));
                code::FUNCTION
            }
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => {
                let is_alias = matches!(global.kind, GlobalKind::Alias(_));
                operands.extend([global.address_space.into(), numbering.value(*target)]);
                operands.extend([common.linkage, variant!(global.visibility)]);
                if is_alias {
                    operands.extend([variant!(global.dll_storage), variant!(global.thread_local)]);
                    operands.push(variant!(global.unnamed_addr));
                }
                operands.push(global.dso_local.into());
                operands.extend(common.partition);
                if is_alias { code::ALIAS } else { code::IFUNC }
            }
        };
        self.out.record(code, &operands);
        Ok(())
    }

    fn variable(&self, global: &Global, variable: &Variable, common: &Common) -> Result<[u64; 17]> {
        const EXPLICIT_TYPE: u64 = 2;
        let numbering = self.numbering;
        if variable.code_model.is_some() {
            numbering.require(18, "`code_model`")?;
        }
        Ok([
            u64::from(global.address_space) << 2 | EXPLICIT_TYPE | u64::from(variable.constant),
            self.optional(variable.initializer),
            common.linkage,
            alignment(global.align),
            common.section,
            variant!(global.visibility),
            variant!(global.thread_local),
            variant!(global.unnamed_addr),
            variable.externally_initialized.into(),
            variant!(global.dll_storage),
            common.comdat,
            numbering.attributes(numbering.variable_attributes(variable)),
            global.dso_local.into(),
            common.partition[0],
            common.partition[1],
            variable.sanitizers.bits().into(),
            variant!(variable.code_model),
        ])
    }

    fn function(
        &mut self,
        global: &Global,
        function: &Function,
        is_declaration: bool,
        common: &Common,
    ) -> [u64; 19] {
        [
            function.convention.0.into(),
            is_declaration.into(),
            common.linkage,
            self.numbering.attributes(function.attributes),
            alignment(global.align),
            common.section,
            variant!(global.visibility),
            self.listed(code::GC, function.gc),
            variant!(global.unnamed_addr),
            self.optional(function.prologue),
            variant!(global.dll_storage),
            common.comdat,
            self.optional(function.prefix),
            self.optional(function.personality),
            global.dso_local.into(),
            global.address_space.into(),
            common.partition[0],
            common.partition[1],
            alignment(function.preferred_align.filter(|_| self.numbering.llvm >= 23)),
        ]
    }
}

/// The operands that every kind of global looks up in a table.
struct Common {
    linkage: u64,
    section: u64,
    comdat: u64,
    partition: [u64; 2],
}
