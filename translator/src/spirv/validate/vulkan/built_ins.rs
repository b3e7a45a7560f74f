//! The type of each built-in variable, and the stages that read and write it.

use crate::spirv::spec::BuiltIn::{self, *};
use crate::spirv::validate::shapes::Shape::{self, *};
use crate::spirv::validate::shapes::*;
use crate::spirv::validate::stages::*;

/// The stages that have a built-in as an input, and those that have it as an output.
pub struct Row(pub Shape, pub Stages, pub Stages);

const LAST_OF_VERTICES: Stages = VERTEX | EVALUATION | GEOMETRY | MESH;
const AFTER_VERTEX: Stages = TESSELLATION | GEOMETRY;
const IVEC2: Shape = Of(INT, 32, 2);
const IVEC3: Shape = Of(INT, 32, 3);

/// `None` for one that is not checked.
pub fn row(built_in: BuiltIn) -> Option<Row> {
    Some(match built_in {
        Position => Row(VEC4, AFTER_VERTEX, LAST_OF_VERTICES | CONTROL),
        PointSize => Row(F32, AFTER_VERTEX, LAST_OF_VERTICES | CONTROL),
        ClipDistance | CullDistance => {
            Row(Array(0, &F32), AFTER_VERTEX | FRAGMENT, LAST_OF_VERTICES | CONTROL)
        }
        VertexIndex | InstanceIndex | BaseVertex | BaseInstance => Row(I32, VERTEX, 0),
        DrawIndex => Row(I32, VERTEX | TASK | MESH, 0),
        PrimitiveId => Row(I32, AFTER_VERTEX | FRAGMENT | HIT, GEOMETRY | MESH),
        InvocationId => Row(I32, CONTROL | GEOMETRY, 0),
        Layer | ViewportIndex => Row(I32, FRAGMENT, LAST_OF_VERTICES),
        PrimitiveShadingRateKHR => Row(I32, 0, VERTEX | GEOMETRY | MESH),
        TessLevelOuter => Row(Array(4, &F32), EVALUATION, CONTROL),
        TessLevelInner => Row(Array(2, &F32), EVALUATION, CONTROL),
        TessCoord => Row(VEC3, EVALUATION, 0),
        PatchVertices => Row(I32, TESSELLATION, 0),
        FragCoord => Row(VEC4, FRAGMENT, 0),
        PointCoord | SamplePosition => Row(VEC2, FRAGMENT, 0),
        FrontFacing | HelperInvocation | FullyCoveredEXT => Row(A_BOOL, FRAGMENT, 0),
        SampleId | ShadingRateKHR | FragInvocationCountEXT => Row(I32, FRAGMENT, 0),
        FragSizeEXT => Row(IVEC2, FRAGMENT, 0),
        BaryCoordKHR | BaryCoordNoPerspKHR => Row(VEC3, FRAGMENT, 0),
        SampleMask => Row(Array(0, &I32), FRAGMENT, FRAGMENT),
        FragDepth => Row(F32, 0, FRAGMENT),
        FragStencilRefEXT => Row(AN_INT, 0, FRAGMENT),
        NumWorkgroups | WorkgroupId | LocalInvocationId | GlobalInvocationId => {
            Row(IVEC3, GROUPED, 0)
        }
        LocalInvocationIndex | NumSubgroups | SubgroupId => Row(I32, GROUPED, 0),
        SubgroupSize
        | SubgroupLocalInvocationId
        | DeviceIndex
        | WarpsPerSMNV
        | SMCountNV
        | WarpIDNV
        | SMIDNV
        | CoreIDARM
        | CoreCountARM
        | CoreMaxIDARM
        | WarpIDARM
        | WarpMaxIDARM => Row(I32, ALL, 0),
        SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask => {
            Row(Of(INT, 32, 4), ALL, 0)
        }
        ViewIndex => Row(I32, !COMPUTE, 0),
        PrimitivePointIndicesEXT => Row(I32, 0, MESH_EXT),
        PrimitiveLineIndicesEXT => Row(IVEC2, 0, MESH_EXT),
        PrimitiveTriangleIndicesEXT => Row(IVEC3, 0, MESH_EXT),
        CullPrimitiveEXT => Row(A_BOOL, 0, MESH_EXT),
        LaunchIdKHR | LaunchSizeKHR => Row(IVEC3, RAYS, 0),
        WorldRayOriginKHR | WorldRayDirectionKHR => Row(VEC3, HIT | MISS, 0),
        ObjectRayOriginKHR | ObjectRayDirectionKHR => Row(VEC3, HIT, 0),
        RayTminKHR | RayTmaxKHR => Row(F32, HIT | MISS, 0),
        IncomingRayFlagsKHR | CullMaskKHR => Row(I32, HIT | MISS, 0),
        InstanceId | InstanceCustomIndexKHR | RayGeometryIndexKHR => Row(I32, HIT, 0),
        ObjectToWorldKHR | WorldToObjectKHR => Row(Matrix(4, &VEC3), HIT, 0),
        HitKindKHR => Row(I32, ANY_HIT | CLOSEST_HIT, 0),
        HitTNV => Row(F32, ANY_HIT | CLOSEST_HIT, 0),
        HitTriangleVertexPositionsKHR => Row(Array(3, &VEC3), ANY_HIT | CLOSEST_HIT, 0),
        VertexId => Row(Free, 0, 0),
        _ => return None,
    })
}

/// Whether a stage that sees several vertices or primitives has one of these for each.
pub fn is_repeated(built_in: BuiltIn, stage: Stages) -> bool {
    stage & MESH != 0 || matches!(built_in, Position | PointSize | ClipDistance | CullDistance)
}
