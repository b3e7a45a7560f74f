//! Declares functions and global variables, with their names and linkage.

use hashbrown::{HashMap, HashSet};
use spv_ir::{
    Align, AttrList, AttrSetId, CallSite, CallSiteId, CallingConv, Error, Function, Global,
    GlobalId, GlobalKind, Linkage, Origin, Result, Symbol, Variable, parallel,
};

use super::{Lifter, Meaning, string_of};
use crate::mapping::friendly::{Friendly, Operation};
use crate::mapping::memory::space;
use crate::mapping::metadata::{IMPORTED_INTRINSIC, INITIALIZER};
use crate::spirv::spec::{BuiltIn, Decoration, ExecutionModel, LinkageType, Op};
use crate::spirv::{Entry, Id, split_string};

#[derive(Clone, Copy)]
pub struct Callable {
    pub global: GlobalId,
    pub site: CallSiteId,
}

/// A function that is not in the module yet.
pub struct Header {
    global: Global,
    site: CallSiteId,
    is_import: bool,
}

/// About how many instructions take as long as one function's header.
const HEADER_WORK: usize = 4;

/// The names that other modules and the host see.
#[derive(Default)]
pub struct Linkages {
    pub kernels: HashMap<Id, Symbol>,
    /// llvm-spirv writes a kernel as an entry point that only calls a function of the same name.
    /// For each such entry point, that function, which becomes the kernel.
    pub wrapped: HashMap<Id, Id>,
    linked: HashMap<Id, (Symbol, LinkageType)>,
    taken: HashSet<Symbol>,
}

impl<'a> Lifter<'a> {
    pub(super) fn gather_linkages(&self) -> Result<Linkages> {
        let mut found = Linkages::default();
        for decoration in
            self.annotations.all().iter().filter(|each| each.is(Decoration::LinkageAttributes))
        {
            let parts = split_string(decoration.operands)
                .and_then(|(name, rest)| Some((name, LinkageType::from_u32(*rest.first()?)?)));
            let (name, kind) = parts.ok_or_else(|| {
                self.spirv
                    .entry(decoration.entry)
                    .malformed("lacks a name or a known kind of linkage")
            })?;
            found.linked.insert(decoration.target, (self.module.symbol(name), kind));
        }
        for entry in self.spirv.top_level_of([Op::EntryPoint]).filter(|_| !self.is_shader) {
            let ([model, function], rest) = entry.split()?;
            let name = self.module.symbol(string_of(entry, rest)?);
            let body = self
                .spirv
                .definition(function)
                .and_then(Entry::as_function)
                .filter(|it| it.blocks().next().is_some());
            let Some(body) = body.filter(|_| model == ExecutionModel::Kernel as u32) else {
                return Err(entry.malformed("does not name a kernel that the module defines"));
            };
            let is_namesake = |callee: &Id| {
                found.linked.get(callee) == Some(&(name, LinkageType::Export))
                    && *callee != function
            };
            let inner = only_callee(body).filter(is_namesake);
            found.wrapped.extend(inner.map(|inner| (function, inner)));
            if found.kernels.insert(inner.unwrap_or(function), name).is_some()
                || !found.taken.insert(name)
            {
                return Err(Error::unsupported("two entry points share a function or a name")
                    .at(entry.location()));
            }
        }
        // A function that has a kernel's name is not what the host means by it.
        found
            .linked
            .retain(|_, (name, kind)| *kind == LinkageType::Import || !found.taken.contains(name));
        found.taken.extend(found.linked.values().map(|&(name, _)| name));
        Ok(found)
    }

    /// A global with the name and the linkage of this id.
    pub(super) fn named_global(
        &self,
        entry: Entry,
        value_type: spv_ir::TypeId,
        kind: GlobalKind,
    ) -> (Global, bool) {
        let id = entry.result().unwrap_or(0);
        let linked = self
            .linkages
            .kernels
            .get(&id)
            .map(|&name| (name, LinkageType::Export))
            .or(self.linkages.linked.get(&id).copied());
        let name = linked.map_or_else(
            || {
                let mut name = self.annotations.name(id).unwrap_or_default();
                // LLVM takes what has no name to be internal, and may optimise it away.
                if name.is_empty() && self.is_shader {
                    name.push(b'_');
                }
                let is_free = !name.starts_with(b"llvm.")
                    && !self.linkages.taken.contains(&self.module.symbol(&name));
                self.module.symbol(if is_free { name } else { [b"internal.", &name[..]].concat() })
            },
            |(name, _)| name,
        );
        let mut global = Global::new(name, value_type, kind);
        global.origin = Origin(entry.offset());
        global.linkage = match linked.map(|(_, kind)| kind) {
            None => Linkage::Internal,
            Some(LinkageType::LinkOnceODR) => Linkage::LinkOnceOdr,
            Some(_) => Linkage::External,
        };
        (global, linked.is_some_and(|(_, kind)| kind == LinkageType::Import))
    }

    /// Adds a global, or finds the import that it repeats.
    fn add_global(&mut self, global: Global, is_import: bool) -> Result<GlobalId> {
        let Some(twin) =
            self.module.global_named(global.name()).filter(|_| !global.linkage.is_local())
        else {
            return Ok(self.module.add_global(global));
        };
        let known = self.module.global(twin);
        if is_import
            && (known.value_type, known.address_space) == (global.value_type, global.address_space)
        {
            return Ok(twin);
        }
        Err(Error::unsupported(format!(
            "two functions or variables are linked as `{}`",
            self.module.text(global.name())
        )))
    }

    /// Works out the headers of a run of functions side by side, and adds them in order.
    pub(super) fn declare_functions(&mut self, entries: Vec<Entry<'a>>) -> Result<()> {
        let is_due =
            |id| !self.functions.contains_key(&id) && !self.linkages.wrapped.contains_key(&id);
        let header = |(): &mut (), entry: Entry<'a>| {
            entry.result().is_some_and(is_due).then(|| self.function_header(entry))
        };
        let headers = parallel::map(HEADER_WORK * entries.len(), entries.clone(), || (), header);
        for (entry, header) in entries.into_iter().zip(headers) {
            let declared = header.transpose().and_then(|it| self.declare_function(entry, it));
            declared.map_err(|error| error.at(entry.location()))?;
        }
        Ok(())
    }

    /// `header` is the function's, if that is already worked out.
    pub(super) fn declare_function(
        &mut self,
        entry: Entry<'a>,
        header: Option<Header>,
    ) -> Result<Callable> {
        let id = entry.result().unwrap_or(0);
        if let Some(&known) = self.functions.get(&id) {
            return Ok(known);
        }
        if let Some(&inner) = self
            .linkages
            .wrapped
            .get(&id)
            .filter(|inner| !self.linkages.wrapped.contains_key(*inner))
        {
            let callable = self.declare_function(self.definition(inner)?, None)?;
            self.functions.insert(id, callable);
            return Ok(callable);
        }
        let Header { global, site, is_import } =
            header.map_or_else(|| self.function_header(entry), Ok)?;
        if is_import && self.module.bytes(global.name()).starts_with(b"llvm.") {
            let name = self.module.add_tuple([spv_ir::Md::String(global.name())]);
            self.module.add_named_node(IMPORTED_INTRINSIC, name);
        }
        let callable = Callable { global: self.add_global(global, is_import)?, site };
        self.functions.insert(id, callable);
        Ok(callable)
    }

    fn function_header(&self, entry: Entry<'a>) -> Result<Header> {
        let (Some(function), Some(id)) = (entry.as_function(), entry.result()) else {
            return Err(entry.malformed("is used as a function"));
        };
        let ([control, signature], _) = entry.split()?;
        let signature = self.ty(signature)?;
        let parameters = function
            .parameters()
            .map(|parameter| Ok(self.type_of(*parameter)?.ty))
            .collect::<Result<Vec<_>>>()?;
        if signature != self.module.function_type(self.type_of(entry)?.ty, &parameters, false) {
            return Err(entry.malformed("has a result or parameters that do not match its type"));
        }
        let convention = if self.linkages.kernels.contains_key(&id) {
            CallingConv::SPIR_KERNEL
        } else {
            CallingConv::SPIR_FUNC
        };
        let (attributes, metadata) = self.describe_function(function, control)?;
        let at_calls = self
            .module
            .intern_attr_list(AttrList { function: AttrSetId::EMPTY, ..attributes.clone() });
        let site = self.module.intern_call_site(CallSite {
            signature,
            convention,
            attributes: at_calls,
            bundles: Box::default(),
        });

        let kind = GlobalKind::Function(Function::new(
            convention,
            self.module.intern_attr_list(attributes),
        ));
        let (mut global, _) = self.named_global(entry, signature, kind);
        global.metadata = metadata;
        let is_import = function.blocks().next().is_none();
        if is_import {
            global.linkage = Linkage::External;
        }
        Ok(Header { global, site, is_import })
    }

    pub(super) fn variable(&mut self, entry: Entry) -> Result<GlobalId> {
        let id = entry.result().unwrap_or(0);
        let (content, initializer) = self.variable_parts(entry)?;
        let address_space = self
            .module
            .address_space(self.type_of(entry)?.ty)
            .ok_or_else(|| entry.malformed("is not a pointer"))?;
        let has = |decoration| self.annotations.find(id, decoration);
        let built_in = has(Decoration::BuiltIn)
            .map(|operands| operands.first().and_then(|&value| BuiltIn::from_u32(value)));
        let built_in = built_in
            .map(|known| known.ok_or_else(|| entry.malformed("is a built-in that we do not know")))
            .transpose()?;

        let (mut global, is_import) =
            self.named_global(entry, content, GlobalKind::Variable(Variable::new(None, false)));
        let recorded = initializer.filter(|&id| matches!(self.meaning(id), Ok(Meaning::Computed)));
        let recorded = recorded.map(|id| self.record(id)).transpose()?;
        if recorded.is_some()
            && self.is_for_driver()
            && !matches!(self.module.ty(content), spv_ir::Type::Target(_))
        {
            return Err(super::unsupported(entry));
        }
        if self.type_of(entry)?.open_len.is_some() {
            return Err(super::constants::needs_specialising("the size of a global variable"));
        }
        let initializer = match initializer {
            _ if recorded.is_some() => Some(self.module.zero(content)),
            _ if is_import || built_in.is_some() => None,
            Some(initializer) => Some(self.constant(initializer, "an initialiser")?),
            None if address_space == space::LOCAL => Some(self.module.undef(content)),
            None => Some(self.module.zero(content)),
        };
        let is_constant = has(Decoration::Constant).is_some()
            || address_space == space::CONSTANT
            || built_in.is_some();
        if let Some(built_in) = built_in {
            let name = self.module.symbol(Friendly::from(Operation::BuiltIn(built_in)).name());
            global = Global::new(name, content, global.kind);
            global.origin = Origin(entry.offset());
        }
        global.kind = GlobalKind::Variable(Variable {
            externally_initialized: recorded.is_some(),
            ..Variable::new(initializer, is_constant)
        });
        global.address_space = address_space;
        global.align = self.alignment(id)?;
        let handled = [
            Decoration::BuiltIn,
            Decoration::Constant,
            Decoration::Alignment,
            Decoration::AlignmentId,
            Decoration::LinkageAttributes,
        ];
        let attached = self.module.with_attachment(Default::default(), INITIALIZER, recorded);
        global.metadata = self.with_other_decorations(attached, id, &handled)?;
        self.add_global(global, initializer.is_none())
    }

    /// What a variable holds, and its initialiser.
    pub(super) fn variable_parts(&self, entry: Entry) -> Result<(spv_ir::TypeId, Option<Id>)> {
        match (entry.is(Op::Variable), entry.arguments()) {
            (true, [_, rest @ ..]) => {
                Ok((self.pointee_of(entry.result().unwrap_or(0))?, rest.first().copied()))
            }
            (false, [_, content, rest @ ..]) => {
                Ok((self.lifted_type(*content)?.ty, rest.first().copied()))
            }
            _ => Err(entry.malformed("does not say what it holds")),
        }
    }

    pub(super) fn alignment(&self, id: Id) -> Result<Option<Align>> {
        let literal = self
            .annotations
            .find(id, Decoration::Alignment)
            .and_then(<[u32]>::first)
            .map(|&bytes| Ok(bytes.into()));
        let by_id = || {
            self.annotations
                .find(id, Decoration::AlignmentId)?
                .first()
                .map(|&bytes| self.number(bytes))
        };
        Ok(literal.or_else(by_id).transpose()?.and_then(Align::from_bytes))
    }
}

/// The function that this one calls with its own parameters, if it does nothing else.
fn only_callee(function: crate::spirv::Function) -> Option<Id> {
    let block = function.blocks().next().filter(|block| block.next().is_none())?;
    let only_describes = |entry: &Entry| {
        entry.is(Op::Line)
            || entry.is(Op::NoLine)
            || entry.extended_set_name().is_some_and(|set| set != b"OpenCL.std")
    };
    let mut code = block.instructions().filter(|entry| !only_describes(entry));
    let (call, end) = (code.next()?, code.next()?);
    let (&callee, arguments) = call
        .arguments()
        .split_first()
        .filter(|_| call.is(Op::FunctionCall) && end.is(Op::Return))?;
    function
        .parameters()
        .map(|parameter| parameter.result())
        .eq(arguments.iter().map(|&id| Some(id)))
        .then_some(callee)
}
