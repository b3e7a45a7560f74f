//! What a call of each function means, worked out once for each declaration.

use smallvec::SmallVec;
use spv_ir::entity::SideTable;
use spv_ir::intrinsics::Intrinsic;
use spv_ir::{AttrKind, GlobalId, Module, TypeId};

use super::friendly::{Friendly, Operation};
use super::mangling;
use super::signatures::{self, Instance, Shape};
use crate::spirv::grammar::{self, Class, LogicalOperand};
use crate::spirv::spec::Op;

#[derive(Clone, Default)]
pub enum Callee {
    /// One that the module defines or imports.
    #[default]
    Function,
    Intrinsic(Intrinsic),
    Builtin(Box<Builtin>),
}

/// A declaration that stands for a SPIR-V instruction.
#[derive(Clone)]
pub struct Builtin {
    pub name: Friendly,
    pub operands: &'static [LogicalOperand],
    pub shapes: Option<&'static [Shape]>,
    /// The type of the instruction's result.
    pub result: TypeId,
    /// Whether the call's first argument is not an operand, but where the result goes.
    pub returns_in_memory: bool,
    /// For each operand that is a pointer, what it points to, if the signature or the name says.
    pub pointees: SmallVec<Option<TypeId>, 4>,
    /// For each operand that the call passes by its address, its type.
    pub loaded: SmallVec<Option<TypeId>, 4>,
    pub is_well_typed: bool,
}

#[derive(Default)]
pub struct Callees {
    by_id: SideTable<GlobalId, Callee>,
    intrinsics: Vec<Intrinsic>,
}

impl Callees {
    pub fn of(module: &Module) -> Self {
        let mut table = SideTable::with_len(module.global_count());
        let mut intrinsics = Vec::new();
        for id in module.globals().into_iter().filter(|&id| module.is_declaration(id)) {
            if let Some(intrinsic) = module.intrinsic_of(id) {
                table[id] = Callee::Intrinsic(intrinsic);
                intrinsics.push(intrinsic);
            } else if let Some(builtin) = Builtin::of(module, id) {
                table[id] = Callee::Builtin(Box::new(builtin));
            }
        }
        Self { by_id: table, intrinsics }
    }

    pub fn includes(&self, intrinsic: Intrinsic) -> bool {
        self.intrinsics.contains(&intrinsic)
    }

    #[inline]
    pub fn get(&self, function: GlobalId) -> &Callee {
        &self.by_id[function]
    }
}

impl Builtin {
    pub fn of(module: &Module, function: GlobalId) -> Option<Self> {
        let (signature, name) = (module.signature_of(function)?, Friendly::of(module, function)?);
        let attributes = module.attr_list(module.global(function).as_function()?.attributes);
        let in_memory = module.type_attr(attributes.param(0), AttrKind::StructRet);
        let skipped = usize::from(in_memory.is_some());
        // SYCL passes its `half` and `bfloat16` to group functions as structs in memory.
        let is_group = matches!(name.operation, Operation::Core(op) if grammar::info(op).class == Class::Group);
        let wrapped = |ty: TypeId| {
            module
                .struct_body(ty)
                .filter(|body| is_group && body.fields.len() == 1)
                .map(|body| body.fields[0])
        };
        let loaded =
            |at: usize| module.type_attr(attributes.param(at), AttrKind::ByVal).and_then(wrapped);
        let loaded: SmallVec<Option<TypeId>, 4> =
            (skipped..signature.params.len()).map(loaded).collect();
        let parameters: Vec<TypeId> = signature
            .params
            .get(skipped..)?
            .iter()
            .zip(&loaded)
            .map(|(&ty, loaded)| loaded.unwrap_or(ty))
            .collect();
        let result = in_memory.map_or(signature.result, |ty| wrapped(ty).unwrap_or(ty));
        let types = || [result].into_iter().chain(parameters.iter().copied());
        let shapes = signatures::of(name.operation);
        let instance = Instance::new(module, shapes, types());

        let has_pointers = parameters.iter().any(|&ty| module.is_pointer(ty));
        let mangled = has_pointers
            .then(|| mangling::parameters(module.global_name(function)))
            .flatten()
            .unwrap_or_default();
        // Some producers mangle the parameter for the result, and some do not.
        let mangled = &mangled[usize::from(mangled.len() > parameters.len() && skipped == 1)..];
        let pointee = |position: usize| {
            instance.pointee(position + 1).or_else(|| mangled.get(position)?.pointee_type(module))
        };
        Some(Self {
            pointees: (0..parameters.len())
                .map(|position| {
                    pointee(position).filter(|_| module.is_pointer(parameters[position]))
                })
                .collect(),
            is_well_typed: instance.takes(parameters.len())
                && types().enumerate().all(|(place, ty)| instance.admits(place, ty))
                && can_be_called(name.operation, result),
            operands: name.operation.operands(),
            returns_in_memory: in_memory.is_some(),
            loaded,
            shapes,
            result,
            name,
        })
    }
}

/// Whether an instruction can stand among a block's others, with a result of this type.
pub fn can_be_called(operation: Operation, result: TypeId) -> bool {
    let Operation::Core(op) = operation else { return true };
    let info = grammar::info(op);
    if matches!(op, Op::LoopMerge | Op::SelectionMerge) || ends_invocation(op) {
        return result == TypeId::VOID;
    }
    let shapes_the_module =
        matches!(info.class, Class::Mode | Class::Debug | Class::Annotation | Class::Type)
            || (Op::Phi as u32..=Op::Unreachable as u32).contains(&(op as u32))
            || (Op::Function as u32..=Op::FunctionCall as u32).contains(&(op as u32))
            || matches!(
                op,
                Op::Extension
                    | Op::ExtInstImport
                    | Op::ExtInst
                    | Op::Variable
                    | Op::Constant
                    | Op::SpecConstantOp
                    | Op::LoopControlINTEL
            );
    // The few instructions whose result may be `void` are all of extensions.
    !shapes_the_module
        && info.has_type == info.has_result
        && (info.has_result == (result != TypeId::VOID) || info.has_result && info.since.is_none())
}

/// Whether a shader's instruction ends its block, so that `unreachable` follows its call.
pub fn ends_invocation(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        Kill | TerminateInvocation | IgnoreIntersectionKHR | TerminateRayKHR | EmitMeshTasksEXT
    )
}

/// Whether an instruction names a function itself, and not a pointer to one.
pub fn names_function(operation: Operation) -> bool {
    use Op::*;
    match operation {
        Operation::Core(op) => matches!(
            op,
            EnqueueKernel
                | GetKernelNDrangeSubGroupCount
                | GetKernelNDrangeMaxSubGroupSize
                | GetKernelWorkGroupSize
                | GetKernelPreferredWorkGroupSizeMultiple
                | GetKernelLocalSizeForSubgroupCount
                | GetKernelMaxNumSubgroups
                | CooperativeMatrixPerElementOpNV
                | CooperativeMatrixReduceNV
                | CooperativeMatrixLoadTensorNV
                | TaskSequenceCreateALTERA
                | ConstantFunctionPointerINTEL
        ),
        _ => false,
    }
}

/// Whether an instruction's first operand is a type, which a call passes as a value of that type.
pub fn starts_with_type(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        CooperativeMatrixLengthKHR
            | CooperativeMatrixLengthNV
            | UntypedAccessChainKHR
            | UntypedInBoundsAccessChainKHR
            | UntypedPtrAccessChainKHR
            | UntypedInBoundsPtrAccessChainKHR
            | UntypedArrayLengthKHR
            | UntypedImageTexelPointerEXT
            | ConstantSizeOfEXT
    )
}
