//! The module's header, variables, aliases, ifuncs and the headers of functions.

use super::Writer;
use crate::text::implies_dso_local;
use crate::text::spelling::SANITIZERS;
use crate::{
    DllStorage, Function, Global, GlobalId, GlobalKind, Linkage, ThreadLocalMode, UnnamedAddr,
    Value, Variable, Visibility,
};

impl Writer<'_> {
    pub fn header(&mut self) {
        let (module, structs) = (self.module, &self.numbering.structs);
        if let Some(name) = module.source_filename {
            self.put("source_filename = ").string(module.bytes(name)).put("\n");
        }
        for (key, text) in [("datalayout", module.data_layout().text()), ("triple", &module.triple)]
        {
            if !text.is_empty() {
                self.put("target ").put(key).put(" = ").string(text.as_bytes()).put("\n");
            }
        }
        self.put_if(!module.assembly.is_empty(), "\n");
        for line in module.assembly.split_inclusive(|&byte| byte == b'\n') {
            self.put("module asm ").string(line.strip_suffix(b"\n").unwrap_or(line)).put("\n");
        }
        self.put_if(!structs.is_empty(), "\n");
        for &ty in structs {
            self.ty(ty).put(" = type ");
            match module.struct_body(ty) {
                Some(body) => self.struct_body(body).put("\n"),
                None => self.put("opaque\n"),
            };
        }
        for comdat in &module.comdats {
            self.put("\n$").name(module.bytes(comdat.name));
            self.put(" = comdat ").put(comdat.selection.name()).put("\n");
        }
        let has_variables = module.globals().iter().any(|&id| module.signature_of(id).is_none());
        self.put_if(has_variables, "\n");
    }

    pub fn global(&mut self, id: GlobalId) {
        let global = self.module.global(id);
        match &global.kind {
            GlobalKind::Function(function) => self.function(id, global, function),
            GlobalKind::Variable(variable) => self.variable(id, global, variable),
            GlobalKind::Alias(target) => self.alias(id, global, "alias ", *target),
            GlobalKind::IFunc(resolver) => self.alias(id, global, "ifunc ", *resolver),
        }
        self.put("\n");
    }

    /// Each word is followed by a space.
    fn linkage_and_visibility(&mut self, global: &Global) {
        self.keyword((global.linkage != Linkage::External).then(|| global.linkage.name()));
        self.put_if(global.dso_local && !implies_dso_local(global), "dso_local ");
        self.keyword(global.visibility.map(Visibility::name));
        self.keyword(global.dll_storage.map(DllStorage::name));
    }

    fn storage(&mut self, global: &Global) {
        self.linkage_and_visibility(global);
        match global.thread_local {
            Some(ThreadLocalMode::GeneralDynamic) => self.put("thread_local "),
            Some(mode) => self.put("thread_local(").put(mode.name()).put(") "),
            None => self,
        };
        self.keyword(global.unnamed_addr.map(UnnamedAddr::name));
    }

    fn sections(&mut self, global: &Global, separator: &str) {
        for (key, name) in [("section ", global.section), ("partition ", global.partition)] {
            if let Some(name) = name.map(|name| self.module.bytes(name)) {
                self.put(separator).put(key).string(name);
            }
        }
    }

    fn comdat_and_align(&mut self, global: &Global, separator: &str) {
        if let Some(comdat) = global.comdat {
            self.put(separator).put("comdat");
            if comdat != global.name() {
                let name = self.module.bytes(comdat);
                self.put("($").name(name).put(")");
            }
        }
        if let Some(align) = global.align {
            self.put(separator).put("align ").number(align.bytes());
        }
    }

    fn variable(&mut self, id: GlobalId, global: &Global, variable: &Variable) {
        let is_external = variable.initializer.is_none() && global.linkage == Linkage::External;
        self.global_name(id).put(" = ").put_if(is_external, "external ").storage(global);
        if global.address_space != 0 {
            self.put("addrspace(").number(global.address_space).put(") ");
        }
        self.put_if(variable.externally_initialized, "externally_initialized ");
        self.put(if variable.constant { "constant " } else { "global " }).ty(global.value_type);
        if let Some(initializer) = variable.initializer {
            self.put(" ").constant(initializer);
        }
        self.sections(global, ", ");
        if let Some(model) = variable.code_model {
            self.require(18, "code_model");
            self.put(", code_model ").string(model.name().as_bytes());
        }
        for name in SANITIZERS.take_flags(&mut variable.sanitizers.bits().into()) {
            self.put(", ").put(name);
        }
        self.comdat_and_align(global, ", ");
        self.attachments(global.metadata, ", ").group(variable.attributes);
    }

    fn alias(&mut self, id: GlobalId, global: &Global, keyword: &str, target: Value) {
        self.global_name(id).put(" = ").storage(global);
        self.put(keyword).ty(global.value_type).put(", ");
        // LLVM's parser takes these expressions without a type before them, and only so.
        let op = self.module.as_expr(target).map(|expr| expr.op.name());
        match op {
            Some("bitcast" | "getelementptr" | "addrspacecast" | "inttoptr") => {
                self.constant(target)
            }
            _ => self.typed_constant(target),
        };
        self.sections(global, ", ");
        if self.version >= 22 {
            self.attachments(global.metadata, ", ");
        }
    }

    fn function(&mut self, id: GlobalId, global: &Global, function: &Function) {
        let (module, body) = (self.module, self.module.body(id));
        let Some(signature) = module.signature(global.value_type) else {
            return self.malformed("a function's type is no function type");
        };
        match body {
            Some(body) => {
                self.labels.assign(body);
                self.put("\ndefine ")
            }
            None => self.put("\ndeclare").attachments(global.metadata, " ").put(" "),
        };
        self.linkage_and_visibility(global);
        // What follows puts its space before each word.
        self.out.pop();
        let list = module.attr_list(function.attributes);
        self.convention(function.convention).attributes(list.result).put(" ");
        self.ty(signature.result).put(" ").global_name(id).put("(");
        self.separated(", ", signature.params.iter().enumerate(), |writer, (position, &ty)| {
            writer.ty(ty).attributes(list.param(position));
            if let Some(body) = body {
                writer.put(" %").local(body, Value::param(position as u32));
            }
        });
        self.ellipsis(signature.variadic, signature.params.len()).put(")");
        if let Some(unnamed_addr) = global.unnamed_addr {
            self.put(" ").put(unnamed_addr.name());
        }
        self.address_space(global.address_space, module.data_layout().program_space);
        self.group(list.function).sections(global, " ");
        self.comdat_and_align(global, " ");
        self.function_properties(function);
        if let Some(body) = body {
            self.attachments(global.metadata, " ").put(" {").body(body, signature.variadic);
            self.put("}");
        }
    }

    fn function_properties(&mut self, function: &Function) {
        if let Some(align) = function.preferred_align.filter(|_| self.version >= 23) {
            self.put(" prefalign(").number(align.bytes()).put(")");
        }
        if let Some(collector) = function.gc.map(|name| self.module.bytes(name)) {
            self.put(" gc ").string(collector);
        }
        let Function { prefix, prologue, personality, .. } = *function;
        for (key, value) in
            [(" prefix ", prefix), (" prologue ", prologue), (" personality ", personality)]
        {
            if let Some(value) = value {
                self.put(key).typed_constant(value);
            }
        }
    }
}
