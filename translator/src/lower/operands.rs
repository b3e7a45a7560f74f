//! The rules on a builtin's operands that neither the grammar nor its signature can give.

use spv_ir::{Error, FloatKind, Result, TypeId, Value};

use super::emitter::Emitter;
use crate::mapping::friendly::{Operation, Set, constant_string};
use crate::mapping::memory::space;
use crate::mapping::metadata::recorded_capabilities;
use crate::mapping::signatures;
use crate::spirv::grammar::{self, Class, OperandKind};
use crate::spirv::is_id;
use crate::spirv::spec::{
    Capability, LoopControl, MemorySemantics, Op, OpenclStd100Op as Cl, Scope, StorageClass,
};

const ORDERS: MemorySemantics = MemorySemantics::ACQUIRE
    .union(MemorySemantics::RELEASE)
    .union(MemorySemantics::ACQUIRE_RELEASE)
    .union(MemorySemantics::SEQUENTIALLY_CONSISTENT);

const NO_BFLOAT: &str = "does not take `bfloat`";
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
                if !signatures::is_arithmetic(op)
                    || matches!(
                        op,
                        Op::Dot | Op::VectorTimesScalar | Op::Any | Op::All | Op::Select
                    ) =>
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
            Operation::Extended(Set::Printf, _) => {
                let format = arguments.first().and_then(|&it| constant_string(self.module, it));
                (result != TypeId::VOID || format.is_none())
                    .then_some("takes a constant string, and gives nothing")
            }
            Operation::Extended(Set::OpenCl, number)
                if let Some(op) = Cl::from_u32(number)
                    && let fault @ Some(_) = (self.fault_of_lanes(op, result, arguments))
                        .or_else(|| self.fault_of_memory(op, arguments)) =>
            {
                fault
            }
            _ => self.has_bfloat(result, arguments).then_some(NO_BFLOAT),
        };
        fault.map_or(Ok(()), |fault| {
            Err(Error::malformed(format!("the builtin `{}` {fault}", operation.name())))
        })
    }

    fn has_bfloat(&self, result: TypeId, arguments: &[Value]) -> bool {
        let mut types = arguments.iter().map(|&it| self.type_of(it)).chain([result]);
        types.any(|ty| self.module.float_kind(ty) == Some(FloatKind::BFloat))
    }

    /// What the loads and stores of OpenCL.std move.
    fn fault_of_lanes(&self, op: Cl, result: TypeId, arguments: &[Value]) -> Option<&'static str> {
        use Cl::*;
        let moved = match op {
            vloadn | vload_half | vload_halfn | vloada_halfn => result,
            vstoren | vstore_half | vstore_half_r | vstore_halfn | vstore_halfn_r
            | vstorea_halfn | vstorea_halfn_r => self.type_of(*arguments.first()?),
            _ => return None,
        };
        let (lanes, scalar) = (self.module.vector_len(moved), self.module.scalar_type(moved));
        let is_wide = scalar == TypeId::FLOAT || scalar == TypeId::DOUBLE && result == TypeId::VOID;
        Some(match (op, arguments) {
            (vloadn | vload_halfn | vloada_halfn, &[_, _, count])
                if self.module.as_bits(count) != lanes.map(u64::from) =>
            {
                "must be told how many lanes its result has"
            }
            _ if lanes.is_none() != matches!(op, vload_half | vstore_half | vstore_half_r) => {
                "moves a vector just if its name ends in `n`"
            }
            _ if !is_wide && !matches!(op, vloadn | vstoren) => {
                "converts between `half` and `float`"
            }
            _ => return None,
        })
    }

    /// An instruction of OpenCL.std reads or writes through its first pointer.
    fn fault_of_memory(&self, op: Cl, arguments: &[Value]) -> Option<&'static str> {
        use StorageClass::*;
        let space = arguments.iter().find_map(|&it| self.module.address_space(self.type_of(it)))?;
        match (op, self.cx.storage_class(space).ok()?) {
            (_, CrossWorkgroup) => None,
            (Cl::prefetch, _) => Some("needs global memory"),
            (_, Function | Workgroup | Generic) => None,
            (
                Cl::printf | Cl::vloadn | Cl::vload_half | Cl::vload_halfn | Cl::vloada_halfn,
                UniformConstant,
            ) => None,
            (_, UniformConstant) => Some("writes to memory that can only be read"),
            _ => Some("cannot reach this address space"),
        }
    }

    fn fault_of_constants(&self, op: Op, arguments: &[Value]) -> Option<&'static str> {
        let leading = grammar::info(op).operands().iter().take_while(|it| is_id(it.kind));
        let mut on_success = None;
        leading.zip(arguments).find_map(|(operand, &argument)| {
            let number = || self.module.as_bits(argument).map(|bits| bits as u32);
            match operand.kind {
                OperandKind::IdScope | OperandKind::IdMemorySemantics
                    if self.type_of(argument) != TypeId::I32 =>
                {
                    Some("needs an `i32` as its scope or its memory semantics")
                }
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
                ![space::CODE, space::CONSTANT, space::INPUT]
                    .contains(&module.address_space(type_at(0)?)?),
                "is on memory that has no atomics",
            ),
            Op::UConvert | Op::SConvert | Op::FConvert => (
                result != type_at(0)? || signatures::is_foreign_number(module, result),
                "must change the width of its operand",
            ),
            Op::UntypedVariableKHR | Op::UntypedVariableLengthArrayINTEL => {
                (false, "is spelled as an `alloca`")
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
            Op::Dot | Op::VectorTimesScalar | Op::Any | Op::All => {
                let first = type_at(0)?;
                (
                    module.vector_len(first).is_some()
                        || signatures::is_foreign_number(module, first),
                    "needs a vector",
                )
            }
            _ if grammar::info(op).class == Class::Group && self.has_bfloat(result, arguments) => {
                (false, NO_BFLOAT)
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
