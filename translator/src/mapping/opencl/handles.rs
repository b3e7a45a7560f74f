//! The rows of builtins on images, pipes, events and queues.

use super::Arg::{self, *};
use super::{ACCESS, Choice, Outcome, Rows, SUB_GROUP, WORK_GROUP};
use crate::spirv::spec::Op;

impl<F: Fn(&[&'static str], Choice) -> bool> Rows<F> {
    pub(super) fn handles(&mut self) {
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
}
