//! Variables, aliases, ifuncs and the headers of functions.

use smallvec::SmallVec;

use super::body::Header;
use super::lexer::error_at;
use super::outline::{Item, ItemKind};
use super::types::{Written, WrittenList};
use super::{Definitions, Parser};
use crate::text::spelling::SANITIZERS;
use crate::{
    Attachment, AttrKind, AttrList, CodeModel, DllStorage, Function, Global, GlobalId, GlobalKind,
    Linkage, Origin, Result, Sanitizers, Symbol, ThreadLocalMode, TypeId, UnnamedAddr, Variable,
    Visibility,
};

type Attachments = SmallVec<Attachment, 8>;

impl<'a> Parser<'a, '_> {
    /// Reads an item, but not its body. A global that has an error is still added, to keep ids.
    pub fn definition(&mut self, item: &Item, found: &mut Definitions<'a>) -> Result<()> {
        self.lex = self.scope.lexer(item.start, item.end);
        match item.kind {
            ItemKind::Setting | ItemKind::Type | ItemKind::Attributes => return Ok(()),
            ItemKind::Node => self.node_definition()?,
            ItemKind::NamedMetadata => found.named_metadata.push(self.named_metadata()?),
            ItemKind::Variable | ItemKind::Declaration | ItemKind::Definition => {
                let id = GlobalId::new(item.index as usize);
                let (_, name) = self.scope.global_names[id.index()];
                let kind = GlobalKind::Variable(Variable::new(None, false));
                let global = found.globals.push_mut(Global::new(name, TypeId::I8, kind));
                global.origin = Origin(item.start);
                if item.kind == ItemKind::Variable {
                    self.variable_or_alias(global)?;
                } else if let Some(header) = self.function(id, global)? {
                    found.headers.push(header);
                    return Ok(());
                }
            }
        }
        self.expect_end()
    }

    /// Returns the linkage, if one is written.
    fn linkage_and_visibility(&mut self, global: &mut Global) -> Option<Linkage> {
        let linkage = self.lex.eat_known(|word| match word {
            b"linker_private" | b"linker_private_weak" => Some(Linkage::Private),
            _ => Linkage::from_name(word),
        });
        global.linkage = linkage.unwrap_or(Linkage::External);
        let dso_local = !self.lex.eat_word("dso_preemptable") && self.lex.eat_word("dso_local");
        self.lex.eat_word("default");
        global.visibility = self.lex.eat_known(Visibility::from_name);
        global.dll_storage = self.lex.eat_known(DllStorage::from_name);
        global.dso_local = dso_local || crate::text::implies_dso_local(global);
        linkage
    }

    fn set_value_type(global: &mut Global, written: Written) {
        (global.value_type, global.type_hint) = (written.ty, written.typed());
    }

    fn variable_or_alias(&mut self, global: &mut Global) -> Result<()> {
        self.lex.name()?;
        self.lex.expect(b'=')?;
        let linkage = self.linkage_and_visibility(global);
        if self.lex.eat_word("thread_local") {
            global.thread_local = Some(ThreadLocalMode::GeneralDynamic);
            if self.lex.eat(b'(') {
                global.thread_local = Some(self.lex.known("a mode", ThreadLocalMode::from_name)?);
                self.lex.expect(b')')?;
            }
        }
        let unnamed_addr = self.lex.eat_known(UnnamedAddr::from_name);
        global.address_space = self.address_space()?.unwrap_or(0);
        global.unnamed_addr = unnamed_addr.or_else(|| self.lex.eat_known(UnnamedAddr::from_name));
        if self.lex.eat_word("alias") {
            global.kind = GlobalKind::Alias(self.alias_target(global)?);
        } else if self.lex.eat_word("ifunc") {
            global.kind = GlobalKind::IFunc(self.alias_target(global)?);
        } else {
            let externally_initialized = self.lex.eat_word("externally_initialized");
            let constant = self.lex.eat_word("constant");
            if !constant && !self.lex.eat_word("global") {
                return Err(self.lex.expected("`global` or `constant`"));
            }
            Self::set_value_type(global, self.parameter_type()?);
            let initializer = match linkage {
                Some(Linkage::External | Linkage::ExternWeak) => None,
                _ => Some(self.constant(global.value_type)?),
            };
            let variable =
                Variable { externally_initialized, ..Variable::new(initializer, constant) };
            global.kind = GlobalKind::Variable(variable);
        }
        let mut attachments = Attachments::new();
        while self.lex.eat(b',') {
            if self.lex.peek() == b'!' {
                attachments.push(self.attachment()?);
            } else if !self.placement(global)? {
                self.variable_property(global)?;
            }
        }
        global.metadata = self.module.intern_attachments(&attachments);
        if let Some(variable) = global.as_variable_mut() {
            variable.attributes = self.attributes(None)?;
        }
        Ok(())
    }

    fn alias_target(&mut self, global: &mut Global) -> Result<crate::Value> {
        // Before LLVM 3.6 the linkage stood here, and before 3.8 the value's type did not.
        global.linkage = self.lex.eat_known(Linkage::from_name).unwrap_or(global.linkage);
        let (start, mut written) = (self.lex.offset(), None);
        if !self.at_untyped_expression() {
            let before = self.lex;
            written = Some(self.written()?);
            if !self.lex.eat(b',') {
                (self.lex, written) = (before, None);
            }
        }
        let (pointer, target) = match self.at_untyped_expression() {
            true => self.untyped_expression()?,
            false => self.typed_constant()?,
        };
        let written = written.or_else(|| self.pointee(pointer));
        let space = self.module.address_space(pointer.ty);
        let (written, space) =
            written.zip(space).ok_or_else(|| error_at(start, "expected a type and a pointer"))?;
        Self::set_value_type(global, written);
        global.address_space = space;
        Ok(target)
    }

    /// An alias's target has no type before it if it is an expression.
    fn at_untyped_expression(&self) -> bool {
        let word = self.lex.peek_word();
        matches!(word, b"bitcast" | b"getelementptr" | b"addrspacecast" | b"inttoptr")
    }

    /// Takes a property that functions and variables share, if one is next.
    fn placement(&mut self, global: &mut Global) -> Result<bool> {
        let at = self.lex.offset();
        if self.lex.eat_word("align") {
            global.align = Some(self.alignment()?);
        } else if self.lex.eat_word("section") {
            global.section = Some(self.module.symbol(self.lex.string()?));
        } else if self.lex.eat_word("partition") {
            global.partition = Some(self.module.symbol(self.lex.string()?));
        } else if self.lex.eat_word("comdat") {
            let mut name = global.name();
            let has_parens = self.lex.eat(b'(');
            if has_parens || self.lex.peek() == b'$' {
                name = self.module.symbol(self.lex.text_name()?);
            }
            if has_parens {
                self.lex.expect(b')')?;
            }
            if name == Symbol::EMPTY || !self.scope.comdats.contains(&name) {
                return Err(error_at(at, format!("`${}` is not defined", self.module.text(name))));
            }
            global.comdat = Some(name);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn variable_property(&mut self, global: &mut Global) -> Result<()> {
        let what = "a property, such as `align`";
        let variable = global.as_variable_mut().ok_or_else(|| self.lex.expected(what))?;
        if self.lex.eat_word("code_model") {
            let (at, model) = (self.lex.offset(), CodeModel::from_name(self.lex.string()?));
            variable.code_model = Some(model.ok_or_else(|| error_at(at, "this is no code model"))?);
        } else {
            let bit = self.lex.known(what, |word| SANITIZERS.number(word))?;
            variable.sanitizers |= Sanitizers::from_bits_truncate(bit as u8);
        }
        Ok(())
    }

    /// Reads a declaration, or a definition up to its body.
    fn function(&mut self, id: GlobalId, global: &mut Global) -> Result<Option<Header<'a>>> {
        let is_defined = !self.lex.eat_word("declare") && self.lex.eat_word("define");
        let mut attachments = Attachments::new();
        while !is_defined && self.lex.peek() == b'!' {
            attachments.push(self.attachment()?);
        }
        self.linkage_and_visibility(global);
        let convention = self.convention()?;
        let mut list = AttrList { result: self.attributes(None)?, ..AttrList::default() };
        let mut types = WrittenList::from([self.written()?]);
        self.lex.name_with(b'@', "a function's name")?;
        self.lex.expect(b'(')?;
        let (mut params, mut variadic) = (SmallVec::new(), false);
        self.list(b')', |parser| {
            if !parser.ellipsis(&mut variadic)? {
                let written = parser.parameter_type()?;
                types.push(written);
                list.params.push(parser.attributes(Some(written))?);
                let at = parser.lex.offset();
                let name = (parser.lex.peek() == b'%').then(|| parser.lex.name()).transpose()?;
                params.extend(is_defined.then_some((written, name, at)));
            }
            Ok(())
        })?;
        Self::set_value_type(global, self.signature(&types, variadic));
        global.unnamed_addr = self.lex.eat_known(UnnamedAddr::from_name);
        let program_space = self.module.data_layout().program_space;
        global.address_space = self.address_space()?.unwrap_or(program_space);
        list.function = self.attributes(None)?;
        // A function's alignment reads as one of its attributes.
        global.align = self.module.align_attr(list.function);
        if global.align.is_some() {
            let all = self.module.attr_set(list.function).iter().cloned();
            list.function =
                self.module.intern_attr_set(all.filter(|a| a.kind() != Some(AttrKind::Align)));
        }
        let mut function = Function::new(convention, self.module.intern_attr_list(list));
        while self.placement(global)? || self.function_property(&mut function)? {}
        while is_defined && self.lex.peek() == b'!' {
            attachments.push(self.attachment()?);
        }
        global.metadata = self.module.intern_attachments(&attachments);
        global.kind = GlobalKind::Function(function);
        Ok(is_defined.then_some(Header { id, params, text: self.lex }))
    }

    fn function_property(&mut self, function: &mut Function) -> Result<bool> {
        if self.lex.eat_word("gc") {
            function.gc = Some(self.module.symbol(self.lex.string()?));
        } else if self.lex.eat_word("prefalign") {
            function.preferred_align = Some(self.alignment()?);
        } else if self.lex.eat_word("prefix") {
            function.prefix = Some(self.typed_constant()?.1);
        } else if self.lex.eat_word("prologue") {
            function.prologue = Some(self.typed_constant()?.1);
        } else if self.lex.eat_word("personality") {
            function.personality = Some(self.typed_constant()?.1);
        } else {
            return Ok(false);
        }
        Ok(true)
    }
}
