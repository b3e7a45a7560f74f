//! Gives functions their bodies, and makes one that only calls another.

use crate::{
    AttachmentsId, AttrList, AttrListId, AttrSetId, Body, Builder, CallingConv, GlobalId, Module,
    Position, TypeId, Value,
};

impl Module {
    /// Gives a function the body that `build` makes, from its entry block and its parameters.
    pub fn define(&mut self, id: GlobalId, build: impl FnOnce(&mut Builder, &[Value])) {
        let mut body = Body::new(self.signature_of(id).map_or(&[], |signature| &signature.params));
        let params: Vec<Value> = (0..body.params().len() as u32).map(Value::param).collect();
        let entry = body.add_block();
        let mut builder = Builder::new(self, &mut body, Position::End(entry));
        builder.origin = self.global(id).origin;
        build(&mut builder, &params);
        self.set_body(id, body);
    }

    /// Moves a function's body and debug info into a new internal function that is no kernel, and
    /// calls that instead. The old one keeps its name, its linkage and its other metadata.
    pub fn outline(&mut self, outer: GlobalId) -> GlobalId {
        let mut global = self.global(outer).clone();
        global.name = self.symbol([self.global_name(outer), b".body"].concat());
        let subprogram = self.attachment(global.metadata, "dbg");
        self.global_mut(outer).metadata = self.with_attachment(global.metadata, "dbg", None);
        global.metadata = self.with_attachment(AttachmentsId::EMPTY, "dbg", subprogram);
        global.make_internal();
        if let Some(function) = global.as_function_mut() {
            function.convention = CallingConv::SPIR_FUNC;
        }
        let inner = self.add_global(global);
        let Some(body) = self.take_body(outer) else { return inner };
        self.define(outer, |b, params| {
            params.iter().for_each(|&param| b.body.set_name(param, body.name(param)));
            b.forward(inner, params);
        });
        self.set_body(inner, body);
        inner
    }
}

impl Builder<'_> {
    /// Calls a function and returns its result.
    pub fn forward(&mut self, callee: GlobalId, arguments: &[Value]) {
        let module = self.module;
        let own = module.global(callee).as_function().map_or(AttrListId::EMPTY, |it| it.attributes);
        let list = AttrList { function: AttrSetId::EMPTY, ..module.attr_list(own).clone() };
        let call = self.call_with(callee, module.intern_attr_list(list), arguments);
        self.ret((self.body[call].ty != TypeId::VOID).then_some(call.into()));
    }
}
