//! The rows of atomics, barriers and fences, and the numbers that those take.

use super::Arg::{self, *};
use super::{Choice, DEVICE, Order, Rows, SUB_GROUP, WORK_GROUP};
use crate::spirv::spec::{Op, Scope};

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

    pub(super) fn old_synchronisation(&mut self) {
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

    pub(super) fn synchronisation(&mut self) {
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
}
