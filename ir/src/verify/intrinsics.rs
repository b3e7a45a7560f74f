//! What single intrinsics ask of a call, beyond the signature in their table.

use std::cmp::Ordering;

use crate::intrinsics::Intrinsic::{self, *};
use crate::{
    AttrKind, AttrShape, Body, CallSite, FloatPredicate, Md, Module, Op, Type, TypeId, Value,
};

const ROUNDINGS: [&[u8]; 6] =
    [b"dynamic", b"tonearest", b"tonearestaway", b"downward", b"upward", b"towardzero"];
const EXCEPTIONS: [&[u8]; 3] = [b"ignore", b"maytrap", b"strict"];

/// Requires: it has the intrinsic's signature, and numbers for its `immarg` parameters.
pub(super) struct Call<'a> {
    pub module: &'a Module,
    pub body: &'a Body,
    pub intrinsic: Intrinsic,
    pub site: &'a CallSite,
    pub result: TypeId,
    /// The arguments, and then the operands of the bundles.
    pub values: &'a [Value],
    pub types: &'a [TypeId],
}

/// What is needed, in words and as a test.
pub(super) type Rule = (&'static str, fn(&Call) -> bool);

pub(super) fn rule(intrinsic: Intrinsic) -> Option<Rule> {
    Some(match intrinsic {
        Bswap => ("an even number of bytes", |call| call.bits(call.result).is_multiple_of(16)),
        Scmp | Ucmp => ("a result of two bits or more, in its operands' shape", |call| {
            call.bits(call.result) > 1 && call.keeps_lanes()
        }),
        Lround | Llround | Lrint | Llrint | FptosiSat | FptouiSat => {
            ("a result in its operand's shape", |call| call.keeps_lanes())
        }
        Ldexp => ("an exponent for each lane", |call| {
            call.module.vector_len(call.types[1]) == call.module.vector_len(call.result)
        }),
        Frexp => ("an exponent for each lane", |call| {
            let exponent = call.module.member_type(call.result, 1);
            exponent.and_then(|it| call.module.vector_len(it))
                == call.module.vector_len(call.types[0])
        }),
        SmulFix | SmulFixSat | SdivFix | SdivFixSat => {
            ("a scale below its width", |call| call.number(2) < call.bits(call.result))
        }
        UmulFix | UmulFixSat | UdivFix | UdivFixSat => {
            ("a scale no more than its width", |call| call.number(2) <= call.bits(call.result))
        }
        IsFpclass => ("a set of the ten classes", |call| call.number(1) < 1 << 10),
        FptruncRound => ("a fixed rounding mode", |call| call.names(1, "round.", &ROUNDINGS[1..])),
        Prefetch => ("a locality up to 3, between two numbers up to 1", |call| {
            call.number(1) < 2 && call.number(2) < 4 && call.number(3) < 2
        }),
        InvariantStart => {
            ("a size, or -1", |call| call.module.as_signed(call.values[0]) >= Some(-1))
        }
        MemcpyElementUnorderedAtomic
        | MemmoveElementUnorderedAtomic
        | MemsetElementUnorderedAtomic => {
            ("a size of element that is a power of two, and pointers aligned to it", |call| {
                let list = call.module.attr_list(call.site.attributes);
                let is_aligned = |at| {
                    !call.module.is_pointer(call.types[at])
                        || call.module.int_attr(list.param(at), AttrKind::Align)
                            >= Some(call.number(3))
                };
                call.number(3).is_power_of_two() && is_aligned(0) && is_aligned(1)
            })
        }
        Ptrmask => ("pointers, and a mask in their shape", |call| {
            call.module.address_space(call.result).is_some()
                && call.shape(call.result) == call.shape(call.types[1])
        }),
        ThreadlocalAddress => ("a `thread_local` variable", |call| {
            let variable = call.values[0].as_global();
            variable.is_some_and(|id| call.module.global(id).thread_local.is_some())
        }),
        Stepvector => ("integers of 8 bits or more", |call| {
            call.module.int_width(call.result).is_some_and(|bits| bits >= 8)
        }),
        GetActiveLaneMask => {
            ("a result of `i1`s", |call| call.module.scalar_type(call.result) == TypeId::I1)
        }
        VectorInsert => ("a part that lies in the vector, at a multiple of its length", |call| {
            call.is_part(call.types[1], call.result, call.number(2))
        }),
        VectorExtract => ("a part that lies in the vector, at a multiple of its length", |call| {
            call.is_part(call.result, call.types[0], call.number(1))
        }),
        MatrixTranspose => {
            ("a vector of numbers as large as the matrix", |call| call.is_matrix(call.result, 1, 2))
        }
        MatrixMultiply => ("vectors of the same numbers, as large as the matrices", |call| {
            call.is_matrix(call.types[0], 2, 3)
                && call.is_matrix(call.types[1], 3, 4)
                && call.is_matrix(call.result, 2, 4)
        }),
        Assume => ("bundles that name attributes, each with its operands", has_assumptions),
        ExperimentalNoaliasScopeDecl => ("a list of one scope", |call| {
            let list = call.module.as_metadata(call.values[0]).unwrap_or_default();
            matches!(call.module.md_operands(list), [Md::Node(_)])
        }),
        ExperimentalConvergenceLoop => ("a `convergencectrl` bundle", |call| {
            matches!(call.values, [token] if token.as_inst().is_some_and(|made| {
                matches!(call.body[made].op, Op::Call(_))
            }))
        }),
        _ if intrinsic.name().starts_with("llvm.experimental.constrained.") => {
            ("modes that LLVM knows, and a result that suits its operand", is_constrained)
        }
        _ => return None,
    })
}

impl Call<'_> {
    fn bits(&self, ty: TypeId) -> u64 {
        self.module.bit_size(self.module.scalar_type(ty)).unwrap_or(0)
    }

    fn number(&self, position: usize) -> u64 {
        self.module.as_bits(self.values[position]).unwrap_or(u64::MAX)
    }

    /// A vector's length, and whether that is scalable.
    fn shape(&self, ty: TypeId) -> (u64, bool) {
        match *self.module.ty(ty) {
            Type::Vector { len, scalable, .. } => (len.into(), scalable),
            _ => (0, false),
        }
    }

    fn keeps_lanes(&self) -> bool {
        self.shape(self.result) == self.shape(self.types[0])
    }

    fn text(&self, position: usize) -> Option<&[u8]> {
        self.module.md_as_bytes(self.module.as_metadata(self.values[position])?)
    }

    fn names(&self, position: usize, prefix: &str, names: &[&[u8]]) -> bool {
        let name = self.text(position).and_then(|text| text.strip_prefix(prefix.as_bytes()));
        name.is_some_and(|name| names.contains(&name))
    }

    fn is_part(&self, part: TypeId, whole: TypeId, start: u64) -> bool {
        let ((len, is_scalable), (room, grows)) = (self.shape(part), self.shape(whole));
        self.module.scalar_type(part) == self.module.scalar_type(whole)
            && start.is_multiple_of(len)
            && (is_scalable != grows || start.saturating_add(len) <= room)
    }

    /// `rows` and `columns` are positions of arguments.
    fn is_matrix(&self, ty: TypeId, rows: usize, columns: usize) -> bool {
        self.shape(ty) == (self.number(rows) * self.number(columns), false)
            && self.module.scalar_type(ty) == self.module.scalar_type(self.result)
            && self.module.address_space(ty).is_none()
    }
}

fn is_constrained(call: &Call) -> bool {
    let last = call.intrinsic.param_count() - 1;
    let change = call.bits(call.result).cmp(&call.bits(call.types[0]));
    let rounds = || call.names(last - 1, "round.", &ROUNDINGS);
    let fits = match call.intrinsic {
        ExperimentalConstrainedFcmp | ExperimentalConstrainedFcmps => {
            use FloatPredicate::{False, True};
            let predicate = call.text(2).and_then(FloatPredicate::from_name);
            !matches!(predicate, None | Some(False | True))
        }
        ExperimentalConstrainedFptrunc => change == Ordering::Less && rounds(),
        ExperimentalConstrainedFpext => change == Ordering::Greater,
        ExperimentalConstrainedLround | ExperimentalConstrainedLlround => {
            call.module.vector_len(call.result).is_none()
        }
        _ => call
            .module
            .signature(call.site.signature)
            .is_some_and(|signature| signature.params[last - 1] != TypeId::METADATA || rounds()),
    };
    fits && call.keeps_lanes() && call.names(last, "fpexcept.", &EXCEPTIONS)
}

fn has_assumptions(call: &Call) -> bool {
    let module = call.module;
    let (mut start, is_integer) = (1, |ty: &TypeId| matches!(module.ty(*ty), Type::Int(_)));
    call.site.bundles.iter().all(|bundle| {
        let (tag, first) = (module.bytes(bundle.tag), start);
        start += bundle.len as usize;
        match (AttrKind::from_name(tag), &call.types[first..start]) {
            (None, [one, other]) if tag == b"separate_storage" => {
                module.is_pointer(*one) && module.is_pointer(*other)
            }
            (None, types) => tag == b"ignore" && types.len() <= 2,
            (Some(kind @ (AttrKind::Align | AttrKind::Dereferenceable)), [pointer, rest @ ..]) => {
                (rest.len() == 1 || rest.len() == 2 && kind == AttrKind::Align)
                    && module.is_pointer(*pointer)
                    && rest.iter().all(is_integer)
            }
            (Some(kind), types) if kind.shape() == AttrShape::Int => {
                types.len() == 2 && module.as_bits(call.values[first + 1]).is_some()
            }
            (Some(kind), types) => {
                types.len() == usize::from(super::attributes::is_for_values(kind))
            }
        }
    })
}
