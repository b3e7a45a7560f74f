//! The table of intrinsics.

use super::attributes::Effects;
use crate::named_enum;

macro_rules! intrinsics {
    ($($variant:ident = $name:literal, $pattern:literal, $effects:ident, $since:literal;)*) => {
        named_enum! {
            enum BaseName {
                $($variant = $name,)*
            }
        }

        /// A target-independent intrinsic, in the form that LLVM 22 has.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Intrinsic {
            $($variant,)*
        }

        const ROWS: &[(&str, Effects, u32)] = &[$(($pattern, Effects::$effects, $since),)*];

        impl Intrinsic {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];
        }
    };
}

impl Intrinsic {
    /// Its name without a suffix, such as `llvm.fma`.
    pub const fn name(self) -> &'static str {
        BaseName::ALL[self as usize].name()
    }

    pub(crate) fn from_base_name(name: &[u8]) -> Option<Self> {
        BaseName::from_name(name).map(|base| Self::ALL[base as usize])
    }

    pub(super) const fn pattern(self) -> &'static str {
        ROWS[self as usize].0
    }

    pub(super) const fn effects(self) -> Effects {
        ROWS[self as usize].1
    }

    /// The first LLVM that has it by this name, or 15 for any up to that.
    pub const fn since(self) -> u32 {
        ROWS[self as usize].2
    }
}

// Variant, name, signature (see `signature`), effects, first version.
intrinsics! {
    // Integers.
    Abs = "llvm.abs", "I:0 i1+i", Pure, 15;
    Ctlz = "llvm.ctlz", "I:0 i1+i", Pure, 15;
    Cttz = "llvm.cttz", "I:0 i1+i", Pure, 15;
    Bitreverse = "llvm.bitreverse", "I:0", Pure, 15;
    Bswap = "llvm.bswap", "I:0", Pure, 15;
    Ctpop = "llvm.ctpop", "I:0", Pure, 15;
    Smax = "llvm.smax", "I:0 0", Pure, 15;
    Smin = "llvm.smin", "I:0 0", Pure, 15;
    Umax = "llvm.umax", "I:0 0", Pure, 15;
    Umin = "llvm.umin", "I:0 0", Pure, 15;
    SaddSat = "llvm.sadd.sat", "I:0 0", Pure, 15;
    UaddSat = "llvm.uadd.sat", "I:0 0", Pure, 15;
    SsubSat = "llvm.ssub.sat", "I:0 0", Pure, 15;
    UsubSat = "llvm.usub.sat", "I:0 0", Pure, 15;
    SshlSat = "llvm.sshl.sat", "I:0 0", Pure, 15;
    UshlSat = "llvm.ushl.sat", "I:0 0", Pure, 15;
    Fshl = "llvm.fshl", "I:0 0 0", Pure, 15;
    Fshr = "llvm.fshr", "I:0 0 0", Pure, 15;
    Scmp = "llvm.scmp", "I:I 1", Pure, 19;
    Ucmp = "llvm.ucmp", "I:I 1", Pure, 19;
    Clmul = "llvm.clmul", "I:0 0", Pure, 22;
    SaddWithOverflow = "llvm.sadd.with.overflow", "I b0:0 0", Pure, 15;
    UaddWithOverflow = "llvm.uadd.with.overflow", "I b0:0 0", Pure, 15;
    SsubWithOverflow = "llvm.ssub.with.overflow", "I b0:0 0", Pure, 15;
    UsubWithOverflow = "llvm.usub.with.overflow", "I b0:0 0", Pure, 15;
    SmulWithOverflow = "llvm.smul.with.overflow", "I b0:0 0", Pure, 15;
    UmulWithOverflow = "llvm.umul.with.overflow", "I b0:0 0", Pure, 15;
    SmulFix = "llvm.smul.fix", "I:0 0 i32+i", Pure, 15;
    UmulFix = "llvm.umul.fix", "I:0 0 i32+i", Pure, 15;
    SmulFixSat = "llvm.smul.fix.sat", "I:0 0 i32+i", Pure, 15;
    UmulFixSat = "llvm.umul.fix.sat", "I:0 0 i32+i", Pure, 15;
    SdivFix = "llvm.sdiv.fix", "I:0 0 i32+i", Pinned, 15;
    UdivFix = "llvm.udiv.fix", "I:0 0 i32+i", Pinned, 15;
    SdivFixSat = "llvm.sdiv.fix.sat", "I:0 0 i32+i", Pinned, 15;
    UdivFixSat = "llvm.udiv.fix.sat", "I:0 0 i32+i", Pinned, 15;
    // Floats.
    Sqrt = "llvm.sqrt", "F:0", Pure, 15;
    Sin = "llvm.sin", "F:0", Pure, 15;
    Cos = "llvm.cos", "F:0", Pure, 15;
    Exp = "llvm.exp", "F:0", Pure, 15;
    Exp2 = "llvm.exp2", "F:0", Pure, 15;
    Log = "llvm.log", "F:0", Pure, 15;
    Log2 = "llvm.log2", "F:0", Pure, 15;
    Log10 = "llvm.log10", "F:0", Pure, 15;
    Fabs = "llvm.fabs", "F:0", Pure, 15;
    Floor = "llvm.floor", "F:0", Pure, 15;
    Ceil = "llvm.ceil", "F:0", Pure, 15;
    Trunc = "llvm.trunc", "F:0", Pure, 15;
    Rint = "llvm.rint", "F:0", Pure, 15;
    Nearbyint = "llvm.nearbyint", "F:0", Pure, 15;
    Round = "llvm.round", "F:0", Pure, 15;
    Roundeven = "llvm.roundeven", "F:0", Pure, 15;
    Canonicalize = "llvm.canonicalize", "F:0", Pure, 15;
    ArithmeticFence = "llvm.arithmetic.fence", "F:0", Pure, 15;
    Exp10 = "llvm.exp10", "F:0", Pure, 18;
    Tan = "llvm.tan", "F:0", Pure, 19;
    Asin = "llvm.asin", "F:0", Pure, 19;
    Acos = "llvm.acos", "F:0", Pure, 19;
    Atan = "llvm.atan", "F:0", Pure, 19;
    Sinh = "llvm.sinh", "F:0", Pure, 19;
    Cosh = "llvm.cosh", "F:0", Pure, 19;
    Tanh = "llvm.tanh", "F:0", Pure, 19;
    Atan2 = "llvm.atan2", "F:0 0", Pure, 20;
    Minimumnum = "llvm.minimumnum", "F:0 0", Pure, 20;
    Maximumnum = "llvm.maximumnum", "F:0 0", Pure, 20;
    Pow = "llvm.pow", "F:0 0", Pure, 15;
    Copysign = "llvm.copysign", "F:0 0", Pure, 15;
    Minnum = "llvm.minnum", "F:0 0", Pure, 15;
    Maxnum = "llvm.maxnum", "F:0 0", Pure, 15;
    Minimum = "llvm.minimum", "F:0 0", Pure, 15;
    Maximum = "llvm.maximum", "F:0 0", Pure, 15;
    Fma = "llvm.fma", "F:0 0 0", Pure, 15;
    Fmuladd = "llvm.fmuladd", "F:0 0 0", Pure, 15;
    Powi = "llvm.powi", "F:0 I", Pure, 15;
    Ldexp = "llvm.ldexp", "F:0 I", Pure, 17;
    Frexp = "llvm.frexp", "F I:0", Pure, 17;
    Sincos = "llvm.sincos", "F 0:0", Pure, 20;
    Sincospi = "llvm.sincospi", "F 0:0", Pure, 21;
    Modf = "llvm.modf", "F 0:0", Pure, 21;
    Lround = "llvm.lround", "I:F", Pure, 15;
    Llround = "llvm.llround", "I:F", Pure, 15;
    Lrint = "llvm.lrint", "I:F", Pure, 15;
    Llrint = "llvm.llrint", "I:F", Pure, 15;
    FptosiSat = "llvm.fptosi.sat", "I:F", Pure, 15;
    FptouiSat = "llvm.fptoui.sat", "I:F", Pure, 15;
    IsFpclass = "llvm.is.fpclass", "b0:F i32+i", Pure, 15;
    FptruncRound = "llvm.fptrunc.round", "F:F md", Pure, 15;
    ConvertToFp16 = "llvm.convert.to.fp16", "i16:F", Pinned, 15;
    ConvertFromFp16 = "llvm.convert.from.fp16", "F:i16", Pinned, 15;
    GetRounding = "llvm.get.rounding", "i32:", Hidden, 16;
    SetRounding = "llvm.set.rounding", ":i32", Hidden, 15;
    // Floats with a stated rounding mode or exception behaviour.
    ExperimentalConstrainedFadd = "llvm.experimental.constrained.fadd", "F:0 0 md md", Hidden, 15;
    ExperimentalConstrainedFsub = "llvm.experimental.constrained.fsub", "F:0 0 md md", Hidden, 15;
    ExperimentalConstrainedFmul = "llvm.experimental.constrained.fmul", "F:0 0 md md", Hidden, 15;
    ExperimentalConstrainedFdiv = "llvm.experimental.constrained.fdiv", "F:0 0 md md", Hidden, 15;
    ExperimentalConstrainedFrem = "llvm.experimental.constrained.frem", "F:0 0 md md", Hidden, 15;
    ExperimentalConstrainedPow = "llvm.experimental.constrained.pow", "F:0 0 md md", Hidden, 15;
    ExperimentalConstrainedFma = "llvm.experimental.constrained.fma", "F:0 0 0 md md", Hidden, 15;
    ExperimentalConstrainedFmuladd = "llvm.experimental.constrained.fmuladd",
        "F:0 0 0 md md", Hidden, 15;
    ExperimentalConstrainedSqrt = "llvm.experimental.constrained.sqrt", "F:0 md md", Hidden, 15;
    ExperimentalConstrainedSin = "llvm.experimental.constrained.sin", "F:0 md md", Hidden, 15;
    ExperimentalConstrainedCos = "llvm.experimental.constrained.cos", "F:0 md md", Hidden, 15;
    ExperimentalConstrainedExp = "llvm.experimental.constrained.exp", "F:0 md md", Hidden, 15;
    ExperimentalConstrainedExp2 = "llvm.experimental.constrained.exp2", "F:0 md md", Hidden, 15;
    ExperimentalConstrainedLog = "llvm.experimental.constrained.log", "F:0 md md", Hidden, 15;
    ExperimentalConstrainedLog2 = "llvm.experimental.constrained.log2", "F:0 md md", Hidden, 15;
    ExperimentalConstrainedLog10 = "llvm.experimental.constrained.log10", "F:0 md md", Hidden, 15;
    ExperimentalConstrainedRint = "llvm.experimental.constrained.rint", "F:0 md md", Hidden, 15;
    ExperimentalConstrainedNearbyint = "llvm.experimental.constrained.nearbyint",
        "F:0 md md", Hidden, 15;
    ExperimentalConstrainedCeil = "llvm.experimental.constrained.ceil", "F:0 md", Hidden, 15;
    ExperimentalConstrainedFloor = "llvm.experimental.constrained.floor", "F:0 md", Hidden, 15;
    ExperimentalConstrainedRound = "llvm.experimental.constrained.round", "F:0 md", Hidden, 15;
    ExperimentalConstrainedRoundeven = "llvm.experimental.constrained.roundeven",
        "F:0 md", Hidden, 15;
    ExperimentalConstrainedTrunc = "llvm.experimental.constrained.trunc", "F:0 md", Hidden, 15;
    ExperimentalConstrainedMaxnum = "llvm.experimental.constrained.maxnum", "F:0 0 md", Hidden, 15;
    ExperimentalConstrainedMinnum = "llvm.experimental.constrained.minnum", "F:0 0 md", Hidden, 15;
    ExperimentalConstrainedMaximum = "llvm.experimental.constrained.maximum",
        "F:0 0 md", Hidden, 15;
    ExperimentalConstrainedMinimum = "llvm.experimental.constrained.minimum",
        "F:0 0 md", Hidden, 15;
    ExperimentalConstrainedFptosi = "llvm.experimental.constrained.fptosi", "I:F md", Hidden, 15;
    ExperimentalConstrainedFptoui = "llvm.experimental.constrained.fptoui", "I:F md", Hidden, 15;
    ExperimentalConstrainedLround = "llvm.experimental.constrained.lround", "I:F md", Hidden, 15;
    ExperimentalConstrainedLlround = "llvm.experimental.constrained.llround", "I:F md", Hidden, 15;
    ExperimentalConstrainedLrint = "llvm.experimental.constrained.lrint", "I:F md md", Hidden, 15;
    ExperimentalConstrainedLlrint = "llvm.experimental.constrained.llrint", "I:F md md", Hidden, 15;
    ExperimentalConstrainedSitofp = "llvm.experimental.constrained.sitofp", "F:I md md", Hidden, 15;
    ExperimentalConstrainedUitofp = "llvm.experimental.constrained.uitofp", "F:I md md", Hidden, 15;
    ExperimentalConstrainedFptrunc = "llvm.experimental.constrained.fptrunc",
        "F:F md md", Hidden, 15;
    ExperimentalConstrainedFpext = "llvm.experimental.constrained.fpext", "F:F md", Hidden, 15;
    ExperimentalConstrainedFcmp = "llvm.experimental.constrained.fcmp", "b0:F 0 md md", Hidden, 15;
    ExperimentalConstrainedFcmps = "llvm.experimental.constrained.fcmps",
        "b0:F 0 md md", Hidden, 15;
    // Vectors and matrices.
    VectorReduceAdd = "llvm.vector.reduce.add", "e0:U", Pure, 15;
    VectorReduceMul = "llvm.vector.reduce.mul", "e0:U", Pure, 15;
    VectorReduceAnd = "llvm.vector.reduce.and", "e0:U", Pure, 15;
    VectorReduceOr = "llvm.vector.reduce.or", "e0:U", Pure, 15;
    VectorReduceXor = "llvm.vector.reduce.xor", "e0:U", Pure, 15;
    VectorReduceSmax = "llvm.vector.reduce.smax", "e0:U", Pure, 15;
    VectorReduceSmin = "llvm.vector.reduce.smin", "e0:U", Pure, 15;
    VectorReduceUmax = "llvm.vector.reduce.umax", "e0:U", Pure, 15;
    VectorReduceUmin = "llvm.vector.reduce.umin", "e0:U", Pure, 15;
    VectorReduceFmax = "llvm.vector.reduce.fmax", "e0:W", Pure, 15;
    VectorReduceFmin = "llvm.vector.reduce.fmin", "e0:W", Pure, 15;
    VectorReduceFmaximum = "llvm.vector.reduce.fmaximum", "e0:W", Pure, 17;
    VectorReduceFminimum = "llvm.vector.reduce.fminimum", "e0:W", Pure, 17;
    VectorReduceFadd = "llvm.vector.reduce.fadd", "e0:e0 W", Pure, 15;
    VectorReduceFmul = "llvm.vector.reduce.fmul", "e0:e0 W", Pure, 15;
    VectorInsert = "llvm.vector.insert", "V:0 V i64+i", Pure, 15;
    VectorExtract = "llvm.vector.extract", "V:V i64+i", Pure, 15;
    VectorReverse = "llvm.vector.reverse", "V:0", Pure, 19;
    VectorInterleave2 = "llvm.vector.interleave2", "V:h0 h0", Pure, 19;
    VectorDeinterleave2 = "llvm.vector.deinterleave2", "h0 h0:V", Pure, 19;
    VectorSpliceLeft = "llvm.vector.splice.left", "V:0 0 i32", Pure, 22;
    VectorSpliceRight = "llvm.vector.splice.right", "V:0 0 i32", Pure, 22;
    Stepvector = "llvm.stepvector", "V:", Pure, 20;
    Vscale = "llvm.vscale", "I:", Pure, 15;
    GetActiveLaneMask = "llvm.get.active.lane.mask", "V:I 1", Pinned, 15;
    ExperimentalVectorCompress = "llvm.experimental.vector.compress", "V:0 b0 0", Pinned, 19;
    ExperimentalCttzElts = "llvm.experimental.cttz.elts", "I:V i1+i", Pinned, 18;
    MatrixTranspose = "llvm.matrix.transpose", "V:0 i32+i i32+i", Pure, 15;
    MatrixMultiply = "llvm.matrix.multiply", "V:V V i32+i i32+i i32+i", Pure, 15;
    // Memory.
    Memcpy = "llvm.memcpy", ":P+acw P+acr I i1+i", UsesArguments, 15;
    MemcpyInline = "llvm.memcpy.inline", ":P+acw P+acr I i1+i", UsesArguments, 15;
    Memmove = "llvm.memmove", ":P+cw P+cr I i1+i", UsesArguments, 15;
    Memset = "llvm.memset", ":P+cw i8 I i1+i", WritesArguments, 15;
    MemsetInline = "llvm.memset.inline", ":P+cw i8 I i1+i", WritesArguments, 15;
    ExperimentalMemsetPattern = "llvm.experimental.memset.pattern",
        ":P+cw A I i1+i", WritesArguments, 20;
    MemcpyElementUnorderedAtomic = "llvm.memcpy.element.unordered.atomic",
        ":P+cw P+cr I i32+i", UsesArguments, 15;
    MemmoveElementUnorderedAtomic = "llvm.memmove.element.unordered.atomic",
        ":P+cw P+cr I i32+i", UsesArguments, 15;
    MemsetElementUnorderedAtomic = "llvm.memset.element.unordered.atomic",
        ":P+cw i8 I i32+i", WritesArguments, 15;
    MaskedLoad = "llvm.masked.load", "V:P+c b0 0", ReadsArguments, 15;
    MaskedStore = "llvm.masked.store", ":V P+c b0", WritesArguments, 15;
    MaskedGather = "llvm.masked.gather", "V:Q0 b0 0", Anything, 15;
    MaskedScatter = "llvm.masked.scatter", ":V Q0 b0", Anything, 15;
    MaskedExpandload = "llvm.masked.expandload", "V:ptr+c b0 0", Anything, 15;
    MaskedCompressstore = "llvm.masked.compressstore", ":V ptr+c b0", WritesArguments, 15;
    LifetimeStart = "llvm.lifetime.start", ":P+c", UsesArguments, 15;
    LifetimeEnd = "llvm.lifetime.end", ":P+c", UsesArguments, 15;
    InvariantStart = "llvm.invariant.start", "ptr:i64+i P+c", UsesArguments, 15;
    InvariantEnd = "llvm.invariant.end", ":ptr i64+i P+c", UsesArguments, 15;
    LaunderInvariantGroup = "llvm.launder.invariant.group", "P:0", Hidden, 15;
    StripInvariantGroup = "llvm.strip.invariant.group", "P:0", Pure, 15;
    Ptrmask = "llvm.ptrmask", "A:0 I", Pure, 15;
    Objectsize = "llvm.objectsize", "I:P i1+i i1+i i1+i", Pure, 15;
    Prefetch = "llvm.prefetch", ":P+cr i32+i i32+i i32+i", Anything, 15;
    Stacksave = "llvm.stacksave", "P:", Anything, 15;
    Stackrestore = "llvm.stackrestore", ":P", Anything, 15;
    ThreadlocalAddress = "llvm.threadlocal.address", "P:0", Pure, 16;
    LoadRelative = "llvm.load.relative", "ptr:ptr I", ReadsArguments, 15;
    VaStart = "llvm.va_start", ":P", Anything, 15;
    VaEnd = "llvm.va_end", ":P", Anything, 15;
    VaCopy = "llvm.va_copy", ":P 0", Anything, 15;
    // Hints and annotations.
    Assume = "llvm.assume", ":i1+u", Hidden, 15;
    Expect = "llvm.expect", "I:0 0", Pinned, 15;
    ExpectWithProbability = "llvm.expect.with.probability", "I:0 0 f64+i", Pinned, 15;
    IsConstant = "llvm.is.constant", "i1:A", Convergent, 15;
    SsaCopy = "llvm.ssa.copy", "A:0", Pinned, 15;
    Donothing = "llvm.donothing", ":", Pinned, 15;
    Sideeffect = "llvm.sideeffect", ":", Hidden, 15;
    FakeUse = "llvm.fake.use", ":...", Hidden, 20;
    Pseudoprobe = "llvm.pseudoprobe", ":i64 i64 i32 i64", Hidden, 15;
    ExperimentalNoaliasScopeDecl = "llvm.experimental.noalias.scope.decl", ":md", Hidden, 15;
    AllowRuntimeCheck = "llvm.allow.runtime.check", "i1:md", Hidden, 19;
    AllowUbsanCheck = "llvm.allow.ubsan.check", "i1:i8+i", Hidden, 19;
    ExperimentalWidenableCondition = "llvm.experimental.widenable.condition", "i1:", Hidden, 15;
    Annotation = "llvm.annotation", "I:0 P 1 i32", Hidden, 15;
    PtrAnnotation = "llvm.ptr.annotation", "P:0 P 1 i32 1", Hidden, 15;
    VarAnnotation = "llvm.var.annotation", ":P P 1 i32 1", Hidden, 15;
    CodeviewAnnotation = "llvm.codeview.annotation", ":md", Hidden, 15;
    // Control.
    Trap = "llvm.trap", ":", Traps, 15;
    Ubsantrap = "llvm.ubsantrap", ":i8+i", Traps, 15;
    Debugtrap = "llvm.debugtrap", ":", Unknown, 15;
    ExperimentalConvergenceEntry = "llvm.experimental.convergence.entry", "token:", Convergent, 17;
    ExperimentalConvergenceAnchor = "llvm.experimental.convergence.anchor",
        "token:", Convergent, 17;
    ExperimentalConvergenceLoop = "llvm.experimental.convergence.loop", "token:", Convergent, 17;
    Readcyclecounter = "llvm.readcyclecounter", "i64:", Unknown, 15;
    Readsteadycounter = "llvm.readsteadycounter", "i64:", Unknown, 19;
    Frameaddress = "llvm.frameaddress", "P:i32+i", Pinned, 15;
    EhTypeidFor = "llvm.eh.typeid.for", "i32:P", Pinned, 15;
}
