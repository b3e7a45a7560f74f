//! The `llvm.dbg.*` calls that came before debug records, and the record that each stands for.

use smallvec::SmallVec;

use super::{DebugRecord, Md, Module, Node, NodeKind, Value};
use crate::named_enum;

named_enum! {
    pub enum DebugIntrinsic {
        Value = "llvm.dbg.value",
        Declare = "llvm.dbg.declare",
        DeclareValue = "llvm.dbg.declare_value",
        Addr = "llvm.dbg.addr",
        Assign = "llvm.dbg.assign",
        Label = "llvm.dbg.label",
    }
}

const DW_OP_DEREF: u32 = 0x06;
const DW_OP_STACK_VALUE: u32 = 0x9f;
const DW_OP_LLVM_FRAGMENT: u32 = 0x1000;

impl Module {
    /// The record that a call stands for, with its operands; `None` if the arguments do not fit.
    ///
    /// `location` is the call's first argument, or the members of the `!DIArgList` there, in which
    /// case the record needs [`Flags::ARG_LIST`](super::Flags). `rest` is the other arguments.
    /// The expression of an `llvm.dbg.addr` must be defined already.
    pub fn debug_record_of_call(
        &self,
        callee: DebugIntrinsic,
        location: &[Value],
        rest: &[Value],
    ) -> Option<(DebugRecord, SmallVec<Value, 8>)> {
        let record = |record, fixed: &[Value]| {
            let mut operands = SmallVec::from(fixed);
            operands.extend_from_slice_copy(location);
            Some((record, operands))
        };
        match (callee, rest) {
            (DebugIntrinsic::Value, [_, _]) => record(DebugRecord::Value, rest),
            (DebugIntrinsic::Value, &[offset, variable, expression]) if self.is_zero(offset) => {
                record(DebugRecord::Value, &[variable, expression])
            }
            // No expression stands for another offset, so the variable's value is unknown from here.
            (DebugIntrinsic::Value, &[offset, variable, expression]) => {
                let unknown = self.poison(self.constant(offset.as_const()?).ty);
                Some((DebugRecord::Value, SmallVec::from([variable, expression, unknown])))
            }
            (DebugIntrinsic::Declare, [_, _]) => record(DebugRecord::Declare, rest),
            (DebugIntrinsic::DeclareValue, [_, _]) => record(DebugRecord::DeclareValue, rest),
            (DebugIntrinsic::Addr, &[variable, expression]) => {
                record(DebugRecord::Value, &[variable, self.dereferencing(expression)?])
            }
            (DebugIntrinsic::Assign, [_, _, _, _, _]) => record(DebugRecord::Assign, rest),
            (DebugIntrinsic::Label, []) if location.len() == 1 => record(DebugRecord::Label, &[]),
            _ => None,
        }
    }

    /// The expression with `DW_OP_deref` added, before the operations that must come last.
    fn dereferencing(&self, expression: Value) -> Option<Value> {
        let node = self.node(self.as_metadata(expression)?.as_node()?);
        let mut head = (node.kind == NodeKind::Expression).then_some(&*node.operands)?;
        if let [before @ .., Md::Number(DW_OP_LLVM_FRAGMENT), _, _] = head {
            head = before;
        }
        if let [before @ .., Md::Number(DW_OP_STACK_VALUE)] = head {
            head = before;
        }
        let operands = [head, &[Md::Number(DW_OP_DEREF)], &node.operands[head.len()..]].concat();
        let node = Node { kind: NodeKind::Expression, distinct: false, operands: operands.into() };
        Some(self.metadata_value(Md::Node(self.add_node(node))))
    }
}
