//! The calls that stand for `OpLoopMerge` and `OpSelectionMerge`.

use hashbrown::HashMap;
use smallvec::SmallVec;
use spv_ir::entity::{IdSet, SideTable};
use spv_ir::{BlockId, Body, Builder, ConstantKind, GlobalId, InstId, Module, TypeId, Value};

use crate::mapping::friendly::{BuildFriendly, Friendly, Operation};
use crate::spirv::spec::Op;

/// A control mask and its parameters. With none, the mask is zero.
pub type Control = SmallVec<Value, 2>;

#[derive(Clone)]
pub struct Marker {
    pub header: BlockId,
    pub is_loop: bool,
    /// `None` while it is being worked out, and where an optimiser has deleted the block.
    pub merge: Option<BlockId>,
    pub continue_target: Option<BlockId>,
    pub control: Control,
}

/// The declarations of markers, each with whether it is for loops.
pub struct MarkerFunctions(SideTable<GlobalId, Option<bool>>);

impl MarkerFunctions {
    pub fn of(module: &Module) -> Self {
        let mut table = SideTable::new();
        let may_be_one =
            |&id: &GlobalId| module.global_name(id).windows(5).any(|part| part == b"Merge");
        for id in module.globals().into_iter().filter(may_be_one) {
            match Friendly::of(module, id).map(|friendly| friendly.operation) {
                Some(Operation::Core(Op::LoopMerge)) => table[id] = Some(true),
                Some(Operation::Core(Op::SelectionMerge)) => table[id] = Some(false),
                _ => {}
            }
        }
        Self(table)
    }

    /// Every marker in a body, wherever it stands, with its call.
    pub fn read(&self, module: &Module, owner: GlobalId, body: &Body) -> Vec<(InstId, Marker)> {
        if self.0.is_empty() {
            return Vec::new();
        }
        let by_key: HashMap<_, _> = body.address_taken.iter().copied().collect();
        let block = |address: &Value| match *module.constant_kind(*address)? {
            ConstantKind::BlockAddress { function, key } if function == owner => {
                by_key.get(&key).copied().filter(|&block| body.is_placed(block))
            }
            _ => None,
        };
        let marker = |inst| {
            let is_loop = self.0[module.callee(body, inst)?]?;
            let arguments = module.call_arguments(body, inst);
            let marker = Marker {
                header: body.block_of(inst)?,
                is_loop,
                merge: arguments.first().and_then(block),
                continue_target: arguments.get(1).filter(|_| is_loop).and_then(block),
                control: arguments.iter().skip(1 + usize::from(is_loop)).copied().collect(),
            };
            Some((inst, marker))
        };
        body.insts().filter_map(marker).collect()
    }
}

/// The body must hold no marker yet.
pub fn write(module: &Module, function: GlobalId, body: &mut Body, markers: &[Marker]) {
    let mut taken = IdSet::new();
    body.address_taken.clear();
    for marker in markers {
        let Some(terminator) = body.terminator(marker.header) else { continue };
        let mut arguments = SmallVec::<Value, 4>::new();
        for block in marker.merge.into_iter().chain(marker.continue_target) {
            let key = module.symbol(itoa::Buffer::new().format(block.index()));
            if taken.insert(block) {
                body.address_taken.push((key, block));
            }
            let address = ConstantKind::BlockAddress { function, key };
            arguments.push(module.intern_constant(TypeId::PTR, address));
        }
        arguments.extend_from_slice_copy(&marker.control);
        arguments.extend(marker.control.is_empty().then(|| module.const_i32(0)));
        let op = if marker.is_loop { Op::LoopMerge } else { Op::SelectionMerge };
        Builder::before(module, body, terminator).friendly(op, TypeId::VOID, &arguments);
    }
}
