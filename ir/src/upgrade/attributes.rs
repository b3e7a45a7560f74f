//! Swaps attribute sets on functions and calls, and knows today's form of the old attributes.

use super::Upgraded;
use crate::entity::SideTable;
use crate::verify::attribute_fits;
use crate::{
    AttrKind, AttrList, AttrListId, AttrSetId, Attribute, CallSite, CallSiteId, GlobalId,
    MemoryAccess, MemoryEffects, MemoryPlace, Module, Type, TypeId,
};

/// The attributes that `memory(…)` replaced: each allows some access, to some places.
pub(crate) const OLD_ACCESSES: [(AttrKind, MemoryAccess); 3] = [
    (AttrKind::ReadNone, MemoryAccess::None),
    (AttrKind::ReadOnly, MemoryAccess::Read),
    (AttrKind::WriteOnly, MemoryAccess::Write),
];
pub(crate) const OLD_PLACES: [(AttrKind, &[MemoryPlace]); 3] = [
    (AttrKind::ArgMemOnly, &[MemoryPlace::Arguments]),
    (AttrKind::InaccessibleMemOnly, &[MemoryPlace::Inaccessible]),
    (AttrKind::InaccessibleMemOrArgMemOnly, &[MemoryPlace::Arguments, MemoryPlace::Inaccessible]),
];

/// What the old attribute of this kind lets a function do.
pub(crate) fn old_effects(kind: AttrKind) -> Option<MemoryEffects> {
    if let Some(&(_, access)) = OLD_ACCESSES.iter().find(|row| row.0 == kind) {
        return Some(MemoryEffects::everywhere(access));
    }
    let (_, places) = OLD_PLACES.iter().find(|row| row.0 == kind)?;
    let allow = |effects: MemoryEffects, &place| effects.with(place, MemoryAccess::ReadWrite);
    Some(places.iter().fold(MemoryEffects::NONE, allow))
}

/// What each set becomes. A module has few sets, so this is worked out before any call is seen.
#[derive(Default)]
pub(crate) struct AttributeMap {
    pub on_functions: SideTable<AttrSetId, Option<AttrSetId>>,
    pub on_values: SideTable<AttrSetId, Option<AttrSetId>>,
    /// Whether a target type may still have the attributes of the pointer that it was.
    strips_handles: bool,
}

impl AttributeMap {
    pub fn is_empty(&self) -> bool {
        self.on_functions.is_empty() && self.on_values.is_empty() && !self.strips_handles
    }

    pub fn apply_to_functions(&self, module: &mut Module) {
        if self.is_empty() {
            return;
        }
        for id in (0..module.global_count()).map(GlobalId::new) {
            let global = module.global(id);
            let new = global
                .as_function()
                .and_then(|old| self.list(module, old.attributes, global.value_type));
            if let (Some(new), Some(function)) = (new, module.global_mut(id).as_function_mut()) {
                function.attributes = new;
            }
        }
    }

    /// `None` if the site stays as it is.
    pub fn site(&self, module: &Module, id: CallSiteId) -> Option<CallSiteId> {
        let site = module.call_site(id);
        let attributes = self.list(module, site.attributes, site.signature)?;
        Some(module.intern_call_site(CallSite { attributes, ..site.clone() }))
    }

    fn list(&self, module: &Module, id: AttrListId, signature: TypeId) -> Option<AttrListId> {
        let (old, signature) = (module.attr_list(id), module.signature(signature)?);
        let value = |set: AttrSetId, ty: Option<&TypeId>| {
            let set = self.on_values[set].unwrap_or(set);
            match ty {
                Some(&ty) if self.strips_handles && matches!(module.ty(ty), Type::Target(_)) => {
                    let fitting =
                        module.attr_set(set).iter().filter(|each| attribute_fits(module, each, ty));
                    module.intern_attr_set(fitting.cloned())
                }
                _ => set,
            }
        };
        let params = old.params.iter().enumerate();
        let new = AttrList {
            function: self.on_functions[old.function].unwrap_or(old.function),
            result: value(old.result, Some(&signature.result)),
            params: params.map(|(at, &set)| value(set, signature.params.get(at))).collect(),
        };
        (new != *old).then(|| module.intern_attr_list(new))
    }
}

pub(super) fn modernise(module: &Module, report: &mut Vec<Upgraded>) -> AttributeMap {
    let strips_handles = module.all_types().any(|(_, ty)| matches!(ty, Type::Target(_)));
    let mut map = AttributeMap { strips_handles, ..AttributeMap::default() };
    let sets: Vec<_> = module.all_attr_sets().collect();
    for (id, set) in sets {
        let no_capture = Attribute::Flag(AttrKind::NoCapture);
        if set.contains(&no_capture) {
            let others = set.iter().filter(|&other| *other != no_capture).cloned();
            let captures = Attribute::Int(AttrKind::Captures, 0);
            map.on_values[id] = Some(module.intern_attr_set(others.chain([captures])));
        } else if let Some(new) = function_set(module, id) {
            map.on_functions[id] = Some(new);
        }
    }
    if !map.on_values.is_empty() {
        report.push(Upgraded::new("nocapture", "captures(none)"));
    }
    // `readonly` is old only on a function, so the sets alone do not tell what will change.
    let is_old = |index| {
        let function = module.global(GlobalId::new(index)).as_function();
        function.is_some_and(|function| {
            map.on_functions[module.attr_list(function.attributes).function].is_some()
        })
    };
    if !map.on_functions.is_empty() && (0..module.global_count()).any(is_old) {
        report.push(Upgraded::new("old function attributes", "memory(...) and the like"));
    }
    map
}

/// Today's form of a function's attributes; `None` if they have it.
fn function_set(module: &Module, id: AttrSetId) -> Option<AttrSetId> {
    let mut changed = false;
    let mut effects = module.int_attr(id, AttrKind::Memory);
    let mut new = Vec::new();
    let frame_pointer =
        |kept| Attribute::String(module.symbol("frame-pointer"), module.symbol(kept));
    for attribute in module.attr_set(id) {
        match *attribute {
            Attribute::Flag(kind) if let Some(allowed) = old_effects(kind) => {
                effects = Some(effects.unwrap_or(u64::MAX) & allowed.0);
            }
            Attribute::String(key, value) if module.bytes(key) == b"null-pointer-is-valid" => {
                let is_valid = module.bytes(value) == b"true";
                new.extend(is_valid.then_some(Attribute::Flag(AttrKind::NullPointerIsValid)));
            }
            Attribute::String(key, _)
                if module.bytes(key).starts_with(b"no-frame-pointer-elim") =>
            {
                let in_all = module.string_attr(id, "no-frame-pointer-elim") == Some(b"true");
                let in_callers = module.string_attr(id, "no-frame-pointer-elim-non-leaf").is_some();
                new.push(frame_pointer(if in_all {
                    "all"
                } else if in_callers {
                    "non-leaf"
                } else {
                    "none"
                }));
            }
            _ => {
                new.push(attribute.clone());
                continue;
            }
        }
        changed = true;
    }
    new.extend(effects.map(|effects| Attribute::Int(AttrKind::Memory, effects)));
    changed.then(|| module.intern_attr_set(new))
}
