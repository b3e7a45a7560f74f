//! The shapes of each instruction's result and operands.
//!
//! An instruction that only kernels have is checked where it is called, by
//! `mapping::signatures`. A shader's call may change its exact types after that.

use super::shapes::Shape::{self, *};
use super::shapes::*;
use super::{Validator, Verdict, require};
use crate::spirv::spec::{Capability, GlslStd450Op, Op, StorageClass};

const BOOLS: Shape = Of(BOOL, 0, 0);
const INTS: Shape = Of(INT, 0, 0);
const FLOATS: Shape = Of(FLOAT, 0, 0);
const NUMBERS: Shape = Of(NUMBER, 0, 0);
const SCALARS: Shape = Of(NUMBER | BOOL, 0, 0);
const A_FLOAT: Shape = Of(FLOAT, 0, 1);
const A_UINT: Shape = Of(UNSIGNED, 0, 1);
const UP_TO_F32: Shape = Either(&Of(FLOAT, 32, 0), &Of(FLOAT, 16, 0));
const LONG_WORD: Shape = Either(&Of(UNSIGNED, 64, 1), &Of(UNSIGNED, 32, 2));
const BALLOT: Shape = Of(UNSIGNED, 32, 4);
const SAME: Shape = Like(0);
const SAME_INTS: Shape = BitsOf(INT, 0);
const FIXED_I32: Shape = Fixed(&I32);

fn of_arithmetic(op: Op) -> Option<&'static [Shape]> {
    use Op::*;
    Some(match op {
        FNegate | FAdd | FSub | FMul | FDiv => &[Wide(FLOAT), SAME, SAME],
        FRem | FMod | FmaKHR => &[FLOATS, SAME, SAME, SAME],
        SNegate | IAdd | ISub | IMul | SDiv => &[Wide(INT), SAME_INTS, SAME_INTS],
        SRem | SMod | Not | BitwiseAnd | BitwiseOr | BitwiseXor => &[INTS, SAME_INTS, SAME_INTS],
        UDiv | UMod => &[Wide(UNSIGNED), SAME, SAME],
        ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic => {
            &[INTS, SAME_INTS, LanesOf(INT, 0)]
        }
        BitFieldInsert => &[INTS, SAME, SAME, AN_INT, AN_INT],
        BitFieldSExtract | BitFieldUExtract => &[INTS, SAME, AN_INT, AN_INT],
        BitwiseFunctionINTEL => &[INTS, SAME, SAME, SAME, FIXED_I32],
        BitReverse => &[INTS, SAME],
        BitCount => &[INTS, LanesOf(INT, 0)],
        IAddCarry | ISubBorrow | UMulExtended => {
            &[Pair(&Like(1), &Like(1)), Of(UNSIGNED, 0, 0), Like(1)]
        }
        SMulExtended => &[Pair(&Like(1), &Like(1)), INTS, Like(1)],
        Dot => &[ElementOf(1), Vector(ANY_FLOAT), Like(1)],
        VectorTimesScalar => &[Vector(FLOAT), SAME, ElementOf(0)],
        SDot | UDot | SUDot => &[AN_INT, Either(&I32, &Vector(INT)), BitsOf(INT, 1)],
        SDotAccSat | UDotAccSat | SUDotAccSat => {
            &[AN_INT, Either(&I32, &Vector(INT)), BitsOf(INT, 1), SAME]
        }
        QuantizeToF16 => &[Of(FLOAT, 32, 0), SAME],
        DPdx | DPdy | Fwidth | DPdxFine | DPdyFine | FwidthFine | DPdxCoarse | DPdyCoarse
        | FwidthCoarse => &[UP_TO_F32, SAME],
        ConvertFToU => &[Wide(UNSIGNED), LanesOf(ANY_FLOAT, 0)],
        ConvertFToS => &[Wide(INT), LanesOf(ANY_FLOAT, 0)],
        ConvertSToF | ConvertUToF => &[Wide(ANY_FLOAT), LanesOf(INT, 0)],
        UConvert => &[Wide(UNSIGNED), LanesOf(INT, 0)],
        SConvert => &[Wide(INT), LanesOf(INT, 0)],
        SatConvertSToU | SatConvertUToS => &[INTS, LanesOf(INT, 0)],
        FConvert => &[Wide(ANY_FLOAT), LanesOf(ANY_FLOAT, 0)],
        Any | All => &[A_BOOL, Vector(BOOL)],
        IsNan | IsInf | IsFinite | IsNormal | SignBitSet => &[BOOLS, LanesOf(FLOAT, 0)],
        LogicalEqual | LogicalNotEqual | LogicalOr | LogicalAnd | LogicalNot => {
            &[BOOLS, SAME, SAME]
        }
        _ if is_among(op, IEqual, SLessThanEqual) => &[BOOLS, LanesOf(INT, 0), BitsOf(INT, 1)],
        _ if is_among(op, FOrdEqual, FUnordGreaterThanEqual) => {
            &[BOOLS, LanesOf(FLOAT, 0), Like(1)]
        }
        _ => return None,
    })
}

/// Whether an opcode is in a run of them.
pub fn is_among(op: Op, first: Op, last: Op) -> bool {
    (first as u32..=last as u32).contains(&(op as u32))
}

fn of_core(op: Op) -> Option<&'static [Shape]> {
    use Op::*;
    const A_NUMBER: Shape = Either(&Of(NUMBER, 0, 1), &Of(FLOAT, 16, 0));
    Some(match op {
        Load => &[Free, Pointer(&SAME)],
        Store => &[Free, Pointer(&Like(2))],
        CopyObject => &[Free, SAME],
        Select => &[Free, Either(&A_BOOL, &LanesOf(BOOL, 0)), SAME, SAME],
        BranchConditional => &[Free, A_BOOL],
        Switch => &[Free, AN_INT],
        VectorExtractDynamic => &[ElementOf(1), Vector(NUMBER | BOOL), AN_INT],
        VectorInsertDynamic => &[Vector(NUMBER | BOOL), SAME, ElementOf(0), AN_INT],
        PtrEqual | PtrNotEqual => &[A_BOOL, Pointer(&Free), Pointer(&Free)],
        PtrDiff => &[AN_INT, Pointer(&Free), Like(1)],
        ArrayLength | UntypedArrayLengthKHR => &[Either(&U32, &Of(UNSIGNED, 64, 1))],
        BufferPointerEXT => &[Pointer(&Free), Is(TypeUntypedPointerKHR)],
        AtomicLoad | AtomicExchange => &[A_NUMBER, Pointer(&SAME), I32, I32, SAME],
        AtomicStore => &[Free, Pointer(&Like(4)), I32, I32, A_NUMBER],
        AtomicCompareExchange => &[AN_INT, Pointer(&SAME), I32, I32, I32, SAME, SAME],
        AtomicFAddEXT | AtomicFMinEXT | AtomicFMaxEXT => &[FLOATS, Pointer(&SAME), I32, I32, SAME],
        _ if is_among(op, AtomicIIncrement, AtomicXor) => &[AN_INT, Pointer(&SAME), I32, I32, SAME],
        ReadClockKHR => &[LONG_WORD],
        IsHelperInvocationEXT => &[A_BOOL],
        ImageSparseTexelsResident => &[A_BOOL, AN_INT],
        EmitStreamVertex | EndStreamPrimitive => &[Free, Fixed(&AN_INT)],
        SetMeshOutputsEXT => &[Free, U32, U32],
        EmitMeshTasksEXT => {
            &[Free, U32, U32, U32, VariableIn(&[StorageClass::TaskPayloadWorkgroupEXT])]
        }
        _ => return None,
    })
}

fn of_group(op: Op) -> Option<&'static [Shape]> {
    use Op::*;
    const CLUSTER: Shape = Either(&A_UINT, &Of(INT, 32, 4));
    Some(match op {
        GroupNonUniformElect => &[A_BOOL, I32],
        GroupNonUniformAll | GroupNonUniformAny => &[A_BOOL, I32, A_BOOL],
        GroupNonUniformQuadAllKHR | GroupNonUniformQuadAnyKHR | SubgroupAllKHR | SubgroupAnyKHR => {
            &[A_BOOL, A_BOOL]
        }
        GroupNonUniformAllEqual => &[A_BOOL, I32, SCALARS],
        GroupNonUniformBroadcast
        | GroupNonUniformBroadcastFirst
        | GroupNonUniformShuffle
        | GroupNonUniformShuffleXor
        | GroupNonUniformShuffleUp
        | GroupNonUniformShuffleDown
        | GroupNonUniformQuadBroadcast => &[SCALARS, I32, SAME, A_UINT],
        GroupNonUniformQuadSwap => &[SCALARS, I32, SAME, Fixed(&A_UINT)],
        GroupNonUniformRotateKHR => &[SCALARS, I32, SAME, A_UINT, Fixed(&A_UINT)],
        GroupNonUniformBallot => &[BALLOT, I32, A_BOOL],
        GroupNonUniformInverseBallot | GroupNonUniformBallotBitExtract => {
            &[A_BOOL, I32, BALLOT, A_UINT]
        }
        GroupNonUniformBallotBitCount => &[A_UINT, I32, Free, BALLOT],
        GroupNonUniformBallotFindLSB | GroupNonUniformBallotFindMSB => &[A_UINT, I32, BALLOT],
        GroupNonUniformFAdd | GroupNonUniformFMul | GroupNonUniformFMin | GroupNonUniformFMax => {
            &[FLOATS, I32, Free, SAME, CLUSTER]
        }
        GroupNonUniformUMin | GroupNonUniformUMax => {
            &[Of(UNSIGNED, 0, 0), I32, Free, SAME, CLUSTER]
        }
        GroupNonUniformLogicalAnd | GroupNonUniformLogicalOr | GroupNonUniformLogicalXor => {
            &[BOOLS, I32, Free, SAME, CLUSTER]
        }
        _ if is_among(op, GroupNonUniformIAdd, GroupNonUniformBitwiseXor) => {
            &[INTS, I32, Free, SAME, CLUSTER]
        }
        SubgroupBallotKHR => &[Of(INT, 32, 4), A_BOOL],
        SubgroupFirstInvocationKHR | SubgroupReadInvocationKHR => &[SCALARS, SAME, AN_INT],
        _ => return None,
    })
}

fn of_ray_tracing(op: Op) -> Option<&'static [Shape]> {
    use Op::*;
    use StorageClass::*;
    const SCENE: Shape = Is(TypeAccelerationStructureKHR);
    const QUERY: Shape = Pointer(&Is(TypeRayQueryKHR));
    const PAYLOAD: Shape = VariableIn(&[RayPayloadKHR, IncomingRayPayloadKHR]);
    Some(match op {
        TraceRayKHR => &[Free, SCENE, I32, I32, I32, I32, I32, VEC3, F32, VEC3, F32, PAYLOAD],
        TraceRayMotionNV => {
            &[Free, SCENE, I32, I32, I32, I32, I32, VEC3, F32, VEC3, F32, F32, PAYLOAD]
        }
        TraceNV => &[Free, SCENE, I32, I32, I32, I32, I32, VEC3, F32, VEC3, F32, I32],
        ExecuteCallableKHR => &[Free, U32, VariableIn(&[CallableDataKHR, IncomingCallableDataKHR])],
        ReportIntersectionKHR => &[A_BOOL, F32, U32],
        ConvertUToAccelerationStructureKHR => &[SCENE, LONG_WORD],
        RayQueryInitializeKHR => &[Free, QUERY, SCENE, I32, I32, VEC3, F32, VEC3, F32],
        RayQueryTerminateKHR | RayQueryConfirmIntersectionKHR => &[Free, QUERY],
        RayQueryGenerateIntersectionKHR => &[Free, QUERY, F32],
        RayQueryProceedKHR
        | RayQueryGetIntersectionFrontFaceKHR
        | RayQueryGetIntersectionCandidateAABBOpaqueKHR
        | RayQueryIsSphereHitNV
        | RayQueryIsLSSHitNV => &[A_BOOL, QUERY, FIXED_I32],
        RayQueryGetRayTMinKHR
        | RayQueryGetIntersectionTKHR
        | RayQueryGetIntersectionSphereRadiusNV
        | RayQueryGetIntersectionLSSHitValueNV => &[F32, QUERY, FIXED_I32],
        RayQueryGetRayFlagsKHR
        | RayQueryGetIntersectionTypeKHR
        | RayQueryGetIntersectionInstanceCustomIndexKHR
        | RayQueryGetIntersectionInstanceIdKHR
        | RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR
        | RayQueryGetIntersectionGeometryIndexKHR
        | RayQueryGetIntersectionPrimitiveIndexKHR
        | RayQueryGetIntersectionClusterIdNV => &[I32, QUERY, FIXED_I32],
        RayQueryGetIntersectionBarycentricsKHR => &[VEC2, QUERY, FIXED_I32],
        RayQueryGetIntersectionObjectRayDirectionKHR
        | RayQueryGetIntersectionObjectRayOriginKHR
        | RayQueryGetWorldRayDirectionKHR
        | RayQueryGetWorldRayOriginKHR
        | RayQueryGetIntersectionSpherePositionNV => &[VEC3, QUERY, FIXED_I32],
        RayQueryGetIntersectionObjectToWorldKHR | RayQueryGetIntersectionWorldToObjectKHR => {
            &[Matrix(4, &VEC3), QUERY, FIXED_I32]
        }
        RayQueryGetIntersectionTriangleVertexPositionsKHR => &[Array(3, &VEC3), QUERY, FIXED_I32],
        RayQueryGetIntersectionLSSPositionsNV => &[Array(2, &VEC3), QUERY, FIXED_I32],
        RayQueryGetIntersectionLSSRadiiNV => &[Array(2, &F32), QUERY, FIXED_I32],
        _ => return None,
    })
}

/// Cooperative matrices and vectors, and tensors.
fn of_linear_algebra(op: Op) -> Option<&'static [Shape]> {
    use Op::*;
    const MATRIX: Shape = Is(TypeCooperativeMatrixKHR);
    const VECTOR: Shape = Is(TypeVectorIdEXT);
    const TENSOR: Shape = Is(TypeTensorARM);
    const ELEMENTS: Shape = Either(&Of(NUMBER | BOOL, 0, 1), &Array(0, &Of(NUMBER | BOOL, 0, 1)));
    const BUFFER: Shape = Pointer(&Either(&Array(0, &NUMBERS), &Is(TypeRuntimeArray)));
    const FLAG: Shape = Fixed(&A_BOOL);
    Some(match op {
        CooperativeMatrixLoadKHR => &[MATRIX, Pointer(&NUMBERS), FIXED_I32, AN_INT],
        CooperativeMatrixStoreKHR => &[Free, Pointer(&NUMBERS), MATRIX, FIXED_I32, AN_INT],
        CooperativeMatrixMulAddKHR => &[MATRIX; 4],
        CooperativeMatrixLoadNV => &[Is(TypeCooperativeMatrixNV), Pointer(&NUMBERS), AN_INT, FLAG],
        CooperativeMatrixStoreNV => {
            &[Free, Pointer(&NUMBERS), Is(TypeCooperativeMatrixNV), AN_INT, FLAG]
        }
        CooperativeMatrixMulAddNV => &[Is(TypeCooperativeMatrixNV); 4],
        CooperativeMatrixLengthKHR | CooperativeMatrixLengthNV => &[U32],
        CooperativeVectorLoadNV => &[VECTOR, BUFFER, I32],
        CooperativeVectorStoreNV | CooperativeVectorReduceSumAccumulateNV => {
            &[Free, BUFFER, I32, VECTOR]
        }
        CooperativeVectorOuterProductAccumulateNV => {
            &[Free, BUFFER, I32, VECTOR, VECTOR, FIXED_I32, FIXED_I32, I32]
        }
        CooperativeVectorMatrixMulNV => &[
            VECTOR, VECTOR, FIXED_I32, BUFFER, I32, FIXED_I32, FIXED_I32, FIXED_I32, FIXED_I32,
            FLAG, I32,
        ],
        CooperativeVectorMatrixMulAddNV => &[
            VECTOR, VECTOR, FIXED_I32, BUFFER, I32, FIXED_I32, BUFFER, I32, FIXED_I32, FIXED_I32,
            FIXED_I32, FIXED_I32, FLAG, I32,
        ],
        TensorReadARM => &[ELEMENTS, TENSOR, Array(0, &AN_INT)],
        TensorWriteARM => &[Free, TENSOR, Array(0, &AN_INT), ELEMENTS],
        TensorQuerySizeARM => &[AN_INT, TENSOR, Fixed(&AN_INT)],
        _ => return None,
    })
}

fn of_glsl(op: GlslStd450Op) -> &'static [Shape] {
    use GlslStd450Op::*;
    const INPUT: Shape = Pointer(&SAME);
    match op {
        Round | RoundEven | Trunc | FAbs | FSign | Floor | Ceil | Fract | Sqrt | InverseSqrt
        | FMin | FMax | FClamp | FMix | Step | SmoothStep | Fma | Normalize | FaceForward
        | Reflect | NMin | NMax | NClamp => &[FLOATS, SAME, SAME, SAME],
        Radians | Degrees | Sin | Cos | Tan | Asin | Acos | Atan | Sinh | Cosh | Tanh | Asinh
        | Acosh | Atanh | Atan2 | Pow | Exp | Log | Exp2 | Log2 => &[UP_TO_F32, SAME, SAME],
        SAbs | SSign | UMin | SMin | UMax | SMax | UClamp | SClamp | FindILsb | IMix => {
            &[INTS, SAME_INTS, SAME_INTS, SAME_INTS]
        }
        FindSMsb | FindUMsb => &[Of(INT, 32, 0), SAME_INTS],
        Determinant => &[A_FLOAT, Is(Op::TypeMatrix)],
        MatrixInverse => &[Is(Op::TypeMatrix), SAME],
        Modf => &[FLOATS, SAME, Pointer(&SAME)],
        ModfStruct => &[Pair(&Like(1), &Like(1)), FLOATS],
        Frexp => &[FLOATS, SAME, Pointer(&LanesOf(INT, 0))],
        FrexpStruct => &[Pair(&Like(1), &LanesOf(INT, 1)), FLOATS],
        Ldexp => &[FLOATS, SAME, LanesOf(INT, 0)],
        PackSnorm4x8 | PackUnorm4x8 => &[I32, VEC4],
        PackSnorm2x16 | PackUnorm2x16 | PackHalf2x16 => &[I32, VEC2],
        PackDouble2x32 => &[Of(FLOAT, 64, 1), Of(INT, 32, 2)],
        UnpackSnorm4x8 | UnpackUnorm4x8 => &[VEC4, I32],
        UnpackSnorm2x16 | UnpackUnorm2x16 | UnpackHalf2x16 => &[VEC2, I32],
        UnpackDouble2x32 => &[Of(INT, 32, 2), Of(FLOAT, 64, 1)],
        Length | Distance => &[ElementOf(1), FLOATS, Like(1)],
        Cross => &[Of(FLOAT, 0, 3), SAME, SAME],
        Refract => &[FLOATS, SAME, SAME, A_FLOAT],
        InterpolateAtCentroid | InterpolateAtSample => &[UP_TO_F32, INPUT, I32],
        InterpolateAtOffset => &[UP_TO_F32, INPUT, Either(&VEC2, &Of(FLOAT, 16, 2))],
    }
}

pub fn interpolates(op: GlslStd450Op) -> bool {
    use GlslStd450Op::*;
    matches!(op, InterpolateAtCentroid | InterpolateAtSample | InterpolateAtOffset)
}

impl<'m> Validator<'m> {
    /// An instruction of GLSL.std.450, with its own operands.
    pub(super) fn as_glsl(&self, call: Call<'m>) -> Option<(GlslStd450Op, Call<'m>)> {
        match (call.info.op, call.operands) {
            (Op::ExtInst, &[set, number, ref operands @ ..]) if Some(set) == self.glsl_set => {
                Some((GlslStd450Op::from_u32(number)?, Call { operands, ..call }))
            }
            _ => None,
        }
    }

    pub(super) fn check_signature(&self, call: Call<'m>) -> Verdict {
        if let Some((op, call)) = self.as_glsl(call) {
            call.require_all(of_glsl(op))?;
            if interpolates(op) {
                self.require_capability(Capability::InterpolationFunction)?;
                return require(call.class(1) == Some(StorageClass::Input), "needs an input");
            }
            let exponent = match op {
                GlslStd450Op::Frexp => call.ty(2).and_then(|it| it.pointee()),
                GlslStd450Op::FrexpStruct => call.ty(0).and_then(|it| it.member(1)),
                _ => return self.check_square(op, call),
            };
            return require(
                exponent.is_none_or(|it| {
                    Of(INT, 32, 0).fits(it)
                        || Of(INT, 16, 0).fits(it) && self.has_extension("SPV_AMD_gpu_shader_int16")
                }),
                "needs an exponent of 32 bits",
            );
        }
        let op = call.info.op;
        let shapes = of_core(op)
            .or_else(|| of_arithmetic(op))
            .or_else(|| of_group(op))
            .or_else(|| of_ray_tracing(op))
            .or_else(|| of_linear_algebra(op));
        shapes.map_or(Ok(()), |shapes| call.require_all(shapes))
    }
}
