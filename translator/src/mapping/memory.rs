//! Address spaces, and the scopes, orderings and operations of atomics.

use spv_ir::{AtomicOrdering, RmwOp};

use super::two_way;
use crate::spirv::spec::{MemorySemantics, Op, Scope, StorageClass};

/// The address spaces of the SPIR and SPIR-V triples.
pub mod space {
    pub const FUNCTION: u32 = 0;
    pub const GLOBAL: u32 = 1;
    pub const CONSTANT: u32 = 2;
    pub const LOCAL: u32 = 3;
    pub const GENERIC: u32 = 4;
    pub const DEVICE_ONLY: u32 = 5;
    pub const HOST_ONLY: u32 = 6;
    pub const INPUT: u32 = 7;
    pub const OUTPUT: u32 = 8;
    pub const CODE: u32 = 9;
    pub const PRIVATE: u32 = 10;
    pub const STORAGE_BUFFER: u32 = 11;
    pub const UNIFORM: u32 = 12;
    pub const PUSH_CONSTANT: u32 = 13;
    pub const ATOMIC_COUNTER: u32 = 14;
    pub const IMAGE: u32 = 15;
    /// From here on, an address space has the number of its storage class.
    pub const NUMBERED: u32 = 1000;
    pub const PHYSICAL: u32 = super::StorageClass::PhysicalStorageBuffer as u32;
}

two_way! {
    lower_named_space, lift_named_space: u32, StorageClass {
        space::FUNCTION <=> StorageClass::Function,
        space::GLOBAL <=> StorageClass::CrossWorkgroup,
        space::CONSTANT <=> StorageClass::UniformConstant,
        space::LOCAL <=> StorageClass::Workgroup,
        space::GENERIC <=> StorageClass::Generic,
        space::DEVICE_ONLY <=> StorageClass::DeviceOnlyALTERA,
        space::HOST_ONLY <=> StorageClass::HostOnlyALTERA,
        space::INPUT <=> StorageClass::Input,
        space::OUTPUT <=> StorageClass::Output,
        space::CODE <=> StorageClass::CodeSectionINTEL,
        space::PRIVATE <=> StorageClass::Private,
        space::STORAGE_BUFFER <=> StorageClass::StorageBuffer,
        space::UNIFORM <=> StorageClass::Uniform,
        space::PUSH_CONSTANT <=> StorageClass::PushConstant,
        space::ATOMIC_COUNTER <=> StorageClass::AtomicCounter,
        space::IMAGE <=> StorageClass::Image,
    }
}

pub fn lower_space(space: u32) -> Option<StorageClass> {
    lower_named_space(space).or(StorageClass::from_u32(space).filter(|_| space >= space::NUMBERED))
}

pub fn lift_space(class: StorageClass) -> u32 {
    lift_named_space(class).unwrap_or(class as u32)
}

/// Lifting keeps these as calls, since their scopes and semantics need not be constants.
pub fn lower_rmw(rmw: RmwOp) -> Option<Op> {
    Some(match rmw {
        RmwOp::Xchg => Op::AtomicExchange,
        RmwOp::Add => Op::AtomicIAdd,
        RmwOp::Sub => Op::AtomicISub,
        RmwOp::And => Op::AtomicAnd,
        RmwOp::Or => Op::AtomicOr,
        RmwOp::Xor => Op::AtomicXor,
        RmwOp::Max => Op::AtomicSMax,
        RmwOp::Min => Op::AtomicSMin,
        RmwOp::UMax => Op::AtomicUMax,
        RmwOp::UMin => Op::AtomicUMin,
        RmwOp::FAdd => Op::AtomicFAddEXT,
        RmwOp::FMax => Op::AtomicFMaxEXT,
        RmwOp::FMin => Op::AtomicFMinEXT,
        _ => return None,
    })
}

/// Each scope with the names that producers give it in `syncscope`.
const SCOPES: [(Scope, &[&str]); 4] = [
    (Scope::Invocation, &["singlethread", "work_item"]),
    (Scope::Subgroup, &["subgroup", "sub_group", "wavefront"]),
    (Scope::Workgroup, &["workgroup", "work_group", "block"]),
    (Scope::Device, &["device", "agent"]),
];

/// A name that we do not know gets the widest scope, which is never wrong.
pub fn lower_scope(name: &[u8]) -> Scope {
    let row = SCOPES.iter().find(|(_, names)| names.iter().any(|each| each.as_bytes() == name));
    row.map_or(Scope::CrossDevice, |&(scope, _)| scope)
}

pub fn lower_ordering(ordering: AtomicOrdering) -> MemorySemantics {
    match ordering {
        AtomicOrdering::Unordered | AtomicOrdering::Monotonic => MemorySemantics::RELAXED,
        AtomicOrdering::Acquire => MemorySemantics::ACQUIRE,
        AtomicOrdering::Release => MemorySemantics::RELEASE,
        AtomicOrdering::AcqRel => MemorySemantics::ACQUIRE_RELEASE,
        AtomicOrdering::SeqCst => MemorySemantics::SEQUENTIALLY_CONSISTENT,
    }
}
