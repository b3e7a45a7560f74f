//! The type table.

use super::Numbering;
use crate::bitcode::codes::{self, block, ty as code};
use crate::bitcode::stream::BlockWriter;
use crate::{Error, Result, Symbol, Type};

impl Numbering<'_> {
    pub fn type_block(&self) -> Result<BlockWriter> {
        let module = self.module;
        let (mut out, mut operands) = (BlockWriter::new(block::TYPES), Vec::new());
        out.record(code::COUNT, &[self.types.len() as u64]);
        for &id in &self.types {
            let parts = || module.contained_types(id).map(|part| self.ty(part));
            let mut name = Symbol::EMPTY;
            operands.clear();
            let mut put = |code, head: &[u64], tail: &[u32]| {
                let tail = tail.iter().map(|&number| u64::from(number));
                operands.extend(head.iter().copied().chain(parts()).chain(tail));
                code
            };
            let code = match module.ty(id) {
                &Type::Int(bits) => put(code::INT, &[], &[bits]),
                &Type::Byte(bits) => {
                    self.require(23, "byte types").map(|()| put(code::BYTE, &[], &[bits]))?
                }
                &Type::Pointer(space) => put(code::POINTER, &[], &[space]),
                &Type::Array { len, .. } => put(code::ARRAY, &[len], &[]),
                &Type::Vector { len, scalable, .. } => {
                    put(code::VECTOR, &[len.into()], if scalable { &[1] } else { &[] })
                }
                Type::Struct(body) => put(code::STRUCT, &[body.packed.into()], &[]),
                &Type::Named(named) => {
                    name = module.struct_name(named);
                    match module.struct_body(id) {
                        Some(body) => put(code::NAMED_STRUCT, &[body.packed.into()], &[]),
                        None => put(code::OPAQUE, &[0], &[]),
                    }
                }
                Type::Function(signature) => put(code::FUNCTION, &[signature.variadic.into()], &[]),
                Type::Target(target) => {
                    self.require(16, "target types")?;
                    name = target.name;
                    put(code::TARGET, &[target.types.len() as u64], &target.ints)
                }
                plain => codes::encode(codes::PLAIN_TYPES, plain)
                    .ok_or_else(|| Error::malformed("a value has a typed pointer"))?,
            };
            if name != Symbol::EMPTY {
                out.record_with_bytes(code::NAME, &[], module.bytes(name));
            }
            out.record(code, &operands);
        }
        Ok(out)
    }
}
