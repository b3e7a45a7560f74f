//! The types that instructions take and give, for those that IR reaches by calls.
//!
//! One row serves to refuse a wrong call, to tell what its pointers point to, and to mangle its
//! name. An instruction with no row is checked against the grammar alone.

use spv_ir::{Module, Type, TypeId};

use super::friendly::{Operation, Set};
use crate::spirv::grammar::{self, Class};
use crate::spirv::spec::{BuiltIn, Op, OpenclStd100Op as Cl};

/// The type of a result or an operand. A signature has one type variable, T, which the first of
/// `Floats`, `Ints`, `Numbers` and `Same` binds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// T, which is a float or a vector of them.
    Floats,
    Ints,
    Numbers,
    /// T, whatever it is.
    Same,
    /// T's element.
    Element,
    /// Booleans, as many as T has lanes. Calls may have wider integers in their place.
    Bools,
    /// `i32`s, as many as T has lanes.
    Words,
    /// Integers with T's width and lanes.
    Bits,
    /// Integers of any width, as many as T has lanes.
    IntLanes,
    FloatLanes,
    /// Integers twice as wide as T's.
    Doubled,
    /// A scalar or a vector of T's element.
    Elements,
    /// A scalar or a vector that has nothing to do with T.
    AnyInts,
    AnyNumbers,
    Void,
    Bool,
    Word,
    Half,
    Byte,
    /// `size_t`.
    Size,
    Int,
    /// `<4 x i32>`.
    Ballot,
    /// `target("spirv.NAME", …)`.
    Handle(&'static str),
    Pointer(&'static Shape),
    /// An array with a pointer to each of T's lanes, which stands for a vector of them.
    LanePointers,
    Any,
    /// Any number of further operands.
    More,
}

use Shape::*;

const IMAGE: Shape = Handle("Image");
const EVENT: Shape = Handle("Event");
const DEVICE_EVENT: Shape = Handle("DeviceEvent");
const PIPE: Shape = Handle("Pipe");
const RESERVATION: Shape = Handle("ReserveId");
const BUFFER: Shape = Pointer(&Any);

/// The result, and then the operands.
pub fn of(operation: Operation) -> Option<&'static [Shape]> {
    match operation {
        Operation::Core(op) => of_core(op)
            .or_else(|| of_group(op))
            .or_else(|| of_handle_user(op))
            .or_else(|| of_arithmetic(op)),
        Operation::Extended(Set::OpenCl, number) => Cl::from_u32(number).map(of_opencl),
        Operation::Extended(..) | Operation::BuiltIn(_) => None,
    }
}

fn of_opencl(op: Cl) -> &'static [Shape] {
    use Cl::*;
    match op {
        atan2 | atan2pi | copysign | fdim | fmax | fmin | fmod | hypot | maxmag | minmag
        | nextafter | pow | powr | remainder | half_divide | half_powr | native_divide
        | native_powr | fmax_common | fmin_common | step | cross => &[Floats; 3],
        fma | mad | fclamp | mix | smoothstep => &[Floats; 4],
        fract | modf | sincos => &[Floats, Floats, Pointer(&Floats)],
        frexp | lgamma_r => &[Floats, Floats, Pointer(&Words)],
        remquo => &[Floats, Floats, Floats, Pointer(&Words)],
        ilogb => &[Words, Floats],
        ldexp | pown | rootn => &[Floats, Floats, Words],
        nan => &[Floats, Bits],
        length | fast_length => &[Element, Floats],
        distance | fast_distance => &[Element, Floats, Floats],
        s_abs | u_abs | clz | ctz | popcount => &[Ints; 2],
        s_abs_diff | u_abs_diff | s_add_sat | u_add_sat | s_hadd | u_hadd | s_rhadd | u_rhadd
        | s_max | u_max | s_min | u_min | s_mul_hi | u_mul_hi | rotate | s_sub_sat | u_sub_sat => {
            &[Ints; 3]
        }
        s_clamp | u_clamp | s_mad_hi | u_mad_hi | s_mad_sat | u_mad_sat => &[Ints; 4],
        s_mul24 | u_mul24 => &[Ints, Words, Words],
        s_mad24 | u_mad24 => &[Ints, Words, Words, Words],
        s_upsample | u_upsample => &[Doubled, Ints, Ints],
        bitselect => &[Numbers; 4],
        select => &[Numbers, Numbers, Numbers, Bits],
        shuffle => &[Numbers, Elements, Bits],
        shuffle2 => &[Numbers, Elements, Elements, Bits],
        vloadn => &[Numbers, Size, Pointer(&Element), Word],
        vstoren => &[Void, Numbers, Size, Pointer(&Element)],
        vload_half => &[Floats, Size, Pointer(&Half)],
        vload_halfn | vloada_halfn => &[Floats, Size, Pointer(&Half), Word],
        vstore_half | vstore_halfn | vstorea_halfn => &[Void, Floats, Size, Pointer(&Half)],
        vstore_half_r | vstore_halfn_r | vstorea_halfn_r => {
            &[Void, Floats, Size, Pointer(&Half), Word]
        }
        printf => &[Word, Pointer(&Byte), More],
        prefetch => &[Void, BUFFER, Size],
        _ => &[Floats; 2],
    }
}

fn of_arithmetic(op: Op) -> Option<&'static [Shape]> {
    use Op::*;
    Some(match op {
        IsNan | IsInf | IsFinite | IsNormal | SignBitSet => &[Bools, Floats],
        FOrdEqual
        | FUnordEqual
        | FOrdNotEqual
        | FUnordNotEqual
        | FOrdLessThan
        | FUnordLessThan
        | FOrdGreaterThan
        | FUnordGreaterThan
        | FOrdLessThanEqual
        | FUnordLessThanEqual
        | FOrdGreaterThanEqual
        | FUnordGreaterThanEqual
        | LessOrGreater
        | Ordered
        | Unordered => &[Bools, Floats, Floats],
        Op::Any | All => &[Bool, Bools],
        Dot => &[Element, Floats, Floats],
        FNegate => &[Floats; 2],
        SNegate | Not => &[Ints; 2],
        FMod | FRem | FAdd | FSub | FMul | FDiv => &[Floats; 3],
        FmaKHR => &[Floats; 4],
        SMod | SRem | UMod | IAdd | ISub | IMul | SDiv | UDiv | BitwiseAnd | BitwiseOr
        | BitwiseXor => &[Ints; 3],
        Select => &[Same, Shape::Any, Same, Same],
        VectorTimesScalar => &[Floats, Floats, Element],
        BitReverse => &[Ints; 2],
        BitCount => &[IntLanes, Ints],
        BitFieldInsert => &[Ints, Ints, Ints, Int, Int],
        BitFieldSExtract | BitFieldUExtract => &[Ints, Ints, Int, Int],
        IAddCarry | ISubBorrow | UMulExtended | SMulExtended => &[Shape::Any, Ints, Ints],
        SDot | UDot | SUDot => &[Int, AnyInts, AnyInts, More],
        SDotAccSat | UDotAccSat | SUDotAccSat => &[Ints, AnyInts, AnyInts, Ints, More],
        QuantizeToF16 => &[Floats; 2],
        _ => return None,
    })
}

/// Whether an instruction only computes its result from its operands.
pub fn is_arithmetic(op: Op) -> bool {
    of_arithmetic(op).is_some()
}

fn of_core(op: Op) -> Option<&'static [Shape]> {
    use Op::*;
    Some(match op {
        ConvertFToU | ConvertFToS => &[IntLanes, Floats],
        ConvertUToF | ConvertSToF => &[FloatLanes, Ints],
        UConvert | SConvert | SatConvertSToU | SatConvertUToS => &[IntLanes, Ints],
        FConvert => &[FloatLanes, Floats],
        GenericCastToPtrExplicit | GenericCastToPtr => &[BUFFER, BUFFER, More],
        GenericPtrMemSemantics => &[Word, BUFFER],
        AtomicLoad => &[Numbers, Pointer(&Numbers), Word, Word],
        AtomicStore => &[Void, Pointer(&Numbers), Word, Word, Numbers],
        AtomicExchange => &[Numbers, Pointer(&Numbers), Word, Word, Numbers],
        AtomicCompareExchange | AtomicCompareExchangeWeak => {
            &[Ints, Pointer(&Ints), Word, Word, Word, Ints, Ints]
        }
        AtomicIIncrement | AtomicIDecrement => &[Ints, Pointer(&Ints), Word, Word],
        AtomicIAdd | AtomicISub | AtomicSMin | AtomicUMin | AtomicSMax | AtomicUMax | AtomicAnd
        | AtomicOr | AtomicXor => &[Ints, Pointer(&Ints), Word, Word, Ints],
        AtomicFAddEXT | AtomicFMinEXT | AtomicFMaxEXT => {
            &[Floats, Pointer(&Floats), Word, Word, Floats]
        }
        AtomicFlagTestAndSet => &[Bool, Pointer(&Word), Word, Word],
        AtomicFlagClear => &[Void, Pointer(&Word), Word, Word],
        ControlBarrier | ControlBarrierArriveINTEL | ControlBarrierWaitINTEL => {
            &[Void, Word, Word, Word]
        }
        MemoryBarrier => &[Void, Word, Word],
        Load => &[Same, Pointer(&Same), More],
        Store => &[Void, Pointer(&Same), Same, More],
        UntypedPrefetchKHR => &[Void, Pointer(&Byte), Int, More],
        MaskedGatherINTEL => &[Numbers, LanePointers, Word, Bools, Numbers],
        MaskedScatterINTEL => &[Void, Numbers, LanePointers, Word, Bools],
        ReadClockKHR => &[AnyInts, Word],
        _ => return None,
    })
}

fn of_group(op: Op) -> Option<&'static [Shape]> {
    use Op::*;
    Some(match op {
        GroupAsyncCopy => &[EVENT, Word, Pointer(&Same), Pointer(&Same), Size, Size, EVENT],
        GroupWaitEvents => &[Void, Word, Word, Pointer(&EVENT)],
        GroupAll | GroupAny | GroupNonUniformAll | GroupNonUniformAny => &[Bool, Word, Bool],
        GroupBroadcast => &[Same, Word, Same, AnyInts],
        GroupIAdd | GroupUMin | GroupSMin | GroupUMax | GroupSMax | GroupIMulKHR
        | GroupBitwiseAndKHR | GroupBitwiseOrKHR | GroupBitwiseXorKHR => &[Ints, Word, Word, Ints],
        GroupFAdd | GroupFMin | GroupFMax | GroupFMulKHR => &[Floats, Word, Word, Floats],
        GroupLogicalAndKHR | GroupLogicalOrKHR | GroupLogicalXorKHR => &[Bool, Word, Word, Bool],
        GroupNonUniformElect => &[Bool, Word],
        GroupNonUniformAllEqual => &[Bool, Word, Same],
        GroupNonUniformBroadcastFirst => &[Same, Word, Same],
        GroupNonUniformBroadcast
        | GroupNonUniformShuffle
        | GroupNonUniformShuffleXor
        | GroupNonUniformShuffleUp
        | GroupNonUniformShuffleDown => &[Same, Word, Same, Int],
        GroupNonUniformRotateKHR => &[Same, Word, Same, Int, More],
        GroupNonUniformBallot => &[Ballot, Word, Bool],
        GroupNonUniformInverseBallot => &[Bool, Word, Ballot],
        GroupNonUniformBallotBitExtract => &[Bool, Word, Ballot, Int],
        GroupNonUniformBallotBitCount => &[Int, Word, Word, Ballot],
        GroupNonUniformBallotFindLSB | GroupNonUniformBallotFindMSB => &[Int, Word, Ballot],
        GroupNonUniformIAdd
        | GroupNonUniformIMul
        | GroupNonUniformSMin
        | GroupNonUniformUMin
        | GroupNonUniformSMax
        | GroupNonUniformUMax
        | GroupNonUniformBitwiseAnd
        | GroupNonUniformBitwiseOr
        | GroupNonUniformBitwiseXor => &[Ints, Word, Word, Ints, More],
        GroupNonUniformFAdd | GroupNonUniformFMul | GroupNonUniformFMin | GroupNonUniformFMax => {
            &[Floats, Word, Word, Floats, More]
        }
        GroupNonUniformLogicalAnd | GroupNonUniformLogicalOr | GroupNonUniformLogicalXor => {
            &[Bools, Word, Word, Bools, More]
        }
        SubgroupShuffleINTEL | SubgroupShuffleXorINTEL => &[Numbers, Numbers, Word],
        SubgroupShuffleDownINTEL | SubgroupShuffleUpINTEL => &[Numbers, Numbers, Numbers, Word],
        SubgroupBlockReadINTEL => &[Numbers, Pointer(&Element)],
        SubgroupBlockWriteINTEL => &[Void, Pointer(&Element), Numbers],
        _ => return None,
    })
}

/// Images, pipes and device-side enqueue.
fn of_handle_user(op: Op) -> Option<&'static [Shape]> {
    use Op::*;
    const BYTES: Shape = Pointer(&Byte);
    const EVENTS: Shape = Pointer(&DEVICE_EVENT);
    const ANY: Shape = Shape::Any;
    Some(match op {
        ConstantSampler => &[Handle("Sampler"), Word, Word, Word],
        SampledImage => &[Handle("SampledImage"), IMAGE, Handle("Sampler")],
        ImageSampleExplicitLod => &[AnyNumbers, Handle("SampledImage"), AnyNumbers, Word, More],
        ImageRead => &[AnyNumbers, IMAGE, AnyNumbers, More],
        ImageWrite => &[Void, IMAGE, AnyNumbers, AnyNumbers, More],
        ImageQueryFormat | ImageQueryOrder | ImageQueryLevels | ImageQuerySamples => &[Int, IMAGE],
        ImageQuerySize => &[AnyInts, IMAGE],
        ImageQuerySizeLod => &[AnyInts, IMAGE, Int],
        SubgroupImageBlockReadINTEL => &[Numbers, IMAGE, AnyInts],
        SubgroupImageBlockWriteINTEL => &[Void, IMAGE, AnyInts, Numbers],
        ReadPipe | WritePipe => &[Word, PIPE, BUFFER, Word, Word],
        ReservedReadPipe | ReservedWritePipe => {
            &[Word, PIPE, RESERVATION, Word, BUFFER, Word, Word]
        }
        ReserveReadPipePackets | ReserveWritePipePackets => &[RESERVATION, PIPE, Word, Word, Word],
        GroupReserveReadPipePackets | GroupReserveWritePipePackets => {
            &[RESERVATION, Word, PIPE, Word, Word, Word]
        }
        CommitReadPipe | CommitWritePipe => &[Void, PIPE, RESERVATION, Word, Word],
        GroupCommitReadPipe | GroupCommitWritePipe => &[Void, Word, PIPE, RESERVATION, Word, Word],
        IsValidReserveId => &[Bool, RESERVATION],
        GetNumPipePackets | GetMaxPipePackets => &[Word, PIPE, Word, Word],
        EnqueueMarker => &[Word, Handle("Queue"), Word, EVENTS, EVENTS],
        EnqueueKernel => {
            &[Word, Handle("Queue"), Word, ANY, Word, EVENTS, EVENTS, ANY, BYTES, Word, Word, More]
        }
        GetKernelNDrangeSubGroupCount | GetKernelNDrangeMaxSubGroupSize => {
            &[Word, ANY, ANY, BYTES, Word, Word]
        }
        GetKernelWorkGroupSize | GetKernelPreferredWorkGroupSizeMultiple => {
            &[Word, ANY, BYTES, Word, Word]
        }
        RetainEvent | ReleaseEvent => &[Void, DEVICE_EVENT],
        CreateUserEvent => &[DEVICE_EVENT],
        IsValidEvent => &[Bool, DEVICE_EVENT],
        SetUserEventStatus => &[Void, DEVICE_EVENT, Word],
        CaptureEventProfilingInfo => &[Void, DEVICE_EVENT, Word, BUFFER],
        GetDefaultQueue => &[Handle("Queue")],
        BuildNDRange => &[ANY, Same, Same, Same],
        _ => return None,
    })
}

/// The type of a kernel's built-in variable.
pub fn built_in_type(module: &Module, variable: BuiltIn) -> TypeId {
    use BuiltIn::*;
    let size = module.pointer_sized_int(0);
    match variable {
        NumWorkgroups
        | WorkgroupSize
        | WorkgroupId
        | LocalInvocationId
        | GlobalInvocationId
        | GlobalSize
        | EnqueuedWorkgroupSize
        | GlobalOffset => module.vector_type(size, 3),
        LocalInvocationIndex | GlobalLinearId => size,
        SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask => {
            module.vector_type(TypeId::I32, 4)
        }
        _ => TypeId::I32,
    }
}

/// Whether the operands leave the result's type open, so that a function's name must give it.
pub fn result_is_free(operation: Operation) -> bool {
    let Some([result, operands @ ..]) = of(operation) else {
        return !matches!(operation, Operation::BuiltIn(_));
    };
    let bound = operands.iter().any(|shape| shape.binds());
    match result {
        IntLanes | FloatLanes | AnyInts | AnyNumbers | Pointer(_) => true,
        Int => matches!(operation, Operation::Core(op) if is_arithmetic(op)),
        _ => result.binds() && !bound && matches!(operands, [Size | IMAGE | Pointer(Element), ..]),
    }
}

/// Whether C would give an integer operand, or with `None` the result, an unsigned type.
pub fn is_unsigned(operation: Operation, position: Option<usize>) -> bool {
    let shape =
        of(operation).and_then(|shapes| shapes.get(position.map_or(0, |position| position + 1)));
    match operation {
        Operation::Core(Op::ConvertFToU | Op::SatConvertSToU) => position.is_none(),
        Operation::Core(Op::ConvertUToF | Op::SatConvertUToS) => position.is_some(),
        Operation::Core(Op::SUDot | Op::SUDotAccSat) => position == Some(1),
        Operation::Core(op) => {
            let info = grammar::info(op);
            let name = ["Atomic", "GroupNonUniform", "Group"]
                .iter()
                .find_map(|prefix| info.name().strip_prefix(prefix));
            let mut letters = name.unwrap_or(info.name()).chars();
            let by_name =
                letters.next() == Some('U') && letters.next().is_some_and(char::is_uppercase);
            shape == Some(&Size)
                || by_name && (info.class == Class::Conversion || shape != Some(&Word))
        }
        Operation::Extended(Set::OpenCl, number) => match Cl::from_u32(number) {
            Some(Cl::s_upsample) => position == Some(1),
            Some(Cl::nan | Cl::shuffle | Cl::shuffle2) => shape == Some(&Bits),
            _ => shape == Some(&Size) || operation.name().starts_with("ocl_u_"),
        },
        _ => false,
    }
}

impl Shape {
    fn binds(self) -> bool {
        matches!(self, Floats | Ints | Numbers | Same)
    }
}

/// Whether these are the types of all of a composite's members.
pub fn are_members_of(
    module: &Module,
    ty: TypeId,
    members: impl ExactSizeIterator<Item = TypeId>,
) -> bool {
    module.member_count(ty) == Some(members.len() as u64)
        && (0..).zip(members).all(|(index, member)| module.member_type(ty, index) == Some(member))
}

/// Whether a type holds numbers in a way that LLVM has no type for.
pub fn is_foreign_number(module: &Module, ty: TypeId) -> bool {
    let kinds = ["Cooperative", "Matrix", "Vector", "Float", "Int"];
    let name = |handle: &spv_ir::TargetType| module.bytes(handle.name).strip_prefix(b"spirv.");
    matches!(module.ty(ty), Type::Target(handle) if name(handle).is_some_and(|name| kinds.iter().any(|kind| name.starts_with(kind.as_bytes()))))
}

/// A signature with its type variable bound by one call.
#[derive(Clone, Copy)]
pub struct Instance<'m> {
    module: &'m Module,
    shapes: &'static [Shape],
    variable: Option<TypeId>,
}

impl<'m> Instance<'m> {
    /// `types` are those of the result and then of the operands.
    pub fn new(
        module: &'m Module,
        shapes: Option<&'static [Shape]>,
        types: impl Iterator<Item = TypeId>,
    ) -> Self {
        let shapes = shapes.unwrap_or(&[Any, More]);
        let variable = shapes.iter().zip(types).find(|(shape, _)| shape.binds()).map(|(_, ty)| ty);
        Self { module, shapes, variable }
    }

    /// Place 0 is the result. `None` is past the last operand.
    pub fn shape(&self, place: usize) -> Option<Shape> {
        let has_more = self.shapes.last() == Some(&More);
        self.shapes.get(place).copied().or(has_more.then_some(More))
    }

    /// Whether a call may have this many operands.
    pub fn takes(&self, count: usize) -> bool {
        self.shape(count).is_some() && matches!(self.shape(count + 1), None | Some(More))
    }

    /// What the pointer at a place must point to, if the signature says.
    pub fn pointee(&self, place: usize) -> Option<TypeId> {
        match self.shape(place)? {
            Pointer(&shape) => self.exact(shape),
            LanePointers => self.exact(Element),
            _ => None,
        }
    }

    /// The one type that a shape allows.
    fn exact(&self, shape: Shape) -> Option<TypeId> {
        let module = self.module;
        let lanes_of = |scalar| Some(module.with_scalar(self.variable?, scalar));
        let element_bits =
            || u32::try_from(module.bit_size(module.scalar_type(self.variable?))?).ok();
        match shape {
            Floats | Ints | Numbers | Same => self.variable,
            Element => Some(module.scalar_type(self.variable?)),
            Words => lanes_of(TypeId::I32),
            Bits => lanes_of(module.int_type(element_bits()?)),
            Doubled => lanes_of(module.int_type(2 * element_bits()?)),
            Void => Some(TypeId::VOID),
            Word => Some(TypeId::I32),
            Half => Some(TypeId::HALF),
            Byte => Some(TypeId::I8),
            Size => Some(module.pointer_sized_int(0)),
            Ballot => Some(module.vector_type(TypeId::I32, 4)),
            Handle(name @ ("Event" | "DeviceEvent")) => {
                Some(module.target_type(&format!("spirv.{name}"), &[], &[]))
            }
            _ => None,
        }
    }

    /// Whether the value at a place may have this type.
    pub fn admits(&self, place: usize, ty: TypeId) -> bool {
        let module = self.module;
        let Some(shape) = self.shape(place) else { return false };
        let (is_int, is_float) =
            (module.int_width(ty).is_some_and(|bits| bits > 1), module.float_kind(ty).is_some());
        let same_lanes = self
            .variable
            .is_none_or(|variable| module.vector_len(variable) == module.vector_len(ty));
        // Cooperative matrices and the like pass through arithmetic, which the consumer judges.
        let is_opaque = |ty| is_foreign_number(module, ty);
        let kind_fits = match shape {
            _ if (is_opaque(ty) || self.variable.is_some_and(is_opaque))
                && !matches!(shape, Handle(_) | Pointer(_)) =>
            {
                return true;
            }
            Floats => is_float,
            Ints | AnyInts => is_int,
            Numbers | AnyNumbers => is_int || is_float,
            Bools => module.int_width(ty).is_some() && same_lanes,
            IntLanes => is_int && same_lanes,
            FloatLanes => is_float && same_lanes,
            Elements => self
                .variable
                .is_some_and(|variable| module.scalar_type(variable) == module.scalar_type(ty)),
            Bool => matches!(module.ty(ty), Type::Int(_)),
            Int => is_int && module.vector_len(ty).is_none(),
            Handle(name) => {
                matches!(module.ty(ty), Type::Target(handle) if [&b"spirv."[..], b"spirv.Signed"].iter().any(|prefix| module.bytes(handle.name).strip_prefix(*prefix) == Some(name.as_bytes())))
            }
            Pointer(_) => module.is_pointer(ty),
            LanePointers => {
                matches!(*module.ty(ty), Type::Array { element, len } if module.is_pointer(element) && self.variable.and_then(|it| module.member_count(it)) == Some(len))
            }
            _ => true,
        };
        kind_fits && self.exact(shape).is_none_or(|exact| exact == ty)
    }
}
