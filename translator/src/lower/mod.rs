//! Turns legal IR into a SPIR-V module.
//!
//! Requires: the module is verified, and the pipeline of [`crate::legalize`] has run.
//! Whatever is still illegal is refused.
//!
//! Each function is lowered by itself, on any thread, into a fragment whose ids are symbolic.
//! Types and constants are interned as they are met. Linking then numbers everything in the order
//! of first use, so the result ignores the thread count.

mod calls;
mod code;
mod constants;
mod debug;
mod decorations;
mod emitter;
mod entry_points;
mod extensions;
mod fragment;
mod friendly;
mod function;
mod instructions;
mod intrinsics;
mod link;
mod loops;
mod memory;
mod needs;
mod numbering;
mod operands;
mod reach;
mod recorded;
mod shader;
mod totals;
mod types;
mod variables;

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use hashbrown::HashMap;
use spv_ir::interner::Interner;
use spv_ir::intrinsics::Intrinsic;
use spv_ir::{Md, Module, Result, TypeId, parallel};

use self::fragment::{DeclId, Fragment, Ref};
use self::numbering::Seen;
use crate::Target;
use crate::legalize::pointees::Pointees;
use crate::mapping::callees::Callees;
use crate::mapping::friendly::Set;
use crate::mapping::metadata::{ENTRY_POINT, EXECUTION_MODE};
use crate::spirv::Need;
use crate::spirv::spec::{BuiltIn, Op};

/// A module as SPIR-V.
pub struct Binary {
    /// Its bytes, to be written one after the other.
    pub pieces: Vec<Vec<u8>>,
    /// Tables that a process about to end need not free.
    pub spent: Box<dyn Send + Sync>,
}

pub fn lower(module: &Module, target: &Target, notes: &mut Vec<String>) -> Result<Binary> {
    let callees = Callees::of(module);
    let pointees = if target.untyped_pointers {
        Pointees::default()
    } else {
        Pointees::infer(module, &callees)?
    };
    let mut lowering = Lowering {
        debug: None,
        has_spelled_spirv: AtomicBool::new(target.is_shader),
        module,
        target,
        decls: Interner::default(),
        types: Cache::new(module.type_count()),
        pointers: Cache::new(module.type_count() * types::CACHED_SPACES),
        constants: Cache::new(module.constant_count()),
        imports: Cache::new(module.global_count()),
        recorded: Cache::new(if target.is_lifted || target.is_shader {
            module.node_count()
        } else {
            0
        }),
        sets: Cache::new(Set::ALL.len()),
        built_ins: Cache::new(BuiltIn::InstanceIndex as usize),
        type_decorations: decorations::by_type(module),
        entry_points: entry_points::rows_by_function(module, ENTRY_POINT, 1),
        modes: entry_points::rows_by_function(module, EXECUTION_MODE, 0),
        spec_constants: shader::by_spec_id(module),
        drops_fences: !target.allowance.is_free(Need::Op(Op::ArithmeticFenceEXT))
            && callees.includes(Intrinsic::ArithmeticFence),
        callees,
        pointees,
    };
    lowering.debug = lowering.debug_info(notes)?;
    let mut ids = module.globals();
    ids.retain(|&id| module.global(id).as_variable().is_some());
    let (variables, functions) = parallel::both(
        module.constant_count(),
        || parallel::map(ids.len(), ids, || (), |(), id| (id, lowering.variable(id))),
        || module.map_bodies(Seen::default, |seen, id, body| lowering.function(seen, id, body)),
    );
    let mut functions = functions?;
    let pieces = link::link(&lowering, &mut functions, variables)?;
    Ok(Binary { pieces, spent: Box::new((lowering.decls, lowering.pointees, functions)) })
}

/// What the threads that lower one module share.
struct Lowering<'a> {
    module: &'a Module,
    target: &'a Target<'a>,
    callees: Callees,
    pointees: Pointees,
    debug: Option<debug::DebugInfo>,
    /// What `!spirv.TypeDecorations` lists for each type.
    type_decorations: HashMap<TypeId, Vec<&'a [Md]>>,
    entry_points: entry_points::Rows<'a>,
    modes: entry_points::Rows<'a>,
    spec_constants: HashMap<u32, Vec<spv_ir::NodeId>>,
    /// Whether a fence against reassociation is lost, so that fast math must not be passed on.
    drops_fences: bool,
    /// Whether the IR has spelled out a decoration, a mode or a type, which may be a wrong one.
    has_spelled_spirv: AtomicBool,
    decls: Interner<DeclId, Fragment>,
    types: Cache,
    pointers: Cache,
    constants: Cache,
    imports: Cache,
    recorded: Cache,
    sets: Cache,
    built_ins: Cache,
}

impl Lowering<'_> {
    fn note_spelled_spirv(&self) {
        // Threads that wrote it each time would slow each other.
        if !self.has_spelled_spirv.load(Ordering::Relaxed) {
            self.has_spelled_spirv.store(true, Ordering::Relaxed);
        }
    }

    /// Gives a module-level fragment its id. Equal ones are declared once.
    fn declare(&self, fragment: Fragment) -> Ref {
        self.decls.intern(fragment).into()
    }
}

/// What each id of the IR was lowered to. An id that is newer than the cache is not kept.
struct Cache(Vec<AtomicU32>);

impl Cache {
    fn new(len: usize) -> Self {
        Self(std::iter::repeat_with(AtomicU32::default).take(len).collect())
    }

    #[inline]
    fn get_or_make(&self, index: usize, make: impl FnOnce() -> Result<Ref>) -> Result<Ref> {
        let Some(slot) = self.0.get(index) else { return make() };
        if let Some(known) = Ref::from_bits(slot.load(Ordering::Acquire)) {
            return Ok(known);
        }
        make().inspect(|made| slot.store(made.bits(), Ordering::Release))
    }
}
