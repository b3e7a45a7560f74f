//! SPIR-V friendly IR: any instruction as a call to a function named `__spirv_*`.
//!
//! The call's arguments are the instruction's operands in the grammar's order. A literal or an
//! enumerant is an integer constant, and a string is metadata or a pointer to a constant.

use smallvec::SmallVec;
use spv_ir::{
    AttrKind, AttrList, Attribute, Builder, CallingConv, ConstantKind, Function, Global, GlobalId,
    GlobalKind, Md, MemoryEffects, Module, TypeId, Value, named_enum,
};

use super::mangling::{self, CType};
use super::signatures::{self, Shape};
use crate::spirv::grammar::{self, Class, Enumerants, ExtendedSet, LogicalOperand, OperandKind};
use crate::spirv::spec::{BuiltIn, FPRoundingMode, Op, OpenclStd100Op};

pub const PREFIX: &str = "__spirv_";

named_enum! {
    /// The extended instruction sets that calls can name, by their imported names.
    pub enum Set {
        OpenCl = "OpenCL.std",
        Glsl = "GLSL.std.450",
        Printf = "NonSemantic.DebugPrintf",
        AmdBallot = "SPV_AMD_shader_ballot",
        AmdGcn = "SPV_AMD_gcn_shader",
        AmdMinMax = "SPV_AMD_shader_trinary_minmax",
        AmdVertex = "SPV_AMD_shader_explicit_vertex_parameter",
    }
}

impl Set {
    /// What follows `__spirv_` in the names of its instructions.
    fn prefix(self) -> &'static str {
        ["ocl_", "glsl_", "debug_", "ballot_", "gcn_", "minmax_", "vertex_"][self as usize]
    }

    pub fn grammar(self) -> Option<ExtendedSet> {
        ExtendedSet::named(self.name().as_bytes())
    }
}

/// What a call does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Core(Op),
    Extended(Set, u32),
    /// Reads a built-in variable or, given an index, one lane of it.
    BuiltIn(BuiltIn),
}

impl From<Op> for Operation {
    fn from(op: Op) -> Self {
        Self::Core(op)
    }
}

impl From<OpenclStd100Op> for Operation {
    fn from(op: OpenclStd100Op) -> Self {
        Self::Extended(Set::OpenCl, op as u32)
    }
}

impl Operation {
    /// The operands that the grammar lists after the result.
    pub fn operands(self) -> &'static [LogicalOperand] {
        match self {
            Self::Core(op) => grammar::info(op).operands(),
            Self::Extended(set, number) => {
                set.grammar().and_then(|set| set.find(number)).map_or(&[], |found| found.operands)
            }
            Self::BuiltIn(_) => &[],
        }
    }

    /// Its name in a call, without `__spirv_`.
    pub fn name(self) -> String {
        match self {
            Self::Core(op) => grammar::info(op).name().into(),
            Self::Extended(set, number) => {
                let found = set.grammar().and_then(|set| set.find(number));
                format!("{}{}", set.prefix(), found.map_or("unknown", |found| found.opname))
            }
            Self::BuiltIn(variable) => {
                format!("BuiltIn{}", grammar::enumerant_name(OperandKind::BuiltIn, variable as u32))
            }
        }
    }

    fn named(name: &str) -> Option<Self> {
        if let Some(variable) = name.strip_prefix("BuiltIn") {
            let found = Enumerants::of(OperandKind::BuiltIn)?.named(variable)?;
            return BuiltIn::from_u32(found.value).map(Self::BuiltIn);
        }
        match Set::ALL.iter().find_map(|&set| Some((set, name.strip_prefix(set.prefix())?))) {
            Some((set, name)) => {
                Some(Self::Extended(set, set.grammar()?.find_named(name)?.opcode.into()))
            }
            None => grammar::op_named(name).map(|info| Self::Core(info.op)),
        }
    }

    /// Whether it reads and writes no memory, and does the same in every work-item.
    pub fn is_pure(self) -> bool {
        let by_value =
            |shapes: &[Shape]| !shapes.iter().any(|shape| matches!(shape, Shape::Pointer(_)));
        match self {
            Self::Core(op) => {
                grammar::info(op).class == Class::Conversion || signatures::is_arithmetic(op)
            }
            Self::Extended(Set::Glsl, number) => {
                use crate::spirv::spec::GlslStd450Op::*;
                let by_pointer =
                    [Modf, Frexp, InterpolateAtCentroid, InterpolateAtSample, InterpolateAtOffset];
                by_pointer.iter().all(|&op| op as u32 != number)
            }
            Self::Extended(..) => signatures::of(self).is_some_and(by_value),
            Self::BuiltIn(_) => true,
        }
    }
}

pub const ROUNDING_MODES: [(&str, FPRoundingMode); 4] = [
    ("rte", FPRoundingMode::RTE),
    ("rtz", FPRoundingMode::RTZ),
    ("rtp", FPRoundingMode::RTP),
    ("rtn", FPRoundingMode::RTN),
];

/// An unmangled name, such as `__spirv_ConvertFToU_Ruint4_sat_rte`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Friendly {
    pub operation: Operation,
    /// Tells apart functions that differ only in their result, and gives its signedness.
    pub result: Option<CType>,
    pub saturated: bool,
    pub rounding: Option<FPRoundingMode>,
}

impl<T: Into<Operation>> From<T> for Friendly {
    fn from(operation: T) -> Self {
        Self { operation: operation.into(), result: None, saturated: false, rounding: None }
    }
}

impl Friendly {
    /// What a function stands for, if it is a declaration with such a name.
    pub fn of(module: &Module, function: GlobalId) -> Option<Self> {
        let name = mangling::source_name(module.global_name(function))?;
        may_be_builtin(module, function).then(|| Self::parse(name)).flatten()
    }

    pub fn parse(name: &str) -> Option<Self> {
        let name = name.strip_prefix(PREFIX)?;
        // Extended instructions have underscores of their own, so the longest name is tried first.
        let mut ends = [name.len()].into_iter().chain(name.rmatch_indices('_').map(|(at, _)| at));
        let (operation, end) = ends.find_map(|end| Some((Operation::named(&name[..end])?, end)))?;
        let mut friendly = Self::from(operation);
        for postfix in name[end..].split('_').filter(|postfix| !postfix.is_empty()) {
            if let Some(&(_, mode)) = ROUNDING_MODES.iter().find(|(name, _)| *name == postfix) {
                friendly.rounding = Some(mode);
            } else if postfix == "sat" {
                friendly.saturated = true;
            } else if let Some(result) = postfix.strip_prefix('R') {
                friendly.result = CType::from_spelling(result);
            } else if !name[end..].contains("_R") && !is_redundant(postfix) {
                return None;
            }
        }
        Some(friendly)
    }

    pub fn name(&self) -> String {
        let mut name = format!("{PREFIX}{}", self.operation.name());
        if let Some(result) = &self.result {
            name += &format!("_R{}", result.spelling().replace('*', "P"));
        }
        if self.saturated {
            name += "_sat";
        }
        if let Some((postfix, _)) =
            ROUNDING_MODES.iter().find(|&&(_, mode)| Some(mode) == self.rounding)
        {
            name += &format!("_{postfix}");
        }
        name
    }

    /// Declares the function for a call with these types, whose pointers may be typed. Threads
    /// may call this at once.
    pub fn declare(&self, module: &Module, result: TypeId, arguments: &[TypeId]) -> GlobalId {
        let [family, number] = match self.operation {
            Operation::Core(op) => [1, op as u32],
            Operation::BuiltIn(variable) => [2, variable as u32],
            Operation::Extended(set, number) => [3 + set as u32, number],
        };
        let postfixes = [
            self.saturated.into(),
            self.rounding.map_or(u32::MAX, |mode| mode as u32),
            self.result.as_ref().map_or(2, |ty| ty.is_unsigned().into()),
        ];
        let types =
            [result].into_iter().chain(arguments.iter().copied()).map(|ty| ty.index() as u32);
        let key: SmallVec<u32, 12> =
            [family, number].into_iter().chain(postfixes).chain(types).collect();
        module.memoized_global(&key, || self.declare_by_name(module, result, arguments))
    }

    fn declare_by_name(&self, module: &Module, result: TypeId, arguments: &[TypeId]) -> GlobalId {
        let c_type = |(position, &ty)| {
            CType::of(module, ty, signatures::is_unsigned(self.operation, Some(position)))
        };
        let is_printf = self.operation == OpenclStd100Op::printf.into();
        let fixed = if is_printf { &arguments[..arguments.len().min(1)] } else { arguments };
        let mut parameters: Vec<CType> = fixed.iter().enumerate().map(c_type).collect();
        parameters.extend(is_printf.then_some(CType::Ellipsis));
        let mut named = self.clone();
        if named.result.is_none()
            && result != TypeId::VOID
            && signatures::result_is_free(self.operation)
        {
            named.result =
                Some(CType::of(module, result, signatures::is_unsigned(self.operation, None)));
        }
        let name = mangling::mangle(&named.name(), &parameters);
        declare_builtin(module, &name, result, fixed, is_printf, self.operation.is_pure())
    }
}

/// Whether a global is left for others to define, and is not marked as a plain import.
pub fn may_be_builtin(module: &Module, id: GlobalId) -> bool {
    let attributes = module
        .global(id)
        .as_function()
        .map(|function| module.attr_list(function.attributes).function);
    module.is_declaration(id)
        && !attributes.is_some_and(|set| module.has_attr(set, AttrKind::NoBuiltin))
}

/// Postfixes that only repeat what the operands say.
fn is_redundant(postfix: &str) -> bool {
    matches!(postfix, "ToGlobal" | "ToLocal" | "ToPrivate" | "1D" | "2D" | "3D")
        || postfix.starts_with("Pack")
}

/// A type with its outermost pointer opaque, as values have it.
pub fn value_type(module: &Module, ty: TypeId) -> TypeId {
    match *module.ty(ty) {
        spv_ir::Type::TypedPointer { space, .. } => module.pointer_type(space),
        _ => ty,
    }
}

/// Declares a function that a driver supplies, from any thread. Pointers may be typed.
///
/// Mangling does not tell all types apart. Should the name be taken by a function of another
/// type, or by a definition, this one gets a suffix that depends only on its own type.
pub fn declare_builtin(
    module: &Module,
    name: &str,
    result: TypeId,
    parameters: &[TypeId],
    variadic: bool,
    pure: bool,
) -> GlobalId {
    let opaque: Vec<TypeId> = parameters.iter().map(|&ty| value_type(module, ty)).collect();
    let signature = module.function_type(value_type(module, result), &opaque, variadic);
    let declare = |name: &str| {
        let name = module.symbol(name);
        module.global_or_insert_with(name, || {
            let effects = if pure {
                vec![
                    Attribute::Int(AttrKind::Memory, MemoryEffects::NONE.0),
                    Attribute::Flag(AttrKind::WillReturn),
                ]
            } else {
                vec![Attribute::Flag(AttrKind::Convergent)]
            };
            let function = module
                .intern_attr_set(effects.into_iter().chain([Attribute::Flag(AttrKind::NoUnwind)]));
            let attributes = module.intern_attr_list(AttrList { function, ..AttrList::default() });
            Global::new(
                name,
                signature,
                GlobalKind::Function(Function::new(CallingConv::SPIR_FUNC, attributes)),
            )
        })
    };
    let first = declare(name);
    if module.global(first).value_type == signature && module.is_declaration(first) {
        return first;
    }
    declare(&format!("{name}{}", type_suffix(module, signature)))
}

fn type_suffix(module: &Module, signature: TypeId) -> String {
    let spelled = spv_ir::text::type_name(module, signature);
    format!(".{}", spelled.replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
}

/// Gives builtins the names that internal globals had taken, which mean nothing to a linker.
pub fn reclaim_builtin_names(module: &mut Module) {
    for id in (0..module.global_count()).map(GlobalId::new) {
        let name = if module.is_declaration(id) { module.global_name(id) } else { continue };
        let Some(dot) = name.iter().position(|&byte| byte == b'.') else { continue };
        let (wanted, suffix) = name.split_at(dot);
        if let Some(holder) = module.find_global(wanted)
            && module.global(holder).linkage.is_local()
            && suffix == type_suffix(module, module.global(id).value_type).as_bytes()
        {
            let (freed, other) =
                (module.symbol(wanted), module.symbol([b"internal.", wanted].concat()));
            module.rename_global(holder, other);
            module.rename_global(id, freed);
        }
    }
}

/// A metadata string, or the C string in the constant that a pointer leads to.
pub fn constant_string(module: &Module, mut value: Value) -> Option<&[u8]> {
    if let Some(Md::String(text)) = module.as_metadata(value) {
        return Some(module.bytes(text));
    }
    while let Some(expr) = module
        .as_expr(value)
        .filter(|expr| expr.operands[1..].iter().all(|&index| module.is_zero(index)))
    {
        value = expr.operands[0];
    }
    match module.constant_kind(module.global(value.as_global()?).as_variable()?.initializer?)? {
        ConstantKind::Bytes(bytes) => bytes.split(|&byte| byte == 0).next(),
        ConstantKind::Zero => Some(b""),
        _ => None,
    }
}

/// Adds SPIR-V's instructions to what a [`Builder`] can make.
pub trait BuildFriendly {
    fn friendly(&mut self, what: impl Into<Friendly>, result: TypeId, arguments: &[Value])
    -> Value;
}

impl BuildFriendly for Builder<'_> {
    fn friendly(
        &mut self,
        what: impl Into<Friendly>,
        result: TypeId,
        arguments: &[Value],
    ) -> Value {
        let types: SmallVec<TypeId, 8> =
            arguments.iter().map(|&argument| self.type_of(argument)).collect();
        let callee = what.into().declare(self.module, result, &types);
        self.call(callee, arguments).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_and_written_alike() {
        for name in [
            "__spirv_ConvertFToU_Ruint4_sat_rte",
            "__spirv_ocl_vload_halfn_Rfloat4",
            "__spirv_ocl_vstore_half_r",
            "__spirv_ocl_s_add_sat",
            "__spirv_BuiltInGlobalInvocationId",
        ] {
            assert_eq!(Friendly::parse(name).unwrap().name(), name);
        }
        assert_eq!(Friendly::parse("__spirv_ocl_fmax_nonsense"), None);
    }
}
