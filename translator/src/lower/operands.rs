//! The rules on a builtin's operands that neither the grammar nor its signature can give.

use spv_ir::{Error, FloatKind, Result, TypeId, Value};

use super::emitter::Emitter;
use crate::mapping::friendly::{Operation, Set};
use crate::mapping::memory::space;
use crate::mapping::signatures;
use crate::spirv::grammar::{self, Class, OperandKind};
use crate::spirv::is_id;
use crate::spirv::spec::{LoopControl, MemorySemantics, Op, OpenclStd100Op as Cl, Scope};

const ORDERS: MemorySemantics = MemorySemantics::ACQUIRE
    .union(MemorySemantics::RELEASE)
    .union(MemorySemantics::ACQUIRE_RELEASE)
    .union(MemorySemantics::SEQUENTIALLY_CONSISTENT);

impl Emitter<'_> {
    pub fn check_operands(
        &self,
        operation: Operation,
        result: TypeId,
        arguments: &[Value],
    ) -> Result<()> {
        let fault = match operation {
            Operation::Core(op)
                if !signatures::is_arithmetic(op) || op == Op::Dot || op == Op::Select =>
            {
                self.fault_of_constants(op, arguments)
                    .or_else(|| self.fault_of_types(op, result, arguments))
            }
            Operation::Core(
                Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended,
            ) => {
                let fields = self.module.struct_body(result).map(|body| &*body.fields);
                let fits = fields == Some(&[self.type_of(arguments[0]); 2]);
                (!fits).then_some("must give a struct of two numbers like its operands")
            }
            Operation::Extended(Set::OpenCl, number)
                if let Some(Cl::vloadn | Cl::vload_halfn | Cl::vloada_halfn) =
                    Cl::from_u32(number)
                    && let &[_, _, count] = arguments
                    && self.module.as_bits(count)
                        != self.module.vector_len(result).map(u64::from) =>
            {
                Some("must be told how many lanes its result has")
            }
            _ => {
                let is_bfloat = |ty| self.module.float_kind(ty) == Some(FloatKind::BFloat);
                let first = arguments.first().map(|&first| self.type_of(first));
                (is_bfloat(result) || first.is_some_and(is_bfloat))
                    .then_some("does not take `bfloat`")
            }
        };
        fault.map_or(Ok(()), |fault| {
            Err(Error::malformed(format!("the builtin `{}` {fault}", operation.name())))
        })
    }

    fn fault_of_constants(&self, op: Op, arguments: &[Value]) -> Option<&'static str> {
        let leading = grammar::info(op).operands().iter().take_while(|it| is_id(it.kind));
        leading.zip(arguments).find_map(|(operand, &argument)| {
            let number = || self.module.as_bits(argument).map(|bits| bits as u32);
            match operand.kind {
                OperandKind::IdScope => match Scope::from_u32(number()?) {
                    None => Some("is given a scope that SPIR-V does not have"),
                    Some(Scope::Subgroup | Scope::Workgroup) => None,
                    Some(_) => (grammar::info(op).name().starts_with("GroupNonUniform"))
                        .then_some("needs the scope of a group"),
                },
                OperandKind::IdMemorySemantics => ((number()? & ORDERS.bits()).count_ones() > 1)
                    .then_some("is given two memory orders"),
                _ => None,
            }
        })
    }

    fn fault_of_types(&self, op: Op, result: TypeId, arguments: &[Value]) -> Option<&'static str> {
        let module = self.module;
        let type_at = |at: usize| arguments.get(at).map(|&argument| self.type_of(argument));
        let (fits, fault) = match op {
            Op::GroupAsyncCopy => {
                let spaces =
                    [module.address_space(type_at(1)?)?, module.address_space(type_at(2)?)?];
                let fits =
                    matches!(spaces, [space::GLOBAL, space::LOCAL] | [space::LOCAL, space::GLOBAL]);
                (fits, "must copy between global and local memory")
            }
            Op::CompositeConstruct => {
                let is_composite = module.member_count(result).is_some()
                    || signatures::is_foreign_number(module, result);
                let misplaces_pointer = !module.is_aggregate(result)
                    && type_at(0).is_some_and(|it| module.is_pointer(it));
                (is_composite && !misplaces_pointer, "must give a composite of its operands")
            }
            Op::ReadClockKHR => (
                result == TypeId::I64 || result == module.vector_type(TypeId::I32, 2),
                "gives an `i64` or a `<2 x i32>`",
            ),
            Op::LoopMerge => {
                let both = u64::from((LoopControl::UNROLL | LoopControl::DONT_UNROLL).bits());
                (
                    module.as_bits(*arguments.get(2)?)? & both != both,
                    "both asks for unrolling and forbids it",
                )
            }
            _ if grammar::info(op).name().starts_with("GroupNonUniform") => {
                (!module.is_aggregate(result), "works only on numbers and vectors")
            }
            Op::ImageTexelPointer | Op::ImageQuerySizeLod | Op::SampledImage => return None,
            _ if grammar::info(op).class == Class::Image && grammar::info(op).since.is_some() => (
                module.bit_size(module.scalar_type(type_at(1)?))? == 32,
                "needs coordinates of 32 bits",
            ),
            _ => return None,
        };
        (!fits).then_some(fault)
    }
}
