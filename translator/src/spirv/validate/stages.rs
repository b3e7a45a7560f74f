//! The stages that may run each instruction, and those that reach it.

use hashbrown::{HashMap, HashSet};

use super::images::{Access, Image, access_of};
use super::shapes::Call;
use super::signatures::{interpolates, is_among};
use super::{Validator, Violation, violation};
use crate::spirv::grammar::Class;
use crate::spirv::spec::{Capability, Dim, ExecutionModel, Op, Scope, StorageClass};
use crate::spirv::{Entry, Id, Version};

/// Some stages, as bits.
pub type Stages = u32;
pub const VERTEX: Stages = 1;
pub const CONTROL: Stages = 1 << 1;
pub const EVALUATION: Stages = 1 << 2;
pub const GEOMETRY: Stages = 1 << 3;
pub const FRAGMENT: Stages = 1 << 4;
pub const COMPUTE: Stages = 1 << 5;
pub const KERNEL: Stages = 1 << 6;
pub const TASK_NV: Stages = 1 << 7;
pub const MESH_NV: Stages = 1 << 8;
pub const TASK_EXT: Stages = 1 << 9;
pub const MESH_EXT: Stages = 1 << 10;
pub const GENERATION: Stages = 1 << 11;
pub const INTERSECTION: Stages = 1 << 12;
pub const ANY_HIT: Stages = 1 << 13;
pub const CLOSEST_HIT: Stages = 1 << 14;
pub const MISS: Stages = 1 << 15;
pub const CALLABLE: Stages = 1 << 16;
/// These two count as further stages of an entry point that lacks the execution modes.
pub const NO_DERIVATIVES: Stages = 1 << 17;
pub const NO_INTERLOCK: Stages = 1 << 18;

pub const TASK: Stages = TASK_NV | TASK_EXT;
pub const MESH: Stages = MESH_NV | MESH_EXT;
pub const TESSELLATION: Stages = CONTROL | EVALUATION;
/// The shaders that run in workgroups.
pub const GROUPED: Stages = COMPUTE | TASK | MESH;
pub const HIT: Stages = INTERSECTION | ANY_HIT | CLOSEST_HIT;
pub const RAYS: Stages = GENERATION | HIT | MISS | CALLABLE;
pub const ALL: Stages = Stages::MAX;

pub fn stage_of(model: ExecutionModel) -> Stages {
    use ExecutionModel::*;
    match model {
        Vertex => VERTEX,
        TessellationControl => CONTROL,
        TessellationEvaluation => EVALUATION,
        Geometry => GEOMETRY,
        Fragment => FRAGMENT,
        GLCompute => COMPUTE,
        Kernel => KERNEL,
        TaskNV => TASK_NV,
        MeshNV => MESH_NV,
        TaskEXT => TASK_EXT,
        MeshEXT => MESH_EXT,
        RayGenerationKHR => GENERATION,
        IntersectionKHR => INTERSECTION,
        AnyHitKHR => ANY_HIT,
        ClosestHitKHR => CLOSEST_HIT,
        MissKHR => MISS,
        CallableKHR => CALLABLE,
    }
}

const TRACING: Stages = GENERATION | CLOSEST_HIT | MISS;
const WITH_DERIVATIVES: Stages = FRAGMENT | GROUPED;

/// What is left is the stages that an instruction is allowed in, whichever modes they have.
const ANY_MODES: Stages = NO_DERIVATIVES | NO_INTERLOCK;

fn of_class(class: StorageClass, writes: bool, is_for_vulkan: bool) -> Stages {
    use StorageClass::*;
    ANY_MODES
        | match class {
            CallableDataKHR => TRACING | CALLABLE,
            IncomingCallableDataKHR => CALLABLE,
            RayPayloadKHR | HitObjectAttributeNV | HitObjectAttributeEXT => TRACING,
            IncomingRayPayloadKHR => ANY_HIT | CLOSEST_HIT | MISS,
            HitAttributeKHR if writes => INTERSECTION,
            HitAttributeKHR => HIT,
            ShaderRecordBufferKHR if writes => 0,
            ShaderRecordBufferKHR => RAYS,
            TaskPayloadWorkgroupEXT => TASK_EXT | MESH_EXT,
            Workgroup if is_for_vulkan => GROUPED,
            Output if is_for_vulkan => !(COMPUTE | RAYS),
            _ => ALL,
        }
}

impl<'m> Validator<'m> {
    #[inline]
    fn allowed_stages(&self, call: Call<'m>) -> Stages {
        use Op::*;
        let op = call.info.op;
        let stages = match op {
            Load if call.class(1) == Some(StorageClass::Output) => {
                of_class(StorageClass::Output, false, self.is_for_vulkan) & !MESH_EXT
            }
            Load | Store | AccessChain | InBoundsAccessChain => {
                call.class(1).map_or(ALL, |it| of_class(it, op == Store, self.is_for_vulkan))
            }
            Kill | TerminateInvocation | DemoteToHelperInvocation | IsHelperInvocationEXT => {
                FRAGMENT
            }
            BeginInvocationInterlockEXT | EndInvocationInterlockEXT => return FRAGMENT,
            EmitVertex | EndPrimitive | EmitStreamVertex | EndStreamPrimitive => GEOMETRY,
            EmitMeshTasksEXT => TASK_EXT,
            SetMeshOutputsEXT => MESH_EXT,
            TraceRayKHR | TraceRayMotionNV | TraceNV | TraceMotionNV => TRACING,
            ExecuteCallableKHR | ExecuteCallableNV => TRACING | CALLABLE,
            ReportIntersectionKHR => INTERSECTION,
            IgnoreIntersectionKHR | TerminateRayKHR | IgnoreIntersectionNV | TerminateRayNV => {
                ANY_HIT
            }
            ExtInst if self.as_glsl(call).is_some_and(|it| interpolates(it.0)) => FRAGMENT,
            ImageRead
                if call
                    .ty(1)
                    .and_then(self::Image::of)
                    .is_some_and(|it| it.dim == Dim::DimSubpassData) =>
            {
                FRAGMENT
            }
            _ if op == ImageQueryLod
                || is_among(op, DPdx, FwidthCoarse)
                || access_of(op).is_some_and(|it| it.0 == Access::Implicit) =>
            {
                return WITH_DERIVATIVES | NO_INTERLOCK;
            }
            _ if matches!(call.info.class, Class::Barrier | Class::Atomic) => {
                let by_class =
                    call.class(1).map_or(ALL, |it| of_class(it, true, self.is_for_vulkan));
                by_class & self.stages_by_scopes(call)
            }
            _ => ALL,
        };
        stages | ANY_MODES
    }

    fn stages_by_scopes(&self, call: Call<'m>) -> Stages {
        let scope = |place| call.number(place).and_then(|it| Scope::from_u32(it as u32));
        let is_control = call.info.op == Op::ControlBarrier;
        let must_meet = is_control
            && (self.module.header.version < Version::V1_3
                || self.is_for_vulkan && scope(1) != Some(Scope::Subgroup));
        let by_memory = match scope(if call.info.op == Op::MemoryBarrier { 1 } else { 2 }) {
            _ if !self.is_for_vulkan => ALL,
            Some(Scope::Workgroup) if self.has(Capability::VulkanMemoryModel) => GROUPED | CONTROL,
            Some(Scope::Workgroup) => GROUPED,
            Some(Scope::ShaderCallKHR) => RAYS,
            _ => ALL,
        };
        by_memory & if must_meet { GROUPED | CONTROL | KERNEL } else { ALL }
    }
}

#[derive(Default)]
struct Function<'m> {
    callees: Vec<Id>,
    /// Each instruction that is the first to rule a stage out, with all that it rules out.
    limits: Vec<(Entry<'m>, Stages)>,
    reached_by: Stages,
}

/// What the functions call, and what they rule out.
#[derive(Default)]
pub struct Reach<'m> {
    functions: HashMap<Id, Function<'m>>,
    /// The inputs and outputs that some function uses.
    pub used: HashSet<Id>,
}

impl<'m> Reach<'m> {
    #[inline]
    pub(super) fn note(&mut self, validator: &Validator<'m>, function: Id, call: Call<'m>) {
        if !validator.has(Capability::Shader) {
            return;
        }
        if let Op::Load | Op::Store | Op::AccessChain | Op::InBoundsAccessChain = call.info.op
            && let Some(StorageClass::Input | StorageClass::Output) = call.class(1)
        {
            self.used.extend(call.operands.first());
        }
        let excluded = !validator.allowed_stages(call);
        if call.info.op == Op::FunctionCall {
            self.functions.entry(function).or_default().callees.extend(call.operands.first());
        } else if excluded != 0 {
            let limits = &mut self.functions.entry(function).or_default().limits;
            if limits.iter().fold(excluded, |left, limit| left & !limit.1) != 0 {
                limits.push((call.entry, excluded));
            }
        }
    }

    pub(super) fn check(mut self, validator: &Validator<'m>) -> Result<(), Violation> {
        let points = validator.entry_points.all.iter();
        let mut work: Vec<_> =
            points.map(|it| (it.function, validator.stages_with_modes(it))).collect();
        while let Some((id, stages)) = work.pop() {
            let function = self.functions.get_mut(&id);
            let Some(function) = function.filter(|it| stages & !it.reached_by != 0) else {
                continue;
            };
            function.reached_by |= stages;
            if let Some(&(entry, excluded)) = function.limits.iter().find(|it| it.1 & stages != 0) {
                let fault = match excluded & stages {
                    NO_DERIVATIVES => {
                        "needs an execution mode that groups invocations for derivatives"
                    }
                    NO_INTERLOCK => "needs an execution mode that orders the interlock",
                    _ => "is reached from a stage that cannot run it",
                };
                return Err(violation(entry, fault.into()));
            }
            work.extend(function.callees.iter().map(|&callee| (callee, stages)));
        }
        Ok(())
    }
}
