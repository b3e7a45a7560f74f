//! Typed views of a module's entries. A view is a reference and an id; it owns nothing.

use std::fmt::{self, Display};
use std::ops::Deref;

use spv_ir::{Error, Location, Result};

use super::grammar::{self, Class, OpInfo};
use super::module::Record;
use super::spec::Op;
use super::{EntryId, Id, Module};

/// One instruction.
#[derive(Clone, Copy)]
pub struct Entry<'m> {
    module: &'m Module,
    id: EntryId,
    words: &'m [u32],
    info: Option<&'static OpInfo>,
}

impl<'m> Entry<'m> {
    // Most callers want one field, and inlining spares them the others.
    #[inline(always)]
    pub(super) fn new(module: &'m Module, id: EntryId) -> Self {
        let words = &module.words[module.records[id.index()].offset as usize..];
        Self {
            module,
            id,
            words: &words[..(words[0] >> 16) as usize],
            info: grammar::opcode(words[0] as u16),
        }
    }

    pub fn module(self) -> &'m Module {
        self.module
    }

    #[inline]
    pub fn id(self) -> EntryId {
        self.id
    }

    #[inline]
    fn record(self) -> &'m Record {
        &self.module.records[self.id.index()]
    }

    /// For an entry that was decoded, its word offset in the input.
    #[inline]
    pub fn offset(self) -> u32 {
        self.record().offset
    }

    /// All its words, the one with the opcode included.
    #[inline]
    pub fn words(self) -> &'m [u32] {
        self.words
    }

    #[inline]
    pub fn opcode(self) -> u16 {
        self.words[0] as u16
    }

    /// `None` if the grammar does not have the opcode.
    #[inline]
    pub fn info(self) -> Option<&'static OpInfo> {
        self.info
    }

    #[inline]
    pub fn op(self) -> Option<Op> {
        self.info().map(|info| info.op)
    }

    #[inline]
    pub fn is(self, op: Op) -> bool {
        self.opcode() == op as u16
    }

    #[inline]
    /// Whether it declares a variable, with a typed pointer or not.
    pub fn is_variable(self) -> bool {
        self.is(Op::Variable) || self.is(Op::UntypedVariableKHR)
    }

    #[inline]
    pub fn result_type(self) -> Option<Id> {
        self.info().filter(|info| info.has_type).and_then(|_| self.words().get(1).copied())
    }

    #[inline]
    pub fn result(self) -> Option<Id> {
        self.words().get(self.info().filter(|info| info.has_result)?.head_len() - 1).copied()
    }

    /// The words that follow the result. See [`Entry::operands`] for what they mean.
    #[inline]
    pub fn arguments(self) -> &'m [u32] {
        self.words().get(self.info().map_or(1, OpInfo::head_len)..).unwrap_or(&[])
    }

    /// The first `N` arguments and the rest, or an error if there are fewer.
    #[inline]
    pub fn split<const N: usize>(self) -> Result<([u32; N], &'m [u32])> {
        let split = self.arguments().split_first_chunk();
        split.map(|(first, rest)| (*first, rest)).ok_or_else(|| self.malformed("lacks an operand"))
    }

    /// The one before it in the same module, function or block.
    #[inline]
    pub fn previous(self) -> Option<Self> {
        self.record().previous.map(|id| self.module.entry(id))
    }

    #[inline(always)]
    pub fn next(self) -> Option<Self> {
        Some(Self::new(self.module, self.record().next?))
    }

    /// The block or the function that holds it.
    #[inline]
    pub fn parent(self) -> Option<Self> {
        self.record().parent.map(|id| self.module.entry(id))
    }

    #[inline]
    pub fn is_top_level(self) -> bool {
        self.record().parent.is_none()
    }

    /// What a function or a block holds.
    pub fn children(self) -> impl Iterator<Item = Entry<'m>> {
        self.module.children_of(Some(self.id))
    }

    /// The next one in the binary form, whatever holds it.
    #[inline]
    pub fn following(self) -> Option<Self> {
        let holds_others = self.is(Op::Label) || self.is(Op::Function);
        let first_child = if holds_others { self.children().next() } else { None };
        first_child.or_else(|| {
            std::iter::successors(Some(self), |entry| entry.parent()).find_map(Self::next)
        })
    }

    /// The block that holds it.
    pub fn block(self) -> Option<Block<'m>> {
        self.parent()?.as_block()
    }

    pub fn as_value(self) -> Option<Value<'m>> {
        self.result_type().map(|_| Value(self))
    }

    pub fn as_type(self) -> Option<Type<'m>> {
        self.info().filter(|info| info.class == Class::Type && info.has_result).map(|_| Type(self))
    }

    pub fn as_block(self) -> Option<Block<'m>> {
        self.is(Op::Label).then_some(Block(self))
    }

    pub fn as_function(self) -> Option<Function<'m>> {
        self.is(Op::Function).then_some(Function(self))
    }

    /// Such as `OpLoad`.
    pub fn name(self) -> String {
        self.info().map_or_else(
            || format!("opcode {}", self.opcode()),
            |info| format!("Op{}", info.name()),
        )
    }

    pub fn location(self) -> Location {
        Location::Spirv { word: self.offset() }
    }

    /// An error that starts with the instruction's name and goes on with `what`.
    #[cold]
    pub fn malformed(self, what: impl Display) -> Error {
        Error::malformed(format!("{} {what}", self.name())).at(self.location())
    }
}

impl PartialEq for Entry<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl fmt::Debug for Entry<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

macro_rules! views {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub struct $name<'m>(Entry<'m>);

        impl<'m> Deref for $name<'m> {
            type Target = Entry<'m>;

            fn deref(&self) -> &Entry<'m> {
                &self.0
            }
        }
    )*};
}

views! {
    /// An entry whose result has a type.
    Value,
    /// An `OpType…` entry.
    Type,
    /// An `OpLabel`, with the instructions that follow it.
    Block,
    /// An `OpFunction`, with all up to its `OpFunctionEnd`.
    Function,
}

impl<'m> Value<'m> {
    pub fn ty(self) -> Option<Type<'m>> {
        self.module.ty(self.result_type()?)
    }

    /// The bits of a scalar constant that is no specialisation constant, if they fit.
    pub fn constant_bits(self) -> Option<u64> {
        match (self.op()?, self.arguments()) {
            (Op::Constant, &[low]) => Some(low.into()),
            (Op::Constant, &[low, high]) => Some(u64::from(high) << 32 | u64::from(low)),
            (Op::ConstantTrue, _) => Some(1),
            (Op::ConstantFalse, _) => Some(0),
            (Op::ConstantNull, _) => {
                self.ty().filter(|ty| ty.is(Op::TypeBool) || ty.width().is_some()).map(|_| 0)
            }
            _ => None,
        }
    }
}

impl<'m> Type<'m> {
    /// The bits of an integer or a float type.
    pub fn width(self) -> Option<u32> {
        self.arguments().first().copied().filter(|_| self.is(Op::TypeInt) || self.is(Op::TypeFloat))
    }

    pub fn is_signed(self) -> bool {
        self.is(Op::TypeInt) && self.arguments().get(1) == Some(&1)
    }

    /// What a pointer points to.
    pub fn pointee(self) -> Option<Type<'m>> {
        self.module.ty(*self.arguments().get(1).filter(|_| self.is(Op::TypePointer))?)
    }

    /// The storage class of a pointer, typed or not.
    pub fn storage_class(self) -> Option<u32> {
        let is_pointer = self.is(Op::TypePointer) || self.is(Op::TypeUntypedPointerKHR);
        self.arguments().first().copied().filter(|_| is_pointer)
    }

    /// A struct's member, or the element of a vector, a matrix or an array at any index.
    pub fn member(self, index: u32) -> Option<Type<'m>> {
        let position = match self.op()? {
            Op::TypeStruct => index as usize,
            Op::TypeVector | Op::TypeMatrix | Op::TypeArray | Op::TypeRuntimeArray => 0,
            _ => return None,
        };
        self.module.ty(*self.arguments().get(position)?)
    }
}

impl<'m> Block<'m> {
    pub fn function(self) -> Option<Function<'m>> {
        self.parent()?.as_function()
    }

    pub fn previous(self) -> Option<Self> {
        self.0.previous()?.as_block()
    }

    pub fn next(self) -> Option<Self> {
        self.0.next()?.as_block()
    }

    /// All that follows the label.
    pub fn instructions(self) -> impl Iterator<Item = Entry<'m>> {
        self.0.children()
    }

    /// The last instruction, apart from line markers, which may stand between blocks.
    pub fn terminator(self) -> Option<Entry<'m>> {
        let last = self.module.ends_of(Some(self.id)).last.map(|id| self.module.entry(id));
        let mut backwards = std::iter::successors(last, |entry| entry.previous());
        backwards.find(|entry| !entry.is(Op::Line) && !entry.is(Op::NoLine))
    }
}

impl<'m> Function<'m> {
    pub fn parameters(self) -> impl Iterator<Item = Value<'m>> {
        let head = self.0.children().take_while(|entry| !entry.is(Op::Label));
        head.filter(|entry| entry.is(Op::FunctionParameter)).map(Value)
    }

    /// None for a declaration.
    pub fn blocks(self) -> impl Iterator<Item = Block<'m>> {
        self.0.children().filter_map(Entry::as_block)
    }
}

impl Module {
    #[inline]
    pub fn value(&self, id: Id) -> Option<Value<'_>> {
        self.definition(id)?.as_value()
    }

    #[inline]
    pub fn ty(&self, id: Id) -> Option<Type<'_>> {
        self.definition(id)?.as_type()
    }

    /// The text of an `OpString`.
    pub fn string(&self, id: Id) -> Option<Vec<u8>> {
        Some(
            super::split_string(self.definition(id).filter(|it| it.is(Op::String))?.arguments())?.0,
        )
    }

    pub fn functions(&self) -> impl Iterator<Item = Function<'_>> {
        self.top_level_of([Op::Function]).map(Function)
    }
}
