//! Checks the limits of SPIR-V that only a whole module can break.
//!
//! Each thing that is counted has an id, so the id bound spares most modules the counting.

use hashbrown::HashMap;
use spv_ir::Result;

use super::code::instructions;
use crate::spirv::Id;
use crate::spirv::limits::{self, exceeded};
use crate::spirv::spec::Op;

type Words = [[u8; 4]];

pub fn check<'a>(
    bound: Id,
    declarations: &Words,
    mut bodies: impl Iterator<Item = &'a Words>,
) -> Result<()> {
    let within = |most: usize, what, help, count: &mut dyn FnMut() -> usize| {
        let is_past = bound as usize > most && count() > most;
        if is_past { Err(exceeded("the module", most, what).with_help(help)) } else { Ok(()) }
    };
    let (split, join) = ("translate its parts separately", "join them into arrays or structs");
    within(limits::ID_BOUND as usize, "ids", split, &mut || bound as usize)?;
    within(limits::GLOBAL_VARIABLES, "global variables", join, &mut || variables(declarations))?;
    within(limits::LOCAL_VARIABLES, "local variables", join, &mut || {
        bodies.by_ref().map(variables).sum()
    })?;
    within(limits::STRUCT_NESTING, "levels of structs", "flatten them", &mut || {
        struct_nesting(declarations)
    })
}

/// The operands of each instruction that has one of these opcodes.
fn operands_of<'a>(words: &'a Words, ops: &'a [Op]) -> impl Iterator<Item = &'a Words> {
    instructions(words).filter(|(op, _)| ops.contains(op)).filter_map(|(_, all)| all.get(1..))
}

fn variables(words: &Words) -> usize {
    operands_of(words, &[Op::Variable, Op::UntypedVariableKHR]).count()
}

fn struct_nesting(declarations: &Words) -> usize {
    let mut depths = HashMap::<[u8; 4], usize>::new();
    for (id, members) in operands_of(declarations, &[Op::TypeStruct]).filter_map(Words::split_first)
    {
        let inner = members.iter().filter_map(|member| depths.get(member)).max();
        depths.insert(*id, inner.map_or(1, |depth| depth + 1));
    }
    depths.into_values().max().unwrap_or(0)
}
