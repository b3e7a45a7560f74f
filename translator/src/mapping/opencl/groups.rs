//! The rows of builtins that a work-group or a sub-group calls together, and Intel's.

use super::Arg::{self, *};
use super::{Choice, ELEMENT, LANES, Outcome, Rows, SHORT_ELEMENT, SUB_GROUP, WORK_GROUP};
use crate::spirv::spec::{GroupOperation, Op};

impl<F: Fn(&[&'static str], Choice) -> bool> Rows<F> {
    /// Reductions and scans.
    pub(super) fn scans(&mut self) {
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
    }

    /// Votes, broadcasts, shuffles and copies.
    pub(super) fn groups(&mut self) {
        use Op::*;
        for (prefix, scope) in [("work_group_", WORK_GROUP), ("sub_group_", SUB_GROUP)] {
            self.giving(&[prefix, "all"], GroupAll, &[Is(scope), Condition(0)], Outcome::Truth);
            self.giving(&[prefix, "any"], GroupAny, &[Is(scope), Condition(0)], Outcome::Truth);
            self.add(&[prefix, "broadcast"], GroupBroadcast, &[Is(scope), P(0), Unsigned(1)]);
        }
        let (sub, ballot, index) = (Is(SUB_GROUP), Unsigned(0), Unsigned(1));
        let tests: [(&str, Op, &[Arg]); 6] = [
            ("elect", GroupNonUniformElect, &[sub]),
            ("non_uniform_all", GroupNonUniformAll, &[sub, Condition(0)]),
            ("non_uniform_any", GroupNonUniformAny, &[sub, Condition(0)]),
            ("non_uniform_all_equal", GroupNonUniformAllEqual, &[sub, P(0)]),
            ("inverse_ballot", GroupNonUniformInverseBallot, &[sub, ballot]),
            ("ballot_bit_extract", GroupNonUniformBallotBitExtract, &[sub, ballot, index]),
        ];
        for (name, op, operands) in tests {
            self.giving(&["sub_group_", name], op, operands, Outcome::Truth);
        }
        let others: [(&str, Op, &[Arg]); 14] = [
            ("non_uniform_broadcast", GroupNonUniformBroadcast, &[sub, P(0), index]),
            ("broadcast_first", GroupNonUniformBroadcastFirst, &[sub, P(0)]),
            ("ballot", GroupNonUniformBallot, &[sub, Condition(0)]),
            ("ballot_bit_count", GroupNonUniformBallotBitCount, &[sub, Is(0), ballot]),
            ("ballot_inclusive_scan", GroupNonUniformBallotBitCount, &[sub, Is(1), ballot]),
            ("ballot_exclusive_scan", GroupNonUniformBallotBitCount, &[sub, Is(2), ballot]),
            ("ballot_find_lsb", GroupNonUniformBallotFindLSB, &[sub, ballot]),
            ("ballot_find_msb", GroupNonUniformBallotFindMSB, &[sub, ballot]),
            ("shuffle", GroupNonUniformShuffle, &[sub, P(0), index]),
            ("shuffle_xor", GroupNonUniformShuffleXor, &[sub, P(0), index]),
            ("shuffle_up", GroupNonUniformShuffleUp, &[sub, P(0), index]),
            ("shuffle_down", GroupNonUniformShuffleDown, &[sub, P(0), index]),
            ("rotate", GroupNonUniformRotateKHR, &[sub, P(0), Signed(1)]),
            ("clustered_rotate", GroupNonUniformRotateKHR, &[sub, P(0), Signed(1), Unsigned(2)]),
        ];
        for (name, op, operands) in others {
            self.add(&["sub_group_", name], op, operands);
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

    pub(super) fn intel(&mut self) {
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
