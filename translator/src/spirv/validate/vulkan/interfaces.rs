//! The inputs and outputs of each entry point: their locations, and which built-ins they are.

use hashbrown::HashSet;

use super::built_ins::{self, Row};
use crate::spirv::spec::{BuiltIn, Capability, Decoration, ExecutionMode, Op, StorageClass};
use crate::spirv::validate::decorations::Notes;
use crate::spirv::validate::facts::Holds;
use crate::spirv::validate::modes::EntryPoint;
use crate::spirv::validate::shapes::{Numbers, class_of, is_array, parameter};
use crate::spirv::validate::stages::*;
use crate::spirv::validate::{Validator, Verdict, Violation, require, violation};
use crate::spirv::{Type, Value};

/// Many entry points may share a block, so only this many of its members are examined. No device
/// has so many locations.
const MOST_MEMBERS: usize = 256;

/// What the variables of one entry point have taken so far.
#[derive(Default)]
struct Taken<'m> {
    /// Each a component of one set of locations, the first location and the end, and its owner.
    spans: Vec<(u32, u32, u32, Value<'m>)>,
    built_ins: HashSet<(bool, u32)>,
    classes: Vec<StorageClass>,
}

/// An input or an output of an entry point.
#[derive(Clone, Copy)]
struct End<'a, 'm> {
    point: &'a EntryPoint<'m>,
    variable: Value<'m>,
    notes: Notes,
    is_input: bool,
    is_used: bool,
}

impl End<'_, '_> {
    /// Whether it is an array with an element for each vertex or primitive.
    fn is_repeated(self) -> bool {
        let is_of_patch = self.notes.has(Decoration::Patch);
        match self.point.stage {
            CONTROL => !is_of_patch,
            EVALUATION => self.is_input && !is_of_patch,
            GEOMETRY => self.is_input,
            FRAGMENT => self.notes.has(Decoration::PerVertexKHR),
            MESH_NV | MESH_EXT => !self.is_input && !self.notes.has(Decoration::PerTaskNV),
            _ => false,
        }
    }
}

impl<'m> Validator<'m> {
    pub(in crate::spirv::validate) fn check_interfaces(
        &self,
        reach: &Reach,
    ) -> Result<(), Violation> {
        for point in &self.entry_points.all {
            self.check_modes_for_vulkan(point).map_err(|fault| violation(point.entry, fault))?;
            let mut taken = Taken::default();
            for variable in point.interface.iter().filter_map(|&id| self.module.value(id)) {
                self.check_listed(point, variable, reach, &mut taken)
                    .map_err(|fault| violation(*variable, fault))?;
            }
            taken.spans.sort_by_key(|span| (span.0, span.1));
            let clashes = |[a, b]: &&[(u32, u32, u32, Value); 2]| a.0 == b.0 && b.1 < a.2;
            if let Some([_, (_, location, _, variable)]) = taken.spans.array_windows().find(clashes)
            {
                let fault = format!("takes a part of Location {location} that is taken already");
                return Err(violation(**variable, fault.into()));
            }
        }
        Ok(())
    }

    fn check_modes_for_vulkan(&self, point: &EntryPoint) -> Verdict {
        use ExecutionMode::*;
        let has = |mode| self.mode(point, mode).is_some();
        require(
            !has(OriginLowerLeft) && !has(PixelCenterInteger),
            "has an origin that Vulkan lacks",
        )?;
        let is_empty = |mode| self.mode(point, mode) == Some(&[0]);
        require(
            point.stage != MESH_EXT || !is_empty(OutputVertices) && !is_empty(OutputPrimitivesEXT),
            "must have room for a vertex and a primitive",
        )?;
        require(
            point.stage & GROUPED == 0
                || [LocalSize, LocalSizeId, TileShadingRateQCOM].into_iter().any(has)
                || self.notes.has_workgroup_size,
            "needs the execution mode LocalSize",
        )
    }

    fn check_listed(
        &self,
        point: &EntryPoint<'m>,
        variable: Value<'m>,
        reach: &Reach,
        taken: &mut Taken<'m>,
    ) -> Verdict {
        use StorageClass::*;
        let Some(class) = variable.ty().and_then(class_of) else { return Ok(()) };
        if let PushConstant
        | IncomingRayPayloadKHR
        | HitAttributeKHR
        | IncomingCallableDataKHR
        | TaskPayloadWorkgroupEXT = class
        {
            require(
                !taken.classes.contains(&class) || self.has(Capability::PushConstantBanksNV),
                "is an entry point's second variable of this storage class",
            )?;
            taken.classes.extend(Some(class).filter(|it| !taken.classes.contains(it)));
        }
        let (Input | Output, Some(ty)) = (class, variable.ty().and_then(Type::pointee)) else {
            return Ok(());
        };
        let notes = self.notes.of(*variable);
        let is_used = variable.result().is_some_and(|id| reach.used.contains(&id));
        let end = End { point, variable, notes, is_used, is_input: class == Input };
        self.check_interpolation(end, ty)?;
        let element = ty.member(0).filter(|_| is_array(ty) && end.is_repeated());
        if let Some(built_in) = notes.built_in() {
            let is_repeated = end.is_repeated() && built_ins::is_repeated(built_in, point.stage);
            self.check_length_of_indices(point, built_in, ty)?;
            let ty = if is_repeated { element.unwrap_or(ty) } else { ty };
            return self.check_built_in(end, built_in, notes, ty, taken);
        }
        let ty = element.unwrap_or(ty);
        if self.holds(ty, Holds::BUILT_IN) {
            return self.members(self.core_of(ty)).take(MOST_MEMBERS).try_for_each(
                |(member, notes)| {
                    let check = |it| self.check_built_in(end, it, notes, member, taken);
                    notes.built_in().map_or(Ok(()), check)
                },
            );
        }
        let has_locations = VERTEX | TESSELLATION | GEOMETRY | FRAGMENT | MESH_EXT;
        if point.stage & has_locations == 0 { Ok(()) } else { self.take_locations(end, ty, taken) }
    }

    fn check_interpolation(&self, end: End, ty: Type<'m>) -> Verdict {
        use Decoration::*;
        let is_outermost = end.point.stage == if end.is_input { VERTEX } else { FRAGMENT };
        require(
            !(is_outermost && end.notes.has_any(&[Flat, NoPerspective, Sample, Centroid])),
            "is not interpolated, and cannot say how it is",
        )?;
        let is_fragment = end.point.stage == FRAGMENT;
        require(
            is_fragment || !end.notes.has(PerVertexKHR),
            "has PerVertexKHR outside a fragment shader",
        )?;
        require(is_fragment || !end.notes.has(Index), "has an Index outside a fragment shader")?;
        let needs_flat = is_fragment
            && end.is_input
            && Numbers::of(ty).is_some()
            && self.holds(ty, Holds::UNINTERPOLATED);
        require(!needs_flat || end.notes.has(Flat), "cannot be interpolated, and needs Flat")
    }

    fn check_length_of_indices(&self, point: &EntryPoint, built_in: BuiltIn, ty: Type) -> Verdict {
        let mode = match built_in {
            BuiltIn::PrimitivePointIndicesEXT => ExecutionMode::OutputPoints,
            BuiltIn::PrimitiveLineIndicesEXT => ExecutionMode::OutputLinesEXT,
            BuiltIn::PrimitiveTriangleIndicesEXT => ExecutionMode::OutputTrianglesEXT,
            _ => return Ok(()),
        };
        let count = self.mode(point, ExecutionMode::OutputPrimitivesEXT).and_then(<[_]>::first);
        require(
            self.mode(point, mode).is_some()
                && ty.is(Op::TypeArray)
                && parameter(ty, 1).is_none_or(|len| Some(len) == count.map(|&it| it.into())),
            "must have the kind and the number of primitives that the execution modes give",
        )
    }

    fn check_built_in(
        &self,
        end: End,
        built_in: BuiltIn,
        notes: Notes,
        ty: Type<'m>,
        taken: &mut Taken,
    ) -> Verdict {
        use BuiltIn::*;
        let stage = end.point.stage;
        let has = |decoration| notes.has(decoration) || end.notes.has(decoration);
        let fault = |what: &str| Err(format!("is the built-in {built_in:?}, which {what}").into());
        if !taken.built_ins.insert((end.is_input, built_in as u32)) {
            return fault("its entry point has twice");
        }
        if has(Decoration::Location) || has(Decoration::Component) {
            return fault("can have no Location or Component");
        }
        let Some(Row(shape, readers, writers)) = built_ins::row(built_in) else { return Ok(()) };
        let stages = if end.is_input { readers } else { writers };
        if stages == 0 || end.is_used && stage & stages == 0 {
            return fault(if end.is_input {
                "is no input of this stage"
            } else {
                "is no output of this stage"
            });
        }
        if !shape.fits(ty) {
            return fault(&format!("must be {shape}"));
        }
        match built_in {
            TessLevelOuter | TessLevelInner if !has(Decoration::Patch) => fault("needs Patch"),
            PrimitiveId | Layer | ViewportIndex | CullPrimitiveEXT | PrimitiveShadingRateKHR
                if stage == MESH_EXT && !has(Decoration::PerPrimitiveEXT) =>
            {
                fault("needs PerPrimitiveEXT")
            }
            Layer | ViewportIndex if stage & (VERTEX | EVALUATION) != 0 => {
                let own = if built_in == Layer {
                    Capability::ShaderLayer
                } else {
                    Capability::ShaderViewportIndex
                };
                self.require_any_capability(&[
                    Capability::ShaderViewportIndexLayerEXT as u32,
                    own as u32,
                ])
            }
            FragDepth
                if end.is_used && self.mode(end.point, ExecutionMode::DepthReplacing).is_none() =>
            {
                fault("needs the execution mode DepthReplacing")
            }
            _ => Ok(()),
        }
    }

    fn take_locations(&self, end: End<'_, 'm>, ty: Type<'m>, taken: &mut Taken<'m>) -> Verdict {
        let mut take = |ty: Type<'m>, notes: Notes| {
            let is_of_patch = end.notes.has(Decoration::Patch) || notes.has(Decoration::Patch);
            let set = u32::from(end.is_input)
                | u32::from(is_of_patch) << 1
                | u32::from(end.notes.index == 1) << 2;
            let width = Numbers::of(self.core_of(ty))
                .map_or(4, |it| it.lanes.saturating_mul(it.bits.div_ceil(32)));
            let after = notes.location.saturating_add(self.locations(ty));
            for component in notes.component..notes.component.saturating_add(width).min(4) {
                let span = |first, after| (set << 2 | component, first, after, end.variable);
                // Three doubles leave half of their second location free.
                if width == 6 && component >= 2 {
                    let firsts = (notes.location..after).step_by(2).take(MOST_MEMBERS);
                    taken.spans.extend(firsts.map(|first| span(first, first + 1)));
                } else {
                    taken.spans.push(span(notes.location, after));
                }
            }
        };
        if end.notes.has(Decoration::Location) {
            require(!self.holds(ty, Holds::LOCATION), "has a Location, and so have its members")?;
            take(ty, end.notes);
            return Ok(());
        }
        require(self.notes.of(*ty).has(Decoration::Block), "needs a Location")?;
        self.members(ty).take(MOST_MEMBERS).try_for_each(|(member, notes)| {
            take(member, notes);
            require(notes.has(Decoration::Location), "needs a Location, or one on each member")
        })
    }
}
