//! Structured control flow for shaders. `docs/control-flow.md` describes the method.

mod constructs;
mod controls;
mod dot;
mod funnels;
mod markers;
mod nesting;
mod regions;
mod repair;
#[cfg(test)]
mod tests;

use spv_ir::analysis::Cfg;
use spv_ir::entity::IdSet;
use spv_ir::{Body, Error, GlobalId, InstId, Module, Op, Result};

pub use dot::draw;
pub use regions::report as report_regions;

use super::common::calls::remove_unused_declarations;
use crate::Target;
use constructs::Constructs;
use controls::Controls;
use markers::{Marker, MarkerFunctions};
use regions::Regions;
use repair::Repair;

/// Ensures: each function obeys SPIR-V's structured rules, with a marker in each header, and
/// holds no convergence token.
pub fn structurize(module: &mut Module, target: &Target) -> Result<()> {
    let marker_functions = MarkerFunctions::of(module);
    let mut token_makers = module.globals();
    token_makers.retain(|&id| regions::makes_token(module, id));
    let makers: IdSet<GlobalId> = token_makers.iter().copied().collect();
    let job = |module: &Module, function, body: &mut Body| {
        let recorded = marker_functions.read(module, function, body);
        let is_structured = if recorded.is_empty() {
            body.blocks().all(|block| body.successors(block).next().is_none())
        } else {
            Constructs::of(body, &recorded).is_some()
        };
        if is_structured {
            if !makers.is_empty() {
                regions::remove_tokens(module, body, &makers);
            }
            return Ok(());
        }
        recorded.iter().for_each(|&(call, _)| body.remove(call));
        let mut repair = Repair::default();
        let mut regions = reducible_cycles(module, body, &mut repair)?;
        let controls = Controls::take(module, target, body, &regions, &recorded);
        extend(&mut regions, module, body, &recorded)?;
        regions::remove_tokens(module, body, &makers);
        let markers = nesting::nest(module, body, &regions, &controls, &mut repair);
        repair.run(module, body)?;
        markers::write(module, function, body, &markers);
        Ok(())
    };
    module.edit_bodies(|_| true, job)?;
    if token_makers.is_empty() { Ok(()) } else { remove_unused_declarations(module, &token_makers) }
}

/// Ensures: each cycle has one entry, and each convergence region is left for one block only.
pub fn merge_region_exits(module: &mut Module) -> Result<()> {
    let marker_functions = MarkerFunctions::of(module);
    let job = |module: &Module, function, body: &mut Body| {
        let recorded = marker_functions.read(module, function, body);
        if !recorded.is_empty() && Constructs::of(body, &recorded).is_some() {
            return Ok(());
        }
        let mut repair = Repair::default();
        let mut regions = reducible_cycles(module, body, &mut repair)?;
        extend(&mut regions, module, body, &recorded)?;
        funnels::merge_exits(module, body, &regions, &mut repair);
        repair.run(module, body)
    };
    module.edit_bodies(|body| body.block_count() > 1, job).map(drop)
}

/// Drops the blocks that nothing reaches, and makes a natural loop of each cycle.
fn reducible_cycles(module: &Module, body: &mut Body, repair: &mut Repair) -> Result<Regions> {
    let mut regions = Regions::of_cycles(body);
    if body.blocks().any(|block| !regions.cfg.is_reachable(block)) {
        let cfg: &Cfg = &regions.cfg;
        body.retain_blocks(|block| cfg.is_reachable(block));
        regions = Regions::of_cycles(body);
    }
    let is_plain = |op| matches!(op, Op::Br | Op::CondBr | Op::Switch | Op::Ret | Op::Unreachable);
    let ends = || body.blocks().filter_map(|block| body.terminator(block));
    if let Some(odd) = ends().find(|&end| !is_plain(body[end].op)) {
        let error = Error::unsupported(format!("a shader cannot hold `{}`", body[odd].op.name()))
            .with_help("branch with `br` and `switch` only");
        return Err(module.blame_inst(error, body, odd));
    }
    if funnels::is_tangled(module, body, &regions) {
        funnels::untangle(module, body, &regions.cfg, repair)?;
        regions = Regions::of_cycles(body);
    }
    Ok(regions)
}

fn extend(
    regions: &mut Regions,
    module: &Module,
    body: &Body,
    recorded: &[(InstId, Marker)],
) -> Result<()> {
    regions.extend(module, body, recorded);
    let depths = regions.depths();
    let is_too_deep =
        regions.loops.iter().any(|id| depths[id] > spv_ir::limits::CONVERGENT_LOOP_DEPTH);
    if is_too_deep { Err(funnels::too_deep()) } else { Ok(()) }
}
