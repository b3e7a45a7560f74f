//! Functions that hold the emulations which branch. Each is added once, and only if it is called,
//! so an expansion never splits a block of the program.

use std::sync::{Mutex, PoisonError};

use hashbrown::HashMap;
use smallvec::SmallVec;
use spv_ir::intrinsics::push_type_suffix;
use spv_ir::parallel::locked;
use spv_ir::{
    AttrKind, AttrList, Attribute, BlockId, Body, Builder, CallingConv, Function, Global, GlobalId,
    GlobalKind, Linkage, Module, Position, TypeId, Value,
};

use super::Values;

pub struct Helpers {
    /// Globals from this id on were added by the pass.
    first_new: usize,
    made: Mutex<HashMap<GlobalId, Body>>,
}

impl Helpers {
    pub(super) fn new(module: &Module) -> Self {
        Self { first_new: module.global_count(), made: Mutex::default() }
    }

    /// Calls the helper that does `job` for arguments of these types. `write` is given its
    /// parameters and returns its result; it must depend on nothing but `job` and those types.
    pub fn call(
        &self,
        b: &mut Builder,
        job: &str,
        result: TypeId,
        arguments: &[Value],
        write: impl FnOnce(&mut Builder, &[Value]) -> Option<Value>,
    ) -> Value {
        let module = b.module;
        let types: SmallVec<TypeId, 8> = arguments.iter().map(|&it| b.type_of(it)).collect();
        let function = self.declare(module, job, result, &types);
        let mut made = locked(&self.made);
        made.entry(function).or_insert_with(|| {
            let mut body = Body::new(&types);
            let entry = Position::End(body.add_block());
            let mut inner = Builder::new(module, &mut body, entry);
            let parameters: Values = (0..types.len() as u32).map(Value::param).collect();
            let returned = write(&mut inner, &parameters);
            inner.ret(returned);
            body
        });
        b.call(function, arguments).into()
    }

    fn declare(&self, module: &Module, job: &str, result: TypeId, types: &[TypeId]) -> GlobalId {
        let mut name = format!("spirv.{job}").into_bytes();
        for &ty in types {
            name.push(b'.');
            push_type_suffix(module, ty, &mut name);
        }
        while module.find_global(&name).is_some_and(|id| id.index() < self.first_new) {
            name.push(b'_');
        }
        let name = module.symbol(name);
        module.global_or_insert_with(name, || {
            let function = module.intern_attr_set([Attribute::Flag(AttrKind::NoUnwind)]);
            let attributes = module.intern_attr_list(AttrList { function, ..AttrList::default() });
            let kind = GlobalKind::Function(Function::new(CallingConv::SPIR_FUNC, attributes));
            let mut global = Global::new(name, module.function_type(result, types, false), kind);
            global.linkage = Linkage::Internal;
            global.address_space = module.data_layout().program_space;
            global
        })
    }

    pub(super) fn define(self, module: &mut Module) {
        for (function, body) in self.made.into_inner().unwrap_or_else(PoisonError::into_inner) {
            module.set_body(function, body);
        }
    }
}

/// One turn of a loop: whether to go round again, and the values to carry into the next turn.
pub struct Turn {
    pub again: Value,
    pub carried: Values,
}

/// Builds a loop of one block, in a helper. Returns what its last turn would have carried on.
pub fn repeat(
    b: &mut Builder,
    start: &[Value],
    turn: impl FnOnce(&mut Builder, &[Value]) -> Turn,
) -> Values {
    let (before, header) = (current_block(b), b.body.add_block());
    b.br(header);
    b.position = Position::End(header);
    let phis: Values = start.iter().map(|&first| b.phi(b.type_of(first), &[]).into()).collect();
    let Turn { again, carried } = turn(b, &phis);
    let after = b.body.add_block();
    b.cond_br(again, header, after);
    for (at, phi) in phis.iter().filter_map(|phi| phi.as_inst()).enumerate() {
        b.body.set_operands(phi, &[start[at], before.into(), carried[at], header.into()]);
    }
    b.position = Position::End(after);
    carried
}

/// Returns from a helper here, with `result`, if the condition holds.
pub fn return_if(b: &mut Builder, condition: Value, result: Option<Value>) {
    let (leave, stay) = (b.body.add_block(), b.body.add_block());
    b.cond_br(condition, leave, stay);
    b.position = Position::End(leave);
    b.ret(result);
    b.position = Position::End(stay);
}

fn current_block(b: &Builder) -> BlockId {
    b.body.block_at(b.position).expect("a helper is written at the end of a block")
}
