//! Calls of every kind, and debug records, which old text writes as calls.

use super::Parser;
use super::body::Parsed;
use super::lexer::{Lexer, error_at};
use super::types::{Written, WrittenList};
use crate::intrinsics::Intrinsic;
use crate::{
    AttrList, AttrSetId, Bundle, CallSite, CallSiteId, CallingConv, ConstantKind, DebugIntrinsic,
    DebugRecord, Flags, Function, Global, GlobalId, GlobalKind, InlineAsm, NodeId, Op, Result,
    Symbol, TypeId, Value,
};

/// More than this many would not stay in the processor's cache.
const MOST_HEADS: usize = 896;

#[derive(Clone, Copy)]
enum Callee<'a> {
    Global(GlobalId),
    /// LLVM lets text call an intrinsic that it does not declare.
    Undeclared(&'a [u8]),
    /// Any other value, which is in its place among the operands.
    Read,
}

/// What a call says, up to its arguments.
#[derive(Clone, Copy)]
pub struct Head<'a> {
    convention: CallingConv,
    attributes: AttrSetId,
    /// The type of the result, or of the whole function.
    written: Written,
    pointer: TypeId,
    callee: Callee<'a>,
    at: u32,
}

impl<'a> Parser<'a, '_> {
    pub fn tail_call(&mut self, tail: Flags) -> Result<Parsed> {
        self.lex.expect_word("call")?;
        self.call(tail)
    }

    pub fn call(&mut self, tail: Flags) -> Result<Parsed> {
        let flags = tail | self.flags_among(Flags::FAST);
        let head = self.call_head()?;
        let debug = match head.callee {
            Callee::Global(id) => {
                self.scope.debug_intrinsics.iter().find(|known| known.0 == id).map(|known| known.1)
            }
            Callee::Undeclared(name) => DebugIntrinsic::from_name(name),
            Callee::Read => None,
        };
        if let Some(intrinsic) = debug {
            return self.debug_call(intrinsic, head.at);
        }
        let (site, result) = self.call_tail(&head)?;
        Ok(Parsed { op: Op::Call(site), result, flags })
    }

    pub fn invoke(&mut self) -> Result<Parsed> {
        let (site, result) = self.call_to_label()?;
        self.lex.expect_word("unwind")?;
        self.target()?;
        Ok(Parsed { op: Op::Invoke(site), result, flags: Flags::empty() })
    }

    pub fn callbr(&mut self) -> Result<Parsed> {
        let (site, result) = self.call_to_label()?;
        self.targets()?;
        Ok(Parsed { op: Op::CallBr(site), result, flags: Flags::empty() })
    }

    fn call_to_label(&mut self) -> Result<(CallSiteId, Written)> {
        let head = self.call_head()?;
        let call = self.call_tail(&head)?;
        self.lex.expect_word("to")?;
        self.target().map(|()| call)
    }

    /// Most functions are called many times, so heads that end at their first `(` are remembered.
    fn call_head(&mut self) -> Result<Head<'a>> {
        let (start, at) = (self.lex.rest, self.lex.offset());
        let near = &start[..start.len().min(256)];
        let text = &near[..memchr::memchr(b'(', near).unwrap_or(0)];
        if let Some(&known) = self.scratch.call_heads.get(text) {
            self.lex.advance(text.len());
            return Ok(Head { at: at + known.at, ..known });
        }
        let head = self.new_call_head()?;
        if matches!(head.callee, Callee::Global(_)) && self.lex.since(start) == text {
            if self.scratch.call_heads.len() == MOST_HEADS {
                self.scratch.call_heads.clear();
            }
            self.scratch.call_heads.insert(text, Head { at: head.at - at, ..head });
        }
        Ok(head)
    }

    fn new_call_head(&mut self) -> Result<Head<'a>> {
        let (convention, attributes) = (self.convention()?, self.attributes(None)?);
        let space = self.address_space()?.unwrap_or(self.module.data_layout().program_space);
        let (pointer, mut written) = (self.module.pointer_type(space), self.written()?);
        let (start, at) = (self.lex, self.lex.offset());
        let callee = if self.lex.peek() == b'@' {
            let name = self.lex.name()?;
            match self.scope.globals.get(&name) {
                Some(&id) => Callee::Global(id),
                None if name.text().starts_with(b"llvm.") => Callee::Undeclared(name.text()),
                None => return Err(error_at(at, format!("`@{name}` is not defined"))),
            }
        } else {
            if self.lex.eat_word("asm") {
                self.inline_asm(pointer)?;
            } else {
                self.operand_of(pointer)?;
            }
            Callee::Read
        };
        // Before LLVM 3.7, a function's type was written as that of a pointer to it.
        if written.typed().is_some()
            && let Some(pointee) = self.pointee(written)
            && self.module.signature(pointee.ty).is_some()
            && self.is_called_as(&callee, pointee, start)
        {
            written = pointee;
        }
        Ok(Head { convention, attributes, written, pointer, callee, at })
    }

    /// Tells `call T (…)* @f` of a function of that type from a call that returns such a pointer.
    fn is_called_as(&self, callee: &Callee<'a>, function: Written, start: Lexer<'a>) -> bool {
        match *callee {
            Callee::Global(id) => {
                let global = self.module.global(id);
                global.type_hint.unwrap_or(global.value_type) == function.hint
            }
            // Nothing here gives the callee's type, and only a variadic one had to be written.
            _ => {
                let signature = self.module.signature(function.ty);
                signature.is_some_and(|signature| signature.variadic) && !start.at_word("asm")
            }
        }
    }

    fn inline_asm(&mut self, ty: TypeId) -> Result<()> {
        let [side_effects, align_stack, intel_dialect, can_unwind] =
            ["sideeffect", "alignstack", "inteldialect", "unwind"].map(|w| self.lex.eat_word(w));
        let text = self.module.symbol(self.lex.string()?);
        self.lex.expect(b',')?;
        let constraints = self.module.symbol(self.lex.string()?);
        let asm =
            InlineAsm { text, constraints, side_effects, align_stack, intel_dialect, can_unwind };
        let value = self.module.intern_constant(ty, ConstantKind::InlineAsm(Box::new(asm)));
        self.scratch.operands.push(value);
        Ok(())
    }

    /// Reads the arguments, attributes and bundles, and gives the site and the result's type.
    fn call_tail(&mut self, head: &Head<'a>) -> Result<(CallSiteId, Written)> {
        match head.callee {
            Callee::Global(id) => {
                self.check_global(id, head.pointer, head.at)?;
                self.scratch.operands.push(id.into());
            }
            Callee::Undeclared(_) => self.scratch.operands.push(Value::index(0)),
            Callee::Read => {}
        }
        let mut types = WrittenList::from([head.written.ty.into()]);
        let mut list = AttrList { result: head.attributes, ..AttrList::default() };
        self.lex.expect(b'(')?;
        self.list(b')', |parser| {
            if parser.lex.peek() == b'.' && parser.ellipsis(&mut false)? {
                return Ok(());
            }
            let written = parser.written()?;
            types.push(written.ty.into());
            list.params.push(parser.attributes(Some(written))?);
            match written.ty {
                TypeId::METADATA => parser.metadata_operand(),
                _ => parser.operand_of(written),
            }
        })?;
        list.function = self.attributes(None)?;
        let bundles = if self.lex.eat(b'[') { self.bundles()? } else { Vec::new() };
        let site = self.call_site(head, &types, list, bundles)?;
        if let Callee::Undeclared(name) = head.callee {
            self.scratch.operands[0] = self.declare_intrinsic(name, site, head)?.into();
        }
        let result_of = |ty| self.module.signature(ty).map_or(ty, |signature| signature.result);
        Ok((site, Written { ty: result_of(head.written.ty), hint: result_of(head.written.hint) }))
    }

    fn bundles(&mut self) -> Result<Vec<Bundle>> {
        let mut bundles = Vec::new();
        self.list(b']', |parser| {
            let tag = parser.module.symbol(parser.lex.string()?);
            let before = parser.scratch.operands.len();
            parser.lex.expect(b'(')?;
            parser.list(b')', |parser| parser.operand().map(drop))?;
            bundles.push(Bundle { tag, len: (parser.scratch.operands.len() - before) as u32 });
            Ok(())
        })?;
        Ok(bundles)
    }

    /// `types` holds the type in the head, and then those of the arguments.
    fn call_site(
        &mut self,
        head: &Head<'a>,
        types: &[Written],
        list: AttrList,
        bundles: Vec<Bundle>,
    ) -> Result<CallSiteId> {
        let key = &mut self.scratch.call_key;
        key.clear();
        key.extend([head.convention.0.into(), types.len() as u32]);
        key.extend([list.function, list.result].map(|set| set.index() as u32));
        key.extend(list.params.iter().map(|set| set.index() as u32));
        key.extend(types.iter().map(|written| written.ty.index() as u32));
        key.extend(bundles.iter().flat_map(|bundle| [bundle.tag.index() as u32, bundle.len]));
        if let Some(&known) = self.scratch.call_sites.get(&**key) {
            return Ok(known);
        }
        let signature = match self.module.signature(head.written.ty) {
            None => self.signature(types, false).ty,
            Some(signature) => {
                let (params, arguments) = (&signature.params, &types[1..]);
                let count_fits = params.len() == arguments.len()
                    || signature.variadic && params.len() < arguments.len();
                if !count_fits || params.iter().zip(arguments).any(|(&ty, given)| ty != given.ty) {
                    return Err(error_at(head.at, "the arguments do not fit the function's type"));
                }
                head.written.ty
            }
        };
        let (convention, attributes) = (head.convention, self.module.intern_attr_list(list));
        let site = CallSite { signature, convention, attributes, bundles: bundles.into() };
        let site = self.module.intern_call_site(site);
        self.scratch.call_sites.insert(self.scratch.call_key[..].into(), site);
        Ok(site)
    }

    fn declare_intrinsic(
        &self,
        name: &[u8],
        site: CallSiteId,
        head: &Head<'a>,
    ) -> Result<GlobalId> {
        let (module, signature) = (self.module, self.module.call_site(site).signature);
        // A name with no suffix stands for one declaration for each type that it is called with.
        let full_name = Intrinsic::from_base_name(name).and_then(|intrinsic| {
            Some(
                intrinsic.full_name(module, &intrinsic.fits(module, module.signature(signature)?)?),
            )
        });
        let name = module.symbol(full_name.as_deref().unwrap_or(name));
        let id = module.global_or_insert_with(name, || {
            let kind = GlobalKind::Function(Function::default());
            let mut global = Global::new(Symbol::EMPTY, signature, kind);
            global.address_space = module.data_layout().program_space;
            global
        });
        if module.global(id).value_type != signature {
            let error = error_at(head.at, "this intrinsic is called with two different types");
            return Err(error.with_help("write each type's suffix in its name"));
        }
        Ok(id)
    }
}

/// Debug records.
impl Parser<'_, '_> {
    /// What follows the type `metadata`: a node, a string, or any value with its type.
    fn metadata_operand(&mut self) -> Result<()> {
        if self.lex.peek() == b'!' {
            return self.operand_of(TypeId::METADATA);
        }
        self.operand().map(drop)
    }

    /// Reads where a variable is, and gives the flags that this needs.
    fn debug_location(&mut self) -> Result<Flags> {
        if self.lex.eat_word("!DIArgList") {
            self.lex.expect(b'(')?;
            self.list(b')', |parser| parser.operand().map(drop))?;
            return Ok(Flags::ARG_LIST);
        }
        self.metadata_operand().map(|()| Flags::empty())
    }

    /// `#dbg_value(…)` and its like. Their last operand goes to `location`.
    pub fn debug_record(&mut self, location: &mut Option<NodeId>) -> Result<Parsed> {
        self.lex.advance(1);
        let record =
            self.lex.known("a debug record, such as `dbg_value`", DebugRecord::from_name)?;
        self.lex.expect(b'(')?;
        let mut flags = Flags::empty();
        if record != DebugRecord::Label {
            flags = self.debug_location()?;
            self.lex.expect(b',')?;
        }
        let values = self.scratch.operands.len();
        for _ in 0..record.fixed_operands() {
            self.metadata_operand()?;
            self.lex.expect(b',')?;
        }
        self.scratch.operands.rotate_left(values);
        *location = Some(self.node()?);
        self.lex.expect(b')')?;
        Ok(Parsed { op: Op::Debug(record), result: TypeId::VOID.into(), flags })
    }

    fn debug_call(&mut self, intrinsic: DebugIntrinsic, at: u32) -> Result<Parsed> {
        self.lex.expect(b'(')?;
        self.lex.expect_word("metadata")?;
        let flags = self.debug_location()?;
        let values = self.scratch.operands.len();
        while self.lex.eat(b',') {
            self.lex.eat_word("metadata");
            self.metadata_operand()?;
        }
        self.lex.expect(b')')?;
        self.attributes(None)?;
        let (location, rest) = self.scratch.operands.split_at(values);
        let (record, operands) = (self.module)
            .debug_record_of_call(intrinsic, location, rest)
            .ok_or_else(|| error_at(at, format!("these arguments do not fit `@{intrinsic}`")))?;
        self.scratch.operands.clear();
        self.scratch.operands.extend(operands);
        Ok(Parsed { op: Op::Debug(record), result: TypeId::VOID.into(), flags })
    }
}
