//! OpenCL C's builtins, and the instructions that they stand for.
//!
//! A row gives a builtin's name, its instruction, and where each of the instruction's operands
//! comes from. Read backwards, the first row that fits a call gives the builtin and its arguments.
//! Most of `OpenCL.std` needs no rows, as its names are nearly those of OpenCL C.

use smallvec::SmallVec;

use super::friendly::{Operation, ROUNDING_MODES, Set};
use super::mangling::Scalar;
use crate::spirv::spec::{BuiltIn, GroupOperation, Op, OpenclStd100Op as Cl, Scope, StorageClass};

/// Where an operand comes from. The numbers count the builtin's parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arg {
    /// The parameter as it is. It is unsigned if the instruction is.
    P(u8),
    Signed(u8),
    Unsigned(u8),
    /// A pointer to `const`.
    Input(u8),
    Volatile(u8),
    /// A generic pointer to a `volatile` atomic type.
    Atomic(u8),
    /// An `int` that is a condition.
    Condition(u8),
    Negated(u8),
    /// A `memory_scope`.
    ScopeOf(u8),
    /// A `memory_order`.
    OrderOf(u8),
    /// A `cl_mem_fence_flags`, and the order that goes with it.
    Fence(u8, Order),
    /// The words that a block literal starts with: its size, and then its alignment.
    BlockWord(u8, u32),
    /// A number that tells this row from others of its instruction.
    Is(u32),
    /// A number to write, though any may be read.
    Usually(u32),
    /// The result's count of lanes.
    Lanes,
    /// The `size_t` 1.
    One,
    /// A generic null pointer.
    Null,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Memory semantics, which apply if the flags name any memory.
    Fixed(u32),
    Parameter(u8),
}

/// How the builtin's result comes from the instruction's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Same,
    /// A boolean as 1, or in a vector as -1.
    Truth,
    /// An enumerant, which OpenCL C counts from this number.
    From(u32),
    /// Memory semantics as fence flags.
    FenceFlags,
}

/// The instruction for a first parameter that is signed, unsigned, or a float.
#[derive(Clone, Copy, Debug)]
pub struct Choice(pub [Option<Operation>; 3]);

impl<T: Into<Operation>> From<T> for Choice {
    fn from(operation: T) -> Self {
        Self([Some(operation.into()); 3])
    }
}

impl Choice {
    fn of(signed: Op, unsigned: Op, float: impl Into<Option<Op>>) -> Self {
        Self([Some(signed), Some(unsigned), float.into()].map(|op| op.map(Operation::Core)))
    }

    fn ints(op: Op) -> Self {
        Self::of(op, op, None)
    }

    pub fn for_scalar(self, scalar: Option<Scalar>) -> Option<Operation> {
        self.0[scalar.map_or(0, |scalar| {
            if scalar >= Scalar::Half { 2 } else { scalar.is_unsigned().into() }
        })]
    }

    /// Whether the instruction is the one for unsigned numbers; `None` if it is none of these.
    pub fn is_unsigned(self, operation: Operation) -> Option<bool> {
        self.0.iter().position(|&each| each == Some(operation)).map(|place| place == 1)
    }
}

/// In a name, the count of lanes of the data, or nothing for a scalar.
pub const LANES: &str = "#";
/// In a name, Intel's suffix for the data's element: `_uc`, `_us`, `_ui` or `_ul`.
pub const ELEMENT: &str = "$";
/// As [`ELEMENT`], but nothing in place of `_ui`.
pub const SHORT_ELEMENT: &str = "%";
/// In a name, `_ro` or `_wo` as the pipe has it.
pub const ACCESS: &str = "@";

#[derive(Clone, Debug)]
pub struct Row {
    /// In parts. A name that starts with `__` is not mangled.
    pub name: SmallVec<[&'static str; 4]>,
    pub choice: Choice,
    pub operands: SmallVec<[Arg; 8]>,
    pub outcome: Outcome,
}

impl Arg {
    pub fn parameter(self) -> Option<usize> {
        use Arg::*;
        match self {
            P(at)
            | Signed(at)
            | Unsigned(at)
            | Input(at)
            | Volatile(at)
            | Atomic(at)
            | Condition(at)
            | Negated(at)
            | ScopeOf(at)
            | OrderOf(at)
            | Fence(at, _) => Some(at.into()),
            _ => None,
        }
    }
}

impl Row {
    /// How many parameters the builtin has.
    pub fn arity(&self) -> usize {
        let last = |arg: &Arg| match *arg {
            Arg::Fence(_, Order::Parameter(at)) => Some(at.into()),
            _ => arg.parameter(),
        };
        self.operands.iter().filter_map(last).max().map_or(0, |last| last + 1)
    }
}

/// Whether some types would give a row this name.
pub fn may_spell(parts: &[&str], name: &str) -> bool {
    let rest = parts.iter().try_fold(name, |rest, &part| {
        let after_any =
            |choices: &[&str]| choices.iter().find_map(|choice| rest.strip_prefix(choice));
        match part {
            LANES => after_any(&["2", "3", "4", "8", "16", ""]),
            ELEMENT | SHORT_ELEMENT => after_any(&["_uc", "_us", "_ui", "_ul", ""]),
            ACCESS => after_any(&["_ro", "_wo"]),
            _ => rest.strip_prefix(part),
        }
    });
    rest == Some("")
}

/// Gathers the rows that `wants` accepts, given a name's parts and a choice of instructions.
struct Rows<F> {
    wants: F,
    found: Vec<Row>,
}

impl<F: Fn(&[&'static str], Choice) -> bool> Rows<F> {
    fn giving(
        &mut self,
        name: &[&'static str],
        choice: impl Into<Choice>,
        operands: &[Arg],
        outcome: Outcome,
    ) {
        let choice = choice.into();
        if (self.wants)(name, choice) {
            self.found.push(Row { name: name.into(), choice, operands: operands.into(), outcome });
        }
    }

    fn add(&mut self, name: &[&'static str], choice: impl Into<Choice>, operands: &[Arg]) {
        self.giving(name, choice, operands, Outcome::Same);
    }
}

/// With `prefer_old`, the builtins of OpenCL 1.2 come before those that replace them.
pub fn rows(prefer_old: bool, wants: impl Fn(&[&'static str], Choice) -> bool) -> Vec<Row> {
    let mut rows = Rows { wants, found: Vec::new() };
    if prefer_old {
        rows.old_synchronisation();
    }
    rows.synchronisation();
    if !prefer_old {
        rows.old_synchronisation();
    }
    rows.data();
    rows.groups();
    rows.handles();
    rows.intel();
    rows.found
}

use Arg::*;

const DEVICE: u32 = Scope::Device as u32;
const WORK_GROUP: u32 = Scope::Workgroup as u32;
const SUB_GROUP: u32 = Scope::Subgroup as u32;
const RELAXED: u32 = 0;
const ACQUIRE: u32 = 0x2;
const RELEASE: u32 = 0x4;
const ACQUIRE_RELEASE: u32 = 0x8;
const SEQUENTIAL: u32 = 0x10;
/// Local and global memory, which an atomic operation that is not relaxed orders.
const SHARED_MEMORY: u32 = 0x300;

/// `memory_scope` and SPIR-V's scopes. The last row is the widest.
pub const SCOPES: [(u32, u32); 5] = [
    (0, Scope::Invocation as u32),
    (4, SUB_GROUP),
    (1, WORK_GROUP),
    (2, DEVICE),
    (3, Scope::CrossDevice as u32),
];
/// `memory_order` and the ordering bits of memory semantics. The last row is the strongest.
pub const ORDERS: [(u32, u32); 5] =
    [(0, RELAXED), (2, ACQUIRE), (3, RELEASE), (4, ACQUIRE_RELEASE), (5, SEQUENTIAL)];
pub const STRONGEST_ORDER: u32 = ORDERS[ORDERS.len() - 1].0;
/// `cl_mem_fence_flags` and the bits of memory semantics: local, global and image memory.
pub const FENCE_FLAGS: [(u32, u32); 3] = [(1, 0x100), (2, 0x200), (4, 0x800)];

/// The semantics of an atomic operation with these ordering bits.
pub const fn atomic_semantics(order: u32) -> u32 {
    if order == RELAXED { RELAXED } else { order | SHARED_MEMORY }
}

impl<F: Fn(&[&'static str], Choice) -> bool> Rows<F> {
    fn read_modify_writes() -> [(&'static str, Choice); 7] {
        [
            ("add", Choice::of(Op::AtomicIAdd, Op::AtomicIAdd, Op::AtomicFAddEXT)),
            ("sub", Choice::ints(Op::AtomicISub)),
            ("min", Choice::of(Op::AtomicSMin, Op::AtomicUMin, Op::AtomicFMinEXT)),
            ("max", Choice::of(Op::AtomicSMax, Op::AtomicUMax, Op::AtomicFMaxEXT)),
            ("and", Choice::ints(Op::AtomicAnd)),
            ("or", Choice::ints(Op::AtomicOr)),
            ("xor", Choice::ints(Op::AtomicXor)),
        ]
    }

    fn old_synchronisation(&mut self) {
        let (pointer, scope, order) = (Volatile(0), Usually(DEVICE), Usually(RELAXED));
        for prefix in ["atomic_", "atom_"] {
            for (name, Choice([signed, unsigned, _])) in Self::read_modify_writes() {
                self.add(
                    &[prefix, name],
                    Choice([signed, unsigned, None]),
                    &[pointer, scope, order, P(1)],
                );
            }
            self.add(&[prefix, "xchg"], Op::AtomicExchange, &[pointer, scope, order, P(1)]);
            self.add(
                &[prefix, "inc"],
                Choice::ints(Op::AtomicIIncrement),
                &[pointer, scope, order],
            );
            self.add(
                &[prefix, "dec"],
                Choice::ints(Op::AtomicIDecrement),
                &[pointer, scope, order],
            );
            self.add(
                &[prefix, "cmpxchg"],
                Choice::ints(Op::AtomicCompareExchange),
                &[pointer, scope, order, order, P(2), P(1)],
            );
        }
        self.add(
            &["barrier"],
            Op::ControlBarrier,
            &[Is(WORK_GROUP), Usually(WORK_GROUP), Fence(0, Order::Fixed(SEQUENTIAL))],
        );
        for (name, order) in [
            ("mem_fence", ACQUIRE_RELEASE),
            ("read_mem_fence", ACQUIRE),
            ("write_mem_fence", RELEASE),
        ] {
            self.add(
                &[name],
                Op::MemoryBarrier,
                &[Usually(WORK_GROUP), Fence(0, Order::Fixed(order))],
            );
        }
    }

    fn synchronisation(&mut self) {
        let mut atomic = |prefix, name, choice: Choice, value: &[Arg]| {
            let order = 1 + value.len() as u8;
            let forms = [
                ("_explicit", ScopeOf(order + 1), OrderOf(order)),
                ("_explicit", Is(DEVICE), OrderOf(order)),
                ("", Is(DEVICE), Is(atomic_semantics(SEQUENTIAL))),
            ];
            for (suffix, scope, order) in forms {
                let operands = [Atomic(0), scope, order, value.first().copied().unwrap_or(Null)];
                self.add(&[prefix, name, suffix], choice, &operands[..3 + value.len()]);
            }
        };
        for (name, choice) in Self::read_modify_writes() {
            atomic("atomic_fetch_", name, choice, &[P(1)]);
        }
        atomic(
            "atomic_fetch_",
            "sub",
            Choice([None, None, Some(Op::AtomicFAddEXT.into())]),
            &[Negated(1)],
        );
        atomic("atomic_", "load", Op::AtomicLoad.into(), &[]);
        atomic("atomic_", "store", Op::AtomicStore.into(), &[P(1)]);
        atomic("atomic_", "exchange", Op::AtomicExchange.into(), &[P(1)]);
        atomic("atomic_", "flag_test_and_set", Op::AtomicFlagTestAndSet.into(), &[]);
        atomic("atomic_", "flag_clear", Op::AtomicFlagClear.into(), &[]);

        self.add(
            &["atomic_work_item_fence"],
            Op::MemoryBarrier,
            &[ScopeOf(2), Fence(0, Order::Parameter(1))],
        );
        let barriers = [
            ("work_group_barrier", Op::ControlBarrier, WORK_GROUP, SEQUENTIAL),
            ("sub_group_barrier", Op::ControlBarrier, SUB_GROUP, SEQUENTIAL),
            ("intel_work_group_barrier_arrive", Op::ControlBarrierArriveINTEL, WORK_GROUP, RELEASE),
            ("intel_work_group_barrier_wait", Op::ControlBarrierWaitINTEL, WORK_GROUP, ACQUIRE),
        ];
        for (name, op, group, order) in barriers {
            self.add(&[name], op, &[Is(group), ScopeOf(1), Fence(0, Order::Fixed(order))]);
            self.add(&[name], op, &[Is(group), Is(group), Fence(0, Order::Fixed(order))]);
        }
    }

    fn data(&mut self) {
        let tests = [
            ("isnan", Op::IsNan),
            ("isinf", Op::IsInf),
            ("isfinite", Op::IsFinite),
            ("isnormal", Op::IsNormal),
            ("signbit", Op::SignBitSet),
        ];
        for (name, op) in tests {
            self.giving(&[name], op, &[P(0)], Outcome::Truth);
        }
        let comparisons = [
            ("isequal", Op::FOrdEqual),
            ("isnotequal", Op::FUnordNotEqual),
            ("isgreater", Op::FOrdGreaterThan),
            ("isgreaterequal", Op::FOrdGreaterThanEqual),
            ("isless", Op::FOrdLessThan),
            ("islessequal", Op::FOrdLessThanEqual),
            ("islessgreater", Op::FOrdNotEqual),
            ("isordered", Op::Ordered),
            ("isunordered", Op::Unordered),
        ];
        for (name, op) in comparisons {
            self.giving(&[name], op, &[P(0), P(1)], Outcome::Truth);
        }

        self.add(&["vload", LANES], Cl::vloadn, &[Unsigned(0), Input(1), Lanes]);
        self.add(&["vstore", LANES], Cl::vstoren, &[P(0), Unsigned(1), P(2)]);
        for (load, op) in [("vload_half", Cl::vload_halfn), ("vloada_half", Cl::vloada_halfn)] {
            self.add(&[load], Cl::vload_half, &[Unsigned(0), Input(1)]);
            self.add(&[load, LANES], op, &[Unsigned(0), Input(1), Lanes]);
        }
        let stores = [
            ("vstore_half", "", Cl::vstore_half, Cl::vstore_half_r),
            ("vstorea_half", "", Cl::vstore_half, Cl::vstore_half_r),
            ("vstore_half", LANES, Cl::vstore_halfn, Cl::vstore_halfn_r),
            ("vstorea_half", LANES, Cl::vstorea_halfn, Cl::vstorea_halfn_r),
        ];
        for (store, lanes, plain, rounded) in stores {
            self.add(&[store, lanes], plain, &[P(0), Unsigned(1), P(2)]);
            for (suffix, mode) in ROUNDING_MODES {
                self.add(
                    &[store, lanes, "_", suffix],
                    rounded,
                    &[P(0), Unsigned(1), P(2), Is(mode as u32)],
                );
            }
        }
        self.add(&["prefetch"], Cl::prefetch, &[Input(0), Unsigned(1)]);
        self.add(&["prefetch"], Op::UntypedPrefetchKHR, &[Input(0), Unsigned(1)]);

        self.add(&["bitfield_insert"], Op::BitFieldInsert, &[P(0), P(1), Unsigned(2), Unsigned(3)]);
        self.add(
            &["bitfield_extract_signed"],
            Op::BitFieldSExtract,
            &[P(0), Unsigned(1), Unsigned(2)],
        );
        self.add(
            &["bitfield_extract_unsigned"],
            Op::BitFieldUExtract,
            &[P(0), Unsigned(1), Unsigned(2)],
        );
        self.add(&["bit_reverse"], Op::BitReverse, &[P(0)]);
        let packed = [
            ("ss_int", Op::SDot, Op::SDotAccSat),
            ("uu_uint", Op::UDot, Op::UDotAccSat),
            ("su_int", Op::SUDot, Op::SUDotAccSat),
            ("us_int", Op::SUDot, Op::SUDotAccSat),
        ];
        for (signs, plain, saturating) in packed {
            let [first, second] = if signs == "us_int" {
                [Unsigned(1), Unsigned(0)]
            } else {
                [Unsigned(0), Unsigned(1)]
            };
            self.add(&["dot_4x8packed_", signs], plain, &[first, second, Is(0)]);
            self.add(
                &["dot_acc_sat_4x8packed_", signs],
                saturating,
                &[first, second, if signs == "uu_uint" { Unsigned(2) } else { Signed(2) }, Is(0)],
            );
        }
        for (scope, number) in
            [("device", DEVICE), ("work_group", WORK_GROUP), ("sub_group", SUB_GROUP)]
        {
            self.add(&["clock_read_", scope], Op::ReadClockKHR, &[Is(number)]);
            self.add(&["clock_read_hilo_", scope], Op::ReadClockKHR, &[Is(number)]);
        }
        let spaces = [
            ("__to_global", StorageClass::CrossWorkgroup),
            ("__to_local", StorageClass::Workgroup),
            ("__to_private", StorageClass::Function),
        ];
        for (name, class) in spaces {
            self.add(&[name], Op::GenericCastToPtrExplicit, &[P(0), Is(class as u32)]);
        }
        self.giving(&["get_fence"], Op::GenericPtrMemSemantics, &[P(0)], Outcome::FenceFlags);
    }

    fn groups(&mut self) {
        use Op::*;
        let scans = [
            ("reduce_", GroupOperation::Reduce),
            ("scan_inclusive_", GroupOperation::InclusiveScan),
            ("scan_exclusive_", GroupOperation::ExclusiveScan),
        ];
        let uniform = [
            ("add", Choice::of(GroupIAdd, GroupIAdd, GroupFAdd)),
            ("min", Choice::of(GroupSMin, GroupUMin, GroupFMin)),
            ("max", Choice::of(GroupSMax, GroupUMax, GroupFMax)),
            ("mul", Choice::of(GroupIMulKHR, GroupIMulKHR, GroupFMulKHR)),
            ("and", Choice::ints(GroupBitwiseAndKHR)),
            ("or", Choice::ints(GroupBitwiseOrKHR)),
            ("xor", Choice::ints(GroupBitwiseXorKHR)),
            ("logical_and", Choice::ints(GroupLogicalAndKHR)),
            ("logical_or", Choice::ints(GroupLogicalOrKHR)),
            ("logical_xor", Choice::ints(GroupLogicalXorKHR)),
        ];
        let non_uniform = [
            ("add", Choice::of(GroupNonUniformIAdd, GroupNonUniformIAdd, GroupNonUniformFAdd)),
            ("min", Choice::of(GroupNonUniformSMin, GroupNonUniformUMin, GroupNonUniformFMin)),
            ("max", Choice::of(GroupNonUniformSMax, GroupNonUniformUMax, GroupNonUniformFMax)),
            ("mul", Choice::of(GroupNonUniformIMul, GroupNonUniformIMul, GroupNonUniformFMul)),
            ("and", Choice::ints(GroupNonUniformBitwiseAnd)),
            ("or", Choice::ints(GroupNonUniformBitwiseOr)),
            ("xor", Choice::ints(GroupNonUniformBitwiseXor)),
            ("logical_and", Choice::ints(GroupNonUniformLogicalAnd)),
            ("logical_or", Choice::ints(GroupNonUniformLogicalOr)),
            ("logical_xor", Choice::ints(GroupNonUniformLogicalXor)),
        ];
        let value_of = |name: &str| {
            if name.starts_with("logical") {
                (Condition(0), Outcome::Truth)
            } else {
                (P(0), Outcome::Same)
            }
        };
        let families = [
            ("work_group_", WORK_GROUP, uniform),
            ("sub_group_", SUB_GROUP, uniform),
            ("sub_group_non_uniform_", SUB_GROUP, non_uniform),
        ];
        for (prefix, scope, operations) in families {
            for ((scan, kind), (name, choice)) in
                scans.into_iter().flat_map(|scan| operations.map(|operation| (scan, operation)))
            {
                let (value, outcome) = value_of(name);
                self.giving(
                    &[prefix, scan, name],
                    choice,
                    &[Is(scope), Is(kind as u32), value],
                    outcome,
                );
            }
        }
        let sub = Is(SUB_GROUP);
        for (name, choice) in non_uniform {
            let (value, outcome) = value_of(name);
            self.giving(
                &["sub_group_clustered_reduce_", name],
                choice,
                &[sub, Is(GroupOperation::ClusteredReduce as u32), value, Unsigned(1)],
                outcome,
            );
        }
        for (prefix, scope) in [("work_group_", WORK_GROUP), ("sub_group_", SUB_GROUP)] {
            self.giving(&[prefix, "all"], GroupAll, &[Is(scope), Condition(0)], Outcome::Truth);
            self.giving(&[prefix, "any"], GroupAny, &[Is(scope), Condition(0)], Outcome::Truth);
            self.add(&[prefix, "broadcast"], GroupBroadcast, &[Is(scope), P(0), Unsigned(1)]);
        }
        let ballot = Unsigned(0);
        let sub_group: [(&str, Op, &[Arg], Outcome); 20] = [
            ("elect", GroupNonUniformElect, &[sub], Outcome::Truth),
            ("non_uniform_all", GroupNonUniformAll, &[sub, Condition(0)], Outcome::Truth),
            ("non_uniform_any", GroupNonUniformAny, &[sub, Condition(0)], Outcome::Truth),
            ("non_uniform_all_equal", GroupNonUniformAllEqual, &[sub, P(0)], Outcome::Truth),
            (
                "non_uniform_broadcast",
                GroupNonUniformBroadcast,
                &[sub, P(0), Unsigned(1)],
                Outcome::Same,
            ),
            ("broadcast_first", GroupNonUniformBroadcastFirst, &[sub, P(0)], Outcome::Same),
            ("ballot", GroupNonUniformBallot, &[sub, Condition(0)], Outcome::Same),
            ("inverse_ballot", GroupNonUniformInverseBallot, &[sub, ballot], Outcome::Truth),
            (
                "ballot_bit_extract",
                GroupNonUniformBallotBitExtract,
                &[sub, ballot, Unsigned(1)],
                Outcome::Truth,
            ),
            (
                "ballot_bit_count",
                GroupNonUniformBallotBitCount,
                &[sub, Is(0), ballot],
                Outcome::Same,
            ),
            (
                "ballot_inclusive_scan",
                GroupNonUniformBallotBitCount,
                &[sub, Is(1), ballot],
                Outcome::Same,
            ),
            (
                "ballot_exclusive_scan",
                GroupNonUniformBallotBitCount,
                &[sub, Is(2), ballot],
                Outcome::Same,
            ),
            ("ballot_find_lsb", GroupNonUniformBallotFindLSB, &[sub, ballot], Outcome::Same),
            ("ballot_find_msb", GroupNonUniformBallotFindMSB, &[sub, ballot], Outcome::Same),
            ("shuffle", GroupNonUniformShuffle, &[sub, P(0), Unsigned(1)], Outcome::Same),
            ("shuffle_xor", GroupNonUniformShuffleXor, &[sub, P(0), Unsigned(1)], Outcome::Same),
            ("shuffle_up", GroupNonUniformShuffleUp, &[sub, P(0), Unsigned(1)], Outcome::Same),
            ("shuffle_down", GroupNonUniformShuffleDown, &[sub, P(0), Unsigned(1)], Outcome::Same),
            ("rotate", GroupNonUniformRotateKHR, &[sub, P(0), Signed(1)], Outcome::Same),
            (
                "clustered_rotate",
                GroupNonUniformRotateKHR,
                &[sub, P(0), Signed(1), Unsigned(2)],
                Outcome::Same,
            ),
        ];
        for (name, op, operands, outcome) in sub_group {
            self.giving(&["sub_group_", name], op, operands, outcome);
        }
        let work = Is(WORK_GROUP);
        self.add(
            &["async_work_group_strided_copy"],
            GroupAsyncCopy,
            &[work, P(0), Input(1), Unsigned(2), Unsigned(3), P(4)],
        );
        self.add(
            &["async_work_group_copy"],
            GroupAsyncCopy,
            &[work, P(0), Input(1), Unsigned(2), One, P(3)],
        );
        self.add(&["wait_group_events"], GroupWaitEvents, &[work, Signed(0), P(1)]);
    }

    /// Images, pipes, events and queues.
    fn handles(&mut self) {
        use Op::*;
        const ALL: [Arg; 6] = [P(0), P(1), P(2), P(3), P(4), P(5)];
        self.giving(
            &["get_image_channel_data_type"],
            ImageQueryFormat,
            &[P(0)],
            Outcome::From(0x10d0),
        );
        self.giving(&["get_image_channel_order"], ImageQueryOrder, &[P(0)], Outcome::From(0x10b0));
        let plain = [
            ("get_image_num_mip_levels", ImageQueryLevels, 1),
            ("get_image_num_samples", ImageQuerySamples, 1),
            ("__read_pipe_2", ReadPipe, 4),
            ("__write_pipe_2", WritePipe, 4),
            ("__read_pipe_2_bl", ReadPipeBlockingALTERA, 4),
            ("__write_pipe_2_bl", WritePipeBlockingALTERA, 4),
            ("__read_pipe_4", ReservedReadPipe, 6),
            ("__write_pipe_4", ReservedWritePipe, 6),
            ("is_valid_reserve_id", IsValidReserveId, 1),
            ("get_default_queue", GetDefaultQueue, 0),
            ("create_user_event", CreateUserEvent, 0),
            ("retain_event", RetainEvent, 1),
            ("release_event", ReleaseEvent, 1),
            ("is_valid_event", IsValidEvent, 1),
            ("set_user_event_status", SetUserEventStatus, 2),
            ("capture_event_profiling_info", CaptureEventProfilingInfo, 3),
        ];
        for (name, op, arity) in plain {
            self.add(&[name], op, &ALL[..arity]);
        }
        let reservations = [
            ("reserve_read_pipe", ReserveReadPipePackets, GroupReserveReadPipePackets),
            ("reserve_write_pipe", ReserveWritePipePackets, GroupReserveWritePipePackets),
            ("commit_read_pipe", CommitReadPipe, GroupCommitReadPipe),
            ("commit_write_pipe", CommitWritePipe, GroupCommitWritePipe),
        ];
        for (name, alone, together) in reservations {
            self.add(&["__", name], alone, &ALL[..4]);
            self.add(&["__work_group_", name], together, &[Is(WORK_GROUP), P(0), P(1), P(2), P(3)]);
            self.add(&["__sub_group_", name], together, &[Is(SUB_GROUP), P(0), P(1), P(2), P(3)]);
        }
        self.add(&["__get_pipe_num_packets", ACCESS], GetNumPipePackets, &ALL[..3]);
        self.add(&["__get_pipe_max_packets", ACCESS], GetMaxPipePackets, &ALL[..3]);
        self.add(&["enqueue_marker"], EnqueueMarker, &[P(0), Unsigned(1), Input(2), P(3)]);

        let block =
            |first: u8| [P(first), P(first + 1), BlockWord(first + 1, 0), BlockWord(first + 1, 1)];
        let [invoke, literal, size, align] = block(6);
        self.add(
            &["__enqueue_kernel_basic_events"],
            EnqueueKernel,
            &[P(0), P(1), P(2), P(3), P(4), P(5), invoke, literal, size, align],
        );
        let [invoke, literal, size, align] = block(3);
        self.add(
            &["__enqueue_kernel_basic"],
            EnqueueKernel,
            &[P(0), P(1), P(2), Is(0), Null, Null, invoke, literal, size, align],
        );
        self.add(&["__get_kernel_work_group_size_impl"], GetKernelWorkGroupSize, &block(0));
        self.add(
            &["__get_kernel_preferred_work_group_size_multiple_impl"],
            GetKernelPreferredWorkGroupSizeMultiple,
            &block(0),
        );
        let [invoke, literal, size, align] = block(1);
        self.add(
            &["__get_kernel_max_sub_group_size_for_ndrange_impl"],
            GetKernelNDrangeMaxSubGroupSize,
            &[P(0), invoke, literal, size, align],
        );
        self.add(
            &["__get_kernel_sub_group_count_for_ndrange_impl"],
            GetKernelNDrangeSubGroupCount,
            &[P(0), invoke, literal, size, align],
        );
    }

    fn intel(&mut self) {
        use Op::*;
        self.add(&["intel_sub_group_shuffle"], SubgroupShuffleINTEL, &[P(0), Unsigned(1)]);
        self.add(&["intel_sub_group_shuffle_xor"], SubgroupShuffleXorINTEL, &[P(0), Unsigned(1)]);
        self.add(
            &["intel_sub_group_shuffle_down"],
            SubgroupShuffleDownINTEL,
            &[P(0), P(1), Unsigned(2)],
        );
        self.add(
            &["intel_sub_group_shuffle_up"],
            SubgroupShuffleUpINTEL,
            &[P(0), P(1), Unsigned(2)],
        );
        let unsigned = |op: Op| Choice([None, Some(op.into()), None]);
        for element in [SHORT_ELEMENT, ELEMENT] {
            let [read, write] = ["intel_sub_group_block_read", "intel_sub_group_block_write"]
                .map(|name| [name, element, LANES]);
            self.add(&read, unsigned(SubgroupBlockReadINTEL), &[Input(0)]);
            self.add(&write, unsigned(SubgroupBlockWriteINTEL), &[P(0), P(1)]);
            self.add(&read, SubgroupImageBlockReadINTEL, &[P(0), Signed(1)]);
            self.add(&write, SubgroupImageBlockWriteINTEL, &[P(0), Signed(1), Unsigned(2)]);
        }
        let place = [Signed(0), Signed(1), Signed(2)];
        self.add(
            &["intel_sub_group_media_block_read", ELEMENT, LANES],
            SubgroupImageMediaBlockReadINTEL,
            &[P(3), place[0], place[1], place[2]],
        );
        self.add(
            &["intel_sub_group_media_block_write", ELEMENT, LANES],
            SubgroupImageMediaBlockWriteINTEL,
            &[P(4), place[0], place[1], place[2], Unsigned(3)],
        );
        self.add(
            &["intel_convert_bfloat16", LANES, "_as_ushort", LANES],
            ConvertFToBF16INTEL,
            &[P(0)],
        );
        self.add(
            &["intel_convert_as_bfloat16", LANES, "_float", LANES],
            ConvertBF16ToFINTEL,
            &[Unsigned(0)],
        );
    }
}

/// The work-item functions, each with its variable and its result for a dimension past the third.
pub const WORK_ITEM: [(&str, BuiltIn, u64); 22] = [
    ("get_global_id", BuiltIn::GlobalInvocationId, 0),
    ("get_local_id", BuiltIn::LocalInvocationId, 0),
    ("get_group_id", BuiltIn::WorkgroupId, 0),
    ("get_global_offset", BuiltIn::GlobalOffset, 0),
    ("get_global_size", BuiltIn::GlobalSize, 1),
    ("get_local_size", BuiltIn::WorkgroupSize, 1),
    ("get_enqueued_local_size", BuiltIn::EnqueuedWorkgroupSize, 1),
    ("get_num_groups", BuiltIn::NumWorkgroups, 1),
    ("get_work_dim", BuiltIn::WorkDim, 0),
    ("get_global_linear_id", BuiltIn::GlobalLinearId, 0),
    ("get_local_linear_id", BuiltIn::LocalInvocationIndex, 0),
    ("get_sub_group_size", BuiltIn::SubgroupSize, 0),
    ("get_max_sub_group_size", BuiltIn::SubgroupMaxSize, 0),
    ("get_num_sub_groups", BuiltIn::NumSubgroups, 0),
    ("get_enqueued_num_sub_groups", BuiltIn::NumEnqueuedSubgroups, 0),
    ("get_sub_group_id", BuiltIn::SubgroupId, 0),
    ("get_sub_group_local_id", BuiltIn::SubgroupLocalInvocationId, 0),
    ("get_sub_group_eq_mask", BuiltIn::SubgroupEqMask, 0),
    ("get_sub_group_ge_mask", BuiltIn::SubgroupGeMask, 0),
    ("get_sub_group_gt_mask", BuiltIn::SubgroupGtMask, 0),
    ("get_sub_group_le_mask", BuiltIn::SubgroupLeMask, 0),
    ("get_sub_group_lt_mask", BuiltIn::SubgroupLtMask, 0),
];

/// The float builtins whose instruction has another name.
const RENAMED: [(&str, &str); 3] =
    [("max", "fmax_common"), ("min", "fmin_common"), ("clamp", "fclamp")];

/// The instructions of `OpenCL.std` for a builtin that has no row.
pub fn standard_instructions(name: &str) -> Option<Choice> {
    let mut found = [None; 3];
    for instruction in Set::OpenCl.grammar()?.all() {
        let operation = Some(Operation::Extended(Set::OpenCl, instruction.opcode.into()));
        match instruction.opname.as_bytes() {
            _ if standard_name(instruction.opname) != name => {}
            [b's', b'_', ..] => found[0] = operation,
            [b'u', b'_', ..] => found[1] = operation,
            _ if instruction.opname == name => found = [operation; 3],
            _ => found[2] = operation,
        }
    }
    found.iter().any(Option::is_some).then_some(Choice(found))
}

/// The builtin for an instruction of `OpenCL.std` that has no row.
pub fn standard_name(instruction: &str) -> &str {
    match instruction.as_bytes() {
        [b's' | b'u', b'_', ..] => &instruction[2..],
        [b'f', ..] => RENAMED
            .iter()
            .find(|&&(_, each)| each == instruction)
            .map_or(instruction, |&(name, _)| name),
        _ => instruction,
    }
}

/// The instruction for what follows `intel_sub_group_avc_`, if it takes the builtin's arguments.
pub fn motion_instruction(name: &str) -> Option<Op> {
    let words = name.split('_').flat_map(|word| {
        word.chars().take(1).map(|first| first.to_ascii_uppercase()).chain(word.chars().skip(1))
    });
    let info =
        crate::spirv::grammar::op_named(&format!("SubgroupAvc{}INTEL", words.collect::<String>()))?;
    // These pair an image with a sampler first.
    (!name.contains("_evaluate_")).then_some(info.op)
}

pub const SAMPLER_INITIALIZER: &str = "__translate_sampler_initializer";

/// The builtins that take scalars beside vectors, where their instructions take only vectors.
pub fn widens_scalars(name: &str) -> bool {
    matches!(
        name,
        "fmax" | "fmin" | "max" | "min" | "clamp" | "mix" | "step" | "smoothstep" | "ldexp"
    )
}

/// The instruction of `convert_*`, by whether the source and the result are signed, unsigned or
/// floats. Lifting takes the first row of an instruction.
pub const CONVERSIONS: [(usize, usize, Op); 9] = [
    (0, 0, Op::SConvert),
    (1, 1, Op::UConvert),
    (2, 2, Op::FConvert),
    (0, 1, Op::SatConvertSToU),
    (1, 0, Op::SatConvertUToS),
    (0, 2, Op::ConvertSToF),
    (1, 2, Op::ConvertUToF),
    (2, 0, Op::ConvertFToS),
    (2, 1, Op::ConvertFToU),
];
