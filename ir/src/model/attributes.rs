//! Attributes of functions, results and parameters, interned as sets and as whole lists.

use super::{Align, Module, Symbol, TypeId, Value};
use crate::{entity, named_enum};

entity! {
    /// The attributes of one function, result or parameter.
    pub struct AttrSetId;
    /// All the attributes of one function or call.
    pub struct AttrListId;
}

impl AttrSetId {
    pub const EMPTY: Self = Self::new(0);
}

impl AttrListId {
    pub const EMPTY: Self = Self::new(0);
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Attribute {
    Flag(AttrKind),
    /// The number is the one that bitcode holds: bytes for alignments, packed fields for
    /// `allocsize`, `captures` and the like, and [`MemoryEffects`] for `memory`.
    /// `dead_on_return` is a flag, but takes this form when it has a size, as LLVM 23 allows.
    Int(AttrKind, u64),
    Type(AttrKind, TypeId),
    /// `range(low, high)`, as two integer constants.
    Range(Value, Value),
    Initializes(Box<[(i64, i64)]>),
    /// `"key"="value"`; the value may be empty.
    String(Symbol, Symbol),
}

impl Attribute {
    /// `None` for a string attribute.
    pub fn kind(&self) -> Option<AttrKind> {
        match *self {
            Self::Flag(kind) | Self::Int(kind, _) | Self::Type(kind, _) => Some(kind),
            Self::Range(..) => Some(AttrKind::Range),
            Self::Initializes(_) => Some(AttrKind::Initializes),
            Self::String(..) => None,
        }
    }
}

/// Which variant of [`Attribute`] a kind takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttrShape {
    Flag,
    Int,
    Type,
    Range,
    Initializes,
}

macro_rules! attribute_kinds {
    ($($kind:ident = $name:literal, $shape:ident, $code:literal, $since:literal;)*) => {
        named_enum! {
            /// Kinds that LLVM has dropped are here too, for reading and writing old IR.
            pub enum AttrKind {
                $($kind = $name,)*
            }
        }

        impl AttrKind {
            pub const fn shape(self) -> AttrShape {
                (const { &[$(AttrShape::$shape,)*] })[self as usize]
            }

            /// Its number in bitcode.
            pub const fn code(self) -> u64 {
                (const { &[$($code,)*] })[self as usize]
            }

            pub const fn from_code(code: u64) -> Option<Self> {
                match code {
                    $($code => Some(Self::$kind),)*
                    _ => None,
                }
            }

            /// The first LLVM that knows it, or 15 for any up to that.
            pub const fn since(self) -> u32 {
                (const { &[$($since,)*] })[self as usize]
            }
        }
    };
}

// Rows are in the order that LLVM prints: kind, spelling, shape, bitcode number, first version.
attribute_kinds! {
    AllocAlign = "allocalign", Flag, 80, 15;
    AllocPtr = "allocptr", Flag, 81, 15;
    AlwaysInline = "alwaysinline", Flag, 2, 15;
    ArgMemOnly = "argmemonly", Flag, 45, 15;
    Builtin = "builtin", Flag, 35, 15;
    Cold = "cold", Flag, 36, 15;
    Convergent = "convergent", Flag, 43, 15;
    CoroOnlyDestroyWhenComplete = "coro_only_destroy_when_complete", Flag, 90, 18;
    CoroElideSafe = "coro_elide_safe", Flag, 98, 20;
    DeadOnReturn = "dead_on_return", Flag, 103, 21;
    DeadOnUnwind = "dead_on_unwind", Flag, 91, 18;
    DisableSanitizerInstrumentation = "disable_sanitizer_instrumentation", Flag, 78, 15;
    Flatten = "flatten", Flag, 108, 23;
    FnRetThunkExtern = "fn_ret_thunk_extern", Flag, 84, 15;
    Hot = "hot", Flag, 72, 15;
    HybridPatchable = "hybrid_patchable", Flag, 95, 19;
    ImmArg = "immarg", Flag, 60, 15;
    InaccessibleMemOnly = "inaccessiblememonly", Flag, 49, 15;
    InaccessibleMemOrArgMemOnly = "inaccessiblemem_or_argmemonly", Flag, 50, 15;
    InReg = "inreg", Flag, 5, 15;
    InlineHint = "inlinehint", Flag, 4, 15;
    JumpTable = "jumptable", Flag, 40, 15;
    MinSize = "minsize", Flag, 6, 15;
    MustProgress = "mustprogress", Flag, 70, 15;
    Naked = "naked", Flag, 7, 15;
    Nest = "nest", Flag, 8, 15;
    NoAlias = "noalias", Flag, 9, 15;
    NoBuiltin = "nobuiltin", Flag, 10, 15;
    NoCallback = "nocallback", Flag, 71, 15;
    NoCapture = "nocapture", Flag, 11, 15;
    NoCfCheck = "nocf_check", Flag, 56, 15;
    NoCreateUndefOrPoison = "nocreateundeforpoison", Flag, 105, 22;
    NoDivergenceSource = "nodivergencesource", Flag, 100, 20;
    NoDuplicate = "noduplicate", Flag, 12, 15;
    NoExt = "noext", Flag, 99, 20;
    NoFree = "nofree", Flag, 62, 15;
    NoImplicitFloat = "noimplicitfloat", Flag, 13, 15;
    NoInline = "noinline", Flag, 14, 15;
    NoIpa = "noipa", Flag, 109, 23;
    NoMerge = "nomerge", Flag, 66, 15;
    NoOutline = "nooutline", Flag, 107, 23;
    NoProfile = "noprofile", Flag, 73, 15;
    NoRecurse = "norecurse", Flag, 48, 15;
    NoRedZone = "noredzone", Flag, 16, 15;
    NoReturn = "noreturn", Flag, 17, 15;
    NoSanitizeBounds = "nosanitize_bounds", Flag, 79, 15;
    NoSanitizeCoverage = "nosanitize_coverage", Flag, 76, 15;
    NoSync = "nosync", Flag, 63, 15;
    NoUndef = "noundef", Flag, 68, 15;
    NoUnwind = "nounwind", Flag, 18, 15;
    NonLazyBind = "nonlazybind", Flag, 15, 15;
    NonNull = "nonnull", Flag, 39, 15;
    NullPointerIsValid = "null_pointer_is_valid", Flag, 67, 15;
    OptForFuzzing = "optforfuzzing", Flag, 57, 15;
    OptDebug = "optdebug", Flag, 88, 18;
    OptSize = "optsize", Flag, 19, 15;
    OptNone = "optnone", Flag, 37, 15;
    PresplitCoroutine = "presplitcoroutine", Flag, 83, 15;
    ReadNone = "readnone", Flag, 20, 15;
    ReadOnly = "readonly", Flag, 21, 15;
    Returned = "returned", Flag, 22, 15;
    ReturnsTwice = "returns_twice", Flag, 23, 15;
    SignExt = "signext", Flag, 24, 15;
    SafeStack = "safestack", Flag, 44, 15;
    SanitizeAddress = "sanitize_address", Flag, 30, 15;
    SanitizeAllocToken = "sanitize_alloc_token", Flag, 104, 22;
    SanitizeHwAddress = "sanitize_hwaddress", Flag, 55, 15;
    SanitizeMemTag = "sanitize_memtag", Flag, 64, 15;
    SanitizeMemory = "sanitize_memory", Flag, 32, 15;
    SanitizeNumericalStability = "sanitize_numerical_stability", Flag, 93, 19;
    SanitizeRealtime = "sanitize_realtime", Flag, 96, 20;
    SanitizeRealtimeBlocking = "sanitize_realtime_blocking", Flag, 97, 20;
    SanitizeThread = "sanitize_thread", Flag, 31, 15;
    SanitizeType = "sanitize_type", Flag, 101, 20;
    ShadowCallStack = "shadowcallstack", Flag, 58, 15;
    SkipProfile = "skipprofile", Flag, 85, 16;
    Speculatable = "speculatable", Flag, 53, 15;
    SpeculativeLoadHardening = "speculative_load_hardening", Flag, 59, 15;
    Ssp = "ssp", Flag, 26, 15;
    SspReq = "sspreq", Flag, 27, 15;
    SspStrong = "sspstrong", Flag, 28, 15;
    StrictFp = "strictfp", Flag, 54, 15;
    SwiftAsync = "swiftasync", Flag, 75, 15;
    SwiftError = "swifterror", Flag, 47, 15;
    SwiftSelf = "swiftself", Flag, 46, 15;
    WillReturn = "willreturn", Flag, 61, 15;
    Writable = "writable", Flag, 89, 18;
    WriteOnly = "writeonly", Flag, 52, 15;
    ZeroExt = "zeroext", Flag, 34, 15;
    ByRef = "byref", Type, 69, 15;
    ByVal = "byval", Type, 3, 15;
    ElementType = "elementtype", Type, 77, 15;
    InAlloca = "inalloca", Type, 38, 15;
    Preallocated = "preallocated", Type, 65, 15;
    StructRet = "sret", Type, 29, 15;
    Align = "align", Int, 1, 15;
    AllocKind = "allockind", Int, 82, 15;
    AllocSize = "allocsize", Int, 51, 15;
    Captures = "captures", Int, 102, 21;
    DenormalFpEnv = "denormal_fpenv", Int, 106, 23;
    Dereferenceable = "dereferenceable", Int, 41, 15;
    DereferenceableOrNull = "dereferenceable_or_null", Int, 42, 15;
    Memory = "memory", Int, 86, 16;
    NoFpClass = "nofpclass", Int, 87, 17;
    AlignStack = "alignstack", Int, 25, 15;
    UwTable = "uwtable", Int, 33, 15;
    VScaleRange = "vscale_range", Int, 74, 15;
    Range = "range", Range, 92, 19;
    Initializes = "initializes", Initializes, 94, 19;
}

named_enum! {
    /// The kinds of memory that `memory(…)` tells apart, in the order of their bits.
    pub enum MemoryPlace {
        Arguments = "argmem",
        Inaccessible = "inaccessiblemem",
        Errno = "errnomem",
        Other = "other",
        Target0 = "target_mem0",
        Target1 = "target_mem1",
    }
}

named_enum! {
    pub enum MemoryAccess {
        None = "none",
        Read = "read",
        Write = "write",
        ReadWrite = "readwrite",
    }
}

/// What a function may do to each kind of memory: two bits a place, as LLVM 22 packs them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryEffects(pub u64);

impl MemoryEffects {
    pub const NONE: Self = Self(0);

    pub fn everywhere(access: MemoryAccess) -> Self {
        MemoryPlace::ALL.iter().fold(Self::NONE, |effects, &place| effects.with(place, access))
    }

    pub const fn with(self, place: MemoryPlace, access: MemoryAccess) -> Self {
        let shift = 2 * place as u32;
        Self(self.0 & !(3 << shift) | (access as u64) << shift)
    }

    pub const fn at(self, place: MemoryPlace) -> MemoryAccess {
        MemoryAccess::ALL[(self.0 >> (2 * place as u32) & 3) as usize]
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AttrList {
    pub function: AttrSetId,
    pub result: AttrSetId,
    /// May be shorter than the list of parameters.
    pub params: smallvec::SmallVec<AttrSetId, 8>,
}

impl Default for AttrList {
    fn default() -> Self {
        Self { function: AttrSetId::EMPTY, result: AttrSetId::EMPTY, params: Default::default() }
    }
}

impl AttrList {
    pub fn param(&self, position: usize) -> AttrSetId {
        self.params.get(position).copied().unwrap_or(AttrSetId::EMPTY)
    }

    pub fn set_param(&mut self, position: usize, set: AttrSetId) {
        if position >= self.params.len() {
            self.params.resize(position + 1, AttrSetId::EMPTY);
        }
        self.params[position] = set;
    }
}

impl Module {
    /// The set of these attributes, in the order that LLVM prints. Of two with one key, the later
    /// is kept.
    pub fn intern_attr_set(&self, attributes: impl IntoIterator<Item = Attribute>) -> AttrSetId {
        let mut sorted: smallvec::SmallVec<Attribute, 4> = attributes.into_iter().collect();
        let key = |attribute: &Attribute| match attribute {
            Attribute::String(key, _) => Err(self.bytes(*key)),
            _ => Ok(attribute.kind()),
        };
        sorted.reverse();
        sorted.sort_by_key(key);
        sorted.dedup_by(|a, b| key(a) == key(b));
        self.attr_sets.intern_with(&*sorted, |set, known| **set == **known, Box::from)
    }

    #[inline]
    pub fn attr_set(&self, id: AttrSetId) -> &[Attribute] {
        &self.attr_sets[id]
    }

    /// Every set that was ever made, used or not, in no fixed order.
    pub fn all_attr_sets(&self) -> impl Iterator<Item = (AttrSetId, &[Attribute])> {
        self.attr_sets.iter().map(|(id, set)| (id, &**set))
    }

    pub fn intern_attr_list(&self, mut list: AttrList) -> AttrListId {
        while list.params.last() == Some(&AttrSetId::EMPTY) {
            list.params.pop();
        }
        self.attr_lists.intern(list)
    }

    #[inline]
    pub fn attr_list(&self, id: AttrListId) -> &AttrList {
        &self.attr_lists[id]
    }

    fn attr(&self, set: AttrSetId, kind: AttrKind) -> Option<&Attribute> {
        self.attr_set(set).iter().find(|attribute| attribute.kind() == Some(kind))
    }

    pub fn has_attr(&self, set: AttrSetId, kind: AttrKind) -> bool {
        self.attr(set, kind).is_some()
    }

    pub fn int_attr(&self, set: AttrSetId, kind: AttrKind) -> Option<u64> {
        match self.attr(set, kind)? {
            Attribute::Int(_, number) => Some(*number),
            _ => None,
        }
    }

    pub fn align_attr(&self, set: AttrSetId) -> Option<Align> {
        Align::from_bytes(self.int_attr(set, AttrKind::Align)?)
    }

    pub fn type_attr(&self, set: AttrSetId, kind: AttrKind) -> Option<TypeId> {
        match self.attr(set, kind)? {
            Attribute::Type(_, ty) => Some(*ty),
            _ => None,
        }
    }

    pub fn string_attr(&self, set: AttrSetId, key: &str) -> Option<&[u8]> {
        self.attr_set(set).iter().find_map(|attribute| match *attribute {
            Attribute::String(name, value) if self.bytes(name) == key.as_bytes() => {
                Some(self.bytes(value))
            }
            _ => None,
        })
    }

    /// `set` with these attributes added or changed.
    pub fn with_attrs(
        &self,
        set: AttrSetId,
        added: impl IntoIterator<Item = Attribute>,
    ) -> AttrSetId {
        self.intern_attr_set(self.attr_set(set).iter().cloned().chain(added))
    }
}
