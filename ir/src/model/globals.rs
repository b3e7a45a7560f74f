//! Functions, variables, aliases and ifuncs.

use super::{Align, AttachmentsId, AttrListId, AttrSetId, Origin, Symbol, TypeId, Value};
use crate::{entity, named_enum};

entity! { pub struct GlobalId; }

#[derive(Clone, Debug)]
pub struct Global {
    /// Empty if it is numbered. Change it with [`Module::rename_global`](super::Module).
    pub(super) name: Symbol,
    /// What its address points to: a variable's content, or a function's type.
    pub value_type: TypeId,
    pub address_space: u32,
    pub kind: GlobalKind,
    pub linkage: Linkage,
    pub visibility: Option<Visibility>,
    pub dll_storage: Option<DllStorage>,
    pub thread_local: Option<ThreadLocalMode>,
    pub unnamed_addr: Option<UnnamedAddr>,
    pub dso_local: bool,
    pub align: Option<Align>,
    pub section: Option<Symbol>,
    pub partition: Option<Symbol>,
    /// The name of one of [`Module::comdats`](super::Module).
    pub comdat: Option<Symbol>,
    pub metadata: AttachmentsId,
    /// `value_type` with its pointers typed, where the input had typed pointers.
    pub type_hint: Option<TypeId>,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub enum GlobalKind {
    Function(Function),
    Variable(Variable),
    Alias(Value),
    /// Holds the resolver.
    IFunc(Value),
}

/// What a function has besides its [`Body`](super::Body), which the module holds apart.
#[derive(Clone, Debug)]
pub struct Function {
    pub convention: CallingConv,
    pub attributes: AttrListId,
    pub gc: Option<Symbol>,
    /// `prefalign`, a hint.
    pub preferred_align: Option<Align>,
    pub prefix: Option<Value>,
    pub prologue: Option<Value>,
    pub personality: Option<Value>,
}

impl Default for Function {
    fn default() -> Self {
        Self::new(CallingConv::C, AttrListId::EMPTY)
    }
}

impl Function {
    pub fn new(convention: CallingConv, attributes: AttrListId) -> Self {
        Self {
            convention,
            attributes,
            gc: None,
            preferred_align: None,
            prefix: None,
            prologue: None,
            personality: None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Variable {
    /// `None` for a declaration.
    pub initializer: Option<Value>,
    pub constant: bool,
    pub externally_initialized: bool,
    pub code_model: Option<CodeModel>,
    pub sanitizers: Sanitizers,
    pub attributes: AttrSetId,
}

impl Variable {
    pub fn new(initializer: Option<Value>, constant: bool) -> Self {
        Self {
            initializer,
            constant,
            externally_initialized: false,
            code_model: None,
            sanitizers: Sanitizers::empty(),
            attributes: AttrSetId::EMPTY,
        }
    }
}

impl Global {
    /// Hides it from other modules.
    pub fn make_internal(&mut self) {
        (self.linkage, self.visibility, self.dll_storage) = (Linkage::Internal, None, None);
        self.comdat = None;
    }

    /// An external global in address space 0, with nothing else said about it.
    pub fn new(name: Symbol, value_type: TypeId, kind: GlobalKind) -> Self {
        Self {
            name,
            value_type,
            address_space: 0,
            kind,
            linkage: Linkage::External,
            visibility: None,
            dll_storage: None,
            thread_local: None,
            unnamed_addr: None,
            dso_local: false,
            align: None,
            section: None,
            partition: None,
            comdat: None,
            metadata: AttachmentsId::EMPTY,
            type_hint: None,
            origin: Origin::UNKNOWN,
        }
    }

    pub fn name(&self) -> Symbol {
        self.name
    }

    #[inline]
    pub fn as_function(&self) -> Option<&Function> {
        match &self.kind {
            GlobalKind::Function(function) => Some(function),
            _ => None,
        }
    }

    pub fn as_function_mut(&mut self) -> Option<&mut Function> {
        match &mut self.kind {
            GlobalKind::Function(function) => Some(function),
            _ => None,
        }
    }

    pub fn as_variable(&self) -> Option<&Variable> {
        match &self.kind {
            GlobalKind::Variable(variable) => Some(variable),
            _ => None,
        }
    }

    pub fn as_variable_mut(&mut self) -> Option<&mut Variable> {
        match &mut self.kind {
            GlobalKind::Variable(variable) => Some(variable),
            _ => None,
        }
    }

    /// The constants that it holds outside any body, such as an initialiser.
    pub fn operands(&self) -> impl Iterator<Item = Value> + use<> {
        let operands = match &self.kind {
            GlobalKind::Function(function) => {
                [function.prefix, function.prologue, function.personality]
            }
            GlobalKind::Variable(variable) => [variable.initializer, None, None],
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => [Some(*target), None, None],
        };
        operands.into_iter().flatten()
    }

    pub fn operands_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let operands = match &mut self.kind {
            GlobalKind::Function(Function { prefix, prologue, personality, .. }) => {
                [prefix.as_mut(), prologue.as_mut(), personality.as_mut()]
            }
            GlobalKind::Variable(variable) => [variable.initializer.as_mut(), None, None],
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => [Some(target), None, None],
        };
        operands.into_iter().flatten()
    }
}

/// A calling convention, by LLVM's number for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CallingConv(pub u16);

impl CallingConv {
    pub const C: Self = Self(0);
    pub const SPIR_FUNC: Self = Self(75);
    pub const SPIR_KERNEL: Self = Self(76);
}

named_enum! {
    pub enum Linkage {
        External = "external",
        AvailableExternally = "available_externally",
        LinkOnce = "linkonce",
        LinkOnceOdr = "linkonce_odr",
        Weak = "weak",
        WeakOdr = "weak_odr",
        Appending = "appending",
        Internal = "internal",
        Private = "private",
        ExternWeak = "extern_weak",
        Common = "common",
    }
}

impl Linkage {
    /// Whether other modules cannot see the global.
    pub fn is_local(self) -> bool {
        matches!(self, Self::Internal | Self::Private)
    }
}

named_enum! {
    /// In bitcode's order, where they are numbered from 1.
    pub enum Visibility {
        Hidden = "hidden",
        Protected = "protected",
    }
}

named_enum! {
    /// In bitcode's order, where they are numbered from 1.
    pub enum DllStorage {
        Import = "dllimport",
        Export = "dllexport",
    }
}

named_enum! {
    /// In bitcode's order, where they are numbered from 1.
    pub enum ThreadLocalMode {
        GeneralDynamic = "generaldynamic",
        LocalDynamic = "localdynamic",
        InitialExec = "initialexec",
        LocalExec = "localexec",
    }
}

named_enum! {
    /// In bitcode's order, where they are numbered from 1.
    pub enum UnnamedAddr {
        Global = "unnamed_addr",
        Local = "local_unnamed_addr",
    }
}

named_enum! {
    /// In bitcode's order, where they are numbered from 1.
    pub enum CodeModel {
        Tiny = "tiny",
        Small = "small",
        Kernel = "kernel",
        Medium = "medium",
        Large = "large",
    }
}

named_enum! {
    /// In bitcode's order, where they are numbered from 1.
    pub enum ComdatSelection {
        Any = "any",
        ExactMatch = "exactmatch",
        Largest = "largest",
        NoDeduplicate = "nodeduplicate",
        SameSize = "samesize",
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Comdat {
    pub name: Symbol,
    pub selection: ComdatSelection,
}

bitflags::bitflags! {
    /// With bitcode's bits.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Sanitizers: u8 {
        const NO_ADDRESS = 1;
        const NO_HWADDRESS = 2;
        const MEMTAG = 4;
        const ADDRESS_DYNINIT = 8;
    }
}

/// The name of a value or a type that a reader has found. LLVM takes any byte there but zero.
pub(crate) fn checked_name(name: &[u8]) -> crate::Result<&[u8]> {
    if !name.contains(&0) {
        return Ok(name);
    }
    let message = format!("the name `{}` has a NUL", name.escape_ascii());
    Err(crate::Error::malformed(message).with_help("rename it"))
}
