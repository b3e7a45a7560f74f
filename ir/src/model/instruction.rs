//! What an instruction does. Each variant of [`Op`] gives the layout of its operands.

use super::{Align, AttrListId, CallingConv, Module, Symbol, TypeId};
use crate::{entity, named_enum};

entity! { pub struct CallSiteId; }

/// An operation, with everything about it that is not a value. `x?` is optional, `x*` repeats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// `value?`
    Ret,
    /// `target`
    Br,
    /// `condition, then, else`
    CondBr,
    /// `value, default, (case, target)*`
    Switch,
    /// `address, target*`
    IndirectBr,
    /// `callee, argument*, bundled*, normal, unwind`
    Invoke(CallSiteId),
    /// `callee, argument*, bundled*, default, indirect*`
    CallBr(CallSiteId),
    /// `value`
    Resume,
    /// `parent, handler*`, and with [`Flags::UNWINDS`] a last block to unwind to
    CatchSwitch,
    /// `pad, target`
    CatchRet,
    /// `pad, unwind?`
    CleanupRet,
    Unreachable,
    /// `value`
    FNeg,
    /// `left, right`
    Binary(BinaryOp),
    /// `value`
    Cast(CastOp),
    /// `left, right`
    ICmp(IntPredicate),
    /// `left, right`
    FCmp(FloatPredicate),
    /// `count`
    Alloca {
        ty: TypeId,
        align: Option<Align>,
    },
    /// `pointer`
    Load(Access),
    /// `value, pointer`
    Store(Access),
    Fence(Access),
    /// `pointer, expected, new`
    CmpXchg {
        access: Access,
        failure: AtomicOrdering,
    },
    /// `pointer, value`
    AtomicRmw(RmwOp, Access),
    /// `pointer, index*`
    Gep {
        source: TypeId,
    },
    /// `(value, block)*`
    Phi,
    /// `condition, then, else`
    Select,
    /// `value`
    Freeze,
    /// `callee, argument*, bundled*`. Where the parameter is `metadata`, an argument of another
    /// type stands for itself wrapped as metadata.
    Call(CallSiteId),
    /// `list`
    VaArg,
    /// `vector, index`
    ExtractElement,
    /// `vector, element, index`
    InsertElement,
    /// `first, second, mask`
    ShuffleVector,
    /// `aggregate, index*`, the indices being [`Value::index`](super::Value::index)
    ExtractValue,
    /// `aggregate, member, index*`
    InsertValue,
    /// `clause*`: a filter if it is an array, and otherwise a catch
    LandingPad,
    /// `catchswitch, argument*`
    CatchPad,
    /// `parent, argument*`
    CleanupPad,
    /// A `#dbg_*` record. It is kept among the instructions so that edits carry it along; its
    /// operands need not dominate it, and using a value here does not keep that value alive.
    Debug(DebugRecord),
}

const _: () = assert!(size_of::<Op>() == 8);

named_enum! {
    /// A location is one value, or with [`Flags::ARG_LIST`] the members of a `!DIArgList`.
    pub enum DebugRecord {
        /// `variable, expression, location*`
        Value = "dbg_value",
        /// `variable, expression, location*`
        Declare = "dbg_declare",
        /// `variable, expression, location*`
        DeclareValue = "dbg_declare_value",
        /// `variable, expression, id, address, address_expression, location*`
        Assign = "dbg_assign",
        /// `label`
        Label = "dbg_label",
    }
}

impl DebugRecord {
    /// How many operands come before the location.
    pub const fn fixed_operands(self) -> usize {
        match self {
            Self::Label => 1,
            Self::Assign => 5,
            _ => 2,
        }
    }
}

named_enum! {
    pub enum BinaryOp {
        Add = "add",
        Sub = "sub",
        Mul = "mul",
        UDiv = "udiv",
        SDiv = "sdiv",
        URem = "urem",
        SRem = "srem",
        Shl = "shl",
        LShr = "lshr",
        AShr = "ashr",
        And = "and",
        Or = "or",
        Xor = "xor",
        FAdd = "fadd",
        FSub = "fsub",
        FMul = "fmul",
        FDiv = "fdiv",
        FRem = "frem",
    }
}

impl BinaryOp {
    pub fn is_float(self) -> bool {
        self >= Self::FAdd
    }
}

named_enum! {
    pub enum CastOp {
        Trunc = "trunc",
        ZExt = "zext",
        SExt = "sext",
        FpToUi = "fptoui",
        FpToSi = "fptosi",
        UiToFp = "uitofp",
        SiToFp = "sitofp",
        FpTrunc = "fptrunc",
        FpExt = "fpext",
        PtrToInt = "ptrtoint",
        IntToPtr = "inttoptr",
        BitCast = "bitcast",
        AddrSpaceCast = "addrspacecast",
        PtrToAddr = "ptrtoaddr",
    }
}

named_enum! {
    /// In LLVM's order, where they are numbered from 32.
    pub enum IntPredicate {
        Eq = "eq",
        Ne = "ne",
        Ugt = "ugt",
        Uge = "uge",
        Ult = "ult",
        Ule = "ule",
        Sgt = "sgt",
        Sge = "sge",
        Slt = "slt",
        Sle = "sle",
    }
}

impl IntPredicate {
    pub fn is_signed(self) -> bool {
        self >= Self::Sgt
    }
}

named_enum! {
    /// In LLVM's order, where they are numbered from 0.
    pub enum FloatPredicate {
        False = "false",
        Oeq = "oeq",
        Ogt = "ogt",
        Oge = "oge",
        Olt = "olt",
        Ole = "ole",
        One = "one",
        Ord = "ord",
        Uno = "uno",
        Ueq = "ueq",
        Ugt = "ugt",
        Uge = "uge",
        Ult = "ult",
        Ule = "ule",
        Une = "une",
        True = "true",
    }
}

named_enum! {
    /// In LLVM's order, where they are numbered from 0.
    pub enum RmwOp {
        Xchg = "xchg",
        Add = "add",
        Sub = "sub",
        And = "and",
        Nand = "nand",
        Or = "or",
        Xor = "xor",
        Max = "max",
        Min = "min",
        UMax = "umax",
        UMin = "umin",
        FAdd = "fadd",
        FSub = "fsub",
        FMax = "fmax",
        FMin = "fmin",
        UIncWrap = "uinc_wrap",
        UDecWrap = "udec_wrap",
        USubCond = "usub_cond",
        USubSat = "usub_sat",
        FMaximum = "fmaximum",
        FMinimum = "fminimum",
        FMaximumNum = "fmaximumnum",
        FMinimumNum = "fminimumnum",
    }
}

named_enum! {
    /// In bitcode's order, where they are numbered from 1.
    pub enum AtomicOrdering {
        Unordered = "unordered",
        Monotonic = "monotonic",
        Acquire = "acquire",
        Release = "release",
        AcqRel = "acq_rel",
        SeqCst = "seq_cst",
    }
}

/// Among whom an atomic operation synchronises. See [`Module::sync_scope`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SyncScope(pub(super) u16);

impl SyncScope {
    /// The scope of an operation that names none.
    pub const SYSTEM: Self = Self(0);
}

/// How memory is reached. An access with no ordering is not atomic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Access {
    pub align: Option<Align>,
    pub ordering: Option<AtomicOrdering>,
    pub scope: SyncScope,
}

impl Access {
    pub fn aligned(align: impl Into<Option<Align>>) -> Self {
        Self { align: align.into(), ..Self::default() }
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u32 {
        const NUW = 1 << 0;
        const NSW = 1 << 1;
        const EXACT = 1 << 2;
        const DISJOINT = 1 << 3;
        const NNEG = 1 << 4;
        const SAMESIGN = 1 << 5;
        /// Implies `nusw`, which is then not set.
        const INBOUNDS = 1 << 6;
        const NUSW = 1 << 7;

        const REASSOC = 1 << 8;
        const NNAN = 1 << 9;
        const NINF = 1 << 10;
        const NSZ = 1 << 11;
        const ARCP = 1 << 12;
        const CONTRACT = 1 << 13;
        const AFN = 1 << 14;
        const FAST = 0x7f << 8;

        const VOLATILE = 1 << 15;
        const WEAK = 1 << 16;
        const INALLOCA = 1 << 17;
        const SWIFTERROR = 1 << 18;
        const CLEANUP = 1 << 19;
        const UNWINDS = 1 << 20;
        const ARG_LIST = 1 << 21;
        const TAIL = 1 << 22;
        const MUSTTAIL = 1 << 23;
        const NOTAIL = 1 << 24;
        /// An `atomicrmw` on a vector is atomic for each lane alone.
        const ELEMENTWISE = 1 << 25;
    }
}

/// What calls, invokes and `callbr`s have besides operands. Many calls share one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CallSite {
    /// A function type. It need not be the callee's own.
    pub signature: TypeId,
    pub convention: CallingConv,
    pub attributes: AttrListId,
    pub bundles: Box<[Bundle]>,
}

/// An operand bundle, which takes the next `len` operands after the arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bundle {
    pub tag: Symbol,
    pub len: u32,
}

impl Module {
    #[inline]
    pub fn intern_call_site(&self, site: CallSite) -> CallSiteId {
        self.call_sites.intern(site)
    }

    #[inline]
    pub fn call_site(&self, id: CallSiteId) -> &CallSite {
        &self.call_sites[id]
    }

    /// In no fixed order, and some may be unused.
    pub fn all_call_sites(&self) -> impl Iterator<Item = &CallSite> {
        self.call_sites.iter().map(|(_, site)| site)
    }

    /// The scope of this name; `None` once a module has 65,536 of them.
    pub fn sync_scope(&self, name: impl AsRef<[u8]>) -> Option<SyncScope> {
        u16::try_from(self.sync_scopes.intern(self.symbol(name)).index()).ok().map(SyncScope)
    }

    /// Empty for the system scope.
    pub fn sync_scope_name(&self, scope: SyncScope) -> &[u8] {
        self.bytes(self.sync_scopes[super::module::ScopeId::new(scope.0.into())])
    }
}

macro_rules! opcodes {
    ($($opcode:ident = $name:literal,)*) => {
        /// An [`Op`] without its details.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Opcode {
            $($opcode,)*
        }

        impl Opcode {
            pub(super) const COUNT: usize = [$(Self::$opcode),*].len();
        }

        impl Op {
            #[inline]
            pub const fn opcode(self) -> Opcode {
                match self {
                    $(Self::$opcode { .. } => Opcode::$opcode,)*
                }
            }

            /// The keyword of the text syntax.
            pub const fn name(self) -> &'static str {
                match self {
                    Self::Binary(op) => op.name(),
                    Self::Cast(op) => op.name(),
                    Self::Debug(record) => record.name(),
                    _ => (const { &[$($name,)*] })[self.opcode() as usize],
                }
            }
        }
    };
}

opcodes! {
    Ret = "ret",
    Br = "br",
    CondBr = "br",
    Switch = "switch",
    IndirectBr = "indirectbr",
    Invoke = "invoke",
    CallBr = "callbr",
    Resume = "resume",
    CatchSwitch = "catchswitch",
    CatchRet = "catchret",
    CleanupRet = "cleanupret",
    Unreachable = "unreachable",
    FNeg = "fneg",
    Binary = "",
    Cast = "",
    ICmp = "icmp",
    FCmp = "fcmp",
    Alloca = "alloca",
    Load = "load",
    Store = "store",
    Fence = "fence",
    CmpXchg = "cmpxchg",
    AtomicRmw = "atomicrmw",
    Gep = "getelementptr",
    Phi = "phi",
    Select = "select",
    Freeze = "freeze",
    Call = "call",
    VaArg = "va_arg",
    ExtractElement = "extractelement",
    InsertElement = "insertelement",
    ShuffleVector = "shufflevector",
    ExtractValue = "extractvalue",
    InsertValue = "insertvalue",
    LandingPad = "landingpad",
    CatchPad = "catchpad",
    CleanupPad = "cleanuppad",
    Debug = "",
}

impl Op {
    #[inline]
    pub fn is_terminator(self) -> bool {
        self.opcode() <= Opcode::Unreachable
    }

    #[inline]
    pub fn call_site(self) -> Option<CallSiteId> {
        match self {
            Self::Call(site) | Self::Invoke(site) | Self::CallBr(site) => Some(site),
            _ => None,
        }
    }

    pub fn access(self) -> Option<Access> {
        match self {
            Self::Load(access)
            | Self::Store(access)
            | Self::Fence(access)
            | Self::CmpXchg { access, .. }
            | Self::AtomicRmw(_, access) => Some(access),
            _ => None,
        }
    }
}
