//! The part of Itanium name mangling that OpenCL C and SPIR-V friendly IR use.

use std::fmt::Write;

use spv_ir::{FloatKind, Module, Type, TypeId};

/// Types nest a few deep in real names. Past this, the parameters count as unreadable.
const DEEPEST: usize = 32;

macro_rules! scalars {
    ($($scalar:ident = $name:literal, $code:literal, $ty:expr;)*) => {
        spv_ir::named_enum! {
            /// Named as in OpenCL C.
            pub enum Scalar {
                $($scalar = $name,)*
            }
        }

        impl Scalar {
            fn code(self) -> &'static str {
                (const { &[$($code,)*] })[self as usize]
            }

            /// Its IR type as a value.
            fn ir_type(self, module: &Module) -> TypeId {
                module.intern_type((const { &[$($ty,)*] })[self as usize].clone())
            }
        }
    };
}

scalars! {
    Void = "void", "v", Type::Void;
    Bool = "bool", "b", Type::Int(1);
    Char = "char", "c", Type::Int(8);
    SChar = "schar", "a", Type::Int(8);
    UChar = "uchar", "h", Type::Int(8);
    Short = "short", "s", Type::Int(16);
    UShort = "ushort", "t", Type::Int(16);
    Int = "int", "i", Type::Int(32);
    UInt = "uint", "j", Type::Int(32);
    Long = "long", "l", Type::Int(64);
    ULong = "ulong", "m", Type::Int(64);
    Half = "half", "Dh", Type::Float(FloatKind::Half);
    Float = "float", "f", Type::Float(FloatKind::Float);
    Double = "double", "d", Type::Float(FloatKind::Double);
    BFloat = "__bf16", "DF16b", Type::Float(FloatKind::BFloat);
}

/// Other spellings that C++ front ends use.
const SCALAR_ALIASES: [(&str, Scalar); 4] = [
    ("x", Scalar::Long),
    ("y", Scalar::ULong),
    ("DF16_", Scalar::Half),
    ("u6__bf16", Scalar::BFloat),
];

impl Scalar {
    pub fn is_unsigned(self) -> bool {
        matches!(self, Self::Bool | Self::UChar | Self::UShort | Self::UInt | Self::ULong)
    }

    /// The C type of an IR scalar, if C has one.
    pub fn of(module: &Module, ty: TypeId, unsigned: bool) -> Option<Self> {
        let [signed, other] = match *module.ty(ty) {
            Type::Void => [Self::Void; 2],
            Type::Int(1) => [Self::Bool; 2],
            Type::Int(8) => [Self::Char, Self::UChar],
            Type::Int(16) => [Self::Short, Self::UShort],
            Type::Int(32) => [Self::Int, Self::UInt],
            Type::Int(64) => [Self::Long, Self::ULong],
            Type::Float(FloatKind::Half) => [Self::Half; 2],
            Type::Float(FloatKind::BFloat) => [Self::BFloat; 2],
            Type::Float(FloatKind::Float) => [Self::Float; 2],
            Type::Float(FloatKind::Double) => [Self::Double; 2],
            _ => return None,
        };
        Some(if unsigned { other } else { signed })
    }
}

/// What qualifies a pointer's target.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Qualifiers {
    pub space: u32,
    pub is_const: bool,
    pub is_volatile: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum CType {
    Scalar(Scalar),
    Vector(Scalar, u32),
    /// References are read as pointers.
    Pointer(Box<CType>),
    /// Never with the default qualifiers.
    Qualified(Qualifiers, Box<CType>),
    Atomic(Box<CType>),
    /// A struct, an enum or one of OpenCL's opaque types, such as `ocl_image2d_ro`.
    Named(String),
    /// A result, then parameters.
    Function(Vec<CType>),
    Block(Box<CType>),
    /// The `...` of a variadic function.
    Ellipsis,
}

impl CType {
    pub fn pointer(pointee: Self, qualifiers: Qualifiers) -> Self {
        let plain = qualifiers == Qualifiers::default();
        Self::Pointer(Box::new(if plain {
            pointee
        } else {
            Self::Qualified(qualifiers, Box::new(pointee))
        }))
    }

    /// The C type for an IR type, whose pointers may be typed. Others point to `char`, and
    /// handles get the names of SPIR-V friendly IR.
    pub fn of(module: &Module, ty: TypeId, unsigned: bool) -> Self {
        let scalar = Scalar::of(module, module.scalar_type(ty), unsigned);
        let in_space = |space| Qualifiers { space, ..Qualifiers::default() };
        match (module.ty(ty), scalar) {
            (&Type::Vector { len, .. }, Some(scalar)) => Self::Vector(scalar, len),
            (_, Some(scalar)) => Self::Scalar(scalar),
            (&Type::Pointer(space), _) => {
                Self::pointer(Self::Scalar(Scalar::Char), in_space(space))
            }
            (&Type::TypedPointer { pointee, space }, _) => {
                Self::pointer(Self::of(module, pointee, unsigned), in_space(space))
            }
            (&Type::Array { element, .. }, _) => {
                Self::Pointer(Box::new(Self::of(module, element, unsigned)))
            }
            (&Type::Named(id), _) => {
                let name = module.text(module.struct_name(id));
                Self::named(name.split_once('.').map_or(&*name, |(_, rest)| rest))
            }
            (Type::Target(handle), _) => {
                let mut name = format!("__{}", module.text(handle.name).replace('.', "_"));
                let types =
                    handle.types.iter().map(|&ty| Self::of(module, ty, unsigned).spelling());
                for (place, part) in types.chain(handle.ints.iter().map(u32::to_string)).enumerate()
                {
                    name += if place == 0 { "__" } else { "_" };
                    name += &part;
                }
                let is_global = ["Image", "SampledImage", "Pipe"]
                    .iter()
                    .any(|kind| name.starts_with(&format!("__spirv_{kind}__")));
                let space = if name == "__spirv_Sampler" { 2 } else { u32::from(is_global) };
                Self::pointer(Self::Named(name), in_space(space))
            }
            _ => Self::named(&spv_ir::text::type_name(module, ty)),
        }
    }

    /// A type with this name, cut down to an identifier.
    fn named(name: &str) -> Self {
        let lead = name.chars().next().is_none_or(|first| first.is_ascii_digit()).then_some('_');
        Self::Named(
            lead.into_iter()
                .chain(name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }))
                .collect(),
        )
    }

    /// As OpenCL C spells a scalar or a vector type, such as `uint4`.
    pub fn spelling(&self) -> String {
        match self {
            Self::Scalar(scalar) => scalar.name().into(),
            Self::Vector(scalar, len) => format!("{scalar}{len}"),
            Self::Named(name) => name.clone(),
            Self::Pointer(pointee) => pointee.spelling() + "*",
            Self::Qualified(_, inner) | Self::Atomic(inner) => inner.spelling(),
            _ => Scalar::Void.name().into(),
        }
    }

    /// Reads a spelling such as `uint4`.
    pub fn from_spelling(text: &str) -> Option<Self> {
        if let Some(scalar) = Scalar::from_name(text.as_bytes()) {
            return Some(Self::Scalar(scalar));
        }
        let name = text.trim_end_matches(|c: char| c.is_ascii_digit());
        Some(Self::Vector(Scalar::from_name(name.as_bytes())?, text[name.len()..].parse().ok()?))
    }

    /// The scalar at the bottom of vectors, pointers and qualifiers.
    pub fn scalar(&self) -> Option<Scalar> {
        match self {
            Self::Scalar(scalar) | Self::Vector(scalar, _) => Some(*scalar),
            Self::Pointer(inner) | Self::Qualified(_, inner) | Self::Atomic(inner) => {
                inner.scalar()
            }
            _ => None,
        }
    }

    pub fn is_unsigned(&self) -> bool {
        self.scalar().is_some_and(Scalar::is_unsigned)
    }

    /// What a pointer points to in memory, if the name alone tells.
    pub fn pointee_type(&self, module: &Module) -> Option<TypeId> {
        let Self::Pointer(pointee) = self else { return None };
        let mut pointee = &**pointee;
        while let Self::Qualified(_, inner) | Self::Atomic(inner) = pointee {
            pointee = inner;
        }
        match *pointee {
            Self::Scalar(Scalar::Void | Scalar::Bool) => Some(TypeId::I8),
            Self::Scalar(scalar) => Some(scalar.ir_type(module)),
            Self::Vector(scalar, len @ (2 | 3 | 4 | 8 | 16)) if scalar > Scalar::Bool => {
                Some(module.vector_type(scalar.ir_type(module), len))
            }
            _ => None,
        }
    }
}

/// The unqualified name of a function at namespace scope, and the rest of its mangled name.
/// `None` if the name is not mangled so.
pub fn split(mangled: &[u8]) -> Option<(&str, &[u8])> {
    let mut reader =
        Reader { rest: mangled.strip_prefix(b"_Z")?, seen: Vec::new(), templates: Vec::new() };
    Some((reader.source_name()?, reader.rest))
}

/// A function's name in its source, whether or not it is mangled.
pub fn source_name(name: &[u8]) -> Option<&str> {
    // A dot starts the suffix that tells apart functions of one name.
    let plain = || str::from_utf8(name).ok()?.split('.').next();
    split(name).map(|(name, _)| name).or_else(plain)
}

/// The parameters that a mangled name lists; `None` if it uses more of C++ than we read.
pub fn parameters(mangled: &[u8]) -> Option<Vec<CType>> {
    let (name, rest) = split(mangled)?;
    let mut reader = Reader { rest, seen: Vec::new(), templates: Vec::new() };
    if reader.rest.starts_with(b"I") {
        reader.seen.push(CType::Named(name.into()));
        reader.templates = reader.template_arguments(0)?;
        let _result = reader.ty(0)?;
    }
    let mut parameters = Vec::new();
    while !matches!(reader.rest, [] | [b'.', ..]) {
        parameters.push(reader.ty(0)?);
    }
    parameters.retain(|ty| *ty != CType::Scalar(Scalar::Void));
    Some(parameters)
}

struct Reader<'a> {
    rest: &'a [u8],
    /// What `S_`, `S0_` and so on stand for.
    seen: Vec<CType>,
    /// What `T_`, `T0_` and so on stand for.
    templates: Vec<CType>,
}

impl<'a> Reader<'a> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix.as_bytes()).map(|rest| self.rest = rest).is_some()
    }

    fn take(&mut self, len: usize) -> Option<&'a str> {
        str::from_utf8(self.rest.split_off(..len)?).ok()
    }

    fn number(&mut self) -> Option<u32> {
        self.take(self.rest.iter().take_while(|byte| byte.is_ascii_digit()).count())?.parse().ok()
    }

    fn source_name(&mut self) -> Option<&'a str> {
        let len = self.number()?;
        self.take(len as usize)
    }

    /// The `_`, `0_`, `1_`… after an `S` or a `T`, as 0, 1, 2…
    fn back_reference(&mut self) -> Option<usize> {
        let digits = self.take(self.rest.iter().position(|&byte| byte == b'_')?)?;
        self.eat("_");
        if digits.is_empty() {
            Some(0)
        } else {
            usize::from_str_radix(digits, 36).ok()?.checked_add(1)
        }
    }

    fn until_end(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Option<CType>,
    ) -> Option<Vec<CType>> {
        let mut items = Vec::new();
        while !self.eat("E") {
            items.push(item(self)?);
        }
        Some(items)
    }

    fn template_arguments(&mut self, depth: usize) -> Option<Vec<CType>> {
        self.eat("I");
        self.until_end(|reader| {
            if !reader.eat("L") {
                return reader.ty(depth + 1);
            }
            let ty = reader.ty(depth + 1)?;
            reader.eat("n");
            reader.number().and_then(|_| reader.eat("E").then_some(ty))
        })
    }

    fn scalar(&mut self) -> Option<Scalar> {
        let codes = Scalar::ALL.iter().map(|&scalar| (scalar.code(), scalar));
        let first = *self.rest.first().filter(|&&first| {
            first.is_ascii_lowercase() || first == b'D' && !self.rest.starts_with(b"Dv")
        })?;
        codes
            .chain(SCALAR_ALIASES)
            .find(|(code, _)| code.as_bytes()[0] == first && self.eat(code))
            .map(|(_, scalar)| scalar)
    }

    fn ty(&mut self, depth: usize) -> Option<CType> {
        if let Some(scalar) = self.scalar() {
            return Some(CType::Scalar(scalar));
        }
        let inner = |reader: &mut Self| reader.ty(depth + 1).map(Box::new);
        let ty = match self.rest.first().filter(|_| depth < DEEPEST)? {
            _ if self.eat("z") => return Some(CType::Ellipsis),
            _ if self.eat("S") => {
                // Names that people or old compilers made may count too far.
                return self
                    .back_reference()
                    .and_then(|at| self.seen.get(at).or(self.seen.last()).cloned());
            }
            _ if self.eat("T") => {
                self.back_reference().and_then(|at| self.templates.get(at).cloned())?
            }
            _ if self.eat("P") || self.eat("R") => CType::Pointer(inner(self)?),
            _ if self.eat("U7_Atomic") => CType::Atomic(inner(self)?),
            _ if self.eat("U13block_pointer") => CType::Block(inner(self)?),
            _ if self.eat("F") => CType::Function(
                self.until_end(|reader| reader.ty(depth + 1).filter(CType::is_small))?,
            ),
            _ if self.eat("N") => return self.nested_name(depth),
            _ if self.eat("Dv") => {
                let len = self.number().filter(|_| self.eat("_"))?;
                CType::Vector(self.ty(depth + 1)?.scalar()?, len)
            }
            b'U' | b'r' | b'V' | b'K' => match self.qualifiers()? {
                plain if plain == Qualifiers::default() => *inner(self)?,
                qualifiers => CType::Qualified(qualifiers, inner(self)?),
            },
            _ => CType::Named(self.source_name()?.into()),
        };
        self.seen.push(ty.clone());
        Some(ty).filter(|ty| ty.depth() < DEEPEST)
    }

    fn qualifiers(&mut self) -> Option<Qualifiers> {
        let mut space = 0;
        if self.eat("U") {
            space = self.source_name()?.strip_prefix("AS")?.parse().ok()?;
        }
        self.eat("r");
        Some(Qualifiers { space, is_volatile: self.eat("V"), is_const: self.eat("K") })
    }

    /// `N…E`, read as its last name. Each prefix can be referred to later.
    fn nested_name(&mut self, depth: usize) -> Option<CType> {
        let mut last = None;
        while !self.eat("E") {
            if self.eat("S") {
                last = self.back_reference().and_then(|at| self.seen.get(at).cloned());
                continue;
            }
            if self.rest.starts_with(b"I") {
                self.template_arguments(depth + 1)?;
            } else {
                last = Some(CType::Named(self.source_name()?.into()));
            }
            self.seen.push(last.clone()?);
        }
        last
    }
}

impl CType {
    /// Back references can stack types deeper than any one spelling nests.
    fn depth(&self) -> usize {
        match self {
            Self::Pointer(inner)
            | Self::Qualified(_, inner)
            | Self::Atomic(inner)
            | Self::Block(inner) => 1 + inner.depth(),
            Self::Function(_) => DEEPEST / 2,
            _ => 0,
        }
    }

    /// Whether it holds no function type. Those, by back references, could double at each step.
    fn is_small(&self) -> bool {
        self.depth() < DEEPEST / 2
    }
}

pub fn mangle(name: &str, parameters: &[CType]) -> String {
    let mut writer = Writer { text: format!("_Z{}{name}", name.len()), seen: Vec::new() };
    for ty in if parameters.is_empty() { &[CType::Scalar(Scalar::Void)] } else { parameters } {
        writer.ty(ty);
    }
    writer.text
}

struct Writer<'a> {
    text: String,
    seen: Vec<&'a CType>,
}

impl<'a> Writer<'a> {
    fn put(&mut self, part: impl std::fmt::Display) {
        // Writing to a `String` cannot fail.
        let _ = write!(self.text, "{part}");
    }

    fn name(&mut self, name: &str) {
        self.put(format_args!("{}{name}", name.len()));
    }

    fn ty(&mut self, ty: &'a CType) {
        if let Some(place) = self.seen.iter().position(|&seen| seen == ty) {
            let digit = |n: usize| {
                char::from_digit((n % 36) as u32, 36).unwrap_or('0').to_ascii_uppercase()
            };
            return match place.checked_sub(1) {
                None => self.put("S_"),
                Some(n @ ..36) => self.put(format_args!("S{}_", digit(n))),
                Some(n) => self.put(format_args!("S{}{}_", digit(n / 36), digit(n))),
            };
        }
        match ty {
            CType::Scalar(scalar) => return self.put(scalar.code()),
            CType::Ellipsis => return self.put("z"),
            CType::Vector(scalar, len) => self.put(format_args!("Dv{len}_{}", scalar.code())),
            CType::Named(name) => self.name(name),
            CType::Pointer(inner) => self.wrapped("P", inner),
            CType::Atomic(inner) => self.wrapped("U7_Atomic", inner),
            CType::Block(inner) => self.wrapped("U13block_pointer", inner),
            CType::Qualified(qualifiers, inner) => {
                if qualifiers.space != 0 {
                    self.put("U");
                    self.name(&format!("AS{}", qualifiers.space));
                }
                self.put(if qualifiers.is_volatile { "V" } else { "" });
                self.wrapped(if qualifiers.is_const { "K" } else { "" }, inner);
            }
            CType::Function(types) => {
                self.put("F");
                types.iter().for_each(|ty| self.ty(ty));
                self.put("E");
            }
        }
        self.seen.push(ty);
    }

    fn wrapped(&mut self, prefix: &str, inner: &'a CType) {
        self.put(prefix);
        self.ty(inner);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_from_clang_are_read_and_written_alike() {
        for mangled in [
            "_Z12get_work_dimv",
            "_Z3fooPU3AS1KfS0_",
            "_Z6sincosDv4_fPU3AS1S_",
            "_Z11read_imagef14ocl_image2d_ro11ocl_samplerDv2_i",
            "_Z21atomic_store_explicitPU3AS4VU7_Atomicii12memory_order12memory_scope",
            "_Z21async_work_group_copyPU3AS3Dv2_cPU3AS1KS_m9ocl_event",
            "_Z6printfPU3AS2Kcz",
        ] {
            assert_eq!(
                mangle(
                    source_name(mangled.as_bytes()).unwrap(),
                    &parameters(mangled.as_bytes()).unwrap()
                ),
                mangled
            );
        }
    }

    #[test]
    fn a_back_reference_counts_qualified_types() {
        let global_const = Qualifiers { space: 1, is_const: true, is_volatile: false };
        let pointer = CType::pointer(CType::Scalar(Scalar::Float), global_const);
        assert_eq!(parameters(b"_Z3fooPU3AS1KfS0_"), Some(vec![pointer.clone(), pointer]));
    }

    #[test]
    fn templates_and_nested_names_are_read() {
        let found = parameters(b"_Z19__spirv_GroupIAddXYIjET_N5__spv5Scope4FlagES0_").unwrap();
        assert_eq!(found, [CType::Named("Flag".into()), CType::Scalar(Scalar::UInt)]);
    }
}
