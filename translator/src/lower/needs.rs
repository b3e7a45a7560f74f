//! What instructions need because of their operands' types, which the grammar cannot give.

use spv_ir::{Error, FloatKind, Result, TypeId, Value};

use super::emitter::Emitter;
use super::friendly::is_class;
use crate::mapping::friendly::{Operation, Set};
use crate::spirv::Need;
use crate::spirv::grammar::Class;
use crate::spirv::spec::{Capability, Op, OpenclStd100Op};

impl Emitter<'_> {
    pub fn note_needs(
        &mut self,
        operation: Operation,
        ty: TypeId,
        arguments: &[Value],
    ) -> Result<()> {
        self.check_operands(operation, ty, arguments)?;
        let first = arguments.first().map_or(TypeId::VOID, |&first| self.type_of(first));
        match operation {
            Operation::Core(Op::AtomicFlagClear | Op::AtomicFlagTestAndSet) => {}
            Operation::Core(op @ Op::AtomicStore) => {
                self.check_writable(arguments[0])?;
                self.need_atomic(op, self.type_of(arguments[3]))?
            }
            Operation::Core(op) if is_class(operation, Class::Atomic) => {
                if op != Op::AtomicLoad {
                    self.check_writable(arguments[0])?;
                }
                self.need_atomic(op, ty)?
            }
            Operation::Core(
                Op::SDot | Op::UDot | Op::SUDot | Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat,
            ) => {
                self.out.need(match self.module.vector_len(first) {
                    None => Capability::DotProductInput4x8BitPacked,
                    Some(4) if self.module.int_width(first) == Some(8) => {
                        Capability::DotProductInput4x8Bit
                    }
                    Some(_) => Capability::DotProductInputAll,
                });
            }
            Operation::Core(Op::Dot) if self.module.float_kind(ty) == Some(FloatKind::BFloat) => {
                self.out.need(Capability::BFloat16DotProductKHR)
            }
            Operation::Core(Op::GroupNonUniformBroadcast) if !arguments[2].is_constant() => {
                self.out
                    .need(Need::Version(5, "a broadcast from a work-item that is not constant"));
            }
            Operation::Core(op) if self.cx.target.is_shader => self.need_for_image(op, first),
            Operation::Core(Op::ImageWrite) if arguments.len() > 4 => {
                self.out.need(Capability::ImageMipmap)
            }
            Operation::Core(Op::ImageQueryLevels) => self.out.need(Capability::ImageMipmap),
            Operation::Extended(Set::OpenCl, number)
                if number == OpenclStd100Op::printf as u32 && first != TypeId::PTR2 =>
            {
                self.out.need(Need::Extension(
                    "SPV_EXT_relaxed_printf_string_address_space",
                    "a format outside constant memory",
                ));
            }
            _ => {}
        }
        Ok(())
    }

    fn need_atomic(&mut self, op: Op, ty: TypeId) -> Result<()> {
        use Capability::*;
        let by_width = match op {
            Op::AtomicFAddEXT => [AtomicFloat16AddEXT, AtomicFloat32AddEXT, AtomicFloat64AddEXT],
            _ => [AtomicFloat16MinMaxEXT, AtomicFloat32MinMaxEXT, AtomicFloat64MinMaxEXT],
        };
        let computes = matches!(op, Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT);
        let capability = match ty {
            TypeId::HALF if computes => Some(by_width[0]),
            TypeId::FLOAT if computes => Some(by_width[1]),
            TypeId::DOUBLE if computes => Some(by_width[2]),
            TypeId::I64 | TypeId::DOUBLE => Some(Int64Atomics),
            TypeId::I8 | TypeId::I16 | TypeId::I32 | TypeId::HALF | TypeId::FLOAT => None,
            _ => {
                let name = spv_ir::text::type_name(self.module, ty);
                return Err(Error::unsupported(format!("SPIR-V has no Op{op:?} on `{name}`")));
            }
        };
        capability.into_iter().for_each(|capability| self.out.need(capability));
        if op == Op::AtomicFAddEXT && ty == TypeId::HALF {
            self.out.need(Float16);
        }
        Ok(())
    }
}
