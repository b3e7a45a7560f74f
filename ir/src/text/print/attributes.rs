//! Attributes, their groups, and calling conventions.

use super::Writer;
use crate::text::spelling::{
    ALLOC_KINDS, CALLING_CONVENTIONS, CAPTURES, DENORMAL_MODES, FLOAT_CLASSES, RISCV_VLS_32,
    Spelling,
};
use crate::{
    AttrKind, AttrSetId, Attribute, CallingConv, MemoryAccess, MemoryEffects, MemoryPlace, Symbol,
};

impl Writer<'_> {
    /// A space and the convention, unless it is C's.
    pub fn convention(&mut self, CallingConv(number): CallingConv) -> &mut Self {
        // Every LLVM reads a convention's number, but some names came or went after LLVM 15.
        let has_name =
            !matches!(number, 21 | 81 | 82 | 102..) || number > 101 && self.version >= 22;
        match CALLING_CONVENTIONS.name(number.into()).filter(|_| has_name) {
            _ if number == 0 => self,
            Some(name) => self.put(" ").put(name),
            None if has_name && (RISCV_VLS_32..RISCV_VLS_32 + 12).contains(&number) => {
                self.put(" riscv_vls_cc(").number(32u32 << (number - RISCV_VLS_32)).put(")")
            }
            None => self.put(" cc ").number(number),
        }
    }

    /// Each attribute, after a space.
    #[inline]
    pub fn attributes(&mut self, set: AttrSetId) -> &mut Self {
        if set != AttrSetId::EMPTY {
            self.module.attr_set(set).iter().for_each(|attribute| self.attribute(attribute, false));
        }
        self
    }

    /// ` #N`, unless the set is empty.
    pub fn group(&mut self, set: AttrSetId) -> &mut Self {
        let number = self.numbering.group_numbers[set];
        if set == AttrSetId::EMPTY { self } else { self.put(" #").number(number) }
    }

    pub fn attribute_groups(&mut self) {
        let (module, groups) = (self.module, &self.numbering.groups.order);
        self.put_if(!groups.is_empty(), "\n");
        for &set in groups {
            self.put("attributes").group(set).put(" = {");
            module.attr_set(set).iter().for_each(|attribute| self.attribute(attribute, true));
            self.put(" }\n");
        }
    }

    pub fn attribute(&mut self, attribute: &Attribute, in_group: bool) {
        let module = self.module;
        self.put(" ");
        if let Some(kind) = attribute.kind() {
            self.require(kind.since(), kind.name());
            self.put(kind.name());
        }
        match *attribute {
            Attribute::Flag(_) | Attribute::Int(AttrKind::UwTable, 2) => self,
            Attribute::Int(AttrKind::DeadOnReturn, u64::MAX) => self,
            Attribute::Int(AttrKind::Align | AttrKind::AlignStack, bytes) if in_group => {
                self.put("=").number(bytes)
            }
            Attribute::Int(AttrKind::Align, bytes) => self.put(" ").number(bytes),
            Attribute::Int(kind, number) => self.put("(").attribute_number(kind, number).put(")"),
            Attribute::Type(_, ty) => self.put("(").ty(ty).put(")"),
            Attribute::Range(low, high) => {
                self.put("(").typed_constant(low).put(", ").constant(high).put(")")
            }
            Attribute::Initializes(ref ranges) => {
                self.put("(").separated(", ", ranges, |writer, &(start, end)| {
                    writer.put("(").number(start).put(", ").number(end).put(")");
                });
                self.put(")")
            }
            Attribute::String(key, Symbol::EMPTY) => self.string(module.bytes(key)),
            Attribute::String(key, value) => {
                self.string(module.bytes(key)).put("=").string(module.bytes(value))
            }
        };
    }

    fn attribute_number(&mut self, kind: AttrKind, number: u64) -> &mut Self {
        let (high, low) = (number >> 32, number as u32);
        match kind {
            AttrKind::UwTable => self.put("sync"),
            AttrKind::AllocSize if low == u32::MAX => self.number(high),
            AttrKind::AllocSize | AttrKind::VScaleRange => self.number(high).put(",").number(low),
            AttrKind::AllocKind => self.put("\"").flag_names(&ALLOC_KINDS, number, ",").put("\""),
            AttrKind::NoFpClass => self.flag_names(&FLOAT_CLASSES, number, " "),
            AttrKind::Memory => self.memory_effects(MemoryEffects(number)),
            AttrKind::Captures => {
                let (other, result) = (number >> 4 & 15, number & 15);
                if other != 0 || result == 0 {
                    self.flag_names(&CAPTURES, other, ", ").put_if(other != result, ", ");
                }
                if other == result {
                    self
                } else {
                    self.put("ret: ").flag_names(&CAPTURES, result, ", ")
                }
            }
            AttrKind::DenormalFpEnv => {
                let (general, float) = (number & 15, number >> 4 & 15);
                if general != 0 || float == 0 {
                    self.denormal_mode(general).put_if(general != float, ", ");
                }
                if general == float { self } else { self.put("float: ").denormal_mode(float) }
            }
            AttrKind::DeadOnReturn => {
                self.require(23, "dead_on_return(size)");
                self.number(number)
            }
            _ => self.number(number),
        }
    }

    fn flag_names(&mut self, spelling: &Spelling, mut bits: u64, separator: &str) -> &mut Self {
        if bits == 0 {
            return self.put(spelling.name(0).unwrap_or_default());
        }
        self.separated(separator, spelling.take_flags(&mut bits), |writer, name| {
            _ = writer.put(name)
        })
    }

    fn denormal_mode(&mut self, mode: u64) -> &mut Self {
        let [output, input] =
            [mode & 3, mode >> 2].map(|it| DENORMAL_MODES.name(it).unwrap_or_default());
        self.put(output);
        if input == output { self } else { self.put("|").put(input) }
    }

    fn memory_effects(&mut self, mut effects: MemoryEffects) -> &mut Self {
        use MemoryPlace::{Errno, Inaccessible, Other, Target0, Target1};
        let general = effects.at(Other);
        // A place that this LLVM lacks is part of the one that it was split from.
        let newer = [(Errno, 21, Other), (Target0, 22, Inaccessible), (Target1, 22, Inaccessible)];
        let lacking = newer.iter().filter(|row| self.version < row.1);
        for &(place, _, whole) in lacking.clone() {
            if effects.at(place) != general {
                let joined = effects.at(whole) as usize | effects.at(place) as usize;
                effects = effects.with(whole, MemoryAccess::ALL[joined]);
            }
        }
        let general = effects.at(Other);
        let effects = lacking.fold(effects, |effects, row| effects.with(row.0, general));
        let mut own =
            MemoryPlace::ALL.iter().filter(|&&place| effects.at(place) != general).peekable();
        if general != MemoryAccess::None || own.peek().is_none() {
            self.put(general.name()).put_if(own.peek().is_some(), ", ");
        }
        self.separated(", ", own, |it, &place| {
            _ = it.put(place.name()).put(": ").put(effects.at(place).name())
        })
    }
}
