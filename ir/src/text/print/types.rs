//! Types.

use super::Writer;
use crate::{StructBody, Type, TypeId};

impl Writer<'_> {
    #[inline]
    pub fn ty(&mut self, ty: TypeId) -> &mut Self {
        match ty {
            TypeId::I32 => self.put("i32"),
            TypeId::PTR => self.put("ptr"),
            TypeId::I64 => self.put("i64"),
            TypeId::FLOAT => self.put("float"),
            TypeId::DOUBLE => self.put("double"),
            _ => self.other_type(ty),
        }
    }

    fn other_type(&mut self, ty: TypeId) -> &mut Self {
        let module = self.module;
        match *module.ty(ty) {
            Type::Void => self.put("void"),
            Type::Label => self.put("label"),
            Type::Metadata => self.put("metadata"),
            Type::Token => self.put("token"),
            Type::X86Amx => self.put("x86_amx"),
            Type::Int(bits) => self.put("i").number(bits),
            Type::Byte(bits) => {
                self.require(23, "byte type");
                self.put("b").number(bits)
            }
            Type::Float(kind) => self.put(kind.name()),
            Type::Pointer(space) => self.put("ptr").address_space(space, 0),
            Type::TypedPointer { pointee, space } => {
                self.ty(pointee).address_space(space, 0).put("*")
            }
            Type::Vector { element, len, scalable } => {
                self.put("<").put_if(scalable, "vscale x ");
                self.number(len).put(" x ").ty(element).put(">")
            }
            Type::Array { element, len } => {
                self.put("[").number(len).put(" x ").ty(element).put("]")
            }
            Type::Struct(ref body) => self.struct_body(body),
            Type::Named(id) => {
                let label = self.numbering.struct_labels[ty];
                self.put("%").label(module.bytes(module.struct_name(id)), label)
            }
            Type::Function(ref signature) => {
                self.ty(signature.result).put(" (").types(&signature.params);
                self.ellipsis(signature.variadic, signature.params.len()).put(")")
            }
            Type::Target(ref target) => {
                self.require(16, "target(…)");
                self.put("target(").string(module.bytes(target.name));
                self.put_if(!target.types.is_empty(), ", ").types(&target.types);
                for &number in &target.ints {
                    self.put(", ").number(number);
                }
                self.put(")")
            }
        }
    }

    fn types(&mut self, types: &[TypeId]) -> &mut Self {
        self.separated(", ", types, |writer, &ty| _ = writer.ty(ty))
    }

    /// The `...` after `count` parameters.
    pub fn ellipsis(&mut self, wanted: bool, count: usize) -> &mut Self {
        self.put_if(wanted && count > 0, ", ").put_if(wanted, "...")
    }

    /// ` addrspace(N)`, unless both that and the one that would be `implied` are zero.
    #[inline]
    pub fn address_space(&mut self, space: u32, implied: u32) -> &mut Self {
        if space | implied == 0 { self } else { self.put(" addrspace(").number(space).put(")") }
    }

    pub fn struct_body(&mut self, body: &StructBody) -> &mut Self {
        self.braced(body.packed, !body.fields.is_empty(), |writer| _ = writer.types(&body.fields))
    }

    /// The brackets of a struct's type or value, around what `members` writes.
    pub fn braced(&mut self, packed: bool, filled: bool, members: impl Fn(&mut Self)) -> &mut Self {
        members(self.put_if(packed, "<").put("{").put_if(filled, " "));
        self.put_if(filled, " ").put("}").put_if(packed, ">")
    }
}
