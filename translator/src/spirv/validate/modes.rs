//! The memory model, the entry points, and the modes that each stage may and must have.

use hashbrown::{HashMap, HashSet};

use super::{Validator, Verdict, require};
use crate::spirv::spec::ExecutionMode::{self, *};
use crate::spirv::spec::ExecutionModel::{self, *};
use crate::spirv::spec::{Capability, MemoryModel, Op, StorageClass};
use crate::spirv::{Entry, Id, Version, split_string};

#[derive(Default)]
pub(super) struct EntryPoints<'m> {
    all: Vec<(Entry<'m>, ExecutionModel, Id)>,
    names: HashSet<(u32, Vec<u8>)>,
    /// The stages and the modes of each function.
    functions: HashMap<Id, (Vec<ExecutionModel>, HashSet<ExecutionMode>)>,
}

/// `None` for a mode that is not checked.
fn stages(mode: ExecutionMode) -> Option<&'static [ExecutionModel]> {
    Some(match mode {
        Invocations
        | InputPoints
        | InputLines
        | InputLinesAdjacency
        | InputTrianglesAdjacency
        | OutputLineStrip
        | OutputTriangleStrip => &[Geometry],
        OutputPoints => &[Geometry, MeshNV, MeshEXT],
        SpacingEqual
        | SpacingFractionalEven
        | SpacingFractionalOdd
        | VertexOrderCw
        | VertexOrderCcw
        | PointMode
        | Quads
        | Isolines => &[TessellationControl, TessellationEvaluation],
        Triangles => &[Geometry, TessellationControl, TessellationEvaluation],
        OutputVertices => &[Geometry, TessellationControl, TessellationEvaluation, MeshNV, MeshEXT],
        OutputLinesEXT | OutputTrianglesEXT | OutputPrimitivesEXT => &[MeshNV, MeshEXT],
        PixelCenterInteger | OriginUpperLeft | OriginLowerLeft | EarlyFragmentTests
        | DepthReplacing | DepthGreater | DepthLess | DepthUnchanged | PostDepthCoverage => {
            &[Fragment]
        }
        LocalSizeHint | LocalSizeHintId | VecTypeHint | ContractionOff => &[Kernel],
        LocalSize | LocalSizeId => &[Kernel, GLCompute, TaskNV, MeshNV, TaskEXT, MeshEXT],
        _ => return None,
    })
}

/// A stage has exactly one mode of each of these sets.
fn needed_modes(stage: ExecutionModel) -> &'static [&'static [ExecutionMode]] {
    match stage {
        Fragment => &[&[OriginUpperLeft, OriginLowerLeft]],
        Geometry => &[
            &[InputPoints, InputLines, InputLinesAdjacency, Triangles, InputTrianglesAdjacency],
            &[OutputPoints, OutputLineStrip, OutputTriangleStrip],
        ],
        MeshEXT => &[
            &[OutputPoints, OutputLinesEXT, OutputTrianglesEXT],
            &[OutputPrimitivesEXT],
            &[OutputVertices],
        ],
        _ => &[],
    }
}

impl<'m> Validator<'m> {
    pub(super) fn check_mode(&mut self, entry: Entry<'m>, op: Op) -> Verdict {
        match (op, entry.arguments()) {
            (Op::MemoryModel, &[_, model]) => require(
                self.has(Capability::VulkanMemoryModel) == (model == MemoryModel::Vulkan as u32),
                "must be Vulkan's just if the capability VulkanMemoryModel is declared",
            ),
            (Op::EntryPoint, &[model, function, ref rest @ ..]) => {
                let (name, interface) = split_string(rest).unwrap_or_default();
                require(
                    interface.iter().all(|&id| self.may_be_listed(id)),
                    "lists what is not of its interface",
                )?;
                let points = &mut self.entry_points;
                if let Some(stage) = ExecutionModel::from_u32(model) {
                    points.all.push((entry, stage, function));
                    let stages = &mut points.functions.entry(function).or_default().0;
                    stages.extend(Some(stage).filter(|stage| !stages.contains(stage)));
                }
                require(points.names.insert((model, name)), "has the name of another of its stage")
            }
            (Op::ExecutionMode | Op::ExecutionModeId, &[function, mode, ref operands @ ..]) => {
                let (own, modes) = self.entry_points.functions.entry(function).or_default();
                let Some(mode) = ExecutionMode::from_u32(mode) else { return Ok(()) };
                let fits = stages(mode).is_none_or(|all| own.iter().all(|it| all.contains(it)));
                require(fits, "is not for this stage")?;
                require(mode != LocalSize || !operands.contains(&0), "has a size of zero")?;
                require(modes.insert(mode) || stages(mode).is_none(), "is given twice")
            }
            _ => Ok(()),
        }
    }

    fn may_be_listed(&self, id: Id) -> bool {
        let variable = self
            .module
            .definition(id)
            .filter(|it| it.is(Op::Variable) || it.is(Op::UntypedVariableKHR));
        variable.and_then(|it| it.arguments().first()).is_some_and(|&class| {
            self.module.header.version >= Version::V1_4
                || class == StorageClass::Input as u32
                || class == StorageClass::Output as u32
        })
    }

    pub(super) fn check_needed_modes(&self) -> Result<(), (Entry<'m>, &'static str)> {
        for &(entry, stage, function) in &self.entry_points.all {
            let modes = &self.entry_points.functions[&function].1;
            let has_one =
                |set: &&[ExecutionMode]| set.iter().filter(|&it| modes.contains(it)).count() == 1;
            let fault = "lacks an execution mode that its stage needs, or has two that conflict";
            require(needed_modes(stage).iter().all(has_one), fault)
                .map_err(|fault| (entry, fault))?;
        }
        Ok(())
    }
}
