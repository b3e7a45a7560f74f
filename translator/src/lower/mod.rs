//! Turns legal IR into a SPIR-V module.
//!
//! Requires: the module is verified, and the pipeline of [`crate::legalize`] has run.
//! Whatever is still illegal is refused.
//!
//! Each run of functions is lowered by itself, on any thread, into a fragment whose ids are symbolic.
//! Types and constants are interned as they are met. Linking follows behind, and numbers everything
//! in the order of first use, so the result ignores the thread count.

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
mod operands;
mod reach;
mod recorded;
mod runs;
mod shader;
mod totals;
mod types;
mod validation;
mod variables;

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Mutex, OnceLock};

use hashbrown::HashMap;
use spv_ir::interner::Interner;
use spv_ir::intrinsics::Intrinsic;
use spv_ir::parallel::{self, locked};
use spv_ir::{Md, Module, Result, TypeId};

use self::fragment::{DeclId, Fragment, Ref};
use self::link::Linker;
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
    let lowering = Lowering {
        has_spelled_spirv: AtomicBool::new(target.is_shader || target.is_lifted),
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
    let pieces = lowering.lower_and_link(notes)?;
    Ok(Binary { pieces, spent: Box::new((lowering.decls, lowering.pointees)) })
}

/// What the threads that lower one module share.
struct Lowering<'a> {
    module: &'a Module,
    target: &'a Target<'a>,
    callees: Callees,
    pointees: Pointees,
    /// What `!spirv.TypeDecorations` lists for each type.
    type_decorations: HashMap<TypeId, Vec<&'a [Md]>>,
    entry_points: entry_points::Rows<'a>,
    modes: entry_points::Rows<'a>,
    spec_constants: HashMap<u32, Vec<spv_ir::NodeId>>,
    /// Whether a fence against reassociation is lost, so that fast math must not be passed on.
    drops_fences: bool,
    /// Whether the IR has spelled out a decoration, a mode or a type, which may be a wrong one.
    has_spelled_spirv: AtomicBool,
    decls: Interner<DeclId, Box<Fragment>>,
    types: Cache,
    pointers: Cache,
    constants: Cache,
    imports: Cache,
    recorded: Cache,
    sets: Cache,
    built_ins: Cache,
}

impl Lowering<'_> {
    fn lower_and_link(&self, notes: &mut Vec<String>) -> Result<Vec<Vec<u8>>> {
        let functions = self.module.bodies();
        let runs = runs::split(&functions);
        let debug = self.debug_info(runs.len(), notes)?;
        let variables = OnceLock::new();
        let linking = Mutex::new((Linker::new(self, &functions, &variables), notes));
        // The first job is all that stands at module level.
        let jobs = [None].into_iter().chain((0..runs.len()).map(Some)).collect();
        let job = |(): &mut (), job: Option<usize>| match job {
            Some(place) => {
                self.run(runs[place], debug.as_ref().map(|it| it.of_run(place))).map(Some)
            }
            None => {
                let (linker, notes) = &mut *locked(&linking);
                linker
                    .start(debug.as_ref().map(|it| it.describe(self, &runs, notes)))
                    .map(|()| None)
            }
        };
        let link = |run: Option<_>| run.map_or(Ok(()), |run| locked(&linking).0.add(run));
        parallel::stream(runs::work_of(&functions), jobs, || (), job, link)?;
        locked(&linking).0.finish()
    }

    fn note_spelled_spirv(&self) {
        // Threads that wrote it each time would slow each other.
        if !self.has_spelled_spirv.load(Ordering::Relaxed) {
            self.has_spelled_spirv.store(true, Ordering::Relaxed);
        }
    }

    /// Gives a module-level fragment its id. Equal ones are declared once.
    fn declare(&self, fragment: Fragment) -> Ref {
        self.decls.intern_with(fragment, |new, known| *new == **known, Box::new).into()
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
        let slot = self.0.get(index);
        let known = slot.and_then(|slot| Ref::from_bits(slot.load(Ordering::Acquire)));
        known.map_or_else(|| Self::fill(slot, make), Ok)
    }

    #[cold]
    #[inline(never)]
    fn fill(slot: Option<&AtomicU32>, make: impl FnOnce() -> Result<Ref>) -> Result<Ref> {
        make().inspect(|made| {
            slot.into_iter().for_each(|it| it.store(made.bits(), Ordering::Release))
        })
    }
}
