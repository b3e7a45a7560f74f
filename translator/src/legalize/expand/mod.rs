//! What the passes that expand one instruction into many have in common.

mod build;
mod helpers;

use smallvec::SmallVec;
use spv_ir::text::type_name;
use spv_ir::{
    Body, Builder, Error, InstId, Module, Replacements, Result, Type, TypeId, Value, limits,
};

pub use build::*;
pub use helpers::*;

use crate::Target;

pub type Values = SmallVec<Value, 8>;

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
        body.fetch();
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

/// How many members a type has, unless an instruction for each would be too many.
pub fn members_to_expand(module: &Module, ty: TypeId) -> Result<u32> {
    let count = module.member_count(ty).unwrap_or(0);
    if count > limits::EXPANDED_INSTRUCTIONS as u64 {
        Err(too_much_code())
    } else {
        Ok(count as u32)
    }
}

pub fn too_much_code() -> Error {
    Error::limit(format!(
        "the function expands past the limit of {} instructions",
        limits::EXPANDED_INSTRUCTIONS
    ))
    .with_help("keep large values in memory, and work on them in loops")
}

/// Expansions widen what they are given, so what follows the first allows this many times the
/// limits on types.
pub const HEADROOM: u32 = 4;

/// Why no expansion should be tried on a type.
pub fn past_limit(module: &Module, ty: TypeId, headroom: u32) -> Option<Error> {
    let (bits, lanes) = (limits::TRANSLATED_INTEGER_BITS, limits::TRANSLATED_VECTOR_LANES);
    let about = |fault: &str| format!("the type `{}` {fault}", type_name(module, ty));
    let error = match *module.ty(ty) {
        Type::Vector { scalable: true, .. } => Error::unsupported(about("has no fixed length")),
        Type::Vector { len, .. } if len > lanes * headroom => {
            Error::limit(about(&format!("is longer than the limit of {lanes} lanes")))
        }
        _ if module.int_width(ty)? > bits * headroom => {
            Error::limit(about(&format!("is wider than the limit of {bits} bits")))
        }
        _ => return None,
    };
    Some(error.with_help("use an array in its place"))
}

/// Refuses a module with such a type, unless that is an integer which an extension takes as it is.
pub fn check_type_limits(module: &Module, target: &Target, headroom: u32) -> Result<()> {
    let faults = (module.all_types())
        .filter(|(_, ty)| !(matches!(ty, Type::Int(_)) && target.has_any_int_width()))
        .filter_map(|(id, _)| Some((id, past_limit(module, id, headroom)?)));
    let Some((ty, error)) = faults.min_by_key(|(_, error)| error.message().to_owned()) else {
        return Ok(());
    };
    for (function, body) in module.bodies() {
        if let Some(inst) = body.insts().find(|&inst| body[inst].ty == ty) {
            return Err(module.blame_global(module.blame_inst(error, body, inst), function));
        }
    }
    Err(error)
}
