//! Matches types against the signature patterns of the table.
//!
//! A pattern is `results:parameters`; several results make a struct, and none make `void`.
//!
//! | Word | Type |
//! | --- | --- |
//! | `I`, `F` | any integer or float, or a vector of those; overloaded |
//! | `P`, `V`, `A` | any pointer, any vector, any type; overloaded |
//! | `U`, `W` | any vector of integers, or of floats; overloaded |
//! | `0`, `1`, `2` | the overloaded type of that number |
//! | `e0`, `h0` | that one's element; a vector half as long |
//! | `b0`, `w0` | `i1` or `i32` in that one's shape |
//! | `Q0` | a vector of pointers in that one's shape; overloaded |
//! | `i32`, `ptr`, `md`, `...` | as in LLVM's syntax |
//!
//! After a `+` come the letters of a parameter's attributes.

use smallvec::SmallVec;

use super::Intrinsic;
use crate::{FunctionType, Module, Type, TypeId};

/// The types that an intrinsic's suffix spells.
pub type Overloads = SmallVec<TypeId, 4>;

fn is_overload(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_uppercase())
}

fn words(list: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> + Clone {
    let fixed = list.split_ascii_whitespace().filter(|&word| word != "...");
    fixed.map(|word| word.split_once('+').unwrap_or((word, "")))
}

impl Intrinsic {
    fn halves(self) -> (&'static str, &'static str) {
        self.pattern().split_once(':').unwrap_or_default()
    }

    /// Each parameter's attribute letters.
    pub(super) fn param_letters(self) -> impl Iterator<Item = &'static str> {
        words(self.halves().1).map(|(_, letters)| letters)
    }

    pub fn param_count(self) -> usize {
        self.param_letters().count()
    }

    pub fn is_variadic(self) -> bool {
        self.pattern().ends_with("...")
    }

    pub fn is_overloaded(self) -> bool {
        self.pattern().bytes().any(|byte| byte.is_ascii_uppercase())
    }

    /// The positions of the parameters that take only numbers written in place.
    pub fn immediates(self) -> impl Iterator<Item = usize> {
        let params = self.param_letters().enumerate();
        params.filter_map(|(position, letters)| letters.contains('i').then_some(position))
    }

    /// As [`Intrinsic::overloads`], for the type of a declaration.
    pub fn fits(self, module: &Module, signature: &FunctionType) -> Option<Overloads> {
        let overloads = self.overloads(module, signature.result, &signature.params)?;
        (signature.variadic == self.is_variadic()).then_some(overloads)
    }

    /// The overloaded types; `None` if the intrinsic cannot have this signature.
    pub fn overloads(
        self,
        module: &Module,
        result: TypeId,
        params: &[TypeId],
    ) -> Option<Overloads> {
        let (result_words, param_words) = (words(self.halves().0), words(self.halves().1));
        let results = match (result_words.clone().count(), module.ty(result)) {
            (0, Type::Void) => &[],
            (1, _) => std::slice::from_ref(&result),
            (count @ 2.., Type::Struct(body)) if count == body.fields.len() && !body.packed => {
                &*body.fields
            }
            _ => return None,
        };
        let count = self.param_count();
        if params.len() < count || params.len() > count && !self.is_variadic() {
            return None;
        }
        let mut pairs = result_words.chain(param_words).zip(results.iter().chain(params));
        let overloaded = pairs.clone().filter(|((word, _), _)| is_overload(word));
        let overloads: Overloads = overloaded.map(|(_, &ty)| ty).collect();
        pairs.all(|((word, _), &ty)| fits(module, word, ty, &overloads)).then_some(overloads)
    }
}

fn fits(module: &Module, word: &str, ty: TypeId, overloads: &[TypeId]) -> bool {
    let model = |digit: &u8| overloads[usize::from(digit - b'0')];
    match word.as_bytes() {
        b"I" => module.int_width(ty).is_some(),
        b"F" => module.float_kind(ty).is_some(),
        b"P" => module.is_pointer(ty),
        b"V" => module.vector_len(ty).is_some(),
        b"U" => module.vector_len(ty).and(module.int_width(ty)).is_some(),
        b"W" => module.vector_len(ty).and(module.float_kind(ty)).is_some(),
        b"A" => true,
        b"ptr" => ty == TypeId::PTR,
        b"f64" => ty == TypeId::DOUBLE,
        b"md" => ty == TypeId::METADATA,
        b"token" => ty == TypeId::TOKEN,
        [b'i', ..] => word[1..].parse().is_ok_and(|bits| *module.ty(ty) == Type::Int(bits)),
        [digit] => ty == model(digit),
        [b'e', digit] => ty == module.scalar_type(model(digit)),
        [b'b', digit] => ty == module.with_scalar(model(digit), TypeId::I1),
        [b'w', digit] => ty == module.with_scalar(model(digit), TypeId::I32),
        [b'Q', digit] => {
            module.address_space(ty).is_some()
                && ty == module.with_scalar(model(digit), module.scalar_type(ty))
        }
        [b'h', digit] => {
            module.scalar_type(ty) == module.scalar_type(model(digit))
                && module.vector_len(ty).and_then(|len| len.checked_mul(2))
                    == module.vector_len(model(digit))
        }
        _ => false,
    }
}
