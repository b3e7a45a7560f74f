//! Rows: changes of a declaration's name and operands. Ours and users' have the one form.

use serde::Deserialize;
use smallvec::SmallVec;

use super::calls::{Outcome, Rewrite, not_a_plain_call, set_site};
use super::fold;
use super::rules::{Conversion, TypePattern};
use crate::intrinsics::Intrinsic;
use crate::{
    Align, AttrKind, AttrList, AttrListId, AttrSetId, Attribute, Builder, CallSite, CastOp, Error,
    Flags, Function, FunctionType, Global, GlobalId, GlobalKind, InstId, Module, Op, Result,
    TypeId, Value,
};

/// Where an operand of the new call comes from. Old operands are numbered from 0.
#[derive(Clone, Copy, Debug, Deserialize)]
pub(crate) enum Operand {
    Old(usize),
    Int(TypePattern, i64),
    Zero(TypePattern),
    /// Zero or null, in the type of that old operand.
    ZeroLike(usize),
    Cast(usize, Conversion, TypePattern),
    /// The first, with the number that the second holds as its `align` attribute.
    Aligned(usize, usize),
    /// That pointer's `align` attribute, as an `i32`.
    AlignmentOf(usize),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Row<'a> {
    /// A name. With `.*` at its end, any suffix or none may follow.
    pub from: &'a str,
    /// The old parameters; `None` matches any.
    pub takes: Option<&'a [TypePattern]>,
    /// With `.*` at its end, the old suffix follows. Otherwise an intrinsic gets its own.
    pub to: &'a str,
    /// `None` keeps them all.
    pub operands: Option<&'a [Operand]>,
    /// The new result's type, and the cast that gives the old one.
    pub returns: Option<(TypePattern, Conversion)>,
}

impl<'a> Row<'a> {
    pub const fn rename(from: &'a str, to: &'a str) -> Self {
        Self { from, takes: None, to, operands: None, returns: None }
    }

    pub const fn new(
        from: &'a str,
        takes: &'a [TypePattern],
        to: &'a str,
        operands: &'a [Operand],
    ) -> Self {
        Self { from, takes: Some(takes), to, operands: Some(operands), returns: None }
    }

    /// The suffix of a name that this row is for.
    fn suffix_of<'n>(&self, name: &'n [u8]) -> Option<&'n [u8]> {
        match self.from.strip_suffix(".*") {
            Some(base) => {
                name.strip_prefix(base.as_bytes()).filter(|rest| matches!(rest, [] | [b'.', ..]))
            }
            None => (name == self.from.as_bytes()).then_some(&[]),
        }
    }

    pub fn matches(&self, module: &Module, name: &[u8], signature: &FunctionType) -> bool {
        self.suffix_of(name).is_some()
            && self.takes.is_none_or(|takes| {
                takes.len() == signature.params.len()
                    && !signature.variadic
                    && takes
                        .iter()
                        .zip(&signature.params)
                        .all(|(pattern, &ty)| pattern.matches(module, ty))
            })
    }

    /// The declaration that takes the place of one that this row matches.
    pub fn successor(&self, module: &Module, old: &Global, signature: &FunctionType) -> Global {
        let param = |operand: &Operand| match *operand {
            Operand::Old(at) | Operand::ZeroLike(at) | Operand::Aligned(at, _) => {
                signature.params[at]
            }
            Operand::Int(ty, _) | Operand::Zero(ty) | Operand::Cast(_, _, ty) => ty.intern(module),
            Operand::AlignmentOf(_) => TypeId::I32,
        };
        let params: Vec<_> = self
            .operands
            .map_or_else(|| signature.params.to_vec(), |new| new.iter().map(param).collect());
        let result = self.returns.map_or(signature.result, |(ty, _)| ty.intern(module));
        let mut function = old.as_function().cloned().unwrap_or_else(Function::default);
        function.attributes = self.moved_attributes(module, function.attributes, &[]);
        let name = if let Some(base) = self.to.strip_suffix(".*") {
            [base.as_bytes(), self.suffix_of(module.bytes(old.name())).unwrap_or_default()].concat()
        } else if let Some(intrinsic) = Intrinsic::from_name(self.to.as_bytes())
            && let Some(overloads) = intrinsic.overloads(module, result, &params)
        {
            function.attributes = intrinsic.attributes(module);
            intrinsic.full_name(module, &overloads)
        } else {
            self.to.into()
        };
        let ty = module.function_type(result, &params, signature.variadic);
        let mut new = Global::new(module.symbol(name), ty, GlobalKind::Function(function));
        (new.address_space, new.origin) = (old.address_space, old.origin);
        (new.linkage, new.unnamed_addr, new.dso_local) =
            (old.linkage, old.unnamed_addr, old.dso_local);
        new
    }

    /// Each attribute follows its operand. `arguments` is empty for a declaration.
    fn moved_attributes(&self, module: &Module, id: AttrListId, arguments: &[Value]) -> AttrListId {
        let Some(operands) = self.operands.or(self.returns.and(Some(&[]))) else { return id };
        let old = module.attr_list(id);
        let param = |operand: &Operand| match *operand {
            Operand::Old(at) => old.param(at),
            Operand::Aligned(at, alignment) => {
                let bytes = arguments.get(alignment).and_then(|&bytes| module.as_bits(bytes));
                let align = bytes
                    .filter(|&bytes| bytes != 0)
                    .map(|bytes| Attribute::Int(AttrKind::Align, bytes));
                module.with_attrs(old.param(at), align)
            }
            _ => AttrSetId::EMPTY,
        };
        // On a call of an intrinsic these restate the old declaration, but a copy's are its own.
        let restates = !arguments.is_empty()
            && self.to.starts_with("llvm.")
            && !self.to.starts_with("llvm.mem");
        module.intern_attr_list(AttrList {
            function: if restates { AttrSetId::EMPTY } else { old.function },
            result: if self.returns.is_some() { AttrSetId::EMPTY } else { old.result },
            params: if self.operands.is_some() {
                operands.iter().map(param).collect()
            } else {
                old.params.clone()
            },
        })
    }

    /// What turns a call of the old declaration into one of `new`.
    pub fn rewrite(self, new: GlobalId) -> Rewrite<'a> {
        Box::new(move |builder, call, arguments| self.rewrite_call(builder, call, arguments, new))
    }

    fn rewrite_call(
        &self,
        builder: &mut Builder,
        call: InstId,
        arguments: &[Value],
        new: GlobalId,
    ) -> Result<Outcome> {
        let module = builder.module;
        let Some(site) = builder.body[call].op.call_site() else { return Ok(Outcome::Stays) };
        let site = module.call_site(site);
        let mut operands = SmallVec::<Value, 8>::from([new.into()]);
        match self.operands {
            None => operands.extend_from_slice_copy(arguments),
            Some(sources) => {
                for &source in sources {
                    operands.push(make_operand(builder, source, arguments, site.attributes)?);
                }
            }
        }
        operands.extend_from_slice_copy(&builder.body.operands(call)[1 + arguments.len()..]);
        let attributes = self.moved_attributes(module, site.attributes, arguments);
        let signature = module.global(new).value_type;
        let site = module.intern_call_site(CallSite { signature, attributes, ..site.clone() });
        let Some((ty, Conversion(back))) = self.returns else {
            builder.body.set_operands(call, &operands);
            set_site(builder.body, call, site);
            return Ok(Outcome::Stays);
        };
        if builder.body[call].op.is_terminator() {
            return Err(not_a_plain_call());
        }
        let result = builder.inst(Op::Call(site), ty.intern(module), Flags::empty(), &operands);
        Ok(Outcome::Becomes(builder.cast(back, result.into(), builder.body[call].ty)))
    }
}

fn make_operand(
    builder: &mut Builder,
    source: Operand,
    arguments: &[Value],
    attributes: AttrListId,
) -> Result<Value> {
    let module = builder.module;
    Ok(match source {
        Operand::Old(at) => arguments[at],
        Operand::Int(ty, number) => module.const_int(ty.intern(module), number),
        Operand::Zero(ty) => module.zero(ty.intern(module)),
        Operand::ZeroLike(at) => module.zero(builder.type_of(arguments[at])),
        Operand::Cast(at, Conversion(op), ty) => {
            cast(builder, op, arguments[at], ty.intern(module))
        }
        Operand::Aligned(at, alignment) => {
            let bytes = module.as_bits(arguments[alignment]);
            if !bytes.is_some_and(|bytes| bytes == 0 || Align::from_bytes(bytes).is_some()) {
                return Err(Error::malformed(
                    "has an alignment that is not a constant power of two",
                ));
            }
            arguments[at]
        }
        Operand::AlignmentOf(at) => {
            let align =
                module.align_attr(module.attr_list(attributes).param(at)).unwrap_or(Align::ONE);
            module.const_bits(TypeId::I32, align.bytes().min(1 << 29))
        }
    })
}

/// A constant is folded, since the new parameter may take nothing else.
fn cast(builder: &mut Builder, op: CastOp, value: Value, ty: TypeId) -> Value {
    fold::operation(builder.module, Op::Cast(op), ty, &[value])
        .unwrap_or_else(|| builder.cast(op, value, ty))
}
