//! The memory model, the entry points, and the modes that each stage may and must have.

use hashbrown::{HashMap, HashSet};

use super::facts::Holds;
use super::shapes::{AN_INT, Call, I32, Shape, class_of};
use super::stages::*;
use super::{Validator, Verdict, require};
use crate::spirv::spec::ExecutionMode::{self, *};
use crate::spirv::spec::{
    AddressingModel, Capability, ExecutionModel, MemoryModel, Op, StorageClass,
};
use crate::spirv::{Entry, Id, Type, Version, split_string};

pub(super) struct EntryPoint<'m> {
    pub entry: Entry<'m>,
    pub stage: Stages,
    pub function: Id,
    pub interface: &'m [Id],
}

#[derive(Default)]
pub(super) struct EntryPoints<'m> {
    pub all: Vec<EntryPoint<'m>>,
    pub has_fast_math_default: bool,
    pub any_stage: Stages,
    names: HashSet<(u32, Vec<u8>)>,
    stages: HashMap<Id, Stages>,
    /// The operands of each function's modes.
    modes: HashMap<(Id, ExecutionMode), &'m [u32]>,
}

const UNSTRUCTURED: &str = "is not structured, in a kernel that uses something of shaders";

const INTERLOCKS: &[ExecutionMode] = &[
    PixelInterlockOrderedEXT,
    PixelInterlockUnorderedEXT,
    SampleInterlockOrderedEXT,
    SampleInterlockUnorderedEXT,
    ShadingRateInterlockOrderedEXT,
    ShadingRateInterlockUnorderedEXT,
];
const DERIVATIVES: &[ExecutionMode] = &[DerivativeGroupQuadsKHR, DerivativeGroupLinearKHR];

/// `None` for a mode that is not checked.
fn stages(mode: ExecutionMode) -> Option<Stages> {
    Some(match mode {
        Invocations
        | InputPoints
        | InputLines
        | InputLinesAdjacency
        | InputTrianglesAdjacency
        | OutputLineStrip
        | OutputTriangleStrip => GEOMETRY,
        OutputPoints => GEOMETRY | MESH,
        SpacingEqual
        | SpacingFractionalEven
        | SpacingFractionalOdd
        | VertexOrderCw
        | VertexOrderCcw
        | PointMode
        | Quads
        | Isolines => TESSELLATION,
        Triangles => GEOMETRY | TESSELLATION,
        OutputVertices => GEOMETRY | TESSELLATION | MESH,
        OutputLinesEXT | OutputTrianglesEXT | OutputPrimitivesEXT => MESH,
        PixelCenterInteger
        | OriginUpperLeft
        | OriginLowerLeft
        | EarlyFragmentTests
        | DepthReplacing
        | DepthGreater
        | DepthLess
        | DepthUnchanged
        | PostDepthCoverage
        | StencilRefReplacingEXT
        | EarlyAndLateFragmentTestsAMD
        | RequireFullQuadsKHR => FRAGMENT,
        _ if INTERLOCKS.contains(&mode) => FRAGMENT,
        LocalSizeHint | LocalSizeHintId | VecTypeHint | ContractionOff => KERNEL,
        LocalSize | LocalSizeId => KERNEL | GROUPED,
        DerivativeGroupQuadsKHR | DerivativeGroupLinearKHR => GROUPED,
        QuadDerivativesKHR => FRAGMENT | GROUPED,
        _ => return None,
    })
}

/// Modes that exclude each other, and the stages that must have one of them.
const CHOICES: [(&[ExecutionMode], Stages); 12] = [
    (&[OriginUpperLeft, OriginLowerLeft], FRAGMENT),
    (&[InputPoints, InputLines, InputLinesAdjacency, Triangles, InputTrianglesAdjacency], GEOMETRY),
    (&[OutputPoints, OutputLineStrip, OutputTriangleStrip], GEOMETRY),
    (&[OutputPoints, OutputLinesEXT, OutputTrianglesEXT], MESH_EXT),
    (&[OutputPrimitivesEXT], MESH_EXT),
    (&[OutputVertices], MESH_EXT),
    (&[DepthGreater, DepthLess, DepthUnchanged], 0),
    (&[SpacingEqual, SpacingFractionalEven, SpacingFractionalOdd], 0),
    (&[Triangles, Quads, Isolines], 0),
    (&[VertexOrderCw, VertexOrderCcw], 0),
    (INTERLOCKS, 0),
    (DERIVATIVES, 0),
];

impl<'m> Validator<'m> {
    pub(super) fn check_mode(&mut self, entry: Entry<'m>, op: Op) -> Verdict {
        match (op, entry.arguments()) {
            (Op::MemoryModel, &[addressing, model]) => {
                self.is_logical = addressing == AddressingModel::Logical as u32;
                if self.is_shader && self.has(Capability::CooperativeMatrixKHR) {
                    self.require_capability(Capability::VulkanMemoryModel)?;
                }
                require(
                    self.has(Capability::VulkanMemoryModel)
                        == (model == MemoryModel::Vulkan as u32),
                    "must be Vulkan's just if the capability VulkanMemoryModel is declared",
                )
            }
            (Op::EntryPoint, &[model, function, ref rest @ ..]) => {
                let (name, interface) = split_string(rest).unwrap_or_default();
                require(
                    interface.iter().all(|&id| self.may_be_listed(id)),
                    "lists what is not of its interface",
                )?;
                let points = &mut self.entry_points;
                if let Some(stage) = ExecutionModel::from_u32(model).map(stage_of) {
                    points.all.push(EntryPoint { entry, stage, function, interface });
                    points.any_stage |= stage;
                    *points.stages.entry(function).or_default() |= stage;
                }
                require(points.names.insert((model, name)), "has the name of another of its stage")
            }
            (Op::ExecutionMode | Op::ExecutionModeId, &[function, mode, ref operands @ ..]) => {
                let own = self.entry_points.stages.get(&function).copied().unwrap_or(0);
                let Some(mode) = ExecutionMode::from_u32(mode) else { return Ok(()) };
                require(stages(mode).is_none_or(|all| own & !all == 0), "is not for this stage")?;
                require(mode != LocalSize || !operands.contains(&0), "has a size of zero")?;
                // These two begin with a type and with a string.
                let start = usize::from(matches!(mode, FPFastMathDefault | SharesInputWithAMDX));
                require(
                    op == Op::ExecutionMode
                        || operands.iter().skip(start).all(|&id| self.is_constant(id)),
                    "needs constants as its operands",
                )?;
                if let (LocalSizeId | LocalSizeHintId, Some(call)) = (mode, Call::of(entry)) {
                    (3..6).try_for_each(|place| call.require(place, Shape::Fixed(&AN_INT)))?;
                    require(
                        (3..6).all(|place| call.number(place) != Some(0)),
                        "has a size of zero",
                    )?;
                }
                if let (FPFastMathDefault, Some(call)) = (mode, Call::of(entry)) {
                    let ty = operands.first().and_then(|&id| self.module.ty(id));
                    require(
                        ty.is_some_and(|it| it.is(Op::TypeFloat)),
                        "must name a type of float",
                    )?;
                    call.require(4, Shape::Fixed(&I32))?;
                    self.entry_points.has_fast_math_default = true;
                }
                let earlier = self.entry_points.modes.insert((function, mode), operands);
                let is_by_width = matches!(
                    mode,
                    DenormPreserve
                        | DenormFlushToZero
                        | SignedZeroInfNanPreserve
                        | RoundingModeRTE
                        | RoundingModeRTZ
                        | RoundingModeRTPINTEL
                        | RoundingModeRTNINTEL
                        | FloatingPointModeALTINTEL
                        | FloatingPointModeIEEEINTEL
                );
                let repeats = earlier.is_some_and(|earlier| {
                    stages(mode).is_some()
                        || !is_by_width && op == Op::ExecutionMode
                        || earlier == operands && self.is_shader
                });
                require(!repeats, "is given twice")
            }
            _ => Ok(()),
        }
    }

    fn may_be_listed(&self, id: Id) -> bool {
        let variable = self.module.definition(id).filter(|it| it.is_variable());
        variable.and_then(|it| it.arguments().first()).is_some_and(|&class| {
            self.module.header.version >= Version::V1_4
                || class == StorageClass::Input as u32
                || class == StorageClass::Output as u32
        })
    }

    /// The operands of an entry point's mode.
    pub(super) fn mode(&self, point: &EntryPoint, mode: ExecutionMode) -> Option<&'m [u32]> {
        self.entry_points.modes.get(&(point.function, mode)).copied()
    }

    fn count_modes(&self, point: &EntryPoint, modes: &[ExecutionMode]) -> usize {
        modes.iter().filter(|&&mode| self.mode(point, mode).is_some()).count()
    }

    pub(super) fn stages_with_modes(&self, point: &EntryPoint) -> Stages {
        let (modes, lack) = match point.stage {
            FRAGMENT => (INTERLOCKS, NO_INTERLOCK),
            _ => (DERIVATIVES, NO_DERIVATIVES),
        };
        point.stage | if self.count_modes(point, modes) == 0 { lack } else { 0 }
    }

    /// The rules on a body that rest on how the module declares itself.
    pub(super) fn check_against_modes(&self, call: Call) -> Verdict {
        match (call.info.op, &self.entry_points.all[..]) {
            (Op::SetMeshOutputsEXT, [point]) => {
                let fits = |(place, mode)| {
                    let most = self.mode(point, mode).and_then(<[_]>::first);
                    call.number(place) <= Some(most.map_or(u64::MAX, |&it| it.into()))
                };
                require(
                    (1..).zip([OutputVertices, OutputPrimitivesEXT]).all(fits),
                    "sets more outputs than the execution modes allow",
                )
            }
            // A kernel gets this capability from an operand that is meant for shaders.
            (Op::BranchConditional | Op::Switch, _)
                if !self.is_shader && self.has(Capability::Shader) =>
            {
                require(
                    call.entry
                        .previous()
                        .is_some_and(|it| it.is(Op::LoopMerge) || it.is(Op::SelectionMerge)),
                    UNSTRUCTURED,
                )
            }
            (Op::Branch, _) if !self.is_shader && self.has(Capability::Shader) => {
                let target = call.operands.first().and_then(|&id| self.module.definition(id));
                let target = target.filter(|it| it.offset() < call.entry.offset());
                require(
                    target.is_none_or(|it| it.children().any(|it| it.is(Op::LoopMerge))),
                    UNSTRUCTURED,
                )
            }
            _ => Ok(()),
        }
    }

    pub(super) fn check_entry_point(&self, point: &EntryPoint) -> Verdict {
        let has_size = self.count_modes(point, &[LocalSize, LocalSizeId]) > 0;
        require(
            has_size || !self.has_workgroup_matrices,
            "needs the execution mode LocalSize, for the matrices that a workgroup shares",
        )?;
        if point.stage == KERNEL {
            return Ok(());
        }
        for (modes, needy) in CHOICES {
            let count = self.count_modes(point, modes);
            if count > 1 || count == 0 && point.stage & needy != 0 {
                let fault =
                    "lacks an execution mode that its stage needs, or has two that conflict";
                return Err(format!("{fault}: {modes:?}").into());
            }
        }
        if let Some(&[x, y, z]) = self.mode(point, LocalSize) {
            let is_grouped = |mode| self.mode(point, mode).is_some();
            require(
                (!is_grouped(DerivativeGroupQuadsKHR) || x % 2 == 0 && y % 2 == 0)
                    && (!is_grouped(DerivativeGroupLinearKHR)
                        || x.wrapping_mul(y).wrapping_mul(z) % 4 == 0),
                "has a workgroup size that does not divide into groups for derivatives",
            )?;
        }
        for class in [StorageClass::Input, StorageClass::Output] {
            let pointers = point.interface.iter().filter_map(|&id| self.type_of(id));
            let held = pointers.filter(|&it| class_of(it) == Some(class)).filter_map(Type::pointee);
            let blocks =
                held.filter(|&it| it.is(Op::TypeStruct) && self.holds(it, Holds::BUILT_IN)).count();
            require(blocks <= 1, "has two blocks of built-ins in one storage class")?;
        }
        let function = self.module.definition(point.function).and_then(Entry::as_function);
        require(function.is_none_or(|it| it.parameters().next().is_none()), "has parameters")
    }
}
