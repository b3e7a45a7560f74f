//! What the passes that expand one instruction into many have in common.

mod build;
mod helpers;

use smallvec::SmallVec;
use spv_ir::text::type_name;
use spv_ir::{Body, Builder, Error, InstId, Module, Replacements, Result, Type, Value, limits};

pub use build::*;
pub use helpers::*;

pub type Values = SmallVec<[Value; 8]>;

/// Whether core SPIR-V has integers of this width.
pub fn is_native_width(bits: u32) -> bool {
    matches!(bits, 8 | 16 | 32 | 64)
}

/// Whether core SPIR-V has vectors of this length.
pub fn is_native_length(len: u32) -> bool {
    matches!(len, 2..=4 | 8 | 16)
}

/// Gives `expand` a builder before each chosen instruction, with that and its operands. It
/// returns what replaces the instruction, or `None` to keep it. What it makes is offered in turn.
pub fn expand_instructions(
    module: &mut Module,
    wants: impl Fn(&Body) -> bool,
    is_chosen: impl Fn(&Module, &Body, InstId) -> bool + Sync + Send,
    expand: impl Fn(&mut Builder, &Helpers, InstId, &[Value]) -> Result<Option<Value>> + Sync + Send,
) -> Result<()> {
    let helpers = Helpers::new(module);
    module.edit_bodies(wants, |module, _, body| {
        let mut replacements = Replacements::new();
        let mut next = 0;
        while let Some(inst) = (next..body.inst_count())
            .map(InstId::new)
            .find(|&inst| is_chosen(module, body, inst) && body.block_of(inst).is_some())
        {
            next = inst.index() + 1;
            let operands: Values =
                body.operands(inst).iter().map(|&value| replacements.resolve(value)).collect();
            let expanded =
                expand(&mut Builder::before(module, body, inst), &helpers, inst, &operands)
                    .and_then(|value| check_growth(body).map(|()| value));
            if let Some(value) = expanded.map_err(|error| module.blame_inst(error, body, inst))? {
                body.replace(inst, value, &mut replacements);
            }
        }
        body.apply(&replacements);
        Ok(())
    })?;
    helpers.define(module);
    Ok(())
}

/// What an instruction with no result is replaced by.
pub fn nothing(module: &Module) -> Value {
    module.const_bool(false)
}

pub fn check_growth(body: &Body) -> Result<()> {
    if body.inst_count() > limits::EXPANDED_INSTRUCTIONS { Err(too_much_code()) } else { Ok(()) }
}

pub fn too_much_code() -> Error {
    Error::limit(format!(
        "the function expands past the limit of {} instructions",
        limits::EXPANDED_INSTRUCTIONS
    ))
    .with_help("keep large values in memory, and work on them in loops")
}

/// Refuses the types that no expansion should be tried on. Expansions widen what they are given,
/// so the passes that follow them allow `headroom` times the limits.
pub fn check_type_limits(module: &Module, headroom: u32) -> Result<()> {
    let fault = |ty: &Type| match *ty {
        Type::Int(bits) if bits > limits::TRANSLATED_INTEGER_BITS * headroom => Some(Error::limit(
            format!("is wider than the limit of {} bits", limits::TRANSLATED_INTEGER_BITS),
        )),
        Type::Vector { scalable: true, .. } => Some(Error::unsupported("has no fixed length")),
        Type::Vector { len, .. } if len > limits::TRANSLATED_VECTOR_LANES * headroom => {
            let limit = limits::TRANSLATED_VECTOR_LANES;
            Some(Error::limit(format!("is longer than the limit of {limit} lanes")))
        }
        _ => None,
    };
    let faults = module.all_types().filter_map(|(id, ty)| Some((id, fault(ty)?)));
    let Some((ty, fault)) = faults.min_by_key(|&(id, _)| type_name(module, id)) else {
        return Ok(());
    };
    let message = format!("the type `{}` {}", type_name(module, ty), fault.message());
    let error = Error::new(fault.kind(), message).with_help("use an array in its place");
    for (function, body) in module.bodies() {
        if let Some(inst) = body.insts().find(|&inst| body[inst].ty == ty) {
            return Err(module.blame_global(module.blame_inst(error, body, inst), function));
        }
    }
    Err(error)
}
