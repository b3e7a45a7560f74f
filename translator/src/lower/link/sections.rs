//! The section of a module that each instruction belongs in.

use crate::lower::code::{Code, instructions};
use crate::spirv::grammar::{self, Class};
use crate::spirv::spec::Op;

pub type Sections = [Vec<[u8; 4]>; Section::Imports as usize + 1];

/// The parts of a module after its extensions, in their order.
#[derive(Clone, Copy)]
pub enum Section {
    Sets,
    MemoryModel,
    EntryPoints,
    Modes,
    Strings,
    Names,
    AliasScopes,
    Decorations,
    Declarations,
    Imports,
}

impl Section {
    pub fn of(op: Op) -> Self {
        match op {
            Op::ExtInstImport => Self::Sets,
            Op::MemoryModel => Self::MemoryModel,
            Op::EntryPoint => Self::EntryPoints,
            Op::ExecutionMode | Op::ExecutionModeId => Self::Modes,
            Op::Name | Op::MemberName => Self::Names,
            Op::AliasDomainDeclINTEL | Op::AliasScopeDeclINTEL | Op::AliasScopeListDeclINTEL => {
                Self::AliasScopes
            }
            Op::Function | Op::FunctionParameter | Op::FunctionEnd => Self::Imports,
            _ => match grammar::info(op).class {
                Class::Debug => Self::Strings,
                Class::Annotation => Self::Decorations,
                _ => Self::Declarations,
            },
        }
    }
}

/// Sends each instruction of numbered code to its section.
pub fn distribute(code: &Code, sections: &mut Sections) {
    for (op, words) in instructions(&code.words) {
        sections[Section::of(op) as usize].extend_from_slice(words);
    }
}
