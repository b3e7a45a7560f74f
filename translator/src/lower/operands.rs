//! The rules on a builtin's operands that neither the grammar nor its signature can give.

use spv_ir::{Error, FloatKind, Result, TypeId, Value};

use super::emitter::Emitter;
use crate::mapping::friendly::{Operation, Set};
use crate::mapping::memory::space;
use crate::mapping::metadata::recorded_capabilities;
use crate::mapping::signatures;
use crate::spirv::grammar::{self, Class, OperandKind};
use crate::spirv::is_id;
use crate::spirv::spec::{
    Capability, LoopControl, MemorySemantics, Op, OpenclStd100Op as Cl, Scope,
};

const ORDERS: MemorySemantics = MemorySemantics::ACQUIRE
    .union(MemorySemantics::RELEASE)
    .union(MemorySemantics::ACQUIRE_RELEASE)
    .union(MemorySemantics::SEQUENTIALLY_CONSISTENT);

const NEEDS_VULKAN_MODEL: &str = "is given an operand that needs Vulkan's memory model";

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
            Operation::Extended(Set::OpenCl, number)
                if self.writes_constant_memory(number, arguments) =>
            {
                Some("writes to memory that can only be read")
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

    /// What an instruction of OpenCL.std writes through is its last pointer.
    fn writes_constant_memory(&self, number: u32, arguments: &[Value]) -> bool {
        let pointer = arguments.iter().rfind(|&&it| self.module.is_pointer(self.type_of(it)));
        pointer.is_some_and(|&it| self.check_writable(it).is_err())
            && !matches!(
                Cl::from_u32(number),
                Some(
                    Cl::printf
                        | Cl::prefetch
                        | Cl::vloadn
                        | Cl::vload_half
                        | Cl::vload_halfn
                        | Cl::vloada_halfn
                )
            )
    }

    fn fault_of_constants(&self, op: Op, arguments: &[Value]) -> Option<&'static str> {
        let leading = grammar::info(op).operands().iter().take_while(|it| is_id(it.kind));
        let mut on_success = None;
        leading.zip(arguments).find_map(|(operand, &argument)| {
            let number = || self.module.as_bits(argument).map(|bits| bits as u32);
            match operand.kind {
                OperandKind::IdScope => match Scope::from_u32(number()?) {
                    None => Some("is given a scope that SPIR-V does not have"),
                    Some(Scope::Subgroup) => None,
                    Some(Scope::Workgroup) if op == Op::GroupNonUniformRotateKHR => None,
                    Some(_) if grammar::info(op).name().starts_with("GroupNonUniform") => {
                        Some("needs the scope Subgroup")
                    }
                    Some(Scope::QueueFamily) if !self.has_vulkan_memory_model() => {
                        Some(NEEDS_VULKAN_MODEL)
                    }
                    Some(Scope::ShaderCallKHR) if !self.cx.target.is_shader => {
                        Some("is given a scope that only shaders have")
                    }
                    Some(_) => None,
                },
                OperandKind::IdMemorySemantics => {
                    let semantics = MemorySemantics::from_bits_retain(number()?);
                    self.fault_of_semantics(op, semantics, on_success.replace(semantics))
                }
                _ => None,
            }
        })
    }

    fn has_vulkan_memory_model(&self) -> bool {
        recorded_capabilities(self.module).any(|it| it == Capability::VulkanMemoryModel as u32)
    }

    /// `on_success` is given with the semantics of a comparison that fails.
    fn fault_of_semantics(
        &self,
        op: Op,
        semantics: MemorySemantics,
        on_success: Option<MemorySemantics>,
    ) -> Option<&'static str> {
        use MemorySemantics as Bits;
        let (acquiring, releasing) =
            (Bits::ACQUIRE | Bits::ACQUIRE_RELEASE, Bits::RELEASE | Bits::ACQUIRE_RELEASE);
        let (order, has) = (semantics & ORDERS, |bits| semantics.intersects(bits));
        let only_reads = op == Op::AtomicLoad || on_success.is_some();
        let only_writes = matches!(op, Op::AtomicStore | Op::AtomicFlagClear);
        let outdoes = |success: Bits| {
            !success.contains(Bits::SEQUENTIALLY_CONSISTENT)
                && (order == Bits::SEQUENTIALLY_CONSISTENT
                    || order == Bits::ACQUIRE && !success.intersects(acquiring))
                || has(Bits::MAKE_VISIBLE) && !success.contains(Bits::MAKE_VISIBLE)
                || has(Bits::VOLATILE) != success.contains(Bits::VOLATILE)
        };
        Some(if order.bits().count_ones() > 1 {
            "is given two memory orders"
        } else if only_reads && has(releasing) || only_writes && has(acquiring) {
            "is given a memory order for an access that it does not make"
        } else if on_success.is_some_and(outdoes) {
            "orders more when it fails than when it succeeds"
        } else if has(Bits::UNIFORM_MEMORY) && !self.cx.target.is_shader {
            "orders memory that only shaders have"
        } else if has(Bits::OUTPUT_MEMORY
            | Bits::MAKE_AVAILABLE
            | Bits::MAKE_VISIBLE
            | Bits::VOLATILE)
            && !self.has_vulkan_memory_model()
        {
            NEEDS_VULKAN_MODEL
        } else if has(Bits::MAKE_AVAILABLE) && !has(releasing)
            || has(Bits::MAKE_VISIBLE) && !has(acquiring)
            || has(Bits::VOLATILE) && grammar::info(op).class != Class::Atomic
        {
            "is given memory semantics that do not belong together"
        } else {
            return None;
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
            _ if grammar::info(op).class == Class::Atomic => (
                module.address_space(type_at(0)?)? != space::CODE,
                "cannot reach a function's code",
            ),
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
