//! What is known about a module: computed when first asked for, and kept until a pass spoils it.
//!
//! The block of an instruction needs no table: [`Entry::block`] reads it from the module's tree,
//! which every edit keeps right.

use std::cell::OnceCell;

use hashbrown::{HashMap, HashSet};
use spv_ir::analysis::{Dominators, Graph, Loops};
use spv_ir::{Result, entity};

use super::grammar::{self, Class, ExtendedSet};
use super::spec::Op;
use super::{Entry, EntryId, Function, Id, Module, split_string};

entity! {
    /// A block, by its place in its function.
    pub struct BlockIndex;
}

bitflags::bitflags! {
    /// Some of the analyses.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Kept: u8 {
        const SIDE_EFFECT_FREE = 1;
        const FLOW = 2;
        const DOMINATORS = 4;
        const LOOPS = 8;
        const NAMES = 16;
    }
}

/// What a pass did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Unchanged,
    /// The module changed, and these analyses still hold.
    Changed(Kept),
}

/// A function's control flow.
#[derive(Clone, Debug, PartialEq)]
pub struct Flow {
    /// The label of each node.
    pub blocks: Vec<EntryId>,
    pub graph: Graph<BlockIndex>,
}

/// The opcodes whose only effect is their result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SideEffectFree {
    /// Each as the set's import and the instruction's number.
    extended: HashSet<(EntryId, u32)>,
}

/// The `OpName` and `OpMemberName` entries of each id that has any.
pub type NameEntries = HashMap<Id, Vec<EntryId>>;

#[derive(Default)]
struct OfFunction {
    flow: OnceCell<Flow>,
    dominators: OnceCell<Dominators<BlockIndex>>,
    loops: OnceCell<Loops<BlockIndex>>,
}

/// The analyses of one module, which each method must be given.
#[derive(Default)]
pub struct Analyses {
    side_effect_free: OnceCell<SideEffectFree>,
    names: OnceCell<NameEntries>,
    functions: HashMap<EntryId, OfFunction>,
}

impl Analyses {
    /// Forgets what a pass did not keep.
    pub fn after(&mut self, outcome: Outcome) {
        fn forget_unless<T>(is_kept: bool, cell: &mut OnceCell<T>) {
            if !is_kept {
                cell.take();
            }
        }
        let Outcome::Changed(kept) = outcome else { return };
        forget_unless(kept.contains(Kept::SIDE_EFFECT_FREE), &mut self.side_effect_free);
        forget_unless(kept.contains(Kept::NAMES), &mut self.names);
        for known in self.functions.values_mut() {
            forget_unless(kept.contains(Kept::FLOW), &mut known.flow);
            forget_unless(kept.contains(Kept::DOMINATORS), &mut known.dominators);
            forget_unless(kept.contains(Kept::LOOPS), &mut known.loops);
        }
    }

    pub fn side_effect_free(&self, module: &Module) -> &SideEffectFree {
        self.side_effect_free.get_or_init(|| SideEffectFree::of(module))
    }

    pub fn names(&self, module: &Module) -> &NameEntries {
        self.names.get_or_init(|| {
            let mut names = NameEntries::new();
            for entry in module.top_level().filter(|it| it.is(Op::Name) || it.is(Op::MemberName)) {
                if let Some(&target) = entry.arguments().first() {
                    names.entry(target).or_default().push(entry.id());
                }
            }
            names
        })
    }

    /// Removes an id's names from the module, and so keeps [`Self::names`] right.
    pub fn remove_names(&mut self, module: &mut Module, id: Id) {
        self.names(module);
        let entries = self.names.get_mut().and_then(|names| names.remove(&id));
        entries.into_iter().flatten().for_each(|entry| module.remove(entry));
    }

    /// Fails if a branch leads out of the function.
    pub fn flow(&mut self, function: Function) -> Result<&Flow> {
        self.functions.entry(function.id()).or_default().flow(function)
    }

    pub fn dominators(&mut self, function: Function) -> Result<&Dominators<BlockIndex>> {
        self.functions.entry(function.id()).or_default().dominators(function)
    }

    pub fn loops(&mut self, function: Function) -> Result<&Loops<BlockIndex>> {
        let known = &*self.functions.entry(function.id()).or_default();
        let (flow, dominators) = (known.flow(function)?, known.dominators(function)?);
        Ok(known.loops.get_or_init(|| Loops::new(&flow.graph, dominators)))
    }
}

impl OfFunction {
    fn flow(&self, function: Function) -> Result<&Flow> {
        match self.flow.get() {
            Some(flow) => Ok(flow),
            None => Flow::of(function).map(|flow| self.flow.get_or_init(|| flow)),
        }
    }

    fn dominators(&self, function: Function) -> Result<&Dominators<BlockIndex>> {
        let flow = self.flow(function)?;
        Ok(self.dominators.get_or_init(|| Dominators::new(&flow.graph)))
    }
}

impl Flow {
    fn of(function: Function) -> Result<Self> {
        let numbered = || function.blocks().zip((0..).map(BlockIndex::new));
        let nodes: HashMap<_, _> = numbered().map(|(block, node)| (block.result(), node)).collect();
        let mut edges = Vec::new();
        for (block, from) in numbered() {
            let Some(last) = block.terminator() else { continue };
            let first_target = match last.op() {
                Some(Op::Branch) => 0,
                Some(Op::BranchConditional | Op::Switch) => 1,
                _ => continue,
            };
            for target in last.operands()?.iter().skip(first_target).filter(|it| it.is_id()) {
                let to = nodes.get(&Some(target.words[0]));
                edges.push((from, *to.ok_or_else(|| last.malformed("leads to no block here"))?));
            }
        }
        let blocks: Vec<_> = function.blocks().map(|block| block.id()).collect();
        let entry = blocks.first().map(|_| BlockIndex::new(0));
        Ok(Self { graph: Graph::from_edges(blocks.len(), entry, &edges), blocks })
    }
}

/// Runs of opcodes that compute a value from their operands alone. Loads are not among them,
/// since an operand can make one volatile.
const PURE_RUNS: [(Op, Op); 10] = [
    (Op::Undef, Op::Undef),
    (Op::ImageTexelPointer, Op::ImageTexelPointer),
    (Op::AccessChain, Op::InBoundsPtrAccessChain),
    (Op::VectorExtractDynamic, Op::SampledImage),
    (Op::Image, Op::ImageQuerySizeLod),
    (Op::SNegate, Op::FUnordGreaterThanEqual),
    (Op::ShiftRightLogical, Op::BitCount),
    (Op::Phi, Op::Phi),
    (Op::CopyLogical, Op::PtrDiff),
    (Op::SDot, Op::SUDotAccSat),
];

/// The sets of mathematics, and how the names start of their instructions that reach memory.
const IMPURE_EXTENDED: [(&str, &[&str]); 2] = [
    ("GLSL.std.450", &["Modf", "Frexp", "Interpolate"]),
    (
        "OpenCL.std",
        &[
            "vload", "vstore", "printf", "prefetch", "fract", "frexp", "lgamma_r", "modf",
            "remquo", "sincos",
        ],
    ),
];

fn is_pure(info: &grammar::OpInfo) -> bool {
    let holds =
        |&(first, last): &(Op, Op)| (first as u32..=last as u32).contains(&(info.op as u32));
    matches!(info.class, Class::Type | Class::Constant | Class::Conversion) && info.has_result
        || PURE_RUNS.iter().any(holds)
}

impl SideEffectFree {
    fn of(module: &Module) -> Self {
        let mut extended = HashSet::new();
        for import in module.top_level().filter(|entry| entry.is(Op::ExtInstImport)) {
            let name = split_string(import.arguments()).unwrap_or_default().0;
            let row = IMPURE_EXTENDED.iter().find(|row| row.0.as_bytes() == name);
            let Some(((_, impure), set)) = row.zip(ExtendedSet::named(&name)) else { continue };
            let pure =
                set.all().filter(|it| !impure.iter().any(|name| it.opname.starts_with(name)));
            extended.extend(pure.map(|it| (import.id(), u32::from(it.opcode))));
        }
        Self { extended }
    }

    /// Whether the instruction could go if nothing used its result.
    pub fn holds(&self, entry: Entry) -> bool {
        match entry.arguments() {
            &[set, number, ..] if entry.is(Op::ExtInst) => (entry.module().definition_id(set))
                .is_some_and(|import| self.extended.contains(&(import, number))),
            _ => entry.info().is_some_and(is_pure),
        }
    }
}
